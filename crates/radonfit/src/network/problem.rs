//! The network problem in the principal axes of the points, with the affine part projected out.
//!
//! Inside the solver a neuron is `|u|/2`. That is `ReLU(u)` less an affine function, and does not
//! depend on which way the neuron faces.

use faer::{Mat, MatMut};
use radonfit_numerics::Job;
use radonfit_numerics::dense::{add_product, add_scaled, column, dot, norm, product};

use crate::budget::Budget;
use crate::inputs::Sample;
use crate::model::Network;
use crate::polynomial::Basis;
use crate::{Error, Polynomial, Quantity, Result};

#[derive(Clone, Debug)]
pub struct Neuron {
    /// The unit direction in principal axes, then the offset.
    pub plane: Vec<f64>,
    pub weight: f64,
}

impl Neuron {
    pub fn direction(&self) -> &[f64] {
        &self.plane[..self.plane.len() - 1]
    }

    pub fn offset(&self) -> f64 {
        self.plane[self.plane.len() - 1]
    }

    /// Scales the plane so that the direction has length 1, and returns the length that it had.
    pub fn normalise(&mut self) -> f64 {
        let length = norm(self.direction());
        self.plane.iter_mut().for_each(|entry| *entry /= length);
        length
    }
}

/// `Σ |a_k|`.
pub fn cost(neurons: &[Neuron]) -> f64 {
    neurons.iter().map(|neuron| neuron.weight.abs()).sum()
}

pub struct Problem {
    pub basis: Basis,
    /// Orthonormal columns, and the standard deviation of the points along each.
    axes: Mat<f64>,
    pub spreads: Vec<f64>,
    /// A row for each point: its principal coordinates, then −1.
    pub coordinates: Mat<f64>,
    /// The same, transposed and in single precision.
    pub single: Mat<f32>,
    pub values: Vec<f64>,
    /// The ridge on the slopes, and the share of each affine term that it leaves.
    pub ridge: f64,
    shares: Vec<f64>,
}

/// A network with its skip connection, as a function of the sample's points.
pub struct Fitted {
    pub polynomial: Polynomial,
    pub network: Network,
}

impl Fitted {
    /// `Σ w (y − f)²` over a sample.
    pub fn squared_error(&self, sample: &Sample) -> f64 {
        let mut fitted = self.polynomial.evaluate(sample.points.matrix());
        self.network.add(&sample.points, Quantity::Value, &mut fitted);
        (0..sample.len())
            .map(|i| sample.weights[i] * (sample.values[(i, 0)] - fitted[(i, 0)]).powi(2))
            .sum()
    }
}

impl Problem {
    pub fn new(sample: &Sample, budget: Budget, job: &Job) -> Result<Self> {
        let operations = Basis::operations(&sample.points, 2);
        job.abandonable(operations, sample, move |sample, _| Self::build(sample, budget))?
    }

    fn build(sample: &Sample, budget: Budget) -> Result<Self> {
        let mut basis = Basis::new(&sample.points, &sample.weights, 2, budget)?;
        let (axes, spreads) = basis.turn_to_principal_axes().ok_or(Error::Overflow)?;
        let (len, rank) = (sample.len(), spreads.len());
        let root = sample.weights.iter().sum::<f64>().sqrt();
        let coordinate =
            |i, j| if j == rank { -1.0 } else { basis.values[(i, j + 1)] * root * spreads[j] };
        let coordinates = Mat::from_fn(len, rank + 1, coordinate);
        let single = Mat::from_fn(rank + 1, len, |j, i| coordinates[(i, j)] as f32);
        let values = sample.values.col_as_slice(0).to_vec();
        Ok(Self {
            basis,
            axes,
            spreads,
            coordinates,
            single,
            values,
            ridge: 0.0,
            shares: vec![1.0; rank + 1],
        })
    }

    pub fn len(&self) -> usize {
        self.values.len()
    }

    /// The dimension of the points' affine hull.
    pub fn rank(&self) -> usize {
        self.spreads.len()
    }

    pub fn weights(&self) -> &[f64] {
        &self.basis.weights
    }

    /// Penalises the squared slopes of the affine part by `ridge` times the total weight.
    pub fn set_ridge(&mut self, ridge: f64) {
        self.shares = self.shares_for(ridge);
        self.ridge = ridge;
    }

    fn shares_for(&self, ridge: f64) -> Vec<f64> {
        [1.0].into_iter().chain(self.spreads.iter().map(|s| s * s / (s * s + ridge))).collect()
    }

