//! The options of a fit. Each parses from the text that Python and the command line use for it.

mod bytes;
mod choice;
mod clamp;
mod keywords;
mod lam;

use std::num::NonZero;

use serde::{Deserialize, Serialize};

pub use bytes::Bytes;
pub use choice::Choice;
pub use clamp::Clamp;
pub use keywords::{Missing, Parity, Scale, Solver};
pub use lam::Lam;

use crate::{ClassWeight, Error, Loss, Operator, Result, centers};

/// What to fit and how. The defaults need no tuning.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Options {
    /// The exponent of the penalty: 2 for a kernel model, 1 for a network, or any value between.
    pub p: f64,
    /// The operator in the penalty. `Auto` is chosen by validation at `p = 2`, and is ReLU below.
    pub operator: Choice<Operator>,
    /// The operator's length scale, in the units of the scaled inputs. A pure power has none.
    pub length: Choice<f64>,
    /// Which of the operator's two activations is used. Both give the same model at `p = 2`.
    pub parity: Parity,
    /// The weight of the penalty, or the way to find it.
    pub lam: Lam,
    /// What a residual costs.
    pub loss: Loss,
    /// How columns of numbers are scaled before the problem is posed.
    pub scale: Scale,
    /// Pairs of a column and its period, such as an hour and 24. Columns with no names of their own
    /// are `x0`, `x1` and so on.
    #[serde(default)]
    pub periodic: Vec<(String, f64)>,
    /// Pairs of columns that hold a longitude and a latitude, in degrees.
    #[serde(default)]
    pub sphere: Vec<[String; 2]>,
    /// The solver at `p = 2`.
    pub solver: Solver,
    /// The number of centres, which implies that solver. By default 2,000, or fewer if memory is short.
    #[serde(default)]
    pub n_centers: Option<usize>,
    /// At `p = 1`, prunes the network to at most this many neurons. `Auto` takes the fewest whose
    /// validation error is within a standard error of the least.
    #[serde(default)]
    pub max_neurons: Option<Choice<usize>>,
    /// At `p = 1`, the nodes that branch and bound may visit to prove the gap, where no quicker proof exists.
    #[serde(default)]
    pub max_nodes: Option<u64>,
    /// The largest relative residual, duality gap or sampling error that counts as converged.
    pub tol: Option<f64>,
    /// The range to which predictions are held. The fit itself is not changed.
    #[serde(default)]
    pub clamp: Option<Clamp>,
    /// For classes, factors on their rows' weights. Probabilities are those of the weighted rows.
    #[serde(default)]
    pub class_weight: Option<ClassWeight>,
    /// What to do about missing and infinite values.
    pub missing: Missing,
    /// The seed of validation samples, of directions, and of the search for neurons.
    pub random_state: u64,
    /// The most threads to use. By default `OMP_NUM_THREADS`, or else all cores.
    pub n_threads: Option<NonZero<usize>>,
    /// The most memory to use. By default, what the machine or container has available.
    pub memory_limit: Option<Bytes>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            p: 2.0,
            operator: Choice::Auto,
            length: Choice::Auto,
            parity: Parity::Auto,
            lam: Lam::Auto,
            loss: Loss::Squared,
            scale: Scale::Auto,
            periodic: Vec::new(),
            sphere: Vec::new(),
            solver: Solver::Auto,
            n_centers: None,
            max_neurons: None,
            max_nodes: None,
            tol: None,
            clamp: None,
            class_weight: None,
            missing: Missing::Error,
            random_state: 0,
            n_threads: None,
            memory_limit: None,
        }
    }
}

impl Options {
    /// Checks what can be checked without the data.
    pub fn check(&self) -> Result<()> {
        if !(1.0..=2.0).contains(&self.p) {
            return Err(Error::bad_option("p", self.p, "between 1 and 2"));
        }
        if let Choice::Fixed(length) = self.length
            && !(length > 0.0 && length.is_finite())
        {
            return Err(Error::bad_option("length", length, "\"auto\" or a finite number above 0"));
        }
        if let Some(tol) = self.tol.filter(|&tol| !(tol > 0.0 && tol < 1.0)) {
            return Err(Error::bad_option("tol", tol, "above 0 and below 1"));
        }
        if self.p != 1.0 && (self.max_neurons.is_some() || self.max_nodes.is_some()) {
            return Err(Error::bad_option(
                "p",
                self.p,
                "1 for max_neurons and max_nodes, which concern networks",
            ));
        }
        if self.lam == Lam::Fixed(0.0) && (self.max_neurons.is_some() || self.max_nodes.is_some()) {
            return Err(Error::bad_option("lam", 0, "above 0 for max_neurons and max_nodes"));
        }
        if (self.p, self.scale) == (1.0, Scale::Warped) {
            return Err(Error::bad_option(
                "scale",
                "warped",
                "another, such as learned, at p = 1: neurons are affine in the columns",
            ));
        }
        if let Some(bad) =
            self.periodic.iter().find(|(_, period)| !(period.is_normal() && *period > 0.0))
        {
            return Err(Error::bad_option("periodic", bad, "given a finite period above 0"));
        }
        if self.n_centers == Some(0) {
            return Err(Error::bad_option("n_centers", 0, "at least 1"));
        }
        if centers::are_asked_for(self) {
            centers::check(self)?;
        }
        self.clamp.map_or(Ok(()), Clamp::check)?;
        self.loss.check()?;
        self.lam.check(&self.loss)?;
        match &self.operator {
            Choice::Fixed(operator) => operator.check_exponent(self.p),
            Choice::Auto => Ok(()),
        }
    }
}
