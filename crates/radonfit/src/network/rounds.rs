//! The rounds of search, sliding and lasso.
//!
//! Kinks in the loss stall descent as corners do. They are rounded along with them, in an augmented
//! Lagrangian whose multipliers are renewed each round, so that the rounding leaves no bias.

use std::sync::Arc;

use radonfit_numerics::Job;
use radonfit_numerics::dense::norm;
use rand::SeedableRng;
use rand::rngs::ChaCha8Rng;

use super::line::Line;
use super::problem::{Neuron, Problem};
use super::search::{self, Effort, highest};
use super::slide::slide;
use super::state::{Outcome, State};
use super::weights;
use crate::Result;
use crate::budget::Budget;
use crate::loss::Terms;
use crate::loss::interior::VIOLATION_TOL;
use crate::solver::Settings;

/// Below this, rounding outweighs the penalty and the lasso would keep every neuron.
pub const LEAST_LAM: f64 = 1e-8;
const MOST_ROUNDS: usize = 200;
const USUAL_GAP: f64 = 0.03;
/// Above this, single points hardly roughen the loss, and the corners can sharpen faster.
const MANY_POINTS: usize = 30_000;

// Widths over which corners are rounded. The points have a root mean square length of 1.
const COLD_WIDTH: f64 = 0.3;
const WARM_WIDTH: f64 = 0.08;
const PATH_WIDTH: f64 = 0.04;
/// Where each descent after the first starts.
const RESTART_WIDTH: f64 = 0.02;
/// Below this, the neurons that are still missing gain little.
const FINE_WIDTH: f64 = 0.004;
/// Below this, rounds only settle the corners onto data points, and search for nothing.
const SETTLING_WIDTH: f64 = 1e-3;
const FINAL_WIDTH: f64 = 1e-4;

pub struct Descent {
    pub problem: Arc<Problem>,
    pub state: State,
    /// The loss, unless it is squared.
    pub terms: Option<Terms>,
    /// A factor on the rounding of kinks, which falls with each miss.
    softness: f64,
    rng: ChaCha8Rng,
    budget: Budget,
}

/// What a solver must reach.
#[derive(Clone, Copy)]
pub struct Goal {
    pub lam: f64,
    pub tol: f64,
    /// The solver goes on towards this smaller gap while that is cheap.
    pub aim: f64,
}

impl Goal {
    pub fn is_met(self, outcome: Outcome, is_cheap: bool) -> bool {
        outcome.is_feasible() && outcome.gap <= if is_cheap { self.aim } else { self.tol }
    }

    /// The lam that the search and the lasso use. The gap is that of the true one.
    pub fn working_lam(self) -> f64 {
        self.lam.max(LEAST_LAM)
    }
}

impl Outcome {
    fn is_feasible(self) -> bool {
        self.violation.is_none_or(|violation| violation <= VIOLATION_TOL)
    }

    fn is_better(self, other: Self) -> bool {
        match (self.is_feasible(), other.is_feasible()) {
            (true, true) => self.objective < other.objective,
            _ => self.violation < other.violation,
        }
    }
}

pub fn require_memory(points: usize, neurons: usize, budget: Budget) -> Result<()> {
    let bytes = 64.0 * points as f64
        + 4.0 * (points as f64 * (neurons + 64) as f64).min(8e6)
        + 8.0 * 12.0 * (neurons as f64).powi(2);
    budget.require(bytes, || format!("a network of {neurons} neurons on {points} points"))
}

impl Descent {
    pub fn new(problem: Arc<Problem>, settings: Settings, job: &Job) -> Result<Self> {
        let (state, terms) = (State::new(&problem, job)?, problem.sample.terms.clone());
        Ok(Self {
            problem,
            state,
            terms,
            softness: 1.0,
            rng: ChaCha8Rng::seed_from_u64(settings.seed),
            budget: settings.budget,
        })
    }

    /// Before any round: the least lam at which the search finds no neuron worth having.
    pub fn largest_lam(&mut self, job: &Job) -> Result<f64> {
        self.reweigh(1.0, PATH_WIDTH, job)?;
        let peaks = match self.problem.is_line() {
            true => Line::new(&self.problem).peaks(&self.state.residual.pull),
            false => self.search(Effort::Round { lam: f64::INFINITY, width: 0.0 }, job)?,
        };
        Ok(highest(&peaks))
    }

