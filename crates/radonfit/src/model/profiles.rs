//! `Σ_j h_j(ξ_j·x)`, where each profile `h_j` is a cubic spline.
//!
//! Over the data the knots are evenly spaced. If the activation has tails, more knots follow at
//! growing distances. Beyond the last, a profile is a polynomial.

use faer::{ColRef, Mat, MatRef};
use radonfit_numerics::Points;
use radonfit_numerics::cubics::{Cells, cell_polynomial};
use serde::{Deserialize, Serialize};

use super::ridge_sum::RidgeSum;
use super::taylor;
use crate::radon::SampledDensity;

/// Outside the even knots, their spacing grows by a factor of e every this many.
pub const GROWTH: f64 = 4.0;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Profiles {
    /// One after another. `directions · z − offsets` counts even knots from the middle one.
    pub directions: Vec<f64>,
    pub offsets: Vec<f64>,
    /// The B-splines of each profile, and how many at each end are not evenly spaced.
    pub splines: usize,
    pub tail: usize,
    /// The number of Taylor terms with which a profile goes on beyond its last knot.
    pub outer_terms: usize,
    /// Profile after profile.
    pub coefficients: Vec<f64>,
    #[serde(default)]
    pub(crate) density: Option<SampledDensity>,
}

/// The place of the knot `index` steps from the middle, if those up to `even` are 1 apart.
pub fn knot(index: f64, even: f64) -> f64 {
    let beyond = (index.abs() - even).max(0.0);
    (index.abs() - beyond + GROWTH * (beyond / GROWTH).sinh()).copysign(index)
}

impl Profiles {
    pub fn len(&self) -> usize {
        self.offsets.len()
    }

    pub fn is_consistent(&self, dim: usize) -> bool {
        self.directions.len() == self.len() * dim
            && self.len() > 0
            && self.splines.checked_mul(self.len()) == Some(self.coefficients.len())
            && self.tail.saturating_add(2) <= self.splines / 2
            && self.outer_terms <= 4
            && self.density.as_ref().is_none_or(|own| own.is_consistent(dim, self.len()))
    }

    pub fn add(&self, points: &Points, order: usize, result: &mut Mat<f64>) {
        let directions = MatRef::from_row_major_slice(&self.directions, self.len(), points.dim());
        let (middle, reach) = ((self.splines as f64 - 4.0) / 2.0, self.even().min(self.last()));
        let mut cells = Cells::new(self.splines);
        let ones = Mat::ones(self.len(), 1);
        let sum =
            RidgeSum { directions, offsets: &self.offsets, outer: ones.as_ref(), stretch: 1.0 };
        sum.add(points, order, result, |j, places| {
            let coefficients = &self.coefficients[j * self.splines..][..self.splines];
            // Converting a whole profile does not repay a few points.
            if 16 * places.len() < self.splines {
                places.iter_mut().for_each(|place| *place = self.at(coefficients, *place, order));
                return;
            }
            let mut outside = Vec::new();
            if ColRef::from_slice(places).norm_max() > reach {
                let all = places.iter().copied().enumerate();
                outside.extend(all.filter(|(_, place)| place.abs() > reach));
            }
            cells.set(coefficients, order);
            cells.evaluate(places, middle);
            for (i, place) in outside {
                places[i] = self.at(coefficients, place, order);
            }
        });
    }

    /// How many knots from the middle the even spacing ends, and where the last cell ends.
    pub(super) fn even(&self) -> f64 {
        (self.splines - 2 * self.tail - 1) as f64 / 2.0
    }

    pub(super) fn last(&self) -> f64 {
        (self.splines as f64 - 3.0) / 2.0
    }

    /// A derivative of one profile at any place.
    pub(super) fn at(&self, coefficients: &[f64], place: f64, order: usize) -> f64 {
        // Most places lie among the even knots, which need no logarithm.
        let is_even = place.abs() <= self.even().min(self.last());
        let end = if is_even { f64::MAX } else { knot(self.last(), self.even()) };
        let inside = place.max(-end).min(end);
        let beyond = ((inside.abs() - self.even()).max(0.0) / GROWTH).copysign(place);
        let shrinkage = if is_even { 0.0 } else { GROWTH * (beyond.asinh() - beyond) };
        let position = inside + shrinkage + self.last() - 0.5;
        let cell = ((position + 0.5) as usize).min(self.splines - 4);
        let (x, [a, b, c, d]) = (position - cell as f64, cell_polynomial(&coefficients[cell..]));
        let (slope, bend) = (b + x * (2.0 * c + 3.0 * x * d), 2.0 * c + 6.0 * x * d);
        let rate = (1.0 + beyond * beyond).sqrt().recip();
        let derivatives = [
            a + x * (b + x * (c + x * d)),
            slope * rate,
            (bend - slope * rate * beyond / GROWTH) * rate * rate,
            6.0 * d,
        ];
        let terms = if place == inside { 4 } else { self.outer_terms };
        taylor(&derivatives[order.min(terms)..terms], place - inside)
    }
}
