//! The activation `ρ`: the even or odd inverse transform of `1/L̂`.

use std::f64::consts::FRAC_PI_2;

use radonfit_numerics::dense::add_scaled;
use radonfit_numerics::piecewise::Piecewise;
use radonfit_numerics::symmetric::Symmetric;

use super::{Base, Kind, Operator};
use crate::{Parity, Result};

/// An operator's activation as people know it, such as ReLU or tanh: `σ = gain · ρ`, plus a
/// polynomial of the null space.
#[derive(Clone, Debug)]
pub struct Activation {
    /// The even or odd part of `σ`. The rest is `monomial.0 · t^monomial.1`.
    pub(crate) symmetric: Symmetric,
    monomial: (f64, i32),
    gain: f64,
    /// `β`, if `σ(c t) = c^β σ(t)`.
    pub(crate) homogeneity: Option<f64>,
}

impl Operator {
    /// The activation at length 1. An operator has one unless it is classical.
    pub fn activation(&self, parity: Parity) -> Result<Activation> {
        self.check_exponent(2f64.next_down())?;
        Ok(Activation::new(self, self.is_odd(parity)))
    }
}

impl Activation {
    pub(crate) fn new(operator: &Operator, odd: bool) -> Self {
        if let Kind::Laplacian(order) = operator.0 {
            return Self::power(order, odd);
        }
        let transform = operator.spectrum(1.0).transform(odd, operator.null_order());
        let is_bounded = operator.growth() > 1.0;
        let [gain, at_zero, slope] = match &operator.0 {
            Kind::Shaped { base: Base::Named(named), integration: 0.0 }
                if odd == operator.is_odd(Parity::Auto) =>
            {
                named.known_as
            }
            _ if odd || operator.null_order() > 0 => [1.0, 0.0, 0.0],
            _ if is_bounded => [-transform.at_infinity().recip(), 1.0, 0.0],
            _ => [1.0, -transform.at_infinity(), 0.0],
        };
        let sign = if odd { -1.0 } else { 1.0 };
        let symmetric =
            tabulate(odd, operator.growth() - 1.0, at_zero, 0.0, |t| sign * gain * transform.at(t));
        Self { symmetric, monomial: (slope, 1), gain, homogeneity: None }
    }

    fn power(order: f64, odd: bool) -> Self {
        let (exponent, nearest) = (order - 1.0, (order - 1.0).round());
        let (excess, size) = (exponent - nearest, 2.0 * libm::tgamma(order));
        if (nearest % 2.0 == 1.0) == odd && excess.abs() < 0.05 {
            // The power is nearly a polynomial. What is left of it tends to a logarithm.
            let over_excess =
                |f: fn(f64) -> f64, x: f64| if excess == 0.0 { x } else { f(excess * x) / excess };
            let sign = if (nearest / 2.0).ceil() % 2.0 == 0.0 { -1.0 } else { 1.0 };
            let at_zero = if nearest == 0.0 { -excess.recip() } else { 0.0 };
            let value = |t: f64| t.powf(nearest) * over_excess(f64::exp_m1, t.ln());
            let symmetric = tabulate(odd, exponent, 0.0, at_zero, value);
            let gain = sign * size * over_excess(f64::sin, FRAC_PI_2);
            return Self { symmetric, monomial: (0.0, 0), gain, homogeneity: None };
        }
        // A whole power is known in its one-sided form.
        let (share, rest) = if excess == 0.0 { (0.5, 0.5) } else { (1.0, 0.0) };
        let wave = if odd { -(FRAC_PI_2 * order).sin() } else { (FRAC_PI_2 * order).cos() };
        Self {
            symmetric: tabulate(odd, exponent, 0.0, 0.0, |t| share * t.powf(exponent)),
            monomial: (rest, nearest as i32),
            gain: share * size * wave,
            homogeneity: Some(exponent),
        }
    }

    /// `σ / ρ`. At length 1, a neuron `a σ(ξ·x − τ)` costs `|a · gain|`.
    pub fn gain(&self) -> f64 {
        self.gain
    }

    /// Replaces each argument `t` by `σ(t)`.
    pub fn apply(&self, arguments: &mut [f64]) {
        self.differentiate(0, arguments);
    }

    /// Replaces each argument by the derivative of this order, from 0 to 2.
    pub(crate) fn differentiate(&self, order: usize, arguments: &mut [f64]) {
        let (factor, power) = (0..order).fold(self.monomial, |(c, n), _| (c * f64::from(n), n - 1));
        if factor == 0.0 {
            return self.symmetric.apply(order, 0.0, arguments);
        }
        let mut monomials = [0.0; 256];
        for arguments in arguments.chunks_mut(monomials.len()) {
            let monomials = &mut monomials[..arguments.len()];
            if power == 0 {
                monomials.fill(1.0)
            } else {
                monomials.copy_from_slice(arguments)
            }
            for _ in 1..power {
                monomials.iter_mut().zip(&*arguments).for_each(|(monomial, t)| *monomial *= t);
            }
            self.symmetric.apply(order, 0.0, arguments);
            add_scaled(arguments, factor, monomials);
        }
    }
}

/// The function that is `constant + function(t)` for positive `t`, and near zero a smooth one plus
/// `t^roughness`. If it is even and bounded, `function` tends to `limit` there.
fn tabulate(
    odd: bool,
    roughness: f64,
    constant: f64,
    limit: f64,
    function: impl Fn(f64) -> f64,
) -> Symmetric {
    let table = if odd {
        Piecewise::new(0.0, (roughness - 1.0) / 2.0, |s| function(s.sqrt()) / s.sqrt())
    } else {
        Piecewise::new(constant, roughness / 2.0, |s| function(s.sqrt()))
    };
    let is_known = !odd && table.is_bounded();
    Symmetric::new(if is_known { table.with_value_at_zero(constant + limit) } else { table }, odd)
}
