//! Leave-one-out errors and degrees of freedom, from the diagonal `B_mm` that a solution carries.

use super::problem::{Problem, Solution};
use crate::select::Trial;

pub struct LeftOut {
    /// The mean square error for each target; empty if no point can be left out.
    pub errors: Vec<f64>,
    pub degrees_of_freedom: f64,
}

impl Problem {
    /// The points of `solution.inverse_diagonal` that can be left out. A point of leverage 1,
    /// such as the only one of its category, cannot: the rest would not determine the polynomial.
    pub fn removable(&self, solution: &Solution) -> Vec<(usize, f64)> {
        let leverages = self.basis.leverages();
        let removable = |&(i, _): &(usize, f64)| leverages[i] < 1.0 - 1e-8;
        solution.inverse_diagonal.iter().copied().filter(removable).collect()
    }

    pub fn leave_one_out(&self, solution: &Solution) -> LeftOut {
        let (a, weights) = (&solution.coefficients, &self.basis.weights);
        let removable = self.removable(solution);
        let total: f64 = removable.iter().map(|&(i, _)| weights[i]).sum();
        let error = |k: usize| {
            removable.iter().map(|&(i, b)| weights[i] * (a[(i, k)] / b).powi(2)).sum::<f64>()
                / total
        };
        let errors = (0..a.ncols()).filter(|_| total > 0.0).map(error).collect();

        // Against the polynomial's own share, so that a sample gives the limits exactly.
        let (leverages, known) = (self.basis.leverages(), &solution.inverse_diagonal);
        let smoothed: f64 = known.iter().map(|&(i, b)| solution.lam * b / weights[i]).sum();
        let at_most: f64 = known.iter().map(|&(i, _)| 1.0 - leverages[i]).sum();
        let unused = if at_most > 0.0 { (smoothed / at_most).clamp(0.0, 1.0) } else { 0.0 };
        let (len, terms) = (a.nrows() as f64, self.basis.len() as f64);
        LeftOut {
            errors,
            degrees_of_freedom: solution.freedom.unwrap_or(len - unused * (len - terms)),
        }
    }

    /// How a solution fares in validation. One that misses `tol` has failed.
    pub fn trial(&self, solution: &Solution, tol: f64) -> Trial {
        let LeftOut { errors, degrees_of_freedom } = self.leave_one_out(solution);
        let error = errors.iter().sum::<f64>() / errors.len() as f64;
        let error =
            if solution.residual <= tol && error.is_finite() { error } else { f64::INFINITY };
        let (len, terms) = (self.points.len() as f64, self.basis.len() as f64);
        Trial { lam: solution.lam, error, freedom: (degrees_of_freedom - terms) / (len - terms) }
    }
}
