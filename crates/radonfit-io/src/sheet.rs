//! A file of delimited text as cells: reading it, and writing it back with more columns.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::io::{self, Read, Write};
use std::ops::Range;
use std::path::Path;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use csv::StringRecord;
use radonfit::{Column, InputKind, RowName};

use crate::cells::{is_missing, is_numeric};
use crate::{Decimal, Error, Notation, Result};

/// How a file is written. What is not given is found from the file.
#[derive(Clone, Copy, Debug, Default)]
pub struct Dialect {
    /// The byte between cells. A space stands for any run of spaces.
    pub delimiter: Option<u8>,
    /// Whether the table starts with the names of its columns.
    pub header: Option<bool>,
    /// How numbers and dates are written.
    pub notation: Notation,
}

/// A row's place among the cells, and its line in the file.
type Row = (Range<usize>, u64);

/// The cells of a table.
#[derive(Debug)]
pub struct Sheet {
    /// The header, or `1`, `2` and so on if there is none. A name may be empty.
    pub(crate) names: Vec<String>,
    pub(crate) has_header: bool,
    /// The cells of all rows, one after another.
    cells: StringRecord,
    rows: Vec<Row>,
    delimiter: u8,
    notation: Notation,
    notes: Vec<String>,
}

impl Sheet {
    /// Reads a file, or standard input if the path is `-`.
    pub fn read(path: &Path, dialect: Dialect) -> Result<Self> {
        let mut bytes = Vec::new();
        let read = if path == "-" {
            io::stdin().read_to_end(&mut bytes)
        } else {
            std::fs::File::open(path).and_then(|mut file| file.read_to_end(&mut bytes))
        };
        read.map_err(Error::io("read", path))?;
        Self::parse(&bytes, dialect)
    }

    /// Reads the contents of a file.
    pub fn parse(bytes: &[u8], dialect: Dialect) -> Result<Self> {
        let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
        detector.feed(bytes, true);
        let text = detector.guess(None, Utf8Detection::Allow).decode(bytes).0;
        if text.contains('\0') {
            return Err(Error::Layout("the table is not text; save it as CSV".into()));
        }
        let delimiter = dialect.delimiter.unwrap_or_else(|| {
            let sniffed = csv_nose::Sniffer::new().sniff_bytes(first_lines(&text).as_bytes());
            // The sniffer also offers bytes that occur inside cells, such as the slash of a date.
            sniffed
                .map(|found| found.dialect.delimiter)
                .ok()
                .filter(|b| b";\t| ".contains(b))
                .unwrap_or(b',')
        });
        let (cells, rows) = split(&text, delimiter)?;
        let notation = dialect.notation;
        let mut sheet = Self {
            names: Vec::new(),
            has_header: false,
            cells,
            rows,
            delimiter,
            notation,
            notes: Vec::new(),
        };
        sheet.find_table(dialect.header)?;
        Ok(sheet)
    }

