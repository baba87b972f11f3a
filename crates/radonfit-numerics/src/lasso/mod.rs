//! The lasso on a Gram matrix, by an active-set method with an updated Cholesky factor.
//!
//! Given a start `a₀` and the correlations `c` of its residual, it minimises over `δ = a − a₀`
//!
//! ```text
//! δᵀ G δ − cᵀ δ + lam · ‖a‖₁ .
//! ```
//!
//! Posing it for the change lets a caller who recomputes `c` from the data refine away both the
//! rounding in `G` and the small damping that keeps dependent columns solvable.
//! Reference: Osborne, Presnell and Turlach, IMA J. Numer. Anal. 20 (2000).

mod active_set;
mod sparsify;

use faer::linalg::triangular_solve::{
    solve_lower_triangular_in_place, solve_upper_triangular_in_place,
};
use faer::{Mat, Par};

pub use sparsify::sparsify;

use crate::cholesky::factorise_panel;
use crate::dense::{add_product, product, select_rows};
use crate::{Job, Stopped};
use active_set::{ActiveSet, descend};

/// The plain lasso, for one output.
///
/// `damping` is positive, and is raised if it is below the rounding of the symmetric matrix `gram`.
fn solve(
    gram: &Mat<f64>,
    damping: f64,
    correlations: Vec<f64>,
    lam: f64,
    coefficients: &mut [f64],
    job: &Job,
) -> Result<(), Stopped> {
    let start = coefficients.to_vec();
    for damping in (0..6).map(|attempt| damping * 100f64.powi(attempt)) {
        let Some(active) = ActiveSet::new(gram, damping, &start) else { continue };
        descend(gram, damping, active, correlations.clone(), lam, coefficients, job)?;
        if coefficients.iter().all(|coefficient| coefficient.is_finite()) {
            break;
        }
        coefficients.copy_from_slice(&start);
    }
    Ok(())
}

/// Replaces the start `coefficients` by the minimiser for the penalty `lam · Σ_k ‖a_k‖₂`, where `a_k`
/// is row `k`. Unused rows are exactly zero. `damping` is positive, and about the rounding of `gram`.
///
/// With each row's direction fixed, that is a plain lasso. It alternates with a step of reweighted
/// least squares, which is Newton's step for the directions.
pub fn solve_groups(
    gram: &Mat<f64>,
    damping: f64,
    mut correlations: Mat<f64>,
    lam: f64,
    coefficients: &mut Mat<f64>,
    job: &Job,
) -> Result<(), Stopped> {
    const MOST_ROUNDS: usize = 6;
    let (count, outputs) = coefficients.shape();
    if outputs == 1 {
        return solve(
            gram,
            damping,
            correlations.col_as_slice(0).to_vec(),
            lam,
            coefficients.col_as_slice_mut(0),
            job,
        );
    }
    for _ in 0..MOST_ROUNDS {
        let before = coefficients.clone();
        let mut lengths: Vec<f64> = before.row_iter().map(|row| row.norm_l2()).collect();
        let mut mixes = Mat::zeros(count, outputs);
        for k in 0..count {
            let row = if lengths[k] > 0.0 { before.row(k) } else { correlations.row(k) };
            mixes.row_mut(k).copy_from(row * row.norm_l2().max(f64::MIN_POSITIVE).recip());
        }
        let overlaps = product(mixes.as_ref(), mixes.transpose());
        let mixed = Mat::from_fn(count, count, |i, j| gram[(i, j)] * overlaps[(i, j)]);
        let along = (0..count).map(|k| correlations.row(k) * mixes.row(k).transpose()).collect();
        solve(&mixed, damping, along, lam, &mut lengths, job)?;
        *coefficients = Mat::from_fn(count, outputs, |k, t| lengths[k] * mixes[(k, t)]);
        add_product(correlations.as_mut(), 2.0, gram.as_ref(), (before - &*coefficients).as_ref());

        let active: Vec<usize> = (0..count).filter(|&k| lengths[k] != 0.0).collect();
        let ridge = |k: usize| lam / lengths[k].abs();
        let mut turn = Mat::from_fn(active.len(), outputs, |i, t| {
            correlations[(active[i], t)] - ridge(active[i]) * coefficients[(active[i], t)]
        });
        let mut factor = Mat::from_fn(active.len(), active.len(), |i, j| {
            2.0 * gram[(active[i], active[j])]
                + if i == j { ridge(active[i]) + damping } else { 0.0 }
        });
        if turn.norm_max() <= 1e-10 * lam || factorise_panel(factor.as_mut()).is_none() {
            break;
        }
        solve_lower_triangular_in_place(factor.as_ref(), turn.as_mut(), Par::Seq);
        solve_upper_triangular_in_place(factor.transpose(), turn.as_mut(), Par::Seq);
        add_product(
            correlations.as_mut(),
            -2.0,
            select_rows(gram.as_ref(), &active).transpose(),
            turn.as_ref(),
        );
        for (&k, turn) in active.iter().zip(turn.row_iter()) {
            let mut row = coefficients.row_mut(k);
            row += turn;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::dense::column;
    use rand::{RngExt, SeedableRng, rngs::ChaCha8Rng};

    #[test]
    fn groups_meet_their_optimality_conditions() {
        let mut rng = ChaCha8Rng::seed_from_u64(3);
        let mut random =
            |rows, columns| Mat::from_fn(rows, columns, |_, _| rng.random_range(-1.0..1.0));
        let (design, y, mut a, lam) = (random(20, 30), random(20, 3), random(30, 3), 4.0);
        let correlate = |a: &Mat<f64>| design.transpose() * (&y - &design * a) * 2.0;
        for _ in 0..10 {
            solve_groups(
                &(design.transpose() * &design),
                1e-11,
                correlate(&a),
                lam,
                &mut a,
                &Job::default(),
            )
            .unwrap();
        }
        assert!((1..29).contains(&a.row_iter().filter(|a| a.norm_l2() == 0.0).count()));
        for (a, c) in a.row_iter().zip(correlate(&a).row_iter()) {
            let length = a.norm_l2();
            let violation =
                if length == 0.0 { c.norm_l2() - lam } else { (c - a * (lam / length)).norm_l2() };
            assert!(violation < 1e-7, "{violation}");
        }
    }

    #[test]
    fn meets_the_optimality_conditions_also_with_more_columns_than_rows() {
        let mut rng = ChaCha8Rng::seed_from_u64(2);
        for (rows, columns) in [(40, 10), (10, 40), (30, 30)].repeat(10) {
            let design = Mat::from_fn(rows, columns, |_, _| rng.random_range(-1.0..1.0));
            let y = Mat::from_fn(rows, 1, |_, _| rng.random_range(-1.0..1.0));
            let gram = design.transpose() * &design;
            let lam = rng.random_range(0.01..1.0);
            let correlate = |a: &[f64]| {
                (design.transpose() * (&y - &design * column(a)) * 2.0).col_as_slice(0).to_vec()
            };
            let mut a: Vec<f64> = (0..columns).map(|_| rng.random_range(-1.0..1.0)).collect();
            for _ in 0..2 {
                solve(&gram, 1e-11, correlate(&a), lam, &mut a, &Job::default()).unwrap();
            }
            assert!(a.iter().any(|&a| a != 0.0));
            for (a, c) in a.iter().zip(correlate(&a)) {
                let violation =
                    if *a == 0.0 { c.abs() - lam } else { (c - lam * a.signum()).abs() };
                assert!(violation < 1e-9, "coefficient {a} has correlation {c} at lam {lam}");
            }
        }
    }
}
