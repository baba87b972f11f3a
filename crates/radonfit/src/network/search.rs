//! Looks for the neurons that correlate most with a residual.
//!
//! It climbs from many starts, so it can miss the best neuron.

use faer::{ColRef, Mat, MatRef};
use radonfit_numerics::dense::{chunks, column, columns, dot, product};
use radonfit_numerics::{Job, Stopped};
use rand::RngExt;
use rand::rngs::ChaCha8Rng;

use super::climb::climb;
use super::problem::{Neuron, Problem};

const STARTS: usize = 64;
/// The neurons that share one pass over the points.
const BATCH: usize = 16;
/// Climbs begin on corners at least this round, where there are few local peaks.
const BROAD: f64 = 0.04;

/// What a search is for.
#[derive(Clone, Copy)]
pub enum Effort {
    /// New neurons above `lam`, for a round of this width.
    Round { lam: f64, width: f64 },
    /// The highest peak of all. It also climbs from the network's own neurons.
    Proof,
}

/// Local peaks of the correlation, as neurons whose `weight` is their height.
pub fn peaks(
    problem: &Problem,
    pull: &[f64],
    neurons: &[Neuron],
    effort: Effort,
    rng: &mut ChaCha8Rng,
    job: &Job,
) -> Result<Vec<Neuron>, Stopped> {
    // A climb on a tabulated shape costs several times one on corners.
    let further = neurons.len() * if problem.shape.is_none() { 3 } else { 1 } / 10;
    let (count, lam, width, own) = match effort {
        Effort::Round { lam, width } => ((STARTS + further) / 16 * 16, lam, width, &[][..]),
        Effort::Proof => (3 * STARTS, f64::INFINITY, 0.0, neurons),
    };
    let broad = BROAD.min(detail(problem, neurons));
    let narrow = broad / 4.0;
    if problem.rank() == 1 {
        let mut peaks = sweep(problem, pull, job)?;
        let mut climbed = [&peaks[..], own].concat();
        climb(problem, pull, &mut climbed, width.max(narrow / 20.0), 12, job)?;
        measure(problem, pull, &mut climbed, &[0.0], job)?;
        peaks.extend(climbed);
        return Ok(peaks);
    }
    // Once there is a network, most of what it lacks lies near what it has.
    let near = (count * 4 / 5).min(2 * neurons.len());
    // Shapes other than ReLU have only their nearby offsets tried.
    let mut peaks = random_starts(problem, pull, count - near, problem.shape.is_some(), rng);
    place(problem, pull, &mut peaks, job)?;
    // Climbing gathers the starts on a few peaks, so it waits until they need it.
    if 2 * peaks.iter().filter(|peak| peak.weight.abs() > 1.3 * lam).count() > count - near / 2 {
        return Ok(peaks);
    }
    if problem.has_corners() {
        climb(problem, pull, &mut peaks, 2.5 * broad, 4, job)?;
    }
    peaks.extend((0..near).map(|_| shaken(&neurons[rng.random_range(0..neurons.len())], rng)));
    climb(problem, pull, &mut peaks, width.max(broad), 22, job)?;
    peaks.extend_from_slice(own);
    if width < broad {
        climb(problem, pull, &mut peaks, width.max(narrow), 8, job)?;
    }
    if !own.is_empty() {
        // The network's own corners sit on data points, where only a sharp climb gains anything.
        let mut own = own.to_vec();
        climb(problem, pull, &mut own, narrow / 20.0, 6, job)?;
        peaks.extend(own);
    }
    if problem.has_cusps() {
        // The sharper the cusp, the less a climb on rounded ones sees, so some planes skip it.
        let unclimbed = random_starts(problem, pull, 2 * count, true, rng);
        peaks = snapped(problem, &peaks, width.max(narrow), job)?;
        peaks.extend(snapped(problem, &unclimbed, f64::INFINITY, job)?);
        measure(problem, pull, &mut peaks, &[0.0], job)?;
    } else if width < narrow {
        place(problem, pull, &mut peaks, job)?;
    }
    Ok(peaks)
}

/// The neuron with its plane moved at random, by about 20 degrees.
fn shaken(neuron: &Neuron, rng: &mut ChaCha8Rng) -> Neuron {
    let (mut neuron, size) = (neuron.clone(), 0.55 / (neuron.direction().len() as f64).sqrt());
    neuron.plane.iter_mut().for_each(|entry| *entry += rng.random_range(-size..size));
    neuron.normalise();
    neuron
}

