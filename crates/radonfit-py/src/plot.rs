//! Panels as JSON, for `radonfit.plot` to draw.

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use radonfit_plot::{Panel, Subject};

use crate::errors::IntoPython;
use crate::model::Model;
use crate::options::NameOrSymbol;
use crate::table::{Cells, Inputs};

fn json(panel: radonfit::Result<Panel>) -> PyResult<String> {
    serde_json::to_string(&panel.or_raise()?)
        .map_err(|error| PyValueError::new_err(error.to_string()))
}

/// `observed` has a column for each target, or one of labels.
#[pyfunction]
pub fn model_panel(
    py: Python<'_>,
    model: &Model,
    kind: &str,
    output: Option<&str>,
    inputs: Option<Inputs<'_>>,
    observed: Vec<Cells<'_>>,
    column: &str,
) -> PyResult<String> {
    let mut subject = Subject::new(&model.0, output).or_raise()?;
    if let Some(inputs) = inputs {
        let observed =
            observed.get(subject.output()).or(observed.first()).map(|cells| cells.column(""));
        subject =
            subject.with_data(&inputs.table(Some(&model.0))?, observed.as_ref()).or_raise()?;
    }
    json(py.detach(|| match kind {
        "fit" => subject.fit(),
        "observed" => subject.observed(),
        "lam" => subject.lam(),
        "importance" => subject.importance(),
        "dependence" => subject.dependence(column),
        _ => subject.radon(),
    }))
}

/// The kernel if there is a `dim`, and else the activation.
#[pyfunction]
pub fn operator_panel(
    py: Python<'_>,
    operator: NameOrSymbol,
    parity: &str,
    dim: Option<usize>,
) -> PyResult<String> {
    let (operator, parity) = (operator.given(py)?, parity.parse().or_raise()?);
    json(dim.map_or_else(
        || radonfit_plot::activation(&operator, parity),
        |dim| radonfit_plot::kernel(&operator, dim),
    ))
}
