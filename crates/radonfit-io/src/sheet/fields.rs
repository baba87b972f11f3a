//! Splits delimited text into cells, as RFC 4180 does, but with spaces allowed around them.
//!
//! A number is parsed where it stands, and its end is the end of its cell. That takes a third of the
//! time of finding the cell first, which is why no CSV library does the splitting.

use std::borrow::Cow;

use lexical_parse_float::{FromLexicalWithOptions, Options, format::STANDARD};

use crate::Decimal;

const POINT: Options = Options::builder().build_strict();
const COMMA: Options = Options::builder().decimal_point(b',').build_strict();

/// A place in a text. The delimiter is an ASCII byte; a space stands for any run of spaces.
#[derive(Clone)]
pub struct Fields<'a> {
    text: &'a str,
    delimiter: u8,
    pub place: usize,
    /// Whether the last cell ended its row, and whether it left a quote open.
    pub row_ended: bool,
    pub is_open: bool,
    /// The line feeds that were passed.
    pub lines: u64,
}

impl<'a> Fields<'a> {
    pub fn new(text: &'a str, delimiter: u8) -> Self {
        Self { text, delimiter, place: 0, row_ended: true, is_open: false, lines: 0 }
    }

    /// The end of the text counts as a line break.
    #[inline]
    fn byte(&self, place: usize) -> u8 {
        self.text.as_bytes().get(place).copied().unwrap_or(b'\r')
    }

    #[inline]
    fn past_spaces(&self, mut place: usize) -> usize {
        while self.byte(place) == b' ' {
            place += 1;
        }
        place
    }

    /// Moves to the start of the next row that is not blank, and returns whether it starts before `limit`.
    /// It stops at the first start of a line from there on.
    #[inline]
    pub fn start_row(&mut self, limit: usize) -> bool {
        let mut place = self.place;
        while let Some(&byte) =
            self.text.as_bytes().get(place).filter(|_| self.place < limit || self.is_within_line())
        {
            place += 1;
            if byte == b'\n' || byte == b'\r' {
                (self.place, self.lines) = (place, self.lines + u64::from(byte == b'\n'));
            } else if byte == b'"' && self.byte(place) == b'"' && self.byte(place + 1) != b'"' {
                place += 1;
            } else if ![self.delimiter, b' ', b'\t'].contains(&byte) {
                self.row_ended = false;
                return true;
            }
        }
        false
    }

    /// Whether it stands where a row ended, before that row's line break.
    #[inline]
    fn is_within_line(&self) -> bool {
        self.place > 0 && !b"\r\n".contains(&self.byte(self.place - 1))
    }

    /// Ends a cell at `end`, if only spaces lie between that and a delimiter or a line break.
    #[inline]
    fn close(&mut self, end: usize) -> bool {
        if self.byte(end) == self.delimiter && self.delimiter != b' ' {
            self.place = end + 1;
            return true;
        }
        let next = self.past_spaces(end);
        match self.byte(next) {
            b'\n' | b'\r' => (self.place, self.row_ended) = (next, true),
            byte if byte == self.delimiter => self.place = next + 1,
            _ if self.delimiter == b' ' && next > end => self.place = next,
            _ => return false,
        }
        true
    }

    /// Takes the next cell if it is a bare number with this decimal mark.
    #[inline]
    pub fn number(&mut self, mark: Decimal) -> Option<f64> {
        let start = self.past_spaces(self.place);
        let (value, len) = leading_number(self.text.as_bytes().get(start..)?, mark)?;
        self.close(start + len).then_some(value)
    }

