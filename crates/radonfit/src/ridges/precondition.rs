//! Approximate inverses of the dual's Hessian, `1/2w + Σ curvature · ridge ridgeᵀ`.
//!
//! Usually a few hundred ridges, drawn where the curvature is large, stand for all. A model with
//! many degrees of freedom would need too many; if its curvature is fairly even, the kernel of
//! `p = 2` stands for them instead.

use faer::{Mat, MatMut};
use radonfit_numerics::Job;
use radonfit_numerics::cholesky::Cholesky;
use radonfit_numerics::dense::{add_product, add_scaled, chunks, column, dot, product, row_blocks};
use radonfit_numerics::multipole::MAX_DIM;

use super::dictionary::Dictionary;
use super::sphere::draw;
use super::squares::Squares;
use crate::kernel::{Problem, RoughInverse};
use crate::solver::Settings;
use crate::{Error, Result, Solver};

const MOST_RIDGES: usize = 1536;
/// Up to this exponent the curvature is even enough for the kernel.
const EVEN_EXPONENT: f64 = 4.5;
const ROWS: usize = 512;

pub struct Preconditioner {
    settings: Settings,
    inverse: Option<Inverse>,
    /// The products since it was made, and the number that would have paid for another.
    products: usize,
    price: f64,
    /// Estimates of the smoother's trace, and of the mean of the inverse's diagonal.
    pub freedom: f64,
    pub stiffness: f64,
}

enum Inverse {
    /// The ridges times `√2w`, less their polynomials, and the factor of `shift + ridgesᵀ ridges`.
    Ridges {
        ridges: Mat<f64>,
        factor: Cholesky<f64>,
        shift: f64,
    },
    Kernel {
        inverse: Box<RoughInverse>,
        scale: f64,
    },
}

impl Preconditioner {
    pub fn new(settings: Settings) -> Self {
        Self { settings, inverse: None, products: 0, price: 0.0, freedom: 0.0, stiffness: 1.0 }
    }

    pub fn discard(&mut self) {
        self.inverse = None;
    }

    /// Makes a new inverse once the old one has cost as much in products.
    pub fn refresh(
        &mut self,
        dictionary: &Dictionary,
        curvatures: &Mat<f64>,
        q: f64,
        squares: &Squares,
        job: &Job,
    ) -> Result<()> {
        let len = dictionary.points.len();
        let per_product =
            200.0 * (dictionary.directions() * (len + 10 * dictionary.axis.splines)) as f64;
        if self.inverse.is_some() && self.products as f64 * per_product < self.price {
            return Ok(());
        }
        let most = MOST_RIDGES.min(100_000_000 / len).max(32);
        let dim = dictionary.points.dim();
        // The kernel's solver is dense or sparse, whichever is faster.
        let sparse_price =
            len as f64 * if dim <= MAX_DIM { 2e5 } else { 1e6 + 20.0 * (len * dim) as f64 };
        let kernel_price = ((len as f64).powi(2) * (len as f64 / 4.0 + 100.0)).min(sparse_price);
        let mut kernel_serves = q <= EVEN_EXPONENT && dim > 1;
        loop {
            self.discard();
            let wanted = 4.0 * self.freedom + 64.0;
            let count = (wanted as usize).min(most);
            self.price = wanted * (len as f64 * (wanted + 300.0) + wanted * wanted / 3.0);
            if kernel_serves && (kernel_price < self.price || wanted > 1.5 * most as f64) {
                self.inverse = self.kernel(dictionary, curvatures, squares, job)?;
                kernel_serves = self.inverse.is_some();
            }
            let is_kernel = self.inverse.is_some();
            if is_kernel {
                self.price = 4.0 * kernel_price;
            } else {
                self.inverse = Some(self.ridges(dictionary, curvatures, count, squares, job)?);
            }
            self.probe(squares, job)?;
            self.products = 0;
            // Ridges that are nearly all in use were too few.
            let has_more =
                count < most || (kernel_serves && 4.0 * self.freedom > 1.5 * most as f64);
            if is_kernel || !has_more || 2.0 * self.freedom < count as f64 || self.freedom.is_nan()
            {
                return Ok(());
            }
        }
    }

