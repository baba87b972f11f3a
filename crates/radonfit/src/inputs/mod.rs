//! From the user's rows to the distinct, sorted, scaled points that solvers see.
//!
//! Scaling, folds and seeds depend on that table alone, so neither the order of the rows nor the
//! choice between weights and copies changes the model.

mod angle;
mod clean;
mod column;
mod map;
mod pool;
mod sample;
mod scaling;
mod targets;
mod warp;

use std::sync::Arc;

use faer::Mat;
use radonfit_numerics::Job;

pub use angle::Angle;
pub use clean::{MAX_CATEGORIES, is_identifier, quantile};
pub use column::{Encoding, InputKind};
pub use map::InputMap;
pub use pool::Rows;
pub use sample::Sample;
pub use scaling::Scaling;
pub use targets::needs_terms;
pub use warp::{Stretch, Warp, unwarp_derivatives, warp_points};

use crate::budget::Budget;
use crate::operator::Penalty;
use crate::{Classes, Dataset, Error, Lam, Options, Result};
use targets::Targets;

/// A sample, and what it takes to return to the user's units.
pub struct Prepared {
    pub sample: Sample,
    pub inputs: InputMap,
    pub targets: Vec<Scaling>,
    pub target_names: Vec<String>,
    /// The user's weight that the sample calls 1.
    pub weight_unit: f64,
    /// For each target, the weighted squares of the rows about their points' means.
    pub scatter: Vec<f64>,
    pub rows: usize,
    /// With weights in the sample's units.
    pub distinct_rows: Rows,
    pub classes: Option<Classes>,
    /// What was done to the data: the notes that count rows, and the others.
    pub counts: Vec<String>,
    pub notes: Vec<String>,
    /// If the scales were learned: the operator that went with them, and for each point and target what
    /// learning took from its validation residual.
    pub suggested: Option<Penalty>,
    pub flattery: Option<Mat<f64>>,
    /// A penalty that is settled beyond what options can say.
    pub given: Option<Penalty>,
}

impl Prepared {
    /// Changes the distance, in the features' units, that the sample calls 1.
    pub fn set_unit(&mut self, unit: f64) {
        let scale = Stretch::Scale(std::mem::replace(&mut self.inputs.unit, unit) / unit);
        Stretch::all(&vec![scale; self.inputs.dim()], Arc::make_mut(&mut self.sample.points));
    }

    /// Puts the targets' means back, for a model with no constant that could hold them.
    pub fn uncenter_targets(&mut self) {
        for (k, target) in self.targets.iter_mut().enumerate() {
            let whole = Scaling { center: 0.0, unit: target.unit.hypot(target.center) };
            let values = self.sample.values.col_as_slice_mut(k).iter_mut();
            values.for_each(|value| *value = whole.apply(target.center + target.unit * *value));
            *target = whole;
        }
    }

    /// The user's loss that the sample calls 1, over the square of the target's unit.
    pub fn loss_ratio(&self) -> f64 {
        self.sample.terms.as_ref().map_or(1.0, |terms| terms.slope_unit / self.targets[0].unit)
    }

    /// The logarithm of the user's lam over the sample's.
    pub fn ln_lam_unit(&self, p: f64, penalty: &Penalty) -> f64 {
        let ln_loss = self.weight_unit.ln() + self.loss_ratio().ln();
        ln_loss + (2.0 - p) * self.targets[0].unit.ln() + penalty.ln_lam_factor(p, self.inputs.unit)
    }

    /// A lam of the user's in the sample's units. Long before the limits, nothing changes any more.
    pub fn sample_lam(&self, lam: f64, p: f64, penalty: &Penalty) -> f64 {
        if lam == 0.0 {
            lam
        } else {
            (lam.ln() - self.ln_lam_unit(p, penalty)).exp().clamp(1e-100, 1e100)
        }
    }

    /// The lam of the options in the sample's units, unless it is to be found.
    pub fn given_lam(&self, options: &Options, penalty: &Penalty) -> Option<f64> {
        let Lam::Fixed(lam) = options.lam else { return None };
        Some(self.sample_lam(lam, options.p, penalty))
    }
}

pub fn prepare(data: &Dataset, options: &Options, job: &Job) -> Result<Prepared> {
    let (mut counts, mut notes) = (Vec::new(), Vec::new());
    let (rows, width) = (data.inputs.rows(), data.inputs.columns().len() + data.targets.len());
    Budget(options.memory_limit)
        .require(8.0 * rows as f64 * (3 * width + 10) as f64, || format!("sorting {rows} rows"))?;
    let clean = clean::clean(data, options, &mut counts, &mut notes)?;
    job.check()?;
    let mut pooled = pool::pool(&clean, data.has_bounds(), job)?;
    let (rows, len) = (clean.origins.len(), pooled.points.len());
    if let (Some([first, second]), Lam::Fixed(0.0)) = (pooled.conflict, options.lam)
        && options.loss.interpolates()
    {
        let name = |row: usize| data.inputs.row_name(clean.origins[row]);
        return Err(Error::ConflictingRows {
            first: name(first).min(name(second)),
            second: name(first).max(name(second)),
        });
    }
    if len < rows {
        counts.push(format!("The {rows} rows were pooled into {len} distinct points."));
    }

    let weight_unit = pooled.weights.iter().sum::<f64>() / len as f64;
    let weights: Vec<f64> = pooled.weights.iter().map(|w| w / weight_unit).collect();
    pooled.rows.weights.iter_mut().for_each(|weight| *weight /= weight_unit);
    let named = data.inputs.named;
    let inputs = InputMap::fit(
        clean.columns.clone(),
        named,
        &pooled.points,
        &weights,
        options.scale,
        &mut notes,
    )?;
    let bytes = 4.0 * 8.0 * len as f64 * (inputs.dim() + data.targets.len()) as f64;
    Budget(options.memory_limit).require(bytes, || format!("encoding {len} points"))?;
    job.check()?;
    let points = inputs.encode_rows(&pooled.points);

    let Targets { scalings: targets, values, scatter, terms } =
        targets::targets(data, &clean, &pooled, &weights, weight_unit, options, &mut notes)?;
    if options.loss.has_link() {
        notes.push("A ridge of 1e-8 on f keeps it finite where the loss has no minimum.".into());
    }
    let finite = |values: &[f64]| values.iter().all(|value| value.is_finite());
    if !(finite(points.coordinates())
        && values.is_all_finite()
        && weights.iter().all(|w| w.is_normal()))
    {
        return Err(Error::Overflow);
    }
    let sample = Sample::new(points, weights, values, terms);
    let classes = data.classes.as_ref().map(|(classes, _)| classes.clone());
    let target_names = data.targets.iter().map(|target| target.name().into()).collect();
    Ok(Prepared {
        sample,
        inputs,
        targets,
        target_names,
        weight_unit,
        scatter,
        rows,
        counts,
        notes,
        suggested: None,
        flattery: None,
        given: None,
        distinct_rows: pooled.rows,
        classes,
    })
}
