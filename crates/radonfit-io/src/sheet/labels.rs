//! Cells of text, each of which is held once however often it occurs.

use std::borrow::Cow;

use foldhash::HashMap;
use radonfit::Column;

use crate::cells::is_missing;

/// The cells of one column of a block.
#[derive(Debug)]
pub struct Labels {
    distinct: csv::StringRecord,
    codes: Vec<u32>,
}

#[derive(Default)]
pub struct Collector<'a> {
    known: HashMap<Cow<'a, str>, u32>,
    distinct: csv::StringRecord,
    codes: Vec<u32>,
}

impl<'a> Collector<'a> {
    #[inline]
    pub fn push(&mut self, cell: Cow<'a, str>) {
        if let Some(&code) = self.known.get(&*cell) {
            return self.codes.push(code);
        }
        let code = self.known.entry(cell).or_insert_with_key(|cell| {
            self.distinct.push_field(cell);
            self.distinct.len() as u32 - 1
        });
        self.codes.push(*code);
    }

    pub fn finish(self) -> Labels {
        Labels { distinct: self.distinct, codes: self.codes }
    }
}

impl<'a> FromIterator<Cow<'a, str>> for Labels {
    fn from_iter<I: IntoIterator<Item = Cow<'a, str>>>(cells: I) -> Self {
        let mut collector = Collector::default();
        cells.into_iter().for_each(|cell| collector.push(cell));
        collector.finish()
    }
}

impl Labels {
    pub fn cell(&self, row: usize) -> &str {
        &self.distinct[self.codes[row] as usize]
    }

    pub fn distinct(&self) -> impl Iterator<Item = &str> {
        self.distinct.iter()
    }

    pub fn bytes(&self) -> usize {
        self.distinct.as_slice().len() + 8 * self.distinct.len() + 4 * self.codes.len()
    }

    /// The cells of several blocks as one column of categories.
    pub fn joined(name: &str, blocks: &[&Self]) -> Column {
        let distinct = blocks
            .iter()
            .flat_map(|block| block.distinct())
            .map(|cell| (!is_missing(cell)).then_some(cell));
        let (mut rows, mut first) =
            (Vec::with_capacity(blocks.iter().map(|block| block.codes.len()).sum()), 0);
        for block in blocks {
            rows.extend(block.codes.iter().map(|&code| first + code as usize));
            first += block.distinct.len();
        }
        Column::categories(name, distinct).select(&rows)
    }
}
