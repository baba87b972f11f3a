//! A periodic column as a point on a circle, and longitude with latitude as a point on the sphere.
//!
//! Kernels then see chords. Those are Euclidean distances, so every kernel stays valid; arcs would
//! not keep it positive definite.

use std::array::from_fn;
use std::f64::consts::TAU;

use faer::Mat;
use radonfit_numerics::Points;
use serde::{Deserialize, Serialize};

use super::Scaling;
use super::clean::quantile;
use super::column::{Encoding, InputColumn};
use crate::{Column, Error, Options, Result, Table, find_column};

const DEGREES: f64 = 360.0;
const POLE: f64 = 90.0;

/// Its features are `(u − center) / unit` for the unit vector `u`. They share one scale, so that no
/// place on the circle or the sphere is special.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Angle {
    pub period: f64,
    /// If this is a longitude, the position of its latitude among the columns.
    pub latitude: Option<usize>,
    pub center: [f64; 3],
    pub unit: f64,
    pub fill: Option<f64>,
}

impl Angle {
    pub fn width(&self) -> usize {
        2 + usize::from(self.latitude.is_some())
    }

    /// The radius at which arcs are in the column's units.
    pub fn radius(&self) -> f64 {
        self.period / TAU
    }

    pub fn feature_names(&self, name: &str, columns: &[InputColumn]) -> Vec<String> {
        match self.latitude {
            Some(index) => ["x", "y", "z"]
                .map(|axis| format!("{axis}({name}, {})", columns[index].name))
                .into(),
            None => ["cos", "sin"].map(|wave| format!("{wave}({name})")).into(),
        }
    }

    /// The sines and cosines of the angle in column `index`, and of its latitude.
    fn waves(&self, index: usize, cell: impl Fn(usize) -> f64) -> [(f64, f64); 2] {
        let latitude = self.latitude.map_or(0.0, &cell);
        [(cell(index) % self.period / self.radius()).sin_cos(), latitude.to_radians().sin_cos()]
    }

    /// The unit vector of a row, whose cell in column `index` is this angle.
    pub fn direction(&self, index: usize, cell: impl Fn(usize) -> f64) -> [f64; 3] {
        let [(sin, cos), (height, ring)] = self.waves(index, cell);
        [ring * cos, ring * sin, height]
    }

    /// Sets the centre and the unit. Returns the root mean square length of the features.
    pub fn fit(&mut self, index: usize, cells: &Points, weights: &[f64], keep_units: bool) -> f64 {
        let directions: Vec<_> =
            (0..cells.len()).map(|i| self.direction(index, |c| cells.point(i)[c])).collect();
        let scalings: [Scaling; 3] =
            from_fn(|axis| Scaling::standard(directions.iter().map(|u| u[axis]), weights));
        let spread = scalings.iter().fold(0.0, |sum: f64, own| sum.hypot(own.unit));
        self.center = scalings.map(|own| own.center);
        // A sphere counts as two standardised columns.
        let columns = (self.width() - 1) as f64;
        self.unit = if keep_units || spread == 0.0 {
            self.radius().recip()
        } else {
            spread / columns.sqrt()
        };
        spread / self.unit
    }

    /// In one row of `orders`, turns the derivatives by the coordinates from `axis` on into those by
    /// the angle and then by its latitude. See [`super::unwarp_derivatives`] for `orders`.
    pub fn pull_back(
        &self,
        waves: Waves,
        row: usize,
        axis: usize,
        dim: usize,
        orders: &mut [Mat<f64>],
    ) {
        let Some((gradients, hessians)) = orders.split_first_mut() else { return };
        let (width, Waves { first, second }) = (self.width(), waves);
        let pull = |matrix: &mut Mat<f64>, start: usize, stride: usize| {
            let own: [f64; 3] =
                from_fn(|c| if c < width { matrix[(row, start + c * stride)] } else { 0.0 });
            (0..width - 1).for_each(|k| matrix[(row, start + k * stride)] = dot(own, first[k]));
            own
        };
        for start in (0..gradients.ncols()).step_by(dim) {
            let gradient = pull(gradients, start + axis, 1);
            for hessians in &mut *hessians {
                (0..dim).for_each(|other| _ = pull(hessians, (start + other) * dim + axis, 1));
                (0..dim).for_each(|other| _ = pull(hessians, (start + axis) * dim + other, dim));
                for (k, l) in (0..width - 1).flat_map(|k| (0..width - 1).map(move |l| (k, l))) {
                    hessians[(row, (start + axis + k) * dim + axis + l)] +=
                        dot(gradient, second[k + l]);
                }
            }
        }
    }

