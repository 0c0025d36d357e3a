//! Delimited text: CSV and its relatives.

mod detect;
mod dialect;
mod reader;

pub use dialect::Delimiter;
pub(super) use dialect::{Dialect, after_line_end, trimmed};
pub(super) use reader::{Reader, Scratch};

/// Everything that is decided once for a file of delimited text.
#[derive(Clone, Debug)]
pub(super) struct Layout {
    pub dialect: Dialect,
    /// The header's fields, to know it if it comes again.
    pub header: Vec<String>,
    /// A row has at least this many fields.
    pub required: usize,
    /// Any fields after this many must be empty.
    pub allowed: usize,
    /// Whether the sample has a line break in quotes, so that cutting at line ends is unsafe.
    pub has_long_rows: bool,
}
