//! Sums of ridges `h(w_k · x)` over many points, and their gradients by the `w_k`.

mod corners;
mod tabulated;

use faer::{Mat, MatMut, MatRef};

use crate::symmetric::Symmetric;
use crate::{Job, Stopped};
use corners::CornerBank;
pub use corners::round_corners;
use tabulated::TabulatedBank;

/// Ridges of one shape over fixed points.
pub struct RidgeBank<'a>(Bank<'a>);

enum Bank<'a> {
    Corners(CornerBank<'a>),
    Tabulated(TabulatedBank<'a>),
}

/// `Σ_m r_mt h(w_k · x_m)`, with a row for each ridge `k`.
pub struct RidgeGradients {
    /// The sums themselves, for each output `t`.
    pub sums: Mat<f64>,
    /// The derivatives by `w_k` of each ridge's own mix of them.
    pub by_weights: Mat<f64>,
}

impl<'a> RidgeBank<'a> {
    /// `count` ridges `|u|/2`, rounded over `width`. `points` has a column for each point.
    pub fn corners(points: MatRef<'a, f32>, count: usize, width: f64) -> Result<Self, Stopped> {
        Ok(Self(Bank::Corners(CornerBank::new(points, count, width)?)))
    }

    /// `count` ridges of any shape, rounded over `width`. `points` has a row for each point.
    pub fn tabulated(points: MatRef<'a, f64>, shape: Symmetric, count: usize, width: f64) -> Self {
        let weights = Mat::zeros(points.ncols(), count);
        Self(Bank::Tabulated(TabulatedBank { points, shape, weights, width }))
    }

    /// Sets the weights of ridge `k`.
    pub fn set(&mut self, k: usize, weights: impl Iterator<Item = f64>) {
        match &mut self.0 {
            Bank::Corners(bank) => bank.set(k, weights),
            Bank::Tabulated(bank) => {
                bank.weights.col_mut(k).iter_mut().zip(weights).for_each(|(old, new)| *old = new);
            }
        }
    }

    /// Sets `values[(m, t)]` to `Σ_k amplitudes[(k, t)] · h(w_k · x_m)`.
    pub fn sums(
        &mut self,
        amplitudes: MatRef<'_, f64>,
        values: MatMut<'_, f64>,
        job: &Job,
    ) -> Result<(), Stopped> {
        match &mut self.0 {
            Bank::Corners(bank) => bank.sums(amplitudes, values, job),
            Bank::Tabulated(bank) => bank.sums(amplitudes, values, job),
        }
    }

    /// The gradients for the factors `r`. Set `after_sums` if [`Self::sums`] was the last call,
    /// which may save a product.
    pub fn gradients(
        &mut self,
        r: MatRef<'_, f64>,
        mixes: MatRef<'_, f64>,
        after_sums: bool,
        job: &Job,
    ) -> Result<RidgeGradients, Stopped> {
        match &mut self.0 {
            Bank::Corners(bank) => bank.gradients(r, mixes, after_sums, job),
            Bank::Tabulated(bank) => bank.gradients(r, mixes, job),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::piecewise::Piecewise;
    use rand::{RngExt, SeedableRng, rngs::ChaCha8Rng};

    fn rounded(u: f64, width: f64) -> f64 {
        if u.abs() < width { (u * u / width + width) / 4.0 } else { u.abs() / 2.0 }
    }

    #[test]
    fn sums_match_a_plain_loop_and_gradients_match_differences() {
        check(None, rounded, 301, 1);
        check(None, rounded, 301, 3);
        // Too many for their arguments to be kept.
        check(None, rounded, 140_000, 1);
        let table = Piecewise::new(0.0, 0.25, |s| s.powf(0.25));
        let root = |u: f64, width: f64| u.hypot(width).sqrt();
        check(Some(Symmetric::new(table.clone(), false)), root, 301, 1);
        check(Some(Symmetric::new(table, true)), |u, width| u * u.hypot(width).sqrt(), 301, 2);
    }

    fn check(shape: Option<Symmetric>, rounded: fn(f64, f64) -> f64, len: usize, outputs: usize) {
        let (dim, count, width) = (3, 19, 0.3);
        let mut rng = ChaCha8Rng::seed_from_u64(3);
        let mut draw = || rng.random_range(-1.0..1.0f64);
        let points = Mat::from_fn(dim, len, |_, _| draw() as f32);
        let weights: Vec<Vec<f64>> =
            (0..count).map(|_| (0..dim).map(|_| draw()).collect()).collect();
        let amplitudes = Mat::from_fn(count, outputs, |_, _| draw());
        let r = Mat::from_fn(len, outputs, |_, _| draw() * (301.0 / len as f64).sqrt());
        let ridge = |w: &[f64], m: usize, width| {
            rounded((0..dim).map(|j| w[j] * f64::from(points[(j, m)])).sum(), width)
        };
        let total = |w: &[f64], t| (0..len).map(|m| r[(m, t)] * ridge(w, m, width)).sum::<f64>();

        let job = Job::default();
        let double = Mat::from_fn(len, dim, |m, j| f64::from(points[(j, m)]));
        let mut bank = match shape {
            None => RidgeBank::corners(points.as_ref(), count, width).unwrap(),
            Some(shape) => RidgeBank::tabulated(double.as_ref(), shape, count, width),
        };
        (0..count).for_each(|k| bank.set(k, weights[k].iter().copied()));
        let mut values = Mat::zeros(len, outputs);
        bank.sums(amplitudes.as_ref(), values.as_mut(), &job).unwrap();
        let ridges = Mat::from_fn(len, count, |m, k| ridge(&weights[k], m, width));
        assert!((values - ridges * &amplitudes).norm_max() < 1e-5);
        for after_sums in [true, false] {
            let gradients =
                bank.gradients(r.as_ref(), amplitudes.as_ref(), after_sums, &job).unwrap();
            for (k, w) in weights.iter().enumerate() {
                let change =
                    |t| amplitudes[(k, t)] * (total(&[w[0] + 1e-7, w[1], w[2]], t) - total(w, t));
                let by_weight = (0..outputs).map(change).sum::<f64>() / 1e-7;
                assert!((gradients.by_weights[(k, 0)] - by_weight).abs() < 1e-4);
                assert!((0..outputs).all(|t| (gradients.sums[(k, t)] - total(w, t)).abs() < 1e-4));
            }
        }
    }
}
