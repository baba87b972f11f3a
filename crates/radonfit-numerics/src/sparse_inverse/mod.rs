//! A sparse approximation `Q = Z Zᵀ` of the inverse of a kernel matrix, among the vectors that are
//! orthogonal to some polynomials.
//!
//! Points come from coarse to fine. Column `i` of `Z` is the last column of the exact inverse on
//! point `i` and a few dozen nearest earlier points, which screen it from the rest.
//!
//! References: Faul, Goodsell and Powell, IMA J. Numer. Anal. 25 (2005); Schäfer, Katzfuss and
//! Owhadi, SIAM J. Sci. Comput. 43 (2021).

mod local;
mod pattern;
mod smoother;

pub use local::LocalSystems;
pub use pattern::Pattern;
pub use smoother::Smoother;

use crate::dense::{add_scaled, chunks};
use crate::memory::Buffer;
use crate::{Job, Stopped};

/// Columns that one task handles.
const BLOCK: usize = 512;

/// The factor `Z`.
pub struct SparseInverse {
    pattern: Pattern,
    values: Buffer<f64>,
}

impl SparseInverse {
    /// The bytes that a factor takes, with one [`Smoother`].
    pub fn bytes(len: usize, neighbours: usize) -> f64 {
        len as f64 * (neighbours + 1) as f64 * 28.0
    }

    #[inline(always)]
    fn column(&self, i: usize) -> &[f64] {
        &self.values[i * self.pattern.width..][..self.pattern.width]
    }

    /// The reciprocal of each point's variance, given the points before it.
    pub fn precisions(&self) -> impl Iterator<Item = f64> {
        self.values.chunks_exact(self.pattern.width).map(|column| column[column.len() - 1].powi(2))
    }

    /// `Q x`.
    pub fn apply(&self, x: &[f64], job: &Job) -> Result<Vec<f64>, Stopped> {
        let parts = job.map(chunks(x.len(), x.len().div_ceil(4).max(4096)), |part| {
            let mut image = vec![0.0; part.end];
            for i in part {
                let (rows, values) = (self.pattern.column(i), self.column(i));
                scatter(&mut image, rows, values, gather(x, rows, values));
            }
            image
        })?;
        let mut parts = parts.into_iter().rev();
        let mut total = parts.next().unwrap_or_default();
        parts.for_each(|part| add_scaled(&mut total, 1.0, &part));
        Ok(total)
    }
}

/// The inner product of a sparse column with `x`.
#[inline(always)]
fn gather(x: &[f64], rows: &[u32], values: &[f64]) -> f64 {
    let ((rows, last_rows), (values, last_values)) =
        (rows.as_chunks::<4>(), values.as_chunks::<4>());
    let mut sums = [0.0; 4];
    for (rows, values) in rows.iter().zip(values) {
        sums = std::array::from_fn(|k| sums[k] + values[k] * x[rows[k] as usize]);
    }
    let rest: f64 =
        last_rows.iter().zip(last_values).map(|(&row, value)| value * x[row as usize]).sum();
    (sums[0] + sums[1]) + (sums[2] + sums[3]) + rest
}

/// Adds a multiple of a sparse column to `x`.
#[inline(always)]
fn scatter(x: &mut [f64], rows: &[u32], values: &[f64], factor: f64) {
    rows.iter().zip(values).for_each(|(&row, value)| x[row as usize] += factor * value);
}
