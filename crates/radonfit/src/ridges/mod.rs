//! `1 < p < 2`: a continuum of ridges, found from the dual problem.
//!
//! For a pull `u` that is orthogonal to the polynomials, let `g(t, ξ) = Σ u_m ρ(ξ·x_m − t)`,
//! `q = p/(p − 1)` and `c = lam · p`. The dual problem minimises
//!
//! ```text
//! Σ (u_m² / 4w_m − y_m u_m)  +  (c/q) ∫∫ |g/c|^q dt dξ ,
//! ```
//!
//! and then `L_R f = sign(g) |g/c|^(q−1)`. The sphere and the line are sampled. The problem is
//! solved on finer and finer samples, with fresh directions each time, and the change from one
//! solution to the next estimates the error of sampling.

mod axis;
mod dictionary;
mod newton;
mod norm;
mod precondition;
mod resolution;
mod sphere;
mod squares;

use radonfit_numerics::dense::{add_scaled, column, dot};
use radonfit_numerics::{Job, Points};

use crate::inputs::{Sample, quantile};
use crate::loss::Terms;
use crate::loss::interior::{Answer, Goal, NOMINAL_LAM, Step, minimize};
use crate::model::{Function, Remainder};
use crate::operator::Penalty;
use crate::polynomial::Basis;
use crate::select::folds::Best;
use crate::select::shuffled;
use crate::solver::{Settings, Solved, Solver};
use crate::{Report, Result};
use dictionary::Dictionary;
use newton::{Dual, Primal};
use resolution::Resolution;
use sphere::Sphere;
pub use sphere::{even_directions, half_sphere};
use squares::Squares;

const DEFAULT_TOL: f64 = 1e-6;
/// By default the sampling error must be below this share of the spread of the targets, or else
/// below a tenth of the error of predicting new data.
const SAMPLING_TOL: f64 = 3e-3;
/// The sampling goes on towards this smaller share while a pass over it takes few operations.
const SAMPLING_AIM: f64 = 3e-5;
const CHEAP: f64 = 3e6;

pub struct RidgeSolver {
    sample: Sample,
    penalty: Penalty,
    basis: Basis,
    settings: Settings,
    /// How often the sampling has been refined, and that sampling.
    level: usize,
    dictionary: Dictionary,
    dual: Dual,
    fitted: Vec<f64>,
    /// The error that validation found, if there was any.
    validated: f64,
}

/// The solution on one sampling.
struct Sampled {
    function: Function,
    cost: f64,
    gap: f64,
    violation: Option<f64>,
}

impl RidgeSolver {
    pub fn new(sample: &Sample, penalty: &Penalty, settings: Settings, job: &Job) -> Result<Self> {
        let Resolution { directions, cells, .. } = Resolution::at(0, sample.points.dim(), penalty);
        let sphere = Sphere::even(sample.points.dim(), directions, settings.seed);
        Ok(Self {
            basis: Basis::of(sample, penalty.null_order, settings.budget, job)?,
            dictionary: Dictionary::new(&sample.points, penalty, sphere, cells, settings, job)?,
            dual: Dual::new(sample.len(), settings),
            fitted: vec![0.0; sample.len()],
            sample: sample.clone(),
            penalty: penalty.clone(),
            settings,
            level: 0,
            validated: 0.0,
        })
    }

    fn resolution(&self, level: usize) -> Resolution {
        Resolution::at(level, self.sample.points.dim(), &self.penalty)
    }

    fn move_to(&mut self, level: usize, job: &Job) -> Result<()> {
        if level != self.level {
            let (Resolution { directions, cells, .. }, points) =
                (self.resolution(level), &self.sample.points);
            let seed = self.settings.seed.wrapping_add(1000 * level as u64);
            let sphere = match points.dim() > 3 && self.dual.steps > 0 {
                true => self.focus(directions, seed, job)?,
                false => Sphere::even(points.dim(), directions, seed),
            };
            self.dictionary =
                Dictionary::new(points, &self.penalty, sphere, cells, self.settings, job)?;
            self.level = level;
        }
        Ok(())
    }

