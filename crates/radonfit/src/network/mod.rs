//! `p = 1`: a network of one hidden layer, of the width that minimises the loss plus `lam Σ ‖a_k‖`.
//!
//! The problem is a lasso over all neurons. With the pull `u_m = −w_m ∂E/∂f` and
//! `c(ξ, τ) = Σ u_m ρ(ξ·x_m − τ)`, a network is optimal when `|c| ≤ lam` for every neuron, with
//! equality at its own. Each round inserts neurons that break this, slides all neurons downhill,
//! and solves for the outer weights exactly.
//!
//! Reference: Denoyelle, Duval, Peyré and Soubies, *The sliding Frank–Wolfe algorithm* (2019).

mod climb;
mod descent;
mod goal;
mod line;
mod problem;
mod proof;
mod prune;
mod rounds;
mod search;
mod slide;
mod squares;
mod state;
mod weights;

use std::sync::Arc;

use radonfit_numerics::Job;

use crate::inputs::Sample;
use crate::model::Function;
use crate::operator::Penalty;
use crate::select::folds::Best;
use crate::solver::{Settings, Solved, Solver};
use crate::{Choice, Report, Result};
use descent::Descent;
use goal::{Goal, LEAST_LAM, Outcome};
use line::Line;
use problem::Problem;
use proof::Prover;
use search::highest;
use state::State;

/// The default tolerance, and the gap aimed for, on a line.
const LINE: (f64, f64) = (1e-6, 1e-10);
/// The same under another loss, whose extreme weights cost digits.
const REWEIGHTED: (f64, f64) = (1e-4, 1e-8);
/// The same elsewhere. The gap is of first order in the excess of the highest peak, while
/// the objective's error is of second order, so it is several times that error.
const GENERAL: (f64, f64) = (0.1, 2e-3);

pub struct NetworkSolver {
    problem: Arc<Problem>,
    descent: Descent,
    settings: Settings,
    first_lam: Option<f64>,
    /// Made when a proof is first wanted.
    prover: Option<Prover>,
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
        descent::require_memory(sample.len(), 64, settings.budget)?;
        let mut problem = Problem::new(sample, penalty, settings.budget, job)?;
        if may_shrink {
            problem.ridge = squares::validated_ridge(&problem).unwrap_or(0.0);
        }
        Prover::check(&problem, settings)?;
        Self::of(problem, settings, job)
    }

    fn of(problem: Problem, settings: Settings, job: &Job) -> Result<Self> {
        let problem = Arc::new(problem);
        Ok(Self {
            descent: Descent::new(problem.clone(), settings, job)?,
            problem,
            settings,
            first_lam: None,
            prover: None,
        })
    }

    /// The same problem on a part of the sample.
    fn part(&self, part: &Sample, job: &Job) -> Result<Problem> {
        let mut problem = Problem::new(part, &self.problem.penalty, self.settings.budget, job)?;
        problem.ridge = self.problem.ridge;
        Ok(problem)
    }

    /// The best network that can be found, and whether its gap is proven.
    fn minimise(&mut self, goal: Goal, job: &Job) -> Result<(Outcome, State, bool)> {
        // Walls hold only to a tolerance, so nothing is proven with them.
        let has_walls = self.descent.terms.as_ref().is_some_and(|terms| terms.has_walls());
        if self.prover.is_none() && !has_walls {
            self.prover = Prover::new(&self.problem, self.settings, job)?;
        }
        let Some(prover) = self.prover.as_ref().filter(|_| !has_walls) else {
            let (outcome, state) = self.descent.solve(goal, job)?;
            return Ok((outcome, state, false));
        };
        if self.problem.is_line() {
            let (outcome, state) = self.descent.solve(goal, job)?;
            let proven = state.prove(
                self.descent.terms.as_ref(),
                goal.lam,
                &state,
                highest(&Line::new(&self.problem).peaks(&state.residual.pull)),
            );
            let is_proven = proven.gap <= goal.tol;
            return Ok((
                Outcome { gap: if is_proven { proven.gap } else { outcome.gap }, ..outcome },
                state,
                is_proven,
            ));
        }
        // An exhaustive search narrows the last of the gap faster than sliding does.
        let rough = Goal { tol: goal.tol.max(GENERAL.0), aim: GENERAL.1, ..goal };
        let (estimated, state) = self.descent.solve(rough, job)?;
        Ok(match prover.narrow(&mut self.descent, goal, job)? {
            Some((proven, state)) if proven.gap <= goal.tol.max(estimated.gap) => {
                (Outcome { rounds: estimated.rounds + proven.rounds, ..proven }, state, true)
            }
            _ => (estimated, state, false),
        })
    }

    fn solved(&self, lam: f64, state: &State, report: Report, job: &Job) -> Result<Solved> {
        let (sample, function) = (&self.problem.sample, self.problem.export(state, job)?);
        let residuals = sample.residuals(&function.values(&sample.points, job)?);
        let mut cost = vec![0.0; self.problem.outputs()];
        cost[0] = state.cost();
        Ok(Solved::new(
            lam,
            function,
            residuals,
            cost,
            Report { neurons: Some(state.neurons.len()), ..report },
        ))
    }
}

