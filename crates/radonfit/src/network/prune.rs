//! Smaller networks than the minimiser, which keeps many neurons that matter little.
//!
//! The neurons whose removal would raise the loss least go first, and the rest slide to make up for
//! them. Each fold prunes its own network, so that validation sees the whole procedure.
//!
//! References: Hassibi and Stork, *Optimal brain surgeon* (1993); Meinshausen, *Relaxed lasso* (2007).

use std::sync::Arc;

use faer::Side;
use faer::linalg::solvers::DenseSolveCore;
use radonfit_numerics::Job;

use super::descent::Descent;
use super::goal::LEAST_LAM;
use super::problem::{Problem, sort_by_size};
use super::{NetworkSolver, weights};
use crate::model::Function;
use crate::select::folds::{Best, FoldFit, share_threads};
use crate::solver::Solved;
use crate::{Choice, Report, Result};

/// The share of lam that a refit keeps. It stops neurons from growing only to cancel each other.
const RELAXED: f64 = 0.02;
/// The widths of the corners while a network recovers from pruning, and in its last refit.
const RECOVERY: [f64; 1] = [0.03];
const POLISH: [f64; 4] = [0.03, 0.01, 0.003, 0.001];

/// A size, whether the shrinkage is undone, and how that did.
struct Candidate {
    size: usize,
    is_relaxed: bool,
    best: Best,
    /// The loss of each held-out point.
    losses: Vec<f64>,
}

/// The sizes from `most` down to `least`, each about a sixth below the one before.
fn ladder(most: usize, least: usize) -> impl Iterator<Item = usize> {
    std::iter::successors(Some(most.max(least)), move |&size| {
        (size > least).then(|| (size - (size / 6).max(1)).max(least))
    })
}

impl Descent {
    /// Removes neurons until at most `size` are left.
    fn trim(&mut self, size: usize, lam: f64, job: &Job) -> Result<()> {
        for size in ladder(self.state.neurons.len(), size).skip(1) {
            let state = &mut self.state;
            let mut products = weights::products(
                &self.problem,
                &state.squares,
                &state.neurons,
                &state.residual,
                job,
            )?;
            products
                .gram
                .diagonal_mut()
                .column_vector_mut()
                .iter_mut()
                .for_each(|entry| *entry += 1e4 * products.damping);
            let mut inverse = products.gram.lblt(Side::Lower).inverse();
            let mut outer = self.problem.outer(&state.neurons, true);
            let mut kept: Vec<usize> = (0..state.neurons.len()).collect();
            // One at a time, so that of two neurons that do one job, one stays.
            while kept.len() > size {
                let harm = |k: usize| outer.row(k).squared_norm_l2() / inverse[(k, k)].abs();
                let place = (0..kept.len())
                    .min_by(|&a, &b| harm(kept[a]).total_cmp(&harm(kept[b])))
                    .unwrap_or(0);
                let gone = kept.remove(place);
                let shares = inverse.col(gone) * -inverse[(gone, gone)].recip();
                for matrix in [&mut outer, &mut inverse] {
                    let row = matrix.row(gone).to_owned();
                    radonfit_numerics::dense::add_product(
                        matrix.as_mut(),
                        1.0,
                        shares.as_mat(),
                        row.as_mat(),
                    );
                }
            }
            state.neurons = kept.into_iter().map(|k| state.neurons[k].clone()).collect();
            self.reweigh(lam, RECOVERY[0], job)?;
            self.refit(lam, &RECOVERY, job)?;
        }
        Ok(())
    }

    fn refit(&mut self, lam: f64, widths: &[f64], job: &Job) -> Result<()> {
        let size = self.state.neurons.len();
        widths.iter().try_for_each(|&width| self.settle(lam.max(LEAST_LAM), width, job))?;
        // Settling cusps may add neurons.
        if self.state.neurons.len() > size {
            sort_by_size(&mut self.state.neurons);
            self.state.neurons.truncate(size);
            self.reweigh(lam.max(LEAST_LAM), 0.0, job)?;
        }
        Ok(())
    }
}

impl NetworkSolver {
    /// A descent on `problem` from this function's neurons.
    fn descent_from(
        &self,
        problem: Arc<Problem>,
        function: Option<&Function>,
        lam: f64,
        job: &Job,
    ) -> Result<Descent> {
        let mut descent = Descent::new(problem, self.settings, job)?;
        descent.adopt(descent.problem.import(function), job)?;
        descent.reweigh(lam, 0.0, job)?;
        Ok(descent)
    }

