//! Cutting one row into fields. Sampling, reading and finding the ends of rows all use this.

use std::fmt::{self, Display};
use std::str::FromStr;

use memchr::{memchr, memchr2, memchr3};

use crate::table::{Comments, LONGEST_LINE};
use crate::text::UTF8_BOM;

/// What parts the fields of a row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Delimiter {
    /// One byte.
    Byte(u8),
    /// `::`, as in the older MovieLens files.
    DoubleColon,
    /// A tab or a comma, as Mahout has it.
    TabOrComma,
    /// Any run of spaces and tabs.
    Spaces,
}

impl FromStr for Delimiter {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        Ok(match text.as_bytes() {
            b"tab" | b"\\t" => Self::Byte(b'\t'),
            b"space" | b" " => Self::Spaces,
            b"\\x01" | b"\\001" | b"^A" => Self::Byte(1),
            b"::" => Self::DoubleColon,
            &[byte] if !b"\"\r\n".contains(&byte) => Self::Byte(byte),
            _ => return Err("use one ASCII character, or one of: tab, space, ::, \\x01".into()),
        })
    }
}

impl Display for Delimiter {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Byte(b',') => f.write_str("commas"),
            Self::Byte(b'\t') => f.write_str("tabs"),
            Self::Byte(b';') => f.write_str("semicolons"),
            Self::Byte(byte) => write!(f, "\"{}\"", byte.escape_ascii()),
            Self::DoubleColon => f.write_str("\"::\""),
            Self::TabOrComma => f.write_str("tabs or commas"),
            Self::Spaces => f.write_str("spaces"),
        }
    }
}

impl Delimiter {
    /// The length of the delimiter at the start of `text`, if one is there.
    #[inline]
    fn length_at(self, text: &[u8]) -> Option<usize> {
        match (self, text) {
            (Self::Byte(delimiter), [byte, ..]) if *byte == delimiter => Some(1),
            (Self::DoubleColon, [b':', b':', ..]) => Some(2),
            (Self::TabOrComma, [b'\t' | b',', ..]) | (Self::Spaces, [b' ' | b'\t', ..]) => Some(1),
            _ => None,
        }
    }

    /// Where the unquoted field at the start of `text` ends.
    #[inline]
    fn field_length(self, text: &[u8]) -> usize {
        let found = match self {
            Self::Byte(delimiter) => memchr3(delimiter, b'\n', b'\r', text),
            _ => (0..text.len())
                .find(|&at| is_line_end(text[at]) || self.length_at(&text[at..]).is_some()),
        };
        found.unwrap_or(text.len())
    }

    /// Skips the spaces round a field.
    #[inline]
    fn skip_padding(self, text: &[u8], mut at: usize) -> usize {
        let tabs_part_fields = matches!(self, Self::Byte(b'\t') | Self::TabOrComma);
        while text.get(at).is_some_and(|&byte| byte == b' ' || (byte == b'\t' && !tabs_part_fields))
        {
            at += 1;
        }
        at
    }
}

/// How rows are written.
#[derive(Clone, Copy, Debug)]
pub(in crate::table) struct Dialect {
    pub(in crate::table) delimiter: Delimiter,
    pub(in crate::table) comments: Comments,
}

/// A field, without its quotes and padding.
#[derive(Clone, Copy, Debug)]
pub(in crate::table) struct Field {
    pub start: usize,
    pub end: usize,
    /// Whether it was quoted, and has doubled quotes inside.
    pub is_escaped: bool,
}

/// What [`Dialect::cut_row`] found besides the fields.
#[derive(Clone, Copy, Debug, Default)]
pub(in crate::table) struct Row {
    /// Where the next row starts.
    pub next: usize,
    /// The lines that it takes up.
    pub lines: u64,
    pub is_comment: bool,
    pub has_open_quote: bool,
}

enum Quote {
    /// The closing quote is at this place, and the field ends after it.
    Closed {
        at: usize,
        is_escaped: bool,
    },
    /// The quote is part of the text, as in `"Heroes" album`.
    Literal,
    Open,
}

