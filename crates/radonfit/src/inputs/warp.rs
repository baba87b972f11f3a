//! Smooth, rising changes of one coordinate.

use faer::Mat;
use radonfit_numerics::Points;
use radonfit_numerics::dense::{add_scaled, chunks};
use radonfit_numerics::elementary::asinh;
use serde::{Deserialize, Serialize};

/// What learning does to one coordinate.
#[derive(Clone)]
pub enum Stretch {
    Scale(f64),
    Warp(Warp),
}

impl Stretch {
    pub fn apply(&self, u: f64) -> f64 {
        match self {
            Self::Scale(scale) => scale * u,
            Self::Warp(warp) => warp.apply(u),
        }
    }

    /// Applies one to each axis.
    pub fn all(stretches: &[Self], points: &mut Points) {
        for (axis, stretch) in stretches.iter().enumerate() {
            match stretch {
                Self::Scale(scale) => {
                    (0..points.len()).for_each(|i| points.point_mut(i)[axis] *= scale)
                }
                Self::Warp(warp) => warp.apply_along(axis, points),
            }
        }
    }
}

/// `slope · u + shift + Σ height · asinh((u − at) / width)`. Each bend spreads out the values near
/// `at`, and draws in those far from it as a logarithm would.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Warp {
    pub slope: f64,
    pub shift: f64,
    pub width: f64,
    /// Pairs of `at` and `height`.
    pub bends: Vec<[f64; 2]>,
}

impl Warp {
    pub fn apply(&self, u: f64) -> f64 {
        let mut point = Points::zeros(1, 1);
        point.point_mut(0)[0] = u;
        self.apply_along(0, &mut point);
        point.point(0)[0]
    }

    fn apply_along(&self, axis: usize, points: &mut Points) {
        let mut bent = Vec::new();
        for rows in chunks(points.len(), 256) {
            let given: Vec<f64> = rows.clone().map(|i| points.point(i)[axis]).collect();
            let mut sums: Vec<f64> = given.iter().map(|u| self.slope * u + self.shift).collect();
            for &[at, height] in &self.bends {
                bent.clear();
                bent.extend(given.iter().map(|u| (u - at) * self.width.recip()));
                asinh(&mut bent);
                add_scaled(&mut sums, height, &bent);
            }
            rows.zip(sums).for_each(|(i, sum)| points.point_mut(i)[axis] = sum);
        }
    }

    /// The first and the second derivative.
    pub fn derivatives(&self, u: f64) -> [f64; 2] {
        self.bends.iter().fold([self.slope, 0.0], |[first, second], [at, height]| {
            let root = ((u - at).powi(2) + self.width.powi(2)).sqrt();
            [first + height / root, second - height * (u - at) / root.powi(3)]
        })
    }

    pub fn invert(&self, warped: f64) -> f64 {
        let mut place = 0f64;
        for halvings in 0..62 {
            place += (32.0 * 0.5f64.powi(halvings)).copysign(warped - self.apply(place.sinh()));
        }
        place.sinh()
    }
}

/// Puts each of these axes through its warp.
pub fn warp_points(warps: &[(usize, Warp)], points: &mut Points) {
    warps.iter().for_each(|(axis, warp)| warp.apply_along(*axis, points));
}

/// Turns derivatives by the warped coordinates of `points` into those by their own. `orders` holds
/// the gradients, and then perhaps the Hessians: a column for each target and each tuple of axes.
pub fn unwarp_derivatives(warps: &[(usize, Warp)], points: &Points, orders: &mut [Mat<f64>]) {
    let (dim, Some((gradients, hessians))) = (points.dim(), orders.split_first_mut()) else {
        return;
    };
    for (axis, warp) in warps {
        for i in 0..points.len() {
            let [first, second] = warp.derivatives(points.point(i)[*axis]);
            for start in (0..gradients.ncols()).step_by(dim) {
                for hessians in &mut *hessians {
                    for other in 0..dim {
                        hessians[(i, (start + axis) * dim + other)] *= first;
                        hessians[(i, (start + other) * dim + axis)] *= first;
                    }
                    hessians[(i, (start + axis) * dim + axis)] +=
                        gradients[(i, start + axis)] * second;
                }
                gradients[(i, start + axis)] *= first;
            }
        }
    }
}
