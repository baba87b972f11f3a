//! The operator `L` in the penalty. Its symbol `L̂(ω)` is its one definition: the null space, the
//! activations and the kernels all follow from that.

mod activation;
mod admissible;
mod catalogue;
mod custom;
mod kernel;
mod penalty;
mod recent;
mod text;

use std::sync::Arc;

use radonfit_numerics::spectrum::{Spectrum, frequencies, interpolate};
use serde::{Deserialize, Serialize};

pub use activation::Activation;
pub use catalogue::{Entry, catalogue};
pub use penalty::Penalty;

use crate::{Error, Parity, Result};
use catalogue::Named;
use custom::Custom;
use text::Saved;

/// A radial operator, given by its symbol.
///
/// It parses from the names in [`catalogue`], such as `"cubic"`, `"tanh"` or `"bessel:2.5"`.
/// [`Self::from_symbol`] makes any other.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Saved", into = "Saved")]
pub struct Operator(Kind);

#[derive(Clone, Debug, PartialEq)]
enum Kind {
    /// `|ω|^γ`.
    Laplacian(f64),
    /// The symbol of `base`, times `|ω|^integration`.
    Shaped {
        base: Base,
        integration: f64,
    },
    // The classical kernels, which penalise `‖L f‖²` with no Radon transform.
    Gaussian,
    Matern(f64),
    Duchon(f64),
    /// The kernel `±(1 + r²)^β`.
    Quadric(f64),
}

#[derive(Clone, Debug, PartialEq)]
enum Base {
    Named(&'static Named),
    Bessel(f64),
    Custom(Arc<Custom>),
}

impl Operator {
    /// `γ = 1`: the kernel `−r` and a constant.
    pub const LINEAR: Self = Self(Kind::Laplacian(1.0));
    /// `γ = 3/2`: the kernel `r² ln r` and an affine trend.
    pub const THIN_PLATE: Self = Self(Kind::Laplacian(1.5));
    /// `γ = 2`: the kernel `r³` and an affine trend.
    pub const CUBIC: Self = Self(Kind::Laplacian(2.0));
    /// The same operator as [`Self::CUBIC`]: its even activation is ReLU.
    pub const RELU: Self = Self::CUBIC;
    /// `γ = 3`: the kernel `−r⁵` and a quadratic trend.
    pub const QUINTIC: Self = Self(Kind::Laplacian(3.0));

    /// `ω √(1 + ω²)`, the spline in tension: [`Self::CUBIC`] over short distances and [`Self::LINEAR`] over
    /// long ones, with a constant.
    pub const TENSION: Self = Self(Kind::Shaped { base: Base::Bessel(1.0), integration: 1.0 });
    /// The highest order. Beyond it double precision resolves too few points to be of use.
    pub(crate) const MAX_ORDER: f64 = 8.0;

    /// The fractional Laplacian `|ω|^γ`, whose order `γ` must be above ½ and at most 8.
    pub fn laplacian(order: f64) -> Result<Self> {
        let order = in_range("the order of the laplacian", order, 0.5, Self::MAX_ORDER)?;
        Ok(Self(Kind::Laplacian(order)))
    }

    /// The operator with this symbol, a function of `ω > 0`. It is called a few thousand times,
    /// here and never again.
    ///
    /// The symbol must be positive and smooth, follow a power of `ω` towards zero, and grow faster
    /// than `√ω`. It may overflow.
    ///
    /// ```
    /// let tension = radonfit::Operator::from_symbol(|w| w * w.hypot(2.0))?;
    /// assert_eq!(tension.degree(), Some(0));
    /// # Ok::<(), radonfit::Error>(())
    /// ```
    pub fn from_symbol(symbol: impl FnMut(f64) -> f64) -> Result<Self> {
        Ok(Self::shaped(Base::Custom(Arc::new(Custom::sample(symbol)?))))
    }

    /// This operator times `|ω|^order`, whose activation is a fractional integral of this one's.
    pub fn integrated(&self, order: f64) -> Result<Self> {
        let order =
            in_range("the order of integration", order, 0.0, Self::MAX_ORDER - self.order())?;
        match self.0.clone() {
            Kind::Laplacian(own) => Self::laplacian(own + order),
            Kind::Shaped { base, integration } => {
                Ok(Self(Kind::Shaped { base, integration: integration + order }))
            }
            _ => {
                let expected = "one with an activation, such as gaussian_ridge or bessel:2";
                Err(Error::bad_option("the integrated operator", self.to_string(), expected))
            }
        }
    }

    fn shaped(base: Base) -> Self {
        Self(Kind::Shaped { base, integration: 0.0 })
    }

    /// `γ₀`: the symbol follows `ω^γ₀` towards zero.
    pub fn order(&self) -> f64 {
        match &self.0 {
            Kind::Laplacian(order) | Kind::Duchon(order) => *order,
            Kind::Shaped { base: Base::Named(named), integration } => named.order + integration,
            Kind::Shaped { base: Base::Custom(custom), integration } => custom.order + integration,
            Kind::Shaped { base: Base::Bessel(_), integration } => *integration,
            Kind::Gaussian | Kind::Matern(_) => 0.0,
            Kind::Quadric(power) => power.ceil().max(0.0),
        }
    }

