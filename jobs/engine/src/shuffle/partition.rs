use std::ops::Range;

use super::{KeyOrder, run::Run};

/// Keys sampled from the runs for each range that is wanted.
const SAMPLES_PER_RANGE: usize = 32;

/// Which keys go to the same reduce task.
pub enum Partitioner<'j> {
    /// Ranges of the sort order, each about a block of records, so the whole output is sorted.
    Ranges,
    /// That many partitions, and a function that gives each key's.
    Function(usize, &'j (dyn Fn(&[u8]) -> usize + Sync)),
}

impl Partitioner<'_> {
    /// What runs are sorted by before their keys. Ranges need nothing.
    pub(super) fn partition(&self, key: &[u8]) -> usize {
        match self {
            Self::Ranges => 0,
            Self::Function(count, partition) => partition(key) % count,
        }
    }

    /// For each partition, its keys in each run.
    pub(super) fn cut<V: Copy>(
        &self,
        runs: &[Run<V>],
        order: &impl KeyOrder,
        block_records: usize,
    ) -> Vec<Vec<Range<usize>>> {
        let in_each_run = |is_before: &dyn Fn(&[u8]) -> bool| -> Vec<usize> {
            runs.iter().map(|run| run.keys.partition_point(is_before)).collect()
        };
        let mut bounds = vec![in_each_run(&|_| false)];
        match self {
            Self::Ranges => {
                bounds.extend(range_starts(runs, order, block_records).iter().map(|first| {
                    in_each_run(&|key| {
                        order.compare(key, first).is_lt() && !order.same_group(key, first)
                    })
                }))
            }
            Self::Function(count, _) => {
                bounds.extend((1..*count).map(|n| in_each_run(&|key| self.partition(key) < n)));
            }
        }
        bounds.push(in_each_run(&|_| true));
        let between =
            |pair: &[Vec<usize>]| pair[0].iter().zip(&pair[1]).map(|(&a, &b)| a..b).collect();
        bounds.windows(2).map(between).collect()
    }
}

/// The first key of every range but the first.
fn range_starts<'r, V: Copy>(
    runs: &'r [Run<V>],
    order: &impl KeyOrder,
    block_records: usize,
) -> Vec<&'r [u8]> {
    let stride = block_records.div_ceil(SAMPLES_PER_RANGE);
    let sample = |run: &'r Run<V>| {
        (stride / 2..run.record_count()).step_by(stride).map(|record| run.key_of_record(record))
    };
    let mut samples: Vec<&[u8]> = runs.iter().flat_map(sample).collect();
    samples.sort_by(|a, b| order.compare(a, b));
    let mut starts: Vec<_> = samples.into_iter().step_by(block_records / stride).skip(1).collect();
    starts.dedup();
    starts
}
