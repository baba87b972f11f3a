//! `Σ a_m φ(‖x − x_m‖)`, with its gradient and Hessian.

use std::sync::OnceLock;

use faer::{ColRef, Mat, MatRef};
use radonfit_numerics::dense::{chunks, column, dot, flatten, norm, row_blocks};
use radonfit_numerics::multipole::Multipole;
use radonfit_numerics::pairs::{RUN, Sources};
use radonfit_numerics::radial::Radial;
use radonfit_numerics::{Job, Points, Stopped};
use serde::{Deserialize, Serialize};

use crate::operator::Penalty;
use crate::select::scattered;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct KernelSum {
    pub penalty: Penalty,
    len: usize,
    /// Point after point.
    centers: Vec<f64>,
    /// For each output, a coefficient for each centre.
    pub coefficients: Vec<f64>,
    /// The error that fast sums aim for: a share of what the solver left.
    accuracy: f64,
    #[serde(skip)]
    sources: OnceLock<Sources>,
    /// `ψ` and `χ` of [`Self::add_derivatives`].
    #[serde(skip)]
    derivatives: OnceLock<[Radial; 2]>,
}

impl KernelSum {
    /// `coefficients` go with the kernel at the scale at which solvers see it.
    pub fn new(penalty: Penalty, centers: &Points, coefficients: &Mat<f64>, residual: f64) -> Self {
        let scale = penalty.kernel_scale();
        Self {
            penalty,
            len: centers.len(),
            centers: centers.coordinates().to_vec(),
            coefficients: flatten((coefficients * scale).as_ref()),
            accuracy: (residual / 10.0).clamp(1e-11, 1e-7),
            sources: OnceLock::new(),
            derivatives: OnceLock::new(),
        }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn centers(&self) -> &[f64] {
        &self.centers
    }

    pub fn is_consistent(&self, dim: usize, outputs: usize) -> bool {
        !self.centers.is_empty()
            && self.penalty.is_consistent(dim, 2.0)
            && self.len.checked_mul(dim) == Some(self.centers.len())
            && self.len.checked_mul(outputs) == Some(self.coefficients.len())
    }

    /// Whether multipole sums would be faster at this many points.
    pub fn prefers_multipoles(&self, points: usize, order: usize) -> bool {
        let dim = self.centers.len() / self.len;
        let per_point = [1000.0, 1500.0, 10_000.0].get(dim - 1).filter(|_| order < 2);
        per_point.is_some_and(|cost| {
            self.len as f64 * points as f64 > cost * (self.len + points + 20_000) as f64
        })
    }

    /// [`Self::add`] by multipole sums, for the values or the gradients.
    ///
    /// The gradient is `x Σ a ψ − Σ a ψ x_m` with `ψ = φ′/r`, so it needs only more sums.
    pub fn add_by_multipoles(
        &self,
        points: &Points,
        order: usize,
        result: &mut Mat<f64>,
        job: &Job,
    ) -> Result<(), Stopped> {
        // A point much further out than the data are wide would only deepen the tree.
        const FAR: f64 = 1e3;
        let (dim, radial) = (points.dim(), self.penalty.radial(1.0));
        let radial = if order == 0 { radial } else { radial.derivative() };
        // Rounding grows with the tree's width, so outer points get trees of their own.
        let size = ColRef::from_slice(&self.centers).norm_max();
        let zone = |i: usize| {
            [2.0, 16.0, FAR]
                .iter()
                .position(|reach| points.point(i).iter().all(|x| x.abs() <= reach * size))
        };
        let mut zones = [const { Vec::new() }; 4];
        (0..points.len()).for_each(|i| zones[zone(i).unwrap_or(3)].push(i));
        for (zone, rows) in zones.iter().enumerate().filter(|(_, rows)| !rows.is_empty()) {
            let targets = points.select(rows);
            let mut sums = Mat::zeros(rows.len(), result.ncols());
            if zone == 3 || !self.prefers_multipoles(rows.len(), order) {
                job.for_each(row_blocks(sums.as_mut(), 64), |(block, mut out)| {
                    let mut part = Mat::zeros(block.len(), out.ncols());
                    self.add(&targets.select(&block.collect::<Vec<_>>()), order, &mut part);
                    out.copy_from(part);
                })?;
            } else {
                let allowed = self.accuracy * if order == 0 { 1.0 } else { 10.0 };
                let (plan, mut first) = self.checked_plan(&radial, &targets, allowed, job)?;
                for (k, a) in self.coefficients.chunks_exact(self.len).enumerate() {
                    let plain =
                        if k == 0 { std::mem::take(&mut first) } else { plan.sums(a, job)? };
                    if order == 0 {
                        sums.col_as_slice_mut(k).copy_from_slice(&plain);
                    }
                    for axis in (0..dim).filter(|_| order == 1) {
                        let moments: Vec<f64> = a
                            .iter()
                            .zip(self.centers.chunks_exact(dim))
                            .map(|(a, x)| a * x[axis])
                            .collect();
                        for (i, moment) in plan.sums(&moments, job)?.into_iter().enumerate() {
                            sums[(i, k * dim + axis)] = targets.point(i)[axis] * plain[i] - moment;
                        }
                    }
                }
            }
            for column in 0..result.ncols() {
                rows.iter()
                    .zip(sums.col_as_slice(column))
                    .for_each(|(&i, sum)| result[(i, column)] += sum);
            }
        }
        Ok(())
    }

    /// A plan whose error is near `allowed`, and the first output's sums by it.
    fn checked_plan(
        &self,
        radial: &Radial,
        targets: &Points,
        allowed: f64,
        job: &Job,
    ) -> Result<(Multipole, Vec<f64>), Stopped> {
        const CHECKED: usize = 32;
        let (dim, a) = (targets.dim(), &self.coefficients[..self.len]);
        let rows = scattered(targets.len(), CHECKED, 0);
        let exact = self.sources(dim).sums(radial, column(a), targets.select(&rows).coordinates());
        let largest =
            self.coefficients.chunks_exact(self.len).map(norm).fold(f64::MIN_POSITIVE, f64::max);
        // Errors mostly add up at random. Under heavy smoothing they do not, which the check finds.
        let mut accuracy = (3.0 * allowed / largest).min(1e-6);
        loop {
            let plan = Multipole::new(
                radial,
                dim,
                &self.centers,
                Some(targets.coordinates()),
                accuracy,
                job,
            )?;
            let sums = plan.sums(a, job)?;
            let errors: Vec<f64> =
                rows.iter().zip(exact.col(0).iter()).map(|(&i, exact)| sums[i] - exact).collect();
            let excess = norm(&errors) / (rows.len() as f64).sqrt() / allowed;
            if !(excess > 20.0 && accuracy > plan.finest_accuracy()) {
                return Ok((plan, sums));
            }
            accuracy *= 3.0 / excess;
        }
    }

    fn sources(&self, dim: usize) -> &Sources {
        self.sources.get_or_init(|| Sources::new(&self.centers, dim))
    }

    pub fn add(&self, points: &Points, order: usize, result: &mut Mat<f64>) {
        let sources = self.sources(points.dim());
        let outputs = self.coefficients.len() / self.len;
        let coefficients = MatRef::from_column_major_slice(&self.coefficients, self.len, outputs);
        match order {
            0 => {
                *result +=
                    sources.sums(&self.penalty.radial(1.0), coefficients, points.coordinates());
            }
            _ => self.add_derivatives(sources, points, order == 2, result),
        }
    }

    /// With `δ = x − x_m`, `ψ = φ′/r` and `χ = ψ′/r`, the gradient of `φ` is `ψ δ` and its Hessian
    /// is `ψ I + χ δ δᵀ`.
    fn add_derivatives(
        &self,
        sources: &Sources,
        points: &Points,
        hessian: bool,
        result: &mut Mat<f64>,
    ) {
        let (dim, [psi, chi]) = (points.dim(), self.derivatives());
        let width = if hessian { dim * dim } else { dim };
        let (mut psis, mut chis) = (Mat::zeros(RUN, 1), Mat::zeros(RUN, usize::from(hessian)));
        let mut sums = vec![0.0; result.ncols()];
        for i in 0..points.len() {
            let (point, mut is_singular) = (points.point(i), false);
            sums.fill(0.0);
            for run in chunks(self.len, RUN) {
                sources.fill(psi, run.start, point, psis.get_mut(..run.len(), ..));
                let psis = &psis.col_as_slice(0)[..run.len()];
                if hessian {
                    sources.fill(chi, run.start, point, chis.get_mut(..run.len(), ..));
                    // `fill` gives exactly 0 at a centre, and an unbounded ψ hardly anywhere else.
                    let is_center = |m: usize| self.centers[m * dim..][..dim] == *point;
                    is_singular |=
                        !psi.is_bounded() && psis.contains(&0.0) && run.clone().any(is_center);
                }
                for (a, sums) in self.coefficients.chunks(self.len).zip(sums.chunks_mut(width)) {
                    let a = &a[run.clone()];
                    let values = if hessian { chis.col_as_slice(0) } else { psis };
                    sources.add_moments(run.start, point, [a, values], hessian, sums);
                    if hessian {
                        let diagonal = dot(a, psis);
                        sums.iter_mut().step_by(dim + 1).for_each(|sum| *sum += diagonal);
                    }
                }
            }
            for (k, sums) in sums.chunks(width).enumerate() {
                for row in 0..width / dim {
                    for column in 0..dim {
                        let lower = row.max(column) * dim + row.min(column);
                        let sum = sums[if hessian { lower } else { column }];
                        result[(i, k * width + row * dim + column)] +=
                            if is_singular { f64::NAN } else { sum };
                    }
                }
            }
        }
    }

    fn derivatives(&self) -> &[Radial; 2] {
        self.derivatives.get_or_init(|| {
            let psi = self.penalty.radial(1.0).derivative();
            let chi = psi.derivative();
            [psi, chi]
        })
    }
}
