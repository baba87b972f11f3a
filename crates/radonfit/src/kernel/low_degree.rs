//! The smoothing system with a degree below the kernel's own, by way of the definite one.
//!
//! Let `F` be the kernel's own polynomials, orthonormal for the weights `W`, and `S` the map from
//! values to coefficients with those. Write `A = K + R`. The coefficients `a = S y + D c`, where
//! `D = W F − S A W F`, have the moments `Fᵀa = c`, and leave `y − A a` a polynomial in `F` for
//! every `c`. A small system then finds the `c` that suits the lower degree.

use faer::Mat;
use faer::linalg::solvers::Solve;
use radonfit_numerics::Job;
use radonfit_numerics::dense::product;
use radonfit_numerics::pairs::Sources;

use super::Bordered;
use super::problem::{LeaveOut, Problem};
use crate::inputs::Sample;
use crate::operator::Penalty;
use crate::polynomial::Basis;
use crate::solver::Settings;
use crate::{Result, Solver};

/// The ridges are `lam / stiffness`. The points have at least 2 dimensions.
pub fn solve_low_degree(
    sample: &Sample,
    stiffness: &[f64],
    lam: f64,
    penalty: &Penalty,
    settings: Settings,
    job: &Job,
) -> Result<Bordered> {
    let (points, own, outputs) = (&sample.points, penalty.restored(), sample.values.ncols());
    let full = Basis::of(sample, own.null_order, settings.budget, job)?;
    let basis = Basis::of(sample, penalty.null_order, settings.budget, job)?;
    let (sources, radial) =
        (Sources::new(points.coordinates(), points.dim()), penalty.radial(penalty.kernel_scale()));
    let system_times = |a: &Mat<f64>| -> Result<Mat<f64>> {
        let ridged = Mat::from_fn(a.nrows(), a.ncols(), |i, k| lam / stiffness[i] * a[(i, k)]);
        Ok(ridged + sources.shared_sums(&radial, a.as_ref(), points.coordinates(), job)?)
    };

    let weighted =
        Mat::from_fn(sample.len(), full.len(), |i, j| sample.weights[i] * full.values[(i, j)]);
    let values = faer::concat![[sample.values, system_times(&weighted)?]];
    let settings = Settings { method: Solver::Direct, ..settings };
    let mut problem = Problem::new(points, full.clone(), values, &own, settings, job)?;
    problem.set_stiffness(stiffness);
    let solved = problem.in_given_order(&problem.solve(lam, LeaveOut::None, job)?.coefficients);
    let (start, moves) = (solved.get(.., ..outputs), weighted - solved.get(.., outputs..));

    let images = system_times(&faer::concat![[start, moves]])?;
    let (rest, by_moves) = (&sample.values - images.get(.., ..outputs), images.get(.., outputs..));
    let (lower, terms) = (full.correlate(basis.at_points()), basis.len());
    let small = faer::concat![
        [full.correlate(by_moves), lower],
        [lower.transpose(), Mat::<f64>::zeros(terms, terms)]
    ];
    let wanted =
        faer::concat![[full.correlate(rest.as_ref())], [Mat::<f64>::zeros(terms, outputs)]];
    let solution = small.partial_piv_lu().solve(wanted);
    let moments = solution.get(..full.len(), ..);

    let mut misfit = rest - product(by_moves, moments);
    let polynomial = basis.detrend(misfit.as_mut());
    let coefficients = start + product(moves.as_ref(), moments);
    Ok(Bordered { basis, coefficients, polynomial, misfit, method: "direct" })
}
