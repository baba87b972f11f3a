//! `radonfit._native`: converts between Python and the Rust crates, and nothing else.
//! `python/radonfit/_native.pyi` gives the signatures.

mod centers;
mod errors;
mod model;
mod options;
mod plot;
mod radon;
mod rbf;
mod table;
mod watch;

use std::ffi::OsString;

use numpy::PyReadonlyArray1;
use pyo3::prelude::*;
use radonfit::{Dataset, InputKind};

use errors::IntoPython;
use model::Model;
use options::Parameters;

type Numbers<'py> = PyReadonlyArray1<'py, f64>;

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct Data<'py> {
    inputs: table::Inputs<'py>,
    targets: Vec<(String, table::Cells<'py>)>,
    /// Whether the one target holds the labels of classes.
    classify: bool,
    weights: Option<Numbers<'py>>,
    lower: Option<Numbers<'py>>,
    upper: Option<Numbers<'py>>,
}

impl Data<'_> {
    /// `kinds` are those of the input columns, if they are known.
    fn dataset(self, kinds: Option<Vec<InputKind>>) -> PyResult<Dataset> {
        let copy = |numbers: Numbers| numbers.as_array().to_vec();
        let column = |(name, cells): (String, table::Cells)| cells.column(&name);
        let (inputs, targets) = (
            self.inputs.table_of_kinds(kinds)?,
            self.targets.into_iter().map(column).collect::<Vec<_>>(),
        );
        let mut data = match &targets[..] {
            [labels] if self.classify => Dataset::of_classes(inputs, labels),
            _ => Dataset::new(inputs, targets),
        }
        .or_raise()?;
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
    let (options, data) = (options.parse(py)?, data.dataset(None)?);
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
    let (options, data) = (options.parse(py)?, data.dataset(None)?);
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
    module.add_function(wrap_pyfunction!(plot::model_panel, module)?)?;
    module.add_function(wrap_pyfunction!(plot::operator_panel, module)?)?;
    radon::add_to(module)?;
    centers::add_to(module)?;
    module.add_function(wrap_pyfunction!(rbf::fit_rbf, module)?)?;
    module.add_function(wrap_pyfunction!(run_command, module)?)
}
