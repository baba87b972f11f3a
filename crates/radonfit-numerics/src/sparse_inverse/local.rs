//! The small dense systems, one in each lane of a vector.
//!
//! With `Π` the projector onto the polynomials at the points, `(I − Π) K (I − Π) + Π` is positive
//! definite. That needs no pivoting, so every lane does the same operations.

use std::sync::Arc;

use bytemuck::cast_slice_mut;
use pulp::Simd;

use super::{BLOCK, Pattern, SparseInverse};
use crate::dense::chunks;
use crate::memory::Buffer;
use crate::radial::{Profile, Radial, specialized};
use crate::simd::F64;
use crate::{Job, Points, Stopped};

/// A monomial that is this near to the earlier ones, in squared share of its size, is left out.
const DEPENDENT: f64 = 1e-22;
/// If the polynomials take all but this share of a point, its neighbours do not determine them.
const LONELY: f64 = 1e-3;

/// A kernel matrix with a ridge, on points in the order of a [`Pattern`].
pub struct LocalSystems<'a> {
    /// The kernel.
    pub radial: &'a Radial,
    /// The points.
    pub points: &'a Points,
    /// What is added to the diagonal.
    pub ridges: &'a [f64],
    /// The variables of the polynomials at each point.
    pub variables: &'a Points,
    /// Each monomial as the list of its factors.
    pub monomials: &'a [Vec<usize>],
    /// How many of the first points it takes to determine the polynomials.
    pub anchors: usize,
}

impl LocalSystems<'_> {
    /// Solves them all.
    pub fn factorise(&self, mut pattern: Pattern, job: &Job) -> Result<SparseInverse, Stopped> {
        let (len, width) = (pattern.len(), pattern.width);
        let mut values = Buffer::zeroed(len * width)?;
        let lonely = job.map(
            chunks(len, BLOCK).zip(values.chunks_mut(BLOCK * width)),
            |(block, values)| {
                let rows = &pattern.rows[block.start * width..block.end * width];
                // The first points have fewer neighbours, and the anchors no column at all.
                let full = width.clamp(block.start, block.end) - block.start;
                for i in (0..full).filter(|i| block.start + i >= self.anchors) {
                    let (size, column) = (block.start + i + 1, &mut values[i * width..][..width]);
                    self.solve(&rows[i * width..][..size], size, &mut column[..size], job);
                    column.swap(size - 1, width - 1);
                }
                let lonely =
                    self.solve(&rows[full * width..], width, &mut values[full * width..], job);
                lonely.into_iter().map(|i| block.start + full + i).collect::<Vec<_>>()
            },
        )?;

        // A point off the line or plane of its neighbours takes the anchors in place of some.
        for i in lonely.concat() {
            let rows = &mut Arc::make_mut(&mut pattern.rows)[i * width..][..width];
            rows[..self.anchors].iter_mut().zip(0..).for_each(|(row, anchor)| *row = anchor);
            self.solve(rows, width, &mut values[i * width..][..width], job);
        }
        job.check()?;
        Ok(SparseInverse { pattern, values })
    }

    /// Writes the columns with these rows, `size` for each. Returns those that are lonely.
    fn solve(&self, rows: &[u32], size: usize, values: &mut [f64], job: &Job) -> Vec<usize> {
        let mut lonely = Vec::new();
        vectorized!(|simd| {
            let mut work = Work::new(simd, size, self);
            let batch = size * work.lanes();
            for (index, (rows, values)) in
                rows.chunks(batch).zip(values.chunks_mut(batch)).enumerate()
            {
                if job.check().is_err() {
                    break;
                }
                work.load(self, rows);
                specialized!(self.radial, |profile| work.fill(profile));
                work.orthonormalise(self.monomials);
                work.project();
                work.factorise();
                let shares = work.store(values);
                lonely.extend(
                    shares
                        .into_iter()
                        .zip(index * work.lanes()..)
                        .filter(|(share, _)| *share < LONELY)
                        .map(|(_, i)| i),
                );
            }
        });
        lonely
    }
}

/// The last point of each system is the one whose column is wanted.
struct Work<S: Simd> {
    simd: S,
    size: usize,
    /// Axis after axis, relative to the last point.
    coordinates: Vec<S::f64s>,
    variables: Vec<S::f64s>,
    ridges: Vec<S::f64s>,
    /// Orthonormal polynomials, and their partners in the projection.
    basis: Vec<S::f64s>,
    partners: Vec<S::f64s>,
    /// The lower triangle, row after row. It becomes the factor, with its diagonal inverted.
    matrix: Vec<S::f64s>,
    column: Vec<S::f64s>,
}

