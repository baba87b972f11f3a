//! The range to which predictions are held.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// A range for the predictions. It parses from the forms given here.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Clamp {
    /// `data`: the range of each target in the training rows.
    Data,
    /// `MIN:MAX`, of which one may be left out or infinite.
    Between(f64, f64),
}

const EXPECTED: &str = "\"data\", or a least and a greatest value, as in 0:100 or 0:";

impl Clamp {
    pub(super) fn check(self) -> Result<()> {
        match self {
            Self::Between(least, most)
                if !(least <= most && least < f64::INFINITY && most > f64::NEG_INFINITY) =>
            {
                Err(Error::bad_option("clamp", (least, most), EXPECTED))
            }
            _ => Ok(()),
        }
    }
}

impl FromStr for Clamp {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let end = |end: &str, open: f64| if end.is_empty() { Some(open) } else { end.parse().ok() };
        let between = |(least, most)| {
            Some(Self::Between(end(least, f64::NEG_INFINITY)?, end(most, f64::INFINITY)?))
        };
        let parsed =
            if text == "data" { Some(Self::Data) } else { text.split_once(':').and_then(between) };
        parsed.ok_or_else(|| Error::bad_option("clamp", text, EXPECTED))
    }
}
