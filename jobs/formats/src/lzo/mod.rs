//! lzop's container, and the index that lets tasks share such a file.

mod container;
mod index;

pub(crate) use container::{BLOCK, Lzop, SIGNATURE, write_block, write_header};
pub use index::write_index;
pub(crate) use index::{Indexed, is_index};
