//! Learns a scale for each column and category, and perhaps a warp for each column of numbers.
//!
//! They maximise the likelihood of a Gaussian process whose kernel is the spline in tension. Its
//! length is learned too, and takes it from `linear` to `cubic`. The points are dealt into blocks
//! that count as independent, so the cost is linear in them.
//!
//! What was learned from a point flatters that point's validation residual. To measure by how
//! much, it is all learned again without each quarter of the points.

mod evidence;
mod metric;

use faer::Mat;
use radonfit_numerics::dense::{add_scaled, chunks, select_rows};
use radonfit_numerics::lbfgs::{Objective, minimize};
use radonfit_numerics::radial::Radial;
use radonfit_numerics::{Job, Stopped};

use crate::inputs::{Prepared, Sample, Stretch};
use crate::operator::Penalty;
use crate::select::{shuffled, thinned};
use crate::{Operator, Parity, Result};
use evidence::Block;
use metric::Metric;

/// With fewer points the priors would decide.
pub const FEWEST: usize = 20;
const BLOCK: usize = 500;
/// The points to learn from: this many for each column, within these limits.
const PER_COLUMN: usize = 400;
const LIMITS: [usize; 2] = [1000, 4000];
const FOLDS: usize = 4;
/// The evaluations of the likelihood: to learn, and to unlearn a fold.
const EVALUATIONS: [usize; 2] = [20, 8];
/// The centre and the standard deviation of the priors on `ln length` and `ln lam`.
const LENGTH: [f64; 2] = [0.5, 2.0];
const LAM: [f64; 2] = [-1.5, 4.0];
/// Below this, rounding would steer the search.
const LEAST_LAM: f64 = 1e-7;

pub struct Learner {
    /// The points to learn from, their places in the whole sample, and the order in which they are dealt.
    sample: Sample,
    places: Vec<usize>,
    order: Vec<usize>,
    metric: Metric,
    penalty: Penalty,
    radial: Radial,
    /// Those of the metric, then `ln length` and `ln lam` less their centres.
    parameters: Vec<f64>,
}

/// The posterior of the parameters, given some of the points.
struct Posterior<'a> {
    learner: &'a Learner,
    points: &'a [usize],
    job: &'a Job,
}

pub fn is_one_block(points: usize) -> bool {
    points <= BLOCK * 3 / 2
}

/// Equal blocks, of which there is one or an even number.
fn blocks(points: &[usize]) -> impl ExactSizeIterator<Item = &[usize]> + Send {
    let count = if is_one_block(points.len()) { 1 } else { points.len().div_ceil(2 * BLOCK) * 2 };
    points.chunks(points.len().div_ceil(count))
}

impl Learner {
    /// Learns from a sample whose columns are standardised.
    pub fn new(prepared: &Prepared, warps: bool, seed: u64, job: &Job) -> Result<Self> {
        job.stage(if warps { "learning the warps" } else { "learning the scales" });
        let wanted = (PER_COLUMN * prepared.inputs.columns.len()).clamp(LIMITS[0], LIMITS[1]);
        let places = thinned(prepared.sample.len(), wanted, seed);
        let sample = prepared.sample.select(&places);
        let metric = Metric::new(&sample, &prepared.inputs, warps);
        let penalty = Penalty::new(Operator::TENSION, Parity::Auto, &sample)?;
        let (radial, order) =
            (penalty.radial(penalty.kernel_scale()), shuffled(places.len(), seed.wrapping_add(1)));
        let parameters = vec![0.0; metric.priors.len() + 2];
        let learner = Self { sample, places, order, metric, penalty, radial, parameters };
        Ok(Self { parameters: learner.improved(&learner.order, EVALUATIONS[0], job)?, ..learner })
    }

    fn improved(
        &self,
        points: &[usize],
        evaluations: usize,
        job: &Job,
    ) -> Result<Vec<f64>, Stopped> {
        let mut parameters = self.parameters.clone();
        minimize(&mut Posterior { learner: self, points, job }, &mut parameters, evaluations, 0.0)?;
        Ok(parameters)
    }

    /// The change to each axis, and the operator that suits the new points.
    pub fn outcome(&self, prepared: &Prepared) -> (Vec<Stretch>, Penalty) {
        let (size, length) = (
            self.metric.size(&self.parameters, &prepared.inputs),
            self.length_and_lam(&self.parameters).0,
        );
        let penalty = self.penalty.with_length(self.penalty.length * length / size);
        (self.metric.stretches(&self.parameters, size), penalty)
    }

    /// The length, over that of the penalty, and lam at the scale of its kernel.
    fn length_and_lam(&self, parameters: &[f64]) -> (f64, f64) {
        let [.., ln_length, ln_lam] = *parameters else {
            unreachable!("there are always those two")
        };
        let length = (LENGTH[0] + ln_length).exp();
        // Measuring lam against the kernel at a usual distance keeps the two parameters apart.
        (length, (LAM[0] + ln_lam).exp() * -self.radial.value(length.recip()))
    }

    /// The system of a block, with its coordinates and its ridges.
    fn block(&self, parameters: &[f64], points: &[usize]) -> Option<(Block, Mat<f64>, Vec<f64>)> {
        let (length, lam) = self.length_and_lam(parameters);
        let coordinates = self.metric.coordinates(parameters, length, points);
        let ridges: Vec<f64> =
            points.iter().map(|&i| (lam + LEAST_LAM) / self.sample.weights[i]).collect();
        let values = select_rows(self.sample.values.as_ref(), points);
        Some((Block::new(&self.radial, &coordinates, &values, &ridges)?, coordinates, ridges))
    }

