//! The Radon domain: sections 2.3, 3 and 5 of the paper as working operators.
//!
//! `R f(t, ξ)` integrates `f` over the hyperplane `ξ·x = t`. The filter `K_rad` has the response
//! `c_d |ω|^(d−1)` along `t`, with `c_d = 1 / (2 (2π)^(d−1))`, and its odd variant is `−i sign(ω)` times
//! that. With the sphere's surface measure, `R* K_rad R` is the identity.
//!
//! `L_R f` is as the fits have it, for a sphere of measure 1: the sphere's area times `K_rad R L f`.
//! Then `f` is a polynomial plus the mean over `ξ` of `∫ ρ(ξ·x − t) L_R f(t, ξ) dt`.
//!
//! ```
//! use radonfit::{Parity, radon::Geometry};
//!
//! let geometry = Geometry::new(&[48, 48], 1.0, None)?;
//! let bump = |i: usize| (-((i / 48) as f64 - 20.0).hypot((i % 48) as f64 - 26.0).powi(2) / 32.0).exp();
//! let image: Vec<f64> = (0..48 * 48).map(bump).collect();
//! let again = geometry.invert(&geometry.transform(&image, Parity::Even)?, Parity::Even)?;
//! assert!(image.iter().zip(again).all(|(a, b)| (a - b).abs() < 1e-3));
//! # Ok::<(), radonfit::Error>(())
//! ```

mod closed_forms;
mod density;
mod geometry;
mod tomography;
mod window;

use std::f64::consts::{LN_2, PI, TAU};
use std::ops::ControlFlow;

pub use closed_forms::{duality_map, filtered_ridge, isotropic, remainder};
pub(crate) use density::SampledDensity;
pub use density::{Density, Spikes};
pub use geometry::Geometry;
use radonfit_numerics::{Job, job};
pub use tomography::{Image, Reconstruction, iradon, radon};
pub use window::{basis_function, dual_basis, project, window, window_spectrum};

use crate::{Error, Result};

/// `ln c_d`.
fn ln_filter_constant(dim: usize) -> f64 {
    -LN_2 - (dim as f64 - 1.0) * TAU.ln()
}

/// The logarithm of the area of the unit sphere in `dim` dimensions.
fn ln_sphere_area(dim: usize) -> f64 {
    LN_2 + dim as f64 / 2.0 * PI.ln() - libm::lgamma(dim as f64 / 2.0)
}

fn on_threads<T: Send>(operations: f64, work: impl FnOnce(&Job) -> Result<T> + Send) -> Result<T> {
    job::run(operations, None, &mut |_| ControlFlow::Continue(()), work)
}

fn require_finite(name: &'static str, values: &[f64]) -> Result<()> {
    values
        .iter()
        .find(|value| !value.is_finite())
        .map_or(Ok(()), |bad| Err(Error::bad_option(name, bad, "finite")))
}

/// Points of length 1 from vectors that are given one after another.
fn unit_vectors(vectors: &[f64], dim: usize) -> Result<radonfit_numerics::Points> {
    let unit = |vector: &[f64]| {
        let length = radonfit_numerics::dense::norm(vector);
        vector.iter().map(|x| x / length).collect::<Vec<_>>()
    };
    let units: Vec<f64> = vectors.chunks(dim.max(1)).flat_map(unit).collect();
    let is_usable = !units.is_empty() && units.iter().all(|x| x.is_finite());
    radonfit_numerics::Points::new(units.len() / dim.max(1), dim, units)
        .filter(|_| is_usable)
        .ok_or_else(|| {
            Error::Shape(format!(
                "give at least one direction, each with {dim} finite coordinates that are not all 0"
            ))
        })
}
