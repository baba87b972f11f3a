//! The numerical building blocks of radonfit. Nothing here knows about regression.
//!
//! Work is split into pieces whose sizes depend on the problem alone and whose results are
//! added in order, so every routine gives the same bits on any number of threads.

#[macro_use]
mod simd;

pub mod boxed;
pub mod cholesky;
pub mod conjugate;
pub mod convolve;
pub mod cubics;
pub mod dense;
pub mod elementary;
pub mod gram;
pub mod job;
pub mod lagrange;
pub mod lasso;
pub mod lbfgs;
pub mod memory;
pub mod multipole;
pub mod neighbours;
pub mod pairs;
pub mod piecewise;
pub mod points;
pub mod quadrature;
pub mod radial;
pub mod rays;
pub mod ridges;
pub mod shear;
pub mod sparse_inverse;
pub mod spectrum;
pub mod symmetric;
pub mod tiled;

pub use job::{Job, Progress, Stopped};
pub use points::Points;
