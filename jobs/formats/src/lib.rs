//! Where the bytes are: finding inputs, reading them as tables in splits, and replacing outputs
//! all at once. Nothing here knows what the columns mean.

pub mod commit;
mod compress;
mod error;
pub mod sequence_file;
mod source;
pub mod table;
mod text;

pub use compress::{Codec, Compressor};
pub use error::{Error, ErrorKind, Result, is_panic_contained, quoted};
pub use source::{Listing, Source};
pub use text::Encoding;
