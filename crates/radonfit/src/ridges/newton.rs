//! Newton's method on the dual of a weighted least-squares problem, by conjugate gradients.
//!
//! The duality gap is the weighted square of the dual's gradient, so it comes with every step.

use faer::Mat;
use radonfit_numerics::conjugate::ConjugateGradients;
use radonfit_numerics::dense::{add_scaled, dot};
use radonfit_numerics::{Job, Stopped};

use super::dictionary::Dictionary;
use super::norm::Norm;
use super::precondition::Preconditioner;
use super::squares::Squares;
use crate::solver::Settings;
use crate::{Polynomial, Result};

const MOST_STEPS: usize = 80;
const MOST_PRODUCTS: usize = 150;
/// Above this exponent Newton's method needs a close start, so the exponent is raised in stages.
const EASY_EXPONENT: f64 = 5.0;

/// The function that goes with a pull.
pub struct Primal {
    pub amplitudes: Mat<f64>,
    pub polynomial: Polynomial,
    pub fitted: Vec<f64>,
    pub cost: f64,
    pub objective: f64,
    pub gap: f64,
}

/// What one solve leaves for the next.
pub struct Dual {
    pub pull: Vec<f64>,
    pub steps: usize,
    p: f64,
    preconditioner: Preconditioner,
}

fn multiply(values: &mut Mat<f64>, factors: &Mat<f64>, scale: f64) {
    for j in 0..values.ncols() {
        values
            .col_as_slice_mut(j)
            .iter_mut()
            .zip(factors.col_as_slice(j))
            .for_each(|(v, f)| *v *= f * scale);
    }
}

impl Dual {
    pub fn new(len: usize, settings: Settings) -> Self {
        Self {
            pull: vec![0.0; len],
            steps: 0,
            p: settings.p,
            preconditioner: Preconditioner::new(settings),
        }
    }

    /// An estimate of the last solution's degrees of freedom.
    pub fn freedom(&self) -> f64 {
        self.preconditioner.freedom
    }

    /// The root mean square error of the last solution by generalised cross-validation, roughly.
    pub fn cross_validation_error(&self) -> f64 {
        let error = (dot(&self.pull, &self.pull) / self.pull.len() as f64).sqrt()
            / self.preconditioner.stiffness;
        if error.is_finite() { error.clamp(0.0, 1.0) } else { 0.0 }
    }

    /// Says that the next problem has other weights.
    pub fn forget_weights(&mut self) {
        self.preconditioner.discard();
    }

