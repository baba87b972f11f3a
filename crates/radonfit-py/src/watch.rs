//! Long work without the GIL, which Ctrl-C can still interrupt.

use std::ops::ControlFlow;

use pyo3::prelude::*;
use radonfit::{Progress, Watcher};

use crate::errors::IntoPython;

/// Runs `work`, and calls `progress(stage, fraction)` meanwhile. An exception stops the work.
pub fn detached<T: Send>(
    py: Python<'_>,
    progress: Option<Py<PyAny>>,
    work: impl FnOnce(&mut Watcher<'_>) -> radonfit::Result<T> + Send,
) -> PyResult<T> {
    let mut raised = None;
    let result = py.detach(|| {
        work(&mut |Progress { stage, fraction }| {
            raised = Python::try_attach(|py| {
                py.check_signals()?;
                progress
                    .iter()
                    .try_for_each(|callback| callback.call1(py, (stage, fraction)).map(drop))
            })
            .and_then(Result::err);
            if raised.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        })
    });
    raised.map_or_else(|| result.or_raise(), Err)
}
