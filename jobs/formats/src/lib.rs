//! Where the bytes are: finding inputs, reading them as tables in splits, and replacing outputs
//! all at once. Nothing here knows what the columns mean.

pub mod commit;
mod error;
mod source;
pub mod table;
mod text;

pub use error::{Error, ErrorKind, Result, quoted};
pub use source::{Listing, Source};
pub use text::Encoding;
