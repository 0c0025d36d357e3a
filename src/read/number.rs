//! Numbers as files spell them.

use std::str::FromStr;

use super::Delimiter;

/// What parts a number's fraction from its whole.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DecimalMark {
    /// `1,234.5`
    Point,
    /// `1.234,5`
    Comma,
}

impl FromStr for DecimalMark {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text {
            "." | "point" => Ok(Self::Point),
            "," | "comma" => Ok(Self::Comma),
            _ => Err("use point or comma".into()),
        }
    }
}

/// Why a cell is no number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum NotANumber {
    Unreadable,
    /// Such as `1,234`, whose mark may part a fraction or thousands.
    Ambiguous,
}

/// How one column's numbers are read.
#[derive(Clone, Copy, Debug)]
pub(super) struct Numbers {
    /// What the user said, or what the sample proves.
    mark: Option<DecimalMark>,
    /// Whether the other mark is known to group thousands.
    is_declared: bool,
}

impl Numbers {
    pub fn detect<'v>(
        sample: impl Iterator<Item = &'v str> + Clone,
        delimiter: Option<Delimiter>,
        declared: Option<DecimalMark>,
    ) -> Self {
        let proves = |mark| {
            sample.clone().any(|value| value.contains(mark) && !could_be_grouped(value, mark))
        };
        // Spreadsheets part fields with semicolons exactly where the comma is the decimal mark.
        let by_custom = (delimiter == Some(Delimiter::Byte(b';'))
            && sample.clone().any(|v| v.contains(',')))
        .then_some(DecimalMark::Comma);
        let detected = match (proves('.'), proves(',')) {
            (true, false) => Some(DecimalMark::Point),
            (false, true) => Some(DecimalMark::Comma),
            (false, false) => by_custom,
            (true, true) => None,
        };
        Self { mark: declared.or(detected), is_declared: declared.is_some() }
    }

    /// A finite number.
    #[inline]
    pub fn parse(self, cell: &[u8]) -> Result<f64, NotANumber> {
        match *cell {
            [whole @ b'0'..=b'9'] => Ok(f64::from(whole - b'0')),
            [whole @ b'0'..=b'9', b'.', tenths @ b'0'..=b'9'] => {
                Ok(f64::from(10 * (whole - b'0') + (tenths - b'0')) / 10.0)
            }
            _ => self.parse_any(str::from_utf8(cell).map_err(|_| NotANumber::Unreadable)?),
        }
    }

    fn parse_any(self, text: &str) -> Result<f64, NotANumber> {
        let (decimal, grouping) =
            if self.mark == Some(DecimalMark::Comma) { (',', '.') } else { ('.', ',') };
        let whole = text.split_once(decimal).map_or(text, |(whole, _)| whole);
        let parsed = if !text.contains([',', grouping]) {
            text.parse()
        } else if !could_be_grouped(whole, grouping) {
            text.replacen(',', ".", 1).parse()
        } else if self.is_declared
            || whole.len() < text.len()
            || whole.matches(grouping).count() > 1
        {
            text.replace(grouping, "").replace(',', ".").parse()
        } else {
            return Err(NotANumber::Ambiguous);
        };
        parsed.ok().filter(|number: &f64| number.is_finite()).ok_or(NotANumber::Unreadable)
    }
}

/// Whether `mark` could be grouping the thousands of a whole number.
fn could_be_grouped(text: &str, mark: char) -> bool {
    let Some((first, rest)) = text.trim_start_matches(['-', '+']).split_once(mark) else {
        return false;
    };
    let digits = |group: &str| group.bytes().all(|byte| byte.is_ascii_digit());
    (1..=3).contains(&first.len())
        && digits(first)
        && !first.starts_with('0')
        && rest.split(mark).all(|group| group.len() == 3 && digits(group))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(sample: &[&str], delimiter: u8, cell: &str) -> Result<f64, NotANumber> {
        Numbers::detect(sample.iter().copied(), Some(Delimiter::Byte(delimiter)), None)
            .parse(cell.as_bytes())
    }

    #[test]
    fn marks_are_read_by_the_evidence_and_never_guessed() {
        assert_eq!(read(&["3"], b'\t', "4,5"), Ok(4.5));
        assert_eq!(read(&["3"], b'\t', "1,234"), Err(NotANumber::Ambiguous));
        assert_eq!(read(&["4,5"], b'\t', "1,234"), Ok(1.234));
        assert_eq!(read(&["1,234"], b';', "1,234"), Ok(1.234));
        assert_eq!(read(&["4,5"], b';', "1.234"), Err(NotANumber::Ambiguous));
        assert_eq!(read(&["4,5"], b';', "1.234,5"), Ok(1234.5));
        assert_eq!(read(&["4,5"], b';', "2.25"), Ok(2.25));
        assert_eq!(read(&["3"], b',', "1.234"), Ok(1.234));
        assert_eq!(read(&["3"], b',', "1,234.5"), Ok(1234.5));
        assert_eq!(read(&["3"], b',', "1,234,567"), Ok(1_234_567.0));
        for bad in ["", "NaN", "inf", "1e999", "4,5,6", "four"] {
            assert_eq!(read(&["3"], b',', bad), Err(NotANumber::Unreadable), "{bad}");
        }
    }
}
