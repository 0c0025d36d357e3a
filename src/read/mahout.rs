//! Mahout's input syntax: `user SEP item [SEP rating [SEP anything]]`, with 64-bit integer ids.

use std::path::Path;

use itemcf_formats::table::{Batch, Split, Table, Wanted};
use itemcf_formats::{Error as FileError, Listing, Source, quoted};
use itemcf_stages::{HistoryOptions, Ids, RatingBatch, RatingSplit, chain};

use super::decode::Tally;
use super::{Counts, Found, IdList, Layout, PairList, ReadSummary, name_of};
use crate::{Duplicates, Engine, Ratings, Result};

const LINE: [Wanted; 1] = [Wanted { column: 0, as_numbers: false }];

/// The fields of a line. Empty ones at the end are dropped, as Java's `split` does.
fn fields(line: &[u8]) -> impl Iterator<Item = &[u8]> {
    let is_separator = |byte: &u8| matches!(byte, b',' | b'\t');
    line[..line.iter().rposition(|byte| !is_separator(byte)).map_or(0, |last| last + 1)]
        .split(is_separator)
}

fn long(field: &[u8]) -> Option<i64> {
    str::from_utf8(field).ok()?.parse().ok()
}

/// A finite number in the syntax of Java's `Float.parseFloat`.
fn float(field: &[u8]) -> Option<f32> {
    let text = str::from_utf8(field.trim_ascii()).ok()?;
    let text = text.strip_suffix(['f', 'F', 'd', 'D']).unwrap_or(text);
    text.parse().ok().or_else(|| hex_float(text)).filter(|number| number.is_finite())
}

fn hex_float(text: &str) -> Option<f32> {
    let (sign, digits) = text.split_once(['x', 'X'])?;
    let sign =
        [("0", 1.0), ("+0", 1.0), ("-0", -1.0)].into_iter().find(|&(prefix, _)| prefix == sign)?.1;
    let (digits, exponent) = digits.split_once(['p', 'P'])?;
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let mantissa = u128::from_str_radix(&[whole, fraction].concat(), 16).ok()?;
    let exponent = i32::from(exponent.parse::<i16>().ok()?) - 4 * fraction.len() as i32;
    Some((sign * mantissa as f64 * 2f64.powi(exponent)) as f32)
}

struct Lines {
    split: Result<Split>,
    is_boolean: bool,
}

/// The rows of a batch, with each id spelt in its one plain way.
#[derive(Default)]
struct Rows {
    bytes: Vec<u8>,
    ids: [Vec<[u32; 2]>; 2],
    ratings: Vec<f32>,
}

impl Rows {
    fn push(&mut self, line: &[u8], is_boolean: bool) -> Result<(), String> {
        let mut fields = fields(line);
        for (role, spans) in ["user", "item"].into_iter().zip(&mut self.ids) {
            let field =
                fields.next().ok_or_else(|| format!("the line has no {role}: {}", quoted(line)))?;
            let id = long(field).ok_or_else(|| {
                format!("the {role} should be a 64-bit integer, but is {}", quoted(field))
            })?;
            let start = self.bytes.len() as u32;
            self.bytes.extend_from_slice(itoa::Buffer::new().format(id).as_bytes());
            spans.push([start, self.bytes.len() as u32]);
        }
        self.ratings.push(match fields.next().filter(|_| !is_boolean) {
            Some(field) => float(field).ok_or_else(|| {
                format!("the rating should be a finite number, but is {}", quoted(field))
            })?,
            None => 1.0,
        });
        Ok(())
    }
}

impl RatingSplit for Lines {
    type Tally = u64;

    fn read(
        self,
        take: &mut dyn FnMut(RatingBatch) -> itemcf_engine::Result<()>,
    ) -> itemcf_engine::Result<u64> {
        let (split, mut count) = (self.split?, 0);
        let position = split.position();
        split.read(|batch| -> Result<()> {
            let mut rows = Rows::default();
            for (row, line) in filled_lines(batch) {
                rows.push(line, self.is_boolean).map_err(|message| {
                    position
                        .error(batch.line(row), message)
                        .hint("itemcf --input FILE --output OUT reads headers and text ids")
                })?;
            }
            count += rows.ratings.len() as u64;
            let [users, items] = rows.ids.each_ref().map(|spans| Ids { bytes: &rows.bytes, spans });
            let (times, expected_rows) = (&vec![0; rows.ratings.len()], batch.expected_rows());
            Ok(take(RatingBatch { users, items, ratings: &rows.ratings, times, expected_rows })?)
        })?;
        Ok(count)
    }
}

