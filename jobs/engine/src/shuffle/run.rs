//! A sorted run, in pages. Only distinct keys are compared; values get a counting sort.

use std::mem::take;

use super::{KeyOrder, MapOutput, Value};
use crate::archive::{Reader, Writer};
use crate::prefetch::prefetch;
use crate::{Result, Stage, Storable, Stored, Texts, storable_fields};

/// Consecutive keys of one partition. A key's values may go on in the next page.
#[derive(Default)]
pub(super) struct Page<V> {
    pub keys: Texts,
    /// Where each key's values end.
    ends: Vec<u32>,
    values: Vec<V>,
}

storable_fields!(<V: Storable> for (Page<V>) { keys, ends, values });

impl<V> Page<V> {
    /// A merge reads more pages at once than the processor can follow by itself.
    #[inline]
    pub fn prefetch_after(&self, key: usize) {
        self.keys.prefetch_after(key);
        prefetch(self.ends.as_ptr().wrapping_add(key + 16));
        prefetch(self.values(key).as_ptr_range().end.wrapping_byte_add(64));
    }

    #[inline]
    pub fn values(&self, key: usize) -> &[V] {
        let start = key.checked_sub(1).map_or(0, |before| self.ends[before]);
        &self.values[start as usize..self.ends[key] as usize]
    }
}

/// What stays in memory of a page.
#[derive(Clone)]
pub(super) struct PageHandle<V> {
    pub partition: usize,
    pub first_key: Box<[u8]>,
    pub records: usize,
    pub bytes: usize,
    pub page: Stored<Page<V>>,
}

/// Records in order of partition and then of key.
pub struct Run<V>(pub(super) Vec<PageHandle<V>>);

impl<V> Run<V> {
    pub(super) fn record_count(&self) -> usize {
        self.0.iter().map(|page| page.records).sum()
    }
}

impl<V: Value> Run<V> {
    /// Each partition that has records, and those as a run of their own.
    pub fn partitions(&self) -> impl Iterator<Item = (u32, Self)> {
        let pieces = self.0.chunk_by(|a, b| a.partition == b.partition);
        pieces.map(|pages| (pages[0].partition as u32, Self(pages.to_vec())))
    }

    /// Writes a run of one partition, for [`Stage::restore_run`].
    pub fn save(&self, out: &mut Writer) -> Result<()> {
        out.put(&Vec::from_iter(self.0.iter().map(|page| page.bytes)))?;
        self.0.iter().try_for_each(|page| out.put(&*page.page.load()?))
    }
}

pub(super) struct RunWriter<'s, V> {
    stage: &'s Stage<'s>,
    page_bytes: usize,
    partition: usize,
    page: Page<V>,
    bytes: usize,
    run: Run<V>,
}

impl<'s, V: Value> RunWriter<'s, V> {
    pub fn new(stage: &'s Stage<'s>) -> Self {
        Self {
            stage,
            page_bytes: stage.page_bytes(),
            partition: 0,
            page: Page::default(),
            bytes: 0,
            run: Run(Vec::new()),
        }
    }

    #[inline]
    pub fn push(
        &mut self,
        partition: usize,
        key: &[u8],
        mut values: impl ExactSizeIterator<Item = V>,
    ) -> Result<()> {
        while values.len() > 0 {
            if self.bytes >= self.page_bytes || partition != self.partition {
                self.end_page()?;
                self.partition = partition;
            }
            // Values that own memory go one at a time, since any of them may be large.
            let room = if std::mem::needs_drop::<V>() {
                0
            } else {
                (self.page_bytes - self.bytes) / size_of::<V>().max(1)
            };
            let before = self.page.values.len();
            self.page.values.extend(values.by_ref().take(room + 1));
            let added = &self.page.values[before..];
            self.bytes += key.len()
                + 12
                + size_of_val(added)
                + added.iter().map(V::heap_bytes).sum::<usize>();
            self.page.keys.push(key);
            self.page.ends.push(self.page.values.len() as u32);
        }
        Ok(())
    }

