//! The data as solvers see them.

use std::sync::Arc;

use faer::Mat;
use radonfit_numerics::Points;
use radonfit_numerics::dense::{columns, select_rows};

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
}

impl Sample {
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
        }
    }

    /// The points that are not among these ascending indices.
    pub fn without(&self, indices: &[usize]) -> Self {
        self.select(
            &(0..self.len()).filter(|i| indices.binary_search(i).is_err()).collect::<Vec<_>>(),
        )
    }

    /// For each column, its weighted sum of squares.
    pub fn squares(&self, residuals: &Mat<f64>) -> Vec<f64> {
        residuals
            .col_iter()
            .map(|column| column.iter().zip(&self.weights).map(|(r, w)| w * r * r).sum())
            .collect()
    }

    /// The loss of these values at each point, summed over the targets.
    pub fn losses(&self, fitted: &[f64]) -> Vec<f64> {
        if let Some(terms) = &self.terms {
            return terms.evaluate(fitted).into_iter().map(|[value, ..]| value).collect();
        }
        let residuals = self.residuals(fitted);
        let square = |i: usize| residuals.row(i).iter().map(|r| r * r).sum::<f64>();
        (0..self.len()).map(|i| self.weights[i] * square(i)).collect()
    }

    /// The sum of those, and its bulk: see [`Terms::total`].
    pub fn loss(&self, fitted: &[f64]) -> (f64, f64) {
        match &self.terms {
            Some(terms) => terms.total(fitted),
            None => [self.losses(fitted).iter().sum(); 2].into(),
        }
    }

    /// The values less these, which come target after target.
    pub fn residuals(&self, fitted: &[f64]) -> Mat<f64> {
        &self.values - columns(fitted, self.len())
    }

    /// For each target, the least loss that a constant has.
    pub fn losses_of_best_constant(&self) -> Vec<f64> {
        if let Some(terms) = &self.terms {
            return vec![terms.of_best_constant(self.len())];
        }
        let deviation =
            |k| Scaling::standard(self.values.col_as_slice(k).iter().copied(), &self.weights).unit;
        (0..self.values.ncols()).map(|k| deviation(k).powi(2) * self.len() as f64).collect()
    }
}
