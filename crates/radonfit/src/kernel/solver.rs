//! The kernel solver for any loss, and for a sequence of lam.

use radonfit_numerics::Job;

use super::newton::{Found, Newton};
use super::problem::{DEFAULT_TOL, LeaveOut, Problem, scan_step};
use super::sharp;
use crate::inputs::Sample;
use crate::loss::Terms;
use crate::loss::interior::{Answer, Minimum, NOMINAL_LAM};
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
    dual: Option<sharp::Dual>,
}

/// A minimum of a loss other than the squared one.
pub struct Outcome {
    pub function: Function,
    pub fitted: Vec<f64>,
    /// The penalty times lam.
    pub penalty: f64,
    pub gap: f64,
    pub violation: f64,
    pub steps: usize,
    pub solver: String,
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
            dual: None,
        })
    }

    fn minimize(&mut self, terms: &Terms, lam: f64, gap: f64, job: &Job) -> Result<Outcome> {
        let Self { sample, penalty, basis, settings, dual, .. } = self;
        let newton =
            Newton { points: &sample.points, basis, terms, penalty, settings: *settings, lam };
        let quick = match sharp::suits(newton, job) {
            true => sharp::minimize(newton, dual, gap, job)?,
            false => None,
        };
        let outcome = match quick {
            Some(outcome) => outcome,
            None => {
                let Minimum { answer, gap, violation, steps, .. } =
                    newton.minimize(self.fitted.clone(), None, gap, job)?;
                let Answer { model: Found { function, method }, fitted, penalty, .. } = answer;
                let solver = format!("{method}, in an interior-point method");
                Outcome { function, fitted, penalty, gap, violation, steps, solver }
            }
        };
        self.fitted.clone_from(&outcome.fitted);
        Ok(outcome)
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
            Some(terms) => Ok(self.minimize(&terms, lam, 0.02, job)?.function),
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
            solver: minimum.solver,
            iterations: minimum.steps,
            notes: Vec::from_iter(self.basis.note()),
            ..Report::of_gap(minimum.gap, terms.has_walls().then_some(minimum.violation), tol)
        };
        let Outcome { function, fitted, penalty, .. } = minimum;
        let (residuals, cost) = (self.sample.residuals(&fitted), vec![penalty / working]);
        Ok(Solved::new(lam, function, residuals, cost, report))
    }
}
