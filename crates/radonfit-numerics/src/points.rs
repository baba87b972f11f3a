//! A list of points in any dimension.

use faer::MatRef;

use crate::dense::chunks;
use crate::{Job, Stopped};

/// Points stored one after another. The dimension may be zero.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Points {
    len: usize,
    dim: usize,
    coordinates: Vec<f64>,
}

impl Points {
    /// `len` points at the origin.
    pub fn zeros(len: usize, dim: usize) -> Self {
        Self { len, dim, coordinates: vec![0.0; len * dim] }
    }

    /// The points whose coordinates follow each other in `coordinates`, if the sizes agree.
    pub fn new(len: usize, dim: usize, coordinates: Vec<f64>) -> Option<Self> {
        (len.checked_mul(dim) == Some(coordinates.len())).then_some(Self { len, dim, coordinates })
    }

    /// The number of points.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no points.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The number of coordinates of each point.
    pub fn dim(&self) -> usize {
        self.dim
    }

    /// The coordinates of point `i`.
    #[inline]
    pub fn point(&self, i: usize) -> &[f64] {
        &self.coordinates[i * self.dim..][..self.dim]
    }

    /// The coordinates of point `i`.
    #[inline]
    pub fn point_mut(&mut self, i: usize) -> &mut [f64] {
        &mut self.coordinates[i * self.dim..][..self.dim]
    }

    /// All coordinates, point after point.
    pub fn coordinates(&self) -> &[f64] {
        &self.coordinates
    }

    /// The coordinate of each point along one axis.
    pub fn along(&self, axis: usize) -> impl Iterator<Item = f64> + Clone {
        (0..self.len).map(move |i| self.point(i)[axis])
    }

    /// A matrix with a row for each point.
    pub fn matrix(&self) -> MatRef<'_, f64> {
        MatRef::from_row_major_slice(&self.coordinates, self.len, self.dim)
    }

    /// The points with these indices, in that order.
    pub fn select(&self, indices: &[usize]) -> Self {
        let mut coordinates = Vec::with_capacity(indices.len() * self.dim);
        indices.iter().for_each(|&i| coordinates.extend(self.point(i).iter().copied()));
        Self { len: indices.len(), dim: self.dim, coordinates }
    }
}

/// The result of `task` on each axis and the coordinates of all points along it.
pub fn map_axes<T: Send>(
    points: &Points,
    job: &Job,
    task: impl Fn(usize, &[f64]) -> T + Sync,
) -> Result<Vec<T>, Stopped> {
    // The axes that share a line of the cache are gathered in one pass.
    let results = job.map(chunks(points.dim, 8), |axes| {
        let mut columns: Vec<Vec<f64>> =
            axes.clone().map(|_| Vec::with_capacity(points.len)).collect();
        for i in 0..points.len {
            columns
                .iter_mut()
                .zip(&points.point(i)[axes.clone()])
                .for_each(|(column, &x)| column.push(x));
        }
        axes.zip(columns).map(|(axis, column)| task(axis, &column)).collect::<Vec<T>>()
    })?;
    Ok(results.into_iter().flatten().collect())
}
