//! The data and the options of one fit, in the terms that the choices need.

use radonfit_numerics::Job;
use radonfit_numerics::multipole::MAX_DIM;

use super::iterative::HeldOut;
use super::method::{Kind, Shape};
use super::problem::{DEFAULT_TOL, LeaveOut, Problem, Solution};
use crate::inputs::{Prepared, Sample};
use crate::operator::Penalty;
use crate::polynomial::Basis;
use crate::select::penalty::candidates;
use crate::select::pilot::{patches, pilot_len};
use crate::select::{Trial, thinned};
use crate::solver::Settings;
use crate::{Options, Result, Solver};

pub struct Context<'a> {
    pub prepared: &'a Prepared,
    pub options: &'a Options,
    pub tol: f64,
    /// The solver of the first candidate at full size.
    pub kind: Kind,
}

impl<'a> Context<'a> {
    /// Fails if no solver has room.
    pub fn new(prepared: &'a Prepared, options: &'a Options, job: &Job) -> Result<Self> {
        let sample = &prepared.sample;
        let shape = Shape::of(&sample.points, &sample.values);
        let kind = shape.kind(
            candidates(prepared, options, shape.len.min(400))?.first(),
            Settings::new(options),
            job,
        )?;
        Ok(Self { prepared, options, tol: options.tol.unwrap_or(DEFAULT_TOL), kind })
    }

    /// The user's lam in the sample's units, unless it is to be chosen.
    pub fn fixed_lam(&self, penalty: &Penalty) -> Option<f64> {
        self.prepared.given_lam(self.options, penalty)
    }

    /// The problem on the whole sample.
    pub fn problem(&self, penalty: &Penalty, job: &Job) -> Result<Problem> {
        self.pose(&self.prepared.sample, penalty, self.options.solver, job)
    }

    /// A problem on which choices are compared, so all operators must be validated alike.
    pub fn pilot_problem(&self, sample: &Sample, penalty: &Penalty, job: &Job) -> Result<Problem> {
        let method = match self.options.solver {
            _ if self.pilot_is_cut_out() => Solver::Iterative,
            given if given == Solver::Direct || sample.len() == self.prepared.sample.len() => given,
            _ => Solver::Auto,
        };
        self.pose(sample, penalty, method, job)
    }

    fn pose(
        &self,
        sample: &Sample,
        penalty: &Penalty,
        method: Solver,
        job: &Job,
    ) -> Result<Problem> {
        let settings = Settings { method, ..Settings::new(self.options) };
        let basis = Basis::of(sample, penalty.null_order, settings.budget, job)?;
        Problem::new(&sample.points, basis, sample.values.clone(), penalty, settings, job)
    }

    /// Large sets of coordinates are judged on patches, which show the detail that a thinned sample
    /// would take for noise.
    pub fn pilot_is_cut_out(&self) -> bool {
        self.kind == Kind::Iterative && self.prepared.sample.points.dim() <= MAX_DIM
    }

    /// The size of the sample on which the choices start. It may be all the points.
    pub fn pilot_len(&self) -> usize {
        let len = self.prepared.sample.len();
        let wanted = match self.kind {
            Kind::Line => 20_000,
            _ if self.pilot_is_cut_out() => 6000,
            _ => (len / 5).clamp(400, 1500),
        };
        pilot_len(len, wanted)
    }

    /// The ascending indices of the pilot sample.
    pub fn pilot(&self) -> Vec<usize> {
        let (sample, seed) = (&self.prepared.sample, self.options.random_state);
        match self.pilot_is_cut_out() && self.pilot_len() < sample.len() {
            true => patches(&sample.points, self.pilot_len(), seed),
            false => thinned(sample.len(), self.pilot_len(), seed),
        }
    }

    /// Validates a given lam for an iterative problem: on the pilot, where that shows the same detail.
    pub fn hold_out_pilot(
        &self,
        problem: &Problem,
        lam: f64,
        job: &Job,
    ) -> Result<Option<HeldOut>> {
        const WANTED: usize = 500;
        job.stage("validating");
        let sample = &self.prepared.sample;
        if !self.pilot_is_cut_out() || self.pilot_len() == sample.len() {
            return problem.hold_out(lam, WANTED, job);
        }
        let places = patches(&sample.points, 8 * WANTED, self.options.random_state);
        let held_out = self
            .pilot_problem(&sample.select(&places), &problem.penalty, job)?
            .hold_out(lam, WANTED, job)?;
        Ok(held_out
            .map(|own| HeldOut { points: own.points.iter().map(|&i| places[i]).collect(), ..own }))
    }

    /// A tolerance that rounding cannot meet must not steer the choice.
    pub fn trial(&self, problem: &Problem, solution: &Solution) -> Trial {
        problem.trial(solution, self.tol.max(DEFAULT_TOL))
    }

    /// Validates `lam`. An iterative problem holds out about `wanted` points, and returns them too.
    pub fn attempt(
        &self,
        problem: &Problem,
        lam: f64,
        wanted: usize,
        job: &Job,
    ) -> Result<(Trial, Option<HeldOut>)> {
        let Some(held_out) = problem.hold_out(lam, wanted, job)? else {
            return Ok((self.trial(problem, &problem.solve(lam, LeaveOut::All, job)?), None));
        };
        let at_full_size = held_out.rounding
            * (self.prepared.sample.len() as f64 / problem.points.len() as f64).sqrt();
        let error = held_out.errors.iter().sum::<f64>() / held_out.errors.len() as f64;
        let is_solvable = at_full_size <= self.tol.max(DEFAULT_TOL) && error.is_finite();
        Ok((
            Trial {
                lam,
                error: if is_solvable { error } else { f64::INFINITY },
                freedom: held_out.freedom,
            },
            Some(held_out),
        ))
    }
}
