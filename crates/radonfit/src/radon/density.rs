//! `L_R f` of a fitted model: a density for `p > 1`, and spikes for `p = 1`.
//!
//! Both are in the coordinates in which the problem was posed: the features after centring and
//! scaling. The values are those of `f` in the target's units.

use radonfit_numerics::dense::{dot, flatten, norm};
use radonfit_numerics::lagrange::stencil;
use radonfit_numerics::neighbours::extent;
use radonfit_numerics::{Job, Points};
use serde::{Deserialize, Serialize};

use super::closed_forms::weighted_norm;
use super::{on_threads, require_finite, unit_vectors};
use crate::budget::Budget;
use crate::model::profiles::knot;
use crate::model::{Profiles, Remainder};
use crate::operator::Penalty;
use crate::ridges::even_directions;
use crate::{Error, Model, Result};

/// More centres than this are first gathered on as many nodes along each direction.
const NODES: usize = 4096;

/// A density on a sample of directions, each with a row of offsets.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Density {
    /// Unit vectors, one after another. Each stands for its opposite too.
    pub directions: Vec<f64>,
    /// Each direction's share of the sphere.
    pub weights: Vec<f64>,
    /// For each direction, ascending offsets `t`.
    pub offsets: Vec<f64>,
    /// The length of the line that each of a direction's offsets stands for.
    pub widths: Vec<f64>,
    /// The values at those offsets.
    pub values: Vec<f64>,
    /// Whether it changes sign at the opposite direction and offset.
    pub odd: bool,
}

impl Density {
    /// `‖L_R f‖_p` by this sample.
    pub fn norm(&self, p: f64) -> f64 {
        let measures = self
            .weights
            .iter()
            .flat_map(|weight| self.widths.iter().map(move |width| weight * width));
        weighted_norm(self.values.iter().copied().zip(measures), p)
    }
}

/// A point mass for each neuron.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Spikes {
    /// Unit vectors, one after another.
    pub directions: Vec<f64>,
    /// The offset `t` of each.
    pub offsets: Vec<f64>,
    /// The masses. Their sizes add up to the seminorm.
    pub masses: Vec<f64>,
    /// Whether a mass changes sign at the opposite direction and offset.
    pub odd: bool,
}

/// What profiles keep of the density that they integrate, in the units of a sample.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct SampledDensity {
    pub penalty: Penalty,
    pub weights: Vec<f64>,
    /// From the middle of each profile.
    pub offsets: Vec<f64>,
    pub widths: Vec<f64>,
    /// The factor on each of the solver's ridges, over its measure; direction after direction.
    pub values: Vec<f32>,
}

impl SampledDensity {
    pub fn is_consistent(&self, dim: usize, directions: usize) -> bool {
        self.penalty.is_consistent(dim, 2f64.next_down())
            && (self.weights.len(), self.widths.len()) == (directions, self.offsets.len())
            && !self.offsets.is_empty()
            && self.values.len() == directions * self.offsets.len()
    }
}

impl Model {
    /// At `p = 1`, `L_R f` for one of the model's functions.
    pub fn spikes(&self, output: usize) -> Result<Spikes> {
        let (remainder, column, size) = self.function_of(output)?;
        let Remainder::Network(network) = remainder else {
            return Err(Error::Unavailable(
                "only a model fitted at p = 1 has spikes; ask for its density",
            ));
        };
        let unit = self.parts().inputs.unit;
        let factor = size * mass_of_activation(&network.penalty, unit);
        Ok(Spikes {
            odd: network.penalty.odd,
            directions: network.directions.clone(),
            offsets: network.offsets.iter().map(|offset| offset * unit).collect(),
            masses: (0..network.len()).map(|k| network.outer()[(k, column)] * factor).collect(),
        })
    }

