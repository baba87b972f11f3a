//! A fitted model and its polynomial.

use std::num::NonZero;
use std::path::PathBuf;

use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyType;
use radonfit::Quantity;

use crate::errors::IntoPython;
use crate::options::Parameters;
use crate::table::Inputs;
use crate::watch::detached;

type Array<'py> = Bound<'py, PyArray1<f64>>;

#[pyclass(frozen, module = "radonfit._native")]
pub struct Model(pub radonfit::Model);

#[pymethods]
impl Model {
    #[new]
    fn from_bytes(contents: &[u8]) -> PyResult<Self> {
        radonfit_io::from_bytes(contents).map(Self).or_raise()
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> (Bound<'py, PyType>, (Vec<u8>,)) {
        (py.get_type::<Self>(), (radonfit_io::to_bytes(&self.0),))
    }

    #[staticmethod]
    fn load(py: Python<'_>, path: PathBuf) -> PyResult<Self> {
        py.detach(|| radonfit_io::load(&path)).map(Self).or_raise()
    }

    fn save(&self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        py.detach(|| radonfit_io::save(&self.0, &path)).or_raise()
    }

    fn to_onnx(&self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        py.detach(|| radonfit_io::export_onnx(&self.0, &path)).or_raise()
    }

    fn converged(&self) -> bool {
        self.0.report().converged
    }

    fn evaluate<'py>(
        &self,
        py: Python<'py>,
        inputs: Inputs<'_>,
        quantity: &str,
        coverage: Option<f64>,
        n_threads: Option<NonZero<usize>>,
    ) -> PyResult<(Array<'py>, usize, Vec<String>)> {
        let quantity = match quantity {
            "raw" => Quantity::Raw,
            "gradient" => Quantity::Gradient,
            "hessian" => Quantity::Hessian,
            "std" => Quantity::Std,
            "outside" => Quantity::Outside,
            _ => Quantity::Value,
        };
        let table = inputs.table(Some(&self.0))?;
        let mut result =
            detached(py, None, |watcher| self.0.evaluate(&table, quantity, n_threads, watcher))?;
        if let Some(coverage) = coverage {
            result = self.0.intervals_around(&result, coverage).or_raise()?;
        }
        Ok((result.values.into_pyarray(py), result.incomplete_rows, result.notes))
    }

    fn parameters(&self) -> Parameters {
        Parameters::of(self.0.options())
    }

    fn report_json(&self) -> PyResult<String> {
        serde_json::to_string(self.0.report())
            .map_err(|error| PyValueError::new_err(error.to_string()))
    }

    fn scalings(&self) -> Option<Vec<[f64; 2]>> {
        self.0.scalings()
    }

    fn formula(&self) -> Option<String> {
        self.0.formula()
    }

    fn classes(&self) -> Option<(Vec<String>, bool)> {
        self.0.classes().map(|classes| (classes.labels.clone(), classes.numeric))
    }

    fn shortfall(&self) -> Option<String> {
        self.0.report().shortfall()
    }

    fn input_names(&self) -> (Vec<&str>, bool) {
        (self.0.inputs().map(|(name, _)| name).collect(), self.0.has_named_inputs())
    }

    fn feature_names(&self) -> Vec<String> {
        self.0.feature_names()
    }

    fn polynomial(&self) -> Polynomial {
        Polynomial(self.0.polynomial())
    }

    fn activate<'py>(
        &self,
        py: Python<'py>,
        arguments: PyReadonlyArray1<'_, f64>,
    ) -> Option<Array<'py>> {
        let mut arguments = arguments.as_array().to_vec();
        self.0.neurons()?.activation.apply(&mut arguments);
        Some(arguments.into_pyarray(py))
    }

    fn neurons<'py>(&self, py: Python<'py>) -> Option<[Array<'py>; 3]> {
        let neurons = self.0.neurons()?;
        Some(
            [neurons.directions, neurons.offsets, neurons.coefficients].map(|v| v.into_pyarray(py)),
        )
    }
}

#[pyclass(frozen, module = "radonfit._native")]
pub struct Polynomial(radonfit::Polynomial);

#[pymethods]
impl Polynomial {
    fn degree(&self) -> usize {
        self.0.degree()
    }

    fn intercept(&self) -> Vec<f64> {
        self.0.intercept()
    }

    fn slopes(&self) -> Vec<f64> {
        self.0.slopes()
    }

    fn values<'py>(
        &self,
        py: Python<'py>,
        points: PyReadonlyArray2<'_, f64>,
    ) -> PyResult<Array<'py>> {
        let points = points.as_array();
        let coordinates: Vec<f64> = points.iter().copied().collect();
        Ok(self.0.values(&coordinates, points.nrows()).or_raise()?.into_pyarray(py))
    }
}
