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
/// An objective below this for each point is mostly rounding, or the ridge on `f`.
const LEAST_SIZE: f64 = 1e-8;
/// How far a fit may break a bound, as a share of the spread of the targets.
pub const VIOLATION_TOL: f64 = 1e-6;
/// Where all kinks are walls, any lam gives one solution. This one keeps the multipliers moderate.
pub const NOMINAL_LAM: f64 = 1e-4;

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
    slack: f64,
    pub violation: f64,
    pub steps: usize,
}

#[derive(Clone, Copy)]
pub struct Goal {
    pub gap: f64,
    /// The least and the greatest curvature of a point's model. A narrower range costs steps, not
    /// accuracy; a wider one magnifies a solver's rounding.
    pub lightest: f64,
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
        let widest = ((right - left) / 2.0).min(mu.max(1.0));
        let margin = |beyond: f64| (mu / beyond.max((mu * rounding).sqrt())).min(widest);
        let low = if left.is_finite() { left + margin(rounding * left - (f - at)) } else { left };
        let high =
            if right.is_finite() { right - margin(f - at - rounding * right) } else { right };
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
        (
            (give + heaviest.recip()).recip(),
            kink.at + kink.rounding * self.u + mu / right - mu / left,
        )
    }

    /// How many times over a change of `u` would use up its room, and the slacks theirs.
    fn overshoots(self, kink: Kink, mu: f64, change: f64) -> [f64; 2] {
        let (room, slack_changes) = (self.room(kink), self.slack_changes(kink, mu, change));
        let sides = (0..2).filter(|&side| room[side].is_finite());
        sides.fold([1e-9; 2], |[of_u, of_slacks], side| {
            [
                of_u.max([-change, change][side] / room[side]),
                of_slacks.max(-slack_changes[side] / self.slacks[side]),
            ]
        })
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
        let moved: Vec<f64> =
            fitted.iter().zip(next).map(|(f, next)| f + length * (next - f)).collect();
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

/// The iterate of the method.
struct Path<'a> {
    terms: &'a Terms,
    goal: Goal,
    /// Where the smooth part is expanded.
    fitted: Vec<f64>,
    states: Vec<State>,
    mu: f64,
}

impl Path<'_> {
    fn centre(&mut self, mu: f64) {
        self.mu = mu;
        self.states =
            self.terms.kinks.iter().map(|k| State::new(k.kink, self.fitted[k.point], mu)).collect();
    }

    /// The slope and the curvature of each point's quadratic model, at its present value.
    fn models(&self) -> Vec<[f64; 2]> {
        let model =
            |[_, slope, curvature]: [f64; 3]| [slope, curvature.max(0.0) + self.goal.lightest];
        let mut models: Vec<[f64; 2]> =
            self.terms.smooth(&self.fitted).into_iter().map(model).collect();
        for (&Weighted { point, weight, kink }, state) in self.terms.kinks.iter().zip(&self.states)
        {
            let (stiffness, rest) = state.spring(kink, self.mu, self.goal.heaviest);
            models[point][0] += weight * (state.u + stiffness * (self.fitted[point] - rest));
            models[point][1] += weight * stiffness;
        }
        models
    }

    /// The change of each multiplier that goes with the values `next`.
    fn changes(&self, next: &[f64]) -> Vec<f64> {
        let change = |(k, state): (&Weighted, &State)| {
            let (stiffness, rest) = state.spring(k.kink, self.mu, self.goal.heaviest);
            stiffness * (next[k.point] - rest)
        };
        self.terms.kinks.iter().zip(&self.states).map(change).collect()
    }

    /// Steps towards `next`, and returns the share of the way that every variable could go.
    fn advance(&mut self, next: &[f64], changes: &[f64]) -> f64 {
        let steps = || self.terms.kinks.iter().zip(changes);
        let overshoots: Vec<[f64; 2]> = steps()
            .zip(&self.states)
            .map(|((k, &change), state)| state.overshoots(k.kink, self.mu, change))
            .collect();
        let worst = overshoots.iter().flatten().copied().fold(0.99, f64::max);
        let length =
            trusted_length(self.terms, &self.fitted, next, self.goal.lightest, 0.99 / worst);
        // No equation has to hold along the way, so what has room goes further than the rest.
        let own = |overshoot: f64| (0.95 / overshoot).min(10.0 * length).clamp(length, 1.0);
        for (((k, &change), state), [of_u, of_slacks]) in
            steps().zip(&mut self.states).zip(overshoots)
        {
            let slack_changes = state.slack_changes(k.kink, self.mu, change);
            state.u += own(of_u) * change;
            (0..2).for_each(|side| state.slacks[side] += own(of_slacks) * slack_changes[side]);
        }
        self.fitted.iter_mut().zip(next).for_each(|(f, next)| *f += length * (next - *f));
        // After a short step, the next one aims closer to the central path.
        self.mu = complementarity(&self.terms.kinks, &self.states)
            * (1.0 - length).powi(2).clamp(0.03, 0.5);
        length
    }
}

