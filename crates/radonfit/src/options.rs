//! The options of a fit. Each parses from the text that Python and the command line use for it.

use std::fmt;
use std::num::NonZero;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::{Error, Operator, Result};

/// What to fit and how. The defaults need no tuning.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Options {
    /// The exponent of the penalty: 2 for a kernel model, 1 for a network.
    pub p: f64,
    /// The operator in the penalty. `Auto` is chosen by validation at `p = 2`, and ReLU at `p = 1`.
    pub operator: Choice<Operator>,
    /// The weight of the penalty. 0 interpolates; `Auto` is chosen by validation.
    pub lam: Choice<f64>,
    /// How columns of numbers are scaled before the problem is posed.
    pub scale: Scale,
    /// The solver at `p = 2`.
    pub solver: Solver,
    /// The largest relative residual (`p = 2`) or duality gap (`p = 1`) that counts as converged.
    pub tol: Option<f64>,
    /// What to do about missing and infinite values.
    pub missing: Missing,
    /// The seed of validation samples and of the search for neurons.
    pub random_state: u64,
    /// The most threads to use. By default `OMP_NUM_THREADS`, or else all cores.
    pub n_threads: Option<NonZero<usize>>,
    /// The most memory to use. By default, what the machine or container has available.
    pub memory_limit: Option<Bytes>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            p: 2.0,
            operator: Choice::Auto,
            lam: Choice::Auto,
            scale: Scale::Auto,
            solver: Solver::Auto,
            tol: None,
            missing: Missing::Error,
            random_state: 0,
            n_threads: None,
            memory_limit: None,
        }
    }
}

impl Options {
    /// Checks what can be checked without the data.
    pub fn check(&self) -> Result<()> {
        if !(1.0..=2.0).contains(&self.p) {
            return Err(Error::bad_option("p", self.p, "between 1 and 2"));
        }
        if self.p != 1.0 && self.p != 2.0 {
            let expected = "1 or 2; this version has no solver for the values between";
            return Err(Error::bad_option("p", self.p, expected));
        }
        if let Choice::Fixed(lam) = self.lam {
            if !(0.0..f64::INFINITY).contains(&lam) {
                return Err(Error::bad_option(
                    "lam",
                    lam,
                    "\"auto\" or a finite number, 0 or more",
                ));
            }
            if lam == 0.0 && self.p == 1.0 {
                return Err(Error::bad_option("lam", lam, "above 0 at p = 1; p = 2 interpolates"));
            }
        }
        if let Some(tol) = self.tol.filter(|&tol| !(tol > 0.0 && tol < 1.0)) {
            return Err(Error::bad_option("tol", tol, "above 0 and below 1"));
        }
        match self.operator {
            Choice::Fixed(operator) if self.p == 1.0 && operator != Operator::RELU => {
                Err(Error::bad_option("operator", operator.to_string(), "\"relu\" at p = 1"))
            }
            _ => Ok(()),
        }
    }
}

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
            (_, Ok(lam)) => Ok(Self::Fixed(lam)),
            _ => Err(Error::bad_option("lam", text, "\"auto\" or a number")),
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

/// Declares an option that is one of a few words.
macro_rules! keyword_option {
    ($(#[$doc:meta])* $name:ident, $option:literal: $($(#[$about:meta])* $variant:ident = $word:literal),+) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
        #[non_exhaustive]
        pub enum $name {
            $($(#[$about])* #[serde(rename = $word)] $variant),+
        }

        impl FromStr for $name {
            type Err = Error;
            fn from_str(text: &str) -> Result<Self> {
                match text {
                    $($word => Ok(Self::$variant),)+
                    _ => Err(Error::bad_option($option, text, format!("one of {:?}", [$($word),+]))),
                }
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(match self { $(Self::$variant => $word),+ })
            }
        }
    };
}

keyword_option!(
    /// How columns of numbers are scaled. Indicators of categories are always 0 or 1.
    Scale, "scale":
    /// The same as `Standard`.
    Auto = "auto",
    /// Distances are taken in the user's units.
    None = "none",
    /// Each column is divided by its standard deviation.
    Standard = "standard"
);

keyword_option!(
    /// The solver at `p = 2`.
    Solver, "solver":
    /// The same as `Direct`.
    Auto = "auto",
    /// An exact factorisation: dense, or of linear cost for whole orders in one dimension.
    Direct = "direct"
);

keyword_option!(
    /// What to do about a missing or infinite value in the training data.
    Missing, "missing":
    /// Refuse, naming the cell.
    Error = "error",
    /// Leave the row out.
    Drop = "drop",
    /// Use the column's median, or a category of its own. Rows with no target are left out.
    Impute = "impute"
);

/// An amount of memory. It parses from text such as `"2GB"`, `"512 MiB"` or `"1e9"`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Bytes(pub u64);

impl FromStr for Bytes {
    type Err = Error;
    fn from_str(text: &str) -> Result<Self> {
        match text
            .parse::<bytesize::ByteSize>()
            .map(|size| size.0)
            .or(text.parse().map(|n: f64| n as u64))
        {
            Ok(bytes @ 1..) => Ok(Self(bytes)),
            _ => Err(Error::bad_option("memory_limit", text, "a size such as \"2GB\", or bytes")),
        }
    }
}

impl fmt::Display for Bytes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        bytesize::ByteSize(self.0).display().si().fmt(f)
    }
}
