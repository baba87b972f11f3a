//! The options that are `auto` or a value.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::{Error, Operator, Result};

/// A setting that the fit can choose for itself.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Choice<T> {
    /// Chosen from the data.
    Auto,
    /// Given by the user.
    Fixed(T),
}

impl FromStr for Choice<f64> {
    type Err = Error;
    fn from_str(text: &str) -> Result<Self> {
        match (text, text.parse()) {
            ("auto", _) => Ok(Self::Auto),
            (_, Ok(length)) => Ok(Self::Fixed(length)),
            _ => Err(Error::bad_option("length", text, "\"auto\" or a number")),
        }
    }
}

impl FromStr for Choice<usize> {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match (text, text.parse()) {
            ("auto", _) => Ok(Self::Auto),
            (_, Ok(count)) => Ok(Self::Fixed(count)),
            _ => {
                Err(Error::bad_option("max_neurons", text, "\"auto\" or a whole number, 0 or more"))
            }
        }
    }
}

impl FromStr for Choice<Operator> {
    type Err = Error;
    fn from_str(text: &str) -> Result<Self> {
        if text == "auto" { Ok(Self::Auto) } else { text.parse().map(Self::Fixed) }
    }
}

impl<T: fmt::Display> fmt::Display for Choice<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Auto => f.write_str("auto"),
            Self::Fixed(value) => value.fmt(f),
        }
    }
}