    /// Moves to a nearby lam, accurately enough to validate it.
    pub fn follow(&mut self, lam: f64, job: &Job) -> Result<()> {
        if self.problem.is_line() {
            let gap = if self.terms.is_some() { 1e-2 } else { 1e-4 };
            return self.solve_on_line(Goal { lam, tol: gap, aim: gap }, job).map(drop);
        }
        if self.terms.is_some() && self.state.neurons.is_empty() {
            self.reweigh(lam, PATH_WIDTH, job)?;
        }
        // A network that lagged behind the path would make lam look too large.
        for _ in 0..5 {
            if self.round(lam, PATH_WIDTH.min(self.detail()), job)? < 3.0 * lam {
                break;
            }
        }
        self.sharpen(lam, job)?;
        Ok(())
    }

    /// Comes to any lam, as accurately as [`Self::follow`].
    pub fn approach(&mut self, lam: f64, job: &Job) -> Result<()> {
        if self.state.neurons.is_empty() && !self.problem.is_line() {
            self.reweigh(lam, COLD_WIDTH, job)?;
            let mut width = COLD_WIDTH;
            while width > PATH_WIDTH {
                width *= self.narrowing_round(lam, width, job)?;
            }
        }
        self.follow(lam, job)
    }

    /// Starts from these neurons.
    pub fn adopt(&mut self, neurons: Vec<Neuron>, job: &Job) -> Result<()> {
        let state = &mut self.state;
        state.residual = weights::residual_of(&self.problem, &state.squares, &neurons, job)?;
        state.neurons = neurons;
        Ok(())
    }

    /// Improves the neurons until the goal is reached or the rounds are spent, and returns the best.
    pub fn solve(&mut self, goal: Goal, job: &Job) -> Result<(Outcome, State)> {
        if self.problem.is_line() {
            Ok((self.solve_on_line(goal, job)?, self.state.clone()))
        } else {
            self.anneal(goal, job)
        }
    }

    fn solve_on_line(&mut self, goal: Goal, job: &Job) -> Result<Outcome> {
        let (line, state, lam) = (Line::new(&self.problem), &mut self.state, goal.working_lam());
        if let Some(terms) = &self.terms {
            let settle = |state: &mut State| Ok((lam / line.settle(state, lam, job)?).min(1.0));
            return state.minimize(&self.problem, terms, lam, goal.aim, job, settle);
        }
        let (mut rounds, mut stalls, mut least) = (0, 0, f64::INFINITY);
        loop {
            job.check()?;
            let peaks = line.peaks(&state.residual.pull);
            let outcome =
                Outcome { rounds, ..state.assess(None, goal.lam, state, highest(&peaks)) };
            // Rounding sets a floor under the gap.
            stalls = if outcome.objective < least * (1.0 - 1e-14) { 0 } else { stalls + 1 };
            least = least.min(outcome.objective);
            if goal.is_met(outcome, state.neurons.len() < 2000)
                || stalls > 2
                || rounds == MOST_ROUNDS
            {
                return Ok(outcome);
            }
            line.improve(state, &peaks, lam, job)?;
            job.advance(0.03);
            rounds += 1;
        }
    }

