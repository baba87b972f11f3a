//! Pictures of what a model has learned.
//!
//! A [`Panel`] says what to draw, in the user's units. [`svg`] and [`png`] draw panels, and so does
//! the Python package on matplotlib's axes.
//!
//! ```
//! use radonfit::{Column, Dataset, Table};
//! use radonfit_plot::Subject;
//!
//! let x = [0.0, 1.0, 2.0, 3.0, 4.0];
//! let (table, y) = (Table::from_rows(&x, 1)?, Column::numbers("y", x.map(f64::sin).into()));
//! let model = radonfit::fit(&Dataset::new(table.clone(), vec![y.clone()])?, &Default::default())?.into_model();
//! let panel = Subject::new(&model, None)?.with_data(&table, Some(&y))?.fit()?;
//! assert!(radonfit_plot::svg(&[panel]).starts_with("<svg"));
//! # Ok::<(), radonfit::Error>(())
//! ```

mod domain;
mod fit;
mod operator;
mod panel;
mod render;
mod subject;
mod summary;
mod ticks;

pub use operator::{activation, kernel};
pub use panel::{Axis, Colors, Layer, Panel};
pub use render::{png, svg};
pub use subject::Subject;
