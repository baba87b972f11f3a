//! The threshold of Huber's loss, from the residuals of a pilot fit that outliers cannot move.

use radonfit_numerics::Job;

use super::folds::{TO_CHOOSE, cross_validate};
use super::pilot::pilot;
use crate::inputs::{prepare, quantile};
use crate::operator::Penalty;
use crate::solver::{self, Settings};
use crate::{Dataset, Lam, Loss, Operator, Options, Parity, Result, Solver};

/// Under normal noise, this many standard deviations keep 95% of the squared loss's efficiency.
const DEVIATIONS: f64 = 1.345;
/// The median absolute value of a standard normal variable.
const NORMAL_MEDIAN: f64 = 0.674_49;

pub fn huber_threshold(data: &Dataset, options: &Options, job: &Job) -> Result<f64> {
    let options = Options {
        p: 2.0,
        loss: Loss::Absolute,
        lam: Lam::Auto,
        solver: if options.solver == Solver::Centers { Solver::Auto } else { options.solver },
        n_centers: None,
        max_neurons: None,
        max_nodes: None,
        ..options.clone()
    };
    let (prepared, settings) = (prepare(data, &options, job)?, Settings::new(&options));
    job.stage("measuring the noise");
    let sample = pilot(&prepared.sample, 800, settings.seed);
    let operator = if sample.points.dim() > 3 { Operator::LINEAR } else { Operator::CUBIC };
    let mut solver =
        solver::new(&sample, &Penalty::new(operator, Parity::Auto, &sample)?, settings, true, job)?;
    let best = cross_validate(&mut *solver, &sample, None, TO_CHOOSE, settings, job)?.best;
    let mut predictions = vec![None; sample.len()];
    for fold in best.iter().flat_map(|best| &best.folds) {
        fold.held
            .iter()
            .zip(&fold.predictions)
            .for_each(|(&point, &value)| predictions[point] = Some(value));
    }
    let rows = sample
        .terms
        .iter()
        .flat_map(|terms| &terms.kinks)
        .filter(|k| k.kink.left.is_finite() && k.kink.right.is_finite());
    let residuals =
        rows.filter_map(|row| Some(((row.kink.at - predictions[row.point]?).abs(), row.weight)));
    // Where most values are fitted exactly, any small threshold will do.
    let deviation =
        quantile(residuals, 0.5).map_or(1.0, |median| (median / NORMAL_MEDIAN).max(1e-6));
    Ok(DEVIATIONS * deviation * prepared.targets[0].unit)
}
