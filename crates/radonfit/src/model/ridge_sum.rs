//! `Σ_k c_k h_k(ξ_k·x − τ_k)` and its derivatives, given those of the `h_k`.

use faer::{Mat, MatRef};
use radonfit_numerics::Points;
use radonfit_numerics::dense::{add_product, chunks, set_product};

/// The arguments that are held at once stay in the cache.
const ARGUMENTS: usize = 1 << 14;

#[derive(Clone, Copy)]
pub struct RidgeSum<'a> {
    /// A row for each ridge.
    pub directions: MatRef<'a, f64>,
    pub offsets: &'a [f64],
    /// A row for each ridge, with `c_k` for each target.
    pub outer: MatRef<'a, f64>,
    /// A factor on the arguments of all `h_k`.
    pub stretch: f64,
}

impl RidgeSum<'_> {
    /// Adds the derivatives of this order to `result`. `profile(k, arguments)` replaces arguments
    /// of `h_k` by that derivative there.
    pub fn add(
        &self,
        points: &Points,
        order: usize,
        result: &mut Mat<f64>,
        mut profile: impl FnMut(usize, &mut [f64]),
    ) {
        let (Self { directions, offsets, outer, stretch }, dim) = (*self, points.dim());
        let (tuples, count) = (dim.pow(order as u32), offsets.len());
        // A last coordinate carries the offsets through the product.
        let lifted = Mat::from_fn(points.len(), dim + 1, |i, axis| {
            stretch * points.point(i).get(axis).unwrap_or(&-1.0)
        });
        let width = (ARGUMENTS / points.len().max(1)).clamp(32, 256).min(count).max(1);
        let mut block = Mat::zeros(points.len(), width);
        for ridges in chunks(count, width) {
            let (first, len) = (ridges.start, ridges.len());
            let affine = Mat::from_fn(len, dim + 1, |k, axis| match axis < dim {
                true => directions[(first + k, axis)],
                false => offsets[first + k],
            });
            set_product(block.get_mut(.., ..len), lifted.as_ref(), affine.transpose());
            (0..len).for_each(|k| profile(first + k, block.col_as_slice_mut(k)));
            let mut by_axes = Mat::zeros(len, result.ncols());
            for j in 0..result.ncols() {
                let (target, axes) = (j / tuples, [j % dim.max(1), j % tuples / dim.max(1)]);
                for (k, entry) in by_axes.col_as_slice_mut(j).iter_mut().enumerate() {
                    let factors = axes[..order].iter().map(|&axis| stretch * affine[(k, axis)]);
                    *entry = outer[(first + k, target)] * factors.product::<f64>();
                }
            }
            add_product(result.as_mut(), 1.0, block.get(.., ..len), by_axes.as_ref());
        }
    }
}
