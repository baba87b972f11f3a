//! Whole orders in one dimension, in linear time.
//!
//! The spline of order `M` is the mean of `M` times integrated white noise, given the data. Its
//! state, the value and `M − 1` derivatives, is followed by a Kalman filter and smoother. The
//! covariance is kept as `L D Lᵀ` and the state in the coordinates of `L`, where an observation
//! changes one entry and subtracts nothing. That keeps the digits for very uneven spacing and for
//! `lam = 0`. The unpenalised polynomial is the first state, found by least squares.
//!
//! References: Wecker and Ansley, JASA 78 (1983); de Jong, Annals of Statistics 19 (1991).

use std::array::from_fn;

use faer::Mat;
use faer::linalg::solvers::SolveLstsq;
use radonfit_numerics::Job;
use radonfit_numerics::dense::column;

use super::problem::{Problem, Solution};
use crate::Result;
use crate::budget::Budget;
use crate::model::{Spline, taylor};

type Square<const M: usize> = [[f64; M]; M];

/// The filter at one point. None of it depends on the values.
struct Stage<const M: usize> {
    /// `L`, with ones on its diagonal, and `D` after the observation.
    lower: Square<M>,
    variances: [f64; M],
    /// The standard deviation of the value, given those before it.
    surprise: f64,
    /// The share of that value's innovation that the state takes, and the share that it leaves.
    gain: f64,
    kept: f64,
    /// Takes the state to the coordinates of the next point.
    onward: Square<M>,
}

pub fn require_memory(len: usize, outputs: usize, order: usize, budget: Budget) -> Result<()> {
    let per_point = 2 * order * order + 6 * order + 12 + outputs * (2 * order + 4);
    budget.require(8.0 * len as f64 * per_point as f64, || format!("a spline on {len} points"))
}

pub fn solve(problem: &Problem, lam: f64, job: &Job) -> Result<Solution> {
    match problem.penalty.null_order {
        1 => solve_order::<1>(problem, lam, job),
        2 => solve_order::<2>(problem, lam, job),
        3 => solve_order::<3>(problem, lam, job),
        4 => solve_order::<4>(problem, lam, job),
        5 => solve_order::<5>(problem, lam, job),
        6 => solve_order::<6>(problem, lam, job),
        7 => solve_order::<7>(problem, lam, job),
        _ => solve_order::<8>(problem, lam, job),
    }
}

fn solve_order<const M: usize>(problem: &Problem, lam: f64, job: &Job) -> Result<Solution> {
    let (knots, weights) = (problem.points.coordinates(), problem.stiffness());
    let len = knots.len();
    // The covariance of the process is this times the radial function.
    let unit = problem.penalty.ln_lam_factor(2.0, 1.0).exp();
    let stages = covariances::<M>(knots, weights, lam * unit, job)?;

    // How the innovations depend on the first state.
    let mut influence = Mat::zeros(len, M);
    for j in 0..M {
        job.check()?;
        let start = from_fn(|i| -f64::from(i == j));
        filter(&stages, start, |_| 0.0, |i, innovation, _| influence[(i, j)] = innovation);
    }
    let least_squares = influence.qr();
    job.check()?;
    let mut diagonal = inverse_diagonal(&stages);
    for direction in least_squares.compute_thin_Q().col_iter() {
        job.check()?;
        smooth(
            &stages,
            |i| direction[i],
            |i, coefficient, _| diagonal[i] -= coefficient * coefficient,
        );
    }

    let mut solution = Solution { method: "direct (state space)", ..problem.trend_alone(lam) };
    let mut derivatives = vec![0.0; problem.values.ncols() * (len + 1) * 2 * M];
    let (mut innovations, mut states) = (vec![0.0; len], vec![[0.0; M]; len]);
    for (k, pieces) in derivatives.chunks_exact_mut((len + 1) * 2 * M).enumerate() {
        job.check()?;
        let values = problem.values.col_as_slice(k);
        filter(&stages, [0.0; M], |i| values[i], |i, innovation, _| innovations[i] = innovation);
        let start = least_squares.solve_lstsq(column(&innovations));
        let record = |i, innovation, state| (innovations[i], states[i]) = (innovation, state);
        filter(&stages, from_fn(|j| start[(j, 0)]), |i| values[i], record);
        smooth(
            &stages,
            |i| innovations[i],
            |i, coefficient, costate| {
                solution.coefficients[(i, k)] = coefficient * unit;
                stages[i].expand(states[i], costate, &mut pieces[(i + 1) * 2 * M..][..2 * M]);
            },
        );
        job.check()?;
        pieces.copy_within(2 * M..3 * M, 0);
        // Each piece must arrive at the value that the system asks for at the next knot.
        for i in 0..len {
            let arrival =
                taylor(&pieces[i * 2 * M..][..2 * M], knots[i] - knots[i.saturating_sub(1)]);
            solution.misfit[(i, k)] =
                values[i] - lam / weights[i] * solution.coefficients[(i, k)] - arrival;
        }
        solution.residual = solution.residual.max(problem.relative_size(&solution.misfit, k));
    }
    solution.inverse_diagonal =
        diagonal.into_iter().map(|entry| entry * unit).enumerate().collect();
    solution.spline = Some(Spline { knots: knots.to_vec(), order: 2 * M, derivatives });
    Ok(solution)
}

