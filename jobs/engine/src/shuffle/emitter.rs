//! A map task's output buffer. Each distinct key is stored once, and records refer to it by code.

use std::hash::BuildHasher;

use hashbrown::HashTable;

use crate::{Counters, Error, Result, Texts};

/// Folds a value into the one kept so far. It must be associative.
pub type Combiner<V> = fn(&mut V, V);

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
    slots: HashTable<Slot>,
    /// Seeded at random, so that no input can be built to collide.
    hasher: foldhash::fast::RandomState,
    combiner: Option<Combiner<V>>,
    emitted: u64,
    output: MapOutput<V>,
}

/// A key of up to eight bytes is its own `word`, so finding it never reads the stored keys.
#[derive(Clone, Copy)]
struct Slot {
    word: u64,
    length: u32,
    code: u32,
}

impl<V: Copy> Emitter<V> {
    /// An empty buffer. A mapper makes its own only to feed a second shuffle from the same pass.
    pub fn new(combiner: Option<Combiner<V>>) -> Self {
        let output = MapOutput { keys: Texts::default(), codes: Vec::new(), values: Vec::new() };
        Self { slots: HashTable::new(), hasher: Default::default(), combiner, emitted: 0, output }
    }

    /// Emits a record, and returns its key's code: codes count distinct keys from 0.
    #[inline(always)]
    pub fn emit(&mut self, key: &[u8], value: V) -> u32 {
        let code = self.code(key);
        self.emitted += 1;
        match (self.combiner, self.output.values.get_mut(code as usize)) {
            (Some(combine), Some(kept)) => combine(kept, value),
            _ => {
                self.output.codes.push(code);
                self.output.values.push(value);
            }
        }
        code
    }

    /// Makes room for that many records in all, if nothing has been emitted yet.
    pub fn expect(&mut self, records: usize) {
        if self.emitted == 0 {
            self.output.codes.reserve_exact(records);
            self.output.values.reserve_exact(records);
        }
    }

    /// The code that the next new key will get.
    #[inline]
    pub fn next_code(&self) -> u32 {
        self.output.keys.len() as u32
    }

    #[inline(always)]
    fn code(&mut self, key: &[u8]) -> u32 {
        let word = short_key_word(key).unwrap_or_else(|| self.hasher.hash_one(key));
        let length = key.len() as u32;
        let is_key = |slot: &Slot| {
            (slot.word, slot.length) == (word, length)
                && (length <= 8 || self.output.keys.get(slot.code as usize) == key)
        };
        match self.slots.find(self.hasher.hash_one(word), is_key) {
            Some(slot) => slot.code,
            None => self.insert(key, Slot { word, length, code: self.next_code() }),
        }
    }

    #[inline(never)]
    fn insert(&mut self, key: &[u8], slot: Slot) -> u32 {
        let hash = |slot: &Slot| self.hasher.hash_one(slot.word);
        self.slots.insert_unique(hash(&slot), slot, hash);
        self.output.keys.push(key);
        slot.code
    }

    /// Closes the buffer.
    pub fn finish(self) -> Result<MapOutput<V>> {
        let fits = u32::try_from(self.output.values.len()).is_ok();
        fits.then_some(self.output).ok_or(Error::TooMany("records in one split"))
    }

    pub(super) fn count(&self, counters: &mut Counters) {
        counters.add("MAP_OUTPUT_RECORDS", self.emitted);
        if self.combiner.is_some() {
            counters.add("COMBINE_INPUT_RECORDS", self.emitted);
            counters.add("COMBINE_OUTPUT_RECORDS", self.output.values.len() as u64);
        }
    }
}

/// Every byte of a short key, in overlapping loads. With its length, this identifies the key.
#[inline(always)]
fn short_key_word(key: &[u8]) -> Option<u64> {
    if let (Some(first), Some(last)) = (key.first_chunk(), key.last_chunk()) {
        let [first, last] = [first, last].map(|half| u64::from(u32::from_le_bytes(*half)));
        return (key.len() <= 8).then_some(first | last << 32);
    }
    Some(key.iter().fold(0, |word, &byte| word << 8 | u64::from(byte)))
}
