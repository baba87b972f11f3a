//! Chooses lam by cross-validation along a path from the affine model downwards.
//! Each fold starts every step from its own network of the step before.

use radonfit_numerics::Job;

use super::problem::Problem;
use super::rounds::{LEAST_LAM, Solver};
use crate::Result;
use crate::budget::Budget;
use crate::inputs::Sample;
use crate::model::Network;
use crate::select::{Trial, best, shuffled};

const FOLDS: usize = 5;
/// Folds are added until this many points are held out.
const ENOUGH_HELD_OUT: usize = 1500;
const STEP: f64 = 0.6;
/// The path ends at about 1e-6 of its start.
const MOST_STEPS: usize = 27;

#[derive(Default)]
pub struct Choice {
    pub lam: f64,
    /// Neurons to start the final fit from.
    pub start: Network,
    pub curve: Vec<Trial>,
    pub error: Option<f64>,
    pub method: Option<String>,
}

impl Choice {
    pub fn given(lam: f64) -> Self {
        Self { lam, ..Self::default() }
    }
}

pub fn choose(
    sample: &Sample,
    whole: &Problem,
    seed: u64,
    budget: Budget,
    job: &Job,
) -> Result<Choice> {
    job.stage("choosing lam");
    // Above the largest lam the model is affine; the margin allows for a search that fell short.
    let first = (1.5 * Solver::new(whole, seed, budget).largest_lam(job)?).max(LEAST_LAM);
    // A line with so few points that it needs a ridge has no use for neurons.
    if sample.len() < 3 || (whole.rank() == 1 && whole.ridge > 0.0) {
        return Ok(Choice::given(first));
    }

    let order = shuffled(sample.len(), seed);
    let parts = FOLDS.min(sample.len());
    let count = (ENOUGH_HELD_OUT * parts).div_ceil(sample.len()).min(parts);
    let mut folds = Vec::new();
    for fold in 0..count {
        let (held, kept): (Vec<usize>, Vec<usize>) =
            (0..sample.len()).partition(|&i| order[i] % parts == fold);
        let mut problem = Problem::new(&sample.select(&kept), budget, job)?;
        problem.set_ridge(if problem.rank() > 1 { whole.ridge } else { 0.0 });
        folds.push((problem, sample.select(&held)));
    }
    let held_weight: f64 = folds.iter().flat_map(|(_, held)| &held.weights).sum();
    let mut solvers: Vec<Solver> = (folds.iter().zip(1..))
        .map(|((problem, _), fold)| Solver::new(problem, seed.wrapping_add(fold), budget))
        .collect();
    // The correlation of noise with a neuron grows as the root of the number of points.
    let to_fold = (1.0 - 1.0 / parts as f64).sqrt();
    let inner = if count > 1 { job.serial() } else { job.silent() };

    let mut choice = Choice::given(first);
    let mut last_gain = (0, f64::INFINITY);
    for step in 0..MOST_STEPS {
        let lam = (first * STEP.powi(step as i32)).max(LEAST_LAM);
        let results = job.map(solvers.iter_mut().zip(&folds), |(solver, (problem, held))| {
            solver.follow(lam * to_fold, &inner)?;
            let fitted = problem.export(&solver.neurons);
            Ok((fitted.squared_error(held), fitted.network))
        })?;
        let mut results = results.into_iter().collect::<Result<Vec<_>>>()?;
        let error = results.iter().map(|(error, _)| error).sum::<f64>() / held_weight;
        let freedom = results[0].1.len() as f64 / sample.len() as f64;
        choice.curve.push(Trial { lam, error, freedom });
        job.advance(1.0 / 16.0);
        let least = best(&choice.curve).map_or(error, |trial| trial.error);
        // Wider networks cost time, so a step must gain something to be taken.
        if choice.error.is_none_or(|chosen| error < 0.997 * chosen) {
            (choice.lam, choice.error, choice.start) = (lam, Some(error), results.swap_remove(0).1);
        }
        if error < 0.99 * last_gain.1 {
            last_gain = (step, error);
        }
        // Before the first gain, the path may still be crossing the plateau of the affine model.
        let patience = if last_gain.0 == 0 { 6 } else { 3 };
        if step >= last_gain.0 + patience || (step >= last_gain.0 + 2 && error > 1.05 * least) {
            break;
        }
    }
    let method = match count == parts {
        true => format!("{parts}-fold cross-validation"),
        false => format!("{count} of {parts} folds held out in turn"),
    };
    Ok(Choice { method: Some(method), ..choice })
}
