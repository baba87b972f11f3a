//! The smoothing system of one operator on one sample, ready to be solved for any lam.

use std::sync::Arc;

use faer::Mat;
use radonfit_numerics::dense::select_rows;
use radonfit_numerics::{Job, Points};

use super::method::{Kind, Shape};
use super::rough::{Rough, RoughInverse};
use super::{dense, iterative, line};
use crate::Result;
use crate::model::{Function, KernelSum, Remainder, Spline};
use crate::operator::Penalty;
use crate::polynomial::Basis;
use crate::solver::Settings;

pub const DEFAULT_TOL: f64 = 1e-6;

pub struct Problem {
    pub penalty: Penalty,
    /// In the order that the solver wants.
    pub points: Points,
    /// For each of them, its place among the points as they were given.
    pub order: Vec<usize>,
    pub basis: Basis,
    /// The values less their least-squares polynomial, whose coefficients are `trend`.
    pub values: Mat<f64>,
    trend: Mat<f64>,
    stiffness: Option<Vec<f64>>,
    settings: Settings,
    method: Method,
}

enum Method {
    /// The polynomial is all that the points determine.
    Polynomial,
    Line,
    Dense(Box<dense::System>),
    Iterative(Box<iterative::System>),
}

/// For which points a solve finds `B_mm`.
#[derive(Clone, Copy, PartialEq)]
pub enum LeaveOut {
    All,
    /// A random sample, where all would double the cost.
    Some,
    None,
}

pub struct Solution {
    pub lam: f64,
    /// `a`, a column for each target.
    pub coefficients: Mat<f64>,
    /// `b`, for the detrended values.
    pub polynomial: Mat<f64>,
    /// `y − (K + lam W⁻¹) a − P b`, and its size relative to `y` for the worst target.
    pub misfit: Mat<f64>,
    pub residual: f64,
    pub iterations: usize,
    pub method: &'static str,
    /// The degrees of freedom, where they do not follow from `inverse_diagonal`.
    pub freedom: Option<f64>,
    /// Pairs of `m` and `B_mm`.
    pub inverse_diagonal: Vec<(usize, f64)>,
    pub spline: Option<Spline>,
    pub factor: Option<dense::Factor>,
}

/// The factor in lam that changes the degrees of freedom about threefold, and at least 10.
pub fn scan_step(penalty: &Penalty, dim: usize) -> f64 {
    3f64.powf(1.0 + (2.0 * penalty.smoothness() - 1.0) / dim.max(1) as f64).max(10.0)
}

impl Problem {
    /// The weights are those of the basis.
    pub fn new(
        points: &Points,
        basis: Basis,
        mut values: Mat<f64>,
        penalty: &Penalty,
        settings: Settings,
        job: &Job,
    ) -> Result<Self> {
        let shape = Shape::of(points, &values);
        let is_polynomial = basis.len() == shape.len || shape.dim == 0;
        let (kind, penalty) = (shape.kind(penalty, settings, job)?, penalty.clone());
        if kind == Kind::Line {
            line::require_memory(shape.len, shape.outputs, penalty.null_order, settings.budget)?;
        }
        let trend = basis.detrend(values.as_mut());
        let given = Self {
            penalty,
            points: points.clone(),
            order: Vec::new(),
            basis,
            values,
            trend,
            stiffness: None,
            settings,
            method: Method::Polynomial,
        };
        let in_order = || (0..shape.len).collect();
        match kind {
            _ if is_polynomial => Ok(Self { order: in_order(), ..given }),
            Kind::Line => Ok(Self { order: in_order(), method: Method::Line, ..given }),
            Kind::Iterative => {
                let (system, order) =
                    iterative::System::new(points, &given.basis, &given.penalty, settings, job)?;
                Ok(Self { method: Method::Iterative(Box::new(system)), ..given.reordered(order) })
            }
            Kind::Dense => {
                let operations = Basis::operations(shape.len, given.basis.len() as f64);
                job.abandonable(operations, &Arc::new(given), |given, job| given.dense(job))?
            }
        }
    }

