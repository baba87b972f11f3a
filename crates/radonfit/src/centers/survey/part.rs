//! One part of a table, with a hash of each row.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{Column, Dataset, RowName};

/// A row that the survey keeps.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Row {
    /// Rows that have a missing cell come after all others.
    pub rank: (bool, u64),
    pub weight: f64,
    pub name: RowName,
    pub numbers: Vec<f64>,
    pub labels: Vec<Option<String>>,
}

/// A stable hash of each row. A missing value has the same one in a column of numbers and of labels.
pub fn keys<'a>(columns: impl Iterator<Item = &'a Column>, seed: u64) -> Vec<u64> {
    // The finaliser of SplitMix64.
    let mix = |state: u64, word: u64| {
        let z = (state ^ word).wrapping_add(0x9e37_79b9_7f4a_7c15);
        let z = (z ^ (z >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let z = (z ^ (z >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        z ^ (z >> 31)
    };
    let mut keys = Vec::new();
    for column in columns {
        keys.resize(column.rows(), mix(seed, 0));
        let labels: Vec<u64> = column
            .levels()
            .iter()
            .map(|label| label.bytes().fold(1, |state, byte| mix(state, byte.into())))
            .collect();
        let word = |value: f64| match column.levels {
            _ if !value.is_finite() => u64::MAX,
            Some(_) => labels[value as usize],
            None => (value + 0.0).to_bits(),
        };
        keys.iter_mut().zip(&column.values).for_each(|(key, &value)| *key = mix(*key, word(value)));
    }
    keys
}

pub struct Part<'a> {
    pub data: &'a Dataset,
    /// The inputs, and then the targets or the labels.
    pub columns: Vec<&'a Column>,
    /// For each row, whether a cell of it is missing.
    pub has_gap: Vec<bool>,
    keys: Vec<u64>,
}

impl<'a> Part<'a> {
    /// A classifier's `labels` take the place of its targets.
    pub fn new(data: &'a Dataset, labels: Option<&'a Column>, seed: u64) -> Self {
        let targets = labels.map_or(&data.targets[..], std::slice::from_ref);
        let columns: Vec<&Column> = data.inputs.columns().iter().chain(targets).collect();
        let mut has_gap = vec![false; data.inputs.rows()];
        for column in &columns {
            has_gap
                .iter_mut()
                .zip(&column.values)
                .for_each(|(gap, value)| *gap |= !value.is_finite());
        }
        Self { keys: keys(columns.iter().copied(), seed), data, columns, has_gap }
    }

    /// The rows that have a weight.
    pub fn used(&self) -> impl Iterator<Item = usize> {
        (0..self.keys.len()).filter(|&row| self.data.weight(row) > 0.0)
    }

    pub fn rank(&self, row: usize) -> (bool, u64) {
        (self.has_gap[row], self.keys[row])
    }

    pub fn row(&self, row: usize) -> Row {
        let number = |column: &&Column| column.as_numbers().map_or(f64::NAN, |own| own[row]);
        let mut labels = Vec::new();
        for (index, column) in self.columns.iter().enumerate() {
            if column.levels.is_some() {
                labels.resize(index, None);
                labels.push(column.label(row).map(String::from));
            }
        }
        Row {
            rank: self.rank(row),
            name: self.data.inputs.row_name(row),
            weight: self.data.weight(row),
            numbers: self.columns.iter().map(number).collect(),
            labels,
        }
    }

    /// The `size` distinct rows with the least hashes, each with the weight of all its copies.
    pub fn least(&self, size: usize) -> BTreeMap<u64, Row> {
        // Most rows cannot be among the least, unless many are copies.
        let mut bound =
            ((2.0 * size as f64 / self.keys.len() as f64 * u64::MAX as f64) as u64).max(1);
        let least = loop {
            let keyed = self.used().map(|row| (self.keys[row], row));
            let mut least: Vec<_> = keyed.filter(|(key, _)| *key <= bound).collect();
            least.sort_unstable();
            if bound == u64::MAX || least.chunk_by(|a, b| a.0 == b.0).count() >= size {
                break least;
            }
            bound = bound.saturating_mul(4);
        };
        let pooled = |copies: &[(u64, usize)]| {
            let weight = copies.iter().map(|&(_, row)| self.data.weight(row)).sum();
            (copies[0].0, Row { weight, ..self.row(copies[0].1) })
        };
        least.chunk_by(|a, b| a.0 == b.0).take(size).map(pooled).collect()
    }
}
