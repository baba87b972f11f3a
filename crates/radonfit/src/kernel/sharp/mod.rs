//! Piecewise linear losses on many points, with no system of them all.
//!
//! At the solution most points lie off their kinks, where the slope is known. Coordinate descent
//! finds which those are, but gains its last digits slowly. So the interior-point method finishes
//! on the other points alone, and the gap is then checked on all.
//!
//! Reference: Portnoy and Koenker, *The Gaussian hare and the Laplacian tortoise* (1997).

mod dual;

use faer::Mat;
use radonfit_numerics::Job;
use radonfit_numerics::dense::{column, dot, product};
use radonfit_numerics::multipole::MAX_DIM;
use radonfit_numerics::pairs::Sources;

pub use dual::Dual;

use super::method::{Kind, Shape};
use super::newton::{Base, Newton};
use super::solver::Outcome;
use crate::inputs::Sample;
use crate::model::{Function, KernelSum, Remainder};
use crate::polynomial::Basis;
use crate::{Result, Solver};

/// Below this many points, a factorisation costs no more than a few rounds of descent.
const FEWEST: usize = 700;
/// The gap that descent alone is good for, and the one at which it hands over.
const ROUGH: f64 = 1e-2;
const SETTLED: f64 = 1e-4;
/// Descent takes a round for at most this many points, and then costs about a fifth of solving without it.
const POINTS_PER_ROUND: usize = 16;
const MOST_FINISHES: usize = 6;

/// Whether this is worth trying. Multipole sums make the interior-point method quick enough.
pub fn suits(newton: Newton, job: &Job) -> bool {
    let Newton { points, penalty, settings, .. } = newton;
    let shape = Shape { len: points.len(), dim: points.dim(), outputs: 1 };
    let kind = || shape.kind(penalty, settings, job).ok();
    newton.terms.is_sharp()
        && settings.method == Solver::Auto
        && shape.len >= FEWEST.max(10 * newton.basis.len())
        && newton.terms.kinks.len() >= shape.len
        && (shape.dim > MAX_DIM || (shape.dim > 1 && kind() == Some(Kind::Dense)))
}

/// Returns nothing if the gap is not reached, or only with most of the points.
pub fn minimize(
    newton: Newton,
    dual: &mut Option<Dual>,
    gap: f64,
    job: &Job,
) -> Result<Option<Outcome>> {
    let dual = match dual {
        Some(dual) => dual,
        None => dual.insert(Dual::new(newton, job)?),
    };
    let most = newton.points.len() / POINTS_PER_ROUND;
    // The gap of the descent leaves out its constraint, so it aims lower.
    let rounds = dual.descend(newton, if gap >= ROUGH { gap / 4.0 } else { SETTLED }, most, job)?;
    let mut finish = Finish::new(newton, dual);
    if gap >= ROUGH && rounds < most {
        return Ok(Some(finish.unpolished(gap, rounds)));
    }
    let mut steps = 0;
    for _ in 0..MOST_FINISHES {
        let Some(outcome) = finish.polish(gap, job)? else { break };
        steps += outcome.steps;
        if outcome.gap <= gap {
            return Ok(Some(Outcome { steps, ..outcome }));
        }
    }
    Ok(None)
}

/// From the state of the descent to a model.
struct Finish<'a> {
    newton: Newton<'a>,
    dual: &'a Dual,
    coefficients: Vec<f64>,
    fitted: Vec<f64>,
    /// For each kink, its slope.
    multipliers: Vec<f64>,
    /// The points whose coefficients may still change.
    is_open: Vec<bool>,
}

impl<'a> Finish<'a> {
    fn new(newton: Newton<'a>, dual: &'a Dual) -> Self {
        let (Newton { terms, lam, .. }, mut is_open) = (newton, vec![false; newton.points.len()]);
        let slopes = || terms.kinks.iter().zip(&dual.slopes);
        slopes().for_each(|(own, slope)| is_open[own.point] |= slope.is_free());
        dual.basis.anchors().into_iter().for_each(|i| is_open[i] = true);
        Self {
            coefficients: dual.sums(terms).into_iter().map(|sum| -sum / (2.0 * lam)).collect(),
            fitted: dual.fitted(lam),
            multipliers: slopes().map(|(own, slope)| slope.value / own.weight).collect(),
            newton,
            dual,
            is_open,
        }
    }

    fn penalty(&self) -> f64 {
        (self.newton.lam * dot(&self.coefficients, &self.fitted)).max(0.0)
    }

    fn size(&self) -> f64 {
        self.newton.terms.total(&self.fitted).1 + self.penalty()
    }