/// The neurons with no weight, and with their planes turned to pass through the nearest points
/// that lie within a few times `width`.
pub fn snapped(
    problem: &Problem,
    neurons: &[Neuron],
    width: f64,
    job: &Job,
) -> Result<Vec<Neuron>, Stopped> {
    job.map(neurons.iter(), |neuron| {
        let distances = product(problem.coordinates.as_ref(), column(&neuron.plane));
        let mut near: Vec<(f64, usize)> = distances
            .col(0)
            .iter()
            .map(|u| u.abs())
            .zip(0..)
            .filter(|(u, _)| *u < 2.0 * width)
            .collect();
        if near.len() > problem.rank() {
            near.select_nth_unstable_by(problem.rank(), |a, b| a.0.total_cmp(&b.0));
            near.truncate(problem.rank());
        }
        let span = Mat::from_fn(neuron.plane.len(), near.len(), |j, i| {
            problem.coordinates[(near[i].1, j)]
        })
        .qr()
        .compute_thin_Q();
        let plane = column(&neuron.plane) - &span * (span.transpose() * column(&neuron.plane));
        let mut snapped =
            Neuron { plane: plane.col_as_slice(0).to_vec(), weight: 0.0, mix: neuron.mix.clone() };
        if snapped.normalise() > 0.5 { snapped } else { Neuron { weight: 0.0, ..neuron.clone() } }
    })
}

/// The widest rounding that would not blur what a network of these neurons resolves.
pub fn detail(problem: &Problem, neurons: &[Neuron]) -> f64 {
    0.2 * (neurons.len() as f64).powf(-1.0 / problem.rank() as f64)
}

pub fn highest(peaks: &[Neuron]) -> f64 {
    peaks.iter().map(|peak| peak.weight.abs()).fold(0.0, f64::max)
}

/// `Σ_m pulls[m] · |knots[m] − τ| / 2` with `τ` at each of the ascending knots.
pub fn profile(knots: &[f64], pulls: &[f64]) -> Vec<f64> {
    let mut value: f64 =
        knots.iter().zip(pulls).map(|(knot, pull)| pull * (knot - knots[0]) / 2.0).sum();
    let mut slope = -pulls.iter().sum::<f64>() / 2.0;
    let at_knot = |i: usize| {
        value += slope * (knots[i] - knots[i.saturating_sub(1)]);
        slope += pulls[i];
        value
    };
    (0..knots.len()).map(at_knot).collect()
}

/// Random directions, half of them taken from points with large residuals. Their planes pass
/// through such points if `on_points`, and otherwise through the mean.
pub fn random_starts(
    problem: &Problem,
    pull: &[f64],
    count: usize,
    on_points: bool,
    rng: &mut ChaCha8Rng,
) -> Vec<Neuron> {
    let pick = |rng: &mut ChaCha8Rng| {
        let tries = [(); 3].map(|()| rng.random_range(0..pull.len()));
        tries.into_iter().max_by(|&a, &b| pull[a].abs().total_cmp(&pull[b].abs())).unwrap_or(0)
            % problem.len()
    };
    let start = |k: usize| {
        let (from, to) = (pick(rng), pick(rng));
        let component = |(j, spread): (usize, &f64)| match k % 4 {
            0 => problem.coordinates[(to, j)] / spread,
            1 => problem.coordinates[(to, j)] - problem.coordinates[(from, j)],
            2 => rng.random_range(-1.0..1.0) * spread.sqrt(),
            _ => rng.random_range(-1.0..1.0),
        };
        let plane = problem.spreads.iter().enumerate().map(component).chain([0.0]).collect();
        let mut neuron = Neuron::new(plane, vec![0.0; problem.outputs()]);
        let is_direction = neuron.normalise() > 1e-100;
        if on_points {
            let through = |j: usize| neuron.plane[j] * problem.coordinates[(to, j)];
            neuron.plane[problem.rank()] = (0..problem.rank()).map(through).sum();
        }
        is_direction.then_some(neuron)
    };
    (0..count).filter_map(start).collect()
}

/// On a line, the local peaks among offsets at many of the points and evenly spaced around them.
fn sweep(problem: &Problem, pull: &[f64], job: &Job) -> Result<Vec<Neuron>, Stopped> {
    let positions = problem.coordinates.col_as_slice(0);
    let reach = problem.coordinates.col(0).norm_max();
    let at_points = positions.iter().copied().step_by(positions.len().div_ceil(1000));
    let around = (-96..=96).map(|step| reach * (f64::from(step) / 32.0).sinh());
    let mut offsets: Vec<f64> = at_points.chain(around).collect();
    offsets.sort_by(f64::total_cmp);
    let mut neurons: Vec<Neuron> =
        offsets.into_iter().map(|offset| Neuron::new(vec![1.0, offset], [0.0])).collect();
    measure(problem, pull, &mut neurons, &[0.0], job)?;
    let heights: Vec<f64> = neurons.iter().map(|neuron| neuron.weight).collect();
    Ok(local_peaks(&heights).map(|i| neurons[i].clone()).collect())
}

/// The places where a profile is further from zero than its neighbours.
pub fn local_peaks(profile: &[f64]) -> impl Iterator<Item = usize> {
    (0..profile.len()).filter(|&i| {
        let height = |j: usize| profile.get(j).map_or(0.0, |c| c * profile[i].signum());
        height(i) > height(i.wrapping_sub(1)) && height(i) >= height(i + 1)
    })
}

