//! The smoothing system as one matrix, `[K + R, P; Pᵀ, 0]`, by Gaussian elimination.
//!
//! It needs no definiteness, so it serves a degree below the kernel's own; and it has the least
//! overhead on a few points.

use faer::Mat;
use faer::linalg::solvers::Solve;
use radonfit_numerics::Job;
use radonfit_numerics::pairs::Sources;

use crate::Result;
use crate::budget::Budget;
use crate::inputs::Sample;
use crate::model::{Function, KernelSum, Remainder};
use crate::operator::Penalty;
use crate::polynomial::Basis;

/// `ridges` is the diagonal of `R`. Also returns the residuals of the system.
pub fn solve_bordered(
    sample: &Sample,
    ridges: &[f64],
    penalty: &Penalty,
    job: &Job,
) -> Result<(Function, Mat<f64>)> {
    let (basis, points) =
        (Basis::of(sample, penalty.null_order, Budget(None), job)?, &sample.points);
    let ((len, outputs), size) = (sample.values.shape(), sample.len() + basis.len());
    Budget(None)
        .require(24.0 * (size as f64).powi(2), || format!("elimination on {len} points"))?;
    let mut matrix = Mat::zeros(size, size);
    let radial = penalty.radial(penalty.kernel_scale());
    Sources::new(points.coordinates(), points.dim()).fill(
        &radial,
        0,
        points.coordinates(),
        matrix.get_mut(..len, ..len),
    );
    (0..len).for_each(|i| matrix[(i, i)] += ridges[i]);
    matrix.get_mut(..len, len..).copy_from(basis.at_points());
    matrix.get_mut(len.., ..len).copy_from(basis.at_points().transpose());
    let values =
        Mat::from_fn(size, outputs, |i, k| if i < len { sample.values[(i, k)] } else { 0.0 });
    let (solution, misfit) = job.abandonable(
        (size as f64).powi(3),
        &std::sync::Arc::new((matrix, values)),
        |system, _| {
            let solution = system.0.partial_piv_lu().solve(&system.1);
            let misfit = &system.1 - &system.0 * &solution;
            (solution, misfit)
        },
    )?;
    let sum = KernelSum::new(penalty.clone(), points, &solution.get(..len, ..).to_owned(), 0.0);
    let function = Function {
        polynomial: basis.polynomial(solution.get(len.., ..)),
        remainder: Remainder::KernelSum(sum),
    };
    Ok((function, misfit.get(..len, ..).to_owned()))
}