/// The filter's pass over the covariances, for noise of variance `noise / weight`.
fn covariances<const M: usize>(
    knots: &[f64],
    weights: &[f64],
    noise: f64,
    job: &Job,
) -> Result<Vec<Stage<M>>> {
    let factorial = |n: usize| (1..=n).product::<usize>() as f64;
    let reciprocals: [f64; M] = from_fn(|n| factorial(n).recip());
    // A step of length 1 adds the covariance Σ_k (2k + 1) d_k d_kᵀ, where column d_k holds the
    // integrals of the k-th Legendre polynomial.
    let drive: Square<M> = from_fn(|i| {
        let n = M - 1 - i;
        from_fn(
            |k| if k > n { 0.0 } else { factorial(n) / (factorial(n - k) * factorial(n + k + 1)) },
        )
    });

    // Any first covariance gives the same spline. One at the spline's own scale loses no digits.
    let bandwidth = (noise / knots.len() as f64).powf(0.5 / M as f64);
    let reach = (knots[M.min(knots.len() - 1)] - knots[0]).max(bandwidth.min(1.0));
    let mut variances: [f64; M] = from_fn(|j| reach.powi(2 * (M - j) as i32 - 1));
    let mut lower: Square<M> = from_fn(|i| from_fn(|j| f64::from(i == j)));
    let mut stages = Vec::with_capacity(knots.len());
    for (i, weight) in weights.iter().enumerate() {
        job.check()?;
        let total = variances[0] + noise / weight;
        let (gain, kept) = (variances[0] / total, noise / weight / total);
        variances[0] *= kept;

        let step = knots.get(i + 1).map_or(reach, |next| next - knots[i]);
        let powers: [f64; M] = from_fn(|n| step.powi(n as i32));
        let moved = |i: usize, j: usize| {
            (i..M).map(|k| powers[k - i] * reciprocals[k - i] * lower[k][j]).sum()
        };
        let mut rows: [[[f64; M]; 2]; M] = from_fn(|i| {
            [from_fn(|j| moved(i, j)), drive[i].map(|entry| entry * powers[M - 1 - i])]
        });
        let next = orthogonalise(&mut rows, [variances, from_fn(|k| step * (2 * k + 1) as f64)]);
        let onward = rows.map(|[old, _]| old);
        stages.push(Stage { lower, variances, surprise: total.sqrt(), gain, kept, onward });
        (lower, variances) = next;
    }
    Ok(stages)
}

