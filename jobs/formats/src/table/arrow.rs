//! Arrow's typed columns as cells, so that every format goes through the same rules.

use std::io::Write;

use arrow_array::cast::AsArray;
use arrow_array::types::{Float64Type, Int64Type};
use arrow_array::{Array, ArrayRef};
use arrow_cast::cast;
use arrow_cast::display::{ArrayFormatter, FormatOptions};
use arrow_schema::{ArrowError, DataType, TimeUnit};

use super::delimited::trimmed;
use super::{Cells, Span};

/// One column of a batch, in buffers that are reused.
#[derive(Default)]
pub(super) struct Converted {
    bytes: Vec<u8>,
    spans: Vec<Span>,
    numbers: Option<Vec<f64>>,
}

impl Converted {
    pub fn column(&self) -> (Cells<'_>, Option<&[f64]>) {
        (Cells { bytes: &self.bytes, spans: &self.spans }, self.numbers.as_deref())
    }

    /// Nulls become empty cells.
    pub fn fill(&mut self, array: &ArrayRef, as_numbers: bool) -> Result<(), ArrowError> {
        self.bytes.clear();
        self.spans.clear();
        self.numbers = if as_numbers { plain_numbers(array)? } else { None };
        match array.data_type() {
            _ if self.numbers.is_some() => self.spans.resize(array.len(), [0, 0]),
            DataType::Dictionary(_, values) => return self.fill(&cast(array, values)?, as_numbers),
            DataType::Utf8 => array
                .as_string::<i32>()
                .iter()
                .for_each(|text| self.push_text(text.unwrap_or("").as_bytes())),
            DataType::Binary => array
                .as_binary::<i32>()
                .iter()
                .for_each(|bytes| self.push_text(bytes.unwrap_or(b""))),
            DataType::LargeUtf8 | DataType::Utf8View => {
                return self.fill(&cast(array, &DataType::Utf8)?, false);
            }
            DataType::LargeBinary | DataType::BinaryView => {
                return self.fill(&cast(array, &DataType::Binary)?, false);
            }
            // The instant is in UTC whatever the zone, which is only for show.
            DataType::Timestamp(unit, Some(_)) => {
                let in_utc =
                    cast(&cast(array, &DataType::Int64)?, &DataType::Timestamp(*unit, None))?;
                return self.fill(&in_utc, false);
            }
            kind if kind.is_integer() && *kind != DataType::UInt64 => {
                for number in cast(array, &DataType::Int64)?.as_primitive::<Int64Type>() {
                    self.push(|bytes| {
                        number.into_iter().for_each(|n| {
                            bytes.extend_from_slice(itoa::Buffer::new().format(n).as_bytes())
                        })
                    });
                }
            }
            kind if kind.is_floating() => {
                // Past this, a float has lost digits; with an exponent, it is refused as an id.
                let exact_below =
                    if *kind == DataType::Float64 { 2f64.powi(53) } else { 2f64.powi(24) };
                for number in cast(array, &DataType::Float64)?.as_primitive::<Float64Type>() {
                    // Data frames use NaN for a missing value.
                    self.push(|bytes| {
                        drop(match number.filter(|number| !number.is_nan()) {
                            Some(n) if n.abs() >= exact_below && n.is_finite() => {
                                bytes.write_all(super::with_exponent(n).as_bytes())
                            }
                            Some(n) if *kind == DataType::Float32 => write!(bytes, "{}", n as f32),
                            Some(n) => write!(bytes, "{n}"),
                            None => Ok(()),
                        })
                    });
                }
            }
            _ => {
                let formatter = ArrayFormatter::try_new(array, &FormatOptions::new())?;
                for row in 0..array.len() {
                    self.push_text(formatter.value(row).try_to_string()?.as_bytes());
                }
            }
        }
        match u32::try_from(self.bytes.len()) {
            Ok(_) => Ok(()),
            Err(_) => Err(ArrowError::InvalidArgumentError("the values are too long".into())),
        }
    }

    #[inline]
    fn push(&mut self, write: impl FnOnce(&mut Vec<u8>)) {
        let start = self.bytes.len() as u32;
        write(&mut self.bytes);
        self.spans.push([start, self.bytes.len() as u32]);
    }

    #[inline]
    fn push_text(&mut self, text: &[u8]) {
        let field = trimmed(text, 0, text.len(), false);
        self.push(|bytes| bytes.extend_from_slice(&text[field.start..field.end]));
    }
}

/// A column of ordinary numbers with no gaps. Times are seconds since 1970.
fn plain_numbers(array: &ArrayRef) -> Result<Option<Vec<f64>>, ArrowError> {
    let (array, per_second) = match array.data_type() {
        _ if array.null_count() > 0 => return Ok(None),
        DataType::Timestamp(unit, _) => {
            let units = [TimeUnit::Second, TimeUnit::Millisecond, TimeUnit::Microsecond];
            (
                cast(array, &DataType::Int64)?,
                1e3f64.powi(units.iter().position(|u| u == unit).unwrap_or(3) as i32),
            )
        }
        kind if kind.is_numeric() || *kind == DataType::Boolean => (array.clone(), 1.0),
        _ => return Ok(None),
    };
    let floats = cast(&array, &DataType::Float64)?;
    let numbers: Vec<f64> =
        floats.as_primitive::<Float64Type>().values().iter().map(|n| n / per_second).collect();
    Ok(numbers.iter().fold(true, |all, number| all & (number.abs() < 1e19)).then_some(numbers))
}
