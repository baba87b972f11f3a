//! Cross-validation along a path of lam from the polynomial downwards, in the fit's own loss.
//! Each fold starts every step from its own solution of the step before.

use radonfit_numerics::Job;

use super::{Trial, shuffled, vertex};
use crate::Result;
use crate::inputs::Sample;
use crate::model::Function;
use crate::solver::{Settings, Solver};

const FOLDS: usize = 5;
/// Folds are added until this many points are held out.
const ENOUGH_HELD_OUT: usize = 1500;
const MOST_STEPS: usize = 27;

/// The lam that validation chose, and how it did.
#[derive(Default)]
pub struct Validated {
    pub lam: f64,
    pub curve: Vec<Trial>,
    pub best: Option<Best>,
}

pub struct Best {
    /// The mean loss of the held-out points, and the same for the bulk of them.
    pub error: f64,
    pub bulk: f64,
    /// One fold's function.
    pub function: Function,
    /// Pairs of a held-out point and its prediction.
    pub held_out: Vec<(usize, f64)>,
    pub method: String,
}

impl Best {
    /// Whether the error is below `other` by this share of the bulk.
    pub fn beats(&self, other: f64, share: f64) -> bool {
        self.error < other - share * self.bulk
    }
}

struct Fold {
    solver: Box<dyn Solver>,
    held: Vec<usize>,
    sample: Sample,
}

/// Finds the best lam for `whole`, which solves `sample`, or else only validates `given`.
pub fn cross_validate(
    whole: &mut dyn Solver,
    sample: &Sample,
    given: Option<f64>,
    settings: Settings,
    job: &Job,
) -> Result<Validated> {
    let (first, step) = (whole.first_lam(job)?, whole.step());
    let mut validated = Validated { lam: given.unwrap_or(first), ..Validated::default() };
    if sample.len() < 3 {
        return Ok(validated);
    }
    let order = shuffled(sample.len(), settings.seed);
    let parts = FOLDS.min(sample.len());
    let count = (ENOUGH_HELD_OUT * parts).div_ceil(sample.len()).min(parts);
    let mut folds = Vec::new();
    for fold in 0..count {
        let (held, kept): (Vec<usize>, Vec<usize>) =
            (0..sample.len()).partition(|&i| order[i] % parts == fold);
        let solver = whole.on_part(
            &sample.select(&kept),
            settings.seed.wrapping_add(fold as u64 + 1),
            job,
        )?;
        folds.push(Fold { solver, sample: sample.select(&held), held });
    }
    let method = match count == parts {
        true => format!("{parts}-fold cross-validation"),
        false => format!("{count} of {parts} folds held out in turn"),
    };
    // The correlation of noise with a neuron grows as the root of the number of points.
    let to_fold = (1.0 - 1.0 / parts as f64).powf(1.0 - settings.p / 2.0);
    // Large folds take turns, so that one of them at a time needs memory.
    let (outer, inner) = match count > 2 {
        true => (job.clone(), job.serial()),
        false => (job.serial(), job.silent()),
    };
    let mut attempt = |lam: f64| -> Result<Best> {
        let results = outer.map(folds.iter_mut(), |fold| {
            let function = fold.solver.follow(lam * to_fold, &inner)?;
            Ok((function.values(&fold.sample.points, &inner)?, function))
        })?;
        let mut results = results.into_iter().collect::<Result<Vec<_>>>()?;
        let (mut error, mut bulk, mut weight, mut held_out) = (0.0, 0.0, 0.0, Vec::new());
        for (fold, (values, _)) in folds.iter().zip(&results) {
            let loss = fold.sample.loss(values);
            (error, bulk) = (error + loss.0, bulk + loss.1);
            weight += fold.sample.weights.iter().sum::<f64>();
            held_out.extend(fold.held.iter().copied().zip(values.iter().copied()));
        }
        let error = if error.is_nan() { f64::INFINITY } else { error / weight };
        Ok(Best {
            error,
            bulk: bulk / weight,
            function: results.swap_remove(0).1,
            held_out,
            method: method.clone(),
        })
    };

    let lams = (0..MOST_STEPS).map(|index| first * step.powi(index as i32));
    if let Some(given) = given {
        for lam in lams.step_by(2).take_while(|&lam| lam * step > given) {
            attempt(lam)?;
        }
        return Ok(Validated { best: Some(attempt(given)?), ..validated });
    }
    let mut last_gain = (0, f64::INFINITY);
    for (index, lam) in lams.enumerate() {
        let latest = attempt(lam)?;
        job.advance(1.0 / 16.0);
        validated.curve.push(Trial { lam, error: latest.error, freedom: 0.0 });
        if latest.beats(last_gain.1, 0.01) {
            last_gain = (index, latest.error);
        }
        let has_risen = validated.best.as_ref().is_some_and(|best| best.beats(latest.error, 0.05));
        // Less smoothing costs time, so a step must gain something to be taken.
        if validated.best.as_ref().is_none_or(|best| latest.beats(best.error, 0.003)) {
            (validated.lam, validated.best) = (lam, Some(latest));
        }
        // Before the first gain, the path may still be crossing the plateau of the polynomial.
        let patience = if last_gain.0 == 0 { 6 } else { 3 };
        if index >= last_gain.0 + patience
            || (last_gain.0 > 0 && index >= last_gain.0 + 2 && has_risen)
        {
            break;
        }
    }
    // Between coarse steps, the bottom of a parabola is a better guess than the best of them.
    if let Some(around) =
        validated.curve.windows(3).find(|three| three[1].lam == validated.lam && step < 0.5)
    {
        let shift = vertex([around[2], around[1], around[0]]);
        validated.lam *=
            Some(shift).filter(|shift| shift.abs() < -step.ln() / 2.0).unwrap_or(0.0).exp();
    }
    Ok(validated)
}
