//! Short names for the dense operations that recur. All run on the calling thread.

use std::ops::Range;

use faer::linalg::matmul::matmul;
use faer::traits::ComplexField;
use faer::{Accum, ColRef, Mat, MatMut, MatRef, Par};

/// `target += scale · left · right`.
pub fn add_product<T: ComplexField>(
    target: MatMut<'_, T>,
    scale: T,
    left: MatRef<'_, T>,
    right: MatRef<'_, T>,
) {
    matmul(target, Accum::Add, left, right, scale, Par::Seq);
}

/// `target = left · right`.
pub fn set_product(target: MatMut<'_, f64>, left: MatRef<'_, f64>, right: MatRef<'_, f64>) {
    matmul(target, Accum::Replace, left, right, 1.0, Par::Seq);
}

/// `left · right`.
pub fn product(left: MatRef<'_, f64>, right: MatRef<'_, f64>) -> Mat<f64> {
    let mut result = Mat::zeros(left.nrows(), right.ncols());
    add_product(result.as_mut(), 1.0, left, right);
    result
}

/// The inner product of two slices of one length.
pub fn dot(left: &[f64], right: &[f64]) -> f64 {
    // Dispatch would cost more than a short sum.
    if left.len() <= 16 {
        return left.iter().zip(right).map(|(l, r)| l * r).sum();
    }
    ColRef::from_slice(left).transpose() * ColRef::from_slice(right)
}

/// The Euclidean length.
pub fn norm(vector: &[f64]) -> f64 {
    dot(vector, vector).sqrt()
}

/// `target += scale · source`.
#[inline]
pub fn add_scaled(target: &mut [f64], scale: f64, source: &[f64]) {
    #[inline(always)]
    fn add(target: &mut [f64], scale: f64, source: &[f64]) {
        for (target, source) in target.iter_mut().zip(source) {
            *target += scale * source;
        }
    }
    if target.len() <= 32 {
        add(target, scale, source)
    } else {
        vectorized!(|_simd| add(target, scale, source))
    }
}

/// A slice as a matrix of one column.
pub fn column(values: &[f64]) -> MatRef<'_, f64> {
    ColRef::from_slice(values).as_mat()
}

/// A slice as a matrix whose columns have `len` entries each.
pub fn columns(values: &[f64], len: usize) -> MatRef<'_, f64> {
    MatRef::from_column_major_slice(values, len, values.len() / len.max(1))
}

/// [`columns`], to write to.
pub fn columns_mut(values: &mut [f64], len: usize) -> MatMut<'_, f64> {
    let count = values.len() / len.max(1);
    MatMut::from_column_major_slice_mut(values, len, count)
}

/// The columns of a matrix, one after another.
pub fn flatten(matrix: MatRef<'_, f64>) -> Vec<f64> {
    let mut entries = vec![0.0; matrix.nrows() * matrix.ncols()];
    MatMut::from_column_major_slice_mut(&mut entries, matrix.nrows(), matrix.ncols())
        .copy_from(matrix);
    entries
}

/// The rows with these indices, in that order.
pub fn select_rows(matrix: MatRef<'_, f64>, rows: &[usize]) -> Mat<f64> {
    Mat::from_fn(rows.len(), matrix.ncols(), |i, j| matrix[(rows[i], j)])
}

/// `0..len` cut into ranges of `size`; the last may be shorter.
pub fn chunks(
    len: usize,
    size: usize,
) -> impl ExactSizeIterator<Item = Range<usize>> + DoubleEndedIterator + Clone + Send {
    (0..len.div_ceil(size)).map(move |i| i * size..len.min((i + 1) * size))
}

/// A matrix cut into blocks of `size` rows, each with the indices of its rows.
pub fn row_blocks<T>(
    mut matrix: MatMut<'_, T>,
    size: usize,
) -> std::vec::IntoIter<(Range<usize>, MatMut<'_, T>)> {
    let mut blocks = Vec::new();
    for rows in chunks(matrix.nrows(), size) {
        let (block, rest) = matrix.split_at_row_mut(rows.len());
        blocks.push((rows, block));
        matrix = rest;
    }
    blocks.into_iter()
}
