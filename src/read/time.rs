//! Timestamps.
//!
//! A time is twice the microseconds since 1970, plus 1 if its day and month could be swapped. Such
//! a date is first read month first; once all rows are in, the others may show which was meant.

use jiff::civil::{Date, DateTime, Time};
use jiff::fmt::strtime::BrokenDownTime;
use jiff::tz::Offset;
use jiff::{Timestamp, fmt::temporal::Pieces};

/// Unix seconds of mid-1979. A column of numbers above this is unlikely to be anything but times.
pub(super) const EARLIEST_LIKELY: f64 = 3e8;
/// The time of a row that has none, which is older than any that has.
pub(super) const UNKNOWN: i64 = itemcf_stages::NO_TIME;
pub(super) const DAY: i64 = 2 * 86_400_000_000;
pub(super) const AMBIGUITY_HINT: &str =
    "pass --time-format, such as '%d/%m/%Y' or '%m/%d/%Y %H:%M'";

/// Which orders of day and month some date has proved.
#[derive(Clone, Copy, Debug, Default, serde::Serialize, serde::Deserialize)]
pub(super) struct DateOrders {
    day_first: bool,
    month_first: bool,
}

type Reading = fn(i64) -> i64;

impl DateOrders {
    pub fn merge(&mut self, other: Self) {
        self.day_first |= other.day_first;
        self.month_first |= other.month_first;
    }

    /// How to read times, and the other way if the dates leave that open.
    pub fn readings(self) -> (Reading, Option<Reading>) {
        let month_first: Reading = |time| time >> 1;
        match (self.day_first, self.month_first) {
            (true, false) => (day_first, None),
            (false, true) => (month_first, None),
            _ => (month_first, Some(day_first)),
        }
    }

    /// Reads a number, an ISO 8601 time or a spreadsheet's date, or else whatever `format` says.
    #[inline(always)]
    pub fn parse(&mut self, cell: &[u8], format: Option<&str>) -> Option<i64> {
        match (unix_seconds(cell), format) {
            (Some(seconds), None) => Some(2_000_000 * seconds),
            _ => self.parse_any(cell, format),
        }
    }

    fn parse_any(&mut self, cell: &[u8], format: Option<&str>) -> Option<i64> {
        match format {
            _ if cell.is_empty() => Some(UNKNOWN),
            None => self.parse_text(str::from_utf8(cell).ok()?),
            Some(format) => {
                let parsed = BrokenDownTime::parse(format, cell).ok()?;
                let in_utc = || micros(parsed.to_datetime().ok()?, Offset::UTC);
                Some(
                    2 * parsed
                        .to_timestamp()
                        .ok()
                        .map(Timestamp::as_microsecond)
                        .or_else(in_utc)?,
                )
            }
        }
    }

    fn parse_text(&mut self, text: &str) -> Option<i64> {
        if let Ok(number) = text.parse::<f64>() {
            return of_number(number);
        }
        let text = text.strip_suffix(" UTC").unwrap_or(text);
        if let Some(iso) =
            (text.as_bytes().get(4) == Some(&b'-')).then(|| Pieces::parse(text).ok()).flatten()
        {
            let time = iso.date().to_datetime(iso.time().unwrap_or(Time::midnight()));
            return Some(2 * micros(time, iso.to_numeric_offset().unwrap_or(Offset::UTC))?);
        }
        if let Some(comma) = text.split_once(',').filter(|(whole, _)| whole.parse::<u64>().is_ok())
        {
            return self.parse_text(&format!(
                "{}.{}",
                comma.0,
                comma.1.parse::<u64>().ok().and(Some(comma.1))?
            ));
        }
        let clock_start = text.find(':').and_then(|colon| text[..colon].rfind([' ', 'T']));
        let (date, (clock, offset)) = match clock_start {
            Some(at) => (text[..at].trim_end_matches([' ', ',']), parse_clock(&text[at + 1..])?),
            None => (text, (Time::midnight(), Offset::UTC)),
        };
        let (date, is_ambiguous) =
            self.numeric_date(date).or_else(|| Some((worded_date(date)?, false)))?;
        Some(2 * micros(date.to_datetime(clock), offset)? + i64::from(is_ambiguous))
    }

