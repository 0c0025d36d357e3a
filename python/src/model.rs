//! The class `Model`.

use std::io::ErrorKind::AlreadyExists;
use std::path::PathBuf;

use itemcf::cli::calls;
use itemcf::formats::{Error as FileError, ErrorKind, Listing, quoted};
use itemcf::write::plain_integer;
use itemcf::{Error, ModelFile, Query};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyType};
use serde_json::{Value, json};

use crate::answer::{Recommendations, Shape};
use crate::errors::exception;
use crate::{arrow, ids, keywords, long_call};

type Object<'py> = Bound<'py, PyAny>;

/// Each item's neighbours, and the histories that they came from. Threads can share it.
///
/// It comes from `fit` or `load`, or from the bytes of a model file as `Model(data)`.
#[pyclass(frozen, module = "itemcf")]
pub struct Model {
    model: itemcf::Model,
    has_integer_items: bool,
}

impl From<itemcf::Model> for Model {
    fn from(model: itemcf::Model) -> Self {
        let has_integer_items = model.items().all(|id| plain_integer(id.as_bytes()).is_some());
        Self { model, has_integer_items }
    }
}

#[pymethods]
impl Model {
    #[new]
    fn new(py: Python, data: &[u8]) -> PyResult<Self> {
        py.detach(|| itemcf::Model::read_from(data).map(Self::from)).map_err(exception)
    }

    /// The best `n` items for a known user, for a history, or for a user plus newer events.
    ///
    /// A history is items, `(item, rating)` pairs or a dict of ratings. `only` and `exclude` are
    /// items. With `fill="popular"` a short list is filled up, and an unknown user is no error.
    #[pyo3(signature = (
        user = None, n = 10, *, history = None, only = None, exclude = None, keep_seen = false,
        fill = None, explain = false
    ))]
    #[allow(clippy::too_many_arguments)]
    fn recommend(
        &self,
        py: Python,
        user: Option<&Object>,
        n: i64,
        history: Option<&Object>,
        only: Option<&Object>,
        exclude: Option<&Object>,
        keep_seen: bool,
        fill: Option<&str>,
        explain: bool,
    ) -> PyResult<Recommendations> {
        let query = match (user, history) {
            (Some(user), _) => Query::user(ids::one(user)?),
            (None, Some(_)) => Query::history(None::<String>),
            (None, None) => {
                return Err(PyTypeError::new_err("recommend() needs a user or a history"));
            }
        };
        let events = history.map(ids::history).transpose()?.unwrap_or_default();
        let query = filtered(query.plus_rated(events).keep_seen(keep_seen), n, only, exclude)?;
        self.answer(py, query, fill, explain)
    }

    /// An item's `n` most similar items, of the neighbours that it keeps.
    #[pyo3(signature = (item, n = 10, *, only = None, exclude = None, fill = None))]
    fn similar(
        &self,
        item: &Object,
        n: i64,
        only: Option<&Object>,
        exclude: Option<&Object>,
        fill: Option<&str>,
    ) -> PyResult<Recommendations> {
        let query = filtered(Query::similar_to(ids::one(item)?), n, only, exclude)?;
        self.answer(item.py(), query, fill, false)
    }

    /// A list for every user, as a `pyarrow.Table` of user, item, score and rank. The keywords are
    /// the options of `itemcf recommend`.
    #[pyo3(signature = (n = None, **options))]
    fn recommend_all<'py>(
        &self,
        py: Python<'py>,
        n: Option<Object<'py>>,
        options: Option<Bound<'py, PyDict>>,
    ) -> PyResult<Object<'py>> {
        let (model, keywords) = (self.model.clone(), with_length(py, n, options)?);
        arrow::export(
            py,
            long_call::run(py, move |cancel| calls::recommend_all(&model, keywords, cancel))?,
        )
    }

    /// Every item's neighbours, as a `pyarrow.Table` of item, neighbor, score and rank. The
    /// keywords are the options of `itemcf similar --model`.
    #[pyo3(signature = (n = None, **options))]
    fn similar_all<'py>(
        &self,
        py: Python<'py>,
        n: Option<Object<'py>>,
        options: Option<Bound<'py, PyDict>>,
    ) -> PyResult<Object<'py>> {
        let (model, keywords) = (self.model.clone(), with_length(py, n, options)?);
        arrow::export(
            py,
            long_call::run(py, move |cancel| calls::similar_all(&model, keywords, cancel))?,
        )
    }

    /// Write a model file, which appears whole or not at all. It replaces a model, and any other
    /// file only with `overwrite`. With `no_histories`, the users are left out.
    #[pyo3(signature = (path, *, no_histories = false, overwrite = false))]
    fn save(&self, py: Python, path: PathBuf, no_histories: bool, overwrite: bool) -> PyResult<()> {
        let model = if no_histories { self.model.without_histories() } else { self.model.clone() };
        let as_existing = |error, path: &PathBuf| match error {
            Error::File(error) if error.kind() == ErrorKind::Refused && path.is_file() => {
                FileError::new(ErrorKind::Io(AlreadyExists), path.display(), "it is not a model")
                    .hint("pass overwrite=True to replace it")
                    .into()
            }
            other => other,
        };
        long_call::run(py, move |cancel| {
            let mut file = ModelFile::claim(&path, overwrite, &Listing::default())
                .map_err(|error| as_existing(error, &path))?;
            file.write(&model, model.info().inputs.clone())?;
            cancel.check()?;
            Ok((file.commit()?, Vec::new()))
        })
    }

    /// What it was trained on, and with which settings.
    #[getter]
    fn info<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        let mut info = json!(self.model.info());
        info["checksum"] = json!(self.model.info().checksum.map(|sum| format!("{sum:016x}")));
        to_python(py, &info)
    }

    /// What `fit` read, and what became of every row. A loaded model has only the main counts.
    #[getter]
    fn summary<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        to_python(py, &json!(self.model.ratings().summary()))
    }

    fn __repr__(&self) -> String {
        let itemcf::ModelInfo { settings, users, items, ratings, .. } = self.model.info();
        let similarity = &settings.similarity;
        format!("<itemcf.Model: {similarity}, {users} users, {items} items, {ratings} ratings>")
    }

    fn __reduce__<'py>(
        &self,
        py: Python<'py>,
    ) -> PyResult<(Bound<'py, PyType>, (Bound<'py, PyBytes>,))> {
        let mut data = Vec::new();
        py.detach(|| self.model.write_to(&mut data)).map_err(exception)?;
        Ok((py.get_type::<Self>(), (PyBytes::new(py, &data),)))
    }
}

