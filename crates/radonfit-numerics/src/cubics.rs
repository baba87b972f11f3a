//! Cubic splines on a grid of unit step: their values at many points, and the adjoint of that.
//!
//! Cell `i` reaches from `i − ½` to `i + ½`. It is covered by the B-splines `i` to `i + 3`, so
//! B-spline `i` peaks at `i − 3/2`.

use pulp::Simd;

use crate::simd::F64;

/// Adding this rounds to an integer, which then lies in the lowest bits.
pub(crate) const ROUNDER: f64 = 1.5 * (1u64 << 52) as f64;

/// For each B-spline on a cell, its coefficients about the middle of that cell.
const BASIS: [[f64; 4]; 4] = [
    [1.0 / 48.0, -1.0 / 8.0, 1.0 / 4.0, -1.0 / 6.0],
    [23.0 / 48.0, -5.0 / 8.0, -1.0 / 4.0, 1.0 / 2.0],
    [23.0 / 48.0, 5.0 / 8.0, -1.0 / 4.0, -1.0 / 2.0],
    [1.0 / 48.0, 1.0 / 8.0, 1.0 / 4.0, 1.0 / 6.0],
];

/// A spline as a polynomial for each cell; or, in the adjoint, four moments for each cell.
#[derive(Clone)]
pub struct Cells(Vec<Cell>);

#[derive(Clone, Copy, Default)]
#[repr(align(32))]
struct Cell([f64; 4]);

/// The polynomial about the middle of a cell that its four B-splines give with these coefficients.
#[inline(always)]
pub fn cell_polynomial(coefficients: &[f64]) -> [f64; 4] {
    let mut polynomial = [0.0; 4];
    for i in 0..4 {
        for power in 0..4 {
            polynomial[power] += coefficients[i] * BASIS[i][power];
        }
    }
    polynomial
}

/// Each position's cell plus [`ROUNDER`], and its place within that cell.
#[inline(always)]
pub(crate) fn nearest_cell<S: Simd>(position: F64<S>, last: usize) -> (F64<S>, F64<S>) {
    let end = position.constant(last as f64 + 0.499_999_999);
    let position = position.max(position.constant(-0.5)).min(end);
    let cell = position + ROUNDER;
    (cell, position - (cell - ROUNDER))
}

impl Cells {
    /// Room for a spline of this many B-splines, at least 4.
    pub fn new(splines: usize) -> Self {
        Self(vec![Cell::default(); splines - 3])
    }

    /// Becomes the spline with these coefficients, or its derivative of this order.
    pub fn set(&mut self, coefficients: &[f64], order: usize) {
        vectorized!(|_simd| {
            for (cell, four) in self.0.iter_mut().zip(coefficients.windows(4)) {
                cell.0 = cell_polynomial(four);
            }
        });
        for _ in 0..order {
            self.0.iter_mut().for_each(|Cell(c)| *c = [c[1], 2.0 * c[2], 3.0 * c[3], 0.0]);
        }
    }

    /// Replaces each position, counted from `origin`, by the value there. Positions beyond the
    /// cells count as at their end.
    pub fn evaluate(&self, positions: &mut [f64], origin: f64) {
        let (cells, last) = (&self.0[..], self.0.len() - 1);
        vectorized!(|simd| F64::map(
            simd,
            positions,
            #[inline(always)]
            |position| {
                let (cell, x) = nearest_cell(position + origin, last);
                x.cubic(cell.gather(
                    #[inline(always)]
                    |c| &cells[(c.to_bits() as u32 as usize).min(last)].0,
                ))
            }
        ));
    }

    /// Adds masses at these positions to the moments.
    pub fn spread(&mut self, positions: &[f64], masses: &[f64]) {
        let ((whole, rest), (whole_masses, rest_masses)) =
            (positions.as_chunks::<8>(), masses.as_chunks::<8>());
        let padded = |values: &[f64]| std::array::from_fn(|i| *values.get(i).unwrap_or(&0.0));
        let ends = (padded(rest), padded(rest_masses));
        vectorized!(|simd| {
            for (positions, masses) in whole.iter().zip(whole_masses) {
                Self::spread_eight(simd, &mut self.0, positions, masses);
            }
            Self::spread_eight(simd, &mut self.0, &ends.0, &ends.1);
        });
    }

    #[inline(always)]
    fn spread_eight<S: Simd>(simd: S, cells: &mut [Cell], positions: &[f64; 8], masses: &[f64; 8]) {
        let last = cells.len() - 1;
        let (positions, masses) = (S::as_simd_f64s(positions).0, S::as_simd_f64s(masses).0);
        for i in 0..8 / S::F64_LANES {
            let ((cell, x), mass) =
                (nearest_cell(F64(simd, positions[i]), last), F64(simd, masses[i]));
            let moments = [mass, mass * x, mass * x * x, mass * x * x * x];
            cell.scatter(
                moments,
                #[inline(always)]
                |cell, moments| {
                    let sums = &mut cells[(cell.to_bits() as u32 as usize).min(last)].0;
                    *sums = std::array::from_fn(
                        #[inline(always)]
                        |k| sums[k] + moments[k],
                    );
                },
            );
        }
    }

    /// Writes the sum of the masses times each B-spline, and clears the moments.
    pub fn take_sums(&mut self, sums: &mut [f64]) {
        let mut open = [0.0; 4];
        for (cell, sum) in self.0.iter_mut().zip(&mut *sums) {
            let Cell(moments) = std::mem::take(cell);
            let share = |i: usize| (0..4).map(|k| BASIS[i][k] * moments[k]).sum::<f64>();
            *sum = open[0] + share(0);
            open = [open[1] + share(1), open[2] + share(2), share(3), 0.0];
        }
        sums[self.0.len()..].copy_from_slice(&open[..3]);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::dense::dot;

    #[test]
    fn reproduces_a_parabola_and_spreading_is_the_adjoint() {
        let positions: Vec<f64> = (0..37).map(|i| 4.0 + 4.4 * f64::from(i).sin()).collect();
        let masses: Vec<f64> = (0..37).map(|i| f64::from(3 * i).cos()).collect();
        let coefficients: Vec<f64> = (0..12).map(|i| (f64::from(i) - 1.5).powi(2)).collect();
        let (mut spline, mut values) = (Cells::new(12), positions.clone());
        spline.set(&coefficients, 0);
        spline.evaluate(&mut values, 0.0);
        assert!(values.iter().zip(&positions).all(|(v, x)| (v - x * x - 1.0 / 3.0).abs() < 1e-13));

        let (mut moments, mut sums) = (Cells::new(12), [0.0; 12]);
        moments.spread(&positions, &masses);
        moments.take_sums(&mut sums);
        assert!((dot(&sums, &coefficients) - dot(&masses, &values)).abs() < 1e-12);
    }
}
