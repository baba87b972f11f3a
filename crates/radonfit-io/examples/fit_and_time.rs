//! Fits a CSV file through the Rust API, and prints the seconds of the fit and of a prediction.
//!
//! `cargo run --release --example fit_and_time -- TABLE TARGET P NEW_TABLE`

use std::time::Instant;

use radonfit::Options;
use radonfit_io::{Dialect, Roles, Sheet};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [table, target, p, new_table] = &arguments[..] else {
        return Err("give TABLE TARGET P NEW_TABLE".into());
    };
    let roles = Roles { targets: vec![target.clone()], ..Roles::default() };
    let data = Sheet::read(table.as_ref(), Dialect::default())?.dataset(&roles)?;
    let model =
        radonfit::fit(&data, &Options { p: p.parse()?, ..Options::default() })?.converged()?;

    let inputs = Sheet::read(new_table.as_ref(), Dialect::default())?.inputs(&model)?;
    let start = Instant::now();
    model.predict(&inputs)?;
    println!("{} {}", model.report().seconds, start.elapsed().as_secs_f64());
    Ok(())
}
