//! `radonfit inspect`.

use std::io::{Write, stdout};
use std::path::PathBuf;

use anyhow::Result;
use radonfit::InputKind;
use serde_json::json;

use crate::SUCCESS;

/// Show a saved model's report, the columns that it reads, and a network's formula
#[derive(clap::Args)]
pub struct Inspect {
    /// A model file
    model: PathBuf,
    /// Print JSON, with the curve that chose lam
    #[arg(long)]
    json: bool,
}

impl Inspect {
    pub fn run(self) -> Result<u8> {
        let model = radonfit_io::load(&self.model)?;
        let inputs = model.inputs().map(|(name, kind)| match kind {
            InputKind::Number => (name, "numbers"),
            InputKind::Category => (name, "categories"),
            InputKind::Unused => (name, "unused"),
        });
        let mut out = stdout().lock();
        if self.json {
            let mut all = serde_json::to_value(model.report())?;
            all["inputs"] =
                inputs.map(|(name, kind)| json!({ "name": name, "kind": kind })).collect();
            all["formula"] = json!(model.formula());
            writeln!(out, "{all:#}")?;
            return Ok(SUCCESS);
        }
        write!(out, "{}", model.report())?;
        for (name, kind) in inputs {
            writeln!(out, "{:<20}{name:?}, {kind}", "input")?;
        }
        for note in &model.report().notes {
            writeln!(out, "{:<20}{note}", "note")?;
        }
        if let Some(formula) = model.formula() {
            write!(out, "\n{formula}")?;
        }
        Ok(SUCCESS)
    }
}
