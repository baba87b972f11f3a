//! A symmetric matrix that is added up from outer products.

use std::ops::Range;

use faer::linalg::matmul::triangular::{BlockStructure, matmul as triangular_matmul};
use faer::{Accum, Mat, MatMut, MatRef, Par};
use serde::{Deserialize, Serialize};

use crate::cholesky::Cholesky;
use crate::dense::{add_product, add_scaled, chunks, columns, columns_mut};
use crate::{Job, Stopped};

/// A multiple of the width of [`Cholesky`]'s panels.
const PANEL: usize = 256;

/// Adds the lower triangle of `vectors · vectorsᵀ` to that of `target`.
pub fn add_lower(target: MatMut<'_, f64>, vectors: MatRef<'_, f64>) {
    let (lower, whole) = (BlockStructure::TriangularLower, BlockStructure::Rectangular);
    let right = vectors.transpose();
    triangular_matmul(target, lower, Accum::Add, vectors, whole, right, whole, 1.0, Par::Seq);
}

/// Its lower triangle, as panels of columns from their diagonal down.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Gram {
    size: usize,
    panels: Vec<Vec<f64>>,
}

impl Gram {
    /// The matrix of zeros.
    pub fn zeros(size: usize) -> Self {
        Self {
            size,
            panels: chunks(size, PANEL)
                .map(|own| vec![0.0; own.len() * (size - own.start)])
                .collect(),
        }
    }

    fn panel(&self, column: usize) -> (Range<usize>, MatRef<'_, f64>) {
        let first = column / PANEL * PANEL;
        (
            first..self.size.min(first + PANEL),
            columns(&self.panels[column / PANEL], self.size - first),
        )
    }

    /// Adds `vectors · vectorsᵀ`.
    pub fn add(&mut self, vectors: MatRef<'_, f64>, job: &Job) -> Result<(), Stopped> {
        job.for_each(chunks(self.size, PANEL).zip(&mut self.panels), |(own, panel)| {
            let (triangle, below) =
                columns_mut(panel, vectors.nrows() - own.start).split_at_row_mut(own.len());
            let beside = vectors.get(own.clone(), ..);
            add_lower(triangle, beside);
            add_product(below, 1.0, vectors.get(own.end.., ..), beside.transpose());
        })
    }

    /// Adds a multiple of another of its size.
    pub fn add_scaled(&mut self, scale: f64, other: &Self) {
        self.panels
            .iter_mut()
            .zip(&other.panels)
            .for_each(|(own, other)| add_scaled(own, scale, other));
    }

    /// The product with some columns.
    pub fn times(&self, right: MatRef<'_, f64>) -> Mat<f64> {
        let mut result = Mat::zeros(self.size, right.ncols());
        for (own, panel) in (0..self.size).step_by(PANEL).map(|column| self.panel(column)) {
            // The panel is zero above its diagonal, which the two products would count twice.
            add_product(result.get_mut(own.start.., ..), 1.0, panel, right.get(own.clone(), ..));
            add_product(
                result.get_mut(own.clone(), ..),
                1.0,
                panel.transpose(),
                right.get(own.start.., ..),
            );
            for (j, i) in own.enumerate() {
                (0..right.ncols()).for_each(|k| result[(i, k)] -= panel[(j, j)] * right[(i, k)]);
            }
        }
        result
    }

    /// The factor of a combination, with `slack` times the first term's diagonal added; or nothing if
    /// that is not positive definite.
    pub fn factorise(
        terms: &[(f64, &Self)],
        slack: f64,
        job: &Job,
    ) -> Result<Option<Cholesky<f64>>, Stopped> {
        let assemble = |first: usize, mut block: MatMut<'_, f64>| {
            for (index, &(scale, term)) in terms.iter().enumerate() {
                let (own, panel) = term.panel(first);
                let part = panel
                    .get(first - own.start.., first - own.start..first - own.start + block.ncols());
                faer::zip!(block.as_mut(), part)
                    .for_each(|faer::unzip!(sum, entry)| *sum += scale * entry);
                (0..part.ncols())
                    .filter(|_| index == 0)
                    .for_each(|j| block[(j, j)] += slack * part[(j, j)]);
            }
        };
        Cholesky::new(terms[0].1.size, assemble, job, 0.0)
    }
}
