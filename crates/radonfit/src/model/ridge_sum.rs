//! `Σ_k c_k h_k(ξ_k·x)` and its derivatives, given those of the `h_k`.

use faer::{Mat, MatRef};
use radonfit_numerics::Points;
use radonfit_numerics::dense::{add_product, chunks, product};

/// Adds the derivatives of this order to `result`. Row `k` of `outer` holds `c_k` for each target.
/// `profile(k, projections)` replaces projections on row `k` of `directions` by that derivative of `h_k`.
pub fn add_ridges(
    points: &Points,
    directions: MatRef<'_, f64>,
    outer: MatRef<'_, f64>,
    order: usize,
    result: &mut Mat<f64>,
    mut profile: impl FnMut(usize, &mut [f64]),
) {
    let dim = points.dim();
    let tuples = dim.pow(order as u32);
    for ridges in chunks(directions.nrows(), 32) {
        let (directions, outer) =
            (directions.get(ridges.clone(), ..), outer.get(ridges.clone(), ..));
        let mut block = product(points.matrix(), directions.transpose());
        ridges.enumerate().for_each(|(column, k)| profile(k, block.col_as_slice_mut(column)));
        let by_axes = Mat::from_fn(outer.nrows(), result.ncols(), |k, j| {
            outer[(k, j / tuples)]
                * match order {
                    0 => 1.0,
                    1 => directions[(k, j % dim)],
                    _ => directions[(k, j % tuples / dim)] * directions[(k, j % dim)],
                }
        });
        add_product(result.as_mut(), 1.0, block.as_ref(), by_axes.as_ref());
    }
}
