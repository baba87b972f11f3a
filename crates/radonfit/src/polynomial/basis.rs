//! The polynomials that the data determine, as a basis that is orthonormal for their weights.
//!
//! First the affine hull of the points is found, so that nothing varies across a line or plane
//! in which they lie. Then combinations that vanish on the points are dropped, which leaves the
//! polynomial of least norm.

use std::ops::Range;
use std::sync::Arc;

use faer::{ColMut, Mat, MatMut, MatRef};
use radonfit_numerics::dense::{
    add_product, chunks, column, flatten, product, row_blocks, select_rows,
};
use radonfit_numerics::{Job, Points};
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

use super::hull::{hull, whitening};
use super::{BLOCK, MAX_TERMS, Polynomial, monomials, term_count};
use crate::budget::Budget;
use crate::error::check_limit;
use crate::inputs::Sample;
use crate::{Error, Result};

/// A combination of monomials that is smaller on the points than this share is taken to vanish, as
/// a circle does on which they lie.
const VANISHING: f64 = 1e-7;

#[derive(Clone)]
pub struct Basis {
    /// The coordinates and the degree, with no outputs.
    frame: Polynomial,
    /// Turns coefficients in this basis into those of monomials.
    to_monomials: Mat<f64>,
    /// A row for each point and a column for each polynomial.
    pub values: Arc<Mat<f64>>,
    pub weights: Vec<f64>,
    /// The least spread that was kept, as a share of the largest.
    pub thinnest: f64,
}

impl Basis {
    /// The basis of the polynomials on a sample whose degree is below `order`.
    pub fn of(sample: &Sample, order: usize, budget: Budget, job: &Job) -> Result<Self> {
        let (points, weights) = (sample.points.clone(), sample.weights.clone());
        // All but the work on the square matrices is done in blocks, which can be interrupted.
        let terms = term_count(points.dim(), order);
        let operations = if terms > 500.0 { Self::operations(points.len(), terms) } else { 0.0 };
        job.abandonable(operations, &(points, weights), move |(points, weights), job| {
            Self::new(points, weights, order, budget, job)
        })?
    }

    /// About how many operations it takes to find or factorise a basis.
    pub fn operations(len: usize, terms: f64) -> f64 {
        10.0 * len as f64 * terms * terms.min(len as f64)
    }

    fn new(
        points: &Points,
        weights: &[f64],
        order: usize,
        budget: Budget,
        job: &Job,
    ) -> Result<Self> {
        let (center, axes, thinnest) = match order {
            0 | 1 => (vec![0.0; points.dim()], Mat::zeros(points.dim(), 0), 1.0),
            _ => hull(points, weights, job)?,
        };
        let rank = axes.ncols();
        let terms = term_count(rank, order);
        let what = "the number of polynomial terms";
        check_limit(what, terms, MAX_TERMS, "use a lower order")?;
        let len = points.len();
        budget.require(8.0 * terms * (2 * len + 4 * len.min(BLOCK)) as f64, || {
            format!("{terms} polynomial terms on {len} points")
        })?;
        let axes = flatten(axes.as_ref());
        let frame = Polynomial {
            center,
            axes,
            rank,
            order,
            outputs: 0,
            coefficients: Vec::new(),
            warping: None,
        };
        let weighted = |rows: Range<usize>| {
            let design = frame.design(points.matrix().get(rows.clone(), ..));
            Mat::from_fn(rows.len(), design.ncols(), |i, j| {
                weights[rows.start + i].sqrt() * design[(i, j)]
            })
        };
        let terms = terms as usize;
        // Constant and white coordinates are orthogonal already.
        let root = weights.iter().sum::<f64>().sqrt();
        let to_monomials = match order {
            ..=2 => Mat::<f64>::identity(terms, terms) / root,
            _ => whitening(len, terms, weighted, VANISHING, job)?.0,
        };
        let mut values = Mat::zeros(len, to_monomials.ncols());
        job.for_each(row_blocks(values.as_mut(), BLOCK), |(rows, mut values)| {
            let design = frame.design(points.matrix().get(rows, ..));
            values.copy_from(if order <= 2 {
                design / root
            } else {
                product(design.as_ref(), to_monomials.as_ref())
            });
        })?;
        Ok(Self { frame, to_monomials, values: values.into(), weights: weights.to_vec(), thinnest })
    }

