//! `Σ a_k ReLU(ξ_k·x − τ_k)`, with its gradient.

use faer::{Mat, MatRef};
use radonfit_numerics::Points;
use radonfit_numerics::dense::{add_product, add_scaled, chunks, product};
use serde::{Deserialize, Serialize};

use super::Quantity;
use crate::inputs::Scaling;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Network {
    /// Unit vectors, one after another.
    pub directions: Vec<f64>,
    pub offsets: Vec<f64>,
    pub coefficients: Vec<f64>,
}

/// A network in the user's units: `Σ coefficients[k] · ReLU(directions[k]·x − offsets[k])`, where
/// `x` holds the features.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Neurons {
    /// One after another. Each has length 1 in the scaled units in which the problem is posed.
    pub directions: Vec<f64>,
    /// The threshold of each neuron.
    pub offsets: Vec<f64>,
    /// The outer weights. Their absolute values add up to the penalty.
    pub coefficients: Vec<f64>,
}

impl Network {
    pub fn len(&self) -> usize {
        self.offsets.len()
    }

    pub fn is_consistent(&self, dim: usize, outputs: usize) -> bool {
        outputs == 1
            && self.coefficients.len() == self.len()
            && self.directions.len() == self.len() * dim
    }

    pub fn add(&self, points: &Points, quantity: Quantity, result: &mut Mat<f64>) {
        if quantity == Quantity::Hessian {
            return;
        }
        let all = MatRef::from_row_major_slice(&self.directions, self.len(), points.dim());
        for neurons in chunks(self.len(), 32) {
            let directions = all.get(neurons.clone(), ..);
            let mut arguments = product(points.matrix(), directions.transpose());
            for (column, k) in neurons.enumerate() {
                let (offset, a) = (self.offsets[k], self.coefficients[k]);
                let column = arguments.col_as_slice_mut(column);
                if quantity == Quantity::Value {
                    column
                        .iter_mut()
                        .for_each(|u| *u = if *u > offset { *u - offset } else { 0.0 });
                    add_scaled(result.col_as_slice_mut(0), a, column);
                } else {
                    column.iter_mut().for_each(|u| *u = if *u > offset { a } else { 0.0 });
                }
            }
            if quantity == Quantity::Gradient {
                add_product(result.as_mut(), 1.0, arguments.as_ref(), directions);
            }
        }
    }

    /// `features` and `target` lead from the user's units; points are scaled features over `unit`.
    pub fn unscaled(&self, features: &[Scaling], unit: f64, target: Scaling) -> Neurons {
        let mut directions = Vec::new();
        let mut offsets = Vec::new();
        for (k, offset) in self.offsets.iter().enumerate() {
            let mut offset = offset * unit;
            for (component, scaling) in self.directions[k * features.len()..].iter().zip(features) {
                let component = component * unit / scaling.unit;
                offset += component * scaling.center;
                directions.push(component);
            }
            offsets.push(offset);
        }
        let coefficients = self.coefficients.iter().map(|a| a * target.unit / unit).collect();
        Neurons { directions, offsets, coefficients }
    }
}
