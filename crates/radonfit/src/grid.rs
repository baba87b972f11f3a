//! A model's predictions on a regular grid, a part at a time.

use std::num::NonZero;

use radonfit_numerics::Points;
use radonfit_numerics::dense::chunks;
use radonfit_numerics::neighbours::Tree;

use crate::error::check_limit;
use crate::{Column, Error, InputKind, Model, Progress, Quantity, Result, Table, Watcher};

const MAX_CELLS: usize = 10_000_000_000;
/// The cells that are evaluated together. Fast sums need this many to repay their planning.
const PART: usize = 1 << 20;

/// Evenly spaced coordinates.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct GridAxis {
    /// The first.
    pub start: f64,
    /// From one to the next. It may be negative.
    pub step: f64,
    /// How many.
    pub count: usize,
}

impl GridAxis {
    /// The coordinate with this index.
    pub fn at(self, index: usize) -> f64 {
        self.start + self.step * index as f64
    }
}

/// The cells of a grid over a model's columns. The first axis varies fastest.
pub struct Grid<'a> {
    model: &'a Model,
    axes: Vec<GridAxis>,
    /// The data, and the distance from them beyond which cells are masked.
    mask: Option<(Tree, f64)>,
}

impl Model {
    /// The name of each column that the model uses, and its least and greatest training value.
    /// Fails unless those are 2 or 3 columns of numbers, as a grid needs.
    pub fn grid_ranges(&self) -> Result<Vec<(&str, [f64; 2])>> {
        let used = self
            .inputs()
            .zip(self.input_ranges())
            .filter(|((_, kind), _)| *kind != InputKind::Unused);
        let ranges: Option<Vec<_>> = used.map(|((name, _), range)| Some((name, range?))).collect();
        ranges.filter(|ranges| (2..=3).contains(&ranges.len())).ok_or_else(|| {
            let names = self.feature_names().into_iter().take(6).collect::<Vec<_>>();
            Error::Shape(format!("a grid needs a model of 2 or 3 columns of numbers, not of {names:?}; use predict on a table"))
        })
    }
}

impl<'a> Grid<'a> {
    /// There is an axis for each of [`Model::grid_ranges`].
    pub fn new(model: &'a Model, axes: Vec<GridAxis>) -> Result<Self> {
        let (dim, cells) = (
            model.grid_ranges()?.len(),
            axes.iter().map(|axis| axis.count as f64).product::<f64>(),
        );
        if axes.len() != dim
            || cells == 0.0
            || axes.iter().any(|axis| !axis.at(axis.count).is_finite())
        {
            return Err(Error::Shape(format!(
                "the grid needs {dim} axes, each with at least one finite coordinate"
            )));
        }
        let what = "the number of cells";
        check_limit(what, cells, MAX_CELLS, "use a larger step, or a smaller range")?;
        Ok(Self { model, axes, mask: None })
    }

    /// Masks the cells that are further than `distance`, in the columns' units, from every row of
    /// `data`. By default those are the training points, which only a kernel model keeps.
    pub fn masked(self, distance: f64, data: Option<&Table>) -> Result<Self> {
        if !(0.0..f64::INFINITY).contains(&distance) {
            return Err(Error::bad_option(
                "the distance of the mask",
                distance,
                "a finite number, 0 or more",
            ));
        }
        let points = match data {
            Some(table) => self.model.features_of(table)?,
            None => self.model.training_points().ok_or(Error::NoPoints)?,
        };
        Ok(Self { mask: Some((Tree::new(&points), distance)), ..self })
    }

    /// The model.
    pub fn model(&self) -> &Model {
        self.model
    }

    /// The axes.
    pub fn axes(&self) -> &[GridAxis] {
        &self.axes
    }

    /// Writes the coordinates of a cell.
    pub fn locate(&self, mut cell: usize, coordinates: &mut [f64]) {
        for (axis, coordinate) in self.axes.iter().zip(coordinates) {
            (*coordinate, cell) = (axis.at(cell % axis.count), cell / axis.count);
        }
    }

    /// The predictions for one run of cells after another, target after target within a cell.
    /// Those of a masked cell are NaN.
    pub fn parts<'w>(
        &'w self,
        n_threads: Option<NonZero<usize>>,
        watcher: &'w mut Watcher<'_>,
    ) -> impl Iterator<Item = Result<Vec<f64>>> + 'w {
        let (total, dim) =
            (self.axes.iter().map(|axis| axis.count).product::<usize>(), self.axes.len());
        let outputs = self.model.outputs().len();
        chunks(total, total.div_ceil(total.div_ceil(PART))).map(move |cells| {
            let mut points = Points::zeros(cells.len(), dim);
            cells.clone().enumerate().for_each(|(i, cell)| self.locate(cell, points.point_mut(i)));
            let table_of = |cells: &[usize]| {
                let mut axes = 0..dim;
                let column = |(_, kind)| {
                    let axis =
                        (kind != InputKind::Unused).then(|| axes.next()).flatten().unwrap_or(0);
                    Column::numbers("", cells.iter().map(|&i| points.point(i)[axis]).collect())
                };
                Table::unnamed(self.model.inputs().map(column).collect())
            };
            let mut kept: Vec<usize> = (0..cells.len()).collect();
            if let Some((tree, distance)) = &self.mask {
                let features = self.model.features_of(&table_of(&kept)?)?;
                kept.retain(|&i| tree.reaches(features.point(i), *distance));
            }
            let table = table_of(&kept)?;
            let progress =
                Progress { stage: "filling the grid", fraction: cells.start as f64 / total as f64 };
            let prediction =
                self.model
                    .evaluate(&table, Quantity::Value, n_threads, &mut |_| watcher(progress))?;
            let mut values = vec![f64::NAN; cells.len() * outputs];
            for (&i, own) in kept.iter().zip(prediction.values.chunks_exact(outputs)) {
                values[i * outputs..][..outputs].copy_from_slice(own);
            }
            Ok(values)
        })
    }
}
