//! Tables in and out through the Arrow C stream interface, which copies no column.

use std::ffi::CStr;

use arrow_array::ffi_stream::{ArrowArrayStreamReader, FFI_ArrowArrayStream};
use arrow_array::{RecordBatch, RecordBatchIterator, RecordBatchReader};
use itemcf::read::Listing;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use crate::errors::{exception, wrong_type};

const CAPSULE_NAME: &CStr = c"arrow_array_stream";

/// Drains the stream on the caller's thread, since its producer may be bound to that.
pub fn import(table: &Bound<PyAny>) -> PyResult<Listing> {
    let py = table.py();
    let Some(export) = table.getattr_opt("__arrow_c_stream__")? else {
        let expected =
            "ratings are paths, a pandas, Polars or Arrow table, or a SciPy sparse matrix";
        return Err(wrong_type(expected, table));
    };
    let unreadable =
        |error| PyValueError::new_err(format!("the data frame cannot be read: {error}"));
    let stream = take_stream(export.call0()?.cast()?)?;
    let mut reader = ArrowArrayStreamReader::try_new(stream).map_err(unreadable)?;
    let mut batches = Vec::new();
    while let Some(batch) = py.detach(|| reader.next()) {
        py.check_signals()?;
        batches.push(batch.map_err(unreadable)?);
    }
    Listing::of_batches(&reader.schema(), batches).map_err(|error| exception(error.into()))
}

/// The interface hands a stream over as a bare pointer, so taking it needs `unsafe`.
#[allow(unsafe_code)]
fn take_stream(capsule: &Bound<PyCapsule>) -> PyResult<FFI_ArrowArrayStream> {
    let pointer = capsule.pointer_checked(Some(CAPSULE_NAME))?;
    // SAFETY: by the interface, a capsule of this name points to a valid ArrowArrayStream, and it is
    // alive while it is borrowed. `from_raw` leaves a released stream, which its destructor skips.
    Ok(unsafe { FFI_ArrowArrayStream::from_raw(pointer.as_ptr().cast()) })
}

/// A `pyarrow.Table` of these batches.
pub fn export(py: Python<'_>, batches: Vec<RecordBatch>) -> PyResult<Bound<'_, PyAny>> {
    py.import("pyarrow")?.call_method1("table", (Batches(batches),))
}

#[pyclass(frozen, module = "itemcf._native")]
struct Batches(Vec<RecordBatch>);

#[pymethods]
impl Batches {
    /// The interface lets a producer ignore the schema that is asked for.
    #[pyo3(signature = (requested_schema = None))]
    fn __arrow_c_stream__<'py>(
        &self,
        py: Python<'py>,
        requested_schema: Option<Bound<'py, PyAny>>,
    ) -> PyResult<Bound<'py, PyCapsule>> {
        drop(requested_schema);
        let first = self.0.first().ok_or_else(|| PyValueError::new_err("a table needs a batch"))?;
        let reader = RecordBatchIterator::new(self.0.clone().into_iter().map(Ok), first.schema());
        PyCapsule::new_with_value(py, FFI_ArrowArrayStream::new(Box::new(reader)), CAPSULE_NAME)
    }
}
