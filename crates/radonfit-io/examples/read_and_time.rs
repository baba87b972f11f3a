//! Reads a table as training data, and prints the seconds and, on Linux, the peak megabytes.
//!
//! `cargo run --release --example read_and_time -- TABLE TARGET`

use std::time::Instant;

use radonfit_io::{Reading, Roles};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [table, target] = &arguments[..] else { return Err("give TABLE TARGET".into()) };
    let (start, roles) =
        (Instant::now(), Roles { targets: vec![target.clone()], ..Roles::default() });
    let _data = Reading::default().read_for(table.as_ref(), &roles)?.dataset(&roles)?;
    let seconds = start.elapsed().as_secs_f64();
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let peak = status
        .lines()
        .find_map(|line| line.strip_prefix("VmHWM:")?.trim_end_matches("kB").trim().parse().ok());
    println!("{seconds} {}", peak.unwrap_or(f64::NAN) * 1024.0 / 1e6);
    Ok(())
}
