//! From a solution to a model: its report, and what held-out points say about its predictions.

use std::time::Instant;

use radonfit_numerics::Job;
use radonfit_numerics::neighbours::extent;

use crate::classes::Scores;
use crate::inputs::Prepared;
use crate::model::{Band, Miss, Model, Parts};
use crate::report::{Account, importance};
use crate::select::Trial;
use crate::solver::{Held, Solved};
use crate::{Clamp, Error, Fit, Lam, Loss, Options, Result};

/// More held-out points would only cost time.
const MOST_HELD: usize = 20_000;

/// `given` are the options with which the model could be fitted again.
pub fn finish(
    account: &Account,
    given: Options,
    mut solved: Solved,
    curve: &[Trial],
    start: Instant,
    job: &Job,
) -> Result<Fit> {
    let Account { options, prepared, .. } = *account;
    if let (Some(held), Some(flattery)) = (&mut solved.held, &prepared.flattery) {
        held.predictions -= radonfit_numerics::dense::select_rows(flattery.as_ref(), &held.points);
        solved
            .report
            .validation
            .iter_mut()
            .for_each(|method| method.push_str(", with the scales learned again"));
    }
    let mut report = account.report(given.lam, &solved, curve);
    if !(solved.function.polynomial.is_finite()
        && report.lam.is_finite()
        && report.objective.is_finite())
    {
        return Err(Error::Overflow);
    }
    // It would take a large share of the time of one linear system.
    if report.residual.is_none() || !matches!(given.lam, Lam::Fixed(_)) {
        report.importance = importance(prepared, &solved.function, options.random_state, job)?;
    }
    let held = solved.held.take().map(|held| held.thinned(MOST_HELD));
    let (mut targets, mut bands) = (prepared.targets.clone(), Vec::new());
    if let Some(classes) = &prepared.classes {
        let fitted = Held {
            points: (0..prepared.sample.len()).collect(),
            predictions: solved.fitted(&prepared.sample),
        };
        let training = Scores::new(prepared, &options.loss, &fitted);
        let mut judged = Scores::new(prepared, &options.loss, held.as_ref().unwrap_or(&fitted));
        let calibration = judged.calibration()?;
        targets = judged.scalings(&calibration);
        (report.targets, report.classes) = (vec![classes.name.clone()], classes.labels.clone());
        (report.spread, report.training_error) =
            (vec![training.entropy()], vec![training.log_loss_and_accuracy(&calibration)[0]]);
        let [log_loss, accuracy] = judged.log_loss_and_accuracy(&calibration);
        match held {
            Some(_) => {
                (report.validation_error, report.validation_accuracy) =
                    (vec![log_loss], Some(accuracy))
            }
            None => report
                .notes
                .push("No points were held out, so the probabilities may be too sure.".into()),
        }
    } else if let Some(held) = held {
        bands =
            (0..targets.len()).map(|target| band(prepared, &options.loss, &held, target)).collect();
    }
    let limit = |clamp, target| match clamp {
        Clamp::Data => extent(prepared.distinct_rows.values.col_as_slice(target)),
        Clamp::Between(least, most) => [least, most],
    };
    report.seconds = start.elapsed().as_secs_f64();
    let converged = report.converged;
    let model = Model::new(Parts {
        limits: (0..targets.len())
            .filter_map(|target| Some(limit(options.clamp?, target)))
            .collect(),
        options: given,
        report,
        inputs: prepared.inputs.clone(),
        targets,
        polynomial: solved.function.polynomial,
        remainder: solved.function.remainder,
        classes: prepared.classes.clone(),
        bands,
        posterior: solved.posterior,
        spacing: Default::default(),
    });
    Ok(if converged { Fit::Converged(model) } else { Fit::Unconverged(model) })
}

fn band(prepared: &Prepared, loss: &Loss, held: &Held, target: usize) -> Band {
    let (rows, scaling) = (&prepared.distinct_rows, prepared.targets[target]);
    let miss = |(row, place)| {
        let prediction =
            loss.predict(scaling.center + scaling.unit * held.predictions[(place, target)])[0];
        Miss {
            prediction,
            residual: rows.values[(row, target)] - prediction,
            weight: rows.weights[row],
        }
    };
    Band::new(held.rows(rows).map(miss).collect())
}
