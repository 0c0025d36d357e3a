//! Where the bytes are: finding inputs, reading them as tables in splits, and replacing outputs
//! all at once. Nothing here knows what the columns mean.

mod blocks;
mod codec;
pub mod commit;
mod error;
mod java;
pub mod lzo;
mod pattern;
pub mod sequence_file;
mod shares;
mod source;
pub mod store;
pub mod table;
mod text;
mod words;

pub use codec::{Codec, Compressor};
pub use error::{Error, ErrorKind, Result, is_panic_contained, quoted};
pub use java::{hadoop_partition, java_float};
pub use shares::{Hand, Share};
pub use source::{FRAME_NAME, Listing, Source};
pub use text::{Encoding, open_text, read_error};
pub use words::for_each_word;
