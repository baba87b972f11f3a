//! What can go wrong, in the user's terms and with the remedy.

use std::fmt::{Debug, Display};

use radonfit_numerics::Stopped;

use crate::{Bytes, RowName};

/// The result of a call into this crate.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a fit or a prediction was refused.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message says what its variant means")]
pub enum Error {
    #[error("{option} is {value}, but it must be {expected}")]
    BadOption { option: &'static str, value: String, expected: String },

    #[error("{0}")]
    Shape(String),

    #[error("there is no column named {name:?}; the nearest names are {nearest:?}")]
    UnknownColumn { name: String, nearest: Vec<String> },

    #[error("two columns are named {0:?}; rename one")]
    DuplicateColumn(String),

    #[error("column {column:?} must hold numbers, but {row} has {text:?}; correct that cell")]
    NotANumber { column: String, row: RowName, text: String },

    #[error(
        "{row} has {found} in column {column:?}; correct it, or set the option `missing` to \
         \"drop\" or \"impute\""
    )]
    MissingValue { column: String, row: RowName, found: &'static str },

    #[error("{row} has the weight {weight}; weights must be finite and not negative")]
    BadWeight { row: RowName, weight: f64 },

    #[error("there is nothing to fit: {0}")]
    NoData(&'static str),

    #[error(
        "{first} and {second} give different values at the same point, so no function passes \
         through both; set lam above 0, or leave it on \"auto\""
    )]
    ConflictingRows { first: RowName, second: RowName },

    #[error("{subject} is not admissible: {condition}; {remedy}")]
    Inadmissible { subject: String, condition: String, remedy: String },

    #[error(
        "the lower bound of {lower} and the upper bound of {upper} leave the model no value at \
         their point; correct one of them"
    )]
    EmptyBounds { lower: RowName, upper: RowName },

    #[error("only an exact kernel model keeps its training points; give the data to mask by")]
    NoPoints,

    #[error("{what} would be {found}, above the limit of {limit}; {remedy}")]
    PastLimit { what: String, found: f64, limit: usize, remedy: &'static str },

    #[error("{what} needs about {needed} of memory, but {available} may be used; {remedy}")]
    TooLarge { what: String, needed: Bytes, available: Bytes, remedy: &'static str },

    #[error("the system refused {0} of memory; fit fewer rows, or free some memory")]
    OutOfMemory(Bytes),

    #[error(
        "the numbers in this fit are beyond double precision; rescale the data and the weights, \
         or use a lower order or a larger lam"
    )]
    Overflow,

    #[error("{0}")]
    NotConverged(String),

    #[error("{0}")]
    Unavailable(&'static str),

    #[error("interrupted")]
    Interrupted,
}

impl Error {
    /// [`Self::MissingValue`] for a cell that is known only by a description of its row.
    pub(crate) fn missing_at(place: &str, column: &str, is_nan: bool) -> Self {
        let row = RowName::Index(0);
        Self::Shape(Self::missing(row, column, is_nan).to_string().replacen(
            &row.to_string(),
            place,
            1,
        ))
    }

    pub(crate) fn missing(row: RowName, column: &str, is_nan: bool) -> Self {
        Self::MissingValue {
            column: column.into(),
            row,
            found: if is_nan { "no value (NaN)" } else { "infinity" },
        }
    }

    pub(crate) fn bad_option(
        option: &'static str,
        value: impl Debug,
        expected: impl Into<String>,
    ) -> Self {
        Self::BadOption { option, value: format!("{value:?}"), expected: expected.into() }
    }
}

/// Fails with [`Error::PastLimit`] if `what` is `found` to be above `limit`.
pub fn check_limit(
    what: impl Display,
    found: f64,
    limit: usize,
    remedy: &'static str,
) -> Result<()> {
    if found > limit as f64 {
        return Err(Error::PastLimit { what: what.to_string(), found, limit, remedy });
    }
    Ok(())
}

impl From<Stopped> for Error {
    fn from(stopped: Stopped) -> Self {
        match stopped {
            Stopped::Interrupted => Self::Interrupted,
            Stopped::OutOfMemory { bytes } => Self::OutOfMemory(Bytes(bytes as u64)),
        }
    }
}
