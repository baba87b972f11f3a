//! Training data: a table of inputs, with its targets, weights and bounds.

use crate::budget::Budget;
use crate::{Classes, Column, Error, Options, Result, Table};

/// Training data: inputs, one or more targets, and perhaps weights and bounds.
#[derive(Clone, Debug)]
pub struct Dataset {
    pub(crate) inputs: Table,
    pub(crate) targets: Vec<Column>,
    weights: Option<Vec<f64>>,
    lower: Option<Vec<f64>>,
    upper: Option<Vec<f64>>,
    /// If the targets indicate classes: those, and each row's.
    pub(crate) classes: Option<(Classes, Vec<Option<usize>>)>,
}

impl Dataset {
    /// Data for a classifier: each row's label, which may be text or a number.
    pub fn of_classes(inputs: Table, labels: &Column) -> Result<Self> {
        let (classes, rows) = Classes::of(labels)?;
        let bytes = 8.0 * rows.len() as f64 * classes.labels.len() as f64;
        Budget(None)
            .require(bytes, || format!("telling {} classes apart", classes.labels.len()))?;
        let mut targets = classes.indicators(&rows);
        // A part of a table may have no label at all.
        targets.extend(
            targets.is_empty().then(|| Column::numbers(&labels.name, vec![f64::NAN; rows.len()])),
        );
        Ok(Self { classes: Some((classes, rows)), ..Self::new(inputs, targets)? })
    }

    /// Pairs each row of `inputs` with that row of each target.
    pub fn new(inputs: Table, targets: Vec<Column>) -> Result<Self> {
        if targets.is_empty() {
            return Err(Error::NoData("no target was given"));
        }
        for target in &targets {
            inputs.check_length(target)?;
            inputs.require_numbers(target)?;
        }
        Ok(Self { inputs, targets, weights: None, lower: None, upper: None, classes: None })
    }

    /// Gives each row a weight. A weight of `k` means `k` copies of the row.
    pub fn with_weights(self, weights: Vec<f64>) -> Result<Self> {
        let weights = Column::numbers("sample_weight", weights);
        self.inputs.check_length(&weights)?;
        if let Some(row) = weights.values.iter().position(|w| !(0.0..f64::INFINITY).contains(w)) {
            let weight = weights.values[row];
            return Err(Error::BadWeight { row: self.inputs.row_name(row), weight });
        }
        Ok(Self { weights: Some(weights.values), ..self })
    }

    /// Requires the prediction for each training row to lie between these. NaN is no bound.
    pub fn with_bounds(self, lower: Option<Vec<f64>>, upper: Option<Vec<f64>>) -> Result<Self> {
        let checked = |name: &str, bounds: Option<Vec<f64>>| {
            let column = bounds.map(|bounds| Column::numbers(name, bounds));
            column
                .map(|column| self.inputs.check_length(&column).map(|()| column.values))
                .transpose()
        };
        Ok(Self { lower: checked("lower", lower)?, upper: checked("upper", upper)?, ..self })
    }

    /// The weight of a row, before that of its class.
    pub(crate) fn weight(&self, row: usize) -> f64 {
        self.weights.as_ref().map_or(1.0, |weights| weights[row])
    }

    /// The column of labels, if the data are a classifier's.
    pub(crate) fn labels(&self) -> Option<Column> {
        let (classes, rows) = self.classes.as_ref()?;
        Some(Column::categories(
            &classes.name,
            rows.iter().map(|class| Some(classes.labels[(*class)?].as_str())),
        ))
    }

    /// The input columns.
    pub fn inputs(&self) -> &Table {
        &self.inputs
    }

    /// Whether the target holds the labels of classes.
    pub fn has_classes(&self) -> bool {
        self.classes.is_some()
    }

    /// The rows of several parts that have the same columns, one after another.
    pub fn joined(mut parts: Vec<Self>) -> Result<Self> {
        if parts.len() < 2 {
            return parts.pop().ok_or(Error::NoData("the table has no rows"));
        }
        let all = |of: &dyn Fn(&Self, usize) -> f64| {
            parts
                .iter()
                .flat_map(|part| (0..part.inputs.rows()).map(move |row| of(part, row)))
                .collect::<Vec<_>>()
        };
        let [lower, upper] = [0, 1]
            .map(|end| parts[0].has_bounds().then(|| all(&|part, row| part.bounds(row)[end])));
        let (weights, named, inputs) =
            (all(&Self::weight), parts[0].inputs.named, parts[0].inputs.columns.len());
        let numeric = parts[0].classes.as_ref().map(|(classes, _)| classes.numeric);
        let mut parts: Vec<_> = parts
            .into_iter()
            .map(|part| {
                let targets = part.labels().map_or(part.targets, |labels| vec![labels]);
                part.inputs.columns.into_iter().chain(targets)
            })
            .collect();
        let mut columns = Vec::new();
        while let Some(pieces) =
            parts.iter_mut().map(Iterator::next).collect::<Option<Vec<Column>>>()
        {
            columns.push(match pieces[0].levels {
                Some(_) => Column::categories(
                    &pieces[0].name,
                    pieces.iter().flat_map(|own| (0..own.rows()).map(|row| own.label(row))),
                ),
                None => Column::numbers(
                    &pieces[0].name,
                    pieces.iter().flat_map(|own| own.values.iter().copied()).collect(),
                ),
            });
        }
        let targets = columns.split_off(inputs.min(columns.len()));
        let mut table = Table::new(columns)?;
        table.named = named;
        Self::reassembled(table, targets, numeric)?.with_weights(weights)?.with_bounds(lower, upper)
    }

    /// Data from columns that were taken apart. For a classifier, `targets` holds its
    /// [labels](Self::labels), and `numeric` says whether those were given as numbers.
    pub(crate) fn reassembled(
        inputs: Table,
        targets: Vec<Column>,
        numeric: Option<bool>,
    ) -> Result<Self> {
        match (numeric, targets.first()) {
            (Some(numeric), Some(labels)) => Self::of_classes(inputs, &labels.as_labels(numeric)),
            _ => Self::new(inputs, targets),
        }
    }

    pub(crate) fn has_bounds(&self) -> bool {
        self.lower.is_some() || self.upper.is_some()
    }

    pub(crate) fn bounds(&self, row: usize) -> [f64; 2] {
        let at = |bounds: &Option<Vec<f64>>| bounds.as_ref().map_or(f64::NAN, |bounds| bounds[row]);
        [at(&self.lower).max(f64::NEG_INFINITY), at(&self.upper).min(f64::INFINITY)]
    }

    /// The weight of each row, times that of its class.
    pub(crate) fn weights(&self, options: &Options) -> Result<Vec<f64>> {
        let mut weights = self.weights.clone().unwrap_or_else(|| vec![1.0; self.inputs.rows()]);
        match &self.classes {
            Some(_) if self.has_bounds() => {
                return Err(Error::Shape("classes take no bounds; leave them out".into()));
            }
            Some((classes, rows)) => {
                let factors = classes.factors(
                    options,
                    rows.iter()
                        .zip(&weights)
                        .filter_map(|(class, &weight)| Some(((*class)?, weight))),
                )?;
                weights.iter_mut().zip(rows).for_each(|(weight, class)| {
                    *weight *= class.map_or(1.0, |class| factors[class])
                });
            }
            None if options.class_weight.is_some() => {
                return Err(Error::bad_option(
                    "class_weight",
                    "given",
                    "left out unless the target holds labels",
                ));
            }
            None => {}
        }
        Ok(weights)
    }
}
