//! `Σ a_k σ((ξ_k·x − τ_k) / length)`, with its derivatives.

use faer::{Mat, MatRef};
use radonfit_numerics::Points;
use radonfit_numerics::dense::columns;
use radonfit_numerics::elementary::ramp;
use serde::{Deserialize, Serialize};

use super::ridge_sum::RidgeSum;
use crate::Activation;
use crate::inputs::Scaling;
use crate::operator::Penalty;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Network {
    pub penalty: Penalty,
    /// Unit vectors, one after another.
    pub directions: Vec<f64>,
    pub offsets: Vec<f64>,
    /// For each neuron, one for each target.
    pub coefficients: Vec<f64>,
}

/// A network in the user's units: `Σ coefficients[k] · σ(directions[k]·x − offsets[k])`, where
/// `x` holds the features.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Neurons {
    /// `σ`.
    pub activation: Activation,
    /// One after another. In the scaled units in which the problem is posed, each is a unit
    /// vector, divided by the operator's length if it has one.
    pub directions: Vec<f64>,
    /// The threshold of each neuron.
    pub offsets: Vec<f64>,
    /// The outer weights: for each neuron, one for each target. The penalty is proportional to the
    /// sum of the lengths of those vectors, and for ReLU it is that sum.
    pub coefficients: Vec<f64>,
}

impl Network {
    pub fn len(&self) -> usize {
        self.offsets.len()
    }

    /// The neurons of networks with one target each.
    pub fn side_by_side(all: &[&Self]) -> Self {
        let joined =
            |part: fn(&Self) -> &Vec<f64>| all.iter().flat_map(|own| part(own)).copied().collect();
        let padded = |(target, a): (usize, f64)| {
            (0..all.len()).map(move |other| if other == target { a } else { 0.0 })
        };
        let outer = all
            .iter()
            .enumerate()
            .flat_map(|(target, own)| own.coefficients.iter().map(move |&a| (target, a)));
        Self {
            penalty: all[0].penalty.clone(),
            directions: joined(|own| &own.directions),
            offsets: joined(|own| &own.offsets),
            coefficients: outer.flat_map(padded).collect(),
        }
    }

    /// The outer weights, with a row for each neuron.
    pub fn outer(&self) -> MatRef<'_, f64> {
        columns(&self.coefficients, self.coefficients.len() / self.len().max(1)).transpose()
    }

    pub fn is_consistent(&self, dim: usize, outputs: usize) -> bool {
        self.coefficients.len() == self.len() * outputs
            && self.directions.len() == self.len() * dim
            && self.penalty.is_consistent(dim, 1.0)
    }

    pub fn add(&self, points: &Points, order: usize, result: &mut Mat<f64>) {
        let directions = MatRef::from_row_major_slice(&self.directions, self.len(), points.dim());
        let (outer, stretch) = (self.outer(), self.penalty.length.recip());
        let sum = RidgeSum { directions, offsets: &self.offsets, outer, stretch };
        match self.penalty.spline_order() {
            None => sum.add(points, order, result, |_, arguments| {
                self.penalty.activation().differentiate(order, arguments)
            }),
            Some(spline_order) if order < spline_order => {
                let power = spline_order - 1 - order;
                let outer = outer * (power + 1..spline_order).product::<usize>() as f64;
                RidgeSum { outer: outer.as_ref(), ..sum }.add(
                    points,
                    order,
                    result,
                    |_, arguments| ramp(arguments, power),
                );
            }
            Some(_) => {}
        }
    }

    /// `features` and `targets` lead from the user's units; points are scaled features over `unit`.
    pub fn unscaled(&self, features: &[Scaling], unit: f64, targets: &[Scaling]) -> Neurons {
        let activation = self.penalty.activation().clone();
        let (inner, outer) = match activation.homogeneity {
            Some(exponent) => (unit, unit.powf(-exponent)),
            None => (self.penalty.length.recip(), 1.0),
        };
        let mut directions = Vec::new();
        let mut offsets = Vec::new();
        for (k, offset) in self.offsets.iter().enumerate() {
            let mut offset = offset * inner;
            for (component, scaling) in self.directions[k * features.len()..].iter().zip(features) {
                let component = component * inner / scaling.unit;
                offset += component * scaling.center;
                directions.push(component);
            }
            offsets.push(offset);
        }
        Neurons {
            activation,
            directions,
            offsets,
            coefficients: self
                .coefficients
                .iter()
                .zip(targets.iter().cycle())
                .map(|(a, target)| a * outer * target.unit)
                .collect(),
        }
    }
}