    /// About `count` fresh directions, drawn from a larger pool by what the present solution has there.
    fn focus(&self, count: usize, seed: u64, job: &Job) -> Result<Sphere> {
        let Self { dictionary, penalty, settings, dual: Dual { pull, .. }, .. } = self;
        // Between the directions that shaped it, a pull may have much higher peaks.
        let peak = dictionary.analyse(pull, job)?.norm_max().max(f64::MIN_POSITIVE);
        let importance = dictionary.importance(pull, peak, settings.p, job)?;
        let pool =
            dictionary.sphere.around(&importance, (count * 6).min(count + 100_000), seed, job)?;
        let pool = Dictionary::new(
            &self.sample.points,
            penalty,
            pool,
            self.resolution(0).cells,
            *settings,
            job,
        )?;
        Ok(pool.sphere.thinned(&pool.importance(pull, peak, settings.p, job)?, count))
    }

    /// The coarsest level that can express this many degrees of freedom.
    fn level_for(&self, freedom: f64) -> usize {
        let suffices = |&level: &usize| {
            !self.is_possible(level + 2)
                || self.resolution(level).freedom(self.sample.points.dim()) >= freedom
        };
        (0..).find(suffices).unwrap_or(0)
    }

    fn is_possible(&self, level: usize) -> bool {
        self.resolution(level).is_possible(self.sample.len())
    }

    /// Solves on the present sampling, to this relative gap.
    fn solve_sampled(
        &mut self,
        terms: Option<&Terms>,
        lam: f64,
        gap: f64,
        job: &Job,
    ) -> Result<Sampled> {
        let Self { sample, basis, dictionary, dual, .. } = self;
        let (primal, gap, violation) = match terms {
            None => {
                let squares = Squares { basis, targets: sample.values.col_as_slice(0), lam };
                let floor = 1e-12 * sample.len() as f64;
                let primal =
                    dual.solve(dictionary, &squares, |objective| gap * objective.max(floor), job)?;
                let gap = primal.gap / primal.objective.max(floor);
                (primal, gap, None)
            }
            Some(terms) => {
                let goal = Goal { gap, lightest: 1e-7, heaviest: 1e8 };
                let minimum = minimize(
                    terms,
                    self.fitted.clone(),
                    goal,
                    job,
                    |Step { weights, targets, accuracy }| {
                        dual.forget_weights();
                        let squares =
                            Squares { basis: &basis.reweighted(weights), targets: &targets, lam };
                        let model = dual.solve(dictionary, &squares, |_| accuracy, job)?;
                        let (fitted, penalty) = (model.fitted.clone(), lam * model.cost);
                        Ok(Answer { model, fitted, pull: dual.pull.clone(), penalty, slack: 0.0 })
                    },
                )?;
                (minimum.answer.model, minimum.gap, terms.has_walls().then_some(minimum.violation))
            }
        };
        let Primal { amplitudes, polynomial, fitted, cost, .. } = primal;
        self.fitted = fitted;
        let remainder = match sample.points.dim() {
            0 => Remainder::Zero,
            _ => Remainder::Profiles(dictionary.profiles(&amplitudes, job)?),
        };
        Ok(Sampled { function: Function { polynomial, remainder }, cost, gap, violation })
    }

    /// Some of the sample's points. Most are moved about as far as they are apart, like new data.
    fn probes(&self) -> Points {
        let (points, order) =
            (&self.sample.points, shuffled(self.sample.len(), self.settings.seed));
        let pick = |index: usize| points.point(order[index % order.len()]);
        let reach = 0.7 * (order.len() as f64).powf(-1.0 / points.dim() as f64);
        let mut probes = Points::zeros(512, points.dim());
        for i in 0..probes.len() {
            let (from, to) = (pick(i + 1 + i / order.len()), pick(7 * i + 3));
            for (axis, coordinate) in probes.point_mut(i).iter_mut().enumerate() {
                *coordinate =
                    pick(i)[axis] + (i % 4).min(1) as f64 * reach * (to[axis] - from[axis]);
            }
        }
        probes
    }

    /// About the error of predicting new data.
    fn noise(&self, interpolates: bool) -> f64 {
        if self.sample.terms.is_none() || interpolates {
            return self.dual.cross_validation_error().max(self.validated);
        }
        let residuals = self.sample.residuals(&self.fitted);
        let sizes =
            residuals.col(0).iter().map(|r| r.abs()).zip(self.sample.weights.iter().copied());
        quantile(sizes, 0.68).unwrap_or(0.0).min(0.3)
    }
}

