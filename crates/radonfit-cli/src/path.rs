//! `radonfit path`.

use std::io::{Write, stdout};
use std::path::PathBuf;

use anyhow::{Context, Result};
use radonfit::{Fit, Lam, Model, Report};

use crate::output::say;
use crate::training::Training;
use crate::{NOT_CONVERGED, SUCCESS, progress};

/// Fit a model for each lam from the largest down, and print a line of CSV for each
#[derive(clap::Args)]
#[command(allow_negative_numbers = true)]
pub struct Path {
    /// A new or empty folder in which to save the models, as 1.radon, 2.radon and so on
    #[arg(short, long, value_name = "FOLDER")]
    output: Option<PathBuf>,
    /// Print the whole reports as JSON
    #[arg(long)]
    json: bool,
    /// The values, with commas between [default: from the polynomial to well below the best]
    #[arg(long, value_delimiter = ',', help_heading = "The model")]
    lams: Option<Vec<f64>>,
    #[command(flatten)]
    training: Training,
}

impl Path {
    pub fn run(self) -> Result<u8> {
        let (options, verbose) = (self.training.options(Lam::Auto)?, self.training.verbose);
        let (files, roles) = (self.training.files()?, self.training.roles());
        let mut training = radonfit_io::Training::new(&files, &roles, options);
        let (data, options) = (training.read()?, training.options);
        training.notes.iter().for_each(|note| say("note", note));
        if let Some(folder) = &self.output {
            let entries = std::fs::create_dir_all(folder).and_then(|()| folder.read_dir());
            let is_empty = entries
                .with_context(|| format!("cannot write in {}", folder.display()))?
                .next()
                .is_none();
            anyhow::ensure!(is_empty, "{} is not empty; give -o another folder", folder.display());
        }
        let fits = radonfit::fit_path_watched(
            &data,
            &options,
            self.lams.as_deref(),
            &mut progress::watcher(verbose),
        )?;
        let models: Vec<Model> = fits.into_iter().map(Fit::into_model).collect();
        let reports: Vec<&Report> = models.iter().map(Model::report).collect();
        reports.iter().take(1).flat_map(|report| &report.notes).for_each(|note| say("note", note));
        let mut text =
            "model,lam,objective,seminorm,training_error,validation_error,size,converged\n"
                .to_string();
        for (model, number) in models.iter().zip(1..) {
            if let Some(folder) = &self.output {
                radonfit_io::save(model, &folder.join(format!("{number}.radon")))?;
            }
            model
                .report()
                .shortfall()
                .iter()
                .for_each(|text| say("warning", format_args!("model {number}: {text}")));
            text += &line(number, model.report());
        }
        if self.json {
            text = serde_json::to_string_pretty(&reports)? + "\n";
        }
        stdout().write_all(text.as_bytes())?;
        Ok(if reports.iter().all(|report| report.converged) { SUCCESS } else { NOT_CONVERGED })
    }
}

/// The errors are those of the first target.
fn line(number: usize, report: &Report) -> String {
    let cells = [
        Some(report.lam),
        Some(report.objective),
        Some(report.seminorm),
        report.training_error.first().copied(),
        report.validation_error.first().copied(),
        report.neurons.map(|neurons| neurons as f64).or(report.degrees_of_freedom),
    ];
    let cells = cells.map(|cell| cell.map_or(String::new(), |value| format!("{value:?}")));
    format!("{number},{},{}\n", cells.join(","), report.converged)
}
