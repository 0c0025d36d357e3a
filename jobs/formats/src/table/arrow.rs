//! Arrow's typed columns as cells, so that every format goes through the same rules.

use std::io::Write;

use arrow_array::cast::AsArray;
use arrow_array::types::{Float32Type, Float64Type, Int32Type, Int64Type, UInt64Type};
use arrow_array::{Array, ArrayAccessor, ArrayRef, ArrowPrimitiveType, PrimitiveArray};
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
            _ if self.push_texts(array, 0..array.len(), array) => {}
            DataType::Dictionary(_, kind) => {
                let (dictionary, values) =
                    (array.as_any_dictionary(), array.as_any_dictionary().values());
                if values.is_empty()
                    || !self.push_texts(values, dictionary.normalized_keys(), array)
                {
                    return self.fill(&cast(array, kind)?, as_numbers);
                }
            }
            // The instant is in UTC whatever the zone, which is only for show.
            DataType::Timestamp(unit, Some(_)) => {
                let in_utc =
                    cast(&cast(array, &DataType::Int64)?, &DataType::Timestamp(*unit, None))?;
                return self.fill(&in_utc, false);
            }
            DataType::UInt64 => self.push_integers(array.as_primitive::<UInt64Type>()),
            DataType::Int32 => self.push_integers(array.as_primitive::<Int32Type>()),
            kind if kind.is_integer() => {
                self.push_integers(cast(array, &DataType::Int64)?.as_primitive::<Int64Type>())
            }
            kind if kind.is_floating() => {
                // Past this, a float has lost digits; with an exponent, it is refused as an id.
                let exact_below =
                    if *kind == DataType::Float64 { 2f64.powi(53) } else { 2f64.powi(24) };
                for number in cast(array, &DataType::Float64)?.as_primitive::<Float64Type>() {
                    // One missing id turns a data frame's whole column of integers into floats.
                    if let Some(n) =
                        number.filter(|&n| n.abs() < exact_below && n as i64 as f64 == n)
                    {
                        self.push_integer(n as i64);
                        continue;
                    }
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
                let mut text = String::new();
                for row in 0..array.len() {
                    text.clear();
                    formatter.value(row).write(&mut text)?;
                    self.push_text(respelt(&mut text, array.data_type()).as_bytes());
                }
            }
        }
        match u32::try_from(self.bytes.len()) {
            Ok(_) => Ok(()),
            Err(_) => Err(ArrowError::InvalidArgumentError("the values are too long".into())),
        }
    }

    /// Adds the text at each of these places of `values`, one for each row of `column`. Gives false,
    /// and adds nothing, if the values are no text.
    fn push_texts(
        &mut self,
        values: &ArrayRef,
        places: impl IntoIterator<Item = usize>,
        column: &ArrayRef,
    ) -> bool {
        match values.data_type() {
            DataType::Utf8 => self.push_from(values.as_string::<i32>(), places, column),
            DataType::LargeUtf8 => self.push_from(values.as_string::<i64>(), places, column),
            DataType::Utf8View => self.push_from(values.as_string_view(), places, column),
            DataType::Binary => self.push_from(values.as_binary::<i32>(), places, column),
            DataType::LargeBinary => self.push_from(values.as_binary::<i64>(), places, column),
            DataType::BinaryView => self.push_from(values.as_binary_view(), places, column),
            _ => return false,
        }
        true
    }

    fn push_from(
        &mut self,
        values: impl ArrayAccessor<Item: AsRef<[u8]>>,
        places: impl IntoIterator<Item = usize>,
        column: &ArrayRef,
    ) {
        let gaps = column.nulls();
        for (row, place) in places.into_iter().enumerate() {
            if gaps.is_some_and(|gaps| gaps.is_null(row)) || values.is_null(place) {
                self.spans.push([0, 0]);
            } else {
                self.push_text(values.value(place).as_ref());
            }
        }
    }

    fn push_integers<T: ArrowPrimitiveType<Native: itoa::Integer + TryInto<u64>>>(
        &mut self,
        numbers: &PrimitiveArray<T>,
    ) {
        numbers.values().iter().for_each(|&number| self.push_integer(number));
        for (span, is_valid) in self.spans.iter_mut().zip(numbers.nulls().into_iter().flatten()) {
            if !is_valid {
                *span = [0, 0];
            }
        }
    }

    #[inline(always)]
    fn push_integer<N: itoa::Integer + TryInto<u64>>(&mut self, number: N) {
        let Ok(small @ ..100_000_000) = number.try_into() else {
            return self.push(|bytes| {
                bytes.extend_from_slice(itoa::Buffer::new().format(number).as_bytes())
            });
        };
        // The span steps over the leading zeros, so that no branch depends on an id's length.
        let (digits, start) = (eight_digits(small), self.bytes.len() as u32);
        self.bytes.extend_from_slice(&(digits | u64::from_ne_bytes([b'0'; 8])).to_le_bytes());
        let zeros = (digits.trailing_zeros() / 8).min(7);
        self.spans.push([start.wrapping_add(zeros), start.wrapping_add(8)]);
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

/// As other formats spell the same id: a whole decimal with no fraction, a UUID with its hyphens.
fn respelt<'t>(text: &'t mut String, kind: &DataType) -> &'t str {
    if *kind == DataType::FixedSizeBinary(16) && !text.is_empty() {
        [20, 16, 12, 8].into_iter().for_each(|at| text.insert(at, '-'));
    }
    let whole = text
        .split_once('.')
        .filter(|(_, fraction)| kind.is_numeric() && fraction.bytes().all(|digit| digit == b'0'));
    whole.map_or(text, |(whole, _)| whole)
}

