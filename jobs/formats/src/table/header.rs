//! Finding the header, and any title above it, among a table's first rows.

use super::{SampleRow, TableOptions};

/// A header is looked for in this many rows.
const SEARCHED_ROWS: usize = 30;

/// Where a table's names and data are, as places among its first rows.
#[derive(Default)]
pub(super) struct Found {
    pub header: Option<usize>,
    pub first_data: usize,
}

/// A row is a header if it is all text, and either holds a known name or stands above a column of
/// numbers. `width` is the usual number of fields in a row.
pub(super) fn find(rows: &[SampleRow], width: usize, options: &TableOptions) -> Found {
    if options.no_header {
        return Found::default();
    }
    let numeric = numeric_columns(rows, width);
    let is_data = |row: &SampleRow| {
        let number_in = |&column: &usize| row.fields.get(column).is_some_and(|f| is_number(f));
        !numeric.is_empty() && row.fields.len() >= width && numeric.iter().all(number_in)
    };
    let searched = || rows.iter().enumerate().take(SEARCHED_ROWS);

    let named = searched().map(|(at, row)| (known_names(row, options), at));
    let most_named = named.max_by_key(|&(names, at)| (names, std::cmp::Reverse(at)));
    let full_width = width.min(mode(rows.iter().map(filled_width)).0);
    let first_full = searched().find(|(_, row)| filled_width(row) >= full_width);
    let header = match (most_named, first_full) {
        (Some((2.., at)), _) => Some(at),
        (_, Some((at, row))) if known_names(row, options) > 0 => Some(at),
        (_, Some((at, row))) if is_all_text(row) && !numeric.is_empty() => Some(at),
        _ => None,
    };
    // A header can lie among the data, in a file that was sorted or joined from pieces. With no
    // numbers to go by, any row as wide as the header is data: a title lost beats a row lost.
    let first_data = header.map_or(0, |at| {
        let is_like_header =
            |row: &SampleRow| numeric.is_empty() && filled_width(row) == filled_width(&rows[at]);
        rows[..at].iter().position(|row| is_data(row) || is_like_header(row)).unwrap_or(at + 1)
    });
    Found { header, first_data }
}

/// How many known column names a row holds, if it could be a header.
pub(super) fn known_names(row: &SampleRow, options: &TableOptions) -> usize {
    let known = row.fields.iter().filter(|field| (options.is_known_name)(field)).count();
    // A table with the years as names, say, is still known by its other names.
    if is_all_text(row) || known >= 2 { known } else { 0 }
}

/// The number of fields, leaving out empty ones at the end.
pub(super) fn filled_width(row: &SampleRow) -> usize {
    row.fields.iter().rposition(|field| !field.is_empty()).map_or(0, |last| last + 1)
}

/// The commonest value, and how often it occurs. Of equally common ones, the largest.
pub(super) fn mode(values: impl Iterator<Item = usize>) -> (usize, usize) {
    let mut values: Vec<usize> = values.collect();
    values.sort_unstable();
    let longest = values.chunk_by(|a, b| a == b).max_by_key(|run| run.len());
    longest.map_or((0, 0), |run| (run[0], run.len()))
}

/// The columns that hold a number in most rows after the first.
fn numeric_columns(rows: &[SampleRow], width: usize) -> Vec<usize> {
    let body = rows.get(1..).unwrap_or_default();
    let numbers = |column: usize| {
        body.iter().filter(|row| row.fields.get(column).is_some_and(|f| is_number(f))).count()
    };
    (0..width).filter(|&column| 2 * numbers(column) > body.len()).collect()
}

fn is_all_text(row: &SampleRow) -> bool {
    !row.fields.iter().any(|field| is_number(field))
}

/// Whether a field is a number, with a decimal point or comma.
pub(super) fn is_number(field: &str) -> bool {
    field.ends_with(|c: char| c.is_ascii_digit())
        && field.replacen(',', ".", 1).parse::<f64>().is_ok()
}