/// Starts from the values `fitted`, and returns the answer that came nearest to the goal.
pub fn minimize<T>(
    terms: &Terms,
    fitted: Vec<f64>,
    goal: Goal,
    job: &Job,
    mut solve: impl FnMut(Step) -> Result<Answer<T>>,
) -> Result<Minimum<T>> {
    let len = fitted.len() as f64;
    let mut size = terms.total(&fitted).1.max(1e-3 * len);
    let mut highest_mu = 0.3 * size / len;
    let mut path = Path { terms, goal, fitted, states: Vec::new(), mu: 0.0 };
    path.centre(highest_mu);
    let shortfall = |m: &Minimum<T>, size: f64| {
        (m.slack / size / goal.gap).max(m.violation / goal.gap.max(0.1 * VIOLATION_TOL))
    };
    let (mut best, mut last_gain): (Option<Minimum<T>>, _) = (None, 0);
    for steps in 1.. {
        job.check()?;
        let models = path.models();
        let weights = models.iter().map(|[_, curvature]| curvature / 2.0).collect();
        let targets = path
            .fitted
            .iter()
            .zip(&models)
            .map(|(f, [slope, curvature])| f - slope / curvature)
            .collect();
        let reached = best.as_ref().map_or(1.0, |best| best.gap.min(1.0));
        let answer =
            solve(Step { weights, targets, accuracy: 1e-3 * size * reached.max(goal.gap) })?;

        // A solver's error does least harm in the pull of a heavy point and the value of a light one.
        let blend = |(i, [slope, curvature]): (usize, [f64; 2])| {
            (curvature * path.fitted[i] - slope - answer.pull[i] + answer.fitted[i])
                / (curvature + 1.0)
        };
        let next: Vec<f64> = models.into_iter().enumerate().map(blend).collect();
        let (changes, penalty) = (path.changes(&next), answer.penalty);
        let multipliers: Vec<f64> =
            path.states.iter().zip(&changes).map(|(state, change)| state.u + change).collect();
        let slack = answer.slack + terms.slack(&answer.fitted, &answer.pull, &multipliers);
        let bulk = terms.total(&answer.fitted).1 + penalty;
        // No objective is below 0.
        let (slack, latest_size) =
            (if slack > bulk { bulk } else { slack }, bulk.max(LEAST_SIZE * len));
        let gap = Some(slack / latest_size).filter(|gap| gap.is_finite()).unwrap_or(f64::MAX);
        let latest = Minimum {
            violation: terms.violation(&answer.fitted),
            answer,
            multipliers,
            gap,
            slack: gap * latest_size,
            steps,
        };

        // Both are judged against one size, for the objective may itself be falling towards 0.
        let judge = |m: &Minimum<T>| shortfall(m, latest_size.min(size));
        let (earlier, now) = (best.as_ref().map_or(f64::INFINITY, judge), judge(&latest));
        if now < 0.8 * earlier {
            last_gain = steps;
        }
        let leader = best.take().filter(|_| earlier < now || now.is_nan()).unwrap_or(latest);
        if leader.steps == steps {
            size = latest_size;
        }
        let patience = if leader.gap < 1e-6 && leader.violation < VIOLATION_TOL { 3 } else { 30 };
        if shortfall(&leader, size) <= 1.0 || steps >= MOST_STEPS.min(last_gain + patience) {
            return Ok(Minimum { steps, ..leader });
        }
        let least_mu = 1e-3 * leader.gap.min(1.0) * size / len;
        best = Some(leader);

        let length = path.advance(&next, &changes);
        // A mu far below the gap would only make the weights extreme.
        path.mu = path.mu.max(least_mu);
        // Tight walls need large multipliers, which grow only slowly from small ones.
        if length < 0.2 && penalty / len > 3.0 * highest_mu && terms.has_walls() {
            (highest_mu, last_gain) = (3.0 * penalty / len, steps);
            path.centre(highest_mu);
        }
    }
    unreachable!("the loop returns within its budget")
}
