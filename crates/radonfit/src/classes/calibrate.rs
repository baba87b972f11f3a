//! From scores to log-odds: one factor for all classes, and a shift for each.
//!
//! Reference: Platt, *Probabilistic outputs for support vector machines* (1999).

use radonfit_numerics::Stopped;
use radonfit_numerics::lbfgs::{Objective, minimize};

use crate::Loss;
use crate::inputs::{Prepared, Scaling};
use crate::solver::Held;

/// The standard deviations of the priors on the logarithm of the factor, and on each shift.
const PRIORS: [f64; 2] = [1.5, 3.0];

/// Appends the probability of every class. A single log-odds is the second of two classes'.
pub fn probabilities(log_odds: &[f64], out: &mut Vec<f64>) {
    let (start, all) = (out.len(), if let [only] = log_odds { &[0.0, *only] } else { log_odds });
    let largest = all.iter().copied().fold(f64::MIN, f64::max);
    out.extend(all.iter().map(|odds| (odds - largest).exp()));
    let total: f64 = out[start..].iter().sum();
    out[start..].iter_mut().for_each(|probability| *probability /= total);
}

/// Rows with their classes, their weights and a model's scores.
pub struct Scores {
    /// Row after row, in units in which they are roughly log-odds already.
    scores: Vec<f64>,
    classes: Vec<usize>,
    weights: Vec<f64>,
    /// Leads from those units to the sample's.
    units: Vec<Scaling>,
}

impl Scores {
    pub fn new(prepared: &Prepared, loss: &Loss, held: &Held) -> Self {
        let (rows, outputs) = (&prepared.distinct_rows, prepared.targets.len());
        let (middle, gain) = match loss {
            Loss::Squared => (0.5, 6.0),
            _ => (0.0, 1.0),
        };
        let unit = |target: &Scaling| Scaling {
            center: gain * (target.center - middle),
            unit: gain * target.unit,
        };
        let mut own = Self {
            scores: Vec::new(),
            classes: Vec::new(),
            weights: Vec::new(),
            units: prepared.targets.iter().map(unit).collect(),
        };
        for (row, place) in held.rows(rows) {
            own.scores.extend(
                (0..outputs).map(|k| {
                    own.units[k].center + own.units[k].unit * held.predictions[(place, k)]
                }),
            );
            let indicated = (0..outputs).position(|k| rows.values[(row, k)] == 1.0);
            own.classes.push(if outputs == 1 {
                usize::from(indicated.is_some())
            } else {
                indicated.unwrap_or(0)
            });
            own.weights.push(rows.weights[row]);
        }
        own
    }

    /// The parameters that make these rows most probable.
    pub fn calibration(&mut self) -> Result<Vec<f64>, Stopped> {
        let mut parameters = vec![0.0; self.units.len() + 1];
        minimize(self, &mut parameters, 100, 0.0)?;
        Ok(parameters)
    }

    /// For each target, what leads from the sample's units to calibrated log-odds.
    pub fn scalings(&self, calibration: &[f64]) -> Vec<Scaling> {
        let factor = calibration[0].exp();
        let scaling = |(own, shift): (&Scaling, &f64)| Scaling {
            center: factor * own.center + shift,
            unit: factor * own.unit,
        };
        self.units.iter().zip(&calibration[1..]).map(scaling).collect()
    }

    /// Calls `visit` with each row and its probabilities.
    fn visit(&self, calibration: &[f64], mut visit: impl FnMut(usize, &[f64])) {
        let (factor, mut log_odds, mut shares) = (calibration[0].exp(), Vec::new(), Vec::new());
        for (row, scores) in self.scores.chunks(self.units.len()).enumerate() {
            log_odds.clear();
            log_odds.extend(
                scores.iter().zip(&calibration[1..]).map(|(score, shift)| factor * score + shift),
            );
            shares.clear();
            probabilities(&log_odds, &mut shares);
            visit(row, &shares);
        }
    }

    /// The mean log loss, and the share of the weight whose class is the most probable one.
    pub fn log_loss_and_accuracy(&self, calibration: &[f64]) -> [f64; 2] {
        let (total, mut sums) = (self.weights.iter().sum::<f64>(), [0.0; 2]);
        self.visit(calibration, |row, shares| {
            let own = shares[self.classes[row]];
            sums[0] -= self.weights[row] * own.max(f64::MIN_POSITIVE).ln();
            sums[1] += self.weights[row] * f64::from(shares.iter().all(|&share| share <= own));
        });
        sums.map(|sum| sum / total)
    }

    /// The log loss of the best constant.
    pub fn entropy(&self) -> f64 {
        let (total, mut shares) =
            (self.weights.iter().sum::<f64>(), vec![0.0; self.units.len() + 1]);
        self.classes
            .iter()
            .zip(&self.weights)
            .for_each(|(&class, weight)| shares[class] += weight / total);
        shares.into_iter().filter(|&share| share > 0.0).map(|share| -share * share.ln()).sum()
    }
}

impl Objective for Scores {
    fn evaluate(&mut self, x: &[f64], gradient: &mut [f64]) -> Result<f64, Stopped> {
        let (outputs, factor, mut cost) = (self.units.len(), x[0].exp(), 0.0);
        for (index, gradient) in gradient.iter_mut().enumerate() {
            *gradient = x[index] / PRIORS[index.min(1)].powi(2);
            cost += x[index] * *gradient / 2.0;
        }
        // So many rows cannot show that a class is surer than this.
        let doubt = 1.0 / (self.classes.len() + 2) as f64;
        self.visit(x, |row, shares| {
            for (class, share) in shares.iter().enumerate() {
                let wanted = f64::from(class == self.classes[row]) * (1.0 - doubt)
                    + doubt / shares.len() as f64;
                cost -= self.weights[row] * wanted * share.max(f64::MIN_POSITIVE).ln();
                if let Some(k) = (class + outputs).checked_sub(shares.len()) {
                    let excess = self.weights[row] * (share - wanted);
                    gradient[0] += excess * factor * self.scores[row * outputs + k];
                    gradient[1 + k] += excess;
                }
            }
        });
        Ok(cost)
    }

    fn precondition(&self, vector: &mut [f64]) {
        vector.iter_mut().for_each(|entry| *entry *= 20.0 / self.classes.len() as f64);
    }
}
