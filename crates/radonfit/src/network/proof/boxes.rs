//! Branch and bound over all planes.
//!
//! Up to its sign, every direction is a multiple of a point `w` on a face `w_j = 1` of the cube.
//! Boxes of such points and of offsets are halved until none can hold a peak much above the highest
//! one seen. On a box, each point's activation is a linear function plus a bounded rest. The linear
//! parts are added exactly, so the pulls cancel in them as they do in the correlation itself.
//!
//! Reference: Horst and Tuy, *Global Optimization* (1996), chapter 4.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use faer::Mat;
use radonfit_numerics::dense::{add_scaled, column, columns, dot, flatten, norm, product};
use radonfit_numerics::{Job, Stopped};

use super::Peaks;
use super::envelope::Envelope;
use crate::network::problem::{Neuron, Problem};

/// The boxes that are searched independently, so that threads do not change the result.
const TASKS: usize = 512;

#[derive(Clone)]
struct Cell {
    /// The middle of the box of `w` and the offset, and half its sides.
    middle: Vec<f64>,
    half: Vec<f64>,
    /// For ReLU: what a larger box has settled.
    sides: Arc<Sides>,
}

#[derive(Default)]
struct Sides {
    /// The points that some plane of the box passes through.
    undecided: Vec<u32>,
    /// For each target, the correlation of the other points as a linear function of the plane.
    linear: Vec<f64>,
}

struct Search<'a> {
    problem: &'a Problem,
    pull: &'a [f64],
    /// The coordinates, point after point, and the length of each point.
    rows: Vec<f64>,
    lengths: Vec<f64>,
    envelope: Option<Envelope>,
    floor: f64,
    slack: f64,
}

/// What the boxes of one task have shown.
#[derive(Default)]
struct Seen {
    best: Option<Neuron>,
    bound: f64,
}

/// Bounds the highest peak, or `floor` if that is more, to within the share `slack`. Takes the nodes
/// that it visits from `nodes`, and returns nothing if they are too few.
pub fn search(
    problem: &Problem,
    pull: &[f64],
    floor: f64,
    slack: f64,
    nodes: &mut u64,
    job: &Job,
) -> Result<Option<Peaks>, Stopped> {
    let (rank, rows) = (problem.rank(), flatten(problem.coordinates.transpose()));
    let lengths: Vec<f64> = rows.chunks(rank + 1).map(|row| norm(&row[..rank])).collect();
    let envelope = problem.shape.as_ref().map(|shape| Envelope::new(shape, problem.penalty.length));
    let reach = match &envelope {
        Some(envelope) => envelope.reach(problem, pull, &lengths, floor),
        None => Some(lengths.iter().copied().fold(0.0, f64::max) * (rank as f64).sqrt()),
    };
    let Some(reach) = reach else { return Ok(None) };
    let search = Search { problem, pull, rows, lengths, envelope, floor, slack };
    let undecided = (0..problem.len() as u32).collect();
    let sides = Arc::new(Sides { undecided, linear: vec![0.0; (rank + 1) * problem.outputs()] });
    let face = |face: usize| Cell {
        middle: (0..=rank).map(|j| f64::from(j == face)).collect(),
        half: (0..rank).map(|j| f64::from(j != face)).chain([reach]).collect(),
        sides: sides.clone(),
    };
    let mut tasks: VecDeque<Cell> = (0..rank).map(face).collect();
    while let Some(cell) = (tasks.len() < TASKS).then(|| tasks.pop_front()).flatten() {
        tasks.extend(search.halves(cell));
    }
    let (budget, spent) = (*nodes, AtomicU64::new(0));
    let seen = job.map(tasks.into_iter(), |cell| {
        let (mut pending, mut seen, mut unpaid) = (vec![cell], Seen::default(), 0);
        while let Some(cell) = pending.pop() {
            pending.extend(search.visit(cell, &mut seen).into_iter().flatten());
            unpaid += 1;
            if unpaid == 64 || pending.is_empty() {
                job.advance(unpaid as f64 / budget as f64);
                if spent.fetch_add(std::mem::take(&mut unpaid), Ordering::Relaxed) > budget
                    || job.check().is_err()
                {
                    break;
                }
            }
        }
        seen
    })?;
    let Some(left) = budget.checked_sub(spent.into_inner()) else { return Ok(None) };
    *nodes = left;
    let bound = seen.iter().map(|seen| seen.bound).fold(floor, f64::max);
    Ok(Some(Peaks { found: seen.into_iter().filter_map(|seen| seen.best).collect(), bound }))
}

