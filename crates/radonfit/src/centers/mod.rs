//! `p = 2` on a set of centres, from sums that add across the parts of a table.
//!
//! The model is a polynomial plus a kernel at each of `m` centres, with the penalty of the exact problem.
//! Whoever holds the parts, in memory, in files or on a cluster, drives the same three steps:
//!
//! 1. A [`Survey`] of the parts draws a sample, on which the scales, the operator and the centres are chosen.
//! 2. Each [`Pass`] that the [`Fitting`] asks for turns a part into [`Sums`]. The first takes `m²` operations
//!    a row, for the normal equations. The next take `m`, and check and refine their solution.
//! 3. The fitting chooses lam on rows of the sample, whose share it takes out of the sums.
//!
//! ```
//! use radonfit::centers::{Fitting, Survey};
//! use radonfit::{Column, Dataset, Options, Table};
//!
//! let part = |start: i32| {
//!     let x: Vec<f64> = (start..start + 500).map(|i| f64::from(i) / 200.0).collect();
//!     Dataset::new(Table::from_rows(&x, 1)?, vec![Column::numbers("y", x.iter().map(|x| x.sin()).collect())])
//! };
//! let (parts, options) = ([part(0)?, part(500)?], Options { n_centers: Some(50), ..Options::default() });
//! let watcher = &mut |_| std::ops::ControlFlow::Continue(());
//!
//! let mut survey = Survey::of(&parts[0], &options, "the first part")?;
//! survey.merge(Survey::of(&parts[1], &options, "the second")?)?;
//! let mut fitting = Fitting::new(&survey, &options, watcher)?;
//! while let Some(pass) = fitting.pass() {
//!     let mut sums = pass.start();
//!     parts.iter().try_for_each(|part| pass.add(part, &mut sums, None, watcher))?;
//!     fitting.absorb(sums, watcher)?;
//! }
//! assert!(fitting.finish(watcher)?.converged()?.report().validation_error[0] < 1e-3);
//! # Ok::<(), radonfit::Error>(())
//! ```
//!
//! Reference: Rudi, Camoriano and Rosasco, *Less is more: Nyström computational regularization* (2015).

mod choose;
mod design;
mod fitting;
mod newton;
mod pass;
mod survey;

use radonfit_numerics::Job;
use radonfit_numerics::multipole::MAX_DIM;

pub use fitting::Fitting;
pub use pass::{Pass, Sums};
pub use survey::Survey;

use crate::{Dataset, Error, Fit, Lam, Loss, Options, Result, Solver};

/// With more features than multipole sums take, the exact solvers need many minutes beyond this.
const MOST_EXACT: usize = 100_000;

/// Fails unless centres can solve the problem that these options pose.
pub fn check(options: &Options) -> Result<()> {
    let refusal = |option, value: String, expected: &str| {
        Err(Error::bad_option(option, value, format!("{expected} for a fit on centers")))
    };
    let is_smooth =
        matches!(options.loss, Loss::Squared | Loss::Huber(_) | Loss::Logistic | Loss::Poisson);
    match options.lam {
        _ if options.p != 2.0 => refusal("p", options.p.to_string(), "2"),
        _ if !is_smooth => {
            refusal("loss", options.loss.to_string(), "squared, huber, logistic or poisson")
        }
        _ if ![Solver::Auto, Solver::Centers].contains(&options.solver) => {
            refusal("solver", options.solver.to_string(), "centers or auto")
        }
        Lam::Noise(_) | Lam::Seminorm(_) => {
            refusal("lam", options.lam.to_string(), "auto or a number")
        }
        _ => Ok(()),
    }
}

/// Whether the options ask for centres.
pub fn are_asked_for(options: &Options) -> bool {
    options.solver == Solver::Centers || options.n_centers.is_some()
}

/// Whether `solver = auto` may move to centres. It never does where the user asked to interpolate.
pub fn may_stand_in(options: &Options) -> bool {
    check(options).is_ok() && options.lam != Lam::Fixed(0.0)
}

/// Whether the exact solvers would take too long.
pub(crate) fn is_too_large(data: &Dataset) -> bool {
    let varies = |values: &[f64]| values.iter().any(|&value| value != values[0]);
    // Text that identifies the rows is left out.
    let width = |column: &crate::Column| match column.levels().len() {
        0 => usize::from(varies(&column.values)),
        levels => {
            if 2 * levels > column.rows() {
                0
            } else {
                levels
            }
        }
    };
    let has_many_points = || {
        let mut points = foldhash::HashSet::default();
        survey::keys(data.inputs.columns().iter().filter(|column| width(column) > 0), 0)
            .into_iter()
            .any(|key| points.insert(key) && points.len() > MOST_EXACT)
    };
    data.inputs.rows() > MOST_EXACT
        && data.inputs.columns().iter().map(width).sum::<usize>() > MAX_DIM
        && has_many_points()
}

/// Fits a table that is in memory.
pub(crate) fn fit(data: &Dataset, options: &Options, job: &Job) -> Result<Fit> {
    job.stage("drawing a sample");
    let mut fitting = Fitting::on(&Survey::of(data, options, "")?, options, job)?;
    while let Some(pass) = fitting.pass() {
        job.stage(pass.stage());
        let mut sums = pass.start();
        pass.add_on(data, &mut sums, job)?;
        fitting.absorb_on(sums, job)?;
    }
    fitting.finish_on(job)
}