    /// Each of the descending `sizes`, with its shrinkage and without.
    fn candidates(&self, validated: &Best, sizes: &[usize], job: &Job) -> Result<Vec<Candidate>> {
        let (sample, (outer, inner)) =
            (&self.problem.sample, share_threads(validated.folds.len(), job));
        let by_fold = outer.map(validated.folds.iter(), |fold| -> Result<Vec<FoldFit>> {
            let (lam, points) = (fold.lam.max(LEAST_LAM), sample.points.select(&fold.held));
            let problem = Arc::new(self.part(&sample.without(&fold.held), &inner)?);
            let (mut descent, mut fits) =
                (self.descent_from(problem, fold.function.as_ref(), lam, &inner)?, Vec::new());
            for &size in sizes {
                descent.trim(size, lam, &inner)?;
                let shrunk = descent.state.clone();
                descent.refit(RELAXED * lam, &POLISH[..2], &inner)?;
                let relaxed = std::mem::replace(&mut descent.state, shrunk);
                for state in [&descent.state, &relaxed] {
                    let function = descent.problem.export(state, &inner)?;
                    fits.push(FoldFit {
                        predictions: function.values(&points, &inner)?,
                        function: None,
                        held: fold.held.clone(),
                        lam,
                    });
                }
                job.advance(1.0 / (sizes.len() * validated.folds.len()) as f64);
            }
            Ok(fits)
        })?;
        let by_fold = by_fold.into_iter().collect::<Result<Vec<_>>>()?;
        let candidate = |index: usize| {
            let folds: Vec<FoldFit> = by_fold.iter().map(|fits| fits[index].clone()).collect();
            let losses = folds
                .iter()
                .flat_map(|fold| sample.select(&fold.held).losses(&fold.predictions))
                .collect();
            let best = Best::new(sample, folds, validated.method.clone());
            Candidate { size: sizes[index / 2], is_relaxed: index % 2 == 1, best, losses }
        };
        Ok((0..2 * sizes.len()).map(candidate).collect())
    }

    /// Prunes the minimiser, given the folds' networks at its lam. Returns it as it is if it is
    /// small enough.
    pub(super) fn pruned(
        &self,
        most: Choice<usize>,
        minimiser: Solved,
        job: &Job,
    ) -> Result<Solved> {
        let (width, lam) = (minimiser.report.neurons.unwrap_or(0), minimiser.lam.max(LEAST_LAM));
        let sizes: Vec<usize> = match most {
            Choice::Fixed(size) if size < width => vec![size],
            Choice::Auto => ladder(width, 0).skip(1).collect(),
            Choice::Fixed(_) => Vec::new(),
        };
        let Some(&least) = sizes.last() else { return Ok(minimiser) };
        job.stage("pruning");
        let (mut size, mut is_relaxed, mut validation) = (least, false, None);
        if let Some(validated) = &minimiser.folds {
            let rival = if most == Choice::Auto { validated.error } else { f64::INFINITY };
            let Some(chosen) = smallest_good(self.candidates(validated, &sizes, job)?, rival)
            else {
                return Ok(minimiser);
            };
            (size, is_relaxed, validation) = (chosen.size, chosen.is_relaxed, Some(chosen.best));
        }
        let mut descent =
            self.descent_from(self.problem.clone(), Some(&minimiser.function), lam, job)?;
        descent.trim(size, lam, job)?;
        let working = (lam * if is_relaxed { RELAXED } else { 1.0 }).max(LEAST_LAM);
        descent.refit(working, &POLISH, job)?;
        descent.reweigh(working, 0.0, job)?;
        let state = descent.exact(Vec::new(), working, job)?;

        let sample = &self.problem.sample;
        let objective =
            |solved: &Solved| solved.losses(sample).iter().sum::<f64>() + lam * solved.cost[0];
        let floor = objective(&minimiser) * (1.0 - minimiser.report.gap.unwrap_or(1.0));
        let mut report = Report { pruned_from: Some(width), certified: false, ..minimiser.report };
        report.notes.push(format!(
            "The network was pruned from {width} neurons to {}{}, so it is no longer the minimiser.",
            state.neurons.len(),
            if is_relaxed { ", and refitted with less shrinkage" } else { "" }
        ));
        let mut solved = self.solved(minimiser.lam, &state, report, job)?;
        solved.report.gap = Some((1.0 - floor / objective(&solved)).max(0.0));
        Ok(solved.validated(validation))
    }
}

/// The smallest candidate whose error is within a standard error of the least, `rival`'s included.
fn smallest_good(candidates: Vec<Candidate>, rival: f64) -> Option<Candidate> {
    let leader = candidates.iter().min_by(|a, b| a.best.error.total_cmp(&b.best.error))?;
    let (count, total) = (leader.losses.len() as f64, leader.losses.iter().sum::<f64>());
    let squares: f64 = leader.losses.iter().map(|loss| (loss - total / count).powi(2)).sum();
    let allowed =
        leader.best.error.min(rival) * (1.0 + squares.sqrt() / total.max(f64::MIN_POSITIVE));
    let good = candidates.into_iter().filter(|candidate| candidate.best.error <= allowed);
    good.min_by(|a, b| a.size.cmp(&b.size).then(a.best.error.total_cmp(&b.best.error)))
}
