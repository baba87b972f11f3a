//! `p = 2`: the smoothing system `(K + lam W⁻¹) a + P b = y`, `Pᵀa = 0`.
//!
//! Write `B` for the matrix that takes `y` to `a`. Leaving out point `m` changes its residual to
//! `a_m / B_mm`, so one factorisation gives the leave-one-out error of its lam.
//!
//! Reference: Wahba, *Spline Models for Observational Data* (1990), chapters 1 and 4.

mod choose_lam;
mod choose_operator;
mod dense;
mod line;
mod problem;
mod setting;

use radonfit_numerics::Job;

use crate::fit::Solved;
use crate::inputs::Prepared;
use crate::{Choice, Options, Report, Result};
use choose_lam::Chosen;
use setting::Setting;

pub fn fit(prepared: &Prepared, options: &Options, job: &Job) -> Result<Solved> {
    let setting = Setting::new(prepared, options);
    let Chosen { problem, solution, curve } = choose_operator::choose(&setting, job)?;
    let operator = problem.operator;
    let (lam, a) = (solution.lam, &solution.coefficients);
    let weights = &problem.basis.weights;

    let (mut loss, mut penalty) = (vec![0.0; a.ncols()], vec![0.0; a.ncols()]);
    for k in 0..a.ncols() {
        for i in 0..a.nrows() {
            let residual = lam * a[(i, k)] / weights[i] + solution.misfit[(i, k)];
            loss[k] += weights[i] * residual * residual;
            // The fitted values are K a plus a polynomial, to which a is orthogonal.
            penalty[k] += a[(i, k)] * (problem.values[(i, k)] - residual);
        }
        penalty[k] = penalty[k].max(0.0);
    }

    let left_out = problem.leave_one_out(&solution);
    let mut notes = Vec::from_iter(problem.basis.note());
    if options.lam == Choice::Auto && left_out.errors.is_empty() {
        notes.push("There are too few points to validate lam.".into());
    }
    let validation = match solution.inverse_diagonal.len() {
        count if count == a.nrows() => "leave-one-out".into(),
        count => format!("leave-one-out on {count} of the points"),
    };
    let report = Report {
        solver: problem.solver_name().into(),
        validation: (!left_out.errors.is_empty()).then_some(validation),
        degrees_of_freedom: Some(left_out.degrees_of_freedom),
        iterations: solution.iterations,
        residual: Some(solution.residual),
        tol: setting.tol,
        converged: solution.residual <= setting.tol,
        notes,
        ..Report::default()
    };
    let (polynomial, remainder) = problem.into_model(solution);
    Ok(Solved {
        operator,
        polynomial,
        remainder,
        lam,
        ln_lam_unit: setting.ln_lam_unit(operator),
        curve,
        loss,
        penalty,
        validation: left_out.errors,
        report,
    })
}
