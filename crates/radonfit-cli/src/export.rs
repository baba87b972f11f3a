//! `radonfit export`.

use std::path::PathBuf;

use anyhow::Result;

use crate::SUCCESS;
use crate::output::check_destination;

/// Write a model as ONNX, with its scaling inside
#[derive(clap::Args)]
pub struct Export {
    /// A model file
    model: PathBuf,
    /// Where to write [default: the model's name, ending in .onnx]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

impl Export {
    pub fn run(self) -> Result<u8> {
        let model = radonfit_io::load(&self.model)?;
        let output = self.output.unwrap_or_else(|| self.model.with_extension("onnx"));
        check_destination(&output, &[&self.model])?;
        radonfit_io::export_onnx(&model, &output)?;
        Ok(SUCCESS)
    }
}
