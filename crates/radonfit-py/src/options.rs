//! The estimator's parameters, to and from [`Options`].

use std::collections::BTreeMap;
use std::num::NonZero;

use pyo3::exceptions::{PyArithmeticError, PyValueError};
use pyo3::prelude::*;
use radonfit::{Choice, Clamp, ClassWeight, Lam, Operator, Options};

use crate::errors::IntoPython;

/// Parameters that may be a word or a number.
#[derive(FromPyObject, IntoPyObject)]
enum Setting {
    Word(String),
    Count(usize),
    Number(f64),
}

impl Setting {
    fn text(&self) -> String {
        match self {
            Self::Word(word) => word.clone(),
            Self::Count(count) => count.to_string(),
            Self::Number(number) => number.to_string(),
        }
    }
}

#[derive(FromPyObject, IntoPyObject)]
enum Limits {
    Word(String),
    Ends(Option<f64>, Option<f64>),
}

#[derive(FromPyObject, IntoPyObject)]
enum Weights {
    Word(String),
    ByLabel(BTreeMap<String, f64>),
}

#[derive(FromPyObject, IntoPyObject)]
pub enum NameOrSymbol {
    Name(String),
    Symbol(Py<PyAny>),
}

impl NameOrSymbol {
    fn parse(&self, py: Python<'_>) -> PyResult<Choice<Operator>> {
        let symbol = match self {
            Self::Name(name) if name == "custom" => {
                let message =
                    "a model file does not hold the symbol's function; set `operator` to it";
                return Err(PyValueError::new_err(message));
            }
            Self::Name(name) => return name.parse().or_raise(),
            Self::Symbol(symbol) => symbol.bind(py),
        };
        of_frequency(symbol, f64::NAN, |symbol| Operator::from_symbol(symbol))?
            .map(Choice::Fixed)
            .or_raise()
    }

    /// The operator, where nothing could choose one.
    pub fn given(&self, py: Python<'_>) -> PyResult<Operator> {
        match self.parse(py)? {
            Choice::Fixed(operator) => Ok(operator),
            Choice::Auto => {
                Err(PyValueError::new_err("only a fit can choose the operator; name one"))
            }
        }
    }
}

/// Lends `work` a Python function of one number. Python raises where floating point would overflow,
/// and the result is then `overflowed`.
pub fn of_frequency<T>(
    function: &Bound<'_, PyAny>,
    overflowed: f64,
    work: impl FnOnce(&mut dyn FnMut(f64) -> f64) -> T,
) -> PyResult<T> {
    let mut raised = None;
    let result = work(&mut |frequency| {
        if raised.is_some() {
            return f64::NAN;
        }
        function.call1((frequency,)).and_then(|value| value.extract()).unwrap_or_else(|error| {
            raised = Some(error)
                .filter(|error| !error.is_instance_of::<PyArithmeticError>(function.py()));
            overflowed
        })
    });
    raised.map_or(Ok(result), Err)
}

#[derive(FromPyObject, IntoPyObject)]
#[pyo3(from_item_all)]
pub struct Parameters {
    p: f64,
    operator: NameOrSymbol,
    length: Setting,
    parity: String,
    lam: Setting,
    loss: String,
    scale: String,
    periodic: Vec<(String, f64)>,
    sphere: Vec<[String; 2]>,
    solver: String,
    n_centers: Option<usize>,
    max_neurons: Option<Setting>,
    max_nodes: Option<u64>,
    tol: Option<f64>,
    clamp: Option<Limits>,
    class_weight: Option<Weights>,
    missing: String,
    random_state: u64,
    n_threads: Option<NonZero<usize>>,
    memory_limit: Option<Setting>,
}

impl Parameters {
    pub fn parse(self, py: Python<'_>) -> PyResult<Options> {
        let operator = self.operator.parse(py)?;
        self.with_operator(operator).or_raise()
    }

    fn with_operator(self, operator: Choice<Operator>) -> radonfit::Result<Options> {
        Ok(Options {
            p: self.p,
            operator,
            length: self.length.text().parse()?,
            parity: self.parity.parse()?,
            lam: self.lam.text().parse()?,
            loss: self.loss.parse()?,
            scale: self.scale.parse()?,
            periodic: self.periodic,
            sphere: self.sphere,
            solver: self.solver.parse()?,
            n_centers: self.n_centers,
            max_neurons: self.max_neurons.map(|most| most.text().parse()).transpose()?,
            max_nodes: self.max_nodes,
            tol: self.tol,
            clamp: self
                .clamp
                .map(|limits| match limits {
                    Limits::Word(word) => word.parse(),
                    Limits::Ends(least, most) => Ok(Clamp::Between(
                        least.unwrap_or(f64::NEG_INFINITY),
                        most.unwrap_or(f64::INFINITY),
                    )),
                })
                .transpose()?,
            class_weight: self
                .class_weight
                .map(|weights| match weights {
                    Weights::Word(word) => word.parse(),
                    Weights::ByLabel(pairs) => Ok(ClassWeight::Given(pairs.into_iter().collect())),
                })
                .transpose()?,
            missing: self.missing.parse()?,
            random_state: self.random_state,
            n_threads: self.n_threads,
            memory_limit: self.memory_limit.map(|limit| limit.text().parse()).transpose()?,
        })
    }

    pub fn of(options: &Options) -> Self {
        Self {
            p: options.p,
            operator: NameOrSymbol::Name(match &options.operator {
                Choice::Fixed(operator) => operator.name(options.p),
                auto => auto.to_string(),
            }),
            length: match options.length {
                Choice::Fixed(length) => Setting::Number(length),
                auto => Setting::Word(auto.to_string()),
            },
            parity: options.parity.to_string(),
            lam: match options.lam {
                Lam::Fixed(lam) => Setting::Number(lam),
                rule => Setting::Word(rule.to_string()),
            },
            loss: options.loss.to_string(),
            scale: options.scale.to_string(),
            periodic: options.periodic.clone(),
            sphere: options.sphere.clone(),
            solver: options.solver.to_string(),
            n_centers: options.n_centers,
            max_neurons: options.max_neurons.map(|most| match most {
                Choice::Fixed(count) => Setting::Count(count),
                auto => Setting::Word(auto.to_string()),
            }),
            max_nodes: options.max_nodes,
            tol: options.tol,
            clamp: options.clamp.map(|clamp| match clamp {
                Clamp::Data => Limits::Word("data".into()),
                Clamp::Between(least, most) => Limits::Ends(
                    least.is_finite().then_some(least),
                    most.is_finite().then_some(most),
                ),
            }),
            class_weight: options.class_weight.clone().map(|weights| match weights {
                ClassWeight::Balanced => Weights::Word("balanced".into()),
                ClassWeight::Given(pairs) => Weights::ByLabel(pairs.into_iter().collect()),
            }),
            missing: options.missing.to_string(),
            random_state: options.random_state,
            n_threads: options.n_threads,
            memory_limit: options.memory_limit.map(|bytes| Setting::Number(bytes.0 as f64)),
        }
    }
}