    /// Stores a copy that has no room to spare, and keeps the buffers.
    fn end_page(&mut self) -> Result<()> {
        let Page { keys, ends, values } = &mut self.page;
        if !values.is_empty() {
            let (first_key, records) = (keys.get(0).into(), values.len());
            let page = Page { keys: keys.clone(), ends: ends.clone(), values: values.split_off(0) };
            let page = self.stage.store(page)?;
            if page.is_on_disk() {
                self.stage.count("SPILLED_RECORDS", records as u64);
            }
            let (partition, bytes) = (self.partition, take(&mut self.bytes));
            self.run.0.push(PageHandle { partition, first_key, records, bytes, page });
            keys.clear();
            ends.clear();
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<Run<V>> {
        self.end_page()?;
        Ok(self.run)
    }
}

impl Stage<'_> {
    /// Reads a run back, as one of partition 0.
    pub fn restore_run<V: Value>(&self, input: &mut Reader) -> Result<Run<V>> {
        let pages = input.get::<Vec<usize>>()?.into_iter().map(|bytes| {
            let page: Page<V> = input.get()?;
            let (first_key, records) = (page.keys.get(0).into(), page.values.len());
            Ok(PageHandle { partition: 0, first_key, records, bytes, page: self.store(page)? })
        });
        pages.collect::<Result<_>>().map(Run)
    }

    /// Sorts what an emitter took, inside a task.
    pub fn sort<V: Value>(&self, output: MapOutput<V>, order: &impl KeyOrder) -> Result<Run<V>> {
        let MapOutput { keys, mut codes, mut values } = output;
        let (places, ranks) = sort_keys(&keys, order);

        let mut ends = vec![0u32; places.len()];
        for code in &mut codes {
            *code = ranks[*code as usize];
            ends[*code as usize] += 1;
        }
        let is_sorted = codes.is_sorted();
        // Each key's start, which moves up to its end as its values are placed.
        ends.iter_mut().fold(0, |start, count| {
            start + std::mem::replace(count, if is_sorted { start + *count } else { start })
        });
        if !is_sorted {
            let unsorted = std::mem::replace(&mut values, vec![V::default(); codes.len()]);
            for (rank, value) in codes.into_iter().zip(unsorted) {
                let cursor = &mut ends[rank as usize];
                values[*cursor as usize] = value;
                *cursor += 1;
            }
        }

        let (mut writer, mut start) = (RunWriter::new(self), 0);
        for (places, ends) in places.chunks(4096).zip(ends.chunks(4096)) {
            let keys = keys.pick(places.iter().map(|&place| place as u32));
            for ((key, &place), &end) in keys.iter().zip(places).zip(ends) {
                writer.push(
                    (place >> 96) as usize,
                    key,
                    values[start..end as usize].iter_mut().map(take),
                )?;
                start = end as usize;
            }
        }
        writer.finish()
    }
}

/// The distinct keys in order, each as its partition, prefix and code in one number, since plain
/// numbers sort fastest; and the rank of each code among them.
fn sort_keys(keys: &Texts, order: &impl KeyOrder) -> (Vec<u128>, Vec<u32>) {
    let place = |(key, code): (&[u8], u32)| {
        (order.partition(key) as u128) << 96
            | u128::from(order.prefix(key)) << 32
            | u128::from(code)
    };
    let mut places: Vec<u128> = keys.iter().zip(0..).map(place).collect();
    places.sort_unstable();
    let compare = |a: &u128, b: &u128| {
        order.compare(keys.get(*a as u32 as usize), keys.get(*b as u32 as usize))
    };
    let is_tied = |a: &u128, b: &u128| a >> 32 == b >> 32;
    places
        .chunk_by_mut(is_tied)
        .filter(|tied| tied.len() > 1)
        .for_each(|tied| tied.sort_unstable_by(compare));

    let (mut ranks, mut distinct) = (vec![0; keys.len()], 0);
    for at in 0..places.len() {
        let place = places[at];
        if distinct == 0
            || !(is_tied(&places[distinct - 1], &place)
                && compare(&places[distinct - 1], &place).is_eq())
        {
            places[distinct] = place;
            distinct += 1;
        }
        ranks[place as u32 as usize] = distinct as u32 - 1;
    }
    places.truncate(distinct);
    (places, ranks)
}
