//! A radial function over all pairs of two sets of points: as a matrix, or summed.
//!
//! Distances come from differences in every dimension. A matrix product would need half the
//! operations, but it loses half the digits of close pairs.

use std::ops::Range;

use faer::reborrow::ReborrowMut;
use faer::{Mat, MatMut, MatRef};
use pulp::Simd;

use crate::dense::{add_product, chunks, row_blocks};
use crate::radial::{Profile, Radial, specialized};
use crate::simd::F64;
use crate::{Job, Stopped};

/// Sources are stored in groups of this many, one coordinate of the whole group after another.
pub const GROUP: usize = 32;
/// The most sources whose moments are taken at once.
pub const RUN: usize = 16 * GROUP;
/// Independent running sums, to hide the latency of adding.
const UNROLL: usize = 4;
/// The sources that all targets meet before the next ones are loaded fill this much of the cache.
const TILE_BYTES: usize = 20 << 10;

/// One coordinate of each point in a group.
#[derive(Clone, Copy, Debug)]
#[repr(align(64))]
struct Lanes([f64; GROUP]);

/// Points laid out for vector instructions.
#[derive(Clone, Debug)]
pub struct Sources {
    len: usize,
    dim: usize,
    lanes: Vec<Lanes>,
}

impl Sources {
    /// Packs points that are given one after another. `dim` is at least 1.
    pub fn new(coordinates: &[f64], dim: usize) -> Self {
        let len = coordinates.len() / dim;
        let mut lanes = vec![Lanes([0.0; GROUP]); len.div_ceil(GROUP) * dim];
        for i in 0..len.next_multiple_of(GROUP) {
            // Padding repeats the last point, so it is finite wherever that point is.
            for (axis, &value) in coordinates[i.min(len - 1) * dim..][..dim].iter().enumerate() {
                lanes[i / GROUP * dim + axis].0[i % GROUP] = value;
            }
        }
        Self { len, dim, lanes }
    }

    fn groups(&self, sources: &Range<usize>) -> &[Lanes] {
        assert!(sources.start.is_multiple_of(GROUP) && sources.end <= self.len);
        &self.lanes[sources.start / GROUP * self.dim..sources.end.div_ceil(GROUP) * self.dim]
    }

    fn tile(&self) -> usize {
        (TILE_BYTES / (size_of::<Lanes>() * (self.dim + 1))).max(1) * GROUP
    }

    /// Sets `block[(i, j)]` to the function between source `first + i` and target `j`.
    ///
    /// `first` is a multiple of [`GROUP`], `targets` holds the coordinates of a point for each
    /// column, and the columns of `block` are contiguous.
    pub fn fill(&self, radial: &Radial, first: usize, targets: &[f64], mut block: MatMut<'_, f64>) {
        for rows in chunks(block.nrows(), self.tile()) {
            let groups = self.groups(&(first + rows.start..first + rows.end));
            let tile = block.rb_mut().subrows_mut(rows.start, rows.len());
            specialized!(radial, |profile| vectorized!(|simd| {
                fill_tile(simd, profile, groups, targets.chunks_exact(self.dim), tile)
            }));
        }
    }

    /// The function between every two sources, which are `coordinates`. Each pair is computed once.
    pub fn among(&self, radial: &Radial, coordinates: &[f64]) -> Mat<f64> {
        let mut matrix = Mat::zeros(self.len, self.len);
        for strip in chunks(self.len, GROUP) {
            let targets = &coordinates[strip.start * self.dim..strip.end * self.dim];
            let (left, right) = matrix.get_mut(strip.start.., ..).split_at_col_mut(strip.end);
            let mut columns = left.get_mut(.., strip.start..);
            self.fill(radial, strip.start, targets, columns.rb_mut());
            let below = columns.as_ref().get(strip.len().., ..);
            right.get_mut(..strip.len(), ..).copy_from(below.transpose());
        }
        matrix
    }

    /// For each target, the sum over the sources of the function times each column of `weights`.
    pub fn sums(&self, radial: &Radial, weights: MatRef<'_, f64>, targets: &[f64]) -> Mat<f64> {
        let count = targets.len() / self.dim;
        let mut sums = Mat::zeros(count, weights.ncols());
        if let (1, Some(weights)) = (weights.ncols(), weights.try_as_col_major()) {
            let (weights, totals) = (weights.col(0).as_slice(), sums.col_as_slice_mut(0));
            for sources in chunks(self.len, self.tile()) {
                let (groups, weights) = (self.groups(&sources), &weights[sources]);
                specialized!(radial, |profile| vectorized!(|simd| {
                    sum_tile(simd, profile, groups, weights, targets.chunks_exact(self.dim), totals)
                }));
            }
        } else {
            let mut block = Mat::zeros(self.len.min(8 * GROUP), count);
            for sources in chunks(self.len, 8 * GROUP) {
                let mut block = block.as_mut().subrows_mut(0, sources.len());
                self.fill(radial, sources.start, targets, block.rb_mut());
                let weights = weights.subrows(sources.start, sources.len());
                add_product(sums.as_mut(), 1.0, block.as_ref().transpose(), weights);
            }
        }
        sums
    }

