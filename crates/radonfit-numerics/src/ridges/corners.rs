//! A bank of rounded corners, in single precision.
//!
//! `h(u)` is `|u|/2` with its corner replaced by a parabola on `|u| < width`. Blocks of points are
//! matrix products around one vectorised pass, and their results are added in a fixed order.

use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, MatMut, MatRef, Par};
use pulp::Simd;

use super::RidgeGradients;
use crate::dense::{chunks, row_blocks};
use crate::memory::Buffer;
use crate::simd::{F32, F64};
use crate::{Job, Stopped};

/// Ridges are padded to a multiple of this, the widest vector.
const PAD: usize = 16;
/// More arguments than this would leave the cache, so they are computed again for each pass.
const MOST_KEPT: usize = 4 << 20;
const MOST_PIECES: usize = 32;

/// A bank of ridges over fixed points, with the workspace for its two passes.
pub struct CornerBank<'a> {
    /// A column for each point.
    points: MatRef<'a, f32>,
    /// A row `w_k` for each ridge, then rows of zeros.
    weights: Mat<f32>,
    count: usize,
    /// `w_k · x` for all ridges, point after point; or one block of them for each piece.
    arguments: Buffer<f32>,
    /// The part of them that one piece has.
    room: usize,
    keeps_all: bool,
    width: f32,
    /// The points of one matrix product, and of one task.
    block: usize,
    piece: usize,
}

impl<'a> CornerBank<'a> {
    /// Makes room for `count` ridges over `points`, which has a column for each point.
    pub fn new(points: MatRef<'a, f32>, count: usize, width: f64) -> Result<Self, Stopped> {
        let (len, padded) = (points.ncols(), count.max(1).next_multiple_of(PAD));
        // An even number of blocks, small enough to stay in the cache between their passes.
        let blocks = (len * padded).div_ceil(48 << 10).next_multiple_of(2).max(1);
        let block = len.div_ceil(blocks).max(64);
        let keeps_all = len * padded <= MOST_KEPT;
        let piece =
            block * len.div_ceil(block).div_ceil((len / 1000 * 2).clamp(2, MOST_PIECES)).max(1);
        let room = padded * if keeps_all { piece } else { block };
        Ok(Self {
            points,
            weights: Mat::zeros(padded, points.nrows()),
            count,
            arguments: Buffer::zeroed(room * len.div_ceil(piece))?,
            room,
            keeps_all,
            width: width as f32,
            block,
            piece,
        })
    }

    pub fn set(&mut self, k: usize, weights: impl Iterator<Item = f64>) {
        for (axis, weight) in weights.enumerate() {
            self.weights[(k, axis)] = weight as f32;
        }
    }

    pub fn sums(
        &mut self,
        amplitudes: MatRef<'_, f64>,
        values: MatMut<'_, f64>,
        job: &Job,
    ) -> Result<(), Stopped> {
        let (job, padded, amplitudes) =
            (self.share(job), self.weights.nrows(), self.pad(amplitudes));
        let pieces = row_blocks(values, self.piece).zip(self.arguments.chunks_mut(self.room));
        job.for_each(pieces, |((piece, values), arguments)| {
            for (rows, values) in row_blocks(values, self.block) {
                let points = self.points.subcols(piece.start + rows.start, rows.len());
                let arguments = project(
                    self.weights.as_ref(),
                    points,
                    &mut arguments[rows.start * padded % self.room..],
                );
                for (amplitudes, values) in amplitudes.chunks(padded).zip(values.col_iter_mut()) {
                    let values = values.try_as_col_major_mut().expect("contiguous").as_slice_mut();
                    vectorized!(|simd| add_up(simd, self.width, arguments, amplitudes, values));
                }
            }
        })
    }

    pub fn gradients(
        &mut self,
        r: MatRef<'_, f64>,
        mixes: MatRef<'_, f64>,
        after_sums: bool,
        job: &Job,
    ) -> Result<RidgeGradients, Stopped> {
        let (job, mixes, outputs) = (self.share(job), self.pad(mixes), r.ncols());
        let ((padded, dim), width) = (self.weights.shape(), self.width);
        let pieces = chunks(r.nrows(), self.piece).zip(self.arguments.chunks_mut(self.room));
        let parts = job.map(pieces, |(piece, arguments)| {
            let (mut slopes, mut sums) =
                (Mat::<f32>::zeros(padded, dim), vec![0.0; padded * outputs]);
            let mut factors = vec![0.0; self.block * outputs];
            for rows in chunks(piece.len(), self.block) {
                let (start, len) = (piece.start + rows.start, rows.len());
                let (points, room) = (
                    self.points.subcols(start, len),
                    &mut arguments[rows.start * padded % self.room..],
                );
                let arguments = match after_sums && self.keeps_all {
                    true => &mut room[..padded * len],
                    false => project(self.weights.as_ref(), points, room),
                };
                for (t, r) in r.subrows(start, len).col_iter().enumerate() {
                    (0..len).for_each(|i| factors[i * outputs + t] = r[i] as f32 * (0.5 / width));
                }
                vectorized!(|simd| match outputs {
                    1 => differentiate(simd, width, 1, arguments, &factors, &mixes, &mut sums),
                    _ =>
                        differentiate(simd, width, outputs, arguments, &factors, &mixes, &mut sums),
                });
                let arguments = MatRef::from_column_major_slice(arguments, padded, len);
                matmul(&mut slopes, Accum::Add, arguments, points.transpose(), 1.0, Par::Seq);
            }
            (slopes, sums)
        })?;
        let mut totals = Mat::<f64>::zeros(self.count, dim + outputs);
        for (slopes, sums) in &parts {
            let columns = (0..dim).map(|axis| slopes.col_as_slice(axis)).chain(sums.chunks(padded));
            for (j, column) in columns.enumerate() {
                totals
                    .col_as_slice_mut(j)
                    .iter_mut()
                    .zip(column)
                    .for_each(|(total, &part)| *total += f64::from(part));
            }
        }
        let constants: Vec<f64> = r.col_iter().map(|r| r.sum() * f64::from(width) / 4.0).collect();
        let sums = Mat::from_fn(self.count, outputs, |k, t| totals[(k, dim + t)] + constants[t]);
        totals.truncate(self.count, dim);
        Ok(RidgeGradients { by_weights: totals, sums })
    }

