//! One fit from start to end: prepare the data, make the choices, solve, and report.

use std::ops::ControlFlow;
use std::time::Instant;

use radonfit_numerics::{Job, job};

use crate::inputs::{Prepared, prepare};
use crate::model::Model;
use crate::operator::Penalty;
use crate::report::Account;
use crate::select::bound::{expected_loss, reach_bound};
use crate::select::folds::cross_validate;
use crate::select::threshold::huber_threshold;
use crate::select::{self, Trial};
use crate::solver::{self, Settings, Solved, Solver};
use crate::{Choice, Dataset, Error, Lam, Loss, Options, Result, Scale, Watcher, kernel};

/// The most models on a path that chooses its own values of lam.
const LONGEST_PATH: i32 = 40;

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
    run(data, options, watcher, |task| task.fit())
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
    // Given values are in the units of the scaled inputs, as in a single fit.
    let scale = if lams.is_some() && options.scale == Scale::Auto {
        Scale::Standard
    } else {
        options.scale
    };
    run(data, &Options { lam: Lam::Auto, scale, ..options.clone() }, watcher, |task| {
        task.path(lams)
    })
}

fn run<T: Send>(
    data: &Dataset,
    given: &Options,
    watcher: &mut Watcher<'_>,
    work: impl FnOnce(Task) -> Result<T> + Send,
) -> Result<T> {
    given.check()?;
    let is_plain = given.p == 2.0 && given.loss == Loss::Squared && !data.has_bounds();
    if data.targets.len() > 1 && !is_plain {
        return Err(Error::Shape(format!(
            "only p = 2 with the squared loss and no bounds takes {} targets; fit each in turn",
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
    job::run(operations, given.n_threads, watcher, |job| {
        let start = Instant::now();
        job.stage("preparing the data");
        let loss = match &given.loss {
            loss if loss.interpolates() && given.lam == Lam::Fixed(0.0) => Loss::Squared,
            Loss::Huber(Choice::Auto) => {
                Loss::Huber(Choice::Fixed(huber_threshold(data, given, job)?))
            }
            loss => loss.clone(),
        };
        let mut options = Options { loss, ..given.clone() };
        let mut prepared = prepare(data, &options, job)?;
        // A given lam or length is in the units of the scaled inputs, so those must not change.
        let is_free =
            (options.scale, options.lam, options.length) == (Scale::Auto, Lam::Auto, Choice::Auto);
        if is_plain && is_free && kernel::prefers_equal_scales(&prepared, &options, job)? {
            options.scale = Scale::None;
            prepared = prepare(data, &options, job)?;
        }
        work(Task { given, options, prepared, start, job })
    })
}

struct Task<'a> {
    given: &'a Options,
    /// The same, with the loss and the scale settled.
    options: Options,
    prepared: Prepared,
    start: Instant,
    job: &'a Job,
}

/// What validation chose, or the user gave.
struct Chosen {
    penalty: Penalty,
    lam: f64,
    curve: Vec<Trial>,
    /// The error at that lam, and how it was found.
    validation: Option<(f64, String)>,
    progress: Progress,
}

enum Progress {
    /// Leave-one-out solves as it chooses.
    Solved(Box<Solved>),
    Ready(Box<dyn Solver>),
}

impl Task<'_> {
    fn choose(&self) -> Result<Chosen> {
        let Self { options, prepared, job, .. } = self;
        if options.p == 2.0 && prepared.sample.terms.is_none() {
            let (penalty, solved, curve) = kernel::fit(prepared, options, job)?;
            let lam = solved.lam;
            return Ok(Chosen {
                penalty,
                lam,
                curve,
                validation: None,
                progress: Progress::Solved(solved.into()),
            });
        }
        let (settings, penalty) =
            (Settings::new(options), select::penalty::choose(prepared, options, job)?);
        let mut solver =
            solver::new(&prepared.sample, &penalty, settings, options.lam == Lam::Auto, job)?;
        if let Some(lam) = prepared.given_lam(options, &penalty) {
            return Ok(Chosen {
                penalty,
                lam,
                curve: Vec::new(),
                validation: None,
                progress: Progress::Ready(solver),
            });
        }
        job.stage("choosing lam");
        let validated = cross_validate(&mut *solver, &prepared.sample, None, settings, job)?;
        validated.best.iter().for_each(|best| solver.learn_from(best));
        let validation = validated.best.map(|best| (best.error, best.method));
        Ok(Chosen {
            penalty,
            lam: validated.lam,
            curve: validated.curve,
            validation,
            progress: Progress::Ready(solver),
        })
    }

    fn solver(&self, penalty: &Penalty, progress: Progress) -> Result<Box<dyn Solver>> {
        match progress {
            Progress::Ready(solver) => Ok(solver),
            Progress::Solved(_) => solver::new(
                &self.prepared.sample,
                penalty,
                Settings::new(&self.options),
                false,
                self.job,
            ),
        }
    }

    fn account<'a>(&'a self, penalty: &'a Penalty) -> Account<'a> {
        Account { options: &self.options, prepared: &self.prepared, penalty }
    }

    fn fit(self) -> Result<Fit> {
        let Chosen { penalty, lam, curve, validation, progress } = self.choose()?;
        let solved = match (self.options.lam, progress) {
            (Lam::Auto | Lam::Fixed(_), Progress::Solved(solved)) => *solved,
            (Lam::Auto | Lam::Fixed(_), Progress::Ready(mut solver)) => {
                self.job.stage("solving");
                with_validation(solver.solve(lam, self.job)?, validation)
            }
            (_, progress) => {
                self.meet_bound(&penalty, &mut *self.solver(&penalty, progress)?, lam)?
            }
        };
        self.finish(self.options.lam, &penalty, solved, &curve)
    }

    /// Solves with the lam that a bound on the seminorm, or a level of noise, asks for.
    fn meet_bound(&self, penalty: &Penalty, solver: &mut dyn Solver, start: f64) -> Result<Solved> {
        self.job.stage("finding the lam that meets the bound");
        let (account, job) = (self.account(penalty), &self.job.silent());
        let closeness = if self.options.p == 2.0 { 1e-6 } else { 2e-3 };
        let (mut solved, ratio) = match self.options.lam {
            Lam::Noise(deviation) => {
                let expected = expected_loss(&self.options.loss, deviation);
                reach_bound(
                    solver,
                    start,
                    true,
                    closeness,
                    |solved| account.mean_loss(solved) / expected,
                    job,
                )?
            }
            Lam::Seminorm(bound) => reach_bound(
                solver,
                start,
                false,
                closeness,
                |solved| account.seminorm(solved) / bound,
                job,
            )?,
            Lam::Auto | Lam::Fixed(_) => (solver.solve(start, job)?, 1.0),
        };
        if ratio > 1.0 + closeness {
            return Err(Error::Inadmissible {
                subject: format!("lam = \"{}\"", self.options.lam),
                condition: format!("no fit stays within it; the nearest is {ratio:.3} times over"),
                remedy: "give a larger value: repeated points and bounds set a floor under it"
                    .into(),
            });
        } else if ratio < 0.95 {
            let note = format!(
                "The bound on lam is slack: the fit uses only {:.1}% of it.",
                100.0 * ratio
            );
            solved.report.notes.push(note);
        }
        Ok(solved)
    }

    fn path(self, lams: Option<&[f64]>) -> Result<Vec<Fit>> {
        let Chosen { penalty, lam: best, curve, validation, progress } = self.choose()?;
        let mut solver = self.solver(&penalty, progress)?;
        let account = self.account(&penalty);
        let mut lams: Vec<(f64, f64)> = match lams {
            Some(lams) => lams
                .iter()
                .map(|&lam| (self.prepared.sample_lam(lam, self.options.p, &penalty), lam))
                .collect(),
            None => {
                let (first, step) = (solver.first_lam(self.job)?, solver.step());
                let lams = (0..LONGEST_PATH).map(|index| first * step.powi(index));
                let lams = lams.take_while(|&lam| lam > best.min(first) * step.powf(3.5));
                lams.map(|lam| (lam, account.user_lam(lam))).collect()
            }
        };
        lams.sort_by(|a, b| b.0.total_cmp(&a.0));
        self.job.stage("following the path");
        let fit = |&(lam, user_lam): &(f64, f64)| {
            self.job.advance(1.0 / lams.len() as f64);
            let known = curve.iter().find(|trial| trial.lam == lam).zip(validation.clone());
            let solved = solver.solve(lam, &self.job.silent())?;
            let solved =
                with_validation(solved, known.map(|(trial, (_, method))| (trial.error, method)));
            self.finish(Lam::Fixed(user_lam), &penalty, solved, &[])
        };
        lams.iter().map(fit).collect()
    }

    fn finish(&self, lam: Lam, penalty: &Penalty, solved: Solved, curve: &[Trial]) -> Result<Fit> {
        let mut report = self.account(penalty).report(lam, &solved, curve);
        report.seconds = self.start.elapsed().as_secs_f64();
        if !(solved.function.polynomial.is_finite()
            && report.lam.is_finite()
            && report.objective.is_finite())
        {
            return Err(Error::Overflow);
        }
        let converged = report.converged;
        // With these options a model of the path can be fitted again.
        let scale = if lam == self.given.lam { self.given.scale } else { self.options.scale };
        let model = Model::new(
            Options { lam, scale, ..self.given.clone() },
            &self.prepared,
            solved.function,
            report,
        );
        Ok(if converged { Fit::Converged(model) } else { Fit::Unconverged(model) })
    }
}

fn with_validation(mut solved: Solved, validation: Option<(f64, String)>) -> Solved {
    if let Some((error, method)) = validation {
        (solved.validation, solved.report.validation) = (vec![error], Some(method));
    }
    solved
}
