//! Minimises any loss plus a penalty, given a solver for weighted squares plus that penalty.
//!
//! It is a primal-dual interior-point method. Each kink has a multiplier `u`, kept strictly
//! between its slopes, and a slack for each. Eliminating them from Newton's equations leaves a
//! weight and a target for each point. For a loss with no kinks, that is damped Newton.
//!
//! Reference: Aravkin, Burke and Pillonetto, JMLR 14 (2013).

use radonfit_numerics::Job;

use super::terms::Weighted;
use super::{Kink, Terms};
use crate::Result;

const MOST_STEPS: usize = 100;
/// How far a fit may break a bound, as a share of the spread of the targets.
pub const VIOLATION_TOL: f64 = 1e-6;

/// A weighted least-squares problem, and the gap to which it is worth solving.
pub struct Step {
    pub weights: Vec<f64>,
    pub targets: Vec<f64>,
    pub accuracy: f64,
}

/// A solver's answer to a [`Step`].
pub struct Answer<T> {
    pub model: T,
    pub fitted: Vec<f64>,
    /// A point of the dual problem, near `2 w (target − f)`.
    pub pull: Vec<f64>,
    /// The penalty times lam, and its part of the duality gap.
    pub penalty: f64,
    pub slack: f64,
}

pub struct Minimum<T> {
    pub answer: Answer<T>,
    pub multipliers: Vec<f64>,
    /// The duality gap, relative to the bulk of the objective.
    pub gap: f64,
    pub violation: f64,
    pub steps: usize,
}

#[derive(Clone, Copy)]
pub struct Goal {
    pub gap: f64,
    /// Weights stay between this and its reciprocal. A narrower range costs steps, not accuracy.
    pub heaviest: f64,
}

/// A kink's multiplier, and the slacks at its left and right slopes.
#[derive(Clone, Copy)]
struct State {
    u: f64,
    slacks: [f64; 2],
}

impl State {
    /// Near the central path at `mu`, for the value `f`.
    fn new(kink: Kink, f: f64, mu: f64) -> Self {
        let Kink { at, left, right, rounding } = kink;
        let widest = ((right - left) / 2.0).min(1.0);
        let margin = |beyond: f64| (mu / beyond.max((mu * rounding).sqrt())).min(widest);
        let low = if left.is_finite() { left + margin(rounding * left - (f - at)) } else { left };
        let high = if right.is_finite() { right - margin(f - at - rounding * right) } else { right };
        let u = Some(kink.slope(f)).filter(|u| u.is_finite()).unwrap_or(0.0).max(low).min(high);
        let mut state = Self { u, slacks: [0.0; 2] };
        state.slacks = state.room(kink).map(|room| mu / room);
        state
    }

    fn room(self, kink: Kink) -> [f64; 2] {
        [self.u - kink.left, kink.right - self.u].map(|room| room.max(1e-16))
    }

    /// Newton's equations say that `u` changes by `stiffness · (f − rest)`. Returns those two.
    fn spring(self, kink: Kink, mu: f64, heaviest: f64) -> (f64, f64) {
        let [left, right] = self.room(kink);
        let give = kink.rounding + self.slacks[0] / left + self.slacks[1] / right;
        ((give + heaviest.recip()).recip(), kink.at + kink.rounding * self.u + mu / right - mu / left)
    }

    /// The changes of the slacks that go with a change of `u`.
    fn slack_changes(self, kink: Kink, mu: f64, change: f64) -> [f64; 2] {
        let ([left, right], [below, above]) = (self.room(kink), self.slacks);
        [(mu - below * change) / left - below, (mu + above * change) / right - above]
    }
}

/// The weighted mean of slack times room, over the slopes that are finite.
fn complementarity(kinks: &[Weighted], states: &[State]) -> f64 {
    let (mut sum, mut total) = (0.0, 0.0);
    for (weighted, state) in kinks.iter().zip(states) {
        for (room, slack) in state.room(weighted.kink).into_iter().zip(state.slacks) {
            if room.is_finite() {
                sum += weighted.weight * room * slack;
                total += weighted.weight;
            }
        }
    }
    if total > 0.0 { sum / total } else { 0.0 }
}

/// The longest share of the way to `next`, up to `length`, over which the smooth part stays near
/// enough to its quadratic model for the objective to fall.
fn trusted_length(terms: &Terms, fitted: &[f64], next: &[f64], floor: f64, mut length: f64) -> f64 {
    let here = terms.smooth(fitted);
    while length > 1e-12 {
        let moved: Vec<f64> = fitted.iter().zip(next).map(|(f, next)| f + length * (next - f)).collect();
        let mut surplus = 0.0;
        for (i, [value, ..]) in terms.smooth(&moved).into_iter().enumerate() {
            let ([before, slope, curvature], step) = (here[i], next[i] - fitted[i]);
            let allowed = length * step * (slope + 0.9 * (curvature + floor) * step);
            surplus += value - before - allowed - 1e-14 * before.abs();
        }
        if surplus <= 0.0 {
            break;
        }
        length *= 0.6;
    }
    length
}

