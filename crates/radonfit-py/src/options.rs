//! The estimator's parameters, to and from [`Options`].

use std::num::NonZero;

use pyo3::prelude::*;
use radonfit::{Choice, Options, Result};

/// Parameters that may be a word or a number.
#[derive(FromPyObject, IntoPyObject)]
enum Setting {
    Word(String),
    Number(f64),
}

impl Setting {
    fn text(&self) -> String {
        match self {
            Self::Word(word) => word.clone(),
            Self::Number(number) => number.to_string(),
        }
    }
}

#[derive(FromPyObject, IntoPyObject)]
#[pyo3(from_item_all)]
pub struct Parameters {
    p: f64,
    operator: String,
    lam: Setting,
    scale: String,
    solver: String,
    tol: Option<f64>,
    missing: String,
    random_state: u64,
    n_threads: Option<NonZero<usize>>,
    memory_limit: Option<Setting>,
}

impl Parameters {
    pub fn parse(self) -> Result<Options> {
        Ok(Options {
            p: self.p,
            operator: self.operator.parse()?,
            lam: self.lam.text().parse()?,
            scale: self.scale.parse()?,
            solver: self.solver.parse()?,
            tol: self.tol,
            missing: self.missing.parse()?,
            random_state: self.random_state,
            n_threads: self.n_threads,
            memory_limit: self.memory_limit.map(|limit| limit.text().parse()).transpose()?,
        })
    }

    pub fn of(options: &Options) -> Self {
        Self {
            p: options.p,
            operator: match options.operator {
                Choice::Fixed(operator) => operator.name(options.p),
                auto => auto.to_string(),
            },
            lam: match options.lam {
                Choice::Fixed(lam) => Setting::Number(lam),
                auto => Setting::Word(auto.to_string()),
            },
            scale: options.scale.to_string(),
            solver: options.solver.to_string(),
            tol: options.tol,
            missing: options.missing.to_string(),
            random_state: options.random_state,
            n_threads: options.n_threads,
            memory_limit: options.memory_limit.map(|bytes| Setting::Number(bytes.0 as f64)),
        }
    }
}
