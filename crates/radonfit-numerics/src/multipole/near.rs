//! Direct sums between small sets of points, with a target in each lane.

use pulp::Simd;

use super::MAX_DIM;
use crate::radial::{Profile, Radial, specialized};
use crate::simd::F64;

/// Weighted points, axis after axis.
pub type Weighted<'a> = ([&'a [f64]; MAX_DIM], &'a [f64]);

/// Evaluates the body with the dimension of `$points` as a constant, and the fastest profile.
macro_rules! dispatched {
    ($radial:expr, $points:expr, |$simd:ident, $profile:ident, $dim:ident| $body:expr) => {
        specialized!($radial, |$profile| match $points
            .iter()
            .filter(|axis| !axis.is_empty())
            .count()
        {
            1 => {
                const $dim: usize = 1;
                vectorized!(|$simd| $body)
            }
            2 => {
                const $dim: usize = 2;
                vectorized!(|$simd| $body)
            }
            _ => {
                const $dim: usize = 3;
                vectorized!(|$simd| $body)
            }
        })
    };
}

/// Adds to `sums` what the sources give at the `targets`, after those are moved by `shift`.
pub fn add_sums(
    radial: &Radial,
    targets: [&[f64]; MAX_DIM],
    shift: [f64; MAX_DIM],
    sources: &[Weighted],
    sums: &mut [f64],
) {
    dispatched!(radial, targets, |simd, profile, DIM| {
        for (index, sums) in sums.chunks_mut(lanes(simd)).enumerate() {
            let mut group = Group::<_, DIM>::new(simd, targets, index, shift);
            for &source in sources {
                group.meet(
                    profile,
                    source,
                    #[inline(always)]
                    |_, _| {},
                );
            }
            group.add_to(sums, profile.factor());
        }
    });
}

/// Likewise, and adds what the targets give at each run of sources to `others`, from its place on.
pub fn add_mutual_sums(
    radial: &Radial,
    (targets, weights): Weighted,
    sources: &[(Weighted, usize)],
    sums: &mut [f64],
    others: &mut [f64],
) {
    dispatched!(radial, targets, |simd, profile, DIM| {
        let mut returned = Vec::new();
        for &(source, place) in sources {
            returned.clear();
            returned.resize(source.1.len(), F64::splat(simd, 0.0).1);
            for (index, sums) in sums.chunks_mut(lanes(simd)).enumerate() {
                let mut group = Group::<_, DIM>::new(simd, targets, index, [0.0; MAX_DIM]);
                let own = F64(simd, simd.partial_load_f64s(&weights[index * lanes(simd)..]));
                group.meet(
                    profile,
                    source,
                    #[inline(always)]
                    |j, value| returned[j] = value.mul_add(own, F64(simd, returned[j])).1,
                );
                group.add_to(sums, profile.factor());
            }
            for (other, &returned) in others[place..].iter_mut().zip(&returned) {
                *other += profile.factor() * F64(simd, returned).sum();
            }
        }
    });
}

#[inline(always)]
fn lanes<S: Simd>(_: S) -> usize {
    S::F64_LANES
}

/// One vector of targets, and their sums so far.
struct Group<S: Simd, const DIM: usize> {
    at: [F64<S>; DIM],
    total: F64<S>,
}

impl<S: Simd, const DIM: usize> Group<S, DIM> {
    #[inline(always)]
    fn new(simd: S, targets: [&[f64]; MAX_DIM], index: usize, shift: [f64; MAX_DIM]) -> Self {
        let mut group = Self { at: [F64::splat(simd, 0.0); DIM], total: F64::splat(simd, 0.0) };
        for axis in 0..DIM {
            group.at[axis] =
                F64(simd, simd.partial_load_f64s(&targets[axis][index * S::F64_LANES..]))
                    + shift[axis];
        }
        group
    }

    /// Adds up the sources, and shows `visit` each one's values.
    #[inline(always)]
    fn meet(
        &mut self,
        profile: impl Profile,
        (points, weights): Weighted,
        mut visit: impl FnMut(usize, F64<S>),
    ) {
        let points: [&[f64]; DIM] = std::array::from_fn(
            #[inline(always)]
            |axis| &points[axis][..weights.len()],
        );
        for (j, &weight) in weights.iter().enumerate() {
            let first = self.at[0] - points[0][j];
            let mut square = first * first;
            for axis in 1..DIM {
                let difference = self.at[axis] - points[axis][j];
                square = difference.mul_add(difference, square);
            }
            let value = profile.at(square);
            self.total = value.mul_add(value.constant(weight), self.total);
            visit(j, value);
        }
    }

    #[inline(always)]
    fn add_to(self, sums: &mut [f64], factor: f64) {
        let simd = self.total.0;
        let before = F64(simd, simd.partial_load_f64s(sums));
        simd.partial_store_f64s(sums, self.total.mul_add(before.constant(factor), before).1);
    }
}
