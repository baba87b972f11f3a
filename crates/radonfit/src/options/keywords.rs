//! The options that are one of a few words.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::{Error, Result};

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
    /// Which of an operator's two activations is used. Each is the other's Hilbert transform.
    Parity, "parity":
    /// The one that the name suggests: odd for sigmoids and for odd whole orders, else even.
    Auto = "auto",
    /// The even one.
    Even = "even",
    /// The odd one.
    Odd = "odd"
);

keyword_option!(
    /// How columns of numbers are scaled. Indicators of categories are 0 or 1, unless they are learned.
    Scale, "scale":
    /// At `p = 2` with lam and the length left free, the one that validation favours; else `Standard`.
    Auto = "auto",
    /// Distances are taken in the user's units.
    None = "none",
    /// Each column is divided by its standard deviation.
    Standard = "standard",
    /// Each column and each category gets a scale that is learned from the data.
    Learned = "learned",
    /// As `Learned`, and each column of numbers also gets a smooth rising warp. Not at `p = 1`.
    Warped = "warped"
);

keyword_option!(
    /// The solver at `p = 2`.
    Solver, "solver":
    /// The faster exact one that fits in memory; or centres, where none fits or is quick enough.
    Auto = "auto",
    /// An exact factorisation: dense, or of linear cost for whole orders in one dimension.
    Direct = "direct",
    /// Preconditioned conjugate gradients, in memory that is linear in the points.
    Iterative = "iterative",
    /// An approximation on a set of centres, in time that is linear in the rows.
    Centers = "centers"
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