    /// For each point of the whole sample, what its validation residual would gain if nothing had
    /// been learned from it. Nothing if those points are too few to matter.
    pub fn flattery(&self, whole: usize, job: &Job) -> Result<Option<Mat<f64>>> {
        if whole > 4 * self.places.len() {
            return Ok(None);
        }
        job.stage("validating what was learned");
        let (len, outputs) = self.sample.values.shape();
        let folds = job.map(chunks(len, len.div_ceil(FOLDS)), |held| -> Result<_> {
            let kept = [&self.order[..held.start], &self.order[held.end..]].concat();
            let unflattered = self.improved(&kept, EVALUATIONS[1], &job.serial())?;
            // The held points, among enough others to make a block.
            let points: Vec<usize> = self
                .order
                .iter()
                .cycle()
                .skip(held.start)
                .take(held.len().max(BLOCK).min(len))
                .copied()
                .collect();
            let [before, after] = [&self.parameters, &unflattered]
                .map(|parameters| Some(self.block(parameters, &points)?.0.residuals()));
            job.advance(1.0 / FOLDS as f64);
            Ok((held, before.zip(after).map(|(before, after)| after - before)))
        })?;
        let mut flattery = Mat::zeros(whole, outputs);
        for fold in folds {
            if let (held, Some(changes)) = fold? {
                for (row, &point) in self.order[held].iter().enumerate() {
                    flattery.row_mut(self.places[point]).copy_from(changes.row(row));
                }
            }
        }
        Ok(Some(flattery))
    }

    fn priors(&self) -> impl Iterator<Item = f64> {
        self.metric.priors.iter().copied().chain([LENGTH[1], LAM[1]])
    }
}

impl Objective for Posterior<'_> {
    fn evaluate(&mut self, x: &[f64], gradient: &mut [f64]) -> Result<f64, Stopped> {
        let Self { learner, job, .. } = *self;
        let ((length, lam), last) = (learner.length_and_lam(x), x.len() - 1);
        let parts = job.map(blocks(self.points), |points| {
            let (block, coordinates, ridges) = learner.block(x, points)?;
            let (cost, mut gradient) = (block.cost, vec![0.0; x.len()]);
            let evidence::Gradient { by_coordinates, by_ln_lam } =
                block.gradient(&learner.radial, &coordinates, &ridges);
            learner.metric.pull_back(x, length, points, &by_coordinates, &mut gradient);
            gradient[last] = by_ln_lam * lam / (lam + LEAST_LAM);
            let outward: f64 = (0..coordinates.ncols())
                .map(|j| coordinates.col(j).transpose() * by_coordinates.col(j))
                .sum();
            let usual = length.recip();
            let growth = usual * usual * learner.radial.derivative().value(usual)
                / learner.radial.value(usual);
            gradient[last - 1] = -outward - gradient[last] * growth;
            Some((cost, gradient))
        })?;
        job.advance(1.0 / EVALUATIONS[0] as f64);
        let mut cost = 0.0;
        for ((x, prior), gradient) in x.iter().zip(learner.priors()).zip(&mut *gradient) {
            *gradient = x / (prior * prior);
            cost += x * *gradient / 2.0;
        }
        for part in parts {
            let Some((own, by_parameters)) = part else { return Ok(f64::NAN) };
            cost += own;
            add_scaled(gradient, 1.0, &by_parameters);
        }
        Ok(cost)
    }

    fn precondition(&self, vector: &mut [f64]) {
        let information = (self.points.len() * self.learner.sample.values.ncols()) as f64 * 0.02;
        let count = vector.len();
        for (index, (entry, prior)) in vector.iter_mut().zip(self.learner.priors()).enumerate() {
            // The data say most about the last two.
            *entry *=
                2.0 / (prior.powi(-2) + information * if index + 2 < count { 1.0 } else { 8.0 });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Column, Dataset, Options, Table};

    #[test]
    fn the_gradient_is_that_of_the_cost_and_the_stretches_give_the_coordinates() {
        let wave =
            |rate: f64| (0..40).map(|i| (f64::from(i) * rate).sin().exp()).collect::<Vec<_>>();
        let kinds =
            Column::categories("kind", ["a", "b", "c"].into_iter().cycle().take(40).map(Some));
        let table = Table::new(vec![
            Column::numbers("u", wave(1.0)),
            kinds,
            Column::numbers("v", wave(2.3)),
        ]);
        let targets = vec![Column::numbers("y", wave(1.01)), Column::numbers("z", wave(0.2))];
        let data = Dataset::new(table.unwrap(), targets).unwrap().with_weights(wave(0.7)).unwrap();
        let job = Job::default();
        let prepared = crate::inputs::prepare(&data, &Options::default(), &job).unwrap();
        let learner = Learner::new(&prepared, true, 0, &job).unwrap();
        let mut posterior = Posterior { learner: &learner, points: &learner.order, job: &job };
        let x: Vec<f64> = (0..learner.parameters.len()).map(|i| (i as f64).cos() / 2.0).collect();
        let (mut gradient, mut spare) = (x.clone(), x.clone());
        posterior.evaluate(&x, &mut gradient).unwrap();
        for i in 0..x.len() {
            let [below, above] = [-1e-5, 1e-5].map(|step| {
                let mut moved = x.clone();
                moved[i] += step;
                posterior.evaluate(&moved, &mut spare).unwrap()
            });
            assert!(((above - below) / 2e-5 - gradient[i]).abs() < 1e-5, "parameter {i}");
        }
        let coordinates = learner.metric.coordinates(&x, 2.0, &[7]);
        for (axis, stretch) in learner.metric.stretches(&x, 2.0).iter().enumerate() {
            assert!(
                (stretch.apply(learner.sample.points.point(7)[axis]) - coordinates[(0, axis)])
                    .abs()
                    < 1e-12
            );
        }
    }
}
