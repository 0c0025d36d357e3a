//! One partition's keys, merged from all the runs.

use std::ops::Range;

use super::{KeyOrder, run::Run};
use crate::Counters;

/// The values that one map task emitted for one key.
#[derive(Clone, Copy, Debug)]
pub struct Part<'r, V> {
    /// The map task.
    pub task: usize,
    /// The key.
    pub key: &'r [u8],
    /// The values, in the order emitted.
    pub values: &'r [V],
}

/// Keys that are reduced together: usually just one.
#[derive(Clone, Copy, Debug)]
pub struct Group<'g, V>(&'g [Part<'g, V>]);

impl<'g, V> Group<'g, V> {
    /// The first key.
    pub fn key(&self) -> &'g [u8] {
        self.0[0].key
    }

    /// The parts, by key and then by map task.
    pub fn parts(&self) -> &'g [Part<'g, V>] {
        self.0
    }

    /// The values of all the parts.
    pub fn values(&self) -> impl Iterator<Item = &'g V> + use<'g, V> {
        self.0.iter().flat_map(|part| part.values)
    }
}

/// The groups of one partition.
pub struct Groups<'r, V> {
    parts: Vec<Part<'r, V>>,
    /// Group `g` is `parts[offsets[g]..offsets[g + 1]]`.
    offsets: Vec<usize>,
    records: usize,
}

impl<'r, V: Copy> Groups<'r, V> {
    pub(super) fn merge(
        runs: &'r [Run<V>],
        key_ranges: &[Range<usize>],
        order: &impl KeyOrder,
        counters: &mut Counters,
    ) -> Self {
        let mut places = Vec::with_capacity(key_ranges.iter().map(Range::len).sum());
        let mut records = 0;
        for (task, (run, keys)) in runs.iter().zip(key_ranges).enumerate() {
            records += run.values(keys.clone()).len();
            let place = |key| (order.prefix(run.keys.get(key)), task as u32, key as u32);
            places.extend(keys.clone().map(place));
        }
        let key = |&(_, task, key): &(u64, u32, u32)| runs[task as usize].keys.get(key as usize);
        let compare = |a: &(u64, u32, u32), b: &(u64, u32, u32)| {
            a.0.cmp(&b.0).then_with(|| order.compare(key(a), key(b)))
        };
        // A stable sort finds the runs and merges them, keeping equal keys in task order.
        places.sort_by(compare);

        let mut offsets = vec![0];
        for group in
            places.chunk_by(|a, b| compare(a, b).is_eq() || order.same_group(key(a), key(b)))
        {
            offsets.push(offsets[offsets.len() - 1] + group.len());
        }
        let part = |place: &(u64, u32, u32)| {
            let (task, index) = (place.1 as usize, place.2 as usize);
            Part { task, key: key(place), values: runs[task].values(index..index + 1) }
        };
        counters.add("REDUCE_INPUT_GROUPS", offsets.len() as u64 - 1);
        counters.add("REDUCE_INPUT_RECORDS", records as u64);
        Self { parts: places.iter().map(part).collect(), offsets, records }
    }

    /// The groups, in order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Group<'_, V>> {
        self.offsets.windows(2).map(|bounds| Group(&self.parts[bounds[0]..bounds[1]]))
    }

    /// The number of values in all the groups.
    pub fn record_count(&self) -> usize {
        self.records
    }
}
