//! The window `κ` of Lemma 1, and what is built on it: the dual basis of the polynomials, their
//! projector, and the basis functions `ν_x` of Theorem 7.

use std::collections::BTreeMap;
use std::f64::consts::{PI, TAU};

use faer::c64;
use radonfit_numerics::quadrature::{graded, panels};
use radonfit_numerics::spectrum::frequencies;

use super::closed_forms::{inverse_transform, relative_remainder};
use super::{ln_sphere_area, on_threads, require_finite};
use crate::error::check_limit;
use crate::polynomial::{MAX_ORDER, MAX_TERMS, monomials, term_count};
use crate::{Error, Operator, Parity, Result};

/// Beyond this distance the window is below 1e-25 of its peak.
const FADED: f64 = 3000.0;
/// The work for one value of `ν` grows with its distance from the origin.
const FURTHEST: f64 = 1e5;

/// `κ̂(ω)`: 1 up to ½, 0 from 1 on, and smooth between.
pub fn window_spectrum(frequency: f64) -> f64 {
    let u = (2.0 * frequency.abs() - 1.0).clamp(0.0, 1.0);
    (1.0 + ((1.0 - u).recip() - u.recip()).exp()).recip()
}

/// The isotropic window in `dim` dimensions at this distance from the origin. In one it is `κ_rad`.
pub fn window(distance: f64, dim: usize) -> f64 {
    let (dim, distance) = (dim.max(1), distance.abs());
    if distance > FADED {
        return 0.0;
    }
    let term = |(frequency, weight): (f64, f64)| {
        weight
            * window_spectrum(frequency)
            * frequency.powi(dim as i32 - 1)
            * mean_wave(frequency * distance, dim)
    };
    (ln_sphere_area(dim) - dim as f64 * TAU.ln()).exp()
        * panels(0.0, 1.0, 16 + (distance / 12.0) as usize).map(term).sum::<f64>()
}

/// The mean of `cos(x ξ₁)` over the unit sphere: a Bessel function over a power.
fn mean_wave(x: f64, dim: usize) -> f64 {
    let half = dim as f64 / 2.0;
    if x < half + 1.0 {
        let (mut term, mut sum, mut k) = (1.0, 0.0, 0.0);
        while sum + term != sum {
            sum += term;
            term *= -x * x / (4.0 * (k + 1.0) * (k + half));
            k += 1.0;
        }
        return sum;
    }
    let first =
        if dim % 2 == 1 { (x.cos(), x.sin() / x) } else { (libm::j0(x), 2.0 * libm::j1(x) / x) };
    (2 - dim % 2..dim)
        .step_by(2)
        .fold(first, |(own, next), d| (next, (d * (d + 2)) as f64 / (x * x) * (next - own)))
        .0
}

/// Equation 13: `m*_k = (−1)^|k| ∂^k κ` for the multi-index `k`, at points that are given one after another.
pub fn dual_basis(index: &[usize], points: &[f64]) -> Result<Vec<f64>> {
    let (dim, degree) = (index.len(), index.iter().fold(0, |sum: usize, &k| sum.saturating_add(k)));
    let radial = radial_derivatives(points, dim, degree)?;
    Ok(points
        .chunks_exact(dim)
        .map(|point| dual_value(index, point, &radial[&square(point).to_bits()]))
        .collect())
}

/// Equation 16: the projection of `f` on the polynomials up to `degree`, as pairs of a multi-index `k`
/// and the coefficient of `x^k / k!`. `masses` are the values of `f` at `points`, times their volumes.
///
/// The window decays slowly: for three digits, the points must reach about 200 from the origin.
pub fn project(points: &[f64], masses: &[f64], degree: usize) -> Result<Vec<(Vec<usize>, f64)>> {
    let dim = points
        .len()
        .checked_div(masses.len())
        .filter(|dim| dim * masses.len() == points.len())
        .unwrap_or(0);
    let radial = radial_derivatives(points, dim, degree)?;
    let what = "the number of polynomial terms";
    check_limit(what, term_count(dim, degree + 1), MAX_TERMS, "use a lower degree")?;
    let coefficient = |factors: Vec<usize>| {
        let index: Vec<usize> =
            (0..dim).map(|axis| factors.iter().filter(|&&own| own == axis).count()).collect();
        let terms = points.chunks_exact(dim).zip(masses).map(|(point, mass)| {
            mass * dual_value(&index, point, &radial[&square(point).to_bits()])
        });
        let sum = terms.sum();
        (index, sum)
    };
    Ok(monomials(dim, degree + 1).into_iter().map(coefficient).collect())
}

fn square(point: &[f64]) -> f64 {
    point.iter().map(|x| x * x).sum()
}