    /// Descends from round corners to sharp ones, and again while the gap is too wide.
    fn anneal(&mut self, goal: Goal, job: &Job) -> Result<(Outcome, State)> {
        let lam = goal.working_lam();
        let mut width =
            if self.state.neurons.is_empty() { COLD_WIDTH } else { WARM_WIDTH.min(self.detail()) };
        self.reweigh(lam, width, job)?;
        let (mut rounds, mut misses) = (0, 0);
        let mut best: Option<(Outcome, State)> = None;
        loop {
            let decades = (width / FINAL_WIDTH).log10();
            while width > FINAL_WIDTH {
                let shrink = self.narrowing_round(lam, width, job)?;
                job.advance(-shrink.log10() / decades);
                (width, rounds) = (width * shrink, rounds + 1);
            }

            self.sharpen(lam, job)?;
            let peaks = self.search(Effort::Proof, job)?;
            let (latest, sharp) = self.assess(goal, &peaks, job)?;
            let (outcome, state) = match best {
                Some((earlier, state)) if earlier.is_better(latest) => {
                    let gap = if latest.is_feasible() {
                        earlier.gap.min(latest.gap)
                    } else {
                        earlier.gap
                    };
                    (Outcome { gap, rounds, ..earlier }, state)
                }
                _ => (Outcome { rounds, ..latest }, sharp),
            };
            let (len, rank) = (self.problem.len(), self.problem.rank());
            let work = (rounds + misses) * len * (state.neurons.len() + 30) * (rank + 10);
            // A gap above the usual one shows a poor descent, which is worth some more work.
            let is_poor = outcome.gap > USUAL_GAP && rounds < 45 && work < 400_000_000;
            let is_cheap = (rounds < 30 || rank == 1) && work < 3_000_000;
            if goal.is_met(outcome, is_cheap || is_poor) || rounds.max(misses) >= MOST_ROUNDS {
                return Ok((outcome, state));
            }
            best = Some((outcome, state));
            job.stage("narrowing the gap");
            self.insert(peaks, lam, 0.0)?;
            self.reweigh(lam, 0.0, job)?;
            // A near miss is often a few neurons, which the lasso has now taken in. On a line, and
            // for cusps, the search finds better places than sliding does.
            misses += 1;
            if self.terms.is_some() {
                self.softness = (self.softness * 0.9).max(0.03);
            }
            let is_near = (goal.tol..2.0 * goal.tol).contains(&outcome.gap) && misses % 4 != 0;
            let stays_sharp = is_near
                || ((rank == 1 || self.problem.has_cusps()) && misses % 16 != 0)
                || (self.terms.is_some() && misses % 8 != 0);
            width = if stays_sharp { 0.0 } else { RESTART_WIDTH.min(self.detail() / 2.0) };
        }
    }

    fn detail(&self) -> f64 {
        search::detail(&self.problem, &self.state.neurons)
    }

    /// A round, and the factor on the width of the next. The corners stay round for as long as
    /// neurons are clearly missing.
    fn narrowing_round(&mut self, lam: f64, width: f64, job: &Job) -> Result<f64> {
        let factor: f64 = match self.round(lam, width, job)? / lam {
            _ if width <= SETTLING_WIDTH => 0.3,
            _ if width < FINE_WIDTH => 0.5,
            1.15.. => 0.86,
            1.02.. => 0.78,
            _ => 0.5,
        };
        Ok(if self.problem.len() > MANY_POINTS { factor.min(0.6) } else { factor })
    }

    /// One round with corners rounded over `width`. Returns the highest peak that it found.
    fn round(&mut self, lam: f64, width: f64, job: &Job) -> Result<f64> {
        let peaks = match width > SETTLING_WIDTH {
            true => self.search(Effort::Round { lam, width }, job)?,
            false => Vec::new(),
        };
        let height = highest(&peaks);
        // New neurons slide before the lasso judges them: those that found one peak then spread.
        self.insert(peaks, lam, 1.0 / self.problem.len() as f64)?;
        self.settle(lam, width, job)?;
        Ok(height)
    }

    /// Slides the present neurons, and gives them their best weights.
    pub fn settle(&mut self, lam: f64, width: f64, job: &Job) -> Result<()> {
        let terms = self.softened(width);
        slide(&self.problem, &mut self.state, terms.as_ref(), lam, width, job)?;
        if self.problem.has_cusps() {
            let snapped = search::snapped(&self.problem, &self.state.neurons, width, job)?;
            self.state.neurons.extend(snapped);
        }
        self.reweigh(lam, width, job)
    }

    pub fn search(&mut self, effort: Effort, job: &Job) -> Result<Vec<Neuron>> {
        let State { neurons, residual, .. } = &self.state;
        Ok(search::peaks(&self.problem, &residual.pull, neurons, effort, &mut self.rng, job)?)
    }

