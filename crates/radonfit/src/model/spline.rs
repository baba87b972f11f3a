//! A piecewise polynomial in one variable.

use faer::Mat;
use radonfit_numerics::Points;
use serde::{Deserialize, Serialize};

use crate::operator::Penalty;
use crate::{Operator, Parity, Result};

/// Piece 0 lies left of the first knot and is expanded about it. Piece `i + 1` starts at knot `i`
/// and is expanded about that.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Spline {
    /// Ascending.
    pub knots: Vec<f64>,
    /// The degree plus one.
    pub order: usize,
    /// For each output and each piece, the value and the derivatives at its knot.
    pub derivatives: Vec<f64>,
}

/// The Taylor series with these derivatives, at a distance `step` from their point.
#[inline]
pub fn taylor(derivatives: &[f64], step: f64) -> f64 {
    let terms = derivatives.iter().enumerate().rev();
    terms.fold(0.0, |higher, (k, derivative)| derivative + higher * (step / (k + 1) as f64))
}

impl Spline {
    pub fn is_consistent(&self, dim: usize, outputs: usize) -> bool {
        let expected = self.order.checked_mul((self.knots.len() + 1) * outputs);
        dim == 1
            && !self.knots.is_empty()
            && self.order >= 2
            && expected == Some(self.derivatives.len())
    }

    /// The penalty, and one output's coefficients on its kernel at the knots.
    pub fn as_kernel_sum(&self, output: usize, parity: Parity) -> Result<(Penalty, Vec<f64>)> {
        let penalty =
            Penalty::in_dimension(Operator::laplacian((self.order / 2) as f64)?, parity, 1)?;
        let pieces = &self.derivatives[output * (self.knots.len() + 1) * self.order..];
        let highest = |piece: usize| pieces[(piece + 1) * self.order - 1];
        // That derivative of the kernel jumps by this much.
        let jump = 2.0 * libm::tgamma(self.order as f64) * penalty.radial(1.0).value(1.0);
        Ok((penalty, (0..self.knots.len()).map(|i| (highest(i + 1) - highest(i)) / jump).collect()))
    }

    pub fn add(&self, points: &Points, order: usize, result: &mut Mat<f64>) {
        let per_output = (self.knots.len() + 1) * self.order;
        for (i, &x) in points.coordinates().iter().enumerate() {
            let piece = self.knots.partition_point(|&knot| knot <= x);
            let step = x - self.knots[piece.saturating_sub(1)];
            for (k, pieces) in self.derivatives.chunks_exact(per_output).enumerate() {
                let derivatives = &pieces[piece * self.order..][..self.order];
                result[(i, k)] += taylor(&derivatives[order..], step);
            }
        }
    }
}
