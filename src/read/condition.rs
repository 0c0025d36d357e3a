//! `--where`: one column against one value.

use std::cmp::Ordering;
use std::str::FromStr;

use super::number::Numbers;
use super::time::{self, DateOrders};

/// A test that rows must pass, written as `Quantity>0` or `Country!=France`.
///
/// A number is compared as a number, an ISO 8601 date as a time, and anything else as text.
#[derive(Clone, Debug)]
pub struct Condition {
    pub(super) column: String,
    /// Whether a cell passes if it is less than the value, equal to it, or greater.
    passes: [bool; 3],
    text: String,
    value: Value,
}

#[derive(Clone, Copy, Debug)]
enum Value {
    Number(f64),
    /// The first and last moment that it covers. A date alone is the whole day.
    Time(i64, i64),
    Text,
}

const OPERATORS: [(&str, [bool; 3]); 8] = [
    ("<=", [true, true, false]),
    (">=", [false, true, true]),
    ("!=", [true, false, true]),
    ("<>", [true, false, true]),
    ("==", [false, true, false]),
    ("=", [false, true, false]),
    ("<", [true, false, false]),
    (">", [false, false, true]),
];

impl FromStr for Condition {
    type Err = String;

    fn from_str(written: &str) -> Result<Self, String> {
        let parts = written.char_indices().find_map(|(at, _)| {
            let (operator, passes) =
                OPERATORS.iter().find(|(operator, _)| written[at..].starts_with(operator))?;
            Some((unquoted(&written[..at]), *passes, written[at + operator.len()..].trim()))
        });
        let (column, passes, text) = parts.filter(|(column, ..)| !column.is_empty()).ok_or(
            "write a column, one of = != < <= > >=, and a value, all in quotes, as in 'Quantity>0'",
        )?;
        if unquoted(text) == text
            && [" and ", " or ", "&&", "||"]
                .iter()
                .any(|joiner| text.to_lowercase().contains(joiner))
            && text.contains(['<', '>', '='])
        {
            return Err("a condition tests one column; repeat --where for more".into());
        }
        let is_iso_date = unquoted(text).as_bytes().get(4) == Some(&b'-');
        let time =
            DateOrders::default().parse(unquoted(text).as_bytes(), None).filter(|_| is_iso_date);
        // A long number is an id, whose digits a float would lose.
        let number = text.parse().ok().filter(|number: &f64| number.abs() < 1e15);
        let value = number
            .map(Value::Number)
            .or(time.map(|time| {
                Value::Time(time, if text.contains(':') { time } else { time + time::DAY - 1 })
            }))
            .unwrap_or(Value::Text);
        if matches!(value, Value::Text) && passes[0] != passes[2] {
            return Err(
                "only a number, or a date such as 2024-03-14, can be less or greater".into()
            );
        }
        Ok(Self { column: column.into(), passes, text: unquoted(text).into(), value })
    }
}

fn unquoted(text: &str) -> &str {
    let text = text.trim();
    ['"', '\'']
        .iter()
        .find_map(|&quote| text.strip_prefix(quote)?.strip_suffix(quote))
        .unwrap_or(text)
}

impl Condition {
    /// Whether a cell passes, or what it should have been to be compared.
    pub(super) fn test(
        &self,
        cell: &[u8],
        numbers: Numbers,
        time_format: Option<&str>,
    ) -> Result<bool, &'static str> {
        let [less, _, greater] = self.passes;
        let order = match self.value {
            _ if cell == self.text.as_bytes() => Ok(Some(Ordering::Equal)),
            _ if cell.is_empty() => Ok(None),
            // Every program spells these two in its own case.
            Value::Text
                if ["true", "false"].iter().any(|word| word.eq_ignore_ascii_case(&self.text)) =>
            {
                Ok(cell.eq_ignore_ascii_case(self.text.as_bytes()).then_some(Ordering::Equal))
            }
            Value::Text => Ok(None),
            Value::Number(value) => {
                numbers.parse(cell).map(|number| number.partial_cmp(&value)).map_err(|_| "a number")
            }
            Value::Time(first, last) => match DateOrders::default().parse(cell, time_format) {
                Some(time) if time::is_ambiguous(time) => {
                    return Err("a date whose day and month are known, from --time-format");
                }
                time => time.map(|time| Some(time.cmp(&time.clamp(first, last)))).ok_or("a date"),
            },
        };
        match order {
            Ok(Some(order)) => Ok(self.passes[(order as i8 + 1) as usize]),
            // Merely different from the value: that is enough for `=` and `!=`.
            Err(expected) if less != greater => Err(expected),
            _ => Ok(less && greater),
        }
    }
}
