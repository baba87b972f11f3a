//! The polynomial part of a model: the null space of its operator.

mod basis;
mod hull;

use std::collections::HashMap;
use std::sync::Arc;

use faer::{Mat, MatRef};
use radonfit_numerics::Points;
use radonfit_numerics::dense::{flatten, product};
use serde::{Deserialize, Serialize};

pub use basis::Basis;

use crate::inputs::{Scaling, Warp, unwarp_derivatives, warp_points};
use crate::model::graph::Value;
use crate::{Error, Result};

pub const MAX_TERMS: usize = 20_000;
/// The degree is below this.
pub const MAX_ORDER: usize = 16;
/// The points that are worked on at once.
const BLOCK: usize = 4096;

/// A polynomial in the features, with one value for each target.
///
/// It is held in coordinates `t = (x − center) · axes` in which the training data are white, so
/// it keeps its digits far from the origin. Under [`crate::Scale::Warped`] it is a polynomial in the
/// warped features, but still takes the features themselves.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Polynomial {
    center: Vec<f64>,
    /// `dim × rank`, column after column.
    axes: Vec<f64>,
    rank: usize,
    /// The degree plus one.
    order: usize,
    outputs: usize,
    /// For each output, a coefficient for each of [`monomials`].
    coefficients: Vec<f64>,
    /// For a model with warps: the scaling of each feature, and the warps that follow it.
    #[serde(skip)]
    warping: Option<Arc<Warping>>,
}

type Warping = (Vec<Scaling>, Vec<(usize, Warp)>);

/// The monomials of degree below `order` in `rank` variables, lowest degree first.
/// Each is the ascending list of its factors.
pub fn monomials(rank: usize, order: usize) -> Vec<Vec<usize>> {
    let mut all = vec![Vec::new(); order.min(1)];
    let mut next = 0;
    while next < all.len() && all[next].len() + 1 < order {
        for variable in all[next].last().copied().unwrap_or(0)..rank {
            all.push([&all[next][..], &[variable]].concat());
        }
        next += 1;
    }
    all
}

/// The number of monomials of degree below `order` in `rank` variables.
pub(crate) fn term_count(rank: usize, order: usize) -> f64 {
    let from_constant = (1..order).fold(1.0, |count, k| count * (rank + k) as f64 / k as f64);
    if order == 0 { 0.0 } else { from_constant.round() }
}

impl Polynomial {
    /// The number of features.
    pub fn dim(&self) -> usize {
        self.center.len()
    }

    pub(crate) fn outputs(&self) -> usize {
        self.outputs
    }

    /// The outputs of polynomials in one frame, together.
    pub(crate) fn stacked(all: &[Self]) -> Self {
        let coefficients = all.iter().flat_map(|own| &own.coefficients).copied().collect();
        Self { outputs: all.len(), coefficients, ..all[0].clone() }
    }

    /// The polynomial whose outputs are these combinations, one in each column, of this one's.
    pub(crate) fn combined(&self, factors: MatRef<'_, f64>) -> Self {
        Self {
            outputs: factors.ncols(),
            coefficients: flatten(product(self.coefficients(), factors).as_ref()),
            ..self.clone()
        }
    }

    /// The highest degree that a term may have.
    pub fn degree(&self) -> usize {
        self.order.saturating_sub(1)
    }

    /// The value for each target at each of `rows` points, which are given one after another.
    pub fn values(&self, points: &[f64], rows: usize) -> Result<Vec<f64>> {
        let refusal = || Error::Shape(format!("the polynomial takes {} features", self.dim()));
        let points = Points::new(rows, self.dim(), points.to_vec()).ok_or_else(refusal)?;
        Ok(flatten(self.evaluate(self.warped(points).1.matrix()).transpose()))
    }

    /// The value at the origin, for each target.
    pub fn intercept(&self) -> Vec<f64> {
        flatten(self.evaluate(self.warped(Points::zeros(1, self.dim())).1.matrix()).as_ref())
    }

    /// The gradient at the origin, target after target.
    pub fn slopes(&self) -> Vec<f64> {
        let (scaled, warped) = self.warped(Points::zeros(1, self.dim()));
        let mut slopes = [self.gradient().evaluate(warped.matrix())];
        let Some((scalings, warps)) = self.warping.as_deref() else {
            return flatten(slopes[0].as_ref());
        };
        unwarp_derivatives(warps, &scaled, &mut slopes);
        slopes[0]
            .row(0)
            .iter()
            .zip(scalings.iter().cycle())
            .map(|(slope, scaling)| slope / scaling.unit)
            .collect()
    }

    /// The points before and after their warps.
    fn warped(&self, mut points: Points) -> (Points, Points) {
        let Some((scalings, warps)) = self.warping.as_deref() else {
            return (Points::default(), points);
        };
        for i in 0..points.len() {
            points
                .point_mut(i)
                .iter_mut()
                .zip(scalings)
                .for_each(|(x, scaling)| *x = scaling.apply(*x));
        }
        let scaled = points.clone();
        warp_points(warps, &mut points);
        (scaled, points)
    }