    fn reordered(&self, order: Vec<usize>) -> Self {
        Self {
            penalty: self.penalty.clone(),
            points: self.points.select(&order),
            basis: self.basis.reordered(&order),
            values: select_rows(self.values.as_ref(), &order),
            order: order.iter().map(|&place| *self.order.get(place).unwrap_or(&place)).collect(),
            trend: self.trend.clone(),
            stiffness: None,
            settings: self.settings,
            method: Method::Polynomial,
        }
    }

    /// The same problem for the dense solver.
    fn dense(&self, job: &Job) -> Result<Self> {
        let Self { penalty, settings, .. } = self;
        let order =
            dense::Order::new(&self.points, &self.basis, penalty.smoothness(), settings.seed, job)?;
        let problem = self.reordered(order.points.clone());
        let radial = penalty.radial(penalty.kernel_scale());
        let system =
            dense::System::new(radial, &problem.points, &problem.basis, &order, settings.budget);
        Ok(Self { method: Method::Dense(Box::new(system)), ..problem })
    }

    /// Solves to the tolerance, by the dense solver if iterating does not get there. The problem
    /// then changes to that solver's order.
    pub fn solve_surely(&mut self, lam: f64, leave_out: LeaveOut, job: &Job) -> Result<Solution> {
        let solution = Solution { factor: None, ..self.solve(lam, leave_out, job)? };
        let shape = Shape::of(&self.points, &self.values);
        if !self.is_iterative()
            || solution.residual <= self.tol()
            || !shape.can_be_rescued(self.settings, job)
        {
            return Ok(solution);
        }
        job.stage("solving directly");
        *self = self.dense(job)?;
        self.solve_surely(lam, leave_out, job)
    }

    /// For each point, lam over its ridge. That is its weight, unless it was set; and may be infinite.
    pub fn stiffness(&self) -> &[f64] {
        self.stiffness.as_ref().unwrap_or(&self.basis.weights)
    }

    /// Sets that, in the given order of the points, for a direct solver.
    pub fn set_stiffness(&mut self, given: &[f64]) {
        self.stiffness = Some(self.order.iter().map(|&i| given[i]).collect());
    }

    pub fn tol(&self) -> f64 {
        self.settings.tol.unwrap_or(DEFAULT_TOL)
    }

    pub fn is_iterative(&self) -> bool {
        matches!(self.method, Method::Iterative(_))
    }

    /// If the problem is iterative, a lam from which its validation error falls towards the least.
    pub fn natural_lam(&self, job: &Job) -> Result<Option<f64>> {
        let Method::Iterative(system) = &self.method else { return Ok(None) };
        system.natural_lam(self, job).map(Some)
    }

    /// If the problem is iterative, how `lam` does on about `wanted` held-out points.
    pub fn hold_out(
        &self,
        lam: f64,
        wanted: usize,
        job: &Job,
    ) -> Result<Option<iterative::HeldOut>> {
        let Method::Iterative(system) = &self.method else { return Ok(None) };
        // Held-out points would be left undetermined by no smoothing at all.
        system.hold_out(self, lam.max(1e-30), wanted, job).map(Some)
    }

    /// The rows of `matrix`, moved from the solver's order to the one in which they were given.
    pub fn in_given_order(&self, matrix: &Mat<f64>) -> Mat<f64> {
        let mut places = vec![0; self.order.len()];
        self.order.iter().enumerate().for_each(|(place, &given)| places[given] = place);
        select_rows(matrix.as_ref(), &places)
    }

    /// `y − f` for point `i` in the solver's order and target `k`.
    pub fn residual(&self, solution: &Solution, i: usize, k: usize) -> f64 {
        solution.lam * solution.coefficients[(i, k)] / self.stiffness()[i] + solution.misfit[(i, k)]
    }

