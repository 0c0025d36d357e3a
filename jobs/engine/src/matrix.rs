//! Sparse matrices as lists of blocks: what jobs read and write.

use std::ops::Range;
use std::sync::Arc;

use crate::{Block, Entry, Plain, Result, Stage, Stored};

/// A block that may be on disk, and what planners need to know of it without loading it.
#[derive(Clone, Debug)]
pub struct StoredBlock<V: Copy> {
    rows: Range<u32>,
    entries: usize,
    /// The sum of the rows' squared lengths.
    squares: u64,
    block: Stored<Block<V>>,
}

impl<V: Plain> StoredBlock<V> {
    /// The numbers of the rows.
    pub fn row_range(&self) -> Range<u32> {
        self.rows.clone()
    }

    pub(crate) fn entry_count(&self) -> usize {
        self.entries
    }

    /// The block.
    pub fn load(&self) -> Result<Arc<Block<V>>> {
        self.block.load()
    }
}

impl Stage<'_> {
    /// Keeps a block in memory if there is room, and otherwise on disk.
    pub fn store_block<V: Plain>(&self, block: Block<V>) -> Result<StoredBlock<V>> {
        let squares = block.rows().map(|(_, row)| (row.len() as u64).pow(2)).sum();
        Ok(StoredBlock {
            rows: block.row_range(),
            entries: block.entries().len(),
            squares,
            block: self.store(block)?,
        })
    }
}

/// A sparse matrix: blocks that follow each other from row 0. Cloning shares the blocks.
#[derive(Clone, Debug)]
pub struct Matrix<V: Copy> {
    blocks: Vec<StoredBlock<V>>,
    columns: u32,
}

impl<V: Plain> Matrix<V> {
    /// A matrix of these blocks, whose entries all lie below `columns`.
    ///
    /// # Panics
    /// If the blocks do not follow each other from row 0.
    pub fn new(blocks: Vec<StoredBlock<V>>, columns: u32) -> Self {
        blocks.iter().fold(0, |next_row, block| {
            assert_eq!(block.rows.start, next_row, "blocks must follow each other");
            block.rows.end
        });
        Self { blocks, columns }
    }

    /// The blocks.
    pub fn blocks(&self) -> &[StoredBlock<V>] {
        &self.blocks
    }

    /// The blocks, so that each can be freed as soon as it has been used.
    pub fn into_blocks(self) -> Vec<StoredBlock<V>> {
        self.blocks
    }

    /// Which block holds a row.
    pub fn block_of(&self, row: u32) -> usize {
        self.blocks.partition_point(|block| block.rows.end <= row)
    }

    /// The block that holds a row.
    pub fn load_block_of(&self, row: u32) -> Result<Arc<Block<V>>> {
        self.blocks[self.block_of(row)].load()
    }

    /// The number of rows.
    pub fn row_count(&self) -> u32 {
        self.blocks.last().map_or(0, |block| block.rows.end)
    }

    /// The number of columns.
    pub fn column_count(&self) -> u32 {
        self.columns
    }

    /// The number of entries.
    pub fn entry_count(&self) -> usize {
        self.blocks.iter().map(|block| block.entries).sum()
    }

    /// The ordered pairs of entries that share a row, each entry with itself too.
    pub fn pair_count(&self) -> u64 {
        self.blocks.iter().map(|block| block.squares).sum()
    }

    /// The whole matrix in memory, whatever the budget.
    pub fn load(&self) -> Result<Loaded<V>> {
        self.load_blocks(&self.blocks)
    }

    /// The blocks that hold these rows.
    pub fn load_rows(&self, rows: Range<u32>) -> Result<Loaded<V>> {
        let end = self.blocks.partition_point(|block| block.rows.start < rows.end);
        self.load_blocks(&self.blocks[self.block_of(rows.start).min(end)..end])
    }

    /// All the rows in order, in pieces that each bring about `bytes` from the disk.
    pub fn load_in_turn(&self, bytes: usize) -> impl Iterator<Item = Result<Loaded<V>>> {
        let mut rest = &self.blocks[..];
        std::iter::from_fn(move || {
            let mut read = 0;
            let fits = |block: &&StoredBlock<V>| {
                read +=
                    usize::from(block.block.is_on_disk()) * block.entries * size_of::<Entry<V>>();
                read <= bytes
            };
            let count = rest.iter().take_while(fits).count().max(1);
            rest.split_off(..count).map(|blocks| self.load_blocks(blocks))
        })
    }

    fn load_blocks(&self, blocks: &[StoredBlock<V>]) -> Result<Loaded<V>> {
        let rows =
            blocks.first().zip(blocks.last()).map_or(0..0, |(a, b)| a.rows.start..b.rows.end);
        let step_bits = (rows.len() / (4 * blocks.len()).max(1)).max(1).ilog2();
        let block_of = |row| blocks.partition_point(|block| block.rows.end <= row) as u32;
        Ok(Loaded {
            blocks: blocks
                .iter()
                .map(|block| Ok((block.rows.end, block.load()?)))
                .collect::<Result<_>>()?,
            signposts: rows.clone().step_by(1 << step_bits).map(block_of).collect(),
            step_bits,
            rows,
            columns: self.columns,
        })
    }
}

impl<V: Copy> From<&Self> for Matrix<V> {
    fn from(shared: &Self) -> Self {
        shared.clone()
    }
}

/// Rows of a matrix in memory, which can be read in any order.
#[derive(Clone, Debug)]
pub struct Loaded<V: Copy> {
    /// Each with the end of its rows.
    blocks: Vec<(u32, Arc<Block<V>>)>,
    /// The block of every `1 << step_bits`th row, which spares a search.
    signposts: Vec<u32>,
    step_bits: u32,
    rows: Range<u32>,
    columns: u32,
}

impl<V: Copy> Loaded<V> {
    /// One row.
    #[inline]
    pub fn row(&self, row: u32) -> &[Entry<V>] {
        let mut block =
            self.signposts[((row - self.rows.start) >> self.step_bits) as usize] as usize;
        while self.blocks[block].0 <= row {
            block += 1;
        }
        self.blocks[block].1.row(row)
    }

    /// The rows that are here.
    pub fn row_range(&self) -> Range<u32> {
        self.rows.clone()
    }

    /// The number of columns.
    pub fn column_count(&self) -> u32 {
        self.columns
    }
}
