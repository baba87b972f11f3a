//! ReLU networks on a line, where the best corners lie at data points.
//!
//! The correlation is linear between the points, so the search is exhaustive. The network is a
//! broken line, whose values at its corners solve a tridiagonal system, so a round costs little
//! more than a pass over the points.
//!
//! Reference: Groeneboom, Jongbloed and Wellner, *The support reduction algorithm* (2008).

use radonfit_numerics::{Job, Stopped};

use super::problem::{Neuron, Problem};
use super::search::{highest, local_peaks, profile};
use super::squares::Squares;
use super::state::State;

/// The points of a problem of rank 1 (or 0), from left to right.
pub struct Line {
    order: Vec<usize>,
    positions: Vec<f64>,
}

/// A corner or an end of the broken line, with its row of the normal equations.
#[derive(Clone, Copy, Default)]
struct Node {
    position: f64,
    /// The change of slope, and the sign that it must keep. Both are 0 at the ends.
    weight: f64,
    sign: f64,
    /// The inner products of its hat function with itself, the next one, and the values.
    diagonal: f64,
    beside: f64,
    load: f64,
}

impl Line {
    pub fn new(problem: &Problem) -> Self {
        let position = problem.coordinates.col_as_slice(0);
        let mut order: Vec<usize> = (0..problem.len()).collect();
        order.sort_by(|&a, &b| position[a].total_cmp(&position[b]));
        Self { positions: order.iter().map(|&i| position[i]).collect(), order }
    }

    /// Every local peak of the correlation, as a neuron whose `weight` is its height.
    pub fn peaks(&self, pull: &[f64]) -> Vec<Neuron> {
        let of_target = |pull: &[f64]| {
            profile(&self.positions, &self.order.iter().map(|&i| pull[i]).collect::<Vec<_>>())
        };
        let profiles: Vec<Vec<f64>> = pull.chunks(self.order.len()).map(of_target).collect();
        let at = |i: usize| profiles.iter().map(move |profile| profile[i]);
        let heights = match &profiles[..] {
            [only] => only,
            _ => &(0..self.order.len()).map(|i| at(i).fold(0.0, f64::hypot)).collect(),
        };
        local_peaks(heights).map(|i| Neuron::new(vec![1.0, self.positions[i]], at(i))).collect()
    }

    /// Adds the peaks above `lam`, and finds the best weights that keep every neuron's sign.
    pub fn improve(
        &self,
        state: &mut State,
        peaks: &[Neuron],
        lam: f64,
        job: &Job,
    ) -> Result<(), Stopped> {
        let State { neurons, squares, residual, .. } = state;
        let node = |neuron: &Neuron, weight| Node {
            position: neuron.offset(),
            weight,
            sign: neuron.weight.signum(),
            ..Node::default()
        };
        let ends = [0, self.positions.len() - 1]
            .map(|i| Node { position: self.positions[i], ..Node::default() });
        let old = neurons.iter().map(|neuron| node(neuron, neuron.weight));
        let new = peaks.iter().filter(|peak| peak.weight.abs() > lam).map(|peak| node(peak, 0.0));
        let mut nodes: Vec<Node> = ends.into_iter().chain(old).chain(new).collect();
        nodes.sort_by(|a, b| a.position.total_cmp(&b.position));
        nodes.dedup_by_key(|node| node.position);

        if nodes.len() > 2 {
            self.accumulate(squares, &mut nodes);
            while step(&mut nodes, lam) {
                job.check()?;
            }
        }
        nodes.retain(|node| node.weight != 0.0);
        *neurons =
            nodes.iter().map(|node| Neuron::new(vec![1.0, node.position], [node.weight])).collect();
        *residual = squares.residual(self.unexplained(squares, &nodes), job)?;
        Ok(())
    }

    /// Minimises the state's squares, and returns the highest peak that is left.
    pub fn settle(&self, state: &mut State, lam: f64, job: &Job) -> Result<f64, Stopped> {
        const MOST_ROUNDS: usize = 60;
        let mut peaks = Vec::new();
        for _ in 0..MOST_ROUNDS {
            let before: Vec<f64> = state.neurons.iter().map(Neuron::offset).collect();
            self.improve(state, &peaks, lam, job)?;
            let is_stuck = !peaks.is_empty() && state.neurons.iter().map(Neuron::offset).eq(before);
            peaks = self.peaks(&state.residual.pull);
            if is_stuck || highest(&peaks) <= lam * (1.0 + 1e-10) {
                break;
            }
        }
        Ok(highest(&peaks))
    }

