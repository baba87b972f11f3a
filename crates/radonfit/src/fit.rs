//! The entry points of a fit.

use std::ops::ControlFlow;

use radonfit_numerics::{Job, job};

use crate::inputs::needs_terms;
use crate::solver::takes_all_targets;
use crate::task::{Task, is_plain};
use crate::{Choice, Dataset, Error, Lam, Model, Options, Result, Scale, Watcher, centers};

/// A fitted model, and whether its solver reached the tolerance.
#[derive(Clone, Debug)]
#[must_use]
pub enum Fit {
    /// The model solves the problem to the tolerance.
    Converged(Model),
    /// The best model that was found. [`crate::Report::shortfall`] says how far off it is.
    Unconverged(Model),
}

impl Fit {
    /// The model, or an error if it missed the tolerance.
    pub fn converged(self) -> Result<Model> {
        let model = self.into_model();
        model.report().shortfall().map_or(Ok(model), |text| Err(Error::NotConverged(text)))
    }

    /// The model, whether or not it reached the tolerance.
    pub fn into_model(self) -> Model {
        let (Self::Converged(model) | Self::Unconverged(model)) = self;
        model
    }
}

/// Fits a model.
pub fn fit(data: &Dataset, options: &Options) -> Result<Fit> {
    fit_watched(data, options, &mut |_| ControlFlow::Continue(()))
}

/// Fits a model, and reports to `watcher` on this thread meanwhile. The watcher can interrupt it.
pub fn fit_watched(data: &Dataset, options: &Options, watcher: &mut Watcher<'_>) -> Result<Fit> {
    let may_stand_in = centers::may_stand_in(options) && !data.has_bounds();
    run(data, options, watcher, |job| {
        if centers::are_asked_for(options) || (may_stand_in && centers::is_too_large(data)) {
            return centers::fit(data, options, job);
        }
        match Task::new(data, options, job).and_then(Task::fit) {
            Err(refusal @ Error::TooLarge { .. }) if may_stand_in => {
                centers::fit(data, options, job).map_err(|own| {
                    if matches!(own, Error::TooLarge { .. }) { refusal } else { own }
                })
            }
            outcome => outcome,
        }
    })
}

/// Fits a model for each of `lams`, from the largest down, each starting from the one before.
///
/// With none given, the path runs from the polynomial to well below the lam that validation would
/// choose. The operator and the length are chosen once, and `options.lam` is not used.
pub fn fit_path(data: &Dataset, options: &Options, lams: Option<&[f64]>) -> Result<Vec<Fit>> {
    fit_path_watched(data, options, lams, &mut |_| ControlFlow::Continue(()))
}

/// [`fit_path`] with a watcher, as in [`fit_watched`].
pub fn fit_path_watched(
    data: &Dataset,
    options: &Options,
    lams: Option<&[f64]>,
    watcher: &mut Watcher<'_>,
) -> Result<Vec<Fit>> {
    if let Some(bad) = lams.into_iter().flatten().find(|lam| !(**lam > 0.0 && lam.is_finite())) {
        return Err(Error::bad_option("a lam of the path", bad, "finite and above 0"));
    }
    if options.max_neurons.is_some() {
        return Err(Error::bad_option(
            "max_neurons",
            "given",
            "left out of a path, which holds minimisers",
        ));
    }
    if centers::are_asked_for(options) {
        return Err(Error::bad_option("solver", "centers", "an exact one for a path"));
    }
    // Given values are in the units of the scaled inputs, as in a single fit.
    let scale = if lams.is_some() && options.scale == Scale::Auto {
        Scale::Standard
    } else {
        options.scale
    };
    let options = Options { lam: Lam::Auto, scale, ..options.clone() };
    run(data, &options, watcher, |job| Task::new(data, &options, job)?.path(lams))
}

fn run<T: Send>(
    data: &Dataset,
    given: &Options,
    watcher: &mut Watcher<'_>,
    work: impl FnOnce(&Job) -> Result<T> + Send,
) -> Result<T> {
    given.check()?;
    let is_plain = is_plain(data, given);
    let is_separate =
        data.targets.len() > 1 && !takes_all_targets(given.p, needs_terms(data, given));
    if is_separate && given.max_neurons.is_some() {
        return Err(Error::bad_option(
            "loss",
            given.loss.to_string(),
            "squared to prune the neurons of several targets or classes",
        ));
    } else if is_separate && data.classes.is_none() {
        return Err(Error::Shape(format!(
            "{} targets need p = 2 or p = 1 (with lam above 0), the squared loss and no bounds; fit each in turn",
            data.targets.len()
        )));
    }
    let (rows, columns) = (data.inputs.rows() as f64, data.inputs.columns().len() as f64);
    let is_given = matches!((&given.operator, given.lam), (Choice::Fixed(o), Lam::Fixed(_)) if !o.has_length());
    let width = rows / 3.0 + columns + data.targets.len() as f64;
    let operations = (rows + columns) * rows * width;
    let operations = if !is_plain {
        f64::MAX
    } else if is_given {
        operations
    } else {
        1000.0 * operations
    };
    job::run(operations, given.n_threads, watcher, work)
}
