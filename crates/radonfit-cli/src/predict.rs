//! `radonfit predict`.

use std::collections::HashSet;
use std::io::{self, Write, stdout};
use std::num::NonZero;
use std::path::PathBuf;

use anyhow::{Result, bail};
use radonfit::{Bytes, Model, Prediction, Progress, Quantity, Table};
use radonfit_io::{Files, Place, Reading};
use serde_json::Value;

use crate::dialect::DialectOptions;
use crate::output::{check_destination, say};
use crate::{SUCCESS, progress};

const LARGEST_PART: u64 = 128 << 20;

/// Write a table's rows again, in order, with a column `prediction`
#[derive(clap::Args)]
pub struct Predict {
    /// A model file
    model: PathBuf,
    /// A table with the model's input columns, a folder of such, or - for standard input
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
    /// The most memory to use for the table, such as 500MB
    #[arg(long)]
    memory_limit: Option<Bytes>,
    #[command(flatten)]
    dialect: DialectOptions,
}

impl Predict {
    pub fn run(self) -> Result<u8> {
        let model = radonfit_io::load(&self.model)?;
        let files = Files::new(
            &self.table,
            Reading { memory_limit: self.memory_limit, ..self.dialect.reading(self.n_threads) },
        )?;
        let Some(output) = &self.output else {
            return self.write(&model, &files, &mut stdout().lock()).map(|()| SUCCESS);
        };
        check_destination(
            output,
            &files.paths().chain([self.model.as_path()]).collect::<Vec<_>>(),
        )?;
        if output.extension().is_some_and(|ending| {
            ["parquet", "xlsx", "npy"].iter().any(|own| ending.eq_ignore_ascii_case(own))
        }) {
            bail!(
                "predictions are written as CSV or JSON; give -o a name that ends in .csv or .json"
            );
        }
        let mut failure = None;
        let written = radonfit_io::write_atomically(output, |out| {
            self.write(&model, &files, out).map_err(|error| match error.downcast() {
                Ok(cause) => cause,
                Err(other) => io::Error::other(failure.insert(other).to_string()),
            })
        });
        failure.map_or_else(|| Ok(written?), Err).map(|()| SUCCESS)
    }

    /// Predicts a part at a time. Parts are large, since fast sums plan for each.
    fn write(&self, model: &Model, files: &Files, out: &mut dyn Write) -> Result<()> {
        // The file's rows, their columns, the results and their text are all in memory.
        let growth = 6 + 4 * model.outputs().len() as u64 / model.inputs().len() as u64;
        let size =
            self.memory_limit.map_or(LARGEST_PART, |limit| (limit.0 / growth).min(LARGEST_PART));
        let (mut watcher, mut said, mut incomplete) = (progress::watcher(false), HashSet::new(), 0);
        let (mut json, mut dialect) = (serde_json::Map::new(), None);
        files.for_each(
            size as usize,
            |sheet, Place { file, shares: [start, end] }| -> Result<()> {
                let table = sheet.inputs(model).map_err(radonfit_io::Error::within(file))?;
                let watcher = &mut |Progress { stage, fraction }| {
                    watcher(Progress { stage, fraction: start + fraction * (end - start) })
                };
                let prediction =
                    model.evaluate(&table, Quantity::Value, self.n_threads, watcher)?;
                let (mut names, values, notes) = self.columns(model, &table, &prediction)?;
                // A later part's note differs only in the row that it names.
                let is_new =
                    |note: &&String| said.insert(note.split(", first in").next().map(String::from));
                sheet
                    .notes()
                    .iter()
                    .chain(&prediction.notes)
                    .chain(&notes)
                    .filter(is_new)
                    .for_each(|note| say("note", note));
                incomplete += prediction.incomplete_rows;
                let (width, labels) =
                    (names.len(), model.classes().map(|_| model.most_probable(&prediction)));
                names.splice(..0, labels.iter().map(|_| "prediction".into()));
                if self.json {
                    let column = |k: usize| {
                        values
                            .iter()
                            .skip(k)
                            .step_by(width)
                            .map(|&value| value.into())
                            .collect::<Vec<Value>>()
                    };
                    let labels = labels
                        .iter()
                        .map(|labels| labels.iter().map(|&label| label.into()).collect());
                    for (name, column) in
                        names.into_iter().zip(labels.chain((0..width).map(column)))
                    {
                        json.entry(name)
                            .or_insert(Value::Array(Vec::new()))
                            .as_array_mut()
                            .into_iter()
                            .for_each(|all| all.extend_from_slice(&column));
                    }
                    return Ok(());
                }
                if dialect.is_none() {
                    sheet.write_header(&names, out)?;
                }
                Ok(sheet.write_rows(
                    *dialect.get_or_insert_with(|| sheet.style()),
                    labels.as_deref(),
                    &values,
                    out,
                )?)
            },
        )?;
        if incomplete > 0 {
            say(
                "note",
                format_args!("Rows with a missing input have no prediction: {incomplete}."),
            );
        }
        Ok(if self.json { writeln!(out, "{}", Value::Object(json)) } else { Ok(()) }?)
    }

    /// The names of the added columns of numbers, their values row after row, and notes on them.
    fn columns(
        &self,
        model: &Model,
        table: &Table,
        prediction: &Prediction,
    ) -> Result<(Vec<String>, Vec<f64>, Vec<String>)> {
        let (mut notes, evaluate) = (Vec::new(), |quantity| {
            model.evaluate(table, quantity, self.n_threads, &mut progress::watcher(false))
        });
        let own = radonfit_io::prediction_names(model);
        let named = |kinds: &[&str]| -> Vec<String> {
            own.iter()
                .flat_map(|name| kinds.iter().map(|kind| name.replacen("prediction", kind, 1)))
                .collect()
        };
        let mut groups = vec![(own.clone(), prediction.values.clone())];
        if let Some(coverage) = self.interval {
            let intervals = model.intervals_around(prediction, coverage)?;
            notes = intervals.notes;
            groups.push((named(&["lower", "upper"]), intervals.values));
        }
        if self.std {
            groups.push((named(&["std"]), evaluate(Quantity::Std)?.values));
        }
        if self.outside {
            groups.push((vec!["outside".into()], evaluate(Quantity::Outside)?.values));
        }
        let row = |row: usize| {
            groups
                .iter()
                .flat_map(move |(names, values)| &values[row * names.len()..][..names.len()])
        };
        let values = (0..table.rows()).flat_map(row).copied().collect();
        Ok((groups.into_iter().flat_map(|(names, _)| names).collect(), values, notes))
    }
}
