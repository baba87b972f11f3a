//! The moves that improve a network: search, insertion, sliding and the lasso.
//!
//! Kinks in the loss stall descent as corners do. They are rounded along with them, in an augmented
//! Lagrangian whose multipliers are renewed each round, so that the rounding leaves no bias.

use std::sync::Arc;

use radonfit_numerics::Job;
use rand::SeedableRng;
use rand::rngs::ChaCha8Rng;

use super::problem::{Neuron, Problem, sort_by_size};
use super::search::{self, Effort};
use super::slide::slide;
use super::state::State;
use super::weights;
use crate::Result;
use crate::budget::Budget;
use crate::loss::Terms;
use crate::loss::interior::VIOLATION_TOL;
use crate::solver::Settings;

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

    /// Starts from these neurons.
    pub fn adopt(&mut self, neurons: Vec<Neuron>, job: &Job) -> Result<()> {
        let state = &mut self.state;
        state.residual = weights::residual_of(&self.problem, &state.squares, &neurons, job)?;
        state.neurons = neurons;
        Ok(())
    }

    /// Rounds the kinks a little less from now on.
    pub fn stiffen(&mut self) {
        self.softness = (self.softness * 0.9).max(0.03);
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
        sort_by_size(&mut peaks);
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
    pub fn sharpen(&mut self, lam: f64, job: &Job) -> Result<()> {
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
