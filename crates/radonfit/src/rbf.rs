//! The `p = 2` problem as SciPy's `RBFInterpolator` poses it: `(φ(ε r) + diag(smoothing)) a + P b = y`
//! with `Pᵀa = 0`, in the user's units and with any degree.

use std::time::Instant;

use faer::Mat;
use radonfit_numerics::{Job, job};

use crate::finish::finish;
use crate::inputs::{Prepared, Sample, prepare};
use crate::kernel::Bordered;
use crate::model::{Function, Local, Remainder};
use crate::operator::Penalty;
use crate::polynomial::{Basis, MAX_ORDER};
use crate::report::Account;
use crate::solver::{Settings, Solved};
use crate::{
    Choice, Dataset, Error, Fit, Lam, Operator, Options, Parity, Report, Result, Scale, Solver,
    Watcher, kernel,
};

/// SciPy's name, the operator, and how `ε` enters.
const KERNELS: [(&str, &str, Shape); 8] = [
    ("linear", "linear", Shape::Power(1)),
    ("thin_plate_spline", "thin_plate", Shape::Power(2)),
    ("cubic", "cubic", Shape::Power(3)),
    ("quintic", "quintic", Shape::Power(5)),
    ("multiquadric", "multiquadric", Shape::Length(1.0)),
    ("inverse_multiquadric", "inverse_multiquadric", Shape::Length(1.0)),
    ("inverse_quadratic", "inverse_quadratic", Shape::Length(1.0)),
    ("gaussian", "gaussian", Shape::Length(0.5)),
];

#[derive(Clone, Copy)]
enum Shape {
    /// `φ` is the operator's kernel times `ε` to this power.
    Power(i32),
    /// `φ` is the operator's kernel at this length over `ε`.
    Length(f64),
}

/// Up to this many points the system is solved to rounding, as SciPy solves it.
const MOST_DIRECT: usize = 5000;
/// Up to this many, the preparations of the general solver would take as long as the solve.
const FEW: usize = 300;
/// A residual that refinement would not improve on.
const ROUNDING: f64 = 1e-10;
/// The residuals at which iteration stops, and up to which a fit counts as converged.
const AIM: f64 = 1e-8;
const TOL: f64 = 1e-6;
/// Where rows are pooled, one with no smoothing has this many times the weight of any other.
const PINNED: f64 = 1e7;

/// A radial basis function interpolant, with the arguments of SciPy's `RBFInterpolator`.
#[derive(Clone, Debug)]
pub struct Rbf {
    /// `linear`, `thin_plate_spline`, `cubic`, `quintic`, `multiquadric`, `inverse_multiquadric`,
    /// `inverse_quadratic` or `gaussian`.
    pub kernel: String,
    /// The factor on distances.
    pub epsilon: f64,
    /// The degree of the polynomial, if there is one.
    pub degree: Option<usize>,
    /// One value for all rows, or one for each. `Auto` takes one by validation.
    pub smoothing: Choice<Vec<f64>>,
    /// Evaluates each point from this many of the nearest training points alone.
    pub neighbors: Option<usize>,
}

/// The problem in the units of a sample.
struct Posed {
    prepared: Prepared,
    options: Options,
    penalty: Penalty,
    /// A solver's lam for a smoothing of 1.
    lam_per_smoothing: f64,
    /// A point's ridge is `lam / stiffness`.
    lam: f64,
    stiffness: Vec<f64>,
}

impl Rbf {
    /// The model, and the smoothing that was chosen if it was left to validation.
    pub fn fit(&self, data: &Dataset, watcher: &mut Watcher<'_>) -> Result<(Fit, Option<f64>)> {
        let rows = data.inputs.rows() as f64;
        let operations =
            if self.smoothing == Choice::Auto { f64::MAX } else { rows.powi(3) / 10.0 };
        job::run(operations, None, watcher, |job| self.fit_on(data, job))
    }

