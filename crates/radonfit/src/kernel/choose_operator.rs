//! Chooses the operator by leave-one-out on a pilot sample, and checks the choice at full size.

use radonfit_numerics::Job;

use super::choose_lam::{self, Chosen};
use super::dense;
use super::problem::is_line;
use super::setting::Setting;
use crate::polynomial::term_count;
use crate::select::{Trial, best, shuffled};
use crate::{Choice, Operator, Result};

/// The factor in mean square error by which an operator must beat a safer one.
const MARGIN: f64 = 1.03;

/// An operator, and how it did on the pilot sample.
struct Candidate {
    operator: Operator,
    trials: Vec<Trial>,
    /// The least error; infinite if it is not known, or the operator is not to be trusted.
    error: f64,
}

pub fn choose(setting: &Setting, job: &Job) -> Result<Chosen> {
    let sample = &setting.prepared.sample;
    if !operators(setting).iter().all(|&operator| is_line(sample, operator)) {
        dense::require_memory::<f32>(sample.len(), sample.values.ncols(), setting.budget(), job)?;
    }
    let solve = |candidate: &Candidate| {
        choose_lam::solve(setting, candidate.operator, &candidate.trials, job)
    };
    let candidates = rank(setting, job)?;
    let mut leader = &candidates[0];
    let mut chosen = solve(leader)?;
    // An operator that cannot reach the tolerance at full size gives way to the next.
    for candidate in &candidates[1..] {
        if chosen.solution.residual > setting.tol {
            let other = solve(candidate)?;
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
        let other = solve(candidate)?;
        if MARGIN * error(&other) >= error(&chosen) {
            break;
        }
        (leader, chosen) = (candidate, other);
    }
    Ok(chosen)
}

/// The operators to compare, the one that is safest without evidence first.
fn operators(setting: &Setting) -> Vec<Operator> {
    if let Choice::Fixed(operator) = setting.options.operator {
        return vec![operator];
    }
    let sample = &setting.prepared.sample;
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
            || term_count(dim, order) * (order * order) as f64 <= 2.0 * setting.pilot_len() as f64
    };
    all.iter().copied().filter(affordable).collect()
}

/// The candidates from best to worst.
fn rank(setting: &Setting, job: &Job) -> Result<Vec<Candidate>> {
    // Across points this near to a plane, an unpenalised slope would be fitted to rounding.
    const THIN: f64 = 1e-3;
    let (sample, operators) = (&setting.prepared.sample, operators(setting));
    let is_whole = setting.pilot_len() == sample.len();
    let is_given = setting.options.lam != Choice::Auto;
    if let [operator] = operators[..]
        && (is_given || is_whole || is_line(sample, operator))
    {
        return Ok(vec![Candidate { operator, trials: Vec::new(), error: f64::INFINITY }]);
    }

    job.stage("trying a sample");
    let mut chosen = shuffled(sample.len(), setting.options.random_state);
    chosen.truncate(setting.pilot_len());
    chosen.sort_unstable();
    let pilot = sample.select(&chosen);
    let inner = if operators.len() > 1 { job.serial() } else { job.silent() };
    let results = job.map(operators.iter().enumerate(), |(position, &operator)| {
        let problem = setting.problem(&pilot, operator, &inner)?;
        let trials = choose_lam::try_pilot(setting, &problem, &inner)?;
        job.advance(1.0 / operators.len() as f64);
        let least = best(&trials).filter(|_| problem.basis.thinnest > THIN);
        let error = least.map_or(f64::INFINITY, |trial| trial.error);
        Ok((error * MARGIN.powi(position as i32), Candidate { operator, trials, error }))
    })?;
    let mut ranked = results.into_iter().collect::<Result<Vec<_>>>()?;
    ranked.sort_by(|a, b| a.0.total_cmp(&b.0));
    Ok(ranked.into_iter().map(|(_, candidate)| candidate).collect())
}
