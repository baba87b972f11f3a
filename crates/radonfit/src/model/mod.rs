//! A fitted model: the input map, a polynomial, and the part that the penalty shaped.

mod band;
mod doubt;
mod evaluate;
mod formula;
mod function;
pub mod graph;
mod kernel_sum;
mod local;
mod network;
pub mod profiles;
mod ridge_sum;
mod spline;

use std::sync::{Arc, OnceLock};

use radonfit_numerics::Points;
use serde::{Deserialize, Serialize};

pub use band::{Band, Miss};
pub use evaluate::{Prediction, Quantity};
pub use function::{Function, Remainder};
pub use kernel_sum::KernelSum;
pub use local::Local;
pub use network::{Network, Neurons};
pub use profiles::Profiles;
pub use spline::{Spline, taylor};

use crate::inputs::{InputMap, Scaling};
use crate::kernel::Posterior;
use crate::{Classes, InputKind, Options, Polynomial, Report, Result, Table};

/// A fitted function from rows of a table to one or more targets.
///
/// It serialises with serde, and checks its own sizes when it is read back.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "Parts")]
pub struct Model(Box<Parts>);

/// The field names are those of the model file: see `docs/model-file.md` before changing one.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Parts {
    pub options: Options,
    pub report: Report,
    pub inputs: InputMap,
    pub targets: Vec<Scaling>,
    pub polynomial: Polynomial,
    pub remainder: Remainder,
    #[serde(default)]
    pub classes: Option<Classes>,
    /// For each target, or for none.
    #[serde(default)]
    pub limits: Vec<[f64; 2]>,
    #[serde(default)]
    pub bands: Vec<Band>,
    #[serde(default)]
    pub posterior: Option<Posterior>,
    #[serde(skip)]
    pub spacing: OnceLock<Option<Arc<doubt::Spacing>>>,
}

impl TryFrom<Parts> for Model {
    type Error = &'static str;

    fn try_from(parts: Parts) -> Result<Self, Self::Error> {
        let (dim, outputs) = (parts.inputs.dim(), parts.targets.len());
        let has_points = |posterior: &Posterior| {
            parts
                .remainder
                .centers(dim)
                .is_some_and(|centers| posterior.is_consistent(centers.len(), dim, outputs))
        };
        let consistent = outputs > 0
            && parts
                .classes
                .as_ref()
                .map_or(parts.report.targets.len(), |classes| classes.scored().len())
                == outputs
            && parts
                .classes
                .as_ref()
                .is_none_or(|classes| classes.labels.len() > 1 && parts.limits.is_empty())
            && parts.inputs.is_consistent()
            && parts.polynomial.is_consistent(dim, outputs)
            && parts.remainder.is_consistent(dim, outputs)
            && [parts.limits.len(), parts.bands.len()].iter().all(|len| [0, outputs].contains(len))
            && parts.limits.iter().all(|[least, most]| least <= most)
            && parts.bands.iter().all(Band::is_consistent)
            && parts.posterior.as_ref().is_none_or(has_points);
        if consistent { Ok(Self::new(parts)) } else { Err("the sizes of its parts disagree") }
    }
}

impl Model {
    pub(crate) fn new(parts: Parts) -> Self {
        Self(Box::new(parts))
    }

    pub(crate) fn parts(&self) -> &Parts {
        &self.0
    }

    /// The classes, if this is a classifier.
    pub fn classes(&self) -> Option<&Classes> {
        self.0.classes.as_ref()
    }

    /// What each of a row's predictions stands for: a target, or a class.
    pub fn outputs(&self) -> &[String] {
        self.classes().map_or(&self.0.report.targets, |classes| &classes.labels)
    }

    /// The options that the fit was given.
    pub fn options(&self) -> &Options {
        &self.0.options
    }

    /// What the fit chose, and how well it did.
    pub fn report(&self) -> &Report {
        &self.0.report
    }

