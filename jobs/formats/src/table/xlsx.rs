//! Excel workbooks. A sheet becomes comma-separated text with a line for each of its rows, so that
//! titles, headers and blank rows are dealt with as in any other table.

use std::io::{Cursor, Read};

use calamine::{DataRef, Reader, SheetType, SheetVisible, Xlsx, XlsxError};

use super::{Delimiter, TableOptions, delimited, with_exponent};
use crate::error::contain_panics;
use crate::text::{Text, read_error};
use crate::{Error, Result, Source, quoted};

/// Excel's own limit.
const MOST_ROWS: u32 = 1 << 20;
/// A small workbook can unpack to any size.
const MOST_BYTES: usize = 1 << 30;

type Workbook = Xlsx<Cursor<Vec<u8>>>;

/// The name and the text of the sheet that holds the table.
pub(super) fn sheet_as_text(
    source: &Source,
    mut text: Text,
    options: &TableOptions,
) -> Result<(String, Vec<u8>)> {
    let mut bytes = Vec::new();
    text.stream.read_to_end(&mut bytes).map_err(|error| read_error(source, &error))?;
    let failed = |error: String| {
        Error::data(source, format!("this is a zip archive, but no whole xlsx workbook ({error})"))
            .hint("unpack it if it holds the ratings, or save the workbook again")
    };
    let mut workbook = contain_panics(|| Workbook::new(Cursor::new(bytes))).map_err(failed)?;
    let all = workbook.sheets_metadata().to_vec();
    let is_wanted = |sheet: &&calamine::Sheet| match options.sheet {
        Some(name) => sheet.name == name,
        None => sheet.visible == SheetVisible::Visible && sheet.typ == SheetType::WorkSheet,
    };
    let mut sheets = Vec::new();
    for sheet in all.iter().filter(is_wanted) {
        let text = contain_panics(|| convert(&mut workbook, &sheet.name)).map_err(failed)?;
        sheets.extend(
            (!text.is_empty() || options.sheet.is_some()).then(|| (sheet.name.clone(), text)),
        );
    }
    if sheets.len() > 1 {
        sheets.retain(|(_, text)| has_known_header(text, options));
    } else if sheets.is_empty() && options.sheet.is_none() {
        sheets.push(Default::default());
    }
    <[_; 1]>::try_from(sheets).map(|[sheet]| sheet).map_err(|_| {
        let names: Vec<_> = all.iter().map(|sheet| quoted(&sheet.name)).collect();
        Error::data(source, format!("the workbook has the sheets {}", names.join(", ")))
            .hint("choose one with --sheet")
    })
}

fn has_known_header(text: &[u8], options: &TableOptions) -> bool {
    let options = TableOptions { delimiter: Some(Delimiter::Byte(b',')), ..*options };
    let names = delimited::Layout::detect(text, true, &options).and_then(|(_, head, _)| head.names);
    names
        .is_some_and(|names| names.iter().filter(|name| (options.is_known_name)(name)).count() >= 2)
}

fn convert(workbook: &mut Workbook, sheet: &str) -> Result<Vec<u8>, XlsxError> {
    let too_large = XlsxError::Unexpected("the sheet is larger than the limit of 1 GiB as text");
    let (mut reader, mut values, mut cells) =
        (workbook.worksheet_cells_reader(sheet)?, String::new(), Vec::new());
    while let Some(cell) = reader.next_cell()? {
        let start = values.len();
        values += &spell(cell.get_value());
        if values.len() > MOST_BYTES || cell.get_position().0 >= MOST_ROWS {
            return Err(too_large);
        }
        cells.extend((values.len() > start).then_some((cell.get_position(), start..values.len())));
    }
    cells.sort_by_key(|(position, _)| *position);
    cells.dedup_by_key(|(position, _)| *position);

    let columns = cells.iter().map(|((_, column), _)| *column);
    let (Some(first), Some(last)) = (columns.clone().min(), columns.max()) else {
        return Ok(Vec::new());
    };
    let (mut text, mut next_row) = (Vec::new(), 0);
    for row in cells.chunk_by(|a, b| a.0.0 == b.0.0) {
        if text.len() + (last - first) as usize > MOST_BYTES {
            return Err(too_large);
        }
        let mut repeat = |byte, times: u32, then: &str| {
            text.extend(std::iter::repeat_n(byte, times as usize).chain(then.bytes()))
        };
        repeat(b'\n', row[0].0.0 - next_row, "");
        let filled = row.iter().fold(first, |at, ((_, column), value)| {
            repeat(b',', column - at, &values[value.clone()]);
            *column
        });
        repeat(b',', last - filled, "\n");
        next_row = row[0].0.0 + 1;
    }
    Ok(text)
}

fn spell(value: &DataRef) -> String {
    // A line break would put the lines out of step with the sheet's rows.
    let text = |text: &str| match text.trim() {
        "" => String::new(),
        text => format!("\"{}\"", text.replace('"', "\"\"").replace(['\r', '\n'], " ")),
    };
    match value {
        DataRef::SharedString(string) => text(string),
        DataRef::String(string) | DataRef::DateTimeIso(string) | DataRef::DurationIso(string) => {
            text(string)
        }
        DataRef::Int(number) => number.to_string(),
        // Excel keeps 15 digits, so a longer number is no longer the id that was typed.
        DataRef::Float(number) if number.abs() >= 1e15 => with_exponent(*number),
        DataRef::Float(number) => number.to_string(),
        DataRef::Bool(truth) => u8::from(*truth).to_string(),
        DataRef::DateTime(moment) => {
            let (year, month, day, hour, minute, second, milli) = moment.to_ymd_hms_milli();
            let (date, clock) = (
                format!("{year:04}-{month:02}-{day:02}"),
                format!("{hour:02}:{minute:02}:{second:02}.{milli:03}"),
            );
            match moment.as_f64() {
                ..1.0 => clock,
                days if days.fract() == 0.0 => date,
                _ => format!("{date}T{clock}"),
            }
        }
        DataRef::Error(_) | DataRef::Empty => String::new(),
    }
}
