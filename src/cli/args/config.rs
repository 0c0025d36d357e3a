//! `--config FILE`: its settings become flags, so that both go through the same checks.

use std::ffi::OsString;
use std::path::PathBuf;

use crate::formats::{quoted, store};
use crate::{Error, Result};
use clap::Arg;
use toml::Value;

use super::given::Given;
use super::model::MEASURE_OPTIONS;

/// A flag for each setting that the command line does not give or contradict.
pub fn settings(given: &Given) -> Result<Vec<OsString>> {
    let (Given { command, matches }, mut arguments) = (given, Vec::new());
    let Ok(Some(path)) = matches.try_get_one::<PathBuf>("config") else { return Ok(arguments) };
    let invalid = |problem: String| Error::Options(format!("{}: {problem}", path.display()));
    let text =
        String::from_utf8(store::read(path)?).map_err(|_| invalid("it is not UTF-8".into()))?;
    let settings: toml::Table = text.parse().map_err(|error| invalid(format!("{error}")))?;

    let given_measure = given
        .options()
        .find(|arg| arg.get_id() == "similarity")
        .and_then(|_| matches.get_raw("similarity")?.next());
    let has_other_measure = given_measure.is_some_and(|given| {
        given != settings.get("similarity").and_then(Value::as_str).unwrap_or("balanced")
    });
    for (key, value) in &settings {
        let name = key.replace('_', "-");
        // So that one tuned file serves every command that fits a model.
        if command.get_name() == "similar" && ["neighbors-of", "scoring"].contains(&name.as_str()) {
            continue;
        }
        let is_named = |arg: &&Arg| {
            arg.get_long() == Some(&name) && !["config", "help", "version"].contains(&name.as_str())
        };
        let arg = command.get_arguments().find(is_named);
        let arg = arg.ok_or_else(|| {
            invalid(format!(
                "unknown key {}; the keys are the long options of this command",
                quoted(key)
            ))
        })?;
        let flags = as_flags(arg, &name, value)
            .ok_or_else(|| invalid(format!("{key} cannot be this {}", value.type_str())))?;
        if let Err(error) = (*command).clone().no_binary_name(true).try_get_matches_from(&flags) {
            let problem = error.to_string();
            return Err(invalid(problem.lines().next().unwrap_or_default().replace("error: ", "")));
        }
        let conflicts = |a: &Arg, b: &Arg| command.get_arg_conflicts_with(a).contains(&b);
        let is_overruled = given
            .options()
            .any(|other| other == arg || conflicts(arg, other) || conflicts(other, arg));
        if !(is_overruled || has_other_measure && MEASURE_OPTIONS.contains(&name.as_str())) {
            arguments.extend(flags.into_iter().map(OsString::from));
        }
    }
    Ok(arguments)
}

pub fn as_flags(arg: &Arg, name: &str, value: &Value) -> Option<Vec<String>> {
    let scalar = |value: &Value| match value {
        Value::String(text) => Some(text.clone()),
        Value::Integer(number) => Some(number.to_string()),
        Value::Float(number) => Some(number.to_string()),
        _ => None,
    };
    let values = match value {
        _ if !arg.get_action().takes_values() => {
            return Some(Vec::from_iter(value.as_bool()?.then(|| format!("--{name}"))));
        }
        Value::Array(values) => values.iter().map(scalar).collect::<Option<_>>()?,
        Value::Table(pairs) => {
            let pairs: Option<Vec<_>> = pairs
                .iter()
                .map(|(key, value)| Some(format!("{key}={}", scalar(value)?)))
                .collect();
            vec![pairs?.join(",")]
        }
        value => vec![scalar(value)?],
    };
    Some(values.into_iter().map(|value| format!("--{name}={value}")).collect())
}
