//! The native module of the Python package. It translates, and computes nothing.

mod answer;
mod arrow;
mod cluster;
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

/// Measure accuracy beside that of popular items: on `test`, or on rows that are held out of
/// `ratings`. The keywords are the options of `itemcf evaluate`, and the result is its summary.
#[pyfunction]
#[pyo3(signature = (ratings, test = None, **options))]
fn evaluate<'py>(
    ratings: &Bound<'py, PyAny>,
    test: Option<&Bound<'py, PyAny>>,
    options: Option<&Bound<'py, PyDict>>,
) -> PyResult<Bound<'py, PyAny>> {
    let test = test.map(|test| inputs::take(test, options)).transpose()?.map(|(test, _)| test);
    let (input, options) = inputs::take(ratings, options)?;
    let keywords = keywords::take(Some(&options))?;
    let summary = long_call::run(ratings.py(), move |cancel| {
        let test = test.map(inputs::Input::listing).transpose()?;
        calls::evaluate(&input.listing()?, test.as_ref(), keywords, cancel)
    })?;
    model::to_python(ratings.py(), &summary)
}

/// Search for the settings that suit `ratings`. The keywords are the options of `itemcf tune`, and
/// the result is its summary, whose "options" are keywords for `fit`.
#[pyfunction]
#[pyo3(signature = (ratings, **options))]
fn tune<'py>(
    ratings: &Bound<'py, PyAny>,
    options: Option<&Bound<'py, PyDict>>,
) -> PyResult<Bound<'py, PyAny>> {
    let (input, options) = inputs::take(ratings, options)?;
    let keywords = keywords::take(Some(&options))?;
    let search = move |cancel| calls::tune(&input.listing()?, keywords, cancel);
    model::to_python(ratings.py(), &long_call::run(ratings.py(), search)?)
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
    use super::cluster::{Task, cluster_command, cluster_lists, cluster_train};
    #[pymodule_export]
    use super::errors::{DataWarning, UnknownItemError, UnknownUserError};
    #[pymodule_export]
    use super::{Model, command, evaluate, fit, load, tune};

    #[pymodule_init]
    fn init(module: &Bound<PyModule>) -> PyResult<()> {
        itemcf::cli::hush_contained_panics();
        module.add("__version__", env!("CARGO_PKG_VERSION"))
    }
}
