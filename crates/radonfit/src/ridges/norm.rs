//! The penalty's part of the dual, with its derivatives.

use faer::Mat;
use radonfit_numerics::dense::{chunks, dot, row_blocks};
use radonfit_numerics::elementary::powers;
use radonfit_numerics::{Job, Stopped};

use super::dictionary::Dictionary;

/// Directions that one task handles.
const BLOCK: usize = 64;

/// The term `(c/q) Σ measure · |g/c|^q` at one pull.
pub struct Norm<'a> {
    pub dictionary: &'a Dictionary,
    pub g: Mat<f64>,
    pub c: f64,
    pub q: f64,
    pub job: Job,
}

impl Norm<'_> {
    /// With `z = (g + length · change) / c`, the sums of `measure · |z|^(q−2)` times `z · change`
    /// and times `change²`.
    pub fn sums(&self, change: &Mat<f64>, length: f64, c: f64) -> Result<[f64; 2], Stopped> {
        let parts = self.job.map(chunks(self.g.ncols(), BLOCK), |block| {
            let (mut sums, mut z, mut weighted) = ([0.0; 2], Vec::new(), Vec::new());
            for j in block {
                let change = change.col_as_slice(j);
                z.clear();
                z.extend(
                    self.g
                        .col_as_slice(j)
                        .iter()
                        .zip(change)
                        .map(|(g, change)| (g + length * change) * c.recip()),
                );
                weighted.clone_from(&z);
                powers(&mut weighted, self.q - 2.0);
                weighted
                    .iter_mut()
                    .zip(change.iter().zip(&self.dictionary.axis.widths))
                    .for_each(|(power, (change, m))| *power *= change * m);
                let share = self.dictionary.sphere.weights[j];
                sums = [
                    sums[0] + share * dot(&weighted, &z),
                    sums[1] + share * dot(&weighted, change),
                ];
            }
            sums
        })?;
        Ok(parts.into_iter().fold([0.0; 2], |total, part| [total[0] + part[0], total[1] + part[1]]))
    }

    /// `ln Σ measure · |g|^q`, which may be far beyond the range of the sum itself.
    pub fn ln_size(&self) -> Result<f64, Stopped> {
        let largest = self.g.norm_max().max(1e-200);
        Ok((self.sums(&self.g, 0.0, largest)?[0] / largest).max(1e-300).ln()
            + self.q * largest.ln())
    }

    /// The second derivative by each entry of `g`.
    pub fn curvatures(&self) -> Result<Mat<f64>, Stopped> {
        let mut curvatures = self.g.clone();
        self.job.for_each(
            row_blocks(curvatures.as_mut().transpose_mut(), BLOCK),
            |(directions, block)| {
                for (j, column) in directions.zip(block.transpose_mut().col_iter_mut()) {
                    let factor = self.dictionary.sphere.weights[j] * (self.q - 1.0) / self.c;
                    let column =
                        column.try_as_col_major_mut().expect("contiguous columns").as_slice_mut();
                    column.iter_mut().for_each(|g| *g *= self.c.recip());
                    powers(column, self.q - 2.0);
                    column
                        .iter_mut()
                        .zip(&self.dictionary.axis.widths)
                        .for_each(|(power, width)| *power *= width * factor);
                }
            },
        )?;
        Ok(curvatures)
    }
}
