//! `radonfit fit`.

use std::io::{Write, stdout};
use std::num::NonZero;
use std::path::PathBuf;

use anyhow::Result;
use radonfit::{Bytes, Choice, Missing, Operator, Options, Scale, Solver};
use radonfit_io::{Roles, Sheet};

use crate::dialect::DialectOptions;
use crate::output::{check_destination, say};
use crate::{NOT_CONVERGED, SUCCESS, progress};

/// Fit a model to a table, and report what was chosen and how good the fit is
#[derive(clap::Args)]
#[command(allow_negative_numbers = true)]
pub struct Fit {
    /// A CSV file, or - for standard input
    table: PathBuf,
    /// The column to predict; repeat it for several. Without a header: its number, by default the last
    #[arg(long, value_name = "COLUMN")]
    target: Vec<String>,
    /// Where to save the model
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// A column of weights; weight k means k copies of the row
    #[arg(long, value_name = "COLUMN")]
    sample_weight: Option<String>,
    /// A column to leave out; may be repeated
    #[arg(long, value_name = "COLUMN")]
    ignore: Vec<String>,
    /// A column of numbers that are codes of categories; may be repeated
    #[arg(long, value_name = "COLUMN")]
    categorical: Vec<String>,
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
    /// Name each stage of the work on standard error
    #[arg(short, long)]
    verbose: bool,
    #[command(flatten)]
    model: ModelOptions,
    #[command(flatten)]
    dialect: DialectOptions,
}

#[derive(clap::Args)]
#[command(next_help_heading = "The model")]
struct ModelOptions {
    /// 2 for a spline, 1 for a ReLU network
    #[arg(long, default_value_t = Options::default().p)]
    p: f64,
    /// linear, thin_plate, cubic (or relu), quintic, laplacian:GAMMA
    #[arg(long, default_value_t = Options::default().operator)]
    operator: Choice<Operator>,
    /// The weight of the penalty; 0 interpolates
    #[arg(long, default_value_t = Options::default().lam)]
    lam: Choice<f64>,
    /// How numbers are scaled: standard or none
    #[arg(long, default_value_t = Options::default().scale)]
    scale: Scale,
    /// The solver at p = 2: direct
    #[arg(long, default_value_t = Options::default().solver)]
    solver: Solver,
    /// The largest residual (p = 2) or duality gap (p = 1) that counts as converged
    #[arg(long)]
    tol: Option<f64>,
    /// What to do about missing values: error, drop or impute
    #[arg(long, default_value_t = Options::default().missing)]
    missing: Missing,
    /// The seed of validation samples and of the search for neurons
    #[arg(long, default_value_t = Options::default().random_state)]
    random_state: u64,
    /// The most threads to use [default: all]
    #[arg(long)]
    n_threads: Option<NonZero<usize>>,
    /// The most memory to use, such as 2GB [default: what is available]
    #[arg(long)]
    memory_limit: Option<Bytes>,
}

impl Fit {
    pub fn run(self) -> Result<u8> {
        let ModelOptions {
            p,
            operator,
            lam,
            scale,
            solver,
            tol,
            missing,
            random_state,
            n_threads,
            memory_limit,
        } = self.model;
        let options = Options {
            p,
            operator,
            lam,
            scale,
            solver,
            tol,
            missing,
            random_state,
            n_threads,
            memory_limit,
        };
        options.check()?;
        if let Some(output) = &self.output {
            check_destination(output, &[&self.table])?;
        }
        let (ignore, categorical) = (self.ignore, self.categorical);
        let roles = Roles { targets: self.target, weight: self.sample_weight, ignore, categorical };
        let sheet = Sheet::read(&self.table, self.dialect.dialect())?;
        sheet.notes().iter().for_each(|note| say("note", note));
        let data = sheet.dataset(&roles)?;
        drop(sheet);

        let model = radonfit::fit_watched(&data, &options, &mut progress::watcher(self.verbose))?
            .into_model();
        match &self.output {
            Some(output) => radonfit_io::save(&model, output)?,
            None => say("note", "The model is not saved; give -o FILE to keep it."),
        }
        let report = model.report();
        report.notes.iter().for_each(|note| say("note", note));
        let text = if self.json {
            serde_json::to_string_pretty(report)? + "\n"
        } else {
            report.to_string()
        };
        let printed = stdout().write_all(text.as_bytes());
        if let Some(shortfall) = report.shortfall() {
            say("warning", shortfall);
            return Ok(NOT_CONVERGED);
        }
        printed?;
        Ok(SUCCESS)
    }
}
