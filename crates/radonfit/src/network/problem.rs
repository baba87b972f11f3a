//! The network problem in the principal axes of the points.
//!
//! Inside the solver a neuron is the even or odd part of its activation, such as `|u|/2` for ReLU.
//! The rest is a polynomial that costs nothing.

use faer::{Mat, RowRef};
use radonfit_numerics::dense::{column, columns, dot, norm, product};
use radonfit_numerics::quadrature::graded;
use radonfit_numerics::ridges::{RidgeBank, round_corners};
use radonfit_numerics::symmetric::Symmetric;
use radonfit_numerics::{Job, Stopped};

use super::state::State;
use crate::Result;
use crate::budget::Budget;
use crate::inputs::Sample;
use crate::model::{Function, Network, Remainder};
use crate::operator::Penalty;
use crate::polynomial::Basis;

#[derive(Clone, Debug)]
pub struct Neuron {
    /// The unit direction in principal axes, then the offset.
    pub plane: Vec<f64>,
    /// The outer weights are this size times the unit vector `mix`, which is `[1]` for one target.
    pub weight: f64,
    pub mix: Vec<f64>,
}

impl Neuron {
    /// A neuron with these outer weights, or these correlations: one for each target.
    pub fn new(plane: Vec<f64>, outer: impl IntoIterator<Item = f64>) -> Self {
        let mut mix: Vec<f64> = outer.into_iter().collect();
        let weight = if let [only] = mix[..] { only } else { norm(&mix) };
        if weight == 0.0 {
            mix[0] = 1.0
        } else {
            mix.iter_mut().for_each(|entry| *entry /= weight)
        }
        Self { plane, weight, mix }
    }

    pub fn set_outer(&mut self, outer: RowRef<'_, f64>) {
        *self = Self::new(std::mem::take(&mut self.plane), outer.iter().copied());
    }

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

/// Puts the largest weights first.
pub fn sort_by_size(neurons: &mut [Neuron]) {
    neurons.sort_by(|a, b| b.weight.abs().total_cmp(&a.weight.abs()));
}

pub struct Problem {
    pub sample: Sample,
    pub penalty: Penalty,
    /// The neurons' shape, unless it is that of ReLU, and its factor over the activation.
    pub shape: Option<Symmetric>,
    scale: f64,
    pub basis: Basis,
    /// The ridge on the slopes of the skip connection.
    pub ridge: f64,
    /// The mean of the points, orthonormal columns, and the standard deviation along each.
    center: Vec<f64>,
    axes: Mat<f64>,
    pub spreads: Vec<f64>,
    /// A row for each point: its principal coordinates, then −1.
    pub coordinates: Mat<f64>,
    /// Beyond this offset a neuron is a polynomial on the data, whose size only magnifies rounding.
    pub reach: f64,
    /// The coordinates, transposed and in single precision.
    single: Mat<f32>,
}

impl Problem {
    pub fn new(sample: &Sample, penalty: &Penalty, budget: Budget, job: &Job) -> Result<Self> {
        let mut affine = Basis::of(sample, 2, budget, job)?;
        let (axes, spreads) = affine.turn_to_principal_axes(job)?;
        let (len, rank) = (sample.len(), spreads.len());
        let root = sample.weights.iter().sum::<f64>().sqrt();
        let coordinate =
            |i, j| if j == rank { -1.0 } else { affine.values[(i, j + 1)] * root * spreads[j] };
        let coordinates = Mat::from_fn(len, rank + 1, coordinate);
        Ok(Self {
            sample: sample.clone(),
            penalty: penalty.clone(),
            shape: (penalty.spline_order() != Some(2)).then(|| penalty.ridge()),
            scale: penalty.ridge_scale(),
            center: affine.center().to_vec(),
            basis: if penalty.null_order == 2 {
                affine
            } else {
                Basis::of(sample, penalty.null_order, budget, job)?
            },
            ridge: 0.0,
            reach: 10.0 * (coordinates.norm_max() + penalty.length),
            single: Mat::from_fn(rank + 1, len, |j, i| coordinates[(i, j)] as f32),
            axes,
            spreads,
            coordinates,
        })
    }

    pub fn len(&self) -> usize {
        self.sample.len()
    }

    pub fn outputs(&self) -> usize {
        self.sample.values.ncols()
    }

    /// The dimension of the points' affine hull.
    pub fn rank(&self) -> usize {
        self.spreads.len()
    }

    /// Whether the network is a broken line, which has a solver of its own.
    pub fn is_line(&self) -> bool {
        self.rank() == 0
            || (self.rank() == 1
                && self.shape.is_none()
                && self.ridge == 0.0
                && self.outputs() == 1)
    }

    /// Whether the neurons have corners, at which descent stalls unless they are rounded.
    pub fn has_corners(&self) -> bool {
        self.penalty.operator.growth() < 2.5
    }

