//! Sorts the rows and pools those whose points are equal, or differ only by rounding.
//!
//! For the squared loss, rows at one point act as one row with their total weight and mean value.

use std::cmp::Ordering;

use faer::Mat;
use radonfit_numerics::{Job, Points};

use super::clean::Clean;
use super::column::{InputColumn, InputKind};
use crate::Result;

/// About the rounding of single precision, as a share of a column's interquartile range.
const ROUNDING: f64 = 3e-7;

/// The distinct rows, by ascending point, with their targets in the user's units.
pub struct Rows {
    pub points: Vec<usize>,
    pub weights: Vec<f64>,
    pub values: Mat<f64>,
}

pub struct Pooled {
    pub points: Points,
    pub weights: Vec<f64>,
    pub values: Mat<f64>,
    /// For each target, the root of the weighted squares of the rows about their points' means.
    pub scatter: Vec<f64>,
    /// Two rows of one point whose values differ by more than rounding.
    pub conflict: Option<[usize; 2]>,
    pub rows: Rows,
    /// On request: the point of each of the clean rows.
    pub places: Vec<usize>,
}

pub fn pool(clean: &Clean, keep_places: bool, job: &Job) -> Result<Pooled> {
    let (cells, dim) = (&clean.cells, clean.columns.len());
    let compare = |a: usize, b: usize| {
        let cell = cells.point(a).partial_cmp(cells.point(b)).unwrap_or(Ordering::Equal);
        cell.then_with(|| clean.weights[a].total_cmp(&clean.weights[b]))
    };
    // The first cell is copied beside the index: it settles most comparisons without a cache miss.
    let mut keyed: Vec<(f64, usize)> =
        (0..cells.len()).map(|row| (cells.point(row)[0], row)).collect();
    keyed.sort_unstable_by(|a, b| a.0.total_cmp(&b.0).then_with(|| compare(a.1, b.1)));
    let order: Vec<usize> = keyed.into_iter().map(|(_, row)| row).collect();
    job.check()?;

    // Identical rows are merged first, so that weights and copies give identical bits.
    let (mut origins, mut weights) =
        (Vec::with_capacity(order.len()), Vec::<f64>::with_capacity(order.len()));
    let mut merged = vec![0; if keep_places { order.len() } else { 0 }];
    for copies in order.chunk_by(|&a, &b| cells.point(a) == cells.point(b)) {
        copies.iter().filter(|_| keep_places).for_each(|&row| merged[row] = origins.len());
        origins.push(copies[0]);
        weights.push(copies.iter().map(|&row| clean.weights[row]).sum());
    }
    let cells = cells.select(&origins);
    job.check()?;
    let mut rows: Vec<usize> = (0..cells.len()).collect();
    let mut sizes = Vec::new();
    if are_apart(&cells) {
        sizes.resize(rows.len(), 1);
    } else {
        Grouping { cells: &cells, reach: reach(clean, &cells) }.split(&mut rows, &mut sizes);
    }
    job.check()?;

    let outputs = cells.dim() - dim;
    let value = |row: usize, k: usize| cells.point(row)[dim + k];
    let slack: Vec<f64> = (0..outputs).map(|k| value_slack(&cells, dim + k)).collect();
    let mut pooled = Pooled {
        points: Points::zeros(sizes.len(), dim),
        weights: Vec::with_capacity(sizes.len()),
        values: Mat::zeros(sizes.len(), outputs),
        scatter: vec![0.0; outputs],
        conflict: None,
        rows: Rows {
            points: Vec::new(),
            weights: rows.iter().map(|&row| weights[row]).collect(),
            values: Mat::from_fn(rows.len(), outputs, |i, k| value(rows[i], k)),
        },
        places: Vec::new(),
    };
    let mut places = vec![0; merged.len()];
    let mut rest = &rows[..];
    for (index, size) in sizes.into_iter().enumerate() {
        let group;
        (group, rest) = rest.split_at(size);
        let first = group[0];
        let total: f64 = group.iter().map(|&row| weights[row]).sum();
        pooled.points.point_mut(index).copy_from_slice(&cells.point(first)[..dim]);
        pooled.weights.push(total);
        pooled.rows.points.extend(group.iter().map(|_| index));
        group.iter().filter(|_| keep_places).for_each(|&row| places[row] = index);
        for k in 0..outputs {
            let above_first = |row: usize| value(row, k) - value(first, k);
            let shift: f64 = group.iter().map(|&row| weights[row] / total * above_first(row)).sum();
            pooled.values[(index, k)] = value(first, k) + shift;
            for &row in group.iter().filter(|_| size > 1) {
                let deviation = weights[row].sqrt() * (above_first(row) - shift);
                pooled.scatter[k] = pooled.scatter[k].hypot(deviation);
                if above_first(row).abs() > slack[k] {
                    let (a, b) = (origins[first], origins[row]);
                    pooled.conflict.get_or_insert([a.min(b), a.max(b)]);
                }
            }
        }
    }
    pooled.places = merged.into_iter().map(|row| places[row]).collect();
    Ok(pooled)
}

