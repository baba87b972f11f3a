//! Cholesky factorisation `A = L Lᵀ` in half the memory, in single or double precision.
//!
//! The lower triangle is stored as panels of columns. One task assembles a panel, subtracts the
//! earlier panels as they are finished, and factorises it, so threads meet at no barrier and the
//! order of the arithmetic does not depend on their number. faer does the work inside a panel.

use std::ops::Range;
use std::sync::OnceLock;

use bytemuck::Pod;
use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt::factor as llt;
use faer::linalg::matmul::triangular::{BlockStructure, matmul as triangular_matmul};
use faer::linalg::triangular_solve::{
    solve_lower_triangular_in_place, solve_upper_triangular_in_place,
};
use faer::reborrow::{IntoConst, Reborrow, ReborrowMut};
use faer::traits::RealField;
use faer::{Accum, Mat, MatMut, MatRef, Par};

use crate::dense::{add_product, chunks};
use crate::memory::Buffer;
use crate::{Job, Stopped};

/// A precision in which a factor can be held.
pub trait Real: RealField + Pod + Into<f64> {
    /// The nearest number of this precision.
    fn rounded(value: f64) -> Self;
}

impl Real for f32 {
    #[inline]
    fn rounded(value: f64) -> Self {
        value as f32
    }
}

impl Real for f64 {
    #[inline]
    fn rounded(value: f64) -> Self {
        value
    }
}

/// The factor `L` of a positive definite matrix.
pub struct Cholesky<T> {
    layout: Layout,
    entries: Buffer<T>,
}

#[derive(Clone, Copy)]
struct Layout {
    size: usize,
}

impl Layout {
    /// The columns of each panel. A panel holds the rows from its first column down.
    fn panels(self) -> impl ExactSizeIterator<Item = Range<usize>> + DoubleEndedIterator + Send {
        chunks(self.size, self.width())
    }

    fn width(self) -> usize {
        match self.size {
            0..=1000 => 64,
            1001..=4000 => 128,
            _ => 256,
        }
    }

    /// An odd multiple of 16, so that the columns of a panel fall in different cache sets.
    fn stride(self, columns: &Range<usize>) -> usize {
        (self.size - columns.start).next_multiple_of(16) | 16
    }

    fn len(self) -> usize {
        self.panels().map(|columns| self.stride(&columns) * columns.len()).sum()
    }

    /// The part of the `size³/3` operations that `work` stands for.
    fn share(self, work: usize) -> f64 {
        3.0 * work as f64 / (self.size as f64).powi(3)
    }
}

impl<T: Real> Cholesky<T> {
    /// The bytes that a factor of this size takes, with the scratch of `threads` threads.
    pub fn bytes(size: usize, threads: usize) -> f64 {
        let scratch = ((threads + 1) * Layout { size }.width()) as f64;
        size as f64 * (size as f64 / 2.0 + scratch) * size_of::<T>() as f64
    }