    fn numeric_date(&mut self, text: &str) -> Option<(Date, bool)> {
        let mut parts = text.split(['/', '.', '-']).map(|part| part.parse::<i16>().ok());
        let (Some(a), Some(b), Some(c), None) =
            (parts.next()?, parts.next()?, parts.next()?, parts.next())
        else {
            return None;
        };
        let date = |year: i16, month: i16, day: i16| {
            let year = year
                + [(69, 2000), (100, 1900)]
                    .iter()
                    .find(|(below, _)| year < *below)
                    .map_or(0, |(_, century)| *century);
            Date::new(year, month.try_into().ok()?, day.try_into().ok()?).ok()
        };
        if a > 31 {
            return Some((date(a, b, c)?, false));
        }
        // Nobody writes the month first with points.
        let month_first = date(c, a, b).filter(|_| !text.contains('.'));
        match (month_first, date(c, b, a)) {
            (Some(date), Some(_)) => Some((date, a != b)),
            (month_first, day_first) => {
                self.merge(Self {
                    day_first: day_first.is_some(),
                    month_first: month_first.is_some(),
                });
                Some((month_first.or(day_first)?, false))
            }
        }
    }
}

/// Seconds until the year 5138; past that, a finer unit is likelier.
#[inline]
pub(super) fn of_number(number: f64) -> Option<i64> {
    let units = [(1e11, 1e6), (1e14, 1e3), (1e17, 1.0), (1e20, 1e-3)];
    let (_, micros) = units.into_iter().find(|&(below, _)| number.abs() < below)?;
    Some(2 * (number * micros + 0.5) as i64)
}

/// The usual timestamp, ten digits, eight of them converted at once.
#[inline]
fn unix_seconds(cell: &[u8]) -> Option<i64> {
    let (leading, last_eight) =
        cell.split_last_chunk::<8>().filter(|(leading, _)| leading.len() <= 2)?;
    let digits = u64::from_le_bytes(*last_eight) ^ 0x3030_3030_3030_3030;
    let has_other_bytes =
        (digits | digits.wrapping_add(0x0606_0606_0606_0606)) & 0xf0f0_f0f0_f0f0_f0f0 != 0;
    if has_other_bytes || !leading.iter().all(u8::is_ascii_digit) {
        return None;
    }
    let pairs = (digits * 10 + (digits >> 8)) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs * 100 + (pairs >> 16)) & 0x0000_ffff_0000_ffff;
    let eight = (fours & 0xffff) * 10_000 + (fours >> 32);
    Some(
        leading.iter().fold(0, |high, digit| 10 * high + i64::from(digit - b'0')) * 100_000_000
            + eight as i64,
    )
}

fn worded_date(text: &str) -> Option<Date> {
    let formats = [
        "%d-%b-%y",
        "%d-%b-%Y",
        "%d %b %Y",
        "%d %B %Y",
        "%b %d, %Y",
        "%B %d, %Y",
        "%b %d %Y",
        "%a, %d %b %Y",
        "%A, %B %d, %Y",
    ];
    formats.iter().find_map(|format| Date::strptime(format, text).ok())
}

fn parse_clock(text: &str) -> Option<(Time, Offset)> {
    let text = text.strip_suffix(" GMT").unwrap_or(text);
    let formats: &[&str] = match text.bytes().filter(|&byte| byte == b':').count() {
        _ if text.ends_with(['M', 'm']) => &["%I:%M %p", "%I:%M:%S %p", "%I:%M%p"],
        1 => &["%H:%M"],
        _ => &["%H:%M:%S%.f", "%H:%M:%S%.f %z", "%H:%M:%S%.f %:z"],
    };
    let parsed = formats.iter().find_map(|format| BrokenDownTime::parse(format, text).ok())?;
    Some((parsed.to_time().ok()?, parsed.offset().unwrap_or(Offset::UTC)))
}

