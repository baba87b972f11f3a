//! Evenly spread directions. A direction and its opposite give the same ridges, so half the sphere
//! is enough.

use std::f64::consts::{PI, TAU};

use faer::Mat;
use radonfit_numerics::dense::{chunks, product};
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

/// `count` unit columns, in an orientation that depends on the seed.
pub fn directions(dim: usize, count: usize, seed: u64) -> Mat<f64> {
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    let share = |j: usize| (j as f64 + 0.5) / count as f64;
    let regular = match dim {
        0 | 1 => return Mat::ones(dim, count),
        2 => Mat::from_fn(2, count, |axis, j| (PI * (share(j) - axis as f64 / 2.0)).cos()),
        // A Fibonacci spiral.
        3 => Mat::from_fn(3, count, |axis, j| {
            let (turn, radius) = (PI * (3.0 - 5f64.sqrt()) * j as f64, (1.0 - share(j).powi(2)).sqrt());
            [radius * turn.cos(), radius * turn.sin(), share(j)][axis]
        }),
        // An orthonormal frame averages every quadratic exactly.
        _ => {
            let mut all = Mat::zeros(dim, count);
            for columns in chunks(count, dim.min(64)) {
                all.get_mut(.., columns.clone()).copy_from(frame(dim, columns.len(), &mut rng));
            }
            return all;
        }
    };
    product(frame(dim, dim, &mut rng).as_ref(), regular.as_ref())
}

/// Random orthonormal columns.
fn frame(dim: usize, count: usize, rng: &mut ChaCha8Rng) -> Mat<f64> {
    let mut normal = || (-2.0 * (1.0 - rng.random::<f64>()).ln()).sqrt() * (TAU * rng.random::<f64>()).cos();
    Mat::from_fn(dim, count, |_, _| normal()).qr().compute_thin_Q()
}
