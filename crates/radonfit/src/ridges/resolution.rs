//! How finely the sphere and the line are sampled at each level, and what that costs.

use super::axis::order_of_sums;
use crate::operator::Penalty;

#[derive(Clone, Copy)]
pub struct Resolution {
    pub directions: usize,
    pub cells: usize,
    by_sums: bool,
}

impl Resolution {
    /// The sampling after `level` refinements.
    pub fn at(level: usize, dim: usize, penalty: &Penalty) -> Self {
        let (directions, more_directions, more_cells): (usize, f64, f64) = match dim {
            0 | 1 => (1, 1.0, 3.0),
            2 => (32, 2.0, 2.0),
            3 => (128, 3.0, 1.7),
            _ => ((3 * dim).clamp(256, 2048), 3.0, 1.15),
        };
        // A smooth ridge needs a few cells to its length, and gains quickly from more.
        let is_smooth = penalty.operator.growth() > 4.0;
        let cells = if penalty.operator.has_length() {
            (6.0 / penalty.length).clamp(32.0, 256.0)
        } else {
            40.0
        };
        let more_cells = if is_smooth { more_cells.min(1.4) } else { more_cells };
        Self {
            directions: (directions as f64 * more_directions.powi(level as i32)) as usize,
            cells: (cells * more_cells.powi(level as i32)) as usize,
            by_sums: order_of_sums(penalty).is_some(),
        }
    }

    /// About the degrees of freedom of a model that this sampling does not distort.
    pub fn freedom(self, dim: usize) -> f64 {
        let dim = dim.max(1) as f64;
        let by_directions = if dim > 1.0 {
            (self.directions as f64 / 1.5).powf(dim / (dim - 1.0))
        } else {
            f64::MAX
        };
        by_directions.min((self.cells as f64 / 2.0).powf(dim))
    }

    /// The cost of one pass, in units of one point in one direction.
    pub fn operations(self, points: usize) -> f64 {
        let (cells, directions) = (self.cells as f64, self.directions as f64);
        let per_cell = if self.by_sums { 8.0 } else { 8.0 + cells * (0.05 + 1.0 / directions) };
        directions * (points as f64 + cells * per_cell)
    }

    pub fn is_possible(self, points: usize) -> bool {
        self.directions * self.cells <= 6_000_000
            && self.cells <= if self.by_sums { 300_000 } else { 3500 }
            && (self.directions <= 2048 || self.directions * points <= 300_000_000)
    }
}
