//! Error bars at `p = 2`: the model is the mean of a Gaussian process, and this is its deviation.
//!
//! The process has the covariance `σ² k` and a flat prior on the polynomial. A point's noise has the
//! variance `σ² lam / w`, and `σ²` is its restricted maximum-likelihood estimate.
//!
//! Reference: Wahba, *Spline Models for Observational Data* (1990), chapter 5.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use faer::Mat;
use radonfit_numerics::dense::chunks;
use radonfit_numerics::neighbours::Tree;
use radonfit_numerics::{Job, Points};
use serde::{Deserialize, Serialize};

use super::dense::Factor;
use super::problem::{Problem, Solution};
use crate::inputs::Sample;
use crate::operator::Penalty;
use crate::polynomial::Basis;
use crate::solver::Settings;
use crate::{Result, Solver};

/// Up to this many points, all take part one by one.
const MOST_EXACT: usize = 10_000;
/// Above that, the points of a cell and the groups that it sees: in up to 2 dimensions, in 3, and in more.
const CELLS: [(usize, usize); 3] = [(200, 800), (64, 1200), (500, 3000)];

/// What a model keeps, beside its points, to give error bars.
#[derive(Clone, Serialize, Deserialize)]
pub struct Posterior {
    penalty: Penalty,
    lam: f64,
    /// Those of the model's points, unless all are 1.
    weights: Vec<f64>,
    /// `σ` for each target.
    pub amplitudes: Vec<f64>,
    #[serde(skip)]
    exact: OnceLock<Arc<Factorised>>,
}

struct Factorised {
    problem: Problem,
    factor: Factor,
}

impl std::fmt::Debug for Posterior {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Posterior").field("amplitudes", &self.amplitudes).finish_non_exhaustive()
    }
}

impl Posterior {
    /// Nothing, if the points leave no freedom from which to estimate `σ`.
    pub(super) fn new(problem: &Problem, solution: &Solution) -> Option<Self> {
        let (weights, freedom) =
            (&problem.basis.weights, (problem.points.len() - problem.basis.len()) as f64);
        let energy =
            |k| f64::max(problem.values.col(k).transpose() * solution.coefficients.col(k), 0.0);
        (!problem.is_polynomial()).then(|| Self {
            penalty: problem.penalty.clone(),
            lam: solution.lam,
            weights: if weights.iter().all(|&weight| weight == 1.0) {
                Vec::new()
            } else {
                weights.clone()
            },
            amplitudes: (0..problem.values.ncols()).map(|k| (energy(k) / freedom).sqrt()).collect(),
            exact: OnceLock::new(),
        })
    }

    pub fn is_consistent(&self, len: usize, dim: usize, outputs: usize) -> bool {
        self.penalty.is_consistent(dim, 2.0)
            && self.amplitudes.len() == outputs
            && (0.0..f64::INFINITY).contains(&self.lam)
            && [0, len].contains(&self.weights.len())
            && self.weights.iter().all(|weight| weight.is_normal() && *weight > 0.0)
    }

    /// The standard deviation of `f` over `σ` at each of `points`, for a model on `centers`.
    pub fn deviations(
        &self,
        centers: Points,
        points: &Points,
        settings: Settings,
        job: &Job,
    ) -> Result<Vec<f64>> {
        let weights =
            if self.weights.is_empty() { vec![1.0; centers.len()] } else { self.weights.clone() };
        if centers.len() > MOST_EXACT {
            return self.by_cells(&centers, &weights, points, settings, job);
        }
        let exact = match self.exact.get() {
            Some(exact) => exact,
            None => {
                job.stage("factorising");
                let exact = Arc::new(self.factorise(centers, weights, settings, job)?);
                self.exact.get_or_init(|| exact)
            }
        };
        job.stage("finding the error bars");
        self.at(exact, points, job)
    }

    fn factorise(
        &self,
        points: Points,
        weights: Vec<f64>,
        settings: Settings,
        job: &Job,
    ) -> Result<Factorised> {
        let (penalty, values) = (self.penalty.restored(), Mat::zeros(points.len(), 0));
        let sample = Sample::squared(points, weights, values.clone());
        let basis = Basis::of(&sample, penalty.null_order, settings.budget, job)?;
        let settings = Settings { method: Solver::Direct, ..settings };
        let (problem, factor) =
            Problem::new(&sample.points, basis, values, &penalty, settings, job)?
                .factorised(self.lam, job)?;
        Ok(Factorised { problem, factor })
    }

