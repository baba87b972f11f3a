//! The `radonfit` command as a library, so that the Python package ships it too.
//!
//! Results go to standard output; progress, notes and errors to standard error.

mod dialect;
mod export;
mod fit;
mod grid;
mod inspect;
mod operators;
mod output;
mod path;
mod plot;
mod predict;
mod progress;
mod training;

use std::ffi::OsString;
use std::io;

use clap::Parser;

const SUCCESS: u8 = 0;
const FAILURE: u8 = 1;
const NOT_CONVERGED: u8 = 3;

/// Fits splines and sparse networks to tables, with no tuning.
#[derive(Parser)]
#[command(name = "radonfit", bin_name = "radonfit", version)]
#[command(after_help = "Exit status: 0 done, 1 error, 2 wrong usage, 3 saved but not converged.")]
enum Command {
    Fit(Box<fit::Fit>),
    Path(Box<path::Path>),
    Predict(predict::Predict),
    Grid(grid::Grid),
    Inspect(inspect::Inspect),
    Plot(plot::Plot),
    Export(export::Export),
    Operators(operators::Operators),
}

/// Runs the command with these arguments, the first being its name, and returns the exit status.
pub fn run(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    let outcome = match Command::try_parse_from(arguments) {
        Ok(Command::Fit(command)) => command.run(),
        Ok(Command::Predict(command)) => command.run(),
        Ok(Command::Inspect(command)) => command.run(),
        Ok(Command::Export(command)) => command.run(),
        Ok(Command::Plot(command)) => command.run(),
        Ok(Command::Grid(command)) => command.run(),
        Ok(Command::Path(command)) => command.run(),
        Ok(Command::Operators(command)) => command.run(),
        Err(usage) => {
            // Nothing is left to do about a closed standard error.
            let _ = usage.print();
            Ok(usage.exit_code() as u8)
        }
    };
    outcome.unwrap_or_else(|error| {
        // A reader such as `head` has seen enough.
        if error.downcast_ref().is_some_and(|e: &io::Error| e.kind() == io::ErrorKind::BrokenPipe) {
            return SUCCESS;
        }
        output::say("error", format_args!("{error:#}"));
        FAILURE
    })
}
