//! Branch-free logarithm and exponential on vectors, accurate to a few units in the last place.
//!
//! The coefficients are Chebyshev fits on the reduced ranges, with errors below 1e-17.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E};

use bytemuck::cast;
use pulp::Simd;

use crate::simd::F64;

/// Position of the exponent within the upper half of a double. pulp shifts 32-bit lanes only.
const EXPONENT_SHIFT: u32 = 20;
const EXPONENT_MASK: u64 = 0x7ff << 52;
/// In this binade the lowest bit of a double's upper half is worth 1.
const INTEGER_IN_UPPER_HALF: f64 = (1u64 << EXPONENT_SHIFT) as f64;
/// Adding this rounds to an integer, which then lies in the lowest bits.
const ROUNDER: f64 = 1.5 * (1u64 << 52) as f64;

impl<S: Simd> F64<S> {
    /// The natural logarithm of a positive normal number. Zero gives about −709.
    #[inline(always)]
    pub fn ln(self) -> Self {
        Self::ln_of_parts(self.ln_parts())
    }

    /// `k` and a small `f` such that the logarithm is `k ln 2 + 2 atanh f`.
    #[inline(always)]
    pub fn ln_parts(self) -> [Self; 2] {
        let simd = self.0;
        // The offset splits self into 2^k · m with m in [√½, √2).
        let offset = simd.splat_u64s(1f64.to_bits() - FRAC_1_SQRT_2.to_bits());
        let bits: S::u64s = cast(self.1);
        let exponent = simd.and_u64s(simd.add_u64s(bits, offset), simd.splat_u64s(EXPONENT_MASK));
        let one = simd.splat_u64s(1f64.to_bits());
        let m = Self(simd, cast(simd.sub_u64s(simd.add_u64s(bits, one), exponent)));
        let biased = simd.wrapping_dyn_shr_u32s(cast(exponent), simd.splat_u32s(EXPONENT_SHIFT));
        let biased = simd.or_f64s(cast(biased), simd.splat_f64s(INTEGER_IN_UPPER_HALF));
        let k = Self(simd, biased) - (INTEGER_IN_UPPER_HALF + 1023.0);

        [k, (m - 1.0) / (m + 1.0)]
    }

    #[inline(always)]
    pub fn ln_of_parts([k, f]: [Self; 2]) -> Self {
        // The even and the odd powers of f² are two short chains in place of a long one.
        let (square, fourth) = (f * f, (f * f) * (f * f));
        let even = fourth.horner([0.15331611722055008, 0.22222211089379496, 0.3999999999989889]);
        let odd = fourth.horner([
            0.14617807153417325,
            0.1818289243253687,
            0.28571428626253836,
            0.666666666666667,
        ]);
        let series = even.mul_add(square, odd).mul_add(square, f.constant(2.0));
        f.mul_add(series, k * LN_2)
    }

    /// `exp(self) − 1`, with the argument clamped to the range of normal numbers.
    #[inline(always)]
    pub fn exp_m1(self) -> Self {
        let (power, reduced) = self.exp_parts();
        power.mul_add(reduced, power - 1.0)
    }

    /// A power of two `p` and a small `r` such that `exp(self) = p (1 + r)`.
    #[inline(always)]
    fn exp_parts(self) -> (Self, Self) {
        // ln 2 in two parts, the first short enough that k times it is exact.
        const LN_2_HIGH: f64 = 0.6931471803691238;
        const LN_2_LOW: f64 = 1.9082149292705877e-10;
        let simd = self.0;
        let x = self.max(self.constant(-708.0)).min(self.constant(709.0));
        let k = x.mul_add(x.constant(LOG2_E), x.constant(ROUNDER)) - ROUNDER;
        let r = k.mul_add(x.constant(-LN_2_LOW), k.mul_add(x.constant(-LN_2_HIGH), x));
        let series = r.horner([
            2.09147553258932e-09,
            2.5105312729622103e-08,
            2.755727347871858e-07,
            2.755725517000089e-06,
            2.480158732567746e-05,
            0.0001984126987500228,
            0.0013888888888883711,
            0.008333333333326084,
            0.04166666666666667,
            0.1666666666666667,
            0.5,
        ]);
        let reduced = (r * r).mul_add(series, r);
        let biased = k + (INTEGER_IN_UPPER_HALF + 1023.0);
        let power = simd.wrapping_dyn_shl_u32s(cast(biased.1), simd.splat_u32s(EXPONENT_SHIFT));
        (Self(simd, cast(power)), reduced)
    }
}

