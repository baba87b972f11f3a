//! A function of `s ≥ 0` as a table of polynomials, sixteen to an octave.
//!
//! The leading bits of `s` select the piece. Pieces shrink towards zero with `s`, so a power or a
//! logarithm is held as well as a smooth function: to about 1e-15 of its size nearby.

use std::array::from_fn;
use std::f64::consts::PI;

use pulp::Simd;

use crate::simd::F64;

/// A table covers `s` from `4^−OCTAVES` to `4^OCTAVES`. Beyond that it stays at its end values.
pub const OCTAVES: i32 = 32;
const PIECES: usize = 4 * OCTAVES as usize * 16;
const SHIFT: u32 = 48;
const LOW: f64 = 1.0 / (1u128 << (2 * OCTAVES)) as f64;
const HIGH: f64 = (1.0 / LOW).next_down();

/// The coefficients of a polynomial about the middle of its piece, lowest power first.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct Piece([[f64; 4]; 2]);

/// A tabulated function.
#[derive(Clone)]
pub struct Piecewise {
    pieces: Box<[Piece; PIECES]>,
    /// Near zero the function is a smooth one plus a multiple of this power of `s`.
    roughness: f64,
}

impl std::fmt::Debug for Piecewise {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Piecewise").finish_non_exhaustive()
    }
}

#[inline(always)]
fn index(s: f64) -> usize {
    (s.to_bits() >> SHIFT) as usize % PIECES
}

impl Piecewise {
    /// Tabulates `constant + function(s)`. The constant is kept apart so that its rounding does
    /// not reach the derivatives. The function is a smooth one plus a multiple of `s^roughness`.
    pub fn new(constant: f64, roughness: f64, function: impl Fn(f64) -> f64) -> Self {
        let nodes: [f64; 8] = from_fn(|i| (PI * (i as f64 + 0.5) / 8.0).cos());
        let mut pieces = Box::new([Piece([[0.0; 4]; 2]); PIECES]);
        for bits in (0..PIECES as u64).map(|i| LOW.to_bits() + (i << SHIFT)) {
            let (start, middle) = (f64::from_bits(bits), f64::from_bits(bits | 1 << (SHIFT - 1)));
            let at = nodes.map(|node| middle + (middle - start) * node);
            let piece = pieces[index(start)].0.as_flattened_mut();
            piece.copy_from_slice(&interpolate(at.map(|s| s - middle), at.map(&function)));
            piece[0] += constant;
        }
        Self { pieces, roughness }
    }

    /// The same table with exactly this value at zero.
    pub fn with_value_at_zero(mut self, value: f64) -> Self {
        self.pieces[index(LOW)] = Piece([[value, 0.0, 0.0, 0.0], [0.0; 4]]);
        self
    }

    /// The derivative by `s`. Where that is unbounded at zero, it is given the value 0 there.
    pub fn derivative(&self) -> Self {
        let mut result = Self { pieces: self.pieces.clone(), roughness: self.roughness - 1.0 };
        for piece in result.pieces.iter_mut() {
            let piece = piece.0.as_flattened_mut();
            (1..8).for_each(|power| piece[power - 1] = power as f64 * piece[power]);
            piece[7] = 0.0;
        }
        let limit = if result.is_bounded() { result.value(2.0 * LOW) } else { 0.0 };
        result.with_value_at_zero(limit)
    }

    /// Whether the function has a finite limit at zero.
    pub fn is_bounded(&self) -> bool {
        self.roughness > 0.0
    }

    /// The value at one point.
    pub fn value(&self, s: f64) -> f64 {
        bytemuck::cast::<_, [f64; 2]>(self.at(F64::splat(pulp::Scalar128b, s)).1)[0]
    }

    #[inline(always)]
    pub(crate) fn at<S: Simd>(&self, s: F64<S>) -> F64<S> {
        self.with_slope(s).0
    }

    /// The value and the derivative, for one look into the table.
    #[inline(always)]
    pub(crate) fn with_slope<S: Simd>(&self, s: F64<S>) -> (F64<S>, F64<S>) {
        let simd = s.0;
        let s = s.max(s.constant(LOW)).min(s.constant(HIGH));
        let start = simd.and_f64s(s.1, simd.splat_f64s(f64::from_bits(u64::MAX << SHIFT)));
        let middle = simd.or_f64s(start, simd.splat_f64s(f64::from_bits(1 << (SHIFT - 1))));
        let x = s - F64(simd, middle);
        let low = s.gather(
            #[inline(always)]
            |s| &self.pieces[index(s)].0[0],
        );
        let high = s.gather(
            #[inline(always)]
            |s| &self.pieces[index(s)].0[1],
        );
        let square = x * x;
        let fourth = square * square;
        let slopes = [low[1], low[2] * 2.0, low[3] * 3.0, high[0] * 4.0];
        let steep = (high[3] * 7.0).mul_add(square, (high[2] * 6.0).mul_add(x, high[1] * 5.0));
        (x.cubic(high).mul_add(fourth, x.cubic(low)), steep.mul_add(fourth, x.cubic(slopes)))
    }
}

/// The coefficients of the polynomial through these points, by divided differences.
pub fn interpolate(nodes: [f64; 8], mut values: [f64; 8]) -> [f64; 8] {
    for k in 1..8 {
        for i in (k..8).rev() {
            values[i] = (values[i] - values[i - 1]) / (nodes[i] - nodes[i - k]);
        }
    }
    for k in (0..7).rev() {
        for i in k..7 {
            values[i] -= nodes[k] * values[i + 1];
        }
    }
    values
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn holds_a_power_and_its_derivative_in_every_lane() {
        fn check<S: Simd>(simd: S, table: &Piecewise, exact: fn(f64) -> f64, tolerance: f64) {
            let points: Vec<f64> = (-400..400).map(|i| (0.1 * f64::from(i)).exp()).collect();
            let mut values = points.clone();
            F64::map(simd, &mut values, |s| table.at(s));
            for (s, value) in points.into_iter().zip(values) {
                assert!((value / exact(s) - 1.0).abs() < tolerance, "{value} at {s}");
            }
        }
        let table = Piecewise::new(0.0, 0.3, |s| s.powf(0.3));
        vectorized!(|simd| check(simd, &table, |s| s.powf(0.3), 3e-15));
        check(pulp::Scalar256b, &table, |s| s.powf(0.3), 3e-15);
        check(pulp::Scalar128b, &table.derivative(), |s| 0.3 * s.powf(-0.7), 1e-11);
    }
}