    /// `y − f` in the given order.
    pub fn residuals(&self, solution: &Solution) -> Mat<f64> {
        let (len, outputs) = self.values.shape();
        self.in_given_order(&Mat::from_fn(len, outputs, |i, k| self.residual(solution, i, k)))
    }

    /// An inverse that is good enough to precondition with, unless the problem is trivial.
    pub fn into_rough_inverse(self, lam: f64, job: &Job) -> Result<Option<RoughInverse>> {
        let inverse = match &self.method {
            Method::Dense(system) => Rough::Dense(system.rough_factor(&self, lam, job)?),
            Method::Iterative(system) => {
                Rough::Sparse(iterative::Preconditioner::new(system, &self, lam, job)?)
            }
            Method::Polynomial | Method::Line => return Ok(None),
        };
        Ok(Some(RoughInverse { inverse, basis: self.basis, order: self.order }))
    }

    /// The same problem for the dense solver, and its factor in double precision.
    pub fn factorised(self, lam: f64, job: &Job) -> Result<(Self, dense::Factor)> {
        let Method::Dense(system) = &self.method else {
            return self.dense(job)?.factorised(lam, job);
        };
        let factor = system.double_factor(&self, lam, job, 1.0)?;
        Ok((self, factor))
    }

    /// The posterior variances at these points, given [`Self::factorised`].
    pub fn variances(
        &self,
        factor: &dense::Factor,
        lam: f64,
        points: &Points,
        job: &Job,
    ) -> Result<Vec<f64>> {
        let Method::Dense(system) = &self.method else {
            unreachable!("only a dense problem has a factor")
        };
        Ok(system.variances(self, factor, lam, points, job)?)
    }

    pub fn is_polynomial(&self) -> bool {
        matches!(self.method, Method::Polynomial)
    }

    pub fn solve(&self, lam: f64, leave_out: LeaveOut, job: &Job) -> Result<Solution> {
        match &self.method {
            Method::Polynomial => Ok(self.trend_alone(lam)),
            Method::Line => line::solve(self, lam, job),
            Method::Dense(system) => system.solve(self, lam, leave_out, job),
            Method::Iterative(system) => system.solve(self, lam, self.tol(), job),
        }
    }

    /// The start from which solvers fill in a solution.
    pub fn trend_alone(&self, lam: f64) -> Solution {
        let (len, outputs) = self.values.shape();
        Solution {
            lam,
            coefficients: Mat::zeros(len, outputs),
            polynomial: Mat::zeros(self.basis.len(), outputs),
            misfit: self.values.clone(),
            residual: 0.0,
            iterations: 0,
            method: "direct",
            freedom: None,
            inverse_diagonal: Vec::new(),
            spline: None,
            factor: None,
        }
    }

    /// The weighted length of column `k` of `misfit`, relative to that of the detrended values.
    pub fn relative_size(&self, misfit: &Mat<f64>, k: usize) -> f64 {
        // Values that are a polynomial to this share of their spread leave mostly rounding.
        const LEAST_DETRENDED: f64 = 1e-6;
        let square = |matrix: &Mat<f64>| self.basis.square(matrix.col_as_slice(k));
        let least = LEAST_DETRENDED.powi(2) * misfit.nrows() as f64;
        let size = (square(misfit) / square(&self.values).max(least)).sqrt();
        if size.is_nan() { f64::INFINITY } else { size }
    }

    pub fn into_function(self, solution: Solution) -> Function {
        let polynomial = self.basis.polynomial((&self.trend + &solution.polynomial).as_ref());
        let remainder = match (self.method, solution.spline) {
            (Method::Polynomial, _) => Remainder::Zero,
            (_, Some(spline)) => Remainder::Spline(spline),
            _ => Remainder::KernelSum(KernelSum::new(
                self.penalty,
                &self.points,
                &solution.coefficients,
                solution.residual,
            )),
        };
        Function { polynomial, remainder }
    }
}
