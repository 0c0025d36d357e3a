//! lzop's container, and the index that lets tasks share such a file.

mod container;
mod index;

pub(crate) use container::{BLOCK, Lzop, SIGNATURE, write_block, write_header};
pub(crate) use index::{Indexed, is_index};
pub use index::{index_of, write_index};
