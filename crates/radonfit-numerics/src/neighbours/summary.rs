//! All points as one cell of the tree sees them: those near it one by one, and the rest in groups
//! that grow with the distance, as in the method of Barnes and Hut (1986).

use std::collections::BinaryHeap;
use std::ops::Range;

use super::Tree;

impl Tree {
    /// The point at each place. The points of a group have consecutive places.
    pub fn order(&self) -> &[u32] {
        &self.order
    }

    /// The largest cell around `query`, or nearest to it, that has at most about `most` points.
    pub fn cell_of(&self, query: &[f64], most: usize) -> usize {
        let mut node = 0;
        while self.nodes[node].second != 0 && self.nodes[node].range.len() > most {
            let (first, second) = (node + 1, self.nodes[node].second);
            node = if self.gap(first, query) <= self.gap(second, query) { first } else { second };
        }
        node
    }

    /// About `count` groups of places, which together hold every point.
    pub fn seen_from(&self, cell: usize, count: usize) -> Vec<Range<usize>> {
        let size = |node: usize| {
            self.sides(node).iter().map(|[low, high]| (high - low).powi(2)).sum::<f64>()
        };
        // Bits order numbers that are not negative.
        let urgency = |node: usize| {
            let sides = self.sides(node).iter().zip(self.sides(cell));
            let gap: f64 =
                sides.map(|(a, b)| (a[0] - b[1]).max(b[0] - a[1]).max(0.0).powi(2)).sum();
            let is_inside = self.nodes[cell].range.contains(&self.nodes[node].range.start);
            (is_inside, (size(node) / (gap + 0.01 * size(cell) + 1e-300)).to_bits(), node)
        };
        let (mut groups, mut single) = (BinaryHeap::from([urgency(0)]), Vec::new());
        while let Some((.., node)) =
            (groups.len() + single.len() < count).then(|| groups.pop()).flatten()
        {
            match self.nodes[node].second {
                0 => single.extend(self.nodes[node].range.clone().map(|place| place..place + 1)),
                second => groups.extend([urgency(node + 1), urgency(second)]),
            }
        }
        single.extend(groups.into_iter().map(|(.., node)| self.nodes[node].range.clone()));
        single
    }
}
