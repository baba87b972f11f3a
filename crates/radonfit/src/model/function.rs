//! What a solver finds: a polynomial, and the part that the penalty shaped.

use std::borrow::Cow;

use faer::Mat;
use radonfit_numerics::dense::chunks;
use radonfit_numerics::{Job, Points, Stopped};
use serde::{Deserialize, Serialize};

use super::{KernelSum, Local, Network, Profiles, Spline};
use crate::Polynomial;

/// A function from the points of a sample to its scaled targets.
#[derive(Clone)]
pub struct Function {
    pub polynomial: Polynomial,
    pub remainder: Remainder,
}

/// A function less its polynomial.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Remainder {
    Zero,
    KernelSum(KernelSum),
    Spline(Spline),
    Profiles(Profiles),
    Network(Network),
    Local(Local),
    /// One for each target.
    Each(Vec<Remainder>),
}

impl Function {
    /// Functions of one target each, on the same points, as one.
    pub fn stacked(all: Vec<Self>) -> Self {
        let (polynomials, remainders): (Vec<_>, Vec<_>) =
            all.into_iter().map(|own| (own.polynomial, own.remainder)).unzip();
        let networks = remainders
            .iter()
            .map(|own| if let Remainder::Network(network) = own { Some(network) } else { None });
        let remainder = match networks.collect::<Option<Vec<_>>>() {
            Some(networks) => Remainder::Network(Network::side_by_side(&networks)),
            None => Remainder::Each(remainders),
        };
        Self { polynomial: Polynomial::stacked(&polynomials), remainder }
    }

    /// The derivatives of this order, as [`Remainder::add`] arranges them.
    pub fn derivatives(&self, points: &Points, order: usize, job: &Job) -> Mat<f64> {
        let polynomial =
            (0..order).fold(Cow::Borrowed(&self.polynomial), |own, _| Cow::Owned(own.gradient()));
        let mut result = polynomial.evaluate(points.matrix());
        self.remainder.add(points, order, &mut result, job);
        result
    }

    /// The values at the points, target after target.
    pub fn values(&self, points: &Points, job: &Job) -> Result<Vec<f64>, Stopped> {
        let blocks = job.map(
            chunks(points.len(), self.remainder.block(points.len(), 0).unwrap_or(1024)),
            |rows| self.derivatives(&points.select(&rows.collect::<Vec<_>>()), 0, job),
        )?;
        let of_target = |t| blocks.iter().flat_map(move |block| block.col_as_slice(t));
        Ok((0..self.polynomial.outputs()).flat_map(of_target).copied().collect())
    }
}

impl Remainder {
    /// Adds the derivatives of this order, from 0 to 2. `result` has a row for each point, and a
    /// column for each target and each tuple of axes.
    /// If the job is interrupted, the result is incomplete.
    pub fn add(&self, points: &Points, order: usize, result: &mut Mat<f64>, job: &Job) {
        match self {
            Self::Zero => {}
            Self::KernelSum(sum) if sum.prefers_multipoles(points.len(), order) => {
                let _ = sum.add_by_multipoles(points, order, result, job);
            }
            Self::KernelSum(sum) => sum.add(points, order, result),
            Self::Spline(spline) => spline.add(points, order, result),
            Self::Profiles(profiles) => profiles.add(points, order, result),
            Self::Network(network) => network.add(points, order, result),
            Self::Local(local) => local.add(points, order, result, job),
            Self::Each(all) => {
                let width = result.ncols() / all.len();
                for (k, own) in all.iter().enumerate() {
                    let mut part = result.subcols(k * width, width).to_owned();
                    own.add(points, order, &mut part, job);
                    result.subcols_mut(k * width, width).copy_from(part);
                }
            }
        }
    }

    /// The number of points to take at a time, if a small block would not repay its preparation.
    pub fn block(&self, points: usize, order: usize) -> Option<usize> {
        match self {
            Self::KernelSum(sum) if sum.prefers_multipoles(points, order) => {
                Some(points.div_ceil(points.div_ceil(sum.len().max(1 << 20))))
            }
            Self::Profiles(_) => Some(1024),
            Self::Local(_) => Some((points / 8).clamp(16, 1024)),
            Self::Each(all) => all[0].block(points, order),
            _ => None,
        }
    }

    /// The training points, if it keeps them.
    pub fn centers(&self, dim: usize) -> Option<Points> {
        match self {
            Self::KernelSum(sum) => Points::new(sum.len(), dim, sum.centers().to_vec()),
            Self::Spline(spline) => Points::new(spline.knots.len(), dim, spline.knots.clone()),
            Self::Local(local) => local.centers(dim),
            Self::Each(all) => all[0].centers(dim),
            _ => None,
        }
    }

    /// About how many terms one value sums.
    pub fn terms(&self) -> usize {
        match self {
            Self::Zero | Self::Spline(_) => 0,
            Self::KernelSum(sum) => sum.len(),
            Self::Profiles(profiles) => profiles.len(),
            Self::Network(network) => network.len(),
            Self::Local(local) => (local.neighbors + 50).pow(2),
            Self::Each(all) => all.iter().map(Self::terms).sum(),
        }
    }

    /// Whether the sizes agree with each other and with a model of this shape.
    pub fn is_consistent(&self, dim: usize, outputs: usize) -> bool {
        match self {
            Self::Zero => true,
            Self::KernelSum(sum) => sum.is_consistent(dim, outputs),
            Self::Spline(spline) => spline.is_consistent(dim, outputs),
            Self::Profiles(profiles) => outputs == 1 && profiles.is_consistent(dim),
            Self::Network(network) => network.is_consistent(dim, outputs),
            Self::Local(local) => local.is_consistent(dim, outputs),
            Self::Each(all) => {
                outputs > 1
                    && all.len() == outputs
                    && all.iter().all(|own| own.is_consistent(dim, 1))
            }
        }
    }
}
