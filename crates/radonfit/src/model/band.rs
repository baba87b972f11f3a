//! Prediction intervals from the residuals of held-out rows.
//!
//! Errors often grow with the prediction, so each residual is first divided by the usual size of
//! those with a similar prediction. An interval is then two quantiles of these ratios.
//!
//! Reference: Lei, G'Sell, Rinaldo, Tibshirani and Wasserman, JASA 113 (2018), section 5.2.

use serde::{Deserialize, Serialize};

const STEPS: usize = 400;
const MOST_BINS: usize = 6;
const FEWEST_IN_BIN: usize = 150;

/// A held-out row.
#[derive(Clone, Copy)]
pub struct Miss {
    pub prediction: f64,
    pub residual: f64,
    pub weight: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Band {
    /// Ascending predictions, and the mean absolute residual near each.
    knots: Vec<f64>,
    sizes: Vec<f64>,
    /// Evenly spaced quantiles of the ratios, from the least to the greatest.
    ratios: Vec<f64>,
    /// The rows behind them.
    pub count: usize,
}

/// The broken line through these values, at a place counted from the first.
fn interpolate(values: &[f64], place: f64) -> f64 {
    let left = (place as usize).min(values.len() - 1);
    let right = values.get(left + 1).unwrap_or(&values[left]);
    values[left] + (place - left as f64).clamp(0.0, 1.0) * (right - values[left])
}

impl Band {
    /// `misses` is not empty.
    pub fn new(mut misses: Vec<Miss>) -> Self {
        let count = misses.len();
        let weight = |misses: &[Miss]| misses.iter().map(|miss| miss.weight).sum::<f64>();
        let size = |misses: &[Miss]| {
            misses.iter().map(|miss| miss.weight * miss.residual.abs()).sum::<f64>()
                / weight(misses)
        };
        misses.sort_by(|a, b| a.prediction.total_cmp(&b.prediction));
        let (bins, overall) = (
            misses.chunks(count.div_ceil((count / FEWEST_IN_BIN).clamp(1, MOST_BINS))),
            size(&misses),
        );
        let (knots, sizes) = bins
            .map(|bin| (bin[bin.len() / 2].prediction, 0.95 * size(bin) + 0.05 * overall))
            .unzip();
        let mut band = Self { knots, sizes, ratios: Vec::new(), count };

        misses
            .iter_mut()
            .for_each(|miss| miss.residual /= band.size(miss.prediction).max(f64::MIN_POSITIVE));
        misses.sort_by(|a, b| a.residual.total_cmp(&b.residual));
        // The weight between the first row and each other, counted from their middles.
        let mut places = vec![0.0];
        misses
            .windows(2)
            .for_each(|pair| places.push(places[places.len() - 1] + weight(pair) / 2.0));
        let ratios: Vec<f64> = misses.iter().map(|miss| miss.residual).collect();
        let quantile = |step: usize| {
            interpolate(
                &ratios,
                place_among(&places, places[count - 1] * step as f64 / STEPS as f64),
            )
        };
        band.ratios = (0..=STEPS).map(quantile).collect();
        band
    }

    pub fn is_consistent(&self) -> bool {
        !self.knots.is_empty()
            && self.knots.len() == self.sizes.len()
            && self.ratios.len() == STEPS + 1
    }

    fn size(&self, prediction: f64) -> f64 {
        interpolate(&self.sizes, place_among(&self.knots, prediction))
    }

    pub fn interval(&self, prediction: f64, coverage: f64) -> [f64; 2] {
        // A new row falls below the k-th of n with the probability k / (n + 1).
        let count = self.count as f64;
        let place =
            |level: f64| (level * (count + 1.0) - 1.0) / (count - 1.0).max(1.0) * STEPS as f64;
        [1.0 - coverage, 1.0 + coverage].map(|twice| {
            prediction + self.size(prediction) * interpolate(&self.ratios, place(twice / 2.0))
        })
    }
}

/// Where `value` lies among ascending `knots`, counted from the first.
fn place_among(knots: &[f64], value: f64) -> f64 {
    match knots.partition_point(|&knot| knot <= value) {
        0 => 0.0,
        after if after == knots.len() => (after - 1) as f64,
        after => {
            (after - 1) as f64 + (value - knots[after - 1]) / (knots[after] - knots[after - 1])
        }
    }
}
