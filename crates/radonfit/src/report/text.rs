//! A report as people read it.

use std::fmt;

use super::{Importance, Report};

/// Shows a number to four significant digits.
pub struct Rounded(pub f64);

impl fmt::Display for Rounded {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let value: f64 = format!("{:.3e}", self.0).parse().unwrap_or(self.0);
        if value == 0.0 || (1e-3..1e7).contains(&value.abs()) {
            write!(f, "{value}")
        } else {
            write!(f, "{value:e}")
        }
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut line = |label: &str, text: String| writeln!(f, "{label:<20}{text}");
        let details = [
            self.parity.map(|parity| parity.to_string()),
            self.length.map(|length| format!("length {}", Rounded(length))),
            self.centers.map(|centers| format!("approximated on {centers} centers")),
            self.neurons.map(|neurons| format!("{neurons} neurons")),
            self.pruned_from.map(|all| format!("pruned from {all}")),
            self.directions.map(|directions| format!("{directions} directions")),
            self.degrees_of_freedom.map(|freedom| format!("{freedom:.1} degrees of freedom")),
        ];
        let details: String =
            details.into_iter().flatten().map(|detail| format!(", {detail}")).collect();
        line("model", format!("p = {}, {}{details}", self.p, self.operator))?;
        line(
            "data",
            format!("{} rows, {} features, scale {}", self.rows, self.features, self.scale),
        )?;
        line("loss", self.loss.clone())?;
        let origin = match self.lam_rule.as_str() {
            rule if rule.contains(':') => format!(", from {rule}"),
            _ if self.lam_curve.is_empty() => String::new(),
            _ => ", chosen by validation".into(),
        };
        line("lam", format!("{}{origin}", Rounded(self.lam)))?;
        let (measure, baseline) = match self.loss.as_str() {
            _ if !self.classes.is_empty() => ("log loss", "a constant's log loss"),
            "squared" => ("RMSE", "standard deviation"),
            _ => ("loss", "a constant's mean loss"),
        };
        for (k, target) in self.targets.iter().enumerate() {
            let of = |values: &[f64]| values.get(k).copied().map(Rounded);
            if let (Some(spread), Some(error)) = (of(&self.spread), of(&self.training_error)) {
                line("target", format!("{target:?}, {baseline} {spread}"))?;
                line(&format!("training {measure}"), error.to_string())?;
            }
            if let (Some(error), Some(method)) = (of(&self.validation_error), &self.validation) {
                line(&format!("validation {measure}"), format!("{error} ({method})"))?;
            }
        }
        if !self.classes.is_empty() {
            let accuracy = self
                .validation_accuracy
                .map(|share| format!(", {:.1}% right in validation", 100.0 * share));
            line("classes", format!("{}{}", self.classes.len(), accuracy.unwrap_or_default()))?;
        }
        let mut ranked: Vec<&Importance> =
            self.importance.iter().filter(|own| own.share >= 0.005).collect();
        ranked.sort_by(|a, b| b.share.total_cmp(&a.share));
        if self.importance.len() > 1 && !ranked.is_empty() {
            let shares: Vec<String> = ranked
                .iter()
                .take(8)
                .map(|own| format!("{:?} {:.0}%", own.column, 100.0 * own.share))
                .collect();
            line("importance", shares.join(", "))?;
        }
        if let Some(error) = self.sampling_error {
            line("sampling error", format!("about {}", Rounded(error)))?;
        }
        line("objective", Rounded(self.objective).to_string())?;
        let accuracy = match (self.gap, self.certified) {
            (Some(gap), _) if self.pruned_from.is_some() => {
                format!("not the minimiser, gap {}", Rounded(gap))
            }
            (Some(gap), true) => format!("proven gap {}", Rounded(gap)),
            (Some(gap), false) => format!("estimated gap {}", Rounded(gap)),
            (None, _) => format!("residual {}", Rounded(self.residual.unwrap_or(f64::NAN))),
        };
        let outcome = if self.converged { "converged" } else { "NOT CONVERGED" };
        line("solver", format!("{}, {outcome}, {accuracy}, {:.3} s", self.solver, self.seconds))
    }
}
