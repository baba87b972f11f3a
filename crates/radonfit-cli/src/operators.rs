//! `radonfit operators`.

use std::io::{Write, stdout};

use anyhow::Result;

use crate::SUCCESS;

/// List the operators that --operator takes
#[derive(clap::Args)]
pub struct Operators {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Operators {
    pub fn run(self) -> Result<u8> {
        let (catalogue, mut out) = (radonfit::catalogue(), stdout().lock());
        if self.json {
            writeln!(out, "{}", serde_json::to_string_pretty(&catalogue)?)?;
            return Ok(SUCCESS);
        }
        let mut rows = vec![["name", "symbol", "activation", "free degree", "length", "p"]];
        for entry in &catalogue {
            let length = if entry.length { "yes" } else { "no" };
            rows.push([entry.name, entry.symbol, entry.activation, entry.degree, length, entry.p]);
        }
        let width = |column: usize| rows.iter().map(|row| row[column].len()).max().unwrap_or(0) + 2;
        for row in &rows {
            let padded =
                row.iter().enumerate().map(|(column, cell)| format!("{cell:0$}", width(column)));
            writeln!(out, "{}", padded.collect::<String>().trim_end())?;
        }
        writeln!(
            out,
            "\nw is the frequency and d the number of features. Polynomials up to the free"
        )?;
        writeln!(
            out,
            "degree cost nothing. --parity gives an activation's twin of the other parity."
        )?;
        Ok(SUCCESS)
    }
}
