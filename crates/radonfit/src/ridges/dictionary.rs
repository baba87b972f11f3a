//! The sampled ridges: sums of them at the points, and their inner products with a pull.
//!
//! Each costs a few operations for each point and direction, whatever the number of offsets.

use std::ops::Range;

use faer::Mat;
use radonfit_numerics::cubics::Cells;
use radonfit_numerics::dense::{add_scaled, chunks, dot, product, row_blocks};
use radonfit_numerics::elementary::powers;
use radonfit_numerics::{Job, Points, Stopped};

use super::axis::Axis;
use super::sphere::Sphere;
use crate::Result;
use crate::model::Profiles;
use crate::operator::Penalty;
use crate::radon::SampledDensity;
use crate::solver::Settings;

/// Directions and points that are handled together.
const BATCH: usize = 8;
const TILE: usize = 256;
/// B-splines at each end that the data do not reach.
const MARGIN: usize = 4;

pub struct Dictionary {
    pub penalty: Penalty,
    pub points: Points,
    pub axis: Axis,
    pub sphere: Sphere,
    /// The middle and the half-width of the points' projections on each direction.
    pub middles: Vec<f64>,
    pub halves: Vec<f64>,
    /// A row for each point, which ends in 1, and columns that take it to positions among cells.
    coordinates: Mat<f64>,
    planes: Mat<f64>,
}

impl Dictionary {
    pub fn new(
        points: &Points,
        penalty: &Penalty,
        sphere: Sphere,
        cells: usize,
        settings: Settings,
        job: &Job,
    ) -> Result<Self> {
        let (units, directions) = (&sphere.units, sphere.weights.len());
        let (len, dim) = (points.len(), points.dim());
        let bytes = 8.0
            * (directions as f64 * (8 * (cells + 100) + 3 * dim) as f64
                + len as f64 * (2 * dim + 40) as f64);
        settings.budget.require(bytes, || format!("sampling {directions} directions"))?;
        let ranges = job.map(chunks(directions, BATCH), |batch| {
            let mut ranges = vec![(f64::MAX, f64::MIN); batch.len()];
            for rows in chunks(len, TILE) {
                let projections =
                    product(points.matrix().get(rows, ..), units.get(.., batch.clone()));
                for (j, range) in ranges.iter_mut().enumerate() {
                    let widen = |(low, high): (f64, f64), &t: &f64| {
                        (if t < low { t } else { low }, if t > high { t } else { high })
                    };
                    *range = projections.col_as_slice(j).iter().fold(*range, widen);
                }
            }
            ranges
        })?;
        let (middles, halves): (Vec<f64>, Vec<f64>) = ranges
            .concat()
            .into_iter()
            .map(|(low, high)| ((high + low) / 2.0, (high - low) / 2.0))
            .unzip();
        let step = 2.0 * halves.iter().copied().fold(1e-3, f64::max) / cells as f64;
        let axis =
            Axis::new(penalty, cells + 1 + 2 * MARGIN, step, settings.p / (settings.p - 1.0));
        let middle = (axis.splines as f64 - 4.0) / 2.0;
        let plane = |i, j| if i < dim { units[(i, j)] / step } else { middle - middles[j] / step };
        Ok(Self {
            penalty: penalty.clone(),
            points: points.clone(),
            coordinates: Mat::from_fn(
                len,
                dim + 1,
                |i, j| if j < dim { points.point(i)[j] } else { 1.0 },
            ),
            planes: Mat::from_fn(dim + 1, directions, plane),
            axis,
            sphere,
            middles,
            halves,
        })
    }

    pub fn directions(&self) -> usize {
        self.middles.len()
    }

    /// For each direction, about the size of its part of `L_R f`, if `|g|` is capped at `peak`.
    pub fn importance(
        &self,
        pull: &[f64],
        peak: f64,
        p: f64,
        job: &Job,
    ) -> Result<Vec<f64>, Stopped> {
        let mut g = self.analyse(pull, job)?;
        let size = |j| {
            let column = g.col_as_slice_mut(j);
            column.iter_mut().for_each(|g| *g = (g.abs() / peak).min(1.0));
            powers(column, p / (p - 1.0));
            dot(column, &self.axis.widths).powf(0.8)
        };
        Ok((0..self.directions()).map(size).collect())
    }

