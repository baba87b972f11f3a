//! What the first lines of delimited text show: the delimiter, a title, the header and the decimal mark.

use std::collections::BTreeMap;

use super::delimited::plain;
use super::fields::Fields;
use super::{Dialect, MAX_COLUMNS, check_width};
use crate::cells::{is_missing, is_numeric};
use crate::{Decimal, Error, Result};

const HEAD: usize = 200;

pub struct Layout {
    pub delimiter: u8,
    pub names: Vec<String>,
    pub has_header: bool,
    /// The line on which the table starts, and the place and the line at which its data do.
    pub first_line: u64,
    pub body: (usize, u64),
    /// The decimal mark, if it is given or these lines show a comma.
    pub decimal: Option<Decimal>,
    /// For each column, whether these lines have more than plain numbers in it.
    pub is_text: Vec<bool>,
    pub notes: Vec<String>,
}

struct Row {
    cells: Vec<String>,
    line: u64,
    start: usize,
    end: (usize, u64),
}

impl Row {
    fn cell(&self, column: usize) -> &str {
        self.cells.get(column).map_or("", String::as_str)
    }

    fn filled(&self) -> usize {
        self.cells.iter().filter(|cell| !cell.is_empty()).count()
    }
}

impl Layout {
    pub fn of(text: &str, dialect: Dialect) -> Result<Self> {
        let delimiter = dialect.delimiter.unwrap_or_else(|| sniff(text));
        if !(delimiter == b'\t' || b" !#$%&'()*,/:;<=>?@[\\]^_`{|}~\x1f\x01".contains(&delimiter)) {
            return Err(Error::Layout("the delimiter must be a tab, a space, or punctuation that is no part of a number or a quote".into()));
        }
        let (mut fields, mut rows) = (Fields::new(text, delimiter), Vec::new());
        while rows.len() < HEAD && fields.start_row(usize::MAX) {
            let (start, line) = (fields.place, fields.lines + 1);
            let cells: Vec<String> =
                fields.rest_of_row().take(MAX_COLUMNS + 1).map(String::from).collect();
            check_width(cells.len())?;
            let row = Row { cells, line, start, end: (fields.place, fields.lines + 1) };
            rows.extend((row.filled() > 0).then_some(row));
        }
        let mut counts = BTreeMap::new();
        rows.iter().for_each(|row| *counts.entry(row.filled()).or_insert(0) += 1);
        let Some((usual, _)) = counts.into_iter().max_by_key(|&(_, count)| count) else {
            return Err(Error::Layout("the table is empty".into()));
        };
        let is_data = |row: &Row| row.cells.iter().all(|cell| is_missing(cell) || is_numeric(cell));
        let titles =
            rows.iter().take_while(|row| 2 * row.filled() <= usual && !is_data(row)).count();
        let (first, below) = (&rows[titles], &rows[titles + 1..]);
        let has_header = dialect.header.unwrap_or_else(|| is_header(first, below));
        // Lines may end in delimiters.
        let is_padding =
            |&column: &usize| rows[titles..].iter().all(|row| row.cell(column).is_empty());
        let width = first.cells.len() - (0..first.cells.len()).rev().take_while(is_padding).count();
        let data = &rows[titles + usize::from(has_header)..];
        let shown =
            dialect.notation.settled(data.iter().flat_map(|row| &row.cells).map(String::as_str));
        let shown = shown.ok().and_then(|own| own.decimal).filter(|&mark| mark == Decimal::Comma);
        let decimal = dialect.notation.decimal.or(shown);
        // A bare comma cannot be both a delimiter and a decimal mark.
        let is_clash = decimal == Some(Decimal::Comma) && delimiter == b',';
        let is_text = |column| {
            is_clash
                || data
                    .iter()
                    .any(|row| plain(row.cell(column), decimal.unwrap_or(Decimal::Point)).is_none())
        };
        let note =
            || format!("The table starts on line {}; the text above it was skipped.", first.line);
        Ok(Self {
            delimiter,
            names: if has_header { first.cells[..width].to_vec() } else { numbered(width) },
            has_header,
            first_line: first.line,
            body: if has_header { first.end } else { (first.start, first.line) },
            decimal,
            is_text: (0..width).map(is_text).collect(),
            notes: Vec::from_iter((titles > 0).then(note)),
        })
    }
}

/// The names of columns that have none.
pub fn numbered(width: usize) -> Vec<String> {
    (1..=width).map(|number| number.to_string()).collect()
}

fn sniff(text: &str) -> u8 {
    // The sniffer would scan all that it is given.
    let ends = text
        .match_indices('\n')
        .take(HEAD)
        .enumerate()
        .take_while(|&(line, (end, _))| line < 5 || end < 1 << 18);
    let head = ends.last().map_or(text, |(_, (end, _))| &text[..=end]);
    const RIVALS: &[u8] = b";\t| ";
    // Starting the sniffer takes longer than a small fit.
    if !head.bytes().any(|byte| RIVALS.contains(&byte)) {
        return b',';
    }
    // Columns may be aligned by any number of spaces.
    let squeezed = |line: &str| {
        line.split(' ').filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ") + "\n"
    };
    let sniffed = csv_nose::Sniffer::new()
        .sniff_bytes(head.lines().map(squeezed).collect::<String>().as_bytes());
    // It also offers bytes that occur inside cells, such as the slash of a date.
    sniffed
        .map(|found| found.dialect.delimiter)
        .ok()
        .filter(|byte| RIVALS.contains(byte))
        .unwrap_or(b',')
}

/// A header has text above numbers, or no numbers at all. pandas numbers its columns from 0.
fn is_header(row: &Row, below: &[Row]) -> bool {
    let (cells, len) = (|| row.cells.iter().map(String::as_str).enumerate(), row.cells.len());
    let under = |column| below.iter().take(20).map(move |row| row.cell(column));
    let is_label =
        |(column, cell)| !is_missing(cell) && !is_numeric(cell) && under(column).any(is_numeric);
    let counts_up = cells()
        .filter(|(_, cell)| !cell.is_empty())
        .zip(0..)
        .all(|((_, cell), n)| cell.parse() == Ok(n));
    let over_fractions = |column| under(column).any(|cell| cell.contains(['.', ',']));
    cells().any(is_label)
        || cells().all(|(_, cell)| !is_numeric(cell))
        || (len > 2 && counts_up && (len - 2..len).all(over_fractions))
}
