//! All that a program might do with a file of unknown bytes. The fuzzers in `fuzz/` share it.

use std::ops::ControlFlow;

use radonfit::{Column, InputKind, Quantity, Table};
use radonfit_io::{Dialect, Roles, Sheet, from_bytes};

/// Reads a table, takes its columns, and writes it back. Returns whether it was read.
pub fn table(bytes: &[u8]) -> bool {
    let Ok(sheet) = Sheet::parse(bytes, Dialect::default()) else { return false };
    for targets in [vec![], vec!["y".into()]] {
        let _ = sheet.dataset(&Roles { targets, ..Roles::default() });
    }
    sheet.write_with(&["p".into()], &vec![0.5; sheet.rows()], &mut std::io::sink()).unwrap();
    true
}

/// Loads a model with its checksum put right, and uses it. Returns whether it was loaded.
pub fn model(bytes: &[u8]) -> bool {
    let mut bytes = bytes.to_vec();
    if let Some((head, body)) = bytes.split_at_mut_checked(16) {
        head[12..].copy_from_slice(&crc32fast::hash(body).to_le_bytes());
    }
    let Ok(model) = from_bytes(&bytes) else { return false };
    let _ = (
        model.report().to_string(),
        model.polynomial().slopes(),
        model.formula(),
        model.grid_ranges(),
    );
    let column = |(name, kind): (&str, InputKind)| match kind {
        InputKind::Category => Column::categories(name, [Some("a"), Some("b"), None]),
        _ => Column::numbers(name, vec![0.5, -80.0, f64::NAN]),
    };
    let table = Table::unnamed(model.inputs().map(column).collect()).unwrap();
    for quantity in [Quantity::Hessian, Quantity::Std, Quantity::Outside] {
        let _ = model.evaluate(&table, quantity, std::num::NonZero::new(1), &mut |_| {
            ControlFlow::Continue(())
        });
    }
    let _ = (model.predict_interval(&table, 0.5), model.graph());
    true
}
