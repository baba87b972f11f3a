//! A network with its best outer weights, under any loss, and its duality gap.

use radonfit_numerics::Job;
use radonfit_numerics::dense::dot;

use super::goal::Outcome;
use super::problem::{Neuron, Problem};
use super::squares::{Residual, Squares};
use crate::Result;
use crate::loss::Terms;
use crate::loss::interior::{Answer, Goal, Step, minimize};

#[derive(Clone)]
pub struct State {
    pub neurons: Vec<Neuron>,
    /// The loss or, if that is not squared, its last quadratic model.
    pub squares: Squares,
    pub residual: Residual,
    /// The slope of each kink of the loss.
    pub multipliers: Vec<f64>,
}

impl State {
    pub fn new(problem: &Problem, job: &Job) -> Result<Self> {
        let squares = Squares::of(problem);
        let kinks = problem.sample.terms.as_ref().map_or(0, |terms| terms.kinks.len());
        Ok(Self {
            neurons: Vec::new(),
            residual: squares.residual(squares.values.clone(), job)?,
            squares,
            multipliers: vec![0.0; kinks],
        })
    }

    /// `Σ ‖a_k‖`.
    pub fn cost(&self) -> f64 {
        self.neurons.iter().map(|neuron| neuron.weight.abs()).sum()
    }

    /// Minimises `terms` to this gap, given a way to minimise the state's own squares. That returns
    /// the share of its pull that is a point of the dual problem.
    pub fn minimize(
        &mut self,
        problem: &Problem,
        terms: &Terms,
        lam: f64,
        gap: f64,
        job: &Job,
        mut solve: impl FnMut(&mut Self) -> Result<f64>,
    ) -> Result<Outcome> {
        let goal =
            Goal { gap, lightest: 1e-6, heaviest: if terms.has_walls() { 1e7 } else { 1e4 } };
        let start = self.residual.fitted.clone();
        let minimum = minimize(terms, start, goal, job, |Step { weights, targets, .. }| {
            self.squares = Squares {
                width: self.squares.width,
                ..Squares::new(problem.basis.reweighted(weights), targets)
            };
            let share = solve(self)?;
            let Residual { pull, fitted, aligned, .. } = self.residual.clone();
            let (pull, penalty) =
                (pull.into_iter().map(|pull| share * pull).collect(), lam * self.cost());
            Ok(Answer {
                model: self.clone(),
                fitted,
                pull,
                penalty,
                slack: (penalty - share * aligned).abs(),
            })
        })?;
        *self = Self { multipliers: minimum.multipliers, ..minimum.answer.model };
        Ok(Outcome {
            objective: terms.total(&self.residual.fitted).0 + minimum.answer.penalty,
            gap: minimum.gap,
            violation: terms.has_walls().then_some(minimum.violation),
            rounds: minimum.steps,
        })
    }

    /// As [`Self::assess`], but with nothing estimated. `height` must bound every peak of `dual`.
    pub fn prove(&self, terms: Option<&Terms>, lam: f64, dual: &Self, height: f64) -> Outcome {
        let outcome = self.assess(terms, lam, dual, height);
        let Some(terms) = terms else { return outcome };
        let floor = terms.lower_bound(&dual.residual.pull, (lam / height).min(1.0));
        let size = outcome.objective.max(1e-6 * dual.residual.pull.len() as f64);
        Outcome { gap: ((outcome.objective - floor) / size).clamp(0.0, 1.0), ..outcome }
    }

    /// The pull of `dual`, shrunk until its highest peak is lam, is a point of the dual problem.
    /// Its value bounds the optimum from below if `height` is the highest peak there is.
    pub fn assess(&self, terms: Option<&Terms>, lam: f64, dual: &Self, height: f64) -> Outcome {
        let Residual { fitted, loss, aligned, .. } = &self.residual;
        let (shrink, penalty) = ((lam / height).min(1.0), lam * self.cost());
        let (objective, size, slack) = match terms {
            // Written so that no large terms cancel.
            None => (
                loss + penalty,
                loss + penalty,
                (1.0 - shrink).powi(2) * loss + penalty - shrink * aligned,
            ),
            Some(terms) => {
                let shrunk =
                    |values: &[f64]| values.iter().map(|value| shrink * value).collect::<Vec<_>>();
                let (pull, (loss, bulk)) = (shrunk(&dual.residual.pull), terms.total(fitted));
                let slack = terms.slack(fitted, &pull, &shrunk(&dual.multipliers)) + penalty
                    - dot(&pull, fitted);
                (loss + penalty, bulk + penalty, slack)
            }
        };
        // Values that are a polynomial to 1e-6 of their spread leave mostly rounding.
        let least = if terms.is_some() { 1e-6 } else { 1e-12 } * fitted.len() as f64;
        let violation =
            terms.filter(|terms| terms.has_walls()).map(|terms| terms.violation(fitted));
        Outcome {
            objective,
            gap: (slack.min(size) / size.max(least)).max(0.0),
            violation,
            rounds: 0,
        }
    }
}