    /// For `p > 1`, `L_R f` for one of the model's functions. Below 2 it comes on the fit's own sample.
    /// At 2 it comes at any `directions` and `offsets`; by default those cover all of it.
    pub fn density(
        &self,
        output: usize,
        directions: Option<&[f64]>,
        offsets: Option<&[f64]>,
    ) -> Result<Density> {
        let ((remainder, column, size), inputs) = (self.function_of(output)?, &self.parts().inputs);
        let (penalty, coefficients) = match remainder {
            Remainder::KernelSum(sum) => {
                (sum.penalty.clone(), sum.coefficients[column * sum.len()..][..sum.len()].to_vec())
            }
            Remainder::Spline(spline) => spline.as_kernel_sum(column, self.options().parity)?,
            Remainder::Profiles(profiles) if directions.is_none() && offsets.is_none() => {
                return of_profiles(profiles, inputs.unit, size);
            }
            Remainder::Profiles(_) => {
                return Err(Error::Unavailable(
                    "below p = 2 the density is known only on the fit's own sample; give no directions or offsets",
                ));
            }
            Remainder::Network(_) => {
                return Err(Error::Unavailable(
                    "a model fitted at p = 1 has no density; ask for its spikes",
                ));
            }
            _ => {
                return Err(Error::Unavailable(
                    "this model is only a polynomial, or only local, so it has no density; fit more points",
                ));
            }
        };
        if penalty.operator.is_classical() {
            return Err(Error::Unavailable(
                "a classical kernel's penalty has no Radon transform; use an operator such as gaussian_ridge or bessel:2",
            ));
        }
        let (dim, centers) = (inputs.dim(), remainder.centers(inputs.dim()).unwrap_or_default());
        let usual = || {
            flatten(
                even_directions(dim, [1, 180, 400].get(dim - 1).map_or(1024, |&count| count), 0)
                    .as_ref(),
            )
        };
        let directions = unit_vectors(&directions.map_or_else(usual, Vec::from), dim)?;
        let offsets = offsets.map_or_else(
            || covering_offsets(&centers, &penalty).into_iter().map(|t| t * inputs.unit).collect(),
            Vec::from,
        );
        require_finite("an offset", &offsets)?;
        Budget(None).require(24.0 * directions.len() as f64 * offsets.len() as f64, || {
            "the density".into()
        })?;
        // The kernel is the mean of the activation's autocorrelation.
        let scale = (penalty.length * inputs.unit).powf(-penalty.operator.order());
        let factor = size * scale / penalty.activation().gain() / penalty.kernel_factor();
        let places: Vec<f64> = offsets.iter().map(|t| t / inputs.unit).collect();
        let operations =
            (directions.len() * (centers.len() + centers.len().min(NODES) * places.len())) as f64;
        let rows = on_threads(operations, |job| {
            ridge_sums(&penalty, &centers, &coefficients, &directions, &places, job)
        })?;
        let width = |k: usize| {
            (offsets[(k + 1).min(offsets.len() - 1)] - offsets[k.saturating_sub(1)]).abs() / 2.0
        };
        Ok(Density {
            odd: penalty.odd,
            weights: vec![(directions.len() as f64).recip(); directions.len()],
            widths: (0..offsets.len()).map(width).collect(),
            offsets: offsets.repeat(directions.len()),
            values: rows.into_iter().flatten().map(|value| value * factor).collect(),
            directions: directions.coordinates().into(),
        })
    }

    /// The remainder of a function, its column there, and its unit.
    fn function_of(&self, output: usize) -> Result<(&Remainder, usize, f64)> {
        let parts = self.parts();
        let target = parts.targets.get(output).ok_or_else(|| {
            Error::bad_option("output", output, format!("below {}", parts.targets.len()))
        })?;
        Ok(match &parts.remainder {
            Remainder::Each(all) => (&all[output], 0, target.unit),
            whole => (whole, output, target.unit),
        })
    }
}

/// The mass in the Radon domain of the activation as people know it, if a sample's 1 is `unit`.
fn mass_of_activation(penalty: &Penalty, unit: f64) -> f64 {
    penalty.activation().gain() * (penalty.length * unit).powf(1.0 - penalty.operator.order())
}