    pub fn len(&self) -> usize {
        self.values.ncols()
    }

    pub fn at_points(&self) -> MatRef<'_, f64> {
        Mat::as_ref(&self.values)
    }

    /// The polynomials at other points.
    pub fn at(&self, points: &Points) -> Mat<f64> {
        product(self.frame.design(points.matrix()).as_ref(), self.to_monomials.as_ref())
    }

    /// The same polynomials with the points in another order.
    pub fn reordered(&self, order: &[usize]) -> Self {
        Self {
            frame: self.frame.clone(),
            to_monomials: self.to_monomials.clone(),
            values: select_rows(self.at_points(), order).into(),
            weights: order.iter().map(|&i| self.weights[i]).collect(),
            thinnest: self.thinnest,
        }
    }

    /// The same polynomials, orthonormal for other positive weights.
    pub fn reweighted(&self, weights: Vec<f64>) -> Self {
        let mut basis = Self { weights, ..self.clone() };
        let values = Arc::make_mut(&mut basis.values);
        // Gram–Schmidt, twice. faer's QR would drop a term that only light points determine.
        for j in (0..self.len()).flat_map(|j| [j; 2]) {
            let weighted =
                Mat::from_fn(self.values.nrows(), 1, |i, _| basis.weights[i] * values[(i, j)]);
            let overlaps = product(values.subcols(0, j).transpose(), weighted.as_ref());
            for matrix in [&mut *values, &mut basis.to_monomials] {
                let (earlier, rest) = matrix.as_mut().split_at_col_mut(j);
                add_product(rest.subcols_mut(0, 1), -1.0, earlier.as_ref(), overlaps.as_ref());
            }
            let square = weighted_square(values.col_as_slice(j), &basis.weights);
            for matrix in [&mut *values, &mut basis.to_monomials] {
                matrix
                    .col_as_slice_mut(j)
                    .iter_mut()
                    .for_each(|entry| *entry *= square.sqrt().recip());
            }
        }
        basis
    }

    /// The weighted sum of the squares of values at the points.
    pub fn square(&self, values: &[f64]) -> f64 {
        weighted_square(values, &self.weights)
    }

    /// Subtracts from `pull` what keeps it from being orthogonal to the polynomials, in
    /// proportion to the weights. Returns its inner products with them before.
    pub fn balance(&self, pull: &mut [f64]) -> Mat<f64> {
        let products = product(self.values.transpose(), column(pull));
        let excess = product(self.at_points(), products.as_ref());
        (0..pull.len()).for_each(|i| pull[i] -= self.weights[i] * excess[(i, 0)]);
        products
    }

    /// One point for each term, whose Lagrange polynomials stay small at the other points.
    pub fn anchors(&self) -> Vec<usize> {
        let (len, terms) = self.values.shape();
        let weighted =
            Mat::from_fn(len, terms, |i, j| self.weights[i].sqrt() * self.values[(i, j)]);
        weighted.transpose().col_piv_qr().P().arrays().0[..terms].to_vec()
    }

    /// The polynomials' variables at the points, and each monomial as the list of its factors.
    pub fn variables(&self, points: &Points) -> (Points, Vec<Vec<usize>>) {
        let (white, mut variables) =
            (self.frame.white(points.matrix()), Points::zeros(points.len(), self.frame.rank));
        for i in 0..points.len() {
            variables
                .point_mut(i)
                .iter_mut()
                .enumerate()
                .for_each(|(j, variable)| *variable = white[(i, j)]);
        }
        (variables, monomials(self.frame.rank, self.frame.order))
    }

    /// Random values of weighted square 1 at each point, less their polynomial, and the weighted
    /// square that is left. A quadratic form in them estimates a trace.
    pub fn probe(&self, seed: u64) -> (Vec<f64>, f64) {
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        let mut probe: Vec<f64> =
            self.weights.iter().map(|w| if rng.random() { 1.0 } else { -1.0 } / w.sqrt()).collect();
        self.detrend(ColMut::from_slice_mut(&mut probe).as_mat_mut());
        let square = self.square(&probe);
        (probe, square)
    }

    /// The weighted inner products of each polynomial with each column.
    pub fn correlate(&self, columns: MatRef<'_, f64>) -> Mat<f64> {
        self.correlate_rows(columns, 0..columns.nrows())
    }

    /// The part of those that some of the rows contribute.
    pub fn correlate_rows(&self, columns: MatRef<'_, f64>, part: Range<usize>) -> Mat<f64> {
        let mut products = Mat::zeros(self.len(), columns.ncols());
        // In blocks that stay in the cache.
        for rows in chunks(part.len(), BLOCK) {
            let rows = part.start + rows.start..part.start + rows.end;
            let mut weighted = columns.get(rows.clone(), ..).to_owned();
            for k in 0..weighted.ncols() {
                weighted
                    .col_as_slice_mut(k)
                    .iter_mut()
                    .zip(&self.weights[rows.clone()])
                    .for_each(|(value, weight)| *value *= weight);
            }
            add_product(
                products.as_mut(),
                1.0,
                self.values.get(rows, ..).transpose(),
                weighted.as_ref(),
            );
        }
        products
    }

    /// Subtracts from each column its least-squares polynomial, and returns the coefficients.
    pub fn detrend(&self, mut columns: MatMut<'_, f64>) -> Mat<f64> {
        let mut total = Mat::zeros(self.len(), columns.ncols());
        // The second pass removes what rounding left, which matters when little else is left.
        for _ in 0..2 {
            let coefficients = self.correlate(columns.as_ref());
            add_product(columns.as_mut(), -1.0, self.at_points(), coefficients.as_ref());
            total += coefficients;
        }
        total
    }

    /// Each point's influence on the least-squares polynomial at that point, from 0 to 1.
    pub fn leverages(&self) -> Vec<f64> {
        let mut leverages = vec![0.0; self.weights.len()];
        for polynomial in 0..self.len() {
            for (i, value) in self.values.col_as_slice(polynomial).iter().enumerate() {
                leverages[i] += self.weights[i] * value * value;
            }
        }
        leverages
    }

    /// The polynomial with a column of these coefficients for each output.
    pub fn polynomial(&self, coefficients: MatRef<'_, f64>) -> Polynomial {
        let monomial = product(self.to_monomials.as_ref(), coefficients);
        let (outputs, coefficients) = (monomial.ncols(), flatten(monomial.as_ref()));
        Polynomial { outputs, coefficients, ..self.frame.clone() }
    }

    /// The weighted mean of the points, if the degree is at least 1.
    pub fn center(&self) -> &[f64] {
        &self.frame.center
    }

    /// Turns an affine basis so that its terms follow the principal axes of the points.
    /// Returns those axes as orthonormal columns, and the standard deviation along each.
    pub fn turn_to_principal_axes(&mut self, job: &Job) -> Result<(Mat<f64>, Vec<f64>)> {
        if self.frame.rank == 0 {
            return Ok((self.frame.axes().to_owned(), Vec::new()));
        }
        let operations = Self::operations(self.frame.dim(), self.frame.rank as f64);
        let svd =
            job.abandonable(operations, &self.frame.axes().to_owned(), |axes, _| axes.thin_svd())?;
        let svd = svd.map_err(|_| Error::Overflow)?;
        job.for_each(
            row_blocks(Arc::make_mut(&mut self.values).get_mut(.., 1..), BLOCK),
            |(_, mut block)| {
                let turned = product(block.as_ref(), svd.V());
                block.copy_from(turned);
            },
        )?;
        self.frame.axes = flatten(product(self.frame.axes(), svd.V()).as_ref());
        Ok((
            svd.U().to_owned(),
            svd.S().column_vector().iter().map(|value| value.recip()).collect(),
        ))
    }

    /// Says which terms the data left undetermined, if any.
    pub fn note(&self) -> Option<String> {
        let (kept, all) = (self.len(), term_count(self.frame.dim(), self.frame.order));
        ((kept as f64) < all).then(|| {
            format!(
                "The data determine {kept} of the {all} polynomial terms (there are few points, or \
                 columns depend on each other, as categories do); the rest were dropped."
            )
        })
    }
}

fn weighted_square(values: &[f64], weights: &[f64]) -> f64 {
    values.iter().zip(weights).map(|(value, weight)| weight * value * value).sum()
}
