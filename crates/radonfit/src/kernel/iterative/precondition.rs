//! An approximate inverse of `K + lam W⁻¹`, from the sparse inverse `Q` of `K`.
//!
//! If `(W + lam Q) u = W r`, then `u` is the fit to `r`, and its coefficients are both `Q u` and
//! `W (r − u) / lam`. The two magnify an error in `u` differently, so the milder is used.

use std::sync::Arc;

use radonfit_numerics::Job;
use radonfit_numerics::sparse_inverse::{Smoother, SparseInverse};

use super::System;
use crate::Result;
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
        let ((inside, inverse), weights) = (system.inverse(problem, lam, job)?, &problem.basis.weights);
        let lam = lam - inside;
        let light = inverse.precisions().zip(weights).map(|(precision, weight)| lam * precision / weight).fold(0.0, f64::max);
        let heavy = 0.1 * weights.iter().sum::<f64>() / lam;
        let smoother = (light > radonfit_numerics::multipole::knob("LI", 1.0)).then(|| Smoother::new(&inverse, weights.clone(), lam, job)).transpose()?;
        let accuracy = radonfit_numerics::multipole::knob("AC", 0.3) / (1.0 + light.min(heavy)).sqrt();
        if std::env::var_os("TRACE").is_some() { eprintln!("   light {light:.1e} heavy {heavy:.1e}"); }
        Ok(Self { inverse, lam, smoother, is_heavy: heavy < light, accuracy })
    }

    /// About the coefficients that would explain `rest`, which has no polynomial part.
    pub fn apply(&self, basis: &Basis, rest: &[f64], job: &Job) -> Result<Vec<f64>> {
        let fit = self.smoother.as_ref().map(|smoother| smoother.smooth(&self.inverse, rest, self.accuracy, job)).transpose()?;
        let mut coefficients = match fit {
            Some(fit) if self.is_heavy => (0..rest.len()).map(|i| basis.weights[i] * (rest[i] - fit[i]) / self.lam).collect(),
            _ => self.inverse.apply(fit.as_deref().unwrap_or(rest), job)?,
        };
        basis.balance(&mut coefficients);
        Ok(coefficients)
    }
}
