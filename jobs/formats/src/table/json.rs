//! JSON Lines: an object on each line, whose keys are the columns. Numbers keep their own digits.

use std::borrow::Cow;
use std::ops::Range;

use serde::Deserialize;
use serde::de::{Deserializer, IgnoredAny, MapAccess, Visitor};
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use super::batch::Buffers;
use super::delimited::trimmed;
use super::{Fault, Head, SAMPLE_ROWS, SampleRow, lines};
use crate::quoted;
use crate::text::UTF8_BOM;

/// As deep as serde_json follows values.
const DEEPEST: usize = 128;
/// Keys beyond this many in a sample are data, not the names of columns.
const MOST_KEYS: usize = 1000;

/// Whether text that starts so is JSON Lines, and not a row whose first id is a GUID in braces.
pub(super) fn starts_object(start: &[u8]) -> bool {
    start
        .strip_prefix(b"{")
        .is_some_and(|rest| matches!(rest.trim_ascii_start(), [b'"' | b'\'' | b'}', ..]))
}

/// The keys of the first objects, in the order in which they are met, and their values.
pub(super) fn head(text: &[u8], is_whole: bool) -> Head {
    let (mut text, mut names) = (text.to_vec(), Vec::<String>::new());
    let (length, mut objects) = (text.len(), 0);
    let sampled =
        lines::for_each(&mut text, length, is_whole, &mut Buffers::new(0), |text, line, _| {
            objects += 1;
            let line = String::from_utf8_lossy(&text[without_mark(text, line)]);
            let object = (objects <= SAMPLE_ROWS)
                .then(|| serde_json::from_str::<Map<String, Value>>(&line).ok())
                .flatten();
            for (key, _) in object.into_iter().flatten() {
                if names.len() < MOST_KEYS && !names.contains(&key) {
                    names.push(key);
                }
            }
        });

    let (columns, mut out) = (Vec::from_iter(0..names.len()), Buffers::new(names.len()));
    read_objects(&names, &columns, true, &mut text[..sampled], sampled, true, &mut out);
    let batch = out.batch(&text, 0);
    let fields = |row| {
        columns.iter().map(|&c| String::from_utf8_lossy(batch.column(c).get(row)).into()).collect()
    };
    let sample = (0..batch.len().min(SAMPLE_ROWS))
        .map(|row| SampleRow { line: 1 + batch.line(row), fields: fields(row) });
    Head { sample: sample.collect(), width: names.len(), names: Some(names) }
}

pub(super) fn read(
    keys: &[String],
    columns: &[usize],
    text: &mut [u8],
    limit: usize,
    is_whole: bool,
    out: &mut Buffers,
) -> usize {
    read_objects(keys, columns, false, text, limit, is_whole, out)
}

fn read_objects(
    keys: &[String],
    columns: &[usize],
    allows_nesting: bool,
    text: &mut [u8],
    limit: usize,
    is_whole: bool,
    out: &mut Buffers,
) -> usize {
    let wanted: Vec<&str> = columns.iter().map(|&column| keys[column].as_str()).collect();
    let mut values = vec![0..0; wanted.len()];
    lines::for_each(text, limit, is_whole, out, |text, line, out| {
        let line = without_mark(text, line);
        if text[line.clone()].trim_ascii().is_empty() {
            return;
        }
        values.fill(0..0);
        let cut = find_values(text, line.clone(), &wanted, &mut values).and_then(|()| {
            for (place, key) in wanted.iter().enumerate() {
                // A column that is wanted twice is decoded once, since that rewrites it.
                values[place] = match wanted[..place].iter().position(|earlier| earlier == key) {
                    Some(earlier) => values[earlier].clone(),
                    None => decode(text, values[place].clone(), key, allows_nesting)?,
                };
            }
            Ok(())
        });
        match cut {
            Ok(()) => {
                out.lines.push(out.next_line);
                out.columns
                    .iter_mut()
                    .zip(&values)
                    .for_each(|(spans, v)| spans.push([v.start as u32, v.end as u32]));
            }
            Err(message) => out.faults.push(Fault { line: out.next_line, message }),
        }
    })
}

fn without_mark(text: &[u8], line: Range<usize>) -> Range<usize> {
    let mark = if text[line.clone()].starts_with(UTF8_BOM) { UTF8_BOM.len() } else { 0 };
    line.start + mark..line.end
}

/// Finds where in `text` the wanted keys' values are.
fn find_values(
    text: &[u8],
    line: Range<usize>,
    wanted: &[&str],
    values: &mut [Range<usize>],
) -> Result<(), String> {
    let line = &text[line];
    let invalid = |error: serde_json::Error| {
        let why = error.to_string();
        format!(
            "the line is not one JSON object ({}): {}",
            why.split(" at line ").next().unwrap_or_default(),
            quoted(line)
        )
    };
    // Skipping a value follows any depth, so a line that could be too deep is parsed in full.
    if line.len() > 2 * DEEPEST && memchr::memchr2_iter(b'[', b'{', line).count() > DEEPEST {
        let too_deep = |error: &serde_json::Error| error.to_string().starts_with("recursion limit");
        if serde_json::from_slice::<Value>(line).is_err_and(|error| too_deep(&error)) {
            return Err(format!("the JSON is nested deeper than the limit of {DEEPEST}"));
        }
    }
    let mut parser = serde_json::Deserializer::from_slice(line);
    parser
        .deserialize_map(Picker { base: text.as_ptr().addr(), wanted, values })
        .map_err(invalid)?;
    parser.end().map_err(invalid)
}

/// Turns a value into its cell where it lies: a string loses its quotes and escapes.
fn decode(
    text: &mut [u8],
    value: Range<usize>,
    key: &str,
    allows_nesting: bool,
) -> Result<Range<usize>, String> {
    let inside = match &text[value.clone()] {
        b"null" => return Ok(0..0),
        raw @ [b'[' | b'{', ..] if !allows_nesting => {
            return Err(format!(
                "{} should be a string or a number, but holds {}",
                quoted(key),
                quoted(raw)
            ));
        }
        raw @ [b'"', ..] if raw.contains(&b'\\') => {
            let string: String = serde_json::from_slice(raw)
                .map_err(|_| format!("{} has a broken escape: {}", quoted(key), quoted(raw)))?;
            text[value.start..][..string.len()].copy_from_slice(string.as_bytes());
            value.start..value.start + string.len()
        }
        [b'"', ..] => value.start + 1..value.end - 1,
        _ => return Ok(value),
    };
    let field = trimmed(text, inside.start, inside.end, false);
    Ok(field.start..field.end)
}

struct Picker<'p> {
    /// The address of the text, which values borrow from.
    base: usize,
    wanted: &'p [&'p str],
    values: &'p mut [Range<usize>],
}

#[derive(Deserialize)]
struct Key<'k>(#[serde(borrow)] Cow<'k, str>);

impl<'de> Visitor<'de> for Picker<'_> {
    type Value = ();

    fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<M: MapAccess<'de>>(self, mut object: M) -> Result<(), M::Error> {
        while let Some(Key(key)) = object.next_key()? {
            match self.wanted.iter().position(|&wanted| wanted == key) {
                Some(place) => {
                    let raw = object.next_value::<&RawValue>()?.get();
                    let start = raw.as_ptr().addr() - self.base;
                    self.values[place] = start..start + raw.len();
                }
                None => drop(object.next_value::<IgnoredAny>()?),
            }
        }
        Ok(())
    }
}
