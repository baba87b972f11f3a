//! The data and the options of one fit, in the terms that the choices need.

use radonfit_numerics::Job;

use super::problem::{LeaveOut, Problem, Solution};
use crate::operator::Penalty;
use crate::polynomial::Basis;
use crate::solver::Settings;
use crate::select::penalty::pilot_len;
use crate::inputs::{Prepared, Sample};
use crate::select::Trial;
use crate::{Choice, Options, Result};

pub const DEFAULT_TOL: f64 = 1e-6;

pub struct Setting<'a> {
    pub prepared: &'a Prepared,
    pub options: &'a Options,
    pub tol: f64,
}

impl<'a> Setting<'a> {
    pub fn new(prepared: &'a Prepared, options: &'a Options) -> Self {
        Self { prepared, options, tol: options.tol.unwrap_or(DEFAULT_TOL) }
    }

    /// The user's lam in the sample's units, unless it is to be chosen.
    pub fn fixed_lam(&self, penalty: &Penalty) -> Option<f64> {
        self.prepared.given_lam(self.options, penalty)
    }

    pub fn problem(&self, sample: &Sample, penalty: &Penalty, job: &Job) -> Result<Problem> {
        let settings = Settings::new(self.options);
        let basis = Basis::of(sample, penalty.null_order, settings.budget, job)?;
        Problem::new(&sample.points, basis, sample.values.clone(), penalty, settings, job)
    }

    /// Whether every operator that may be tried has the solver of linear cost.
    pub fn is_line(&self) -> bool {
        let is_other = matches!(&self.options.operator, Choice::Fixed(o) if o.whole_order().is_none());
        self.prepared.sample.points.dim() == 1 && !is_other
    }

    /// The size of the sample on which the choices start. It may be all the points.
    pub fn pilot_len(&self) -> usize {
        let len = self.prepared.sample.len();
        pilot_len(len, if self.is_line() { 20_000 } else { (len / 5).clamp(400, 1500) })
    }

    /// A tolerance that rounding cannot meet must not steer the choice.
    pub fn trial(&self, problem: &Problem, solution: &Solution) -> Trial {
        problem.trial(solution, self.tol.max(DEFAULT_TOL))
    }

    pub fn attempt(&self, problem: &Problem, lam: f64, job: &Job) -> Result<Trial> {
        Ok(self.trial(problem, &problem.solve(lam, LeaveOut::All, job)?))
    }
}
