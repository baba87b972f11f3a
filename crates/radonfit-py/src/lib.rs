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
use options::Parameters;

type Numbers<'py> = PyReadonlyArray1<'py, f64>;

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct Data<'py> {
    inputs: table::Inputs<'py>,
    targets: Vec<(String, Numbers<'py>)>,
    weights: Option<Numbers<'py>>,
    lower: Option<Numbers<'py>>,
    upper: Option<Numbers<'py>>,
}

impl Data<'_> {
    fn dataset(self) -> PyResult<Dataset> {
        let copy = |numbers: Numbers| numbers.as_array().to_vec();
        let targets = self.targets.into_iter().map(|(name, y)| Column::numbers(name, copy(y)));
        let mut data = Dataset::new(self.inputs.table(None)?, targets.collect()).or_raise()?;
        if let Some(weights) = self.weights {
            data = data.with_weights(copy(weights)).or_raise()?;
        }
        data.with_bounds(self.lower.map(copy), self.upper.map(copy)).or_raise()
    }
}

#[pyfunction]
fn fit(
    py: Python<'_>,
    data: Data<'_>,
    options: Parameters,
    progress: Option<Py<PyAny>>,
) -> PyResult<Model> {
    let (options, data) = (options.parse(py)?, data.dataset()?);
    let fit =
        watch::detached(py, progress, |watcher| radonfit::fit_watched(&data, &options, watcher))?;
    Ok(Model(fit.into_model()))
}

#[pyfunction]
fn fit_path(
    py: Python<'_>,
    data: Data<'_>,
    options: Parameters,
    lams: Option<Vec<f64>>,
    progress: Option<Py<PyAny>>,
) -> PyResult<Vec<Model>> {
    let (options, data) = (options.parse(py)?, data.dataset()?);
    let fits = watch::detached(py, progress, |watcher| {
        radonfit::fit_path_watched(&data, &options, lams.as_deref(), watcher)
    })?;
    Ok(fits.into_iter().map(|fit| Model(fit.into_model())).collect())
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
    module.add_function(wrap_pyfunction!(fit_path, module)?)?;
    module.add_function(wrap_pyfunction!(run_command, module)?)
}
