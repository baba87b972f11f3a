//! An operator with its parity and length settled, in the units of a sample.

use std::sync::{Arc, OnceLock};

use radonfit_numerics::quadrature::graded;
use radonfit_numerics::radial::Radial;
use radonfit_numerics::symmetric::Symmetric;
use serde::{Deserialize, Serialize};

use super::kernel::Kernel;
use super::recent::Recent;
use super::{Activation, Kind, Operator};
use crate::inputs::Sample;
use crate::{Parity, Result};

/// The symbol `length^−γ₀ · L̂(length · ω)`. Its tables are made on first use, and shared with its
/// clones, whatever their lengths.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Penalty {
    pub operator: Operator,
    pub odd: bool,
    /// 1 for an operator that has none.
    pub length: f64,
    dim: usize,
    /// The polynomial's degree is below this.
    #[serde(skip)]
    pub null_order: usize,
    #[serde(skip)]
    tables: Arc<(OnceLock<Kernel>, OnceLock<Activation>)>,
}

impl Penalty {
    /// The penalty at a length that suits most data.
    pub fn new(operator: Operator, parity: Parity, sample: &Sample) -> Result<Self> {
        let penalty = Self::in_dimension(operator, parity, sample.points.dim())?;
        // A lone point gives no direction and no distance, so its model is a constant.
        Ok(Self { null_order: penalty.null_order.max(usize::from(sample.len() == 1)), ..penalty })
    }

    pub fn in_dimension(operator: Operator, parity: Parity, dim: usize) -> Result<Self> {
        operator.check_dimension(dim)?;
        // Points have a length of about 1, and their projections 1/√dim.
        let length = match (operator.has_length(), operator.is_classical()) {
            (false, _) => 1.0,
            (true, true) => 0.5,
            (true, false) => 0.5 / (dim.max(1) as f64).sqrt(),
        };
        let null_order = operator.null_order();
        Ok(Self {
            odd: operator.is_odd(parity),
            operator,
            length,
            dim,
            null_order,
            tables: Arc::default(),
        })
    }

    /// A saved penalty with what its file does not hold.
    pub fn restored(&self) -> Self {
        Self { null_order: self.operator.null_order(), ..self.clone() }
    }

    /// Whether the kernel is positive definite among coefficients that are orthogonal to the polynomials.
    pub fn is_definite(&self) -> bool {
        self.null_order >= self.operator.null_order()
    }

    pub fn with_length(&self, length: f64) -> Self {
        Self { length, ..self.clone() }
    }

    /// Whether a saved penalty can serve a model of this dimension and exponent.
    pub fn is_consistent(&self, dim: usize, p: f64) -> bool {
        self.dim == dim
            && self.length.is_normal()
            && self.operator.check_dimension(dim).and(self.operator.check_exponent(p)).is_ok()
    }

    /// The order of a Laplacian whose kernel is about as smooth.
    pub fn smoothness(&self) -> f64 {
        match self.operator.0 {
            Kind::Laplacian(order) => order,
            Kind::Duchon(order) => order - (self.dim.max(1) - 1) as f64 / 2.0,
            _ => self.operator.growth().min(3.0),
        }
    }

    /// The order `m`, if the activation is the ridge spline `max(t, 0)^(m − 1)`.
    pub fn spline_order(&self) -> Option<usize> {
        self.operator.whole_order().filter(|order| (order % 2 == 1) == self.odd)
    }

    fn kernel(&self) -> &Kernel {
        static KERNELS: Recent<usize, Kernel> = Recent::new();
        self.tables.0.get_or_init(|| KERNELS.get(&self.operator, self.dim, Kernel::new))
    }

    /// The kernel's shape as model files define it, times `scale` unless it is a power.
    pub fn radial(&self, scale: f64) -> Radial {
        self.kernel().radial(self.length, scale)
    }

    /// The true kernel at length 1, over the shape of [`Self::radial`].
    pub fn kernel_factor(&self) -> f64 {
        self.kernel().ln_factor.exp()
    }

    /// The scale at which solvers see the kernel.
    pub fn kernel_scale(&self) -> f64 {
        self.kernel().unit_scale(self.length)
    }

    /// The activation at length 1.
    pub fn activation(&self) -> &Activation {
        static ACTIVATIONS: Recent<bool, Activation> = Recent::new();
        self.tables.1.get_or_init(|| ACTIVATIONS.get(&self.operator, self.odd, Activation::new))
    }

    /// The factor by which solvers multiply `σ(u / length)`. It gives the slopes of a ReLU.
    pub fn ridge_scale(&self) -> f64 {
        if self.spline_order().is_some() {
            return 1.0;
        }
        let mut slopes: Vec<f64> = graded(1.0, 20).into_iter().map(|(u, _)| u).collect();
        let shape = self.activation().symmetric.scaled(self.length, 1.0);
        shape.apply(1, 0.05 * self.length.min(1.0), &mut slopes);
        0.5 / slopes.into_iter().map(f64::abs).fold(f64::MIN_POSITIVE, f64::max)
    }

    /// The ridge that solvers see: the even or odd part of the activation, scaled.
    pub fn ridge(&self) -> Symmetric {
        self.activation().symmetric.scaled(self.length, self.ridge_scale())
    }

    /// The power of the unit of distance in `‖L_R f‖_p^p`.
    fn distance_power(&self, p: f64) -> f64 {
        if let Kind::Quadric(_) = self.operator.0 {
            return 0.0;
        }
        (if self.operator.is_classical() { self.dim.max(1) as f64 } else { 1.0 })
            - p * self.operator.order()
    }

    /// The logarithm of the true lam over a solver's, if a distance of 1 in the sample is `unit`.
    pub fn ln_lam_factor(&self, p: f64, unit: f64) -> f64 {
        let ln_shape = if p == 2.0 {
            self.kernel().ln_factor - self.kernel_scale().ln()
        } else if let Some(order) = self.spline_order() {
            -p * libm::lgamma(order as f64)
        } else {
            -p * (self.ridge_scale() * self.activation().gain().abs() * self.length).ln()
                + self.length.ln()
        };
        ln_shape - self.distance_power(p) * (self.length * unit).ln()
    }

    /// The logarithm of the kernel of the scaled [`Self::ridge`] over the kernel that solvers see.
    pub fn ln_ridge_kernel(&self) -> f64 {
        self.ln_lam_factor(2.0, 1.0) - self.ln_lam_factor(2f64.next_down(), 1.0)
    }
}
