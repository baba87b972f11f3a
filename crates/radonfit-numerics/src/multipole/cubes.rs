//! The adaptive tree of cubes, with the points sorted so that each cube's are contiguous.

use std::ops::Range;

use super::MAX_DIM;
use crate::neighbours::{extent, partition};
use crate::{Job, Stopped};

/// Smaller cubes would be below the rounding of the coordinates.
const DEEPEST: usize = 44;

/// Points in the order of the cubes.
pub struct Sorted {
    /// For each axis, the coordinate at each place.
    pub columns: Vec<Vec<f64>>,
    /// The given index of the point at each place.
    pub order: Vec<u32>,
}

impl Sorted {
    fn new(dim: usize, coordinates: &[f64]) -> Self {
        let column = |axis: usize| coordinates.chunks_exact(dim).map(|point| point[axis]).collect();
        Self {
            columns: (0..dim).map(column).collect(),
            order: (0..(coordinates.len() / dim) as u32).collect(),
        }
    }

    /// The coordinates in a range of places. Axes beyond the dimension are empty.
    pub fn get(&self, places: Range<usize>) -> [&[f64]; MAX_DIM] {
        std::array::from_fn(|axis| {
            self.columns.get(axis).map_or(&[][..], |column| &column[places.clone()])
        })
    }

    /// Splits a range among the corners of a cube. The last axis varies fastest.
    fn split(&mut self, range: Range<usize>, centre: [f64; MAX_DIM]) -> Vec<Range<usize>> {
        let mut parts = vec![range];
        for axis in 0..self.columns.len() {
            let halves = |part: Range<usize>| {
                let middle =
                    partition(&mut self.columns, &mut self.order, part.clone(), axis, centre[axis]);
                [part.start..middle, middle..part.end]
            };
            parts = parts.into_iter().flat_map(halves).collect();
        }
        parts
    }
}

pub struct Cube {
    /// Its position among the cubes of its level, along each axis.
    pub place: [i64; MAX_DIM],
    pub sources: Range<usize>,
    pub targets: Range<usize>,
    /// Indices in the levels above and below.
    pub parent: usize,
    pub children: Range<usize>,
}

impl Cube {
    /// Which corner of its parent it fills.
    pub fn corner(&self, dim: usize) -> usize {
        self.place[..dim].iter().fold(0, |corner, place| 2 * corner + (place & 1) as usize)
    }
}

pub struct Cubes {
    pub dim: usize,
    /// The lowest corner and the side of the root.
    origin: [f64; MAX_DIM],
    side: f64,
    pub levels: Vec<Vec<Cube>>,
    pub sources: Sorted,
    targets: Option<Sorted>,
}

impl Cubes {
    pub fn new(
        dim: usize,
        sources: &[f64],
        targets: Option<&[f64]>,
        job: &Job,
    ) -> Result<Self, Stopped> {
        let (sources, targets) =
            (Sorted::new(dim, sources), targets.map(|targets| Sorted::new(dim, targets)));
        let counts =
            [&sources, targets.as_ref().unwrap_or(&sources)].map(|sorted| sorted.order.len());
        let (mut origin, mut sides) = ([0.0; MAX_DIM], vec![0.0; dim]);
        for axis in 0..dim {
            let ends: Vec<f64> = targets
                .iter()
                .chain([&sources])
                .flat_map(|sorted| extent(&sorted.columns[axis]))
                .collect();
            let [low, high] = extent(&ends);
            (origin[axis], sides[axis]) = (low, (high - low).max(1e-100));
        }
        // Leaves of about this many points balance the near sums against the far ones.
        let ideal = [24.0, 32.0, 110.0][dim - 1];
        let size = |sources: usize, targets: usize| {
            (sources as f64 * targets as f64).sqrt().max(sources.max(targets) as f64 / 16.0)
        };
        // The root is widened so that evenly spread points would give such leaves.
        let longest = sides.iter().copied().fold(0.0, f64::max);
        let filled: f64 = sides.iter().map(|side| (side / longest).max(0.05)).product();
        let across =
            (size(counts[0], counts[1]) / filled / ideal).powf(1.0 / dim as f64).round().max(1.0);
        let side = longest * (1.0 + 1e-9) * across.log2().ceil().exp2() / across;
        // With few digits in the side and the origin, every centre is exact.
        let grain = (side.log2().floor() - 7.0).exp2();
        let (origin, side) = (
            origin.map(|low| (low / grain).floor() * grain),
            ((side / grain).ceil() + 1.0) * grain,
        );

        let root = Cube {
            place: [0; MAX_DIM],
            sources: 0..counts[0],
            targets: 0..counts[1],
            parent: 0,
            children: 0..0,
        };
        let mut cubes = Self { dim, origin, side, levels: vec![vec![root]], sources, targets };
        for level in 0..DEEPEST {
            let mut below = Vec::new();
            for parent in 0..cubes.levels[level].len() {
                let Cube { sources, targets, .. } = &cubes.levels[level][parent];
                let first = below.len();
                if size(sources.len(), targets.len()) > ideal * 2f64.powf(dim as f64 / 2.0) {
                    job.check()?;
                    cubes.split(level, parent, &mut below);
                }
                cubes.levels[level][parent].children = first..below.len();
            }
            if below.is_empty() {
                break;
            }
            cubes.levels.push(below);
        }
        Ok(cubes)
    }

    fn split(&mut self, level: usize, parent: usize, below: &mut Vec<Cube>) {
        let (cube, dim) = (&self.levels[level][parent], self.dim);
        let centre = self.centre(level, cube);
        let sources = self.sources.split(cube.sources.clone(), centre);
        let targets = self
            .targets
            .as_mut()
            .map_or_else(|| sources.clone(), |targets| targets.split(cube.targets.clone(), centre));
        for (corner, (sources, targets)) in sources.into_iter().zip(targets).enumerate() {
            let place = std::array::from_fn(|axis| {
                2 * cube.place[axis] + i64::from(is_upper(corner, axis, dim))
            });
            if sources.len() + targets.len() > 0 {
                below.push(Cube { place, sources, targets, parent, children: 0..0 });
            }
        }
    }

    /// Whether the targets are the sources.
    pub fn are_mutual(&self) -> bool {
        self.targets.is_none()
    }

    pub fn targets(&self) -> &Sorted {
        self.targets.as_ref().unwrap_or(&self.sources)
    }

    /// Half the side of the cubes of a level.
    pub fn half(&self, level: usize) -> f64 {
        self.side / (2u64 << level) as f64
    }

    pub fn centre(&self, level: usize, cube: &Cube) -> [f64; MAX_DIM] {
        std::array::from_fn(|axis| {
            self.origin[axis] + self.half(level) * (2 * cube.place[axis] + 1) as f64
        })
    }
}

/// Whether a corner of a cube is on the upper side of an axis.
pub fn is_upper(corner: usize, axis: usize, dim: usize) -> bool {
    axis < dim && corner >> (dim - 1 - axis) & 1 == 1
}
