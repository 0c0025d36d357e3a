//! Hadoop's SequenceFile. It is written as records, and read as lines of text.

mod header;
mod reader;
mod vlong;
mod writable;
mod writer;

pub(crate) use header::{Header, Shown, has_signature};
pub(crate) use reader::open;
pub use writer::Writer;

use crate::Codec;

/// Stands where a record's length would, and says that the file's sync value follows.
const SYNC_ESCAPE: [u8; 4] = [0xff; 4];
/// The longest record or buffer of a block, so that a damaged length cannot take all memory.
const LONGEST: usize = 256 << 20;

/// What is compressed in a SequenceFile.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Layout {
    /// Nothing.
    #[default]
    None,
    /// Each value on its own.
    Record(Codec),
    /// The keys and the values of many records together.
    Block(Codec),
}

impl Layout {
    fn codec(self) -> Option<Codec> {
        match self {
            Self::None => None,
            Self::Record(codec) | Self::Block(codec) => Some(codec),
        }
    }
}
