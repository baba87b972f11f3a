//! `p = 1`: a ReLU network with a skip connection, of the width that minimises
//! `Σ w_m r_m² + lam Σ |a_k|`.
//!
//! The problem is a lasso over all neurons. With `c(ξ, τ) = 2 Σ w_m r_m ρ(ξ·x_m − τ)`, a network
//! is optimal when `|c| ≤ lam` for every neuron, with equality at its own. Each round inserts
//! neurons that break this, slides all neurons downhill, and solves for the outer weights exactly.
//!
//! Reference: Denoyelle, Duval, Peyré and Soubies, *The sliding Frank–Wolfe algorithm* (2019).

mod line;
mod path;
mod problem;
mod rounds;
mod search;
mod slide;
mod weights;

use radonfit_numerics::Job;

use crate::budget::Budget;
use crate::fit::Solved;
use crate::inputs::Prepared;
use crate::model::Remainder;
use crate::{Choice, Error, Operator, Options, Report, Result};
use problem::Problem;
use rounds::{Goal, Solver};

/// The default tolerance, and the gap aimed for, where the search is exhaustive.
const PROVEN: (f64, f64) = (1e-6, 1e-10);
/// The same where it is not. The gap is of first order in the excess of the highest peak, while
/// the objective's error is of second order, so it is several times that error.
const ESTIMATED: (f64, f64) = (0.1, 2e-3);

pub fn fit(prepared: &Prepared, options: &Options, job: &Job) -> Result<Solved> {
    let Prepared { sample, targets, .. } = prepared;
    if targets.len() > 1 {
        let message = format!(
            "p = 1 takes one target, not {}; fit each in turn, or use p = 2",
            targets.len()
        );
        return Err(Error::Shape(message));
    }
    let (budget, seed) = (Budget(options.memory_limit), options.random_state);
    // Room for the first neurons, so that hopeless cases are refused at once.
    rounds::require_memory(sample.len(), 64, budget)?;
    let ln_lam_unit = prepared.weight_unit.ln() + targets[0].unit.ln() + prepared.inputs.unit.ln();
    let mut problem = Problem::new(sample, budget, job)?;
    let mut notes = Vec::from_iter(problem.basis.note());

    let choice = match options.lam {
        Choice::Fixed(lam) => {
            path::Choice::given((lam.ln() - ln_lam_unit).exp().clamp(1e-100, 1e100))
        }
        Choice::Auto => {
            if let Some(ridge) = problem.validated_ridge() {
                problem.set_ridge(ridge);
                let note = "The data barely determine the skip connection, so it got a ridge.";
                notes.push(note.into());
            }
            path::choose(sample, &problem, seed, budget, job)?
        }
    };

    job.stage("fitting the network");
    let certified = problem.rank() <= 1;
    let (tol, aim) = if certified { PROVEN } else { ESTIMATED };
    let tol = options.tol.unwrap_or(tol);
    let goal = Goal { lam: choice.lam, tol, aim: aim.min(tol), scatter: prepared.scatter[0] };
    let mut solver = Solver::new(&problem, seed, budget);
    if !certified {
        solver.neurons = problem.import(&choice.start);
    }
    let outcome = solver.solve(goal, job)?;

    let report = Report {
        solver: if certified { "active set" } else { "sliding Frank-Wolfe" }.into(),
        validation: choice.method,
        neurons: Some(solver.neurons.len()),
        iterations: outcome.rounds,
        gap: Some(outcome.gap),
        certified,
        tol,
        converged: outcome.gap <= tol,
        notes,
        ..Report::default()
    };
    let fitted = problem.export(&solver.neurons);
    Ok(Solved {
        operator: Operator::RELU,
        loss: vec![fitted.squared_error(sample)],
        penalty: vec![problem::cost(&solver.neurons)],
        polynomial: fitted.polynomial,
        remainder: Remainder::Network(fitted.network),
        lam: choice.lam,
        ln_lam_unit,
        curve: choice.curve,
        validation: Vec::from_iter(choice.error),
        report,
    })
}
