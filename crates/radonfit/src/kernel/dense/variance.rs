//! The posterior variance of `f`, if the kernel is the covariance of a Gaussian process.
//!
//! `f(x)` less the polynomial through the anchors' values does not depend on the unknown trend.
//! Its variance, less what the other points explain of it, is that of `f(x)`.

use faer::Mat;
use faer::linalg::solvers::Solve;
use radonfit_numerics::dense::add_product;
use radonfit_numerics::{Job, Points, Stopped};

use super::{Factor, System};
use crate::kernel::problem::Problem;

impl System {
    /// The variance at each of `points` for an amplitude of 1, given the factor at `lam`.
    pub fn variances(
        &self,
        problem: &Problem,
        factor: &Factor,
        lam: f64,
        points: &Points,
        job: &Job,
    ) -> Result<Vec<f64>, Stopped> {
        let (free, basis) = (self.lagrange.nrows(), &problem.basis);
        let lagrange = basis.at_points().get(free.., ..).partial_piv_lu().rsolve(basis.at(points));
        let mut covariances = Mat::zeros(problem.points.len(), points.len());
        self.sources.fill(&self.radial, 0, points.coordinates(), covariances.as_mut());
        let plain = covariances.get(free.., ..).to_owned();
        add_product(covariances.as_mut(), -1.0, self.to_anchors.as_ref(), lagrange.transpose());
        let mut variances = vec![self.radial.value(0.0); points.len()];
        for (i, variance) in variances.iter_mut().enumerate() {
            for j in 0..basis.len() {
                covariances[(free + j, i)] -= lam / basis.weights[free + j] * lagrange[(i, j)];
                *variance -= lagrange[(i, j)] * (plain[(j, i)] + covariances[(free + j, i)]);
            }
        }
        let explained = factor.quadratic_forms(covariances, job)?;
        Ok(variances
            .into_iter()
            .zip(explained)
            .map(|(variance, explained)| (variance - explained).max(0.0))
            .collect())
    }
}
