//! `p = 1`: a network of one hidden layer, of the width that minimises the loss plus `lam Σ |a_k|`.
//!
//! The problem is a lasso over all neurons. With the pull `u_m = −w_m ∂E/∂f` and
//! `c(ξ, τ) = Σ u_m ρ(ξ·x_m − τ)`, a network is optimal when `|c| ≤ lam` for every neuron, with
//! equality at its own. Each round inserts neurons that break this, slides all neurons downhill,
//! and solves for the outer weights exactly.
//!
//! Reference: Denoyelle, Duval, Peyré and Soubies, *The sliding Frank–Wolfe algorithm* (2019).

mod climb;
mod line;
mod problem;
mod rounds;
mod search;
mod slide;
mod squares;
mod state;
mod weights;

use std::sync::Arc;

use radonfit_numerics::Job;

use crate::inputs::Sample;
use crate::model::{Function, Remainder};
use crate::operator::Penalty;
use crate::select::folds::Best;
use crate::solver::{Settings, Solved, Solver};
use crate::{Report, Result};
use problem::Problem;
use rounds::{Descent, Goal, LEAST_LAM};

/// The default tolerance, and the gap aimed for, where the search is exhaustive.
const EXHAUSTIVE: (f64, f64) = (1e-6, 1e-10);
/// The same under another loss, whose extreme weights cost digits.
const REWEIGHTED: (f64, f64) = (1e-4, 1e-8);
/// The same where it is not exhaustive. The gap is of first order in the excess of the highest peak, while
/// the objective's error is of second order, so it is several times that error.
const ESTIMATED: (f64, f64) = (0.1, 2e-3);

pub struct NetworkSolver {
    problem: Arc<Problem>,
    descent: Descent,
    settings: Settings,
    first_lam: Option<f64>,
}

impl NetworkSolver {
    pub fn new(
        sample: &Sample,
        penalty: &Penalty,
        settings: Settings,
        may_shrink: bool,
        job: &Job,
    ) -> Result<Self> {
        // Room for the first neurons, so that hopeless cases are refused at once.
        rounds::require_memory(sample.len(), 64, settings.budget)?;
        let mut problem = Problem::new(sample, penalty, settings.budget, job)?;
        if may_shrink {
            problem.ridge = squares::validated_ridge(&problem).unwrap_or(0.0);
        }
        Ok(Self::of(problem, settings))
    }

    fn of(problem: Problem, settings: Settings) -> Self {
        let problem = Arc::new(problem);
        Self {
            descent: Descent::new(problem.clone(), settings),
            problem,
            settings,
            first_lam: None,
        }
    }
}

impl Solver for NetworkSolver {
    fn first_lam(&mut self, job: &Job) -> Result<f64> {
        // The margin allows for a search that fell short. If nothing is left to explain, any lam will do.
        let search = || {
            Descent::new(self.problem.clone(), self.settings)
                .largest_lam(job)
                .map(|lam| if lam > 100.0 * LEAST_LAM { 1.5 * lam } else { 1.0 })
        };
        Ok(*self.first_lam.insert(self.first_lam.map_or_else(search, Ok)?))
    }

    fn step(&self) -> f64 {
        0.6f64.powf((self.problem.penalty.smoothness() / 2.0).max(1.0))
    }

    fn on_part(&self, part: &Sample, seed: u64, job: &Job) -> Result<Box<dyn Solver>> {
        let mut problem = Problem::new(part, &self.problem.penalty, self.settings.budget, job)?;
        problem.ridge = self.problem.ridge;
        Ok(Box::new(Self::of(problem, Settings { seed, ..self.settings })))
    }

    fn learn_from(&mut self, best: &Best) {
        if let (Remainder::Network(network), false) =
            (&best.function.remainder, self.problem.is_exhaustive())
        {
            self.descent.state.neurons = self.problem.import(network);
        }
    }

    fn follow(&mut self, lam: f64, job: &Job) -> Result<Function> {
        self.descent.follow(lam.max(LEAST_LAM), job)?;
        self.problem.export(&self.descent.state, job)
    }

    fn solve(&mut self, lam: f64, job: &Job) -> Result<Solved> {
        // Where all kinks are walls, any lam gives one solution. This one keeps the pulls moderate.
        let nominal = if self.problem.is_exhaustive() { 1e-4 } else { 0.1 };
        let working = if lam == 0.0 { nominal * self.first_lam(job)? } else { lam };
        let Problem { sample, basis, ridge, .. } = &*self.problem;
        self.descent.terms = sample
            .terms
            .as_ref()
            .map(|terms| if lam == 0.0 { terms.hardened() } else { terms.clone() });
        let is_exhaustive = self.problem.is_exhaustive();
        let (tol, aim) = match (is_exhaustive, &sample.terms) {
            (true, None) => EXHAUSTIVE,
            (true, Some(_)) => REWEIGHTED,
            (false, _) => ESTIMATED,
        };
        let tol = self.settings.tol.unwrap_or(tol);
        let (outcome, mut state) =
            self.descent.solve(Goal { lam: working, tol, aim: aim.min(tol) }, job)?;

        weights::drop_redundant(&self.problem, &mut state.neurons, job)?;

        let shrunk = "The data barely determine the skip connection, so it got a ridge.";
        let report = Report {
            solver: if is_exhaustive { "active set" } else { "sliding Frank-Wolfe" }.into(),
            neurons: Some(state.neurons.len()),
            iterations: outcome.rounds,
            certified: is_exhaustive && sample.terms.is_none(),
            notes: basis.note().into_iter().chain((*ridge > 0.0).then(|| shrunk.into())).collect(),
            ..Report::of_gap(outcome.gap, outcome.violation, tol)
        };
        let function = self.problem.export(&state, job)?;
        let residuals = sample.residuals(&function.values(&sample.points, job)?);
        Ok(Solved {
            lam,
            function,
            residuals,
            cost: vec![state.cost()],
            validation: Vec::new(),
            report,
        })
    }
}
