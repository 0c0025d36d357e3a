//! A map task's output buffer. Each distinct key is stored once, and records refer to it by code.

use super::dictionary::{Dictionary, Probe};
use crate::{Counters, Error, Result, Texts};

/// Folds a value into the one kept so far. It must be associative.
pub type Combiner<V> = fn(&mut V, V);

/// Keys whose slots are fetched together.
const PROBES: usize = 64;

/// What a map task emitted, not yet sorted.
pub struct MapOutput<V> {
    pub(super) keys: Texts,
    /// The key of each value.
    pub(super) codes: Vec<u32>,
    pub(super) values: Vec<V>,
}

impl<V> MapOutput<V> {
    /// The distinct keys, in the order of their codes.
    pub fn keys(&self) -> &Texts {
        &self.keys
    }
}

/// Takes a map task's records.
pub struct Emitter<V> {
    dictionary: Dictionary,
    combiner: Option<Combiner<V>>,
    emitted: u64,
    codes: Vec<u32>,
    values: Vec<V>,
}

impl<V: Copy> Emitter<V> {
    /// An empty buffer. A mapper makes its own only to feed a second shuffle from the same pass.
    pub fn new(combiner: Option<Combiner<V>>) -> Self {
        Self {
            dictionary: Dictionary::new(),
            combiner,
            emitted: 0,
            codes: Vec::new(),
            values: Vec::new(),
        }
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
        let (mut probes, mut first) = ([Probe::default(); PROBES], 0);
        loop {
            let mut count = 0;
            for (probe, key) in probes.iter_mut().zip(&mut keys) {
                *probe = self.dictionary.probe(key);
                count += 1;
            }
            for (place, &probe) in (first..).zip(&probes[..count]) {
                let code = self.dictionary.code(probe);
                self.store(code, value(place, code));
            }
            if count < PROBES {
                return;
            }
            first += count;
        }
    }

    #[inline(always)]
    fn store(&mut self, code: u32, value: V) {
        self.emitted += 1;
        match (self.combiner, self.values.get_mut(code as usize)) {
            (Some(combine), Some(kept)) => combine(kept, value),
            _ => {
                self.codes.push(code);
                self.values.push(value);
            }
        }
    }

    /// Makes room for that many records in all, if nothing has been emitted yet.
    pub fn expect(&mut self, records: usize) {
        if self.emitted == 0 {
            self.codes.reserve_exact(records);
            self.values.reserve_exact(records);
        }
    }

    /// Closes the buffer.
    pub fn finish(self) -> Result<MapOutput<V>> {
        u32::try_from(self.values.len()).map_err(|_| Error::TooMany("records in one split"))?;
        Ok(MapOutput { keys: self.dictionary.keys, codes: self.codes, values: self.values })
    }

    pub(super) fn count(&self, counters: &mut Counters) {
        counters.add("MAP_OUTPUT_RECORDS", self.emitted);
        if self.combiner.is_some() {
            counters.add("COMBINE_INPUT_RECORDS", self.emitted);
            counters.add("COMBINE_OUTPUT_RECORDS", self.values.len() as u64);
        }
    }
}
