//! Fourier transforms of a smooth spectrum, on a logarithmic grid.
//!
//! On such a grid the transform is a convolution. A spectrum that is smooth in `ln ω` cannot see a
//! wave once that oscillates fast, so the wave is faded out there and the trapezoid rule is exact
//! to about 1e-14. A spectrum may be singular at zero: terms of the wave's Taylor series are then
//! subtracted, which changes the result by a polynomial.

use std::f64::consts::{FRAC_PI_2, LN_2, PI};

use crate::dense::dot;
use crate::lagrange::stencil;
use crate::piecewise::OCTAVES;
use crate::quadrature::graded;

const PER_OCTAVE: i32 = 25;
/// The step of the grid, in the natural logarithm.
pub const STEP: f64 = LN_2 / PER_OCTAVE as f64;
/// The grid points, counted from 1, at which spectra and transforms are sampled.
const FREQUENCIES: std::ops::Range<i32> = -86 * PER_OCTAVE..60 * PER_OCTAVE;
const TIMES: std::ops::Range<i32> = -50 * PER_OCTAVE..(OCTAVES + 1) * PER_OCTAVE;
/// Above this grid point only the constant term is subtracted, whose integral always converges.
const TAYLOR_END: i32 = 6 * PER_OCTAVE;
const STENCIL: usize = 16;

fn grid_point(index: i32) -> f64 {
    let within = f64::from(index.rem_euclid(PER_OCTAVE)) / f64::from(PER_OCTAVE);
    within.exp2() * 2f64.powi(index.div_euclid(PER_OCTAVE))
}

/// The ascending frequencies at which a spectrum is sampled.
pub fn frequencies() -> Vec<f64> {
    FREQUENCIES.map(grid_point).collect()
}

/// The function `ω^−order · shape(ω)` for `ω > 0`.
pub struct Spectrum {
    /// The order of the pole at zero.
    pub order: f64,
    /// The values at [`frequencies`].
    pub shape: Vec<f64>,
}

/// An even or odd function, known on the grid for positive arguments.
pub struct Transform(Vec<f64>);

impl Spectrum {
    /// The trapezoid rule's terms for `(1/π) ∫ ω^power H dω`.
    fn terms(&self, power: i32) -> Vec<f64> {
        let exponent = f64::from(power + 1) - self.order;
        let term = |(j, shape): (i32, &f64)| STEP / PI * grid_point(j).powf(exponent) * shape;
        FREQUENCIES.zip(&self.shape).map(term).collect()
    }

    /// `(1/π) ∫ H(ω) cos ωt dω`, or the same with the sine if `odd`, up to a polynomial whose
    /// degree is below `free`. The result is 0 at 0, and as flat there as that allows.
    pub fn transform(&self, odd: bool, free: usize) -> Transform {
        let least = if odd { 1 } else { 2 };
        let first = least + (free as i32 - least + 1).max(0) / 2 * 2;
        let products = FREQUENCIES.start + TIMES.start..FREQUENCIES.end + TIMES.end;
        let wave = |first: i32, times: i32| -> Vec<f64> {
            let at = |x: f64| wave_remainder(x, first) * x.powi(times);
            products.clone().map(grid_point).map(at).collect()
        };
        let split = (TAYLOR_END - FREQUENCIES.start) as usize;
        let (low_wave, low) = (wave(first, 0), &self.terms(first)[..split]);
        let (high_wave, high) = (wave(least, least), &self.terms(0)[split..]);
        let beyond = if odd { 0.0 } else { tail(high) };
        let value = |(i, time): (usize, i32)| {
            grid_point(time).powi(first) * dot(&low_wave[i..][..split], low)
                + (dot(&high_wave[i + split..][..high.len()], high) - beyond)
        };
        Transform(TIMES.enumerate().map(value).collect())
    }
}

/// The sum of the geometric series that would continue `terms`, or 0 if it has none.
fn tail(terms: &[f64]) -> f64 {
    const BASELINE: usize = 100;
    let (last, earlier) = (terms[terms.len() - 1], terms[terms.len() - 1 - BASELINE]);
    let decay = (earlier / last).ln() / BASELINE as f64;
    if last > 1e-200 && decay > 1e-6 { last / decay.exp_m1() } else { 0.0 }
}

