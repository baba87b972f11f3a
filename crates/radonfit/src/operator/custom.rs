//! A user's own symbol, reduced to samples so that nothing needs the function afterwards.

use radonfit_numerics::spectrum::{STEP, frequencies};
use serde::{Deserialize, Serialize};

use crate::{Error, Operator, Result};

/// A symbol must be usable at least between these. Outside, a formula may cancel or overflow.
const REQUIRED: [f64; 2] = [1e-3, 1.0];
/// Slopes are measured over this many samples, about two octaves.
const BASELINE: usize = 50;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Custom {
    pub order: f64,
    pub growth: f64,
    /// `ln(L̂(ω) / ω^order)` at each of [`frequencies`].
    pub ln_shape: Vec<f64>,
}

fn refusal(condition: String, remedy: &str) -> Error {
    Error::Inadmissible { subject: "the symbol".into(), condition, remedy: remedy.into() }
}

/// Whether the logarithms around some frequency are finite and show no kink or noise.
fn is_smooth(ln: &[f64]) -> bool {
    const EIGHTH_DIFFERENCE: [f64; 9] = [1.0, -8.0, 28.0, -56.0, 70.0, -56.0, 28.0, -8.0, 1.0];
    let difference: f64 = ln.iter().zip(EIGHTH_DIFFERENCE).map(|(ln, factor)| ln * factor).sum();
    difference.abs() < 1e-6
}

impl Custom {
    pub fn sample(symbol: impl FnMut(f64) -> f64) -> Result<Self> {
        let at = frequencies();
        let values: Vec<f64> = at.iter().copied().map(symbol).collect();
        let ln: Vec<f64> = values.iter().map(|value| value.ln()).collect();
        let [low, high] = REQUIRED.map(|bound| at.partition_point(|&w| w < bound));
        let is_good = |i: &usize| is_smooth(&ln[*i..][..9]);
        let start = (0..low).rev().take_while(is_good).last().unwrap_or(low);
        let end = (low..at.len() - 8).take_while(is_good).last().map_or(low, |i| i + 9);
        // Where the symbol has become this large, its reciprocal no longer counts.
        let has_overflowed = end > high && ln[end - 1] > ln[high].max(0.0) + 40.0;
        if end < at.len() && !has_overflowed {
            let bad = (end..at.len())
                .take(200)
                .find(|&i| !ln[i].is_finite() || values[i] < 1e-3 * values[end - 1]);
            return Err(match bad {
                Some(i) => refusal(
                    format!(
                        "it must be positive and finite, but it is {:.3e} at ω = {:.3e}",
                        values[i], at[i]
                    ),
                    "give the modulus of a symbol whose only zero is at ω = 0",
                ),
                None => refusal(
                    format!(
                        "it must be smooth, but it has a kink, a zero or noise near ω = {:.3e}",
                        at[end]
                    ),
                    "round the corner off, as hypot(a, b) does for max(a, b), and compute in double precision",
                ),
            });
        }

        let slope = |first: usize| (ln[first + BASELINE] - ln[first]) / (BASELINE as f64 * STEP);
        // A slope a hair above a whole number would add a degree to the null space.
        let rounded = |slope: f64| match (slope * 100.0).round() / 100.0 {
            round if (slope - round).abs() < 1e-4 => round + 0.0,
            _ => slope,
        };
        let order = rounded(slope(start));
        let growth =
            if end < at.len() { f64::INFINITY } else { rounded(slope(end - 1 - BASELINE)) };
        let shape = |i: usize| if i < end { ln[i] - order * at[i].ln() } else { f64::MAX };
        Self { order, growth, ln_shape: (0..at.len()).map(|i| shape(i.max(start))).collect() }
            .checked()
    }

    pub fn checked(self) -> Result<Self> {
        let Self { order, growth, .. } = self;
        if !(0.0..=Operator::MAX_ORDER).contains(&order) {
            let condition = format!(
                "towards 0 it must follow a power from 0 to 8, but it follows ω^{order:.3}"
            );
            Err(refusal(condition, "multiply it by a power of ω"))
        } else if growth.is_nan() || growth <= 0.5 {
            let condition =
                format!("it must grow faster than ω^0.5, but it grows like ω^{growth:.3}");
            Err(refusal(
                condition,
                "give the symbol and not its reciprocal, or multiply it by 1 + ω²",
            ))
        } else if self.ln_shape.len() != frequencies().len()
            || self.ln_shape.iter().any(|ln| ln.is_nan())
        {
            Err(refusal("its samples are damaged".into(), "fit the model again"))
        } else {
            Ok(self)
        }
    }
}
