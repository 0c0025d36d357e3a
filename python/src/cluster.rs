//! The two ends of a job on Spark: the driver calls back into `itemcf.spark`, and executors run tasks.

use std::ffi::OsString;
use std::io::Write;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use itemcf::cli::calls::Warned;
use itemcf::cli::cluster::{self, Sizes};
use itemcf::engine::cluster::{Cluster, Failure, Sent, Tasks};
use itemcf::engine::{Error as EngineError, Result as EngineResult};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict};

use crate::errors::exception;
use crate::{arrow, keywords, long_call};

/// The Python object that runs rounds, and the first exception that it raised.
struct Rounds {
    object: Py<PyAny>,
    slots: u32,
    sizes: Sizes,
    raised: Mutex<Option<PyErr>>,
}

impl Rounds {
    fn new(object: &Bound<PyAny>) -> PyResult<Self> {
        let (slots, task_memory, groups, tiles) = object.call_method0("sizes")?.extract()?;
        let sizes = Sizes { task_memory, groups, tiles };
        Ok(Self { object: object.clone().unbind(), slots, sizes, raised: Mutex::default() })
    }

    fn call<T>(&self, call: impl FnOnce(&Bound<PyAny>) -> PyResult<T>) -> EngineResult<T> {
        Python::attach(|py| call(self.object.bind(py))).map_err(|raised| {
            let error = EngineError::job(std::io::Error::other(raised.to_string()));
            self.raised.lock().unwrap_or_else(PoisonError::into_inner).get_or_insert(raised);
            error
        })
    }

    /// Spark keeps a job's properties with the thread, so this stays on the caller's.
    fn drive<T: Send>(&self, py: Python, job: impl FnOnce() -> Warned<T> + Send) -> PyResult<T> {
        let (result, warnings) = py.detach(job).map_err(|error| match &error {
            itemcf::Error::Engine(EngineError::Job(job)) if job.is::<Failure>() => {
                PyValueError::new_err(error.to_string())
            }
            _ => self
                .raised
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .take()
                .unwrap_or_else(|| exception(error)),
        })?;
        long_call::warn(py, warnings).map(|()| result)
    }
}

impl Cluster for Rounds {
    fn slots(&self) -> u32 {
        self.slots
    }

    fn run(
        &self,
        name: &str,
        description: Vec<u8>,
        tasks: Tasks,
        receivers: u32,
    ) -> EngineResult<Sent> {
        self.call(|rounds| {
            let round = (name, PyBytes::new(rounds.py(), &description), receivers);
            let sent = match tasks {
                Tasks::Count(count) => rounds.call_method1("run_apart", (round, count)),
                Tasks::Table => rounds.call_method1("run_on_table", (round,)),
                Tasks::Receivers(sent) => rounds.call_method1(
                    "run_on_mail",
                    (round, Vec::from_iter(sent.iter().map(|sent| sent.0))),
                ),
            };
            sent?.extract().map(Sent)
        })
    }

    fn fetch(
        &self,
        sent: Sent,
        receiver: Option<u32>,
        take: &mut dyn FnMut(Vec<u8>) -> EngineResult<()>,
    ) -> EngineResult<()> {
        self.call(|rounds| {
            for parcel in rounds.call_method1("fetch", (sent.0, receiver))?.try_iter()? {
                if let Err(error) = take(parcel?.cast::<PyBytes>()?.as_bytes().into()) {
                    return Ok(Err(error));
                }
            }
            Ok(Ok(()))
        })?
    }
}

/// Run the `itemcf` command on a cluster, and give its exit status.
#[pyfunction]
pub fn cluster_command(
    py: Python,
    rounds: &Bound<PyAny>,
    arguments: Vec<OsString>,
) -> PyResult<u8> {
    let (rounds, arguments) =
        (Rounds::new(rounds)?, [vec!["itemcf-spark".into()], arguments].concat());
    let status = py.detach(|| cluster::main(arguments, &rounds, rounds.sizes));
    // Python's exit does not flush Rust's buffer. If this fails, nobody is reading.
    let _ = std::io::stdout().flush();
    Ok(status)
}

/// Run `recommend` or `similar`. Gives the round that holds the result, the description of the
/// tasks that read it, and an empty table of its columns.
#[pyfunction]
pub fn cluster_lists<'py>(
    rounds: &Bound<'py, PyAny>,
    call: &str,
    paths: Option<Vec<PathBuf>>,
    options: &Bound<'py, PyDict>,
) -> PyResult<(usize, Vec<u8>, Bound<'py, PyAny>)> {
    let (py, keywords, rounds) =
        (rounds.py(), keywords::take(Some(options))?, Rounds::new(rounds)?);
    let frame =
        rounds.drive(py, || cluster::lists(call, paths, keywords, &rounds, rounds.sizes))?;
    Ok((frame.sent.0, frame.description, arrow::export(py, vec![frame.columns])?))
}

/// Run `train`.
#[pyfunction]
pub fn cluster_train(
    rounds: &Bound<PyAny>,
    paths: Option<Vec<PathBuf>>,
    options: &Bound<PyDict>,
) -> PyResult<()> {
    let (py, keywords, rounds) =
        (rounds.py(), keywords::take(Some(options))?, Rounds::new(rounds)?);
    rounds.drive(py, || cluster::train(paths, keywords, &rounds, rounds.sizes))
}

/// A task on an executor.
#[pyclass(module = "itemcf._native")]
pub struct Task {
    task: cluster::Task,
    unsent: std::vec::IntoIter<<cluster::Parcels as IntoIterator>::Item>,
}

#[pymethods]
impl Task {
    #[new]
    fn new(
        description: &[u8],
        index: u32,
        threads: Option<NonZeroUsize>,
        temp_dir: Option<PathBuf>,
    ) -> PyResult<Self> {
        let task =
            cluster::Task::new(description.into(), index, threads, temp_dir).map_err(exception)?;
        Ok(Self { task, unsent: Default::default() })
    }

    fn receive(&mut self, parcel: &[u8]) -> PyResult<()> {
        self.task.receive(parcel.into()).map_err(exception)
    }

    #[pyo3(signature = (receivers, table = None))]
    fn run(&mut self, py: Python, receivers: u32, table: Option<&Bound<PyAny>>) -> PyResult<()> {
        let table = table.map(arrow::import).transpose()?;
        self.unsent =
            py.detach(|| self.task.run(receivers, table.as_ref())).map_err(exception)?.into_iter();
        Ok(())
    }

    /// The next parcel of the last run, with its receiver.
    fn next_parcel(&mut self) -> PyResult<Option<(Option<u32>, Vec<u8>)>> {
        let load =
            |(receiver, parcel): (_, itemcf::engine::Stored<_>)| Ok((receiver, parcel.take()?));
        self.unsent.next().map(load).transpose().map_err(exception)
    }

    fn rows<'py>(&mut self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyAny>>> {
        let batches = py.detach(|| self.task.rows()).map_err(exception)?;
        batches.map(|batches| arrow::export(py, batches)).transpose()
    }
}
