//! What the three solvers have in common, so that choices are made once for all of them.

use faer::Mat;
use radonfit_numerics::Job;

use crate::budget::Budget;
use crate::inputs::Sample;
use crate::model::Function;
use crate::operator::Penalty;
use crate::select::folds::Best;
use crate::{Choice, Options, Report, Result, kernel, network, ridges};

/// Solves one penalty on one sample, for any lam. Each call starts from the one before.
/// Everything is in the units of the sample.
pub trait Solver: Send {
    /// A lam at which the model is hardly more than its polynomial.
    fn first_lam(&mut self, job: &Job) -> Result<f64>;

    /// The factor from one lam of a path to the next.
    fn step(&self) -> f64;

    /// A solver of the same problem on a part of its sample.
    fn on_part(&self, part: &Sample, seed: u64, job: &Job) -> Result<Box<dyn Solver>>;

    /// Takes note of how the folds did at the lam that comes next.
    fn learn_from(&mut self, _best: &Best, _job: &Job) -> Result<()> {
        Ok(())
    }

    /// Whether a solution on fewer points is a good start.
    fn starts_from_samples(&self) -> bool {
        false
    }

    /// Solves well enough to validate a positive `lam` near the one before.
    fn follow(&mut self, lam: f64, job: &Job) -> Result<Function>;

    /// The same for a lam with none before it.
    fn approach(&mut self, lam: f64, job: &Job) -> Result<Function> {
        self.follow(lam, job)
    }

    /// Solves to the tolerance.
    fn solve(&mut self, lam: f64, job: &Job) -> Result<Solved>;

    /// A model of at most this many neurons in place of `minimiser`.
    fn prune(&self, _most: Choice<usize>, minimiser: Solved, _job: &Job) -> Result<Solved> {
        Ok(minimiser)
    }
}

/// The options that solvers read.
#[derive(Clone, Copy)]
pub struct Settings {
    pub p: f64,
    pub tol: Option<f64>,
    pub max_nodes: Option<u64>,
    pub seed: u64,
    pub budget: Budget,
    pub method: crate::Solver,
    /// Whether the problem only has to precondition another.
    pub is_rough: bool,
}

impl Settings {
    pub fn new(options: &Options) -> Self {
        Self {
            p: options.p,
            tol: options.tol,
            max_nodes: options.max_nodes,
            seed: options.random_state,
            budget: Budget(options.memory_limit),
            method: options.solver,
            is_rough: false,
        }
    }
}

/// `is_automatic` says that lam is left to validation, so the solver may guard the polynomial too.
pub fn new(
    sample: &Sample,
    penalty: &Penalty,
    settings: Settings,
    is_automatic: bool,
    job: &Job,
) -> Result<Box<dyn Solver>> {
    Ok(match settings.p {
        2.0 => Box::new(kernel::KernelSolver::new(sample, penalty, settings, job)?),
        1.0 => Box::new(network::NetworkSolver::new(sample, penalty, settings, is_automatic, job)?),
        _ => Box::new(ridges::RidgeSolver::new(sample, penalty, settings, job)?),
    })
}

/// The solution at one lam.
pub struct Solved {
    pub lam: f64,
    pub function: Function,
    /// The sample's values less the function's: a column for each target.
    pub residuals: Mat<f64>,
    /// For each target, `‖L_R f‖_p^p`.
    pub cost: Vec<f64>,
    /// For each target, the mean loss on points left out. Empty if none were.
    pub validation: Vec<f64>,
    /// The folds behind it, if it comes from any.
    pub held_out: Option<Best>,
    /// The entries that only the solver knows.
    pub report: Report,
}

impl Solved {
    /// A solution with no validation.
    pub fn new(
        lam: f64,
        function: Function,
        residuals: Mat<f64>,
        cost: Vec<f64>,
        report: Report,
    ) -> Self {
        Self { lam, function, residuals, cost, validation: Vec::new(), held_out: None, report }
    }

    pub fn validated(mut self, best: Option<Best>, sample: &Sample) -> Self {
        if let Some(best) = best {
            (self.validation, self.report.validation) =
                (best.errors(sample), Some(best.method.clone()));
            self.held_out = Some(best);
        }
        self
    }
}