    /// Factorises a matrix, or returns `None` if rounding leaves it not positive definite.
    ///
    /// `assemble(first, panel)` writes the block whose top left entry is `A[(first, first)]`;
    /// `first` is a multiple of 64. The job advances by `progress` in all.
    pub fn new(
        size: usize,
        assemble: impl Fn(usize, MatMut<'_, T>) + Sync,
        job: &Job,
        progress: f64,
    ) -> Result<Option<Self>, Stopped> {
        let layout = Layout { size };
        let mut entries = Buffer::zeroed(layout.len())?;
        let mut rest = &mut entries[..];
        let mut panels = Vec::new();
        for columns in layout.panels() {
            let stride = layout.stride(&columns);
            let (panel, later) = rest.split_at_mut(stride * columns.len());
            let panel = MatMut::from_column_major_slice_mut(panel, stride, columns.len());
            panels.push(panel.subrows_mut(0, size - columns.start));
            rest = later;
        }

        let finished: Vec<OnceLock<Option<MatRef<'_, T>>>> =
            panels.iter().map(|_| OnceLock::new()).collect();
        job.for_each(panels.into_iter().enumerate(), |(index, mut panel)| {
            let mut factorise = || {
                if finished[..index].iter().any(|earlier| matches!(earlier.get(), Some(None))) {
                    return None;
                }
                assemble(size - panel.nrows(), panel.rb_mut());
                for earlier in &finished[..index] {
                    job.check().ok()?;
                    let earlier = (*earlier.wait())?;
                    subtract_panel(panel.rb_mut(), earlier);
                    let work = 2 * panel.nrows() * panel.ncols() * earlier.ncols();
                    job.advance(progress * layout.share(work));
                }
                factorise_panel(panel.rb_mut())
            };
            let outcome = factorise();
            finished[index].get_or_init(|| outcome.map(|()| panel.into_const()));
        })?;
        let positive = finished.iter().all(|panel| matches!(panel.get(), Some(Some(_))));
        Ok(positive.then_some(Self { layout, entries }))
    }

    /// Each panel's first column, its triangle on the diagonal, and the block below that.
    fn panels(&self) -> Vec<(usize, MatRef<'_, T>, MatRef<'_, T>)> {
        let mut rest = &self.entries[..];
        let panels = self.layout.panels().map(|columns| {
            let stride = self.layout.stride(&columns);
            let (panel, later) = rest.split_at(stride * columns.len());
            rest = later;
            let panel = MatRef::from_column_major_slice(panel, stride, columns.len());
            let panel = panel.subrows(0, self.layout.size - columns.start);
            let (triangle, below) = panel.split_at_row(columns.len());
            (columns.start, triangle, below)
        });
        panels.collect()
    }

    /// Replaces `x` by `L⁻¹ x`. `x` may lack leading rows that are zero, in whole panels.
    pub fn solve_lower(&self, mut x: MatMut<'_, T>, job: &Job) -> Result<(), Stopped> {
        let skipped = self.layout.size - x.nrows();
        for (_, triangle, below) in self.panels().into_iter().filter(|panel| panel.0 >= skipped) {
            job.check()?;
            let (mut solved, mut later) = x.split_at_row_mut(triangle.nrows());
            solve_lower_triangular_in_place(triangle, solved.rb_mut(), Par::Seq);
            add_product(later.rb_mut(), T::rounded(-1.0), below, solved.rb());
            x = later;
        }
        Ok(())
    }

    /// Replaces `x` by `L⁻ᵀ x`.
    pub fn solve_upper(&self, mut x: MatMut<'_, T>, job: &Job) -> Result<(), Stopped> {
        for (first, triangle, below) in self.panels().into_iter().rev() {
            job.check()?;
            let (mut next, solved) =
                x.rb_mut().get_mut(first.., ..).split_at_row_mut(triangle.nrows());
            add_product(next.rb_mut(), T::rounded(-1.0), below.transpose(), solved.rb());
            solve_upper_triangular_in_place(triangle.transpose(), next, Par::Seq);
        }
        Ok(())
    }

    /// The last `count` entries of the diagonal of `A⁻¹`, in about `count³/3` operations.
    /// The job advances by `progress` in all if they are the whole diagonal.
    pub fn inverse_diagonal(
        &self,
        count: usize,
        job: &Job,
        progress: f64,
    ) -> Result<Vec<f64>, Stopped> {
        let size = self.layout.size;
        let wanted: Vec<_> = self.layout.panels().filter(|c| c.end > size - count).collect();
        let parts = job.map(wanted.into_iter(), |columns| {
            let mut inverse = Mat::identity(size - columns.start, columns.len());
            self.solve_lower(inverse.as_mut(), job)?;
            job.advance(progress * self.layout.share(inverse.nrows().pow(2) * columns.len()));
            Ok(inverse.col_iter().map(|column| column.norm_l2().into().powi(2)).collect())
        })?;
        let mut diagonal = parts.into_iter().collect::<Result<Vec<Vec<f64>>, Stopped>>()?.concat();
        Ok(diagonal.split_off(diagonal.len() - count))
    }
}

/// Subtracts from a panel what a finished one to its left contributes.
fn subtract_panel<T: Real>(panel: MatMut<'_, T>, earlier: MatRef<'_, T>) {
    use BlockStructure::{Rectangular, TriangularLower};
    let (height, width) = panel.shape();
    let (beside, lower) = earlier.get(earlier.nrows() - height.., ..).split_at_row(width);
    let (triangle, below) = panel.split_at_row_mut(width);
    let (minus, across) = (T::rounded(-1.0), beside.transpose());
    triangular_matmul(
        triangle,
        TriangularLower,
        Accum::Add,
        beside,
        Rectangular,
        across,
        Rectangular,
        minus,
        Par::Seq,
    );
    add_product(below, minus, lower, across);
}

/// Replaces the first columns of a positive definite matrix by those of its factor.
/// Entries above the diagonal are ignored. Returns `None` at a pivot that is not positive.
pub fn factorise_panel<T: Real>(panel: MatMut<'_, T>) -> Option<()> {
    let width = panel.ncols();
    let (mut triangle, below) = panel.split_at_row_mut(width);
    let scratch = llt::cholesky_in_place_scratch::<T>(width, Par::Seq, Default::default());
    let mut scratch = MemBuffer::new(scratch);
    let stack = MemStack::new(&mut scratch);
    llt::cholesky_in_place(
        triangle.rb_mut(),
        Default::default(),
        Par::Seq,
        stack,
        Default::default(),
    )
    .ok()?;
    solve_lower_triangular_in_place(triangle.rb(), below.transpose_mut(), Par::Seq);
    Some(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn factorise<T: Real>(size: usize, entry: fn(usize, usize) -> f64) -> Option<Cholesky<T>> {
        let assemble = |first: usize, mut panel: MatMut<'_, T>| {
            let (rows, columns) = panel.shape();
            panel.copy_from(Mat::from_fn(rows, columns, |i, j| {
                T::rounded(entry(first + i, first + j))
            }));
        };
        let watcher = &mut |_| std::ops::ControlFlow::Continue(());
        crate::job::run(1e9, None, watcher, |job| Cholesky::new(size, assemble, job, 1.0)).unwrap()
    }

    /// The inverse of `min(i, j) + 1` is the matrix of second differences.
    fn brownian_covariance_inverts<T: Real>(size: usize) {
        let job = Job::default();
        let factor = factorise::<T>(size, |i, j| (i.min(j) + 1) as f64).unwrap();
        let expected = |i: usize| if i + 1 == size { 1.0 } else { 2.0 };
        for count in [size, size / 2] {
            let diagonal = factor.inverse_diagonal(count, &job, 1.0).unwrap();
            assert_eq!(diagonal.len(), count);
            assert!((0..count).all(|i| (diagonal[i] - expected(size - count + i)).abs() < 1e-5));
        }
        let mut x = Mat::from_fn(size, 1, |i, _| T::rounded((i + 1) as f64));
        factor.solve_lower(x.as_mut(), &job).unwrap();
        factor.solve_upper(x.as_mut(), &job).unwrap();
        assert!((0..size).all(|i| (x[(i, 0)].into() - (2.0 - expected(i))).abs() < 1e-5));
    }

    #[test]
    fn solves_and_inverts_in_both_precisions() {
        for size in [0, 1, 64, 65, 300, 1100] {
            brownian_covariance_inverts::<f32>(size);
            brownian_covariance_inverts::<f64>(size);
        }
    }

    #[test]
    fn refuses_a_matrix_that_turns_indefinite_half_way() {
        let entry = |i, j| f64::from(i == j) * if i == 200 { -1.0 } else { 1.0 };
        assert!(factorise::<f64>(400, entry).is_none());
    }
}
