//! The offsets `t` at which each direction is sampled, and the ridge at each as a cubic spline.
//!
//! A spline's coefficients are samples of its ridge, sharpened to undo the blur of the B-splines.
//! The error is then of fourth order in the step, except within a step of a corner.

use faer::linalg::solvers::SolveLstsq;
use faer::{Mat, MatRef};
use radonfit_numerics::dense::{add_product, product};
use radonfit_numerics::quadrature::graded;
use radonfit_numerics::symmetric::Symmetric;

use crate::model::profiles::{GROWTH, knot};
use crate::operator::Penalty;

pub struct Axis {
    /// The number of evenly spaced B-splines, and their distance.
    pub splines: usize,
    pub step: f64,
    /// The offsets from the middle of the data, and their weights in an integral.
    pub offsets: Vec<f64>,
    pub widths: Vec<f64>,
    /// The squared size of each ridge over the data, against the largest.
    pub sizes: Vec<f64>,
    /// How many more B-splines a profile needs at each end, and its terms beyond those.
    pub tail: usize,
    pub outer_terms: usize,
    transform: Transform,
}

enum Transform {
    /// A ridge spline of this order is a repeated running sum.
    Sums(usize),
    /// A row for each B-spline, tails included, and a column for each offset.
    Matrix(Mat<f64>),
}

/// The order of the running sums that give this penalty's ridges, if they do.
pub fn order_of_sums(penalty: &Penalty) -> Option<usize> {
    penalty.spline_order().filter(|&order| order <= 4)
}

impl Axis {
    pub fn new(penalty: &Penalty, splines: usize, step: f64, q: f64) -> Self {
        let Some(order) = order_of_sums(penalty) else {
            return Self::tabulated(penalty, splines, step, q);
        };
        let count = splines - order;
        let offsets = (0..count).map(|k| step * (k as f64 - (count - 1) as f64 / 2.0)).collect();
        let (widths, sizes) = (vec![step; count], vec![1.0; count]);
        Self {
            splines,
            step,
            offsets,
            widths,
            sizes,
            tail: 0,
            outer_terms: order,
            transform: Transform::Sums(order),
        }
    }

    fn tabulated(penalty: &Penalty, splines: usize, step: f64, q: f64) -> Self {
        let (ridge, free, even) = (penalty.ridge(), penalty.null_order, (splines - 1) as f64 / 2.0);
        // Further out, the polynomial in a ridge would swamp the rest of it.
        let extent =
            even.max(if penalty.operator.has_length() { penalty.length / step } else { 0.0 });
        let far = extent * 10f64.powf((8.0 / (free + 1) as f64).min(3.0));
        let tail = (GROWTH * (far / GROWTH).asinh()).ceil() as usize;
        // Offsets lie half way between knots, where even a singular ridge is finite.
        let total = splines + 2 * tail;
        let place = |index: f64| step * knot(index - (total - 1) as f64 / 2.0, even);
        let knots: Vec<f64> = (0..total + 2).map(|i| place(i as f64 - 1.0)).collect();
        let offsets: Vec<f64> = (0..=total).map(|k| place(k as f64 - 0.5)).collect();
        let mut widths: Vec<f64> = offsets
            .iter()
            .map(|offset| step.hypot((offset.abs() - step * even).max(0.0) / GROWTH))
            .collect();

        let mut samples = Mat::from_fn(total + 2, total + 1, |i, k| knots[i] - offsets[k]);
        let even_deficit = if penalty.odd { 0.0 } else { deficit(&ridge, step) };
        for k in 0..=total {
            let column = samples.col_as_slice_mut(k);
            ridge.apply(0, 0.0, column);
            let missed = if penalty.odd || widths[k] == step {
                even_deficit
            } else {
                deficit(&ridge, widths[k])
            };
            column[k..k + 2].iter_mut().for_each(|sample| *sample += missed / 2.0);
        }
        let powers =
            Mat::from_fn(total + 2, free, |i, n| (knots[i] / (step * even)).powi(n as i32));
        let inner = tail + 1..tail + 1 + splines;
        let trends = powers.get(inner.clone(), ..).qr().solve_lstsq(samples.get(inner, ..));
        add_product(samples.as_mut(), -1.0, powers.as_ref(), trends.as_ref());
        // The outermost offsets stand for all beyond, where `g` falls like a power.
        let decay = (free + 1) as f64 - penalty.operator.order();
        [0, total].into_iter().for_each(|k| widths[k] += offsets[total] / (decay * q - 1.0));

        let sharp =
            |i: usize, k| (8.0 * samples[(i + 1, k)] - samples[(i, k)] - samples[(i + 2, k)]) / 6.0;
        let squares: Vec<f64> = (0..=total)
            .map(|k| samples.get(tail + 1..tail + 1 + splines, k).squared_norm_l2())
            .collect();
        let largest = squares.iter().copied().fold(f64::MIN_POSITIVE, f64::max);
        let kept: Vec<usize> =
            (0..=total).filter(|&k| squares[k] * widths[k] >= 1e-16 * largest * step).collect();
        let keep =
            |values: &[f64], divisor: f64| kept.iter().map(|&k| values[k] / divisor).collect();
        Self {
            splines,
            step,
            offsets: keep(&offsets, 1.0),
            widths: keep(&widths, 1.0),
            sizes: keep(&squares, largest),
            tail,
            outer_terms: free.clamp(1, 2),
            transform: Transform::Matrix(Mat::from_fn(total, kept.len(), |i, k| sharp(i, kept[k]))),
        }
    }

