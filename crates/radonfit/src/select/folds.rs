//! Cross-validation along a path of lam from the polynomial downwards, in the fit's own loss.
//! Each fold starts every step from its own solution of the step before.

use radonfit_numerics::Job;

use super::curve::{Trial, vertex};
use super::{shuffled, thinned};
use crate::Result;
use crate::inputs::Sample;
use crate::model::Function;
use crate::solver::{Settings, Solver};

/// Folds are added until this many points are held out: to make a choice, or only to report on it.
pub const TO_CHOOSE: usize = 1500;
pub const TO_REPORT: usize = 60;
const FOLDS: usize = 5;
const LARGEST_FOLD: usize = 10_000;
const MOST_STEPS: usize = 27;
/// Above this many points the path is first followed on one in `THINNING` of them.
const LARGE: usize = 20_000;
const THINNING: usize = 6;

/// The lam that validation chose, and how it did.
#[derive(Default)]
pub struct Validated {
    pub lam: f64,
    pub curve: Vec<Trial>,
    pub best: Option<Best>,
    /// Every lam that was tried, and how it did.
    pub tried: Vec<(f64, Best)>,
}

#[derive(Clone)]
pub struct Best {
    /// The mean loss of the held-out points, and the same for the bulk of them.
    pub error: f64,
    pub bulk: f64,
    pub folds: Vec<FoldFit>,
    pub method: String,
}

/// A fit to all points but those that are `held`, whose indices ascend.
#[derive(Clone)]
pub struct FoldFit {
    pub held: Vec<usize>,
    pub lam: f64,
    /// Kept only at the best lam.
    pub function: Option<Function>,
    pub predictions: Vec<f64>,
}

impl Best {
    pub fn new(sample: &Sample, folds: Vec<FoldFit>, method: String) -> Self {
        let (mut error, mut bulk, mut weight) = (0.0, 0.0, 0.0);
        for fold in &folds {
            let held = sample.select(&fold.held);
            let loss = held.loss(&fold.predictions);
            (error, bulk) = (error + loss.0, bulk + loss.1);
            weight += held.weights.iter().sum::<f64>() * sample.values.ncols() as f64;
        }
        let error = if error.is_nan() { f64::INFINITY } else { error / weight };
        Self { error, bulk: bulk / weight, folds, method }
    }

    /// Whether the error is below `other` by this share of the bulk.
    pub fn beats(&self, other: f64, share: f64) -> bool {
        self.error < other - share * self.bulk
    }
}

struct Folds<'a> {
    sample: &'a Sample,
    /// Each solver, and the points that it does not see.
    solvers: Vec<(Box<dyn Solver>, Vec<usize>)>,
    /// A fold's lam over that of the whole sample.
    share: f64,
    method: String,
}

impl<'a> Folds<'a> {
    fn new(
        whole: &dyn Solver,
        sample: &'a Sample,
        wanted: usize,
        settings: Settings,
        job: &Job,
    ) -> Result<Self> {
        let (len, order) = (sample.len(), shuffled(sample.len(), settings.seed));
        let parts = FOLDS.min(len).max(len / LARGEST_FOLD);
        let count = (wanted * parts).div_ceil(len).min(parts);
        let mut solvers = Vec::new();
        for fold in 0..count {
            let held: Vec<usize> = (0..len).filter(|&i| order[i] % parts == fold).collect();
            let seed = settings.seed.wrapping_add(fold as u64 + 1);
            solvers.push((whole.on_part(&sample.without(&held), seed, job)?, held));
        }
        let method = match count {
            1 => format!("{} points held out", solvers[0].1.len()),
            _ if count == parts => format!("{parts}-fold cross-validation"),
            _ => format!("{count} of {parts} folds held out in turn"),
        };
        // The correlation of noise with a neuron grows as the root of the number of points.
        let share = (1.0 - 1.0 / parts as f64).powf(1.0 - settings.p / 2.0);
        Ok(Self { sample, solvers, share, method })
    }

