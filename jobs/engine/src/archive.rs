//! Values as a stream of checksummed sections, to keep them after the run.
//!
//! Each checksum is the seed of the next, so sections cannot be dropped, swapped, or taken from
//! another stream. Model files are archives: a change here needs a new version of their format.

use std::io::{self, Read, Write};
use std::ops::Range;

use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::{Block, Error, Matrix, Plain, Result, Stage, Storable};

/// A block ends once its entries and rows come to this many, which the smallest task has room for.
const BLOCK_RECORDS: usize = 1 << 16;

const _: () = assert!(
    cfg!(all(target_endian = "little", target_pointer_width = "64")),
    "archives hold numbers as a 64-bit little-endian machine does"
);

/// Writes values one after another.
pub struct Writer<'w> {
    out: &'w mut dyn Write,
    bytes: Vec<u8>,
    checksum: u64,
}

impl<'w> Writer<'w> {
    /// Starts a stream.
    pub fn new(out: &'w mut dyn Write) -> Self {
        Self { out, bytes: Vec::new(), checksum: 0 }
    }

    /// Appends a value.
    pub fn put(&mut self, value: &impl Storable) -> Result<()> {
        self.bytes.clear();
        value.write(&mut self.bytes);
        self.checksum = xxh3_64_with_seed(&self.bytes, self.checksum);
        let header = [self.bytes.len() as u64, self.checksum].map(u64::to_le_bytes);
        self.out
            .write_all(header.as_flattened())
            .and_then(|()| self.out.write_all(&self.bytes))
            .map_err(Error::Archive)
    }

    /// Appends a matrix, and gives the rows of each block that it wrote. Blocks are cut anew, so
    /// that the bytes depend on neither the threads nor the budget.
    pub fn put_matrix<V: Plain>(&mut self, matrix: &Matrix<V>) -> Result<Vec<Range<u32>>> {
        self.put_rows(matrix, 0..matrix.row_count())
    }

    /// The same for some of its rows, which are numbered from 0.
    pub fn put_rows<V: Plain>(
        &mut self,
        matrix: &Matrix<V>,
        rows: Range<u32>,
    ) -> Result<Vec<Range<u32>>> {
        self.put(&(rows.len() as u32, matrix.column_count()))?;
        let (mut even, mut written) = (Block::new(0, BLOCK_RECORDS), Vec::new());
        let blocks = matrix.blocks()[matrix.block_of(rows.start)..].iter();
        for block in blocks.take_while(|block| block.row_range().start < rows.end) {
            for (row, entries) in block.load()?.rows().filter(|(row, _)| rows.contains(row)) {
                even.push_row(|out| out.extend_from_slice(entries));
                let records = even.entries().len() + even.row_range().len();
                if records >= BLOCK_RECORDS || row + 1 == rows.end {
                    self.put(&even)?;
                    written.push(even.row_range());
                    even.restart();
                }
            }
        }
        Ok(written)
    }
}

/// Reads values back in the order in which they were written.
pub struct Reader<'r> {
    input: &'r mut dyn Read,
    bytes: Vec<u8>,
    checksum: u64,
}

impl<'r> Reader<'r> {
    /// Starts at the beginning of a stream.
    pub fn new(input: &'r mut dyn Read) -> Self {
        Self { input, bytes: Vec::new(), checksum: 0 }
    }

    /// The next value.
    pub fn get<T: Storable>(&mut self) -> Result<T> {
        self.get_if(|_| true)
    }

    /// The next value, which counts as damaged unless it is sound. Anyone can compute a checksum,
    /// so whatever is later used as an index must be checked here.
    pub fn get_if<T: Storable>(&mut self, is_sound: impl FnOnce(&T) -> bool) -> Result<T> {
        self.fill(16)?;
        let (length, checksum) = Storable::read(&mut &self.bytes[..]).ok_or_else(damaged)?;
        self.fill(length)?;
        if (self.bytes.len() as u64, xxh3_64_with_seed(&self.bytes, self.checksum))
            != (length, checksum)
        {
            return Err(damaged());
        }
        self.checksum = checksum;
        T::read(&mut &self.bytes[..]).filter(is_sound).ok_or_else(damaged)
    }

    /// The next matrix, stored as the stage's budget allows.
    pub fn get_matrix<V: Plain>(&mut self, stage: &Stage) -> Result<Matrix<V>> {
        let mut matrix = Matrix::new(Vec::new(), 0);
        self.append_matrix(stage, &mut matrix).map(|()| matrix)
    }

    /// Puts the next matrix below `matrix`, which takes its number of columns.
    pub fn append_matrix<V: Plain>(&mut self, stage: &Stage, matrix: &mut Matrix<V>) -> Result<()> {
        let ((rows, columns), above, mut next_row) = (self.get()?, matrix.row_count(), 0);
        above.checked_add(rows).ok_or(Error::TooMany("rows"))?;
        let mut blocks = std::mem::replace(matrix, Matrix::new(Vec::new(), 0)).into_blocks();
        while next_row < rows {
            stage.engine().cancel().check()?;
            let block = self.get_if(|block: &Block<V>| block.is_sound(next_row..rows, columns))?;
            let first_row = above + std::mem::replace(&mut next_row, block.row_range().end);
            blocks.push(stage.store_block(block.numbered_from(first_row))?);
        }
        *matrix = Matrix::new(blocks, columns);
        Ok(())
    }

    /// Checks that nothing follows, and gives the checksum of the whole stream.
    pub fn finish(mut self) -> Result<u64> {
        self.fill(1)?;
        self.bytes.is_empty().then_some(self.checksum).ok_or_else(damaged)
    }

    /// The buffer grows only as bytes arrive, so a false length costs nothing.
    fn fill(&mut self, length: u64) -> Result<()> {
        self.bytes.clear();
        self.input.take(length).read_to_end(&mut self.bytes).map(drop).map_err(Error::Archive)
    }
}

/// The error for a stream that is not as it was written.
pub fn damaged() -> Error {
    Error::Archive(io::Error::new(io::ErrorKind::InvalidData, "it is cut short or damaged"))
}
