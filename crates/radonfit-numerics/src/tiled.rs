//! Cholesky factorisation of a matrix of up to a few hundred rows, in tiles that stay in registers.
//!
//! At that size [`crate::cholesky`] spends half its time on calls and copies.

use faer::MatRef;
use pulp::Simd;

use crate::dense::chunks;
use crate::simd::F64;

/// The rows and the columns of a tile.
const ROWS: usize = 8;
const COLUMNS: usize = 4;

/// One column of a band of rows.
type Piece = [f64; ROWS];

/// The factor `L`, band after band. Each band has its columns up to the end of its diagonal.
pub struct Tiled {
    pieces: Vec<Piece>,
    /// The inverses of the diagonal's entries.
    inverses: Vec<f64>,
}

fn start_of(band: usize) -> usize {
    ROWS * band * (band + 1) / 2
}

/// The columns of a band of `matrix`, with zeros where it ends.
#[inline(always)]
fn pack(matrix: MatRef<'_, f64>, band: usize, columns: usize, pieces: &mut Vec<Piece>) {
    for j in 0..columns {
        let column = (j < matrix.ncols()).then(|| matrix.col(j).try_as_col_major()).flatten();
        let rest = column.map_or(&[][..], |own| &own.as_slice()[ROWS * band..]);
        let padded = || std::array::from_fn(|i| *rest.get(i).unwrap_or(&0.0));
        pieces.push(rest.first_chunk().copied().unwrap_or_else(padded));
    }
}

/// Subtracts `rows · columnsᵀ` from a tile, whose columns are those from `offset` in their band.
#[inline(always)]
fn subtract<S: Simd>(
    simd: S,
    tile: &mut [Piece; COLUMNS],
    rows: &[Piece],
    columns: &[Piece],
    offset: usize,
) {
    for (row, column) in rows.iter().zip(columns) {
        for j in 0..COLUMNS {
            let factor = F64::splat(simd, column[offset % ROWS / COLUMNS * COLUMNS + j]);
            subtract_multiple(simd, &mut tile[j], row, factor);
        }
    }
}

#[inline(always)]
fn subtract_multiple<S: Simd>(simd: S, target: &mut Piece, source: &Piece, factor: F64<S>) {
    let (target, source) = (S::as_mut_simd_f64s(target).0, S::as_simd_f64s(source).0);
    for i in 0..ROWS / S::F64_LANES {
        target[i] = simd.negate_mul_add_e_f64s(source[i], factor.1, target[i]);
    }
}

impl Tiled {
    /// Factorises `matrix − left · rightᵀ`, unless rounding leaves that not positive definite.
    /// All three have contiguous columns.
    pub fn new(
        matrix: MatRef<'_, f64>,
        left: MatRef<'_, f64>,
        right: MatRef<'_, f64>,
    ) -> Option<Self> {
        let (size, rank) = left.shape();
        let bands = size.div_ceil(ROWS);
        let mut pieces = Vec::with_capacity(start_of(bands));
        let [mut lefts, mut rights] = [0; 2].map(|_| Vec::with_capacity(bands * rank));
        let mut inverses = vec![0.0; ROWS * bands];
        vectorized!(|simd| {
            for band in 0..bands {
                pack(matrix, band, ROWS * (band + 1), &mut pieces);
                pack(left, band, rank, &mut lefts);
                pack(right, band, rank, &mut rights);
            }
            for i in size..ROWS * bands {
                pieces[start_of(bands - 1) + i][i % ROWS] = 1.0;
            }
            for first in (0..ROWS * bands).step_by(COLUMNS) {
                let (top, offset) = (first / ROWS, first % ROWS);
                let (mut triangle, inverses) =
                    ([[0.0; COLUMNS]; COLUMNS], &mut inverses[first..first + COLUMNS]);
                for band in top..bands {
                    let (own, above) = (start_of(band), start_of(top));
                    let mut tile = *pieces[own + first..].first_chunk()?;
                    let low_rank = (&lefts[band * rank..][..rank], &rights[top * rank..]);
                    subtract(simd, &mut tile, low_rank.0, low_rank.1, offset);
                    subtract(simd, &mut tile, &pieces[own..own + first], &pieces[above..], offset);
                    if band == top {
                        pieces[own + first..][..COLUMNS].copy_from_slice(&tile);
                        triangle = factorise_corner(&pieces[own + first..], offset, inverses)?;
                    }
                    for j in 0..COLUMNS {
                        let mut column = tile[j];
                        for k in 0..j {
                            let factor = F64::splat(simd, triangle[j][k]);
                            subtract_multiple(simd, &mut column, &tile[k], factor);
                        }
                        for i in 0..ROWS {
                            tile[j][i] = column[i] * inverses[j];
                        }
                    }
                    pieces[own + first..][..COLUMNS].copy_from_slice(&tile);
                }
            }
            Some(())
        })?;
        Some(Self { pieces, inverses })
    }

