//! Messages, and care for the files that a command overwrites.

use std::fmt::Display;
use std::io::{self, Write};
use std::path::Path;

use anyhow::{Result, bail};

/// Writes a line to standard error. Unlike `eprintln!`, it does not panic if that is closed.
pub fn say(kind: &str, message: impl Display) {
    let _ = writeln!(io::stderr(), "{kind}: {message}");
}

/// Fails if `output` cannot be written, or is one of the command's `inputs`.
pub fn check_destination(output: &Path, inputs: &[&Path]) -> Result<()> {
    if let Ok(existing) = output.canonicalize()
        && existing.is_file()
        && inputs.iter().any(|input| input.canonicalize().is_ok_and(|input| input == existing))
    {
        bail!("{} is an input of this command; give -o another file", output.display());
    }
    Ok(radonfit_io::check_writable(output)?)
}
