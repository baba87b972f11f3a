//! The features in which the normal equations are formed.
//!
//! Those equations square the condition number of the kernels, so the kernels are first reduced. One
//! anchor for each polynomial term takes care of `Pᵀa = 0`. A pivoted Cholesky factor `L` of what is left
//! then orders the centres from coarse to fine, and drops those that add nothing. The coarse kernels are
//! whitened by it and taken out of the fine ones. A rough kernel needs few coarse centres, which costs little.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt_pivoting::factor as pivoted;
use faer::linalg::solvers::Solve;
use faer::linalg::triangular_solve::{
    solve_lower_triangular_in_place, solve_upper_triangular_in_place,
};
use faer::reborrow::{Reborrow, ReborrowMut};
use faer::{Mat, MatMut, MatRef, Par};
use radonfit_numerics::dense::{add_product, flatten, product, select_rows};
use radonfit_numerics::gram::Gram;
use radonfit_numerics::pairs::Sources;
use radonfit_numerics::{Job, Points};
use serde::{Deserialize, Serialize};

use crate::budget::Budget;
use crate::inputs::Sample;
use crate::model::{Function, KernelSum, Remainder};
use crate::operator::Penalty;
use crate::polynomial::Basis;
use crate::{Error, Polynomial, Result};

/// The pivots of the fine centres span this ratio, apart from the least tenth of them.
const FINE_RANGE: f64 = 3e3;

/// The raw functions are the polynomials, and the kernels of the anchors, the coarse and the fine
/// centres. The features are the polynomials, and the reduced kernels of all but the anchors.
#[derive(Clone, Serialize, Deserialize)]
pub struct Design {
    penalty: Penalty,
    centers: Vec<f64>,
    count: usize,
    /// With an output for each term.
    polynomials: Polynomial,
    /// What the polynomials and the anchors' kernels take from each other kernel; and the coarse columns of `L`.
    anchoring: Vec<f64>,
    whitening: Vec<f64>,
}

impl Design {
    /// Also returns the penalty of the reduced kernels, and a note
    /// on the polynomial. With `whole`, all centres count as coarse.
    pub fn new(
        centers: Points,
        penalty: &Penalty,
        whole: bool,
        job: &Job,
    ) -> Result<(Self, Gram, Option<String>)> {
        let len = centers.len();
        let basis = Basis::of(
            &Sample::squared(centers.clone(), vec![1.0; len], Mat::zeros(len, 0)),
            penalty.null_order,
            Budget(None),
            job,
        )?;
        let (anchors, terms) = (basis.anchors(), basis.len());
        let free: Vec<usize> =
            (0..len).filter(|j| !anchors.contains(j) && centers.dim() > 0).collect();
        let radial = penalty.radial(penalty.kernel_scale());
        let kernels = |rows: &[usize], columns: &[usize]| {
            let mut block = Mat::zeros(rows.len(), columns.len());
            if !rows.is_empty() && centers.dim() > 0 {
                Sources::new(centers.select(rows).coordinates(), centers.dim()).fill(
                    &radial,
                    0,
                    centers.select(columns).coordinates(),
                    block.as_mut(),
                );
            }
            block
        };
        let (at_free, to_anchors) =
            (select_rows(basis.at_points(), &free), kernels(&free, &anchors));
        let at_anchors = select_rows(basis.at_points(), &anchors).partial_piv_lu();
        let lagrange = at_anchors.rsolve(&at_free);
        let left_at_anchors =
            &to_anchors - product(lagrange.as_ref(), kernels(&anchors, &anchors).as_ref());
        let anchoring = faer::concat![[at_anchors.rsolve_transpose(&left_at_anchors), lagrange]];
        let mut reduced = kernels(&free, &free);
        add_product(
            reduced.as_mut(),
            -1.0,
            anchoring.as_ref(),
            faer::concat![[at_free, to_anchors]].transpose(),
        );
        let (factor, order) =
            job.abandonable((len as f64).powi(3), &std::sync::Arc::new(reduced), |matrix, _| {
                factorise(Mat::clone(matrix))
            })??;

        let rank = order.len();
        let is_coarse = |j: &usize| {
            whole
                || factor[(*j, *j)].powi(2)
                    > FINE_RANGE * factor[(rank * 9 / 10, rank * 9 / 10)].powi(2)
        };
        let coarse = (0..rank).take_while(is_coarse).count().max(rank.min(16));
        let mut roots = Mat::zeros(terms + rank, rank);
        (0..coarse).for_each(|j| roots[(terms + j, j)] = 1.0);
        (coarse..rank)
            .for_each(|j| roots.get_mut(terms + j.., j).copy_from(factor.get(j..rank, j)));
        let mut seminorm = Gram::zeros(terms + rank);
        seminorm.add(roots.as_ref(), job)?;
        let kept: Vec<usize> = anchors.into_iter().chain(order.iter().map(|&j| free[j])).collect();
        let design = Self {
            penalty: penalty.clone(),
            centers: centers.select(&kept).coordinates().into(),
            count: kept.len(),
            polynomials: basis.polynomial(Mat::identity(terms, terms).as_ref()),
            anchoring: flatten(select_rows(anchoring.as_ref(), &order).as_ref()),
            whitening: flatten(factor.get(..rank, ..coarse)),
        };
        Ok((design, seminorm, basis.note()))
    }

