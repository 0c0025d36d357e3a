//! Results: their formats, and where they go.

mod format;
mod output;
mod text;

pub use format::{Format, ListKind};
pub use output::{Output, OutputOptions, Written};