    /// Drops a title above the table, takes the header, and checks the width of each row.
    fn find_table(&mut self, header: Option<bool>) -> Result<()> {
        let filled =
            |row: &Range<usize>| row.clone().filter(|&i| !self.cells[i].is_empty()).count();
        let mut counts = BTreeMap::new();
        self.rows
            .iter()
            .take(200)
            .for_each(|(row, _)| *counts.entry(filled(row)).or_insert(0) += 1);
        let Some((usual, _)) = counts.into_iter().max_by_key(|&(_, count)| count) else {
            return Err(Error::Layout("the table is empty".into()));
        };
        let is_data = |row: &Range<usize>| {
            row.clone().all(|i| is_missing(&self.cells[i]) || is_numeric(&self.cells[i]))
        };
        let is_title = |row: &Range<usize>| 2 * filled(row) <= usual && !is_data(row);
        let titles = self.rows.iter().take_while(|(row, _)| is_title(row)).count();
        let (first, first_line) = self.rows[titles].clone();
        if titles > 0 {
            self.notes.push(format!(
                "The table starts on line {first_line}; the text above it was skipped."
            ));
        }

        self.has_header =
            header.unwrap_or_else(|| self.is_header(&first, &self.rows[titles + 1..]));
        let name = |i: usize| {
            if self.has_header { self.cells[i].into() } else { (i - first.start + 1).to_string() }
        };
        self.names = first.clone().map(name).collect();
        self.rows.drain(..titles + usize::from(self.has_header));
        // Lines may end in delimiters.
        let is_blank =
            |column: usize| self.rows.iter().all(|(row, _)| self.cell(row, column).is_empty());
        let is_padding = |&column: &usize| self.cell(&first, column).is_empty() && is_blank(column);
        let width = first.len() - (0..first.len()).rev().take_while(is_padding).count();
        self.names.truncate(width);

        let overflows =
            |row: &Range<usize>| row.clone().skip(width).any(|i| !self.cells[i].is_empty());
        if let Some((row, line)) =
            self.rows.iter().find(|(row, _)| row.len() < width || overflows(row))
        {
            return Err(Error::Layout(format!(
                "line {line} has {} cells, but line {first_line} has {width}; correct it, or give \
                 --delimiter if cells are not separated by {:?}",
                row.len(),
                char::from(self.delimiter)
            )));
        }
        Ok(())
    }

    /// A header has text above numbers, or no numbers at all. pandas numbers its columns from 0.
    fn is_header(&self, row: &Range<usize>, below: &[Row]) -> bool {
        let cells = || row.clone().map(|i| &self.cells[i]).enumerate();
        let under = |column| below.iter().take(20).map(move |(row, _)| self.cell(row, column));
        let is_label = |(column, cell)| {
            !is_missing(cell) && !is_numeric(cell) && under(column).any(is_numeric)
        };
        let counts_up = cells()
            .filter(|(_, cell)| !cell.is_empty())
            .zip(0..)
            .all(|((_, cell), n)| cell.parse() == Ok(n));
        let over_fractions = |column| under(column).any(|cell| cell.contains(['.', ',']));
        cells().any(is_label)
            || cells().all(|(_, cell)| !is_numeric(cell))
            || (row.len() > 2 && counts_up && (row.len() - 2..row.len()).all(over_fractions))
    }

    fn cell(&self, row: &Range<usize>, column: usize) -> &str {
        if column < row.len() { &self.cells[row.start + column] } else { "" }
    }

    fn cells_of(&self, column: usize) -> impl Iterator<Item = &str> + Clone {
        self.rows.iter().map(move |(row, _)| self.cell(row, column))
    }

