//! One fit or path from start to end: prepare the data, make the choices, solve, and report.

use std::time::Instant;

use radonfit_numerics::Job;

use crate::finish::finish;
use crate::inputs::Prepared;
use crate::operator::Penalty;
use crate::report::Account;
use crate::select::bound::{expected_loss, reach_bound};
use crate::select::folds::{Best, TO_CHOOSE, TO_REPORT, Validated, cross_validate};
use crate::select::scale::prepare_scaled;
use crate::select::threshold::huber_threshold;
use crate::select::{self, Trial};
use crate::solver::{self, Settings, Solved, Solver};
use crate::{Choice, Dataset, Error, Fit, Lam, Loss, Options, Result, kernel};

/// The most models on a path that chooses its own values of lam.
const LONGEST_PATH: i32 = 40;

/// Whether the problem is one linear system for each lam.
pub fn is_plain(data: &Dataset, options: &Options) -> bool {
    options.p == 2.0 && options.loss == Loss::Squared && !data.has_bounds()
}

/// Settles the loss and the scale, and prepares the data.
pub fn settle(data: &Dataset, given: &Options, job: &Job) -> Result<(Options, Prepared)> {
    job.stage("preparing the data");
    let loss = match &given.loss {
        loss if loss.interpolates() && given.lam == Lam::Fixed(0.0) => Loss::Squared,
        Loss::Huber(Choice::Auto) if data.classes.is_none() => {
            Loss::Huber(Choice::Fixed(huber_threshold(data, given, job)?))
        }
        loss => loss.clone(),
    };
    let options = Options { loss, ..given.clone() };
    let (prepared, scale) = prepare_scaled(data, &options, job)?;
    Ok((Options { scale, ..options }, prepared))
}

pub struct Task<'a> {
    given: &'a Options,
    /// The same, with the loss and the scale settled.
    options: Options,
    prepared: Prepared,
    start: Instant,
    job: &'a Job,
}

/// What validation chose, or the user gave.
struct Chosen {
    penalty: Penalty,
    lam: f64,
    curve: Vec<Trial>,
    /// How the folds did at that lam.
    validation: Option<Best>,
    /// The same at every lam of the curve.
    tried: Vec<(f64, Best)>,
    work: Work,
}

/// What choosing has left for the final solve.
enum Work {
    /// Leave-one-out solves as it chooses.
    Solved(Box<Solved>),
    Ready(Box<dyn Solver>),
}

impl<'a> Task<'a> {
    pub fn new(data: &Dataset, given: &'a Options, job: &'a Job) -> Result<Self> {
        let start = Instant::now();
        let (options, prepared) = settle(data, given, job)?;
        Ok(Self { given, options, prepared, start, job })
    }

    fn choose(&self) -> Result<Chosen> {
        let Self { options, prepared, job, .. } = self;
        if options.p == 2.0 && prepared.sample.terms.is_none() {
            let (penalty, solved, curve) = kernel::fit(prepared, options, job)?;
            let lam = solved.lam;
            return Ok(Chosen {
                penalty,
                lam,
                curve,
                validation: None,
                tried: Vec::new(),
                work: Work::Solved(solved.into()),
            });
        }
        let (settings, penalty) =
            (Settings::new(options), select::penalty::choose(prepared, options, job)?);
        let mut solver =
            solver::new(&prepared.sample, &penalty, settings, options.lam == Lam::Auto, job)?;
        let given = prepared.given_lam(options, &penalty);
        let Validated { lam, curve, best, tried } = self.validate(&mut *solver, given)?;
        best.iter().try_for_each(|best| solver.learn_from(best, job))?;
        Ok(Chosen { penalty, lam, curve, validation: best, tried, work: Work::Ready(solver) })
    }

    /// Chooses lam by cross-validation, or else only validates `given`.
    fn validate(&self, solver: &mut dyn Solver, given: Option<f64>) -> Result<Validated> {
        let wanted = match (given, self.options.max_neurons) {
            // A fold would take as long as the fit.
            (Some(0.0), _) => return Ok(Validated::default()),
            (_, Some(_)) => 2 * TO_CHOOSE,
            (None, None) => TO_CHOOSE,
            (Some(_), None) => TO_REPORT,
        };
        self.job.stage(if given.is_some() { "validating" } else { "choosing lam" });
        cross_validate(
            solver,
            &self.prepared.sample,
            given,
            wanted,
            Settings::new(&self.options),
            self.job,
        )
    }

    fn solver(&self, penalty: &Penalty, work: Work) -> Result<Box<dyn Solver>> {
        match work {
            Work::Ready(solver) => Ok(solver),
            Work::Solved(_) => solver::new(
                &self.prepared.sample,
                penalty,
                Settings::new(&self.options),
                false,
                self.job,
            ),
        }
    }

