//! The part of a fit on centres that one machine does: the choices before the passes, and the model after them.

use std::time::Instant;

use radonfit_numerics::{Job, job};

use super::design::Design;
use super::newton::Newton;
use super::pass::Frame;
use super::{Pass, Sums, Survey, choose};
use crate::finish::finish;
use crate::inputs::Prepared;
use crate::operator::Penalty;
use crate::report::Account;
use crate::select::thinned;
use crate::solver::{Held, Solved};
use crate::task::settle;
use crate::{Error, Fit, Loss, Missing, Options, Report, Result, Solver, Watcher, kernel};

const DEFAULT_TOL: f64 = 1e-6;
/// The gap at which passes stop, under the squared loss and under others, unless tol is less.
const AIMS: [f64; 2] = [1e-14, 1e-8];
const MOST_HELD: usize = 8000;
/// Whitening all centres doubles the cost of the sums, which is nothing below this many operations.
const CHEAP: f64 = 2e10;

/// A fit that waits for sums over its rows.
pub struct Fitting {
    given: Options,
    /// The same, with the loss and the scale settled.
    options: Options,
    /// The survey's sample, and the places in it of the points that are held out.
    prepared: Prepared,
    held: Vec<usize>,
    penalty: Penalty,
    newton: Newton,
    /// The rows that the survey saw, those that have a weight, and whether the sample is all of them.
    rows: [u64; 2],
    is_whole: bool,
    centers: usize,
    start: Instant,
}

impl Fitting {
    /// Makes the choices, from the survey of all parts.
    pub fn new(survey: &Survey, options: &Options, watcher: &mut Watcher<'_>) -> Result<Self> {
        job::run(f64::MAX, options.n_threads, watcher, |job| Self::on(survey, options, job))
    }

    /// The pass over all parts that comes next, until none does.
    pub fn pass(&self) -> Option<Pass> {
        self.newton.pass()
    }

    /// Takes the sums of that pass.
    pub fn absorb(&mut self, sums: Sums, watcher: &mut Watcher<'_>) -> Result<()> {
        job::run(f64::MAX, self.options.n_threads, watcher, |job| self.absorb_on(sums, job))
    }

    /// The model, once no pass is left.
    pub fn finish(self, watcher: &mut Watcher<'_>) -> Result<Fit> {
        job::run(f64::MAX, self.options.n_threads, watcher, |job| self.finish_on(job))
    }

    pub(super) fn on(survey: &Survey, given: &Options, job: &Job) -> Result<Self> {
        let (start, data) = (Instant::now(), survey.sample()?);
        given.check().and(super::check(given))?;
        let classes = data
            .classes
            .as_ref()
            .map(|(own, _)| survey.class_weights(given, own).map(|factors| (own.clone(), factors)))
            .transpose()?;
        if classes.is_none() && data.targets.len() > 1 && given.loss != Loss::Squared {
            return Err(Error::bad_option(
                "loss",
                given.loss.to_string(),
                "squared for several targets",
            ));
        }
        let options = classes
            .as_ref()
            .map_or_else(|| given.clone(), |(own, factors)| Survey::weighted(given, own, factors));
        // The survey knows where a missing cell is in the table.
        let missing = if given.missing == Missing::Error { Missing::Drop } else { given.missing };
        survey.check(given.missing, |index| {
            crate::inputs::is_identifier(
                &data.inputs.columns()[index],
                &(0..data.inputs.rows()).collect::<Vec<_>>(),
            )
        })?;
        let (options, mut prepared) =
            settle(&data, &Options { missing, solver: Solver::Centers, ..options }, job)?;
        let sample = &prepared.sample;
        let systems = if options.loss == Loss::Squared { 1 } else { sample.values.ncols() };
        let count = choose::count(&options, sample.len(), systems)?;
        let (penalty, guess) = kernel::choose_penalty(&prepared, &options, job)?;
        let lam = prepared.given_lam(&options, &penalty);

        job.stage("placing the centers");
        let centers = choose::place(&prepared, &penalty, count, &options, job)?;
        let count = centers.len();
        let is_cheap = survey.weighted_rows() as f64 * (count as f64).powi(2) < CHEAP;
        let (design, seminorm, note) =
            Design::new(centers, &penalty, is_cheap || lam == Some(0.0), job)?;

        prepared.notes.extend(note);
        let sample = &prepared.sample;
        let frame = Frame {
            design,
            inputs: prepared.inputs.clone(),
            targets: prepared.targets.clone(),
            classes,
            loss: options.loss.clone(),
            weight_unit: prepared.weight_unit,
            slope_unit: sample.terms.as_ref().map_or(1.0, |terms| terms.slope_unit),
        };
        let wanted = (survey.weighted_rows() as usize / 6)
            .min(sample.len() / 3)
            .min(if lam.is_some() { MOST_HELD / 4 } else { MOST_HELD });
        let held = thinned(sample.len(), wanted, options.random_state.wrapping_add(2));
        let mut newton =
            Newton::new(frame, seminorm, sample.select(&held), lam.unwrap_or(guess), lam.is_none());
        if options.loss != Loss::Squared && !survey.is_whole() {
            job.stage("starting on the sample");
            newton.restart(1e-3);
            while let Some(pass) = newton.pass() {
                newton.absorb(pass.of_sample(sample, &job.silent())?, &job.silent())?;
            }
        }
        newton.restart(
            AIMS[usize::from(options.loss != Loss::Squared)]
                .min(options.tol.unwrap_or(DEFAULT_TOL)),
        );
        let (rows, is_whole) = ([survey.rows(), survey.weighted_rows()], survey.is_whole());
        Ok(Self {
            given: given.clone(),
            options,
            prepared,
            held,
            penalty,
            newton,
            rows,
            is_whole,
            centers: count,
            start,
        })
    }

