//! Products with the kernel matrix.

use faer::Mat;
use radonfit_numerics::dense::row_blocks;
use radonfit_numerics::multipole::{MAX_DIM, Multipole};
use radonfit_numerics::pairs::Sources;
use radonfit_numerics::radial::Radial;
use radonfit_numerics::{Job, Points, Stopped};

/// Below this many points, direct sums are faster than planning.
const FEW: usize = 1500;

pub struct Products<'a> {
    radial: &'a Radial,
    points: &'a Points,
    sources: Sources,
    /// The multipole sums, and the accuracy of their kernel values.
    plan: Option<(Multipole, f64)>,
}

impl<'a> Products<'a> {
    pub fn new(radial: &'a Radial, points: &'a Points, accuracy: f64, job: &Job) -> Result<Self, Stopped> {
        let mut products = Self { radial, points, sources: Sources::new(points.coordinates(), points.dim()), plan: None };
        if points.dim() <= MAX_DIM && points.len() > FEW * points.dim() {
            products.plan(accuracy, job)?;
        }
        Ok(products)
    }

    fn plan(&mut self, accuracy: f64, job: &Job) -> Result<(), Stopped> {
        self.plan = None;
        let plan = Multipole::new(self.radial, self.points.dim(), self.points.coordinates(), None, accuracy, job)?;
        self.plan = Some((plan, accuracy));
        Ok(())
    }

    /// Makes the error this share of what it was. Returns false if only rounding is left.
    pub fn tighten(&mut self, share: f64, job: &Job) -> Result<bool, Stopped> {
        match &self.plan {
            Some((plan, accuracy)) if *accuracy > plan.finest_accuracy() => self.plan(share * accuracy, job).map(|()| true),
            _ => Ok(false),
        }
    }

    pub fn name(&self) -> &'static str {
        if self.plan.is_some() { "iterative (multipole sums)" } else { "iterative (direct sums)" }
    }

    /// `K a`.
    pub fn apply(&self, a: &Mat<f64>, job: &Job) -> Result<Mat<f64>, Stopped> {
        let Some((plan, _)) = &self.plan else { return self.direct(a, self.points, job) };
        let mut images = Mat::zeros(a.nrows(), a.ncols());
        for k in 0..a.ncols() {
            if a.col(k).norm_max() > 0.0 {
                images.col_as_slice_mut(k).copy_from_slice(&plan.sums(a.col_as_slice(k), job)?);
            }
        }
        Ok(images)
    }

    /// The sums at any points, one term at a time.
    pub fn direct(&self, a: &Mat<f64>, targets: &Points, job: &Job) -> Result<Mat<f64>, Stopped> {
        let (mut sums, dim) = (Mat::zeros(targets.len(), a.ncols()), targets.dim());
        job.for_each(row_blocks(sums.as_mut(), 64), |(rows, mut block)| {
            block += self.sources.sums(self.radial, a.as_ref(), &targets.coordinates()[rows.start * dim..rows.end * dim]);
        })?;
        Ok(sums)
    }
}