impl Dialect {
    /// Cuts the row at `start`. Gives `None` if more text is needed, which `is_whole` rules out.
    pub(in crate::table) fn cut_row(
        &self,
        text: &[u8],
        start: usize,
        is_whole: bool,
        fields: &mut Vec<Field>,
    ) -> Option<Row> {
        fields.clear();
        let delimiter = self.delimiter;
        // Files that were joined end to end can have a mark on any line.
        let mut at =
            if text[start..].starts_with(UTF8_BOM) { start + UTF8_BOM.len() } else { start };
        let is_comment = self.comments != Comments::No
            && text.get(delimiter.skip_padding(text, at)) == Some(&b'#');
        let mut row = Row { lines: 1, is_comment, ..Row::default() };
        loop {
            at = delimiter.skip_padding(text, at);
            let quote = match text.get(at) {
                Some(b'"') => self.find_closing_quote(text, at, is_whole, is_comment)?,
                _ => Quote::Literal,
            };
            if let Quote::Closed { at: close, is_escaped } = quote {
                row.lines += crate::table::text_split::count_lines(&text[at..close]);
                fields.push(trimmed(text, at + 1, close, is_escaped));
                at = self.after_quote(text, close);
            } else {
                row.has_open_quote |= matches!(quote, Quote::Open);
                let end = at + delimiter.field_length(&text[at..]);
                fields.push(trimmed(text, at, end, false));
                at = end;
            }
            match delimiter.length_at(&text[at..]) {
                Some(length) => at += length,
                None => return Some(Row { next: after_line_end(text, at, is_whole)?, ..row }),
            }
        }
    }

    fn find_closing_quote(
        &self,
        text: &[u8],
        open: usize,
        is_whole: bool,
        is_comment: bool,
    ) -> Option<Quote> {
        let (mut from, mut is_escaped) = (open + 1, false);
        let unclosed =
            if self.delimiter == Delimiter::Byte(b'\t') { Quote::Literal } else { Quote::Open };
        let within = &text[..text.len().min(open + LONGEST_LINE)];
        let at = loop {
            let Some(found) = within.get(from..).and_then(|rest| memchr(b'"', rest)) else {
                return (is_whole || within.len() < text.len()).then_some(unclosed);
            };
            if text.get(from + found + 1) != Some(&b'"') {
                break from + found;
            }
            (from, is_escaped) = (from + found + 2, true);
        };
        let after = &text[self.after_quote(text, at)..];
        if after.len() < 2 && !is_whole {
            return None;
        }
        let ends_field = after.first().is_none_or(|&b| is_line_end(b))
            || self.delimiter.length_at(after).is_some();
        let inside = &text[open..at];
        if memchr2(b'\n', b'\r', inside).is_none() {
            return Some(if ends_field {
                Quote::Closed { at, is_escaped }
            } else {
                Quote::Literal
            });
        }
        // Tab-separated text is often written with no quoting. Two stray quotes there would
        // swallow the rows between them, and rows hold tabs where real text seldom does.
        let swallows_rows = self.delimiter == Delimiter::Byte(b'\t') && inside.contains(&b'\t');
        Some(if ends_field && !swallows_rows && !is_comment {
            Quote::Closed { at, is_escaped }
        } else {
            unclosed
        })
    }

    fn after_quote(&self, text: &[u8], close: usize) -> usize {
        match self.delimiter {
            Delimiter::Spaces => close + 1,
            delimiter => delimiter.skip_padding(text, close + 1),
        }
    }
}

impl Field {
    /// The field's text, for a sample.
    pub fn to_string(self, text: &[u8]) -> String {
        let field = String::from_utf8_lossy(&text[self.start..self.end]);
        if self.is_escaped { field.replace("\"\"", "\"") } else { field.into() }
    }

    /// Makes doubled quotes single where they lie, and returns the field's new end.
    pub fn unescape(self, text: &mut [u8]) -> usize {
        if !self.is_escaped {
            return self.end;
        }
        let (mut read, mut written) = (self.start, self.start);
        while read < self.end {
            text[written] = text[read];
            read += 1 + usize::from(text[read] == b'"');
            written += 1;
        }
        written
    }
}

/// Leaves out spaces at both ends, and the no-break spaces that pasting from a page brings.
#[inline]
pub(in crate::table) fn trimmed(
    text: &[u8],
    mut start: usize,
    mut end: usize,
    is_escaped: bool,
) -> Field {
    loop {
        match text[start..end] {
            [b' ' | b'\t', ..] => start += 1,
            [0xc2, 0xa0, ..] => start += 2,
            [.., b' ' | b'\t'] => end -= 1,
            [.., 0xc2, 0xa0] => end -= 2,
            _ => return Field { start, end, is_escaped },
        }
    }
}

#[inline]
pub(super) fn is_line_end(byte: u8) -> bool {
    matches!(byte, b'\n' | b'\r')
}

/// Steps over the LF, CR LF or CR at `at`. Gives `None` if more text is needed to know.
#[inline]
pub(in crate::table) fn after_line_end(text: &[u8], at: usize, is_whole: bool) -> Option<usize> {
    match text[at..] {
        [b'\r', b'\n', ..] => Some(at + 2),
        [] | [b'\r'] if !is_whole => None,
        [] => Some(at),
        _ => Some(at + 1),
    }
}
