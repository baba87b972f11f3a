//! The operator `L` in the penalty, with the kernel and the null space that follow from it.

use std::f64::consts::PI;
use std::fmt;
use std::str::FromStr;

use libm::lgamma;
use radonfit_numerics::radial::Radial;
use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// The fractional Laplacian, whose symbol is `|ω|^γ`.
///
/// Its kernel is `r^(2γ−1)`, times `ln r` where that power is even, and it leaves polynomials of
/// degree below `γ` unpenalised. It parses from a name or from `"laplacian:GAMMA"`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Operator {
    order: f64,
}

const NAMES: [(&str, Operator); 5] = [
    ("linear", Operator::LINEAR),
    ("thin_plate", Operator::THIN_PLATE),
    ("cubic", Operator::CUBIC),
    ("relu", Operator::RELU),
    ("quintic", Operator::QUINTIC),
];

impl Operator {
    /// `γ = 1`: the kernel `−r` and a constant.
    pub const LINEAR: Self = Self { order: 1.0 };
    /// `γ = 3/2`: the kernel `r² ln r` and an affine trend.
    pub const THIN_PLATE: Self = Self { order: 1.5 };
    /// `γ = 2`: the kernel `r³` and an affine trend.
    pub const CUBIC: Self = Self { order: 2.0 };
    /// The same operator as [`Self::CUBIC`]: at `p = 1` its activation is ReLU.
    pub const RELU: Self = Self::CUBIC;
    /// `γ = 3`: the kernel `−r⁵` and a quadratic trend.
    pub const QUINTIC: Self = Self { order: 3.0 };

    /// The highest order. Beyond it double precision resolves too few points to be of use.
    pub(crate) const MAX_ORDER: f64 = 8.0;

    /// The fractional Laplacian of order `γ`, which must be above ½ and at most 8.
    pub fn laplacian(order: f64) -> Result<Self> {
        if order > 0.5 && order <= Self::MAX_ORDER {
            return Ok(Self { order });
        }
        let expected = format!("above 0.5 and at most {}", Self::MAX_ORDER);
        Err(Error::bad_option("the order of the laplacian", order, expected))
    }

    /// The order `γ`.
    pub fn order(self) -> f64 {
        self.order
    }

    /// The name by which people know this operator at the exponent `p`.
    pub fn name(self, p: f64) -> String {
        if p < 2.0 && self == Self::RELU { "relu".into() } else { self.to_string() }
    }

    /// Polynomials of a degree below this are not penalised.
    pub(crate) fn null_order(self) -> usize {
        self.order.ceil() as usize
    }

    /// The kernel, up to the factor that [`Self::ln_kernel_factor`] gives.
    pub(crate) fn radial(self) -> Radial {
        Radial::polyharmonic(2.0 * self.order - 1.0)
    }

    /// `ln C` such that the kernel of `‖L_R f‖²` in `dim` dimensions, for a sphere of measure 1,
    /// is `C · radial(r / unit)` plus terms that the null space absorbs.
    pub(crate) fn ln_kernel_factor(self, dim: usize, unit: f64) -> f64 {
        let (order, dim) = (self.order, dim.max(1) as f64);
        let sphere_mean =
            lgamma(dim / 2.0) + lgamma(order) - PI.ln() / 2.0 - lgamma(order + (dim - 1.0) / 2.0);
        // `radial` divides by the excess, which cancels the pole of 1 / cos πγ at half-integers.
        let excess = 2.0 * (order - order.ceil()) + 1.0;
        let pole = if excess == 0.0 { 2.0 / PI } else { excess / (PI * excess / 2.0).sin() };
        sphere_mean + (pole / 2.0).ln() - lgamma(2.0 * order) + (2.0 * order - 1.0) * unit.ln()
    }
}

impl FromStr for Operator {
    type Err = Error;
    fn from_str(text: &str) -> Result<Self> {
        if let Some(&(_, operator)) = NAMES.iter().find(|(name, _)| *name == text) {
            return Ok(operator);
        }
        match text.strip_prefix("laplacian:").map(str::parse) {
            Some(Ok(order)) => Self::laplacian(order),
            _ => {
                let names = NAMES.map(|(name, _)| name).join(", ");
                let expected = format!("one of auto, {names}, or an order as in laplacian:1.25");
                Err(Error::bad_option("operator", text, expected))
            }
        }
    }
}

impl fmt::Display for Operator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match NAMES.iter().find(|(_, operator)| operator == self) {
            Some((name, _)) => f.write_str(name),
            None => write!(f, "laplacian:{}", self.order),
        }
    }
}

impl TryFrom<String> for Operator {
    type Error = Error;
    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

impl From<Operator> for String {
    fn from(operator: Operator) -> Self {
        operator.to_string()
    }
}
