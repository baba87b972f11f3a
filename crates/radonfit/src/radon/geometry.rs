//! The transforms of a function that is sampled on a regular grid, and is 0 beyond it.

use std::f64::consts::PI;

use radonfit_numerics::Points;
use radonfit_numerics::convolve::Convolution;
use radonfit_numerics::shear::{Planes, REACH};

use super::{
    ln_filter_constant, ln_sphere_area, on_threads, require_finite, unit_vectors, window_spectrum,
};
use crate::budget::Budget;
use crate::ridges::half_sphere;
use crate::{Error, Operator, Parity, Result};

/// Where a symbol has outgrown its power by this factor, it magnifies mostly the error of sampling.
const MOST_GAIN: f64 = 1e5;

/// A grid that is centred on the origin, and the hyperplanes on which it is integrated.
///
/// An array has its last axis varying fastest, and axis `i` is the coordinate `x_i`. A sinogram has
/// a row of offsets for each direction. A direction stands for its opposite too, so half a sphere is enough.
#[derive(Clone, Debug)]
pub struct Geometry {
    shape: Vec<usize>,
    spacing: f64,
    directions: Points,
    offsets: usize,
}

impl Geometry {
    /// A grid of 2 or 3 dimensions, with `count` evenly spread directions or else enough to resolve it.
    pub fn new(shape: &[usize], spacing: f64, count: Option<usize>) -> Result<Self> {
        if !(2..=3).contains(&shape.len()) || shape.contains(&0) {
            return Err(Error::bad_option("the shape", shape, "that of an image or a volume"));
        } else if !(spacing.is_normal() && spacing > 0.0) {
            return Err(Error::bad_option("spacing", spacing, "a finite number above 0"));
        } else if count == Some(0) {
            return Err(Error::bad_option("the number of directions", 0, "at least 1"));
        }
        let (cells, diagonal) = shape.iter().fold((1.0, 0f64), |(cells, diagonal), &n| {
            (cells * n as f64, diagonal.hypot(n as f64))
        });
        let count =
            count.map_or(diagonal.powi(shape.len() as i32 - 1).ceil(), |count| count as f64);
        Budget(None).require(24.0 * (cells + count * (diagonal + 30.0)), || {
            format!("a grid of {shape:?} with {count} directions")
        })?;
        let directions = unit_vectors(
            &radonfit_numerics::dense::flatten(half_sphere(shape.len(), count as usize).as_ref()),
            shape.len(),
        )?;
        Self { shape: shape.into(), spacing, directions, offsets: 0 }.with_reach(0.0)
    }

    /// The same with these directions, one after another. Each gets the same share of the sphere.
    pub fn with_directions(self, directions: &[f64]) -> Result<Self> {
        Ok(Self { directions: unit_vectors(directions, self.shape.len())?, ..self })
    }

    /// The same with offsets out to `reach`, or past the corners of the grid if that is further.
    /// The odd filter in 3-D, and the even one in 2-D, give sinograms with tails.
    pub fn with_reach(self, reach: f64) -> Result<Self> {
        require_finite("reach", &[reach])?;
        let corner =
            self.shape.iter().fold(0f64, |sum, &n| sum.hypot(n as f64 / 2.0)) + REACH as f64;
        let half = (reach / self.spacing).max(corner).ceil();
        Budget(None).require(48.0 * half * self.directions.len() as f64, || {
            format!("a reach of {reach}")
        })?;
        // Along the last axis, the offsets fall on the samples.
        Ok(Self { offsets: 2 * half as usize + self.shape[self.shape.len() - 1] % 2, ..self })
    }

    /// The unit directions, one after another.
    pub fn directions(&self) -> &[f64] {
        self.directions.coordinates()
    }

    /// The offsets `t`, which have the spacing of the grid.
    pub fn offsets(&self) -> Vec<f64> {
        (0..self.offsets)
            .map(|k| self.spacing * (k as f64 - (self.offsets - 1) as f64 / 2.0))
            .collect()
    }

    /// The surface measure of the sphere that each direction stands for.
    pub fn weight(&self) -> f64 {
        ln_sphere_area(self.shape.len()).exp() / self.directions.len() as f64
    }

