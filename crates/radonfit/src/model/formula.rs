//! A network as a formula that people can read.

use std::fmt::Write;

use super::{Model, Remainder};
use crate::{Classes, Loss};

const DIGITS: usize = 6;

impl Model {
    /// At `p = 1`, the model as text, in the names and units of the user's columns: a line `hK = …` for
    /// each neuron, largest first, and then the sum for each target.
    pub fn formula(&self) -> Option<String> {
        let (Remainder::Network(network), Some(neurons)) = (&self.0.remainder, self.neurons())
        else {
            return None;
        };
        let features: Vec<String> = self.feature_names().iter().map(|name| quoted(name)).collect();
        let scalings = self.feature_scalings();
        // A column far from the origin is written as a deviation, so that rounding does no harm.
        let origin: Vec<f64> = scalings
            .iter()
            .map(|s| {
                if s.center.abs() > 100.0 * s.unit / self.0.inputs.unit {
                    rounded(s.center)
                } else {
                    0.0
                }
            })
            .collect();
        let variable = |(name, origin): (String, &f64)| {
            if *origin == 0.0 { name } else { format!("({name}{})", term(-origin, "", false)) }
        };
        let variables: Vec<String> = features.into_iter().zip(&origin).map(variable).collect();
        let affine = |constant: f64, slopes: &[f64]| {
            let largest = slopes
                .iter()
                .zip(&scalings)
                .map(|(slope, s)| (slope * s.unit).abs())
                .fold(0.0, f64::max);
            let terms = (0..slopes.len())
                .filter(|&j| (slopes[j] * scalings[j].unit).abs() > 1e-9 * largest);
            term(constant, "", true)
                + &terms.map(|j| term(slopes[j], &variables[j], false)).collect::<String>()
        };

        let (mut text, dim, targets) = (
            String::new(),
            variables.len(),
            self.classes().map_or(self.outputs(), Classes::scored),
        );
        let activation = network.penalty.operator.name(1.0);
        for (k, offset) in neurons.offsets.iter().enumerate() {
            let direction = &neurons.directions[k * dim..][..dim];
            let constant = radonfit_numerics::dense::dot(direction, &origin) - offset;
            let _ = writeln!(text, "h{} = {activation}({})", k + 1, affine(constant, direction));
        }
        let polynomial = self.polynomial();
        let (constants, slopes) =
            (polynomial.values(&origin, 1).ok()?, polynomial.gradient().values(&origin, 1).ok()?);
        for (t, target) in targets.iter().enumerate() {
            let left = match self.options().loss {
                _ if self.classes().is_some() => format!("log_odds({})", quoted(target)),
                Loss::Logistic => format!("logit({})", quoted(target)),
                Loss::Poisson => format!("ln({})", quoted(target)),
                _ => quoted(target),
            };
            let _ = write!(text, "{left} = {}", affine(constants[t], &slopes[t * dim..][..dim]));
            if polynomial.degree() > 1 {
                let _ = write!(text, " + (terms of degree 2 to {})", polynomial.degree());
            }
            for (k, outer) in neurons.coefficients.iter().skip(t).step_by(targets.len()).enumerate()
            {
                let _ = write!(
                    text,
                    "{}{}",
                    if k % 6 == 0 { "\n   " } else { "" },
                    term(*outer, &format!("h{}", k + 1), false)
                );
            }
            text.push('\n');
        }
        Some(text)
    }
}

fn rounded(value: f64) -> f64 {
    format!("{value:.*e}", DIGITS - 1).parse().unwrap_or(value)
}

/// `factor * variable` as a term of a sum, or the factor alone if the variable is empty.
fn term(factor: f64, variable: &str, is_first: bool) -> String {
    let sign = [["", "-"], [" + ", " - "]][usize::from(!is_first)][usize::from(factor < 0.0)];
    format!(
        "{sign}{:?}{}{variable}",
        rounded(factor.abs()),
        if variable.is_empty() { "" } else { " * " }
    )
}

/// A name that could be taken for anything else goes in quotes.
fn quoted(name: &str) -> String {
    let is_neuron = name.strip_prefix('h').is_some_and(|number| number.parse::<usize>().is_ok());
    let is_word = name.starts_with(char::is_alphabetic)
        && name.chars().all(|c| c.is_alphanumeric() || c == '_');
    if is_word && !is_neuron { name.into() } else { format!("{name:?}") }
}
