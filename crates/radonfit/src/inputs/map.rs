//! The map from a row of the user's table to a point: scaled numbers and indicators of categories.

use std::ops::Range;

use faer::Mat;
use radonfit_numerics::Points;
use radonfit_numerics::neighbours::extent;
use serde::{Deserialize, Serialize};

use super::angle::{Angle, require_latitudes};
use super::column::{Encoding, InputColumn, InputKind, Reader, UNSEEN};
use super::{Scaling, Stretch, Warp};
use crate::error::check_limit;
use crate::{Column, Error, Result, Scale, Table, find_column};

const MAX_FEATURES: usize = 10_000;

/// The problem is posed on the features. Points are features divided by `unit`, which makes
/// their root mean square length about 1.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct InputMap {
    pub columns: Vec<InputColumn>,
    pub named: bool,
    pub unit: f64,
    /// Pairs of an axis and the warp that it goes through last.
    #[serde(default)]
    pub warps: Vec<(usize, Warp)>,
}

impl InputMap {
    /// Sets the scalings from `cells`, which has a coordinate for each column.
    pub fn fit(
        mut columns: Vec<InputColumn>,
        named: bool,
        cells: &Points,
        weights: &[f64],
        scale: Scale,
        notes: &mut Vec<String>,
    ) -> Result<Self> {
        let mut unit = 0f64;
        for (axis, column) in columns.iter_mut().enumerate() {
            if column.kind() == InputKind::Number {
                column.range = Some(extent(&cells.along(axis).collect::<Vec<_>>()));
            }
            if let Encoding::Angle(angle) = &mut column.encoding {
                unit = unit.hypot(angle.fit(axis, cells, weights, scale == Scale::None));
                continue;
            }
            let Encoding::Number { scaling, .. } = &mut column.encoding else {
                unit = unit.hypot(if column.width() > 1 { 1.0 } else { 0.0 });
                continue;
            };
            *scaling = Scaling::standard(cells.along(axis), weights);
            if scale == Scale::None {
                unit = unit.hypot(std::mem::replace(&mut scaling.unit, 1.0));
            } else if scaling.unit == 0.0 {
                notes.push(format!("Column {:?} was left out: it is constant.", column.name));
                (column.encoding, column.range) = (Encoding::Constant, None);
            } else {
                unit = unit.hypot(1.0);
            }
        }
        let map =
            Self { columns, named, warps: Vec::new(), unit: if unit == 0.0 { 1.0 } else { unit } };
        let what = "the number of columns, with one for each category,";
        check_limit(what, map.dim() as f64, MAX_FEATURES, "leave some out")?;
        Ok(map)
    }

    /// The number of features.
    pub fn dim(&self) -> usize {
        self.columns.iter().map(InputColumn::width).sum()
    }

    /// The axes of each column.
    pub fn axes(&self) -> impl Iterator<Item = Range<usize>> {
        self.columns
            .iter()
            .scan(0, |next, column| Some(std::mem::replace(next, *next + column.width())..*next))
    }

    /// Whether the sizes of a saved map agree.
    pub fn is_consistent(&self) -> bool {
        let fits = |column: &InputColumn| match &column.encoding {
            Encoding::Category { levels, heights, .. } => {
                heights.is_empty() || heights.len() == levels.len()
            }
            Encoding::Angle(angle) => angle.latitude.is_none_or(|index| index < self.columns.len()),
            _ => true,
        };
        let dim = self.dim();
        !self.columns.is_empty()
            && self.columns.iter().all(fits)
            && self.warps.iter().all(|(axis, _)| *axis < dim)
    }

