//! What a fit chose, how well it did, and what it did to the data.

use std::fmt;

use serde::{Deserialize, Serialize};

/// One value of lam that validation tried.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct CurvePoint {
    /// The weight of the penalty.
    pub lam: f64,
    /// The root mean square validation error. Several targets count equally after scaling.
    pub error: f64,
}

/// The account of one fit. Errors are weighted root mean squares, one for each target.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Report {
    /// The exponent of the penalty.
    pub p: f64,
    /// The name of the operator.
    pub operator: String,
    /// The method that solved the problem.
    pub solver: String,
    /// The rows that took part.
    pub rows: usize,
    /// The distinct points among them.
    pub points: usize,
    /// The dimension of the points: columns of numbers, plus categories.
    pub features: usize,
    /// The names of the targets.
    pub targets: Vec<String>,
    /// The weight of the penalty.
    pub lam: f64,
    /// What validation tried, by ascending lam. Empty if lam was given.
    pub lam_curve: Vec<CurvePoint>,
    /// The loss plus lam times the penalty, summed over the targets.
    pub objective: f64,
    /// `‖L_R f‖_p`, with its `p`-th powers summed over the targets.
    pub seminorm: f64,
    /// The standard deviation of each target: the error of predicting its mean.
    pub spread: Vec<f64>,
    /// The error on the training rows.
    pub training_error: Vec<f64>,
    /// The error on points that were left out; empty if there was no validation.
    pub validation_error: Vec<f64>,
    /// How points were left out.
    pub validation: Option<String>,
    /// At `p = 2`, the trace of the smoother.
    pub degrees_of_freedom: Option<f64>,
    /// At `p = 1`, the width of the network.
    pub neurons: Option<usize>,
    /// Steps of refinement (`p = 2`) or rounds of search (`p = 1`) in the final fit.
    pub iterations: usize,
    /// At `p = 2`, the residual of the linear system, relative to the detrended values.
    pub residual: Option<f64>,
    /// At `p = 1`, the duality gap, relative to the objective.
    pub gap: Option<f64>,
    /// Whether the gap is proven. If not, it is an estimate from a search that may miss neurons.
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
    /// If the fit missed its tolerance, a message that says by how much and what to do.
    pub fn shortfall(&self) -> Option<String> {
        let (measure, reached, remedy) = match self.gap {
            Some(gap) => ("duality gap", gap, "use a larger lam or a larger tol"),
            None => (
                "relative residual",
                self.residual?,
                "the points are too close for this operator: use a larger lam or a lower order",
            ),
        };
        let (reached, tol) = (Rounded(reached), Rounded(self.tol));
        (!self.converged).then(|| {
            format!("the fit stopped at a {measure} of {reached}, above tol = {tol}; {remedy}")
        })
    }
}

/// Shows a number to four significant digits.
struct Rounded(f64);

impl fmt::Display for Rounded {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let value: f64 = format!("{:.3e}", self.0).parse().unwrap_or(self.0);
        if value == 0.0 || (1e-3..1e7).contains(&value.abs()) {
            write!(f, "{value}")
        } else {
            write!(f, "{value:e}")
        }
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut line = |label: &str, text: String| writeln!(f, "{label:<18}{text}");
        let size = match (self.neurons, self.degrees_of_freedom) {
            (Some(neurons), _) => format!(", {neurons} neurons"),
            (_, Some(freedom)) => format!(", {freedom:.1} degrees of freedom"),
            _ => String::new(),
        };
        line("model", format!("p = {}, {}{size}", self.p, self.operator))?;
        line("data", format!("{} rows, {} features", self.rows, self.features))?;
        let origin = if self.lam_curve.is_empty() { "" } else { ", chosen by validation" };
        line("lam", format!("{}{origin}", Rounded(self.lam)))?;
        for (k, target) in self.targets.iter().enumerate() {
            let of = |values: &[f64]| values.get(k).copied().map(Rounded);
            if let (Some(spread), Some(error)) = (of(&self.spread), of(&self.training_error)) {
                line("target", format!("{target:?}, standard deviation {spread}"))?;
                line("training RMSE", error.to_string())?;
            }
            if let (Some(error), Some(method)) = (of(&self.validation_error), &self.validation) {
                line("validation RMSE", format!("{error} ({method})"))?;
            }
        }
        line("objective", Rounded(self.objective).to_string())?;
        let accuracy = match (self.gap, self.certified) {
            (Some(gap), true) => format!("proven gap {}", Rounded(gap)),
            (Some(gap), false) => format!("estimated gap {}", Rounded(gap)),
            (None, _) => format!("residual {}", Rounded(self.residual.unwrap_or(f64::NAN))),
        };
        let outcome = if self.converged { "converged" } else { "NOT CONVERGED" };
        line("solver", format!("{}, {outcome}, {accuracy}, {:.3} s", self.solver, self.seconds))
    }
}
