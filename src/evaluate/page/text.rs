//! Ids, names and numbers as the page spells them.

use std::fmt::{self, Display, Write as _};

/// Text from the input, which must stay text in an element or a quoted attribute.
pub(super) struct Escaped<'t>(pub &'t str);

impl Display for Escaped<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.chars().try_for_each(|character| match character {
            '&' | '<' | '>' | '"' | '\'' => write!(f, "&#{};", u32::from(character)),
            // These would be unseen, or would turn the words around them backwards.
            '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => character.escape_unicode().fmt(f),
            _ if character.is_control() => character.escape_default().fmt(f),
            _ => f.write_char(character),
        })
    }
}

/// With commas between the thousands.
pub(super) fn count(number: u64) -> String {
    match number {
        ..1000 => number.to_string(),
        _ => format!("{},{:03}", count(number / 1000), number % 1000),
    }
}

/// A count and its noun.
pub(super) fn some(number: u64, noun: &str) -> String {
    format!("{} {noun}{}", count(number), if number == 1 { "" } else { "s" })
}

/// For an axis, where there is room for about four characters.
pub(super) fn short(number: f64) -> String {
    let (unit, ending) = [(1e9, "G"), (1e6, "M"), (1e3, "k")]
        .into_iter()
        .find(|&(unit, _)| number >= unit)
        .unwrap_or((1.0, ""));
    let decimals = if unit > 1.0 { 1 } else { 6 };
    let digits = format!("{:.decimals$}", number / unit);
    format!("{}{ending}", digits.trim_end_matches('0').trim_end_matches('.'))
}
