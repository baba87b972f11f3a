//! Flexible conjugate gradients, and the check of their result by direct sums.
//!
//! The preconditioner is itself an iteration, and the misfit may be renewed. So each direction is made
//! conjugate to the last explicitly, where [`radonfit_numerics::conjugate`] relies on a recurrence.

use faer::Mat;
use radonfit_numerics::Job;
use radonfit_numerics::dense::{add_scaled, dot, norm, product, select_rows};

use super::products::Products;
use super::{Preconditioner, System};
use crate::Result;
use crate::kernel::problem::{Problem, Solution};
use crate::select::scattered;

const MOST_STEPS: usize = 400;
/// Steps without halving the residual, after which the solver gives up.
const PATIENCE: usize = 40;
/// The points at which the residual is checked by direct sums: along the way, and at the end.
const CHECKED: [usize; 2] = [64, 512];
/// The shares of the tolerance that the iteration and the sums may take.
const ITERATION: f64 = 0.85;
const SUMS: f64 = 0.5;
const MOST_RENEWALS: usize = 5;

struct Solving<'a> {
    problem: &'a Problem,
    preconditioner: Preconditioner,
    products: Products<'a>,
    solution: Solution,
    /// The last direction of search, and its product with the system.
    searches: Mat<f64>,
    images: Mat<f64>,
    /// Added to the diagonal in each step. It counts as drift, and renewing the misfit undoes it.
    shift: f64,
    tol: f64,
    seed: u64,
    job: &'a Job,
}

impl System {
    /// Solves to the relative residual `tol`.
    pub fn solve(&self, problem: &Problem, lam: f64, tol: f64, job: &Job) -> Result<Solution> {
        let preconditioner = Preconditioner::new(self, problem, lam, job)?;
        let mut solution = problem.trend_alone(lam);
        let mut searches = solution.coefficients.clone();
        let mut accuracy = preconditioner.bearable_error(&problem.basis.weights);
        for k in 0..searches.ncols() {
            let values = problem.values.col_as_slice(k);
            searches.col_as_slice_mut(k).copy_from_slice(&preconditioner.apply(
                &problem.basis,
                values,
                job,
            )?);
            // That first guess has about the size of the solution, whose terms' errors add up at random.
            let size = norm(values) / (values.len() as f64).sqrt();
            accuracy = accuracy.min(0.45 * tol * size / searches.col(k).norm_l2());
        }
        let products = Products::new(&self.radial, &problem.points, accuracy, job)?;
        solution.method = if products.are_approximate() {
            "iterative (multipole sums)"
        } else {
            "iterative (direct sums)"
        };
        let images = solution.coefficients.clone();
        Solving {
            problem,
            preconditioner,
            products,
            solution,
            searches,
            images,
            shift: self.shift(problem.points.len()),
            tol,
            seed: self.settings.seed,
            job,
        }
        .run()
    }
}

