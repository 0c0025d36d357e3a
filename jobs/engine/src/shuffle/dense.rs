//! The shuffle for dense integer keys: scattered to ranges, then counted into place.

use std::ops::Range;

use crate::{Block, Entry, Result, Stage, Task};

/// The most keys in a range, so that a key's place in it fits 16 bits.
const WIDEST_RANGE: u32 = 1 << 16;

/// A shuffle whose keys are row numbers and whose values are entries.
pub trait DenseShuffle<Input>: Sync {
    /// The value of the entries that are shuffled.
    type Value: Copy + Default + Send;
    /// What one range of rows becomes.
    type Output: Send;

    /// Emits the entries of one input.
    fn map(&self, input: Input, out: &mut DenseEmitter<Self::Value>);

    /// Reduces one range of rows.
    fn reduce(&self, rows: Block<Self::Value>, task: &mut Task) -> Self::Output;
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

    /// The ranges, in order.
    pub fn iter(&self) -> std::slice::Iter<'_, Range<u32>> {
        self.ranges.iter()
    }

    fn new(ranges: Vec<Range<u32>>) -> Self {
        let range_of_key = (0..).zip(&ranges).flat_map(|(n, keys)| keys.clone().map(move |_| n));
        Self { range_of_key: range_of_key.collect(), ranges }
    }
}

/// An entry on its way to a row, which is given by its place in the range.
#[derive(Clone, Copy)]
#[repr(C, packed)]
struct Record<V: Copy> {
    row: u16,
    entry: Entry<V>,
}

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

    /// Sends each entry of a block to the row of its column, with its own row as the column.
    pub fn emit_transposed(&mut self, block: &Block<V>) {
        for (row, entries) in block.rows() {
            entries.iter().for_each(|e| self.emit(e.column(), Entry::new(row, e.value())));
        }
    }
}

impl Stage<'_> {
    /// Runs one map task per input, and one reduce task per range.
    pub fn dense_shuffle<I: Send, J: DenseShuffle<I>>(
        &self,
        job: &J,
        inputs: impl IntoIterator<Item = I, IntoIter: Send>,
        ranges: &KeyRanges,
    ) -> Result<Vec<J::Output>> {
        let mut partitions: Vec<_> = ranges.ranges.iter().map(|keys| (keys, Vec::new())).collect();
        self.stream_tasks(
            inputs,
            || DenseEmitter { ranges, buckets: vec![Vec::new(); ranges.ranges.len()] },
            |emitter, input, task| {
                job.map(input, emitter);
                let segments: Vec<_> = emitter.buckets.iter().map(|b| b.to_vec()).collect();
                emitter.buckets.iter_mut().for_each(Vec::clear);
                let emitted: usize = segments.iter().map(Vec::len).sum();
                task.counters.add("MAP_OUTPUT_RECORDS", emitted as u64);
                Ok(segments)
            },
            |segments| {
                let filled = partitions.iter_mut().zip(segments).filter(|(_, s)| !s.is_empty());
                filled.for_each(|((_, received), segment)| received.push(segment));
                Ok(())
            },
        )?;
        self.tasks(partitions, |(keys, segments), task| {
            let rows = counting_sort(keys, segments);
            task.counters.add("REDUCE_INPUT_RECORDS", rows.entries().len() as u64);
            Ok(job.reduce(rows, task))
        })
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