    /// `R f`. The odd transform is its Hilbert transform along `t`.
    pub fn transform(&self, array: &[f64], parity: Parity) -> Result<Vec<f64>> {
        check("the array", array, self.shape.iter().product())?;
        let mut sinogram =
            on_threads(self.operations(), |job| Ok(self.planes().project(array, job)?))?;
        let area = self.spacing.powi(self.shape.len() as i32 - 1);
        sinogram.iter_mut().for_each(|value| *value *= area);
        if parity == Parity::Odd { self.convolve(sinogram, true, |_| 1.0) } else { Ok(sinogram) }
    }

    /// `R* g`: the exact adjoint of [`Self::transform`], for the measures of the grid and the sphere.
    pub fn backproject(&self, sinogram: &[f64], parity: Parity) -> Result<Vec<f64>> {
        check("the sinogram", sinogram, self.directions.len() * self.offsets)?;
        let weight = self.weight();
        let weighted = match parity {
            Parity::Odd => self.convolve(sinogram.into(), true, |_| -weight)?,
            _ => sinogram.iter().map(|value| value * weight).collect(),
        };
        on_threads(self.operations(), |job| Ok(self.planes().spread(&weighted, job)?))
    }

    /// `K_rad g`, or its odd variant.
    pub fn filter(&self, sinogram: &[f64], parity: Parity) -> Result<Vec<f64>> {
        check("the sinogram", sinogram, self.directions.len() * self.offsets)?;
        self.convolve(sinogram.into(), parity == Parity::Odd, |frequency| self.ramp(frequency))
    }

    /// Filtered backprojection of `R f`, with the even or the odd pair of filter and adjoint.
    pub fn invert(&self, sinogram: &[f64], parity: Parity) -> Result<Vec<f64>> {
        self.backproject(&self.filter(sinogram, parity)?, parity)
    }

    /// `L_R f` for an operator at this length.
    ///
    /// Frequencies fade out between half of `band` and `band`. By default that is where the symbol
    /// has outgrown its power at zero 100,000-fold.
    pub fn apply(
        &self,
        operator: &Operator,
        length: f64,
        parity: Parity,
        band: Option<f64>,
        array: &[f64],
    ) -> Result<Vec<f64>> {
        if let Some(bad) =
            band.into_iter().chain([length]).find(|own| !(own.is_normal() && *own > 0.0))
        {
            return Err(Error::bad_option(
                "the length or the band",
                bad,
                "a finite number above 0",
            ));
        }
        let (unscaled, order) = (operator.symbol(self.shape.len())?, operator.order());
        let symbol = |frequency: f64| unscaled(length * frequency) / length.powf(order);
        let steps = (1..=1024).map(|step| PI / self.spacing * f64::from(step) / 1024.0);
        let is_too_large = |frequency: &f64| symbol(*frequency) > MOST_GAIN * frequency.powf(order);
        let band = band
            .or_else(|| steps.into_iter().find(is_too_large).map(|frequency| 1.2 * frequency))
            .unwrap_or(f64::INFINITY);
        let area = ln_sphere_area(self.shape.len()).exp();
        let gain = |frequency: f64| {
            if frequency < band {
                area * self.ramp(frequency) * symbol(frequency) * window_spectrum(frequency / band)
            } else {
                0.0
            }
        };
        self.convolve(self.transform(array, Parity::Even)?, operator.is_odd(parity), gain)
    }

    fn ramp(&self, frequency: f64) -> f64 {
        ln_filter_constant(self.shape.len()).exp() * frequency.powi(self.shape.len() as i32 - 1)
    }

    fn convolve(
        &self,
        mut sinogram: Vec<f64>,
        odd: bool,
        gain: impl Fn(f64) -> f64,
    ) -> Result<Vec<f64>> {
        let filter =
            Convolution::new(self.offsets, odd, |frequency| gain(frequency / self.spacing));
        on_threads(50.0 * sinogram.len() as f64, |job| {
            Ok(filter.apply(&mut sinogram, self.offsets, job)?)
        })?;
        Ok(sinogram)
    }

    fn planes(&self) -> Planes<'_> {
        Planes { shape: &self.shape, directions: &self.directions, offsets: self.offsets }
    }

    fn operations(&self) -> f64 {
        8.0 * self.shape.iter().product::<usize>() as f64 * self.directions.len() as f64
    }
}

fn check(name: &'static str, values: &[f64], len: usize) -> Result<()> {
    if values.len() != len {
        return Err(Error::Shape(format!(
            "{name} has {} values, but this geometry takes {len}",
            values.len()
        )));
    }
    require_finite(name, values)
}