/// The digits of a number below 10^8, a byte each with the first one lowest. Each step divides all
/// the lanes at once, by multiplying with a reciprocal.
#[inline(always)]
fn eight_digits(number: u64) -> u64 {
    let fours = (number / 10_000) | ((number % 10_000) << 32);
    let hundreds = ((fours * 10_486) >> 20) & 0x0000_007f_0000_007f;
    let twos = hundreds | ((fours - 100 * hundreds) << 16);
    let tens = ((twos * 103) >> 10) & 0x000f_000f_000f_000f;
    tens | ((twos - 10 * tens) << 8)
}

/// A column of ordinary numbers with no gaps. Times are seconds since 1970.
fn plain_numbers(array: &ArrayRef) -> Result<Option<Vec<f64>>, ArrowError> {
    // A later time would be taken for one in a finer unit, as a bare number is.
    let limit = if array.data_type().is_temporal() { 1e11 } else { 1e19 };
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
    // Arrow's cast checks each value, which takes longer than parsing the same number from text.
    let mut numbers = match array.data_type() {
        DataType::Int64 => widened::<Int64Type>(&array, |n| n as f64),
        DataType::Int32 => widened::<Int32Type>(&array, f64::from),
        DataType::Float32 => widened::<Float32Type>(&array, f64::from),
        _ => widened::<Float64Type>(&cast(&array, &DataType::Float64)?, |n| n),
    };
    if per_second != 1.0 {
        numbers.iter_mut().for_each(|number| *number /= per_second);
    }
    Ok(numbers.iter().fold(true, |all, number| all & (number.abs() < limit)).then_some(numbers))
}

fn widened<T: ArrowPrimitiveType>(array: &ArrayRef, widen: impl Fn(T::Native) -> f64) -> Vec<f64> {
    array.as_primitive::<T>().values().iter().copied().map(widen).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn integers_of_every_length_are_spelt_plainly() {
        let halves = (0..10_000).flat_map(|half| [half, half * 10_000, half * 10_001]);
        let numbers: Vec<i64> = halves.chain([100_000_000, -1, i64::MIN, i64::MAX]).collect();
        let mut converted = Converted::default();
        converted.push_integers(&PrimitiveArray::<Int64Type>::from(numbers.clone()));
        let cells = converted.column().0.iter().map(String::from_utf8_lossy);
        assert!(cells.eq(numbers.iter().map(i64::to_string)));
    }
}