    pub(super) fn absorb_on(&mut self, sums: Sums, job: &Job) -> Result<()> {
        self.newton.absorb(sums, job)
    }

    pub(super) fn finish_on(mut self, job: &Job) -> Result<Fit> {
        let (newton, sample) = (&mut self.newton, &self.prepared.sample);
        if newton.pass().is_some() {
            return Err(Error::Unavailable(
                "the fit still asks for a pass; give it those sums first",
            ));
        }
        let function = newton.frame.design.function(newton.coefficients.as_ref());
        let residuals = sample.residuals(&function.values(&sample.points, job)?);
        let is_exact = self.is_whole && self.centers == sample.len();
        let report = Report {
            solver: "centers".into(),
            centers: (!is_exact).then_some(self.centers),
            iterations: newton.passes,
            validation: newton.predictions.as_ref().map(|_| format!("{} points held out", self.held.len())),
            notes: Vec::from_iter((!is_exact).then(|| {
                format!("The model is an approximation on {} centers. A larger n_centers comes nearer to the exact one.", self.centers)
            })),
            ..Report::of_gap(newton.gap, None, self.options.tol.unwrap_or(DEFAULT_TOL))
        };
        let mut solved = Solved::new(
            newton.lam,
            function,
            residuals,
            newton.costs(&newton.coefficients),
            report,
        );
        solved.held =
            newton.predictions.take().map(|predictions| Held { points: self.held, predictions });
        let (sums, prepared, [all, weighted]) = (&newton.sums, &mut self.prepared, self.rows);
        solved.totals = (!self.is_whole).then(|| (sums.losses.clone(), sums.weight));
        // The sample's counts of rows would mislead.
        prepared.rows = sums.rows as usize;
        let was_imputed = self.options.missing == Missing::Impute;
        prepared.counts = Vec::from_iter(
            was_imputed.then(|| "Missing inputs were imputed from a sample of the rows.".into()),
        );
        let left_out = [
            (all - weighted, "of weight zero"),
            (weighted.saturating_sub(sums.rows), "with missing values or classes of weight zero"),
        ];
        prepared.counts.extend(
            left_out
                .into_iter()
                .filter(|(count, _)| *count > 0)
                .map(|(count, why)| format!("Rows {why} were left out: {count}.")),
        );
        finish(
            &Account { options: &self.options, prepared: &self.prepared, penalty: &self.penalty },
            self.given,
            solved,
            &self.newton.curve,
            self.start,
            job,
        )
    }
}