    fn positions(&self, rows: Range<usize>, batch: Range<usize>) -> Mat<f64> {
        product(self.coordinates.get(rows, ..), self.planes.get(.., batch))
    }

    /// Waking a thread costs more than a small pass.
    pub fn share(&self, job: &Job) -> Job {
        if self.directions() * (self.points.len() + 8 * self.axis.splines) < 50_000 {
            job.serial()
        } else {
            job.clone()
        }
    }

    /// `g`: a row for each offset and a column for each direction.
    pub fn analyse(&self, pull: &[f64], job: &Job) -> Result<Mat<f64>, Stopped> {
        let mut correlations = Mat::zeros(self.axis.offsets.len(), self.directions());
        let batches = row_blocks(correlations.as_mut().transpose_mut(), BATCH);
        self.share(job).for_each(batches, |(batch, out)| {
            let mut moments = vec![Cells::new(self.axis.splines); batch.len()];
            for rows in chunks(pull.len(), TILE) {
                let positions = self.positions(rows.clone(), batch.clone());
                for (j, moments) in moments.iter_mut().enumerate() {
                    moments.spread(positions.col_as_slice(j), &pull[rows.clone()]);
                }
            }
            let mut sums = Mat::zeros(self.axis.splines, batch.len());
            moments
                .iter_mut()
                .enumerate()
                .for_each(|(j, moments)| moments.take_sums(sums.col_as_slice_mut(j)));
            out.transpose_mut().copy_from(self.axis.analyse(sums));
        })?;
        Ok(correlations)
    }

    /// The sum of the ridges with these amplitudes, at each point.
    pub fn synthesise(&self, amplitudes: &Mat<f64>, job: &Job) -> Result<Vec<f64>, Stopped> {
        let part = self.directions().div_ceil(8).next_multiple_of(BATCH);
        let parts = self.share(job).map(chunks(self.directions(), part), |part| {
            let mut values = vec![0.0; self.points.len()];
            let mut profiles = vec![Cells::new(self.axis.splines); BATCH.min(part.len())];
            for batch in chunks(part.len(), BATCH).take_while(|_| job.check().is_ok()) {
                let batch = part.start + batch.start..part.start + batch.end;
                let coefficients = self.axis.synthesise(amplitudes.get(.., batch.clone()), false);
                (0..batch.len()).for_each(|j| profiles[j].set(coefficients.col_as_slice(j), 0));
                for rows in chunks(values.len(), TILE) {
                    let mut positions = self.positions(rows.clone(), batch.clone());
                    for j in 0..batch.len() {
                        profiles[j].evaluate(positions.col_as_slice_mut(j), 0.0);
                        add_scaled(&mut values[rows.clone()], 1.0, positions.col_as_slice(j));
                    }
                }
            }
            values
        })?;
        let mut total = vec![0.0; self.points.len()];
        parts.iter().for_each(|part| add_scaled(&mut total, 1.0, part));
        Ok(total)
    }

    /// That sum as a function of any point.
    pub fn profiles(&self, amplitudes: &Mat<f64>, job: &Job) -> Result<Profiles, Stopped> {
        let Axis { splines, step, tail, outer_terms, .. } = self.axis;
        let batches = self.share(job).map(chunks(self.directions(), 4 * BATCH), |batch| {
            let coefficients = self.axis.synthesise(amplitudes.get(.., batch), true);
            coefficients.col_iter().flat_map(|column| column.iter().copied()).collect::<Vec<f64>>()
        })?;
        let (weights, widths) = (self.sphere.weights.clone(), self.axis.widths.clone());
        let values = (0..weights.len()).flat_map(|j| (0..widths.len()).map(move |k| (k, j)));
        let values =
            values.map(|(k, j)| (amplitudes[(k, j)] / (weights[j] * widths[k])) as f32).collect();
        Ok(Profiles {
            density: Some(SampledDensity {
                penalty: self.penalty.clone(),
                weights,
                offsets: self.axis.offsets.clone(),
                widths,
                values,
            }),
            directions: self
                .sphere
                .units
                .col_iter()
                .flat_map(|unit| unit.iter().map(move |entry| entry / step))
                .collect(),
            offsets: self.middles.iter().map(|middle| middle / step).collect(),
            splines: splines + 2 * tail,
            tail,
            outer_terms,
            coefficients: batches.concat(),
        })
    }
}
