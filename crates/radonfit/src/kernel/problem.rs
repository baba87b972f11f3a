//! The smoothing system of one operator on one sample, ready to be solved for any lam.

use faer::Mat;
use radonfit_numerics::dense::select_rows;
use radonfit_numerics::{Job, Points};

use super::{dense, line};
use crate::operator::Penalty;
use crate::solver::Settings;
use crate::model::{Function, KernelSum, Remainder, Spline};
use crate::polynomial::Basis;
use crate::select::Trial;
use crate::Result;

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
    method: Method,
}

enum Method {
    /// The polynomial is all that the points determine.
    Polynomial,
    Line,
    Dense(Box<dense::System>),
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
    /// Pairs of `m` and `B_mm`.
    pub inverse_diagonal: Vec<(usize, f64)>,
    pub spline: Option<Spline>,
    pub factor: Option<dense::Factor>,
}

pub struct LeftOut {
    /// The mean square error for each target; empty if no point can be left out.
    pub errors: Vec<f64>,
    pub degrees_of_freedom: f64,
}

/// Whether the solver of linear cost applies.
pub fn is_line(points: &Points, penalty: &Penalty) -> bool {
    points.dim() == 1 && penalty.operator.whole_order().is_some()
}

/// The factor in lam that changes the degrees of freedom about threefold, and at least 10.
pub fn scan_step(penalty: &Penalty, dim: usize) -> f64 {
    3f64.powf(1.0 + (2.0 * penalty.smoothness() - 1.0) / dim.max(1) as f64).max(10.0)
}

impl Problem {
    /// The weights are those of the basis.
    pub fn new(points: &Points, basis: Basis, mut values: Mat<f64>, penalty: &Penalty, settings: Settings, job: &Job) -> Result<Self> {
        let (penalty, is_line) = (penalty.clone(), is_line(points, penalty));
        if is_line {
            line::require_memory(points.len(), values.ncols(), penalty.null_order, settings.budget)?;
        }
        let trend = basis.detrend(values.as_mut());
        let is_polynomial = basis.len() == points.len() || points.dim() == 0;
        if is_polynomial || is_line {
            let method = if is_polynomial { Method::Polynomial } else { Method::Line };
            let order = (0..points.len()).collect();
            return Ok(Self { penalty, points: points.clone(), order, basis, values, trend, method });
        }
        dense::require_memory::<f32>(points.len(), values.ncols(), settings.budget, job)?;
        let operations = Basis::operations(points.len(), basis.len() as f64);
        job.abandonable(operations, &(points.clone(), basis, values), move |(points, basis, values), job| {
            let order = dense::Order::new(points, basis, penalty.smoothness(), settings.seed, job)?;
            let (points, basis) = (points.select(&order.points), basis.reordered(&order.points));
            let values = select_rows(values.as_ref(), &order.points);
            let radial = penalty.radial(penalty.kernel_scale());
            let method = Method::Dense(Box::new(dense::System::new(radial, &points, &basis, &order, settings.budget)));
            Ok(Self { penalty, points, order: order.points, basis, values, trend, method })
        })?
    }

    /// The rows of `matrix`, moved from the solver's order to the one in which they were given.
    pub fn in_given_order(&self, matrix: &Mat<f64>) -> Mat<f64> {
        let mut places = vec![0; self.order.len()];
        self.order.iter().enumerate().for_each(|(place, &given)| places[given] = place);
        select_rows(matrix.as_ref(), &places)
    }

    /// `y − f` for point `i` in the solver's order and target `k`.
    pub fn residual(&self, solution: &Solution, i: usize, k: usize) -> f64 {
        solution.lam * solution.coefficients[(i, k)] / self.basis.weights[i] + solution.misfit[(i, k)]
    }

    /// `y − f` in the given order.
    pub fn residuals(&self, solution: &Solution) -> Mat<f64> {
        let (len, outputs) = self.values.shape();
        self.in_given_order(&Mat::from_fn(len, outputs, |i, k| self.residual(solution, i, k)))
    }

    /// A factor that is good enough to precondition with, if this is a dense problem.
    pub fn rough_factor(&self, lam: f64, job: &Job) -> Result<Option<dense::Factor>> {
        let Method::Dense(system) = &self.method else { return Ok(None) };
        system.rough_factor(self, lam, job).map(Some)
    }