    fn fit_on(&self, data: &Dataset, job: &Job) -> Result<(Fit, Option<f64>)> {
        let start = Instant::now();
        let Posed { mut prepared, mut options, penalty, lam_per_smoothing, lam, stiffness } =
            self.pose(data, job)?;
        let sample = &prepared.sample;
        let neighbors = self.neighbors.filter(|&count| count < sample.len());
        let (mut solved, curve) = if self.smoothing == Choice::Auto {
            if neighbors.is_some() || !penalty.is_definite() {
                let expected = "a number with neighbors, or with a degree below the kernel's own";
                return Err(Error::bad_option("smoothing", "auto", expected));
            }
            prepared.given = Some(penalty.clone());
            let (_, solved, curve) = kernel::fit(&prepared, &options, job)?;
            (solved, curve)
        } else if let Some(count) = neighbors {
            let none = Basis::of(sample, 0, Settings::new(&options).budget, job)?;
            let function = Function {
                polynomial: none.polynomial(Mat::zeros(0, sample.values.ncols()).as_ref()),
                remainder: Remainder::Local(Local::new(
                    &penalty,
                    sample,
                    ridges(&stiffness, lam),
                    count,
                )),
            };
            let (len, outputs) = sample.values.shape();
            let report =
                Report { solver: "local".into(), residual: Some(0.0), ..Report::default() };
            let residuals = Mat::zeros(len, outputs);
            (Solved::new(lam, function, residuals, vec![0.0; outputs], report), Vec::new())
        } else {
            (solve(sample, &stiffness, lam, &penalty, Settings::new(&options), job)?, Vec::new())
        };
        (solved.report.tol, solved.report.converged) =
            (TOL, solved.report.residual.is_some_and(|size| size <= TOL));
        // Error bars would assume the operator's own degree.
        solved.posterior = None;
        let chosen = (self.smoothing == Choice::Auto).then(|| solved.lam / lam_per_smoothing);
        options.lam = Lam::Fixed(
            Account { options: &options, prepared: &prepared, penalty: &penalty }
                .user_lam(solved.lam)
                .min(f64::MAX),
        );
        let account = Account { options: &options, prepared: &prepared, penalty: &penalty };
        Ok((finish(&account, options.clone(), solved, &curve, start, job)?, chosen))
    }

    fn pose(&self, data: &Dataset, job: &Job) -> Result<Posed> {
        let (operator, shape) = self.checked_kernel()?;
        let (weights, typical) = self.weights(data)?;
        let lam = if self.smoothing == Choice::Auto { Lam::Auto } else { Lam::Fixed(typical) };
        let options = Options {
            operator: Choice::Fixed(operator.clone()),
            lam,
            scale: Scale::None,
            ..Options::default()
        };
        let mut prepared = match weights {
            Some(weights) => prepare(&data.clone().with_weights(weights)?, &options, job)?,
            None => prepare(data, &options, job)?,
        };
        let mut penalty = Penalty::new(operator, Parity::Auto, &prepared.sample)?;
        penalty.null_order = self.degree.map_or(0, |degree| degree + 1);
        if self.degree.is_none() {
            prepared.uncenter_targets();
        }
        if !penalty.is_definite() {
            // No polynomial absorbs what a change of units adds to r² ln r.
            prepared.set_unit(self.epsilon.abs().recip());
        }
        let stretch = self.epsilon.abs() * prepared.inputs.unit;
        let factor = match shape {
            Shape::Power(power) => stretch.powi(-power),
            Shape::Length(length) => {
                penalty.length = length / stretch;
                penalty.kernel_scale()
            }
        };
        let lam_per_smoothing = factor / prepared.weight_unit;
        let mut stiffness = prepared.sample.weights.clone();
        if let Choice::Fixed(all) = &self.smoothing
            && typical > 0.0
            && all.contains(&0.0)
        {
            // This finds pinned rows that contradict each other.
            let pinned = all.iter().map(|&own| f64::from(own == 0.0)).collect();
            prepare(
                &data.clone().with_weights(pinned)?,
                &Options { lam: Lam::Fixed(0.0), ..options.clone() },
                job,
            )?;
            let pinned = stiffness
                .iter_mut()
                .filter(|weight| **weight * prepared.weight_unit > PINNED / 2.0);
            pinned.for_each(|weight| *weight = f64::INFINITY);
            prepared.sample.weights.fill(1.0);
        }
        let lam =
            if typical > 0.0 { (typical * lam_per_smoothing).clamp(1e-100, 1e100) } else { 0.0 };
        Ok(Posed { prepared, options, penalty, lam_per_smoothing, lam, stiffness })
    }

