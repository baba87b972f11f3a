//! The coordinates that a vector of parameters gives the points.
//!
//! A coordinate is a scale times a mix of shapes: the feature itself and, if it is warped, one bend
//! at each of three quantiles. The parameters are the logarithms of the scale of each column and of
//! each category within it, and the logits of the mixes. Each has a normal prior about 0.

use std::ops::Range;

use faer::Mat;

use crate::inputs::{Encoding, InputMap, Sample, Scaling, Stretch, Warp, quantile};

/// The standard deviations of the priors.
const COLUMN_PRIOR: f64 = 0.65;
const CATEGORY_PRIOR: f64 = 0.5;
const LOGIT_PRIOR: f64 = 0.9;
/// Without evidence, the feature itself has this many times the weight of each bend.
const OWN_ODDS: f64 = 5.0;
const BENDS: [f64; 3] = [0.1, 0.5, 0.9];
/// The width of a bend, as a share of the distance between the outer two.
const BEND_WIDTH: f64 = 0.1;
/// A column with fewer distinct values has no shape to learn.
const FEWEST_TO_WARP: usize = 5;

struct Shape {
    /// Where it bends, unless it is the feature itself.
    at: Option<f64>,
    /// Standardises its values.
    scaling: Scaling,
    values: Vec<f64>,
}

struct Feature {
    /// The parameters whose sum is the logarithm of its scale, and the logits of its shapes.
    scales: Vec<usize>,
    logits: Range<usize>,
    shapes: Vec<Shape>,
    width: f64,
}

pub struct Metric {
    features: Vec<Feature>,
    /// The standard deviation of each parameter's prior.
    pub priors: Vec<f64>,
    /// The spread of a standardised column in the sample.
    unit: f64,
}

impl Metric {
    pub fn new(sample: &Sample, inputs: &InputMap, warps: bool) -> Self {
        let mut metric =
            Self { features: Vec::new(), priors: Vec::new(), unit: inputs.unit.recip() };
        for (input, axes) in
            inputs.columns.iter().zip(inputs.axes()).filter(|(_, axes)| !axes.is_empty())
        {
            // A circle or a sphere keeps its shape.
            let is_rigid = matches!(input.encoding, Encoding::Angle(_));
            let column = metric.parameters(1, COLUMN_PRIOR).start;
            for axis in axes.clone() {
                let values: Vec<f64> = sample.points.along(axis).collect();
                let own =
                    metric.parameters(usize::from(axes.len() > 2 && !is_rigid), CATEGORY_PRIOR);
                let (bends, width) = if warps && !is_rigid {
                    bends(&values, &sample.weights)
                } else {
                    Default::default()
                };
                let unit = metric.unit;
                let bend = |at: f64| {
                    let values: Vec<f64> =
                        values.iter().map(|u| ((u - at) / width).asinh()).collect();
                    let scaling =
                        Scaling::standard(values.iter().copied(), &sample.weights).or_unit();
                    let scaling = Scaling { unit: scaling.unit / unit, ..scaling };
                    Shape {
                        at: Some(at),
                        scaling,
                        values: values.into_iter().map(|v| scaling.apply(v)).collect(),
                    }
                };
                let mut shapes: Vec<Shape> = bends.into_iter().map(bend).collect();
                shapes.insert(0, Shape { at: None, scaling: Scaling::IDENTITY, values });
                let logits =
                    metric.parameters(if shapes.len() > 1 { shapes.len() } else { 0 }, LOGIT_PRIOR);
                metric.features.push(Feature {
                    scales: [column].into_iter().chain(own).collect(),
                    logits,
                    shapes,
                    width,
                });
            }
        }
        metric
    }

    fn parameters(&mut self, count: usize, prior: f64) -> Range<usize> {
        self.priors.resize(self.priors.len() + count, prior);
        self.priors.len() - count..self.priors.len()
    }

    /// The coordinates of these points, over `length`.
    pub fn coordinates(&self, parameters: &[f64], length: f64, points: &[usize]) -> Mat<f64> {
        let mut coordinates = Mat::zeros(points.len(), self.features.len());
        for (axis, feature) in self.features.iter().enumerate() {
            for (shape, factor) in feature.shapes.iter().zip(feature.factors(parameters)) {
                let column = coordinates.col_as_slice_mut(axis).iter_mut().zip(points);
                column
                    .for_each(|(coordinate, &i)| *coordinate += factor / length * shape.values[i]);
            }
        }
        coordinates
    }

