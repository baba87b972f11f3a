//! Rust errors as Python exceptions.

use pyo3::exceptions::{PyMemoryError, PyValueError};
use pyo3::prelude::*;
use radonfit_io::Error;

pub trait IntoPython<T> {
    fn or_raise(self) -> PyResult<T>;
}

impl<T, E: Into<Error>> IntoPython<T> for Result<T, E> {
    fn or_raise(self) -> PyResult<T> {
        use radonfit::Error::{OutOfMemory, TooLarge};
        self.map_err(|error| {
            let error = error.into();
            let message = error.to_string();
            match error {
                Error::Io { cause, .. } => std::io::Error::new(cause.kind(), message).into(),
                Error::Data(TooLarge { .. } | OutOfMemory(_)) => PyMemoryError::new_err(message),
                _ => PyValueError::new_err(message),
            }
        })
    }
}
