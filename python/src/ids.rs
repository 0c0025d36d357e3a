//! Ids on their way in and out. Inside, every id is text.

use itemcf::write::plain_integer;
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyByteArray, PyBytes, PyFloat, PyList, PyMapping, PyString, PyTuple};

use crate::errors::wrong_type;

type Object<'py> = Bound<'py, PyAny>;

/// From here on, a float has lost digits.
const EXACT_BELOW: f64 = (1u64 << 53) as f64;

/// Takes a string, an integer of any kind, or a whole float, which is what pandas makes of the
/// integers in a column with gaps.
pub fn one(id: &Object) -> PyResult<String> {
    let refused = || wrong_type("an id is a str or an int", id);
    if let Ok(text) = id.cast::<PyString>() {
        return Ok(text.to_str()?.into());
    }
    if let Ok(float) = id.cast::<PyFloat>() {
        let is_whole = float.value().fract() == 0.0 && float.value().abs() < EXACT_BELOW;
        return is_whole.then(|| (float.value() as i64).to_string()).ok_or_else(refused);
    }
    if id.is_instance_of::<PyBool>() {
        return Err(refused());
    }
    match id.extract::<i64>() {
        Ok(number) => Ok(number.to_string()),
        Err(_) => id.call_method0("__index__").map_err(|_| refused())?.str()?.extract(),
    }
}

/// Takes the ids of the argument `name`.
pub fn many(name: &str, ids: &Object) -> PyResult<Vec<String>> {
    each(name, ids, one)
}

/// Takes pairs of a user and an item.
pub fn pairs(name: &str, pairs: &Object) -> PyResult<Vec<[String; 2]>> {
    each(name, pairs, |pair| match as_pair(pair) {
        Some([user, item]) => Ok([one(&user)?, one(&item)?]),
        None => Err(wrong_type(&format!("{name} holds pairs of a user and an item"), pair)),
    })
}

/// Takes items, pairs of an item and its rating, or a mapping of them.
pub fn history(history: &Object) -> PyResult<Vec<(String, Option<f32>)>> {
    let event = |event: &Object| match as_pair(event) {
        Some([item, rating]) => Ok((one(&item)?, rating.extract()?)),
        None => Ok((one(event)?, None)),
    };
    // Asking whether something is a mapping is slow unless it is a dict.
    match (!is_plain_sequence(history)).then(|| history.cast::<PyMapping>()) {
        Some(Ok(ratings)) => each("history", ratings.items()?.as_any(), event),
        _ => each("history", history, event),
    }
}

/// An id as Python gets it: an int where its column has only plain integers.
pub fn to_python<'py>(py: Python<'py>, id: &str, are_integers: bool) -> PyResult<Object<'py>> {
    match are_integers.then(|| plain_integer(id.as_bytes())) {
        Some(Some(number)) => number.into_bound_py_any(py),
        _ => id.into_bound_py_any(py),
    }
}

fn is_plain_sequence(value: &Object) -> bool {
    value.is_instance_of::<PyList>() || value.is_instance_of::<PyTuple>()
}

fn as_pair<'py>(value: &Object<'py>) -> Option<[Object<'py>; 2]> {
    is_plain_sequence(value).then(|| value.extract().ok())?
}

fn each<T>(name: &str, values: &Object, take: impl Fn(&Object) -> PyResult<T>) -> PyResult<Vec<T>> {
    let refused = || wrong_type(&format!("{name} takes a list or another iterable"), values);
    let mut listed = values.clone();
    if !is_plain_sequence(values) {
        // Text would give its letters, and a data frame the names of its columns.
        if values.is_instance_of::<PyString>()
            || values.is_instance_of::<PyBytes>()
            || values.is_instance_of::<PyByteArray>()
            || values.hasattr("columns")?
        {
            return Err(refused());
        }
        // Arrays of Arrow, NumPy and pandas would give scalars of their own, and slowly.
        for method in ["to_pylist", "tolist"] {
            if let Some(method) = listed.getattr_opt(method)? {
                listed = method.call0()?;
            }
        }
    }
    listed.try_iter().map_err(|_| refused())?.map(|value| take(&value?)).collect()
}
