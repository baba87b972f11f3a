//! Validates lam with the sparse inverse alone: points are held out by giving them no weight.

use radonfit_numerics::Job;
use radonfit_numerics::sparse_inverse::Smoother;

use super::System;
use crate::Result;
use crate::inputs::quantile;
use crate::kernel::problem::Problem;
use crate::select::shuffled;

/// One point in this many is held out at a time.
const PARTS: usize = 8;

pub struct HeldOut {
    /// The mean square error for each target.
    pub errors: Vec<f64>,
    /// Roughly, the share of its freedom that the model uses.
    pub freedom: f64,
    /// About the least relative residual that rounding would leave in a solution.
    pub rounding: f64,
    /// The points by their places as they were given, and their residuals, point after point.
    pub points: Vec<usize>,
    pub residuals: Vec<f64>,
}

impl System {
    /// The lam that smooths over about the spacing of the points.
    pub fn natural_lam(&self, problem: &Problem, job: &Job) -> Result<f64> {
        let inverse = self.inverse(problem, 0.0, job)?.1;
        let lams = inverse
            .precisions()
            .zip(&problem.basis.weights)
            .map(|(precision, weight)| (weight / precision, 1.0));
        Ok(quantile(lams, 0.5).unwrap_or(1.0))
    }

    /// Holds out parts in turn until about `wanted` points have been.
    pub fn hold_out(
        &self,
        problem: &Problem,
        lam: f64,
        wanted: usize,
        job: &Job,
    ) -> Result<HeldOut> {
        let ((inside, inverse), weights) =
            (self.inverse(problem, lam, job)?, &problem.basis.weights);
        let (len, outputs) = problem.values.shape();
        // The draw follows the given order, so that every operator is judged on the same points.
        let (draws, leverages) = (shuffled(len, self.settings.seed), problem.basis.leverages());
        let can_leave = |i: usize| i >= problem.basis.len() && leverages[i] < 0.5;
        let folds = job.map(0..(wanted * PARTS).div_ceil(len).min(PARTS), |fold| {
            let held: Vec<usize> = (0..len)
                .filter(|&i| draws[problem.order[i]] % PARTS == fold && can_leave(i))
                .collect();
            let mut kept = weights.clone();
            held.iter().for_each(|&i| kept[i] = 0.0);
            let (job, mut squares, mut largest) = (job.serial(), Vec::new(), 0f64);
            let mut residuals = vec![0.0; held.len() * outputs];
            let smoother = Smoother::new(&inverse, kept, lam - inside, &job)?;
            for (k, values) in (0..outputs).map(|k| (k, problem.values.col_as_slice(k))) {
                let fit = smoother.predict(&inverse, values, &job)?;
                held.iter()
                    .enumerate()
                    .for_each(|(row, &i)| residuals[row * outputs + k] = values[i] - fit[i]);
                squares.push(
                    held.iter().map(|&i| weights[i] * (values[i] - fit[i]).powi(2)).sum::<f64>(),
                );
                let size = |values: &[f64]| radonfit_numerics::dense::norm(values);
                largest = largest.max(size(&inverse.apply(&fit, &job)?) / size(values));
            }
            Ok((squares, held.iter().map(|&i| weights[i]).sum::<f64>(), held, largest, residuals))
        })?;
        let folds = folds.into_iter().collect::<Result<Vec<_>>>()?;
        let weight: f64 = folds.iter().map(|fold| fold.1).sum();
        let error = |k: usize| folds.iter().map(|fold| fold.0[k]).sum::<f64>() / weight;
        let resolved = inverse
            .precisions()
            .zip(weights)
            .map(|(precision, weight)| weight / (weight + lam * precision));
        Ok(HeldOut {
            errors: (0..outputs).filter(|_| weight > 0.0).map(error).collect(),
            freedom: resolved.sum::<f64>() / len as f64,
            rounding: 2.0 * self.shift(len) * folds[0].3,
            points: folds.iter().flat_map(|fold| &fold.2).map(|&i| problem.order[i]).collect(),
            residuals: folds.into_iter().flat_map(|fold| fold.4).collect(),
        })
    }
}