    /// What was skipped, in sentences.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    pub(crate) fn lines(&self) -> Vec<u64> {
        self.rows.iter().map(|(_, line)| *line).collect()
    }

    /// The notation of the columns that may hold numbers.
    pub(crate) fn notation_of(&self, columns: &[(usize, Option<InputKind>)]) -> Result<Notation> {
        if !self.cells.as_slice().contains(',') {
            return Ok(self.notation);
        }
        let numeric =
            columns.iter().filter(|(_, kind)| matches!(kind, None | Some(InputKind::Number)));
        self.notation.settled(numeric.flat_map(|&(column, _)| self.cells_of(column)))
    }

    pub(crate) fn column(
        &self,
        column: usize,
        kind: Option<InputKind>,
        notation: Notation,
    ) -> Result<Column> {
        let cells = self.cells_of(column).map(|cell| (!is_missing(cell)).then_some(cell));
        notation.column(&self.names[column], cells, kind, |row| RowName::Line(self.rows[row].1))
    }

    /// Writes the table in its own dialect, with a column for each of `names` added.
    /// `values` holds those columns row after row; NaN is left empty.
    pub fn write_with(
        &self,
        names: &[String],
        values: &[f64],
        out: &mut dyn Write,
    ) -> io::Result<()> {
        self.write_labelled(None, names, values, out)
    }

    /// The same, where the first added column holds `labels` if there are any.
    pub fn write_labelled(
        &self,
        labels: Option<&[Option<&str>]>,
        names: &[String],
        values: &[f64],
        out: &mut dyn Write,
    ) -> io::Result<()> {
        // The kind of the error tells a closed pipe from a full disk.
        self.write_records(labels, names, values, out).map_err(|error| match error.kind() {
            csv::ErrorKind::Io(cause) => io::Error::new(cause.kind(), error),
            _ => error.into(),
        })
    }

    fn write_records(
        &self,
        labels: Option<&[Option<&str>]>,
        names: &[String],
        values: &[f64],
        out: &mut dyn Write,
    ) -> csv::Result<()> {
        let all: Vec<_> = (0..self.names.len()).map(|column| (column, None)).collect();
        let comma = self.notation_of(&all).is_ok_and(|found| found.decimal == Some(Decimal::Comma));
        let mut writer = csv::WriterBuilder::new().delimiter(self.delimiter).from_writer(out);
        if self.has_header {
            let mut header = self.names.clone();
            for name in names {
                let numbered = (2..).map(|count| format!("{name}_{count}"));
                header.extend(
                    [name.clone()].into_iter().chain(numbered).find(|name| !header.contains(name)),
                );
            }
            writer.write_record(header.iter().map(|name| as_text(name).into_owned()))?;
        }
        let mut digits = zmij::Buffer::new();
        let width = names.len().saturating_sub(usize::from(labels.is_some())).max(1);
        for (index, ((row, _), values)) in self.rows.iter().zip(values.chunks(width)).enumerate() {
            for column in 0..self.names.len() {
                writer.write_field(as_text(self.cell(row, column)).as_bytes())?;
            }
            if let Some(labels) = labels {
                writer.write_field(
                    as_text(labels.get(index).copied().flatten().unwrap_or("")).as_bytes(),
                )?;
            }
            for &value in values {
                let text = if value.is_nan() { "" } else { digits.format(value) };
                let text: Cow<str> =
                    if comma { text.replace('.', ",").into() } else { text.into() };
                writer.write_field(text.as_bytes())?;
            }
            writer.write_record(None::<&[u8]>)?;
        }
        Ok(writer.flush()?)
    }
}

/// Enough to show the dialect. The sniffer would scan all that it is given.
fn first_lines(text: &str) -> &str {
    text.match_indices('\n').nth(200).map_or(text, |(end, _)| &text[..=end])
}

/// All cells, trimmed, and the place and line of each row that is not empty.
fn split(text: &str, delimiter: u8) -> Result<(StringRecord, Vec<Row>)> {
    let mut builder = csv::ReaderBuilder::new();
    let mut reader =
        builder.has_headers(false).flexible(true).delimiter(delimiter).from_reader(text.as_bytes());
    let (mut cells, mut rows, mut record) = (StringRecord::new(), Vec::new(), StringRecord::new());
    while reader.read_record(&mut record).map_err(|error| Error::Layout(error.to_string()))? {
        let trimmed =
            record.iter().map(str::trim).filter(|cell| delimiter != b' ' || !cell.is_empty());
        if let (Some(position), false) = (record.position(), record.as_slice().trim().is_empty()) {
            // The reader's position lies before the empty lines that it skipped.
            let skipped = text.as_bytes()[position.byte() as usize..]
                .iter()
                .take_while(|b| b"\r\n".contains(b));
            let line = position.line() + skipped.filter(|&&byte| byte == b'\n').count() as u64;
            let start = cells.len();
            cells.extend(trimmed);
            rows.push((start..cells.len(), line));
        }
    }
    Ok((cells, rows))
}

/// A cell that a spreadsheet would run as a formula gets the apostrophe that marks it as text.
pub(crate) fn as_text(cell: &str) -> Cow<'_, str> {
    let is_formula = cell.len() > 1 && cell.starts_with(['=', '+', '-', '@']) && !is_numeric(cell);
    if is_formula { format!("'{cell}").into() } else { cell.into() }
}