impl Search<'_> {
    /// Returns the halves of the box, unless it can be ruled out.
    fn visit(&self, mut cell: Cell, seen: &mut Seen) -> Option<[Cell; 2]> {
        let (middle, bound) = match &self.envelope {
            Some(envelope) => self.bound_smooth(&cell, envelope),
            None => self.bound_corners(&mut cell),
        };
        let highest = seen.best.as_ref().map_or(0.0, |best| best.weight.abs()).max(self.floor);
        let enough = (1.0 + self.slack) * highest.max(middle.weight.abs());
        if middle.weight.abs() > highest {
            seen.best = Some(middle);
        }
        // A box that rounding cannot halve keeps its bound.
        if bound <= enough || norm(&cell.half) < 1e-13 {
            seen.bound = seen.bound.max(bound);
            return None;
        }
        Some(self.halves(cell))
    }

    /// Cuts the side along which the arguments vary most.
    fn halves(&self, mut cell: Cell) -> [Cell; 2] {
        let spreads = if self.envelope.is_none() { &self.problem.spreads[..] } else { &[] };
        let extent = |j: usize| cell.half[j] * spreads.get(j).unwrap_or(&1.0);
        let side =
            (0..cell.half.len()).max_by(|&a, &b| extent(a).total_cmp(&extent(b))).unwrap_or(0);
        cell.half[side] /= 2.0;
        let mut other = cell.clone();
        cell.middle[side] -= cell.half[side];
        other.middle[side] += cell.half[side];
        [cell, other]
    }

    /// The neuron at the middle of the box, and a bound on the correlations in it.
    ///
    /// Where `u` stays within `radius` of `t` and may change sign, `|u| − u · t/radius` lies between
    /// 0 and `radius − t²/radius`.
    fn bound_corners(&self, cell: &mut Cell) -> (Neuron, f64) {
        let (len, width, outputs) = (self.problem.len(), cell.middle.len(), self.problem.outputs());
        let mut sides = Sides { undecided: Vec::new(), linear: cell.sides.linear.clone() };
        // For each target: the rest's linear part, its value at the middle, and its range.
        let (mut linear, mut rests) = (vec![0.0; width * outputs], vec![[0.0; 3]; outputs]);
        for &point in &cell.sides.undecided {
            let row = &self.rows[point as usize * width..][..width];
            let (t, radius) = (row.iter().zip(&cell.middle).zip(&cell.half))
                .fold((0f64, 0.0), |(t, radius), ((x, middle), half)| {
                    (t + x * middle, radius + x.abs() * half)
                });
            let is_decided = t.abs() >= radius;
            let slope = if is_decided { t.signum() } else { t / radius };
            for target in 0..outputs {
                let pull = self.pull[target * len + point as usize] / 2.0;
                let sums = if is_decided { &mut sides.linear } else { &mut linear };
                add_scaled(&mut sums[target * width..][..width], pull * slope, row);
                if !is_decided {
                    rests[target][0] += pull * (t.abs() - slope * t);
                    rests[target][1 + usize::from(pull > 0.0)] += pull.abs() * (radius - slope * t);
                }
            }
            sides.undecided.extend((!is_decided).then_some(point));
        }
        add_scaled(&mut linear, 1.0, &sides.linear);
        cell.sides = Arc::new(sides);
        let mut middle = Neuron::new(
            cell.middle.clone(),
            linear.chunks(width).zip(&rests).map(|(g, rest)| dot(g, &cell.middle) + rest[0]),
        );
        middle.weight /= middle.normalise();
        let bound = |(slopes, [_, below, above]): (&[f64], [f64; 3])| {
            let side = |sign, rest| cell.largest_ratio(slopes, sign, rest, middle.direction());
            side(1.0, above).max(side(-1.0, below))
        };
        let bound = linear.chunks(width).zip(rests).map(bound).fold(0.0, f64::hypot);
        (middle, bound)
    }

    /// The same from Taylor's formula, on a cap of the sphere that holds the box's directions.
    fn bound_smooth(&self, cell: &Cell, envelope: &Envelope) -> (Neuron, f64) {
        let (problem, rank) = (self.problem, self.problem.rank());
        let mut plane = cell.middle.clone();
        let length = norm(&plane[..rank]);
        plane[..rank].iter_mut().for_each(|entry| *entry /= length);
        let (sine, shift) = ((norm(&cell.half[..rank]) / length).min(1.0), cell.half[rank]);
        let chord = 2.0 * (sine.asin() / 2.0).sin();

        let arguments = product(problem.coordinates.as_ref(), column(&plane));
        let (arguments, pull) = (arguments.col_as_slice(0), columns(self.pull, problem.len()));
        let [values, slopes] = [0, 1].map(|order| envelope.derivatives(order, arguments));
        let rest = |(t, length): (&f64, &f64)| {
            let radius = chord * length + shift;
            envelope.bend_beyond(t.abs() - radius) * radius * radius / 2.0
        };
        let rests: Vec<f64> = arguments.iter().zip(&self.lengths).map(rest).collect();
        let sloped = Mat::from_fn(pull.nrows(), pull.ncols(), |i, t| pull[(i, t)] * slopes[i]);
        let gradients = product(problem.coordinates.transpose(), sloped.as_ref());
        let heights: Vec<f64> =
            self.pull.chunks(problem.len()).map(|pull| dot(pull, &values)).collect();
        let bound = |(target, pull): (usize, &[f64])| {
            let gradient = gradients.col_as_slice(target);
            let along = dot(&gradient[..rank], &plane[..rank]);
            let across =
                (0..rank).map(|j| (gradient[j] - along * plane[j]).powi(2)).sum::<f64>().sqrt();
            let linear =
                across * sine + along.abs() * chord * chord / 2.0 + gradient[rank].abs() * shift;
            heights[target].abs()
                + linear
                + pull.iter().zip(&rests).map(|(u, rest)| u.abs() * rest).sum::<f64>()
        };
        let bound = self.pull.chunks(problem.len()).enumerate().map(bound).fold(0.0, f64::hypot);
        (Neuron::new(plane, heights), bound)
    }
}

impl Cell {
    /// The largest `(sign · slopes · plane + rest) / (unit · w)` in the box, or 0, by Dinkelbach's
    /// method. Since `unit · w ≤ ‖w‖`, it bounds the same for unit directions.
    fn largest_ratio(&self, slopes: &[f64], sign: f64, rest: f64, unit: &[f64]) -> f64 {
        let mut ratio = 0.0;
        loop {
            let (mut above, mut below) = (rest, 0.0);
            for (j, slope) in slopes.iter().enumerate() {
                let (slope, unit) = (sign * slope, unit.get(j).unwrap_or(&0.0));
                let corner = self.middle[j] + self.half[j].copysign(slope - ratio * unit);
                (above, below) = (above + slope * corner, below + unit * corner);
            }
            if above / below > ratio { ratio = above / below } else { return ratio }
        }
    }
}