/// Starts from the values `fitted`, and returns the answer that came nearest to the goal.
pub fn minimize<T>(
    terms: &Terms,
    mut fitted: Vec<f64>,
    goal: Goal,
    job: &Job,
    mut solve: impl FnMut(Step) -> Result<Answer<T>>,
) -> Result<Minimum<T>> {
    let (len, floor) = (fitted.len() as f64, goal.heaviest.recip());
    let least_size = 1e-9 * len;
    let mut size = terms.total(&fitted).1.max(1e-3 * len);
    let mut mu = 0.3 * size / len;
    let mut states: Vec<State> = terms.kinks.iter().map(|k| State::new(k.kink, fitted[k.point], mu)).collect();
    let shortfall = |m: &Minimum<T>| (m.gap / goal.gap).max(m.violation / goal.gap.max(0.1 * VIOLATION_TOL));
    let mut best: Option<Minimum<T>> = None;
    for steps in 1.. {
        job.check()?;
        // The model of each point's loss has this slope and curvature at its present value.
        let mut models: Vec<[f64; 2]> =
            terms.smooth(&fitted).into_iter().map(|[_, slope, curvature]| [slope, curvature.max(0.0) + floor]).collect();
        for (&Weighted { point, weight, kink }, state) in terms.kinks.iter().zip(&states) {
            let (stiffness, rest) = state.spring(kink, mu, goal.heaviest);
            models[point][0] += weight * (state.u + stiffness * (fitted[point] - rest));
            models[point][1] += weight * stiffness;
        }
        let weights = models.iter().map(|[_, curvature]| curvature / 2.0).collect();
        let targets = fitted.iter().zip(&models).map(|(f, [slope, curvature])| f - slope / curvature).collect();
        let reached = best.as_ref().map_or(1.0, |best| best.gap.min(1.0));
        let answer = solve(Step { weights, targets, accuracy: 1e-3 * size * reached.max(goal.gap) })?;

        // A solver's error does least harm in the pull of a heavy point and the value of a light one.
        let next: Vec<f64> = (0..fitted.len())
            .map(|i| {
                let [slope, curvature] = models[i];
                (curvature * fitted[i] - slope - answer.pull[i] + answer.fitted[i]) / (curvature + 1.0)
            })
            .collect();
        let changes: Vec<f64> = (terms.kinks.iter().zip(&states))
            .map(|(k, state)| {
                let (stiffness, rest) = state.spring(k.kink, mu, goal.heaviest);
                stiffness * (next[k.point] - rest)
            })
            .collect();
        let multipliers: Vec<f64> = states.iter().zip(&changes).map(|(state, change)| state.u + change).collect();
        let slack = answer.slack + terms.slack(&answer.fitted, &answer.pull, &multipliers);
        let latest_size = (terms.total(&answer.fitted).1 + answer.penalty).max(least_size);
        let gap = Some(slack / latest_size).filter(|gap| gap.is_finite()).unwrap_or(f64::MAX);
        let latest = Minimum { violation: terms.violation(&answer.fitted), answer, multipliers, gap, steps };
        let leader = match best.take() {
            Some(earlier) if shortfall(&earlier) < shortfall(&latest) => earlier,
            _ => {
                size = latest_size.min(1e3 * size);
                latest
            }
        };
        let patience = if leader.gap < 1e-4 { 4 } else { 25 };
        if shortfall(&leader) <= 1.0 || steps >= MOST_STEPS.min(leader.steps + patience) {
            return Ok(Minimum { steps, ..leader });
        }
        best = Some(leader);

        let mut overshoot = 0f64;
        for ((k, state), &change) in terms.kinks.iter().zip(&states).zip(&changes) {
            let (room, slack_changes) = (state.room(k.kink), state.slack_changes(k.kink, mu, change));
            for side in (0..2).filter(|&side| room[side].is_finite()) {
                let used = [-change, change][side] / room[side];
                overshoot = overshoot.max(used).max(-slack_changes[side] / state.slacks[side]);
            }
        }
        let length = trusted_length(terms, &fitted, &next, floor, (0.99 / overshoot).min(1.0));
        for ((k, state), &change) in terms.kinks.iter().zip(&mut states).zip(&changes) {
            let slack_changes = state.slack_changes(k.kink, mu, change);
            state.u += length * change;
            (0..2).for_each(|side| state.slacks[side] += length * slack_changes[side]);
        }
        fitted.iter_mut().zip(&next).for_each(|(f, next)| *f += length * (next - *f));
        // After a short step, the next one aims closer to the central path.
        mu = complementarity(&terms.kinks, &states) * (1.0 - length).powi(2).clamp(0.05, 0.5);
    }
    unreachable!("the loop returns within its budget")
}
