//! An approximate inverse of `K + lam W⁻¹`, from the sparse inverse `Q` of `K`.
//!
//! If `(W + lam Q) u = W r`, then `u` is the fit to `r`, and its coefficients are both `Q u` and
//! `W (r − u) / lam`. The two magnify an error in `u` differently, so the milder is used.

use std::sync::Arc;

use radonfit_numerics::Job;
use radonfit_numerics::sparse_inverse::{Smoother, SparseInverse};

use super::System;
use crate::Result;
use crate::inputs::quantile;
use crate::kernel::problem::Problem;
use crate::polynomial::Basis;

pub struct Preconditioner {
    inverse: Arc<SparseInverse>,
    lam: f64,
    /// None if lam is too small to matter.
    smoother: Option<Smoother>,
    /// Whether coefficients come from the residual, and how accurate `u` must be.
    is_heavy: bool,
    accuracy: f64,
}

impl Preconditioner {
    pub fn new(system: &System, problem: &Problem, lam: f64, job: &Job) -> Result<Self> {
        let ((inside, inverse), weights) =
            (system.inverse(problem, lam, job)?, &problem.basis.weights);
        let lam = lam - inside;
        let light = inverse
            .precisions()
            .zip(weights)
            .map(|(precision, weight)| lam * precision / weight)
            .fold(0.0, f64::max);
        let heavy = 0.1 * weights.iter().sum::<f64>() / lam;
        let smoother = (light > 1.0)
            .then(|| Smoother::new(&inverse, weights.clone(), lam, job))
            .transpose()?;
        let accuracy = 0.3 / (1.0 + light.min(heavy));
        Ok(Self { inverse, lam, smoother, is_heavy: heavy < light, accuracy })
    }

    /// The error of kernel values that conjugate gradients can bear: errors between the fine points'
    /// columns add up at random, and must stay well below the columns' own energy of 1.
    pub fn bearable_error(&self, weights: &[f64]) -> f64 {
        let damped =
            |(precision, weight): (f64, &f64)| (precision.recip() + self.lam / weight).recip();
        let sample = self
            .inverse
            .precisions()
            .zip(weights)
            .step_by(weights.len().div_ceil(2000))
            .map(damped);
        let typical = quantile(sample.map(|precision| (precision, 1.0)), 0.9).unwrap_or(1.0);
        (0.1 / typical / (weights.len() as f64).sqrt()).min(1e-5)
    }

    /// About the coefficients that would explain `rest`, which has no polynomial part.
    pub fn apply(&self, basis: &Basis, rest: &[f64], job: &Job) -> Result<Vec<f64>> {
        let fit = self
            .smoother
            .as_ref()
            .map(|smoother| smoother.smooth(&self.inverse, rest, self.accuracy, job))
            .transpose()?;
        let mut coefficients = match fit {
            Some(fit) if self.is_heavy => {
                (0..rest.len()).map(|i| basis.weights[i] * (rest[i] - fit[i]) / self.lam).collect()
            }
            _ => self.inverse.apply(fit.as_deref().unwrap_or(rest), job)?,
        };
        basis.balance(&mut coefficients);
        Ok(coefficients)
    }
}