/// For each squared distance among the points, the derivatives of `κ` by `r²/2`. Each is a multiple
/// of the window in two more dimensions.
fn radial_derivatives(
    points: &[f64],
    dim: usize,
    degree: usize,
) -> Result<BTreeMap<u64, Vec<f64>>> {
    require_finite("a coordinate", points)?;
    if dim == 0 || !points.len().is_multiple_of(dim) {
        return Err(Error::Shape(
            "the points must all have the same number of coordinates, at least 1".into(),
        ));
    } else if degree >= MAX_ORDER {
        return Err(Error::bad_option("the degree", degree, format!("below {MAX_ORDER}")));
    }
    let mut all: BTreeMap<u64, Vec<f64>> =
        points.chunks_exact(dim).map(|point| (square(point).to_bits(), Vec::new())).collect();
    on_threads(1e5 * all.len() as f64, |job| {
        Ok(job.for_each(all.iter_mut(), |(&bits, own)| {
            own.extend(
                (0..=degree).map(|n| {
                    (-TAU).powi(n as i32) * window(f64::from_bits(bits).sqrt(), dim + 2 * n)
                }),
            );
        })?)
    })?;
    Ok(all)
}

fn dual_value(index: &[usize], point: &[f64], radial: &[f64]) -> f64 {
    // The factor on each derivative by r²/2. An axis multiplies them by a Hermite polynomial's terms.
    let mut factors = vec![1.0];
    for (&k, &x) in index.iter().zip(point).filter(|(k, _)| **k > 0) {
        let (mut next, mut count) = (vec![0.0; factors.len() + k], 1.0);
        for j in 0..=k / 2 {
            let term = count * x.powi((k - 2 * j) as i32) * if k % 2 == 0 { 1.0 } else { -1.0 };
            factors.iter().enumerate().for_each(|(n, factor)| next[n + k - j] += factor * term);
            count *= ((k - 2 * j) * (k - 2 * j).saturating_sub(1)) as f64 / (2 * j + 2) as f64;
        }
        factors = next;
    }
    factors.iter().zip(radial).map(|(factor, derivative)| factor * derivative).sum()
}

/// Theorem 7: `ν_x(t, ξ)` at each of `offsets`, where `projection` is `ξ·x`.
///
/// Equation 72 is split by a smooth low-pass: its pole is integrated by panels, and its tail on a
/// logarithmic grid.
pub fn basis_function(
    operator: &Operator,
    parity: Parity,
    projection: f64,
    offsets: &[f64],
) -> Result<Vec<f64>> {
    const BAND: f64 = 8.0;
    operator.check_exponent(2f64.next_down())?;
    if let Some(bad) =
        offsets.iter().chain([&projection]).find(|t| t.is_nan() || t.abs() > FURTHEST)
    {
        return Err(Error::bad_option("an offset", bad, format!("at most {FURTHEST} in size")));
    }
    let (symbol, odd, degree) = (operator.symbol(1)?, operator.is_odd(parity), operator.degree());
    let tail = inverse_transform(
        frequencies()
            .into_iter()
            .map(|w| high_pass(w) / symbol(w).max(f64::MIN_POSITIVE))
            .collect(),
        odd,
    );
    let furthest = offsets.iter().fold(0.0, |most: f64, t| most.max(t.abs())) + projection.abs();
    let count = 32 * (8 + (furthest / 32.0) as usize);
    let step = BAND / count as f64;
    let term = |(frequency, weight): (f64, f64)| {
        let (phase, low) = (frequency * projection, 1.0 - high_pass(frequency));
        let numerator = degree.map_or(c64::cis(-phase) * low, |degree| {
            let last =
                (1..=degree).fold(c64::ONE, |term, n| term * c64::new(0.0, -phase) / n as f64);
            let rest = last * relative_remainder(degree as u32, phase);
            rest * low
                + (c64::cis(-phase) - rest)
                    * (1.0 - window_spectrum(frequency) - high_pass(frequency))
        });
        (frequency, numerator * (weight / PI / symbol(frequency)))
    };
    let terms: Vec<(f64, c64)> =
        graded(step, 40).into_iter().chain(panels(step, BAND, count - 1)).map(term).collect();
    let value = |&t: &f64| {
        let sum: c64 = terms.iter().map(|(frequency, term)| c64::cis(frequency * t) * term).sum();
        tail(t - projection) + if odd { sum.im } else { sum.re }
    };
    on_threads(30.0 * (terms.len() * offsets.len()) as f64, |job| {
        Ok(job.map(offsets.iter(), value)?)
    })
}

/// It vanishes at 0 to a higher order than any symbol, and is 1 from about 8 on.
fn high_pass(frequency: f64) -> f64 {
    const TERMS: u32 = 5;
    let s = (frequency * frequency).min(700.0);
    let series =
        (1..40).scan(1.0, |term, n| Some(std::mem::replace(term, *term * s / f64::from(n))));
    if s < 4.0 {
        (-s).exp() * series.skip(TERMS as usize).sum::<f64>()
    } else {
        1.0 - (-s).exp() * series.take(TERMS as usize).sum::<f64>()
    }
}
