//! The fit behind `RBFInterpolator`.

use numpy::{PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;
use pyo3::types::PyFloat;
use radonfit::{Choice, Column, Dataset, Rbf};

use crate::errors::IntoPython;
use crate::model::Model;
use crate::table::Inputs;
use crate::watch::detached;

#[derive(FromPyObject)]
pub enum Smoothing<'py> {
    One(Bound<'py, PyFloat>),
    Each(PyReadonlyArray1<'py, f64>),
}

/// `smoothing` is `None` where it is to be chosen, and is then returned.
#[pyfunction]
pub fn fit_rbf(
    points: Inputs<'_>,
    values: PyReadonlyArray2<'_, f64>,
    smoothing: Option<Smoothing<'_>>,
    kernel: String,
    epsilon: f64,
    degree: Option<usize>,
    neighbors: Option<usize>,
) -> PyResult<(Model, Option<f64>)> {
    let smoothing = match smoothing {
        None => Choice::Auto,
        Some(Smoothing::One(value)) => Choice::Fixed(vec![value.value()]),
        Some(Smoothing::Each(values)) => Choice::Fixed(values.as_array().to_vec()),
    };
    let targets = values
        .as_array()
        .columns()
        .into_iter()
        .map(|own| Column::numbers("d", own.to_vec()))
        .collect();
    let (data, rbf) = (
        Dataset::new(points.table(None)?, targets).or_raise()?,
        Rbf { kernel, epsilon, degree, smoothing, neighbors },
    );
    let (fit, chosen) = detached(values.py(), None, |watcher| rbf.fit(&data, watcher))?;
    Ok((Model(fit.into_model()), chosen))
}
