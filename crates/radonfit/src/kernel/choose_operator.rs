//! Chooses the operator or its length by leave-one-out on a pilot sample, and checks the choice at
//! full size.

use std::sync::Arc;

use radonfit_numerics::Job;

use super::choose_lam::{self, Chosen};
use super::context::Context;
use super::method::Kind;
use crate::inputs::{Prepared, Sample, Stretch};
use crate::operator::Penalty;
use crate::select::penalty::{Candidates, MARGIN, candidates};
use crate::select::{Trial, best};
use crate::{Lam, Options, Result};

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

pub fn choose(context: &Context, job: &Job) -> Result<Chosen> {
    let solve = |candidate: &Candidate| {
        choose_lam::solve(context, &candidate.penalty, &candidate.trials, job)
    };
    let candidates = rank(context, job)?;
    let mut leader = &candidates[0];
    let mut chosen = solve(leader)?;
    // A candidate that cannot reach the tolerance at full size gives way to the next.
    for candidate in &candidates[1..] {
        if chosen.solution.residual > context.tol {
            let other = solve(candidate)?;
            if other.solution.residual < chosen.solution.residual {
                (leader, chosen) = (candidate, other);
            }
        }
    }

    // A pilot that did far worse than the whole sample was too sparse to show what suits it.
    let error = |chosen: &Chosen| best(&chosen.curve).map_or(f64::INFINITY, |trial| trial.error);
    while context.kind != Kind::Iterative && error(&chosen) < 0.5 * leader.error {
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

/// The penalty that does best on a pilot sample, and a lam from which to search on the whole.
pub fn choose_penalty(prepared: &Prepared, options: &Options, job: &Job) -> Result<(Penalty, f64)> {
    let best = rank(&Context::new(prepared, options, job)?, job)?.swap_remove(0);
    Ok((best.penalty, choose_lam::first_lam(&best.trials)))
}

/// The candidates from best to worst.
fn rank(context: &Context, job: &Job) -> Result<Vec<Candidate>> {
    let Context { prepared, options, .. } = context;
    let is_whole = context.pilot_len() == prepared.sample.len();
    match candidates(prepared, options, context.pilot_len())? {
        Candidates::Operators(mut all)
            if all.len() == 1
                && (matches!(options.lam, Lam::Fixed(_))
                    || is_whole
                    || context.kind == Kind::Line) =>
        {
            Ok(vec![Candidate { penalty: all.remove(0), trials: Vec::new(), error: f64::INFINITY }])
        }
        _ => Pilot::new(prepared, options, job)?.rank(job),
    }
}

/// The sample on which choices are compared, under the squared loss.
pub struct Pilot<'a> {
    context: Context<'a>,
    sample: Sample,
}

impl<'a> Pilot<'a> {
    pub fn new(prepared: &'a Prepared, options: &'a Options, job: &Job) -> Result<Self> {
        let context = Context::new(prepared, options, job)?;
        Ok(Self { sample: prepared.sample.select(&context.pilot()), context })
    }

    fn judge(&self, sample: &Sample, penalty: &Penalty, job: &Job) -> Result<Candidate> {
        // Across points this near to a plane, an unpenalised slope would be fitted to rounding.
        const THIN: f64 = 1e-3;
        let problem = self.context.pilot_problem(sample, penalty, job)?;
        let trials = choose_lam::try_pilot(&self.context, &problem, job)?;
        let least = best(&trials)
            .filter(|_| problem.basis.thinnest > THIN || penalty.operator.has_length());
        Ok(Candidate {
            penalty: penalty.clone(),
            error: least.map_or(f64::INFINITY, |trial| trial.error),
            trials,
        })
    }

    fn rank(&self, job: &Job) -> Result<Vec<Candidate>> {
        let Context { prepared, options, .. } = self.context;
        let (penalties, margin) = match candidates(prepared, options, self.context.pilot_len())? {
            Candidates::Operators(all) => (all, MARGIN),
            Candidates::Lengths(usual) => (
                OCTAVES.map(|octave| usual.with_length(usual.length * 2f64.powi(octave))).to_vec(),
                MARGIN / 10.0,
            ),
        };
        job.stage("trying a sample");
        let inner = if penalties.len() > 1 { job.serial() } else { job.silent() };
        let results = job.map(penalties.iter().enumerate(), |(position, penalty)| {
            let candidate = self.judge(&self.sample, penalty, &inner)?;
            job.advance(1.0 / penalties.len() as f64);
            Ok((candidate.error * (1.0 + margin).powi(position as i32), candidate))
        })?;
        let mut ranked = results.into_iter().collect::<Result<Vec<_>>>()?;
        ranked.sort_by(|a, b| a.0.total_cmp(&b.0));
        Ok(ranked.into_iter().map(|(_, candidate)| candidate).collect())
    }

    /// Whether it is made of patches of a large set of coordinates, on which a trial takes long.
    pub fn is_cut_out(&self) -> bool {
        self.context.pilot_is_cut_out()
    }

    /// The best of the operators, or on patches the first, and its error.
    pub fn leader(&self, job: &Job) -> Result<(Penalty, f64)> {
        let Context { prepared, options, .. } = self.context;
        let Candidate { penalty, error, .. } = match self.is_cut_out() {
            true => self.judge(
                &self.sample,
                candidates(prepared, options, self.sample.len())?.first(),
                job,
            )?,
            false => self.rank(job)?.swap_remove(0),
        };
        Ok((penalty, error))
    }

    /// The least error of an operator once the points are stretched.
    pub fn error(&self, stretches: &[Stretch], penalty: &Penalty, job: &Job) -> Result<f64> {
        let mut sample = self.sample.clone();
        Stretch::all(stretches, Arc::make_mut(&mut sample.points));
        Ok(self.judge(&sample, penalty, job)?.error)
    }
}
