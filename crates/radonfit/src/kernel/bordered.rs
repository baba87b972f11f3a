//! The smoothing system as it stands, `[K + R, P; Pᵀ, 0]`, with the whole matrix in memory.
//!
//! It has the least overhead on a few points, and where the kernel is not definite against the
//! polynomials it still solves, by Gaussian elimination.

use faer::Mat;
use faer::linalg::solvers::Solve;
use radonfit_numerics::dense::{add_product, product};
use radonfit_numerics::pairs::Sources;
use radonfit_numerics::tiled::Tiled;
use radonfit_numerics::{Job, Points};

use super::projection::Projection;
use crate::budget::Budget;
use crate::inputs::Sample;
use crate::model::{Function, KernelSum, Remainder};
use crate::operator::Penalty;
use crate::polynomial::Basis;
use crate::solver::Solved;
use crate::{Report, Result};

/// Elimination can be interrupted, which matters above this many points.
const MOST_TILED: usize = 1000;

/// A solution of that system, with a column for each target.
pub struct Bordered {
    pub(super) basis: Basis,
    pub(super) coefficients: Mat<f64>,
    pub(super) polynomial: Mat<f64>,
    /// `y − (K + R) a − P b`.
    pub(super) misfit: Mat<f64>,
    pub(super) method: &'static str,
}

impl Bordered {
    /// `ridges` is the diagonal of `R`.
    pub fn solve(sample: &Sample, ridges: &[f64], penalty: &Penalty, job: &Job) -> Result<Self> {
        let (basis, points) =
            (Basis::of(sample, penalty.null_order, Budget(None), job)?, &sample.points);
        let (len, size) = (sample.len(), sample.len() + basis.len());
        Budget(None)
            .require(32.0 * (size as f64).powi(2), || format!("elimination on {len} points"))?;
        let radial = penalty.radial(penalty.kernel_scale());
        let mut matrix =
            Sources::new(points.coordinates(), points.dim()).among(&radial, points.coordinates());
        (0..len).for_each(|i| matrix[(i, i)] += ridges[i]);

        let is_orthonormal = basis.weights.iter().all(|&weight| weight == 1.0);
        let by_cholesky = (penalty.is_definite() && is_orthonormal && len <= MOST_TILED)
            .then(|| projected(&matrix, &basis, &sample.values))
            .flatten();
        let (coefficients, method) = match by_cholesky {
            Some(coefficients) => (coefficients, "direct"),
            None => (eliminated(&matrix, &basis, &sample.values, job)?, "elimination"),
        };
        let mut misfit = sample.values.clone();
        add_product(misfit.as_mut(), -1.0, matrix.as_ref(), coefficients.as_ref());
        let polynomial = basis.detrend(misfit.as_mut());
        Ok(Self { basis, coefficients, polynomial, misfit, method })
    }

    /// The size of the misfit for the worst target. Targets have a size of 1.
    pub fn residual(&self) -> f64 {
        let size = |k| self.misfit.col(k).norm_l2() / (self.misfit.nrows() as f64).sqrt();
        let sizes = (0..self.misfit.ncols()).map(size);
        sizes.map(|size| if size.is_nan() { f64::INFINITY } else { size }).fold(0.0, f64::max)
    }

    pub fn function(&self, points: &Points, penalty: &Penalty) -> Function {
        let sum = KernelSum::new(penalty.clone(), points, &self.coefficients, 0.0);
        Function {
            polynomial: self.basis.polynomial(self.polynomial.as_ref()),
            remainder: Remainder::KernelSum(sum),
        }
    }

    pub fn solved(&self, sample: &Sample, ridges: &[f64], lam: f64, penalty: &Penalty) -> Solved {
        let (a, (len, outputs)) = (&self.coefficients, self.misfit.shape());
        let residuals =
            Mat::from_fn(len, outputs, |i, k| self.misfit[(i, k)] + ridges[i] * a[(i, k)]);
        let fitted = &sample.values - &residuals;
        let cost = (0..outputs).map(|k| f64::max(a.col(k).transpose() * fitted.col(k), 0.0));
        let report = Report {
            solver: self.method.into(),
            residual: Some(self.residual()),
            notes: Vec::from_iter(self.basis.note()),
            ..Report::default()
        };
        Solved::new(lam, self.function(&sample.points, penalty), residuals, cost.collect(), report)
    }
}

/// The coefficients from a [`Projection`], unless rounding leaves that indefinite.
fn projected(matrix: &Mat<f64>, basis: &Basis, values: &Mat<f64>) -> Option<Mat<f64>> {
    let p = basis.at_points();
    let Projection { left, right } = Projection::new(p, product(matrix.as_ref(), p), 1.0);
    let factor = Tiled::new(matrix.as_ref(), left.as_ref(), right.as_ref())?;
    let mut coefficients = values.clone();
    for k in 0..values.ncols() {
        let column = coefficients.col_as_slice_mut(k);
        basis.balance(column);
        factor.solve(column);
        basis.balance(column);
    }
    Some(coefficients)
}

fn eliminated(matrix: &Mat<f64>, basis: &Basis, values: &Mat<f64>, job: &Job) -> Result<Mat<f64>> {
    let (p, terms) = (basis.at_points(), basis.len());
    let whole = faer::concat![[matrix, p], [p.transpose(), Mat::<f64>::zeros(terms, terms)]];
    let values = faer::concat![[values], [Mat::<f64>::zeros(terms, values.ncols())]];
    let operations = (whole.nrows() as f64).powi(3);
    let system = std::sync::Arc::new((whole, values));
    let solution =
        job.abandonable(operations, &system, |own, _| own.0.partial_piv_lu().solve(&own.1))?;
    Ok(solution.subrows(0, p.nrows()).to_owned())
}