impl Solver for RidgeSolver {
    fn first_lam(&mut self, job: &Job) -> Result<f64> {
        let squares =
            Squares { basis: &self.basis, targets: self.sample.values.col_as_slice(0), lam: 1.0 };
        self.dual.first_lam(&self.dictionary, &squares, job)
    }

    fn step(&self) -> f64 {
        0.6f64.powf((2.0 * self.settings.p - 1.0) * (self.penalty.smoothness() / 2.0).max(1.0))
    }

    fn on_part(&self, part: &Sample, seed: u64, job: &Job) -> Result<Box<dyn Solver>> {
        Ok(Box::new(Self::new(part, &self.penalty, Settings { seed, ..self.settings }, job)?))
    }

    fn learn_from(&mut self, best: &Best, _: &Job) -> Result<()> {
        self.validated = best.error.sqrt();
        Ok(())
    }

    fn follow(&mut self, lam: f64, job: &Job) -> Result<Function> {
        self.move_to(self.level_for(3.0 * self.dual.freedom()).max(self.level), job)?;
        let terms = self.sample.terms.clone();
        let gap = if terms.is_some() { 0.02 } else { 1e-3 };
        Ok(self.solve_sampled(terms.as_ref(), lam, gap, job)?.function)
    }

    fn solve(&mut self, lam: f64, job: &Job) -> Result<Solved> {
        let (len, dim) = (self.sample.len(), self.sample.points.dim());
        let (terms, working, freedom) = match (self.sample.terms.clone(), lam) {
            (Some(terms), 0.0) => (Some(terms.hardened()), NOMINAL_LAM, len as f64),
            (terms, _) => (terms, lam, self.dual.freedom()),
        };
        let tol = self.settings.tol.unwrap_or(DEFAULT_TOL);
        let (probes, first_step) = (self.probes(), self.dual.steps);
        let mut earlier: Option<Vec<f64>> = None;
        self.move_to(self.level_for(freedom), job)?;
        loop {
            let sampled = self.solve_sampled(terms.as_ref(), working, tol.min(DEFAULT_TOL), job)?;
            job.advance(0.2);
            // A loss with flat parts may leave the polynomial open, which is no fault of the sampling.
            let trend = self.basis.polynomial(self.basis.correlate(column(&self.fitted)).as_ref());
            let mut values = sampled.function.values(&probes, job)?;
            add_scaled(
                &mut values,
                if terms.is_some() { -1.0 } else { 0.0 },
                trend.evaluate(probes.matrix()).col_as_slice(0),
            );
            // Each refinement at least halves the error, or triples the random directions.
            let error = earlier.map_or(1.0, |earlier| {
                let changes: Vec<f64> =
                    values.iter().zip(earlier).map(|(now, before)| now - before).collect();
                (dot(&changes, &changes) / changes.len() as f64).sqrt() / 2.0
            });
            let allowed = self
                .settings
                .tol
                .unwrap_or_else(|| SAMPLING_TOL.max(self.noise(lam == 0.0) / 10.0));
            let report = Report::of_gap(sampled.gap, sampled.violation, tol);
            let is_cheap = self.resolution(self.level + 1).operations(len) < CHEAP;
            let is_done =
                error <= if is_cheap && dim <= 3 { SAMPLING_AIM.min(allowed) } else { allowed };
            let is_feasible = report.converged || sampled.violation.is_none() || !is_cheap;
            if (is_done && is_feasible) || !self.is_possible(self.level + 1) {
                let report = Report {
                    solver: "Newton on the dual".into(),
                    iterations: self.dual.steps - first_step,
                    directions: Some(self.dictionary.directions()),
                    sampling_error: Some(error),
                    sampling_tol: Some(allowed),
                    converged: report.converged && error <= allowed,
                    notes: Vec::from_iter(self.basis.note()),
                    ..report
                };
                let (residuals, cost) = (self.sample.residuals(&self.fitted), vec![sampled.cost]);
                return Ok(Solved::new(lam, sampled.function, residuals, cost, report));
            }
            earlier = Some(values);
            self.move_to(self.level + 1, job)?;
        }
    }
}