    fn probe(&mut self, squares: &Squares, job: &Job) -> Result<()> {
        let (weights, (probe, whole)) =
            (&squares.basis.weights, squares.basis.probe(self.settings.seed));
        let unsmoothed = dot(&self.apply(&probe, squares, job)?, &probe);
        let shift =
            if let Some(Inverse::Ridges { shift, .. }) = self.inverse { shift } else { 1.0 };
        self.freedom = (whole - unsmoothed * shift / 2.0).clamp(0.0, weights.len() as f64);
        self.stiffness = unsmoothed / weights.iter().map(|weight| weight.recip()).sum::<f64>();
        Ok(())
    }

    fn kernel(
        &self,
        dictionary: &Dictionary,
        curvatures: &Mat<f64>,
        squares: &Squares,
        job: &Job,
    ) -> Result<Option<Inverse>> {
        let Dictionary { axis, penalty, points, halves, .. } = dictionary;
        let (mut sum, mut total) = (0.0, 0.0);
        for (j, half) in halves.iter().enumerate() {
            for k in
                (0..axis.offsets.len()).filter(|&k| axis.offsets[k].abs() <= 0.8 * half + axis.step)
            {
                (sum, total) = (
                    sum + curvatures[(k, j)],
                    total + axis.widths[k] * dictionary.sphere.weights[j],
                );
            }
        }
        let scale = (sum / total * penalty.ln_ridge_kernel().exp()).clamp(1e-50, 1e50);
        let settings = Settings { method: Solver::Auto, is_rough: true, ..self.settings };
        let problem = Problem::new(
            points,
            squares.basis.clone(),
            Mat::zeros(points.len(), 1),
            penalty,
            settings,
            job,
        );
        match problem.and_then(|problem| problem.into_rough_inverse(0.5 / scale, &job.silent())) {
            Ok(inverse) => {
                Ok(inverse.map(|inverse| Inverse::Kernel { inverse: Box::new(inverse), scale }))
            }
            Err(Error::TooLarge { .. } | Error::PastLimit { .. }) => Ok(None),
            Err(error) => Err(error),
        }
    }

