use super::text_split::line_from_byte;
use crate::{Error, Source};

/// Where a split starts. Turning that into a line number can mean reading the file, so it waits
/// until there is something to report.
#[derive(Clone, Debug)]
pub struct Position {
    pub(super) source: Source,
    pub(super) start: Start,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Start {
    Line(u64),
    /// The first line that starts at this byte or later.
    Byte(u64),
    /// In a file that has no lines.
    #[cfg(feature = "parquet")]
    Row(u64),
}

impl Position {
    /// A problem with a line, which is counted from 0 at the start of the split.
    pub fn error(&self, line: u64, message: impl Into<String>) -> Error {
        self.place(Error::data(&self.source, message), line)
    }

    pub(super) fn place(&self, error: Error, line: u64) -> Error {
        match self.start {
            Start::Line(first) => error.at("line", first + line),
            Start::Byte(byte) => match line_from_byte(&self.source, byte) {
                Ok(first) => error.at("line", first + line),
                Err(_) => error,
            },
            #[cfg(feature = "parquet")]
            Start::Row(first) => error.at("row", first + line),
        }
    }
}
