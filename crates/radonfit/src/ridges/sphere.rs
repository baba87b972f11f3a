//! Samples of the sphere: evenly spread, or denser where a solution has its ridges.
//! A direction and its opposite give the same ridges, so half the sphere is enough.

use std::f64::consts::{PI, TAU};

use faer::Mat;
use radonfit_numerics::dense::{add_scaled, chunks, dot, norm, product, row_blocks};
use radonfit_numerics::elementary::powers;
use radonfit_numerics::{Job, Stopped};
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

const NEIGHBOURHOODS: usize = 192;

/// `count` unit columns that are spread evenly over half of a circle, or of a sphere in 3 dimensions.
pub fn half_sphere(dim: usize, count: usize) -> Mat<f64> {
    let share = |j: usize| (j as f64 + 0.5) / count as f64;
    Mat::from_fn(dim, count, |axis, j| match dim {
        2 => (PI * (share(j) - axis as f64 / 2.0)).cos(),
        // A Fibonacci spiral.
        _ => {
            let (turn, radius) =
                (PI * (3.0 - 5f64.sqrt()) * j as f64, (1.0 - share(j).powi(2)).sqrt());
            [radius * turn.cos(), radius * turn.sin(), share(j)][axis]
        }
    })
}

/// `count` unit columns, in an orientation that depends on the seed.
pub fn even_directions(dim: usize, count: usize, seed: u64) -> Mat<f64> {
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    match dim {
        0 | 1 => Mat::ones(dim, count),
        2 | 3 => product(frame(dim, dim, &mut rng).as_ref(), half_sphere(dim, count).as_ref()),
        // An orthonormal frame averages every quadratic exactly.
        _ => {
            let mut all = Mat::zeros(dim, count);
            for columns in chunks(count, dim.min(64)) {
                all.get_mut(.., columns.clone()).copy_from(frame(dim, columns.len(), &mut rng));
            }
            all
        }
    }
}

/// Directions with their weights in a mean over the sphere.
pub struct Sphere {
    pub units: Mat<f64>,
    pub weights: Vec<f64>,
}

impl Sphere {
    pub fn even(dim: usize, count: usize, seed: u64) -> Self {
        Self { units: even_directions(dim, count, seed), weights: vec![1.0 / count as f64; count] }
    }

    /// `count` fresh directions: some anywhere, and the rest around those of `self` that have the
    /// most `importance`. Each neighbourhood is an angular central Gaussian, whose density is known.
    pub fn around(
        &self,
        importance: &[f64],
        count: usize,
        seed: u64,
        job: &Job,
    ) -> Result<Self, Stopped> {
        const WIDTHS: [f64; 3] = [1.5, 0.75, 0.375];
        let dim = self.units.nrows();
        let scores: Vec<f64> = importance.iter().zip(&self.weights).map(|(i, w)| i * w).collect();
        let (total, mut credit, mut centers) =
            (scores.iter().sum::<f64>().max(f64::MIN_POSITIVE), 0.5, Vec::new());
        for (j, score) in scores.iter().enumerate() {
            credit += score / total * NEIGHBOURHOODS as f64;
            centers.extend(std::iter::repeat_n(j, credit as usize));
            credit = credit.fract();
        }
        let centers = Mat::from_fn(dim, centers.len(), |i, m| self.units[(i, centers[m])]);
        // Each is about the tangent of a typical draw's angle. A width of 1 is the whole sphere.
        let width = |m: usize| (WIDTHS[m % WIDTHS.len()] / (dim as f64).sqrt()).min(1.0);
        let parts = centers.ncols() + NEIGHBOURHOODS / 2;

        let mut units = Mat::zeros(dim, count);
        let blocks =
            job.map(row_blocks(units.as_mut().transpose_mut(), 256), |(columns, block)| {
                let mut rng = ChaCha8Rng::seed_from_u64(seed);
                rng.set_stream(columns.start as u64);
                let mut draws = Mat::from_fn(dim, columns.len(), |_, _| normal(&mut rng));
                for (c, m) in columns.map(|j| j % parts).enumerate() {
                    let draw = draws.col_as_slice_mut(c);
                    if m < centers.ncols() {
                        let along = dot(draw, centers.col_as_slice(m));
                        add_scaled(draw, along * (width(m).recip() - 1.0), centers.col_as_slice(m));
                    }
                    let length = norm(draw);
                    draw.iter_mut().for_each(|entry| *entry /= length);
                }
                let mut cosines = product(draws.transpose(), centers.as_ref());
                let mut densities = vec![(parts - centers.ncols()) as f64; draws.ncols()];
                for m in 0..centers.ncols() {
                    let (ratios, width) = (cosines.col_as_slice_mut(m), width(m));
                    ratios.iter_mut().for_each(|cosine| {
                        *cosine = 1.0 - (1.0 - width * width) * *cosine * *cosine
                    });
                    powers(ratios, -(dim as f64) / 2.0);
                    add_scaled(&mut densities, width, ratios);
                }
                block.transpose_mut().copy_from(draws);
                densities
            })?;
        let weights = blocks
            .concat()
            .into_iter()
            .map(|density| parts as f64 / (count as f64 * density))
            .collect();
        Ok(Self { units, weights })
    }

    /// About `count` of these directions, drawn by their weight times `importance`.
    pub fn thinned(&self, importance: &[f64], count: usize) -> Self {
        let mean = dot(importance, &self.weights);
        // Every part of the sphere keeps some directions, in case the solution moves there.
        let scores: Vec<f64> = importance
            .iter()
            .zip(&self.weights)
            .map(|(i, w)| w * (i + 0.2 * mean).max(1e-100))
            .collect();
        // No direction is drawn twice, so the rate must rise until enough are.
        let expected = |rate: f64| scores.iter().map(|score| (rate * score).min(1.0)).sum::<f64>();
        let rate = (0..8).fold(count as f64 / scores.iter().sum::<f64>(), |rate, _| {
            rate * count as f64 / expected(rate)
        });
        let kept = draw(scores.iter().copied(), rate, &mut 0.5);
        Self {
            units: Mat::from_fn(self.units.nrows(), kept.len(), |i, j| self.units[(i, kept[j].0)]),
            weights: kept.iter().map(|&(j, chance)| self.weights[j] / chance).collect(),
        }
    }
}

/// Systematic sampling: the places that are drawn, each with its chance of `rate` times its score.
pub fn draw(scores: impl Iterator<Item = f64>, rate: f64, credit: &mut f64) -> Vec<(usize, f64)> {
    let is_drawn = |&(_, chance): &(usize, f64)| {
        let total = *credit + chance;
        *credit = total.fract();
        total >= 1.0
    };
    scores.map(|score| (rate * score).min(1.0)).enumerate().filter(is_drawn).collect()
}

fn normal(rng: &mut ChaCha8Rng) -> f64 {
    (-2.0 * (1.0 - rng.random::<f64>()).ln()).sqrt() * (TAU * rng.random::<f64>()).cos()
}

/// Random orthonormal columns.
fn frame(dim: usize, count: usize, rng: &mut ChaCha8Rng) -> Mat<f64> {
    Mat::from_fn(dim, count, |_, _| normal(rng)).qr().compute_thin_Q()
}