    /// Replaces `values` by `(L Lᵀ)⁻¹` times them.
    pub fn solve(&self, values: &mut [f64]) {
        let mut x = values.to_vec();
        x.resize(self.inverses.len(), 0.0);
        vectorized!(|simd| {
            for (band, rows) in chunks(x.len(), ROWS).enumerate() {
                let (pieces, mut rest) = (&self.pieces[start_of(band)..], [0.0; ROWS]);
                rest.copy_from_slice(&x[rows.clone()]);
                for k in 0..rows.end {
                    if k >= rows.start {
                        x[k] = rest[k % ROWS] * self.inverses[k];
                    }
                    subtract_multiple(simd, &mut rest, &pieces[k], F64::splat(simd, x[k]));
                }
            }
            for k in (0..x.len()).rev() {
                // Entries above the diagonal are not part of the factor.
                let (band, corner) = (k / ROWS, &self.pieces[start_of(k / ROWS) + k]);
                let mut sums = [0.0; ROWS];
                for (later, known) in x.as_chunks::<ROWS>().0.iter().enumerate().skip(band + 1) {
                    let piece = &self.pieces[start_of(later) + k];
                    for i in 0..ROWS {
                        sums[i] += piece[i] * known[i];
                    }
                }
                let near: f64 = (k % ROWS + 1..ROWS).map(|i| corner[i] * x[band * ROWS + i]).sum();
                x[k] = (x[k] - sums.iter().sum::<f64>() - near) * self.inverses[k];
            }
        });
        values.copy_from_slice(&x[..values.len()]);
    }
}

/// The factor of the square of a tile that starts at row `offset`, with its diagonal inverted apart.
#[inline(always)]
fn factorise_corner(
    tile: &[Piece],
    offset: usize,
    inverses: &mut [f64],
) -> Option<[[f64; COLUMNS]; COLUMNS]> {
    let mut factor = [[0.0; COLUMNS]; COLUMNS];
    for i in 0..COLUMNS {
        for j in 0..=i {
            let mut entry = tile[j][offset + i];
            for k in 0..j {
                entry -= factor[i][k] * factor[j][k];
            }
            if j < i {
                factor[i][j] = entry * inverses[j];
            } else {
                inverses[i] = Some(entry.sqrt().recip()).filter(|own| own.is_normal())?;
            }
        }
    }
    Some(factor)
}

#[cfg(test)]
mod tests {
    use faer::Mat;
    use rand::{RngExt, SeedableRng, rngs::ChaCha8Rng};

    use super::*;
    use crate::dense::{column, flatten};

    #[test]
    fn it_solves_at_every_size_around_the_edges_of_a_tile() {
        let mut rng = ChaCha8Rng::seed_from_u64(3);
        for size in (1..=19).chain([150]) {
            let mut random = |width| Mat::from_fn(size, width, |_, _| rng.random_range(-1.0..1.0));
            let (root, low, truth) = (random(size), random(size % 3), random(1));
            let definite = &root * root.transpose() + Mat::<f64>::identity(size, size);
            let matrix = &definite + &low * low.transpose();
            let mut values = flatten((&definite * &truth).as_ref());
            Tiled::new(matrix.as_ref(), low.as_ref(), low.as_ref()).unwrap().solve(&mut values);
            assert!((column(&values) - &truth).norm_max() < 1e-12, "size {size}");
            assert!(Tiled::new((-matrix).as_ref(), low.as_ref(), low.as_ref()).is_none());
        }
    }
}
