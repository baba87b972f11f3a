//! How probable a block of values is, if they are a Gaussian process in given coordinates.
//!
//! With `A = K + lam W⁻¹`, `B` its inverse among the contrasts and `a = B y`, the restricted
//! likelihood at its best amplitude costs `(n − 1)/2 · ln(yᵀa) + ½ ln det A + ½ ln(1ᵀA⁻¹1)`. Its
//! derivative by `A` is `B/2 − (n − 1) a aᵀ / (2 yᵀa)`, so all gradients take one inverse.
//!
//! Reference: Rasmussen and Williams, *Gaussian Processes for Machine Learning* (2006), chapter 5.

use faer::linalg::solvers::DenseSolveCore;
use faer::{Mat, Side};
use radonfit_numerics::dense::{add_product, product};
use radonfit_numerics::radial::Radial;

/// Values that are constant leave only rounding.
const LEAST_ENERGY: f64 = 1e-20;

/// The smoothing system of one block, with a constant for its polynomial.
pub struct Block {
    squares: Mat<f64>,
    inverse: Mat<f64>,
    coefficients: Mat<f64>,
    /// `yᵀa` for each target.
    energies: Vec<f64>,
    pub cost: f64,
}

pub struct Gradient {
    /// A row for each point.
    pub by_coordinates: Mat<f64>,
    pub by_ln_lam: f64,
}

impl Block {
    /// `coordinates` and `values` have a row for each point. Returns nothing if rounding wins.
    pub fn new(
        radial: &Radial,
        coordinates: &Mat<f64>,
        values: &Mat<f64>,
        ridges: &[f64],
    ) -> Option<Self> {
        let (len, outputs) = values.shape();
        let mut squares = product(coordinates.as_ref(), coordinates.transpose());
        let lengths: Vec<f64> = (0..len).map(|i| squares[(i, i)]).collect();
        // A constant that is large enough makes the kernel positive definite, and changes nothing else.
        let lift =
            1.0 - 2.0 * radial.value(2.0 * lengths.iter().copied().fold(0.0, f64::max).sqrt());
        let mut system = Mat::zeros(len, len);
        for j in 0..len {
            let column = squares.col_as_slice_mut(j);
            column
                .iter_mut()
                .zip(&lengths)
                .for_each(|(entry, length)| *entry = (length + lengths[j] - 2.0 * *entry).max(0.0));
            let lower = &mut system.col_as_slice_mut(j)[j..];
            lower.copy_from_slice(&column[j..]);
            radial.apply(lower);
            lower.iter_mut().for_each(|entry| *entry += lift);
            lower[0] += ridges[j];
        }
        let factor = system.llt(Side::Lower).ok()?;
        let mut inverse = factor.inverse();
        let sums = product(inverse.as_ref(), Mat::ones(len, 1).as_ref());
        let total = sums.sum();
        add_product(inverse.as_mut(), -total.recip(), sums.as_ref(), sums.transpose());

        // A target that is constant here, as a rare class may be, must have no energy at all.
        let values = Mat::from_fn(len, outputs, |i, t| values[(i, t)] - values[(0, t)]);
        let coefficients = product(inverse.as_ref(), values.as_ref());
        let energy = |t| f64::max(values.col(t).transpose() * coefficients.col(t), LEAST_ENERGY);
        let energies: Vec<f64> = (0..outputs).map(energy).collect();
        let volume = (0..len).map(|i| factor.L()[(i, i)].ln()).sum::<f64>() + total.ln() / 2.0;
        // A constant target has no say.
        let live = energies.iter().filter(|&&energy| energy > LEAST_ENERGY);
        let cost: f64 = live.map(|energy| (len - 1) as f64 / 2.0 * energy.ln() + volume).sum();
        cost.is_finite().then_some(Self { squares, inverse, coefficients, energies, cost })
    }

    /// The residual of each point when it is left out.
    pub fn residuals(&self) -> Mat<f64> {
        let (len, outputs) = self.coefficients.shape();
        Mat::from_fn(len, outputs, |i, t| self.coefficients[(i, t)] / self.inverse[(i, i)])
    }

    pub fn gradient(self, radial: &Radial, coordinates: &Mat<f64>, ridges: &[f64]) -> Gradient {
        let Self { mut squares, inverse, coefficients, energies, .. } = self;
        let (len, slope) = (ridges.len(), radial.derivative());
        let live: Vec<usize> =
            (0..energies.len()).filter(|&t| energies[t] > LEAST_ENERGY).collect();
        let scaled = Mat::from_fn(len, live.len(), |i, k| {
            coefficients[(i, live[k])] / energies[live[k]].sqrt()
        });
        // Twice the derivative by the system.
        let mut twice = inverse;
        twice *= live.len() as f64;
        add_product(twice.as_mut(), 1.0 - len as f64, scaled.as_ref(), scaled.transpose());
        let by_ln_lam = (0..len).map(|i| twice[(i, i)] * ridges[i] / 2.0).sum();
        for j in 0..len {
            let column = squares.col_as_slice_mut(j);
            slope.apply(column);
            column
                .iter_mut()
                .zip(twice.col_as_slice(j))
                .for_each(|(entry, factor)| *entry *= -factor);
            // A row that sums to zero takes differences of the coordinates.
            column[j] = 0.0;
            column[j] = -column.iter().sum::<f64>();
        }
        Gradient { by_coordinates: product(squares.as_ref(), coordinates.as_ref()), by_ln_lam }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_target_that_is_constant_in_the_block_changes_nothing() {
        let coordinates = Mat::from_fn(50, 2, |i, j| ((i * (j + 1)) as f64).sin());
        let cost = |outputs| {
            let values =
                Mat::from_fn(50, outputs, |i, t| if t == 0 { (i as f64).cos() } else { t as f64 });
            Block::new(&Radial::polyharmonic(1.0), &coordinates, &values, &[1e-3; 50]).unwrap().cost
        };
        assert!((cost(1) - cost(9)).abs() < 1e-9);
    }
}
