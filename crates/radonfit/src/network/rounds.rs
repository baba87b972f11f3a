//! The schedule of rounds: from round corners to sharp ones, until the gap is small.

use radonfit_numerics::Job;
use radonfit_numerics::dense::norm;

use super::descent::Descent;
use super::goal::{Goal, Outcome};
use super::line::Line;
use super::problem::Neuron;
use super::search::{self, Effort, highest};
use super::state::State;
use crate::Result;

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

impl Descent {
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
                self.stiffen();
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

    /// The [sharpened](Self::sharpened) network, and how good it is.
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
