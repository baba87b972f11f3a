//! How far a prediction can be trusted: intervals, standard deviations, and rows outside the data.

use radonfit_numerics::dense::chunks;
use radonfit_numerics::neighbours::Tree;
use radonfit_numerics::{Job, Points};

use super::{Model, Prediction};
use crate::inputs::{quantile, warp_points};
use crate::select::scattered;
use crate::solver::Settings;
use crate::{Error, Result, Table};

/// A row is outside if it is this many times further from the data than 99% of the data are from
/// the rest.
const REMOTE: f64 = 2.0;

/// The training points, and the distance from them beyond which a row is outside.
pub struct Spacing {
    tree: Tree,
    reach: f64,
}

impl Spacing {
    fn of(centers: &Points) -> Self {
        let (tree, mut found) = (Tree::new(centers), Vec::new());
        let gap = |i: usize| {
            tree.nearest(centers.point(i), 2, u32::MAX, f64::INFINITY, &mut found);
            (found.last().map_or(0.0, |other| other.square().sqrt()), 1.0)
        };
        let usual = quantile(scattered(centers.len(), 1000, 0).into_iter().map(gap), 0.99);
        Self { reach: REMOTE * usual.unwrap_or(0.0), tree }
    }
}

impl std::fmt::Debug for Spacing {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Spacing").field("reach", &self.reach).finish_non_exhaustive()
    }
}

impl Model {
    /// For each row and target, the least and the greatest of the values that a new observation
    /// takes with the probability `coverage`.
    pub fn predict_interval(&self, table: &Table, coverage: f64) -> Result<Prediction> {
        self.intervals_around(&self.predict(table)?, coverage)
    }

    /// [`Self::predict_interval`] for predictions that were made already.
    pub fn intervals_around(&self, prediction: &Prediction, coverage: f64) -> Result<Prediction> {
        let (parts, mut notes) = (&self.0, prediction.notes.clone());
        if !(coverage > 0.0 && coverage < 1.0) {
            return Err(Error::bad_option(
                "coverage",
                coverage,
                "above 0 and below 1, such as 0.9",
            ));
        }
        let Some(count) = parts.bands.first().map(|band| band.count) else {
            return Err(Error::Unavailable(match parts.classes {
                Some(_) => "a classifier has no intervals; use its probabilities",
                None => {
                    "intervals need held-out rows, and this model has none; fit it again, by itself, on at least 3 points and, below p = 2, with lam above 0"
                }
            }));
        };
        if (1.0 - coverage) * (count as f64 + 1.0) < 2.0 - 1e-9 {
            notes.push(format!(
                "Only {count} rows were held out, so the intervals cover less than {coverage}."
            ));
        }
        let [least, most] =
            [f64::NEG_INFINITY, f64::INFINITY].map(|f| parts.options.loss.predict(f)[0]);
        let interval = |(index, &value): (usize, &f64)| {
            let target = index % parts.bands.len();
            parts.bands[target]
                .interval(value, coverage)
                .map(|end| self.clamped(target, end.clamp(least, most)))
        };
        Ok(Prediction {
            values: prediction.values.iter().enumerate().flat_map(interval).collect(),
            notes,
            ..*prediction
        })
    }

    /// Sets `width` results for each row from its point, a long block at a time.
    fn by_points(
        &self,
        table: &Table,
        width: usize,
        mut results: impl FnMut(&Points, &mut [f64]) -> Result<()>,
    ) -> Result<Prediction> {
        const BLOCK: usize = 1 << 20;
        let (inputs, mut notes, mut incomplete_rows) = (&self.0.inputs, Vec::new(), 0);
        let (readers, mut values) =
            (inputs.readers(table, &mut notes)?, vec![0.0; table.rows() * width]);
        let block = (4 * BLOCK / inputs.dim().max(1)).min(BLOCK);
        for (rows, out) in chunks(table.rows(), block).zip(values.chunks_mut(block * width)) {
            let (mut points, incomplete) =
                inputs.encode(rows, |row, column| readers[column].cell(row));
            warp_points(&inputs.warps, &mut points);
            results(&points, out)?;
            incomplete.iter().for_each(|i| out[i * width..][..width].fill(f64::NAN));
            incomplete_rows += incomplete.len();
        }
        Ok(Prediction { values, incomplete_rows, notes })
    }

    pub(super) fn deviations(&self, table: &Table, job: &Job) -> Result<Prediction> {
        let parts = &self.0;
        let (Some(posterior), Some(centers)) =
            (&parts.posterior, parts.remainder.centers(parts.inputs.dim()))
        else {
            return Err(Error::Unavailable(
                "a standard deviation needs a model that was fitted at p = 2 by an exact solver, with the squared loss, no bounds and more points than polynomial terms; fit one, or ask for an interval",
            ));
        };
        let units: Vec<f64> = posterior
            .amplitudes
            .iter()
            .zip(&parts.targets)
            .map(|(amplitude, target)| amplitude * target.unit)
            .collect();
        self.by_points(table, units.len(), |points, out| {
            let deviations = posterior.deviations(
                centers.clone(),
                points,
                Settings::new(&parts.options),
                job,
            )?;
            let scaled = deviations
                .iter()
                .flat_map(|deviation| units.iter().map(move |unit| deviation * unit));
            out.iter_mut().zip(scaled).for_each(|(out, deviation)| *out = deviation);
            Ok(())
        })
    }

    pub(super) fn outside(&self, table: &Table, job: &Job) -> Result<Prediction> {
        let inputs = &self.0.inputs;
        let spacing = self.0.spacing.get_or_init(|| {
            self.0.remainder.centers(inputs.dim()).map(|centers| Spacing::of(&centers).into())
        });
        let mut flags = self.by_points(table, 1, |points, out| {
            let Some(Spacing { tree, reach }) = spacing.as_deref() else { return Ok(()) };
            Ok(job.for_each(chunks(out.len(), 256).zip(out.chunks_mut(256)), |(rows, out)| {
                rows.zip(out)
                    .for_each(|(i, out)| *out = f64::from(!tree.reaches(points.point(i), *reach)));
            })?)
        })?;
        for (column, reader) in inputs.columns.iter().zip(inputs.readers(table, &mut Vec::new())?) {
            let rows = flags.values.iter_mut().enumerate().filter(|(_, flag)| !flag.is_nan());
            rows.filter(|(row, _)| !column.has_seen(reader.cell(*row)))
                .for_each(|(_, flag)| *flag = 1.0);
        }
        Ok(flags)
    }
}