/// Weighted Gram–Schmidt: makes `rows` orthogonal, and returns `L` and `D` of their Gram matrix.
fn orthogonalise<const M: usize>(
    rows: &mut [[[f64; M]; 2]; M],
    weights: [[f64; M]; 2],
) -> (Square<M>, [f64; M]) {
    let inner = |a: &[[f64; M]; 2], b: &[[f64; M]; 2]| -> f64 {
        (0..M).map(|k| weights[0][k] * a[0][k] * b[0][k] + weights[1][k] * a[1][k] * b[1][k]).sum()
    };
    let (mut lower, mut variances) = ([[0.0; M]; M], [0.0; M]);
    for i in 0..M {
        // Twice, since a short step after a long one cancels nearly all of a row.
        for _ in 0..2 {
            for j in 0..i {
                let overlap = inner(&rows[i], &rows[j]) / variances[j];
                lower[i][j] += overlap;
                rows[i] =
                    from_fn(|part| from_fn(|k| rows[i][part][k] - overlap * rows[j][part][k]));
            }
        }
        (lower[i][i], variances[i]) = (1.0, inner(&rows[i], &rows[i]));
    }
    (lower, variances)
}

fn times<const M: usize>(matrix: &Square<M>, vector: [f64; M]) -> [f64; M] {
    from_fn(|i| (0..M).map(|j| matrix[i][j] * vector[j]).sum())
}

fn transposed_times<const M: usize>(matrix: &Square<M>, vector: [f64; M]) -> [f64; M] {
    from_fn(|j| (0..M).map(|i| matrix[i][j] * vector[i]).sum())
}

/// The forward pass. `record` gets each point's standardised innovation and its state after it.
fn filter<const M: usize>(
    stages: &[Stage<M>],
    mut state: [f64; M],
    value: impl Fn(usize) -> f64,
    mut record: impl FnMut(usize, f64, [f64; M]),
) {
    for (i, stage) in stages.iter().enumerate() {
        let innovation = value(i) - state[0];
        state[0] = stage.kept * state[0] + stage.gain * value(i);
        record(i, innovation / stage.surprise, state);
        // What dies away is cut off before it reaches the slow subnormal numbers.
        state =
            times(&stage.onward, state).map(|entry| if entry.abs() < 1e-100 { 0.0 } else { entry });
    }
}

/// The backward pass. `record` gets each point's kernel coefficient and the costate just after it.
fn smooth<const M: usize>(
    stages: &[Stage<M>],
    innovation: impl Fn(usize) -> f64,
    mut record: impl FnMut(usize, f64, [f64; M]),
) {
    let mut costate = [0.0; M];
    for (i, stage) in stages.iter().enumerate().rev() {
        costate = transposed_times(&stage.onward, costate);
        let own = innovation(i) / stage.surprise;
        record(i, own - stage.gain * costate[0], costate);
        costate[0] = own + stage.kept * costate[0];
    }
}

/// The variances of the coefficients that [`smooth`] gives for white innovations.
fn inverse_diagonal<const M: usize>(stages: &[Stage<M>]) -> Vec<f64> {
    let mut diagonal = vec![0.0; stages.len()];
    let mut covariance = [[0.0; M]; M];
    for (entry, stage) in diagonal.iter_mut().zip(stages).rev() {
        let half = covariance.map(|row| transposed_times(&stage.onward, row));
        covariance = from_fn(|j| transposed_times(&stage.onward, from_fn(|i| half[i][j])));
        let own = stage.surprise.powi(-2);
        *entry = own + stage.gain * stage.gain * covariance[0][0];
        for j in 0..M {
            covariance[0][j] *= stage.kept;
            covariance[j][0] *= stage.kept;
        }
        covariance[0][0] += own;
    }
    diagonal
}

impl<const M: usize> Stage<M> {
    /// Writes the value and the `2M − 1` derivatives of the piece that starts here.
    fn expand(&self, state: [f64; M], mut costate: [f64; M], derivatives: &mut [f64]) {
        let smoothed = from_fn(|j| state[j] + self.variances[j] * costate[j]);
        derivatives[..M].copy_from_slice(&times(&self.lower, smoothed));
        for i in (0..M).rev() {
            costate[i] -= (i + 1..M).map(|j| self.lower[j][i] * costate[j]).sum::<f64>();
            derivatives[2 * M - 1 - i] =
                if (M - 1 - i).is_multiple_of(2) { costate[i] } else { -costate[i] };
        }
    }
}