/// Moves each neuron's offset by the best of `shifts`, and sets its `weight` to its correlation.
fn measure(
    problem: &Problem,
    pull: &[f64],
    neurons: &mut [Neuron],
    shifts: &[f64],
    job: &Job,
) -> Result<(), Stopped> {
    job.for_each(neurons.chunks_mut(BATCH), |neurons| {
        let mut heights = vec![Mat::zeros(shifts.len(), problem.outputs()); neurons.len()];
        for_arguments(problem, pull, neurons, |k, arguments, pulls| {
            for (i, shift) in shifts.iter().enumerate() {
                let mut values: Vec<f64> = arguments.iter().map(|u| u - shift).collect();
                problem.activate(0.0, &mut values);
                pulls
                    .iter()
                    .enumerate()
                    .for_each(|(t, pull)| heights[k][(i, t)] += dot(&values, pull));
            }
        });
        neurons
            .iter_mut()
            .zip(heights)
            .for_each(|(neuron, heights)| settle_on_highest(neuron, heights.as_ref(), shifts));
    })
}

/// Calls `visit` with each neuron's index, its arguments at a block of points, and their pulls.
fn for_arguments(
    problem: &Problem,
    pull: &[f64],
    neurons: &[Neuron],
    mut visit: impl FnMut(usize, &[f64], &[&[f64]]),
) {
    let planes = problem.planes(neurons);
    for rows in chunks(problem.len(), 2048) {
        let arguments = product(problem.coordinates.get(rows.clone(), ..), planes.as_ref());
        let pulls: Vec<&[f64]> =
            pull.chunks(problem.len()).map(|pull| &pull[rows.clone()]).collect();
        (0..neurons.len()).for_each(|k| visit(k, arguments.col_as_slice(k), &pulls));
    }
}

/// `heights` has a row of correlations for each shift of the offset.
fn settle_on_highest(neuron: &mut Neuron, heights: MatRef<'_, f64>, shifts: &[f64]) {
    let squares = (0..shifts.len())
        .map(|i| (0..heights.ncols()).map(|t| heights[(i, t)].powi(2)).sum::<f64>());
    let best = squares.enumerate().max_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |(i, _)| i);
    let last = neuron.plane.len() - 1;
    neuron.plane[last] += shifts[best];
    neuron.set_outer(heights.row(best));
}

/// Gives each neuron its best offset among a few evenly spaced ones and its own, and sets its
/// `weight` to its correlation there.
fn place(
    problem: &Problem,
    pull: &[f64],
    neurons: &mut [Neuron],
    job: &Job,
) -> Result<(), Stopped> {
    const BINS: usize = 128;
    if problem.shape.is_some() {
        return measure(problem, pull, neurons, &[-0.5, -0.15, 0.0, 0.15, 0.5], job);
    }
    job.for_each(neurons.chunks_mut(BATCH), |neurons| {
        let mut steps = vec![1e-100f64; neurons.len()];
        for_arguments(problem, pull, neurons, |k, arguments, _| {
            steps[k] =
                steps[k].max(ColRef::from_slice(arguments).norm_max() / (BINS / 2 - 1) as f64);
        });
        // The pull between each knot and the next, and its moment.
        let mut binned = vec![vec![[[0.0; 2]; BINS]; problem.outputs()]; neurons.len()];
        for_arguments(problem, pull, neurons, |k, arguments, pulls| {
            let density = steps[k].recip();
            for (bins, pull) in binned[k].iter_mut().zip(pulls) {
                for (argument, pull) in arguments.iter().zip(*pull) {
                    // Adding 2⁵² leaves the nearest whole number in the lowest bits.
                    let rounded = argument * density + (BINS as f64 - 1.0) / 2.0 + 2f64.powi(52);
                    let bin = &mut bins[rounded.to_bits() as usize % BINS];
                    *bin = [bin[0] + pull, bin[1] + pull * argument];
                }
            }
        });
        for ((neuron, step), binned) in neurons.iter_mut().zip(steps).zip(binned) {
            let knots: [f64; BINS + 1] =
                std::array::from_fn(|bin| (bin as f64 - (BINS / 2) as f64) * step);
            let mut heights = Vec::new();
            for bins in binned {
                // Sharing each pull between the two nearest knots leaves the profile exact at the knots.
                let mut pulls = [0.0; BINS + 1];
                for (bin, [total, moment]) in bins.into_iter().enumerate() {
                    pulls[bin + 1] = (moment - total * knots[bin]) / step;
                    pulls[bin] += total - pulls[bin + 1];
                }
                heights.extend(profile(&knots, &pulls));
            }
            settle_on_highest(neuron, columns(&heights, knots.len()), &knots);
        }
    })
}
