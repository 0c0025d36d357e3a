//! The answer to one query.

use itemcf::ScoredItem;
use pyo3::prelude::*;
use pyo3::types::{PyIterator, PyList, PyTuple, PyType};

use crate::ids;

/// One list, best first: a sequence of `(item, score)` pairs, with each column as an attribute.
#[pyclass(frozen, sequence, get_all, module = "itemcf")]
pub struct Recommendations {
    /// The items' ids.
    items: Py<PyList>,
    /// Their scores. An item that fills the list up has 0.
    scores: Py<PyList>,
    /// With `fill`, "similar" or "popular" for each item. Otherwise None.
    sources: Option<Py<PyList>>,
    /// With `explain`, up to three `(history item, share)` pairs for each item. Otherwise None.
    because: Option<Py<PyList>>,
    /// Items of the history that the model does not know, and that were skipped.
    unknown_items: Py<PyList>,
}

/// What an answer holds, besides items and scores.
#[derive(Clone, Copy)]
pub struct Shape {
    pub has_integer_ids: bool,
    pub has_sources: bool,
    pub has_reasons: bool,
}

impl Recommendations {
    pub fn of(py: Python, answer: &itemcf::Recommendations, shape: Shape) -> PyResult<Self> {
        let id = |id: &str| ids::to_python(py, id, shape.has_integer_ids);
        let reasons = |entry: &ScoredItem| {
            list(py, &entry.because, |reason| Ok((id(&reason.item)?, reason.share)))
        };
        let sources = || list(py, &answer.items, |entry| Ok(entry.source.name()));
        Ok(Self {
            items: list(py, &answer.items, |entry| id(&entry.item))?,
            scores: list(py, &answer.items, |entry| Ok(entry.score))?,
            sources: shape.has_sources.then(sources).transpose()?,
            because: shape.has_reasons.then(|| list(py, &answer.items, reasons)).transpose()?,
            unknown_items: list(py, &answer.unknown_items, |item| id(item))?,
        })
    }

    fn pairs<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyList>> {
        PyList::new(py, self.items.bind(py).iter().zip(self.scores.bind(py)))
    }

    fn fields<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        (&self.items, &self.scores, &self.sources, &self.because, &self.unknown_items)
            .into_pyobject(py)
    }
}

fn list<'py, T, V: IntoPyObject<'py>>(
    py: Python<'py>,
    values: &[T],
    convert: impl Fn(&T) -> PyResult<V>,
) -> PyResult<Py<PyList>> {
    let converted = values.iter().map(convert).collect::<PyResult<Vec<_>>>()?;
    PyList::new(py, converted).map(Bound::unbind)
}

#[pymethods]
impl Recommendations {
    #[new]
    fn new(
        items: Py<PyList>,
        scores: Py<PyList>,
        sources: Option<Py<PyList>>,
        because: Option<Py<PyList>>,
        unknown_items: Py<PyList>,
    ) -> Self {
        Self { items, scores, sources, because, unknown_items }
    }

    fn __len__(&self, py: Python) -> usize {
        self.items.bind(py).len()
    }

    fn __iter__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyIterator>> {
        self.pairs(py)?.try_iter()
    }

    fn __getitem__<'py>(&self, index: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        self.pairs(index.py())?.as_any().get_item(index)
    }

    fn __eq__(&self, py: Python, other: &Self) -> PyResult<bool> {
        self.fields(py)?.eq(other.fields(py)?)
    }

    fn __repr__(&self, py: Python) -> PyResult<String> {
        Ok(format!("Recommendations({})", self.pairs(py)?.repr()?))
    }

    fn __reduce__<'py>(
        &self,
        py: Python<'py>,
    ) -> PyResult<(Bound<'py, PyType>, Bound<'py, PyTuple>)> {
        Ok((py.get_type::<Self>(), self.fields(py)?))
    }
}
