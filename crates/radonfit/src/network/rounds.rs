//! The rounds of search, sliding and lasso, and the duality gap on which they stop.

use radonfit_numerics::Job;
use radonfit_numerics::dense::norm;
use rand::SeedableRng;
use rand::rngs::ChaCha8Rng;

use super::line::Line;
use super::problem::{Neuron, Problem, cost};
use super::search::{self, Effort, highest};
use super::slide::slide;
use super::weights::{self, Residual};
use crate::Result;
use crate::budget::Budget;

/// Below this, rounding outweighs the penalty and the lasso would keep every neuron.
pub const LEAST_LAM: f64 = 1e-8;
const MOST_ROUNDS: usize = 200;
const SLIDING_STEPS: usize = 28;

// Widths over which corners are rounded. The points have a root mean square length of 1.
const COLD_WIDTH: f64 = 0.3;
const WARM_WIDTH: f64 = 0.08;
const PATH_WIDTH: f64 = 0.04;
/// Where each descent after the first starts.
const RESTART_WIDTH: f64 = 0.01;
/// Below this, rounds only settle the corners onto data points, and search for nothing.
const SETTLING_WIDTH: f64 = 1e-3;
const FINAL_WIDTH: f64 = 1e-4;

pub struct Solver<'a> {
    problem: &'a Problem,
    pub neurons: Vec<Neuron>,
    residual: Residual,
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
    /// The part of the objective that no function can change.
    pub scatter: f64,
}

impl Goal {
    fn is_met(self, outcome: Outcome, is_cheap: bool) -> bool {
        outcome.gap <= if is_cheap { self.aim } else { self.tol }
    }

    /// The lam that the search and the lasso use. The gap is that of the true one.
    fn working_lam(self) -> f64 {
        self.lam.max(LEAST_LAM)
    }
}

#[derive(Clone, Copy)]
pub struct Outcome {
    pub objective: f64,
    /// The duality gap, relative to the objective.
    pub gap: f64,
    pub rounds: usize,
}

pub fn require_memory(points: usize, neurons: usize, budget: Budget) -> Result<()> {
    let bytes = 4.0 * points as f64 * (neurons + 64) as f64 + 8.0 * 12.0 * (neurons as f64).powi(2);
    budget.require(bytes, || format!("a network of {neurons} neurons on {points} points"))
}

impl<'a> Solver<'a> {
    pub fn new(problem: &'a Problem, seed: u64, budget: Budget) -> Self {
        let residual = Residual::new(problem, problem.values.clone());
        Self {
            problem,
            neurons: Vec::new(),
            residual,
            rng: ChaCha8Rng::seed_from_u64(seed),
            budget,
        }
    }

    /// Before any round: the least lam at which the search finds no neuron worth having.
    pub fn largest_lam(&mut self, job: &Job) -> Result<f64> {
        let peaks = match self.problem.rank() {
            0 | 1 => Line::new(self.problem).peaks(&self.residual.pull),
            _ => self.search(Effort::Round { lam: f64::INFINITY, width: 0.0 }, job)?,
        };
        Ok(highest(&peaks))
    }

    /// Moves to a nearby lam, accurately enough to validate it.
    pub fn follow(&mut self, lam: f64, job: &Job) -> Result<()> {
        if self.problem.rank() <= 1 {
            self.solve(Goal { lam, tol: 1e-4, aim: 1e-4, scatter: 0.0 }, job)?;
        } else {
            // A network that lagged behind the path would make lam look too large.
            for _ in 0..5 {
                if self.round(lam, PATH_WIDTH.min(self.detail()), job)? < 3.0 * lam {
                    break;
                }
            }
        }
        Ok(())
    }

    /// Improves the neurons until the goal is reached, or the rounds are spent.
    pub fn solve(&mut self, goal: Goal, job: &Job) -> Result<Outcome> {
        if self.problem.rank() <= 1 {
            self.solve_on_line(goal, job)
        } else {
            self.anneal(goal, job)
        }
    }

    fn solve_on_line(&mut self, goal: Goal, job: &Job) -> Result<Outcome> {
        let line = Line::new(self.problem);
        let (mut rounds, mut stalls, mut least) = (0, 0, f64::INFINITY);
        loop {
            job.check()?;
            let peaks = line.peaks(&self.residual.pull);
            let outcome = self.assess(goal, &peaks, rounds);
            // Rounding sets a floor under the gap.
            stalls = if outcome.objective < least * (1.0 - 1e-14) { 0 } else { stalls + 1 };
            least = least.min(outcome.objective);
            let is_cheap = self.neurons.len() < 2000;
            if goal.is_met(outcome, is_cheap) || stalls > 2 || rounds == MOST_ROUNDS {
                return Ok(outcome);
            }
            self.residual = line.improve(&mut self.neurons, &peaks, goal.working_lam(), job)?;
            job.advance(0.03);
            rounds += 1;
        }
    }

