//! Values and derivatives of a model on a table, a block of rows at a time.

use std::borrow::Cow;
use std::num::NonZero;
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicUsize, Ordering};

use faer::Mat;
use radonfit_numerics::dense::chunks;
use radonfit_numerics::{Points, job};

use super::{Model, Remainder};
use crate::budget::Budget;
use crate::{Polynomial, Result, Table, Watcher};

/// What to compute for each row and target. Derivatives are by the input columns, in their units;
/// those by a column of text are NaN.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Quantity {
    /// One number.
    Value = 0,
    /// A number for each input column. At a kink, its slopes are averaged or one is taken.
    Gradient = 1,
    /// A number for each pair of input columns; NaN at a training point where the kernel has none.
    Hessian = 2,
}

/// The result of evaluating a model on a table.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Prediction {
    /// Row after row, and within a row target after target.
    pub values: Vec<f64>,
    /// The number of rows whose results are NaN because an input was missing or infinite.
    pub incomplete_rows: usize,
    /// What the user should know, in sentences.
    pub notes: Vec<String>,
}

impl Model {
    /// The value of each target for each row.
    pub fn predict(&self, table: &Table) -> Result<Prediction> {
        self.evaluate_unwatched(table, Quantity::Value)
    }

    /// The gradient of each target for each row.
    pub fn gradient(&self, table: &Table) -> Result<Prediction> {
        self.evaluate_unwatched(table, Quantity::Gradient)
    }

    /// The Hessian of each target for each row.
    pub fn hessian(&self, table: &Table) -> Result<Prediction> {
        self.evaluate_unwatched(table, Quantity::Hessian)
    }

    fn evaluate_unwatched(&self, table: &Table, quantity: Quantity) -> Result<Prediction> {
        self.evaluate(table, quantity, self.options().n_threads, &mut |_| ControlFlow::Continue(()))
    }

    /// Computes `quantity` on at most `n_threads` threads, and reports to `watcher` meanwhile.
    pub fn evaluate(
        &self,
        table: &Table,
        quantity: Quantity,
        n_threads: Option<NonZero<usize>>,
        watcher: &mut Watcher<'_>,
    ) -> Result<Prediction> {
        let (parts, order, rows) = (&self.0, quantity as u32, table.rows());
        let mut notes = Vec::new();
        let readers = parts.inputs.readers(table, &mut notes)?;
        let dim = parts.inputs.dim();
        let (per_target, inner) = (readers.len().pow(order), dim.pow(order));
        let width = parts.targets.len() * per_target;
        let bytes = 8.0 * (rows as f64 * width as f64 + (8 * parts.targets.len() * inner) as f64);
        Budget(None).require(bytes, || format!("the result for {rows} rows"))?;

        let mut polynomial = Cow::Borrowed(&parts.polynomial);
        // For each number of a target's result: where it is among those by coordinates, and
        // the factor that the chain rule gives it.
        let mut chain = vec![(Some(0), 1.0)];
        for _ in 0..order {
            polynomial = Cow::Owned(polynomial.gradient());
            let by_column = parts.inputs.derivatives();
            let pairs =
                chain.iter().flat_map(|outer| by_column.iter().map(move |inner| (outer, inner)));
            chain =
                pairs.map(|(a, b)| (a.0.zip(b.0).map(|(i, j)| i * dim + j), a.1 * b.1)).collect();
        }

        let row_cost = (parts.remainder.terms() + 10) * (dim + 10 + parts.targets.len() * inner);
        let block = (2_000_000 / row_cost).clamp(64, 1024).min((1 << 20) / (width + inner)).max(1);
        let mut values = vec![0.0; rows * width];
        let incomplete_rows = AtomicUsize::new(0);
        job::run(rows as f64 * row_cost as f64, n_threads, watcher, |job| {
            job.stage("predicting");
            job.for_each(
                chunks(rows, block).zip(values.chunks_mut(block * width)),
                |(range, out)| {
                    job.advance(range.len() as f64 / rows as f64);
                    let (points, incomplete) =
                        parts.inputs.encode(range, |row, c| readers[c].cell(row));
                    let scaled = self.evaluate_points(&points, quantity, &polynomial);
                    for (k, target) in parts.targets.iter().enumerate() {
                        let center = if order == 0 { target.center } else { 0.0 };
                        for (position, &(index, factor)) in chain.iter().enumerate() {
                            let column = index.map(|index| scaled.col_as_slice(k * inner + index));
                            let out = out[k * per_target + position..].iter_mut().step_by(width);
                            for (i, out) in out.enumerate() {
                                *out =
                                    column.map_or(factor, |c| center + c[i] * factor * target.unit);
                            }
                        }
                    }
                    incomplete.iter().for_each(|i| out[i * width..][..width].fill(f64::NAN));
                    incomplete_rows.fetch_add(incomplete.len(), Ordering::Relaxed);
                },
            )
        })?;
        Ok(Prediction { values, incomplete_rows: incomplete_rows.into_inner(), notes })
    }

    /// A row for each point, and a column for each target and each tuple of axes.
    fn evaluate_points(
        &self,
        points: &Points,
        quantity: Quantity,
        polynomial: &Polynomial,
    ) -> Mat<f64> {
        let mut result = polynomial.evaluate(points.matrix());
        match &self.0.remainder {
            Remainder::Zero => {}
            Remainder::KernelSum(sum) => sum.add(points, quantity, &mut result),
            Remainder::Spline(spline) => spline.add(points, quantity, &mut result),
            Remainder::Network(network) => network.add(points, quantity, &mut result),
        }
        result
    }
}

impl Remainder {
    /// About how many terms one value sums.
    fn terms(&self) -> usize {
        match self {
            Self::Zero | Self::Spline(_) => 0,
            Self::KernelSum(sum) => sum.len(),
            Self::Network(network) => network.len(),
        }
    }
}
