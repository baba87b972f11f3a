//! Chooses the operator and lam by leave-one-out, with few factorisations at full size.
//!
//! Each candidate operator is scanned over lam on a pilot sample. A large problem then starts
//! from the pilot's lam, and each factorisation sketches the curve around it to pick the next.

use radonfit_numerics::Job;

use super::dense;
use super::problem::{LeaveOut, Problem, Solution, is_line};
use crate::budget::Budget;
use crate::inputs::{Prepared, Sample};
use crate::polynomial::term_count;
use crate::select::{Trial, best, refine, scan, shuffled};
use crate::{Choice, Operator, Options, Result};

const DEFAULT_TOL: f64 = 1e-6;
/// In the sample's units this smooths moderately, whatever the operator.
const FIRST_LAM: f64 = 0.1;
/// The factor in mean square error by which an operator must beat a safer one.
const MARGIN: f64 = 1.03;

pub struct Setting<'a> {
    prepared: &'a Prepared,
    options: &'a Options,
    pub tol: f64,
}

pub struct Chosen {
    pub problem: Problem,
    pub solution: Solution,
    pub curve: Vec<Trial>,
}

/// An operator, and how it did on the pilot sample.
struct Candidate {
    operator: Operator,
    trials: Vec<Trial>,
    /// The least error; infinite if it is not known, or the operator is not to be trusted.
    error: f64,
}

impl<'a> Setting<'a> {
    pub fn new(prepared: &'a Prepared, options: &'a Options) -> Self {
        Self { prepared, options, tol: options.tol.unwrap_or(DEFAULT_TOL) }
    }

    pub fn ln_lam_unit(&self, operator: Operator) -> f64 {
        let Prepared { inputs, weight_unit, .. } = self.prepared;
        weight_unit.ln() + operator.ln_kernel_factor(inputs.dim(), inputs.unit)
    }

    /// The user's lam in the sample's units, unless it is to be chosen.
    fn fixed_lam(&self, operator: Operator) -> Option<f64> {
        let Choice::Fixed(lam) = self.options.lam else { return None };
        // Long before the cap, the model is its polynomial.
        Some((lam.ln() - self.ln_lam_unit(operator)).exp().min(1e100))
    }

    fn budget(&self) -> Budget {
        Budget(self.options.memory_limit)
    }

    fn problem(&self, sample: &Sample, operator: Operator, job: &Job) -> Result<Problem> {
        Problem::new(sample, operator, self.options.random_state, self.budget(), job)
    }

    /// The operators to compare, the one that is safest without evidence first.
    fn operators(&self) -> Vec<Operator> {
        if let Choice::Fixed(operator) = self.options.operator {
            return vec![operator];
        }
        let sample = &self.prepared.sample;
        let dim = sample.points.dim();
        let all: &[Operator] = match dim {
            1 => &[Operator::CUBIC, Operator::LINEAR, Operator::QUINTIC],
            2 | 3 => &[Operator::THIN_PLATE, Operator::LINEAR, Operator::CUBIC, Operator::QUINTIC],
            _ => &[Operator::LINEAR, Operator::THIN_PLATE, Operator::CUBIC, Operator::QUINTIC],
        };
        // An unpenalised polynomial overfits unless there are several points for each term.
        let affordable = |operator: &Operator| {
            let order = operator.null_order();
            order == 1
                || term_count(dim, order) * (order * order) as f64 <= 2.0 * self.pilot_len() as f64
        };
        all.iter().copied().filter(affordable).collect()
    }

    fn pilot_len(&self) -> usize {
        let sample = &self.prepared.sample;
        let operator = match self.options.operator {
            Choice::Fixed(operator) => operator,
            Choice::Auto => Operator::CUBIC,
        };
        let wanted =
            if is_line(sample, operator) { 20_000 } else { (sample.len() / 5).clamp(400, 1500) };
        if sample.len() <= wanted * 3 / 2 { sample.len() } else { wanted }
    }

