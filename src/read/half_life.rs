//! Letting old rows fade.

use std::fmt::{self, Display};
use std::str::FromStr;

use itemcf_stages::Period;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

const HOUR: f64 = 3600e6;
const UNITS: [(char, f64); 3] = [('w', 168.0), ('d', 24.0), ('h', 1.0)];

/// A few rows after a silence this long, in half-lives, would leave nothing of the others.
const SUSPECT_HALF_LIVES: f64 = 6.0;
/// Shorter silences, such as a holiday, are real whatever the half-life.
const SUSPECT_HOURS: f64 = 30.0 * 24.0;

/// The age at which a row counts for half, written as `12h`, `30d` or `2w`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct HalfLife {
    hours: f64,
}

impl HalfLife {
    pub(super) fn micros(self) -> f64 {
        self.hours * HOUR
    }

    /// Describes the newest rows if they are few, and so far ahead that all others would fade away.
    pub(super) fn find_strays(self, periods: &[Period]) -> Option<String> {
        let rows: u64 = periods.iter().map(|period| period.rows).sum();
        let silence = (SUSPECT_HALF_LIVES * self.micros()).max(SUSPECT_HOURS * HOUR);
        let mut strays = 0;
        for pair in periods.windows(2).rev() {
            strays += pair[1].rows;
            if strays > rows.div_ceil(10) {
                return None;
            }
            if pair[1].first.abs_diff(pair[0].last) as f64 > silence {
                let (late, rest) = (date(pair[1].first), date(pair[0].last));
                return Some(format!(
                    "{strays} of {rows} rows are dated {late} or later, and the others end on {rest}; a half-life of {self} would leave nothing of those"
                ));
            }
        }
        None
    }
}

/// A time in microseconds as its day in UTC.
pub(crate) fn date(micros: i64) -> String {
    let day = |time: Timestamp| time.strftime("%F").to_string();
    Timestamp::from_microsecond(micros)
        .map_or_else(|_| format!("{micros} microseconds after 1970"), day)
}

impl FromStr for HalfLife {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let in_hours = |&(unit, hours): &(char, f64)| {
            Some(text.strip_suffix(unit)?.trim().parse::<f64>().ok()? * hours)
        };
        let hours = UNITS.iter().find_map(in_hours).filter(|hours| (1e-6..1e9).contains(hours));
        hours
            .map(|hours| Self { hours })
            .ok_or_else(|| "give a number and h, d or w, such as 30d".into())
    }
}

impl Display for HalfLife {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (unit, hours) =
            UNITS.into_iter().find(|(_, hours)| self.hours % hours == 0.0).unwrap_or(UNITS[2]);
        write!(f, "{}{unit}", self.hours / hours)
    }
}
