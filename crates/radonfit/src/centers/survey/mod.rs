//! A sample of a table that does not depend on the order of its rows, or on how it is cut into parts.
//!
//! Each row has a hash of its contents, and the sample is the rows with the least. It also keeps a row for
//! each category and for each end of a column's range, so that it shows all that the encoding must know.

mod part;
mod seen;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

pub(super) use part::keys;

use crate::inputs::MAX_CATEGORIES;
use crate::{ClassWeight, Classes, Column, Dataset, Error, Missing, Options, Result, Table};
use part::{Part, Row};
use seen::Seen;

/// The rows of the sample, unless the table is so wide that they would have more cells than this.
const ROWS: usize = 24_000;
const CELLS: usize = 2_000_000;
/// Preparing the sample takes about a fifth of this.
const BYTES_PER_CELL: u64 = 600;

/// What a first look at some parts of a table has found.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Survey {
    /// The inputs, and then the targets or the labels.
    columns: Vec<Seen>,
    inputs: usize,
    named: bool,
    /// If the target holds labels, whether those are numbers.
    classes: Option<bool>,
    sample: BTreeMap<u64, Row>,
    size: usize,
    /// The rows that have a weight, and all rows.
    weighted: u64,
    rows: u64,
    weight: f64,
}

/// The rows of the sample, for a table of this many columns.
fn sample_size(width: usize, options: &Options) -> usize {
    let cells =
        options.memory_limit.map_or(CELLS, |limit| CELLS.min((limit.0 / BYTES_PER_CELL) as usize));
    ROWS.min(cells / width).max(options.n_centers.unwrap_or(0).saturating_mul(3)).max(2000)
}

impl Survey {
    /// The survey of one part. Messages call it `place`.
    pub fn of(data: &Dataset, options: &Options, place: &str) -> Result<Self> {
        options.check().and(super::check(options))?;
        if data.has_bounds() {
            return Err(Error::Shape(
                "a fit on centers takes no bounds; leave them out, or fit fewer rows exactly"
                    .into(),
            ));
        }
        let labels = data.labels();
        let part = Part::new(data, labels.as_ref(), options.random_state);
        let target = &data.targets[0];
        for row in part.used().filter(|&row| target.values[row].is_finite()) {
            if let Some(needs) = options.loss.refuses(target.values[row]) {
                return Err(options.loss.refusal(needs, target, row, &data.inputs));
            }
        }
        let (width, size) = (part.columns.len(), sample_size(part.columns.len(), options));
        Ok(Self {
            columns: (0..width)
                .map(|index| Seen::of(&part, index, options.missing, place))
                .collect(),
            inputs: data.inputs.columns().len(),
            named: data.inputs.named,
            classes: data.classes.as_ref().map(|(classes, _)| classes.numeric),
            sample: part.least(size),
            size,
            weighted: part.used().count() as u64,
            rows: data.inputs.rows() as u64,
            weight: part.used().map(|row| data.weight(row)).sum(),
        })
    }

    /// The rows that it has seen.
    pub fn rows(&self) -> u64 {
        self.rows
    }

    /// Adds the survey of other parts. The default one has seen none.
    pub fn merge(&mut self, other: Self) -> Result<()> {
        if other.rows == 0 {
            return Ok(());
        } else if self.rows == 0 {
            *self = other;
            return Ok(());
        }
        let names = |survey: &Self| {
            survey.columns.iter().map(|column| column.name.clone()).collect::<Vec<_>>()
        };
        if names(self) != names(&other) {
            return Err(Error::Shape(format!(
                "one part has the columns {:?}, and another {:?}; give all the same",
                names(self),
                names(&other)
            )));
        }
        self.columns.iter_mut().zip(other.columns).try_for_each(|(own, other)| own.merge(other))?;
        for (key, row) in other.sample {
            self.sample.entry(key).and_modify(|own| own.weight += row.weight).or_insert(row);
        }
        while self.sample.len() > self.size {
            self.sample.pop_last();
        }
        (self.weighted, self.rows, self.weight) =
            (self.weighted + other.weighted, self.rows + other.rows, self.weight + other.weight);
        Ok(())
    }

    /// Whether the sample is the whole table.
    pub(super) fn is_whole(&self) -> bool {
        self.sample.len() < self.size
    }

    pub(super) fn weighted_rows(&self) -> u64 {
        self.weighted
    }

    pub(super) fn sample(&self) -> Result<Dataset> {
        if self.weighted == 0 {
            return Err(Error::NoData(if self.rows == 0 {
                "the table has no rows"
            } else {
                "every weight is zero"
            }));
        }
        // A row that is here for what it shows weighs no more than it does in the table.
        let share = self.sample.values().map(|row| row.weight).sum::<f64>() / self.weight;
        let shown = self.columns.iter().flat_map(|own| {
            own.levels
                .iter()
                .flatten()
                .map(|(_, (row, _))| row)
                .chain(own.ends.iter().flatten().map(|(_, row)| row))
        });
        let mut rows: BTreeMap<u64, (&Row, f64)> = shown
            .map(|row| (row.rank.1, (row, share * self.weight / self.weighted as f64)))
            .collect();
        rows.extend(self.sample.iter().map(|(&key, row)| (key, (row, row.weight))));
        let column = |(index, seen): (usize, &Seen)| match seen.is_text {
            true => Column::categories(
                &seen.name,
                rows.values().map(|(row, _)| row.labels.get(index)?.as_deref()),
            ),
            false => Column::numbers(
                &seen.name,
                rows.values().map(|(row, _)| row.numbers[index]).collect(),
            ),
        };
        let mut columns: Vec<Column> = self.columns.iter().enumerate().map(column).collect();
        let targets = columns.split_off(self.inputs);
        let table = if self.named { Table::new(columns) } else { Table::unnamed(columns) }?
            .with_row_names(rows.values().map(|(row, _)| row.name).collect());
        Dataset::reassembled(table, targets, self.classes)?
            .with_weights(rows.values().map(|(_, weight)| *weight).collect())
    }

    /// The factor on the weights of each class.
    pub(super) fn class_weights(&self, options: &Options, classes: &Classes) -> Result<Vec<f64>> {
        let levels = self.columns[self.inputs].levels.as_ref();
        let total =
            |label: &String| levels.and_then(|own| own.get(label)).map_or(0.0, |(_, total)| *total);
        classes.factors(options, classes.labels.iter().map(total).enumerate())
    }

    /// The options with which the sample is prepared: its own counts must not balance the classes.
    pub(super) fn weighted(options: &Options, classes: &Classes, factors: &[f64]) -> Options {
        let given = ClassWeight::Given(
            classes.labels.iter().cloned().zip(factors.iter().copied()).collect(),
        );
        Options { class_weight: Some(given), ..options.clone() }
    }

    /// Fails for what the sample may have missed, in the columns that are not `ignored`.
    pub(super) fn check(&self, missing: Missing, ignored: impl Fn(usize) -> bool) -> Result<()> {
        for (_, seen) in self
            .columns
            .iter()
            .enumerate()
            .filter(|(index, _)| *index >= self.inputs || !ignored(*index))
        {
            if let (Some((place, is_nan)), Missing::Error) = (&seen.gap, missing) {
                return Err(Error::missing_at(place, &seen.name, *is_nan));
            } else if seen.levels.is_none() {
                return Err(Error::Shape(format!(
                    "column {:?} has more labels than the limit of {MAX_CATEGORIES}; group them, or leave the column out",
                    seen.name
                )));
            }
        }
        Ok(())
    }
}
