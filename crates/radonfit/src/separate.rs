//! Several targets with one lam, for solvers that take one target at a time.

use faer::Mat;
use radonfit_numerics::Job;

use crate::inputs::Sample;
use crate::model::Function;
use crate::solver::{Solved, Solver};
use crate::{Report, Result};

pub struct Separate(pub Vec<Box<dyn Solver>>);

impl Separate {
    fn each<T>(&mut self, task: impl FnMut(&mut Box<dyn Solver>) -> Result<T>) -> Result<Vec<T>> {
        self.0.iter_mut().map(task).collect()
    }
}

impl Solver for Separate {
    fn first_lam(&mut self, job: &Job) -> Result<f64> {
        Ok(self.each(|solver| solver.first_lam(job))?.into_iter().fold(0.0, f64::max))
    }

    fn step(&self) -> f64 {
        self.0[0].step()
    }

    fn on_part(&self, part: &Sample, seed: u64, job: &Job) -> Result<Box<dyn Solver>> {
        let solvers =
            self.0.iter().enumerate().map(|(k, solver)| solver.on_part(&part.target(k), seed, job));
        Ok(Box::new(Self(solvers.collect::<Result<_>>()?)))
    }

    fn follow(&mut self, lam: f64, job: &Job) -> Result<Function> {
        self.each(|solver| solver.follow(lam, job)).map(Function::stacked)
    }

    fn approach(&mut self, lam: f64, job: &Job) -> Result<Function> {
        self.each(|solver| solver.approach(lam, job)).map(Function::stacked)
    }

    fn solve(&mut self, lam: f64, job: &Job) -> Result<Solved> {
        let all = self.each(|solver| solver.solve(lam, job))?;
        let reports = || all.iter().map(|solved| &solved.report);
        let badness = |report: &Report| (!report.converged, report.gap.unwrap_or(0.0).to_bits());
        let report = Report {
            certified: reports().all(|report| report.certified),
            neurons: reports().map(|report| report.neurons).sum(),
            ..reports().max_by_key(|report| badness(report)).cloned().unwrap_or_default()
        };
        let residuals =
            Mat::from_fn(all[0].residuals.nrows(), all.len(), |i, k| all[k].residuals[(i, 0)]);
        let cost = all.iter().map(|solved| solved.cost[0]).collect();
        let function = Function::stacked(all.into_iter().map(|solved| solved.function).collect());
        Ok(Solved::new(lam, function, residuals, cost, report))
    }
}
