//! Centring and scaling of one number.

use serde::{Deserialize, Serialize};

/// The map `x ↦ (x − center) / unit`.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Scaling {
    pub center: f64,
    pub unit: f64,
}

impl Scaling {
    pub const IDENTITY: Self = Self { center: 0.0, unit: 1.0 };

    /// The weighted mean and standard deviation; the latter is 0 if only rounding varies.
    pub fn standard(values: impl Iterator<Item = f64> + Clone, weights: &[f64]) -> Self {
        let total: f64 = weights.iter().sum();
        let shares = || values.clone().zip(weights).map(|(value, weight)| (value, weight / total));
        let first = values.clone().next().unwrap_or(0.0);
        let center = first + shares().map(|(value, share)| share * (value - first)).sum::<f64>();
        // Dividing by the largest deviation keeps the squares in range.
        let largest = values.clone().map(|value| (value - center).abs()).fold(0.0, f64::max);
        if largest <= 2.0 * f64::EPSILON * center.abs() {
            return Self { center, unit: 0.0 };
        }
        let squares = shares().map(|(value, share)| share * ((value - center) / largest).powi(2));
        Self { center, unit: largest * squares.sum::<f64>().sqrt() }
    }

    /// The same, with a unit of 1 in place of 0.
    pub fn or_unit(self) -> Self {
        if self.unit == 0.0 { Self { unit: 1.0, ..self } } else { self }
    }

    pub fn apply(self, value: f64) -> f64 {
        (value - self.center) / self.unit
    }
}
