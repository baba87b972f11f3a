//! Interpolation between equally spaced samples.

use std::array::from_fn;

/// The first of the `N` whole numbers around `position`, and their weights in Lagrange's formula.
#[inline]
pub fn stencil<const N: usize>(position: f64) -> (isize, [f64; N]) {
    let signed_binomials: [f64; N] = const {
        let (mut row, mut i) = ([1.0; N], 1);
        while i < N {
            row[i] = -row[i - 1] * (N - i) as f64 / i as f64;
            i += 1;
        }
        row
    };
    let first = position.floor() - (N / 2 - 1) as f64;
    // The tiny shift lets a position that is a whole number take all the weight.
    let weights: [_; N] = from_fn(|i| signed_binomials[i] / (position - first - i as f64 + 1e-200));
    let scale = weights.iter().sum::<f64>().recip();
    (first as isize, weights.map(|weight| weight * scale))
}