/// Replaces each positive value by its power, and the others by 0.
pub fn ramp(values: &mut [f64], power: usize) {
    #[inline(always)]
    fn above_zero(values: &mut [f64], image: impl Fn(f64) -> f64) {
        for value in values {
            *value = if *value > 0.0 { image(*value) } else { 0.0 };
        }
    }
    vectorized!(|_simd| match power {
        0 => above_zero(values, |_| 1.0),
        1 => above_zero(values, |value| value),
        2 => above_zero(values, |value| value * value),
        _ => above_zero(values, |value| value.powi(power as i32)),
    });
}

/// Replaces each value by its `asinh`, to within a few units in the last place of 1 or of that.
pub fn asinh(values: &mut [f64]) {
    vectorized!(|simd| F64::map(
        simd,
        values,
        #[inline(always)]
        |x| {
            let sign = simd.and_f64s(x.1, simd.splat_f64s(-0.0));
            let size = F64(simd, simd.xor_f64s(x.1, sign)).min(x.constant(1e307));
            let root = size
                .min(x.constant(1e150))
                .mul_add(size.min(x.constant(1e150)), x.constant(1.0))
                .sqrt()
                .max(size);
            F64(simd, simd.xor_f64s((size + root).ln().1, sign))
        }
    ));
}

/// Replaces each value by `|value|^exponent`, kept between 1e-100 and 1e100 so that products of
/// such powers stay normal numbers.
pub fn powers(values: &mut [f64], exponent: f64) {
    vectorized!(|simd| F64::map(
        simd,
        values,
        #[inline(always)]
        |value| {
            let logarithm = (value * value + f64::MIN_POSITIVE).ln() * (exponent / 2.0);
            let (power, reduced) =
                logarithm.max(value.constant(-230.0)).min(value.constant(230.0)).exp_parts();
            power.mul_add(reduced, power)
        }
    ));
}

#[cfg(test)]
mod tests {
    use super::*;

    fn first_lane<S: Simd>(vector: F64<S>) -> f64 {
        bytemuck::cast_slice::<_, f64>(&[vector.1])[0]
    }

    #[test]
    fn logarithm_matches_the_standard_library() {
        for i in -20_000..20_000 {
            for x in [(f64::from(i) * 0.0345).exp(), 1.0 + f64::from(i) * 1e-9] {
                let wide = vectorized!(|simd| first_lane(F64::splat(simd, x).ln()));
                let scalar = first_lane(F64::splat(pulp::Scalar128b, x).ln());
                for got in [wide, scalar] {
                    assert!((got - x.ln()).abs() <= 7e-16 * x.ln().abs(), "ln {x} = {got}");
                }
            }
        }
    }

    #[test]
    fn exponential_matches_the_standard_library() {
        for i in -20_000..20_000 {
            for x in [f64::from(i) * 0.0345, f64::from(i) * 1e-4, f64::from(i) * 1e-15] {
                let wide = vectorized!(|simd| first_lane(F64::splat(simd, x).exp_m1()));
                let scalar = first_lane(F64::splat(pulp::Scalar128b, x).exp_m1());
                for got in [wide, scalar] {
                    assert!((got - x.exp_m1()).abs() <= 7e-16 * got.abs(), "expm1 {x} = {got}");
                }
            }
        }
    }

    #[test]
    fn asinh_is_that_of_the_standard_library() {
        let given: Vec<f64> =
            (-300..300).flat_map(|power| [1.3, -0.7].map(|x| x * 10f64.powi(power))).collect();
        let mut values = given.clone();
        super::asinh(&mut values);
        for (x, value) in given.into_iter().zip(values) {
            assert!((value - x.asinh()).abs() <= 1e-15 * x.asinh().abs().max(1.0), "{x}");
        }
    }
}
