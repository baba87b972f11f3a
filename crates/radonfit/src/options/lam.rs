//! The ways to set the weight of the penalty.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::{Error, Loss, Result};

/// The weight of the penalty, or the way to find it. It parses from the forms given here.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Lam {
    /// `auto`: the least validation error.
    Auto,
    /// A number. 0 gives the function of least seminorm among those with no loss.
    Fixed(f64),
    /// `seminorm:BOUND`: the least loss with `‖L_R f‖_p` at most this.
    Seminorm(f64),
    /// `noise:SIGMA`: the least seminorm with a mean loss at most that of normal noise of this
    /// standard deviation.
    Noise(f64),
}

impl Lam {
    pub(super) fn check(self, loss: &Loss) -> Result<()> {
        let refusal = |condition: &str, remedy: &str| {
            let subject = format!("lam = {self} with the loss {loss}");
            Err(Error::Inadmissible { subject, condition: condition.into(), remedy: remedy.into() })
        };
        match self {
            Self::Fixed(lam) if !(0.0..f64::INFINITY).contains(&lam) => {
                Err(Error::bad_option("lam", lam, "\"auto\" or a finite number, 0 or more"))
            }
            Self::Seminorm(size) | Self::Noise(size) if !(size > 0.0 && size.is_finite()) => {
                Err(Error::bad_option("lam", self.to_string(), "given a finite number above 0"))
            }
            Self::Fixed(0.0) if !(loss.is_of_residual() || *loss == Loss::Hinge) => refusal(
                "the loss must reach 0 at a known, finite value of f",
                "use a small positive lam",
            ),
            Self::Noise(_) if !loss.is_of_residual() => refusal(
                "a level of noise needs a loss of the residual y − f",
                "use auto, or seminorm:BOUND",
            ),
            _ => Ok(()),
        }
    }
}

impl FromStr for Lam {
    type Err = Error;
    fn from_str(text: &str) -> Result<Self> {
        let (rule, number) = text.split_once(':').unwrap_or(("", text));
        match (rule, number.parse()) {
            _ if text == "auto" => Ok(Self::Auto),
            ("", Ok(lam)) => Ok(Self::Fixed(lam)),
            ("seminorm", Ok(bound)) => Ok(Self::Seminorm(bound)),
            ("noise", Ok(deviation)) => Ok(Self::Noise(deviation)),
            _ => Err(Error::bad_option(
                "lam",
                text,
                "\"auto\", a number, seminorm:BOUND or noise:SIGMA",
            )),
        }
    }
}

impl fmt::Display for Lam {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Auto => f.write_str("auto"),
            Self::Fixed(lam) => write!(f, "{lam:?}"),
            Self::Seminorm(bound) => write!(f, "seminorm:{bound:?}"),
            Self::Noise(deviation) => write!(f, "noise:{deviation:?}"),
        }
    }
}
