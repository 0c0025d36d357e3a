//! Lists that another system made, in any of the formats of results.

use std::io::Read;

use itemcf_formats::table::{Table, is_same_name};
use itemcf_formats::{Error as FileError, Listing, Source, open_text, quoted, read_error};
use serde_json::Value;

use super::ReadOptions;
use super::columns::Columns;
use crate::Result;

/// Takes a user, an item, and a number that is smaller for an entry that ranks higher. Entries of
/// equal numbers rank in the order in which they come.
type Visit<'v> = &'v mut dyn FnMut(&[u8], &[u8], f64);

/// A user and their items.
type Line = (String, Vec<String>);

pub(crate) fn for_each_listed(files: &Listing, visit: Visit) -> Result<()> {
    for source in files.sources() {
        if source.length().is_none() {
            return Err(
                FileError::data(source, "lists are read twice, so they must be in a file").into()
            );
        }
        let mut start = Vec::new();
        let read = open_text(source)?.take(1 << 16).read_to_end(&mut start);
        read.map_err(|error| read_error(source, &error))?;
        let start = String::from_utf8_lossy(&start);
        let first =
            start.trim_start_matches(['\u{feff}', '\r', '\n']).lines().next().unwrap_or_default();
        if first.starts_with('{') && first.contains("\"items\"") {
            read_lines(source, json_line, visit)?;
        } else if first.split_once('\t').is_some_and(|(_, list)| list.starts_with('[')) {
            read_lines(source, mahout_line, visit)?;
        } else {
            read_table(source, visit)?;
        }
    }
    Ok(())
}

fn read_lines(source: &Source, parse: fn(&str) -> Option<Line>, visit: Visit) -> Result<()> {
    Table::of_lines(source)?.read_all([0], |batch, position| {
        let lines = batch.column(0).iter().map(<[u8]>::trim_ascii).enumerate();
        for (row, line) in lines.filter(|(_, line)| !line.is_empty()) {
            let bad = || {
                position.error(
                    batch.line(row),
                    format!("this is not a user and a list: {}", quoted(line)),
                )
            };
            let (user, items) = str::from_utf8(line).ok().and_then(parse).ok_or_else(bad)?;
            items.iter().for_each(|item| visit(user.as_bytes(), item.as_bytes(), 0.0));
        }
        Ok::<_, FileError>(())
    })?;
    Ok(())
}

fn json_line(line: &str) -> Option<Line> {
    let id = |value: &Value| {
        value.as_str().map(|id| id.trim().into()).or(value.as_number().map(ToString::to_string))
    };
    let list: Value = serde_json::from_str(line).ok()?;
    let items =
        list["items"].as_array()?.iter().map(|entry| id(entry.get("item").unwrap_or(entry)));
    Some((id(&list["user"])?, items.collect::<Option<_>>()?))
}

fn mahout_line(line: &str) -> Option<Line> {
    let (user, rest) = mahout_id(line, '\t')?;
    let (mut rest, mut items) = (rest.strip_prefix('[')?.strip_suffix(']')?, Vec::new());
    while !rest.is_empty() {
        let (item, after) = mahout_id(rest.trim_start(), ':')?;
        let (score, after) = after.split_once(',').unwrap_or((after, ""));
        score.trim().parse::<f64>().ok()?;
        items.push(item);
        rest = after;
    }
    Some((user, items))
}

/// An id, plain or as a JSON string, and what follows the character that ends it.
fn mahout_id(text: &str, end: char) -> Option<(String, &str)> {
    if !text.starts_with('"') {
        return text.split_once(end).map(|(id, rest)| (id.into(), rest));
    }
    let mut strings = serde_json::Deserializer::from_str(text).into_iter::<String>();
    let id = strings.next()?.ok()?;
    Some((id, text[strings.byte_offset()..].strip_prefix(end)?))
}

/// A column named `rank` orders the entries, and failing that one named `score`.
fn read_table(source: &Source, visit: Visit) -> Result<()> {
    let options = ReadOptions { boolean: true, ..ReadOptions::default() };
    let is_known_name = |name: &str| options.knows_column(name);
    let Some(table) = Table::open(source, &options.table(&is_known_name))? else { return Ok(()) };
    let Columns { user, item, names, .. } = Columns::choose(source, &table, &options, None)?;
    let named = |wanted| names.iter().flatten().position(|name| is_same_name(name, wanted));
    let order =
        named("rank").map(|column| (column, 1.0)).or(named("score").map(|column| (column, -1.0)));
    let columns = [user.in_file, item.in_file].into_iter().chain(order.map(|(column, _)| column));

    let numbers = order.map(|(column, _)| {
        let sample = table.head().sample.iter().map(move |row| row.fields[column].as_str());
        super::number::Numbers::detect(sample, table.delimiter(), None)
    });
    table.read_all(columns, |batch, position| {
        if let Some(fault) = batch.faults().first() {
            return Err(position.error(fault.line, &fault.message));
        }
        for row in 0..batch.len() {
            let cell = |column| batch.column(column).get(row);
            let bad = |_| {
                position.error(batch.line(row), format!("{} is no rank or score", quoted(cell(2))))
            };
            let key = order
                .zip(numbers)
                .map(|((_, sign), numbers)| numbers.parse(cell(2)).map(|n| sign * n));
            visit(cell(0), cell(1), key.transpose().map_err(bad)?.unwrap_or(0.0));
        }
        Ok(())
    })?;
    Ok(())
}
