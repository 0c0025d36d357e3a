//! Jobs that need no shuffle.

use std::sync::Mutex;

use crate::engine::lock;
use crate::{Block, Entry, Matrix, Plain, Result, Stage, Task};

/// A function of one keyed row. Any closure of the same shape is one.
pub trait Rows<In: Copy, Out: Copy>: Sync {
    /// Appends to `out` what row number `row` becomes. `out` may hold earlier rows.
    fn rewrite(&self, row: u32, entries: &[Entry<In>], out: &mut Vec<Entry<Out>>);
}

impl<In: Copy, Out: Copy, F> Rows<In, Out> for F
where
    F: Fn(u32, &[Entry<In>], &mut Vec<Entry<Out>>) + Sync,
{
    #[inline]
    fn rewrite(&self, row: u32, entries: &[Entry<In>], out: &mut Vec<Entry<Out>>) {
        self(row, entries, out);
    }
}

impl Stage<'_> {
    /// Rewrites every row. Blocks that nothing else shares are freed on the way.
    pub fn rows<In: Plain, Out: Plain>(
        &self,
        input: Matrix<In>,
        job: &impl Rows<In, Out>,
    ) -> Result<Matrix<Out>> {
        let columns = input.column_count();
        let blocks = self.tasks(input.into_blocks(), |block, _| {
            self.store_block(
                block.load()?.map_rows(|row, entries, out| job.rewrite(row, entries, out)),
            )
        })?;
        Ok(Matrix::new(blocks, columns))
    }

    /// Runs a job that only leaves entries out. A block that loses none is shared, not copied.
    pub fn thin_blocks<V: Plain>(
        &self,
        input: &Matrix<V>,
        thin: impl Fn(&Block<V>, &mut Task) -> Result<Block<V>> + Sync,
    ) -> Result<Matrix<V>> {
        let blocks = self.tasks(input.blocks(), |stored, task| {
            let block = stored.load()?;
            let thinned = thin(&block, task)?;
            if thinned.entries().len() == block.entries().len() {
                Ok(stored.clone())
            } else {
                self.store_block(thinned)
            }
        })?;
        Ok(Matrix::new(blocks, input.column_count()))
    }

    /// One value for each block.
    pub fn summarize_blocks<V: Plain, T: Send>(
        &self,
        input: &Matrix<V>,
        summarize: impl Fn(&Block<V>) -> T + Sync,
    ) -> Result<Vec<T>> {
        self.tasks(input.blocks(), |block, _| Ok(summarize(&*block.load()?)))
    }

    /// One value for each row.
    pub fn summarize_rows<V: Plain, T: Send>(
        &self,
        input: &Matrix<V>,
        summarize: impl Fn(u32, &[Entry<V>]) -> T + Sync,
    ) -> Result<Vec<T>> {
        let mut all = Vec::with_capacity(input.row_count() as usize);
        let of_block = |block: &Block<V>| {
            Vec::from_iter(block.rows().map(|(row, entries)| summarize(row, entries)))
        };
        let append = |summaries| {
            all.extend(summaries);
            Ok(())
        };
        self.stream_tasks(
            input.blocks(),
            || (),
            |(), block, _| Ok(of_block(&*block.load()?)),
            append,
        )?;
        Ok(all)
    }

    /// The number of entries in each column.
    pub fn count_columns<V: Plain>(&self, input: &Matrix<V>) -> Result<Vec<u32>> {
        let columns = input.column_count() as usize;
        let totals = Mutex::new(vec![0; columns]);
        // One task per worker, since each needs a counter for every column.
        let share = input.blocks().len().div_ceil(self.engine.threads()).max(1);
        self.tasks(input.blocks().chunks(share), |blocks, _| {
            let mut counts = vec![0; columns];
            for block in blocks {
                block
                    .load()?
                    .entries()
                    .iter()
                    .for_each(|entry| counts[entry.column() as usize] += 1);
            }
            lock(&totals).iter_mut().zip(counts).for_each(|(total, count)| *total += count);
            Ok(())
        })?;
        Ok(std::mem::take(&mut lock(&totals)))
    }
}
