//! The kernel solver for any loss, and for a sequence of lam.

use radonfit_numerics::Job;

use super::problem::{DEFAULT_TOL, LeaveOut, Problem, scan_step};
use crate::inputs::Sample;
use crate::loss::Terms;
use crate::loss::interior::{Answer, Goal, Minimum, NOMINAL_LAM, Step, minimize};
use crate::model::Function;
use crate::operator::Penalty;
use crate::polynomial::Basis;
use crate::solver::{Settings, Solved, Solver};
use crate::{Report, Result};

pub struct KernelSolver {
    sample: Sample,
    penalty: Penalty,
    basis: Basis,
    settings: Settings,
    fitted: Vec<f64>,
    /// What solved the last least-squares problem.
    method: &'static str,
}

impl KernelSolver {
    pub fn new(sample: &Sample, penalty: &Penalty, settings: Settings, job: &Job) -> Result<Self> {
        let basis = Basis::of(sample, penalty.null_order, settings.budget, job)?;
        Ok(Self {
            sample: sample.clone(),
            penalty: penalty.clone(),
            basis,
            settings,
            fitted: vec![0.0; sample.len()],
            method: "",
        })
    }

    fn minimize(
        &mut self,
        terms: &Terms,
        lam: f64,
        gap: f64,
        job: &Job,
    ) -> Result<Minimum<Function>> {
        let goal = Goal { gap, lightest: (1e-3 * lam).clamp(1e-14, 1e-8), heaviest: 1e10 };
        let minimum = minimize(
            terms,
            self.fitted.clone(),
            goal,
            job,
            |Step { weights, targets, accuracy }| {
                // An iterative solver's residual is relative to the weighted targets.
                let size: f64 = weights
                    .iter()
                    .zip(&targets)
                    .map(|(weight, target)| weight * target * target)
                    .sum();
                let settings = Settings {
                    tol: Some((accuracy / size).sqrt().clamp(1e-11, 1e-3)),
                    ..self.settings
                };
                let values = faer::Mat::from_fn(targets.len(), 1, |i, _| targets[i]);
                let basis = self.basis.reweighted(weights);
                let problem =
                    Problem::new(&self.sample.points, basis, values, &self.penalty, settings, job)?;
                let solution = problem.solve(lam, LeaveOut::None, &job.silent())?;
                job.advance(0.05);
                self.method = solution.method;
                let residuals = problem.residuals(&solution);
                let fitted: Vec<f64> =
                    targets.iter().zip(residuals.col_as_slice(0)).map(|(y, r)| y - r).collect();
                let coefficients = problem.in_given_order(&solution.coefficients);
                let pull: Vec<f64> = coefficients.col(0).iter().map(|a| 2.0 * lam * a).collect();
                let penalty = (radonfit_numerics::dense::dot(&pull, &fitted) / 2.0).max(0.0);
                Ok(Answer {
                    model: problem.into_function(solution),
                    fitted,
                    pull,
                    penalty,
                    slack: 0.0,
                })
            },
        )?;
        self.fitted.clone_from(&minimum.answer.fitted);
        Ok(minimum)
    }
}

impl Solver for KernelSolver {
    fn first_lam(&mut self, _: &Job) -> Result<f64> {
        Ok(0.3 * self.sample.len() as f64)
    }

    fn step(&self) -> f64 {
        scan_step(&self.penalty, self.sample.points.dim()).powf(-0.6)
    }

    fn on_part(&self, part: &Sample, seed: u64, job: &Job) -> Result<Box<dyn Solver>> {
        Ok(Box::new(Self::new(part, &self.penalty, Settings { seed, ..self.settings }, job)?))
    }

    fn follow(&mut self, lam: f64, job: &Job) -> Result<Function> {
        match self.sample.terms.clone() {
            Some(terms) => Ok(self.minimize(&terms, lam, 0.02, job)?.answer.model),
            None => Ok(self.solve(lam, job)?.function),
        }
    }

    fn solve(&mut self, lam: f64, job: &Job) -> Result<Solved> {
        let tol = self.settings.tol.unwrap_or(DEFAULT_TOL);
        let Some(terms) = self.sample.terms.clone() else {
            let Self { sample, penalty, basis, settings, .. } = self;
            let mut problem = Problem::new(
                &sample.points,
                basis.clone(),
                sample.values.clone(),
                penalty,
                *settings,
                job,
            )?;
            let solution = problem.solve_surely(lam, LeaveOut::Some, job)?;
            return Ok(super::summarise(problem, solution, sample));
        };
        let (terms, working) =
            if lam == 0.0 { (terms.hardened(), NOMINAL_LAM) } else { (terms, lam) };
        let minimum = self.minimize(&terms, working, tol.min(1e-8), job)?;
        let report = Report {
            solver: format!("{}, in an interior-point method", self.method),
            iterations: minimum.steps,
            notes: Vec::from_iter(self.basis.note()),
            ..Report::of_gap(minimum.gap, terms.has_walls().then_some(minimum.violation), tol)
        };
        let Answer { model: function, fitted, penalty, .. } = minimum.answer;
        let (residuals, cost) = (self.sample.residuals(&fitted), vec![penalty / working]);
        Ok(Solved::new(lam, function, residuals, cost, report))
    }
}
