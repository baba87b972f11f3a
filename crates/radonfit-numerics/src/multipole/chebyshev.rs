//! Products of Chebyshev polynomials in a cube. The first axis varies fastest.

use std::f64::consts::PI;

use faer::linalg::matmul::matmul;
use faer::{Accum, MatMut, MatRef, Par};

use super::MAX_DIM;

/// The zeros of the polynomial of degree `order`.
pub fn zeros(order: usize) -> Vec<f64> {
    (0..order).map(|i| (PI * (i as f64 + 0.5) / order as f64).cos()).collect()
}

/// The share of the value at zero `i` in the coefficient of `degree`.
pub fn share(order: usize, degree: usize, i: usize) -> f64 {
    let angle = PI * ((degree * (2 * i + 1)) % (4 * order)) as f64 / (2 * order) as f64;
    angle.cos() * if degree == 0 { 1.0 } else { 2.0 } / order as f64
}

/// The polynomials at some points: those of the first axis, and the products of the rest.
#[derive(Default)]
pub struct Basis {
    len: usize,
    order: usize,
    axes: [Vec<f64>; MAX_DIM],
    rest: Vec<f64>,
    work: Vec<f64>,
}

impl Basis {
    /// For at least one point, in a cube with this centre and half-side.
    pub fn set(
        &mut self,
        points: [&[f64]; MAX_DIM],
        centre: [f64; MAX_DIM],
        half: f64,
        order: usize,
    ) {
        let len = points[0].len();
        (self.len, self.order) = (len, order);
        vectorized!(|_simd| {
            for ((values, points), centre) in self.axes.iter_mut().zip(points).zip(centre) {
                values.clear();
                values.resize(len, 1.0);
                values.extend(points.iter().map(|x| (x - centre) * half.recip()));
                values.resize(len * if points.is_empty() { 1 } else { order }, 0.0);
                for degree in 2..values.len() / len {
                    let (lower, own) = values.split_at_mut(degree * len);
                    let (x, before, last) = (
                        &lower[len..][..len],
                        &lower[(degree - 2) * len..][..len],
                        &lower[(degree - 1) * len..][..len],
                    );
                    for (i, own) in own[..len].iter_mut().enumerate() {
                        *own = 2.0 * x[i] * last[i] - before[i];
                    }
                }
            }
            let [_, second, third] = &self.axes;
            self.rest.resize(second.len() * third.len() / len, 0.0);
            for (products, third) in
                self.rest.chunks_exact_mut(second.len()).zip(third.chunks_exact(len))
            {
                for (products, second) in
                    products.chunks_exact_mut(len).zip(second.chunks_exact(len))
                {
                    for (product, (y, z)) in products.iter_mut().zip(second.iter().zip(third)) {
                        *product = y * z;
                    }
                }
            }
        });
    }

    fn rest(&self) -> MatRef<'_, f64> {
        MatRef::from_column_major_slice(&self.rest, self.len, self.rest.len() / self.len)
    }

    /// Sets `moments` to the sum over the points of their weights times each product.
    pub fn moments(&mut self, weights: &[f64], moments: &mut [f64]) {
        let (len, order) = (self.len, self.order);
        self.work.resize(len * order, 0.0);
        for (degree, values) in self.axes[0].chunks_exact(len).enumerate() {
            for (i, (value, weight)) in values.iter().zip(weights).enumerate() {
                self.work[i * order + degree] = value * weight;
            }
        }
        let moments = MatMut::from_column_major_slice_mut(moments, order, self.rest.len() / len);
        matmul(
            moments,
            Accum::Replace,
            MatRef::from_column_major_slice(&self.work, order, len),
            self.rest(),
            1.0,
            Par::Seq,
        );
    }

    /// Adds to each point's value the polynomial with these coefficients.
    pub fn add_values(&mut self, coefficients: &[f64], values: &mut [f64]) {
        let (len, order, mut work) = (self.len, self.order, std::mem::take(&mut self.work));
        work.resize(len * order, 0.0);
        let coefficients = MatRef::from_row_major_slice(coefficients, self.rest.len() / len, order);
        matmul(
            MatMut::from_column_major_slice_mut(&mut work, len, order),
            Accum::Replace,
            self.rest(),
            coefficients,
            1.0,
            Par::Seq,
        );
        for (first, rest) in self.axes[0].chunks_exact(len).zip(work.chunks_exact(len)) {
            values
                .iter_mut()
                .zip(first.iter().zip(rest))
                .for_each(|(value, (first, rest))| *value += first * rest);
        }
        self.work = work;
    }

    /// Writes every product at point `i`.
    pub fn products(&self, i: usize, products: &mut [f64]) {
        for (index, product) in products.iter_mut().enumerate() {
            *product = self.axes[0][index % self.order * self.len + i]
                * self.rest[index / self.order * self.len + i];
        }
    }
}
