//! The choices that a fit makes for itself.

pub mod bound;
mod curve;
pub mod folds;
pub mod penalty;
pub mod pilot;
mod random;
pub mod scale;
pub mod threshold;

pub use curve::{Trial, best, descend, refine, scan};
pub use random::{scattered, shuffled, thinned};
