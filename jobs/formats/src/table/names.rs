//! Finding a column by what a user calls it.

use crate::{Error, Result, Source, quoted};

/// A name's letters and digits in lower case, without the type that RecBole puts after a colon.
pub fn plain_name(name: &str) -> String {
    let name = [":token", ":float"].iter().find_map(|kind| name.strip_suffix(kind)).unwrap_or(name);
    name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// Whether two names differ in nothing but case, spaces and punctuation.
pub fn is_same_name(a: &str, b: &str) -> bool {
    a == b || (plain_name(a) == plain_name(b) && !plain_name(a).is_empty())
}

/// The column that the option `flag` gives by name, or by number from 1.
pub fn find_column(
    source: &Source,
    names: Option<&[String]>,
    width: usize,
    given: &str,
    flag: &str,
) -> Result<usize> {
    let matching = |is: fn(&str, &str) -> bool| -> Vec<_> {
        names
            .into_iter()
            .flatten()
            .enumerate()
            .filter(|(_, name)| is(name, given))
            .map(|(column, _)| column)
            .collect()
    };
    let found = Some(matching(str::eq))
        .filter(|exact| !exact.is_empty())
        .unwrap_or_else(|| matching(is_same_name));
    match (&found[..], given.parse::<usize>()) {
        (&[column], _) => Ok(column),
        ([], Ok(number)) if (1..=width).contains(&number) => Ok(number - 1),
        ([], _) => Err(Error::data(
            source,
            format!(
                "there is no column {} for {flag}; {}",
                quoted(given),
                list_columns(names, width)
            ),
        )),
        _ => Err(Error::data(source, format!("several columns are named {}", quoted(given)))
            .hint(format!("give {flag} a number"))),
    }
}

/// A table's columns, for a message.
pub fn list_columns(names: Option<&[String]>, width: usize) -> String {
    match names {
        Some(names) => format!(
            "the columns are {}",
            names.iter().take(40).map(quoted).collect::<Vec<_>>().join(", ")
        ),
        None => format!("the file has {width} columns and no header"),
    }
}
