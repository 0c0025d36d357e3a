//! Results: their formats, and where they go.

#[cfg(feature = "parquet")]
mod columns;
mod format;
mod lists;
mod output;
#[cfg(feature = "parquet")]
mod parquet;
mod parts;
mod sequence;
mod text;

pub use format::{Format, plain_integer};
pub use itemcf_formats::Codec;
pub use lists::Lists;
pub(crate) use lists::Supply;
#[cfg(all(feature = "cli", feature = "parquet"))]
pub(crate) use lists::{other_id, other_user};
pub use output::{Output, OutputOptions, Written};
pub use text::{stage_line, tsv_row};
