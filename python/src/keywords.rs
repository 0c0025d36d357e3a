//! Python's keyword arguments as the command line's options. Only the types are looked at here.

use itemcf::cli::calls::{Keyword, Keywords, Value};
use itemcf::read::PairList;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PyString, PyTuple};

use crate::errors::wrong_type;
use crate::{ids, inputs};

/// `None` stands for an option that is not given.
pub fn take(options: Option<&Bound<PyDict>>) -> PyResult<Keywords> {
    let mut keywords = Keywords::default();
    for (name, given) in options.into_iter().flatten().filter(|(_, given)| !given.is_none()) {
        let name: String = name.extract()?;
        let keyword = match Keywords::filter_width(&name).filter(|_| !inputs::is_path(&given)) {
            Some(1) => Keyword::Ids(ids::many(&name, &given)?.into_iter().collect()),
            Some(_) => Keyword::Pairs(PairList(ids::pairs(&name, &given)?)),
            None => Keyword::Value(value(&name, &given)?),
        };
        keywords.0.push((name, keyword));
    }
    Ok(keywords)
}

fn value(name: &str, given: &Bound<PyAny>) -> PyResult<Value> {
    if let Ok(pairs) = given.cast::<PyDict>() {
        let pair =
            |(key, given): (Bound<PyAny>, _)| Ok((key.str()?.extract()?, scalar(name, &given)?));
        pairs.iter().map(pair).collect::<PyResult<_>>().map(Value::Table)
    } else if given.is_instance_of::<PyList>() || given.is_instance_of::<PyTuple>() {
        given
            .try_iter()?
            .map(|given| scalar(name, &given?))
            .collect::<PyResult<_>>()
            .map(Value::Array)
    } else {
        scalar(name, given)
    }
}

fn scalar(name: &str, given: &Bound<PyAny>) -> PyResult<Value> {
    if let Ok(is_on) = given.extract() {
        Ok(Value::Boolean(is_on))
    } else if given.is_instance_of::<PyString>() {
        given.extract().map(Value::String)
    } else if inputs::is_path(given) {
        given.call_method0("__fspath__")?.extract().map(Value::String)
    } else if given.hasattr("__index__")? {
        // As text, since a seed may be too large for the integers of a settings file.
        ids::one(given).map(Value::String)
    } else {
        let refused = |_| wrong_type(&format!("{name} takes text, a number or a bool"), given);
        given.extract().map(Value::Float).map_err(refused)
    }
}