    /// The derivatives of a row's features, over `unit`, in the columns' units.
    pub fn derivatives(&self, index: usize, unit: f64, cell: impl Fn(usize) -> f64) -> Waves {
        let [(sin, cos), (height, ring)] = self.waves(index, cell);
        let scaled = |order| {
            move |u: [f64; 3]| u.map(|x| x / (self.unit * unit) / self.radius().powi(order))
        };
        Waves {
            first: [[-ring * sin, ring * cos, 0.0], [-height * cos, -height * sin, ring]]
                .map(scaled(1)),
            second: [
                [-ring * cos, -ring * sin, 0.0],
                [height * sin, -height * cos, 0.0],
                [-ring * cos, -ring * sin, -height],
            ]
            .map(scaled(2)),
        }
    }

    /// Gives equal directions equal cells, and keeps those near the median together.
    pub fn wrap(&self, index: usize, cells: &mut Points) {
        let median = quantile(cells.along(index).map(|angle| (angle, 1.0)), 0.5).unwrap_or(0.0);
        let middle = (2.0 * median / self.period).round() * self.period / 2.0;
        for i in 0..cells.len() {
            let row = cells.point_mut(i);
            row[index] -= self.period * ((row[index] - middle) / self.period + 0.5 + 1e-12).floor();
            if self.latitude.is_some_and(|latitude| row[latitude].abs() == POLE) {
                row[index] = middle;
            }
        }
    }
}

/// Derivatives of the features of an angle. The index counts those taken by the latitude.
#[derive(Clone, Copy)]
pub struct Waves {
    first: [[f64; 3]; 2],
    second: [[f64; 3]; 3],
}

fn dot(a: [f64; 3], b: [f64; 3]) -> f64 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

/// Changes the encoding of the columns of numbers that the options call angles.
pub fn mark_angles(columns: &mut [InputColumn], table: &Table, options: &Options) -> Result<()> {
    let names: Vec<&str> = table.columns.iter().map(Column::name).collect();
    let mut mark = |name: &str, encoding: &dyn Fn(Option<f64>) -> Encoding| -> Result<usize> {
        let index = find_column(name, &names)?;
        table.require_numbers(&table.columns[index])?;
        let Encoding::Number { fill, .. } = columns[index].encoding else {
            return Err(Error::bad_option(
                "an angle",
                name,
                "a column with numbers, named once in periodic and sphere",
            ));
        };
        columns[index].encoding = encoding(fill);
        Ok(index)
    };
    let angle = |period, latitude| {
        move |fill| Encoding::Angle(Angle { period, latitude, center: [0.0; 3], unit: 1.0, fill })
    };
    for (name, period) in &options.periodic {
        mark(name, &angle(*period, None))?;
    }
    for [longitude, latitude] in &options.sphere {
        let latitude = mark(latitude, &|fill| Encoding::Latitude { fill })?;
        require_latitudes(table, &table.columns[latitude])?;
        mark(longitude, &angle(DEGREES, Some(latitude)))?;
    }
    Ok(())
}

pub fn require_latitudes(table: &Table, column: &Column) -> Result<()> {
    let Some(row) = column.values.iter().position(|value| value.is_finite() && value.abs() > POLE)
    else {
        return Ok(());
    };
    Err(Error::Inadmissible {
        subject: table.describe_cell(column, row),
        condition: "a latitude lies between −90 and 90 degrees".into(),
        remedy: "correct it; `sphere` takes the longitude first, and then the latitude".into(),
    })
}