    /// Where points are few or nearly in a plane, the largest ridge that leave-one-out favours.
    pub fn validated_ridge(&self) -> Option<f64> {
        if self.rank() == 0 || (self.len() > 5 * self.rank() && self.basis.thinnest > 1e-3) {
            return None;
        }
        let full = self.basis.correlate(column(&self.values));
        let error = |ridge: f64| -> f64 {
            let shares = self.shares_for(ridge);
            let at_point = |(i, weight): (usize, &f64)| {
                let terms = || {
                    shares
                        .iter()
                        .enumerate()
                        .map(move |(j, share)| (j, share * self.basis.values[(i, j)]))
                };
                let fitted: f64 = terms().map(|(j, term)| term * full[(j, 0)]).sum();
                let leverage: f64 =
                    terms().map(|(j, term)| weight * term * self.basis.values[(i, j)]).sum();
                weight * ((self.values[i] - fitted) / (1.0 - leverage)).powi(2)
            };
            self.weights().iter().enumerate().map(at_point).sum()
        };
        let variance = dot(&self.spreads, &self.spreads) / self.rank() as f64;
        let ridges = (-10..=4).map(|step| variance * 10f64.powf(f64::from(step) / 2.0));
        let errors: Vec<(f64, f64)> = ridges.map(|ridge| (ridge, error(ridge))).collect();
        let least = errors.iter().map(|&(_, error)| error).fold(f64::INFINITY, f64::min);
        errors.into_iter().rfind(|&(_, error)| error <= 1.02 * least).map(|(ridge, _)| ridge)
    }

    /// Subtracts the affine part from `residual`, and returns the loss.
    pub fn project(&self, residual: &mut [f64]) -> f64 {
        let mut coefficients = self.basis.correlate(column(residual));
        let mut ridge_term = 0.0;
        for (coefficient, share) in coefficients.col_as_slice_mut(0).iter_mut().zip(&self.shares) {
            ridge_term += share * (1.0 - share) * coefficient.powi(2);
            *coefficient *= share;
        }
        let target = MatMut::from_column_major_slice_mut(residual, self.len(), 1);
        add_product(target, -1.0, self.basis.values.as_ref(), coefficients.as_ref());
        ridge_term + residual.iter().zip(self.weights()).map(|(r, w)| w * r * r).sum::<f64>()
    }

    /// The part of a Gram matrix that the affine terms explain, from their inner products with
    /// the columns.
    pub fn explained(&self, products: &Mat<f64>) -> Mat<f64> {
        let shrunk = Mat::from_fn(products.nrows(), products.ncols(), |j, k| {
            self.shares[j] * products[(j, k)]
        });
        product(products.transpose(), shrunk.as_ref())
    }

    /// A column for the plane of each neuron.
    pub fn planes(&self, neurons: &[Neuron]) -> Mat<f64> {
        Mat::from_fn(self.rank() + 1, neurons.len(), |j, k| neurons[k].plane[j])
    }

    /// The neurons of a network on the same features, for a warm start.
    pub fn import(&self, network: &Network) -> Vec<Neuron> {
        let center = self.basis.center();
        let neuron = |(k, direction): (usize, &[f64])| {
            let mut plane =
                product(self.axes.transpose(), column(direction)).col_as_slice(0).to_vec();
            plane.push(network.offsets[k] - dot(direction, center));
            let mut neuron = Neuron { plane, weight: network.coefficients[k] };
            (neuron.normalise() > 0.5).then_some(neuron)
        };
        network
            .directions
            .chunks_exact(center.len().max(1))
            .enumerate()
            .filter_map(neuron)
            .collect()
    }

    /// The ReLU network of these neurons, costliest first.
    pub fn export(&self, neurons: &[Neuron]) -> Fitted {
        let mut neurons = neurons.to_vec();
        neurons.sort_by(|a, b| b.weight.abs().total_cmp(&a.weight.abs()));
        let mut network = Network::default();
        let mut affine_plane = vec![0.0; self.rank() + 1];
        for neuron in &mut neurons {
            // Facing away from the mean leaves most of the data to the skip connection.
            let facing = 1f64.copysign(neuron.offset());
            neuron.plane.iter_mut().for_each(|entry| *entry *= facing);
            let direction = product(self.axes.as_ref(), column(neuron.direction()));
            network
                .offsets
                .push(neuron.offset() + dot(direction.col_as_slice(0), self.basis.center()));
            network.directions.extend(direction.col_as_slice(0));
            network.coefficients.push(neuron.weight);
            add_scaled(&mut affine_plane, neuron.weight / 2.0, &neuron.plane);
        }
        let rest = super::weights::unexplained(self, &neurons, &Job::default()).unwrap_or_default();
        let mut coefficients = self.basis.correlate(column(&rest));
        (0..=self.rank()).for_each(|j| coefficients[(j, 0)] *= self.shares[j]);
        // ReLU(u) exceeds |u|/2 by u/2.
        coefficients -= self
            .basis
            .correlate(product(self.coordinates.as_ref(), column(&affine_plane)).as_ref());
        Fitted { polynomial: self.basis.polynomial(coefficients.as_ref()), network }
    }
}
