//! What may be an id.

/// The longest id, in bytes.
const LONGEST: usize = 4096;

/// Why a cell is no id.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum NotAnId {
    /// Empty, or the `\N` that Hive and MySQL write for nothing.
    Missing,
    TooLong,
    /// Rounded to a few digits and an exponent, so that different ids have become one.
    Mangled,
    NotUtf8,
}

/// `is_ascii` says that the cell is known to be, which spares the check of its encoding.
#[inline(always)]
pub(super) fn check(cell: &[u8], is_ascii: bool) -> Result<(), NotAnId> {
    match cell {
        _ if is_missing(cell) => Err(NotAnId::Missing),
        _ if cell.len() > LONGEST => Err(NotAnId::TooLong),
        [mantissa @ .., b'E' | b'e', b'+', b'0'..=b'9', b'0'..=b'9'] if is_mantissa(mantissa) => {
            Err(NotAnId::Mangled)
        }
        _ if is_ascii => Ok(()),
        _ => check_encoding(cell),
    }
}

/// A decoder puts U+FFFD for any bytes that it cannot read, which could merge two ids.
fn check_encoding(cell: &[u8]) -> Result<(), NotAnId> {
    str::from_utf8(cell)
        .ok()
        .filter(|id| !id.contains('\u{fffd}'))
        .map(drop)
        .ok_or(NotAnId::NotUtf8)
}

#[inline]
pub(super) fn is_missing(cell: &[u8]) -> bool {
    matches!(cell, [] | b"\\N")
}

fn is_mantissa(text: &[u8]) -> bool {
    match text {
        [b'1'..=b'9'] => true,
        [b'1'..=b'9', b'.' | b',', fraction @ ..] => fraction.iter().all(u8::is_ascii_digit),
        _ => false,
    }
}

impl NotAnId {
    /// What is wrong, to follow "the user in column 1".
    pub fn describe(self, cell: &[u8]) -> String {
        let value = itemcf_formats::quoted(cell);
        match self {
            Self::Missing if cell.is_empty() => "is empty".into(),
            Self::Missing => format!("is {value}, which stands for no value"),
            Self::TooLong => format!("is longer than the limit of 4 KiB: {value}"),
            Self::Mangled => {
                format!(
                    "is {value}: a spreadsheet or a float column has rounded it, and its digits are lost"
                )
            }
            Self::NotUtf8 => {
                format!("is not valid text in UTF-8, or in the encoding given: {value}")
            }
        }
    }
}