    /// Whether the corners are so sharp that the best planes pass exactly through data points.
    pub fn has_cusps(&self) -> bool {
        self.penalty.operator.growth() < 2.0
    }

    fn rounding(&self, width: f64) -> f64 {
        if self.has_corners() { width } else { 0.0 }
    }

    /// Replaces each argument by a neuron's value there, with corners rounded over `width`.
    pub fn activate(&self, width: f64, arguments: &mut [f64]) {
        match &self.shape {
            None => round_corners(width, arguments),
            Some(shape) => shape.apply(0, self.rounding(width), arguments),
        }
    }

    /// Room for `count` neurons with corners rounded over `width`.
    pub fn bank(&self, count: usize, width: f64) -> Result<RidgeBank<'_>, Stopped> {
        match self.shape.clone() {
            None => RidgeBank::corners(self.single.as_ref(), count, width),
            Some(shape) => Ok(RidgeBank::tabulated(
                self.coordinates.as_ref(),
                shape,
                count,
                self.rounding(width),
            )),
        }
    }

    /// The integrals over the data of the squared first and second derivatives of a rounded neuron.
    pub fn roughness(&self, width: f64) -> [f64; 2] {
        let Some(shape) = &self.shape else { return [0.5, 0.5 / width] };
        let (arguments, weights): (Vec<f64>, Vec<f64>) = graded(1.0, 16).into_iter().unzip();
        [1, 2].map(|order| {
            let mut derivatives = arguments.clone();
            shape.apply(order, self.rounding(width), &mut derivatives);
            derivatives
                .iter()
                .zip(&weights)
                .map(|(derivative, weight)| 2.0 * weight * derivative * derivative)
                .sum()
        })
    }

    /// A column for the plane of each neuron.
    pub fn planes(&self, neurons: &[Neuron]) -> Mat<f64> {
        Mat::from_fn(self.rank() + 1, neurons.len(), |j, k| neurons[k].plane[j])
    }

    /// A row for each neuron: its mix, times its weight if `weighted`.
    pub fn outer(&self, neurons: &[Neuron], weighted: bool) -> Mat<f64> {
        let size = |k: usize| if weighted { neurons[k].weight } else { 1.0 };
        Mat::from_fn(neurons.len(), self.outputs(), |k, t| size(k) * neurons[k].mix[t])
    }

    /// The neurons of a network on the same features, for a warm start.
    pub fn import(&self, function: Option<&Function>) -> Vec<Neuron> {
        let Some(Function { remainder: Remainder::Network(network), .. }) = function else {
            return Vec::new();
        };
        let center = &self.center;
        let neuron = |(k, direction): (usize, &[f64])| {
            let mut plane =
                product(self.axes.transpose(), column(direction)).col_as_slice(0).to_vec();
            plane.push(network.offsets[k] - dot(direction, center));
            let mut neuron =
                Neuron::new(plane, network.outer().row(k).iter().map(|a| a / self.scale));
            (neuron.normalise() > 0.5).then_some(neuron)
        };
        network
            .directions
            .chunks_exact(center.len().max(1))
            .enumerate()
            .filter_map(neuron)
            .collect()
    }

    /// The function of a state, with its costliest neuron first.
    pub fn export(&self, state: &State, job: &Job) -> Result<Function> {
        let mut neurons = state.neurons.clone();
        sort_by_size(&mut neurons);
        let (mut directions, mut offsets, mut coefficients) = (Vec::new(), Vec::new(), Vec::new());
        for neuron in &mut neurons {
            // Facing away from the mean leaves most of the data to the polynomial.
            let facing = 1f64.copysign(neuron.offset());
            neuron.plane.iter_mut().for_each(|entry| *entry *= facing);
            neuron.weight *= if self.penalty.odd { facing } else { 1.0 };
            let direction = product(self.axes.as_ref(), column(neuron.direction()));
            offsets.push(neuron.offset() + dot(direction.col_as_slice(0), &self.center));
            directions.extend(direction.col_as_slice(0));
            coefficients.extend(neuron.mix.iter().map(|share| share * neuron.weight * self.scale));
        }
        let squares = &state.squares;
        let remainder = Remainder::Network(Network {
            penalty: self.penalty.clone(),
            directions,
            offsets,
            coefficients,
        });
        let polynomial =
            squares.basis.polynomial(Mat::zeros(squares.basis.len(), self.outputs()).as_ref());
        let mut function = Function { polynomial, remainder };
        // The fitted values less the neurons are a polynomial, whatever form the activation has.
        let sums = function.values(&self.sample.points, job)?;
        let mut rest = columns(&state.residual.fitted, self.len()) - columns(&sums, self.len());
        function.polynomial =
            squares.basis.polynomial(squares.basis.detrend(rest.as_mut()).as_ref());
        Ok(function)
    }
}
