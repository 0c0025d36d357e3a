//! itemcf's errors as ordinary exceptions.

use std::io;

use itemcf::Error;
use itemcf::engine::Error as EngineError;
use itemcf::formats::ErrorKind;
use pyo3::create_exception;
use pyo3::exceptions::{
    PyKeyError, PyKeyboardInterrupt, PyMemoryError, PyRuntimeError, PyTypeError, PyUserWarning,
    PyValueError,
};
use pyo3::prelude::*;

create_exception!(itemcf, UnknownUserError, PyKeyError, "The model has no such user.");
create_exception!(itemcf, UnknownItemError, PyKeyError, "The model has no such item.");
create_exception!(itemcf, DataWarning, PyUserWarning, "What the command would print as a warning.");

pub fn exception(error: Error) -> PyErr {
    let message = error.to_string();
    // PyO3 chooses the subclass of OSError by the kind.
    let os_error = |kind| PyErr::from(io::Error::new(kind, message.clone()));
    match error {
        Error::UnknownUser(id) => UnknownUserError::new_err(id),
        Error::UnknownItem(id) => UnknownItemError::new_err(id),
        Error::Interrupted => PyKeyboardInterrupt::new_err(()),
        Error::File(error) => match error.kind() {
            ErrorKind::Io(kind) => os_error(kind),
            ErrorKind::Busy => os_error(io::ErrorKind::WouldBlock),
            ErrorKind::Refused => os_error(io::ErrorKind::Other),
            _ => PyValueError::new_err(message),
        },
        Error::Engine(EngineError::Memory { .. }) => PyMemoryError::new_err(message),
        Error::Engine(EngineError::Spill { source, .. } | EngineError::Archive(source)) => {
            os_error(source.kind())
        }
        Error::Engine(EngineError::Threads(_) | EngineError::Job(_)) => {
            PyRuntimeError::new_err(message)
        }
        _ => PyValueError::new_err(message),
    }
}

/// A `TypeError` that says what was expected, and what came instead.
pub fn wrong_type(expected: &str, value: &Bound<PyAny>) -> PyErr {
    match value.get_type().name() {
        Ok(name) => PyTypeError::new_err(format!("{expected}, not {name}")),
        Err(error) => error,
    }
}
