//! The dense direct solver: `n³/3` operations, mostly in single precision, and `2n²` bytes.
//!
//! 1. **Anchors.** One point for each polynomial term is set aside. With `H` the Lagrange
//!    polynomials of the anchors at the other, free, points, `a = (z, −Hᵀz)` meets `Pᵀa = 0`, and
//!    the system for `z` is positive definite (Beatson, Light and Billings, 2001).
//! 2. **Coarse points.** A few well-spread points are eliminated in double precision. They carry
//!    the large eigenvalues, so what remains can be factorised in single precision.
//! 3. **Refinement.** Residuals in double precision, from the kernel values that prediction uses, bring
//!    the solution to full accuracy. If they do not, all is done again in double precision.

mod factor;
mod order;
mod refine;
mod sketch;
mod variance;

use std::sync::atomic::{AtomicU64, Ordering};

use faer::Mat;
use faer::linalg::solvers::Solve;
use radonfit_numerics::cholesky::{Cholesky, Real};
use radonfit_numerics::pairs::Sources;
use radonfit_numerics::radial::Radial;
use radonfit_numerics::{Job, Points};

pub use factor::Factor;
pub use order::Order;
pub use sketch::sketch;

use super::problem::{LeaveOut, Problem, Solution};
use crate::budget::Budget;
use crate::polynomial::Basis;
use crate::{Error, Result};
use factor::Precision;

/// Up to this many points, kernel values would take much of the time of each solve, so they are kept.
const MOST_STORED: usize = 800;

/// The parts of the dense system that do not depend on lam.
pub struct System {
    radial: Radial,
    sources: Sources,
    /// The kernel between all points, if they are few.
    stored: Option<Mat<f64>>,
    /// `H`: a row for each free point and a column for each anchor.
    lagrange: Mat<f64>,
    /// The kernel between every point and the anchors.
    to_anchors: Mat<f64>,
    coarse: usize,
    sampled: usize,
    budget: Budget,
    /// The bits of the least lam at which single precision is still worth trying.
    single_from: AtomicU64,
}

/// Fails unless there is room for a factor in precision `T`.
pub fn require_memory<T: Real>(
    len: usize,
    outputs: usize,
    budget: Budget,
    job: &Job,
) -> Result<()> {
    let stored = if len <= MOST_STORED { len } else { 0 };
    let columns = (len / 10).min(order::MOST_COARSE) + stored + 48 * outputs + 100;
    let bytes = Cholesky::<T>::bytes(len, job.threads()) + 8.0 * len as f64 * columns as f64;
    budget.require(bytes, || format!("the direct solver on {len} points"))
}

impl System {
    /// `points` and `basis` are already in `order`.
    pub fn new(
        radial: Radial,
        points: &Points,
        basis: &Basis,
        order: &Order,
        budget: Budget,
    ) -> Self {
        let free = points.len() - basis.len();
        let sources = Sources::new(points.coordinates(), points.dim());
        let (at_free, at_anchors) = basis.at_points().split_at_row(free);
        let lagrange = at_anchors.partial_piv_lu().rsolve(at_free);
        let mut to_anchors = Mat::zeros(points.len(), basis.len());
        sources.fill(&radial, 0, &points.coordinates()[free * points.dim()..], to_anchors.as_mut());
        let Order { coarse, sampled, .. } = *order;
        Self {
            stored: (points.len() <= MOST_STORED)
                .then(|| sources.among(&radial, points.coordinates())),
            radial,
            sources,
            lagrange,
            to_anchors,
            coarse,
            sampled,
            budget,
            single_from: 0.into(),
        }
    }

    pub fn solve(
        &self,
        problem: &Problem,
        lam: f64,
        leave_out: LeaveOut,
        job: &Job,
    ) -> Result<Solution> {
        let (len, outputs) = problem.values.shape();
        let sampled = (leave_out == LeaveOut::Some && self.sampled > 0).then_some(self.sampled);
        let share = if sampled.is_some() || leave_out == LeaveOut::None { 1.0 } else { 0.5 };
        let finish = |mut solution: Solution, factor: Factor| {
            if leave_out != LeaveOut::None {
                solution.inverse_diagonal = factor.inverse_diagonal(sampled, job, share)?;
            }
            Ok(Solution { factor: Some(factor), ..solution })
        };

        // Many targets make refinement cost more than the factorisation.
        let repays = self.coarse > 0 && 150 * outputs < len;
        if repays && lam.to_bits() >= self.single_from.load(Ordering::Relaxed) {
            if let Some(factor) = Factor::new(self, problem, lam, Precision::Single, job, share)? {
                let (solution, at_limit) = refine::refine(self, problem, &factor, lam, job)?;
                if at_limit {
                    return finish(solution, factor);
                }
            }
            self.single_from.store((10.0 * lam).next_up().to_bits(), Ordering::Relaxed);
            job.stage("solving in double precision");
        }

        let factor = self.double_factor(problem, lam, job, share)?;
        finish(refine::refine(self, problem, &factor, lam, job)?.0, factor)
    }

    /// A factor in the least precision that has one.
    pub fn rough_factor(&self, problem: &Problem, lam: f64, job: &Job) -> Result<Factor> {
        let single =
            (self.coarse > 0).then(|| Factor::new(self, problem, lam, Precision::Single, job, 0.0));
        single.transpose()?.flatten().map_or_else(|| self.double_factor(problem, lam, job, 0.0), Ok)
    }

    pub fn double_factor(
        &self,
        problem: &Problem,
        lam: f64,
        job: &Job,
        share: f64,
    ) -> Result<Factor> {
        let (len, outputs) = problem.values.shape();
        require_memory::<f64>(len, outputs, self.budget, job)?;
        // Rounding can leave the matrix indefinite. A shift cures that, and refinement undoes it.
        for shift in [0.0, 1e-14, 1e-12, 1e-10, 1e-8, 1e-6, 1e-3, 1.0] {
            if let Some(factor) =
                Factor::new(self, problem, lam, Precision::Double { shift }, job, share)?
            {
                return Ok(factor);
            }
        }
        Err(Error::Overflow)
    }

    /// The size of a typical large entry of the kernel matrix.
    fn kernel_size(&self) -> f64 {
        let count = self.to_anchors.nrows() * self.to_anchors.ncols();
        (self.to_anchors.norm_l2() / (count as f64).sqrt()).max(self.radial.value(0.0)).max(1.0)
    }
}
