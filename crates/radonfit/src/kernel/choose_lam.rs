//! Chooses lam by leave-one-out, with few factorisations at full size.
//!
//! A cheap problem is scanned. A large one starts from its pilot's lam, and each factorisation
//! sketches the curve around it to pick the next.

use radonfit_numerics::Job;

use super::context::Context;
use super::dense;
use super::iterative::HeldOut;
use super::method::Kind;
use super::problem::{LeaveOut, Problem, Solution, scan_step};
use crate::Result;
use crate::operator::Penalty;
use crate::select::{Trial, best, descend, refine, scan};

/// In the sample's units this smooths moderately, whatever the operator.
const FIRST_LAM: f64 = 0.1;

/// The points that an iterative problem holds out: as a pilot, and at full size.
const HELD_OUT: [usize; 2] = [1500, 6000];

pub struct Chosen {
    pub problem: Problem,
    pub solution: Solution,
    pub curve: Vec<Trial>,
    /// The validation of an iterative solution, which has none of its own.
    pub held_out: Option<HeldOut>,
}

/// The trials of a pilot problem: at the user's lam, or else over the whole range.
pub fn try_pilot(context: &Context, problem: &Problem, job: &Job) -> Result<Vec<Trial>> {
    let attempt = &mut |lam| Ok(context.attempt(problem, lam, HELD_OUT[0], job)?.0);
    if let Some(lam) = context.fixed_lam(&problem.penalty) {
        return Ok(vec![attempt(lam)?]);
    }
    let step = scan_step(&problem.penalty, problem.points.dim());
    let mut trials = match problem.natural_lam(job)? {
        Some(lam) => descend(lam, step, attempt)?,
        None => scan(FIRST_LAM, step, problem.points.len(), attempt)?,
    };
    refine(&mut trials, 1, attempt)?;
    Ok(trials)
}

/// Solves at full size with one operator, given its pilot's trials if it had any.
pub fn solve(context: &Context, penalty: &Penalty, pilot: &[Trial], job: &Job) -> Result<Chosen> {
    let sample = &context.prepared.sample;
    job.stage("solving");
    let mut problem = context.problem(penalty, job)?;
    let any_lam = problem.is_polynomial().then_some(FIRST_LAM);
    if let Some(lam) = context.fixed_lam(penalty).or(any_lam) {
        let solution = problem.solve_surely(lam, LeaveOut::Some, job)?;
        return Ok(Chosen { problem, solution, curve: Vec::new(), held_out: None });
    }
    if problem.is_iterative() {
        return follow_held_out(context, problem, pilot, job);
    }
    // The trials of patches are on held-out points, and do not compare with leaving one out.
    let is_whole = context.pilot_len() == sample.len() && !context.pilot_is_cut_out();
    if !is_whole && context.kind != Kind::Line {
        return follow_sketches(context, problem, pilot, job);
    }

    job.stage("choosing lam");
    let attempt = &mut |lam| {
        job.advance(1.0 / 30.0);
        Ok(context.attempt(&problem, lam, 0, &job.silent())?.0)
    };
    let mut curve = pilot.to_vec();
    if !is_whole || curve.is_empty() {
        curve = scan(
            FIRST_LAM,
            scan_step(&problem.penalty, problem.points.dim()),
            sample.len(),
            attempt,
        )?;
    }
    refine(&mut curve, 5, attempt)?;
    let lam = best(&curve).map_or(FIRST_LAM, |trial| trial.lam);
    let solution = Solution { factor: None, ..problem.solve(lam, LeaveOut::All, job)? };
    Ok(Chosen { problem, solution, curve, held_out: None })
}

fn follow_held_out(
    context: &Context,
    mut problem: Problem,
    pilot: &[Trial],
    job: &Job,
) -> Result<Chosen> {
    job.stage("choosing lam");
    let mut validations = Vec::new();
    let attempt = &mut |lam| {
        job.advance(0.15);
        let (trial, held_out) = context.attempt(&problem, lam, HELD_OUT[1], job)?;
        validations.push((lam, held_out));
        Ok(trial)
    };
    let step = scan_step(&problem.penalty, problem.points.dim());
    let mut curve = match best(pilot).filter(|trial| trial.error.is_finite()) {
        Some(leader) if leader.freedom > 0.02 => descend(leader.lam, step.sqrt(), attempt)?,
        Some(_) => descend(first_lam(pilot), step, attempt)?,
        None => descend(problem.natural_lam(job)?.unwrap_or(FIRST_LAM), step, attempt)?,
    };
    refine(&mut curve, 1, attempt)?;
    let lam = best(&curve).map_or(FIRST_LAM, |trial| trial.lam);
    job.stage("solving");
    let solution = problem.solve_surely(lam, LeaveOut::Some, job)?;
    let held_out =
        validations.into_iter().find(|(tried, _)| *tried == lam).and_then(|(_, held_out)| held_out);
    Ok(Chosen { problem, solution, curve, held_out })
}

fn follow_sketches(
    context: &Context,
    problem: Problem,
    pilot: &[Trial],
    job: &Job,
) -> Result<Chosen> {
    const MOST_FACTORISATIONS: usize = 8;
    let mut lam = first_lam(pilot);
    let mut curve: Vec<Trial> = Vec::new();
    let mut kept: Option<Solution> = None;
    for _ in 0..MOST_FACTORISATIONS {
        job.stage(if curve.is_empty() { "solving" } else { "solving with a better lam" });
        let mut solution = problem.solve(lam, LeaveOut::All, job)?;
        let (trial, factor) = (context.trial(&problem, &solution), solution.factor.take());
        curve.push(trial);
        let leader = best(&curve).unwrap_or(trial);
        let next = match factor {
            // The sketch overshot. If by much, the best lam lies between.
            _ if leader.lam != lam => {
                (trial.error > 1.05 * leader.error).then(|| (lam * leader.lam).sqrt())
            }
            Some(factor) if trial.error.is_finite() => {
                let sketch =
                    dense::sketch(&problem, &solution, &factor, context.options.random_state, job)?;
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
    Ok(Chosen { problem, solution, curve, held_out: None })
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
pub fn first_lam(pilot: &[Trial]) -> f64 {
    let Some(leader) = best(pilot) else { return FIRST_LAM };
    let largest = |fits: &dyn Fn(&Trial) -> bool| {
        pilot.iter().filter(|t| fits(t)).map(|t| t.lam).reduce(f64::max)
    };
    let lam = largest(&|trial| trial.error <= 1.03 * leader.error).unwrap_or(leader.lam);
    lam.min(largest(&|trial| trial.freedom > 0.02).unwrap_or(lam))
}
