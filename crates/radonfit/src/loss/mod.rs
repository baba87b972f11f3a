//! The loss `E(y, f)`: a smooth convex part plus kinks.
//!
//! A loss says only that. [`interior`] turns any of them, with bounds or without, into a sequence
//! of weighted least-squares problems, which is all that the solvers know.

mod custom;
pub mod interior;
mod terms;

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

pub use custom::{ConvexLoss, CustomLoss, Kink};
pub use terms::{Row, Terms};

use crate::{Choice, Column, Error, Result, Table};

/// What a residual `r = y − f` costs. It parses from the names given here.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
#[non_exhaustive]
pub enum Loss {
    /// `squared`: `r²`.
    Squared,
    /// `huber` or `huber:DELTA`: `r²` up to `|r| = δ`, then `2δ|r| − δ²`. `Auto` takes 1.345 times
    /// a robust estimate of the standard deviation of held-out residuals.
    Huber(Choice<f64>),
    /// `absolute`: `|r|`.
    Absolute,
    /// `quantile:TAU`: `τ r` for a positive residual, and `(τ − 1) r` for a negative one.
    Quantile(f64),
    /// `epsilon_insensitive:EPSILON`: `max(|r| − ε, 0)`.
    EpsilonInsensitive(f64),
    /// `logistic`: `ln(1 + e^f) − y f` less its least value, for `y` from 0 (or −1) to 1.
    /// The model predicts the probability `1/(1 + e^−f)`.
    Logistic,
    /// `hinge`: `max(1 − y f, 0)`, for `y` of −1 (or 0) and 1.
    Hinge,
    /// `poisson`: `e^f − y f` less its least value, for `y ≥ 0`. The model predicts the mean `e^f`.
    Poisson,
    /// See [`Self::custom`].
    Custom(CustomLoss),
}

impl Loss {
    /// A loss of your own. A saved model predicts without it.
    pub fn custom(loss: impl ConvexLoss + 'static) -> Self {
        Self::Custom(CustomLoss(Some(std::sync::Arc::new(loss))))
    }

    pub(crate) fn check(&self) -> Result<()> {
        let is_size = |value: f64| value > 0.0 && value.is_finite();
        let expected = match *self {
            Self::Huber(Choice::Fixed(delta)) if !is_size(delta) => {
                "huber with a threshold above 0"
            }
            Self::Quantile(tau) if !(tau > 0.0 && tau < 1.0) => "a quantile above 0 and below 1",
            Self::EpsilonInsensitive(epsilon) if !is_size(epsilon) => {
                "given an epsilon above 0, or be absolute"
            }
            Self::Custom(CustomLoss(None)) => {
                "given again: a model file does not hold the function"
            }
            _ => return Ok(()),
        };
        Err(Error::bad_option("loss", self.to_string(), expected))
    }

    /// If the loss cannot take this target, what it needs.
    pub(crate) fn refuses(&self, y: f64) -> Option<&'static str> {
        match self {
            Self::Logistic if y != -1.0 && !(0.0..=1.0).contains(&y) => {
                Some("targets from 0 to 1, or −1 for 0")
            }
            Self::Hinge if ![-1.0, 0.0, 1.0].contains(&y) => Some("targets of 1, and of 0 or −1"),
            Self::Poisson if y < 0.0 => Some("targets of 0 or more"),
            _ => None,
        }
    }

    /// The error for a cell of which [`Self::refuses`] says what it `needs`.
    pub(crate) fn refusal(&self, needs: &str, target: &Column, row: usize, table: &Table) -> Error {
        Error::Inadmissible {
            subject: table.describe_cell(target, row),
            condition: format!("the loss {self} needs {needs}"),
            remedy: "recode the target, or use another loss".into(),
        }
    }

    /// Whether the loss is 0 only at `f = y`, so that `lam = 0` interpolates.
    pub(crate) fn interpolates(&self) -> bool {
        matches!(self, Self::Squared | Self::Huber(_) | Self::Absolute | Self::Quantile(_))
    }

    /// Whether the loss depends on `y − f` alone.
    pub(crate) fn is_of_residual(&self) -> bool {
        self.interpolates() || matches!(self, Self::EpsilonInsensitive(_))
    }

    /// Whether `f` is the logarithm of a prediction or of its odds. The loss may then have no minimum.
    pub(crate) fn has_link(&self) -> bool {
        matches!(self, Self::Logistic | Self::Poisson)
    }

    /// Whether there is more to it than its kinks.
    pub(crate) fn has_smooth_part(&self) -> bool {
        match self {
            Self::Logistic | Self::Poisson | Self::Custom(_) => true,
            Self::Squared | Self::Huber(_) | Self::Absolute | Self::Quantile(_) => false,
            Self::EpsilonInsensitive(_) | Self::Hinge => false,
        }
    }

    /// The prediction for a value of `f`, and its first two derivatives.
    pub(crate) fn predict(&self, f: f64) -> [f64; 3] {
        match self {
            Self::Logistic => {
                let (yes, no) = ((1.0 + (-f).exp()).recip(), (1.0 + f.exp()).recip());
                [yes, yes * no, yes * no * (no - yes)]
            }
            Self::Poisson => [f.exp(); 3],
            _ => [f, 1.0, 0.0],
        }
    }

    /// The value of `f` for a prediction; infinite at and beyond the ends of its range.
    pub(crate) fn link(&self, prediction: f64) -> f64 {
        match self {
            Self::Logistic => prediction.max(0.0).ln() - (1.0 - prediction).max(0.0).ln(),
            Self::Poisson => prediction.max(0.0).ln(),
            _ => prediction,
        }
    }
}