impl Solver for NetworkSolver {
    fn first_lam(&mut self, job: &Job) -> Result<f64> {
        // The margin allows for a search that fell short. If nothing is left to explain, any lam will do.
        let search = || {
            Descent::new(self.problem.clone(), self.settings, job)?
                .largest_lam(job)
                .map(|lam| if lam > 100.0 * LEAST_LAM { 1.5 * lam } else { 1.0 })
        };
        Ok(*self.first_lam.insert(self.first_lam.map_or_else(search, Ok)?))
    }

    fn step(&self) -> f64 {
        0.6f64.powf((self.problem.penalty.smoothness() / 2.0).max(1.0))
    }

    fn on_part(&self, part: &Sample, seed: u64, job: &Job) -> Result<Box<dyn Solver>> {
        Ok(Box::new(Self::of(self.part(part, job)?, Settings { seed, ..self.settings }, job)?))
    }

    fn learn_from(&mut self, best: &Best, job: &Job) -> Result<()> {
        if self.problem.is_line() {
            return Ok(());
        }
        self.descent.adopt(self.problem.import(best.folds[0].function.as_ref()), job)
    }

    fn starts_from_samples(&self) -> bool {
        !self.problem.is_line()
    }

    fn approach(&mut self, lam: f64, job: &Job) -> Result<Function> {
        self.descent.approach(lam.max(LEAST_LAM), job)?;
        self.problem.export(&self.descent.state, job)
    }

    fn prune(&self, most: Choice<usize>, minimiser: Solved, job: &Job) -> Result<Solved> {
        self.pruned(most, minimiser, job)
    }

    fn follow(&mut self, lam: f64, job: &Job) -> Result<Function> {
        self.descent.follow(lam.max(LEAST_LAM), job)?;
        self.problem.export(&self.descent.state, job)
    }

    fn solve(&mut self, lam: f64, job: &Job) -> Result<Solved> {
        // Where all kinks are walls, any lam gives one solution. This one keeps the pulls moderate.
        let nominal = if self.problem.is_line() { 1e-4 } else { 0.1 };
        let working = if lam == 0.0 { nominal * self.first_lam(job)? } else { lam };
        let terms = self.problem.sample.terms.as_ref();
        self.descent.terms =
            terms.map(|terms| if lam == 0.0 { terms.hardened() } else { terms.clone() });
        let (tol, aim) = match (self.problem.is_line(), terms) {
            (true, None) => LINE,
            (true, Some(_)) => REWEIGHTED,
            (false, _) => GENERAL,
        };
        let tol = self.settings.tol.unwrap_or(tol);
        let (outcome, mut state, is_proven) =
            self.minimise(Goal { lam: working, tol, aim: aim.min(tol) }, job)?;
        weights::drop_redundant(&self.problem, &mut state.neurons, job)?;

        let mut report = Report::of_gap(outcome.gap, outcome.violation, tol);
        report.solver =
            if self.problem.is_line() { "active set" } else { "sliding Frank-Wolfe" }.into();
        (report.iterations, report.certified) = (outcome.rounds, is_proven && report.converged);
        report.notes.extend(self.problem.basis.note());
        if self.problem.ridge > 0.0 {
            report
                .notes
                .push("The data barely determine the skip connection, so it got a ridge.".into());
        }
        if let (Some(Prover::Boxes(nodes)), false) = (&self.prover, is_proven) {
            report.notes.push(format!("Branch and bound did not prove the gap within {nodes} nodes; raise max_nodes, lam or tol."));
        }
        self.solved(lam, &state, report, job)
    }
}
