//! A k-d tree that orders points from coarse to fine, and finds their nearest neighbours.

mod summary;

use std::ops::Range;

use crate::Points;

/// Distances are taken to this many points of a leaf at once.
const GROUP: usize = 16;

struct Node {
    /// Its places in the tree's order.
    range: Range<usize>,
    /// The second child, or 0 for a leaf. The first is the next node.
    second: usize,
    /// The least rank among its points.
    rank: u32,
}

/// Points in boxes, each of which is halved across its longest side.
pub struct Tree {
    dim: usize,
    nodes: Vec<Node>,
    /// For each node and axis, the least and the greatest coordinate.
    boxes: Vec<[f64; 2]>,
    /// The point at each place, and the rank by which a search knows it.
    order: Vec<u32>,
    ranks: Vec<u32>,
    /// For each axis, the coordinate at each place, and some padding.
    columns: Vec<Vec<f64>>,
}

/// A point that a search found: its squared distance in the upper half, and its rank in the lower.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Found(u64);

impl Found {
    /// The point's rank.
    pub fn rank(self) -> u32 {
        self.0 as u32
    }

    /// Its squared distance, rounded up to six digits.
    pub fn square(self) -> f64 {
        f64::from_bits(self.0 | u64::from(u32::MAX))
    }
}

impl Tree {
    /// A tree in which each point's rank is its index. There are fewer than 2³² points.
    pub fn new(points: &Points) -> Self {
        let (len, dim) = (points.len(), points.dim());
        let column = |axis| (0..len).map(|i| points.point(i)[axis]).chain([0.0; GROUP]).collect();
        let (order, columns) = ((0..len as u32).collect(), (0..dim).map(column).collect());
        let mut tree =
            Self { dim, nodes: Vec::new(), boxes: Vec::new(), order, ranks: Vec::new(), columns };
        let leaf = if dim <= 3 { GROUP * dim } else { 4 * GROUP };
        let mut pending = vec![(0..len, None::<usize>)];
        while let Some((range, parent)) = pending.pop() {
            let index = tree.nodes.len();
            parent.into_iter().for_each(|parent| tree.nodes[parent].second = index);
            tree.nodes.push(Node { range: range.clone(), second: 0, rank: 0 });
            tree.boxes.extend(tree.columns.iter().map(|column| extent(&column[range.clone()])));
            if range.len() > leaf {
                let middle = tree.halve(range.clone(), index);
                pending.extend([(middle..range.end, Some(index)), (range.start..middle, None)]);
            }
        }
        tree.set_ranks(&(0..len).collect::<Vec<_>>());
        tree
    }

    fn sides(&self, node: usize) -> &[[f64; 2]] {
        &self.boxes[node * self.dim..][..self.dim]
    }

    /// Partitions a node's points, and returns where the second part starts.
    fn halve(&mut self, range: Range<usize>, node: usize) -> usize {
        let longest = self
            .sides(node)
            .iter()
            .enumerate()
            .max_by(|a, b| (a.1[1] - a.1[0]).total_cmp(&(b.1[1] - b.1[0])));
        let (axis, cut) =
            longest.map_or((0, 0.0), |(axis, [low, high])| (axis, (low + high) / 2.0));
        let middle = partition(&mut self.columns, &mut self.order, range.clone(), axis, cut);
        if middle == range.start || middle == range.end {
            range.start + range.len() / 2
        } else {
            middle
        }
    }

    /// Gives point `sequence[i]` the rank `i`.
    pub fn set_ranks(&mut self, sequence: &[usize]) {
        let mut by_point = vec![0; sequence.len()];
        sequence.iter().zip(0..).for_each(|(&point, rank)| by_point[point] = rank);
        self.ranks = self.order.iter().map(|&point| by_point[point as usize]).collect();
        for index in (0..self.nodes.len()).rev() {
            self.nodes[index].rank = match &self.nodes[index] {
                Node { range, second: 0, .. } => {
                    self.ranks[range.clone()].iter().copied().min().unwrap_or(0)
                }
                Node { second, .. } => self.nodes[index + 1].rank.min(self.nodes[*second].rank),
            };
        }
    }

