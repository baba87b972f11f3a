//! At each point, the kernel model of the nearest training points alone.

use std::sync::{Arc, OnceLock};

use faer::Mat;
use radonfit_numerics::dense::{columns, flatten, select_rows};
use radonfit_numerics::neighbours::Tree;
use radonfit_numerics::{Job, Points};
use serde::{Deserialize, Serialize};

use crate::inputs::Sample;
use crate::kernel::Bordered;
use crate::operator::Penalty;
use crate::polynomial::MAX_ORDER;

#[derive(Clone, Serialize, Deserialize)]
pub struct Local {
    penalty: Penalty,
    /// The degree of each neighbourhood's polynomial, plus one.
    order: usize,
    pub neighbors: usize,
    /// Point after point, and target after target.
    centers: Vec<f64>,
    values: Vec<f64>,
    /// What is added to each point's entry of the kernel matrix.
    ridges: Vec<f64>,
    #[serde(skip)]
    index: OnceLock<Arc<(Points, Tree)>>,
}

impl std::fmt::Debug for Local {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Local").field("neighbors", &self.neighbors).finish_non_exhaustive()
    }
}

impl Local {
    pub fn new(penalty: &Penalty, sample: &Sample, ridges: Vec<f64>, neighbors: usize) -> Self {
        Self {
            penalty: penalty.clone(),
            order: penalty.null_order,
            neighbors,
            centers: sample.points.coordinates().to_vec(),
            values: flatten(sample.values.as_ref()),
            ridges,
            index: OnceLock::new(),
        }
    }

    pub fn centers(&self, dim: usize) -> Option<Points> {
        Points::new(self.ridges.len(), dim, self.centers.clone())
    }

    pub fn is_consistent(&self, dim: usize, outputs: usize) -> bool {
        let len = self.ridges.len();
        dim > 0
            && self.penalty.is_consistent(dim, 2.0)
            && self.order <= MAX_ORDER
            && (1..=len).contains(&self.neighbors)
            && (self.centers.len(), self.values.len()) == (len * dim, len * outputs)
    }

    /// Where a neighbourhood's system cannot be solved, the result is NaN.
    pub fn add(&self, points: &Points, order: usize, result: &mut Mat<f64>, job: &Job) {
        let (centers, tree) = &**self.index.get_or_init(|| {
            let centers = self.centers(points.dim()).unwrap_or_default();
            let tree = Tree::new(&centers);
            Arc::new((centers, tree))
        });
        let (mut penalty, job) = (self.penalty.clone(), job.serial());
        penalty.null_order = self.order;
        let mut asked: Vec<(Vec<usize>, usize)> =
            (0..points.len()).map(|i| (self.nearest(centers, tree, points.point(i)), i)).collect();
        // Points with the same neighbours share a system.
        asked.sort_unstable();
        for group in asked.chunk_by(|a, b| a.0 == b.0).take_while(|_| job.check().is_ok()) {
            let (near, rows) = (&group[0].0, group.iter().map(|(_, i)| *i).collect::<Vec<_>>());
            let values = select_rows(columns(&self.values, centers.len()), near);
            let sample = Sample::squared(centers.select(near), vec![1.0; near.len()], values);
            let ridges: Vec<f64> = near.iter().map(|&m| self.ridges[m]).collect();
            let part = match (!near.is_empty())
                .then(|| Bordered::solve(&sample, &ridges, &penalty, &job))
            {
                Some(Ok(solution)) => solution.function(&sample.points, &penalty).derivatives(
                    &points.select(&rows),
                    order,
                    &job,
                ),
                _ => Mat::full(rows.len(), result.ncols(), f64::NAN),
            };
            for (place, &i) in rows.iter().enumerate() {
                (0..part.ncols()).for_each(|j| result[(i, j)] += part[(place, j)]);
            }
        }
    }

    /// The ascending indices of the neighbours.
    fn nearest(&self, centers: &Points, tree: &Tree, point: &[f64]) -> Vec<usize> {
        // The tree rounds its distances, so near ties are settled here.
        const SPARE: usize = 3;
        let mut found = Vec::new();
        tree.nearest(point, self.neighbors + SPARE, u32::MAX, f64::INFINITY, &mut found);
        let square = |m: usize| {
            centers.point(m).iter().zip(point).map(|(a, b)| (a - b).powi(2)).sum::<f64>()
        };
        let mut ranked: Vec<_> =
            found.iter().map(|own| own.rank() as usize).map(|m| (square(m).to_bits(), m)).collect();
        ranked.sort_unstable();
        let mut near: Vec<usize> =
            ranked.into_iter().take(self.neighbors).map(|(_, m)| m).collect();
        near.sort_unstable();
        near
    }
}
