//! Sparse rows.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};

use crate::{Plain, storable_as_bytes, storable_fields};

/// One cell of a sparse row. Packed, so that a one-byte value costs five bytes and not eight.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C, packed)]
pub struct Entry<V>
where
    V: Copy,
{
    column: u32,
    value: V,
}

storable_as_bytes!(<V: Plain> for (Entry<V>));

impl<V: Copy> Entry<V> {
    /// A value in a column.
    #[inline(always)]
    pub fn new(column: u32, value: V) -> Self {
        Self { column, value }
    }

    /// The column.
    #[inline(always)]
    pub fn column(&self) -> u32 {
        self.column
    }

    /// The value.
    #[inline(always)]
    pub fn value(&self) -> V {
        self.value
    }
}

/// Whether these cut `0..length` into consecutive ranges.
pub(crate) fn are_offsets(offsets: &[usize], length: usize) -> bool {
    offsets.first() == Some(&0) && offsets.last() == Some(&length) && offsets.is_sorted()
}

/// Consecutive rows of a sparse matrix: the unit that tasks take and give.
#[derive(Clone, Debug, PartialEq)]
pub struct Block<V: Copy> {
    first_row: u32,
    offsets: Vec<usize>,
    entries: Vec<Entry<V>>,
}

storable_fields!(<V: Plain> for (Block<V>) { first_row, offsets, entries });

impl<V: Copy> Block<V> {
    /// An empty block whose rows will be numbered from `first_row`, with room for some entries.
    pub fn new(first_row: u32, capacity: usize) -> Self {
        Self { first_row, offsets: vec![0], entries: Vec::with_capacity(capacity) }
    }

    /// Rows from their parts: row `r` is `entries[offsets[r]..offsets[r + 1]]`.
    pub(crate) fn from_parts(first_row: u32, offsets: Vec<usize>, entries: Vec<Entry<V>>) -> Self {
        Self { first_row, offsets, entries }
    }

    /// Adds a row, whose entries `fill` appends.
    #[inline]
    pub fn push_row(&mut self, fill: impl FnOnce(&mut Vec<Entry<V>>)) {
        fill(&mut self.entries);
        self.offsets.push(self.entries.len());
    }

    /// Gives back the room that the rows did not need.
    pub fn finish(mut self) -> Self {
        if self.entries.capacity() > self.entries.len() + self.entries.len() / 16 {
            self.entries = self.entries.to_vec();
        }
        self
    }

    /// Empties the block, to take the rows that follow its own.
    pub(crate) fn restart(&mut self) {
        self.first_row = self.row_range().end;
        self.offsets.truncate(1);
        self.entries.clear();
    }

    /// Whether a block from outside holds the first of `rows`, and indexes nothing out of bounds.
    pub(crate) fn is_sound(&self, rows: Range<u32>, columns: u32) -> bool {
        self.first_row == rows.start
            && (2..=rows.len() + 1).contains(&self.offsets.len())
            && are_offsets(&self.offsets, self.entries.len())
            && self.entries.iter().fold(true, |all, entry| all & (entry.column() < columns))
    }

    /// The same rows, numbered from `first_row`.
    pub fn numbered_from(self, first_row: u32) -> Self {
        Self { first_row, ..self }
    }

    /// The numbers of the rows.
    pub fn row_range(&self) -> Range<u32> {
        self.first_row..self.first_row + (self.offsets.len() - 1) as u32
    }

    /// One row, by its number in the whole matrix.
    #[inline]
    pub fn row(&self, row: u32) -> &[Entry<V>] {
        let local = (row - self.first_row) as usize;
        &self.entries[self.offsets[local]..self.offsets[local + 1]]
    }

    /// The entries from the start of a row to the end of the block.
    pub(crate) fn entries_from(&self, row: u32) -> &[Entry<V>] {
        &self.entries[self.offsets[(row - self.first_row) as usize]..]
    }

    /// Each row, with its number.
    pub fn rows(&self) -> impl DoubleEndedIterator<Item = (u32, &[Entry<V>])> + ExactSizeIterator {
        self.row_range().map(|row| (row, self.row(row)))
    }

    /// The entries of all the rows, end to end.
    pub fn entries(&self) -> &[Entry<V>] {
        &self.entries
    }

    /// A block of the same rows, each rewritten by `rewrite`.
    pub fn map_rows<W: Copy>(
        &self,
        mut rewrite: impl FnMut(u32, &[Entry<V>], &mut Vec<Entry<W>>),
    ) -> Block<W> {
        let mut block = Block::new(self.first_row, self.entries.len());
        block.offsets.reserve_exact(self.offsets.len());
        for (row, entries) in self.rows() {
            block.push_row(|out| rewrite(row, entries, out));
        }
        block.finish()
    }
}
