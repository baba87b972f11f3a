//! How many centres there are, and where.

use faer::Mat;
use radonfit_numerics::dense::{add_scaled, chunks};
use radonfit_numerics::pairs::Sources;
use radonfit_numerics::radial::Radial;
use radonfit_numerics::{Job, Points};

use crate::budget::Budget;
use crate::inputs::Sample;
use crate::operator::Penalty;
use crate::polynomial::Basis;
use crate::select::shuffled;
use crate::{Options, Result};

const USUAL: usize = 2000;
const FEWEST: usize = 100;
const ROUNDS_OF_LLOYD: usize = 3;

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

/// About `count` centres: random points, moved towards the means of the points that are nearest to them.
pub fn place(
    sample: &Sample,
    penalty: &Penalty,
    count: usize,
    options: &Options,
    job: &Job,
) -> Result<Points> {
    let (points, dim) = (&*sample.points, sample.points.dim());
    if count >= points.len() {
        return Ok(points.clone());
    }
    // These stay, so that the centres determine the polynomials that the data do, and no category is lost.
    let order = penalty.null_order.max(if 8 * dim < count.min(USUAL) { 2 } else { 0 });
    let mut chosen = Basis::of(sample, order, Budget(options.memory_limit), job)?.anchors();
    let fixed = chosen.len();
    let others: Vec<usize> = shuffled(points.len(), options.random_state)
        .into_iter()
        .filter(|i| !chosen.contains(i))
        .take(count.saturating_sub(fixed))
        .collect();
    chosen.extend(others);
    let mut centers = points.select(&chosen);
    for _ in 0..std::env::var("LL").map_or(ROUNDS_OF_LLOYD, |s| s.parse().unwrap()) {
        let sources = Sources::new(centers.coordinates(), dim);
        let nearest = job.map(chunks(points.len(), 16), |rows| {
            let mut closeness = Mat::zeros(chosen.len(), rows.len());
            sources.fill(
                &Radial::polyharmonic(1.0),
                0,
                &points.coordinates()[rows.start * dim..rows.end * dim],
                closeness.as_mut(),
            );
            let best = |own: &[f64]| {
                own.iter()
                    .enumerate()
                    .fold(
                        (0, f64::MIN),
                        |best, (j, &value)| if value > best.1 { (j, value) } else { best },
                    )
                    .0
            };
            (0..rows.len()).map(|i| best(closeness.col_as_slice(i))).collect::<Vec<_>>()
        })?;
        let (mut sums, mut weights) = (Points::zeros(chosen.len(), dim), vec![0.0; chosen.len()]);
        for (i, j) in nearest.into_iter().flatten().enumerate() {
            add_scaled(sums.point_mut(j), 1.0, points.point(i));
            weights[j] += 1.0;
        }
        for j in (fixed..chosen.len()).filter(|&j| weights[j] > 0.0) {
            centers
                .point_mut(j)
                .iter_mut()
                .zip(sums.point(j))
                .for_each(|(center, sum)| *center = sum / weights[j]);
        }
    }
    Ok(centers)
}
