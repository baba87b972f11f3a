//! `radonfit._native`: converts between Python and the Rust crates, and nothing else.
//! `python/radonfit/_native.pyi` gives the signatures.

mod errors;
mod model;
mod options;
mod table;
mod watch;

use std::ffi::OsString;

use numpy::PyReadonlyArray1;
use pyo3::prelude::*;
use radonfit::{Column, Dataset};

use errors::IntoPython;
use model::Model;

#[pyfunction]
fn fit(
    py: Python<'_>,
    inputs: table::Inputs<'_>,
    targets: Vec<(String, PyReadonlyArray1<'_, f64>)>,
    weights: Option<PyReadonlyArray1<'_, f64>>,
    options: options::Parameters,
    progress: Option<Py<PyAny>>,
) -> PyResult<Model> {
    let options = options.parse().or_raise()?;
    let targets = targets.into_iter().map(|(name, y)| Column::numbers(name, y.as_array().to_vec()));
    let mut data = Dataset::new(inputs.table(None)?, targets.collect()).or_raise()?;
    if let Some(weights) = weights {
        data = data.with_weights(weights.as_array().to_vec()).or_raise()?;
    }
    let fit =
        watch::detached(py, progress, |watcher| radonfit::fit_watched(&data, &options, watcher))?;
    Ok(Model(fit.into_model()))
}

#[pyfunction]
fn run_command(py: Python<'_>, arguments: Vec<OsString>) -> u8 {
    py.detach(|| radonfit_cli::run(arguments))
}

#[pymodule]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add_class::<Model>()?;
    module.add_class::<model::Polynomial>()?;
    module.add_function(wrap_pyfunction!(fit, module)?)?;
    module.add_function(wrap_pyfunction!(run_command, module)?)
}
