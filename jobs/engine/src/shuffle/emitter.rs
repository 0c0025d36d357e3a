//! A map task's output buffer. Each distinct key is stored once, and records refer to it by code.

use super::Value;
use std::mem::take;

use super::dictionary::{Dictionary, NO_PROBES};
use crate::prefetch::prefetch;
use crate::{Counters, Stage, Storable, Texts, storable_fields};

/// Folds a value into the one kept so far. It must be associative.
pub type Combiner<V> = fn(&mut V, V);

/// What an emitter took, not yet sorted.
#[derive(Clone)]
pub struct MapOutput<V> {
    pub(super) keys: Texts,
    /// The key of each value.
    pub(super) codes: Vec<u32>,
    pub(super) values: Vec<V>,
}

storable_fields!(<V: Storable> for (MapOutput<V>) { keys, codes, values });

impl<V> MapOutput<V> {
    /// The distinct keys, in the order of their codes.
    pub fn keys(&self) -> &Texts {
        &self.keys
    }

    /// The keys of about so many records, evenly spread.
    pub fn sample_keys(&self, records: usize) -> Texts {
        self.keys
            .pick(self.codes.iter().copied().step_by(self.codes.len().div_ceil(records).max(1)))
    }

    /// The values, in the order emitted.
    pub fn values(&self) -> &[V] {
        &self.values
    }

    /// The values, to change before they are sorted.
    pub fn values_mut(&mut self) -> &mut [V] {
        &mut self.values
    }
}

/// Takes a map task's records.
pub struct Emitter<V> {
    dictionary: Dictionary,
    combiner: Option<Combiner<V>>,
    emitted: u64,
    codes: Vec<u32>,
    values: Vec<V>,
    /// The memory that the values own, and the most that everything may take.
    heap_bytes: usize,
    limit: usize,
}

impl Stage<'_> {
    /// An empty buffer for a task. Sorting it takes twice its size again.
    pub fn emitter<V: Value>(&self, combiner: Option<Combiner<V>>) -> Emitter<V> {
        Emitter::new(combiner, self.task_bytes() / 3)
    }
}

impl<V: Value> Emitter<V> {
    const RECORD_BYTES: usize = size_of::<u32>() + size_of::<V>();

    fn new(combiner: Option<Combiner<V>>, limit: usize) -> Self {
        let (codes, values) = Default::default();
        Self {
            dictionary: Dictionary::new(),
            combiner,
            emitted: 0,
            codes,
            values,
            heap_bytes: 0,
            limit,
        }
    }

    /// The memory that it takes.
    #[inline]
    fn bytes(&self) -> usize {
        self.dictionary.bytes() + self.values.len() * Self::RECORD_BYTES + self.heap_bytes
    }

    /// Whether it has used up its share of a task's memory.
    #[inline]
    pub fn is_full(&self) -> bool {
        self.bytes() >= self.limit
    }

    /// Emits a record.
    #[inline]
    pub fn emit(&mut self, key: &[u8], value: V) {
        let code = self.dictionary.code(self.dictionary.probe(key));
        self.store(code, value);
    }

    /// Emits a record for each key, which is faster than one at a time. `value` gets the key's
    /// place among `keys`, and its code: codes count a task's distinct keys from 0.
    #[inline]
    pub fn emit_all<'k>(
        &mut self,
        mut keys: impl Iterator<Item = &'k [u8]>,
        mut value: impl FnMut(usize, u32) -> V,
    ) {
        let (mut places, mut room) = (0.., NO_PROBES);
        while let probes @ [_, ..] = self.dictionary.probe_some(&mut keys, &mut room) {
            let mut codes = [0; NO_PROBES.len()];
            for (&probe, code) in probes.iter().zip(&mut codes) {
                *code = self.dictionary.code(probe);
                if self.combiner.is_some() {
                    prefetch(self.values.as_ptr().wrapping_add(*code as usize));
                }
            }
            for (&code, place) in codes[..probes.len()].iter().zip(&mut places) {
                self.store(code, value(place, code));
            }
        }
    }

    #[inline(always)]
    fn store(&mut self, code: u32, value: V) {
        self.emitted += 1;
        match (self.combiner, self.values.get_mut(code as usize)) {
            (Some(combine), Some(kept)) => {
                self.heap_bytes -= kept.heap_bytes();
                combine(kept, value);
                self.heap_bytes += kept.heap_bytes();
            }
            _ => {
                self.heap_bytes += value.heap_bytes();
                self.codes.push(code);
                self.values.push(value);
            }
        }
    }

    /// Makes room for that many records in all, if nothing has been emitted yet.
    pub fn expect(&mut self, records: usize) {
        if self.emitted == 0 {
            let records = records.min(self.limit / Self::RECORD_BYTES + (1 << 14));
            self.codes.reserve_exact(records);
            self.values.reserve_exact(records);
        }
    }

    /// Empties the buffer, and counts what went through it.
    pub fn take(&mut self, counters: &mut Counters) -> MapOutput<V> {
        // A full buffer is likely to fill again.
        let (is_full, emitted) = (self.is_full(), take(&mut self.emitted));
        let keys = self.dictionary.restart(if is_full { self.limit / 4 * 3 } else { 0 });
        let (codes, values) = (take(&mut self.codes), take(&mut self.values));
        self.heap_bytes = 0;
        if is_full && self.combiner.is_some() {
            self.expect(values.len() * 9 / 8);
        }
        counters.add("MAP_OUTPUT_RECORDS", emitted);
        if self.combiner.is_some() {
            counters.add("COMBINE_INPUT_RECORDS", emitted);
            counters.add("COMBINE_OUTPUT_RECORDS", values.len() as u64);
        }
        MapOutput { keys, codes, values }
    }
}