impl Model {
    fn answer(
        &self,
        py: Python,
        query: Query,
        fill: Option<&str>,
        explain: bool,
    ) -> PyResult<Recommendations> {
        if let Some(other) = fill.filter(|&fill| fill != "popular") {
            return Err(PyValueError::new_err(format!(
                "fill is \"popular\" or None, not {}",
                quoted(other)
            )));
        }
        let query = query.fill_popular(fill.is_some()).explain(explain);
        let answer = py.detach(|| self.model.recommend(&query)).map_err(exception)?;
        let shape = Shape {
            has_integer_ids: self.has_integer_items,
            has_sources: fill.is_some(),
            has_reasons: explain,
        };
        Recommendations::of(py, &answer, shape)
    }
}

fn filtered(
    query: Query,
    n: i64,
    only: Option<&Object>,
    exclude: Option<&Object>,
) -> PyResult<Query> {
    if n < 1 {
        return Err(PyValueError::new_err(format!("n must be at least 1, not {n}")));
    }
    let mut query = query.top(u32::try_from(n).unwrap_or(u32::MAX) as usize);
    if let Some(only) = only {
        query = query.only(ids::many("only", only)?);
    }
    if let Some(exclude) = exclude {
        query = query.exclude(ids::many("exclude", exclude)?);
    }
    Ok(query)
}

/// The keywords of a call whose `n` may come by position.
fn with_length<'py>(
    py: Python<'py>,
    n: Option<Object<'py>>,
    options: Option<Bound<'py, PyDict>>,
) -> PyResult<calls::Keywords> {
    let options = options.unwrap_or_else(|| PyDict::new(py));
    options.set_item("n", n)?;
    keywords::take(Some(&options))
}

pub fn to_python<'py>(py: Python<'py>, value: &Value) -> PyResult<Object<'py>> {
    py.import("json")?.call_method1("loads", (value.to_string(),))
}
