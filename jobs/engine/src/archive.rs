//! A stage's output as a stream of checksummed values, to keep it after the run.

use std::io::{self, Read, Write};

use xxhash_rust::xxh3::xxh3_64;

use crate::{Block, Error, Matrix, Plain, Result, Stage, Storable};

/// Writes values one after another.
pub struct Writer<'w>(pub &'w mut dyn Write);

impl Writer<'_> {
    /// Appends a value.
    pub fn put(&mut self, value: &impl Storable) -> Result<()> {
        let mut bytes = Vec::new();
        value.write(&mut bytes);
        let header = [bytes.len() as u64, xxh3_64(&bytes)].map(u64::to_le_bytes);
        self.0
            .write_all(header.as_flattened())
            .and_then(|()| self.0.write_all(&bytes))
            .map_err(Error::Archive)
    }

    /// Appends a matrix, a block at a time.
    pub fn put_matrix<V: Plain>(&mut self, matrix: &Matrix<V>) -> Result<()> {
        self.put(&(matrix.blocks().len(), matrix.column_count()))?;
        matrix.blocks().iter().try_for_each(|block| self.put(&*block.load()?))
    }
}

/// Reads values back in the order in which they were written.
pub struct Reader<'r>(pub &'r mut dyn Read);

impl Reader<'_> {
    /// The next value.
    pub fn get<T: Storable>(&mut self) -> Result<T> {
        let damaged = || Error::Archive(io::Error::other("it is cut short or damaged"));
        let (mut header, mut bytes) = ([[0; 8]; 2], Vec::new());
        self.0.read_exact(header.as_flattened_mut()).map_err(|_| damaged())?;
        let [length, checksum] = header.map(u64::from_le_bytes);
        self.0.take(length).read_to_end(&mut bytes).map_err(Error::Archive)?;
        (xxh3_64(&bytes) == checksum)
            .then(|| T::read(&mut &bytes[..]))
            .flatten()
            .ok_or_else(damaged)
    }

    /// The next matrix, stored as the stage's budget allows.
    pub fn get_matrix<V: Plain>(&mut self, stage: &Stage) -> Result<Matrix<V>> {
        let (blocks, columns): (usize, u32) = self.get()?;
        let blocks = (0..blocks).map(|_| stage.store_block(self.get::<Block<V>>()?));
        Ok(Matrix::new(blocks.collect::<Result<_>>()?, columns))
    }
}
