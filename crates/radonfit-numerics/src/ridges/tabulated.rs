//! A bank of tabulated ridges, in double precision: smooth ridges have large weights that cancel.

use std::ops::Range;

use faer::{Mat, MatMut, MatRef};

use super::RidgeGradients;
use crate::dense::{add_product, chunks, product, row_blocks};
use crate::symmetric::Symmetric;
use crate::{Job, Stopped};

const POINTS: usize = 256;
const RIDGES: usize = 8;

pub struct TabulatedBank<'a> {
    /// A row for each point.
    pub points: MatRef<'a, f64>,
    pub shape: Symmetric,
    /// A column for each ridge.
    pub weights: Mat<f64>,
    pub width: f64,
}

impl TabulatedBank<'_> {
    fn arguments(&self, points: &Range<usize>, ridges: &Range<usize>) -> Mat<f64> {
        product(self.points.get(points.clone(), ..), self.weights.get(.., ridges.clone()))
    }

    /// Waking a thread costs more than a small pass.
    fn share(&self, job: &Job) -> Job {
        if self.points.nrows() * self.weights.ncols() < 20_000 { job.serial() } else { job.clone() }
    }

    pub fn sums(
        &self,
        amplitudes: MatRef<'_, f64>,
        values: MatMut<'_, f64>,
        job: &Job,
    ) -> Result<(), Stopped> {
        self.share(job).for_each(row_blocks(values, POINTS), |(points, mut values)| {
            values.fill(0.0);
            for ridges in chunks(amplitudes.nrows(), RIDGES) {
                let mut block = self.arguments(&points, &ridges);
                (0..ridges.len())
                    .for_each(|k| self.shape.apply(0, self.width, block.col_as_slice_mut(k)));
                add_product(values.as_mut(), 1.0, block.as_ref(), amplitudes.get(ridges, ..));
            }
        })
    }

    pub fn gradients(
        &self,
        r: MatRef<'_, f64>,
        mixes: MatRef<'_, f64>,
        job: &Job,
    ) -> Result<RidgeGradients, Stopped> {
        let (dim, count) = self.weights.shape();
        let parts = self.share(job).map(chunks(count, RIDGES), |ridges| {
            let (mut sums, mut by_weights) =
                (Mat::zeros(ridges.len(), r.ncols()), Mat::zeros(ridges.len(), dim));
            for points in chunks(r.nrows(), POINTS) {
                let (mut slopes, r) = (self.arguments(&points, &ridges), r.get(points.clone(), ..));
                let (mut values, mixed) =
                    (slopes.clone(), product(r, mixes.get(ridges.clone(), ..).transpose()));
                for k in 0..ridges.len() {
                    self.shape.apply(0, self.width, values.col_as_slice_mut(k));
                    let slopes = slopes.col_as_slice_mut(k);
                    self.shape.apply(1, self.width, slopes);
                    slopes.iter_mut().zip(mixed.col_as_slice(k)).for_each(|(slope, r)| *slope *= r);
                }
                add_product(sums.as_mut(), 1.0, values.transpose(), r);
                add_product(
                    by_weights.as_mut(),
                    1.0,
                    slopes.transpose(),
                    self.points.get(points, ..),
                );
            }
            (sums, by_weights)
        })?;
        Ok(RidgeGradients {
            sums: Mat::from_fn(count, r.ncols(), |k, t| parts[k / RIDGES].0[(k % RIDGES, t)]),
            by_weights: Mat::from_fn(count, dim, |k, j| parts[k / RIDGES].1[(k % RIDGES, j)]),
        })
    }
}
