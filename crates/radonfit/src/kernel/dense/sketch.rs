//! Estimates the leave-one-out error at other values of lam from one factorisation.
//!
//! With `C = W^(−½) B W^(−½)`, adding `Δ` to lam turns `C` into `(I + ΔC)⁻¹ C`. One Lanczos run on
//! `C` therefore gives the coefficients for every `Δ`. The diagonal of `B` follows a model with
//! one parameter, which a trace from random probes determines. That is good to a few percent of
//! the error two decades away, and better nearby.

use faer::Mat;
use radonfit_numerics::dense::{add_scaled, dot, norm};
use radonfit_numerics::{Job, Stopped};
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

use super::Factor;
use crate::kernel::problem::{Problem, Solution};

const STEPS: usize = 12;
const PROBES: usize = 7;
const PER_DECADE: i32 = 6;
const DECADES: i32 = 4;
/// The relative residual of a shifted system up to which its solution is believed.
const TRUSTED: f64 = 0.05;

/// Pairs of a lam and its estimated error over that of `solution`, as far as the estimate holds.
pub fn sketch(
    problem: &Problem,
    solution: &Solution,
    factor: &Factor,
    seed: u64,
    job: &Job,
) -> Result<Vec<(f64, f64)>, Stopped> {
    let (len, outputs) = solution.coefficients.shape();
    let roots: Vec<f64> = problem.basis.weights.iter().map(|weight| weight.sqrt()).collect();
    let points: Vec<(usize, f64)> =
        problem.removable(solution).into_iter().map(|(i, b)| (i, b / roots[i].powi(2))).collect();
    let mut start = Mat::zeros(len, outputs + PROBES);
    for k in 0..outputs {
        (0..len).for_each(|i| start[(i, k)] = solution.coefficients[(i, k)] / roots[i]);
    }
    let square = |a: &Mat<f64>, i: usize| (0..outputs).map(|k| a[(i, k)].powi(2)).sum::<f64>();
    let error = |a: &Mat<f64>, diagonal: &dyn Fn(f64) -> f64| -> f64 {
        points.iter().map(|&(i, c)| square(a, i) / diagonal(c).powi(2)).sum()
    };
    let present = error(&start, &|c| c);

    // The probes estimate the sum of the diagonal's entries, each over its present value.
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    for &(i, c) in &points {
        for probe in outputs..outputs + PROBES {
            start[(i, probe)] = if rng.random() { 1.0 } else { -1.0 } / c.sqrt();
        }
    }
    let runs = lanczos(start, &roots, factor, job)?;
    let (targets, probes) = runs.split_at(outputs);
    let trace =
        |shift: f64| probes.iter().map(|run| run.quadratic_form(shift)).sum::<Option<f64>>();

    let estimate = |step: i32| {
        let lam = solution.lam * 10f64.powf(f64::from(step) / f64::from(PER_DECADE));
        let shift = lam - solution.lam;
        let mut a = Mat::zeros(len, outputs);
        for (k, run) in targets.iter().enumerate() {
            for (vector, amount) in run.vectors.iter().zip(run.solve(shift)?) {
                add_scaled(a.col_as_slice_mut(k), run.length * amount, vector);
            }
        }
        // 1/C_mm is lam plus the variance v that the other points leave at m. A small v changes
        // in proportion to itself, and all large ones by the same amount.
        let diagonal = |amount: f64| {
            move |c: f64| {
                let variance = (1.0 / c - solution.lam).max(0.0);
                1.0 / (lam + variance * (1.0 + amount / (solution.lam + variance)))
            }
        };
        let wanted = points.len() as f64 * trace(shift)? / trace(0.0)?;
        let (mut low, mut high) = (shift.min(0.0), (4.0 * shift).max(0.0));
        for _ in 0..14 {
            let middle = (low + high) / 2.0;
            let sum: f64 = points.iter().map(|&(_, c)| diagonal(middle)(c) / c).sum();
            (low, high) = if sum > wanted { (middle, high) } else { (low, middle) };
        }
        Some((lam, error(&a, &diagonal((low + high) / 2.0)) / present))
    };
    let sides = job.map([-1, 1].into_iter(), |sign| {
        let mut least = 1f64;
        let falls = |&(_, ratio): &(f64, f64)| {
            least = least.min(ratio);
            ratio < 1.2 * least
        };
        let steps = (1..=DECADES * PER_DECADE).map(|step| sign * step);
        steps.map_while(estimate).take_while(falls).collect::<Vec<_>>()
    })?;
    Ok(sides.concat())
}

/// The Lanczos vectors from one start, and the tridiagonal matrix `T` of `C` in their basis.
#[derive(Default)]
struct Run {
    length: f64,
    vectors: Vec<Vec<f64>>,
    diagonal: Vec<f64>,
    beside: Vec<f64>,
}

impl Run {
    /// `(I + shift · T)⁻¹ e₁`, if the run was long enough for this shift.
    fn solve(&self, shift: f64) -> Option<Vec<f64>> {
        // Eliminating upwards leaves each entry a multiple of the one before it.
        let mut ratios = vec![0.0; STEPS];
        let mut below = 0.0;
        for i in (0..STEPS).rev() {
            let pivot = Some(1.0 + shift * (self.diagonal[i] + self.beside[i] * below))
                .filter(|&p| p > 0.0)?;
            below = if i == 0 { 1.0 } else { -shift * self.beside[i - 1] } / pivot;
            ratios[i] = below;
        }
        (1..STEPS).for_each(|i| ratios[i] *= ratios[i - 1]);
        ((shift * self.beside[STEPS - 1] * ratios[STEPS - 1]).abs() < TRUSTED).then_some(ratios)
    }

    /// `uᵀ (I + shift · C)⁻¹ C u` for the start `u`.
    fn quadratic_form(&self, shift: f64) -> Option<f64> {
        let solved = self.solve(shift)?;
        Some(self.length.powi(2) * (self.diagonal[0] * solved[0] + self.beside[0] * solved[1]))
    }
}

/// An independent run from each column of `current`.
fn lanczos(
    mut current: Mat<f64>,
    roots: &[f64],
    factor: &Factor,
    job: &Job,
) -> Result<Vec<Run>, Stopped> {
    let normalise = |vector: &mut [f64]| {
        let length = norm(vector);
        vector.iter_mut().for_each(|value| *value /= length.max(f64::MIN_POSITIVE));
        length
    };
    let (len, count) = current.shape();
    let mut runs: Vec<Run> = (0..count)
        .map(|k| Run { length: normalise(current.col_as_slice_mut(k)), ..Run::default() })
        .collect();
    for step in 0..STEPS {
        let image = factor
            .solve(Mat::from_fn(len, count, |i, k| current[(i, k)] / roots[i]).as_ref(), job)?;
        for (k, run) in runs.iter_mut().enumerate() {
            let next = current.col_as_slice_mut(k);
            run.vectors.push(next.to_vec());
            (0..len).for_each(|i| next[i] = image[(i, k)] / roots[i]);
            if step > 0 {
                add_scaled(next, -run.beside[step - 1], &run.vectors[step - 1]);
            }
            run.diagonal.push(dot(next, &run.vectors[step]));
            add_scaled(next, -run.diagonal[step], &run.vectors[step]);
            run.beside.push(normalise(next));
        }
    }
    Ok(runs)
}
