//! An approximate inverse of the smoothing system, with which other solvers precondition.

use radonfit_numerics::Job;
use radonfit_numerics::dense::column;

use super::{dense, iterative};
use crate::Result;
use crate::polynomial::Basis;

pub struct RoughInverse {
    pub(super) inverse: Rough,
    /// In the solver's order, which takes the points from these places.
    pub(super) basis: Basis,
    pub(super) order: Vec<usize>,
}

pub(super) enum Rough {
    Dense(dense::Factor),
    Sparse(iterative::Preconditioner),
}

impl RoughInverse {
    /// About the coefficients that would explain `values`, which have no polynomial part.
    pub fn apply(&self, values: &[f64], job: &Job) -> Result<Vec<f64>> {
        let sorted: Vec<f64> = self.order.iter().map(|&i| values[i]).collect();
        let solved = match &self.inverse {
            Rough::Dense(factor) => factor.solve(column(&sorted), job)?.col_as_slice(0).to_vec(),
            Rough::Sparse(preconditioner) => preconditioner.apply(&self.basis, &sorted, job)?,
        };
        let mut coefficients = sorted;
        self.order.iter().zip(solved).for_each(|(&i, value)| coefficients[i] = value);
        Ok(coefficients)
    }
}
