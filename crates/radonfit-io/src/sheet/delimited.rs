//! Delimited text, a chunk at a time.
//!
//! Threads take blocks that start after a line break. That guess is wrong where the break is inside
//! quotes, which shows when the block before ends elsewhere; the block is then scanned again.

use std::io::Read;
use std::num::NonZero;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use csv::StringRecord;
use encoding_rs::Decoder;

use super::layout::Layout;
use super::{Block, Cells, Dialect, share};
use crate::cells::is_missing;
use crate::{Error, Result};

const CHUNK: usize = 8 << 20;
const BLOCK: usize = 1 << 19;
const LONGEST_ROW: usize = 4 * CHUNK;

/// The records of a text that are not blank.
pub struct Records<'a> {
    text: &'a str,
    delimiter: u8,
    reader: csv::Reader<&'a [u8]>,
    record: StringRecord,
}

/// Where a record lies: up to the start of the next, and after how many line breaks.
pub struct Place {
    pub bytes: Range<usize>,
    pub line: u64,
}

impl<'a> Records<'a> {
    pub fn new(text: &'a str, delimiter: u8) -> Self {
        let reader = csv::ReaderBuilder::new()
            .has_headers(false)
            .flexible(true)
            .delimiter(delimiter)
            .from_reader(text.as_bytes());
        Self { text, delimiter, reader, record: StringRecord::new() }
    }

    /// The start of the next record. The reader itself stops before the line breaks.
    fn position(&self) -> usize {
        past_breaks(self.text, self.reader.position().byte() as usize)
    }

    /// The next record, if it starts before `limit`. Its cells are not trimmed.
    pub fn next(&mut self, limit: usize) -> Option<(&StringRecord, Place)> {
        loop {
            let (before, start) = (self.reader.position().clone(), self.position());
            // Text that is split at ASCII bytes is always valid.
            if start >= limit || !self.reader.read_record(&mut self.record).ok()? {
                return None;
            } else if self.record.as_slice().trim_start().is_empty() {
                continue;
            } else if self.delimiter == b' ' {
                self.record = self.record.iter().filter(|cell| !cell.trim().is_empty()).collect();
            } else if self.record.as_slice().contains('"')
                && self.text[start..self.position()].contains(" \"")
            {
                self.record =
                    with_spaces_before_quotes(&self.text[start..self.position()], self.delimiter);
            }
            let line =
                before.line() - 1 + breaks(&self.text.as_bytes()[before.byte() as usize..start]);
            return Some((&self.record, Place { bytes: start..self.position(), line }));
        }
    }
}

/// The cells of a row such as `1, "a, b"`, in which the CSV reader takes the quotes for text.
fn with_spaces_before_quotes(row: &str, delimiter: u8) -> StringRecord {
    let (mut record, mut rest) = (StringRecord::new(), Some(row));
    while let Some(text) = rest.map(|rest| rest.trim_start_matches(' ')) {
        let mut is_open = false;
        let is_end = |&byte: &u8| {
            is_open ^= byte == b'"' && text.starts_with('"');
            byte == delimiter && !is_open
        };
        let end = text.as_bytes().iter().position(is_end);
        let cell = text[..end.unwrap_or(text.len())].trim();
        let quoted = cell.strip_prefix('"').and_then(|cell| cell.strip_suffix('"'));
        record.push_field(&quoted.map_or(cell.into(), |cell| cell.replace("\"\"", "\"")));
        rest = end.map(|end| &text[end + 1..]);
    }
    record
}

fn past_breaks(text: &str, place: usize) -> usize {
    place + text.as_bytes()[place..].iter().take_while(|byte| b"\r\n".contains(byte)).count()
}

fn breaks(bytes: &[u8]) -> u64 {
    memchr::memchr_iter(b'\n', bytes).count() as u64
}

/// Bytes as text.
struct Decoding<'a> {
    source: Box<dyn Read + 'a>,
    path: PathBuf,
    /// Until a byte is not ASCII, the encoding is open.
    decoder: Option<Decoder>,
    is_done: bool,
}

impl Decoding<'_> {
    /// Appends a chunk. The whole text ends in a line break.
    fn read(&mut self, text: &mut String) -> Result<()> {
        let mut bytes = Vec::with_capacity(CHUNK);
        self.source
            .by_ref()
            .take(CHUNK as u64)
            .read_to_end(&mut bytes)
            .map_err(Error::io("read", &self.path))?;
        self.is_done = bytes.len() < CHUNK;
        let mut decoder = self.decoder.take().unwrap_or_else(|| {
            // The detector is slow, and learns nothing from lines of ASCII.
            let lines = bytes.chunk_by(|a, _| *a != b'\n').filter(|line| !line.is_ascii());
            let sample: Vec<u8> = if bytes.is_ascii() {
                Vec::new()
            } else {
                lines.flatten().copied().take(1 << 16).collect()
            };
            let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
            detector.feed(&sample, self.is_done && sample.len() < 1 << 16);
            detector.guess(None, Utf8Detection::Allow).new_decoder()
        });
        let (start, mut rest) = (text.len(), &bytes[..]);
        loop {
            text.reserve_exact(rest.len() + rest.len() / 64 + 8);
            let (outcome, read, _) = decoder.decode_to_string(rest, text, self.is_done);
            rest = &rest[read..];
            if outcome == encoding_rs::CoderResult::InputEmpty {
                break;
            }
        }
        self.decoder =
            Some(decoder).filter(|own| own.encoding() != encoding_rs::UTF_8 || !bytes.is_ascii());
        if text[start..].contains('\0') {
            return Err(Error::Layout("the table is not text; save it as CSV, xlsx, Parquet or .npy, with no compression around it".into()));
        }
        text.extend(self.is_done.then_some('\n'));
        Ok(())
    }
}

