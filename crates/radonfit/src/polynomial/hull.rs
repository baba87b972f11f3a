//! The affine hull of points, and coordinates in which they are white.

use std::ops::Range;

use faer::Mat;
use radonfit_numerics::dense::chunks;
use radonfit_numerics::points::map_axes;
use radonfit_numerics::{Job, Points};

use super::BLOCK;
use crate::inputs::Scaling;
use crate::{Error, Result};

/// A direction in which standardised points spread less than this share is taken for rounding.
const FLAT: f64 = 1e-5;

/// The mean, a matrix that whitens the deviations within their span, and its relative thinness.
pub fn hull(points: &Points, weights: &[f64], job: &Job) -> Result<(Vec<f64>, Mat<f64>, f64)> {
    let (x, total) = (points.matrix(), weights.iter().sum::<f64>());
    let scalings =
        map_axes(points, job, |_, values| Scaling::standard(values.iter().copied(), weights))?;
    let inverse: Vec<f64> =
        scalings.iter().map(|s| if s.unit > 0.0 { 1.0 / s.unit } else { 0.0 }).collect();
    let roots: Vec<f64> = weights.iter().map(|weight| (weight / total).sqrt()).collect();
    let standardised =
        |i: usize, j: usize| roots[i] * (x[(i, j)] - scalings[j].center) * inverse[j];
    let block = |rows: Range<usize>| {
        Mat::from_fn(rows.len(), x.ncols(), |i, j| standardised(rows.start + i, j))
    };
    let (whitening, thinnest) = whitening(x.nrows(), x.ncols(), block, FLAT, job)?;
    let (dim, rank) = whitening.shape();
    let mut axes = Mat::from_fn(dim, rank, |i, j| inverse[i] * whitening[(i, j)]);
    if 0 < rank && rank < dim {
        let span = Mat::from_fn(dim, rank, |i, j| scalings[i].unit * whitening[(i, j)]);
        let span = span.qr().compute_thin_Q();
        axes = &span * (span.transpose() * axes);
    }
    Ok((scalings.iter().map(|scaling| scaling.center).collect(), axes, thinnest))
}

/// `V Σ⁻¹` for the singular values above `cutoff` times the largest, and the least such ratio.
/// `block` gives rows of the matrix, which is never held whole.
pub fn whitening(
    len: usize,
    width: usize,
    block: impl Fn(Range<usize>) -> Mat<f64> + Sync,
    cutoff: f64,
    job: &Job,
) -> Result<(Mat<f64>, f64)> {
    // A matrix with no more rows than columns, and the same singular values as the two together.
    let absorb = |top: Mat<f64>, bottom: Mat<f64>| {
        let both = faer::concat![[top], [bottom]];
        if both.nrows() > width && width > 0 { both.qr().thin_R().to_owned() } else { both }
    };
    let size = BLOCK.max(4 * width);
    let parts = job.map(chunks(len, size * len.div_ceil(8 * size)), |part| {
        let rows = chunks(part.len(), size).take_while(|_| job.check().is_ok());
        rows.map(|rows| block(part.start + rows.start..part.start + rows.end))
            .fold(Mat::zeros(0, width), absorb)
    })?;
    let square = parts.into_iter().reduce(absorb).unwrap_or_else(Mat::new);
    if width == 0 || square.norm_max() == 0.0 {
        return Ok((Mat::zeros(width, 0), 1.0));
    }
    let svd = square.thin_svd().map_err(|_| Error::Overflow)?;
    let values = svd.S().column_vector();
    let rank = values.iter().filter(|&&value| value > cutoff * values[0]).count();
    let thinnest = values[rank.saturating_sub(1)] / values[0];
    Ok((Mat::from_fn(width, rank, |i, j| svd.V()[(i, j)] / values[j]), thinnest))
}
