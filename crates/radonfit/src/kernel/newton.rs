//! The interior-point method at `p = 2`, in which each step is one smoothing system.

use faer::Mat;
use radonfit_numerics::dense::dot;
use radonfit_numerics::{Job, Points};

use super::problem::{LeaveOut, Problem};
use crate::Result;
use crate::loss::Terms;
use crate::loss::interior::{Answer, Goal, Minimum, Step, minimize};
use crate::model::Function;
use crate::operator::Penalty;
use crate::polynomial::Basis;
use crate::solver::Settings;

#[derive(Clone, Copy)]
pub struct Newton<'a> {
    pub points: &'a Points,
    pub basis: &'a Basis,
    pub terms: &'a Terms,
    pub penalty: &'a Penalty,
    pub settings: Settings,
    pub lam: f64,
}

/// A kernel sum, on these points and others, that the solution is a correction to.
pub struct Base {
    /// Its coefficients and its values at these points.
    pub coefficients: Vec<f64>,
    pub values: Vec<f64>,
    /// About the whole objective, against which the gap is judged.
    pub size: f64,
}

pub struct Found {
    pub function: Function,
    /// What solved its smoothing system.
    pub method: &'static str,
}

impl Newton<'_> {
    /// Starts from the values `fitted`.
    pub fn minimize(
        self,
        fitted: Vec<f64>,
        base: Option<&Base>,
        gap: f64,
        job: &Job,
    ) -> Result<Minimum<Found>> {
        let goal = Goal { gap, lightest: (1e-3 * self.lam).clamp(1e-14, 1e-8), heaviest: 1e10 };
        minimize(self.terms, fitted, goal, job, |step| self.answer(step, base, job))
    }

    fn answer(self, step: Step, base: Option<&Base>, job: &Job) -> Result<Answer<Found>> {
        let (Step { weights, mut targets, accuracy }, lam) = (step, self.lam);
        let known = |i: usize| base.map_or([0.0; 2], |own| [own.coefficients[i], own.values[i]]);
        for (i, target) in targets.iter_mut().enumerate() {
            let [coefficient, value] = known(i);
            *target -= value + lam / weights[i] * coefficient;
        }
        // An iterative solver's residual is relative to the weighted targets.
        let size: f64 = weights.iter().zip(&targets).map(|(weight, y)| weight * y * y).sum();
        let settings =
            Settings { tol: Some((accuracy / size).sqrt().clamp(1e-11, 1e-3)), ..self.settings };
        let (len, basis) = (targets.len(), self.basis.reweighted(weights));
        let values = Mat::from_fn(len, 1, |i, _| targets[i]);
        let problem = Problem::new(self.points, basis, values, self.penalty, settings, job)?;
        let solution = problem.solve(lam, LeaveOut::None, &job.silent())?;
        job.advance(0.05);

        let (residuals, coefficients) =
            (problem.residuals(&solution), problem.in_given_order(&solution.coefficients));
        let fitted: Vec<f64> =
            (0..len).map(|i| known(i)[1] + (targets[i] - residuals[(i, 0)])).collect();
        let pull: Vec<f64> =
            (0..len).map(|i| 2.0 * lam * (known(i)[0] + coefficients[(i, 0)])).collect();
        let penalty = base.map_or((dot(&pull, &fitted) / 2.0).max(0.0), |own| own.size);
        let model = Found { method: solution.method, function: problem.into_function(solution) };
        Ok(Answer { model, fitted, pull, penalty, slack: 0.0 })
    }
}