    pub fn is_polynomial(&self) -> bool {
        matches!(self.method, Method::Polynomial)
    }

    pub fn solver_name(&self) -> &'static str {
        if matches!(self.method, Method::Line) { "direct (state space)" } else { "direct" }
    }

    pub fn solve(&self, lam: f64, leave_out: LeaveOut, job: &Job) -> Result<Solution> {
        match &self.method {
            Method::Polynomial => Ok(self.trend_alone(lam)),
            Method::Line => line::solve(self, lam, job),
            Method::Dense(system) => system.solve(self, lam, leave_out, job),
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
            inverse_diagonal: Vec::new(),
            spline: None,
            factor: None,
        }
    }

    /// The weighted length of column `k` of `misfit`, relative to that of the detrended values.
    pub fn relative_size(&self, misfit: &Mat<f64>, k: usize) -> f64 {
        // Values that are a polynomial to this share of their spread leave mostly rounding.
        const LEAST_DETRENDED: f64 = 1e-6;
        let square = |matrix: &Mat<f64>| -> f64 {
            matrix.col_as_slice(k).iter().zip(&self.basis.weights).map(|(v, w)| w * v * v).sum()
        };
        let least = LEAST_DETRENDED.powi(2) * misfit.nrows() as f64;
        let size = (square(misfit) / square(&self.values).max(least)).sqrt();
        if size.is_nan() { f64::INFINITY } else { size }
    }

    /// The points of `solution.inverse_diagonal` that can be left out. A point of leverage 1,
    /// such as the only one of its category, cannot: the rest would not determine the polynomial.
    pub fn removable(&self, solution: &Solution) -> Vec<(usize, f64)> {
        let leverages = self.basis.leverages();
        let removable = |&(i, _): &(usize, f64)| leverages[i] < 1.0 - 1e-8;
        solution.inverse_diagonal.iter().copied().filter(removable).collect()
    }

    pub fn leave_one_out(&self, solution: &Solution) -> LeftOut {
        let (a, weights) = (&solution.coefficients, &self.basis.weights);
        let removable = self.removable(solution);
        let total: f64 = removable.iter().map(|&(i, _)| weights[i]).sum();
        let error = |k: usize| {
            removable.iter().map(|&(i, b)| weights[i] * (a[(i, k)] / b).powi(2)).sum::<f64>()
                / total
        };
        let errors = (0..a.ncols()).filter(|_| total > 0.0).map(error).collect();

        // Against the polynomial's own share, so that a sample gives the limits exactly.
        let (leverages, known) = (self.basis.leverages(), &solution.inverse_diagonal);
        let smoothed: f64 = known.iter().map(|&(i, b)| solution.lam * b / weights[i]).sum();
        let at_most: f64 = known.iter().map(|&(i, _)| 1.0 - leverages[i]).sum();
        let unused = if at_most > 0.0 { (smoothed / at_most).clamp(0.0, 1.0) } else { 0.0 };
        let (len, terms) = (a.nrows() as f64, self.basis.len() as f64);
        LeftOut { errors, degrees_of_freedom: len - unused * (len - terms) }
    }

    /// How a solution fares in validation. One that misses `tol` has failed.
    pub fn trial(&self, solution: &Solution, tol: f64) -> Trial {
        let LeftOut { errors, degrees_of_freedom } = self.leave_one_out(solution);
        let error = errors.iter().sum::<f64>() / errors.len() as f64;
        let error =
            if solution.residual <= tol && error.is_finite() { error } else { f64::INFINITY };
        let (len, terms) = (self.points.len() as f64, self.basis.len() as f64);
        Trial { lam: solution.lam, error, freedom: (degrees_of_freedom - terms) / (len - terms) }
    }

    pub fn into_function(self, solution: Solution) -> Function {
        let polynomial = self.basis.polynomial((&self.trend + &solution.polynomial).as_ref());
        let remainder = match (self.method, solution.spline) {
            (Method::Polynomial, _) => Remainder::Zero,
            (_, Some(spline)) => Remainder::Spline(spline),
            _ => Remainder::KernelSum(KernelSum::new(
                self.penalty, &self.points,
                &solution.coefficients,
            )),
        };
        Function { polynomial, remainder }
    }
}