    /// `γ₁`: the symbol grows like `ω^γ₁`. For a Matérn kernel, that in one dimension.
    pub(crate) fn growth(&self) -> f64 {
        match &self.0 {
            Kind::Laplacian(order) | Kind::Duchon(order) => *order,
            Kind::Shaped { base: Base::Bessel(alpha), integration } => alpha + integration,
            Kind::Shaped { base: Base::Custom(custom), integration } => custom.growth + integration,
            Kind::Matern(nu) => nu + 0.5,
            Kind::Shaped { base: Base::Named(_), .. } | Kind::Gaussian | Kind::Quadric(_) => {
                f64::INFINITY
            }
        }
    }

    /// The degree of the polynomials that are not penalised, if any are.
    pub fn degree(&self) -> Option<usize> {
        self.null_order().checked_sub(1)
    }

    /// Polynomials of a degree below this are not penalised.
    pub(crate) fn null_order(&self) -> usize {
        self.order().ceil() as usize
    }

    /// Whether a length scale changes the operator. It does not change a pure power.
    pub fn has_length(&self) -> bool {
        !matches!(self.0, Kind::Laplacian(_) | Kind::Duchon(_))
    }

    pub(crate) fn is_classical(&self) -> bool {
        !matches!(self.0, Kind::Laplacian(_) | Kind::Shaped { .. })
    }

    /// The order, if this is a Laplacian of whole order.
    pub(crate) fn whole_order(&self) -> Option<usize> {
        matches!(self.0, Kind::Laplacian(order) if order.fract() == 0.0).then(|| self.null_order())
    }

    /// Left to itself, an operator is odd where it is an odd number of derivatives at heart.
    pub(crate) fn is_odd(&self, parity: Parity) -> bool {
        parity == Parity::Odd || (parity == Parity::Auto && self.order() % 2.0 == 1.0)
    }

    /// The symbol at length 1 in `dim` dimensions, as a function of the frequency. It may overflow.
    pub fn symbol(&self, dim: usize) -> Result<impl Fn(f64) -> f64 + Sync> {
        if let Kind::Quadric(_) = self.0 {
            return Err(Error::bad_option(
                "operator",
                self.to_string(),
                "one that is defined by its symbol",
            ));
        }
        Ok(move |w: f64| {
            let ln_shape = match &self.0 {
                Kind::Laplacian(_) | Kind::Duchon(_) => 0.0,
                Kind::Gaussian => w * w / 2.0,
                Kind::Matern(nu) => ln_bessel(nu + dim as f64 / 2.0, w),
                // Where it has overflowed, the samples around are too large to interpolate.
                Kind::Shaped { base: Base::Custom(custom), .. } => {
                    Some(interpolate(&custom.ln_shape, w))
                        .filter(|ln| ln.abs() < 1e3)
                        .unwrap_or(f64::INFINITY)
                }
                _ => self.ln_shape(w.max(f64::MIN_POSITIVE)),
            };
            w.powf(self.order()) * ln_shape.exp()
        })
    }

    /// `ln(L̂(ω) / ω^γ₀)` for a named or Bessel operator, and in one dimension for a Matérn kernel.
    fn ln_shape(&self, w: f64) -> f64 {
        match &self.0 {
            Kind::Shaped { base: Base::Named(named), .. } => (named.ln_shape)(w),
            Kind::Shaped { base: Base::Bessel(alpha), .. } => ln_bessel(*alpha, w),
            _ => ln_bessel(self.growth(), w),
        }
    }

    /// `L̂^−power`. Of no use for a pure power, or the Gaussian kernel, which have closed forms.
    fn spectrum(&self, power: f64) -> Spectrum {
        let ln_shape = |(index, w): (usize, f64)| match &self.0 {
            Kind::Shaped { base: Base::Custom(custom), .. } => custom.ln_shape[index],
            _ => self.ln_shape(w),
        };
        // What is this small adds nothing, and would slow the sums as it became subnormal.
        let shape = |ln: f64| if power * ln < 300.0 { (-power * ln).exp() } else { 0.0 };
        let shape = frequencies().into_iter().enumerate().map(ln_shape).map(shape).collect();
        Spectrum { order: power * self.order(), shape }
    }

    /// The name by which people know this operator at the exponent `p`.
    pub fn name(&self, p: f64) -> String {
        if p < 2.0 && *self == Self::RELU { "relu".into() } else { self.to_string() }
    }
}

fn ln_bessel(alpha: f64, w: f64) -> f64 {
    alpha / 2.0 * (w * w).ln_1p()
}

fn in_range(what: &'static str, value: f64, above: f64, most: f64) -> Result<f64> {
    if value > above && value <= most {
        return Ok(value);
    }
    Err(Error::bad_option(what, value, format!("above {above} and at most {most}")))
}
