//! How much each column matters: the mean square change of `f` when that column alone is taken
//! from another point. That is Jansen's estimate of Sobol's total effect.

use radonfit_numerics::{Job, Points};

use super::Importance;
use crate::Result;
use crate::inputs::Prepared;
use crate::model::Function;
use crate::select::{shuffled, thinned};

/// The pairs of points: as many as these operations allow, within these limits.
const OPERATIONS: usize = 1_000_000_000;
const PAIRS: [usize; 2] = [32, 512];

pub fn importance(
    prepared: &Prepared,
    function: &Function,
    seed: u64,
    job: &Job,
) -> Result<Vec<Importance>> {
    job.stage("weighing the columns");
    let (points, columns) = (&prepared.sample.points, &prepared.inputs.columns);
    let cost = (function.remainder.terms() + 10) * (points.dim() + 10) * columns.len();
    let chosen = thinned(points.len(), (OPERATIONS / cost).clamp(PAIRS[0], PAIRS[1]), seed);
    let (base, partners) = (points.select(&chosen), shuffled(chosen.len(), seed));
    let values = function.values(&base, job)?;
    let axes: Vec<_> = prepared.inputs.axes().collect();
    let effects = job.map(axes.into_iter(), |axes| -> Result<f64> {
        let mut moved: Points = base.clone();
        // Going round the shuffled points pairs none with itself.
        for (&i, &other) in partners.iter().zip(partners.iter().cycle().skip(1)) {
            moved.point_mut(i)[axes.clone()].copy_from_slice(&base.point(other)[axes.clone()]);
        }
        let changes = function
            .values(&moved, &job.serial())?
            .into_iter()
            .zip(&values)
            .map(|(moved, value)| (moved - value).powi(2));
        Ok(changes
            .zip(chosen.iter().cycle())
            .map(|(square, &i)| square * prepared.sample.weights[i])
            .sum())
    })?;
    let mut effects = effects.into_iter().collect::<Result<Vec<f64>>>()?;
    // A place is shuffled as a whole.
    for (angle, longitude, _) in prepared.inputs.angles() {
        if let Some(latitude) = angle.latitude {
            (effects[longitude], effects[latitude]) =
                (effects[longitude] / 2.0, effects[longitude] / 2.0);
        }
    }
    let total = effects.iter().sum::<f64>().max(f64::MIN_POSITIVE);
    Ok(columns
        .iter()
        .zip(effects)
        .map(|(column, effect)| Importance { column: column.name.clone(), share: effect / total })
        .collect())
}
