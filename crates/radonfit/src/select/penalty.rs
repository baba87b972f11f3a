//! The operators and lengths that "auto" compares, and their comparison by cross-validation.

use radonfit_numerics::Job;

use super::folds::{Best, TO_CHOOSE, cross_validate};
use super::pilot::pilot;
use crate::inputs::Prepared;
use crate::operator::Penalty;
use crate::polynomial::term_count;
use crate::solver::{self, Settings};
use crate::{Choice, Error, Operator, Options, Result};

/// The share of the error by which a candidate must beat a safer one.
pub const MARGIN: f64 = 0.03;
/// A length is at most this factor from the size of the data, so that its table reaches.
const LENGTH_RANGE: f64 = 1e6;

/// What is left to choose among.
pub enum Candidates {
    /// The one that is safest without evidence comes first.
    Operators(Vec<Penalty>),
    /// One operator, at a length that suits most data.
    Lengths(Penalty),
}

impl Candidates {
    pub fn first(&self) -> &Penalty {
        match self {
            Self::Operators(all) => &all[0],
            Self::Lengths(usual) => usual,
        }
    }
}

/// `points` is the size of the sample on which the candidates will be compared.
pub fn candidates(prepared: &Prepared, options: &Options, points: usize) -> Result<Candidates> {
    if let Some(given) = &prepared.given {
        return Ok(Candidates::Operators(vec![given.clone()]));
    }
    let (sample, unit) = (&prepared.sample, prepared.inputs.unit);
    let penalty = |operator| Penalty::new(operator, options.parity, sample);
    let operators = match (&options.operator, options.length) {
        (Choice::Fixed(operator), Choice::Auto) if operator.has_length() => {
            return Ok(Candidates::Lengths(penalty(operator.clone())?));
        }
        (Choice::Fixed(operator), Choice::Fixed(length)) if operator.has_length() => {
            if !(unit / LENGTH_RANGE..=unit * LENGTH_RANGE).contains(&length) {
                let expected =
                    format!("within a factor of 1e6 of {unit:.3e}, the size of the scaled inputs");
                return Err(Error::bad_option("length", length, expected));
            }
            return Ok(Candidates::Operators(vec![
                penalty(operator.clone())?.with_length(length / unit),
            ]));
        }
        (Choice::Fixed(operator), _) => vec![operator.clone()],
        (Choice::Auto, _) if options.p < 2.0 => vec![Operator::RELU],
        (Choice::Auto, _) => splines(sample.points.dim(), points),
    };
    let suggested =
        prepared.suggested.clone().filter(|_| options.operator == Choice::Auto && options.p == 2.0);
    suggested
        .into_iter()
        .map(Ok)
        .chain(operators.into_iter().map(penalty))
        .collect::<Result<_>>()
        .map(Candidates::Operators)
}

fn splines(dim: usize, points: usize) -> Vec<Operator> {
    let mut all = match dim {
        1 => vec![Operator::CUBIC, Operator::LINEAR, Operator::QUINTIC],
        2 | 3 => vec![Operator::THIN_PLATE, Operator::LINEAR, Operator::CUBIC, Operator::QUINTIC],
        _ => vec![Operator::LINEAR, Operator::THIN_PLATE, Operator::CUBIC, Operator::QUINTIC],
    };
    // An unpenalised polynomial overfits unless there are several points for each term.
    all.retain(|operator| {
        let order = operator.null_order();
        order == 1 || term_count(dim, order) * (order * order) as f64 <= 2.0 * points as f64
    });
    all
}

/// The candidate that does best on a pilot sample.
pub fn choose(prepared: &Prepared, options: &Options, job: &Job) -> Result<Penalty> {
    let settings = Settings::new(options);
    let pilot = pilot(&prepared.sample, 600, settings.seed);
    let validate = |penalty: &Penalty| -> Result<Option<Best>> {
        job.stage("trying a sample");
        let given = prepared.given_lam(options, penalty).filter(|&lam| lam > 0.0);
        let mut solver = solver::new(&pilot, penalty, settings, given.is_none(), job)?;
        Ok(cross_validate(&mut *solver, &pilot, given, TO_CHOOSE, settings, job)?.best)
    };
    let first = match candidates(prepared, options, pilot.len())? {
        Candidates::Operators(mut all) if all.len() == 1 => return Ok(all.remove(0)),
        Candidates::Operators(mut all) => {
            let mut leader = (0, f64::INFINITY);
            for (index, penalty) in all.iter().enumerate() {
                if let Some(best) = validate(penalty)?.filter(|best| best.beats(leader.1, MARGIN)) {
                    leader = (index, best.error);
                }
            }
            return Ok(all.swap_remove(leader.0));
        }
        Candidates::Lengths(first) => first,
    };

    let Some(mut error) = validate(&first)?.map(|best| best.error) else { return Ok(first) };
    let mut leader = first.clone();
    for (factor, most) in [(0.5, 5), (2.0, 3)] {
        for _ in 0..most {
            let next = leader.with_length(leader.length * factor);
            let Some(best) = validate(&next)?.filter(|best| best.beats(error, MARGIN / 3.0)) else {
                break;
            };
            (leader, error) = (next, best.error);
        }
        if leader.length != first.length {
            break;
        }
    }
    Ok(leader)
}