    fn account<'b>(&'b self, penalty: &'b Penalty) -> Account<'b> {
        Account { options: &self.options, prepared: &self.prepared, penalty }
    }

    pub fn fit(self) -> Result<Fit> {
        let Chosen { penalty, lam, curve, validation, work, .. } = self.choose()?;
        let rule = self.options.lam;
        let mut solver = match (rule, work) {
            (Lam::Auto | Lam::Fixed(_), Work::Solved(solved)) => {
                return self.finish(rule, &penalty, *solved, &curve);
            }
            (_, work) => self.solver(&penalty, work)?,
        };
        let mut solved = match rule {
            Lam::Auto | Lam::Fixed(_) => {
                self.job.stage("solving");
                solver.solve(lam, self.job)?.validated(validation)
            }
            Lam::Noise(_) | Lam::Seminorm(_) => {
                match self.meet_bound(&penalty, &mut *solver, lam)? {
                    solved if solved.held.is_none() => {
                        let validation = self.validate(&mut *solver, Some(solved.lam))?.best;
                        solved.validated(validation)
                    }
                    solved => solved,
                }
            }
        };
        if let Some(most) = self.options.max_neurons {
            solved = solver.prune(most, solved, self.job)?;
        }
        self.finish(rule, &penalty, solved, &curve)
    }

    /// Solves with the lam that a bound on the seminorm, or a level of noise, asks for.
    fn meet_bound(&self, penalty: &Penalty, solver: &mut dyn Solver, start: f64) -> Result<Solved> {
        self.job.stage("finding the lam that meets the bound");
        let (account, job) = (self.account(penalty), &self.job.silent());
        let closeness = if self.options.p == 2.0 { 1e-6 } else { 2e-3 };
        let (mut solved, ratio) = match self.options.lam {
            Lam::Noise(deviation) => {
                let expected = expected_loss(&self.options.loss, deviation);
                reach_bound(
                    solver,
                    start,
                    true,
                    closeness,
                    |solved| account.mean_loss(solved) / expected,
                    job,
                )?
            }
            Lam::Seminorm(bound) => reach_bound(
                solver,
                start,
                false,
                closeness,
                |solved| account.seminorm(solved) / bound,
                job,
            )?,
            Lam::Auto | Lam::Fixed(_) => (solver.solve(start, job)?, 1.0),
        };
        if ratio > 1.0 + closeness {
            return Err(Error::Inadmissible {
                subject: format!("lam = \"{}\"", self.options.lam),
                condition: format!("no fit stays within it; the nearest is {ratio:.3} times over"),
                remedy: "give a larger value: repeated points and bounds set a floor under it"
                    .into(),
            });
        } else if ratio < 0.95 {
            let note = format!(
                "The bound on lam is slack: the fit uses only {:.1}% of it.",
                100.0 * ratio
            );
            solved.report.notes.push(note);
        }
        Ok(solved)
    }

    pub fn path(self, lams: Option<&[f64]>) -> Result<Vec<Fit>> {
        let Chosen { penalty, lam: best, mut tried, work, .. } = self.choose()?;
        let mut solver = self.solver(&penalty, work)?;
        let account = self.account(&penalty);
        let mut lams: Vec<(f64, f64)> = match lams {
            Some(lams) => lams
                .iter()
                .map(|&lam| (self.prepared.sample_lam(lam, self.options.p, &penalty), lam))
                .collect(),
            None => {
                let (first, step) = (solver.first_lam(self.job)?, solver.step());
                let lams = (0..LONGEST_PATH).map(|index| first * step.powi(index));
                let lams = lams.take_while(|&lam| lam > best.min(first) * step.powf(3.5));
                lams.map(|lam| (lam, account.user_lam(lam))).collect()
            }
        };
        lams.sort_by(|a, b| b.0.total_cmp(&a.0));
        self.job.stage("following the path");
        let fit = |&(lam, user_lam): &(f64, f64)| {
            self.job.advance(1.0 / lams.len() as f64);
            let known = tried
                .iter()
                .position(|(own, _)| *own == lam)
                .map(|index| tried.swap_remove(index).1);
            let solved = solver.solve(lam, &self.job.silent())?.validated(known);
            self.finish(Lam::Fixed(user_lam), &penalty, solved, &[])
        };
        lams.iter().map(fit).collect()
    }

    fn finish(&self, lam: Lam, penalty: &Penalty, solved: Solved, curve: &[Trial]) -> Result<Fit> {
        // With these options a model of the path can be fitted again.
        let scale = if lam == self.given.lam { self.given.scale } else { self.options.scale };
        finish(
            &self.account(penalty),
            Options { lam, scale, ..self.given.clone() },
            solved,
            curve,
            self.start,
            self.job,
        )
    }
}
