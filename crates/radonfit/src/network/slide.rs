//! Moves all neurons downhill at once, with their corners rounded.
//!
//! Plain descent stalls where corners meet data points. A neuron's variables are its plane times
//! `√|a|`, with the sign of `a` fixed, so that a neuron can vanish smoothly; then its mix, likewise.

use faer::Mat;
use radonfit_numerics::dense::{add_scaled, column, columns, columns_mut, dot, norm, product};
use radonfit_numerics::lbfgs::{Objective, minimize};
use radonfit_numerics::ridges::RidgeBank;
use radonfit_numerics::{Job, Stopped};

use super::problem::{Neuron, Problem};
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
        variables.extend(neuron.plane.iter().chain(&neuron.mix).map(|entry| entry * size.sqrt()));
        // Most of a neuron's movement is absorbed by the polynomial.
        let stiffness = 0.2 * slopes * total_weight * size + bending;
        let along = problem.spreads.iter().map(|spread| lam + stiffness * spread * spread);
        let mixing = neuron.mix.iter().map(|_| lam + stiffness / problem.rank() as f64);
        scales.extend(along.chain([stiffness]).chain(mixing).map(f64::recip));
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

    for (neuron, variables) in
        neurons.iter_mut().zip(variables.chunks_exact(problem.rank() + 1 + problem.outputs()))
    {
        let (plane, mix) = variables.split_at(problem.rank() + 1);
        neuron.plane.copy_from_slice(plane);
        neuron.mix = Neuron::new(Vec::new(), mix.iter().copied()).mix;
        neuron.weight = neuron.normalise().powi(2).copysign(neuron.weight);
    }
    neurons.retain(|neuron| neuron.weight.abs() > 1e-30);
    Ok(())
}

impl Sliding<'_> {
    /// The loss and the pull, given the neurons' sum. Writes the gradient by the polynomial.
    fn loss(
        &self,
        mut sum: Vec<f64>,
        polynomial: &[f64],
        gradient: &mut [f64],
    ) -> Result<(f64, Vec<f64>), Stopped> {
        let Some((terms, outliers)) = self.terms else {
            sum.iter_mut().zip(&self.squares.values).for_each(|(sum, value)| *sum = value - *sum);
            let residual = self.squares.residual(sum, self.job)?;
            return Ok((residual.loss, residual.pull));
        };
        let basis = &self.problem.basis;
        let change = column(polynomial) - basis.correlate(column(&sum));
        add_scaled(&mut sum, 1.0, product(basis.at_points(), change.as_ref()).col_as_slice(0));
        let losses = terms.evaluate(&sum);
        let mut pull: Vec<f64> = losses.iter().map(|[_, slope, _]| -slope).collect();
        gradient
            .iter_mut()
            .zip(basis.balance(&mut pull).col(0).iter())
            .for_each(|(out, pull)| *out = -pull);
        Ok((losses.iter().map(|[value, ..]| value).sum::<f64>() - outliers, pull))
    }
}

impl Objective for Sliding<'_> {
    fn evaluate(&mut self, x: &[f64], gradient: &mut [f64]) -> Result<f64, Stopped> {
        let (len, rank, outputs) =
            (self.problem.len(), self.problem.rank(), self.problem.outputs());
        let (count, stride) = (self.signs.len(), rank + 1 + outputs);
        let (x, polynomial) = x.split_at(count * stride);
        let (gradient, by_polynomial) = gradient.split_at_mut(x.len());
        // The root of each neuron's size, and the length of the variables of its mix.
        let mut sizes = Vec::with_capacity(count);
        for (k, variables) in x.chunks_exact(stride).enumerate() {
            let [root, length] =
                [&variables[..rank], &variables[rank + 1..]].map(|part| norm(part).max(1e-30));
            self.bank.set(k, variables[..=rank].iter().map(|variable| variable * root.recip()));
            sizes.push((root, length));
        }
        let mixes = Mat::from_fn(count, outputs, |k, t| {
            self.signs[k] * x[k * stride + rank + 1 + t] / sizes[k].1
        });
        let amplitudes = Mat::from_fn(count, outputs, |k, t| sizes[k].0.powi(2) * mixes[(k, t)]);
        let mut sum = vec![0.0; len * outputs];
        self.bank.sums(amplitudes.as_ref(), columns_mut(&mut sum, len), self.job)?;
        let (loss, pull) = self.loss(sum, polynomial, by_polynomial)?;

        let gradients = self.bank.gradients(columns(&pull, len), mixes.as_ref(), true, self.job)?;
        for (k, (variables, out)) in
            x.chunks_exact(stride).zip(gradient.chunks_exact_mut(stride)).enumerate()
        {
            let ((root, length), (by_plane, by_mix)) = (sizes[k], out.split_at_mut(rank + 1));
            let height: f64 = (0..outputs).map(|t| gradients.sums[(k, t)] * mixes[(k, t)]).sum();
            by_plane
                .iter_mut()
                .enumerate()
                .for_each(|(j, out)| *out = gradients.by_weights[(k, j)]);
            let by_size = 2.0 * height - dot(by_plane, &variables[..=rank]) / root;
            by_plane.iter_mut().for_each(|out| *out *= -root);
            add_scaled(&mut by_plane[..rank], 2.0 * self.lam - by_size, &variables[..rank]);
            for (t, out) in by_mix.iter_mut().enumerate() {
                *out = self.signs[k] * root * root / length
                    * (height * mixes[(k, t)] - gradients.sums[(k, t)]);
            }
        }
        let penalty: f64 = sizes.iter().map(|(root, _)| root * root).sum();
        Ok(loss + self.lam * penalty)
    }

    fn precondition(&self, vector: &mut [f64]) {
        vector.iter_mut().zip(&self.scales).for_each(|(entry, scale)| *entry *= scale);
    }
}
