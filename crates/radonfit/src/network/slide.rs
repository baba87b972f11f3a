//! Moves all neurons downhill at once, with their corners rounded.
//!
//! Plain descent stalls where corners meet data points. A neuron's variables are its plane times
//! `√|a|`, with the sign of `a` fixed, so that a neuron can vanish smoothly.

use radonfit_numerics::dense::{add_scaled, dot, norm};
use radonfit_numerics::lbfgs::{Objective, minimize};
use radonfit_numerics::ridges::RidgeBank;
use radonfit_numerics::{Job, Stopped};

use super::problem::{Neuron, Problem};
use super::weights::Residual;

struct Sliding<'a> {
    problem: &'a Problem,
    bank: RidgeBank<'a>,
    signs: Vec<f64>,
    lam: f64,
    /// The reciprocals of an estimate of the Hessian's diagonal.
    scales: Vec<f64>,
    job: &'a Job,
}

/// Slides `neurons` for at most `steps`, with corners rounded over `width`.
pub fn slide(
    problem: &Problem,
    neurons: &mut Vec<Neuron>,
    lam: f64,
    loss: f64,
    width: f64,
    steps: usize,
    job: &Job,
) -> Result<(), Stopped> {
    if neurons.is_empty() {
        return Ok(());
    }
    let total_weight: f64 = problem.weights().iter().sum();
    // Residuals near a corner bend the loss by about this much.
    let bending = 0.3 * (loss / width).sqrt();
    let (mut variables, mut scales) = (Vec::new(), Vec::new());
    for neuron in neurons.iter() {
        let size = neuron.weight.abs();
        variables.extend(neuron.plane.iter().map(|entry| entry * size.sqrt()));
        // About a tenth of a neuron's movement is not absorbed by the affine part.
        let stiffness = 0.1 * total_weight * size + bending;
        let along = problem.spreads.iter().map(|spread| lam + stiffness * spread * spread);
        scales.extend(along.chain([stiffness]).map(f64::recip));
    }
    let signs = neurons.iter().map(|neuron| neuron.weight.signum()).collect();
    let bank = RidgeBank::new(problem.single.as_ref(), neurons.len(), width)?;
    let mut sliding = Sliding { problem, bank, signs, lam, scales, job };
    minimize(&mut sliding, &mut variables, steps, 1e-6)?;

    for (neuron, variables) in neurons.iter_mut().zip(variables.chunks_exact(problem.rank() + 1)) {
        neuron.plane.copy_from_slice(variables);
        neuron.weight = neuron.normalise().powi(2).copysign(neuron.weight);
    }
    neurons.retain(|neuron| neuron.weight.abs() > 1e-30);
    Ok(())
}

impl Objective for Sliding<'_> {
    fn evaluate(&mut self, x: &[f64], gradient: &mut [f64]) -> Result<f64, Stopped> {
        let rank = self.problem.rank();
        let mut amplitudes = self.signs.clone();
        let mut penalty = 0.0;
        for (k, variables) in x.chunks_exact(rank + 1).enumerate() {
            let root = norm(&variables[..rank]);
            let inverse = root.max(1e-30).recip();
            self.bank.set(k, variables.iter().map(|variable| variable * inverse));
            amplitudes[k] *= root * root;
            penalty += root * root;
        }
        let mut rest = vec![0.0; self.problem.len()];
        self.bank.sums(&amplitudes, &mut rest, self.job)?;
        rest.iter_mut().zip(&self.problem.values).for_each(|(sum, value)| *sum = value - *sum);
        let residual = Residual::new(self.problem, rest);
        let gradients = self.bank.gradients(&residual.pull, true, self.job)?;

        for (k, (variables, out)) in
            x.chunks_exact(rank + 1).zip(gradient.chunks_exact_mut(rank + 1)).enumerate()
        {
            let (root, sign) = (amplitudes[k].abs().sqrt(), self.signs[k]);
            out.iter_mut().enumerate().for_each(|(j, out)| *out = gradients.by_weights[(k, j)]);
            let by_size = dot(out, variables) / root.max(1e-30) + 2.0 * gradients.by_width[k];
            out.iter_mut().for_each(|out| *out *= -sign * root);
            add_scaled(&mut out[..rank], 2.0 * self.lam - sign * by_size, &variables[..rank]);
        }
        Ok(residual.loss + self.lam * penalty)
    }

    fn precondition(&self, vector: &mut [f64]) {
        vector.iter_mut().zip(&self.scales).for_each(|(entry, scale)| *entry *= scale);
    }
}
