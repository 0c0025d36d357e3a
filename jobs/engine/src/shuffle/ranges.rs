//! Cutting each partition into ranges of keys, so that even one partition is reduced in parallel.

use super::run::{Page, PageHandle};
use super::{KeyOrder, Run};
use crate::Stored;

/// One reduce task. It covers the groups from that of `first` up to that of `next`.
pub(super) struct KeyRange<V> {
    pub partition: usize,
    pub first: Option<Box<[u8]>>,
    pub next: Option<Box<[u8]>>,
    /// For each run, the pages that may hold such groups.
    pub pages: Vec<Vec<Stored<Page<V>>>>,
    /// A bound on its records.
    pub records: usize,
}

/// Whether a key's group comes before that of `bound`.
pub(super) fn is_before(order: &impl KeyOrder, key: &[u8], bound: &[u8]) -> bool {
    order.compare(key, bound).is_lt() && !order.same_group(key, bound)
}

/// Ranges of about that many records or bytes. The pages' first keys serve as a sample.
pub(super) fn cut<V>(
    runs: Vec<Run<V>>,
    order: &impl KeyOrder,
    most_records: usize,
    most_bytes: usize,
) -> Vec<KeyRange<V>> {
    let mut pages: Vec<&PageHandle<V>> = runs.iter().flat_map(|run| &run.0).collect();
    pages.sort_by(|a, b| {
        a.partition.cmp(&b.partition).then_with(|| order.compare(&a.first_key, &b.first_key))
    });

    let mut ranges = Vec::new();
    for pages in pages.chunk_by(|a, b| a.partition == b.partition) {
        let (mut first, mut records, mut bytes) = (None, 0, 0);
        for page in pages {
            let is_new_group =
                || first.is_none_or(|first| is_before(order, first, &page.first_key));
            if (records >= most_records || bytes >= most_bytes) && is_new_group() {
                ranges.push(range(&runs, order, page.partition, first, Some(&page.first_key)));
                (first, records, bytes) = (Some(&*page.first_key), 0, 0);
            }
            (records, bytes) = (records + page.records, bytes + page.bytes);
        }
        ranges.push(range(&runs, order, pages[0].partition, first, None));
    }
    ranges
}

fn range<V>(
    runs: &[Run<V>],
    order: &impl KeyOrder,
    partition: usize,
    first: Option<&[u8]>,
    next: Option<&[u8]>,
) -> KeyRange<V> {
    let mut records = 0;
    let pages_of = |Run(pages): &Run<V>| {
        let pages = &pages[pages.partition_point(|page| page.partition < partition)..];
        let pages = &pages[..pages.partition_point(|page| page.partition == partition)];
        let starting_before =
            |bound| pages.partition_point(|page| is_before(order, &page.first_key, bound));
        let pages = &pages[first.map_or(0, starting_before).saturating_sub(1)
            ..next.map_or(pages.len(), starting_before)];
        records += pages.iter().map(|page| page.records).sum::<usize>();
        pages.iter().map(|page| page.page.clone()).collect()
    };
    let pages = runs.iter().map(pages_of).filter(|pages: &Vec<_>| !pages.is_empty()).collect();
    KeyRange { partition, first: first.map(Box::from), next: next.map(Box::from), pages, records }
}