    /// The points so that each is about as far as possible from those before it. Among points of
    /// similar spacing, neighbours stay together, which keeps them in the cache.
    pub fn coarse_to_fine(&self) -> Vec<usize> {
        // For each place, the squared distance to the points that came before.
        let mut spacings = vec![f64::MAX; self.order.len()];
        let mut squares = Vec::new();
        let mut pending = vec![(0, self.central(0, &mut squares))];
        while let Some((node, taken)) = pending.pop() {
            let Node { range, second, .. } = &self.nodes[node];
            if *second == 0 {
                self.space_out(range.clone(), taken, &mut spacings);
                continue;
            }
            for child in [node + 1, *second] {
                let is_new = !self.nodes[child].range.contains(&taken);
                let own = if is_new { self.central(child, &mut squares) } else { taken };
                if is_new {
                    spacings[own] = self.square(own, taken).min(spacings[taken]);
                }
                pending.push((child, own));
            }
        }
        let mut places: Vec<usize> = (0..spacings.len()).collect();
        // Two sweeps through each level leave fewer points with all their neighbours on one side.
        places.sort_by_key(|&place| {
            (std::cmp::Reverse(spacings[place].to_bits() >> 52), place.count_ones() % 2)
        });
        places.into_iter().map(|place| self.order[place] as usize).collect()
    }

    fn square(&self, a: usize, b: usize) -> f64 {
        self.columns.iter().map(|column| (column[a] - column[b]).powi(2)).sum()
    }

    /// The place of the point nearest to the middle of a node's box.
    fn central(&self, node: usize, squares: &mut Vec<f64>) -> usize {
        let range = self.nodes[node].range.clone();
        squares.clear();
        squares.resize(range.len(), 0.0);
        for (column, [low, high]) in self.columns.iter().zip(self.sides(node)) {
            let pairs = squares.iter_mut().zip(&column[range.clone()]);
            pairs.for_each(|(square, x)| *square += (x - (low + high) / 2.0).powi(2));
        }
        range.start + (0..range.len()).min_by_key(|&i| squares[i].to_bits()).unwrap_or(0)
    }

    /// Takes the points of a leaf one by one, each the furthest from those already taken.
    fn space_out(&self, range: Range<usize>, mut last: usize, spacings: &mut [f64]) {
        let mut rest: Vec<(usize, f64)> =
            range.filter(|&place| place != last).map(|place| (place, spacings[last])).collect();
        while !rest.is_empty() {
            rest.iter_mut().for_each(|(place, gap)| *gap = gap.min(self.square(*place, last)));
            let furthest = (0..rest.len()).max_by_key(|&i| rest[i].1.to_bits()).unwrap_or(0);
            let (place, gap) = rest.swap_remove(furthest);
            (spacings[place], last) = (gap, place);
        }
    }

    /// The squared distance from `query` to a node's box.
    #[inline(always)]
    fn gap(&self, node: usize, query: &[f64]) -> f64 {
        let outside = |([low, high], x): (&[f64; 2], &f64)| {
            let gap = if x < low { low - x } else { x - high };
            if gap > 0.0 { gap * gap } else { 0.0 }
        };
        self.sides(node).iter().zip(query).map(outside).sum()
    }

    /// Whether any point is within `distance` of `query`.
    pub fn reaches(&self, query: &[f64], distance: f64) -> bool {
        let (bound, mut pending) = (distance * distance, Vec::with_capacity(64));
        let square = |place: usize| {
            self.columns
                .iter()
                .zip(query)
                .map(|(column, x)| (column[place] - x).powi(2))
                .sum::<f64>()
        };
        pending.push(0);
        while let Some(node) = pending.pop() {
            match &self.nodes[node] {
                Node { range, second: 0, .. }
                    if range.clone().any(|place| square(place) <= bound) =>
                {
                    return true;
                }
                Node { second: 0, .. } => {}
                Node { second, .. } => {
                    let (a, b) = (
                        (node + 1, self.gap(node + 1, query)),
                        (*second, self.gap(*second, query)),
                    );
                    let near = if a.1 < b.1 { [b, a] } else { [a, b] }
                        .into_iter()
                        .filter(|&(_, gap)| gap <= bound);
                    pending.extend(near.map(|(node, _)| node));
                }
            }
        }
        false
    }