    fn at(
        &self,
        Factorised { problem, factor }: &Factorised,
        points: &Points,
        job: &Job,
    ) -> Result<Vec<f64>> {
        let blocks = job.map(chunks(points.len(), 192), |rows| {
            job.advance(rows.len() as f64 / points.len() as f64);
            problem.variances(factor, self.lam, &points.select(&rows.collect::<Vec<_>>()), job)
        })?;
        Ok(blocks
            .into_iter()
            .collect::<Result<Vec<_>>>()?
            .concat()
            .into_iter()
            .map(f64::sqrt)
            .collect())
    }

    /// Each cell of a tree gets a system of its own, in which one point stands for each far group.
    fn by_cells(
        &self,
        centers: &Points,
        weights: &[f64],
        points: &Points,
        settings: Settings,
        job: &Job,
    ) -> Result<Vec<f64>> {
        job.stage("finding the error bars");
        let ((most, count), tree) = (CELLS[centers.dim().clamp(2, 4) - 2], Tree::new(centers));
        let mut before = vec![0.0];
        tree.order()
            .iter()
            .for_each(|&i| before.push(before[before.len() - 1] + weights[i as usize]));
        let mut cells = BTreeMap::<usize, Vec<usize>>::new();
        (0..points.len())
            .for_each(|i| cells.entry(tree.cell_of(points.point(i), most)).or_default().push(i));
        let parts = job.map(cells.iter(), |(&cell, rows)| {
            job.advance(1.0 / cells.len() as f64);
            let stand_in = |group: std::ops::Range<usize>| {
                let point = tree.order()[group.start + group.len() / 2] as usize;
                (point, (before[group.end] - before[group.start]).max(weights[point]))
            };
            let (chosen, totals): (Vec<usize>, Vec<f64>) =
                tree.seen_from(cell, count).into_iter().map(stand_in).unzip();
            let job = job.serial();
            self.at(
                &self.factorise(centers.select(&chosen), totals, settings, &job)?,
                &points.select(rows),
                &job,
            )
        })?;
        let mut deviations = vec![0.0; points.len()];
        for (rows, part) in cells.values().zip(parts) {
            rows.iter().zip(part?).for_each(|(&i, deviation)| deviations[i] = deviation);
        }
        Ok(deviations)
    }
}

#[cfg(test)]
mod tests {
    use rand::rngs::ChaCha8Rng;
    use rand::{RngExt, SeedableRng};

    use super::*;
    use crate::{Options, Parity};

    #[test]
    fn cells_give_nearly_the_exact_deviations() {
        let (job, settings, mut rng) =
            (Job::default(), Settings::new(&Options::default()), ChaCha8Rng::seed_from_u64(0));
        let cases = [
            (1, "cubic", 1e-3, 0.05),
            (2, "thin_plate", 0.0, 0.01),
            (2, "thin_plate", 3.0, 0.05),
            (3, "linear", 0.1, 0.05),
            (8, "linear", 1.0, 0.1),
        ];
        for (dim, operator, lam, tolerance) in cases {
            let mut draw = |len: usize| {
                Points::new(
                    len,
                    dim,
                    (0..len * dim).map(|_| rng.random_range(-1.0..1.0f64).powi(3)).collect(),
                )
                .unwrap()
            };
            let (centers, points) = (draw(if dim > 3 { 6000 } else { 4000 }), draw(30));
            let sample = Sample::squared(
                centers.clone(),
                vec![1.0; centers.len()],
                Mat::zeros(centers.len(), 0),
            );
            let penalty = Penalty::new(operator.parse().unwrap(), Parity::Auto, &sample).unwrap();
            let posterior = Posterior {
                penalty,
                lam,
                weights: Vec::new(),
                amplitudes: Vec::new(),
                exact: OnceLock::new(),
            };
            let rough =
                posterior.by_cells(&centers, &sample.weights, &points, settings, &job).unwrap();
            let exact = posterior.deviations(centers, &points, settings, &job).unwrap();
            let worst = rough
                .iter()
                .zip(exact)
                .map(|(rough, exact)| (rough / exact - 1.0).abs())
                .fold(0.0, f64::max);
            assert!(worst < tolerance, "{worst} for {operator} in {dim} dimensions at lam {lam}");
        }
    }
}
