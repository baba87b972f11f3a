//! What can go wrong with a file.

use std::path::{Path, PathBuf};

use radonfit::RowName;

/// The result of a call into this crate.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a file could not be read or written.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message says what its variant means")]
pub enum Error {
    #[error("cannot {action} {}: {cause}", path.display())]
    Io { action: &'static str, path: PathBuf, cause: std::io::Error },

    #[error("this is not a radonfit model file; give a file that `radonfit fit` or `save` wrote")]
    NotAModel,

    #[error("the model file is damaged ({0}); restore it from a copy, or fit the model again")]
    Damaged(String),

    #[error(
        "the model file has format version {found}, but this radonfit reads up to {known}; \
         upgrade radonfit"
    )]
    Newer { found: u32, known: u32 },

    #[error("{0}")]
    Layout(String),

    #[error(
        "column {column:?} holds numbers, but {row} has {text:?}; write a plain number there or, \
         when fitting, mark the column as categories (--categorical, or the dtype category)"
    )]
    Mistyped { column: String, row: RowName, text: String },

    #[error("{0}")]
    Ambiguous(String),

    #[error("in {}: {cause}", path.display())]
    Within { path: PathBuf, cause: Box<Error> },
    #[error(transparent)]
    Data(#[from] radonfit::Error),
}

impl Error {
    /// Adds the file of a folder in which an error arose.
    pub fn within(file: Option<&Path>) -> impl Fn(Self) -> Self {
        move |cause| match file {
            Some(path)
                if !matches!(cause, Self::Io { .. } | Self::Data(radonfit::Error::Interrupted)) =>
            {
                Self::Within { path: path.into(), cause: cause.into() }
            }
            _ => cause,
        }
    }

    pub(crate) fn io(action: &'static str, path: &Path) -> impl Fn(std::io::Error) -> Self {
        move |cause| Self::Io { action, path: path.into(), cause }
    }
}
