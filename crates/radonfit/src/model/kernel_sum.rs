//! `Σ a_m φ(‖x − x_m‖)`, with its gradient and Hessian.

use std::sync::OnceLock;

use faer::{Mat, MatRef};
use radonfit_numerics::Points;
use radonfit_numerics::dense::{chunks, dot, product};
use radonfit_numerics::pairs::{GROUP, Sources};
use serde::{Deserialize, Serialize};

use crate::operator::Penalty;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct KernelSum {
    penalty: Penalty,
    len: usize,
    /// Point after point.
    centers: Vec<f64>,
    /// For each output, a coefficient for each centre.
    coefficients: Vec<f64>,
    #[serde(skip)]
    sources: OnceLock<Sources>,
}

impl KernelSum {
    /// `coefficients` go with the kernel at the scale at which solvers see it.
    pub fn new(penalty: Penalty, centers: &Points, coefficients: &Mat<f64>) -> Self {
        let columns = (0..coefficients.ncols()).map(|k| coefficients.col_as_slice(k));
        let scale = penalty.kernel_scale();
Self {
            penalty,
            len: centers.len(),
            centers: centers.coordinates().to_vec(),
            coefficients: columns.flatten().map(|a| a * scale).collect(),
            sources: OnceLock::new(),
        }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn is_consistent(&self, dim: usize, outputs: usize) -> bool {
        !self.centers.is_empty() && self.penalty.is_consistent(dim, 2.0)
            && self.len.checked_mul(dim) == Some(self.centers.len())
            && self.len.checked_mul(outputs) == Some(self.coefficients.len())
    }

    pub fn add(&self, points: &Points, order: usize, result: &mut Mat<f64>) {
        let sources = self.sources.get_or_init(|| Sources::new(&self.centers, points.dim()));
        let outputs = self.coefficients.len() / self.len;
        let coefficients = MatRef::from_column_major_slice(&self.coefficients, self.len, outputs);
        match order {
            0 => {
                *result += sources.sums(&self.penalty.radial(1.0), coefficients, points.coordinates());
            }
            _ => self.add_derivatives(sources, points, order == 2, result),
        }
    }

    /// With `δ = x − x_m`, `ψ = φ′/r` and `χ = ψ′/r`, the gradient of `φ` is `ψ δ` and its Hessian
    /// is `ψ I + χ δ δᵀ`.
    fn add_derivatives(
        &self,
        sources: &Sources,
        points: &Points,
        hessian: bool,
        result: &mut Mat<f64>,
    ) {
        let (dim, psi) = (points.dim(), self.penalty.radial(1.0).derivative());
let chi = psi.derivative();
        for centers in chunks(self.len, 16 * GROUP) {
            let mut differences = Mat::zeros(centers.len(), dim);
            let mut scaled = differences.clone();
            let mut psis = Mat::zeros(centers.len(), 1);
            let mut chis = psis.clone();
            for i in 0..points.len() {
                sources.differences(centers.start, points.point(i), &mut differences);
                sources.fill(&psi, centers.start, points.point(i), psis.as_mut());
                if hessian {
                    sources.fill(&chi, centers.start, points.point(i), chis.as_mut());
                }
                // `fill` gives exactly 0 at a centre, and an unbounded ψ hardly anywhere else.
                let at_center =
                    |m: usize| psis[(m, 0)] == 0.0 && differences.row(m).norm_max() == 0.0;
                let singular = hessian && !psi.is_bounded() && (0..centers.len()).any(at_center);
                for (k, coefficients) in self.coefficients.chunks_exact(self.len).enumerate() {
                    let a = &coefficients[centers.clone()];
                    if !hessian {
                        multiply(scaled.col_as_slice_mut(0), a, psis.col_as_slice(0));
                        for axis in 0..dim {
                            result[(i, k * dim + axis)] +=
                                dot(scaled.col_as_slice(0), differences.col_as_slice(axis));
                        }
                        continue;
                    }
                    let weighted: Vec<f64> =
                        a.iter().zip(chis.col_as_slice(0)).map(|(a, c)| a * c).collect();
                    for axis in 0..dim {
                        multiply(
                            scaled.col_as_slice_mut(axis),
                            &weighted,
                            differences.col_as_slice(axis),
                        );
                    }
                    let mut block = product(scaled.transpose(), differences.as_ref());
                    let diagonal = dot(a, psis.col_as_slice(0));
                    (0..dim).for_each(|axis| block[(axis, axis)] += diagonal);
                    for entry in 0..dim * dim {
                        let (row, column) = (entry / dim, entry % dim);
                        let value = block[(row.max(column), row.min(column))];
                        result[(i, k * dim * dim + entry)] +=
                            if singular { f64::NAN } else { value };
                    }
                }
            }
        }
    }
}

fn multiply(products: &mut [f64], left: &[f64], right: &[f64]) {
    products.iter_mut().zip(left.iter().zip(right)).for_each(|(product, (l, r))| *product = l * r);
}