    /// Adds a change to each axis of the points.
    pub fn stretch(&mut self, stretches: Vec<Stretch>) {
        let mut stretches = stretches.into_iter().enumerate();
        let firsts: Vec<usize> = self.axes().map(|axes| axes.start).collect();
        for (column, first) in self.columns.iter_mut().zip(firsts) {
            for (axis, stretch) in stretches.by_ref().take(column.width()) {
                match (&mut column.encoding, stretch) {
                    (Encoding::Category { heights, .. }, stretch) => {
                        heights.push(stretch.apply(1.0))
                    }
                    (Encoding::Number { scaling, .. }, Stretch::Scale(scale)) => {
                        scaling.unit /= scale
                    }
                    // All its axes have the same scale.
                    (Encoding::Angle(angle), Stretch::Scale(scale)) if axis == first => {
                        angle.unit /= scale
                    }
                    (_, Stretch::Warp(warp)) => self.warps.push((axis, warp)),
                    _ => {}
                }
            }
        }
    }

    /// The divisor of each feature, if all are numbers.
    pub fn spreads(&self) -> Option<Vec<f64>> {
        let spread = |column: &InputColumn| match column.encoding {
            Encoding::Number { scaling, .. } => Some(scaling.unit),
            _ => None,
        };
        self.columns
            .iter()
            .filter(|column| !matches!(column.encoding, Encoding::Ignored))
            .map(spread)
            .collect()
    }

    /// Each feature's name, and the scaling from the user's units to its coordinate.
    pub fn features(&self) -> Vec<(String, Scaling)> {
        let mut features = Vec::new();
        for InputColumn { name, encoding, .. } in &self.columns {
            match encoding {
                Encoding::Number { scaling, .. } => {
                    features.push((name.clone(), self.whole(*scaling)))
                }
                Encoding::Category { levels, heights, .. } => {
                    features.extend(levels.iter().enumerate().map(|(index, level)| {
                        let unit = heights.get(index).unwrap_or(&1.0).recip();
                        let label = level.as_deref().unwrap_or("");
                        (format!("{name}={label}"), self.whole(Scaling { center: 0.0, unit }))
                    }))
                }
                Encoding::Angle(angle) => {
                    let scalings =
                        angle.center.map(|center| self.whole(Scaling { center, unit: angle.unit }));
                    features
                        .extend(angle.feature_names(name, &self.columns).into_iter().zip(scalings));
                }
                Encoding::Latitude { .. } | Encoding::Constant | Encoding::Ignored => {}
            }
        }
        features
    }

    /// Each angle, with the position of its column and its first axis.
    pub fn angles(&self) -> impl Iterator<Item = (&Angle, usize, usize)> {
        self.columns.iter().zip(self.axes()).enumerate().filter_map(|(index, (column, axes))| {
            match &column.encoding {
                Encoding::Angle(angle) => Some((angle, index, axes.start)),
                _ => None,
            }
        })
    }

    /// Turns derivatives by the coordinates of angles into those that [`Self::derivatives`] expects.
    /// `cell` takes a row of `orders` and a column.
    pub fn pull_back_angles(&self, cell: &dyn Fn(usize, usize) -> f64, orders: &mut [Mat<f64>]) {
        let (dim, rows) = (self.dim(), orders.first().map_or(0, Mat::nrows));
        for (angle, index, axis) in self.angles() {
            for row in 0..rows {
                angle.pull_back(
                    angle.derivatives(index, self.unit, |column| cell(row, column)),
                    row,
                    axis,
                    dim,
                    orders,
                );
            }
        }
    }

    /// For each column, the axis that it moves and the derivative of that coordinate by it.
    /// The derivative is NaN for text, and 0 for a constant.
    pub fn derivatives(&self) -> Vec<(Option<usize>, f64)> {
        let derivative = |(column, axes): (&InputColumn, Range<usize>)| match column.encoding {
            Encoding::Number { scaling, .. } => {
                (Some(axes.start), self.whole(scaling).unit.recip())
            }
            Encoding::Angle(_) => (Some(axes.start), 1.0),
            Encoding::Latitude { .. } | Encoding::Constant => (None, 0.0),
            Encoding::Category { .. } | Encoding::Ignored => (None, f64::NAN),
        };
        let mut all: Vec<_> = self.columns.iter().zip(self.axes()).map(derivative).collect();
        for (angle, _, axis) in self.angles() {
            angle.latitude.iter().for_each(|&index| all[index] = (Some(axis + 1), 1.0));
        }
        all
    }

