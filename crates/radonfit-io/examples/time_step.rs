//! Times one step through the Rust API, and prints its seconds and, on Linux, the peak megabytes.
//!
//! ```text
//! cargo run --release --example time_step -- read TABLE TARGET
//! cargo run --release --example time_step -- load|save|export MODEL OUTPUT
//! cargo run --release --example time_step -- value|gradient|hessian|std|outside|interval MODEL TABLE
//! ```

use std::ops::ControlFlow;
use std::path::Path;
use std::time::Instant;

use radonfit::Quantity;
use radonfit_io::{Reading, Roles};

type Outcome<T> = Result<T, Box<dyn std::error::Error>>;

fn main() -> Outcome<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [step, first, second] = &arguments[..] else {
        return Err("give a step and its two arguments".into());
    };
    let seconds = time(step, first.as_ref(), second)?;
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let peak = status
        .lines()
        .find_map(|line| line.strip_prefix("VmHWM:")?.trim_end_matches("kB").trim().parse().ok());
    println!("{seconds} {}", peak.unwrap_or(f64::NAN) * 1024.0 / 1e6);
    Ok(())
}

fn time(step: &str, first: &Path, second: &str) -> Outcome<f64> {
    if step == "read" {
        let roles = Roles { targets: vec![second.into()], ..Roles::default() };
        return least(|| Reading::default().read_for(first, &roles)?.dataset(&roles));
    }
    let (model, second) = (radonfit_io::load(first)?, Path::new(second));
    let quantity = match step {
        "load" => return least(|| radonfit_io::load(first)),
        "save" => return least(|| radonfit_io::save(&model, second)),
        "export" => return least(|| radonfit_io::export_onnx(&model, second)),
        "value" | "interval" => Quantity::Value,
        "gradient" => Quantity::Gradient,
        "hessian" => Quantity::Hessian,
        "std" => Quantity::Std,
        "outside" => Quantity::Outside,
        _ => return Err(format!("{step:?} is not a step").into()),
    };
    let table = Reading::default().read(second)?.inputs(&model)?;
    least(|| match step {
        "interval" => model.predict_interval(&table, 0.9),
        _ => model.evaluate(&table, quantity, None, &mut |_| ControlFlow::Continue(())),
    })
}

/// The least seconds of the calls that start within 0.3 s, as in the rest of the sweep.
fn least<T, E: std::error::Error + 'static>(call: impl Fn() -> Result<T, E>) -> Outcome<f64> {
    let (began, mut least) = (Instant::now(), f64::INFINITY);
    while began.elapsed().as_secs_f64() < 0.3 {
        let start = Instant::now();
        let _result = call()?;
        least = least.min(start.elapsed().as_secs_f64());
    }
    Ok(least)
}
