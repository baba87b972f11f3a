//! `radon` and `iradon` with scikit-image's conventions and sampling, so that they give its numbers.
//!
//! Angles are in degrees, and lengths in pixels from the pixel `size / 2`. A sinogram has a column
//! for each angle. These two are not each other's adjoints; [`super::Geometry`] has such a pair.

use std::f64::consts::{PI, SQRT_2, TAU};

use radonfit_numerics::convolve::Convolution;
use radonfit_numerics::cubics::cell_polynomial;
use radonfit_numerics::dense::chunks;
use radonfit_numerics::rays::{MirroredProfile, turned_sums};
use radonfit_numerics::{Job, Stopped};

use super::{on_threads, require_finite};
use crate::budget::Budget;
use crate::{Error, Result};

/// Pixels, row after row.
#[derive(Clone, Debug, PartialEq)]
pub struct Image {
    /// The number of columns.
    pub width: usize,
    /// The values.
    pub pixels: Vec<f64>,
}

impl Image {
    fn height(&self) -> Result<usize> {
        if self.pixels.is_empty() || !self.pixels.len().is_multiple_of(self.width) {
            return Err(Error::Shape(
                "the image must have whole rows, and at least one pixel".into(),
            ));
        }
        require_finite("a pixel", &self.pixels).map(|()| self.pixels.len() / self.width)
    }

    fn transposed(&self) -> Self {
        let height = self.pixels.len() / self.width;
        let mut pixels = vec![0.0; self.pixels.len()];
        let columns = faer::MatRef::from_row_major_slice(&self.pixels, height, self.width);
        faer::MatMut::from_column_major_slice_mut(&mut pixels, height, self.width)
            .copy_from(columns);
        Self { width: height, pixels }
    }
}

/// The sinogram of an image. With `circle`, the image is cut to a square and must be 0 outside the
/// circle within that; otherwise it is padded to its diagonal.
pub fn radon(image: &Image, theta: &[f64], circle: bool) -> Result<Image> {
    let (height, width) = (image.height()?, image.width);
    require_angles(theta)?;
    let size = if circle {
        height.min(width)
    } else {
        (SQRT_2 * height.max(width) as f64).ceil() as usize
    };
    Budget(None).require(size as f64 * (32 * size + 16 * theta.len()) as f64, || {
        format!("a sinogram of {size} rays")
    })?;
    // Where the square starts in the image.
    let [top, left] = [height, width].map(|side| {
        if circle { (side - size).div_ceil(2) } else { (side / 2).wrapping_sub(size / 2) }
    });
    let pixel = |row: usize, column: usize| {
        let (row, column) = (row.wrapping_add(top), column.wrapping_add(left));
        if row < height && column < width { image.pixels[row * width + column] } else { 0.0 }
    };
    let angles: Vec<f64> = theta.iter().map(|angle| angle.to_radians()).collect();
    let pixels = on_threads(10.0 * (size * size * angles.len()) as f64, |job| {
        Ok(turned_sums(pixel, size, &angles, job)?)
    })?;
    Ok(Image { width: size, pixels }.transposed())
}

/// The settings of [`iradon`].
#[derive(Clone, Debug)]
pub struct Reconstruction<'a> {
    /// The side of the result. By default, that of the image that would give such a sinogram.
    pub output_size: Option<usize>,
    /// `ramp`, `shepp-logan`, `cosine`, `hamming` or `hann`; or none.
    pub filter_name: Option<&'a str>,
    /// `linear`, `nearest` or `cubic`.
    pub interpolation: &'a str,
    /// As for [`radon`]. The result is then 0 outside its circle.
    pub circle: bool,
}

impl Default for Reconstruction<'_> {
    fn default() -> Self {
        Self { output_size: None, filter_name: Some("ramp"), interpolation: "linear", circle: true }
    }
}

/// The image of a sinogram, by filtered backprojection.
pub fn iradon(sinogram: &Image, theta: &[f64], settings: &Reconstruction) -> Result<Image> {
    let (rays, &Reconstruction { output_size, filter_name, interpolation, circle }) =
        (sinogram.height()?, settings);
    require_angles(theta)?;
    if theta.len() != sinogram.width {
        return Err(Error::Shape(format!(
            "theta has {} angles, but the sinogram has {} columns",
            theta.len(),
            sinogram.width
        )));
    }
    let size = output_size.unwrap_or(if circle { rays } else { (rays as f64 / SQRT_2) as usize });
    let len = if circle { (SQRT_2 * rays as f64).ceil() as usize } else { rays };
    Budget(None)
        .require(8.0 * (size as f64).powi(2) + 48.0 * (len * theta.len()) as f64, || {
            format!("an image of side {size}")
        })?;
    let mut rows = vec![0.0; len * theta.len()];
    for (row, own) in
        rows.chunks_exact_mut(len).zip(sinogram.transposed().pixels.chunks_exact(rays))
    {
        row[len / 2 - rays / 2..][..rays].copy_from_slice(own);
    }
    let filter = filter(len, filter_name, interpolation == "cubic", PI / (2 * theta.len()) as f64)?;
    let (cell, shift) = interpolant(interpolation)?;
    let pixels = on_threads(10.0 * (size * size * theta.len()) as f64, |job| {
        filter.apply(&mut rows, len, job)?;
        let profiles = job.map(rows.chunks_exact(len), |row| {
            // Cells lie on the samples, or between them.
            let (between, half) = (usize::from(shift > 0.0), len / 2 + 1);
            let mut cells = vec![[0.0; 4]; 2 * half + 1 - between];
            for k in 0..len - between {
                cells[k + 1] =
                    cell(&[k.saturating_sub(1), k, k + 1, k + 2].map(|k| row[k.min(len - 1)]));
            }
            MirroredProfile::new(&cells)
        })?;
        Ok(smear(&profiles, theta, size, circle, job)?)
    })?;
    Ok(Image { width: size, pixels })
}