fn filled_lines<'b>(batch: &Batch<'b>) -> impl Iterator<Item = (usize, &'b [u8])> + use<'b> {
    batch.column(0).iter().enumerate().filter(|(_, line)| !line.trim_ascii().is_empty())
}

pub(super) fn ratings(
    engine: &Engine,
    inputs: &Listing,
    is_boolean: bool,
    least_ratings: u32,
) -> Result<Ratings> {
    let (sources, split_bytes) = (inputs.sources(), engine.split_bytes(inputs.bytes()));
    let open = |source: &Source| -> Result<_> {
        Ok(Some(Table::of_lines(source)?.splits(&LINE, split_bytes, false).map(|split| Ok(split?))))
    };
    let mut tally = Tally::default();
    let (items, mut sets) = chain::read(
        engine,
        inputs.open_each(open).map(|split| Lines { split, is_boolean }),
        |rows, _| {
            tally.rows = rows.into_iter().sum();
            if tally.rows == 0 {
                return Err(crate::Error::from(FileError::data(
                    name_of(sources),
                    "it has no rows",
                ))
                .into());
            }
            Ok(HistoryOptions {
                least_nonzero_ratings: Some(least_ratings),
                ..HistoryOptions::default()
            })
        },
    )?;
    let users = sets.remove(0);
    tally.skipped.unrated =
        tally.rows - users.repeats().merged_rows - users.ratings().entry_count() as u64;
    let roles = ["user", "item", "rating"].into_iter().take(if is_boolean { 2 } else { 3 });
    let columns: Vec<_> =
        roles.zip(1..).map(|(role, number)| (role.into(), format!("column {number}"))).collect();
    let layout = |source: &Source| Layout {
        file: source.to_string(),
        format: "Mahout's syntax".into(),
        columns: columns.clone(),
    };
    let found = Found {
        tally,
        layouts: sources.iter().map(layout).collect(),
        duplicates: Duplicates::Last,
    };
    let summary = ReadSummary::new(engine, &items, (&users, Counts::of(&users)), found)?;
    Ok(Ratings::new(items, users, summary))
}

/// Reads a `--usersFile` or an `--itemsFile`. Lines that are no id are skipped.
pub fn id_list(path: &Path) -> Result<IdList> {
    Ok(read_lines(path, |line| Ok(long(line).map(|id| id.to_string())))?.into_iter().collect())
}

/// Reads a `--filterFile`, or with `skips_words` a `--userItemFile`, in which a line that does not
/// start with integers is skipped.
pub fn pair_list(path: &Path, skips_words: bool) -> Result<PairList> {
    let pair = |line: &[u8]| match fields(line).map(long).collect::<Vec<_>>()[..] {
        [Some(user), Some(item), ..] => Ok(Some([user.to_string(), item.to_string()])),
        [None, ..] | [_, None, ..] if skips_words => Ok(None),
        _ => Err(format!("the line should be a user and an item, but is {}", quoted(line))),
    };
    read_lines(path, pair).map(PairList)
}

fn read_lines<T>(
    path: &Path,
    parse: impl Fn(&[u8]) -> Result<Option<T>, String>,
) -> Result<Vec<T>> {
    let mut all = Vec::new();
    for source in Listing::new(&[path])?.sources() {
        Table::of_lines(source)?.read_all([0], |batch, position| {
            for (row, line) in filled_lines(batch) {
                all.extend(
                    parse(line).map_err(|message| position.error(batch.line(row), message))?,
                );
            }
            Ok::<_, FileError>(())
        })?;
    }
    Ok(all)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ratings_are_read_as_java_reads_them_but_for_those_that_are_no_number() {
        for (text, value) in
            [(" 4.5 ", 4.5), ("3f", 3.0), ("1e1D", 10.0), ("0x1.8p1", 3.0), ("-0X.4P2f", -1.0)]
        {
            assert_eq!(float(text.as_bytes()), Some(value), "{text}");
        }
        for text in ["", "NaN", "Infinity", "1e99", "0x1.8", "four"] {
            assert_eq!(float(text.as_bytes()), None, "{text}");
        }
    }
}
