//! What needs no grid: isotropic functions, ridges, the remainder `r_N` and the duality map.

use faer::c64;
use radonfit_numerics::piecewise::OCTAVES;
use radonfit_numerics::spectrum::{Spectrum, frequencies};

use super::{ln_filter_constant, require_finite, unit_vectors};
use crate::{Error, Parity, Result};

/// Proposition 1: `R f` as a function of `t − ξ·x₀`, for the `f` about `x₀` whose Fourier transform is
/// `profile(‖ω‖)`. With a `filter`, it is `K_rad R f` of that parity.
///
/// The profile must be smooth in `ln ω`, and decay.
pub fn isotropic(
    mut profile: impl FnMut(f64) -> f64,
    dim: usize,
    filter: Option<Parity>,
) -> Result<impl Fn(f64) -> f64 + Send + 'static> {
    if dim == 0 {
        return Err(Error::bad_option("dim", 0, "at least 1"));
    }
    let ln_gain = |frequency: f64| {
        filter.map_or(0.0, |_| ln_filter_constant(dim) + (dim - 1) as f64 * frequency.ln())
    };
    let filtered = |frequency: f64| {
        let value = profile(frequency);
        (value.abs().ln() + ln_gain(frequency)).exp().copysign(value)
    };
    let shape: Vec<f64> = frequencies().into_iter().map(filtered).collect();
    require_finite("the profile", &shape)?;
    Ok(inverse_transform(shape, filter == Some(Parity::Odd)))
}

/// `(1/π) ∫ H(ω) cos ωt dω`, or the same with the sine, for an `H` with no pole that is given at [`frequencies`].
pub(super) fn inverse_transform(
    shape: Vec<f64>,
    odd: bool,
) -> impl Fn(f64) -> f64 + Send + 'static {
    let (transform, range) = (Spectrum { order: 0.0, shape }.transform(odd, 0), 2f64.powi(OCTAVES));
    move |t: f64| match (t.abs().clamp(range.recip(), range), odd) {
        (size, _) if size.is_nan() => size,
        (size, true) => transform.at(size) * (t / size).clamp(-1.0, 1.0),
        (size, false) => transform.at(size) - transform.at_infinity(),
    }
}

/// Theorem 4: `K_rad R` of the ridge `profile(direction·x)` sits on two opposite unit directions.
/// Returns each, with its mass at each of `offsets`.
pub fn filtered_ridge(
    mut profile: impl FnMut(f64) -> f64,
    direction: &[f64],
    offsets: &[f64],
) -> Result<[(Vec<f64>, Vec<f64>); 2]> {
    let (unit, length) =
        (unit_vectors(direction, direction.len())?, radonfit_numerics::dense::norm(direction));
    Ok([1.0, -1.0].map(|sign| {
        (
            unit.point(0).iter().map(|x| sign * x).collect(),
            offsets.iter().map(|t| profile(sign * length * t) / 2.0).collect(),
        )
    }))
}

/// Equation 75 as printed: `r_N(ω)`, the remainder of `e^(−iω)` after the degree `N`, over
/// `(iω)^N / N!`. Returns the real and the imaginary part.
pub fn remainder(degree: u32, frequency: f64) -> [f64; 2] {
    let value =
        relative_remainder(degree, frequency) * if degree.is_multiple_of(2) { 1.0 } else { -1.0 };
    [value.re, value.im]
}

/// The same over the series' own last term, `(−iω)^N / N!`.
pub(super) fn relative_remainder(degree: u32, frequency: f64) -> c64 {
    let (z, last) = (c64::new(0.0, -frequency), f64::from(degree));
    if frequency.abs() >= last + 1.0 || frequency.is_nan() {
        return (1..=degree)
            .fold(c64::cis(-frequency) - 1.0, |lower, n| lower * f64::from(n) / z - 1.0);
    }
    let (mut term, mut sum, mut n) = (z / (last + 1.0), c64::ZERO, last + 1.0);
    while sum + term != sum {
        (sum, n) = (sum + term, n + 1.0);
        term *= z / n;
    }
    sum
}

/// `J_q g = sign(g) |g|^(q−1) / ‖g‖_q^(q−2)`, for the measure that has these `weights`, and `‖g‖_q`.
pub fn duality_map(values: &[f64], weights: &[f64], q: f64) -> Result<(Vec<f64>, f64)> {
    require_finite("a value", values)?;
    if !(q > 1.0 && q.is_finite()) {
        return Err(Error::bad_option("q", q, "a finite number above 1"));
    } else if weights.len() != values.len()
        || weights.iter().any(|weight| !(weight.is_finite() && *weight > 0.0))
    {
        return Err(Error::Shape("give a finite weight above 0 for each value".into()));
    }
    let norm = weighted_norm(values.iter().copied().zip(weights.iter().copied()), q);
    let image = |value: &f64| {
        if *value == 0.0 {
            0.0
        } else {
            (norm * (value.abs() / norm).powf(q - 1.0)).copysign(*value)
        }
    };
    Ok((values.iter().map(image).collect(), norm))
}

/// `(Σ weight · |value|^p)^(1/p)` of pairs of a value and its weight, without overflow.
pub(super) fn weighted_norm(pairs: impl Iterator<Item = (f64, f64)> + Clone, p: f64) -> f64 {
    let largest =
        pairs.clone().fold(f64::MIN_POSITIVE, |largest, (value, _)| value.abs().max(largest));
    largest
        * pairs
            .map(|(value, weight)| weight * (value.abs() / largest).powf(p))
            .sum::<f64>()
            .powf(p.recip())
}
