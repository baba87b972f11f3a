//! A weighted least-squares loss with its polynomial projected out.

use faer::Mat;
use radonfit_numerics::dense::{
    add_product, chunks, columns, columns_mut, dot, flatten, product, row_blocks,
};
use radonfit_numerics::{Job, Stopped};

use super::problem::Problem;
use crate::polynomial::Basis;

#[derive(Clone)]
pub struct Squares {
    pub basis: Basis,
    /// Target after target, as are all other values at the points.
    pub values: Vec<f64>,
    /// The share of each polynomial term that a ridge leaves.
    pub shares: Vec<f64>,
    /// The width over which the neurons' corners are rounded.
    pub width: f64,
}

/// The residual of a network, with the polynomial projected out.
#[derive(Clone)]
pub struct Residual {
    /// `2 w_m r_m`: its inner product with a neuron's values is that neuron's correlation.
    pub pull: Vec<f64>,
    pub fitted: Vec<f64>,
    pub loss: f64,
    /// The correlation of the neurons' sum.
    pub aligned: f64,
}

impl Squares {
    /// The problem's own values and weights.
    pub fn of(problem: &Problem) -> Self {
        let mut squares = Self::new(problem.basis.clone(), flatten(problem.sample.values.as_ref()));
        if problem.ridge > 0.0 {
            squares.shares = shares(problem, problem.ridge);
        }
        squares
    }

    pub fn new(basis: Basis, values: Vec<f64>) -> Self {
        Self { shares: vec![1.0; basis.len()], basis, values, width: 0.0 }
    }

    pub fn weights(&self) -> &[f64] {
        &self.basis.weights
    }

    /// The residual of a network that leaves this much of the values.
    pub fn residual(&self, mut rest: Vec<f64>, job: &Job) -> Result<Residual, Stopped> {
        let (basis, len) = (&self.basis, self.weights().len());
        let piece = (200_000 / (basis.len() + 4)).max(len.div_ceil(64));
        let parts =
            job.map(chunks(len, piece), |rows| basis.correlate_rows(columns(&rest, len), rows))?;
        let mut coefficients =
            parts.into_iter().reduce(|total, part| total + part).unwrap_or_else(Mat::new);
        let mut loss = 0.0;
        for column in coefficients.col_iter_mut() {
            for (coefficient, share) in column.iter_mut().zip(&self.shares) {
                loss += share * (1.0 - share) * coefficient.powi(2);
                *coefficient *= share;
            }
        }
        let sum: Vec<f64> = self.values.iter().zip(&rest).map(|(y, r)| y - r).collect();
        job.for_each(row_blocks(columns_mut(&mut rest, len), piece), |(rows, rest)| {
            add_product(rest, -1.0, basis.values.get(rows, ..), coefficients.as_ref());
        })?;
        let mut pull = Vec::with_capacity(rest.len());
        rest.chunks(len).for_each(|rest| {
            pull.extend(rest.iter().zip(self.weights()).map(|(r, w)| 2.0 * w * r))
        });
        let (aligned, loss) = (dot(&pull, &sum), loss + dot(&pull, &rest) / 2.0);
        rest.iter_mut().zip(&self.values).for_each(|(rest, y)| *rest = y - *rest);
        Ok(Residual { aligned, loss, pull, fitted: rest })
    }

    /// The part of a Gram matrix that the polynomial explains, from its terms' inner products with
    /// the columns.
    pub fn explained(&self, products: &Mat<f64>) -> Mat<f64> {
        let shrunk = Mat::from_fn(products.nrows(), products.ncols(), |j, k| {
            self.shares[j] * products[(j, k)]
        });
        product(products.transpose(), shrunk.as_ref())
    }
}

/// What is left of each affine term if the squared slopes cost `ridge` times the total weight.
fn shares(problem: &Problem, ridge: f64) -> Vec<f64> {
    [1.0].into_iter().chain(problem.spreads.iter().map(|s| s * s / (s * s + ridge))).collect()
}

/// Where points are few or nearly in a plane, the largest ridge on an affine skip connection that
/// leave-one-out favours.
pub fn validated_ridge(problem: &Problem) -> Option<f64> {
    let Problem { basis, sample, spreads, .. } = problem;
    let is_determined = problem.len() > 5 * problem.rank() && basis.thinnest > 1e-3;
    if is_determined
        || problem.rank() == 0
        || problem.penalty.null_order != 2
        || sample.terms.is_some()
    {
        return None;
    }
    let full = basis.correlate(sample.values.as_ref());
    let error = |ridge: f64| -> f64 {
        let shares = shares(problem, ridge);
        let at_point = |(i, weight): (usize, &f64)| {
            let terms = || {
                shares.iter().enumerate().map(move |(j, share)| (j, share * basis.values[(i, j)]))
            };
            let fitted = |t| terms().map(|(j, term)| term * full[(j, t)]).sum::<f64>();
            let leverage: f64 = terms().map(|(j, term)| weight * term * basis.values[(i, j)]).sum();
            let squares =
                (0..problem.outputs()).map(|t| (sample.values[(i, t)] - fitted(t)).powi(2));
            weight * squares.sum::<f64>() / (1.0 - leverage).powi(2)
        };
        sample.weights.iter().enumerate().map(at_point).sum()
    };
    let variance = dot(spreads, spreads) / problem.rank() as f64;
    let ridges = (-10..=4).map(|step| variance * 10f64.powf(f64::from(step) / 2.0));
    let errors: Vec<(f64, f64)> = ridges.map(|ridge| (ridge, error(ridge))).collect();
    let least = errors.iter().map(|&(_, error)| error).fold(f64::INFINITY, f64::min);
    errors.into_iter().rfind(|&(_, error)| error <= 1.02 * least).map(|(ridge, _)| ridge)
}
