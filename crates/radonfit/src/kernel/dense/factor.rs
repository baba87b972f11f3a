//! The Cholesky factor of the system on the free points, `M = A_ff − H Gᵀ − G Hᵀ`, where
//! `A = K + lam W⁻¹` and `G = A_fa − H A_aa / 2`.

use faer::linalg::triangular_solve::{
    solve_lower_triangular_in_place, solve_upper_triangular_in_place,
};
use faer::reborrow::ReborrowMut;
use faer::{Mat, MatMut, MatRef, Par};
use radonfit_numerics::cholesky::{Cholesky, Real, factorise_panel};
use radonfit_numerics::dense::{add_product, chunks, product, row_blocks};
use radonfit_numerics::{Job, Stopped};

use super::System;
use crate::kernel::problem::Problem;

/// Rows of the matrix that are formed at once, in double precision.
const TILE: usize = 256;

#[derive(Clone, Copy)]
pub enum Precision {
    Single,
    /// With `shift` times the size of the kernel added to the diagonal.
    Double {
        shift: f64,
    },
}

pub struct Factor {
    /// `H`, then `G`, then the factor's columns for the coarse points.
    columns: Mat<f64>,
    anchors: usize,
    coarse: usize,
    /// The fine points' Schur complement is scaled by these to a diagonal of ones.
    scales: Vec<f64>,
    fine: Fine,
}

enum Fine {
    Single(Cholesky<f32>),
    Double(Cholesky<f64>),
}

/// Forms blocks of `M`, less what the coarse columns that are already known contribute.
struct Assembly<'a> {
    system: &'a System,
    problem: &'a Problem,
    ridges: &'a [f64],
    left: MatRef<'a, f64>,
}

impl Assembly<'_> {
    /// The rows that multiply `left` to give the update of the columns from `first` on.
    fn right(&self, first: usize, count: usize) -> Mat<f64> {
        let anchors = self.system.lagrange.ncols();
        let partner = |j: usize| if j < 2 * anchors { (j + anchors) % (2 * anchors) } else { j };
        Mat::from_fn(count, self.left.ncols(), |i, j| self.left[(first + i, partner(j))])
    }

    fn fill(&self, row: usize, column: usize, right: &Mat<f64>, mut block: MatMut<'_, f64>) {
        let (System { sources, radial, stored, .. }, points) = (self.system, &self.problem.points);
        let (height, width) = block.shape();
        let targets = &points.coordinates()[column * points.dim()..][..width * points.dim()];
        match stored {
            Some(stored) => block.copy_from(stored.submatrix(row, column, height, width)),
            None => sources.fill(radial, row, targets, block.rb_mut()),
        }
        for i in row.max(column)..(row + height).min(column + width) {
            block[(i - row, i - column)] += self.ridges[i];
        }
        add_product(block, -1.0, self.left.subrows(row, height), right.transpose());
    }

    /// `1 / √M_ii` from row `first` on, or `None` if some `M_ii` is not positive.
    fn scales(&self, first: usize) -> Option<Vec<f64>> {
        let mut diagonal: Vec<f64> = self.ridges[first..self.left.nrows()].to_vec();
        for rows in chunks(diagonal.len(), TILE) {
            let right = self.right(first + rows.start, rows.len());
            for j in 0..right.ncols() {
                for (i, right) in rows.clone().zip(right.col_as_slice(j)) {
                    diagonal[i] -= self.left[(first + i, j)] * right;
                }
            }
        }
        let at_zero = self.system.radial.value(0.0);
        let scale = |entry: f64| (entry + at_zero).sqrt().recip();
        diagonal.into_iter().map(|entry| Some(scale(entry)).filter(|s| s.is_normal())).collect()
    }

    /// Factorises the scaled matrix from row and column `first` on, with `slack` on its diagonal.
    fn factorise<T: Real>(
        &self,
        scales: &[f64],
        slack: f64,
        job: &Job,
        progress: f64,
    ) -> Result<Option<Cholesky<T>>, Stopped> {
        let first = self.left.nrows() - scales.len();
        let assemble = |start: usize, mut panel: MatMut<'_, T>| {
            let right = self.right(first + start, panel.ncols());
            let mut tile = Mat::zeros(TILE.min(panel.nrows()), panel.ncols());
            for (rows, block) in row_blocks(panel.rb_mut(), TILE) {
                let row = start + rows.start;
                self.fill(first + row, first + start, &right, tile.get_mut(..rows.len(), ..));
                for (j, out) in block.col_iter_mut().enumerate() {
                    let out =
                        out.try_as_col_major_mut().expect("contiguous columns").as_slice_mut();
                    let entries = tile.col_as_slice(j).iter().zip(&scales[row..]);
                    let across = scales[start + j];
                    out.iter_mut()
                        .zip(entries)
                        .for_each(|(out, (v, s))| *out = T::rounded(v * s * across));
                }
            }
            (0..panel.ncols()).for_each(|j| panel[(j, j)] = T::rounded(1.0 + slack));
        };
        Cholesky::new(scales.len(), assemble, job, progress)
    }
}

