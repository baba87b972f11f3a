//! The iterative solver: conjugate gradients among the coefficients with `Pᵀa = 0`.
//!
//! The kernel matrix is never stored. Products with it are multipole sums in up to 3 dimensions,
//! and direct sums above that. A sparse approximate inverse keeps the steps few; and since it
//! smooths almost as the kernel does, it also validates lam with no kernel sums at all.

mod gradients;
mod precondition;
mod products;
mod validate;

use std::sync::{Arc, Mutex, PoisonError};

use radonfit_numerics::multipole::{MAX_DIM, Multipole};
use radonfit_numerics::radial::Radial;
use radonfit_numerics::sparse_inverse::{LocalSystems, Pattern, SparseInverse};
use radonfit_numerics::{Job, Points};

pub use precondition::Preconditioner;
pub use validate::HeldOut;

use super::problem::Problem;
use crate::Result;
use crate::error::check_limit;
use crate::operator::Penalty;
use crate::polynomial::Basis;
use crate::solver::Settings;

/// Beyond this many polynomial terms, the local systems would be as large as a direct solve.
const MOST_TERMS: usize = 400;
/// The cost of direct sums grows as the square of the points.
const MOST_FOR_DIRECT_SUMS: usize = 250_000;

/// The parts of the system that do not depend on lam.
pub struct System {
    radial: Radial,
    pattern: Pattern,
    settings: Settings,
    /// The last sparse inverse, and the part of lam that is inside it.
    inverse: Mutex<Option<(f64, Arc<SparseInverse>)>>,
}

/// The earlier points that it takes to screen one from the rest, among `len`.
fn neighbours(penalty: &Penalty, len: usize, dim: usize, terms: usize) -> usize {
    let smoothness = penalty.smoothness().clamp(1.0, 3.0);
    // Where products cost more, so may the inverse. Direct sums cost more with every point.
    let screen = match dim {
        1 => 8.0 * smoothness,
        2 => 14.0 * smoothness,
        MAX_DIM => 52.0 + 12.0 * smoothness,
        _ => (1.5 * smoothness * (len as f64).sqrt()).min(110.0),
    };
    screen as usize + terms
}

/// Fails unless there is room to solve on `len` points.
pub fn require_memory(
    len: usize,
    dim: usize,
    outputs: usize,
    penalty: &Penalty,
    terms: usize,
    settings: Settings,
) -> Result<()> {
    let what = "the number of polynomial terms of the iterative solver";
    check_limit(what, terms as f64, MOST_TERMS, "use a lower order")?;
    if dim > MAX_DIM {
        let what = "the number of points, with more than 3 features,";
        check_limit(what, len as f64, MOST_FOR_DIRECT_SUMS, "use the solver centers, or p = 1")?;
    }
    let vectors = 8.0 * len as f64 * (12 * outputs + 4 * dim + 3 * terms + 12) as f64;
    let bytes = SparseInverse::bytes(len, neighbours(penalty, len, dim, terms))
        + vectors
        + Multipole::bytes(len);
    settings.budget.require(bytes, || format!("the iterative solver on {len} points"))
}

impl System {
    /// The system, and the order of the points that it needs.
    pub fn new(
        points: &Points,
        basis: &Basis,
        penalty: &Penalty,
        settings: Settings,
        job: &Job,
    ) -> Result<(Self, Vec<usize>)> {
        let count = neighbours(penalty, points.len(), points.dim(), basis.len());
        let count = if settings.is_rough { count.min(16 + basis.len()) } else { count };
        let (order, pattern) = Pattern::new(points, &basis.anchors(), count, job)?;
        Ok((
            Self {
                radial: penalty.radial(penalty.kernel_scale()),
                pattern,
                settings,
                inverse: Mutex::default(),
            },
            order,
        ))
    }

    /// About the rounding error of a sum over this many points, for coefficients of size 1. It is
    /// added to the diagonal, so that the system stays positive and what it swamps is left alone.
    fn shift(&self, len: usize) -> f64 {
        0.3 * f64::EPSILON
            * self.radial.value(3.0).abs().max(self.radial.value(0.0)).max(1.0)
            * (len as f64).sqrt()
    }

    /// A sparse inverse with a ridge that suits `lam`, and that ridge. A little of lam inside it
    /// keeps close pairs from ruining it, and smooth kernels need more; much would spoil the screening.
    fn inverse(&self, problem: &Problem, lam: f64, job: &Job) -> Result<(f64, Arc<SparseInverse>)> {
        let share = if problem.penalty.operator.growth() > 3.0 { 3e-2 } else { 1e-3 };
        let mut cached = self.inverse.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = cached
            .take()
            .filter(|(inside, _)| (share / 20.0 * lam..=share * 20.0 * lam).contains(inside))
        {
            return Ok(cached.insert(known).clone());
        }
        let (basis, inside) = (&problem.basis, share * lam);
        let least = self.shift(basis.weights.len());
        let ridges: Vec<f64> = basis.weights.iter().map(|weight| inside / weight + least).collect();
        let (variables, monomials) = basis.variables(&problem.points);
        let systems = LocalSystems {
            radial: &self.radial,
            points: &problem.points,
            ridges: &ridges,
            variables: &variables,
            monomials: &monomials,
            anchors: basis.len(),
        };
        Ok(cached.insert((inside, Arc::new(systems.factorise(self.pattern.clone(), job)?))).clone())
    }
}