    /// Calls `visit` with each point, its position, and the number of nodes left of it.
    fn sweep(&self, nodes: &[f64], mut visit: impl FnMut(usize, f64, usize)) {
        let mut passed = 0;
        for (&point, &position) in self.order.iter().zip(&self.positions) {
            while nodes.get(passed).is_some_and(|&node| node < position) {
                passed += 1;
            }
            visit(point, position, passed);
        }
    }

    fn accumulate(&self, squares: &Squares, nodes: &mut [Node]) {
        let at: Vec<f64> = nodes.iter().map(|node| node.position).collect();
        self.sweep(&at, |point, position, passed| {
            let (left, right) = (passed.max(1) - 1, passed.max(1));
            let (weight, value) = (squares.weights()[point], squares.values[point]);
            let share = (position - at[left]) / (at[right] - at[left]);
            nodes[left].beside += weight * share * (1.0 - share);
            for (node, share) in [(left, 1.0 - share), (right, share)] {
                nodes[node].diagonal += weight * share * share;
                nodes[node].load += weight * share * value;
            }
        });
    }

    /// The values less the neurons' sum.
    fn unexplained(&self, squares: &Squares, corners: &[Node]) -> Vec<f64> {
        let mut rest = squares.values.clone();
        if corners.is_empty() {
            return rest;
        }
        let (at, weights): (Vec<f64>, Vec<f64>) =
            corners.iter().map(|c| (c.position, c.weight)).unzip();
        let sums = profile(&at, &weights);
        let mut slopes = vec![-weights.iter().sum::<f64>() / 2.0];
        weights.iter().for_each(|weight| slopes.push(slopes[slopes.len() - 1] + weight));
        self.sweep(&at, |point, position, passed| {
            let nearest = passed.saturating_sub(1);
            rest[point] -= sums[nearest] + slopes[passed] * (position - at[nearest]);
        });
        rest
    }
}

/// Moves the weights towards the minimiser for their signs, and removes those that reach zero
/// first. Returns whether any did.
fn step(nodes: &mut Vec<Node>, lam: f64) -> bool {
    let targets = minimiser(nodes, lam);
    let crossing = |(node, &target): (&Node, &f64)| match target * node.sign < 0.0 {
        true => (node.weight / (node.weight - target)).clamp(0.0, 1.0),
        false => f64::INFINITY,
    };
    let crossings: Vec<f64> = nodes.iter().zip(&targets).map(crossing).collect();
    let length = crossings.iter().copied().fold(1.0, f64::min);
    nodes
        .iter_mut()
        .zip(targets)
        .for_each(|(node, target)| node.weight += length * (target - node.weight));

    let count = nodes.len();
    for j in (0..count).rev().filter(|&j| crossings[j] <= length) {
        // The neighbours' hat functions take over the removed one.
        let Node { position, diagonal, beside, load, .. } = nodes.remove(j);
        let [left, right] = &mut nodes[j - 1..=j] else { unreachable!("an end is never removed") };
        let to_right = (position - left.position) / (right.position - left.position);
        let to_left = 1.0 - to_right;
        left.diagonal += to_left * (2.0 * left.beside + to_left * diagonal);
        right.diagonal += to_right * (2.0 * beside + to_right * diagonal);
        left.beside = to_right * left.beside + to_left * (beside + to_right * diagonal);
        left.load += to_left * load;
        right.load += to_right * load;
    }
    nodes.len() < count
}

/// The changes of slope that minimise the loss plus `lam Σ sign · weight`.
fn minimiser(nodes: &[Node], lam: f64) -> Vec<f64> {
    // Where the slope of what takes these values at the nodes changes. It is its own transpose.
    let bend = |value: &dyn Fn(usize) -> f64, j: usize| {
        let slope = |k: usize| match nodes.get(k).zip(nodes.get(k.wrapping_add(1))) {
            Some((left, right)) => (value(k + 1) - value(k)) / (right.position - left.position),
            None => 0.0,
        };
        slope(j) - slope(j.wrapping_sub(1))
    };
    let count = nodes.len();
    let mut values: Vec<f64> =
        (0..count).map(|j| nodes[j].load - lam / 2.0 * bend(&|k| nodes[k].sign, j)).collect();
    let mut pivots: Vec<f64> = nodes.iter().map(|node| node.diagonal).collect();
    for j in 1..count {
        let ratio = nodes[j - 1].beside / pivots[j - 1];
        pivots[j] -= ratio * nodes[j - 1].beside;
        values[j] -= ratio * values[j - 1];
    }
    for j in (0..count).rev() {
        values[j] =
            (values[j] - values.get(j + 1).map_or(0.0, |next| nodes[j].beside * next)) / pivots[j];
    }
    (0..count).map(|j| if nodes[j].sign == 0.0 { 0.0 } else { bend(&|k| values[k], j) }).collect()
}