    /// Sets `found` to the `count` points nearest to `query`, among those whose rank is below
    /// `before` and whose squared distance is at most `bound`. The furthest comes last.
    pub fn nearest(
        &self,
        query: &[f64],
        count: usize,
        before: u32,
        mut bound: f64,
        found: &mut Vec<Found>,
    ) {
        let gap = |node: usize| self.gap(node, query);
        let trim = |found: &mut Vec<Found>| {
            let last = count.min(found.len()).checked_sub(1)?;
            found.select_nth_unstable(last);
            found.truncate(count);
            Some(found[last].square())
        };
        found.clear();
        let mut pending = Vec::with_capacity(64);
        pending.push((0, 0.0));
        vectorized!(|_simd| {
            while let Some((node, distance)) = pending.pop() {
                let Node { range, second, rank } = &self.nodes[node];
                if distance > bound || *rank >= before {
                } else if *second != 0 {
                    let (a, b) = ((node + 1, gap(node + 1)), (*second, gap(*second)));
                    pending.extend(if a.1 < b.1 { [b, a] } else { [a, b] });
                } else {
                    self.scan(range.clone(), query, before, bound, found);
                    if found.len() >= if bound == f64::INFINITY { count } else { 3 * count } {
                        bound = trim(found).unwrap_or(bound);
                    }
                }
            }
        });
        trim(found);
    }

    #[inline(always)]
    fn scan(
        &self,
        range: Range<usize>,
        query: &[f64],
        before: u32,
        bound: f64,
        found: &mut Vec<Found>,
    ) {
        for first in range.clone().step_by(GROUP) {
            let mut squares = [0.0; GROUP];
            for (column, x) in self.columns.iter().zip(query) {
                let column = &column[first..first + GROUP];
                for i in 0..GROUP {
                    squares[i] += (column[i] - x) * (column[i] - x);
                }
            }
            let (mut near, mut count) = ([Found(0); GROUP], 0);
            for (square, &rank) in squares.iter().zip(&self.ranks[first..range.end]) {
                near[count % GROUP] =
                    Found(square.to_bits() & !u64::from(u32::MAX) | u64::from(rank));
                count += usize::from((*square <= bound) & (rank < before));
            }
            let len = found.len();
            found.extend(near);
            found.truncate(len + count);
        }
    }
}

/// Moves the points of `range` that are below `cut` on `axis` to its front, and returns their end.
pub(crate) fn partition(
    columns: &mut [Vec<f64>],
    order: &mut [u32],
    range: Range<usize>,
    axis: usize,
    cut: f64,
) -> usize {
    // Without branches: every point is swapped, and the boundary moves past those that belong.
    let mut middle = range.start;
    for place in range {
        let is_low = columns[axis][place] < cut;
        columns.iter_mut().for_each(|column| column.swap(place, middle));
        order.swap(place, middle);
        middle += usize::from(is_low);
    }
    middle
}

/// The least and the greatest of some numbers.
pub fn extent(values: &[f64]) -> [f64; 2] {
    let widen = |[low, high]: [f64; 2], x: f64| {
        [if x < low { x } else { low }, if x > high { x } else { high }]
    };
    let (groups, rest) = values.as_chunks::<4>();
    let mut lanes = [[f64::MAX, f64::MIN]; 4];
    for group in groups {
        lanes = std::array::from_fn(|i| widen(lanes[i], group[i]));
    }
    let ends = lanes.into_iter().filter(|_| !groups.is_empty()).flatten();
    ends.chain(rest.iter().copied()).fold([f64::MAX, f64::MIN], widen)
}

#[cfg(test)]
mod tests {
    use super::*;
    use rand::{RngExt, SeedableRng, rngs::ChaCha8Rng};

    #[test]
    fn finds_the_earlier_neighbours_that_brute_force_does() {
        let mut rng = ChaCha8Rng::seed_from_u64(5);
        for (dim, on_grid) in [(1, false), (2, true), (3, false), (7, true)] {
            let draw = |_| {
                if on_grid {
                    f64::from(rng.random_range(0..9))
                } else {
                    rng.random::<f64>().powi(5)
                }
            };
            let points = Points::new(400, dim, (0..400 * dim).map(draw).collect()).unwrap();
            let mut tree = Tree::new(&points);
            let order = tree.coarse_to_fine();
            tree.set_ranks(&order);
            let (points, mut found) = (points.select(&order), Vec::new());
            for i in 0..400 {
                let square =
                    |j: usize| (points.matrix().row(i) - points.matrix().row(j)).squared_norm_l2();
                let mut expected: Vec<f64> = (0..i).map(square).collect();
                expected.sort_by(f64::total_cmp);
                tree.nearest(points.point(i), 12, i as u32, f64::INFINITY, &mut found);
                found.sort();
                assert_eq!(found.len(), i.min(12));
                assert!(
                    found
                        .iter()
                        .zip(expected)
                        .all(|(f, e)| (square(f.rank() as usize) - e).abs() <= 2e-6 * e)
                );
            }
        }
    }
}
