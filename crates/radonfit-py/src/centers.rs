//! The steps of a fit on centres, for `radonfit.dask`. What travels between workers is bytes.

use std::num::NonZero;
use std::sync::Mutex;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use radonfit::centers::{self, Pass, Sums, Survey};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::Data;
use crate::errors::IntoPython;
use crate::model::Model;
use crate::options::Parameters;
use crate::watch::detached;

fn pack(value: &impl Serialize) -> Vec<u8> {
    rmp_serde::to_vec_named(value).expect("it holds only plain data")
}

fn unpack<T: DeserializeOwned>(bytes: &[u8]) -> PyResult<T> {
    rmp_serde::from_slice(bytes).map_err(|error| {
        PyValueError::new_err(format!(
            "a worker's result cannot be read ({error}); give all workers the same radonfit"
        ))
    })
}

#[pyfunction]
fn survey(py: Python<'_>, data: Data<'_>, options: Parameters, place: &str) -> PyResult<Vec<u8>> {
    let (options, data) = (options.parse(py)?, data.dataset(None)?);
    py.detach(|| Survey::of(&data, &options, place).map(|own| pack(&own))).or_raise()
}

#[pyfunction]
fn merge_surveys(py: Python<'_>, parts: Vec<PyBackedBytes>) -> PyResult<Vec<u8>> {
    py.detach(|| {
        let mut all = Survey::default();
        parts.iter().try_for_each(|part| all.merge(unpack(part)?).or_raise())?;
        Ok(pack(&all))
    })
}

#[pyfunction]
fn sums(
    py: Python<'_>,
    data: Data<'_>,
    pass: &[u8],
    n_threads: Option<NonZero<usize>>,
) -> PyResult<Vec<u8>> {
    let pass: Pass = unpack(pass)?;
    let (data, mut sums) = (data.dataset(Some(pass.input_kinds()))?, pass.start());
    detached(py, None, |watcher| {
        pass.add(&data, &mut sums, n_threads, watcher).map(|()| pack(&sums))
    })
}

#[pyfunction]
fn merge_sums(py: Python<'_>, parts: Vec<PyBackedBytes>) -> PyResult<Option<Vec<u8>>> {
    py.detach(|| {
        let Some((first, rest)) = parts.split_first() else { return Ok(None) };
        let mut all: Sums = unpack(first)?;
        rest.iter().try_for_each(|part| all.merge(&unpack(part)?).or_raise())?;
        Ok(Some(pack(&all)))
    })
}

#[pyclass(module = "radonfit._native")]
struct Fitting(Mutex<Option<centers::Fitting>>);

impl Fitting {
    fn open(&mut self) -> PyResult<&mut Option<centers::Fitting>> {
        self.0
            .get_mut()
            .ok()
            .filter(|own| own.is_some())
            .ok_or_else(|| PyValueError::new_err("this fit has ended; start another"))
    }
}

#[pymethods]
impl Fitting {
    #[new]
    fn new(
        py: Python<'_>,
        survey: &[u8],
        options: Parameters,
        progress: Option<Py<PyAny>>,
    ) -> PyResult<Self> {
        let (survey, options) = (unpack(survey)?, options.parse(py)?);
        detached(py, progress, |watcher| centers::Fitting::new(&survey, &options, watcher))
            .map(|own| Self(Some(own).into()))
    }

    fn next_pass(&mut self) -> PyResult<Option<(&'static str, Vec<u8>)>> {
        Ok(self
            .open()?
            .as_ref()
            .and_then(centers::Fitting::pass)
            .map(|pass| (pass.stage(), pack(&pass))))
    }

    fn absorb(&mut self, py: Python<'_>, sums: &[u8], progress: Option<Py<PyAny>>) -> PyResult<()> {
        let (sums, fitting) = (unpack(sums)?, self.open()?.as_mut().expect("it is open"));
        detached(py, progress, |watcher| fitting.absorb(sums, watcher))
    }

    fn finish(&mut self, py: Python<'_>) -> PyResult<Model> {
        let fitting = self.open()?.take().expect("it is open");
        detached(py, None, |watcher| fitting.finish(watcher)).map(|fit| Model(fit.into_model()))
    }
}

pub fn add_to(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(survey, module)?)?;
    module.add_function(wrap_pyfunction!(merge_surveys, module)?)?;
    module.add_function(wrap_pyfunction!(sums, module)?)?;
    module.add_function(wrap_pyfunction!(merge_sums, module)?)?;
    module.add_class::<Fitting>()
}
