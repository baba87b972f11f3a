//! Classification. Each class's indicator is a target, or with two classes the second's. The fitted
//! scores become log-odds by a calibration on held-out points.

mod calibrate;

use std::collections::{BTreeSet, HashMap};
use std::str::FromStr;

use serde::{Deserialize, Serialize};

pub use calibrate::{Scores, probabilities};

use crate::error::check_limit;
use crate::{Column, Error, Loss, Options, Result};

const MAX_CLASSES: usize = 1000;

/// The classes that a model tells apart.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Classes {
    /// The name of the column of labels.
    pub name: String,
    /// The labels, ascending.
    pub labels: Vec<String>,
    /// Whether they were given as numbers.
    pub numeric: bool,
}

/// Factors on the weights of each class's rows. It parses from `balanced`, or from `LABEL=WEIGHT,…`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ClassWeight {
    /// Every class gets the same total weight.
    Balanced,
    /// Pairs of a label and its factor. Other classes have the factor 1.
    Given(Vec<(String, f64)>),
}

impl FromStr for ClassWeight {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let pair = |pair: &str| {
            pair.rsplit_once('=')
                .and_then(|(label, weight)| Some((label.into(), weight.parse().ok()?)))
        };
        match text.split(',').map(pair).collect() {
            _ if text == "balanced" => Ok(Self::Balanced),
            Some(pairs) => Ok(Self::Given(pairs)),
            None => Err(Error::bad_option(
                "class_weight",
                text,
                "balanced, or pairs such as yes=5,no=1",
            )),
        }
    }
}

impl Classes {
    /// The classes in a column, and the class of each row unless it is missing.
    pub(crate) fn of(column: &Column) -> Result<(Self, Vec<Option<usize>>)> {
        let mut codes: Vec<f64> =
            column.values.iter().filter(|code| code.is_finite()).map(|code| code + 0.0).collect();
        let label = |code: f64| {
            column
                .levels
                .as_ref()
                .map_or_else(|| code.to_string(), |levels| levels[code as usize].clone())
        };
        codes.sort_unstable_by(f64::total_cmp);
        codes.dedup();
        let what = format_args!("the number of classes in {:?}", column.name);
        check_limit(
            what,
            codes.len() as f64,
            MAX_CLASSES,
            "group them, or fit a column of numbers",
        )?;
        if column.levels.is_some() {
            codes.sort_by_cached_key(|&code| label(code));
        }
        let places: HashMap<u64, usize> =
            codes.iter().map(|code| code.to_bits()).zip(0..).collect();
        let rows =
            column.values.iter().map(|code| places.get(&(code + 0.0).to_bits()).copied()).collect();
        let (name, labels) = (column.name.clone(), codes.into_iter().map(label).collect());
        Ok((Self { name, labels, numeric: column.levels.is_none() }, rows))
    }

    /// The labels of the classes that have a score.
    pub(crate) fn scored(&self) -> &[String] {
        &self.labels[usize::from(self.labels.len() == 2)..]
    }

    /// A target for each of those.
    pub(crate) fn indicators(&self, rows: &[Option<usize>]) -> Vec<Column> {
        let first = self.labels.len() - self.scored().len();
        let values = |class| {
            rows.iter().map(|own| own.map_or(f64::NAN, |own| f64::from(own == class))).collect()
        };
        (first..self.labels.len()).map(|class| Column::numbers(&self.name, values(class))).collect()
    }

    /// The factor on each class's weights, given the class and the weight of each row.
    pub(crate) fn factors(
        &self,
        options: &Options,
        rows: impl Iterator<Item = (usize, f64)>,
    ) -> Result<Vec<f64>> {
        if ![Loss::Squared, Loss::Logistic, Loss::Hinge].contains(&options.loss) {
            return Err(Error::bad_option(
                "loss",
                options.loss.to_string(),
                "squared, logistic or hinge for classes",
            ));
        } else if options.clamp.is_some() {
            return Err(Error::bad_option("clamp", "given", "left out for classes"));
        }
        let (mut totals, mut factors) =
            (vec![0.0; self.labels.len()], vec![1.0; self.labels.len()]);
        rows.for_each(|(class, weight)| totals[class] += weight);
        let present = |factors: &[f64]| {
            (0..totals.len())
                .filter(|&class| totals[class] * factors[class] > 0.0)
                .collect::<BTreeSet<_>>()
        };
        match &options.class_weight {
            Some(ClassWeight::Balanced) => {
                let (classes, total) = (present(&factors), totals.iter().sum::<f64>());
                classes.iter().for_each(|&class| {
                    factors[class] = total / classes.len() as f64 / totals[class]
                });
            }
            Some(ClassWeight::Given(pairs)) => {
                for (label, factor) in pairs {
                    let is_it = |own: &String| {
                        own == label || (self.numeric && own.parse::<f64>() == label.parse())
                    };
                    let expected = || {
                        format!(
                            "a label among {:?}, with a finite weight of 0 or more",
                            self.labels
                        )
                    };
                    let class = self
                        .labels
                        .iter()
                        .position(is_it)
                        .filter(|_| (0.0..f64::INFINITY).contains(factor));
                    factors[class.ok_or_else(|| {
                        Error::bad_option("class_weight", (label, factor), expected())
                    })?] = *factor;
                }
            }
            None => {}
        }
        match present(&factors).len() {
            1 => Err(Error::NoData("the rows have only one class, and a classifier needs two")),
            _ => Ok(factors),
        }
    }
}
