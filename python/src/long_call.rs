//! Running what takes long: without the interpreter's lock, and until Ctrl-C.

use std::ffi::CString;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use itemcf::cli::calls::Warned;
use itemcf::engine::Cancel;
use pyo3::prelude::*;

use crate::errors::{DataWarning, exception};

/// How often signals are looked for.
const TICK: Duration = Duration::from_millis(50);
/// How long cancelled work has to tidy up. Work that is waiting on a pipe never would.
const GRACE: Duration = Duration::from_secs(2);

/// Runs `work` on a thread of its own, since only the caller's can run Python's signal handlers.
/// If one raises, the flag is raised too. Errors become exceptions, and warnings Python's.
pub fn run<T: Send + 'static>(
    py: Python,
    work: impl FnOnce(Cancel) -> Warned<T> + Send + 'static,
) -> PyResult<T> {
    let cancel = Cancel::default();
    let (flag, (ending, ended)) = (cancel.clone(), channel::<()>());
    let worker = std::thread::Builder::new().name("itemcf".into()).spawn(move || {
        // Dropping it wakes the caller, after a panic too.
        let _ending = ending;
        work(flag)
    })?;
    let outcome = py.detach(move || {
        while ended.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
            // A daemon thread may still be here while the interpreter shuts down.
            if let Some(Err(raised)) = Python::try_attach(|py| py.check_signals()) {
                cancel.cancel();
                let _ = ended.recv_timeout(GRACE);
                return Err(raised);
            }
        }
        Ok(worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })?;
    let (result, warnings) = outcome.map_err(exception)?;
    warn(py, warnings).map(|()| result)
}

pub fn warn(py: Python, warnings: Vec<String>) -> PyResult<()> {
    for warning in warnings {
        let text = CString::new(warning.replace('\0', "\\0"))?;
        PyErr::warn(py, &py.get_type::<DataWarning>(), &text, 1)?;
    }
    Ok(())
}