    /// [`Self::sums`] on the job's threads.
    pub fn shared_sums(
        &self,
        radial: &Radial,
        weights: MatRef<'_, f64>,
        targets: &[f64],
        job: &Job,
    ) -> Result<Mat<f64>, Stopped> {
        let mut sums = Mat::zeros(targets.len() / self.dim, weights.ncols());
        let size = (sums.nrows() / 16).next_multiple_of(GROUP).clamp(GROUP, 4 * GROUP);
        job.for_each(row_blocks(sums.as_mut(), size), |(rows, mut block)| {
            let targets = &targets[rows.start * self.dim..rows.end * self.dim];
            block.copy_from(self.sums(radial, weights, targets));
        })?;
        Ok(sums)
    }

    /// With `δ` the target minus a source, adds to `moments` the sum of `δ` times both `factors`
    /// over a run of at most [`RUN`] sources from `first`. If `is_second` it is the sum of
    /// `δ δᵀ`, row after row, of which only the lower triangle is set.
    pub fn add_moments(
        &self,
        first: usize,
        target: &[f64],
        [left, right]: [&[f64]; 2],
        is_second: bool,
        moments: &mut [f64],
    ) {
        let (groups, dim) = (self.groups(&(first..first + left.len())), self.dim);
        let mut weights = [Lanes([0.0; GROUP]); RUN / GROUP];
        vectorized!(|simd| {
            for (weights, (left, right)) in
                weights.iter_mut().zip(left.chunks(GROUP).zip(right.chunks(GROUP)))
            {
                for (weight, (left, right)) in weights.0.iter_mut().zip(left.iter().zip(right)) {
                    *weight = left * right;
                }
            }
            for row in 0..dim {
                if !is_second {
                    moments[row] += moment(simd, groups, target, &weights, [row]);
                    continue;
                }
                for column in 0..=row {
                    moments[row * dim + column] +=
                        moment(simd, groups, target, &weights, [row, column]);
                }
            }
        });
    }
}

/// The sum over the sources of their weight times their differences from `target` on these axes.
#[inline(always)]
fn moment<S: Simd, const ORDER: usize>(
    simd: S,
    groups: &[Lanes],
    target: &[f64],
    weights: &[Lanes],
    axes: [usize; ORDER],
) -> f64 {
    let mut sums = [F64::splat(simd, 0.0); UNROLL];
    for (group, weights) in groups.chunks_exact(target.len()).zip(weights) {
        for i in 0..GROUP / S::F64_LANES {
            let mut term = F64(simd, S::as_simd_f64s(&weights.0).0[i]);
            for place in 0..ORDER {
                let source = F64(simd, S::as_simd_f64s(&group[axes[place]].0).0[i]);
                let difference = F64::splat(simd, target[axes[place]]) - source;
                match place + 1 < ORDER {
                    true => term = term * difference,
                    false => sums[i % UNROLL] = term.mul_add(difference, sums[i % UNROLL]),
                }
            }
        }
    }
    ((sums[0] + sums[1]) + (sums[2] + sums[3])).sum()
}

/// The squared distances between `target` and the points of one group.
#[inline(always)]
fn squares<S: Simd>(simd: S, group: &[Lanes], target: &[f64]) -> Lanes {
    let mut squares = Lanes([0.0; GROUP]);
    for (lanes, &coordinate) in group.iter().zip(target) {
        let (sums, vectors) = (S::as_mut_simd_f64s(&mut squares.0).0, S::as_simd_f64s(&lanes.0).0);
        for i in 0..GROUP / S::F64_LANES {
            let difference = F64::splat(simd, coordinate) - F64(simd, vectors[i]);
            sums[i] = difference.mul_add(difference, F64(simd, sums[i])).1;
        }
    }
    squares
}

#[inline(always)]
fn fill_tile<S: Simd>(
    simd: S,
    profile: impl Profile,
    groups: &[Lanes],
    targets: std::slice::ChunksExact<'_, f64>,
    tile: MatMut<'_, f64>,
) {
    let factor = F64::splat(simd, profile.factor());
    for (target, column) in targets.zip(tile.col_iter_mut()) {
        let column = column.try_as_col_major_mut().expect("contiguous columns").as_slice_mut();
        for (group, out) in groups.chunks_exact(target.len()).zip(column.chunks_mut(GROUP)) {
            let Lanes(mut values) = squares(simd, group, target);
            profile.at_group(simd, &mut values);
            for value in S::as_mut_simd_f64s(&mut values).0 {
                *value = (F64(simd, *value) * factor).1;
            }
            match out.as_mut_array() {
                Some(whole) => *whole = values,
                None => out.copy_from_slice(&values[..out.len()]),
            }
        }
    }
}