    /// A matrix with a row for each ridge, as padded columns one after another.
    fn pad(&self, matrix: MatRef<'_, f64>) -> Vec<f32> {
        let mut padded = Vec::new();
        for column in matrix.col_iter() {
            padded.extend(column.iter().map(|&entry| entry as f32));
            padded.resize(padded.len() + self.weights.nrows() - self.count, 0.0);
        }
        padded
    }

    /// Waking a thread costs more than a small pass.
    fn share(&self, job: &Job) -> Job {
        let operations = self.weights.nrows() * self.points.ncols() * (self.points.nrows() + 6);
        if operations < 400_000 { job.serial() } else { job.clone() }
    }
}

/// Replaces each argument by `h`, in double precision. The width may be 0.
pub fn round_corners(width: f64, arguments: &mut [f64]) {
    let bend = if width > 0.0 { 0.25 / width } else { 0.0 };
    vectorized!(|simd| F64::map(
        simd,
        arguments,
        #[inline(always)]
        |u| {
            let size = u.max(u * -1.0);
            let inside = (u.constant(width) - size).max(u.constant(0.0));
            (inside * bend).mul_add(inside, size * 0.5)
        }
    ));
}

/// Writes the arguments at `points` to the start of `room`, and returns that part.
fn project<'r>(
    weights: MatRef<'_, f32>,
    points: MatRef<'_, f32>,
    room: &'r mut [f32],
) -> &'r mut [f32] {
    let room = &mut room[..weights.nrows() * points.ncols()];
    let arguments = MatMut::from_column_major_slice_mut(room, weights.nrows(), points.ncols());
    matmul(arguments, Accum::Replace, weights, points, 1.0, Par::Seq);
    room
}

/// The argument clamped to the width, `c`, and `c · (u − c/2)`, which is `2·width·h − width²/2`.
#[inline(always)]
fn corner<S: Simd>(u: F32<S>, width: f32) -> (F32<S>, F32<S>) {
    let clamped = u.max(u.constant(-width)).min(u.constant(width));
    (clamped, clamped * clamped.mul_add(u.constant(-0.5), u))
}

#[inline(always)]
fn add_up<S: Simd>(simd: S, width: f32, arguments: &[f32], amplitudes: &[f32], values: &mut [f64]) {
    let constant = amplitudes.iter().sum::<f32>() * width / 4.0;
    let vectors = S::as_simd_f32s(amplitudes).0;
    for (arguments, value) in arguments.chunks_exact(amplitudes.len()).zip(values) {
        let mut sum = F32::splat(simd, 0.0);
        for (&u, &amplitude) in S::as_simd_f32s(arguments).0.iter().zip(vectors) {
            sum = corner(F32(simd, u), width).1.mul_add(F32(simd, amplitude), sum);
        }
        *value = f64::from(sum.sum() * (0.5 / width) + constant);
    }
}

/// Replaces each argument by `h′` times its ridge's mix of `r`, and adds `r · h` to `sums`, less a
/// constant. `factors` holds `r / (2·width)`, point after point.
#[inline(always)]
fn differentiate<S: Simd>(
    simd: S,
    width: f32,
    outputs: usize,
    arguments: &mut [f32],
    factors: &[f32],
    mixes: &[f32],
    sums: &mut [f32],
) {
    let padded = sums.len() / outputs;
    let (mixes, sums) = (S::as_simd_f32s(mixes).0, S::as_mut_simd_f32s(sums).0);
    for (arguments, factors) in
        arguments.chunks_exact_mut(padded).zip(factors.chunks_exact(outputs))
    {
        let arguments = S::as_mut_simd_f32s(arguments).0;
        let vectors = arguments.len();
        for (v, u) in arguments.iter_mut().enumerate() {
            let (clamped, value) = corner(F32(simd, *u), width);
            let mut mixed = F32::splat(simd, 0.0);
            for t in 0..outputs {
                let (factor, sum) = (F32::splat(simd, factors[t]), &mut sums[t * vectors + v]);
                mixed = F32(simd, mixes[t * vectors + v]).mul_add(factor, mixed);
                *sum = value.mul_add(factor, F32(simd, *sum)).1;
            }
            *u = (clamped * mixed).1;
        }
    }
}