impl Solving<'_> {
    fn run(mut self) -> Result<Solution> {
        let (mut least, mut last_gain, mut renewals) = (1.0f64, 0, 0);
        let drift = loop {
            let (sizes, steps) = (self.sizes(&self.solution.misfit), self.solution.iterations);
            let worst = largest(&sizes);
            if worst < 0.5 * least {
                self.job.advance((worst / least).ln() / self.tol.ln());
                (least, last_gain) = (worst, steps);
            }
            let is_last = worst <= ITERATION * self.tol
                || worst.is_infinite()
                || steps >= MOST_STEPS.min(last_gain + PATIENCE);
            // Inexact sums let the misfit drift from the truth.
            let is_due = self.products.accuracy().is_some() && steps % 4 == 1;
            let drift =
                if is_last || is_due { self.drift(CHECKED[usize::from(is_last)])? } else { 0.0 };
            let has_drifted =
                drift > SUMS * self.tol && (!is_last || worst.hypot(drift) > self.tol);
            if has_drifted && renewals < MOST_RENEWALS && worst.is_finite() {
                // At the limit of rounding, one renewal is all that can help.
                renewals =
                    if self.products.accuracy().is_some() { renewals + 1 } else { MOST_RENEWALS };
                self.products.tighten((0.1 * self.tol / drift).min(0.2), self.job)?;
                self.renew()?;
                (least, last_gain) = (largest(&self.sizes(&self.solution.misfit)), steps);
            } else if is_last {
                break drift;
            } else {
                if steps > 0 {
                    self.turn(&sizes)?;
                }
                self.advance()?;
            }
        };
        let residual = largest(&self.sizes(&self.solution.misfit)).hypot(drift);
        Ok(Solution { residual, freedom: Some(self.degrees_of_freedom()?), ..self.solution })
    }

    fn sizes(&self, misfit: &Mat<f64>) -> Vec<f64> {
        (0..misfit.ncols()).map(|k| self.problem.relative_size(misfit, k)).collect()
    }

    /// `(K + lam W⁻¹ + shift) a`.
    fn system_times(&self, a: &Mat<f64>, shift: f64) -> Result<Mat<f64>> {
        let (mut image, lam) = (self.products.apply(a, self.job)?, self.solution.lam);
        for k in 0..a.ncols() {
            let ridge = a
                .col_as_slice(k)
                .iter()
                .zip(&self.problem.basis.weights)
                .map(|(a, weight)| (lam / weight + shift) * a);
            image
                .col_as_slice_mut(k)
                .iter_mut()
                .zip(ridge)
                .for_each(|(image, ridge)| *image += ridge);
        }
        Ok(image)
    }

    fn renew(&mut self) -> Result<()> {
        self.solution.misfit =
            &self.problem.values - self.system_times(&self.solution.coefficients, 0.0)?;
        self.solution.polynomial = self.problem.basis.detrend(self.solution.misfit.as_mut());
        Ok(())
    }

    /// Finds the next direction for each target whose relative misfit is still too large.
    fn turn(&mut self, sizes: &[f64]) -> Result<()> {
        let basis = &self.problem.basis;
        for (k, &size) in sizes.iter().enumerate() {
            let (before, image) = (self.searches.col_as_slice_mut(k), self.images.col_as_slice(k));
            if size <= ITERATION * self.tol {
                before.fill(0.0);
                continue;
            }
            let mut search =
                self.preconditioner.apply(basis, self.solution.misfit.col_as_slice(k), self.job)?;
            let overlap = ratio(dot(&search, image), dot(before, image));
            add_scaled(&mut search, -overlap, before);
            before.copy_from_slice(&search);
        }
        Ok(())
    }

    fn advance(&mut self) -> Result<()> {
        self.images = self.system_times(&self.searches, self.shift)?;
        let (trends, solution) =
            (self.problem.basis.detrend(self.images.as_mut()), &mut self.solution);
        for k in 0..trends.ncols() {
            let (search, image) = (self.searches.col_as_slice(k), self.images.col_as_slice(k));
            let length = ratio(dot(search, solution.misfit.col_as_slice(k)), dot(search, image));
            add_scaled(solution.coefficients.col_as_slice_mut(k), length, search);
            add_scaled(solution.misfit.col_as_slice_mut(k), -length, image);
            add_scaled(solution.polynomial.col_as_slice_mut(k), -length, trends.col_as_slice(k));
        }
        solution.iterations += 1;
        Ok(())
    }

    /// How far the misfit is from that of direct sums at `count` points, for the worst target.
    fn drift(&self, count: usize) -> Result<f64> {
        let (Problem { points, basis, values, .. }, solution) = (self.problem, &self.solution);
        let rows = scattered(points.len(), count, self.seed);
        let mut sums =
            self.products.direct(&solution.coefficients, &points.select(&rows), self.job)?;
        sums +=
            product(select_rows(basis.at_points(), &rows).as_ref(), solution.polynomial.as_ref());
        let mut errors = Mat::zeros(points.len(), values.ncols());
        let spread = (points.len() as f64 / rows.len() as f64).sqrt();
        for k in 0..values.ncols() {
            for (place, &i) in rows.iter().enumerate() {
                errors[(i, k)] = spread
                    * (values[(i, k)] - sums[(place, k)] - self.problem.residual(solution, i, k));
            }
        }
        Ok(largest(&self.sizes(&errors)))
    }

    /// The trace of the smoother, from one random probe of the approximate inverse.
    fn degrees_of_freedom(&self) -> Result<f64> {
        let (basis, lam) = (&self.problem.basis, self.solution.lam);
        let len = basis.weights.len() as f64;
        if lam == 0.0 {
            return Ok(len);
        }
        let (probe, whole) = basis.probe(self.seed);
        let unsmoothed = lam * dot(&self.preconditioner.apply(basis, &probe, self.job)?, &probe);
        Ok((basis.len() as f64 + (whole - unsmoothed).max(0.0)).min(len))
    }
}

fn largest(sizes: &[f64]) -> f64 {
    sizes.iter().copied().fold(0.0, f64::max)
}

fn ratio(above: f64, below: f64) -> f64 {
    Some(above / below).filter(|ratio| ratio.is_finite()).unwrap_or(0.0)
}
