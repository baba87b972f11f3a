//! The exhaustive search for ReLU in the plane.
//!
//! Along any direction the correlation is linear between the points, so the best line passes
//! through one. While a line turns about that point and meets no other, its correlation is
//! `normal · S` for a fixed vector `S`. The highest value on such an arc is at one of its ends, or
//! where the normal lies along `S`. The angles are sorted once; a search then takes `n²` steps.

use radonfit_numerics::{Job, Stopped};

use crate::budget::Budget;
use crate::network::problem::{Neuron, Problem};

const MOST_POINTS: usize = 5000;

type Vector = [f64; 2];

pub struct Sweep {
    points: Vec<Vector>,
    /// For each point, the others by the angle of the line to them.
    orders: Vec<Vec<u16>>,
}

/// The difference of two points, turned to point upwards.
fn upward(from: Vector, to: Vector) -> Vector {
    let [x, y] = [to[0] - from[0], to[1] - from[1]];
    let sign = 1f64.copysign(if y == 0.0 { x } else { y });
    [sign * x, sign * y]
}

fn inner(a: Vector, b: Vector) -> f64 {
    a[0] * b[0] + a[1] * b[1]
}

impl Sweep {
    pub fn has_room(len: usize, budget: Budget) -> bool {
        len <= MOST_POINTS && budget.require(2.0 * (len * len) as f64, String::new).is_ok()
    }

    pub fn new(problem: &Problem, job: &Job) -> Result<Self, Stopped> {
        let points: Vec<Vector> =
            problem.coordinates.row_iter().map(|row| [row[0], row[1]]).collect();
        let orders = job.map(points.iter(), |&pivot| {
            // 48 bits that rise with the angle, then the index.
            let key = |(index, &point): (usize, &Vector)| {
                let [x, y] = upward(pivot, point);
                let turn = (1.0 - x / (x.abs() + y)) * ((1u64 << 47) - 1) as f64;
                (point != pivot).then_some((turn as u64) << 16 | index as u64)
            };
            let mut keys: Vec<u64> = points.iter().enumerate().filter_map(key).collect();
            keys.sort_unstable();
            keys.into_iter().map(|key| key as u16).collect()
        })?;
        Ok(Self { points, orders })
    }

    /// For each point, the best line of each turn in which the correlation stays above `lam`, as a
    /// neuron whose `weight` is that correlation.
    pub fn peaks(
        &self,
        problem: &Problem,
        pull: &[f64],
        lam: f64,
        job: &Job,
    ) -> Result<Vec<Neuron>, Stopped> {
        let pulls: Vec<&[f64]> = pull.chunks(problem.len()).collect();
        let peaks =
            job.map(self.points.iter().zip(&self.orders), |(&pivot, order)| match pulls[..] {
                [only] => self.turn(pivot, order, &[only], lam, &mut [[0.0; 2]]),
                _ => self.turn(pivot, order, &pulls, lam, &mut vec![[0.0; 2]; pulls.len()]),
            })?;
        Ok(peaks.into_iter().flatten().collect())
    }

    /// `sums` is room for each target's `S`.
    #[inline(always)]
    fn turn(
        &self,
        pivot: Vector,
        order: &[u16],
        pulls: &[&[f64]],
        lam: f64,
        sums: &mut [Vector],
    ) -> Vec<Neuron> {
        let rays: Vec<Vector> =
            order.iter().map(|&j| upward(pivot, self.points[usize::from(j)])).collect();
        let add = |sums: &mut [Vector], factor: f64, ray: Vector, j: u16| {
            for (sum, pull) in sums.iter_mut().zip(pulls) {
                *sum = [0, 1].map(|axis| sum[axis] + factor * pull[usize::from(j)] * ray[axis]);
            }
        };
        rays.iter().zip(order).for_each(|(&ray, &j)| add(sums, 0.5, ray, j));
        let (mut peaks, mut rising) = (Vec::new(), None::<Neuron>);
        let mut before = rays.last().map_or([0.0; 2], |ray| ray.map(|entry| -entry));
        for (&ray, &j) in rays.iter().zip(order) {
            let mut consider = |normal: Vector| {
                let square: f64 = sums.iter().map(|&sum| inner(sum, normal).powi(2)).sum();
                let exceeds = |height: f64| square > height * height * inner(normal, normal);
                if !exceeds(lam) {
                    peaks.extend(rising.take());
                } else if rising.as_ref().is_none_or(|best| exceeds(best.weight)) {
                    let unit = normal.map(|entry| entry / inner(normal, normal).sqrt());
                    let plane = vec![unit[0], unit[1], inner(unit, pivot)];
                    rising = Some(Neuron::new(plane, sums.iter().map(|&sum| inner(sum, unit))));
                }
            };
            let axis = principal_axis(sums);
            if inner(before, axis) * inner(ray, axis) < 0.0 {
                // A normal points to where the rays are going.
                consider(axis.map(|entry| entry * inner(ray, axis).signum()));
            }
            consider([-ray[1], ray[0]]);
            add(sums, -1.0, ray, j);
            before = ray;
        }
        peaks.extend(rising);
        peaks
    }
}

/// A direction along which these vectors have their largest sum of squares.
#[inline(always)]
fn principal_axis(vectors: &[Vector]) -> Vector {
    if let [only] = vectors {
        return *only;
    }
    let (half, cross) = vectors
        .iter()
        .fold((0.0, 0.0), |(half, cross), [x, y]| (half + (x * x - y * y) / 2.0, cross + x * y));
    let major = f64::abs(half) + f64::sqrt(half * half + cross * cross);
    if half >= 0.0 { [major, cross] } else { [cross, major] }
}
