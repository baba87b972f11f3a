//! `radonfit predict`.

use std::io::{Write, stdout};
use std::num::NonZero;
use std::path::PathBuf;

use anyhow::Result;
use radonfit::{Model, Prediction, Quantity, Table};

use crate::dialect::DialectOptions;
use crate::output::{check_destination, say};
use crate::{SUCCESS, progress};

/// Write a table's rows again, in order, with a column `prediction`
#[derive(clap::Args)]
pub struct Predict {
    /// A model file
    model: PathBuf,
    /// A table with the model's input columns, or - for standard input
    table: PathBuf,
    /// Where to write [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Write only the predictions, as JSON: a list for each added column
    #[arg(long)]
    json: bool,
    /// Add `lower` and `upper`, between which a new value falls with this probability, such as 0.9
    #[arg(long, value_name = "COVERAGE")]
    interval: Option<f64>,
    /// Add `std`, the standard deviation of the fitted function (p = 2 with the squared loss)
    #[arg(long)]
    std: bool,
    /// Add `outside`, which is 1 for a row that lies outside the training data
    #[arg(long)]
    outside: bool,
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
        let sheet = self.dialect.reading(self.n_threads).read(&self.table)?;
        let table = sheet.inputs(&model)?;
        let prediction = self.evaluate(&model, &table, Quantity::Value)?;
        sheet.notes().iter().chain(&prediction.notes).for_each(|note| say("note", note));
        if prediction.incomplete_rows > 0 {
            let count = prediction.incomplete_rows;
            say("note", format_args!("Rows with a missing input have no prediction: {count}."));
        }

        let (mut names, values) = self.columns(&model, &table, &prediction)?;
        let (width, labels) =
            (names.len(), model.classes().map(|_| model.most_probable(&prediction)));
        names.splice(..0, labels.iter().map(|_| "prediction".into()));
        let write = |out: &mut dyn Write| {
            if !self.json {
                return sheet.write_labelled(labels.as_deref(), &names, &values, out);
            }
            let column = |k: usize| values.iter().skip(k).step_by(width).copied().collect();
            let columns =
                labels.iter().map(|labels| serde_json::json!(labels)).chain((0..width).map(column));
            writeln!(
                out,
                "{}",
                serde_json::Value::Object(names.iter().cloned().zip(columns).collect())
            )
        };
        match &self.output {
            Some(output) => radonfit_io::write_atomically(output, write)?,
            None => write(&mut stdout().lock())?,
        }
        Ok(SUCCESS)
    }

    fn evaluate(&self, model: &Model, table: &Table, quantity: Quantity) -> Result<Prediction> {
        Ok(model.evaluate(table, quantity, self.n_threads, &mut progress::watcher(false))?)
    }

    /// The names of the added columns of numbers, and their values, row after row.
    fn columns(
        &self,
        model: &Model,
        table: &Table,
        prediction: &Prediction,
    ) -> Result<(Vec<String>, Vec<f64>)> {
        let own = radonfit_io::prediction_names(model);
        let named = |kinds: &[&str]| -> Vec<String> {
            own.iter()
                .flat_map(|name| kinds.iter().map(|kind| name.replacen("prediction", kind, 1)))
                .collect()
        };
        let mut groups = vec![(own.clone(), prediction.values.clone())];
        if let Some(coverage) = self.interval {
            let intervals = model.intervals_around(prediction, coverage)?;
            intervals.notes[prediction.notes.len()..].iter().for_each(|note| say("note", note));
            groups.push((named(&["lower", "upper"]), intervals.values));
        }
        if self.std {
            groups.push((named(&["std"]), self.evaluate(model, table, Quantity::Std)?.values));
        }
        if self.outside {
            groups.push((
                vec!["outside".into()],
                self.evaluate(model, table, Quantity::Outside)?.values,
            ));
        }
        let row = |row: usize| {
            groups
                .iter()
                .flat_map(move |(names, values)| &values[row * names.len()..][..names.len()])
        };
        let values = (0..table.rows()).flat_map(row).copied().collect();
        Ok((groups.into_iter().flat_map(|(names, _)| names).collect(), values))
    }
}