    fn ridges(
        &self,
        dictionary: &Dictionary,
        curvatures: &Mat<f64>,
        count: usize,
        squares: &Squares,
        job: &Job,
    ) -> Result<Inverse> {
        let (points, ridge) = (&dictionary.points, dictionary.penalty.ridge());
        let drawn = draw_ridges(dictionary, curvatures, count);
        let (len, count) = (points.len(), drawn.len());
        let bytes = 8.0 * (len + count) as f64 * count as f64;
        self.settings
            .budget
            .require(bytes, || format!("a sample of {count} ridges on {len} points"))?;
        let roots = squares.roots();
        let mut ridges = Mat::zeros(len, count);
        job.for_each(row_blocks(ridges.as_mut().transpose_mut(), 16), |(columns, block)| {
            let drawn = &drawn[columns];
            let units = Mat::from_fn(points.dim(), drawn.len(), |i, c| {
                dictionary.sphere.units[(i, drawn[c].0)]
            });
            let mut values = product(points.matrix(), units.as_ref());
            for (c, &(_, offset, _)) in drawn.iter().enumerate() {
                values.col_as_slice_mut(c).iter_mut().for_each(|projection| *projection -= offset);
                ridge.apply(0, dictionary.axis.step / 4.0, values.col_as_slice_mut(c));
            }
            squares.basis.detrend(values.as_mut());
            for (c, &(_, _, curvature)) in drawn.iter().enumerate() {
                let size = curvature.sqrt();
                values
                    .col_as_slice_mut(c)
                    .iter_mut()
                    .zip(&roots)
                    .for_each(|(value, root)| *value *= root * size);
            }
            block.transpose_mut().copy_from(values);
        })?;
        // Beyond this, the subtraction in `apply` would leave only rounding.
        let shift = (1e-13 * ridges.squared_norm_l2()).max(1.0);
        let assemble = |first: usize, mut panel: MatMut<'_, f64>| {
            (0..panel.ncols()).for_each(|i| panel[(i, i)] = shift);
            let width = panel.ncols();
            add_product(
                panel,
                1.0,
                ridges.get(.., first..).transpose(),
                ridges.subcols(first, width),
            );
        };
        let factor = Cholesky::new(count, assemble, job, 0.0)?.ok_or(Error::Overflow)?;
        Ok(Inverse::Ridges { ridges, factor, shift })
    }

    /// About the pull that would explain `rest`, which has no polynomial part.
    pub fn apply(&mut self, rest: &[f64], squares: &Squares, job: &Job) -> Result<Vec<f64>> {
        self.products += 1;
        let mut pull = vec![0.0; rest.len()];
        match self.inverse.as_ref().expect("an inverse is made before it is applied") {
            Inverse::Kernel { inverse, scale } => {
                add_scaled(&mut pull, scale.recip(), &inverse.apply(rest, job)?)
            }
            Inverse::Ridges { ridges, factor, shift } => {
                let job =
                    if rest.len() * ridges.ncols() < 200_000 { job.serial() } else { job.clone() };
                let roots = squares.roots();
                (0..rest.len()).for_each(|i| pull[i] = roots[i] * rest[i]);
                let mut amounts = Mat::zeros(ridges.ncols(), 1);
                job.for_each(row_blocks(amounts.as_mut(), 32), |(columns, amounts)| {
                    add_product(amounts, 1.0, ridges.get(.., columns).transpose(), column(&pull));
                })?;
                factor.solve_lower(amounts.as_mut(), &job)?;
                factor.solve_upper(amounts.as_mut(), &job)?;
                job.for_each(
                    chunks(rest.len(), ROWS).zip(pull.chunks_mut(ROWS)),
                    |(rows, pull)| {
                        let target = faer::ColMut::from_slice_mut(pull).as_mat_mut();
                        add_product(target, -1.0, ridges.get(rows.clone(), ..), amounts.as_ref());
                        pull.iter_mut()
                            .zip(&roots[rows])
                            .for_each(|(pull, root)| *pull *= root / shift);
                    },
                )?;
            }
        }
        squares.basis.balance(&mut pull);
        Ok(pull)
    }
}

/// At most about `count` ridges: each one's direction, its offset, and the curvature it stands for.
fn draw_ridges(
    dictionary: &Dictionary,
    curvatures: &Mat<f64>,
    count: usize,
) -> Vec<(usize, f64, f64)> {
    let axis = &dictionary.axis;
    // The root favours weak ridges, for the strong ones overlap.
    let scores = Mat::from_fn(curvatures.nrows(), curvatures.ncols(), |k, j| {
        let misses_the_data =
            axis.tail == 0 && axis.offsets[k].abs() > dictionary.halves[j] + axis.step;
        if misses_the_data { 0.0 } else { (curvatures[(k, j)] * axis.sizes[k]).sqrt() }
    });
    let rate = count as f64 / scores.sum().max(f64::MIN_POSITIVE);
    let (mut drawn, mut credit) = (Vec::new(), 0.5);
    for (j, middle) in dictionary.middles.iter().enumerate() {
        let chosen = draw(scores.col_as_slice(j).iter().copied(), rate, &mut credit);
        drawn.extend(
            chosen
                .into_iter()
                .map(|(k, chance)| (j, middle + axis.offsets[k], curvatures[(k, j)] / chance)),
        );
        // A steady count for each direction would draw the same offsets in all.
        credit = (credit + 0.618_033_988_749_895) % 1.0;
    }
    drawn
}