    fn norm<'a>(
        &self,
        dictionary: &'a Dictionary,
        pull: &[f64],
        lam: f64,
        job: &Job,
    ) -> Result<Norm<'a>, Stopped> {
        let g = dictionary.analyse(pull, job)?;
        Ok(Norm {
            dictionary,
            g,
            c: lam * self.p,
            q: self.p / (self.p - 1.0),
            job: dictionary.share(job),
        })
    }

    /// The lam at which the ridges would take about a thirtieth of the polynomial's residual.
    pub fn first_lam(&self, dictionary: &Dictionary, squares: &Squares, job: &Job) -> Result<f64> {
        let pull = squares.first_pull();
        if dot(&pull, &pull) == 0.0 {
            return Ok(1.0);
        }
        let norm = self.norm(dictionary, &pull, 1.0, job)?;
        let ln_share =
            norm.ln_size()? - (0.03 * dot(&pull, &squares.residuals(&pull))).max(1e-200).ln();
        Ok(((ln_share / (norm.q - 1.0)).exp() / self.p).clamp(1e-12, 1e12))
    }

    /// Solves until the gap is below `allowed(objective)`, or rounding stops it.
    pub fn solve(
        &mut self,
        dictionary: &Dictionary,
        squares: &Squares,
        allowed: impl Fn(f64) -> f64,
        job: &Job,
    ) -> Result<Primal> {
        squares.basis.balance(&mut self.pull);
        let is_cold =
            dot(&self.pull, squares.targets) <= 0.0 || squares.basis.len() == self.pull.len();
        if is_cold {
            self.pull = squares.first_pull();
        }
        let mut norm = self.norm(dictionary, &self.pull, squares.lam, job)?;
        let q = norm.q;
        // A pull that is nearly right needs no stages.
        let is_near = !is_cold
            && self.rescale(&mut norm, squares)?.abs() < 1.0 / q
            && q < 4.0 * EASY_EXPONENT;
        let stages = if is_near { 0 } else { (q / EASY_EXPONENT).log2().ceil().max(0.0) as i32 };
        for stage in (1..=if is_cold { stages } else { stages.min(2) }).rev() {
            norm.q = q / 2f64.powi(stage);
            self.descend(
                &mut norm,
                squares,
                &|objective| {
                    allowed(objective).max(0.02 * objective.min(squares.targets.len() as f64))
                },
                job,
            )?;
        }
        norm.q = q;
        self.descend(&mut norm, squares, &allowed, job)
    }

    /// Moves the pull to the best place on its own ray, and returns the logarithm of the factor.
    fn rescale(&mut self, norm: &mut Norm, squares: &Squares) -> Result<f64, Stopped> {
        let (quadratic, linear) =
            (dot(&self.pull, &squares.residuals(&self.pull)), dot(&self.pull, squares.targets));
        if !(linear > 0.0 && quadratic > 0.0) {
            return Ok(0.0);
        }
        // The slope along the ray is quadratic · s + exp(ln_power) · s^(q−1) − linear.
        let ln_power = norm.ln_size()? - (norm.q - 1.0) * norm.c.ln();
        let mut ln_s = (linear / quadratic).ln().min((linear.ln() - ln_power) / (norm.q - 1.0));
        for _ in 0..30 {
            let (first, second) =
                (quadratic * ln_s.exp(), (ln_power + (norm.q - 1.0) * ln_s).exp());
            ln_s -= (first + second - linear) / (first + (norm.q - 1.0) * second);
        }
        self.pull.iter_mut().for_each(|pull| *pull *= ln_s.exp());
        norm.g *= faer::Scale(ln_s.exp());
        Ok(ln_s)
    }

    fn descend(
        &mut self,
        norm: &mut Norm,
        squares: &Squares,
        allowed: &dyn Fn(f64) -> f64,
        job: &Job,
    ) -> Result<Primal> {
        self.rescale(norm, squares)?;
        let (mut length, mut least, mut stalls) = (0.0f64, f64::INFINITY, 0);
        for step in 0.. {
            let curvatures = norm.curvatures()?;
            let (primal, mismatch) = self.primal(norm, &curvatures, squares, job)?;
            let enough = allowed(primal.objective);
            // A full step that gains nothing has met rounding.
            stalls = if primal.gap < 0.7 * least {
                0
            } else {
                stalls + usize::from((length - 1.0).abs() < 0.2)
            };
            least = least.min(primal.gap);
            if primal.gap <= enough || !primal.gap.is_finite() || stalls > 4 || step == MOST_STEPS {
                return Ok(primal);
            }
            self.preconditioner.refresh(norm.dictionary, &curvatures, norm.q, squares, job)?;
            let forcing = if (length - 1.0).abs() < 0.1 && primal.gap < 0.5 * primal.objective {
                0.03
            } else {
                0.15
            };
            let direction = self.newton_direction(
                norm,
                &curvatures,
                squares,
                mismatch,
                forcing,
                enough / 3.0,
                job,
            )?;
            let change = norm.dictionary.analyse(&direction, job)?;
            length = self.line_search(norm, &change, squares, &direction)?;
            if length == 0.0 {
                return Ok(primal);
            }
            add_scaled(&mut self.pull, length, &direction);
            (0..change.ncols()).for_each(|j| {
                add_scaled(norm.g.col_as_slice_mut(j), length, change.col_as_slice(j))
            });
            self.steps += 1;
        }
        unreachable!("the loop returns within its budget")
    }

    /// The function of the present pull, and how far its residuals are from that pull's.
    fn primal(
        &self,
        norm: &Norm,
        curvatures: &Mat<f64>,
        squares: &Squares,
        job: &Job,
    ) -> Result<(Primal, Vec<f64>)> {
        let mut amplitudes = norm.g.clone();
        multiply(&mut amplitudes, curvatures, (norm.q - 1.0).recip());
        let sum = norm.dictionary.synthesise(&amplitudes, job)?;
        let mut residuals = squares.residuals(&self.pull);
        let mut mismatch: Vec<f64> =
            (0..sum.len()).map(|i| squares.targets[i] - residuals[i] - sum[i]).collect();
        let coefficients = squares.detrend(&mut mismatch);
        add_scaled(&mut residuals, 1.0, &mismatch);
        let trend = squares.basis.at_points() * &coefficients;
        let along = |j| dot(amplitudes.col_as_slice(j), norm.g.col_as_slice(j));
        let cost = (0..amplitudes.ncols()).map(along).sum::<f64>() / norm.c;
        let primal = Primal {
            fitted: sum.iter().zip(trend.col(0).iter()).map(|(sum, trend)| sum + trend).collect(),
            polynomial: squares.basis.polynomial(coefficients.as_ref()),
            objective: squares.basis.square(&residuals) + squares.lam * cost,
            gap: squares.basis.square(&mismatch),
            amplitudes,
            cost,
        };
        Ok((primal, mismatch))
    }

    /// Solves the Newton system to the relative accuracy `forcing`, or until the gap would be `enough`.
    #[allow(clippy::too_many_arguments)]
    fn newton_direction(
        &mut self,
        norm: &Norm,
        curvatures: &Mat<f64>,
        squares: &Squares,
        mismatch: Vec<f64>,
        forcing: f64,
        enough: f64,
        job: &Job,
    ) -> Result<Vec<f64>> {
        let (mut iterate, mut first) = (ConjugateGradients::new(mismatch), 0.0f64);
        for _ in 0..MOST_PRODUCTS {
            let guess = self.preconditioner.apply(&iterate.rest, squares, job)?;
            let energy = dot(&guess, &iterate.rest);
            first = if first == 0.0 { energy } else { first };
            if energy.is_nan() || energy <= forcing * forcing * first.abs() {
                break;
            }
            let search = iterate.turn(&guess, energy);
            let mut amplitudes = norm.dictionary.analyse(search, job)?;
            multiply(&mut amplitudes, curvatures, 1.0);
            let mut image = norm.dictionary.synthesise(&amplitudes, job)?;
            add_scaled(&mut image, 1.0, &squares.residuals(search));
            squares.detrend(&mut image);
            let length = iterate.length(&image);
            if !(length > 0.0 && length.is_finite()) {
                break;
            }
            iterate.advance(length, &image);
            if squares.basis.square(&iterate.rest) <= enough {
                break;
            }
        }
        Ok(iterate.solution)
    }

    /// A length at which the slope along `direction` has nearly vanished; 0 if it is not downhill.
    fn line_search(
        &self,
        norm: &Norm,
        change: &Mat<f64>,
        squares: &Squares,
        direction: &[f64],
    ) -> Result<f64> {
        let mut rest = squares.residuals(&self.pull);
        add_scaled(&mut rest, -1.0, squares.targets);
        let (linear, quadratic) =
            (dot(direction, &rest), dot(direction, &squares.residuals(direction)));
        let slopes = |length: f64| -> Result<(f64, f64)> {
            let [first, second] = norm.sums(change, length, norm.c)?;
            Ok((linear + length * quadratic + first, quadratic + second * (norm.q - 1.0) / norm.c))
        };
        let (start, mut length, mut low, mut high) = (slopes(0.0)?.0, 1.0, 0.0, f64::INFINITY);
        for _ in (0..40).filter(|_| start < 0.0) {
            let (slope, curvature) = slopes(length)?;
            if slope.abs() <= 0.1 * start.abs() {
                return Ok(length);
            }
            (low, high) = if slope < 0.0 { (length, high) } else { (low, length) };
            // Far up a high power, Newton's steps only creep.
            let newton = Some(length - slope / curvature)
                .filter(|&next| low < next && next < high && slope < -2.0 * start);
            length = newton
                .unwrap_or(if low > 0.0 { (low * high).sqrt() } else { high / 3.0 })
                .min(3.0 * length);
        }
        Ok(low)
    }
}