    /// From a column of amplitudes at the offsets to the B-splines' coefficients.
    pub fn synthesise(&self, amplitudes: MatRef<'_, f64>, with_tails: bool) -> Mat<f64> {
        let order = match &self.transform {
            Transform::Matrix(all) if with_tails => return product(all.as_ref(), amplitudes),
            Transform::Matrix(all) => {
                return product(all.subrows(self.tail, self.splines), amplitudes);
            }
            Transform::Sums(order) => *order,
        };
        let mut coefficients = Mat::zeros(self.splines, amplitudes.ncols());
        for (j, amplitudes) in amplitudes.col_iter().enumerate() {
            let column = &mut coefficients.col_as_slice_mut(j)[order..];
            self.sharpen(
                order,
                amplitudes.try_as_col_major().expect("contiguous columns").as_slice(),
                column,
            );
            (0..order).for_each(|_| accumulate(column.iter_mut()));
        }
        coefficients
    }

    /// The adjoint: from inner products with the B-splines to those with the ridges.
    pub fn analyse(&self, mut sums: Mat<f64>) -> Mat<f64> {
        let order = match &self.transform {
            Transform::Matrix(all) => {
                return product(all.subrows(self.tail, self.splines).transpose(), sums.as_ref());
            }
            Transform::Sums(order) => *order,
        };
        let mut correlations = Mat::zeros(self.offsets.len(), sums.ncols());
        for j in 0..sums.ncols() {
            let column = &mut sums.col_as_slice_mut(j)[order..];
            (0..order).for_each(|_| accumulate(column.iter_mut().rev()));
            self.sharpen(order, column, correlations.col_as_slice_mut(j));
        }
        correlations
    }

    /// Scales for running sums, which sharpen a little by themselves, and sharpens the rest.
    fn sharpen(&self, order: usize, values: &[f64], sharp: &mut [f64]) {
        let scale = libm::tgamma(order as f64) * self.step.powi(order as i32 - 1);
        let side = scale * (4 - order) as f64 / 24.0;
        sharp
            .iter_mut()
            .zip(values)
            .for_each(|(sharp, value)| *sharp = (scale + 2.0 * side) * value);
        sharp.iter_mut().zip(&values[1..]).for_each(|(sharp, next)| *sharp -= side * next);
        sharp[1..].iter_mut().zip(values).for_each(|(sharp, before)| *sharp -= side * before);
    }
}

fn accumulate<'a>(values: impl Iterator<Item = &'a mut f64>) {
    let mut sum = 0.0;
    values.for_each(|value| {
        sum += *value;
        *value = sum;
    });
}

/// What the sum of an even ridge's samples, `step` apart and none at zero, misses of its corner.
fn deficit(ridge: &Symmetric, step: f64) -> f64 {
    let samples = (0..20).map(|i| (f64::from(i) + 0.5, -1.0));
    let rule: Vec<(f64, f64)> = graded(20.0, 36).into_iter().chain(samples).collect();
    let mut values: Vec<f64> = rule.iter().map(|(at, _)| at * step).collect();
    ridge.apply(0, 0.0, &mut values);
    rule.iter()
        .zip(values)
        .map(|((at, weight), value)| 2.0 * weight * value * (-at * at / 10.0).exp())
        .sum()
}
