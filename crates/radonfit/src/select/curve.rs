//! Searches a validation curve for its best lam.

use crate::Result;

/// One value of lam and how it fared.
#[derive(Clone, Copy, Debug)]
pub struct Trial {
    pub lam: f64,
    /// The mean validation loss, or infinity if the fit failed.
    pub error: f64,
    /// The share of the model's freedom that was used: 0 is the polynomial, 1 interpolates.
    pub freedom: f64,
}

/// The trial with the least error; of equals, the smoothest.
pub fn best(trials: &[Trial]) -> Option<Trial> {
    let order = |a: &Trial, b: &Trial| a.error.total_cmp(&b.error).then(b.lam.total_cmp(&a.lam));
    trials.iter().copied().min_by(order)
}

/// Tries lam by factors of `step` in both directions from `start`, as far as a better error is
/// possible. `points` is the number that the freedom is a share of.
pub fn scan(
    start: f64,
    step: f64,
    points: usize,
    attempt: &mut impl FnMut(f64) -> Result<Trial>,
) -> Result<Vec<Trial>> {
    let mut trials = vec![attempt(start)?];
    for factor in [step.recip(), step] {
        let mut last = trials[0];
        let mut gain = 0.0;
        while (1e-100..1e100).contains(&last.lam) {
            let least = best(&trials).map_or(last.error, |trial| trial.error);
            let done = if factor < 1.0 {
                // A plateau of heavy smoothing may hide a better fit, so only bad overfits stop it.
                let overfits = last.error > 1.3 * least && last.freedom > 0.3;
                !last.error.is_finite() || overfits || (last.freedom > 0.99 && gain < 1e-3)
            } else {
                let is_polynomial = last.freedom * (points as f64) < 0.02;
                last.error.is_finite() && (last.error > 4.0 * least || is_polynomial)
            };
            if done || least == 0.0 {
                break;
            }
            let next = attempt(last.lam * factor)?;
            gain = 1.0 - next.error / last.error;
            trials.push(next);
            last = next;
        }
    }
    Ok(trials)
}

/// Goes downhill from a good `start` by factors of `step`, until the error rises or levels out.
pub fn descend(
    start: f64,
    step: f64,
    attempt: &mut impl FnMut(f64) -> Result<Trial>,
) -> Result<Vec<Trial>> {
    const MOST_STEPS: usize = 16;
    let mut trials = vec![attempt(start)?];
    for factor in [step, step.recip()] {
        let mut last = trials[0];
        for _ in 0..MOST_STEPS {
            let next = attempt(last.lam * factor)?;
            trials.push(next);
            let is_escaping = factor > 1.0 && last.error.is_infinite();
            if !(next.error < 0.9999 * last.error || is_escaping)
                || (next.freedom > 0.99 && next.error > 0.998 * last.error)
            {
                break;
            }
            last = next;
        }
        if last.lam != start {
            break;
        }
    }
    Ok(trials)
}

/// How far in `ln lam` from the middle trial the parabola through these three has its vertex.
pub fn vertex([left, middle, right]: [Trial; 3]) -> f64 {
    let relative = |t: Trial| ((t.lam / middle.lam).ln(), (t.error / middle.error).ln());
    let ((left, left_rise), (right, right_rise)) = (relative(left), relative(right));
    let curvature = (right_rise / right - left_rise / left) / (right - left);
    (right - right_rise / right / curvature) / 2.0
}

/// Adds up to `steps` trials at the vertices of parabolas in `ln lam` through the best one.
pub fn refine(
    trials: &mut Vec<Trial>,
    steps: usize,
    attempt: &mut impl FnMut(f64) -> Result<Trial>,
) -> Result<()> {
    for _ in 0..steps {
        trials.sort_by(|a, b| a.lam.total_cmp(&b.lam));
        let Some(middle) = best(trials) else { break };
        let Some(around) = trials.windows(3).find(|three| three[1].lam == middle.lam) else {
            break;
        };
        let [left, right] = [around[0], around[2]].map(|trial| (trial.lam / middle.lam).ln());
        let vertex = vertex([around[0], middle, around[2]]);
        // A wide bracket is worth a look even where the parabola promises nothing.
        let step = match vertex.abs() {
            0.03..=f64::MAX => vertex,
            0.0..0.03 if right - left > 1.5 => (if right > -left { right } else { left }) / 4.0,
            _ => break,
        };
        trials.push(attempt(middle.lam * step.exp())?);
    }
    Ok(())
}
