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

use faer::linalg::triangular_solve::{
    solve_lower_triangular_in_place, solve_upper_triangular_in_place,
};
use faer::perm::{swap_cols_idx, swap_rows_idx};
use faer::{Mat, Par};

use crate::cholesky::factorise_panel;
use crate::dense::{add_product, add_scaled, dot, product, select_rows};
use crate::{Job, Stopped};

/// The factor `L` of the active part of `G + damping · I`, row by row.
struct ActiveSet {
    columns: Vec<usize>,
    signs: Vec<f64>,
    rows: Vec<Vec<f64>>,
}

impl ActiveSet {
    /// The columns whose coefficients are not zero, or `None` if rounding outweighs the damping.
    fn new(gram: &Mat<f64>, damping: f64, coefficients: &[f64]) -> Option<Self> {
        let columns: Vec<usize> =
            (0..coefficients.len()).filter(|&j| coefficients[j] != 0.0).collect();
        let signs: Vec<f64> = columns.iter().map(|&j| coefficients[j].signum()).collect();
        let entry = |i: usize, j: usize| {
            gram[(columns[i], columns[j])] + if i == j { damping } else { 0.0 }
        };
        let mut factor = Mat::from_fn(columns.len(), columns.len(), entry);
        factorise_panel(factor.as_mut())?;
        let rows =
            (0..columns.len()).map(|i| factor.get(i, ..i + 1).iter().copied().collect()).collect();
        Some(Self { columns, signs, rows })
    }

    fn solve_lower(&self, x: &mut [f64]) {
        for (i, row) in self.rows.iter().enumerate() {
            x[i] = (x[i] - dot(&row[..i], &x[..i])) / row[i];
        }
    }

    fn solve(&self, x: &mut [f64]) {
        self.solve_lower(x);
        for (i, row) in self.rows.iter().enumerate().rev() {
            let value = x[i] / row[i];
            x[i] = value;
            add_scaled(&mut x[..i], -value, &row[..i]);
        }
    }

    fn insert(&mut self, gram: &Mat<f64>, damping: f64, column: usize, sign: f64) {
        let mut row: Vec<f64> = self.columns.iter().map(|&j| gram[(j, column)]).collect();
        self.solve_lower(&mut row);
        row.push(((gram[(column, column)] - dot(&row, &row)).max(0.0) + damping).sqrt());
        self.columns.push(column);
        self.signs.push(sign);
        self.rows.push(row);
    }

    /// Removes a row, and rotates away the entries that this leaves above the diagonal.
    fn remove(&mut self, position: usize) {
        self.columns.remove(position);
        self.signs.remove(position);
        self.rows.remove(position);
        for i in position..self.rows.len() {
            let (a, b) = (self.rows[i][i], self.rows[i][i + 1]);
            let length = (a * a + b * b).sqrt();
            let (cos, sin) = (a / length, b / length);
            for row in &mut self.rows[i..] {
                (row[i], row[i + 1]) =
                    (cos * row[i] + sin * row[i + 1], cos * row[i + 1] - sin * row[i]);
            }
            self.rows[i].pop();
        }
    }
}

