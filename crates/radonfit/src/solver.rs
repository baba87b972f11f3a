//! What the three solvers have in common, so that choices are made once for all of them.

use faer::Mat;
use radonfit_numerics::Job;
use radonfit_numerics::dense::select_rows;

use crate::budget::Budget;
use crate::inputs::{Rows, Sample};
use crate::kernel::Posterior;
use crate::model::Function;
use crate::operator::Penalty;
use crate::select::folds::Best;
use crate::select::scattered;
use crate::separate::Separate;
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

/// Whether one solver takes several targets at once.
pub fn takes_all_targets(p: f64, has_terms: bool) -> bool {
    !has_terms && [1.0, 2.0].contains(&p)
}

/// `is_automatic` says that lam is left to validation, so the solver may guard the polynomial too.
pub fn new(
    sample: &Sample,
    penalty: &Penalty,
    settings: Settings,
    is_automatic: bool,
    job: &Job,
) -> Result<Box<dyn Solver>> {
    let outputs = sample.values.ncols();
    if outputs > 1 && !takes_all_targets(settings.p, sample.terms.is_some()) {
        let solvers =
            (0..outputs).map(|k| new(&sample.target(k), penalty, settings, is_automatic, job));
        return Ok(Box::new(Separate(solvers.collect::<Result<_>>()?)));
    }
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
    /// The points that were left out, if any, and the folds that predicted them.
    pub held: Option<Held>,
    pub folds: Option<Best>,
    pub posterior: Option<Posterior>,
    /// If the sample stands for a larger table: each target's loss on all of it, and its weight.
    pub totals: Option<(Vec<f64>, f64)>,
    /// The entries that only the solver knows.
    pub report: Report,
}

/// Points in ascending order, each with a row of predictions from a fit that did not see it.
pub struct Held {
    pub points: Vec<usize>,
    pub predictions: Mat<f64>,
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
        Self {
            lam,
            function,
            residuals,
            cost,
            held: None,
            folds: None,
            posterior: None,
            totals: None,
            report,
        }
    }

    /// The function's values at the points of its sample.
    pub fn fitted(&self, sample: &Sample) -> Mat<f64> {
        &sample.values - &self.residuals
    }

    /// For each target, the loss of those.
    pub fn losses(&self, sample: &Sample) -> Vec<f64> {
        sample.totals(&self.fitted(sample))
    }

    pub fn validated(mut self, best: Option<Best>) -> Self {
        if let Some(Best { folds, method, .. }) = &best {
            let entries = folds.iter().flat_map(|fold| {
                fold.held.iter().enumerate().map(move |(row, &point)| (point, (fold, row)))
            });
            self.held = Held::new(entries.collect(), self.cost.len(), |_, (fold, row), k| {
                fold.predictions[k * fold.held.len() + row]
            });
            self.report.validation = Some(method.clone());
        }
        Self { folds: best, ..self }
    }
}

impl Held {
    /// From points in any order, each with what `prediction` needs beside it and the target.
    pub fn new<T: Copy>(
        mut entries: Vec<(usize, T)>,
        outputs: usize,
        prediction: impl Fn(usize, T, usize) -> f64,
    ) -> Option<Self> {
        entries.sort_unstable_by_key(|(point, _)| *point);
        let predictions =
            Mat::from_fn(entries.len(), outputs, |i, k| prediction(entries[i].0, entries[i].1, k));
        (!entries.is_empty()).then(|| Self {
            points: entries.into_iter().map(|(point, _)| point).collect(),
            predictions,
        })
    }

    /// The mean loss for each target.
    pub fn errors(&self, sample: &Sample) -> Vec<f64> {
        let part = sample.select(&self.points);
        let weight: f64 = part.weights.iter().sum();
        part.totals(&self.predictions).into_iter().map(|total| total / weight).collect()
    }

    pub fn thinned(self, most: usize) -> Self {
        let kept = scattered(self.points.len(), most, 0);
        Self {
            points: kept.iter().map(|&i| self.points[i]).collect(),
            predictions: select_rows(self.predictions.as_ref(), &kept),
        }
    }

    /// Pairs of a row of these points, and the place of its point.
    pub fn rows(&self, rows: &Rows) -> impl Iterator<Item = (usize, usize)> {
        self.points.iter().enumerate().flat_map(move |(place, &point)| {
            let first = rows.points.partition_point(|&own| own < point);
            (first..rows.points.len())
                .take_while(move |&row| rows.points[row] == point)
                .map(move |row| (row, place))
        })
    }
}
