//! Moves all neurons downhill at once, with their corners rounded.
//!
//! Plain descent stalls where corners meet data points. A neuron's variables are its plane times
//! `√|a|`, with the sign of `a` fixed, so that a neuron can vanish smoothly.

use radonfit_numerics::dense::{add_scaled, column, dot, norm, product};
use radonfit_numerics::lbfgs::{Objective, minimize};
use radonfit_numerics::ridges::RidgeBank;
use radonfit_numerics::{Job, Stopped};

use super::problem::Problem;
use super::squares::Squares;
use super::state::State;
use crate::loss::Terms;

const STEPS: usize = 28;

struct Sliding<'a> {
    problem: &'a Problem,
    squares: &'a Squares,
    /// A loss that is not squared, and what outliers add to it. The polynomial cannot be
    /// projected out of it, so its coefficients follow the neurons' variables.
    terms: Option<(&'a Terms, f64)>,
    bank: RidgeBank<'a>,
    signs: Vec<f64>,
    lam: f64,
    /// The reciprocals of an estimate of the Hessian's diagonal.
    scales: Vec<f64>,
    job: &'a Job,
}

/// Slides the neurons with corners rounded over `width`. `terms` must have no sharp kinks.
pub fn slide(
    problem: &Problem,
    state: &mut State,
    terms: Option<&Terms>,
    lam: f64,
    width: f64,
    job: &Job,
) -> Result<(), Stopped> {
    let State { neurons, squares, residual, .. } = state;
    if neurons.is_empty() {
        return Ok(());
    }
    // The size of the loss as if it were squared, and half its total curvature.
    let (loss, total_weight) = match terms {
        None => (residual.loss, squares.weights().iter().sum()),
        Some(terms) => {
            let curvature: f64 =
                terms.evaluate(&residual.fitted).iter().map(|[.., curvature]| curvature).sum();
            (
                dot(&residual.pull, &residual.pull) / 4.0,
                (curvature / 2.0).max(0.01 * problem.len() as f64),
            )
        }
    };
    let [slopes, bends] = problem.roughness(width);
    // Residuals near a corner bend the loss by about this much.
    let bending = 0.42 * (loss * bends).sqrt();
    let (mut variables, mut scales) = (Vec::new(), Vec::new());
    for neuron in neurons.iter() {
        let size = neuron.weight.abs();
        variables.extend(neuron.plane.iter().map(|entry| entry * size.sqrt()));
        // Most of a neuron's movement is absorbed by the polynomial.
        let stiffness = 0.2 * slopes * total_weight * size + bending;
        let along = problem.spreads.iter().map(|spread| lam + stiffness * spread * spread);
        scales.extend(along.chain([stiffness]).map(f64::recip));
    }
    if terms.is_some() {
        variables.extend(problem.basis.correlate(column(&residual.fitted)).col(0).iter());
        scales.resize(variables.len(), problem.len() as f64 / total_weight);
    }
    let terms = terms
        .map(|terms| (terms, terms.total(&residual.fitted)))
        .map(|(terms, (all, bulk))| (terms, all - bulk));
    let signs = neurons.iter().map(|neuron| neuron.weight.signum()).collect();
    let bank = problem.bank(neurons.len(), width)?;
    minimize(
        &mut Sliding { problem, squares, terms, bank, signs, lam, scales, job },
        &mut variables,
        STEPS,
        1e-6,
    )?;

    for (neuron, variables) in neurons.iter_mut().zip(variables.chunks_exact(problem.rank() + 1)) {
        neuron.plane.copy_from_slice(variables);
        neuron.weight = neuron.normalise().powi(2).copysign(neuron.weight);
    }
    neurons.retain(|neuron| neuron.weight.abs() > 1e-30);
    Ok(())
}

impl Sliding<'_> {
    /// The loss and the pull, given the neurons' sum. Writes the gradient by the polynomial.
    fn loss(&self, mut sum: Vec<f64>, polynomial: &[f64], gradient: &mut [f64]) -> (f64, Vec<f64>) {
        let Some((terms, outliers)) = self.terms else {
            sum.iter_mut().zip(&self.squares.values).for_each(|(sum, value)| *sum = value - *sum);
            let residual = self.squares.residual(sum);
            return (residual.loss, residual.pull);
        };
        let basis = &self.problem.basis;
        let change = column(polynomial) - basis.correlate(column(&sum));
        add_scaled(&mut sum, 1.0, product(basis.values.as_ref(), change.as_ref()).col_as_slice(0));
        let losses = terms.evaluate(&sum);
        let mut pull: Vec<f64> = losses.iter().map(|[_, slope, _]| -slope).collect();
        gradient
            .iter_mut()
            .zip(basis.balance(&mut pull).col(0).iter())
            .for_each(|(out, pull)| *out = -pull);
        (losses.iter().map(|[value, ..]| value).sum::<f64>() - outliers, pull)
    }
}

impl Objective for Sliding<'_> {
    fn evaluate(&mut self, x: &[f64], gradient: &mut [f64]) -> Result<f64, Stopped> {
        let rank = self.problem.rank();
        let (x, polynomial) = x.split_at(self.signs.len() * (rank + 1));
        let (gradient, by_polynomial) = gradient.split_at_mut(x.len());
        let mut amplitudes = self.signs.clone();
        let mut penalty = 0.0;
        for (k, variables) in x.chunks_exact(rank + 1).enumerate() {
            let root = norm(&variables[..rank]);
            let inverse = root.max(1e-30).recip();
            self.bank.set(k, variables.iter().map(|variable| variable * inverse));
            amplitudes[k] *= root * root;
            penalty += root * root;
        }
        let mut sum = vec![0.0; self.problem.len()];
        self.bank.sums(&amplitudes, &mut sum, self.job)?;
        let (loss, pull) = self.loss(sum, polynomial, by_polynomial);
        let gradients = self.bank.gradients(&pull, true, self.job)?;

        for (k, (variables, out)) in
            x.chunks_exact(rank + 1).zip(gradient.chunks_exact_mut(rank + 1)).enumerate()
        {
            let (root, sign) = (amplitudes[k].abs().sqrt(), self.signs[k]);
            out.iter_mut().enumerate().for_each(|(j, out)| *out = gradients.by_weights[(k, j)]);
            let by_size = 2.0 * gradients.sums[k] - dot(out, variables) / root.max(1e-30);
            out.iter_mut().for_each(|out| *out *= -sign * root);
            add_scaled(&mut out[..rank], 2.0 * self.lam - sign * by_size, &variables[..rank]);
        }
        Ok(loss + self.lam * penalty)
    }

    fn precondition(&self, vector: &mut [f64]) {
        vector.iter_mut().zip(&self.scales).for_each(|(entry, scale)| *entry *= scale);
    }
}
