//! Iterative refinement, accelerated by minimising the residual over the corrections so far.
//!
//! Every residual is that of a whole iterate, by the kernel values that prediction uses, so the
//! one that is reported is the model's own.

use faer::{Mat, MatMut};
use radonfit_numerics::dense::{add_scaled, dot, product};
use radonfit_numerics::{Job, Stopped};

use super::{Factor, System};
use crate::kernel::problem::{Problem, Solution};

/// Refinement that stalls below this relative residual is kept.
const ENOUGH: f64 = 5e-11;
const MOST_STEPS: usize = 16;

/// The best solution found, and whether it is as accurate as double precision allows.
pub fn refine(
    system: &System,
    problem: &Problem,
    factor: &Factor,
    lam: f64,
    job: &Job,
) -> Result<(Solution, bool), Stopped> {
    let (len, outputs) = problem.values.shape();
    let mut best = problem.trend_alone(lam);
    let mut sizes: Vec<f64> =
        (0..outputs).map(|k| problem.relative_size(&best.misfit, k)).collect();
    let mut at_limit = vec![false; outputs];
    // The combination of the iterates that has the least residual, and that residual.
    let (mut base, mut base_misfit) = (Mat::zeros(len, outputs), problem.values.clone());
    let mut corrections: Vec<(Mat<f64>, Mat<f64>)> = Vec::new();
    // The closest pairs magnify a residual about 20 n^(1/d) times in predictions; allow 1e-9 there.
    let aim = 5e-11 / (len as f64).powf(1.0 / problem.points.dim() as f64);
    let mut stalls = 0;
    while best.iterations < MOST_STEPS && stalls < 2 && at_limit.contains(&false) {
        best.iterations += 1;
        let mut step = factor.solve(base_misfit.as_ref(), job)?;
        let iterate = &base + &step;
        let mut misfit = problem.values.clone();
        subtract_system(system, problem, lam, &iterate, misfit.as_mut(), job)?;
        let polynomial = problem.basis.detrend(misfit.as_mut());
        let mut image = &base_misfit - &misfit;

        stalls += 1;
        for k in 0..outputs {
            let size = problem.relative_size(&misfit, k);
            if size < 0.5 * sizes[k] && !at_limit[k] {
                stalls = 0;
            }
            if size <= sizes[k] {
                sizes[k] = size;
                best.coefficients.col_mut(k).copy_from(iterate.col(k));
                best.polynomial.col_mut(k).copy_from(polynomial.col(k));
                best.misfit.col_mut(k).copy_from(misfit.col(k));
                let rounding = f64::EPSILON * system.kernel_size() * iterate.col(k).norm_l2();
                at_limit[k] =
                    size <= aim || misfit.col(k).norm_l2() <= 2.0 * rounding * (len as f64).sqrt();
            }

            let (step, image) = (step.col_as_slice_mut(k), image.col_as_slice_mut(k));
            for (earlier_step, earlier_image) in &corrections {
                let overlap = share(image, earlier_image.col_as_slice(k));
                add_scaled(step, -overlap, earlier_step.col_as_slice(k));
                add_scaled(image, -overlap, earlier_image.col_as_slice(k));
            }
            let length = share(base_misfit.col_as_slice(k), image);
            add_scaled(base.col_as_slice_mut(k), length, step);
            add_scaled(base_misfit.col_as_slice_mut(k), -length, image);
        }
        corrections.push((step, image));
    }
    let is_accurate =
        at_limit.iter().zip(&sizes).all(|(&at_limit, &size)| at_limit || size <= ENOUGH);
    best.residual = sizes.into_iter().fold(0.0, f64::max);
    Ok((best, is_accurate))
}

/// The multiple of `direction` that is nearest to `vector`.
fn share(vector: &[f64], direction: &[f64]) -> f64 {
    Some(dot(vector, direction) / dot(direction, direction))
        .filter(|s| s.is_finite())
        .unwrap_or(0.0)
}

/// `target −= (K + lam W⁻¹) a`.
fn subtract_system(
    system: &System,
    problem: &Problem,
    lam: f64,
    a: &Mat<f64>,
    mut target: MatMut<'_, f64>,
    job: &Job,
) -> Result<(), Stopped> {
    let coordinates = problem.points.coordinates();
    target -= match &system.stored {
        Some(stored) => product(stored.as_ref(), a.as_ref()),
        None => system.sources.shared_sums(&system.radial, a.as_ref(), coordinates, job)?,
    };
    target -= Mat::from_fn(a.nrows(), a.ncols(), |i, k| lam / problem.stiffness()[i] * a[(i, k)]);
    Ok(())
}