pub struct Delimited<'a> {
    decoding: Decoding<'a>,
    pub layout: Layout,
    /// Text that is not yet scanned, and the line on which it starts.
    text: String,
    line: u64,
    n_threads: Option<NonZero<usize>>,
}

/// A block, whose lines count from its start; and its first faulty row, with its number of cells
/// unless a quote is left open.
struct Scanned {
    block: Block,
    bytes: Range<usize>,
    breaks: u64,
    fault: Option<(u64, Option<usize>)>,
}

impl<'a> Delimited<'a> {
    pub fn new(
        source: Box<dyn Read + 'a>,
        path: &Path,
        dialect: Dialect,
        n_threads: Option<NonZero<usize>>,
    ) -> Result<Self> {
        let (mut decoding, mut text) =
            (Decoding { source, path: path.into(), decoder: None, is_done: false }, String::new());
        decoding.read(&mut text)?;
        let layout = Layout::of(&text, dialect)?;
        if layout.body == text.len() && !decoding.is_done {
            return Err(open_quote(layout.first_line));
        }
        let line = 1 + breaks(text.drain(..layout.body).as_str().as_bytes());
        Ok(Self { decoding, layout, text, line, n_threads })
    }

    /// The blocks of the next chunk, until there is none.
    pub fn next(&mut self) -> Result<Option<Vec<Block>>> {
        if self.text.len() > LONGEST_ROW {
            return Err(open_quote(self.line));
        } else if self.text.is_empty() && self.decoding.is_done {
            return Ok(None);
        }
        let (text, layout, is_last) =
            (Arc::new(std::mem::take(&mut self.text)), &self.layout, self.decoding.is_done);
        let after_break = |place: usize| {
            let found =
                text.as_bytes().get(place..).and_then(|rest| memchr::memchr2(b'\n', b'\r', rest));
            found.map_or(text.len(), |found| past_breaks(&text, place + found))
        };
        let guess = |index: usize| {
            (if index == 0 { 0 } else { after_break(index * BLOCK) })
                ..after_break((index + 1) * BLOCK)
        };
        let guesses: Vec<_> = (0..text.len().div_ceil(BLOCK)).map(guess).collect();
        let scanned = share(guesses.iter(), text.len(), self.n_threads, |guess| {
            scan(&text, guess.clone(), layout, is_last)
        });
        let (mut blocks, mut end) = (Vec::new(), 0);
        for (guess, own) in guesses.iter().zip(scanned) {
            let Scanned { mut block, bytes, breaks, fault } =
                if guess.start == end { own } else { scan(&text, end..guess.end, layout, is_last) };
            if let Some((line, cells)) = fault {
                return Err(cells.map_or_else(
                    || open_quote(self.line + line),
                    |cells| ragged(self.line + line, cells, layout),
                ));
            }
            block.lines.iter_mut().for_each(|line| *line += self.line);
            blocks.extend((block.rows > 0).then_some(block));
            (end, self.line) = (bytes.end, self.line + breaks);
            if end < guess.end {
                break;
            }
        }
        if !is_last {
            self.text = text[end..].into();
            self.decoding.read(&mut self.text)?;
        }
        Ok(Some(blocks))
    }
}

/// Scans the rows that start within `starts`. Unless the text `is_last`, its last row may be cut
/// short, and is left.
fn scan(text: &Arc<String>, starts: Range<usize>, layout: &Layout, is_last: bool) -> Scanned {
    let (rest, width) = (&text[starts.start..], layout.names.len());
    let mut records = Records::new(rest, layout.delimiter);
    let mut columns: Vec<Cells> = (0..width).map(|_| Cells::Numbers(Vec::new())).collect();
    let (mut lines, mut fault, mut end) = (Vec::new(), None, 0);
    while let Some((record, Place { bytes, line })) = records.next(starts.len()) {
        if bytes.end == rest.len() && !is_last {
            end = bytes.start;
            break;
        }
        let is_open = || record.as_slice().ends_with('\n') && !rest.trim_end().ends_with('"');
        if bytes.end == rest.len() && is_open() {
            fault = Some((line, None));
            break;
        } else if record.len() != width
            && (record.len() < width
                || record.iter().skip(width).any(|cell| !cell.trim().is_empty()))
        {
            fault = Some((line, Some(record.len())));
            break;
        }
        for (cells, cell) in columns.iter_mut().zip(record) {
            let Cells::Numbers(numbers) = cells else { continue };
            let trimmed =
                || cell.trim().parse().ok().or_else(|| is_missing(cell.trim()).then_some(f64::NAN));
            match cell.parse().ok().or_else(trimmed) {
                Some(number) => numbers.push(number),
                None => *cells = Cells::Unread,
            }
        }
        lines.push(line);
        end = bytes.end;
    }
    // Blank rows may follow the last one.
    if is_last || records.position() < rest.len() {
        end = records.position();
    }
    for cells in &mut columns {
        if let Cells::Numbers(numbers) = cells {
            numbers.shrink_to_fit();
        }
    }
    let bytes = starts.start..starts.start + end;
    let block =
        Block { rows: lines.len(), columns, source: Some((text.clone(), bytes.clone())), lines };
    Scanned { block, bytes, breaks: breaks(&rest.as_bytes()[..end]), fault }
}

fn open_quote(line: u64) -> Error {
    Error::Layout(format!("the row on line {line} does not end; close the quote that it opens"))
}

fn ragged(line: u64, cells: usize, layout: &Layout) -> Error {
    Error::Layout(format!(
        "line {line} has {cells} cells, but line {} has {}; correct it, or give --delimiter if cells are not separated by {:?}",
        layout.first_line,
        layout.names.len(),
        char::from(layout.delimiter)
    ))
}
