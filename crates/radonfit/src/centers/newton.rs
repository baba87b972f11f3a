//! Newton's method on the sums. It keeps a Hessian for as long as the gap falls fast, since a
//! gradient costs so much less. Under the squared loss, that is iterative refinement.

use std::sync::Arc;

use faer::Mat;
use radonfit_numerics::Job;
use radonfit_numerics::cholesky::Cholesky;
use radonfit_numerics::dense::{dot, flatten};
use radonfit_numerics::gram::Gram;

use super::pass::{Frame, Pass, Sums};
use crate::inputs::Sample;
use crate::select::{Trial, best, descend, refine};
use crate::{Error, Loss, Result};

const MOST_PASSES: usize = 60;
/// lam is chosen again with each Hessian, until the gap is below this.
const SETTLED: f64 = 3e-3;
const MOST_CHOICES: usize = 6;

pub struct Newton {
    pub frame: Arc<Frame>,
    seminorm: Gram,
    /// Points that choose lam if it is `free`, and else validate it; and their predictions.
    pub held: Sample,
    pub predictions: Option<Mat<f64>>,
    pub free: bool,
    pub lam: f64,
    pub curve: Vec<Trial>,
    /// The best coefficients so far, their sums with no Hessians, and the step from them to the next trial.
    pub coefficients: Mat<f64>,
    pub sums: Sums,
    step: Mat<f64>,
    factors: Vec<Cholesky<f64>>,
    /// Whether the next pass has Hessians, if there is one.
    next: Option<bool>,
    validations: usize,
    caution: f64,
    pub passes: usize,
    /// An estimate of how far the objective is above its minimum, as a share of it.
    pub gap: f64,
    aim: f64,
}

impl Newton {
    pub fn new(frame: Frame, seminorm: Gram, held: Sample, lam: f64, free: bool) -> Self {
        let zeros = Mat::zeros(frame.design.len(), frame.targets.len());
        Self {
            frame: frame.into(),
            seminorm,
            held,
            predictions: None,
            free,
            lam,
            curve: Vec::new(),
            coefficients: zeros.clone(),
            sums: Sums::default(),
            step: zeros,
            factors: Vec::new(),
            next: Some(true),
            validations: 0,
            caution: 1.0,
            passes: 0,
            gap: f64::INFINITY,
            aim: 0.0,
        }
    }

    /// Starts on other rows from the present coefficients, and goes on to this gap.
    pub fn restart(&mut self, aim: f64) {
        self.step.fill(0.0);
        (self.next, self.validations, self.passes, self.gap, self.aim) =
            (Some(true), 0, 0, f64::INFINITY, aim);
    }

    fn is_squared(&self) -> bool {
        self.frame.loss == Loss::Squared
    }

    pub fn pass(&self) -> Option<Pass> {
        let hessians =
            usize::from(self.next?) * if self.is_squared() { 1 } else { self.frame.targets.len() };
        let coefficients =
            flatten(self.frame.design.expand((&self.coefficients + &self.step).as_ref()).as_ref());
        Some(Pass { frame: self.frame.clone(), coefficients, hessians, caution: self.caution })
    }

    /// `‖L_R f‖²` for each target.
    pub fn costs(&self, coefficients: &Mat<f64>) -> Vec<f64> {
        let products = self.seminorm.times(coefficients.as_ref());
        (0..products.ncols())
            .map(|k| dot(products.col_as_slice(k), coefficients.col_as_slice(k)).max(0.0))
            .collect()
    }

    fn objective(&self, sums: &Sums, coefficients: &Mat<f64>) -> f64 {
        sums.losses.iter().sum::<f64>() + self.lam * self.costs(coefficients).iter().sum::<f64>()
    }

