//! The order of the points, and the neighbours that screen each from the rest.

use std::array::from_fn;
use std::sync::Arc;

use super::BLOCK;
use crate::dense::chunks;
use crate::memory::Buffer;
use crate::neighbours::{Found, Tree};
use crate::{Job, Points, Stopped};

/// For each point, its nearest earlier points in ascending order, and then itself. A point with too
/// few before it repeats itself.
#[derive(Clone)]
pub struct Pattern {
    pub(super) width: usize,
    pub(super) rows: Arc<Buffer<u32>>,
}

impl Pattern {
    /// The order of the points, `anchors` first, and the pattern in that order.
    pub fn new(
        points: &Points,
        anchors: &[usize],
        neighbours: usize,
        job: &Job,
    ) -> Result<(Vec<usize>, Self), Stopped> {
        let mut tree = Tree::new(points);
        job.check()?;
        let mut is_anchor = vec![false; points.len()];
        anchors.iter().for_each(|&anchor| is_anchor[anchor] = true);
        let others = tree.coarse_to_fine().into_iter().filter(|&point| !is_anchor[point]);
        let order: Vec<usize> = anchors.iter().copied().chain(others).collect();
        tree.set_ranks(&order);

        let width = neighbours + 1;
        let mut rows = Buffer::zeroed(points.len() * width)?;
        job.for_each(
            chunks(points.len(), BLOCK).zip(rows.chunks_mut(BLOCK * width)),
            |(block, rows)| {
                let mut found = Vec::new();
                for (i, rows) in
                    block.zip(rows.chunks_exact_mut(width)).take_while(|_| job.check().is_ok())
                {
                    // The point before is usually close by, with neighbours about as far away.
                    let guess =
                        found.last().map_or(f64::INFINITY, |last: &Found| 1.3 * last.square());
                    for bound in [guess, 2.0 * guess, f64::INFINITY] {
                        tree.nearest(
                            points.point(order[i]),
                            neighbours,
                            i as u32,
                            bound,
                            &mut found,
                        );
                        if found.len() == neighbours {
                            break;
                        }
                    }
                    rows.fill(i as u32);
                    rows.iter_mut().zip(&found).for_each(|(row, found)| *row = found.rank());
                    if i > 4 * width && is_thin(points, &order, rows) {
                        // The nearest come first, and keep their places.
                        found.sort_unstable();
                        rows.iter_mut().zip(&found).for_each(|(row, found)| *row = found.rank());
                        widen(&tree, points, &order, rows);
                    }
                    rows.sort_unstable();
                }
            },
        )?;
        Ok((order, Self { width, rows: Arc::new(rows) }))
    }

    pub(super) fn len(&self) -> usize {
        self.rows.len() / self.width
    }

    #[inline(always)]
    pub(super) fn column(&self, i: usize) -> &[u32] {
        &self.rows[i * self.width..][..self.width]
    }
}

/// Whether these points, in 2 or 3 dimensions, lie near a line or a plane.
fn is_thin(points: &Points, order: &[usize], rows: &[u32]) -> bool {
    let (dim, own) = (points.dim(), points.point(order[rows[rows.len() - 1] as usize]));
    if !(2..=3).contains(&dim) {
        return false;
    }
    let mut moments = [[0.0; 3]; 3];
    for &row in rows.iter().rev().take(1 + 5 * dim) {
        let point = points.point(order[row as usize]);
        let step: [f64; 3] = from_fn(|axis| if axis < dim { point[axis] - own[axis] } else { 0.0 });
        moments = from_fn(|i| from_fn(|j| moments[i][j] + step[i] * step[j]));
    }
    let [[a, b, c], [_, d, e], [_, _, f]] = moments;
    let volume = if dim == 2 {
        a * d - b * b
    } else {
        a * (d * f - e * e) - b * (b * f - c * e) + c * (b * e - c * d)
    };
    volume < 0.05 * ((a + d + f) / dim as f64).powi(dim as i32)
}

/// Replaces the furthest third of the neighbours by ever coarser ones, until they reach across to
/// the next survey line or drill hole.
fn widen(tree: &Tree, points: &Points, order: &[usize], rows: &mut [u32]) {
    let (last, mut found) = (rows.len() - 1, Vec::new());
    let (own, mut free) = (rows[last], (2 * last / 3..last).rev());
    for before in std::iter::successors(Some(own / 4), |before| Some(before / 4))
        .take_while(|&before| before >= 8)
    {
        tree.nearest(
            points.point(order[own as usize]),
            last / 3,
            before,
            f64::INFINITY,
            &mut found,
        );
        found.sort_unstable();
        let new: Vec<u32> =
            found.iter().map(|found| found.rank()).filter(|rank| !rows.contains(rank)).collect();
        new.into_iter()
            .take(last.div_ceil(12))
            .zip(&mut free)
            .for_each(|(rank, place)| rows[place] = rank);
        if free.len() == 0 {
            break;
        }
    }
}