fn micros(time: DateTime, offset: Offset) -> Option<i64> {
    let since_1970 = time.duration_since(DateTime::constant(1970, 1, 1, 0, 0, 0, 0));
    (since_1970 - offset.duration_since(Offset::UTC)).as_micros().try_into().ok()
}

fn day_first(time: i64) -> i64 {
    let swapped = || {
        let read = Offset::UTC.to_datetime(Timestamp::from_microsecond(time >> 1).ok()?);
        micros(read.with().month(read.day()).day(read.month()).build().ok()?, Offset::UTC)
    };
    if time & 1 == 1 { swapped().unwrap_or(time >> 1) } else { time >> 1 }
}

/// Adds a time of day, from a column of its own, to a date.
pub(super) fn with_time_of_day(date: i64, cell: &[u8]) -> Option<i64> {
    if date == UNKNOWN || cell.is_empty() {
        return Some(date);
    }
    let (clock, _) = parse_clock(str::from_utf8(cell).ok()?)?;
    Some(date + 2 * clock.duration_since(Time::midnight()).as_micros() as i64)
}

pub(super) fn is_ambiguous(time: i64) -> bool {
    time & 1 == 1
}

pub(super) fn is_time_of_day(value: &str) -> bool {
    value.contains(':') && parse_clock(value).is_some()
}

pub(super) const COMPACT_DATE: &str = "%Y%m%d";

pub(super) fn is_compact_date(value: &str) -> bool {
    value.len() == 8
        && Date::strptime(COMPACT_DATE, value).is_ok_and(|date| (1900..2200).contains(&date.year()))
}

/// Whether a value is a date, or a number as large as a Unix time.
pub(super) fn is_likely_time(value: &str) -> bool {
    match value.replace(',', ".").parse::<f64>() {
        Ok(number) => number >= EARLIEST_LIKELY,
        Err(_) => DateOrders::default().parse_text(value).is_some(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// 2024-03-14 15:09:00 UTC.
    const MOMENT: i64 = 1_710_428_940;

    fn seconds(text: &str, format: Option<&str>) -> Option<i64> {
        DateOrders::default().parse(text.as_bytes(), format).map(|time| time / 2_000_000)
    }

    #[test]
    fn one_moment_in_many_spellings() {
        for text in [
            "1710428940",
            "1710428940.0",
            "1710428940,0",
            "1710428940000",
            "1710428940000000",
            "1710428940000000000",
            "2024-03-14T15:09:00Z",
            "2024-03-14 15:09",
            "2024-03-14 15:09:00 UTC",
            "2024-03-14T16:09:00.000+01:00",
            "2024-03-14 16:09:00 +0100",
            "2024/03/14 15:09",
            "3/14/2024 3:09 PM",
            "3/14/24 15:09",
            "14/03/2024 15:09:00",
            "14.03.2024 15:09",
            "14-Mar-24 15:09",
            "March 14, 2024, 3:09 PM",
            "Thu, 14 Mar 2024 15:09:00 GMT",
        ] {
            assert_eq!(seconds(text, None), Some(MOMENT), "{text}");
        }
        assert_eq!(seconds("14 03 2024 15h09", Some("%d %m %Y %Hh%M")), Some(MOMENT));
        assert_eq!(seconds("987654321", None), Some(987_654_321));
        for text in ["yesterday", "17104289x0", "31/31/2024", "2024-02-30", "NaN", "1e300"] {
            assert_eq!(seconds(text, None), None, "{text}");
        }
    }

    #[test]
    fn a_later_date_settles_the_order_of_day_and_month() {
        let mut orders = DateOrders::default();
        let ambiguous = orders.parse(b"02/03/2024", None).unwrap();
        assert!(is_ambiguous(ambiguous) && orders.readings().1.is_some());
        orders.parse(b"14/03/2024", None);
        let (read, other) = orders.readings();
        assert_eq!(
            (Some(read(ambiguous) / 1_000_000), other.is_some()),
            (seconds("2024-03-02", None), false)
        );
    }
}
