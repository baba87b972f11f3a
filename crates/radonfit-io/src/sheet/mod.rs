//! A table in memory, or a part of one, whatever its file's format.
//!
//! Cells that are plain numbers are parsed once, as the file is read. The others are left as they
//! are until a column's role says what to make of them.

mod delimited;
mod layout;
mod npy;
mod parquet;
mod reading;
mod workbook;
mod write;

use std::num::NonZero;
use std::ops::{ControlFlow, Range};
use std::path::Path;
use std::sync::{Arc, OnceLock};

use csv::StringRecord;
use radonfit::{Column, InputKind, RowName, Table};
use radonfit_numerics::job;

pub use reading::{Dialect, Parts, Reading};
pub(crate) use write::as_text;

use crate::cells::{has_decimal_comma, is_missing};
use crate::{Decimal, Error, Notation, Result};

const MAX_COLUMNS: usize = 100_000;

/// The cells of a table.
#[derive(Debug)]
pub struct Sheet {
    /// The header, or `1`, `2` and so on if there is none. A name may be empty.
    pub(crate) names: Vec<String>,
    pub(crate) has_header: bool,
    blocks: Vec<Block>,
    /// The rows of the file that came before these.
    first_row: usize,
    delimiter: u8,
    notation: Notation,
    /// The decimal mark, once the cells of any part of the file have shown it.
    shown: Arc<OnceLock<Decimal>>,
    notes: Vec<String>,
    n_threads: Option<NonZero<usize>>,
}

/// Some rows, which one thread works on.
#[derive(Debug)]
struct Block {
    rows: usize,
    columns: Vec<Cells>,
    /// If they came from text: that, their place in it, and the line of each.
    source: Option<(Arc<String>, Range<usize>)>,
    lines: Vec<u64>,
}

#[derive(Debug)]
enum Cells {
    Numbers(Vec<f64>),
    Texts(StringRecord),
    /// Only the block's source has them.
    Unread,
}

impl Block {
    fn typed(rows: usize, columns: Vec<Cells>) -> Self {
        Self { rows, columns, source: None, lines: Vec::new() }
    }

    fn numbers(&self, column: usize) -> Option<&[f64]> {
        if let Cells::Numbers(numbers) = &self.columns[column] { Some(numbers) } else { None }
    }

    /// Calls `visit` with each of the `wanted` cells of each row: its place among them, and its text.
    fn visit(&self, wanted: &[usize], delimiter: u8, mut visit: impl FnMut(usize, &str)) {
        if let Some((text, range)) = &self.source {
            let mut records = delimited::Records::new(&text[range.clone()], delimiter);
            while let Some((record, _)) = records.next(usize::MAX) {
                wanted.iter().enumerate().for_each(|(place, &column)| {
                    visit(place, record.get(column).unwrap_or("").trim())
                });
            }
            return;
        }
        let mut digits = zmij::Buffer::new();
        for row in 0..self.rows {
            for (place, &column) in wanted.iter().enumerate() {
                visit(
                    place,
                    match &self.columns[column] {
                        Cells::Numbers(numbers) if !numbers[row].is_nan() => {
                            digits.format(numbers[row]).trim_end_matches(".0")
                        }
                        Cells::Texts(texts) => texts[row].trim(),
                        _ => "",
                    },
                );
            }
        }
    }

    /// About the memory that it takes.
    fn bytes(&self) -> usize {
        let text = |cells: &Cells| {
            if let Cells::Texts(texts) = cells { texts.as_slice().len() } else { 0 }
        };
        self.source.as_ref().map_or(0, |(_, range)| range.len())
            + self.columns.iter().map(|cells| 8 * self.rows + text(cells)).sum::<usize>()
    }
}

/// `task` on each item, in order, on threads if there are enough `bytes` to repay them.
fn share<I, T>(
    items: I,
    bytes: usize,
    n_threads: Option<NonZero<usize>>,
    task: impl Fn(I::Item) -> T + Sync + Send,
) -> Vec<T>
where
    I: ExactSizeIterator + Send,
    T: Send,
{
    let results =
        job::run(8.0 * bytes as f64, n_threads, &mut |_| ControlFlow::Continue(()), |job| {
            job.map(items, task)
        });
    results.expect("nothing interrupts it")
}

fn check_width(columns: usize) -> Result<()> {
    if columns > MAX_COLUMNS {
        let (what, remedy) =
            ("the number of columns".into(), "leave some out, or check the delimiter");
        return Err(radonfit::Error::PastLimit {
            what,
            found: columns as f64,
            limit: MAX_COLUMNS,
            remedy,
        }
        .into());
    }
    Ok(())
}

impl Sheet {
    /// Reads a file, or standard input if the path is `-`. [`Reading`] has more settings.
    pub fn read(path: &Path, dialect: Dialect) -> Result<Self> {
        Reading { dialect, ..Reading::default() }.read(path)
    }

