//! Coordinate descent on the dual of a piecewise linear loss, a block of kinks at a time.
//!
//! Each kink has a slope between its two. With `s` their sums at the points, the coefficients are
//! `−s / (2 lam)`, and the dual is a quadratic in `s` under `Pᵀs = 0`. That constraint is met by an
//! augmented Lagrangian, whose multipliers are the polynomial.
//!
//! Reference: Joachims, *Making large-scale SVM learning practical* (1999).

use faer::Mat;
use radonfit_numerics::Job;
use radonfit_numerics::boxed::{Bounded, descend};
use radonfit_numerics::dense::{add_product, column, dot, product, select_rows};
use radonfit_numerics::pairs::Sources;
use radonfit_numerics::radial::Radial;

use crate::Result;
use crate::kernel::newton::Newton;
use crate::kernel::projection::Projection;
use crate::loss::Terms;
use crate::polynomial::Basis;

const BLOCK: usize = 256;
/// The sweeps over a block end when one gains this share of the first, or after this many.
const SWEEPS: (f64, usize) = (1e-3, 30);

/// The state of the descent, which serves as the start for another lam.
pub struct Dual {
    pub radial: Radial,
    /// Orthonormal for equal weights; and the kernel matrix times it.
    pub basis: Basis,
    pub images: Mat<f64>,
    projection: Projection,
    /// The weight of the constraint's square.
    rho: f64,
    diagonal: Vec<f64>,
    /// For each kink, its slope times its weight.
    pub slopes: Vec<Bounded>,
    /// The projected kernel matrix times `s`.
    image: Mat<f64>,
    polynomial: Mat<f64>,
}

impl Dual {
    pub fn new(newton: Newton, job: &Job) -> Result<Self> {
        let Newton { points, penalty, terms, .. } = newton;
        let (len, radial) = (points.len(), penalty.radial(penalty.kernel_scale()));
        let basis = newton.basis.reweighted(vec![1.0; len]);
        let (p, at_zero) = (basis.at_points(), radial.value(0.0));
        let images = match basis.len() {
            0 => Mat::zeros(len, 0),
            _ => Sources::new(points.coordinates(), points.dim()).shared_sums(
                &radial,
                p,
                points.coordinates(),
                job,
            )?,
        };
        // The constraint then adds about a third to the diagonal.
        let removed: f64 = (0..basis.len()).map(|j| p.col(j).transpose() * images.col(j)).sum();
        let rho = 0.3 * (len as f64 * at_zero - removed) / basis.len().max(1) as f64;
        let projection = Projection::new(p, images.clone(), rho);
        let entry = |i| at_zero - projection.left.row(i) * projection.right.row(i).transpose();
        let slopes = terms.kinks.iter().map(|own| Bounded {
            value: 0.0,
            low: own.weight * own.kink.left,
            high: own.weight * own.kink.right,
        });
        Ok(Self {
            diagonal: (0..len).map(entry).collect(),
            slopes: slopes.collect(),
            image: Mat::zeros(len, 1),
            polynomial: Mat::zeros(basis.len(), 1),
            radial,
            basis,
            images,
            projection,
            rho,
        })
    }

    /// `s`.
    pub fn sums(&self, terms: &Terms) -> Vec<f64> {
        let mut sums = vec![0.0; self.diagonal.len()];
        terms
            .kinks
            .iter()
            .zip(&self.slopes)
            .for_each(|(own, slope)| sums[own.point] += slope.value);
        sums
    }

    /// The values of `f` at the points.
    pub fn fitted(&self, lam: f64) -> Vec<f64> {
        let trend = product(self.basis.at_points(), self.polynomial.as_ref());
        (0..trend.nrows()).map(|i| trend[(i, 0)] - self.image[(i, 0)] / (2.0 * lam)).collect()
    }

