//! A bank of tabulated ridges, in double precision: smooth ridges have large weights that cancel.

use std::ops::Range;

use faer::{Mat, MatRef};

use super::RidgeGradients;
use crate::dense::{add_product, add_scaled, chunks, dot, product};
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

    pub fn sums(&self, amplitudes: &[f64], values: &mut [f64], job: &Job) -> Result<(), Stopped> {
        let blocks = chunks(values.len(), POINTS).zip(values.chunks_mut(POINTS));
        self.share(job).for_each(blocks, |(points, values)| {
            values.fill(0.0);
            for ridges in chunks(amplitudes.len(), RIDGES) {
                let mut block = self.arguments(&points, &ridges);
                for (column, k) in ridges.enumerate() {
                    self.shape.apply(0, self.width, block.col_as_slice_mut(column));
                    add_scaled(values, amplitudes[k], block.col_as_slice(column));
                }
            }
        })
    }

    pub fn gradients(&self, r: &[f64], job: &Job) -> Result<RidgeGradients, Stopped> {
        let (dim, count) = self.weights.shape();
        let parts = self.share(job).map(chunks(count, RIDGES), |ridges| {
            let (mut sums, mut by_weights) =
                (vec![0.0; ridges.len()], Mat::zeros(ridges.len(), dim));
            let mut values = Vec::new();
            for points in chunks(r.len(), POINTS) {
                let (mut block, r) = (self.arguments(&points, &ridges), &r[points.clone()]);
                for (k, sum) in sums.iter_mut().enumerate() {
                    let slopes = block.col_as_slice_mut(k);
                    slopes.clone_into(&mut values);
                    self.shape.apply(0, self.width, &mut values);
                    *sum += dot(&values, r);
                    self.shape.apply(1, self.width, slopes);
                    slopes.iter_mut().zip(r).for_each(|(slope, r)| *slope *= r);
                }
                add_product(
                    by_weights.as_mut(),
                    1.0,
                    block.transpose(),
                    self.points.get(points, ..),
                );
            }
            (sums, by_weights)
        })?;
        Ok(RidgeGradients {
            sums: parts.iter().flat_map(|(sums, _)| sums).copied().collect(),
            by_weights: Mat::from_fn(count, dim, |k, j| parts[k / RIDGES].1[(k % RIDGES, j)]),
        })
    }
}