    /// Descends from round corners to sharp ones, and again while the gap is too wide.
    fn anneal(&mut self, goal: Goal, job: &Job) -> Result<Outcome> {
        self.reweigh(goal.working_lam(), job)?;
        let mut width =
            if self.neurons.is_empty() { COLD_WIDTH } else { WARM_WIDTH.min(self.detail()) };
        let (mut rounds, mut misses) = (0, 0);
        let mut best: Option<(Outcome, Vec<Neuron>)> = None;
        loop {
            let decades = (width / FINAL_WIDTH).log10();
            while width > FINAL_WIDTH {
                // The corners stay round for as long as neurons are clearly missing.
                let shrink: f64 =
                    match self.round(goal.working_lam(), width, job)? / goal.working_lam() {
                        1.15.. => 0.82,
                        1.02.. => 0.78,
                        _ if width > SETTLING_WIDTH => 0.5,
                        _ => 0.3,
                    };
                job.advance(-shrink.log10() / decades);
                (width, rounds) = (width * shrink, rounds + 1);
            }

            let peaks = self.search(Effort::Proof, job)?;
            let latest = self.assess(goal, &peaks, rounds);
            let (outcome, neurons) = match best {
                Some((earlier, neurons)) if earlier.objective < latest.objective => {
                    (Outcome { gap: earlier.gap.min(latest.gap), rounds, ..earlier }, neurons)
                }
                _ => (latest, self.neurons.clone()),
            };
            let work =
                rounds * self.problem.len() * (neurons.len() + 30) * (self.problem.rank() + 10);
            let is_cheap = rounds < 30 && work < 30_000_000;
            if goal.is_met(outcome, is_cheap) || rounds >= MOST_ROUNDS {
                self.neurons = neurons;
                return Ok(outcome);
            }
            best = Some((outcome, neurons));
            job.stage("narrowing the gap");
            self.insert(peaks, goal.working_lam(), 0.0)?;
            self.reweigh(goal.working_lam(), job)?;
            // A near miss is often a few neurons, which the lasso has now taken in.
            misses += 1;
            let is_near = (goal.tol..2.0 * goal.tol).contains(&outcome.gap) && misses % 4 != 0;
            width = if is_near { 0.0 } else { RESTART_WIDTH.min(self.detail() / 2.0) };
        }
    }

    fn detail(&self) -> f64 {
        search::detail(self.problem, &self.neurons)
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
        slide(self.problem, &mut self.neurons, lam, self.residual.loss, width, SLIDING_STEPS, job)?;
        self.reweigh(lam, job)?;
        Ok(height)
    }

    fn search(&mut self, effort: Effort, job: &Job) -> Result<Vec<Neuron>> {
        Ok(search::peaks(
            self.problem,
            &self.residual.pull,
            &self.neurons,
            effort,
            &mut self.rng,
            job,
        )?)
    }

    /// Adds the highest peaks above `lam`, with weights of `gain` times their excess.
    fn insert(&mut self, mut peaks: Vec<Neuron>, lam: f64, gain: f64) -> Result<()> {
        peaks.retain(|peak| peak.weight.abs() > lam);
        peaks.sort_by(|a, b| b.weight.abs().total_cmp(&a.weight.abs()));
        // An optimum needs fewer neurons than there are points.
        let room = (self.problem.len() + 64).saturating_sub(self.neurons.len());
        peaks.truncate(room.min(64 + self.neurons.len() / 4));
        peaks
            .iter_mut()
            .for_each(|peak| peak.weight = gain * (peak.weight - lam.copysign(peak.weight)));
        self.neurons.extend(peaks);
        require_memory(self.problem.len(), self.neurons.len(), self.budget)
    }

    fn reweigh(&mut self, lam: f64, job: &Job) -> Result<()> {
        self.residual = weights::solve(self.problem, &mut self.neurons, lam, job)?;
        Ok(())
    }

    /// The residual, shrunk until no peak exceeds lam, is a point of the dual problem. Its value
    /// bounds the optimum from below if `peaks` holds the highest peak there is.
    fn assess(&self, goal: Goal, peaks: &[Neuron], rounds: usize) -> Outcome {
        let Residual { pull, loss, aligned } = &self.residual;
        let objective = loss + goal.lam * cost(&self.neurons);
        let mut height = highest(peaks);
        if self.problem.rank() > 1 && !self.neurons.is_empty() {
            // Climbing cannot see what is gained by moving a corner less than it was rounded.
            let unseen =
                FINAL_WIDTH * norm(pull) * (self.problem.rank() as f64 / pull.len() as f64).sqrt();
            height = height.max(goal.working_lam() + unseen);
        }
        let shrink = (goal.lam / height).min(1.0);
        // The correlation of the values is 2 loss + aligned, in which no large terms cancel.
        let bound = shrink * (2.0 * loss + aligned) - shrink * shrink * loss;
        // Values that are affine to 1e-6 of their spread leave mostly rounding.
        let size = (objective + goal.scatter).max(1e-12 * self.problem.len() as f64);
        Outcome { objective, gap: ((objective - bound) / size).max(0.0), rounds }
    }
}