    /// The candidates from best to worst.
    fn rank(&self, job: &Job) -> Result<Vec<Candidate>> {
        // Across points this near to a plane, an unpenalised slope would be fitted to rounding.
        const THIN: f64 = 1e-3;
        let (sample, operators) = (&self.prepared.sample, self.operators());
        let is_whole = self.pilot_len() == sample.len();
        let is_given = self.options.lam != Choice::Auto;
        if let [operator] = operators[..]
            && (is_given || is_whole || is_line(sample, operator))
        {
            return Ok(vec![Candidate { operator, trials: Vec::new(), error: f64::INFINITY }]);
        }

        job.stage("trying a sample");
        let mut chosen = shuffled(sample.len(), self.options.random_state);
        chosen.truncate(self.pilot_len());
        chosen.sort_unstable();
        let pilot = sample.select(&chosen);
        let inner = if operators.len() > 1 { job.serial() } else { job.silent() };
        let results = job.map(operators.iter().enumerate(), |(position, &operator)| {
            let problem = self.problem(&pilot, operator, &inner)?;
            let attempt = &mut |lam| self.attempt(&problem, lam, &inner);
            let mut trials = match self.fixed_lam(operator) {
                Some(lam) => vec![attempt(lam)?],
                None => scan(FIRST_LAM, problem.scan_step(), pilot.len(), attempt)?,
            };
            refine(&mut trials, 1, attempt)?;
            job.advance(1.0 / operators.len() as f64);
            let least = best(&trials).filter(|_| problem.basis.thinnest > THIN);
            let error = least.map_or(f64::INFINITY, |trial| trial.error);
            Ok((error * MARGIN.powi(position as i32), Candidate { operator, trials, error }))
        })?;
        let mut ranked = results.into_iter().collect::<Result<Vec<_>>>()?;
        ranked.sort_by(|a, b| a.0.total_cmp(&b.0));
        Ok(ranked.into_iter().map(|(_, candidate)| candidate).collect())
    }

    fn attempt(&self, problem: &Problem, lam: f64, job: &Job) -> Result<Trial> {
        Ok(problem.trial(&problem.solve(lam, LeaveOut::All, job)?, self.tol))
    }

    /// Solves at full size with one operator.
    fn solve(&self, candidate: &Candidate, job: &Job) -> Result<Chosen> {
        let sample = &self.prepared.sample;
        job.stage("solving");
        let problem = self.problem(sample, candidate.operator, job)?;
        if let Some(lam) = self.fixed_lam(candidate.operator) {
            let solution = Solution { factor: None, ..problem.solve(lam, LeaveOut::Some, job)? };
            return Ok(Chosen { problem, solution, curve: Vec::new() });
        }
        let is_whole = self.pilot_len() == sample.len();
        if !is_whole && !is_line(sample, candidate.operator) {
            return self.follow_sketches(problem, &candidate.trials, job);
        }

        job.stage("choosing lam");
        let attempt = &mut |lam| {
            job.advance(1.0 / 30.0);
            self.attempt(&problem, lam, &job.silent())
        };
        let mut curve = candidate.trials.clone();
        if !is_whole || curve.is_empty() {
            curve = scan(FIRST_LAM, problem.scan_step(), sample.len(), attempt)?;
        }
        refine(&mut curve, 5, attempt)?;
        let lam = best(&curve).map_or(FIRST_LAM, |trial| trial.lam);
        let solution = Solution { factor: None, ..problem.solve(lam, LeaveOut::All, job)? };
        Ok(Chosen { problem, solution, curve })
    }

