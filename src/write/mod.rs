//! Results: their formats, and where they go.

mod format;
mod output;
#[cfg(feature = "parquet")]
mod parquet;
mod parts;
mod sequence;
mod text;

pub use format::Format;
pub use itemcf_formats::Codec;
pub use output::{Output, OutputOptions, Written};
pub use text::{stage_line, tsv_row};