    pub fn terms(&self) -> usize {
        self.polynomials.outputs()
    }

    /// The number of centres, which is that of the features.
    pub fn len(&self) -> usize {
        self.count
    }

    pub fn sources(&self) -> Sources {
        Sources::new(&self.centers, self.polynomials.dim().max(1))
    }

    /// Sets a column of `block` to the raw functions at each point.
    pub fn fill(&self, sources: &Sources, points: &Points, block: MatMut<'_, f64>) {
        let (mut polynomials, mut kernels) = block.split_at_row_mut(self.terms());
        polynomials.copy_from(self.polynomials.evaluate(points.matrix()).transpose());
        match points.dim() {
            0 => kernels.fill(0.0),
            _ => sources.fill(
                &self.penalty.radial(self.penalty.kernel_scale()),
                0,
                points.coordinates(),
                kernels,
            ),
        }
    }

    /// `anchoring`, and the triangle and the rest of `whitening`.
    fn matrices(&self) -> [MatRef<'_, f64>; 3] {
        let rank = self.count - self.terms();
        let whitening = MatRef::from_column_major_slice(
            &self.whitening,
            rank,
            self.whitening.len() / rank.max(1),
        );
        let (triangle, below) = whitening.split_at_row(whitening.ncols());
        [MatRef::from_column_major_slice(&self.anchoring, rank, 2 * self.terms()), triangle, below]
    }

    /// Turns each column of raw functions into features, which start at the row [`Self::terms`].
    pub fn reduce(&self, block: MatMut<'_, f64>) {
        let ([anchoring, triangle, below], terms) = (self.matrices(), self.terms());
        let (head, mut rest) = block.split_at_row_mut(2 * terms);
        add_product(rest.rb_mut(), -1.0, anchoring, head.rb());
        let (mut coarse, fine) = rest.split_at_row_mut(triangle.nrows());
        solve_lower_triangular_in_place(triangle, coarse.rb_mut(), Par::Seq);
        add_product(fine, -1.0, below, coarse.rb());
        let (polynomials, mut anchors) = head.split_at_row_mut(terms);
        anchors.copy_from(polynomials);
    }

    /// The transpose of that: from coefficients on the features to those on the raw functions.
    pub fn expand(&self, coefficients: MatRef<'_, f64>) -> Mat<f64> {
        let ([anchoring, triangle, below], terms) = (self.matrices(), self.terms());
        let mut raw = faer::concat![
            [coefficients.get(..terms, ..)],
            [Mat::<f64>::zeros(terms, coefficients.ncols())],
            [coefficients.get(terms.., ..)]
        ];
        let (head, mut rest) = raw.as_mut().split_at_row_mut(2 * terms);
        let (mut coarse, fine) = rest.rb_mut().split_at_row_mut(triangle.nrows());
        add_product(coarse.rb_mut(), -1.0, below.transpose(), fine.rb());
        solve_upper_triangular_in_place(triangle.transpose(), coarse, Par::Seq);
        add_product(head, -1.0, anchoring.transpose(), rest.rb());
        raw
    }

    pub fn function(&self, coefficients: MatRef<'_, f64>) -> Function {
        let (raw, terms) = (self.expand(coefficients), self.terms());
        let remainder = match Points::new(self.count, self.polynomials.dim(), self.centers.clone())
            .filter(|_| self.count > terms)
        {
            Some(centers) => Remainder::KernelSum(KernelSum::new(
                self.penalty.clone(),
                &centers,
                &raw.get(terms.., ..).to_owned(),
                1e-8,
            )),
            None => Remainder::Zero,
        };
        Function { polynomial: self.polynomials.combined(raw.get(..terms, ..)), remainder }
    }
}

/// The pivoted factor, and the rows that it took in order until only rounding was left.
fn factorise(mut matrix: Mat<f64>) -> Result<(Mat<f64>, Vec<usize>)> {
    let len = matrix.nrows();
    (0..len).for_each(|j| matrix[(j, j)] = matrix[(j, j)].max(0.0));
    if len == 0 || matrix.diagonal().column_vector().norm_max() == 0.0 {
        return Ok((matrix, Vec::new()));
    }
    let (mut order, mut inverse) = (vec![0usize; len], vec![0; len]);
    let mut scratch = MemBuffer::new(pivoted::cholesky_in_place_scratch::<usize, f64>(
        len,
        Par::Seq,
        Default::default(),
    ));
    let outcome = pivoted::cholesky_in_place(
        matrix.as_mut(),
        &mut order,
        &mut inverse,
        Par::Seq,
        MemStack::new(&mut scratch),
        Default::default(),
    );
    let rank = outcome.map_err(|_| Error::Overflow)?.0.rank;
    order.truncate(rank);
    Ok((matrix, order))
}
