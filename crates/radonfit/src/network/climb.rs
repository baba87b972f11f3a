//! Takes neurons uphill on their correlation with a residual.

use radonfit_numerics::dense::{columns, dot, norm};
use radonfit_numerics::{Job, Stopped};

use super::problem::{Neuron, Problem};

/// Moves each neuron up its correlation, in the sign of its `weight`, with corners rounded,
/// and sets its `weight` to the correlation that it reaches.
pub fn climb(
    problem: &Problem,
    pull: &[f64],
    neurons: &mut [Neuron],
    width: f64,
    steps: usize,
    job: &Job,
) -> Result<(), Stopped> {
    let rank = problem.rank();
    let bending = norm(pull) * problem.roughness(width)[1].sqrt();
    let batch = neurons.len().div_ceil(2).next_multiple_of(16).clamp(16, 64);
    let results = job.map(neurons.chunks_mut(batch), |neurons| {
        let job = job.serial();
        let mut bank = problem.bank(neurons.len(), width)?;
        let mut climbers: Vec<Climber> = neurons.iter().map(Climber::new).collect();
        for _ in 0..steps {
            climbers
                .iter()
                .enumerate()
                .for_each(|(k, c)| bank.set(k, c.trial.plane.iter().copied()));
            let gradients = bank.gradients(
                columns(pull, problem.len()),
                problem.outer(neurons, false).as_ref(),
                false,
                &job,
            )?;
            for (k, (climber, neuron)) in climbers.iter_mut().zip(neurons.iter_mut()).enumerate() {
                let sign = neuron.weight.signum();
                let gradient: Vec<f64> =
                    (0..=rank).map(|j| sign * gradients.by_weights[(k, j)]).collect();
                let mut height = sign * gradients.sums[(k, 0)];
                if problem.outputs() > 1 {
                    // The best mix at this plane is that of its correlations.
                    height = gradients.sums.row(k).norm_l2();
                    if height > climber.height {
                        neuron.set_outer(gradients.sums.row(k));
                    }
                }
                climber.step(neuron, height, gradient, &problem.spreads, bending);
                climber.trial.plane[rank] =
                    climber.trial.offset().clamp(-problem.reach, problem.reach);
            }
        }
        for (neuron, climber) in neurons.iter_mut().zip(climbers) {
            neuron.weight = climber.height.max(0.0).copysign(neuron.weight);
        }
        Ok(())
    })?;
    results.into_iter().collect()
}

/// Gradient ascent with momentum on the sphere, which backs off when a step goes down.
struct Climber {
    trial: Neuron,
    height: f64,
    uphill: Vec<f64>,
    rate: f64,
}

impl Climber {
    fn new(neuron: &Neuron) -> Self {
        Self {
            trial: neuron.clone(),
            height: f64::MIN,
            uphill: vec![0.0; neuron.plane.len()],
            rate: 1.0,
        }
    }

    /// Takes the height and gradient at the trial, keeps the better plane in `best`, and moves on.
    fn step(
        &mut self,
        best: &mut Neuron,
        height: f64,
        mut gradient: Vec<f64>,
        spreads: &[f64],
        bending: f64,
    ) {
        let mut momentum = vec![0.0; gradient.len()];
        if height > self.height {
            let radial = dot(self.trial.direction(), &gradient[..spreads.len()]);
            for (j, spread) in spreads.iter().enumerate() {
                gradient[j] = (gradient[j] - radial * self.trial.plane[j])
                    / (height.abs() + bending * spread * spread);
            }
            gradient[spreads.len()] /= bending;
            momentum
                .iter_mut()
                .enumerate()
                .for_each(|(j, entry)| *entry = 0.5 * (self.trial.plane[j] - best.plane[j]));
            best.plane.copy_from_slice(&self.trial.plane);
            (self.height, self.uphill, self.rate) = (height, gradient, 1.3 * self.rate);
        } else {
            self.rate *= 0.4;
        }
        for j in 0..best.plane.len() {
            self.trial.plane[j] = best.plane[j] + self.rate * self.uphill[j] + momentum[j];
        }
        self.trial.normalise();
    }
}