    fn checked_kernel(&self) -> Result<(Operator, Shape)> {
        let Some(&(_, operator, shape)) = KERNELS.iter().find(|(name, ..)| *name == self.kernel)
        else {
            return Err(Error::bad_option(
                "kernel",
                &self.kernel,
                format!("one of {:?}", KERNELS.map(|own| own.0)),
            ));
        };
        if !self.epsilon.is_normal() {
            return Err(Error::bad_option("epsilon", self.epsilon, "a finite number other than 0"));
        } else if let Some(degree) = self.degree.filter(|&degree| degree >= MAX_ORDER) {
            return Err(Error::bad_option("degree", degree, format!("below {MAX_ORDER}")));
        } else if self.neighbors == Some(0) {
            return Err(Error::bad_option("neighbors", 0, "at least 1"));
        }
        Ok((operator.parse()?, shape))
    }

    /// The least smoothing above 0, if any is, and weights for the rows unless all have that.
    fn weights(&self, data: &Dataset) -> Result<(Option<Vec<f64>>, f64)> {
        let Choice::Fixed(all) = &self.smoothing else { return Ok((None, 0.0)) };
        if let Some(bad) = all.iter().find(|own| own.is_nan() || **own < 0.0) {
            return Err(Error::bad_option("smoothing", bad, "0 or more"));
        } else if ![1, data.inputs.rows()].contains(&all.len()) || all.is_empty() {
            return Err(Error::bad_option(
                "the length of smoothing",
                all.len(),
                "1, or the number of rows",
            ));
        } else if all.iter().all(|&own| own == all[0]) {
            return Ok((None, all[0]));
        }
        let least = all.iter().copied().filter(|&own| own > 0.0).fold(f64::MAX, f64::min);
        Ok((
            Some(all.iter().map(|&own| if own > 0.0 { least / own } else { PINNED }).collect()),
            least,
        ))
    }
}

fn ridges(stiffness: &[f64], lam: f64) -> Vec<f64> {
    stiffness.iter().map(|own| lam / own).collect()
}

/// Tries the quickest solver first, and a surer one if that leaves more than rounding.
fn solve(
    sample: &Sample,
    stiffness: &[f64],
    lam: f64,
    penalty: &Penalty,
    settings: Settings,
    job: &Job,
) -> Result<Solved> {
    let (ridges, is_few, is_line) =
        (ridges(stiffness, lam), sample.len() <= FEW, sample.points.dim() < 2);
    let bordered = || Bordered::solve(sample, &ridges, penalty, job);
    let quick = match (is_few, penalty.is_definite()) {
        (true, true) if !is_line => Some(bordered()?),
        (false, false) if !is_line => {
            Some(kernel::solve_low_degree(sample, stiffness, lam, penalty, settings, job)?)
        }
        _ => None,
    };
    let enough = if is_few { ROUNDING } else { AIM };
    let solution = match quick.filter(|own| own.residual() <= enough) {
        Some(solution) => solution,
        None if !penalty.is_definite() => bordered()?,
        None => {
            let is_direct = sample.len() <= MOST_DIRECT || stiffness != sample.weights;
            let method = if is_direct { Solver::Direct } else { Solver::Auto };
            let settings = Settings { method, tol: Some(AIM), ..settings };
            return kernel::solve_stiff(sample, stiffness, lam, penalty, settings, job);
        }
    };
    Ok(solution.solved(sample, &ridges, lam, penalty))
}
