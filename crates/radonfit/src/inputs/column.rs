//! How one input column is encoded, and how its cells are read from a table.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::{Angle, Scaling};
use crate::Column;

/// The cell of a category that the training data did not have. It sets no indicator.
pub const UNSEEN: f64 = -1.0;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Encoding {
    /// One feature. `fill` replaces a missing value.
    Number { scaling: Scaling, fill: Option<f64> },
    /// An indicator for each level. With `impute`, a missing value is the level `None`.
    Category {
        levels: Vec<Option<String>>,
        impute: bool,
        /// The height of each indicator, unless all are 1.
        #[serde(default)]
        heights: Vec<f64>,
    },
    /// Two features for a periodic column, and three for a longitude.
    Angle(Angle),
    /// No feature of its own: its longitude reads it.
    Latitude { fill: Option<f64> },
    /// Numbers that did not vary, and so have no scale. No feature.
    Constant,
    /// No feature.
    Ignored,
}

/// What a model reads from an input column.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InputKind {
    /// Numbers.
    Number,
    /// Labels of categories.
    Category,
    /// Nothing: the column need not be there.
    Unused,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct InputColumn {
    pub name: String,
    pub encoding: Encoding,
    /// The least and the greatest training value, if the column is used as numbers.
    pub range: Option<[f64; 2]>,
}

impl InputColumn {
    pub fn kind(&self) -> InputKind {
        match self.encoding {
            Encoding::Number { .. } | Encoding::Angle(_) | Encoding::Latitude { .. } => {
                InputKind::Number
            }
            Encoding::Category { .. } => InputKind::Category,
            Encoding::Constant | Encoding::Ignored => InputKind::Unused,
        }
    }

    /// The number of its features.
    pub fn width(&self) -> usize {
        match &self.encoding {
            Encoding::Number { .. } => 1,
            Encoding::Category { levels, .. } => levels.len(),
            Encoding::Angle(angle) => angle.width(),
            Encoding::Latitude { .. } | Encoding::Constant | Encoding::Ignored => 0,
        }
    }

    /// Whether a cell is within the range of the training values, or among their categories.
    pub fn has_seen(&self, cell: f64) -> bool {
        match self.encoding {
            Encoding::Category { .. } => cell != UNSEEN,
            Encoding::Angle(_) => true,
            _ => self.range.is_none_or(|[least, most]| (least..=most).contains(&cell)),
        }
    }

    pub fn reader<'a>(&self, source: Option<&'a Column>) -> Reader<'a> {
        match (&self.encoding, source) {
            (
                Encoding::Number { fill, .. }
                | Encoding::Angle(Angle { fill, .. })
                | Encoding::Latitude { fill },
                Some(source),
            ) => Reader::Numbers { values: &source.values, fill: fill.unwrap_or(f64::NAN) },
            (Encoding::Category { levels, impute, .. }, Some(source)) => {
                let known: HashMap<_, _> =
                    levels.iter().map(Option::as_deref).zip(0u32..).collect();
                let cell = |label: Option<&str>| match known.get(&label) {
                    Some(&index) => f64::from(index),
                    None if label.is_none() && !impute => f64::NAN,
                    None => UNSEEN,
                };
                // Categories may come as numbers, such as a column of codes read from a file.
                let as_number: HashMap<u64, u32> = (known.iter())
                    .filter_map(|(label, &index)| {
                        Some(((*label)?.parse::<f64>().ok()?.to_bits(), index))
                    })
                    .collect();
                let by_code: Vec<f64> = source.levels().iter().map(|own| cell(Some(own))).collect();
                let (missing, has_labels) = (cell(None), source.levels.is_some());
                let cells = source.values.iter().map(|value| match value {
                    _ if !value.is_finite() => missing,
                    &code if has_labels => by_code[code as usize],
                    _ => as_number.get(&value.to_bits()).map_or(UNSEEN, |&index| index.into()),
                });
                Reader::Levels(cells.collect())
            }
            _ => Reader::Nothing,
        }
    }
}

/// One column of a table as cells: numbers, or indices of levels. NaN is missing.
pub enum Reader<'a> {
    Numbers { values: &'a [f64], fill: f64 },
    Levels(Vec<f64>),
    Nothing,
}

impl Reader<'_> {
    #[inline]
    pub fn cell(&self, row: usize) -> f64 {
        match self {
            Self::Numbers { values, .. } if values[row].is_finite() => values[row],
            Self::Numbers { fill, .. } => *fill,
            Self::Levels(cells) => cells[row],
            Self::Nothing => 0.0,
        }
    }
}
