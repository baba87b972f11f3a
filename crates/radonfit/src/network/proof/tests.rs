//! The searches against each other and against plain sampling, for pulls that no fit has shaped.

use std::sync::Arc;

use faer::Mat;
use radonfit_numerics::Points;
use radonfit_numerics::dense::{column, norm, product};
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

use super::*;
use crate::budget::Budget;
use crate::inputs::Sample;
use crate::operator::Penalty;
use crate::{Options, Parity};

/// Random values at random points, of which every other seed's lie on a coarse grid.
fn problem(operator: &str, dim: usize, outputs: usize, seed: u64) -> Problem {
    let (mut rng, len) = (ChaCha8Rng::seed_from_u64(seed), 36);
    let coordinate = |i: usize| match seed % 2 {
        0 => rng.random_range(-1.0..1.0),
        _ => (i / dim / 6usize.pow((i % dim) as u32) % 6) as f64 / 3.0,
    };
    let points = Points::new(len, dim, (0..len * dim).map(coordinate).collect()).unwrap();
    let values = Mat::from_fn(len, outputs, |_, _| rng.random_range(-1.0..1.0));
    let sample = Sample::squared(points, vec![1.0; len], values);
    let penalty = Penalty::new(operator.parse().unwrap(), Parity::Auto, &sample).unwrap();
    Problem::new(&sample, &penalty, Budget(None), &Job::default()).unwrap()
}

fn correlation(problem: &Problem, pull: &[f64], plane: &[f64]) -> f64 {
    let mut values = product(problem.coordinates.as_ref(), column(plane)).col_as_slice(0).to_vec();
    problem.activate(0.0, &mut values);
    norm(&pull.chunks(problem.len()).map(|pull| dot(pull, &values)).collect::<Vec<_>>())
}

#[test]
fn the_sweep_and_the_boxes_find_one_height() {
    let job = Job::default();
    for (seed, outputs) in (0..12).zip([1, 1, 3].into_iter().cycle()) {
        let problem = problem("relu", 2, outputs, seed);
        let pull = State::new(&problem, &job).unwrap().residual.pull;
        let peaks = Sweep::new(&problem, &job).unwrap().peaks(&problem, &pull, 0.1, &job).unwrap();
        for peak in &peaks {
            assert!((correlation(&problem, &pull, &peak.plane) - peak.weight.abs()).abs() < 1e-12);
        }
        // The bound on several targets closes only at first order.
        let slack = if outputs == 1 { 1e-6 } else { 1e-2 };
        let bound =
            boxes::search(&problem, &pull, 0.9 * highest(&peaks), slack, &mut 10_000_000, &job)
                .unwrap()
                .unwrap()
                .bound;
        assert!(
            (1.0 - 1e-12..1.0 + 1.01 * slack).contains(&(bound / highest(&peaks))),
            "seed {seed}"
        );
    }
}

#[test]
fn the_boxes_bound_every_sampled_neuron_and_come_near_a_real_one() {
    let (job, mut rng) = (Job::default(), ChaCha8Rng::seed_from_u64(0));
    let cases = [
        ("relu", 3, 1),
        ("relu", 4, 2),
        ("tanh", 1, 1),
        ("tanh", 2, 2),
        ("gelu", 2, 1),
        ("arctan", 3, 1),
        ("bessel:4", 2, 1),
    ];
    for (operator, dim, outputs) in cases {
        let problem = Arc::new(problem(operator, dim, outputs, 2));
        let pull = State::new(&problem, &job).unwrap().residual.pull;
        let climbed = Descent::new(problem.clone(), Settings::new(&Options::default()), &job)
            .unwrap()
            .search(Effort::Proof, &job);
        let (floor, slack) =
            (0.9 * highest(&climbed.unwrap()), if outputs == 1 { 1e-3 } else { 0.05 });
        let peaks =
            boxes::search(&problem, &pull, floor, slack, &mut 10_000_000, &job).unwrap().unwrap();
        let real = peaks
            .found
            .iter()
            .map(|peak| correlation(&problem, &pull, &peak.plane))
            .fold(0.0, f64::max);
        assert!(real <= peaks.bound && peaks.bound < (1.0 + 1.01 * slack) * real, "{operator}");
        for _ in 0..20_000 {
            let mut neuron =
                Neuron::new((0..=dim).map(|_| rng.random_range(-1.0..1.0)).collect(), [0.0]);
            neuron.normalise();
            assert!(correlation(&problem, &pull, &neuron.plane) <= peaks.bound, "{operator}");
        }
        assert!(boxes::search(&problem, &pull, 0.01, 1e-3, &mut 100, &job).unwrap().is_none());
    }
}

#[test]
fn a_network_that_is_slightly_off_is_denied_its_certificate() {
    let (job, problem, lam) = (Job::default(), Arc::new(problem("relu", 2, 1, 4)), 0.3);
    let settings = Settings::new(&Options::default());
    let prover = Prover::new(&problem, settings, &job).unwrap().unwrap();
    let mut descent = Descent::new(problem.clone(), settings, &job).unwrap();
    let (best, mut state) =
        prover.narrow(&mut descent, Goal { lam, tol: 1e-8, aim: 1e-8 }, &job).unwrap().unwrap();
    assert!(best.gap <= 1e-8);

    // The outer weights are optimal again, so only the search can tell.
    state.neurons.iter_mut().for_each(|neuron| neuron.plane[2] += 1e-3);
    descent.adopt(state.neurons, &job).unwrap();
    descent.reweigh(lam, 0.0, &job).unwrap();
    let (poor, _) =
        prover.narrow(&mut descent, Goal { lam, tol: 1.0, aim: 1.0 }, &job).unwrap().unwrap();
    assert!(poor.gap > 1e-4 && poor.gap >= 1.0 - best.objective / poor.objective);
}