/// The faded cosine (or sine, if `first` is odd) less its terms below `x^first`, over `x^first`.
fn wave_remainder(x: f64, first: i32) -> f64 {
    let coefficient = |power: i32| {
        (if power / 2 % 2 == 0 { 1.0 } else { -1.0 }) / (1..=power).map(f64::from).product::<f64>()
    };
    if x < f64::from(first) {
        let (mut term, mut sum, mut power) = (coefficient(first), 0.0, f64::from(first));
        while sum + term != sum {
            sum += term;
            term *= -x * x / ((power + 1.0) * (power + 2.0));
            power += 2.0;
        }
        return sum;
    }
    let wave = match x {
        160.0.. => 0.0,
        _ => libm::erfc((x - 84.0) / 12.0) / 2.0 * if first % 2 == 0 { x.cos() } else { x.sin() },
    };
    let taylor = (first % 2..first).step_by(2).map(|k| coefficient(k) * x.powi(k - first));
    wave * x.powi(-first) - taylor.sum::<f64>()
}

/// The value at `frequency` of a smooth function that is given at [`frequencies`].
pub fn interpolate(samples: &[f64], frequency: f64) -> f64 {
    let place = frequency.ln() / STEP - f64::from(FREQUENCIES.start);
    let (first, weights) =
        stencil::<STENCIL>(place.clamp(STENCIL as f64, (samples.len() - STENCIL) as f64));
    weights.iter().zip(&samples[first as usize..]).map(|(weight, value)| weight * value).sum()
}

impl Transform {
    /// The value at `t`, which lies between `2^−OCTAVES` and `2^OCTAVES`.
    pub fn at(&self, t: f64) -> f64 {
        // Whole octaves are counted apart, so that the logarithm keeps all its digits.
        let (fraction, octaves) = libm::frexp(t);
        let (first, weights) = stencil::<STENCIL>(fraction.ln() / STEP);
        let values = &self.0[(octaves * PER_OCTAVE + first as i32 - TIMES.start) as usize..];
        weights.iter().zip(values).map(|(weight, value)| weight * value).sum()
    }

    /// The limit at infinity of the transform of a spectrum with no pole.
    pub fn at_infinity(&self) -> f64 {
        self.0[self.0.len() - 1]
    }

    /// The mean of this even function of `r ξ₁` over the unit vectors `ξ` in `dim` dimensions.
    pub fn sphere_mean(self, dim: usize) -> Self {
        const LEVELS: i32 = 40;
        if dim < 2 {
            return self;
        }
        // The mean is a convolution too. Its last tap is half a stencil above the result's place.
        let mut taps = vec![0.0; ((LEVELS + 16) * PER_OCTAVE) as usize];
        let centre = taps.len() - 1 - STENCIL / 2;
        let power = dim as f64 - 2.0;
        let mut total = 0.0;
        for (angle, weight) in graded(FRAC_PI_2.min(10.0 / power.sqrt()), LEVELS) {
            let weight = weight * angle.cos().powf(power);
            let (first, shares) = stencil::<STENCIL>(angle.sin().ln() / STEP);
            let taps = &mut taps[(centre as isize + first) as usize..];
            taps.iter_mut().zip(shares).for_each(|(tap, share)| *tap += weight * share);
            total += weight;
        }
        let padded = [vec![0.0; centre], self.0].concat();
        Self(padded.windows(taps.len()).map(|values| dot(values, &taps) / total).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn matches_closed_forms_over_twelve_decades() {
        let spectrum = |order, shape: fn(f64) -> f64| Spectrum {
            order,
            shape: frequencies().into_iter().map(shape).collect(),
        };
        let lorentzian = spectrum(0.0, |w| 1.0 / (1.0 + w * w));
        let (cusp, sigmoid) =
            (lorentzian.transform(false, 0), spectrum(1.0, |w| (-w).exp()).transform(true, 1));
        let in_space = lorentzian.transform(false, 0).sphere_mean(3);
        assert!((cusp.at_infinity() + 0.5).abs() < 1e-14);
        for t in (-140..140).map(|i| (0.1 * f64::from(i)).exp()) {
            assert!((cusp.at(t) / ((-t).exp_m1() / 2.0) - 1.0).abs() < 3e-14, "{t}");
            assert!((sigmoid.at(t) / (t.atan() / PI) - 1.0).abs() < 3e-14, "{t}");
            assert!((in_space.at(t) + ((-t).exp_m1() / t + 1.0) / 2.0).abs() < 2e-14, "{t}");
        }
    }
}