    fn follow_sketches(&self, problem: Problem, pilot: &[Trial], job: &Job) -> Result<Chosen> {
        const MOST_FACTORISATIONS: usize = 8;
        let mut lam = first_lam(pilot);
        let mut curve: Vec<Trial> = Vec::new();
        let mut kept: Option<Solution> = None;
        for _ in 0..MOST_FACTORISATIONS {
            job.stage(if curve.is_empty() { "solving" } else { "solving with a better lam" });
            let mut solution = problem.solve(lam, LeaveOut::All, job)?;
            let (trial, factor) = (problem.trial(&solution, self.tol), solution.factor.take());
            curve.push(trial);
            let leader = best(&curve).unwrap_or(trial);
            let next = match factor {
                // The sketch overshot. If by much, the best lam lies between.
                _ if leader.lam != lam => {
                    (trial.error > 1.05 * leader.error).then(|| (lam * leader.lam).sqrt())
                }
                Some(factor) if trial.error.is_finite() => {
                    let sketch = dense::sketch(
                        &problem,
                        &solution,
                        &factor,
                        self.options.random_state,
                        job,
                    )?;
                    promising(&sketch, lam, &curve)
                }
                _ => Some(1e3 * lam),
            };
            if leader.lam == lam {
                kept = Some(solution);
            }
            let Some(next) = next else { break };
            lam = next;
        }
        let solution = kept.expect("the first trial leads until another beats it");
        Ok(Chosen { problem, solution, curve })
    }
}

/// The lam of a sketch around `center` that is worth another factorisation, if any is.
fn promising(sketch: &[(f64, f64)], center: f64, curve: &[Trial]) -> Option<f64> {
    const LEAST_GAIN: f64 = 0.004;
    let decades = |lam: f64| (lam / center).log10();
    // Exact trials overrule a sketch: the answer lies well short of those that did worse.
    let is_open = |lam: f64| {
        curve.iter().all(|trial| trial.lam == center || decades(lam) / decades(trial.lam) < 0.6)
    };
    let open = || sketch.iter().filter(|(lam, _)| is_open(*lam));
    let is_worthwhile =
        open().any(|&(lam, ratio)| 1.0 - ratio > LEAST_GAIN * (1.0 + decades(lam).powi(2)));
    let doubted = |&(lam, ratio): &(f64, f64)| ratio + 1e-4 * decades(lam).powi(2);
    open()
        .min_by(|a, b| doubted(a).total_cmp(&doubted(b)))
        .filter(|_| is_worthwhile)
        .map(|&(lam, _)| lam)
}

/// Where a large problem starts, given the pilot's trials.
///
/// A sketch sees further down than up, so this is the largest lam that did nearly as well as any.
/// A sparse pilot may take fine structure for noise, so it is never that of the bare polynomial.
fn first_lam(pilot: &[Trial]) -> f64 {
    let Some(leader) = best(pilot) else { return FIRST_LAM };
    let largest = |fits: &dyn Fn(&Trial) -> bool| {
        pilot.iter().filter(|t| fits(t)).map(|t| t.lam).reduce(f64::max)
    };
    let lam = largest(&|trial| trial.error <= 1.03 * leader.error).unwrap_or(leader.lam);
    lam.min(largest(&|trial| trial.freedom > 0.02).unwrap_or(lam))
}

pub fn choose(setting: &Setting, job: &Job) -> Result<Chosen> {
    let sample = &setting.prepared.sample;
    if !setting.operators().iter().all(|&operator| is_line(sample, operator)) {
        dense::require_memory::<f32>(sample.len(), sample.values.ncols(), setting.budget(), job)?;
    }
    let candidates = setting.rank(job)?;
    let mut leader = &candidates[0];
    let mut chosen = setting.solve(leader, job)?;
    // An operator that cannot reach the tolerance at full size gives way to the next.
    for candidate in &candidates[1..] {
        if chosen.solution.residual > setting.tol {
            let other = setting.solve(candidate, job)?;
            if other.solution.residual < chosen.solution.residual {
                (leader, chosen) = (candidate, other);
            }
        }
    }

    // A pilot that did far worse than the whole sample was too sparse to show how smooth it is.
    let error = |chosen: &Chosen| best(&chosen.curve).map_or(f64::INFINITY, |trial| trial.error);
    let order = |candidate: &Candidate| candidate.operator.order();
    while error(&chosen) < 0.5 * leader.error {
        let smoother =
            candidates.iter().filter(|c| order(c) > order(leader) && c.error.is_finite());
        let Some(candidate) = smoother.min_by(|a, b| order(a).total_cmp(&order(b))) else { break };
        let other = setting.solve(candidate, job)?;
        if MARGIN * error(&other) >= error(&chosen) {
            break;
        }
        (leader, chosen) = (candidate, other);
    }
    Ok(chosen)
}
