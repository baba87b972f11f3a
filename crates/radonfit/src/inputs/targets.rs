//! Scales the targets, and writes the loss and the bounds in those units.

use faer::Mat;

use super::clean::Clean;
use super::pool::{Pooled, Rows};
use super::{Scaling, quantile};
use crate::loss::{Row, Terms};
use crate::{Choice, ConvexLoss, Dataset, Error, Lam, Loss, Options, Result, Scale};

pub struct Targets {
    pub scalings: Vec<Scaling>,
    pub values: Mat<f64>,
    /// For each target, the part of the loss that pooling took out of the sample.
    pub scatter: Vec<f64>,
    /// For each target, unless the loss is plain least squares.
    pub terms: Vec<Terms>,
}

/// Whether the problem is more than weighted least squares with a positive lam.
pub fn needs_terms(data: &Dataset, options: &Options) -> bool {
    options.loss != Loss::Squared
        || data.has_bounds()
        || (options.p < 2.0 && options.lam == Lam::Fixed(0.0))
}

/// `weights` are those of the pooled points, over `weight_unit`.
pub fn targets(
    data: &Dataset,
    clean: &Clean,
    pooled: &Pooled,
    weights: &[f64],
    weight_unit: f64,
    options: &Options,
    notes: &mut Vec<String>,
) -> Result<Targets> {
    let (len, outputs) = pooled.values.shape();
    // An operator that penalises constants pulls the fit towards 0, so 0 must stay where it is.
    let is_anchored =
        matches!(&options.operator, Choice::Fixed(operator) if operator.null_order() == 0);
    let anchor = |scaling: Scaling| match is_anchored {
        true => Scaling { center: 0.0, unit: scaling.unit.hypot(scaling.center) }.or_unit(),
        false => scaling.or_unit(),
    };
    let loss = &options.loss;
    if *loss == Loss::Squared {
        let means = &pooled.values;
        let standard =
            |k| anchor(Scaling::standard(means.col_as_slice(k).iter().copied(), weights));
        let mut scalings: Vec<Scaling> = (0..outputs).map(standard).collect();
        if options.p < 2.0 || data.classes.is_some() {
            share_unit(
                &mut scalings,
                data.classes.is_none() && (options.lam, options.scale) == (Lam::Auto, Scale::Auto),
                notes,
            );
        }
        let scatter = pooled
            .scatter
            .iter()
            .zip(&scalings)
            .map(|(root, s)| (root / s.unit).powi(2) / weight_unit);
        let rows = |k| {
            (0..len)
                .map(|point| Row { point, weight: weights[point], y: means[(point, k)] })
                .collect()
        };
        let terms = |k| Terms::new(loss, rows(k), &bounds(data, clean, pooled, loss)?, scalings[k]);
        return Ok(Targets {
            values: Mat::from_fn(len, outputs, |i, k| scalings[k].apply(means[(i, k)])),
            scatter: scatter.collect(),
            terms: (0..outputs)
                .filter(|_| needs_terms(data, options))
                .map(terms)
                .collect::<Result<_>>()?,
            scalings,
        });
    }

    for &row in &clean.origins {
        if let Some(needs) = loss.refuses(data.targets[0].values[row]) {
            return Err(loss.refusal(needs, &data.targets[0], row, &data.inputs));
        }
    }
    let Rows { points, weights: shares, values: ys } = &pooled.rows;
    let rows_of = |k| {
        (0..points.len())
            .map(|i| Row { point: points[i], weight: shares[i], y: ys[(i, k)] })
            .collect::<Vec<_>>()
    };
    // Only classes have several targets here, and their losses have one scaling.
    let rows = rows_of(0);
    let guesses = || rows.iter().map(|row| (loss.guess(row.y), row.weight));
    let center = quantile(guesses(), 0.5).unwrap_or(0.0);
    let spread =
        |share| quantile(guesses().map(|(guess, weight)| ((guess - center).abs(), weight)), share);
    let unit = [0.7, 0.95, 1.0]
        .into_iter()
        .filter_map(spread)
        .find(|&unit| unit > 4.0 * f64::EPSILON * center.abs());
    let scaling = match loss {
        Loss::Logistic | Loss::Hinge => Scaling::IDENTITY,
        Loss::Poisson => {
            let mean = rows.iter().map(|row| row.weight * row.y).sum::<f64>() / len as f64;
            anchor(Scaling { center: if mean > 0.0 { mean.ln() } else { 0.0 }, unit: 1.0 })
        }
        _ => anchor(Scaling { center, unit: unit.unwrap_or(0.0) }),
    };
    let (mut values, mut terms) = (Mat::zeros(len, outputs), Vec::new());
    for k in 0..outputs {
        let rows = rows_of(k);
        for row in &rows {
            values[(row.point, k)] +=
                row.weight / weights[row.point] * scaling.apply(loss.guess(row.y)).clamp(-3.0, 3.0);
        }
        terms.push(Terms::new(loss, rows, &bounds(data, clean, pooled, loss)?, scaling)?);
    }
    Ok(Targets { scalings: vec![scaling; outputs], values, scatter: vec![0.0; outputs], terms })
}

/// Targets that share neurons also share a penalty, so their units matter. They keep their own,
/// unless the fit is free to choose and the largest would drown the rest.
fn share_unit(scalings: &mut [Scaling], is_free: bool, notes: &mut Vec<String>) {
    const WIDEST_RATIO: f64 = 3.0;
    let largest = scalings.iter().map(|scaling| scaling.unit).fold(0.0, f64::max);
    if is_free && scalings.iter().any(|scaling| WIDEST_RATIO * scaling.unit < largest) {
        notes.push("The targets differ in size, so each was scaled to the spread of the first; lam and the objective refer to those.".into());
    } else {
        scalings.iter_mut().for_each(|scaling| scaling.unit = largest);
    }
}

/// For each point, the range of `f` that all its rows allow; nothing if there are no bounds.
fn bounds(data: &Dataset, clean: &Clean, pooled: &Pooled, loss: &Loss) -> Result<Vec<[f64; 2]>> {
    let len = if data.has_bounds() { pooled.points.len() } else { 0 };
    let (mut bounds, mut setters) =
        (vec![[f64::NEG_INFINITY, f64::INFINITY]; len], vec![[0; 2]; len]);
    for (&point, &row) in pooled.places.iter().zip(&clean.origins).filter(|_| len > 0) {
        let [lower, upper] = data.bounds(row).map(|bound| loss.link(bound));
        let (range, setter) = (&mut bounds[point], &mut setters[point]);
        if lower >= range[0] {
            (range[0], setter[0]) = (lower, row);
        }
        if upper <= range[1] {
            (range[1], setter[1]) = (upper, row);
        }
        if range[0] > range[1] || range[0] == f64::INFINITY || range[1] == f64::NEG_INFINITY {
            let [lower, upper] = setter.map(|row| data.inputs.row_name(row));
            return Err(Error::EmptyBounds { lower, upper });
        }
    }
    Ok(bounds)
}
