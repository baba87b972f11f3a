//! Files for radonfit: tables as people save them, grids, the model file and ONNX.
//!
//! ```
//! # let folder = tempfile::tempdir()?;
//! # let (table, saved) = (folder.path().join("t.csv"), folder.path().join("m.radon"));
//! # std::fs::write(&table, "x;y\n0;0\n0,5;1\n1;2\n")?;
//! use radonfit_io::{Roles, Sheet};
//!
//! let sheet = Sheet::read(&table, Default::default())?;
//! let data = sheet.dataset(&Roles { targets: vec!["y".into()], ..Roles::default() })?;
//! let model = radonfit::fit(&data, &Default::default())?.converged()?;
//! radonfit_io::save(&model, &saved)?;
//! assert_eq!(radonfit_io::load(&saved)?.report(), model.report());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod cells;
mod error;
mod files;
mod grid;
mod model_file;
mod onnx;
mod output;
mod roles;
mod sheet;
mod training;

pub use cells::{DateOrder, Decimal, Notation};
pub use error::{Error, Result};
pub use files::{Files, Place};
pub use grid::{GridFormat, prediction_names, write_grid};
pub use model_file::{from_bytes, load, save, to_bytes};
pub use onnx::export_onnx;
pub use output::{check_writable, write_atomically};
pub use roles::{Bound, Roles};
pub use sheet::{Dialect, Parts, Reading, Sheet, Style};
pub use training::Training;

/// The Rust examples of the manual.
#[cfg(doctest)]
mod manual {
    #[doc = include_str!("../../../docs/guide.md")]
    struct Guide;
    #[doc = include_str!("../../../docs/architecture.md")]
    struct Architecture;
}
