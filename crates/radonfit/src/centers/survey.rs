//! A sample of a table that does not depend on the order of its rows, or on how it is cut into parts.
//!
//! Each row has a hash of its contents, and the sample is the rows with the least. It also keeps a row for
//! each category and for each end of a column's range, so that it shows all that the encoding must know.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::inputs::MAX_CATEGORIES;
use crate::{ClassWeight, Column, Dataset, Error, Missing, Options, Result, RowName, Table};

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

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Seen {
    name: String,
    is_text: bool,
    /// For each label, a row that has it and their total weight; unless there are too many.
    levels: Option<BTreeMap<String, (Row, f64)>>,
    /// The rows with the least and the greatest number.
    ends: Option<[(f64, Row); 2]>,
    /// The first cell that is missing, and what is there.
    gap: Option<(String, bool)>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Row {
    /// Rows that have a missing cell come after all others.
    rank: (bool, u64),
    weight: f64,
    name: RowName,
    numbers: Vec<f64>,
    labels: Vec<Option<String>>,
}

/// A stable hash of each row. A missing value has the same one in a column of numbers and of labels.
pub(super) fn keys<'a>(columns: impl Iterator<Item = &'a Column>, seed: u64) -> Vec<u64> {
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

impl Survey {
    /// The survey of one part. Messages call it `place`.
    pub fn of(part: &Dataset, options: &Options, place: &str) -> Result<Self> {
        options.check().and(super::check(options))?;
        if part.has_bounds() {
            return Err(Error::Shape(
                "a fit on centers takes no bounds; leave them out, or fit fewer rows exactly"
                    .into(),
            ));
        }
        let labels = part.labels();
        let columns: Vec<&Column> = part
            .inputs
            .columns()
            .iter()
            .chain(labels.as_ref().map_or(&part.targets[..], std::slice::from_ref))
            .collect();
        let (keys, inputs) =
            (keys(columns.iter().copied(), options.random_state), part.inputs.columns().len());
        let used = || (0..keys.len()).filter(|&row| part.weight(row) > 0.0);
        let is_refused = |row: usize| {
            Some((
                row,
                options
                    .loss
                    .refuses(Some(part.targets[0].values[row]).filter(|y| y.is_finite())?)?,
            ))
        };
        if let Some((row, needs)) = used().find_map(is_refused) {
            return Err(options.loss.refusal(needs, &part.targets[0], row, &part.inputs));
        }
        let mut has_gap = vec![false; keys.len()];
        columns.iter().for_each(|column| {
            has_gap
                .iter_mut()
                .zip(&column.values)
                .for_each(|(gap, value)| *gap |= !value.is_finite())
        });
        let rank = |row: usize| (has_gap[row], keys[row]);
        let row = |row: usize| Row {
            rank: rank(row),
            name: part.inputs.row_name(row),
            weight: part.weight(row),
            numbers: columns
                .iter()
                .map(|column| column.as_numbers().map_or(f64::NAN, |own| own[row]))
                .collect(),
            labels: columns.iter().enumerate().filter(|(_, own)| own.levels.is_some()).fold(
                Vec::new(),
                |mut labels, (index, own)| {
                    labels.resize(index, None);
                    labels.push(own.label(row).map(String::from));
                    labels
                },
            ),
        };
        let cells = options
            .memory_limit
            .map_or(CELLS, |limit| CELLS.min((limit.0 / BYTES_PER_CELL) as usize));
        let size = ROWS
            .min(cells / columns.len())
            .max(options.n_centers.unwrap_or(0).saturating_mul(3))
            .max(2000);
        // Most rows cannot be among the least, unless many are copies.
        let first = (2.0 * size as f64 / keys.len() as f64 * u64::MAX as f64) as u64;
        let mut least: Vec<(u64, usize)> = Vec::new();
        for bound in std::iter::successors(Some(first.max(1)), |&bound| {
            (bound < u64::MAX).then(|| bound.saturating_mul(4))
        }) {
            least = used().map(|row| (keys[row], row)).filter(|(key, _)| *key <= bound).collect();
            least.sort_unstable();
            if least.chunk_by(|a, b| a.0 == b.0).count() >= size {
                break;
            }
        }
        let copies = |same: &[(u64, usize)]| {
            (
                same[0].0,
                Row {
                    weight: same.iter().map(|&(_, row)| part.weight(row)).sum(),
                    ..row(same[0].1)
                },
            )
        };
        let seen = |(index, column): (usize, &&Column)| {
            let known = || {
                used().filter(|&row| {
                    column.values[row].is_finite()
                        && !(has_gap[row] && options.missing == Missing::Drop)
                })
            };
            let gap = used().find(|&row| !column.values[row].is_finite());
            let gap = gap.map(|row| {
                (
                    format!(
                        "{}{}{place}",
                        part.inputs.row_name(row),
                        if place.is_empty() { "" } else { " of " }
                    ),
                    column.values[row].is_nan(),
                )
            });
            let mut seen = Seen {
                name: column.name.clone(),
                levels: Some(BTreeMap::new()),
                gap,
                ..Seen::default()
            };
            if column.levels.is_some() {
                let mut firsts: Vec<Option<(usize, f64)>> = vec![None; column.levels().len()];
                for own in known() {
                    let (first, total) =
                        firsts[column.values[own] as usize].get_or_insert((own, 0.0));
                    (*first, *total) = (
                        if rank(own) < rank(*first) { own } else { *first },
                        *total + part.weight(own),
                    );
                }
                let present = column
                    .levels()
                    .iter()
                    .zip(firsts)
                    .filter_map(|(label, first)| Some((label, first?)));
                let count = present.clone().count();
                seen.is_text = count > 0 || index >= inputs;
                seen.levels = (count <= MAX_CATEGORIES).then(|| {
                    present
                        .map(|(label, (first, total))| (label.clone(), (row(first), total)))
                        .collect()
                });
            } else {
                let end = |sign: f64| {
                    known().min_by(|&a, &b| {
                        (sign * column.values[a], rank(a))
                            .partial_cmp(&(sign * column.values[b], rank(b)))
                            .expect("they are finite")
                    })
                };
                seen.ends = end(1.0).zip(end(-1.0)).map(|(low, high)| {
                    [(1.0, low), (-1.0, high)]
                        .map(|(sign, own)| (sign * column.values[own], row(own)))
                });
            }
            seen
        };
        Ok(Self {
            columns: columns.iter().enumerate().map(seen).collect(),
            inputs,
            named: part.inputs.named,
            classes: part.classes.as_ref().map(|(classes, _)| classes.numeric),
            sample: least.chunk_by(|a, b| a.0 == b.0).take(size).map(copies).collect(),
            size,
            weighted: used().count() as u64,
            rows: keys.len() as u64,
            weight: used().map(|row| part.weight(row)).sum(),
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
    pub(super) fn class_weights(
        &self,
        options: &Options,
        classes: &crate::Classes,
    ) -> Result<Vec<f64>> {
        let levels = self.columns[self.inputs].levels.as_ref();
        let total =
            |label: &String| levels.and_then(|own| own.get(label)).map_or(0.0, |(_, total)| *total);
        classes.factors(options, classes.labels.iter().map(total).enumerate())
    }

    /// The options with which the sample is prepared: its own counts must not balance the classes.
    pub(super) fn weighted(
        options: &Options,
        classes: &crate::Classes,
        factors: &[f64],
    ) -> Options {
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

impl Seen {
    fn merge(&mut self, other: Self) -> Result<()> {
        self.is_text |= other.is_text;
        self.gap = self.gap.take().or(other.gap);
        self.ends = match (self.ends.take(), other.ends) {
            (Some([a, b]), Some([c, d])) => Some([(a, c), (b, d)].map(|(own, other)| {
                if (own.0, own.1.rank) <= (other.0, other.1.rank) { own } else { other }
            })),
            (own, other) => own.or(other),
        };
        if self.is_text && self.ends.is_some() {
            return Err(Error::Shape(format!(
                "column {:?} holds numbers in one part and text in another; correct it, or mark it as categories",
                self.name
            )));
        }
        self.levels = self.levels.take().zip(other.levels).and_then(|(mut levels, others)| {
            for (label, (row, total)) in others {
                let (own, sum) = levels.entry(label).or_insert((row.clone(), 0.0));
                *sum += total;
                if row.rank < own.rank {
                    *own = row;
                }
            }
            (levels.len() <= MAX_CATEGORIES).then_some(levels)
        });
        Ok(())
    }
}
