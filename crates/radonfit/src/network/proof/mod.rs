//! Proofs of the gap, from a search that covers every neuron.
//!
//! Such a search bounds the highest peak of the correlation, and so gives a point of the dual
//! problem. While the gap is too wide, its peaks join the network and the lasso runs again.

mod boxes;
mod envelope;
mod sweep;

use radonfit_numerics::Job;
use radonfit_numerics::dense::dot;

use super::descent::Descent;
use super::goal::{Goal, Outcome};
use super::line::Line;
use super::problem::{Neuron, Problem, sort_by_size};
use super::search::{Effort, detail, highest};
use super::state::State;
use super::weights::merge_twins;
use crate::solver::Settings;
use crate::{Error, Result};
use sweep::Sweep;

/// In the plane, branch and bound takes about as long as the fit, so it stands in for the sweep unasked.
const PLANE_POINTS: usize = 50_000;
const PLANE_NODES: u64 = 50_000_000;
/// Rounding would keep a search with less slack than this from ending.
const LEAST_SLACK: f64 = 1e-9;
const MOST_ROUNDS: usize = 300;
/// Rounds that narrow the gap by less than a tenth, after which rounding is taken to be the limit.
const PATIENCE: usize = 25;

/// A search that covers every neuron.
pub enum Prover {
    Line(Line),
    Plane(Sweep),
    /// Branch and bound, within this many nodes.
    Boxes(u64),
}

/// Peaks of the correlation, and a height that none exceeds.
struct Peaks {
    found: Vec<Neuron>,
    bound: f64,
}

impl Prover {
    /// Fails if the options ask for a proof that cannot be given.
    pub fn check(problem: &Problem, settings: Settings) -> Result<()> {
        let (condition, remedy) = match &problem.sample.terms {
            _ if settings.max_nodes.is_none() => return Ok(()),
            Some(terms) if terms.has_walls() => {
                ("bounds hold only to a tolerance", "leave out one or the other")
            }
            _ if problem.shape.is_some() && problem.penalty.operator.growth() <= 3.0 => (
                "branch and bound needs ReLU or a smooth activation",
                "leave it out, or use one such as tanh",
            ),
            _ => return Ok(()),
        };
        Err(Error::Inadmissible {
            subject: "max_nodes".into(),
            condition: condition.into(),
            remedy: remedy.into(),
        })
    }

    pub fn new(problem: &Problem, settings: Settings, job: &Job) -> Result<Option<Self>> {
        Ok(match (problem.rank(), &problem.shape) {
            (0, _) | (1, None) => Some(Self::Line(Line::new(problem))),
            (2, None) if Sweep::has_room(problem.len(), settings.budget) => {
                Some(Self::Plane(Sweep::new(problem, job)?))
            }
            (2, None) if problem.len() <= PLANE_POINTS => {
                Some(Self::Boxes(settings.max_nodes.unwrap_or(0).max(PLANE_NODES)))
            }
            _ => settings.max_nodes.map(Self::Boxes),
        })
    }

    /// Narrows the gap of a network that is nearly optimal. Returns nothing if no search ended
    /// within its budget.
    pub fn narrow(
        &self,
        descent: &mut Descent,
        goal: Goal,
        job: &Job,
    ) -> Result<Option<(Outcome, State)>> {
        job.stage("proving the gap");
        let (problem, lam) = (descent.problem.clone(), goal.working_lam());
        let mut nodes = if let Self::Boxes(nodes) = *self { nodes } else { 0 };
        let (mut best, mut last_gain): (Option<(Outcome, State)>, _) = (None, (0, f64::INFINITY));
        for rounds in 1..=MOST_ROUNDS {
            let pull = &descent.state.residual.pull;

            let exactly =
                |found: Vec<Neuron>| Some(Peaks { bound: highest(&found).max(lam), found });
            let peaks = match self {
                Self::Line(line) => exactly(line.peaks(pull)),
                Self::Plane(sweep) => exactly(sweep.peaks(&problem, pull, lam, job)?),
                Self::Boxes(_) => {
                    // What climbing finds rules out most boxes at once.
                    let climbed = descent.search(Effort::Proof, job)?;
                    let (pull, floor) = (&descent.state.residual.pull, highest(&climbed).max(lam));
                    let slack = if problem.outputs() == 1 { goal.aim } else { goal.tol } / 4.0;
                    let peaks = boxes::search(
                        &problem,
                        pull,
                        floor,
                        slack.max(LEAST_SLACK),
                        &mut nodes,
                        job,
                    )?;
                    peaks.map(|peaks| Peaks { found: [peaks.found, climbed].concat(), ..peaks })
                }
            };
            let Some(Peaks { found, bound }) = peaks else { break };
            let sharp = descent.sharpened(lam, job)?;
            let latest = sharp.prove(descent.terms.as_ref(), goal.lam, &descent.state, bound);
            if latest.gap < 0.9 * last_gain.1 {
                last_gain = (rounds, latest.gap);
            }
            let earlier = best.take().filter(|(earlier, _)| earlier.gap <= latest.gap);
            let (outcome, state) = best.insert(earlier.unwrap_or((latest, sharp)));
            outcome.rounds = rounds;
            let work = rounds * problem.len() * (problem.len() + 10 * state.neurons.len());
            let is_cheap =
                work < 5_000_000 && descent.terms.is_none() && !matches!(self, Self::Boxes(_));
            if goal.is_met(*outcome, is_cheap) || rounds >= last_gain.0 + PATIENCE {
                break;
            }
            let reach = detail(&problem, &descent.state.neurons) / 8.0;
            descent.insert(distinct(found, lam, reach), lam, 0.0)?;
            descent.reweigh(lam, 0.0, job)?;
            if problem.shape.is_none() && problem.outputs() == 1 {
                merge_twins(&problem, &mut descent.state.neurons);
                descent.reweigh(lam, 0.0, job)?;
            } else if !problem.has_corners() {
                descent.settle(lam, 0.0, job)?;
            }
        }
        Ok(best)
    }
}

/// The peaks above `lam` that have no higher one of their sign within `reach`.
fn distinct(mut peaks: Vec<Neuron>, lam: f64, reach: f64) -> Vec<Neuron> {
    peaks.retain(|peak| peak.weight.abs() > lam);
    sort_by_size(&mut peaks);
    let mut kept: Vec<Neuron> = Vec::new();
    for peak in peaks {
        let hides = |higher: &Neuron| {
            let facing = dot(peak.direction(), higher.direction()).signum();
            peak.weight * higher.weight * dot(&peak.mix, &higher.mix) > 0.0
                && peak.plane.iter().zip(&higher.plane).all(|(a, b)| (a - facing * b).abs() < reach)
        };
        if !kept.iter().any(hides) {
            kept.push(peak);
        }
    }
    kept
}

#[cfg(test)]
mod tests;
