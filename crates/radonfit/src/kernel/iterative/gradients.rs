//! Flexible conjugate gradients, and the check of their result by direct sums.

use faer::Mat;
use radonfit_numerics::Job;
use radonfit_numerics::dense::{add_scaled, dot, product, select_rows};
use radonfit_numerics::multipole::knob;

use super::products::Products;
use super::{Preconditioner, System};
use crate::Result;
use crate::kernel::problem::{Problem, Solution};
use crate::select::scattered;

const MOST_STEPS: usize = 400;
/// Steps without halving the residual, after which the solver gives up.
const PATIENCE: usize = 40;
/// The points at which the residual is checked by direct sums.
const CHECKED: usize = 256;
/// The share of the tolerance that the iteration takes. The rest is left to the sums.
const SHARE: f64 = 0.8;

struct Solving<'a> {
    problem: &'a Problem,
    preconditioner: Preconditioner,
    products: Products<'a>,
    tol: f64,
    job: &'a Job,
}

impl System {
    /// Solves to the relative residual `tol`.
    pub fn solve(&self, problem: &Problem, lam: f64, tol: f64, job: &Job) -> Result<Solution> {
        let preconditioner = Preconditioner::new(self, problem, lam, job)?;
        let (len, outputs) = problem.values.shape();
        let mut first = Mat::zeros(len, outputs);
        let mut accuracy = 1e-3f64;
        for k in 0..outputs {
            let guess = preconditioner.apply(&problem.basis, problem.values.col_as_slice(k), job)?;
            first.col_as_slice_mut(k).copy_from_slice(&guess);
            // Errors of kernel values add up at random, and neighbours' mostly cancel.
            let size = problem.values.col(k).norm_l2() / (len as f64).sqrt();
            accuracy = accuracy.min(knob("FA", 3.0) * tol * size / first.col(k).norm_l2());
        }
        let products = Products::new(&self.radial, &problem.points, accuracy, job)?;
        let mut solving = Solving { problem, preconditioner, products, tol, job };

        let mut solution = problem.trend_alone(lam);
        let mut first = Some(first);
        for _ in 0..4 {
            let reached = solving.iterate(&mut solution, first.take())?;
            let error = solving.error_of_sums(&solution, self.settings.seed)?;
            if std::env::var_os("TRACE").is_some() { eprintln!("  steps {} reached {reached:.1e} sums {error:.1e}", solution.iterations); }
            solution.residual = reached.hypot(error);
            let share = (0.1 * tol / error).clamp(1e-5, 0.3);
            if solution.residual <= tol || error < 0.1 * reached || !solving.products.tighten(share, job)? {
                break;
            }
            solution.misfit = &problem.values - solving.system_times(&solution.coefficients, lam)?;
            solution.polynomial = problem.basis.detrend(solution.misfit.as_mut());
        }
        solution.method = solving.products.name();
        solution.freedom = Some(solving.degrees_of_freedom(lam, self.settings.seed)?);
        Ok(solution)
    }
}

impl Solving<'_> {
    /// `(K + lam W⁻¹) a`.
    fn system_times(&self, a: &Mat<f64>, lam: f64) -> Result<Mat<f64>> {
        let mut image = self.products.apply(a, self.job)?;
        for k in 0..a.ncols() {
            let ridge = a.col_as_slice(k).iter().zip(&self.problem.basis.weights).map(|(a, weight)| lam / weight * a);
            image.col_as_slice_mut(k).iter_mut().zip(ridge).for_each(|(image, ridge)| *image += ridge);
        }
        Ok(image)
    }

    /// Improves `solution`, and returns its residual as the iteration knows it. `guesses` may hold
    /// the first preconditioned misfits.
    fn iterate(&self, solution: &mut Solution, mut guesses: Option<Mat<f64>>) -> Result<f64> {
        let Self { problem, job, .. } = *self;
        let (len, outputs) = problem.values.shape();
        let (mut searches, mut images) = (Mat::zeros(len, outputs), Mat::zeros(len, outputs));
        let (mut least, mut last_gain) = (1.0f64, solution.iterations);
        loop {
            let sizes: Vec<f64> = (0..outputs).map(|k| problem.relative_size(&solution.misfit, k)).collect();
            let worst = sizes.iter().copied().fold(0.0, f64::max);
            if worst < 0.5 * least {
                job.advance((worst / least).ln() / self.tol.ln());
                (least, last_gain) = (worst, solution.iterations);
            }
            if worst <= SHARE * self.tol || worst.is_infinite() || solution.iterations >= MOST_STEPS.min(last_gain + PATIENCE) {
                return Ok(worst);
            }
            solution.iterations += 1;
            let given = guesses.take();
            for k in 0..outputs {
                let mut search = match &given {
                    _ if sizes[k] <= SHARE * self.tol => vec![0.0; len],
                    Some(guesses) => guesses.col_as_slice(k).to_vec(),
                    None => self.preconditioner.apply(&problem.basis, solution.misfit.col_as_slice(k), job)?,
                };
                let (before, image) = (searches.col_as_slice_mut(k), images.col_as_slice(k));
                let overlap = ratio(dot(&search, image), dot(before, image));
                add_scaled(&mut search, -overlap, before);
                before.copy_from_slice(&search);
            }
            images = self.system_times(&searches, solution.lam)?;
            let trends = problem.basis.detrend(images.as_mut());
            for k in 0..outputs {
                let (search, image) = (searches.col_as_slice(k), images.col_as_slice(k));
                let length = ratio(dot(search, solution.misfit.col_as_slice(k)), dot(search, image));
                add_scaled(solution.coefficients.col_as_slice_mut(k), length, search);
                add_scaled(solution.misfit.col_as_slice_mut(k), -length, image);
                add_scaled(solution.polynomial.col_as_slice_mut(k), -length, trends.col_as_slice(k));
            }
        }
    }

    /// How far the misfit is from that of direct sums, relative to the values, for the worst target.
    fn error_of_sums(&self, solution: &Solution, seed: u64) -> Result<f64> {
        let Problem { points, basis, values, .. } = self.problem;
        let rows = scattered(points.len(), CHECKED, seed);
        let mut sums = self.products.direct(&solution.coefficients, &points.select(&rows), self.job)?;
        sums += product(select_rows(basis.values.as_ref(), &rows).as_ref(), solution.polynomial.as_ref());
        let mut errors = Mat::zeros(points.len(), values.ncols());
        let spread = (points.len() as f64 / rows.len() as f64).sqrt();
        for k in 0..values.ncols() {
            for (place, &i) in rows.iter().enumerate() {
                errors[(i, k)] = spread * (values[(i, k)] - sums[(place, k)] - self.problem.residual(solution, i, k));
            }
        }
        Ok((0..values.ncols()).map(|k| self.problem.relative_size(&errors, k)).fold(0.0, f64::max))
    }

    /// The trace of the smoother, from one random probe of the approximate inverse.
    fn degrees_of_freedom(&self, lam: f64, seed: u64) -> Result<f64> {
        let basis = &self.problem.basis;
        let len = basis.weights.len() as f64;
        if lam == 0.0 {
            return Ok(len);
        }
        let (probe, whole) = basis.probe(seed);
        let unsmoothed = lam * dot(&self.preconditioner.apply(basis, &probe, self.job)?, &probe);
        Ok((basis.len() as f64 + (whole - unsmoothed).max(0.0)).min(len))
    }
}

fn ratio(above: f64, below: f64) -> f64 {
    Some(above / below).filter(|ratio| ratio.is_finite()).unwrap_or(0.0)
}