    /// Takes the next cell, without its quotes and the spaces around it.
    #[inline]
    pub fn cell(&mut self) -> Cow<'a, str> {
        let (start, bytes) = (self.past_spaces(self.place), self.text.as_bytes());
        let mut end = start;
        while self.byte(end) == b'"' {
            let closing = memchr::memchr(b'"', &bytes[end + 1..]);
            (end, self.is_open) =
                (closing.map_or(bytes.len(), |found| end + found + 2), closing.is_none());
        }
        let quoted = end - start;
        while ![self.delimiter, b'\n', b'\r'].contains(&self.byte(end)) {
            end += 1;
        }
        self.close(end);
        let cell = self.text[start..end].trim();
        if quoted == 0 {
            return cell.into();
        }
        let has_more = bytes[start + 1..start + quoted.max(2) - 1]
            .iter()
            .any(|&byte| byte == b'"' || byte == b'\n');
        self.lines += if has_more {
            memchr::memchr_iter(b'\n', &bytes[start..end]).count() as u64
        } else {
            0
        };
        match cell[1..].strip_suffix('"').filter(|_| cell.len() == quoted).map(str::trim) {
            Some(inner) if has_more => inner.replace("\"\"", "\"").into(),
            inner => inner.unwrap_or(cell).into(),
        }
    }

    /// The cells that are left of the row.
    pub fn rest_of_row(&mut self) -> impl Iterator<Item = Cow<'a, str>> {
        std::iter::from_fn(|| (!self.row_ended).then(|| self.cell()))
    }
}

/// The number that starts some text, and its length.
#[inline]
pub fn leading_number(text: &[u8], mark: Decimal) -> Option<(f64, usize)> {
    // The sign is taken without a branch, which no processor could predict.
    let minus = usize::from(text.first() == Some(&b'-'));
    let digits =
        text.get(minus..).filter(|digits| digits.first().is_some_and(u8::is_ascii_digit))?;
    let options = if mark == Decimal::Point { &POINT } else { &COMMA };
    let (size, len) = short_number(digits, options.decimal_point())
        .or_else(|| f64::from_lexical_partial_with_options::<STANDARD>(digits, options).ok())?;
    Some((f64::from_bits(size.to_bits() | (minus as u64) << 63), minus + len))
}

/// Most measurements have at most 7 digits on each side of the mark. They and their power of ten
/// are then exact, so one division rounds correctly.
#[inline]
fn short_number(text: &[u8], mark: u8) -> Option<(f64, usize)> {
    const TENS: [f64; 8] = [1.0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7];
    let text: &[u8; 17] = text.first_chunk()?;
    let (whole, point) = short_digits(text)?;
    let (fraction, places) =
        if text[point] == mark { short_digits(&text[point + 1..])? } else { (0.0, 0) };
    let len = point + usize::from(text[point] == mark) + places;
    (!text[len].eq_ignore_ascii_case(&b'e'))
        .then(|| ((whole * TENS[places] + fraction) / TENS[places], len))
}

/// The value and the count of up to 7 leading digits, from one word (Lemire, *Number parsing at a
/// gigabyte per second*, 2021).
#[inline]
fn short_digits(text: &[u8]) -> Option<(f64, usize)> {
    const EACH: u64 = u64::MAX / 255;
    let word = u64::from_le_bytes(*text.first_chunk()?) ^ (EACH * u64::from(b'0'));
    let others = (word | word.wrapping_add(EACH * (0x80 - 10))) & (EACH * 0x80);
    let count = (others != 0).then(|| others.trailing_zeros() / 8)?;
    let digits = word.unbounded_shl(64 - 8 * count);
    let pairs = (digits.wrapping_mul(10 << 8 | 1) >> 8) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_ffff_0000_ffff;
    Some((f64::from((fours.wrapping_mul(10_000 << 32 | 1) >> 32) as u32), count as usize))
}

#[cfg(test)]
mod tests {
    use rand::rngs::ChaCha8Rng;
    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn numbers_are_those_of_the_standard_library() {
        let mut rng = ChaCha8Rng::seed_from_u64(0);
        for _ in 0..200_000 {
            let value = rng.random_range(-1.0..1.0) * 10f64.powi(rng.random_range(-3..12));
            let places = rng.random_range(0..12);
            let text = if rng.random_bool(0.9) {
                format!("{value:.places$}")
            } else {
                format!("{value:.places$E}")
            };
            let found =
                leading_number(format!("{text},12345678901234567890").as_bytes(), Decimal::Point);
            assert_eq!(found, Some((text.parse().unwrap(), text.len())), "{text}");
        }
    }
}
