//! Amounts of memory.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::{Error, Result};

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
