//! A map task's output, sorted. Only its distinct keys are compared; values get a counting sort.

use std::ops::Range;

use super::{KeyOrder, MapOutput, Partitioner};
use crate::Texts;

pub(super) struct Run<V> {
    pub keys: Texts,
    /// Key `k` has the values `offsets[k]..offsets[k + 1]`.
    offsets: Vec<u32>,
    values: Vec<V>,
}

impl<V: Copy> Run<V> {
    /// Sorts by partition, and then by key.
    pub fn sort(output: MapOutput<V>, order: &impl KeyOrder, partitioner: &Partitioner) -> Self {
        let MapOutput { keys: unsorted, mut codes, values } = output;
        let (keys, ranks) = sort_keys(&unsorted, order, partitioner);

        let mut offsets = vec![0; keys.len() + 1];
        for code in &mut codes {
            *code = ranks[*code as usize];
            offsets[*code as usize + 1] += 1;
        }
        for key in 0..keys.len() {
            offsets[key + 1] += offsets[key];
        }
        if codes.is_sorted() {
            return Self { keys, offsets, values };
        }
        let mut cursors = offsets.clone();
        let mut sorted = vec![values[0]; values.len()];
        for (rank, value) in codes.into_iter().zip(values) {
            let cursor = &mut cursors[rank as usize];
            sorted[*cursor as usize] = value;
            *cursor += 1;
        }
        Self { keys, offsets, values: sorted }
    }

    pub fn record_count(&self) -> usize {
        self.values.len()
    }

    /// The values of a range of keys.
    #[inline]
    pub fn values(&self, keys: Range<usize>) -> &[V] {
        &self.values[self.offsets[keys.start] as usize..self.offsets[keys.end] as usize]
    }

    /// The key of the record at `position`.
    pub fn key_of_record(&self, position: usize) -> &[u8] {
        self.keys.get(self.offsets.partition_point(|&offset| offset as usize <= position) - 1)
    }
}

/// The keys in order, equal ones merged, and the place of each code among them.
fn sort_keys(keys: &Texts, order: &impl KeyOrder, partitioner: &Partitioner) -> (Texts, Vec<u32>) {
    // Plain numbers sort fastest: the partition, the prefix, and the code.
    let place = |(key, code): (&[u8], u32)| {
        (partitioner.partition(key) as u128) << 96
            | u128::from(order.prefix(key)) << 32
            | u128::from(code)
    };
    let mut places: Vec<u128> = keys.iter().zip(0..).map(place).collect();
    places.sort_unstable();

    let key = |place: &u128| keys.get(*place as u32 as usize);
    let (mut sorted, mut ranks) = (Texts::with_room_for(keys), vec![0; keys.len()]);
    for tied in places.chunk_by_mut(|a, b| a >> 32 == b >> 32) {
        tied.sort_unstable_by(|a, b| order.compare(key(a), key(b)));
        for equal in tied.chunk_by(|a, b| order.compare(key(a), key(b)).is_eq()) {
            equal.iter().for_each(|place| ranks[*place as u32 as usize] = sorted.len() as u32);
            sorted.push(key(&equal[0]));
        }
    }
    (sorted, ranks)
}
