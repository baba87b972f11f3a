//! What a fit chose, how well it did, and what it did to the data.

mod account;
mod importance;
mod text;

use serde::{Deserialize, Serialize};

pub use account::Account;
pub use importance::importance;

use crate::Parity;
use crate::loss::interior::VIOLATION_TOL;
use text::Rounded;

/// One value of lam that validation tried.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct CurvePoint {
    /// The weight of the penalty.
    pub lam: f64,
    /// The validation error, measured as in [`Report`]. Several targets count equally after scaling.
    pub error: f64,
}

/// How much one input column matters.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Importance {
    /// Its name.
    pub column: String,
    /// The mean square change of the model when that column is shuffled, as a share of all columns'.
    pub share: f64,
}

/// The account of one fit.
///
/// There is an error for each target: the weighted root mean square residual under the squared
/// loss, and the weighted mean loss under any other. A classifier has one: its log loss.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Report {
    /// The exponent of the penalty.
    pub p: f64,
    /// The name of the operator.
    pub operator: String,
    /// Its length scale in the units of the scaled inputs, if it has one.
    pub length: Option<f64>,
    /// Below `p = 2`, the parity of its activation.
    pub parity: Option<Parity>,
    /// How the columns of numbers were scaled: `standard`, `none`, `learned` or `warped`.
    pub scale: String,
    /// The name of the loss, with its parameter.
    pub loss: String,
    /// The method that solved the problem.
    pub solver: String,
    /// The rows that took part.
    pub rows: usize,
    /// The distinct points among them. A large fit on centres does not count those, and gives the rows.
    pub points: usize,
    /// The dimension of the points: columns of numbers, plus categories.
    pub features: usize,
    /// The names of the targets.
    pub targets: Vec<String>,
    /// For a classifier, the labels of its classes.
    #[serde(default)]
    pub classes: Vec<String>,
    /// For each input column; empty for one linear system with a given lam.
    #[serde(default)]
    pub importance: Vec<Importance>,
    /// The weight of the penalty.
    pub lam: f64,
    /// The option that led to it.
    pub lam_rule: String,
    /// What validation tried, by ascending lam. Empty if lam was given.
    pub lam_curve: Vec<CurvePoint>,
    /// The loss plus lam times the penalty, summed over the targets.
    pub objective: f64,
    /// `‖L_R f‖_p`, with its `p`-th powers summed over the targets.
    pub seminorm: f64,
    /// The error of the best constant. Under the squared loss, the standard deviation.
    pub spread: Vec<f64>,
    /// The error on the training rows.
    pub training_error: Vec<f64>,
    /// The error on points that were left out; empty if there was no validation.
    pub validation_error: Vec<f64>,
    /// For a classifier, the share of those points whose class it finds.
    #[serde(default)]
    pub validation_accuracy: Option<f64>,
    /// How points were left out.
    pub validation: Option<String>,
    /// At `p = 2` with the squared loss, the trace of the smoother.
    pub degrees_of_freedom: Option<f64>,
    /// If the model is an approximation on centres, their number.
    #[serde(default)]
    pub centers: Option<usize>,
    /// At `p = 1`, the width of the network.
    pub neurons: Option<usize>,
    /// If the network was pruned, the width of the minimiser. The model is then not the minimiser,
    /// and `gap` says how far above it the objective may be.
    #[serde(default)]
    pub pruned_from: Option<usize>,
    /// Between 1 and 2, the number of directions on the sphere.
    pub directions: Option<usize>,
    /// Between 1 and 2, an estimate of the root mean square error in `f` from sampling the
    /// directions and the offsets.
    pub sampling_error: Option<f64>,
    /// The sampling error that was asked for.
    pub sampling_tol: Option<f64>,
    /// The worst breach of a bound, or of interpolation, relative to the spread of the targets.
    pub violation: Option<f64>,
    /// Steps of refinement, Newton steps or rounds of search in the final fit.
    pub iterations: usize,
    /// If the problem is one linear system, its residual relative to the detrended values.
    pub residual: Option<f64>,
    /// Otherwise the duality gap, relative to the objective.
    pub gap: Option<f64>,
    /// Whether the gap is proven, and within `tol`.
    pub certified: bool,
    /// The residual or gap that was asked for.
    pub tol: f64,
    /// Whether it was reached.
    pub converged: bool,
    /// What was done to the data, in sentences.
    pub notes: Vec<String>,
    /// The time that the fit took.
    pub seconds: f64,
}

impl Report {
    /// The accuracy of a solver that stops on a gap.
    pub(crate) fn of_gap(gap: f64, violation: Option<f64>, tol: f64) -> Self {
        let converged = gap <= tol && violation.is_none_or(|violation| violation <= VIOLATION_TOL);
        Self { gap: Some(gap), violation, tol, converged, ..Self::default() }
    }

    /// If the fit missed its tolerance, a message that says by how much and what to do.
    pub fn shortfall(&self) -> Option<String> {
        let smoother = "use a larger lam or a larger tol";
        let too_close = "the points are too close for this operator: use a larger lam, a lower order or a shorter length";
        let too_tight = "the constraints may be too tight for this operator: loosen them, or use a lower order or a positive lam";
        let measures = [
            ("relative violation", self.violation, VIOLATION_TOL, too_tight),
            ("duality gap", self.gap, self.tol, smoother),
            ("relative residual", self.residual, self.tol, too_close),
            (
                "sampling error",
                self.sampling_error,
                self.sampling_tol.unwrap_or(0.0),
                "use a larger lam or tol, or p = 1 or 2, which need no sampling",
            ),
        ];
        measures.into_iter().filter(|_| !self.converged).find_map(
            |(measure, reached, tol, remedy)| {
                let reached =
                    Rounded(reached.filter(|&reached| reached.is_nan() || reached > tol)?);
                Some(format!(
                    "the fit stopped at a {measure} of {reached}, above tol = {}; {remedy}",
                    Rounded(tol)
                ))
            },
        )
    }
}
