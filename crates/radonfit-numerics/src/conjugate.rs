//! The recurrences of preconditioned conjugate gradients.
//!
//! The caller owns the loop: it preconditions, multiplies by the system, and decides when to stop.

use crate::dense::{add_scaled, dot};

/// The iterate for a positive definite system `A x = b`, with a fixed preconditioner.
pub struct ConjugateGradients {
    /// `x`.
    pub solution: Vec<f64>,
    /// `b − A x`.
    pub rest: Vec<f64>,
    search: Vec<f64>,
    energy: f64,
}

impl ConjugateGradients {
    /// Starts from `x = 0`.
    pub fn new(right_side: Vec<f64>) -> Self {
        let zeros = vec![0.0; right_side.len()];
        Self { solution: zeros.clone(), rest: right_side, search: zeros, energy: f64::INFINITY }
    }

    /// The next direction, from the preconditioned `rest` and its inner product with `rest`.
    pub fn turn(&mut self, guess: &[f64], energy: f64) -> &[f64] {
        let kept = energy / std::mem::replace(&mut self.energy, energy);
        for (search, guess) in self.search.iter_mut().zip(guess) {
            *search = guess + kept * *search;
        }
        &self.search
    }

    /// The best step along that direction, whose product with `A` is `image`.
    pub fn length(&self, image: &[f64]) -> f64 {
        self.energy / dot(&self.search, image)
    }

    /// Takes a step of this length.
    pub fn advance(&mut self, length: f64, image: &[f64]) {
        add_scaled(&mut self.solution, length, &self.search);
        add_scaled(&mut self.rest, -length, image);
    }
}
