//! Which solver a problem gets.

use faer::Mat;
use radonfit_numerics::multipole::MAX_DIM;
use radonfit_numerics::{Job, Points};

use super::{dense, iterative};
use crate::operator::Penalty;
use crate::polynomial::term_count;
use crate::solver::Settings;
use crate::{Result, Solver};

/// The most points on which the direct solver stands in when the iterative one falls short.
const MOST_FOR_RESCUE: usize = 30_000;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Line,
    Dense,
    Iterative,
}

/// The number of points, their dimension, and the number of targets.
#[derive(Clone, Copy)]
pub struct Shape {
    pub len: usize,
    pub dim: usize,
    pub outputs: usize,
}

impl Shape {
    pub fn of(points: &Points, values: &Mat<f64>) -> Self {
        Self { len: points.len(), dim: points.dim(), outputs: values.ncols() }
    }

    /// The solver to try first. Fails if it has no room.
    pub fn kind(self, penalty: &Penalty, settings: Settings, job: &Job) -> Result<Kind> {
        let Self { len, dim, outputs } = self;
        if dim == 1
            && penalty.operator.whole_order() == Some(penalty.null_order)
            && settings.method != Solver::Iterative
        {
            return Ok(Kind::Line);
        }
        let terms = term_count(dim, penalty.null_order).min(len as f64) as usize;
        let dense = || {
            dense::require_memory::<f32>(len, outputs, settings.budget, job).map(|()| Kind::Dense)
        };
        let iterative = || {
            iterative::require_memory(len, dim, outputs, penalty, terms, settings)
                .map(|()| Kind::Iterative)
        };
        match settings.method {
            Solver::Direct => dense(),
            // Only samples are solved exactly, and those are small.
            Solver::Centers => Ok(Kind::Dense),
            Solver::Iterative => iterative(),
            Solver::Auto if len <= self.crossover(penalty) => {
                dense().or_else(|refusal| iterative().map_err(|_| refusal))
            }
            Solver::Auto => iterative().or_else(|refusal| dense().map_err(|_| refusal)),
        }
    }

    /// The number of points above which iterating is faster.
    fn crossover(self, penalty: &Penalty) -> usize {
        let is_smooth = penalty.smoothness() > 2.5;
        let single = match (self.dim, is_smooth) {
            (1 | 2, false) => 2000.0,
            (MAX_DIM, false) => 4000.0,
            (..=MAX_DIM, true) if penalty.operator.growth() <= 3.0 => 6000.0,
            (..=MAX_DIM, true) => 15_000.0,
            (_, false) => 12_000.0,
            (_, true) => 30_000.0,
        };
        // Each target takes multipole sums of its own, but shares a factorisation.
        (single * if self.dim <= MAX_DIM { (self.outputs as f64).sqrt() } else { 1.0 }) as usize
    }

    /// Whether the direct solver may take over from an iterative one that fell short.
    pub fn can_be_rescued(self, settings: Settings, job: &Job) -> bool {
        settings.method == Solver::Auto
            && self.len <= MOST_FOR_RESCUE
            && dense::require_memory::<f64>(self.len, self.outputs, settings.budget, job).is_ok()
    }
}
