use std::cmp::Ordering;

/// The sort order and the grouping order of a shuffle's keys.
pub trait KeyOrder: Sync {
    /// The sort order. Keys that compare equal are one key.
    fn compare(&self, a: &[u8], b: &[u8]) -> Ordering;

    /// A number that settles most comparisons cheaply: a smaller one must mean an earlier key.
    fn prefix(&self, _key: &[u8]) -> u64 {
        0
    }

    /// Whether two different keys, next to each other in the sort order, are reduced together.
    /// This is how a secondary sort is done, with a partitioner that keeps such keys together.
    fn same_group(&self, _a: &[u8], _b: &[u8]) -> bool {
        false
    }
}

/// Keys in the order of their bytes, one group each.
#[derive(Clone, Copy, Debug)]
pub struct ByteOrder;

impl KeyOrder for ByteOrder {
    fn compare(&self, a: &[u8], b: &[u8]) -> Ordering {
        a.cmp(b)
    }

    fn prefix(&self, key: &[u8]) -> u64 {
        leading_bytes(key)
    }
}

/// The first eight bytes of a key as a number: a [`KeyOrder::prefix`] for byte order.
#[inline]
pub fn leading_bytes(key: &[u8]) -> u64 {
    match key.first_chunk() {
        Some(leading) => u64::from_be_bytes(*leading),
        None => key.iter().zip((0..8).rev()).map(|(&byte, at)| u64::from(byte) << (8 * at)).sum(),
    }
}
