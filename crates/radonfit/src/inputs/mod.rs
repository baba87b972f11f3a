//! From the user's rows to the distinct, sorted, scaled points that solvers see.
//!
//! Scaling, folds and seeds depend on that table alone, so neither the order of the rows nor the
//! choice between weights and copies changes the model.

mod clean;
mod map;
mod pool;

use faer::Mat;
use radonfit_numerics::dense::select_rows;
use radonfit_numerics::{Job, Points};

pub use map::{InputKind, InputMap, Scaling};

use crate::budget::Budget;
use crate::{Choice, Dataset, Error, Options, Result};

/// Distinct points with their total weights and mean values, all of a size near 1.
#[derive(Clone)]
pub struct Sample {
    pub points: Points,
    pub weights: Vec<f64>,
    /// A column for each target.
    pub values: Mat<f64>,
}

impl Sample {
    pub fn len(&self) -> usize {
        self.points.len()
    }

    pub fn select(&self, indices: &[usize]) -> Self {
        Self {
            points: self.points.select(indices),
            weights: indices.iter().map(|&i| self.weights[i]).collect(),
            values: select_rows(self.values.as_ref(), indices),
        }
    }
}

/// A sample, and what it takes to return to the user's units.
pub struct Prepared {
    pub sample: Sample,
    pub inputs: InputMap,
    pub targets: Vec<Scaling>,
    /// The user's weight that the sample calls 1.
    pub weight_unit: f64,
    /// For each target, the weighted squares of the rows about their points' means.
    pub scatter: Vec<f64>,
    pub rows: usize,
    pub notes: Vec<String>,
}

pub fn prepare(data: &Dataset, options: &Options, job: &Job) -> Result<Prepared> {
    let mut notes = Vec::new();
    let clean = clean::clean(data, options.missing, &mut notes)?;
    job.check()?;
    let pooled = pool::pool(&clean, job)?;
    let (rows, len) = (clean.origins.len(), pooled.points.len());
    if let (Some([first, second]), Choice::Fixed(0.0)) = (pooled.conflict, options.lam) {
        let name = |row: usize| data.inputs.row_name(clean.origins[row]);
        return Err(Error::ConflictingRows { first: name(first), second: name(second) });
    }
    if len < rows {
        notes.push(format!("The {rows} rows were pooled into {len} distinct points."));
    }

    let weight_unit = pooled.weights.iter().sum::<f64>() / len as f64;
    let weights: Vec<f64> = pooled.weights.iter().map(|w| w / weight_unit).collect();
    let named = data.inputs.named;
    let inputs =
        InputMap::fit(clean.columns, named, &pooled.points, &weights, options.scale, &mut notes)?;
    let bytes = 4.0 * 8.0 * len as f64 * (inputs.dim() + data.targets.len()) as f64;
    Budget(options.memory_limit).require(bytes, || format!("encoding {len} points"))?;
    job.check()?;
    let points = inputs.encode_rows(&pooled.points);

    let means = &pooled.values;
    let targets: Vec<Scaling> = (0..means.ncols())
        .map(|k| Scaling::standard(means.col_as_slice(k).iter().copied(), &weights).or_unit())
        .collect();
    let values = Mat::from_fn(len, targets.len(), |i, k| targets[k].apply(means[(i, k)]));
    let scatter = (pooled.scatter.iter().zip(&targets))
        .map(|(root, target)| (root / target.unit).powi(2) / weight_unit)
        .collect();
    let finite = |values: &[f64]| values.iter().all(|value| value.is_finite());
    if !(finite(points.coordinates())
        && values.is_all_finite()
        && weights.iter().all(|w| w.is_normal()))
    {
        return Err(Error::Overflow);
    }
    let sample = Sample { points, weights, values };
    Ok(Prepared { sample, inputs, targets, weight_unit, scatter, rows, notes })
}
