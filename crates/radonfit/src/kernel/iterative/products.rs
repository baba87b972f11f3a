//! Products with the kernel matrix.

use faer::Mat;
use radonfit_numerics::multipole::{MAX_DIM, Multipole};
use radonfit_numerics::pairs::Sources;
use radonfit_numerics::radial::Radial;
use radonfit_numerics::{Job, Points, Stopped};

/// Below this many points for each dimension, direct sums are faster than planning.
const FEW: usize = 1000;

pub struct Products<'a> {
    radial: &'a Radial,
    points: &'a Points,
    sources: Sources,
    /// Multipole sums, and the accuracy of their kernel values.
    plan: Option<(Multipole, f64)>,
}

impl<'a> Products<'a> {
    pub fn new(
        radial: &'a Radial,
        points: &'a Points,
        accuracy: f64,
        job: &Job,
    ) -> Result<Self, Stopped> {
        let mut products = Self {
            radial,
            points,
            sources: Sources::new(points.coordinates(), points.dim()),
            plan: None,
        };
        if points.dim() <= MAX_DIM && points.len() > FEW * points.dim() {
            products.plan(accuracy, job)?;
        }
        Ok(products)
    }

    fn plan(&mut self, accuracy: f64, job: &Job) -> Result<(), Stopped> {
        self.plan = None;
        let plan = Multipole::new(
            self.radial,
            self.points.dim(),
            self.points.coordinates(),
            None,
            accuracy,
            job,
        )?;
        self.plan = Some((plan, accuracy));
        Ok(())
    }

    pub fn are_approximate(&self) -> bool {
        self.plan.is_some()
    }

    /// The accuracy of the kernel values, unless only rounding limits it.
    pub fn accuracy(&self) -> Option<f64> {
        self.plan
            .as_ref()
            .filter(|(plan, accuracy)| *accuracy > plan.finest_accuracy())
            .map(|(_, accuracy)| *accuracy)
    }

    /// Makes the error this share of what it was, if it can.
    pub fn tighten(&mut self, share: f64, job: &Job) -> Result<(), Stopped> {
        self.accuracy().map_or(Ok(()), |accuracy| self.plan(share * accuracy, job))
    }

    /// `K a`.
    pub fn apply(&self, a: &Mat<f64>, job: &Job) -> Result<Mat<f64>, Stopped> {
        let Some((plan, _)) = &self.plan else { return self.direct(a, self.points, job) };
        let mut images = Mat::zeros(a.nrows(), a.ncols());
        for k in (0..a.ncols()).filter(|&k| a.col(k).norm_max() > 0.0) {
            images.col_as_slice_mut(k).copy_from_slice(&plan.sums(a.col_as_slice(k), job)?);
        }
        Ok(images)
    }

    /// The sums at any points, one term at a time.
    pub fn direct(&self, a: &Mat<f64>, targets: &Points, job: &Job) -> Result<Mat<f64>, Stopped> {
        self.sources.shared_sums(self.radial, a.as_ref(), targets.coordinates(), job)
    }
}
