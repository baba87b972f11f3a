//! Chooses how the columns are scaled: each by its spread, all alike, or as learned from the data.
//! The ways are compared by their leave-one-out errors on one pilot sample.

use std::sync::Arc;

use radonfit_numerics::Job;
use radonfit_numerics::dense::norm;
use radonfit_numerics::multipole::MAX_DIM;

use super::penalty::MARGIN;
use crate::inputs::{Prepared, Stretch, prepare};
use crate::kernel::Pilot;
use crate::learn::{FEWEST, Learner, is_one_block};
use crate::{Choice, Dataset, Lam, Options, Result, Scale};

/// Spreads that differ less make no difference, and those that differ more are in other units.
const RATIOS: std::ops::Range<f64> = 1.1..300.0;

/// Prepares the data, and returns the scale that it got.
pub fn prepare_scaled(data: &Dataset, options: &Options, job: &Job) -> Result<(Prepared, Scale)> {
    let standard = prepare(data, options, job)?;
    let columns = standard.inputs.axes().filter(|axes| !axes.is_empty()).count();

    // A given lam or length is in the units of the scaled inputs, so those must not change.
    let is_free =
        (options.p, options.lam, options.length) == (2.0, Lam::Auto, Choice::Auto) && columns > 1;
    let can_learn = standard.sample.len() >= FEWEST && columns > 0;
    let (scale, learner) = match options.scale {
        Scale::Learned | Scale::Warped if can_learn => (
            options.scale,
            Some(Learner::new(
                &standard,
                options.scale == Scale::Warped,
                options.random_state,
                job,
            )?),
        ),
        Scale::Auto if is_free => {
            compare(&standard, options, can_learn && options.operator == Choice::Auto, job)?
        }
        Scale::None => (Scale::None, None),
        _ => (Scale::Standard, None),
    };
    let prepared = match learner {
        Some(learner) => {
            let ((stretches, penalty), flattery) =
                (learner.outcome(&standard), learner.flattery(standard.sample.len(), job)?);
            let mut prepared = Prepared { suggested: Some(penalty), flattery, ..standard };
            Stretch::all(&stretches, Arc::make_mut(&mut prepared.sample.points));
            prepared.inputs.stretch(stretches);
            prepared
        }
        None if scale == Scale::None && options.scale == Scale::Auto => {
            prepare(data, &Options { scale, ..options.clone() }, job)?
        }
        None => standard,
    };
    Ok((prepared, scale))
}

/// If two or three columns may be coordinates in one unit, what gives them back their proportions.
fn equal_scales(standard: &Prepared) -> Option<Vec<Stretch>> {
    let spreads = standard.inputs.spreads().filter(|spreads| spreads.len() <= MAX_DIM)?;
    let shares: Vec<f64> = spreads.iter().map(|spread| spread / spreads[0]).collect();
    let [least, most] = radonfit_numerics::neighbours::extent(&shares);
    let unit = norm(&shares) / (shares.len() as f64).sqrt();
    RATIOS
        .contains(&(most / least))
        .then(|| shares.iter().map(|share| Stretch::Scale(share / unit)).collect())
}

fn compare(
    standard: &Prepared,
    options: &Options,
    may_learn: bool,
    job: &Job,
) -> Result<(Scale, Option<Learner>)> {
    let equal = equal_scales(standard);
    if equal.is_none() && !may_learn {
        return Ok((Scale::Standard, None));
    }
    let pilot = Pilot::new(standard, options, job)?;
    let (operator, error) = pilot.leader(job)?;
    // Factors on the errors. Coordinates keep their geometry unless the gain is clear. A table has
    // none to keep, and does better with warps unless it is smooth and nearly free of noise.
    let doubts: &[(Scale, f64)] = match standard.sample.points.dim() <= MAX_DIM {
        _ if !may_learn => &[],
        true if pilot.is_cut_out() => &[(Scale::Learned, 1.0 + MARGIN)],
        true => &[(Scale::Learned, 1.0 + MARGIN), (Scale::Warped, 1.0 + 3.0 * MARGIN)],
        false if operator.smoothness() >= 2.0 => {
            &[(Scale::Learned, 1.0), (Scale::Warped, 1.0 - 3.0 * MARGIN)]
        }
        false => &[(Scale::Warped, 1.0 - 3.0 * MARGIN)],
    };
    let mut rivals = Vec::from_iter(
        equal.map(|equal| (Scale::None, 1.0 + MARGIN / 3.0, equal, operator.clone())),
    );
    // One block of points gives a learner no work to share.
    let side_by_side = doubts.len() > 1 && is_one_block(standard.sample.len());
    let (outer, inner) =
        if side_by_side { (job.clone(), job.serial()) } else { (job.serial(), job.clone()) };
    job.stage("learning the scales");
    let learners = outer.map(doubts.iter(), |&(scale, _)| {
        Ok((scale, Learner::new(standard, scale == Scale::Warped, options.random_state, &inner)?))
    })?;
    let learners = learners.into_iter().collect::<Result<Vec<_>>>()?;
    for (&(scale, doubt), (_, learner)) in doubts.iter().zip(&learners) {
        let (stretches, suggested) = learner.outcome(standard);
        let penalties =
            [operator.clone()].into_iter().chain((!pilot.is_cut_out()).then_some(suggested));
        rivals.extend(penalties.map(|penalty| (scale, doubt, stretches.clone(), penalty)));
    }
    job.stage("choosing the scales");
    let errors = job.map(rivals.iter(), |(scale, doubt, stretches, penalty)| {
        Ok((doubt * pilot.error(stretches, penalty, &job.serial())?, *scale))
    })?;
    let errors = errors.into_iter().collect::<Result<Vec<_>>>()?;
    let (_, scale) = errors
        .into_iter()
        .fold((error, Scale::Standard), |best, next| if next.0 < best.0 { next } else { best });
    Ok((scale, learners.into_iter().find(|(own, _)| *own == scale).map(|(_, learner)| learner)))
}
