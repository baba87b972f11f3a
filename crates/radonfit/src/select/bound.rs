//! The lam at which the seminorm, or the loss, reaches a given value.

use std::f64::consts::PI;

use radonfit_numerics::Job;

use crate::solver::{Solved, Solver};
use crate::{ConvexLoss, Loss, Result};

const MOST_FITS: usize = 30;
/// The search gives up this factor away from where the model is nearly its polynomial.
const REACH: [f64; 2] = [1e-13, 1e8];

/// The mean loss of normal noise with this standard deviation.
pub fn expected_loss(loss: &Loss, deviation: f64) -> f64 {
    const STEP: f64 = 1e-3;
    let kinks = loss.kinks(0.0);
    let at = |z: f64| {
        let value: f64 = kinks.iter().filter_map(|kink| kink.value(deviation * z)).sum();
        value * (-z * z / 2.0).exp() * STEP / (2.0 * PI).sqrt()
    };
    (-9000..9000).map(|i| at((f64::from(i) + 0.5) * STEP)).sum()
}

/// Searches from `start` for a solution whose `ratio` to its bound is just below 1. The ratio rises
/// with lam if `rises`, and otherwise falls. Returns the nearest solution below the bound if there
/// is one, and its ratio.
pub fn reach_bound(
    solver: &mut dyn Solver,
    start: f64,
    rises: bool,
    closeness: f64,
    ratio: impl Fn(&Solved) -> f64,
    job: &Job,
) -> Result<(Solved, f64)> {
    let first = solver.first_lam(job)?;
    let [lowest, highest] = REACH.map(|factor| (first * factor).ln());
    let sign = if rises { 1.0 } else { -1.0 };
    // Pairs of ln lam and a miss that rises with it: the last two, and the nearest on each side.
    let (mut earlier, mut bracket): (Option<(f64, f64)>, _) = (None, [None, None]);
    let (mut at, mut stride) = (start.ln().clamp(lowest, highest), -2.0 * solver.step().ln());
    let mut kept: Option<(Solved, f64)> = None;
    for _ in 0..MOST_FITS {
        let solved = solver.solve(at.exp(), job)?;
        let (reached, converged) = (ratio(&solved), solved.report.converged);
        let rank = |ratio: f64| (ratio > 1.0, (ratio - 1.0).abs());
        if kept
            .as_ref()
            .is_none_or(|(_, best)| rank(reached) < rank(*best) && (converged || *best > 1.0))
        {
            kept = Some((solved, reached));
        }
        let miss = sign * (reached.max(1e-30).ln() + closeness / 2.0);
        if miss.abs() <= closeness / 2.0 {
            break;
        }
        bracket[usize::from(miss > 0.0)] = Some(at);
        let secant = earlier.map(|(before, missed)| at - miss * (at - before) / (miss - missed));
        let is_slow = earlier.is_some_and(|(_, missed)| miss.abs() > 0.7 * missed.abs());
        earlier = Some((at, miss));
        let next = match bracket {
            [Some(low), Some(high)] => secant
                .filter(|&next| low < next && next < high && !is_slow)
                .unwrap_or((low + high) / 2.0),
            // Less smoothing would only fail worse.
            [None, _] if !converged => break,
            _ => {
                let wanted = secant
                    .map(|next| 1.2 * (at - next) * miss.signum())
                    .filter(|&length| length > 0.0);
                stride *= 1.5;
                (at - miss.signum() * wanted.unwrap_or(stride).min(stride)).clamp(lowest, highest)
            }
        };
        if (next - at).abs() < closeness / 100.0 {
            break;
        }
        at = next;
    }
    Ok(kept.expect("the first solution is kept"))
}
