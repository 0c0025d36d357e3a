use std::cmp::Ordering;

/// The partitioner, the sort order and the grouping order of a shuffle's keys.
pub trait KeyOrder: Sync {
    /// The sort order. Keys that compare equal are one key.
    fn compare(&self, a: &[u8], b: &[u8]) -> Ordering;

    /// A key's partition. The keys of one group must have the same.
    fn partition(&self, _key: &[u8]) -> usize {
        0
    }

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
    #[inline]
    fn compare(&self, a: &[u8], b: &[u8]) -> Ordering {
        a.cmp(b)
    }

    #[inline]
    fn prefix(&self, key: &[u8]) -> u64 {
        leading_bytes(key)
    }
}

/// The first eight bytes of a key as a number: a [`KeyOrder::prefix`] for byte order.
#[inline]
pub fn leading_bytes(key: &[u8]) -> u64 {
    if let Some(leading) = key.first_chunk() {
        return u64::from_be_bytes(*leading);
    }
    // Overlapping loads, since a loop would branch on every length.
    let (length, shift) = (key.len(), |end: usize| 64 - 8 * end);
    match (key.first_chunk(), key.last_chunk()) {
        (Some(&first), Some(&last)) => {
            u64::from(u32::from_be_bytes(first)) << 32
                | u64::from(u32::from_be_bytes(last)) << shift(length)
        }
        _ if length == 0 => 0,
        _ => [0, length / 2, length - 1]
            .iter()
            .fold(0, |word, &at| word | u64::from(key[at]) << shift(at + 1)),
    }
}
