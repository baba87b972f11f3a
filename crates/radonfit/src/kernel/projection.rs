//! A kernel matrix made positive definite, by replacing what it does to the polynomials.
//!
//! For orthonormal polynomials `P` and `Π = I − P Pᵀ`, the matrix `Π K Π + ρ P Pᵀ` is
//! `K − P Gᵀ − G Pᵀ` with `G = K P − P (Pᵀ K P + ρ I) / 2`.

use faer::{Mat, MatRef};
use radonfit_numerics::dense::{add_product, product};

/// That matrix is `K − left · rightᵀ`.
pub struct Projection {
    pub left: Mat<f64>,
    pub right: Mat<f64>,
}

impl Projection {
    /// `images` is `K P`.
    pub fn new(polynomials: MatRef<'_, f64>, mut images: Mat<f64>, rho: f64) -> Self {
        let mut inner = product(polynomials.transpose(), images.as_ref());
        (0..inner.nrows()).for_each(|j| inner[(j, j)] += rho);
        add_product(images.as_mut(), -0.5, polynomials, inner.as_ref());
        Self {
            left: faer::concat![[polynomials, images]],
            right: faer::concat![[images, polynomials]],
        }
    }
}
