use std::sync::Arc;

use super::seekable::{Seekable, line_ends};
use crate::sequence_file::Header;
use crate::{Error, Source};

/// Where a split starts. Turning that into a line number can mean reading the file, so it waits
/// until there is something to report.
#[derive(Clone, Debug)]
pub struct Position {
    pub(super) source: Source,
    pub(super) start: Start,
}

#[derive(Clone, Debug)]
pub(super) enum Start {
    Line(u64),
    /// The first line that starts at this byte or later.
    Byte(Seekable, u64),
    /// The first record after a sync point that starts at this byte or later.
    Section(Arc<Header>, u64),
    /// In a file that has no lines.
    #[cfg(feature = "parquet")]
    Row(u64),
}

impl Position {
    /// A problem with a line, which is counted from 0 at the start of the split.
    pub fn error(&self, line: u64, message: impl Into<String>) -> Error {
        self.place(Error::data(&self.source, message), line)
    }

    /// The error for a line that starts with `#` and would be a good row.
    pub fn comment_or_row(&self, line: u64) -> Error {
        self.error(line, "the line starts with #, like a comment, but has the fields of a row")
            .hint("pass --comments to skip such lines, or --no-comments to read them")
    }

    pub(super) fn place(&self, error: Error, line: u64) -> Error {
        let first = match &self.start {
            Start::Line(first) => Some(*first),
            Start::Byte(text, byte) => text.line_from_byte(&self.source, *byte),
            Start::Section(header, byte) => {
                let before = header.section(&self.source, 0..*byte).ok();
                before.and_then(|text| line_ends(text).ok()).map(|(ends, _)| ends + 1)
            }
            #[cfg(feature = "parquet")]
            Start::Row(first) => return error.at("row", first + line),
        };
        match first {
            Some(first) => error.at("line", first + line),
            None => error,
        }
    }
}
