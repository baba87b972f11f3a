//! Bounds on the derivatives of a smooth activation away from its middle, from dense samples.

use radonfit_numerics::dense::{columns, norm, product};
use radonfit_numerics::symmetric::Symmetric;

use crate::network::problem::Problem;

const SAMPLES: usize = 8192;
const PER_LENGTH: f64 = 64.0;
/// Allows for what lies between the samples.
const MARGIN: f64 = 1.01;

pub struct Envelope {
    shape: Symmetric,
    step: f64,
    /// The largest second derivative from each multiple of the step outwards.
    bends: Vec<f64>,
}

impl Envelope {
    pub fn new(shape: &Symmetric, length: f64) -> Self {
        let envelope = Self { shape: shape.clone(), step: length / PER_LENGTH, bends: Vec::new() };
        let places: Vec<f64> = (0..SAMPLES).map(|i| i as f64 * envelope.step).collect();
        let (mut bends, mut largest) =
            (envelope.derivatives(2, &places), envelope.tail(2, places[SAMPLES - 1]));
        for bend in bends.iter_mut().rev() {
            largest = largest.max(MARGIN * bend.abs());
            *bend = largest;
        }
        Self { bends, ..envelope }
    }

    pub fn derivatives(&self, order: usize, arguments: &[f64]) -> Vec<f64> {
        let mut values = arguments.to_vec();
        self.shape.apply(order, 0.0, &mut values);
        values
    }

    /// The largest second derivative at least this far from the middle.
    pub fn bend_beyond(&self, distance: f64) -> f64 {
        self.bends[((distance / self.step) as usize).min(SAMPLES - 1)]
    }

    /// The largest derivative of this order beyond a place in the tail.
    fn tail(&self, order: usize, from: f64) -> f64 {
        let places: Vec<f64> = (0..160).map(|i| from * (f64::from(i) / 16.0).exp2()).collect();
        MARGIN * self.derivatives(order, &places).into_iter().map(f64::abs).fold(0.0, f64::max)
    }

    /// An offset beyond which no neuron's correlation reaches `lam`, by Taylor's formula about the
    /// mean of the points, whose distances from it are `lengths`.
    pub fn reach(&self, problem: &Problem, pull: &[f64], lengths: &[f64], lam: f64) -> Option<f64> {
        let moments = product(problem.coordinates.transpose(), columns(pull, problem.len()));
        let (first, total) = moments.split_at_row(problem.rank());
        // A pull is orthogonal to the constants whenever those are free.
        let total = if problem.penalty.null_order == 0 { total.norm_l2() } else { 0.0 };
        let spread = |pull: &[f64]| {
            pull.iter().zip(lengths).map(|(u, length)| u.abs() * length * length / 2.0).sum()
        };
        let second = norm(&pull.chunks(problem.len()).map(spread).collect::<Vec<f64>>());
        let longest = lengths.iter().copied().fold(0.0, f64::max);
        (0..16).map(|doublings| problem.reach * f64::from(doublings).exp2()).find(|&offset| {
            total * self.tail(0, offset)
                + first.norm_l2() * self.tail(1, offset)
                + second * self.tail(2, offset - longest)
                <= lam
        })
    }
}