    /// Adds the highest peaks above `lam`, with weights of `gain` times their excess.
    pub fn insert(&mut self, mut peaks: Vec<Neuron>, lam: f64, gain: f64) -> Result<()> {
        let neurons = &mut self.state.neurons;
        peaks.retain(|peak| peak.weight.abs() > lam);
        peaks.sort_by(|a, b| b.weight.abs().total_cmp(&a.weight.abs()));
        // An optimum needs fewer neurons than there are points.
        let room = (self.problem.len() * self.problem.outputs() + 64).saturating_sub(neurons.len());
        peaks.truncate(room.min(64 + neurons.len() / 10));
        peaks
            .iter_mut()
            .for_each(|peak| peak.weight = gain * (peak.weight - lam.copysign(peak.weight)));
        neurons.extend(peaks);
        require_memory(self.problem.len(), neurons.len(), self.budget)
    }

    /// The loss with its kinks rounded to go with corners of this width.
    fn softened(&self, width: f64) -> Option<Terms> {
        let terms = self.terms.as_ref()?;
        // Sliding gains little on a loss that is much stiffer than the squared one.
        Some(terms.softened(&self.state.multipliers, self.softness * width.max(0.15)))
    }

    pub fn reweigh(&mut self, lam: f64, width: f64, job: &Job) -> Result<()> {
        let terms = self.softened(width);
        // Rounding blurs other shapes throughout, and hides what a cusp gains at the points.
        self.state.squares.width = if self.problem.shape.is_some() { 0.0 } else { width };
        reweigh(&self.problem, &mut self.state, terms.as_ref(), lam, (0.01 * width).max(1e-6), job)
    }

    /// Gives the neurons their true corners, if they have rounded ones.
    fn sharpen(&mut self, lam: f64, job: &Job) -> Result<()> {
        let width = std::mem::take(&mut self.state.squares.width);
        if width > 0.0 {
            let terms = self.softened(0.0);
            reweigh(
                &self.problem,
                &mut self.state,
                terms.as_ref(),
                lam,
                (0.01 * width).max(1e-6),
                job,
            )?;
        }
        Ok(())
    }

    /// The network with its best weights under the true loss.
    pub fn sharpened(&mut self, lam: f64, job: &Job) -> Result<State> {
        let State { neurons, residual, .. } = &self.state;
        // The last small breaches may need neurons that no peak has asked for yet.
        let is_breached = self
            .terms
            .as_ref()
            .is_some_and(|terms| terms.violation(&residual.fitted) > VIOLATION_TOL);
        let count = if is_breached { (2 * neurons.len()).min(residual.pull.len() + 8) } else { 0 };
        let spare =
            search::random_starts(&self.problem, &residual.pull, count, true, &mut self.rng);
        self.exact(spare, lam, job)
    }

    /// The present and the `spare` neurons with their best weights under the true loss.
    pub fn exact(&self, spare: Vec<Neuron>, lam: f64, job: &Job) -> Result<State> {
        let mut sharp = self.state.clone();
        if self.terms.is_some() {
            sharp.neurons.extend(spare);
            reweigh(&self.problem, &mut sharp, self.terms.as_ref(), lam, 1e-8, job)?;
        }
        Ok(sharp)
    }

    /// That network, and how good it is.
    fn assess(&mut self, goal: Goal, peaks: &[Neuron], job: &Job) -> Result<(Outcome, State)> {
        let sharp = self.sharpened(goal.working_lam(), job)?;
        let (pull, rank) = (&self.state.residual.pull, self.problem.rank());
        let mut height = highest(peaks);
        if rank > 1 && self.problem.has_corners() && !sharp.neurons.is_empty() {
            // Climbing cannot see what is gained by moving a corner less than it was rounded.
            let unseen = FINAL_WIDTH * norm(pull) * (rank as f64 / pull.len() as f64).sqrt();
            height = height.max(goal.working_lam() + unseen);
        }
        Ok((sharp.assess(self.terms.as_ref(), goal.lam, &self.state, height), sharp))
    }
}

/// Gives the neurons their best weights, and drops those that get none.
fn reweigh(
    problem: &Problem,
    state: &mut State,
    terms: Option<&Terms>,
    lam: f64,
    gap: f64,
    job: &Job,
) -> Result<()> {
    let lasso = |state: &mut State| {
        state.residual = weights::solve(problem, &state.squares, &mut state.neurons, lam, job)?;
        Ok(1.0)
    };
    match terms {
        Some(terms) => drop(state.minimize(problem, terms, lam, gap, job, lasso)?),
        None => drop(lasso(state)?),
    }
    state.neurons.retain(|neuron| neuron.weight != 0.0);
    Ok(())
}