/// The sum of the profiles along their rays. A pixel and its opposite are done together.
fn smear(
    profiles: &[MirroredProfile],
    theta: &[f64],
    size: usize,
    circle: bool,
    job: &Job,
) -> Result<Vec<f64>, Stopped> {
    let (radius, waves) =
        (size / 2, theta.iter().map(|angle| angle.to_radians().sin_cos()).collect::<Vec<_>>());
    let half = |up: usize| if circle { (radius.pow(2) - up.pow(2)).isqrt() } else { radius };
    let bands = job.map(chunks(radius + 1, 8), |band| {
        let mut rows: Vec<_> = band
            .map(|up| {
                (up, half(up), [(); 2].map(|()| vec![0.0; (2 * half(up) + 1).next_multiple_of(8)]))
            })
            .collect();
        for (profile, (sin, cos)) in profiles.iter().zip(&waves) {
            rows.iter_mut().for_each(|(up, half, [ahead, behind])| {
                profile.add_along(*up as f64 * sin - *half as f64 * cos, *cos, ahead, behind)
            });
        }
        rows
    })?;
    let mut pixels = vec![0.0; size * size];
    for (up, half, [ahead, behind]) in bands.into_iter().flatten() {
        for k in 0..=2 * half {
            let both = [
                (radius + up, radius + half - k, behind[k]),
                (radius - up, radius - half + k, ahead[k]),
            ];
            both.into_iter()
                .filter(|&(i, j, _)| i.max(j) < size)
                .for_each(|(i, j, value)| pixels[i * size + j] = value);
        }
    }
    Ok(pixels)
}

fn require_angles(theta: &[f64]) -> Result<()> {
    if theta.is_empty() {
        Err(Error::bad_option("theta", "empty", "at least one angle"))
    } else {
        require_finite("an angle", theta)
    }
}

type CellOf = fn(&[f64]) -> [f64; 4];

/// The polynomial of a cell from the four samples around it, and how far its middle is past the second.
fn interpolant(name: &str) -> Result<(CellOf, f64)> {
    Ok(match name {
        "nearest" => (|around| [around[1], 0.0, 0.0, 0.0], 0.0),
        "linear" => {
            (|around| [(around[1] + around[2]) / 2.0, around[2] - around[1], 0.0, 0.0], 0.5)
        }
        "cubic" => (cell_polynomial, 0.5),
        _ => return Err(Error::bad_option("interpolation", name, "linear, nearest or cubic")),
    })
}

/// The ramp is the transform of its band-limited taps (Kak and Slaney, *Principles of Computerized
/// Tomographic Imaging*, chapter 3). With `for_splines`, the result holds B-spline coefficients.
fn filter(len: usize, name: Option<&str>, for_splines: bool, factor: f64) -> Result<Convolution> {
    let size = (2 * len).next_power_of_two().max(64);
    let frequency = |k: usize| TAU * k as f64 / size as f64;
    let cosines: Vec<f64> = (0..size).map(|k| frequency(k).cos()).collect();
    let ramp = |k: usize| {
        0.5 - (1..size / 2)
            .step_by(2)
            .map(|n| cosines[(k * n) & (size - 1)] / (n * n) as f64)
            .sum::<f64>()
            * 4.0
            / (PI * PI)
    };
    // NumPy's windows are symmetric about a point between two samples; only their even part acts.
    let raised = |k: usize, depth: f64| {
        let at = |place: usize| {
            1.0 - depth - depth * (TAU * (place % size) as f64 / (size - 1) as f64).cos()
        };
        (at(size / 2 + k) + at(size / 2 - k)) / 2.0
    };
    let gain = |k: usize| {
        let (half, undo) =
            (frequency(k) / 2.0, if for_splines { 3.0 / (2.0 + cosines[k]) } else { 1.0 });
        let window = match name {
            None => return Ok(factor * undo),
            Some("ramp") => 1.0,
            Some("shepp-logan") => {
                if k == 0 {
                    1.0
                } else {
                    half.sin() / half
                }
            }
            Some("cosine") => half.cos(),
            Some("hamming") => raised(k, 0.46),
            Some("hann") => raised(k, 0.5),
            Some(other) => {
                return Err(Error::bad_option(
                    "filter_name",
                    other,
                    "ramp, shepp-logan, cosine, hamming, hann or none",
                ));
            }
        };
        Ok(factor * undo * window * ramp(k))
    };
    Ok(Convolution::sampled((0..=size / 2).map(gain).collect::<Result<Vec<_>>>()?.into_iter()))
}
