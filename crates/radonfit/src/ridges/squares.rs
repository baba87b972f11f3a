//! The weighted least-squares problem that the dual solves.

use faer::{ColMut, Mat};

use crate::polynomial::Basis;

/// `Σ w (target − f)² + lam ‖L_R f‖^p`, with the weights of the basis.
pub struct Squares<'a> {
    pub basis: &'a Basis,
    pub targets: &'a [f64],
    pub lam: f64,
}

impl Squares<'_> {
    /// Subtracts the least-squares polynomial, and returns its coefficients.
    pub fn detrend(&self, values: &mut [f64]) -> Mat<f64> {
        self.basis.detrend(ColMut::from_slice_mut(values).as_mat_mut())
    }

    /// `√2w` for each point.
    pub fn roots(&self) -> Vec<f64> {
        self.basis.weights.iter().map(|weight| (2.0 * weight).sqrt()).collect()
    }

    /// The residuals that a pull stands for.
    pub fn residuals(&self, pull: &[f64]) -> Vec<f64> {
        pull.iter().zip(&self.basis.weights).map(|(pull, weight)| pull / (2.0 * weight)).collect()
    }

    /// The pull of the bare polynomial.
    pub fn first_pull(&self) -> Vec<f64> {
        let mut pull = self.targets.to_vec();
        self.detrend(&mut pull);
        // What only rounding left is not orthogonal to the polynomials, and must not be magnified.
        let factor = if self.basis.square(&pull) > 1e-26 * self.basis.square(self.targets) {
            2.0
        } else {
            0.0
        };
        pull.iter_mut()
            .zip(&self.basis.weights)
            .for_each(|(pull, weight)| *pull *= factor * weight);
        pull
    }
}