    /// Adds to `gradient` what a gradient by those coordinates implies.
    pub fn pull_back(
        &self,
        parameters: &[f64],
        length: f64,
        points: &[usize],
        by_coordinates: &Mat<f64>,
        gradient: &mut [f64],
    ) {
        for (axis, feature) in self.features.iter().enumerate() {
            let (factors, column) =
                (feature.factors(parameters), by_coordinates.col_as_slice(axis));
            let along = |shape: &Shape| {
                points.iter().zip(column).map(|(&i, g)| g * shape.values[i]).sum::<f64>()
            };
            let parts: Vec<f64> = feature
                .shapes
                .iter()
                .zip(&factors)
                .map(|(shape, factor)| factor / length * along(shape))
                .collect();
            let (whole, scale): (f64, f64) = (parts.iter().sum(), factors.iter().sum());
            feature.scales.iter().for_each(|&index| gradient[index] += whole);
            for (index, (part, factor)) in feature.logits.clone().zip(parts.iter().zip(&factors)) {
                gradient[index] += part - whole * factor / scale;
            }
        }
    }

    /// The same coordinates as a change to each axis of the sample.
    pub fn stretches(&self, parameters: &[f64], length: f64) -> Vec<Stretch> {
        let stretch = |feature: &Feature| {
            let factors: Vec<f64> =
                feature.factors(parameters).into_iter().map(|factor| factor / length).collect();
            let mut warp =
                Warp { slope: factors[0], shift: 0.0, width: feature.width, bends: Vec::new() };
            for (Shape { at, scaling, .. }, factor) in feature.shapes.iter().zip(&factors) {
                warp.bends.extend(at.map(|at| [at, factor / scaling.unit]));
                warp.shift += factor * scaling.apply(0.0);
            }
            if warp.bends.is_empty() { Stretch::Scale(warp.slope) } else { Stretch::Warp(warp) }
        };
        self.features.iter().map(stretch).collect()
    }

    /// The length that leaves the points about as large as they were.
    pub fn size(&self, parameters: &[f64], inputs: &InputMap) -> f64 {
        let square = |feature: &Feature| feature.factors(parameters).iter().sum::<f64>().powi(2);
        let columns = inputs.axes().filter(|axes| !axes.is_empty());
        let mean = |axes: Range<usize>| {
            self.features[axes.clone()].iter().map(square).sum::<f64>() / axes.len() as f64
        };
        columns.map(mean).sum::<f64>().sqrt() * self.unit
    }
}

impl Feature {
    /// The factor on each shape.
    fn factors(&self, parameters: &[f64]) -> Vec<f64> {
        let scale = self.scales.iter().map(|&index| parameters[index]).sum::<f64>().exp();
        let mut shares: Vec<f64> =
            parameters[self.logits.clone()].iter().map(|logit| logit.exp()).collect();
        match shares.first_mut() {
            Some(own) => *own *= OWN_ODDS,
            None => shares.push(1.0),
        }
        let total: f64 = shares.iter().sum();
        shares.into_iter().map(|share| scale * share / total).collect()
    }
}

/// Where a feature with these values may bend, and over what width.
fn bends(values: &[f64], weights: &[f64]) -> (Vec<f64>, f64) {
    let mut distinct = values.to_vec();
    distinct.sort_unstable_by(f64::total_cmp);
    distinct.dedup();
    if distinct.len() < FEWEST_TO_WARP {
        return Default::default();
    }
    let at =
        |share| quantile(values.iter().copied().zip(weights.iter().copied()), share).unwrap_or(0.0);
    let places = BENDS.map(at);
    // A column that is mostly one value takes its width from the others.
    let among_distinct = (distinct[distinct.len() * 3 / 4] - distinct[distinct.len() / 4]) / 2.0;
    (places.into(), BEND_WIDTH * (places[2] - places[0]).max(among_distinct))
}
