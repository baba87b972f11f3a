//! Whether two or three columns are coordinates in one unit, and so do best with one scale.

use radonfit_numerics::Job;
use radonfit_numerics::dense::norm;

use super::choose_lam::try_pilot;
use super::setting::Setting;
use crate::inputs::Prepared;
use crate::select::best;
use crate::select::penalty::{MARGIN, candidates};
use crate::{Options, Result};

/// Spreads that differ less make no difference, and those that differ more are in other units.
const RATIOS: std::ops::Range<f64> = 1.1..300.0;

/// Compares the standardised columns of `prepared` with the same in the user's proportions.
pub fn prefers_equal_scales(prepared: &Prepared, options: &Options, job: &Job) -> Result<bool> {
    let Some(spreads) =
        prepared.inputs.spreads().filter(|spreads| (2..=3).contains(&spreads.len()))
    else {
        return Ok(false);
    };
    let ratio = spreads.iter().copied().fold(0.0, f64::max)
        / spreads.iter().copied().fold(f64::MAX, f64::min);
    if !RATIOS.contains(&ratio) {
        return Ok(false);
    }
    job.stage("choosing the scales");
    let setting = Setting::new(prepared, options, job)?;
    let (standard, penalties) = (
        prepared.sample.select(&setting.pilot()),
        candidates(prepared, options, setting.pilot_len())?,
    );
    let shares: Vec<f64> = spreads.iter().map(|spread| spread / spreads[0]).collect();
    let (mut equal, unit) = (standard.clone(), norm(&shares) / (shares.len() as f64).sqrt());
    for i in 0..equal.len() {
        std::sync::Arc::make_mut(&mut equal.points)
            .point_mut(i)
            .iter_mut()
            .zip(&shares)
            .for_each(|(x, share)| *x *= share / unit);
    }
    let errors = job.map([standard, equal].into_iter(), |pilot| -> Result<f64> {
        let problem = setting.problem(&pilot, penalties.first(), &job.serial())?;
        Ok(best(&try_pilot(&setting, &problem, &job.serial())?)
            .map_or(f64::INFINITY, |trial| trial.error))
    })?;
    let errors = errors.into_iter().collect::<Result<Vec<f64>>>()?;
    Ok(errors[1] * (1.0 + MARGIN / 3.0) < errors[0])
}
