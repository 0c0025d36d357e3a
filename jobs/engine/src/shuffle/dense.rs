//! The shuffle for dense integer keys: scattered to ranges, then counted into place.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};

use crate::{Block, Entry, Matrix, Plain, Result, Stage, Stored, Task, storable_as_bytes};

/// The most keys in a range, so that a key's place in it fits 16 bits.
const WIDEST_RANGE: u32 = 1 << 16;

/// A shuffle whose keys are row numbers and whose values are entries.
pub trait DenseShuffle: Sync {
    /// The value of the input's entries.
    type Input: Plain;
    /// The value of the entries that are shuffled.
    type Value: Plain;
    /// What one range of rows becomes.
    type Output: Send;

    /// Emits what one block of the input becomes.
    fn map(&self, block: &Block<Self::Input>, out: &mut DenseEmitter<Self::Value>);

    /// Reduces one range of rows.
    fn reduce(&self, rows: Block<Self::Value>, task: &mut Task) -> Result<Self::Output>;
}

/// Consecutive ranges of keys that cover `0..keys`: the partitions of a [`DenseShuffle`].
pub struct KeyRanges {
    ranges: Vec<Range<u32>>,
    range_of_key: Vec<u32>,
}

impl KeyRanges {
    /// Ranges of about `block_records` records each, given how many each key will get.
    pub fn balanced(records_per_key: &[u32], block_records: usize) -> Self {
        let mut ranges: Vec<Range<u32>> = Vec::new();
        let mut records = 0;
        for (key, &count) in (0..).zip(records_per_key) {
            match ranges.last_mut() {
                Some(last) if records < block_records && key - last.start < WIDEST_RANGE => {
                    last.end += 1;
                }
                _ => {
                    ranges.push(key..key + 1);
                    records = 0;
                }
            }
            records += count as usize;
        }
        Self::new(ranges)
    }

    fn new(ranges: Vec<Range<u32>>) -> Self {
        let range_of_key = (0..).zip(&ranges).flat_map(|(n, keys)| keys.clone().map(move |_| n));
        Self { range_of_key: range_of_key.collect(), ranges }
    }
}

/// An entry on its way to a row, which is given by its place in the range.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed)]
struct Record<V>
where
    V: Copy,
{
    row: u16,
    entry: Entry<V>,
}

storable_as_bytes!(<V: Plain> for (Record<V>));

/// Takes a dense map task's records.
pub struct DenseEmitter<'k, V: Copy> {
    ranges: &'k KeyRanges,
    buckets: Vec<Vec<Record<V>>>,
}

impl<V: Copy> DenseEmitter<'_, V> {
    /// Sends an entry to a row.
    #[inline]
    pub fn emit(&mut self, row: u32, entry: Entry<V>) {
        let range = self.ranges.range_of_key[row as usize] as usize;
        let row = (row - self.ranges.ranges[range].start) as u16;
        self.buckets[range].push(Record { row, entry });
    }
}

/// The records that have reached a range, in order.
struct Inbox<V: Copy> {
    stored: Vec<Stored<Vec<Record<V>>>>,
    /// They wait here until they make a page.
    pending: Vec<Record<V>>,
}

impl<V: Plain> Inbox<V> {
    fn receive(
        &mut self,
        stage: &Stage,
        segment: Vec<Record<V>>,
        page_records: usize,
    ) -> Result<()> {
        let mut rest = &segment[..];
        while !rest.is_empty() {
            let room = page_records - self.pending.len();
            self.pending.reserve_exact(room);
            self.pending
                .extend_from_slice(rest.split_off(..room.min(rest.len())).unwrap_or_default());
            if self.pending.len() == page_records {
                self.stored.push(stage.store(std::mem::take(&mut self.pending))?);
            }
        }
        Ok(())
    }
}

impl Stage<'_> {
    /// Runs one map task per block, and one reduce task per range. `deliver` gets their outputs in order.
    /// Blocks that nothing else shares are freed on the way.
    pub fn dense_shuffle<J: DenseShuffle>(
        &self,
        job: &J,
        input: impl Into<Matrix<J::Input>>,
        ranges: &KeyRanges,
        deliver: impl FnMut(J::Output) -> Result<()> + Send,
    ) -> Result<()> {
        let (input, count) = (input.into(), ranges.ranges.len().max(1));
        // Pages are as large as they can be, so that the rows made of them can reuse their memory.
        let page_records = (self.task_bytes() / 2 / count).max(self.page_bytes() / 16)
            / size_of::<Record<J::Value>>();
        let page_records = page_records.min(input.entry_count() / count / 4 + 16).max(1);
        let mut inboxes: Vec<_> =
            (0..count).map(|_| Inbox { stored: Vec::new(), pending: Vec::new() }).collect();
        self.stream_tasks(
            input.into_blocks(),
            || DenseEmitter { ranges, buckets: vec![Vec::new(); count] },
            |emitter, block, task| {
                job.map(&*block.load()?, emitter);
                let segments: Vec<_> =
                    emitter.buckets.iter().map(|bucket| bucket.to_vec()).collect();
                for bucket in &mut emitter.buckets {
                    task.counters.add("MAP_OUTPUT_RECORDS", bucket.len() as u64);
                    // Which buckets are the full ones may change from block to block.
                    bucket.shrink_to(2 * bucket.len());
                    bucket.clear();
                }
                Ok(segments)
            },
            |segments| {
                inboxes
                    .iter_mut()
                    .zip(segments)
                    .try_for_each(|(inbox, segment)| inbox.receive(self, segment, page_records))
            },
        )?;
        let reduce = |keys, Inbox { stored, pending }, task: &mut Task| {
            let segments =
                stored.into_iter().map(Stored::take).chain([Ok(pending)]).collect::<Result<_>>()?;
            let rows = counting_sort(keys, segments);
            task.counters.add("REDUCE_INPUT_RECORDS", rows.entries().len() as u64);
            job.reduce(rows, task)
        };
        self.stream_tasks(
            ranges.ranges.iter().zip(inboxes),
            || (),
            |(), (keys, inbox), task| reduce(keys, inbox, task),
            deliver,
        )
    }
}

fn counting_sort<V: Copy + Default>(keys: &Range<u32>, segments: Vec<Vec<Record<V>>>) -> Block<V> {
    let mut offsets = vec![0; keys.len() + 1];
    for segment in &segments {
        segment.iter().for_each(|record| offsets[usize::from(record.row) + 1] += 1);
    }
    for row in 0..keys.len() {
        offsets[row + 1] += offsets[row];
    }
    let mut cursors = offsets.clone();
    let mut entries = vec![Entry::default(); offsets[keys.len()]];
    for segment in segments {
        for record in segment {
            let cursor = &mut cursors[usize::from(record.row)];
            entries[*cursor] = record.entry;
            *cursor += 1;
        }
    }
    Block::from_parts(keys.start, offsets, entries)
}
