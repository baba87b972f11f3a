//! The order in which the dense solver eliminates the points.

use faer::Mat;
use radonfit_numerics::pairs::Sources;
use radonfit_numerics::radial::Radial;
use radonfit_numerics::{Job, Points};

use crate::Result;
use crate::polynomial::Basis;
use crate::select::shuffled;

/// The last pivots give their entries of the inverse almost for nothing, so they are a sample.
const SAMPLED: usize = 200;

pub struct Order {
    /// Coarse points, the other free points, a random sample of free points, and the anchors.
    pub points: Vec<usize>,
    pub coarse: usize,
    pub sampled: usize,
}

pub const MOST_COARSE: usize = 1024;

/// How many points are eliminated in double precision; none where all is.
fn coarse_count(len: usize, dim: usize, smoothness: f64) -> usize {
    // The kernel's eigenvalues fall like this power of their rank.
    let decay = 1.0 + (2.0 * smoothness - 1.0) / dim as f64;
    let share = if decay > 2.6 { 10 } else { 28 };
    if len < 600 { 0 } else { (len / share).next_multiple_of(32).min(MOST_COARSE) }
}

impl Order {
    pub fn new(
        points: &Points,
        basis: &Basis,
        smoothness: f64,
        seed: u64,
        job: &Job,
    ) -> Result<Self> {
        let (len, terms) = basis.values.shape();
        let anchors = basis.anchors();
        let mut taken = vec![false; len];
        anchors.iter().for_each(|&i| taken[i] = true);

        let free = len - terms;
        let count = if free > 2 * SAMPLED { SAMPLED } else { 0 };
        let sample: Vec<usize> =
            shuffled(len, seed).into_iter().filter(|&i| !taken[i]).take(count).collect();
        sample.iter().for_each(|&i| taken[i] = true);

        let mut order =
            farthest_points(points, &mut taken, coarse_count(free, points.dim(), smoothness), job)?;
        let coarse = order.len();
        order.extend((0..len).filter(|&i| !taken[i]).chain(sample).chain(anchors));
        Ok(Self { points: order, coarse, sampled: count })
    }
}

/// Takes `count` more points, each as far as possible from those before it.
fn farthest_points(
    points: &Points,
    taken: &mut [bool],
    count: usize,
    job: &Job,
) -> Result<Vec<usize>> {
    if count == 0 {
        return Ok(Vec::new());
    }
    let sources = Sources::new(points.coordinates(), points.dim());
    let mut gaps: Vec<f64> =
        taken.iter().map(|&taken| if taken { -1.0 } else { f64::MAX }).collect();
    let mut minus_distance = Mat::zeros(points.len(), 1);
    let mut chosen = Vec::new();
    for _ in 0..count {
        job.check()?;
        let mut next = 0;
        let mut widest = -1.0;
        for (i, &gap) in gaps.iter().enumerate() {
            if gap > widest {
                (next, widest) = (i, gap);
            }
        }
        sources.fill(&Radial::polyharmonic(1.0), 0, points.point(next), minus_distance.as_mut());
        gaps.iter_mut().zip(minus_distance.col_as_slice(0)).for_each(|(gap, d)| *gap = gap.min(-d));
        (gaps[next], taken[next]) = (-1.0, true);
        chosen.push(next);
    }
    Ok(chosen)
}
