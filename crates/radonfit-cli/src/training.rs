//! The arguments that say what to fit and how, which `fit` and `path` share.

use std::num::NonZero;
use std::path::PathBuf;

use anyhow::Result;
use radonfit::{
    Bytes, Choice, Clamp, ClassWeight, Lam, Loss, Missing, Operator, Options, Parity, Scale, Solver,
};
use radonfit_io::{Bound, Files, Reading, Roles};

use crate::dialect::DialectOptions;

#[derive(clap::Args)]
pub struct Training {
    /// A CSV, xlsx, Parquet or .npy file, a folder of them, or - for standard input
    table: PathBuf,
    /// The column to predict, of numbers or of labels; repeat it for several. Without a header: its number, by default the last
    #[arg(long, value_name = "COLUMN")]
    target: Vec<String>,
    /// A column of weights; weight k means k copies of the row
    #[arg(long, value_name = "COLUMN")]
    sample_weight: Option<String>,
    /// A column to leave out; may be repeated
    #[arg(long, value_name = "COLUMN")]
    ignore: Vec<String>,
    /// A column of numbers that are codes of categories or classes; may be repeated
    #[arg(long, value_name = "COLUMN")]
    categorical: Vec<String>,
    /// A lower bound on the prediction at each row: a number, or a column whose empty cells are no bound
    #[arg(long, value_name = "BOUND")]
    lower: Option<Bound>,
    /// Likewise an upper bound
    #[arg(long, value_name = "BOUND")]
    upper: Option<Bound>,
    /// Name each stage of the work on standard error
    #[arg(short, long)]
    pub verbose: bool,
    #[command(flatten)]
    model: ModelOptions,
    #[command(flatten)]
    dialect: DialectOptions,
}

#[derive(clap::Args)]
#[command(next_help_heading = "The model")]
struct ModelOptions {
    /// From 1 to 2: 2 for a kernel model, 1 for a network
    #[arg(long, default_value_t = Options::default().p)]
    p: f64,
    /// A name that `radonfit operators` lists
    #[arg(long, default_value_t = Options::default().operator)]
    operator: Choice<Operator>,
    /// The operator's length scale, in the units of the scaled inputs
    #[arg(long, default_value_t = Options::default().length)]
    length: Choice<f64>,
    /// Which activation of the operator: even or odd
    #[arg(long, default_value_t = Options::default().parity)]
    parity: Parity,
    /// squared, huber[:DELTA], absolute, quantile:TAU, epsilon_insensitive:EPSILON, logistic, hinge, poisson
    #[arg(long, default_value_t = Options::default().loss)]
    loss: Loss,
    /// How numbers are scaled: standard, none, learned or warped
    #[arg(long, default_value_t = Options::default().scale)]
    scale: Scale,
    /// A column that repeats, with its period, such as hour=24; may be repeated
    #[arg(long, value_name = "COLUMN=PERIOD", value_parser = periodic)]
    periodic: Vec<(String, f64)>,
    /// Two columns that hold a place on the globe, in degrees; may be repeated
    #[arg(long, value_name = "LONGITUDE,LATITUDE", value_parser = sphere)]
    sphere: Vec<[String; 2]>,
    /// The solver at p = 2: direct, iterative or centers
    #[arg(long, default_value_t = Options::default().solver)]
    solver: Solver,
    /// The number of centers, which implies that solver [default: 2000]
    #[arg(long)]
    n_centers: Option<usize>,
    /// At p = 1, prune the network to this many neurons, or to the fewest that do well: auto
    #[arg(long)]
    max_neurons: Option<Choice<usize>>,
    /// At p = 1, the nodes that branch and bound may visit to prove the gap, such as 10000000
    #[arg(long)]
    max_nodes: Option<u64>,
    /// The largest residual, duality gap or sampling error that counts as converged
    #[arg(long)]
    tol: Option<f64>,
    /// Hold predictions to a range: MIN:MAX, of which one may be left out, or data
    #[arg(long, allow_hyphen_values = true)]
    clamp: Option<Clamp>,
    /// Factors on the weights of classes: balanced, or pairs such as yes=5,no=1
    #[arg(long)]
    class_weight: Option<ClassWeight>,
    /// What to do about missing values: error, drop or impute
    #[arg(long, default_value_t = Options::default().missing)]
    missing: Missing,
    /// The seed of validation samples, of directions, and of the search for neurons
    #[arg(long, default_value_t = Options::default().random_state)]
    random_state: u64,
    /// The most threads to use [default: all]
    #[arg(long)]
    n_threads: Option<NonZero<usize>>,
    /// The most memory to use, such as 2GB [default: what is available]
    #[arg(long)]
    memory_limit: Option<Bytes>,
}

fn periodic(text: &str) -> Result<(String, f64), &'static str> {
    let parsed = text
        .rsplit_once('=')
        .and_then(|(name, period)| Some((name.into(), period.trim().parse().ok()?)));
    parsed.ok_or("give a column and its period, such as hour=24")
}

fn sphere(text: &str) -> Result<[String; 2], &'static str> {
    let (longitude, latitude) = text.split_once(',').ok_or("give two columns, such as lon,lat")?;
    Ok([longitude.into(), latitude.into()])
}

impl Training {
    pub fn options(&self, lam: Lam) -> Result<Options> {
        let model = &self.model;
        let options = Options {
            p: model.p,
            operator: model.operator.clone(),
            length: model.length,
            parity: model.parity,
            lam,
            loss: model.loss.clone(),
            scale: model.scale,
            periodic: model.periodic.clone(),
            sphere: model.sphere.clone(),
            solver: model.solver,
            n_centers: model.n_centers,
            max_neurons: model.max_neurons,
            max_nodes: model.max_nodes,
            tol: model.tol,
            clamp: model.clamp,
            class_weight: model.class_weight.clone(),
            missing: model.missing,
            random_state: model.random_state,
            n_threads: model.n_threads,
            memory_limit: model.memory_limit,
        };
        options.check()?;
        Ok(options)
    }

    pub fn files(&self) -> Result<Files> {
        let reading = Reading {
            memory_limit: self.model.memory_limit,
            ..self.dialect.reading(self.model.n_threads)
        };
        Ok(Files::new(&self.table, reading)?)
    }

    pub fn roles(self) -> Roles {
        let Self {
            target: targets, sample_weight: weight, ignore, categorical, lower, upper, ..
        } = self;
        Roles { targets, weight, ignore, categorical, lower, upper }
    }
}
