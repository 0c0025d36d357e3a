//! Moving a matrix's entries to other rows and columns.

use std::marker::PhantomData;

use super::{DenseEmitter, DenseShuffle, KeyRanges};
use crate::{Block, Entry, Matrix, Plain, Result, Stage, StoredBlock, Task, collect_into};

struct Rearrange<'r, V, F> {
    stage: &'r Stage<'r>,
    places: F,
    input: PhantomData<V>,
}

impl<V: Plain, W: Plain, I, F> DenseShuffle for Rearrange<'_, V, F>
where
    F: Fn(u32, Entry<V>) -> I + Sync,
    I: IntoIterator<Item = (u32, Entry<W>)>,
{
    type Input = V;
    type Value = W;
    type Output = StoredBlock<W>;

    fn map(&self, block: &Block<V>, out: &mut DenseEmitter<W>) {
        for_each_place(block, &self.places, |row, entry| out.emit(row, entry));
    }

    fn reduce(&self, rows: Block<W>, _: &mut Task) -> Result<StoredBlock<W>> {
        self.stage.store_block(rows)
    }
}

#[inline]
fn for_each_place<V: Copy, W: Copy, I: IntoIterator<Item = (u32, Entry<W>)>>(
    block: &Block<V>,
    places: impl Fn(u32, Entry<V>) -> I,
    mut visit: impl FnMut(u32, Entry<W>),
) {
    for (row, entries) in block.rows() {
        for &entry in entries {
            places(row, entry).into_iter().for_each(|(row, entry)| visit(row, entry));
        }
    }
}

impl Stage<'_> {
    /// A matrix of that shape, with each entry in the rows that `places` gives it. Entries that
    /// meet in a row keep their order.
    pub fn rearrange<V: Plain, W: Plain, I: IntoIterator<Item = (u32, Entry<W>)>>(
        &self,
        input: &Matrix<V>,
        (rows, columns): (u32, u32),
        places: impl Fn(u32, Entry<V>) -> I + Sync,
    ) -> Result<Matrix<W>> {
        let (mut lengths, mut blocks) = (vec![0; rows as usize], Vec::new());
        for block in input.blocks() {
            for_each_place(&*block.load()?, &places, |row, _| lengths[row as usize] += 1);
        }
        let ranges = KeyRanges::balanced(&lengths, self.block_records(input.entry_count()));
        let job = Rearrange { stage: self, places, input: PhantomData };
        self.dense_shuffle(&job, input, &ranges, collect_into(&mut blocks))?;
        Ok(Matrix::new(blocks, columns))
    }
}
