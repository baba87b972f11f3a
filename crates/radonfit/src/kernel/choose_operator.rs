//! Chooses the operator or its length by leave-one-out on a pilot sample, and checks the choice at
//! full size.

use radonfit_numerics::Job;

use super::choose_lam::{self, Chosen};
use super::method::Kind;
use super::setting::Setting;
use crate::operator::Penalty;
use crate::select::penalty::{Candidates, MARGIN, candidates};
use crate::select::{Trial, best};
use crate::{Lam, Result};

/// The lengths to compare, as powers of 2 times the usual one.
const OCTAVES: [i32; 9] = [0, -1, 1, -2, 2, -3, 3, -4, -5];

/// A penalty, and how it did on the pilot sample.
struct Candidate {
    penalty: Penalty,
    trials: Vec<Trial>,
    /// The least error; infinite if it is not known, or the operator is not to be trusted.
    error: f64,
}

impl Candidate {
    /// It rises towards the candidates that gain from denser points: higher orders, shorter lengths.
    fn appetite(&self) -> f64 {
        self.penalty.operator.order() - self.penalty.length.ln()
    }
}

pub fn choose(setting: &Setting, job: &Job) -> Result<Chosen> {
    let solve = |candidate: &Candidate| {
        choose_lam::solve(setting, &candidate.penalty, &candidate.trials, job)
    };
    let candidates = rank(setting, job)?;
    let mut leader = &candidates[0];
    let mut chosen = solve(leader)?;
    // A candidate that cannot reach the tolerance at full size gives way to the next.
    for candidate in &candidates[1..] {
        if chosen.solution.residual > setting.tol {
            let other = solve(candidate)?;
            if other.solution.residual < chosen.solution.residual {
                (leader, chosen) = (candidate, other);
            }
        }
    }

    // A pilot that did far worse than the whole sample was too sparse to show what suits it.
    let error = |chosen: &Chosen| best(&chosen.curve).map_or(f64::INFINITY, |trial| trial.error);
    while setting.kind != Kind::Iterative && error(&chosen) < 0.5 * leader.error {
        let further =
            candidates.iter().filter(|c| c.appetite() > leader.appetite() && c.error.is_finite());
        let Some(candidate) = further.min_by(|a, b| a.appetite().total_cmp(&b.appetite())) else {
            break;
        };
        let other = solve(candidate)?;
        if (1.0 + MARGIN) * error(&other) >= error(&chosen) {
            break;
        }
        (leader, chosen) = (candidate, other);
    }
    Ok(chosen)
}

/// The candidates from best to worst.
fn rank(setting: &Setting, job: &Job) -> Result<Vec<Candidate>> {
    // Across points this near to a plane, an unpenalised slope would be fitted to rounding.
    const THIN: f64 = 1e-3;
    let Setting { prepared, options, .. } = setting;
    let (penalties, margin) = match candidates(prepared, options, setting.pilot_len())? {
        Candidates::Operators(all) => (all, MARGIN),
        Candidates::Lengths(usual) => (
            OCTAVES.map(|octave| usual.with_length(usual.length * 2f64.powi(octave))).to_vec(),
            MARGIN / 10.0,
        ),
    };
    let is_whole = setting.pilot_len() == prepared.sample.len();
    if let [penalty] = &penalties[..]
        && (matches!(options.lam, Lam::Fixed(_)) || is_whole || setting.kind == Kind::Line)
    {
        return Ok(vec![Candidate {
            penalty: penalty.clone(),
            trials: Vec::new(),
            error: f64::INFINITY,
        }]);
    }

    job.stage("trying a sample");
    let pilot = prepared.sample.select(&setting.pilot());
    let inner = if penalties.len() > 1 { job.serial() } else { job.silent() };
    let results = job.map(penalties.iter().enumerate(), |(position, penalty)| {
        let problem = setting.problem(&pilot, penalty, &inner)?;
        let trials = choose_lam::try_pilot(setting, &problem, &inner)?;
        job.advance(1.0 / penalties.len() as f64);
        let least = best(&trials)
            .filter(|_| problem.basis.thinnest > THIN || penalty.operator.has_length());
        let error = least.map_or(f64::INFINITY, |trial| trial.error);
        Ok((
            error * (1.0 + margin).powi(position as i32),
            Candidate { penalty: penalty.clone(), trials, error },
        ))
    })?;
    let mut ranked = results.into_iter().collect::<Result<Vec<_>>>()?;
    ranked.sort_by(|a, b| a.0.total_cmp(&b.0));
    Ok(ranked.into_iter().map(|(_, candidate)| candidate).collect())
}
