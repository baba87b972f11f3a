//! Parallel rays through a square image: bilinear sums along them, and profiles smeared along them.

use pulp::Simd;

use crate::cubics::nearest_cell;
use crate::simd::F64;
use crate::{Job, Stopped};

/// Neighbouring angles read nearly the same pixels, so they are done together, a strip at a time.
const ANGLES: usize = 16;
const STRIP: usize = 8;

/// The polynomial about the middle of four pixels: its value, two slopes and the twist.
#[derive(Clone, Copy)]
#[repr(align(32))]
struct Cell([f64; 4]);

/// For each angle, the sum along each of `size` rays. The image turns about the pixel `size / 2`, and
/// is 0 outside. `pixel` takes a row and a column.
pub fn turned_sums(
    pixel: impl Fn(usize, usize) -> f64,
    size: usize,
    angles: &[f64],
    job: &Job,
) -> Result<Vec<f64>, Stopped> {
    let at = |row: usize, column: usize| {
        if row < size && column < size { pixel(row, column) } else { 0.0 }
    };
    let cell = |index: usize| {
        let (row, column) = (index / (size + 2), index % (size + 2));
        let (above, left) = (row.wrapping_sub(1), column.wrapping_sub(1));
        let [a, b, c, d] = [at(above, left), at(above, column), at(row, left), at(row, column)];
        Cell([(a + b + c + d) / 4.0, (b - a + d - c) / 2.0, (c - a + d - b) / 2.0, a - b - c + d])
    };
    let cells: Vec<Cell> = (0..(size + 2).pow(2)).map(cell).collect();
    let mut sums = vec![0.0; angles.len() * size];
    job.for_each(angles.chunks(ANGLES).zip(sums.chunks_mut(ANGLES * size)), |(angles, sums)| {
        for first in (0..size).step_by(STRIP) {
            for (angle, sums) in angles.iter().zip(sums.chunks_exact_mut(size)) {
                let (rays, wave) = (&mut sums[first..size.min(first + STRIP)], angle.sin_cos());
                rays.iter_mut()
                    .zip(first..)
                    .for_each(|(ray, index)| *ray = index as f64 - (size / 2) as f64);
                vectorized!(|simd| F64::map(
                    simd,
                    rays,
                    #[inline(always)]
                    |ray| march(&cells, size, wave, ray)
                ));
            }
        }
    })?;
    Ok(sums)
}

#[inline(always)]
fn march<S: Simd>(cells: &[Cell], size: usize, (sin, cos): (f64, f64), ray: F64<S>) -> F64<S> {
    let (center, last) = ((size / 2) as f64, cells.len() - 1);
    let (x, y) = (ray * cos + (center + 0.5), ray * -sin + (center + 0.5));
    let (mut sum, mut along) = (ray.constant(0.0), ray.constant(-center));
    for _ in 0..size {
        let (column, dx) = nearest_cell(along.mul_add(ray.constant(sin), x), size + 1);
        let (row, dy) = nearest_cell(along.mul_add(ray.constant(cos), y), size + 1);
        let key = (row - crate::cubics::ROUNDER).mul_add(ray.constant((size + 2) as f64), column);
        let [value, by_x, by_y, twist] = key.gather(
            #[inline(always)]
            |key| &cells[(key.to_bits() as u32 as usize).min(last)].0,
        );
        sum = sum + twist.mul_add(dx, by_y).mul_add(dy, by_x.mul_add(dx, value));
        along = along + 1.0;
    }
    sum
}

/// A piecewise cubic `g(t)`, laid out so that one load serves both `t` and `−t`.
pub struct MirroredProfile {
    /// The constant and the linear terms at both, and then the next two unless all are 0.
    low: Vec<Cell>,
    high: Vec<Cell>,
    /// The position among the cells of `t = 0`.
    origin: f64,
}

impl MirroredProfile {
    /// `cells` are polynomials about their middles, one apart and placed symmetrically about 0.
    /// The outer two are 0.
    pub fn new(cells: &[[f64; 4]]) -> Self {
        let terms = |k: usize| {
            cells
                .iter()
                .zip(cells.iter().rev())
                .map(|(own, other)| Cell([own[k], own[k + 1], other[k], -other[k + 1]]))
                .collect()
        };
        let is_curved = cells.iter().any(|cell| cell[2..] != [0.0; 2]);
        Self {
            low: terms(0),
            high: if is_curved { terms(2) } else { Vec::new() },
            origin: (cells.len() - 1) as f64 / 2.0,
        }
    }

    /// Adds `g(t)` and `g(−t)` for `t = start + step · k`. Both slices hold whole groups of 8.
    pub fn add_along(&self, start: f64, step: f64, ahead: &mut [f64], behind: &mut [f64]) {
        vectorized!(|simd| {
            add_terms::<_, false>(simd, &self.low, self.origin + start, step, ahead, behind);
            if !self.high.is_empty() {
                add_terms::<_, true>(simd, &self.high, self.origin + start, step, ahead, behind);
            }
        });
    }
}

#[inline(always)]
fn add_terms<S: Simd, const HIGH: bool>(
    simd: S,
    cells: &[Cell],
    start: f64,
    step: f64,
    ahead: &mut [f64],
    behind: &mut [f64],
) {
    let (last, mut count) = (
        cells.len() - 1,
        F64(simd, S::as_simd_f64s(&[0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0]).0[0]),
    );
    for (ahead, behind) in
        S::as_mut_simd_f64s(ahead).0.iter_mut().zip(S::as_mut_simd_f64s(behind).0)
    {
        let (cell, x) =
            nearest_cell(count.mul_add(count.constant(step), count.constant(start)), last);
        let [a, b, c, d] = cell.gather(
            #[inline(always)]
            |cell| &cells[(cell.to_bits() as u32 as usize).min(last)].0,
        );
        let factor = if HIGH { x * x } else { x.constant(1.0) };
        *ahead = b.mul_add(x, a).mul_add(factor, F64(simd, *ahead)).1;
        *behind = d.mul_add(x, c).mul_add(factor, F64(simd, *behind)).1;
        count = count + S::F64_LANES as f64;
    }
}
