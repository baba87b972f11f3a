//! Solves `(W + lam Q) u = W y`, which smooths `y` almost as the kernel itself would.
//!
//! Conjugate gradients are preconditioned by an incomplete factor `U Uᵀ` on the pattern of `Z`,
//! with the fine points eliminated first.

use super::{SparseInverse, gather, scatter};
use crate::conjugate::ConjugateGradients;
use crate::dense::{add_scaled, dot};
use crate::memory::Buffer;
use crate::{Job, Stopped};

const MOST_STEPS: usize = 60;

/// The system for some weights and one lam.
pub struct Smoother {
    weights: Vec<f64>,
    lam: f64,
    factor: Buffer<f64>,
}

impl Smoother {
    /// A weight may be 0, except at an anchor.
    pub fn new(
        inverse: &SparseInverse,
        weights: Vec<f64>,
        lam: f64,
        job: &Job,
    ) -> Result<Self, Stopped> {
        let (pattern, len, width) = (&inverse.pattern, weights.len(), inverse.pattern.width);
        let mut factor = Buffer::zeroed(len * width)?;
        // Each finished column waits in a list at the last of its rows that is still to come.
        const END: u32 = u32::MAX;
        let (mut heads, mut links) = (vec![END; len], vec![(END, 0u32); len]);
        let mut sums = vec![0.0; len];
        for i in (0..len).rev() {
            job.check()?;
            let (rows, own) = (pattern.column(i), inverse.column(i));
            let (earlier, last) = (i.min(width - 1), own[width - 1]);
            for (&row, value) in rows[..earlier].iter().zip(own) {
                sums[row as usize] = lam * last * value;
            }
            let least = weights[i] + lam * last * last;
            let (mut pivot, mut waiting) = (least, heads[i]);
            while waiting != END {
                let (later, (next, place)) = (waiting as usize, links[waiting as usize]);
                let count = place as usize;
                let (rows, z, u) = (
                    pattern.column(later),
                    inverse.column(later),
                    &factor[later * width..][..width],
                );
                let (by_z, by_u) = (lam * z[count], u[count]);
                pivot += by_z * z[count] - by_u * u[count];
                // Rows outside the pattern get sums too, which nothing reads.
                for ((&row, z), u) in rows[..count].iter().zip(z).zip(u) {
                    sums[row as usize] += by_z * z - by_u * u;
                }
                if count > 0 {
                    links[later] = (
                        std::mem::replace(&mut heads[rows[count - 1] as usize], waiting),
                        place - 1,
                    );
                }
                waiting = next;
            }
            // Exact elimination never leaves less than the point's own terms. If dropping entries has,
            // the sums are not to be trusted either.
            if pivot < 0.9 * least {
                rows[..earlier]
                    .iter()
                    .zip(own)
                    .for_each(|(&row, value)| sums[row as usize] = lam * last * value);
            }
            let root = pivot.max(least).sqrt();
            let column = &mut factor[i * width..][..width];
            column
                .iter_mut()
                .zip(&rows[..earlier])
                .for_each(|(entry, &row)| *entry = sums[row as usize] / root);
            column[width - 1] = root.recip();
            if earlier > 0 {
                links[i] = (
                    std::mem::replace(&mut heads[rows[earlier - 1] as usize], i as u32),
                    earlier as u32 - 1,
                );
            }
        }
        Ok(Self { weights, lam, factor })
    }

    /// Replaces `x` by `(U Uᵀ)⁻¹ x`.
    fn precondition(&self, inverse: &SparseInverse, x: &mut [f64]) {
        let width = inverse.pattern.width;
        let columns = || {
            inverse
                .pattern
                .rows
                .chunks_exact(width)
                .zip(self.factor.chunks_exact(width))
                .enumerate()
        };
        for (i, (rows, values)) in columns().rev() {
            x[i] *= values[width - 1];
            scatter(x, &rows[..width - 1], &values[..width - 1], -x[i]);
        }
        for (i, (rows, values)) in columns() {
            x[i] = (x[i] - gather(x, &rows[..width - 1], &values[..width - 1])) * values[width - 1];
        }
    }

    /// `u`, with a squared error in the system's norm of about `share` times `yᵀW(y − u)`.
    pub fn smooth(
        &self,
        inverse: &SparseInverse,
        y: &[f64],
        share: f64,
        job: &Job,
    ) -> Result<Vec<f64>, Stopped> {
        let weighted: Vec<f64> =
            y.iter().zip(&self.weights).map(|(y, weight)| weight * y).collect();
        let whole = dot(&weighted, y);
        let enough = |u: &[f64], change: &[f64]| {
            share * (whole - dot(&weighted, u) - dot(&weighted, change)).max(1e-13 * whole)
        };
        self.solve(inverse, weighted.clone(), enough, job)
    }

    /// `u`, accurately enough to compare it with `y` where the weights are 0.
    pub fn predict(
        &self,
        inverse: &SparseInverse,
        y: &[f64],
        job: &Job,
    ) -> Result<Vec<f64>, Stopped> {
        let rest: Vec<f64> = y.iter().zip(&self.weights).map(|(y, weight)| weight * y).collect();
        let is_settled = |u: &[f64], change: &[f64]| {
            let held = || (0..y.len()).filter(|&i| self.weights[i] == 0.0);
            let error: f64 = held().map(|i| (y[i] - u[i] - change[i]).powi(2)).sum();
            if held().map(|i| change[i].powi(2)).sum::<f64>() <= 1e-3 * error {
                f64::MAX
            } else {
                0.0
            }
        };
        self.solve(inverse, rest, is_settled, job)
    }

    /// `enough` takes the solution so far and about its error, and gives the energy to stop at.
    fn solve(
        &self,
        inverse: &SparseInverse,
        right_side: Vec<f64>,
        enough: impl Fn(&[f64], &[f64]) -> f64,
        job: &Job,
    ) -> Result<Vec<f64>, Stopped> {
        let mut iterate = ConjugateGradients::new(right_side);
        for _ in 0..MOST_STEPS {
            let mut guess = iterate.rest.clone();
            self.precondition(inverse, &mut guess);
            let energy = dot(&guess, &iterate.rest);
            if energy.is_nan() || energy <= enough(&iterate.solution, &guess) {
                // The last guess is nearly the error, and has been paid for.
                add_scaled(&mut iterate.solution, 1.0, &guess);
                break;
            }
            let search = iterate.turn(&guess, energy);
            let mut image = inverse.apply(search, job)?;
            (0..search.len())
                .for_each(|i| image[i] = self.lam * image[i] + self.weights[i] * search[i]);
            iterate.advance(iterate.length(&image), &image);
        }
        Ok(iterate.solution)
    }
}
