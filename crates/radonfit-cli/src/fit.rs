//! `radonfit fit`.

use std::io::{Write, stdout};
use std::path::PathBuf;

use anyhow::Result;
use radonfit::Lam;

use crate::output::{check_destination, say};
use crate::training::Training;
use crate::{NOT_CONVERGED, SUCCESS, progress};

/// Fit a model to a table, and report what was chosen and how good the fit is
#[derive(clap::Args)]
#[command(allow_negative_numbers = true)]
pub struct Fit {
    /// Where to save the model
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
    /// The weight of the penalty (0 interpolates), or noise:SIGMA, or seminorm:BOUND
    #[arg(long, default_value_t = Lam::Auto, help_heading = "The model")]
    lam: Lam,
    #[command(flatten)]
    training: Training,
}

impl Fit {
    pub fn run(self) -> Result<u8> {
        let (options, verbose, files) =
            (self.training.options(self.lam)?, self.training.verbose, self.training.files()?);
        if let Some(output) = &self.output {
            check_destination(output, &files.paths().collect::<Vec<_>>())?;
        }
        let roles = self.training.roles();
        let mut training = radonfit_io::Training::new(&files, &roles, options);
        let fit = training.fit(&mut progress::watcher(verbose));
        training.notes.iter().for_each(|note| say("note", note));
        let model = fit?.into_model();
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