fn of_profiles(profiles: &Profiles, unit: f64, size: f64) -> Result<Density> {
    let Some(own) = &profiles.density else {
        return Err(Error::Unavailable(
            "this model's file is from a release that kept no density; fit it again",
        ));
    };
    let factor = size * own.penalty.ridge_scale() * mass_of_activation(&own.penalty, unit) / unit;
    let scaled = profiles.directions.chunks((profiles.directions.len() / profiles.len()).max(1));
    let middles =
        scaled.clone().zip(&profiles.offsets).map(|(direction, offset)| offset / norm(direction));
    Ok(Density {
        odd: own.penalty.odd,
        directions: scaled
            .flat_map(|direction| direction.iter().map(|x| x / norm(direction)))
            .collect(),
        weights: own.weights.clone(),
        offsets: middles
            .flat_map(|middle| own.offsets.iter().map(move |offset| (middle + offset) * unit))
            .collect(),
        widths: own.widths.iter().map(|width| width * unit).collect(),
        values: own.values.iter().map(|&value| f64::from(value) * factor).collect(),
    })
}

/// Offsets that are even over the centres, and then spread out along the tails.
fn covering_offsets(centers: &Points, penalty: &Penalty) -> Vec<f64> {
    let even: f64 = if centers.dim() == 1 { 4096.0 } else { 256.0 };
    let radius = (0..centers.len()).map(|m| norm(centers.point(m))).fold(0.0, f64::max);
    let reach = radius + if penalty.operator.has_length() { penalty.length } else { 0.0 };
    // Further out, the polynomial in an activation would swamp the rest of it.
    let far = if penalty.spline_order().is_some() {
        0.01
    } else {
        10f64.powf((8.0 / (penalty.operator.order() + 1.0)).min(3.0))
    };
    let half = (even + 4.0 * (even * far / 4.0).asinh()) as i32;
    (-half..half).map(|index| knot(f64::from(index) + 0.5, even) * reach / even).collect()
}

/// For each direction, `Σ a_m σ((ξ·x_m − t) / length)` at each place `t`.
fn ridge_sums(
    penalty: &Penalty,
    centers: &Points,
    a: &[f64],
    directions: &Points,
    places: &[f64],
    job: &Job,
) -> Result<Vec<Vec<f64>>> {
    let ridge = penalty.activation().symmetric.scaled(penalty.length, 1.0);
    let sums = |j: usize| {
        let projections: Vec<f64> =
            (0..centers.len()).map(|m| dot(centers.point(m), directions.point(j))).collect();
        let (projections, masses) = if projections.len() > NODES {
            gathered(&projections, a)
        } else {
            (projections, a.to_vec())
        };
        let mut values = projections.clone();
        let sum = |place: &f64| {
            values
                .iter_mut()
                .zip(&projections)
                .for_each(|(value, projection)| *value = projection - place);
            ridge.apply(0, 0.0, &mut values);
            dot(&values, &masses)
        };
        places.iter().map(sum).collect()
    };
    Ok(job.map(0..directions.len(), sums)?)
}

/// Masses on equally spaced nodes that have the same moments up to degree 7.
fn gathered(projections: &[f64], masses: &[f64]) -> (Vec<f64>, Vec<f64>) {
    let [low, high] = extent(projections);
    let (step, mut sums) = ((high - low).max(1e-9) / (NODES - 9) as f64, vec![0.0; NODES]);
    for (projection, mass) in projections.iter().zip(masses) {
        let (first, weights) =
            stencil::<8>(((projection - low) / step + 3.5).clamp(3.0, NODES as f64 - 5.0));
        sums[first.max(0) as usize..]
            .iter_mut()
            .zip(weights)
            .for_each(|(sum, weight)| *sum += weight * mass);
    }
    ((0..NODES).map(|node| low + step * (node as f64 - 3.5)).collect(), sums)
}
