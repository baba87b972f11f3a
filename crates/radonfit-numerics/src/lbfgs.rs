//! Limited-memory BFGS with a preconditioner and a fixed budget of evaluations.
//!
//! It backtracks only, so nearly every step costs one evaluation.
//! Reference: Nocedal and Wright, *Numerical Optimization* (2006), section 7.2.

use std::collections::VecDeque;

use crate::Stopped;
use crate::dense::{add_scaled, dot};

/// A smooth function to minimise.
pub trait Objective {
    /// Returns the value at `x` and writes the gradient.
    fn evaluate(&mut self, x: &[f64], gradient: &mut [f64]) -> Result<f64, Stopped>;

    /// Multiplies `vector` by a fixed positive definite estimate of the inverse Hessian.
    fn precondition(&self, vector: &mut [f64]);
}

/// A step, the change of the gradient along it, and their inner product.
struct Secant {
    step: Vec<f64>,
    change: Vec<f64>,
    curvature: f64,
}

/// Moves `x` downhill until `evaluations` are spent, or until ten steps together gain less than
/// `stall` of the value.
pub fn minimize(
    objective: &mut impl Objective,
    x: &mut Vec<f64>,
    evaluations: usize,
    stall: f64,
) -> Result<(), Stopped> {
    const MEMORY: usize = 8;
    const SUFFICIENT_DECREASE: f64 = 1e-4;
    let mut gradient = vec![0.0; x.len()];
    let mut values = vec![objective.evaluate(x, &mut gradient)?];
    let mut history = VecDeque::<Secant>::new();
    let mut scale = 0.1;
    let mut spent = 1;
    loop {
        let value = values[values.len() - 1];
        if values.len() > 10 && values[values.len() - 11] - value < stall * value.abs() {
            return Ok(());
        }
        let mut step = descent(objective, &gradient, &history, scale);
        let mut slope = dot(&step, &gradient);
        let mut next_gradient = vec![0.0; x.len()];
        loop {
            let descends = slope < -1e-10 * value.abs();
            if spent >= evaluations || !descends {
                return Ok(());
            }
            let next: Vec<f64> = x.iter().zip(&step).map(|(x, s)| x + s).collect();
            let next_value = objective.evaluate(&next, &mut next_gradient)?;
            spent += 1;
            if next_value <= value + SUFFICIENT_DECREASE * slope {
                *x = next;
                values.push(next_value);
                break;
            }
            let parabola = -slope / (2.0 * (next_value - value - slope));
            let shrink = if parabola.is_nan() { 0.1 } else { parabola.clamp(0.1, 0.5) };
            step.iter_mut().for_each(|s| *s *= shrink);
            slope *= shrink;
        }

        let change: Vec<f64> = next_gradient.iter().zip(&gradient).map(|(a, b)| a - b).collect();
        gradient = next_gradient;
        let curvature = dot(&step, &change);
        if curvature > -1e-6 * slope {
            let mut preconditioned = change.clone();
            objective.precondition(&mut preconditioned);
            scale = curvature / dot(&change, &preconditioned);
            history.truncate(MEMORY - 1);
            history.push_front(Secant { step, change, curvature });
        }
    }
}

/// The two-loop recursion. `history` starts with the newest secant.
fn descent(
    objective: &impl Objective,
    gradient: &[f64],
    history: &VecDeque<Secant>,
    scale: f64,
) -> Vec<f64> {
    let mut direction: Vec<f64> = gradient.iter().map(|g| -g).collect();
    let mut amounts = Vec::with_capacity(history.len());
    for secant in history {
        let amount = dot(&secant.step, &direction) / secant.curvature;
        add_scaled(&mut direction, -amount, &secant.change);
        amounts.push(amount);
    }
    objective.precondition(&mut direction);
    direction.iter_mut().for_each(|d| *d *= scale);
    for (secant, amount) in history.iter().zip(amounts).rev() {
        let correction = amount - dot(&secant.change, &direction) / secant.curvature;
        add_scaled(&mut direction, correction, &secant.step);
    }
    direction
}

#[cfg(test)]
mod tests {
    use super::*;

    struct Rosenbrock;

    impl Objective for Rosenbrock {
        fn evaluate(&mut self, x: &[f64], gradient: &mut [f64]) -> Result<f64, Stopped> {
            let (valley, along) = (x[1] - x[0] * x[0], 1.0 - x[0]);
            gradient.copy_from_slice(&[-400.0 * x[0] * valley - 2.0 * along, 200.0 * valley]);
            Ok(100.0 * valley * valley + along * along)
        }

        fn precondition(&self, _: &mut [f64]) {}
    }

    #[test]
    fn follows_the_curved_valley_to_its_minimum() {
        let mut x = vec![-1.2, 1.0];
        minimize(&mut Rosenbrock, &mut x, 1000, 0.0).unwrap();
        assert!((x[0] - 1.0).abs() < 1e-6 && (x[1] - 1.0).abs() < 1e-6, "{x:?}");
    }
}