    /// Validates `lam`, which may be far from the one before if it `is_first`.
    fn attempt(&mut self, lam: f64, is_first: bool, job: &Job) -> Result<Best> {
        let (lam, (outer, inner)) = (lam * self.share, share_threads(self.solvers.len(), job));
        let fits = outer.map(self.solvers.iter_mut(), |(solver, held)| {
            let function =
                if is_first { solver.approach(lam, &inner) } else { solver.follow(lam, &inner) }?;
            let predictions = function.values(&self.sample.points.select(held), &inner)?;
            Ok(FoldFit { held: held.clone(), lam, function: Some(function), predictions })
        })?;
        Ok(Best::new(self.sample, fits.into_iter().collect::<Result<_>>()?, self.method.clone()))
    }
}

/// The jobs for a loop over folds and for its body. Large folds, which are few, take turns, so that
/// one of them at a time needs memory.
pub fn share_threads(folds: usize, job: &Job) -> (Job, Job) {
    if folds > 2 { (job.clone(), job.serial()) } else { (job.serial(), job.silent()) }
}

/// Finds the best lam for `whole`, which solves `sample`, or else only validates `given`.
/// About `wanted` points are held out.
pub fn cross_validate(
    whole: &mut dyn Solver,
    sample: &Sample,
    given: Option<f64>,
    wanted: usize,
    settings: Settings,
    job: &Job,
) -> Result<Validated> {
    let mut rough = Validated::default();
    if sample.len() > LARGE && whole.starts_from_samples() {
        let part = sample.select(&thinned(sample.len(), sample.len() / THINNING, settings.seed));
        // With lam in proportion, the part would fit much more noise than the whole.
        let given = given.map(|lam| lam * (THINNING as f64).powf(-0.75));
        let mut solver = whole.on_part(&part, settings.seed, job)?;
        rough = cross_validate(&mut *solver, &part, given, wanted, settings, job)?;
    }
    let first = match (given, &rough.best) {
        (Some(lam), _) => lam,
        (None, Some(_)) => rough.lam * (THINNING as f64).sqrt(),
        (None, None) => whole.first_lam(job)?,
    };
    if sample.len() < 3 {
        return Ok(Validated { lam: first, ..Validated::default() });
    }
    let mut folds = Folds::new(whole, sample, wanted, settings, job)?;
    if let Some(best) = &rough.best {
        folds.solvers.iter_mut().try_for_each(|(solver, _)| solver.learn_from(best, job))?;
    }
    match given {
        Some(lam) => Ok(Validated {
            lam,
            best: Some(folds.attempt(lam, true, job)?),
            ..Validated::default()
        }),
        None => follow_path(&mut folds, first, whole.step(), rough.best.is_some(), job),
    }
}

/// Goes down from `first`, which `is_near` the best lam or else gives about the polynomial.
fn follow_path(
    folds: &mut Folds,
    first: f64,
    step: f64,
    is_near: bool,
    job: &Job,
) -> Result<Validated> {
    let (mut validated, mut last_gain) = (Validated::default(), (0, f64::INFINITY));
    for (index, lam) in (0..MOST_STEPS).map(|index| (index, first * step.powi(index as i32))) {
        let latest = folds.attempt(lam, false, job)?;
        job.advance(1.0 / 16.0);
        validated.curve.push(Trial { lam, error: latest.error, freedom: 0.0 });
        let mut light = latest.clone();
        light.folds.iter_mut().for_each(|fold| fold.function = None);
        validated.tried.push((lam, light));
        if latest.beats(last_gain.1, 0.01) {
            last_gain = (index, latest.error);
        }
        let has_risen = validated.best.as_ref().is_some_and(|best| best.beats(latest.error, 0.05));
        // Less smoothing costs time, so a step must gain something to be taken.
        if validated.best.as_ref().is_none_or(|best| latest.beats(best.error, 0.003)) {
            (validated.lam, validated.best) = (lam, Some(latest));
        }
        let patience = match last_gain.0 {
            _ if is_near => 1,
            // Before the first gain, the path may still be crossing the plateau of the polynomial.
            0 => 6,
            _ if has_risen => 2,
            _ => 3,
        };
        if index >= last_gain.0 + patience {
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