#[inline(always)]
fn dot<S: Simd>(simd: S, left: &[S::f64s], right: &[S::f64s]) -> F64<S> {
    let ((left, left_rest), (right, right_rest)) =
        (left.as_chunks::<4>(), right[..left.len()].as_chunks::<4>());
    let mut sums = [F64::splat(simd, 0.0); 4];
    for (left, right) in left.iter().zip(right) {
        for k in 0..4 {
            sums[k] = F64(simd, left[k]).mul_add(F64(simd, right[k]), sums[k]);
        }
    }
    for (&left, &right) in left_rest.iter().zip(right_rest) {
        sums[0] = F64(simd, left).mul_add(F64(simd, right), sums[0]);
    }
    (sums[0] + sums[1]) + (sums[2] + sums[3])
}

/// `target −= factor · source`.
#[inline(always)]
fn subtract<S: Simd>(target: &mut [S::f64s], factor: F64<S>, source: &[S::f64s]) {
    let (simd, factor) = (factor.0, factor * -1.0);
    for (target, &source) in target.iter_mut().zip(source) {
        *target = factor.mul_add(F64(simd, source), F64(simd, *target)).1;
    }
}

/// Where row `i` of the triangle starts.
#[inline(always)]
fn start(i: usize) -> usize {
    i * (i + 1) / 2
}

impl<S: Simd> Work<S> {
    #[inline(always)]
    fn new(simd: S, size: usize, systems: &LocalSystems) -> Self {
        let zero = simd.splat_f64s(0.0);
        let zeros = |columns: usize| vec![zero; size * columns];
        Self {
            simd,
            size,
            coordinates: zeros(systems.points.dim()),
            variables: zeros(systems.variables.dim()),
            ridges: zeros(1),
            basis: zeros(systems.monomials.len()),
            partners: zeros(systems.monomials.len()),
            matrix: vec![zero; start(size)],
            column: zeros(1),
        }
    }

    fn lanes(&self) -> usize {
        S::F64_LANES
    }

    #[inline(always)]
    fn load(&mut self, systems: &LocalSystems, rows: &[u32]) {
        let (size, lanes) = (self.size, S::F64_LANES);
        for lane in 0..lanes {
            // Lanes with nothing to do repeat the last system.
            let rows = &rows[(lane * size).min(rows.len() - size)..][..size];
            for (points, slots) in
                [(systems.points, &mut self.coordinates), (systems.variables, &mut self.variables)]
            {
                let (slots, own): (&mut [f64], _) =
                    (cast_slice_mut(slots), points.point(rows[size - 1] as usize));
                for (i, &row) in rows.iter().enumerate() {
                    for (axis, (x, own)) in points.point(row as usize).iter().zip(own).enumerate() {
                        slots[(axis * size + i) * lanes + lane] = x - own;
                    }
                }
            }
            let ridges: &mut [f64] = cast_slice_mut(&mut self.ridges);
            for (i, &row) in rows.iter().enumerate() {
                ridges[i * lanes + lane] = systems.ridges[row as usize];
            }
        }
    }

    #[inline(always)]
    fn fill(&mut self, profile: impl Profile) {
        let simd = self.simd;
        for i in 0..self.size {
            let row = &mut self.matrix[start(i)..start(i + 1)];
            row.fill(simd.splat_f64s(0.0));
            for axis in self.coordinates.chunks_exact(self.size) {
                for (square, &x) in row.iter_mut().zip(axis) {
                    let difference = F64(simd, x) - F64(simd, axis[i]);
                    *square = difference.mul_add(difference, F64(simd, *square)).1;
                }
            }
        }
        for entry in &mut self.matrix {
            *entry = (profile.at(F64(simd, *entry)) * profile.factor()).1;
        }
        for i in 0..self.size {
            self.matrix[start(i) + i] =
                (F64(simd, self.matrix[start(i) + i]) + F64(simd, self.ridges[i])).1;
        }
    }

    #[inline(always)]
    fn orthonormalise(&mut self, monomials: &[Vec<usize>]) {
        let (simd, size) = (self.simd, self.size);
        let extent = dot(simd, &self.variables, &self.variables) * (1.0 / size as f64);
        for (index, factors) in monomials.iter().enumerate() {
            let (earlier, own) = self.basis[..(index + 1) * size].split_at_mut(index * size);
            own.fill(simd.splat_f64s(1.0));
            let mut least = F64::splat(simd, DEPENDENT);
            for factor in factors {
                least = least * extent;
                for (value, &variable) in own.iter_mut().zip(&self.variables[factor * size..]) {
                    *value = (F64(simd, *value) * F64(simd, variable)).1;
                }
            }
            for _ in 0..2 {
                for other in earlier.chunks_exact(size) {
                    subtract(own, dot(simd, own, other), other);
                }
            }
            let square = dot(simd, own, own);
            let scale = (square - least)
                .max(square.constant(0.0))
                .if_zero(0.0, square.constant(1.0) / square.sqrt());
            for value in own {
                *value = (F64(simd, *value) * scale).1;
            }
        }
    }

