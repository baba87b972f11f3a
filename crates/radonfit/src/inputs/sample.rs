//! The data as solvers see them.

use std::sync::Arc;

use faer::Mat;
use radonfit_numerics::Points;
use radonfit_numerics::dense::{columns, flatten, select_rows};

use super::Scaling;
use crate::loss::Terms;

/// Distinct points with their total weights and mean values, all of a size near 1.
#[derive(Clone)]
pub struct Sample {
    pub points: Arc<Points>,
    pub weights: Vec<f64>,
    /// A column for each target. With `terms`, it may be only a guess at the function.
    pub values: Mat<f64>,
    /// The loss, unless it is `Σ w (y − f)²` and nothing else.
    pub terms: Option<Terms>,
    /// The same for each target after the first.
    more_terms: Vec<Terms>,
}

impl Sample {
    /// `terms` has those of each target, or none for the squared loss.
    pub fn new(points: Points, weights: Vec<f64>, values: Mat<f64>, terms: Vec<Terms>) -> Self {
        let mut terms = terms.into_iter();
        Self {
            points: points.into(),
            weights,
            values,
            terms: terms.next(),
            more_terms: terms.collect(),
        }
    }

    /// A sample with the squared loss.
    pub fn squared(points: Points, weights: Vec<f64>, values: Mat<f64>) -> Self {
        Self::new(points, weights, values, Vec::new())
    }

    pub fn all_terms(&self) -> impl Iterator<Item = &Terms> {
        self.terms.iter().chain(&self.more_terms)
    }

    /// The sample of one target.
    pub fn target(&self, k: usize) -> Self {
        let (points, weights, values) =
            (self.points.clone(), self.weights.clone(), self.values.subcols(k, 1).to_owned());
        Self {
            points,
            weights,
            values,
            terms: self.all_terms().nth(k).cloned(),
            more_terms: Vec::new(),
        }
    }

    pub fn len(&self) -> usize {
        self.points.len()
    }

    /// The points with these ascending indices.
    pub fn select(&self, indices: &[usize]) -> Self {
        Self {
            points: self.points.select(indices).into(),
            weights: indices.iter().map(|&i| self.weights[i]).collect(),
            values: select_rows(self.values.as_ref(), indices),
            terms: self.terms.as_ref().map(|terms| terms.select(indices, self.len())),
            more_terms: self
                .more_terms
                .iter()
                .map(|terms| terms.select(indices, self.len()))
                .collect(),
        }
    }

    /// The points that are not among these ascending indices.
    pub fn without(&self, indices: &[usize]) -> Self {
        self.select(
            &(0..self.len()).filter(|i| indices.binary_search(i).is_err()).collect::<Vec<_>>(),
        )
    }

    /// The loss of these values at each point, for each target. Both come target after target.
    pub fn losses(&self, fitted: &[f64]) -> Vec<f64> {
        let of_target = |k: usize, fitted: &[f64]| -> Vec<f64> {
            match self.all_terms().nth(k) {
                Some(terms) => {
                    terms.evaluate(fitted).into_iter().map(|[value, ..]| value).collect()
                }
                None => (0..self.len())
                    .map(|i| self.weights[i] * (self.values[(i, k)] - fitted[i]).powi(2))
                    .collect(),
            }
        };
        fitted.chunks(self.len()).enumerate().flat_map(|(k, fitted)| of_target(k, fitted)).collect()
    }

    /// The sum of those for each target.
    pub fn totals(&self, fitted: &Mat<f64>) -> Vec<f64> {
        self.losses(&flatten(fitted.as_ref()))
            .chunks(self.len())
            .map(|losses| losses.iter().sum())
            .collect()
    }

    /// The sum of them all, and its bulk: see [`Terms::total`].
    pub fn loss(&self, fitted: &[f64]) -> (f64, f64) {
        if self.terms.is_none() {
            return [self.losses(fitted).iter().sum(); 2].into();
        }
        let totals = self
            .all_terms()
            .zip(fitted.chunks(self.len()))
            .map(|(terms, fitted)| terms.total(fitted));
        totals.fold((0.0, 0.0), |sums, (loss, bulk)| (sums.0 + loss, sums.1 + bulk))
    }

    /// The values less these, which come target after target.
    pub fn residuals(&self, fitted: &[f64]) -> Mat<f64> {
        &self.values - columns(fitted, self.len())
    }

    /// For each target, the least loss that a constant has.
    pub fn losses_of_best_constant(&self) -> Vec<f64> {
        if self.terms.is_some() {
            return self.all_terms().map(|terms| terms.of_best_constant(self.len())).collect();
        }
        let deviation =
            |k| Scaling::standard(self.values.col_as_slice(k).iter().copied(), &self.weights).unit;
        (0..self.values.ncols()).map(|k| deviation(k).powi(2) * self.len() as f64).collect()
    }
}
