//! Random indices that depend on a seed alone.

use rand::rngs::ChaCha8Rng;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};

/// `0..len` in an order that depends on the seed alone.
pub fn shuffled(len: usize, seed: u64) -> Vec<usize> {
    let mut order: Vec<usize> = (0..len).collect();
    order.shuffle(&mut ChaCha8Rng::seed_from_u64(seed));
    order
}

/// At most `count` of `0..len`, one from each of as many equal parts, which depend on the seed alone.
pub fn scattered(len: usize, count: usize, seed: u64) -> Vec<usize> {
    let (mut rng, count) = (ChaCha8Rng::seed_from_u64(seed), count.min(len));
    (0..count).map(|part| rng.random_range(part * len / count..(part + 1) * len / count)).collect()
}

/// `count` random indices below `len`, ascending.
pub fn thinned(len: usize, count: usize, seed: u64) -> Vec<usize> {
    let mut chosen = shuffled(len, seed);
    chosen.truncate(count);
    chosen.sort_unstable();
    chosen
}
