//! Coordinate descent on a small convex quadratic, with bounds on each variable.

use faer::Mat;

/// A variable and its bounds.
#[derive(Clone, Copy)]
pub struct Bounded {
    /// Between the bounds.
    pub value: f64,
    /// The least value.
    pub low: f64,
    /// The greatest.
    pub high: f64,
}

impl Bounded {
    /// The best change of this variable alone, and what it gains. `downhill` is minus the slope.
    #[inline(always)]
    pub fn step(self, downhill: f64, curvature: f64) -> (f64, f64) {
        let change = (self.value + downhill / curvature).max(self.low).min(self.high) - self.value;
        (change, change * (downhill - 0.5 * curvature * change))
    }

    /// Whether it is at neither bound.
    pub fn is_free(self) -> bool {
        self.low < self.value && self.value < self.high
    }
}

/// Sweeps over the variables until a sweep gains `share` of what the first did, or `most` times.
/// `downhill` is minus the gradient, and is kept up to date.
pub fn descend(
    hessian: &Mat<f64>,
    variables: &mut [Bounded],
    downhill: &mut [f64],
    share: f64,
    most: usize,
) {
    let mut first = None;
    vectorized!(|_simd| for _ in 0..most {
        let mut gained = 0.0;
        for (i, variable) in variables.iter_mut().enumerate() {
            let column = hessian.col_as_slice(i);
            let (change, gain) = variable.step(downhill[i], column[i]);
            if change != 0.0 {
                gained += gain;
                variable.value = (variable.value + change).max(variable.low).min(variable.high);
                for (downhill, entry) in downhill.iter_mut().zip(column) {
                    *downhill -= change * entry;
                }
            }
        }
        if gained <= share * *first.get_or_insert(gained) {
            break;
        }
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `x² + x y + y² − 3x` has its minimum at `(2, −1)`, and at `(1.5, 0)` if `y ≥ 0`.
    #[test]
    fn it_finds_the_minimum_inside_the_box_and_on_its_edge() {
        let hessian = faer::mat![[2.0, 1.0], [1.0, 2.0]];
        for (low, expected) in [(-5.0, [2.0, -1.0]), (0.0, [1.5, 0.0])] {
            let mut variables = [Bounded { value: 0.0, low, high: 5.0 }; 2];
            descend(&hessian, &mut variables, &mut [3.0, 0.0], 0.0, 100);
            for (variable, expected) in variables.iter().zip(expected) {
                assert!((variable.value - expected).abs() < 1e-12);
            }
        }
    }
}
