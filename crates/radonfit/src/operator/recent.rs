//! The tables of the operators that were used last. Making one takes longer than a small fit.

use std::sync::Mutex;

use super::Operator;

const KEPT: usize = 12;

pub struct Recent<Variant, Table>(Mutex<Vec<(Operator, Variant, Table)>>);

impl<Variant: Copy + PartialEq, Table: Clone> Recent<Variant, Table> {
    pub const fn new() -> Self {
        Self(Mutex::new(Vec::new()))
    }

    /// It never waits for the lock, which a forked process may have inherited in use.
    pub fn get(
        &self,
        operator: &Operator,
        variant: Variant,
        make: fn(&Operator, Variant) -> Table,
    ) -> Table {
        let known = self.0.try_lock().ok().and_then(|all| {
            all.iter().find(|own| (&own.0, own.1) == (operator, variant)).map(|own| own.2.clone())
        });
        known.unwrap_or_else(|| {
            let table = make(operator, variant);
            if let Ok(mut all) = self.0.try_lock() {
                all.truncate(KEPT - 1);
                all.insert(0, (operator.clone(), variant, table.clone()));
            }
            table
        })
    }
}
