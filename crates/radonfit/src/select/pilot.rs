//! The small samples on which choices are made before anything is solved at full size.

use radonfit_numerics::Points;

use super::{scattered, thinned};
use crate::inputs::Sample;

const PATCHES: usize = 12;

/// The size of a pilot sample: all `len` points, if that is not much more than `wanted`.
pub fn pilot_len(len: usize, wanted: usize) -> usize {
    if len <= wanted * 3 / 2 { len } else { wanted }
}

/// A random part of the sample, of about the size `wanted`.
pub fn pilot(sample: &Sample, wanted: usize, seed: u64) -> Sample {
    sample.select(&thinned(sample.len(), pilot_len(sample.len(), wanted), seed))
}

/// The ascending indices of about `count` points: all those near a few random ones.
pub fn patches(points: &Points, count: usize, seed: u64) -> Vec<usize> {
    let (size, mut chosen) = (count / PATCHES, Vec::new());
    for centre in scattered(points.len(), PATCHES, seed) {
        let (mut near, mut bound) = (Vec::new(), u64::MAX);
        let trim = |near: &mut Vec<(u64, usize)>| {
            near.select_nth_unstable(size - 1);
            near.truncate(size);
            near[size - 1].0
        };
        // Points are sorted, so starting at the centre tightens the bound soonest.
        for i in (centre..points.len()).chain((0..centre).rev()) {
            let square: f64 = points
                .point(i)
                .iter()
                .zip(points.point(centre))
                .map(|(a, b)| (a - b) * (a - b))
                .sum();
            if square.to_bits() < bound {
                near.push((square.to_bits(), i));
                bound = if near.len() == 2 * size { trim(&mut near) } else { bound };
            }
        }
        trim(&mut near);
        chosen.extend(near.into_iter().map(|(_, i)| i));
    }
    chosen.sort_unstable();
    chosen.dedup();
    chosen
}
