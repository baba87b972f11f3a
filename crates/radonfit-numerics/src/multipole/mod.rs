//! Sums of a radial function over many points in 1 to 3 dimensions, in linear time.
//!
//! Space is cut into cubes. Seen from beyond its neighbours, the sources in a cube act like a few
//! weighted nodes, and a far field is known in it from its values at the same nodes. So every
//! interaction is a sum over pairs, of points or of nodes, and any kernel will do.
//!
//! References: Fong and Darve, J. Comput. Phys. 228 (2009); Martinsson and Rokhlin, SIAM J. Sci.
//! Comput. 29 (2007).

mod chebyshev;
mod cubes;
mod interactions;
mod near;
mod nodes;
mod passes;

use crate::radial::Radial;
use crate::{Job, Stopped};
use cubes::Cubes;
use interactions::Interactions;
use nodes::Nodes;

/// The highest dimension that the method serves.
pub const MAX_DIM: usize = 3;

/// The sums from some sources to some targets, ready for any weights.
pub struct Multipole {
    radial: Radial,
    cubes: Cubes,
    /// For each level of cubes; none where no cube has a far field.
    nodes: Vec<Option<Nodes>>,
    interactions: Interactions,
    finest_accuracy: f64,
}

impl Multipole {
    /// Points are given one after another, and must be finite. With no `targets`, the sources are
    /// the targets. A kernel value is typically off by a few times `accuracy`.
    pub fn new(
        radial: &Radial,
        dim: usize,
        sources: &[f64],
        targets: Option<&[f64]>,
        accuracy: f64,
        job: &Job,
    ) -> Result<Self, Stopped> {
        let cubes = Cubes::new(dim, sources, targets, job)?;
        let reach = 2.0 * cubes.half(0);
        let largest =
            (0..8).map(|i| radial.value(reach * f64::from(i) / 7.0).abs()).fold(0.0, f64::max);
        let finest_accuracy = 2.0 * f64::EPSILON * largest;
        let accuracy = accuracy.max(finest_accuracy);
        let mut nodes = job.map(0..cubes.levels.len(), |level| {
            (level >= 2).then(|| Nodes::new(radial, dim, cubes.half(level), reach, accuracy))
        })?;
        let transfers = job.map(1..nodes.len(), |level| {
            Some(nodes[level - 1].as_ref()?.transfers_from(nodes[level].as_ref()?))
        })?;
        for (nodes, transfers) in nodes.iter_mut().flatten().zip(transfers.into_iter().flatten()) {
            nodes.from_children = transfers;
        }
        let interactions = Interactions::new(&cubes, &nodes, job)?;
        Ok(Self { radial: radial.clone(), cubes, nodes, interactions, finest_accuracy })
    }

    /// The accuracy below which rounding takes over, as it does in direct sums.
    pub fn finest_accuracy(&self) -> f64 {
        self.finest_accuracy
    }

    /// About the most bytes that the sums among this many points take.
    pub fn bytes(points: usize) -> f64 {
        150.0 * points as f64 + 3e7
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::dense::{column, norm};
    use crate::pairs::Sources;
    use crate::piecewise::Piecewise;
    use rand::{RngExt, SeedableRng, rngs::ChaCha8Rng};

    #[test]
    fn matches_direct_sums_on_even_and_clustered_points() {
        let mut rng = ChaCha8Rng::seed_from_u64(7);
        let gaussian = Arc::new(Piecewise::new(0.0, f64::INFINITY, |s| (-s).exp()));
        let kernels = [1.0, 2.0, 3.0, 0.6]
            .map(Radial::polyharmonic)
            .into_iter()
            .chain([Radial::tabulated(gaussian, 0.3, 1.0)]);
        for (radial, power) in kernels.zip([1, 7, 3, 1, 5]) {
            for dim in 1..=MAX_DIM {
                let mut draw = |len: usize, size: f64| -> Vec<f64> {
                    (0..len).map(|_| size * rng.random_range(-1.0..1.0f64).powi(power)).collect()
                };
                let (sources, others) = (draw(6000 * dim, 1.0), draw(3000 * dim, 2.0));
                let weights: Vec<f64> = (0..6000).map(|_| rng.random_range(-1.0..1.0)).collect();
                for (targets, accuracy) in [(None, 1e-6), (Some(&others[..]), 1e-8)] {
                    let job = Job::default();
                    let plan =
                        Multipole::new(&radial, dim, &sources, targets, accuracy, &job).unwrap();
                    let exact = Sources::new(&sources, dim).sums(
                        &radial,
                        column(&weights),
                        targets.unwrap_or(&sources),
                    );
                    let error = (column(&plan.sums(&weights, &job).unwrap()) - &exact).norm_l2();
                    let allowed = 15.0 * accuracy * norm(&weights) * (exact.nrows() as f64).sqrt();
                    assert!(
                        error < allowed,
                        "{radial:?} in {dim} dimensions: {error} against {allowed}"
                    );
                }
            }
        }
    }
}