    /// Reads the contents of a file.
    pub fn parse(bytes: &[u8], dialect: Dialect) -> Result<Self> {
        Reading { dialect, ..Reading::default() }
            .parts_of(Box::new(bytes), "the table".as_ref())?
            .whole()
    }

    /// What was skipped, in sentences.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.blocks.iter().map(|block| block.rows).sum()
    }

    fn bytes(&self) -> usize {
        self.blocks.iter().map(Block::bytes).sum()
    }

    fn lines(&self) -> impl Iterator<Item = u64> {
        self.blocks.iter().flat_map(|block| &block.lines).copied()
    }

    /// The table, with its rows named as the file has them.
    pub(crate) fn located(&self, table: Table) -> Table {
        table.with_line_numbers(self.lines().collect()).starting_at(self.first_row)
    }

    /// These columns, each of the given kind or else of the kind that its cells suggest.
    pub(crate) fn columns(&self, wanted: &[(usize, Option<InputKind>)]) -> Result<Vec<Column>> {
        let (notation, texts) = self.settle(wanted)?;
        let row_name =
            |row| self.lines().nth(row).map_or(RowName::Index(self.first_row + row), RowName::Line);
        let columns = share(
            wanted.iter().zip(texts),
            self.bytes(),
            self.n_threads,
            |(&(column, kind), texts)| {
                let name = &self.names[column];
                match (texts, kind) {
                    (Some(texts), _) => notation.column(
                        name,
                        texts.iter().flatten().map(|cell| (!is_missing(cell)).then_some(cell)),
                        kind,
                        row_name,
                    ),
                    (None, Some(InputKind::Unused)) => {
                        Ok(Column::numbers(name, vec![0.0; self.rows()]))
                    }
                    (None, _) => Ok(Column::numbers(
                        name,
                        self.blocks
                            .iter()
                            .filter_map(|block| block.numbers(column))
                            .collect::<Vec<_>>()
                            .concat(),
                    )),
                }
            },
        );
        columns.into_iter().collect()
    }

    /// The notation of these columns, and block by block the text of those that need reading in it.
    fn settle(
        &self,
        wanted: &[(usize, Option<InputKind>)],
    ) -> Result<(Notation, Vec<Option<Vec<StringRecord>>>)> {
        let texts_unless = |is_known: &dyn Fn(&Block, usize) -> bool| {
            self.texts(
                &wanted
                    .iter()
                    .map(|&(column, kind)| match kind {
                        Some(InputKind::Unused) => None,
                        Some(InputKind::Category) => Some(column),
                        _ => self
                            .blocks
                            .iter()
                            .any(|block| !is_known(block, column))
                            .then_some(column),
                    })
                    .collect::<Vec<_>>(),
            )
        };
        fn numeric<'a>(
            wanted: &'a [(usize, Option<InputKind>)],
            texts: &'a [Option<Vec<StringRecord>>],
        ) -> impl Iterator<Item = &'a str> + Clone {
            let columns = wanted
                .iter()
                .zip(texts)
                .filter(|((_, kind), _)| *kind != Some(InputKind::Category));
            columns.flat_map(|(_, texts)| texts.iter().flatten().flatten())
        }
        let notation = Notation {
            decimal: self.notation.decimal.or(self.shown.get().copied()),
            ..self.notation
        };
        if notation.decimal != Some(Decimal::Comma) {
            let texts = texts_unless(&|block, column| block.numbers(column).is_some());
            if notation.decimal.is_some() || !numeric(wanted, &texts).any(has_decimal_comma) {
                return Ok((notation, texts));
            }
        }
        // Beside decimal commas, a point groups thousands.
        let texts = texts_unless(&|block, column| {
            block.source.is_none() && block.numbers(column).is_some()
        });
        let notation = notation.settled(numeric(wanted, &texts))?;
        notation.decimal.into_iter().for_each(|mark| _ = self.shown.set(mark));
        Ok((notation, texts))
    }

    fn texts(&self, columns: &[Option<usize>]) -> Vec<Option<Vec<StringRecord>>> {
        let wanted: Vec<usize> = columns.iter().flatten().copied().collect();
        let blocks = if wanted.is_empty() { &[] } else { &self.blocks[..] };
        let mut blocks = share(blocks.iter(), self.bytes(), self.n_threads, |block| {
            let mut texts = vec![StringRecord::new(); wanted.len()];
            block.visit(&wanted, self.delimiter, |place, cell| texts[place].push_field(cell));
            texts.into_iter()
        });
        columns
            .iter()
            .map(|column| column.map(|_| blocks.iter_mut().filter_map(Iterator::next).collect()))
            .collect()
    }
}

fn unreadable(format: &str, cause: impl std::fmt::Display) -> Error {
    Error::Layout(format!(
        "the table cannot be read as {format} ({cause}); save it again, or as CSV"
    ))
}