    fn remainder(&self) -> Remainder {
        let (Newton { penalty, points, .. }, a) = (self.newton, column(&self.coefficients));
        Remainder::KernelSum(KernelSum::new(penalty.clone(), points, &a.to_owned(), 0.0))
    }

    fn outcome(&self, function: Function, gap: f64, steps: usize) -> Outcome {
        let solver = "coordinate descent, then an interior-point method".into();
        let (fitted, penalty) = (self.fitted.clone(), self.penalty());
        Outcome { function, fitted, penalty, gap, violation: 0.0, steps, solver }
    }

    /// The model that has the values of the descent.
    fn unpolished(mut self, gap: f64, rounds: usize) -> Outcome {
        let Dual { basis, images, .. } = self.dual;
        basis.balance(&mut self.coefficients);
        let polynomial = basis.correlate(column(&self.fitted))
            - product(images.transpose(), column(&self.coefficients));
        let polynomial = basis.polynomial(polynomial.as_ref());
        self.outcome(Function { polynomial, remainder: self.remainder() }, gap, rounds)
    }

    /// Opens the points that are on the wrong side of a kink, and the nearest of the others.
    fn open_more(&mut self) -> Vec<usize> {
        let kinks = self.newton.terms.kinks.iter().zip(&self.dual.slopes);
        let margins = kinks.filter(|(own, _)| !self.is_open[own.point]).map(|(own, slope)| {
            let beyond = self.fitted[own.point] - own.kink.at;
            (if slope.value >= slope.high { beyond } else { -beyond }, own.point)
        });
        let mut margins: Vec<(f64, usize)> = margins.collect();
        margins.sort_unstable_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
        let spare = 50 + self.is_open.iter().filter(|&&is_open| is_open).count() / 4;
        let wrong = margins.partition_point(|(margin, _)| *margin < 0.0);
        margins.iter().take(wrong + spare).for_each(|&(_, i)| self.is_open[i] = true);
        (0..self.is_open.len()).filter(|&i| self.is_open[i]).collect()
    }

    /// Solves exactly for the open points, unless they are too many to gain anything.
    fn polish(&mut self, gap: f64, job: &Job) -> Result<Option<Outcome>> {
        let (Newton { points, terms, penalty, settings, lam, .. }, open) =
            (self.newton, self.open_more());
        if 3 * open.len() > 2 * points.len() {
            return Ok(None);
        }
        let part =
            Sample::squared(points.select(&open), vec![1.0; open.len()], Mat::zeros(open.len(), 0));
        let basis = Basis::of(&part, penalty.null_order, settings.budget, job)?;
        if basis.len() != self.dual.basis.len() {
            return Ok(None);
        }
        // The open points take up what keeps the coefficients from being orthogonal to the polynomials.
        let moments = product(basis.at(points).transpose(), column(&self.coefficients));
        let excess = product(basis.at_points(), moments.as_ref());
        open.iter().zip(excess.col(0).iter()).for_each(|(&i, own)| self.coefficients[i] -= own);

        let of_open = |all: &[f64]| open.iter().map(|&i| all[i]).collect::<Vec<_>>();
        let values = Sources::new(points.coordinates(), points.dim()).shared_sums(
            &self.dual.radial,
            column(&self.coefficients),
            part.points.coordinates(),
            job,
        )?;
        let base = Base {
            coefficients: of_open(&self.coefficients),
            values: values.col_as_slice(0).to_vec(),
            size: self.size(),
        };
        let own_terms = terms.select(&open, points.len());
        let newton =
            Newton { points: &part.points, basis: &basis, terms: &own_terms, ..self.newton };
        let minimum = newton.minimize(of_open(&self.fitted), Some(&base), gap / 4.0, job)?;

        for (&i, pull) in open.iter().zip(&minimum.answer.pull) {
            self.coefficients[i] = pull / (2.0 * lam);
        }
        let kinks = terms.kinks.iter().zip(&mut self.multipliers);
        let of_open_kinks = kinks.filter(|(own, _)| self.is_open[own.point]);
        of_open_kinks.zip(minimum.multipliers).for_each(|((_, old), new)| *old = new);
        let polynomial = minimum.answer.model.function.polynomial;
        let function = Function { polynomial, remainder: self.remainder() };
        self.fitted = function.values(points, job)?;
        let pull: Vec<f64> = self.coefficients.iter().map(|a| 2.0 * lam * a).collect();
        let reached = terms.slack(&self.fitted, &pull, &self.multipliers) / self.size();
        // If the open points' own gap was missed, more of them would not help.
        let has_failed = !(reached <= gap || minimum.gap <= gap);
        Ok((!has_failed).then(|| self.outcome(function, reached, minimum.steps)))
    }
}
