//! A table in memory, or a part of one, whatever its file's format.
//!
//! Cells that are plain numbers are parsed once, as the file is read. The others are left as they
//! are until a column's role says what to make of them.

mod block;
mod decoding;
mod delimited;
mod fields;
mod labels;
mod layout;
mod npy;
mod parquet;
mod reading;
mod workbook;
mod write;

use std::num::NonZero;
use std::ops::ControlFlow;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use radonfit::{Column, InputKind, RowName, Table};
use radonfit_numerics::{job, memory};

pub use reading::{Dialect, Parts, Reading};
pub use write::Style;
pub(crate) use write::as_text;

use crate::cells::has_decimal_comma;
use crate::{Decimal, Error, Notation, Result};
use block::{Block, Cells};
use labels::Labels;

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

    /// Whether some numbers may have to be read again: as labels, or with another decimal mark.
    fn needs_its_text(&self) -> bool {
        let is_mixed = |column| {
            self.blocks
                .windows(2)
                .any(|pair| pair[0].numbers(column).is_some() != pair[1].numbers(column).is_some())
        };
        let has_comma = |cells: &Cells| matches!(cells, Cells::Labels(own) if own.distinct().any(has_decimal_comma));
        (0..self.names.len()).any(is_mixed)
            || (self.notation.decimal.is_none()
                && self.blocks.iter().flat_map(|block| &block.columns).any(has_comma))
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
            |(&(column, kind), text)| {
                if let Some(text) = text {
                    return notation.read(text, kind, row_name);
                }
                let mut numbers = Vec::new();
                memory::reserve(&mut numbers, self.rows());
                self.blocks
                    .iter()
                    .filter_map(|block| block.numbers(column))
                    .for_each(|own| numbers.extend_from_slice(own));
                // A column that is not used may be anything.
                numbers.resize(self.rows(), 0.0);
                Ok(Column::numbers(&self.names[column], numbers))
            },
        );
        columns.into_iter().collect()
    }

    /// The notation of these columns, and as categories those that must be read in it.
    fn settle(
        &self,
        wanted: &[(usize, Option<InputKind>)],
    ) -> Result<(Notation, Vec<Option<Column>>)> {
        let texts = |reread: bool| {
            let is_known = |column| {
                self.blocks.iter().all(|block| {
                    block.numbers(column).is_some() && !(reread && block.source.is_some())
                })
            };
            share(wanted.iter(), self.bytes(), self.n_threads, |&(column, kind)| match kind {
                Some(InputKind::Unused) => None,
                None | Some(InputKind::Number) if is_known(column) => None,
                _ => Some(self.text(column)),
            })
        };
        fn numeric<'a>(
            wanted: &'a [(usize, Option<InputKind>)],
            texts: &'a [Option<Column>],
        ) -> impl Iterator<Item = &'a str> + Clone {
            let columns = wanted
                .iter()
                .zip(texts)
                .filter(|((_, kind), _)| *kind != Some(InputKind::Category));
            columns.flat_map(|(_, text)| text.iter().flat_map(Column::levels)).map(String::as_str)
        }
        let notation = Notation {
            decimal: self.notation.decimal.or(self.shown.get().copied()),
            ..self.notation
        };
        let first =
            texts(notation.decimal == Some(Decimal::Comma) && self.notation.decimal.is_none());
        if notation.decimal.is_some() || !numeric(wanted, &first).any(has_decimal_comma) {
            return Ok((notation, first));
        }
        // Beside decimal commas, a point groups thousands.
        let all = texts(true);
        let notation = notation.settled(numeric(wanted, &all))?;
        notation.decimal.into_iter().for_each(|mark| _ = self.shown.set(mark));
        Ok((notation, all))
    }

    fn text(&self, column: usize) -> Column {
        let made: Vec<_> = self
            .blocks
            .iter()
            .map(|block| block.numbers(column).map(|_| block.labels(column, self.delimiter)))
            .collect();
        let blocks = self.blocks.iter().zip(&made).filter_map(|(block, made)| {
            match &block.columns[column] {
                Cells::Labels(own) => Some(own),
                Cells::Numbers(_) => made.as_ref(),
            }
        });
        Labels::joined(&self.names[column], &blocks.collect::<Vec<_>>())
    }
}

fn unreadable(format: &str, cause: impl std::fmt::Display) -> Error {
    Error::Layout(format!(
        "the table cannot be read as {format} ({cause}); save it again, or as CSV"
    ))
}
