//! What the solver must reach, and how near a network comes.

use crate::loss::interior::VIOLATION_TOL;

/// Below this, rounding outweighs the penalty and the lasso would keep every neuron.
pub const LEAST_LAM: f64 = 1e-8;

/// How good a network is.
#[derive(Clone, Copy)]
pub struct Outcome {
    pub objective: f64,
    /// The duality gap, relative to the objective.
    pub gap: f64,
    pub violation: Option<f64>,
    pub rounds: usize,
}

/// What a solver must reach.
#[derive(Clone, Copy)]
pub struct Goal {
    pub lam: f64,
    pub tol: f64,
    /// The solver goes on towards this smaller gap while that is cheap.
    pub aim: f64,
}

impl Goal {
    pub fn is_met(self, outcome: Outcome, is_cheap: bool) -> bool {
        outcome.is_feasible() && outcome.gap <= if is_cheap { self.aim } else { self.tol }
    }

    /// The lam that the search and the lasso use. The gap is that of the true one.
    pub fn working_lam(self) -> f64 {
        self.lam.max(LEAST_LAM)
    }
}

impl Outcome {
    pub fn is_feasible(self) -> bool {
        self.violation.is_none_or(|violation| violation <= VIOLATION_TOL)
    }

    pub fn is_better(self, other: Self) -> bool {
        match (self.is_feasible(), other.is_feasible()) {
            (true, true) => self.objective < other.objective,
            _ => self.violation < other.violation,
        }
    }
}
