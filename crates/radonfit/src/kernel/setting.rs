//! The data and the options of one fit, in the terms that the choices need.

use radonfit_numerics::Job;

use super::problem::{LeaveOut, Problem, Solution, is_line};
use crate::budget::Budget;
use crate::inputs::{Prepared, Sample};
use crate::select::Trial;
use crate::{Choice, Operator, Options, Result};

const DEFAULT_TOL: f64 = 1e-6;

pub struct Setting<'a> {
    pub prepared: &'a Prepared,
    pub options: &'a Options,
    pub tol: f64,
}

impl<'a> Setting<'a> {
    pub fn new(prepared: &'a Prepared, options: &'a Options) -> Self {
        Self { prepared, options, tol: options.tol.unwrap_or(DEFAULT_TOL) }
    }

    pub fn ln_lam_unit(&self, operator: Operator) -> f64 {
        let Prepared { inputs, weight_unit, .. } = self.prepared;
        weight_unit.ln() + operator.ln_kernel_factor(inputs.dim(), inputs.unit)
    }

    /// The user's lam in the sample's units, unless it is to be chosen.
    pub fn fixed_lam(&self, operator: Operator) -> Option<f64> {
        let Choice::Fixed(lam) = self.options.lam else { return None };
        // Long before the cap, the model is its polynomial.
        Some((lam.ln() - self.ln_lam_unit(operator)).exp().min(1e100))
    }

    pub fn budget(&self) -> Budget {
        Budget(self.options.memory_limit)
    }

    pub fn problem(&self, sample: &Sample, operator: Operator, job: &Job) -> Result<Problem> {
        Problem::new(sample, operator, self.options.random_state, self.budget(), job)
    }

    /// The size of the sample on which the choices start. It may be all the points.
    pub fn pilot_len(&self) -> usize {
        let sample = &self.prepared.sample;
        let operator = match self.options.operator {
            Choice::Fixed(operator) => operator,
            Choice::Auto => Operator::CUBIC,
        };
        let wanted =
            if is_line(sample, operator) { 20_000 } else { (sample.len() / 5).clamp(400, 1500) };
        if sample.len() <= wanted * 3 / 2 { sample.len() } else { wanted }
    }

    /// A tolerance that rounding cannot meet must not steer the choice.
    pub fn trial(&self, problem: &Problem, solution: &Solution) -> Trial {
        problem.trial(solution, self.tol.max(DEFAULT_TOL))
    }

    pub fn attempt(&self, problem: &Problem, lam: f64, job: &Job) -> Result<Trial> {
        Ok(self.trial(problem, &problem.solve(lam, LeaveOut::All, job)?))
    }
}