    fn whole(&self, scaling: Scaling) -> Scaling {
        Scaling { unit: scaling.unit * self.unit, ..scaling }
    }

    /// The points of `rows`, before any warp. Those with a missing cell are also listed, and are left finite.
    pub fn encode(
        &self,
        rows: Range<usize>,
        cell: impl Fn(usize, usize) -> f64,
    ) -> (Points, Vec<usize>) {
        let mut points = Points::zeros(rows.len(), self.dim());
        let mut incomplete = Vec::new();
        let mut axis = 0;
        for (index, column) in self.columns.iter().enumerate() {
            for (i, row) in rows.clone().enumerate() {
                match (&column.encoding, cell(row, index)) {
                    (_, value) if value.is_nan() => incomplete.push(i),
                    (Encoding::Number { scaling, .. }, value) => {
                        points.point_mut(i)[axis] = self.whole(*scaling).apply(value);
                    }
                    (Encoding::Angle(angle), _) => {
                        let direction = angle.direction(index, |column| {
                            Some(cell(row, column)).filter(|cell| !cell.is_nan()).unwrap_or(0.0)
                        });
                        for c in 0..angle.width() {
                            points.point_mut(i)[axis + c] =
                                (direction[c] - angle.center[c]) / (angle.unit * self.unit);
                        }
                    }
                    (Encoding::Category { heights, .. }, level) if level != UNSEEN => {
                        points.point_mut(i)[axis + level as usize] =
                            heights.get(level as usize).unwrap_or(&1.0) * self.unit.recip();
                    }
                    _ => {}
                }
            }
            axis += column.width();
        }
        incomplete.sort_unstable();
        incomplete.dedup();
        (points, incomplete)
    }

    /// The points of `cells`, which has a coordinate for each column and nothing missing.
    pub fn encode_rows(&self, cells: &Points) -> Points {
        self.encode(0..cells.len(), |row, column| cells.point(row)[column]).0
    }

    /// For each of the model's columns, the position of the one among `names` that it reads.
    ///
    /// Columns go by name if both sides have names, and otherwise by position.
    pub fn match_columns(&self, names: &[&str], named: bool) -> Result<Vec<Option<usize>>> {
        let wanted = |column: &InputColumn| column.kind() != InputKind::Unused;
        let find = |column| wanted(column).then(|| find_column(&column.name, names)).transpose();
        let by_name = || self.columns.iter().map(find).collect::<Result<Vec<_>>>();
        match named.then(by_name) {
            Some(matched) if self.named || matched.is_ok() => matched,
            _ if names.len() == self.columns.len() => Ok(self
                .columns
                .iter()
                .zip(0..)
                .map(|(c, index)| wanted(c).then_some(index))
                .collect()),
            _ => Err(Error::Shape(format!(
                "the model takes {} input columns, but the table has {}",
                self.columns.len(),
                names.len()
            ))),
        }
    }

    /// A reader for each of the model's columns. Unseen categories are mentioned in `notes`.
    pub fn readers<'a>(
        &self,
        table: &'a Table,
        notes: &mut Vec<String>,
    ) -> Result<Vec<Reader<'a>>> {
        let names: Vec<&str> = table.columns.iter().map(Column::name).collect();
        let mut readers = Vec::new();
        for (column, position) in self.columns.iter().zip(self.match_columns(&names, table.named)?)
        {
            let source = position.map(|position| &table.columns[position]);
            if let (InputKind::Number, Some(source)) = (column.kind(), source) {
                table.require_numbers(source)?;
                if let Encoding::Latitude { .. } = column.encoding {
                    require_latitudes(table, source)?;
                }
            }
            let reader = column.reader(source);
            if let Reader::Levels(cells) = &reader
                && let Some(first) = cells.iter().position(|&cell| cell == UNSEEN)
            {
                notes.push(format!(
                    "Column {:?} has categories that the training data did not, first in {}. \
                     They count as none of the known ones.",
                    column.name,
                    table.row_name(first)
                ));
            }
            readers.push(reader);
        }
        Ok(readers)
    }
}