    /// Subtracts `Q Gᵀ + G Qᵀ`, where `G = K Q − Q (Qᵀ K Q + c I)/2` and `c` is the size of `K`.
    #[inline(always)]
    fn project(&mut self) {
        let (simd, size) = (self.simd, self.size);
        let last_row = &self.matrix[start(size - 1)..];
        let magnitude = dot(simd, last_row, last_row).sqrt();
        for (own, partner) in
            self.basis.chunks_exact(size).zip(self.partners.chunks_exact_mut(size))
        {
            for i in 0..size {
                let row = &self.matrix[start(i)..start(i + 1)];
                partner[i] = dot(simd, row, own).1;
                subtract(&mut partner[..i], F64(simd, own[i]) * -1.0, row);
            }
            for other in self.basis.chunks_exact(size) {
                subtract(partner, dot(simd, partner, other) * 0.5, other);
            }
            subtract(partner, magnitude * 0.5, own);
        }
        for i in 0..size {
            let row = &mut self.matrix[start(i)..start(i + 1)];
            for (own, partner) in
                self.basis.chunks_exact(size).zip(self.partners.chunks_exact(size))
            {
                let (a, b) = (F64(simd, own[i]) * -1.0, F64(simd, partner[i]) * -1.0);
                for (entry, (&own, &partner)) in row.iter_mut().zip(own.iter().zip(partner)) {
                    *entry = a
                        .mul_add(F64(simd, partner), b.mul_add(F64(simd, own), F64(simd, *entry)))
                        .1;
                }
            }
            // This keeps the pivots above the rounding of the entries.
            self.ridges[i] = (magnitude * 2e-15).1;
        }
    }

    #[inline(always)]
    fn factorise(&mut self) {
        let simd = self.simd;
        // Column after column, so that the inner products do not wait for each other.
        for j in 0..self.size {
            let (own, mut later) = self.matrix[start(j)..].split_at_mut(j + 1);
            let least = F64(simd, self.ridges[j]);
            let pivot = (F64(simd, own[j]) + least - dot(simd, &own[..j], own)).max(least);
            let inverse = pivot.constant(1.0) / pivot.sqrt();
            own[j] = inverse.1;
            for i in j + 1..self.size {
                let row;
                (row, later) = later.split_at_mut(i + 1);
                row[j] = ((F64(simd, row[j]) - dot(simd, &own[..j], row)) * inverse).1;
            }
        }
    }

    #[inline(always)]
    fn remove_polynomials(&mut self) {
        for own in self.basis.chunks_exact(self.size) {
            let along = dot(self.simd, &self.column, own);
            subtract(&mut self.column, along, own);
        }
    }

    /// Writes the columns, and returns the share of each last point that the polynomials leave.
    #[inline(always)]
    fn store(&mut self, values: &mut [f64]) -> Vec<f64> {
        let (simd, size) = (self.simd, self.size);
        self.column.fill(simd.splat_f64s(0.0));
        self.column[size - 1] = simd.splat_f64s(1.0);
        self.remove_polynomials();
        let shares = bytemuck::cast_slice(&self.column[size - 1..])[..values.len() / size].to_vec();
        for i in 0..size {
            let row = &self.matrix[start(i)..start(i + 1)];
            self.column[i] = ((F64(simd, self.column[i]) - dot(simd, &row[..i], &self.column))
                * F64(simd, row[i]))
            .1;
        }
        let precision = dot(simd, &self.column, &self.column) + f64::MIN_POSITIVE;
        for i in (0..size).rev() {
            let row = &self.matrix[start(i)..start(i + 1)];
            let value = F64(simd, self.column[i]) * F64(simd, row[i]);
            self.column[i] = value.1;
            subtract(&mut self.column[..i], value, row);
        }
        self.remove_polynomials();
        let scale = precision.constant(1.0) / precision.sqrt();
        for i in 0..size {
            let scaled = [(F64(simd, self.column[i]) * scale).1];
            for (column, &value) in
                values.chunks_exact_mut(size).zip(bytemuck::cast_slice::<_, f64>(&scaled))
            {
                column[i] = value;
            }
        }
        shares
    }
}
