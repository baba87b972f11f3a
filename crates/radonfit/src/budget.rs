//! Refusing work that would not fit in memory, before it starts.

use radonfit_numerics::memory;

use crate::{Bytes, Error, Result};

/// The memory that one call may use: the user's limit, and what the system has.
#[derive(Clone, Copy)]
pub struct Budget(pub Option<Bytes>);

impl Budget {
    /// Fails unless `bytes` are available for `what`.
    pub fn require(self, bytes: f64, what: impl FnOnce() -> String) -> Result<()> {
        // Asking the system takes longer than a small fit.
        const WORTH_ASKING: f64 = 64e6;
        let system = (bytes > WORTH_ASKING).then(memory::available).flatten().map(Bytes);
        let Some(available) = self.0.into_iter().chain(system).min() else { return Ok(()) };
        if bytes <= available.0 as f64 {
            return Ok(());
        }
        let remedy = if self.0 == Some(available) {
            "raise memory_limit, or use fewer rows"
        } else {
            "use fewer rows, or a machine with more memory"
        };
        Err(Error::TooLarge { what: what(), needed: Bytes(bytes as u64), available, remedy })
    }
}