    /// Descends until the gap is about `goal`, or for `most` rounds. Returns the rounds taken.
    pub fn descend(&mut self, newton: Newton, goal: f64, most: usize, job: &Job) -> Result<usize> {
        let (Newton { terms, lam, .. }, mut block) = (newton, Vec::new());
        for round in 0..most {
            let (fitted, sums) = (self.fitted(lam), self.sums(terms));
            let pull: Vec<f64> = sums.iter().map(|sum| -sum).collect();
            let beyond: Vec<f64> =
                terms.kinks.iter().map(|own| fitted[own.point] - own.kink.at).collect();
            let slack = |(own, &gap): (&Bounded, &f64)| {
                gap * (if gap > 0.0 { own.high } else { own.low } - own.value)
            };
            let slack: f64 = self.slopes.iter().zip(&beyond).map(slack).sum();
            if slack <= goal * (terms.total(&fitted).1 + (dot(&pull, &fitted) / 2.0).max(0.0)) {
                return Ok(round);
            }
            job.advance(0.5 / most as f64);
            block = self.choose(newton, &beyond, &block);
            self.improve(newton, &block, &beyond, job)?;
            let moments = self.basis.correlate(column(&self.sums(terms)));
            self.polynomial -= moments * (self.rho / (2.0 * lam));
        }
        Ok(most)
    }

    /// The kinks that would gain most. Free ones stay, lest two blocks undo each other.
    fn choose(&self, newton: Newton, beyond: &[f64], last: &[usize]) -> Vec<usize> {
        let gain = |k: usize| {
            let curvature = self.diagonal[newton.terms.kinks[k].point] / (2.0 * newton.lam);
            (-self.slopes[k].step(beyond[k], curvature).1, k)
        };
        let order = |a: &(f64, usize), b: &(f64, usize)| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1));
        let mut ranked: Vec<_> = (0..beyond.len()).map(gain).collect();
        let mut kept: Vec<_> =
            last.iter().filter(|&&k| self.slopes[k].is_free()).map(|&k| ranked[k]).collect();
        kept.sort_unstable_by(order);
        kept.iter().take(BLOCK * 3 / 4).for_each(|&(_, k)| ranked[k].0 = f64::NEG_INFINITY);
        ranked.select_nth_unstable_by(BLOCK, order);
        ranked[..BLOCK].iter().map(|&(_, k)| k).collect()
    }

    fn improve(
        &mut self,
        newton: Newton,
        block: &[usize],
        beyond: &[f64],
        job: &Job,
    ) -> Result<()> {
        let (Newton { points, terms, lam, .. }, Projection { left, right }) =
            (newton, &self.projection);
        let places: Vec<usize> = block.iter().map(|&k| terms.kinks[k].point).collect();
        let (own, across) = (points.select(&places), select_rows(right.as_ref(), &places));
        let mut hessian =
            Sources::new(own.coordinates(), own.dim()).among(&self.radial, own.coordinates());
        let down = select_rows(left.as_ref(), &places);
        add_product(hessian.as_mut(), -1.0, down.as_ref(), across.transpose());
        let mut slopes: Vec<Bounded> = block.iter().map(|&k| self.slopes[k]).collect();
        let mut downhill: Vec<f64> = block.iter().map(|&k| 2.0 * lam * beyond[k]).collect();
        descend(&hessian, &mut slopes, &mut downhill, SWEEPS.0, SWEEPS.1);

        let change = |(&k, new): (&usize, Bounded)| {
            new.value - std::mem::replace(&mut self.slopes[k], new).value
        };
        let changes: Vec<f64> = block.iter().zip(slopes).map(change).collect();
        let moved: Vec<usize> = (0..BLOCK).filter(|&i| changes[i] != 0.0).collect();
        if !moved.is_empty() {
            let sources = Sources::new(own.select(&moved).coordinates(), own.dim());
            let amounts = select_rows(column(&changes), &moved);
            self.image +=
                sources.shared_sums(&self.radial, amounts.as_ref(), points.coordinates(), job)?;
            let low_rank = product(across.transpose(), column(&changes));
            add_product(self.image.as_mut(), -1.0, left.as_ref(), low_rank.as_ref());
        }
        Ok(job.check()?)
    }
}
