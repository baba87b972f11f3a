//! Removes the dependent columns from a solution.

use faer::Mat;
use faer::perm::{swap_cols_idx, swap_rows_idx};

use crate::dense::add_scaled;
use crate::{Job, Stopped};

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
}