    pub fn absorb(&mut self, mut sums: Sums, job: &Job) -> Result<()> {
        let pass = self.pass().filter(|pass| {
            (pass.coefficients.len(), pass.hessians) == (sums.gradients.len(), sums.hessians.len())
        });
        let pass = pass.ok_or(Error::Unavailable(
            "these sums are not of the pass that was asked for; add up that one",
        ))?;
        let (trial, is_first) = (&self.coefficients + &self.step, self.passes == 0);
        if !is_first && sums.rows != self.sums.rows {
            return Err(Error::Unavailable(
                "the rows changed between two passes; fit data that stay the same",
            ));
        }
        self.passes += 1;
        let objective = self.objective(&sums, &trial);
        // An interpolant's objective is 0, so the gap is then measured against the spread.
        let floor = 1e-6 * sums.weight * sums.losses.len() as f64;
        if !(is_first
            || objective
                <= self.objective(&self.sums, &self.coefficients)
                    + 1e-11 * objective.min(f64::MAX).max(floor))
        {
            self.step *= 0.3;
            self.caution = (10.0 * self.caution).min(1.0);
            self.next = (self.passes < MOST_PASSES && self.gap > 1e-9).then_some(false);
            return Ok(());
        } else if !objective.is_finite() {
            return Err(Error::Overflow);
        }
        let (gradients, hessians) =
            (self.frame.gradients(&sums), std::mem::take(&mut sums.hessians));
        (self.coefficients, self.sums) = (trial, sums);
        let is_open =
            self.validations == 0 || (self.gap > SETTLED && self.validations < MOST_CHOICES);
        if !hessians.is_empty() {
            self.factors.clear();
            self.caution = (0.3 * self.caution).max(0.01);
            if is_open && self.held.len() > 0 {
                self.validate(&pass, &gradients, &hessians, job)?;
            }
            self.factors = self.factorise(&hessians, None, self.lam, job)?;
        }
        let slopes = self.slopes(&gradients, self.lam);
        self.step = solve(&self.factors, &slopes, job)?;
        let decrease = -dot(&flatten(slopes.as_ref()), &flatten(self.step.as_ref())) / 2.0;
        let (gap, before) =
            (decrease.abs() / self.objective(&self.sums, &self.coefficients).max(floor), self.gap);
        let is_stuck = gap > 0.5 * before && (self.is_squared() || gap < 1e-9);
        let is_slow = gap > SETTLED || (gap > 0.3 * before && hessians.is_empty());
        self.next = (gap > self.aim && !is_stuck && self.passes < MOST_PASSES)
            .then_some(is_slow && !self.is_squared());
        self.gap = gap;
        Ok(())
    }

    /// The gradients of the loss plus those of the penalty.
    fn slopes(&self, gradients: &Mat<f64>, lam: f64) -> Mat<f64> {
        gradients + self.seminorm.times(self.coefficients.as_ref()) * (2.0 * lam)
    }

    /// The factors of the Hessians, less those of some rows, plus that of the penalty.
    fn factorise(
        &self,
        hessians: &[Gram],
        without: Option<&[Gram]>,
        lam: f64,
        job: &Job,
    ) -> Result<Vec<Cholesky<f64>>> {
        let factorise = |(k, hessian): (usize, &Gram)| {
            let mut terms = vec![(1.0, hessian), (2.0 * lam, &self.seminorm)];
            terms.extend(without.map(|held| (-1.0, &held[k])));
            // Rounding can leave it indefinite, as can held-out rows that alone determined a term.
            for slack in [1e-14, 1e-12, 1e-10, 1e-8, 1e-6, 1e-3, 1.0] {
                if let Some(factor) = Gram::factorise(&terms, slack, job)? {
                    return Ok(factor);
                }
            }
            Err(Error::Overflow)
        };
        hessians.iter().enumerate().map(factorise).collect()
    }

    /// Predicts the held points by a Newton step on all other rows, for each lam that is tried.
    fn validate(
        &mut self,
        pass: &Pass,
        gradients: &Mat<f64>,
        hessians: &[Gram],
        job: &Job,
    ) -> Result<()> {
        job.stage(if self.free { "choosing lam" } else { "validating" });
        let held = pass.of_sample(&self.held, &job.silent())?;
        let (gradients, mut tried) = (gradients - self.frame.gradients(&held), Vec::new());
        let attempt = &mut |lam: f64| {
            job.advance(0.1);
            let factors = self.factorise(hessians, Some(&held.hessians), lam, job)?;
            let coefficients =
                &self.coefficients + solve(&factors, &self.slopes(&gradients, lam), job)?;
            let predictions =
                self.frame.design.function(coefficients.as_ref()).values(&self.held.points, job)?;
            let error = self.held.loss(&predictions).0 / (held.weight * held.losses.len() as f64);
            tried.push((lam, predictions));
            Ok(Trial {
                lam,
                error: if error.is_nan() { f64::INFINITY } else { error },
                freedom: 0.0,
            })
        };
        let mut curve = Vec::new();
        if self.free {
            curve = descend(self.lam, 10.0, attempt)?;
            refine(&mut curve, 1, attempt)?;
        } else {
            attempt(self.lam)?;
        }
        self.lam = best(&curve).map_or(self.lam, |trial| trial.lam);
        let chosen = tried.into_iter().find(|(lam, _)| *lam == self.lam);
        self.predictions = chosen.map(|(_, values)| {
            radonfit_numerics::dense::columns(&values, self.held.len()).to_owned()
        });
        (self.curve, self.validations) = (curve, self.validations + 1);
        Ok(())
    }
}

/// The Newton step. One factor serves all targets, or each has its own.
fn solve(factors: &[Cholesky<f64>], slopes: &Mat<f64>, job: &Job) -> Result<Mat<f64>> {
    let (mut step, width) = (-slopes, slopes.ncols() / factors.len());
    for (k, factor) in factors.iter().enumerate() {
        factor.solve_lower(step.subcols_mut(k * width, width), job)?;
        factor.solve_upper(step.subcols_mut(k * width, width), job)?;
    }
    Ok(step)
}