impl ConvexLoss for Loss {
    fn smooth(&self, y: f64, f: f64) -> [f64; 3] {
        let x_ln_x = |x: f64| if x > 0.0 { x * x.ln() } else { 0.0 };
        match self {
            Self::Logistic => {
                let (y, [probability, variance, _]) = (y.max(0.0), self.predict(f));
                let value = f.max(0.0) - y * f + (-f.abs()).exp().ln_1p();
                [value + x_ln_x(y) + x_ln_x(1.0 - y), probability - y, variance]
            }
            Self::Poisson => {
                // In this form large counts lose no digits.
                let (mean, excess) = (f.exp(), f - y.ln());
                [if y > 0.0 { y * (excess.exp_m1() - excess) } else { mean }, mean - y, mean]
            }
            Self::Custom(CustomLoss(Some(loss))) => loss.smooth(y, f),
            _ => [0.0; 3],
        }
    }

    fn kinks(&self, y: f64) -> Vec<Kink> {
        let rounded = |slope: f64| vec![Kink { rounding: 0.5, ..Kink::sharp(y, -slope, slope) }];
        match *self {
            Self::Squared | Self::Huber(Choice::Auto) => rounded(f64::INFINITY),
            Self::Huber(Choice::Fixed(delta)) => rounded(2.0 * delta),
            Self::Absolute => vec![Kink::sharp(y, -1.0, 1.0)],
            Self::Quantile(tau) => vec![Kink::sharp(y, -tau, 1.0 - tau)],
            Self::EpsilonInsensitive(epsilon) => {
                vec![Kink::sharp(y - epsilon, -1.0, 0.0), Kink::sharp(y + epsilon, 0.0, 1.0)]
            }
            Self::Hinge if y > 0.0 => vec![Kink::sharp(1.0, -1.0, 0.0)],
            Self::Hinge => vec![Kink::sharp(-1.0, 0.0, 1.0)],
            Self::Custom(CustomLoss(Some(ref loss))) => loss.kinks(y),
            _ => Vec::new(),
        }
    }

    fn guess(&self, y: f64) -> f64 {
        match self {
            Self::Logistic => 4.0 * y.max(0.0) - 2.0,
            Self::Hinge => 2.0 * y.max(0.0) - 1.0,
            Self::Poisson => (y + 0.1).ln(),
            Self::Custom(CustomLoss(Some(loss))) => loss.guess(y),
            _ => y,
        }
    }
}

impl FromStr for Loss {
    type Err = Error;
    fn from_str(text: &str) -> Result<Self> {
        let (name, number) =
            text.split_once(':').map_or((text, None), |(name, n)| (name, Some(n.parse())));
        Ok(match (name, number) {
            ("squared", None) => Self::Squared,
            ("huber", None) => Self::Huber(Choice::Auto),
            ("huber", Some(Ok(delta))) => Self::Huber(Choice::Fixed(delta)),
            ("absolute", None) => Self::Absolute,
            ("quantile", Some(Ok(tau))) => Self::Quantile(tau),
            ("epsilon_insensitive", Some(Ok(epsilon))) => Self::EpsilonInsensitive(epsilon),
            ("logistic", None) => Self::Logistic,
            ("hinge", None) => Self::Hinge,
            ("poisson", None) => Self::Poisson,
            ("custom", None) => Self::Custom(CustomLoss(None)),
            _ => {
                let expected = "one of squared, huber, huber:DELTA, absolute, quantile:TAU, \
                                epsilon_insensitive:EPSILON, logistic, hinge, poisson";
                return Err(Error::bad_option("loss", text, expected));
            }
        })
    }
}

impl fmt::Display for Loss {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Squared => f.write_str("squared"),
            Self::Huber(Choice::Auto) => f.write_str("huber"),
            Self::Huber(delta) => write!(f, "huber:{delta}"),
            Self::Absolute => f.write_str("absolute"),
            Self::Quantile(tau) => write!(f, "quantile:{tau}"),
            Self::EpsilonInsensitive(epsilon) => write!(f, "epsilon_insensitive:{epsilon}"),
            Self::Logistic => f.write_str("logistic"),
            Self::Hinge => f.write_str("hinge"),
            Self::Poisson => f.write_str("poisson"),
            Self::Custom(_) => f.write_str("custom"),
        }
    }
}

impl TryFrom<String> for Loss {
    type Error = Error;
    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

impl From<Loss> for String {
    fn from(loss: Loss) -> Self {
        loss.to_string()
    }
}