impl Factor {
    /// Returns `None` if the matrix is not positive definite in this precision.
    pub fn new(
        system: &System,
        problem: &Problem,
        lam: f64,
        precision: Precision,
        job: &Job,
        progress: f64,
    ) -> Result<Option<Self>, Stopped> {
        let (free, anchors) = system.lagrange.shape();
        let (coarse, shift) = match precision {
            Precision::Single => (system.coarse, 0.0),
            Precision::Double { shift } => (0, shift * system.kernel_size()),
        };
        let ridges: Vec<f64> = problem.stiffness().iter().map(|own| lam / own + shift).collect();

        let mut columns = Mat::zeros(free, 2 * anchors + coarse);
        let (mut lagrange, rest) = columns.as_mut().split_at_col_mut(anchors);
        let mut coupling = rest.subcols_mut(0, anchors);
        let mut among_anchors = system.to_anchors.get(free.., ..).to_owned();
        (0..anchors).for_each(|j| among_anchors[(j, j)] += ridges[free + j]);
        lagrange.copy_from(&system.lagrange);
        coupling.copy_from(system.to_anchors.get(..free, ..));
        add_product(coupling, -0.5, system.lagrange.as_ref(), among_anchors.as_ref());

        let (known, panel) = columns.as_mut().split_at_col_mut(2 * anchors);
        let assembly = Assembly { system, problem, ridges: &ridges, left: known.as_ref() };
        let right = assembly.right(0, coarse);
        let (mut triangle, below) = panel.split_at_row_mut(coarse);
        assembly.fill(0, 0, &right, triangle.rb_mut());
        if factorise_panel(triangle.rb_mut()).is_none() {
            return Ok(None);
        }
        job.for_each(
            row_blocks(below, if coarse > 0 { TILE } else { free }),
            |(rows, mut block)| {
                assembly.fill(coarse + rows.start, 0, &right, block.rb_mut());
                solve_lower_triangular_in_place(triangle.as_ref(), block.transpose_mut(), Par::Seq);
            },
        )?;

        let assembly = Assembly { system, problem, ridges: &ridges, left: columns.as_ref() };
        let Some(scales) = assembly.scales(coarse) else { return Ok(None) };
        let fine = match precision {
            // The slack keeps the pivots of close pairs positive; refinement repairs them.
            Precision::Single => {
                assembly.factorise(&scales, 1e-6, job, progress)?.map(Fine::Single)
            }
            Precision::Double { .. } => {
                assembly.factorise(&scales, 0.0, job, progress)?.map(Fine::Double)
            }
        };
        Ok(fine.map(|fine| Self { columns, anchors, coarse, scales, fine }))
    }

