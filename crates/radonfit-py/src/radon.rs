//! The Radon toolkit on flat arrays, to which `radonfit.radon` gives their shapes.

use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;
use radonfit::radon::{self, Image, Reconstruction};

use crate::errors::IntoPython;
use crate::model::Model;
use crate::options::{NameOrSymbol, of_frequency};

type Flat<'py> = PyReadonlyArray1<'py, f64>;
type Array<'py> = Bound<'py, PyArray1<f64>>;

/// Runs `work` without the GIL.
fn array<'py>(
    py: Python<'py>,
    work: impl FnOnce() -> radonfit::Result<Vec<f64>> + Send,
) -> PyResult<Array<'py>> {
    Ok(py.detach(work).or_raise()?.into_pyarray(py))
}

#[pyclass(frozen, module = "radonfit._native")]
pub struct Geometry(radon::Geometry);

#[pymethods]
impl Geometry {
    #[new]
    fn new(
        shape: Vec<usize>,
        spacing: f64,
        count: Option<usize>,
        directions: Option<Vec<f64>>,
        reach: f64,
    ) -> PyResult<Self> {
        let even = radon::Geometry::new(&shape, spacing, count).or_raise()?;
        directions
            .map_or(Ok(even.clone()), |own| even.with_directions(&own))
            .and_then(|own| own.with_reach(reach))
            .map(Self)
            .or_raise()
    }

    fn sample(&self) -> (Vec<f64>, Vec<f64>, f64) {
        (self.0.directions().into(), self.0.offsets(), self.0.weight())
    }

    fn operate<'py>(
        &self,
        operation: &str,
        values: Flat<'py>,
        parity: &str,
    ) -> PyResult<Array<'py>> {
        let operation = match operation {
            "transform" => radon::Geometry::transform,
            "backproject" => radon::Geometry::backproject,
            "filter" => radon::Geometry::filter,
            _ => radon::Geometry::invert,
        };
        let (py, values) = (values.py(), values.as_slice()?);
        array(py, || operation(&self.0, values, parity.parse()?))
    }

    fn apply<'py>(
        &self,
        operator: NameOrSymbol,
        length: f64,
        parity: &str,
        band: Option<f64>,
        values: Flat<'py>,
    ) -> PyResult<Array<'py>> {
        let (py, operator, values) =
            (values.py(), operator.given(values.py())?, values.as_slice()?);
        array(py, || self.0.apply(&operator, length, parity.parse()?, band, values))
    }
}

#[pyfunction]
fn radon_sinogram<'py>(
    pixels: Flat<'py>,
    width: usize,
    theta: Vec<f64>,
    circle: bool,
) -> PyResult<Array<'py>> {
    let image = Image { width, pixels: pixels.as_slice()?.into() };
    array(pixels.py(), || Ok(radon::radon(&image, &theta, circle)?.pixels))
}

#[pyfunction]
fn radon_image<'py>(
    pixels: Flat<'py>,
    width: usize,
    theta: Vec<f64>,
    output_size: Option<usize>,
    filter_name: Option<&str>,
    interpolation: &str,
    circle: bool,
) -> PyResult<Array<'py>> {
    let (sinogram, settings) = (
        Image { width, pixels: pixels.as_slice()?.into() },
        Reconstruction { output_size, filter_name, interpolation, circle },
    );
    array(pixels.py(), || Ok(radon::iradon(&sinogram, &theta, &settings)?.pixels))
}

#[pyfunction]
fn radon_isotropic(
    profile: Bound<'_, PyAny>,
    offsets: Vec<f64>,
    dim: usize,
    filter: Option<&str>,
) -> PyResult<Vec<f64>> {
    let filter = filter.map(str::parse).transpose().or_raise()?;
    let function = of_frequency(&profile, 0.0, |profile| {
        radon::isotropic(profile, dim, filter).map(|own| offsets.into_iter().map(own).collect())
    })?;
    function.or_raise()
}

#[pyfunction]
fn radon_ridge(
    profile: Bound<'_, PyAny>,
    direction: Vec<f64>,
    offsets: Vec<f64>,
) -> PyResult<[(Vec<f64>, Vec<f64>); 2]> {
    of_frequency(&profile, f64::NAN, |profile| {
        radon::filtered_ridge(profile, &direction, &offsets)
    })?
    .or_raise()
}

/// The spectrum if there is no `dim`.
#[pyfunction]
fn radon_window(places: Vec<f64>, dim: Option<std::num::NonZero<usize>>) -> Vec<f64> {
    places
        .into_iter()
        .map(|x| dim.map_or_else(|| radon::window_spectrum(x), |dim| radon::window(x, dim.get())))
        .collect()
}

#[pyfunction]
fn radon_dual_basis(py: Python<'_>, index: Vec<usize>, points: Vec<f64>) -> PyResult<Array<'_>> {
    array(py, || radon::dual_basis(&index, &points))
}

#[pyfunction]
fn radon_project(
    py: Python<'_>,
    points: Vec<f64>,
    masses: Vec<f64>,
    degree: usize,
) -> PyResult<Vec<(Vec<usize>, f64)>> {
    py.detach(|| radon::project(&points, &masses, degree)).or_raise()
}

#[pyfunction]
fn radon_basis_function<'py>(
    py: Python<'py>,
    operator: NameOrSymbol,
    parity: &str,
    projection: f64,
    offsets: Vec<f64>,
) -> PyResult<Array<'py>> {
    let operator = operator.given(py)?;
    array(py, || radon::basis_function(&operator, parity.parse()?, projection, &offsets))
}

#[pyfunction]
fn radon_remainder(degree: u16, frequencies: Vec<f64>) -> Vec<[f64; 2]> {
    frequencies.into_iter().map(|frequency| radon::remainder(degree.into(), frequency)).collect()
}

#[pyfunction]
fn radon_duality_map(values: Flat<'_>, weights: Flat<'_>, q: f64) -> PyResult<Vec<f64>> {
    Ok(radon::duality_map(values.as_slice()?, weights.as_slice()?, q).or_raise()?.0)
}

/// The directions, weights, offsets, widths and values; and the norm.
#[pyfunction]
fn radon_density<'py>(
    py: Python<'py>,
    model: &Model,
    output: usize,
    directions: Option<Vec<f64>>,
    offsets: Option<Vec<f64>>,
) -> PyResult<([Array<'py>; 5], f64)> {
    let own = py
        .detach(|| model.0.density(output, directions.as_deref(), offsets.as_deref()))
        .or_raise()?;
    let norm = own.norm(model.0.report().p);
    Ok((
        [own.directions, own.weights, own.offsets, own.widths, own.values]
            .map(|part| part.into_pyarray(py)),
        norm,
    ))
}

#[pyfunction]
fn radon_spikes(model: &Model, output: usize) -> PyResult<[Vec<f64>; 3]> {
    model.0.spikes(output).map(|own| [own.directions, own.offsets, own.masses]).or_raise()
}

pub fn add_to(module: &Bound<'_, PyModule>) -> PyResult<()> {
    macro_rules! add {
        ($($function:ident),*) => { $(module.add_function(wrap_pyfunction!($function, module)?)?;)* };
    }
    add!(
        radon_sinogram,
        radon_image,
        radon_isotropic,
        radon_ridge,
        radon_window,
        radon_dual_basis,
        radon_project
    );
    add!(radon_basis_function, radon_remainder, radon_duality_map, radon_density, radon_spikes);
    module.add_class::<Geometry>()
}
