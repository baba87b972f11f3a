//! Direct sums between small sets of points, with a target in each lane.

use pulp::Simd;

use super::MAX_DIM;
use crate::radial::{Profile, Radial, specialized};
use crate::simd::F64;

/// Weighted points, axis after axis.
pub type Weighted<'a> = ([&'a [f64]; MAX_DIM], &'a [f64]);

/// Adds to `sums` what the sources give at the `targets`, after those are moved by `shift`.
pub fn add_sums(radial: &Radial, targets: [&[f64]; MAX_DIM], shift: [f64; MAX_DIM], sources: &[Weighted], sums: &mut [f64]) {
    specialized!(radial, |profile| match targets.iter().filter(|axis| !axis.is_empty()).count() {
        1 => vectorized!(|simd| add::<_, 1>(simd, profile, targets, shift, sources, sums)),
        2 => vectorized!(|simd| add::<_, 2>(simd, profile, targets, shift, sources, sums)),
        _ => vectorized!(|simd| add::<_, 3>(simd, profile, targets, shift, sources, sums)),
    });
}

#[inline(always)]
fn add<S: Simd, const DIM: usize>(
    simd: S,
    profile: impl Profile,
    targets: [&[f64]; MAX_DIM],
    shift: [f64; MAX_DIM],
    sources: &[Weighted],
    sums: &mut [f64],
) {
    for (index, sums) in sums.chunks_mut(S::F64_LANES).enumerate() {
        let mut at = [F64::splat(simd, 0.0); DIM];
        for axis in 0..DIM {
            at[axis] = F64(simd, simd.partial_load_f64s(&targets[axis][index * S::F64_LANES..])) + shift[axis];
        }
        let mut total = F64::splat(simd, 0.0);
        for &(points, weights) in sources {
            let points: [&[f64]; DIM] = std::array::from_fn(#[inline(always)] |axis| &points[axis][..weights.len()]);
            for (j, &weight) in weights.iter().enumerate() {
                let first = at[0] - points[0][j];
                let mut square = first * first;
                for axis in 1..DIM {
                    let difference = at[axis] - points[axis][j];
                    square = difference.mul_add(difference, square);
                }
                total = profile.at(square).mul_add(total.constant(weight), total);
            }
        }
        let before = F64(simd, simd.partial_load_f64s(sums));
        simd.partial_store_f64s(sums, total.mul_add(total.constant(profile.factor()), before).1);
    }
}
