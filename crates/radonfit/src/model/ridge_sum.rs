//! `Σ_k c_k h_k(ξ_k·x)` and its derivatives, given those of the `h_k`.

use faer::{Mat, MatRef};
use radonfit_numerics::Points;
use radonfit_numerics::dense::{add_product, add_scaled, chunks, product};

/// Adds the derivatives of this order to `result`. `profile(k, projections)` replaces projections
/// on row `k` of `directions` by that derivative of `h_k`, and returns `c_k`.
pub fn add_ridges(
    points: &Points,
    directions: MatRef<'_, f64>,
    order: usize,
    result: &mut Mat<f64>,
    mut profile: impl FnMut(usize, &mut [f64]) -> f64,
) {
    let dim = points.dim();
    for ridges in chunks(directions.nrows(), 32) {
        let directions = directions.get(ridges.clone(), ..);
        let mut block = product(points.matrix(), directions.transpose());
        let mut factors = Vec::new();
        for (column, k) in ridges.enumerate() {
            factors.push(profile(k, block.col_as_slice_mut(column)));
            if order == 0 {
                add_scaled(result.col_as_slice_mut(0), factors[column], block.col_as_slice(column));
            }
        }
        let by_axes = match order {
            0 => continue,
            1 => Mat::from_fn(factors.len(), dim, |k, i| factors[k] * directions[(k, i)]),
            _ => Mat::from_fn(factors.len(), dim * dim, |k, i| {
                factors[k] * (directions[(k, i / dim)] * directions[(k, i % dim)])
            }),
        };
        add_product(result.as_mut(), 1.0, block.as_ref(), by_axes.as_ref());
    }
}
