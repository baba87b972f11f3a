//! The rows of a sheet as they are stored: in blocks, each with a list of cells for each column.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use super::fields::Fields;
use super::labels::{Collector, Labels};

/// Some rows, which one thread works on.
#[derive(Debug)]
pub struct Block {
    pub rows: usize,
    pub columns: Vec<Cells>,
    /// If they came from text: that, their place in it, and the line of each.
    pub source: Option<(Arc<String>, Range<usize>)>,
    pub lines: Vec<u64>,
}

#[derive(Debug)]
pub enum Cells {
    Numbers(Vec<f64>),
    Labels(Labels),
}

impl Block {
    pub fn typed(rows: usize, columns: Vec<Cells>) -> Self {
        Self { rows, columns, source: None, lines: Vec::new() }
    }

    pub fn numbers(&self, column: usize) -> Option<&[f64]> {
        if let Cells::Numbers(numbers) = &self.columns[column] { Some(numbers) } else { None }
    }

    /// Calls `visit` with each cell of each row: its column, and its text as the file has it.
    pub fn visit<'a>(&'a self, delimiter: u8, mut visit: impl FnMut(usize, Cow<'a, str>)) {
        if let Some((text, range)) = &self.source {
            let mut fields = Fields::new(&text[range.clone()], delimiter);
            while fields.start_row(usize::MAX) {
                fields
                    .rest_of_row()
                    .enumerate()
                    .filter(|(column, _)| *column < self.columns.len())
                    .for_each(|(column, cell)| visit(column, cell));
            }
            return;
        }
        for row in 0..self.rows {
            self.columns
                .iter()
                .enumerate()
                .for_each(|(column, cells)| visit(column, cells.text(row)));
        }
    }

    /// A column of numbers as text.
    pub fn labels(&self, column: usize, delimiter: u8) -> Labels {
        if self.source.is_none() {
            return (0..self.rows).map(|row| self.columns[column].text(row)).collect();
        }
        let mut collector = Collector::default();
        self.visit(delimiter, |own, cell| {
            if own == column {
                collector.push(cell)
            }
        });
        collector.finish()
    }

    /// About the memory that it takes.
    pub fn bytes(&self) -> usize {
        let bytes = |cells: &Cells| {
            if let Cells::Labels(labels) = cells { labels.bytes() } else { 8 * self.rows }
        };
        self.source.as_ref().map_or(0, |(_, range)| range.len())
            + self.columns.iter().map(bytes).sum::<usize>()
    }
}

impl Cells {
    fn text(&self, row: usize) -> Cow<'_, str> {
        match self {
            Self::Numbers(numbers) if numbers[row].is_nan() => "".into(),
            Self::Numbers(numbers) => {
                zmij::Buffer::new().format(numbers[row]).trim_end_matches(".0").to_string().into()
            }
            Self::Labels(labels) => labels.cell(row).into(),
        }
    }
}
