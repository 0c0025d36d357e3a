//! The native module of the Python package. It translates, and computes nothing.

mod answer;
mod arrow;
mod errors;
mod ids;
mod inputs;
mod keywords;
mod long_call;
mod model;

use std::ffi::OsString;
use std::io::Write;
use std::path::PathBuf;

use itemcf::cli::{self, calls};
use model::Model;
use pyo3::prelude::*;
use pyo3::types::PyDict;

#[global_allocator]
static ALLOCATOR: cli::Allocator = cli::Allocator;

/// Train a model on a path, a list of paths, a pandas, Polars or Arrow table, or a SciPy sparse
/// matrix. The keywords are the options of `itemcf train`, with `_` for `-`.
#[pyfunction]
#[pyo3(signature = (ratings, **options))]
fn fit(ratings: &Bound<PyAny>, options: Option<&Bound<PyDict>>) -> PyResult<Model> {
    let (input, options) = inputs::take(ratings, options)?;
    let keywords = keywords::take(Some(&options))?;
    long_call::run(ratings.py(), move |cancel| {
        let (model, warnings) = calls::fit(&input.listing()?, keywords, cancel)?;
        Ok((model.into(), warnings))
    })
}

/// Read a model file into memory.
#[pyfunction]
fn load(py: Python, path: PathBuf) -> PyResult<Model> {
    long_call::run(py, |_| Ok((itemcf::Model::open(path)?.into(), Vec::new())))
}

/// Run the `itemcf` command, and give its exit status. It takes over the process's signals.
#[pyfunction]
fn command(py: Python, arguments: Vec<OsString>) -> u8 {
    py.detach(|| {
        let status = cli::main([vec!["itemcf".into()], arguments].concat());
        // Python's exit does not flush Rust's buffer. If this fails, nobody is reading.
        let _ = std::io::stdout().flush();
        status
    })
}

#[pymodule]
mod _native {
    use pyo3::prelude::*;

    #[pymodule_export]
    use super::answer::Recommendations;
    #[pymodule_export]
    use super::errors::{DataWarning, UnknownItemError, UnknownUserError};
    #[pymodule_export]
    use super::{Model, command, fit, load};

    #[pymodule_init]
    fn init(module: &Bound<PyModule>) -> PyResult<()> {
        itemcf::cli::hush_contained_panics();
        module.add("__version__", env!("CARGO_PKG_VERSION"))
    }
}