/// How far the values at one point may differ and still be interpolated as one.
fn value_slack(cells: &Points, column: usize) -> f64 {
    let values = || cells.along(column);
    let (low, high) = (values().fold(f64::MAX, f64::min), values().fold(f64::MIN, f64::max));
    (1e-6 * (high - low)).max(4.0 * f64::EPSILON * high.abs())
}

/// Whether the first cells, which ascend, already differ by more than any [`reach`].
fn are_apart(cells: &Points) -> bool {
    let first = |row: usize| cells.point(row)[0];
    let (low, high) = (first(0), first(cells.len() - 1));
    let bound = (ROUNDING * (high - low)).max(2.0 * f64::EPSILON * high.max(-low));
    (1..cells.len()).all(|row| first(row) - first(row - 1) > bound)
}

/// For each column, the distance within which two points count as one.
///
/// It shrinks as the points get denser, so that distinct points come that close by chance in
/// about one data set of ten thousand.
fn reach(clean: &Clean, cells: &Points) -> Vec<f64> {
    let spread = |(axis, column): (usize, &InputColumn)| {
        if column.kind() != InputKind::Number {
            return 0.0;
        }
        let mut values: Vec<f64> = cells.along(axis).collect();
        let (lower, upper) = (values.len() / 4, values.len() * 3 / 4);
        let high = *values.select_nth_unstable_by(upper, f64::total_cmp).1;
        high - *values.select_nth_unstable_by(lower, f64::total_cmp).1
    };
    let spreads: Vec<f64> = clean.columns.iter().enumerate().map(spread).collect();
    let varying = spreads.iter().filter(|&&spread| spread > 0.0).count().max(1);
    let by_chance = (1e-4 / (cells.len() as f64).powi(2)).powf(1.0 / varying as f64);
    spreads.iter().map(|spread| spread * by_chance.min(ROUNDING)).collect()
}

struct Grouping<'a> {
    cells: &'a Points,
    reach: Vec<f64>,
}

impl Grouping<'_> {
    fn close(&self, a: usize, b: usize, axis: usize) -> bool {
        let (a, b) = (self.cells.point(a)[axis], self.cells.point(b)[axis]);
        (a - b).abs() <= self.reach[axis].max(2.0 * f64::EPSILON * a.abs())
    }

    /// Reorders `rows` into groups of one point each, and appends the groups' sizes.
    fn split(&self, rows: &mut [usize], sizes: &mut Vec<usize>) {
        let dim = self.reach.len();
        let mut pending = vec![(rows, 0)];
        while let Some((rows, axis)) = pending.pop() {
            if rows.len() == 1 {
                sizes.push(1);
                continue;
            } else if axis < dim {
                let cell = |row: usize| self.cells.point(row)[axis];
                rows.sort_by(|&a, &b| cell(a).total_cmp(&cell(b)));
                let chains = rows.chunk_by_mut(|&a, &b| self.close(a, b, axis));
                pending.extend(chains.rev().map(|chain| (chain, axis + 1)));
                continue;
            }
            // A tight cluster can form one long chain; only what is near a group's first row joins.
            rows.sort_unstable();
            let mut rest = &rows[..];
            while let Some(&first) = rest.first() {
                let near = |row: &&usize| (0..dim).all(|axis| self.close(first, **row, axis));
                let size = 1 + rest[1..].iter().take_while(near).count();
                sizes.push(size);
                rest = &rest[size..];
            }
        }
    }
}
