//! A bank of rounded corners, in single precision.
//!
//! `h(u)` is `|u|/2` with its corner replaced by a parabola on `|u| < width`. Blocks of points are
//! matrix products around one vectorised pass, and their results are added in a fixed order.

use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, MatMut, MatRef, Par};
use pulp::Simd;

use super::RidgeGradients;
use crate::dense::chunks;
use crate::memory::Buffer;
use crate::simd::F32;
use crate::{Job, Stopped};

/// Ridges are padded to a multiple of this, the widest vector.
const PAD: usize = 16;

/// A bank of ridges over fixed points, with the workspace for its two passes.
pub struct CornerBank<'a> {
    /// A column for each point.
    points: MatRef<'a, f32>,
    /// A row `w_k` for each ridge, then rows of zeros.
    weights: Mat<f32>,
    count: usize,
    /// `w_k · x` for all ridges, point after point.
    arguments: Buffer<f32>,
    width: f32,
    block: usize,
}

impl<'a> CornerBank<'a> {
    /// Makes room for `count` ridges over `points`, which has a column for each point.
    pub fn new(points: MatRef<'a, f32>, count: usize, width: f64) -> Result<Self, Stopped> {
        let padded = count.max(1).next_multiple_of(PAD);
        let len = points.ncols();
        // An even number of blocks, small enough to stay in the cache between their passes.
        let blocks = (len * padded).div_ceil(48 << 10).next_multiple_of(2).max(1);
        Ok(Self {
            points,
            weights: Mat::zeros(padded, points.nrows()),
            count,
            arguments: Buffer::zeroed(padded * len)?,
            width: width as f32,
            block: len.div_ceil(blocks).max(64),
        })
    }

    pub fn set(&mut self, k: usize, weights: impl Iterator<Item = f64>) {
        for (axis, weight) in weights.enumerate() {
            self.weights[(k, axis)] = weight as f32;
        }
    }

    pub fn sums(
        &mut self,
        amplitudes: &[f64],
        values: &mut [f64],
        job: &Job,
    ) -> Result<(), Stopped> {
        let job = self.share(job);
        let padded = self.weights.nrows();
        let mut scaled: Vec<f32> = amplitudes.iter().map(|&a| a as f32).collect();
        scaled.resize(padded, 0.0);
        let blocks = chunks(values.len(), self.block).zip(values.chunks_mut(self.block));
        let blocks = blocks.zip(self.arguments.chunks_mut(self.block * padded));
        job.for_each(blocks, |((range, values), arguments)| {
            project(self.weights.as_ref(), self.points.get(.., range), arguments);
            vectorized!(|simd| add_up(simd, self.width, arguments, &scaled, values));
        })
    }

    pub fn gradients(
        &mut self,
        r: &[f64],
        after_sums: bool,
        job: &Job,
    ) -> Result<RidgeGradients, Stopped> {
        let job = self.share(job);
        let (padded, dim) = self.weights.shape();
        let blocks =
            chunks(r.len(), self.block).zip(self.arguments.chunks_mut(self.block * padded));
        let parts = job.map(blocks, |(range, arguments)| {
            let points = self.points.get(.., range.clone());
            if !after_sums {
                project(self.weights.as_ref(), points, arguments);
            }
            let mut part = Mat::zeros(padded, dim + 1);
            let by_width = part.col_as_slice_mut(dim);
            vectorized!(|simd| differentiate(simd, self.width, arguments, &r[range], by_width));
            let slopes = MatRef::from_column_major_slice(arguments, padded, points.ncols());
            matmul(
                part.get_mut(.., ..dim),
                Accum::Replace,
                slopes,
                points.transpose(),
                1.0,
                Par::Seq,
            );
            part
        })?;
        let mut total = Mat::<f64>::zeros(self.count, dim + 1);
        for part in &parts {
            for axis in 0..=dim {
                let pairs = total.col_as_slice_mut(axis).iter_mut().zip(part.col_as_slice(axis));
                pairs.for_each(|(total, &part)| *total += f64::from(part));
            }
        }
        // What `differentiate` added up, and `u h′`, make `h`.
        let along =
            |k| (0..dim).map(|j| total[(k, j)] * f64::from(self.weights[(k, j)])).sum::<f64>();
        let sums = (0..self.count).map(|k| total[(k, dim)] + along(k)).collect();
        total.truncate(self.count, dim);
        Ok(RidgeGradients { by_weights: total, sums })
    }

    /// Waking a thread costs more than a small pass.
    fn share(&self, job: &Job) -> Job {
        let operations = self.arguments.len() * (self.points.nrows() + 6);
        if operations < 400_000 { job.serial() } else { job.clone() }
    }
}

fn project(weights: MatRef<'_, f32>, points: MatRef<'_, f32>, arguments: &mut [f32]) {
    let arguments = MatMut::from_column_major_slice_mut(arguments, weights.nrows(), points.ncols());
    matmul(arguments, Accum::Replace, weights, points, 1.0, Par::Seq);
}

/// With `c` the argument clamped to the width, `h = (c·(2u − c) + width²) / (4·width)`.
#[inline(always)]
fn add_up<S: Simd>(simd: S, width: f32, arguments: &[f32], amplitudes: &[f32], values: &mut [f64]) {
    let constant = amplitudes.iter().sum::<f32>() * width / 4.0;
    let (low, high) = (F32::splat(simd, -width), F32::splat(simd, width));
    let vectors = S::as_simd_f32s(amplitudes).0;
    for (arguments, value) in arguments.chunks_exact(amplitudes.len()).zip(values) {
        let mut sum = F32::splat(simd, 0.0);
        for (&u, &amplitude) in S::as_simd_f32s(arguments).0.iter().zip(vectors) {
            let u = F32(simd, u);
            let clamped = u.max(low).min(high);
            let half = clamped.mul_add(u.constant(-0.5), u);
            sum = (clamped * F32(simd, amplitude)).mul_add(half, sum);
        }
        *value = f64::from(sum.sum() * (0.5 / width) + constant);
    }
}

/// Replaces each argument by `r · h′`, and adds `r · (h − u h′)` to `by_width`.
#[inline(always)]
fn differentiate<S: Simd>(
    simd: S,
    width: f32,
    arguments: &mut [f32],
    r: &[f64],
    by_width: &mut [f32],
) {
    let (low, high) = (F32::splat(simd, -width), F32::splat(simd, width));
    for (arguments, &r) in arguments.chunks_exact_mut(by_width.len()).zip(r) {
        let factor = F32::splat(simd, r as f32 * (0.5 / width));
        let totals = S::as_mut_simd_f32s(by_width).0;
        for (u, total) in S::as_mut_simd_f32s(arguments).0.iter_mut().zip(totals) {
            let clamped = F32(simd, *u).max(low).min(high);
            *u = (clamped * factor).1;
            let inside = clamped.mul_add(clamped, high * low);
            *total = inside.mul_add(factor * -0.5, F32(simd, *total)).1;
        }
    }
}