    fn axes(&self) -> MatRef<'_, f64> {
        MatRef::from_column_major_slice(&self.axes, self.dim(), self.rank)
    }

    fn coefficients(&self) -> MatRef<'_, f64> {
        let terms = term_count(self.rank, self.order) as usize;
        MatRef::from_column_major_slice(&self.coefficients, terms, self.outputs)
    }

    /// The white coordinates of `points`: a row for each point.
    fn white(&self, points: MatRef<'_, f64>) -> Mat<f64> {
        let (len, dim) = points.shape();
        let centred =
            Mat::from_fn(len, dim * self.rank.min(1), |i, j| points[(i, j)] - self.center[j]);
        product(centred.as_ref(), self.axes().subrows(0, centred.ncols()))
    }

    /// The monomials at `points`: a row for each point.
    fn design(&self, points: MatRef<'_, f64>) -> Mat<f64> {
        let (len, white) = (points.nrows(), self.white(points));
        let monomials = monomials(self.rank, self.order);
        let mut design = Mat::ones(len, monomials.len());
        for (term, factors) in monomials.iter().enumerate() {
            for &factor in factors {
                let pairs =
                    design.col_as_slice_mut(term).iter_mut().zip(white.col_as_slice(factor));
                pairs.for_each(|(value, factor)| *value *= factor);
            }
        }
        design
    }

    /// A row for each point and a column for each output.
    pub(crate) fn evaluate(&self, points: MatRef<'_, f64>) -> Mat<f64> {
        product(self.design(points).as_ref(), self.coefficients())
    }

    /// [`Self::evaluate`] as operations of a graph.
    pub(crate) fn trace<'g>(&self, points: Value<'g>) -> Value<'g> {
        let graph = points.graph();
        let ones = points.sum(1) * 0.0 + 1.0;
        if self.order < 2 || self.rank == 0 {
            return ones
                * graph.row(if self.order == 0 {
                    vec![0.0; self.outputs]
                } else {
                    self.coefficients.clone()
                });
        }
        let white = (points - graph.row(self.center.clone())).matmul(graph.matrix(self.axes()));
        let (variables, monomials) =
            (graph.concat(&[ones, white]), monomials(self.rank, self.order));
        let factor = |place: usize| {
            let chosen = monomials
                .iter()
                .map(|factors| factors.get(place).map_or(0, |&variable| variable as i64 + 1));
            variables.gather(graph.integers(chosen.collect()), 1)
        };
        (1..self.order - 1)
            .fold(factor(0), |design, place| design * factor(place))
            .matmul(graph.matrix(self.coefficients()))
    }

    /// The polynomial whose outputs are, for each output of this one, its derivative by each axis.
    pub(crate) fn gradient(&self) -> Self {
        let order = self.order.saturating_sub(1);
        let lower: HashMap<_, usize> = monomials(self.rank, order).into_iter().zip(0..).collect();
        let (dim, axes, known) = (self.dim(), self.axes(), self.coefficients());
        let mut result = Mat::zeros(lower.len(), self.outputs * dim);
        for (term, factors) in monomials(self.rank, self.order).iter().enumerate() {
            for (position, &variable) in factors.iter().enumerate() {
                let rest = lower[&[&factors[..position], &factors[position + 1..]].concat()];
                for column in 0..result.ncols() {
                    result[(rest, column)] +=
                        known[(term, column / dim)] * axes[(column % dim, variable)];
                }
            }
        }
        Self {
            order,
            outputs: result.ncols(),
            coefficients: flatten(result.as_ref()),
            ..self.clone()
        }
    }

    /// The same function with its inputs and outputs in the units that these scalings start from.
    pub(crate) fn unscaled(
        &self,
        inputs: &[Scaling],
        warps: &[(usize, Warp)],
        outputs: &[Scaling],
    ) -> Self {
        let warping = (!warps.is_empty()).then(|| Arc::new((inputs.to_vec(), warps.to_vec())));
        let inputs =
            if warping.is_some() { &vec![Scaling::IDENTITY; inputs.len()] } else { inputs };
        let center = inputs.iter().zip(&self.center).map(|(s, c)| s.center + s.unit * c).collect();
        let axes = Mat::from_fn(self.dim(), self.rank, |i, j| self.axes()[(i, j)] / inputs[i].unit);
        let known = self.coefficients();
        let coefficients = Mat::from_fn(known.nrows(), self.outputs, |term, k| {
            known[(term, k)] * outputs[k].unit + if term == 0 { outputs[k].center } else { 0.0 }
        });
        let (axes, coefficients) = (flatten(axes.as_ref()), flatten(coefficients.as_ref()));
        Self { center, axes, coefficients, warping, ..*self }
    }

    /// Whether the sizes agree with each other and with a model of this shape.
    pub(crate) fn is_consistent(&self, dim: usize, outputs: usize) -> bool {
        (self.dim(), self.outputs) == (dim, outputs)
            && self.rank <= dim
            && self.axes.len() == dim * self.rank
            && self.order <= MAX_ORDER
            && self.coefficients.len() as f64 == term_count(self.rank, self.order) * outputs as f64
    }

    pub(crate) fn is_finite(&self) -> bool {
        self.axes.iter().chain(&self.coefficients).all(|value| value.is_finite())
    }
}