    fn lagrange(&self) -> MatRef<'_, f64> {
        self.columns.subcols(0, self.anchors)
    }

    /// `B y` for each column `y`, to the precision of the factor.
    pub fn solve(&self, values: MatRef<'_, f64>, job: &Job) -> Result<Mat<f64>, Stopped> {
        let mut result = values.to_owned();
        job.for_each(row_blocks(result.as_mut().transpose_mut(), 32), |(_, block)| {
            let (mut free, mut anchored) =
                block.transpose_mut().split_at_row_mut(self.columns.nrows());
            add_product(free.rb_mut(), -1.0, self.lagrange(), anchored.as_ref());
            // An interruption ends the whole loop.
            let _ = self.substitute(free.rb_mut(), true, job);
            anchored.copy_from(-product(self.lagrange().transpose(), free.as_ref()));
        })?;
        Ok(result)
    }

    /// `yᵀ B y` for each column `y`.
    pub fn quadratic_forms(&self, mut values: Mat<f64>, job: &Job) -> Result<Vec<f64>, Stopped> {
        let (mut free, anchored) = values.as_mut().split_at_row_mut(self.columns.nrows());
        add_product(free.rb_mut(), -1.0, self.lagrange(), anchored.as_ref());
        self.substitute(free.rb_mut(), false, job)?;
        Ok(free.as_ref().col_iter().map(|column| column.squared_norm_l2()).collect())
    }

    /// Replaces `x` by `L⁻¹ x`, or by `M⁻¹ x` if `and_back`.
    fn substitute(&self, x: MatMut<'_, f64>, and_back: bool, job: &Job) -> Result<(), Stopped> {
        let (triangle, below) = self.columns.get(.., 2 * self.anchors..).split_at_row(self.coarse);
        let (mut coarse, mut fine) = x.split_at_row_mut(self.coarse);
        solve_lower_triangular_in_place(triangle, coarse.rb_mut(), Par::Seq);
        add_product(fine.rb_mut(), -1.0, below, coarse.as_ref());
        match &self.fine {
            Fine::Single(factor) => self.substitute_fine(factor, fine.rb_mut(), and_back, job)?,
            Fine::Double(factor) => self.substitute_fine(factor, fine.rb_mut(), and_back, job)?,
        }
        if and_back {
            add_product(coarse.rb_mut(), -1.0, below.transpose(), fine.as_ref());
            solve_upper_triangular_in_place(triangle.transpose(), coarse, Par::Seq);
        }
        Ok(())
    }

    fn substitute_fine<T: Real>(
        &self,
        factor: &Cholesky<T>,
        mut x: MatMut<'_, f64>,
        and_back: bool,
        job: &Job,
    ) -> Result<(), Stopped> {
        // Each column is brought to size 1, for the range of single precision is small.
        let largest = |k| {
            x.as_ref()
                .col(k)
                .iter()
                .zip(&self.scales)
                .fold(1e-300, |m: f64, (v, s)| m.max((v * s).abs()))
        };
        let sizes: Vec<f64> = (0..x.ncols()).map(largest).collect();
        let (len, count) = x.shape();
        let mut work =
            Mat::from_fn(len, count, |i, k| T::rounded(x[(i, k)] * self.scales[i] / sizes[k]));
        factor.solve_lower(work.as_mut(), job)?;
        if and_back {
            factor.solve_upper(work.as_mut(), job)?;
        }
        for (k, size) in sizes.iter().enumerate() {
            for (i, &value) in work.col_as_slice(k).iter().enumerate() {
                x[(i, k)] = value.into() * size * if and_back { self.scales[i] } else { 1.0 };
            }
        }
        Ok(())
    }

    /// Pairs of `m` and `B_mm`, for the last `sampled` free points or else for all points.
    pub fn inverse_diagonal(
        &self,
        sampled: Option<usize>,
        job: &Job,
        progress: f64,
    ) -> Result<Vec<(usize, f64)>, Stopped> {
        let (free, count) = (self.columns.nrows(), sampled.unwrap_or(self.scales.len()));
        let scaled = match &self.fine {
            Fine::Single(factor) => factor.inverse_diagonal(count, job, progress)?,
            Fine::Double(factor) => factor.inverse_diagonal(count, job, progress)?,
        };
        let unscale = |(i, entry): (usize, f64)| (i, entry * self.scales[i - self.coarse].powi(2));
        let mut diagonal: Vec<_> = (free - count..).zip(scaled).map(unscale).collect();
        if sampled.is_none() {
            let others: Vec<usize> = (0..self.coarse).chain(free..free + self.anchors).collect();
            let parts = job.map(others.chunks(48), |points| {
                let mut x =
                    Mat::from_fn(free, points.len(), |i, j| match points[j].checked_sub(free) {
                        Some(anchor) => self.columns[(i, anchor)],
                        None => f64::from(i == points[j]),
                    });
                let _ = self.substitute(x.as_mut(), false, job);
                points
                    .iter()
                    .zip(x.col_iter())
                    .map(|(&i, x)| (i, x.squared_norm_l2()))
                    .collect::<Vec<_>>()
            })?;
            diagonal.extend(parts.into_iter().flatten());
        }
        Ok(diagonal)
    }
}
