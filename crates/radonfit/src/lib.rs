//! Fits functions to data by one variational problem: given rows `(x_m, y_m)` with weights `w_m`,
//! find the `f` that minimises
//!
//! ```text
//! Σ w_m E(y_m, f(x_m))  +  lam · ‖L_R f‖_p^p .
//! ```
//!
//! `E` is a [`Loss`], and `L_R` applies an [`Operator`] and then the filtered Radon transform. The
//! form of the minimiser follows from `p` (M. Unser, *From Kernel Methods to Neural Networks: A
//! Unifying Variational Formulation*, Theorem 5):
//!
//! | `p` | `f` is a polynomial plus | with `L = −Δ` |
//! |---|---|---|
//! | 2 | `Σ a_m k(‖x − x_m‖)`, a kernel model | the cubic spline |
//! | between | `∫ h_ξ(ξ·x) dξ`, a continuum of ridges | the path from one to the other |
//! | 1 | `Σ a_k ρ(ξ_k·x − τ_k)`, a network of its own width | ReLU with a skip connection |
//!
//! ```
//! use radonfit::{Column, Dataset, Options, Table};
//!
//! let x: Vec<f64> = (0..50).map(|i| f64::from(i) / 10.0).collect();
//! let y = Column::numbers("height", x.iter().map(|x| x.sin()).collect());
//! let data = Dataset::new(Table::from_rows(&x, 1)?, vec![y])?;
//!
//! let spline = radonfit::fit(&data, &Options::default())?.converged()?;
//! let network = radonfit::fit(&data, &Options { p: 1.0, ..Options::default() })?.converged()?;
//!
//! for model in [spline, network] {
//!     let prediction = model.predict(&Table::from_rows(&[1.25], 1)?)?;
//!     assert!((prediction.values[0] - 1.25f64.sin()).abs() < 0.01);
//! }
//! # Ok::<(), radonfit::Error>(())
//! ```
//!
//! This crate does no input or output; `radonfit-io` reads tables and saves models.

mod budget;
pub mod centers;
mod classes;
mod dataset;
mod error;
mod finish;
mod fit;
mod grid;
mod inputs;
mod kernel;
mod learn;
mod loss;
mod model;
mod network;
mod operator;
mod options;
mod polynomial;
pub mod radon;
mod rbf;
mod report;
mod ridges;
mod select;
mod separate;
mod solver;
mod table;
mod task;

pub use classes::{ClassWeight, Classes};
pub use dataset::Dataset;
pub use error::{Error, Result};
pub use fit::{Fit, fit, fit_path, fit_path_watched, fit_watched};
pub use grid::{Grid, GridAxis};
pub use inputs::InputKind;
pub use loss::{ConvexLoss, CustomLoss, Kink, Loss};
pub use model::graph;
pub use model::{Model, Neurons, Prediction, Quantity};
pub use operator::{Activation, Entry, Operator, catalogue};
pub use options::{Bytes, Choice, Clamp, Lam, Missing, Options, Parity, Scale, Solver};
pub use polynomial::Polynomial;
pub use radonfit_numerics::job::{Progress, Watcher};
pub use rbf::Rbf;
pub use report::{CurvePoint, Importance, Report};
pub use table::{Column, RowName, Table, find_column};
