//! What a survey knows of one column beyond its sample: the categories, the range and any gap.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::part::{Part, Row};
use crate::inputs::MAX_CATEGORIES;
use crate::{Error, Missing, Result};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Seen {
    pub name: String,
    pub is_text: bool,
    /// For each label, a row that has it and their total weight; unless there are too many.
    pub levels: Option<BTreeMap<String, (Row, f64)>>,
    /// The rows with the least and the greatest number. The greatest is negated, so both are minima.
    pub ends: Option<[(f64, Row); 2]>,
    /// The first cell that is missing, and what is there.
    pub gap: Option<(String, bool)>,
}

impl Seen {
    /// The column `index` of a part, which messages call `place`.
    pub fn of(part: &Part, index: usize, missing: Missing, place: &str) -> Self {
        let (column, inputs) = (part.columns[index], &part.data.inputs);
        let known = || {
            part.used().filter(|&row| {
                column.values[row].is_finite() && !(part.has_gap[row] && missing == Missing::Drop)
            })
        };
        let gap = part.used().find(|&row| !column.values[row].is_finite()).map(|row| {
            let of = if place.is_empty() { "" } else { " of " };
            (format!("{}{of}{place}", inputs.row_name(row)), column.values[row].is_nan())
        });
        let mut seen = Self {
            name: column.name.clone(),
            levels: Some(BTreeMap::new()),
            gap,
            ..Self::default()
        };
        if column.levels.is_some() {
            let mut firsts: Vec<Option<(usize, f64)>> = vec![None; column.levels().len()];
            for row in known() {
                let (first, total) = firsts[column.values[row] as usize].get_or_insert((row, 0.0));
                if part.rank(row) < part.rank(*first) {
                    *first = row;
                }
                *total += part.data.weight(row);
            }
            let present = column
                .levels()
                .iter()
                .zip(firsts)
                .filter_map(|(label, first)| Some((label, first?)));
            let count = present.clone().count();
            seen.is_text = count > 0 || index >= inputs.columns().len();
            seen.levels = (count <= MAX_CATEGORIES).then(|| {
                present
                    .map(|(label, (first, total))| (label.clone(), (part.row(first), total)))
                    .collect()
            });
        } else {
            let end = |sign: f64| {
                let key = |row: usize| (sign * column.values[row], part.rank(row));
                let row = known()
                    .min_by(|&a, &b| key(a).partial_cmp(&key(b)).expect("they are finite"))?;
                Some((key(row).0, part.row(row)))
            };
            seen.ends = end(1.0).zip(end(-1.0)).map(Into::into);
        }
        seen
    }

    pub fn merge(&mut self, other: Self) -> Result<()> {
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
