//! From a solution in the sample's units to a report in the user's.

use radonfit_numerics::dense::norm;

use super::{CurvePoint, Report};
use crate::inputs::Prepared;
use crate::operator::Penalty;
use crate::select::Trial;
use crate::solver::Solved;
use crate::{Choice, Lam, Loss, Options, Parity};

#[derive(Clone, Copy)]
pub struct Account<'a> {
    pub options: &'a Options,
    pub prepared: &'a Prepared,
    pub penalty: &'a Penalty,
}

impl Account<'_> {
    fn ln_lam_unit(&self) -> f64 {
        self.prepared.ln_lam_unit(self.options.p, self.penalty)
    }

    pub fn user_lam(&self, lam: f64) -> f64 {
        (lam.ln() + self.ln_lam_unit()).exp()
    }

    fn len(&self) -> f64 {
        self.prepared.sample.len() as f64
    }

    /// For each target, the loss of the rows: that of the sample's points, and what pooling took out.
    fn losses(&self, solved: &Solved) -> Vec<f64> {
        let Prepared { sample, scatter, .. } = self.prepared;
        solved.losses(sample).iter().zip(scatter).map(|(loss, scatter)| loss + scatter).collect()
    }

    /// The root of a sum over the targets, in the user's loss for each unit of the sample's weight.
    /// Roots are scaled, not squares, so that nothing overflows unless the result does.
    fn root(&self, parts: impl Iterator<Item = f64>) -> f64 {
        let targets = &self.prepared.targets;
        // Below p = 2 all targets are measured in the unit of the first.
        let unit = |k: usize| targets[if self.options.p < 2.0 { 0 } else { k }].unit;
        let roots = parts.enumerate().map(|(k, part)| part.sqrt() * unit(k));
        roots.fold(0.0, f64::hypot) * self.prepared.loss_ratio().sqrt()
    }

    /// The weighted mean loss of the rows, averaged over the targets.
    pub fn mean_loss(&self, solved: &Solved) -> f64 {
        let losses = self.losses(solved);
        self.root(losses.iter().copied()).powi(2) / self.len() / losses.len() as f64
    }

    pub fn seminorm(&self, solved: &Solved) -> f64 {
        let ln_cost =
            2.0 * self.root(solved.cost.iter().copied()).ln() + self.prepared.weight_unit.ln();
        ((ln_cost - self.ln_lam_unit()) / self.options.p).exp()
    }

    /// A mean loss of the sample's points as the report gives it, for targets of size `unit`.
    fn error(&self, mean_loss: f64, scatter: f64, unit: f64) -> f64 {
        match self.options.loss {
            Loss::Squared => unit * (mean_loss + scatter / self.len()).sqrt(),
            _ => mean_loss * unit * (unit * self.prepared.loss_ratio()),
        }
    }

    pub fn report(&self, rule: Lam, solved: &Solved, curve: &[Trial]) -> Report {
        let Prepared { sample, scatter, weight_unit, targets, inputs, .. } = self.prepared;
        let Self { options, penalty, .. } = self;
        let units: Vec<f64> = targets.iter().map(|target| target.unit).collect();
        let errors = |losses: &[f64], divisor: f64| -> Vec<f64> {
            losses
                .iter()
                .enumerate()
                .map(|(k, loss)| self.error(loss / divisor, scatter[k], units[k]))
                .collect()
        };

        let count = units.len() as f64;
        let (mean_scatter, mean_unit) =
            (scatter.iter().sum::<f64>() / count, norm(&units) / count.sqrt());
        let mut lam_curve: Vec<CurvePoint> = (curve.iter().filter(|trial| trial.error.is_finite()))
            .map(|trial| CurvePoint {
                lam: self.user_lam(trial.lam),
                error: self.error(trial.error, mean_scatter, mean_unit),
            })
            .collect();
        lam_curve.sort_by(|a, b| a.lam.total_cmp(&b.lam));

        let mut notes =
            [&self.prepared.counts[..], &self.prepared.notes, &solved.report.notes].concat();
        let lam = if let Lam::Fixed(lam) = rule { lam } else { self.user_lam(solved.lam) };
        if lam == 0.0 && solved.lam > 0.0 {
            let decades = (solved.lam.ln() + self.ln_lam_unit()) / std::f64::consts::LN_10;
            notes.push(format!("lam is about 1e{decades:.0}, which is too small to report."));
        }
        let (losses, weight) =
            solved.totals.clone().unwrap_or_else(|| (self.losses(solved), self.len()));
        let objectives = (0..units.len()).map(|k| losses[k] + solved.lam * solved.cost[k]);
        let parity = if penalty.odd { Parity::Odd } else { Parity::Even };
        let in_units = |size: Option<f64>| size.map(|size| size * units[0]);
        Report {
            p: options.p,
            operator: penalty.operator.name(options.p),
            length: penalty.operator.has_length().then_some(match options.length {
                Choice::Fixed(length) => length,
                Choice::Auto => penalty.length * inputs.unit,
            }),
            parity: (options.p < 2.0).then_some(parity),
            scale: options.scale.to_string(),
            loss: options.loss.to_string(),
            rows: self.prepared.rows,
            points: if solved.totals.is_some() { self.prepared.rows } else { sample.len() },
            features: sample.points.dim(),
            targets: self.prepared.target_names.clone(),
            lam,
            lam_rule: rule.to_string(),
            lam_curve,
            objective: (self.root(objectives) * weight_unit.sqrt()).powi(2),
            seminorm: self.seminorm(solved),
            spread: errors(&sample.losses_of_best_constant(), self.len()),
            training_error: losses
                .iter()
                .zip(&units)
                .map(|(loss, &unit)| self.error(loss / weight, 0.0, unit))
                .collect(),
            validation_error: errors(
                &solved.held.as_ref().map_or(Vec::new(), |held| held.errors(sample)),
                1.0,
            ),
            sampling_error: in_units(solved.report.sampling_error),
            sampling_tol: in_units(solved.report.sampling_tol),
            notes,
            ..solved.report.clone()
        }
    }
}
