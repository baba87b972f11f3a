//! How many centres there are, and where.

use radonfit_numerics::{Job, Points};

use crate::budget::Budget;
use crate::inputs::Prepared;
use crate::operator::Penalty;
use crate::polynomial::Basis;
use crate::select::shuffled;
use crate::{InputKind, Options, Result};

const USUAL: usize = 2000;
const FEWEST: usize = 100;

/// The user's number, or the usual one if there is room. `systems` is the number of normal matrices.
pub fn count(options: &Options, points: usize, systems: usize) -> Result<usize> {
    // The sums, their held-out share, the penalty and a factor; a block of rows; and the sample.
    let require = |count: usize| {
        let bytes =
            8.0 * count as f64 * (count as f64 * (1.5 + 1.5 * systems as f64) + 2000.0) + 30e6;
        Budget(options.memory_limit).require(1.5 * bytes, || format!("a fit on {count} centers"))
    };
    let fewer = std::iter::successors(Some(USUAL), |count| {
        Some(count * 4 / 5).filter(|&count| count >= FEWEST)
    });
    let count = options
        .n_centers
        .or_else(|| fewer.into_iter().find(|&count| require(count.min(points)).is_ok()))
        .unwrap_or(FEWEST)
        .min(points);
    require(count).map(|()| count)
}

/// About `count` random points. Spreading them out, or moving them by k-means, fits worse.
pub fn place(
    prepared: &Prepared,
    penalty: &Penalty,
    count: usize,
    options: &Options,
    job: &Job,
) -> Result<Points> {
    let (sample, points) = (&prepared.sample, &*prepared.sample.points);
    let has_categories =
        prepared.inputs.columns.iter().any(|column| column.kind() == InputKind::Category);
    if count >= points.len() {
        return Ok(points.clone());
    }
    // These come first, so that the centres determine the polynomials that the data do, and no category is lost.
    let order = penalty.null_order.max(if has_categories && 4 * points.dim() < count.min(USUAL) {
        2
    } else {
        0
    });
    let mut chosen = Basis::of(sample, order, Budget(options.memory_limit), job)?.anchors();
    let fixed = chosen.len();
    let others: Vec<usize> = shuffled(points.len(), options.random_state)
        .into_iter()
        .filter(|i| !chosen.contains(i))
        .take(count.saturating_sub(fixed))
        .collect();
    chosen.extend(others);
    Ok(points.select(&chosen))
}