    /// The name of each input column, and what the model reads from it.
    pub fn inputs(&self) -> impl ExactSizeIterator<Item = (&str, InputKind)> {
        self.0.inputs.columns.iter().map(|column| (column.name.as_str(), column.kind()))
    }

    /// Whether the input columns had names of their own.
    pub fn has_named_inputs(&self) -> bool {
        self.0.inputs.named
    }

    /// For each input column, the position of the one among `names` that the model would read.
    /// `named` says whether those names mean anything.
    pub fn match_columns(&self, names: &[&str], named: bool) -> Result<Vec<Option<usize>>> {
        self.0.inputs.match_columns(names, named)
    }

    /// The names of the features: each column of numbers that is used, and `column=category` for
    /// each indicator. [`Self::polynomial`] and [`Self::neurons`] are functions of these.
    pub fn feature_names(&self) -> Vec<String> {
        self.0.inputs.features().into_iter().map(|(name, _)| name).collect()
    }

    /// The unpenalised part of the model, in the user's units.
    pub fn polynomial(&self) -> Polynomial {
        self.0.polynomial.unscaled(&self.feature_scalings(), &self.0.inputs.warps, &self.0.targets)
    }

    /// At `p = 1`, the neurons in the user's units, costliest first.
    pub fn neurons(&self) -> Option<Neurons> {
        let Remainder::Network(network) = &self.0.remainder else { return None };
        Some(network.unscaled(&self.feature_scalings(), self.0.inputs.unit, &self.0.targets))
    }

    /// For each feature, the centre and the unit that lead to the coordinates in which the problem
    /// was posed. There are none if the features were warped too.
    pub fn scalings(&self) -> Option<Vec<[f64; 2]>> {
        let pair = |own: Scaling| [own.center, own.unit / self.0.inputs.unit];
        self.0
            .inputs
            .warps
            .is_empty()
            .then(|| self.feature_scalings().into_iter().map(pair).collect())
    }

    /// For each input column that is used as numbers, its least and greatest training value.
    pub fn input_ranges(&self) -> impl Iterator<Item = Option<[f64; 2]>> {
        self.0
            .inputs
            .columns
            .iter()
            .map(|column| column.range.filter(|_| column.kind() == InputKind::Number))
    }

    /// The features of the training points in the user's units, if the model keeps them.
    pub(crate) fn training_points(&self) -> Option<Points> {
        let mut points = self
            .0
            .remainder
            .centers(self.0.inputs.dim())
            .filter(|_| self.0.report.centers.is_none())?;
        for (axis, warp) in &self.0.inputs.warps {
            (0..points.len())
                .for_each(|i| points.point_mut(i)[*axis] = warp.invert(points.point(i)[*axis]));
        }
        Some(self.unscaled(points))
    }

    /// Likewise those of the complete rows of a table.
    pub(crate) fn features_of(&self, table: &Table) -> Result<Points> {
        let readers = self.0.inputs.readers(table, &mut Vec::new())?;
        let (points, incomplete) =
            self.0.inputs.encode(0..table.rows(), |row, c| readers[c].cell(row));
        let complete: Vec<usize> =
            (0..table.rows()).filter(|row| incomplete.binary_search(row).is_err()).collect();
        Ok(self.unscaled(points.select(&complete)))
    }

    fn unscaled(&self, mut points: Points) -> Points {
        let scalings = self.feature_scalings();
        for i in 0..points.len() {
            points
                .point_mut(i)
                .iter_mut()
                .zip(&scalings)
                .for_each(|(x, s)| *x = s.center + s.unit * *x);
        }
        // So that distances are in the columns' units.
        for (angle, _, axis) in self.0.inputs.angles() {
            (0..points.len()).for_each(|i| {
                points.point_mut(i)[axis..][..angle.width()]
                    .iter_mut()
                    .for_each(|x| *x *= angle.radius())
            });
        }
        points
    }

    fn feature_scalings(&self) -> Vec<Scaling> {
        self.0.inputs.features().into_iter().map(|(_, scaling)| scaling).collect()
    }
}
