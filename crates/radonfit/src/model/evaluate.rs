//! Values and derivatives of a model on a table, a block of rows at a time.

use std::borrow::Cow;
use std::num::NonZero;
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicUsize, Ordering};

use faer::Mat;
use radonfit_numerics::dense::chunks;
use radonfit_numerics::{Job, Points, job};

use super::Model;
use crate::budget::Budget;
use crate::classes::probabilities;
use crate::inputs::{Scaling, unwarp_derivatives, warp_points};
use crate::{Loss, Polynomial, Result, Table, Watcher};

/// What to compute for each row and target. Derivatives are by the input columns, in their units;
/// those by a column of text are NaN.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Quantity {
    /// One number; for a classifier, the probability of each class.
    Value,
    /// One number: `f` itself, before the link of the logistic or Poisson loss, and before any clamp.
    /// For a classifier it is the log-odds of each class, or of the second of two; so are derivatives.
    Raw,
    /// A number for each input column. At a kink, its slopes are averaged or one is taken.
    Gradient,
    /// A number for each pair of input columns; NaN at a training point where the kernel has none.
    Hessian,
    /// One number, at `p = 2` with the squared loss: the standard deviation of `f`, without the noise.
    Std,
    /// One number for the whole row: 1 if it lies outside the training data, and else 0.
    Outside,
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
    /// For a classifier, the most probable class of each row of a prediction, unless an input was missing.
    pub fn most_probable(&self, probabilities: &Prediction) -> Vec<Option<&str>> {
        let labels = self.outputs();
        let best = |row: &[f64]| {
            (0..row.len())
                .rev()
                .max_by(|&a, &b| row[a].total_cmp(&row[b]))
                .filter(|&k| !row[k].is_nan())
        };
        probabilities
            .values
            .chunks(labels.len())
            .map(|row| Some(labels[best(row)?].as_str()))
            .collect()
    }

    pub(super) fn clamped(&self, target: usize, value: f64) -> f64 {
        self.0.limits.get(target).map_or(value, |&[least, most]| value.clamp(least, most))
    }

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
        let mut prediction = match quantity {
            Quantity::Std => {
                job::run(f64::MAX, n_threads, watcher, |job| self.deviations(table, job))?
            }
            Quantity::Outside => {
                let is_quick = self.0.spacing.get().is_some() && table.rows() <= 256;
                let operations = if is_quick { 0.0 } else { f64::MAX };
                job::run(operations, n_threads, watcher, |job| self.outside(table, job))?
            }
            _ => self.differentiate(table, quantity, n_threads, watcher)?,
        };
        let (outputs, values) = (self.0.targets.len(), &mut prediction.values);
        match quantity {
            Quantity::Value if self.0.classes.is_some() => {
                std::mem::take(values).chunks(outputs).for_each(|odds| probabilities(odds, values))
            }
            _ if self.0.limits.is_empty() => {}
            Quantity::Value => values
                .iter_mut()
                .enumerate()
                .for_each(|(index, value)| *value = self.clamped(index % outputs, *value)),
            Quantity::Gradient | Quantity::Hessian if !values.is_empty() => {
                let free = self.differentiate(table, Quantity::Value, n_threads, watcher)?.values;
                let derivatives = values.len() / free.len();
                for (index, entry) in
                    values.iter_mut().enumerate().filter(|(_, entry)| !entry.is_nan())
                {
                    let index = index / derivatives;
                    *entry *= f64::from(self.clamped(index % outputs, free[index]) == free[index]);
                }
            }
            _ => {}
        }
        Ok(prediction)
    }

    /// The function or its derivatives, with no clamp and no probabilities.
    fn differentiate(
        &self,
        table: &Table,
        quantity: Quantity,
        n_threads: Option<NonZero<usize>>,
        watcher: &mut Watcher<'_>,
    ) -> Result<Prediction> {
        let (parts, rows) = (&self.0, table.rows());
        let order = match quantity {
            Quantity::Gradient => 1,
            Quantity::Hessian => 2,
            _ => 0,
        };
        let link = Some(&parts.options.loss)
            .filter(|loss| loss.has_link() && quantity != Quantity::Raw && parts.classes.is_none());
        // A link's results are in the user's units already.
        let targets = if link.is_some() { &[Scaling::IDENTITY][..] } else { &parts.targets };
        let mut notes = Vec::new();
        let readers = parts.inputs.readers(table, &mut notes)?;
        let dim = parts.inputs.dim();
        let (per_target, inner) = (readers.len().pow(order), dim.pow(order));
        let width = parts.targets.len() * per_target;
        let bytes = 8.0 * (rows as f64 * width as f64 + (8 * parts.targets.len() * inner) as f64);
        Budget(None).require(bytes, || format!("the result for {rows} rows"))?;

        let mut polynomials = vec![Cow::Borrowed(&parts.polynomial)];
        // For each number of a target's result: where it is among those by coordinates, and
        // the factor that the chain rule gives it.
        let mut chain = vec![(Some(0), 1.0)];
        for lower in 0..order as usize {
            polynomials.push(Cow::Owned(polynomials[lower].gradient()));
            let by_column = parts.inputs.derivatives();
            let pairs =
                chain.iter().flat_map(|outer| by_column.iter().map(move |inner| (outer, inner)));
            chain =
                pairs.map(|(a, b)| (a.0.zip(b.0).map(|(i, j)| i * dim + j), a.1 * b.1)).collect();
        }

        let row_cost = (parts.remainder.terms() + 10) * (dim + 10 + parts.targets.len() * inner);
        let usual = (2_000_000 / row_cost).clamp(64, 1024).min((1 << 20) / (width + inner)).max(1);
        let block =
            parts.remainder.block(rows, order as usize).filter(|_| order < 2).unwrap_or(usual);
        let mut values = vec![0.0; rows * width];
        let incomplete_rows = AtomicUsize::new(0);
        job::run(rows as f64 * row_cost as f64, n_threads, watcher, |job| {
            job.stage("predicting");
            // A long block shares the threads itself.
            let outer = if block > 1024 { job.serial() } else { job.clone() };
            outer.for_each(
                chunks(rows, block).zip(values.chunks_mut(block * width)),
                |(range, out)| {
                    job.advance(range.len() as f64 / rows as f64);
                    let (points, incomplete) =
                        parts.inputs.encode(range.clone(), |row, c| readers[c].cell(row));
                    let cell = |i: usize, column: usize| readers[column].cell(range.start + i);
                    let scaled = self.evaluate_points(&points, &cell, &polynomials, link, job);
                    for (k, target) in targets.iter().enumerate() {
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
    /// `polynomials` holds the polynomial and its derivatives up to the order that is wanted.
    fn evaluate_points(
        &self,
        points: &Points,
        cell: &dyn Fn(usize, usize) -> f64,
        polynomials: &[Cow<Polynomial>],
        link: Option<&Loss>,
        job: &Job,
    ) -> Mat<f64> {
        let (warps, mut warped) = (&self.0.inputs.warps, Cow::Borrowed(points));
        if !warps.is_empty() {
            warp_points(warps, warped.to_mut());
        }
        let (order, dim, target) = (polynomials.len() - 1, points.dim(), self.0.targets[0]);
        let lowest = if link.is_some() {
            0
        } else if warps.is_empty() && self.0.inputs.angles().next().is_none() {
            order
        } else {
            order.min(1)
        };
        let of_order = |order: usize| {
            if order < lowest {
                return Mat::new();
            }
            let mut result = polynomials[order].evaluate(warped.matrix());
            self.0.remainder.add(&warped, order, &mut result, job);
            result
        };
        let mut parts: Vec<Mat<f64>> = (0..=order).map(of_order).collect();
        unwarp_derivatives(warps, points, &mut parts[1..]);
        self.0.inputs.pull_back_angles(cell, &mut parts[1..]);
        let Some(link) = link else { return parts.swap_remove(order) };
        let outer: Vec<[f64; 3]> =
            parts[0].col(0).iter().map(|f| link.predict(target.center + target.unit * f)).collect();
        let slope = |i: usize, axis: usize| target.unit * parts[1][(i, axis)];
        Mat::from_fn(points.len(), parts[order].ncols(), |i, j| match order {
            0 => outer[i][0],
            1 => outer[i][1] * slope(i, j),
            _ => {
                outer[i][1] * target.unit * parts[2][(i, j)]
                    + outer[i][2] * (slope(i, j / dim) * slope(i, j % dim))
            }
        })
    }
}
