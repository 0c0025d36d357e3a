//! Ratings as a caller gives them: paths, or something that becomes Arrow columns.

use std::path::PathBuf;

use itemcf::read::Listing;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PyString, PyTuple};

use crate::arrow;
use crate::errors::wrong_type;

pub enum Input {
    Paths(Vec<PathBuf>),
    Frame(Listing),
}

impl Input {
    /// Listing folders can take long, so it is left to the long call.
    pub fn listing(self) -> itemcf::Result<Listing> {
        match self {
            Self::Paths(paths) => Ok(Listing::new(&paths)?),
            Self::Frame(listing) => Ok(listing),
        }
    }
}

pub fn is_path(value: &Bound<PyAny>) -> bool {
    value.is_instance_of::<PyString>() || value.hasattr("__fspath__").unwrap_or(false)
}

/// Gives the options back too, with any of pandas's integer labels turned into columns' numbers.
pub fn take<'py>(
    ratings: &Bound<'py, PyAny>,
    options: Option<&Bound<'py, PyDict>>,
) -> PyResult<(Input, Bound<'py, PyDict>)> {
    let py = ratings.py();
    let options = options.map_or_else(|| Ok(PyDict::new(py)), PyDictMethods::copy)?;
    let input = if is_path(ratings) {
        Input::Paths(vec![ratings.extract()?])
    } else if ratings.is_instance_of::<PyList>() || ratings.is_instance_of::<PyTuple>() {
        let path = |path: Bound<PyAny>| {
            path.extract().map_err(|_| wrong_type("a list of inputs holds paths", &path))
        };
        Input::Paths(ratings.try_iter()?.map(|given| path(given?)).collect::<PyResult<_>>()?)
    } else {
        let table = py.import("itemcf._frames")?.call_method1("as_arrow", (ratings, &options))?;
        Input::Frame(arrow::import(&table)?)
    };
    Ok((input, options))
}
