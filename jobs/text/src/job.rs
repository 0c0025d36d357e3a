use std::cmp::Ordering;

use itemcf_engine::shuffle::{KeyOrder, Value, leading_bytes};

use crate::{Collector, Combiner, Field, Output, Record, Result, Values};

/// Compares two keys.
pub type SortOrder = fn(&[u8], &[u8]) -> Ordering;
/// Says whether two keys are of one group.
pub type SameGroup = fn(&[u8], &[u8]) -> bool;

/// A MapReduce job. Keys are bytes, like Hadoop's `Text`.
pub trait Job: Sync {
    /// What is emitted with each key: a number, a `String`, or a [`Storable`](crate::Storable) of
    /// the job's own. With no reducers it is written as it is.
    type Value: Value + Field;

    /// Folds the values that a map task emits for one key. It may run any number of times.
    const COMBINER: Option<Combiner<Self::Value>> = None;
    /// The order of keys within a part. By default, that of their bytes.
    const SORT_ORDER: Option<SortOrder> = None;
    /// Whether two keys go to one call of `reduce`. By default only equal ones do. The keys of a
    /// group must be next to each other in the sort order, and in the same part.
    const SAME_GROUP: Option<SameGroup> = None;

    /// Emits the pairs of one record.
    fn map<'a>(&self, record: Record<'a>, out: &mut Collector<'a, Self::Value>) -> Result<()>;

    /// Writes what one group becomes. Values come by key, and then in the order of the input.
    /// They are streamed, so a group may be larger than memory.
    fn reduce(&self, values: &mut impl Values<Self::Value>, out: &mut Output) -> Result<()>;

    /// Which of `parts` parts a key goes to. By default, the one that Hadoop gives it.
    fn partition(&self, key: &[u8], parts: usize) -> usize {
        itemcf_formats::hadoop_partition(key, parts)
    }
}

/// A job's orders, for so many parts.
pub(crate) struct Order<'j, J>(pub &'j J, pub usize);

impl<J: Job> KeyOrder for Order<'_, J> {
    #[inline]
    fn compare(&self, a: &[u8], b: &[u8]) -> Ordering {
        J::SORT_ORDER.map_or_else(|| a.cmp(b), |compare| compare(a, b))
    }

    #[inline]
    fn partition(&self, key: &[u8]) -> usize {
        if self.1 == 1 { 0 } else { self.0.partition(key, self.1) % self.1 }
    }

    #[inline]
    fn prefix(&self, key: &[u8]) -> u64 {
        J::SORT_ORDER.map_or_else(|| leading_bytes(key), |_| 0)
    }

    #[inline]
    fn same_group(&self, a: &[u8], b: &[u8]) -> bool {
        J::SAME_GROUP.is_some_and(|same_group| same_group(a, b))
    }
}
