//! The kernel of `‖L_R f‖²`: the mean over the sphere of the inverse transform of `1/L̂²`.

use std::f64::consts::{LN_2, PI};
use std::sync::Arc;

use libm::lgamma;
use radonfit_numerics::piecewise::Piecewise;
use radonfit_numerics::radial::Radial;

use super::{Kind, Operator};
use crate::Result;

/// An operator's kernel at length 1 is `exp(ln_factor)` times this shape, up to a polynomial
/// that the null space absorbs.
#[derive(Clone, Debug)]
pub struct Kernel {
    shape: Shape,
    pub ln_factor: f64,
}

#[derive(Clone, Debug)]
enum Shape {
    Power(Radial),
    Table(Arc<Piecewise>),
}

impl Kernel {
    pub fn new(operator: &Operator, dim: usize) -> Self {
        let d = dim.max(1) as f64;
        let ln_gaussian = -d / 2.0 * (4.0 * PI).ln();
        let table = |dim: usize| {
            let line = operator
                .spectrum(2.0)
                .transform(false, (2 * operator.null_order()).saturating_sub(1));
            let at_zero = if operator.null_order() == 0 { -line.at_infinity() } else { 0.0 };
            let mean = line.sphere_mean(dim);
            let table = Piecewise::new(at_zero, operator.growth() - 0.5, |s| mean.at(s.sqrt()));
            Shape::Table(Arc::new(table.with_value_at_zero(at_zero)))
        };
        let smooth = |at_zero: f64, change: &dyn Fn(f64) -> f64| {
            Shape::Table(Piecewise::new(at_zero, f64::INFINITY, change).into())
        };
        let power = |exponent: f64| Shape::Power(Radial::polyharmonic(exponent).accelerated());
        let (shape, ln_factor) = match operator.0 {
            Kind::Laplacian(order) => (power(2.0 * order - 1.0), ln_power_factor(order, d)),
            Kind::Shaped { .. } => (table(dim), 0.0),
            Kind::Gaussian => (smooth(1.0, &|s| (-s / 4.0).exp_m1()), ln_gaussian),
            Kind::Quadric(power) => {
                let sign = -power.signum();
                (smooth(sign, &|s| sign * (power * s.ln_1p()).exp_m1()), 0.0)
            }
            // In any dimension, a multiple of that on a line.
            Kind::Matern(nu) => (
                table(1),
                ln_gaussian + LN_2 + PI.ln() / 2.0 + lgamma(nu + 0.5) - lgamma(nu + d / 2.0),
            ),
            // A Laplacian's, times the sphere's area and the constant of the Radon filter.
            Kind::Duchon(order) => {
                let ln_filter = d / 2.0 * PI.ln() - lgamma(d / 2.0) - (d - 1.0) * (2.0 * PI).ln();
                (power(2.0 * order - d), ln_filter + ln_power_factor(order - (d - 1.0) / 2.0, d))
            }
        };
        Self { shape, ln_factor }
    }

    /// `scale` times the shape at this length. A power has neither.
    pub fn radial(&self, length: f64, scale: f64) -> Radial {
        match &self.shape {
            Shape::Power(radial) => radial.clone(),
            Shape::Table(table) => Radial::tabulated(table.clone(), length, scale),
        }
    }

    /// The scale that makes the shape at this length vary by 1 over a distance of 1.
    pub fn unit_scale(&self, length: f64) -> f64 {
        let Shape::Table(table) = &self.shape else { return 1.0 };
        (table.value(length.powi(-2)) - table.value(0.0))
            .abs()
            .max(1e-14 * table.value(0.0).abs())
            .recip()
    }
}

/// The logarithm of the Laplacian's kernel over [`Radial::polyharmonic`].
fn ln_power_factor(order: f64, dim: f64) -> f64 {
    let sphere_mean =
        lgamma(dim / 2.0) + lgamma(order) - PI.ln() / 2.0 - lgamma(order + (dim - 1.0) / 2.0);
    // The radial function divides by the excess, which cancels the pole of 1 / cos πγ.
    let excess = 2.0 * (order - order.ceil()) + 1.0;
    let pole = if excess == 0.0 { 2.0 / PI } else { excess / (PI * excess / 2.0).sin() };
    sphere_mean + (pole / 2.0).ln() - lgamma(2.0 * order)
}

impl Operator {
    /// The kernel at `p = 2` and length 1, as a function of the distance in `dim` dimensions.
    /// It is defined up to an even polynomial of twice [`Self::degree`].
    pub fn kernel(&self, dim: usize) -> Result<impl Fn(f64) -> f64 + use<>> {
        self.check_dimension(dim)?;
        let kernel = Kernel::new(self, dim);
        let (radial, factor) = (kernel.radial(1.0, 1.0), kernel.ln_factor.exp());
        Ok(move |distance| factor * radial.value(distance))
    }
}
