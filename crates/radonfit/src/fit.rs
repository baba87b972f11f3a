//! One fit from start to end: prepare the data, solve, and report in the user's units.

use std::ops::ControlFlow;
use std::time::Instant;

use radonfit_numerics::dense::norm;
use radonfit_numerics::{Job, job};

use crate::inputs::{Prepared, prepare};
use crate::model::{Model, Remainder};
use crate::select::Trial;
use crate::{Choice, CurvePoint, Dataset, Error, Operator, Options, Polynomial, Report, Result};
use crate::{Watcher, kernel, network};

/// A fitted model, and whether its solver reached the tolerance.
#[derive(Clone, Debug)]
#[must_use]
pub enum Fit {
    /// The model solves the problem to the tolerance.
    Converged(Model),
    /// The best model that was found. [`Report::shortfall`] says how far off it is.
    Unconverged(Model),
}

impl Fit {
    /// The model, or an error if it missed the tolerance.
    pub fn converged(self) -> Result<Model> {
        let model = self.into_model();
        model.report().shortfall().map_or(Ok(model), |text| Err(Error::NotConverged(text)))
    }

    /// The model, whether or not it reached the tolerance.
    pub fn into_model(self) -> Model {
        let (Self::Converged(model) | Self::Unconverged(model)) = self;
        model
    }
}

/// Fits a model.
pub fn fit(data: &Dataset, options: &Options) -> Result<Fit> {
    fit_watched(data, options, &mut |_| ControlFlow::Continue(()))
}

/// Fits a model, and reports to `watcher` on this thread meanwhile. The watcher can interrupt it.
pub fn fit_watched(data: &Dataset, options: &Options, watcher: &mut Watcher<'_>) -> Result<Fit> {
    options.check()?;
    let (rows, columns) = (data.inputs.rows() as f64, data.inputs.columns().len() as f64);
    let searches =
        options.p < 2.0 || options.lam == Choice::Auto || options.operator == Choice::Auto;
    let width = rows / 3.0 + columns + data.targets.len() as f64;
    let operations = (rows + columns) * rows * width * if searches { 1000.0 } else { 1.0 };
    job::run(operations, options.n_threads, watcher, |job| run(data, options, job))
}

/// What a solver returns, in the units of the prepared sample.
pub struct Solved {
    pub operator: Operator,
    pub polynomial: Polynomial,
    pub remainder: Remainder,
    pub lam: f64,
    /// The logarithm of the user's lam over the sample's.
    pub ln_lam_unit: f64,
    pub curve: Vec<Trial>,
    /// For each target, the weighted sum of squared residuals.
    pub loss: Vec<f64>,
    /// For each target, `‖L_R f‖_p^p`.
    pub penalty: Vec<f64>,
    /// For each target, the mean square error on points left out. Empty if none were.
    pub validation: Vec<f64>,
    /// The entries that have no units.
    pub report: Report,
}

fn run(data: &Dataset, options: &Options, job: &Job) -> Result<Fit> {
    let start = Instant::now();
    job.stage("preparing the data");
    let prepared = prepare(data, options, job)?;
    let solved = if options.p == 2.0 {
        kernel::fit(&prepared, options, job)?
    } else {
        network::fit(&prepared, options, job)?
    };
    let report = Report {
        seconds: start.elapsed().as_secs_f64(),
        ..report(data, options, &prepared, &solved)
    };
    if !(solved.polynomial.is_finite() && report.lam.is_finite() && report.objective.is_finite()) {
        return Err(Error::Overflow);
    }
    let converged = report.converged;
    let model = Model::new(options.clone(), prepared, solved.polynomial, solved.remainder, report);
    Ok(if converged { Fit::Converged(model) } else { Fit::Unconverged(model) })
}

fn report(data: &Dataset, options: &Options, prepared: &Prepared, solved: &Solved) -> Report {
    let Prepared { sample, scatter, weight_unit, .. } = prepared;
    let units: Vec<f64> = prepared.targets.iter().map(|target| target.unit).collect();
    let total_weight = sample.len() as f64;
    let error =
        |k: usize, mean_square: f64| units[k] * (mean_square + scatter[k] / total_weight).sqrt();
    let errors = |squares: &[f64], divisor: f64| -> Vec<f64> {
        squares.iter().enumerate().map(|(k, square)| error(k, square / divisor)).collect()
    };
    let squares =
        |k| sample.values.col(k).iter().zip(&sample.weights).map(|(y, w)| w * y * y).sum();
    let variation: Vec<f64> = (0..units.len()).map(squares).collect();

    let user_lam = |lam: f64| (lam.ln() + solved.ln_lam_unit).exp();
    let lam = match options.lam {
        Choice::Fixed(lam) => lam,
        Choice::Auto => user_lam(solved.lam),
    };
    let count = units.len() as f64;
    let mean_scatter = scatter.iter().sum::<f64>() / count / total_weight;
    let mut lam_curve: Vec<CurvePoint> = (solved.curve.iter())
        .filter(|trial| trial.error.is_finite())
        .map(|trial| CurvePoint {
            lam: user_lam(trial.lam),
            error: norm(&units) * ((trial.error + mean_scatter) / count).sqrt(),
        })
        .collect();
    lam_curve.sort_by(|a, b| a.lam.total_cmp(&b.lam));

    // Roots are scaled, not squares, so that nothing overflows unless the result does.
    let root = |squares: &[f64]| -> f64 {
        let roots = squares.iter().zip(&units).map(|(square, unit)| square.sqrt() * unit);
        roots.fold(0.0, f64::hypot) * weight_unit.sqrt()
    };
    let total = |k: usize| solved.loss[k] + scatter[k] + solved.lam * solved.penalty[k];
    let objectives: Vec<f64> = (0..units.len()).map(total).collect();
    Report {
        p: options.p,
        operator: solved.operator.name(options.p),
        rows: prepared.rows,
        points: sample.len(),
        features: sample.points.dim(),
        targets: data.targets.iter().map(|target| target.name().into()).collect(),
        lam,
        lam_curve,
        objective: root(&objectives).powi(2),
        seminorm: ((2.0 * root(&solved.penalty).ln() - solved.ln_lam_unit) / options.p).exp(),
        spread: errors(&variation, total_weight),
        training_error: errors(&solved.loss, total_weight),
        validation_error: errors(&solved.validation, 1.0),
        notes: [&prepared.notes[..], &solved.report.notes].concat(),
        ..solved.report.clone()
    }
}
