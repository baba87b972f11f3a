//! The data as solvers see them.

use faer::Mat;
use radonfit_numerics::Points;
use radonfit_numerics::dense::select_rows;

use super::Scaling;
use crate::loss::Terms;

/// Distinct points with their total weights and mean values, all of a size near 1.
#[derive(Clone)]
pub struct Sample {
    pub points: Points,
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
            points: self.points.select(indices),
            weights: indices.iter().map(|&i| self.weights[i]).collect(),
            values: select_rows(self.values.as_ref(), indices),
            terms: self.terms.as_ref().map(|terms| terms.select(indices, self.len())),
        }
    }

    /// The loss of these values for the first target, and its bulk: see [`Terms::total`].
    pub fn loss(&self, fitted: &[f64]) -> (f64, f64) {
        if let Some(terms) = &self.terms {
            return terms.total(fitted);
        }
        let loss = (0..self.len())
            .map(|i| self.weights[i] * (self.values[(i, 0)] - fitted[i]).powi(2))
            .sum();
        (loss, loss)
    }

    /// The first target's values less these.
    pub fn residuals(&self, fitted: &[f64]) -> Mat<f64> {
        Mat::from_fn(self.len(), 1, |i, _| self.values[(i, 0)] - fitted[i])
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