/// Replaces the start `coefficients` by the minimiser, in which unused columns are exactly zero.
///
/// `damping` is positive, and is raised if it is below the rounding of the symmetric matrix `gram`.
pub fn solve(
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

/// The same for the penalty `lam · Σ_k ‖a_k‖₂`, where `a_k` is row `k` of `coefficients`.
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

fn descend(
    gram: &Mat<f64>,
    damping: f64,
    mut active: ActiveSet,
    mut correlations: Vec<f64>,
    lam: f64,
    coefficients: &mut [f64],
    job: &Job,
) -> Result<(), Stopped> {
    // The coefficients for which `correlations` holds.
    let mut settled = coefficients.to_vec();
    // For each active column, how far its correlation is from lam. A step shrinks all alike.
    let mut excess: Vec<f64> =
        correlations.iter().zip(&settled).map(|(c, a)| c - lam.copysign(*a)).collect();
    // The method ends by itself in exact arithmetic; the budget guards against cycling on ties.
    for _ in 0..20 * coefficients.len() {
        job.check()?;
        let mut step: Vec<f64> = active.columns.iter().map(|&j| excess[j] / 2.0).collect();
        active.solve(&mut step);

        let blocked = (0..step.len())
            .filter(|&i| step[i] * active.signs[i] < 0.0)
            .map(|i| (i, (coefficients[active.columns[i]] / step[i]).abs()))
            .filter(|&(_, length)| length < 1.0)
            .min_by(|a, b| a.1.total_cmp(&b.1));
        let length = blocked.map_or(1.0, |(_, length)| length);
        for (&j, step) in active.columns.iter().zip(&step) {
            coefficients[j] += length * step;
            excess[j] *= 1.0 - length;
        }
        if let Some((position, _)) = blocked {
            coefficients[active.columns[position]] = 0.0;
            active.remove(position);
            if length == 0.0 && position == active.columns.len() {
                // The column that just came in left again at once: its excess was rounding.
                break;
            }
            continue;
        }

        for (j, (&now, before)) in coefficients.iter().zip(&mut settled).enumerate() {
            let change = now - std::mem::replace(before, now);
            if change != 0.0 {
                add_scaled(&mut correlations, -2.0 * change, gram.col_as_slice(j));
            }
        }
        let entering = (0..coefficients.len())
            .filter(|&j| coefficients[j] == 0.0 && correlations[j].abs() > lam * (1.0 + 1e-12))
            .filter(|j| !active.columns.contains(j))
            .max_by(|&i, &j| correlations[i].abs().total_cmp(&correlations[j].abs()));
        let Some(column) = entering else { break };
        excess[column] = correlations[column] - lam.copysign(correlations[column]);
        active.insert(gram, damping, column, correlations[column].signum());
    }
    Ok(())
}

/// An order of the columns, and each of the last as a combination of the first, independent ones.
///
/// It is Gauss–Jordan elimination with full pivoting. faer's may take a zero pivot before large ones.
fn dependencies(mut matrix: Mat<f64>, job: &Job) -> Result<(Vec<usize>, Mat<f64>), Stopped> {
    let ((height, width), least) = (matrix.shape(), 1e-13 * matrix.norm_max());
    let (mut order, mut rank): (Vec<usize>, _) = ((0..width).collect(), 0);
    while rank < height.min(width) {
        job.check()?;
        let sizes = (rank..width).map(|j| (matrix.get(rank.., j).norm_max(), j));
        let Some((size, j)) =
            sizes.max_by(|a, b| a.0.total_cmp(&b.0)).filter(|(size, _)| *size > least)
        else {
            break;
        };
        let i = (rank..height).find(|&i| matrix[(i, j)].abs() == size).unwrap_or(rank);
        swap_cols_idx(matrix.as_mut(), rank, j);
        swap_rows_idx(matrix.as_mut(), rank, i);
        order.swap(rank, j);
        let pivots = matrix.col_as_slice(rank).to_vec();
        for later in rank + 1..width {
            exchange(matrix.col_as_slice_mut(later), &pivots, rank);
        }
        rank += 1;
    }
    Ok((order, matrix.get(..rank, rank..).to_owned()))
}

/// Rewrites a combination once the column `entering` has taken the place of the one at `place`.
fn exchange(combination: &mut [f64], entering: &[f64], place: usize) {
    let share = combination[place] / entering[place];
    add_scaled(combination, -share, entering);
    combination[place] = share;
}

/// Zeroes coefficients until their columns are independent, without changing the sum of the
/// columns or raising the sum of the absolute values (Carathéodory's theorem).
pub fn sparsify(columns: &Mat<f64>, coefficients: &mut [f64], job: &Job) -> Result<(), Stopped> {
    let (order, spare) = &mut dependencies(columns.clone(), job)?;
    let rank = spare.nrows();
    for s in 0..spare.ncols() {
        job.check()?;
        let null: Vec<(usize, f64)> =
            spare.col(s).iter().copied().enumerate().chain([(rank + s, -1.0)]).collect();
        let rate = |&(k, entry): &(usize, f64)| entry / coefficients[order[k]];
        let slope: f64 =
            null.iter().map(|&(k, entry)| entry * coefficients[order[k]].signum()).sum();
        // Downhill, some coefficient must shrink. The fastest is the first to vanish.
        let speed = |entry: &&(usize, f64)| rate(entry) * slope.signum();
        let shrinking = null.iter().filter(|entry| speed(entry) > 0.0);
        let Some(&(leaving, pivot)) = shrinking.max_by(|a, b| speed(a).total_cmp(&speed(b))) else {
            continue;
        };
        let length = coefficients[order[leaving]] / pivot;
        null.iter().for_each(|&(k, entry)| coefficients[order[k]] -= length * entry);
        coefficients[order[leaving]] = 0.0;
        if leaving < rank {
            order.swap(leaving, rank + s);
            let entering = spare.col_as_slice(s).to_vec();
            for later in s + 1..spare.ncols() {
                exchange(spare.col_as_slice_mut(later), &entering, leaving);
            }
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
    fn sparsifying_keeps_the_sum_and_does_not_raise_the_cost() {
        let mut rng = ChaCha8Rng::seed_from_u64(4);
        let columns = Mat::from_fn(8, 30, |_, _| rng.random_range(-1.0..1.0));
        let before: Vec<f64> = (0..30).map(|_| rng.random_range(-1.0..1.0)).collect();
        let mut after = before.clone();
        sparsify(&columns, &mut after, &Job::default()).unwrap();
        assert_eq!(after.iter().filter(|&&a| a != 0.0).count(), 8);
        assert!((&columns * (column(&before) - column(&after))).norm_max() < 1e-12);
        assert!(column(&after).norm_l1() < column(&before).norm_l1());
    }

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
