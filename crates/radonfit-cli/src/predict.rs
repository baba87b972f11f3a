//! `radonfit predict`.

use std::io::{Write, stdout};
use std::num::NonZero;
use std::path::PathBuf;

use anyhow::Result;
use radonfit::Quantity;
use radonfit_io::Sheet;

use crate::dialect::DialectOptions;
use crate::output::{check_destination, say};
use crate::{SUCCESS, progress};

/// Write a table's rows again, in order, with a column `prediction`
#[derive(clap::Args)]
pub struct Predict {
    /// A model file
    model: PathBuf,
    /// A CSV file with the model's input columns, or - for standard input
    table: PathBuf,
    /// Where to write [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Write only the predictions, as JSON: a list for each added column
    #[arg(long)]
    json: bool,
    /// The most threads to use [default: all]
    #[arg(long)]
    n_threads: Option<NonZero<usize>>,
    #[command(flatten)]
    dialect: DialectOptions,
}

impl Predict {
    pub fn run(self) -> Result<u8> {
        let model = radonfit_io::load(&self.model)?;
        if let Some(output) = &self.output {
            check_destination(output, &[&self.model, &self.table])?;
        }
        let sheet = Sheet::read(&self.table, self.dialect.dialect())?;
        let table = sheet.inputs(&model)?;
        let prediction = model.evaluate(
            &table,
            Quantity::Value,
            self.n_threads,
            &mut progress::watcher(false),
        )?;
        sheet.notes().iter().chain(&prediction.notes).for_each(|note| say("note", note));
        if prediction.incomplete_rows > 0 {
            let count = prediction.incomplete_rows;
            say("note", format_args!("Rows with a missing input have no prediction: {count}."));
        }

        let names = radonfit_io::prediction_names(&model);
        let write = |out: &mut dyn Write| {
            if !self.json {
                return sheet.write_with(&names, &prediction.values, out);
            }
            let column =
                |k: usize| prediction.values.iter().skip(k).step_by(names.len()).copied().collect();
            let columns: serde_json::Map<_, _> =
                names.iter().cloned().zip((0..).map(column)).collect();
            writeln!(out, "{}", serde_json::Value::Object(columns))
        };
        match &self.output {
            Some(output) => radonfit_io::write_atomically(output, write)?,
            None => write(&mut stdout().lock())?,
        }
        Ok(SUCCESS)
    }
}