#[inline(always)]
fn sum_tile<S: Simd>(
    simd: S,
    profile: impl Profile,
    groups: &[Lanes],
    weights: &[f64],
    targets: std::slice::ChunksExact<'_, f64>,
    totals: &mut [f64],
) {
    let (whole, rest) = weights.as_chunks::<GROUP>();
    let mut padded = [0.0; GROUP];
    padded[..rest.len()].copy_from_slice(rest);
    for (target, total) in targets.zip(totals) {
        let mut sums = [F64::splat(simd, 0.0); UNROLL];
        for (index, group) in groups.chunks_exact(target.len()).enumerate() {
            let weights = S::as_simd_f64s(whole.get(index).unwrap_or(&padded)).0;
            let Lanes(mut values) = squares(simd, group, target);
            profile.at_group(simd, &mut values);
            let values = S::as_simd_f64s(&values).0;
            for i in 0..GROUP / S::F64_LANES {
                let sum = &mut sums[i % UNROLL];
                *sum = F64(simd, values[i]).mul_add(F64(simd, weights[i]), *sum);
            }
        }
        *total += profile.factor() * ((sums[0] + sums[1]) + (sums[2] + sums[3])).sum();
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Points;
    use rand::{RngExt, SeedableRng, rngs::ChaCha8Rng};

    fn plain(exponent: f64, r: f64) -> f64 {
        match exponent {
            1.0 => -r,
            2.0 if r > 0.0 => r * r * r.ln(),
            2.0 => 0.0,
            3.0 => r.powi(3),
            5.0 => -r.powi(5),
            0.5 => (1.0 - r.sqrt()) / 0.5,
            _ => (r.powf(exponent) - r * r) / (exponent - 2.0),
        }
    }

    /// The tests may run on a processor that has only one of the widths.
    #[test]
    fn every_vector_width_gives_the_same_sums() {
        fn sums<S: Simd>(simd: S) -> [f64; 2] {
            let coordinates: Vec<f64> = (0..90).map(|i| f64::from(i).sin()).collect();
            let (sources, radial) = (Sources::new(&coordinates, 2), Radial::polyharmonic(2.4));
            let (target, mut total, mut block) = ([0.1, 0.2], [0.0], Mat::zeros(45, 1));
            specialized!(radial, |profile| {
                sum_tile(
                    simd,
                    profile,
                    &sources.lanes,
                    &[1.0; 45],
                    target.chunks_exact(2),
                    &mut total,
                );
                fill_tile(simd, profile, &sources.lanes, target.chunks_exact(2), block.as_mut());
            });
            [total[0], block.sum()]
        }
        let expected = vectorized!(|simd| sums(simd))[0];
        for got in [sums(pulp::Scalar128b), sums(pulp::Scalar256b), sums(pulp::Scalar512b)].concat()
        {
            assert!((got - expected).abs() < 1e-12, "{got} is not {expected}");
        }
    }

    #[test]
    fn blocks_and_sums_match_a_plain_loop_at_awkward_sizes() {
        let mut rng = ChaCha8Rng::seed_from_u64(1);
        for (len, dim) in [(1, 1), (31, 2), (33, 3), (700, 7), (70, 200)] {
            let coordinates = (0..len * dim).map(|_| rng.random()).collect();
            let points = Points::new(len, dim, coordinates).unwrap();
            let sources = Sources::new(points.coordinates(), dim);
            let weights = Mat::from_fn(len, 3, |_, _| rng.random_range(-1.0..1.0));
            for exponent in [0.5, 1.0, 1.5, 2.0, 2.4, 3.0, 5.0] {
                let radial = Radial::polyharmonic(exponent);
                let expected = Mat::from_fn(len, len, |i, j| {
                    let distance = (points.matrix().row(i) - points.matrix().row(j)).norm_l2();
                    plain(exponent, distance)
                });
                let tolerance = 1e-14 * expected.norm_max().max(1.0);
                let mut block = Mat::zeros(len, len);
                sources.fill(&radial, 0, points.coordinates(), block.as_mut());
                assert!((&block - &expected).norm_max() <= tolerance, "r^{exponent}");
                assert_eq!(sources.among(&radial, points.coordinates()), block);
                for outputs in [1, 3] {
                    let weights = weights.subcols(0, outputs);
                    let sums = sources.sums(&radial, weights, points.coordinates());
                    assert!((sums - &expected * weights).norm_max() <= tolerance * len as f64);
                }
            }
        }
    }
}
