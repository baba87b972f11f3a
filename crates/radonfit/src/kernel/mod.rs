//! `p = 2`: the smoothing system `(K + lam W⁻¹) a + P b = y`, `Pᵀa = 0`.
//!
//! Write `B` for the matrix that takes `y` to `a`. Leaving out point `m` changes its residual to
//! `a_m / B_mm`, so one factorisation gives the leave-one-out error of its lam.
//!
//! Reference: Wahba, *Spline Models for Observational Data* (1990), chapters 1 and 4.

mod bordered;
mod choose_lam;
mod choose_operator;
mod context;
mod dense;
mod iterative;
mod leave_out;
mod line;
mod low_degree;
mod method;
mod newton;
mod posterior;
mod problem;
mod projection;
mod rough;
mod sharp;
mod solver;

use radonfit_numerics::Job;

pub use bordered::Bordered;
pub use choose_operator::{Pilot, choose_penalty};
pub use low_degree::solve_low_degree;
pub use posterior::Posterior;
pub use problem::Problem;
pub use rough::RoughInverse;
pub use solver::KernelSolver;

use crate::inputs::{Prepared, Sample};
use crate::operator::Penalty;
use crate::polynomial::Basis;
use crate::select::Trial;
use crate::solver::{Held, Settings, Solved};
use crate::{Lam, Options, Report, Result};
use choose_lam::Chosen;
use context::Context;
use iterative::HeldOut;
use problem::{LeaveOut, Solution};

/// Solves for the squared loss, and makes every choice by leave-one-out.
pub fn fit(
    prepared: &Prepared,
    options: &Options,
    job: &Job,
) -> Result<(Penalty, Solved, Vec<Trial>)> {
    let context = Context::new(prepared, options, job)?;
    let Chosen { problem, solution, curve, held_out } = choose_operator::choose(&context, job)?;
    let penalty = problem.penalty.clone();
    let held_out = match held_out {
        None if problem.is_iterative() => context.hold_out_pilot(&problem, solution.lam, job)?,
        held_out => held_out,
    };
    let (mut solved, values) =
        (summarise(problem, solution, &prepared.sample), &prepared.sample.values);
    if let Some(HeldOut { points, residuals, .. }) = held_out {
        let entries = points.into_iter().zip(0..).collect();
        solved.held = Held::new(entries, values.ncols(), |point, row: usize, k| {
            values[(point, k)] - residuals[row * values.ncols() + k]
        });
        solved.report.validation = solved
            .held
            .as_ref()
            .map(|held| format!("{} points held out, an eighth at a time", held.points.len()));
    }
    if options.lam == Lam::Auto && solved.held.is_none() {
        solved.report.notes.push("There are too few points to validate lam.".into());
    }
    Ok((penalty, solved, curve))
}

/// Solves with no validation, and with the ridges `lam / stiffness`. Unless those are the sample's
/// weights, the solver must be the direct one.
pub fn solve_stiff(
    sample: &Sample,
    stiffness: &[f64],
    lam: f64,
    penalty: &Penalty,
    settings: Settings,
    job: &Job,
) -> Result<Solved> {
    let basis = Basis::of(sample, penalty.null_order, settings.budget, job)?;
    let mut problem =
        Problem::new(&sample.points, basis, sample.values.clone(), penalty, settings, job)?;
    if stiffness != sample.weights {
        problem.set_stiffness(stiffness);
    }
    let solution = problem.solve_surely(lam, LeaveOut::None, job)?;
    Ok(summarise(problem, solution, sample))
}

fn summarise(problem: Problem, solution: Solution, sample: &Sample) -> Solved {
    let tol = problem.tol();
    let (lam, a) = (solution.lam, &solution.coefficients);
    // The fitted values are K a plus a polynomial, to which a is orthogonal.
    let fitted = |i: usize, k| problem.values[(i, k)] - problem.residual(&solution, i, k);
    let cost = |k| (0..a.nrows()).map(|i| a[(i, k)] * fitted(i, k)).sum::<f64>().max(0.0);
    let cost = (0..a.ncols()).map(cost).collect();

    let left_out = problem.leave_one_out(&solution);
    let validation = match solution.inverse_diagonal.len() {
        count if count == a.nrows() => "leave-one-out".into(),
        count => format!("leave-one-out on {count} of the points"),
    };
    let report = Report {
        solver: solution.method.into(),
        validation: (!left_out.errors.is_empty()).then_some(validation),
        degrees_of_freedom: Some(left_out.degrees_of_freedom),
        iterations: solution.iterations,
        residual: Some(solution.residual),
        tol,
        converged: solution.residual <= tol,
        notes: Vec::from_iter(problem.basis.note()),
        ..Report::default()
    };
    let entries =
        problem.removable(&solution).into_iter().map(|(i, b)| (problem.order[i], (i, b))).collect();
    let held =
        Held::new(entries, a.ncols(), |point, (i, b), k| sample.values[(point, k)] - a[(i, k)] / b);
    let (residuals, posterior) =
        (problem.residuals(&solution), Posterior::new(&problem, &solution));
    Solved {
        held,
        posterior,
        ..Solved::new(lam, problem.into_function(solution), residuals, cost, report)
    }
}
