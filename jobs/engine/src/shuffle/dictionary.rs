//! Gives each distinct key of a map task a code.
//!
//! The table is open-addressed so that a key's slot can be prefetched: with a large vocabulary,
//! waiting for slots is most of a map task's time.

use std::hash::BuildHasher;

use crate::Texts;
use crate::prefetch::prefetch;

/// Distinct keys, each with a code that counts from 0.
pub struct Dictionary {
    /// A power of two of them, at most half in use.
    slots: Vec<Slot>,
    /// Seeded at random, so that no input can be built to collide.
    hasher: foldhash::quality::RandomState,
    pub(super) keys: Texts,
}

/// A key of up to eight bytes is its own `word`, so finding it never reads the stored keys.
#[derive(Clone, Copy)]
struct Slot {
    word: u64,
    length: u32,
    code: u32,
}

/// Keys whose slots are fetched together.
const PROBES: usize = 64;
const EMPTY: Slot = Slot { word: 0, length: 0, code: u32::MAX };

/// A key that has been hashed, and whose slot is on its way to the cache.
#[derive(Clone, Copy)]
pub(super) struct Probe<'k> {
    key: &'k [u8],
    word: u64,
    hash: usize,
}

impl Dictionary {
    /// The dictionary in which each of these distinct keys has its place as its code.
    pub fn of(keys: &Texts) -> Self {
        let slots = vec![EMPTY; (2 * keys.len()).next_power_of_two()];
        let mut dictionary = Self {
            slots,
            keys: Texts::with_capacity(keys.len(), keys.byte_count()),
            ..Self::new()
        };
        let mut keys = keys.iter();
        while let probes @ [_, ..] = &dictionary.probe_some(&mut keys)[..] {
            probes.iter().for_each(|&probe| _ = dictionary.code(probe));
        }
        dictionary
    }

    /// The codes of some keys, and `u32::MAX` for any that has none.
    pub fn codes_of<'k>(&self, mut keys: impl Iterator<Item = &'k [u8]>) -> Vec<u32> {
        let mut codes = Vec::new();
        while let probes @ [_, ..] = &self.probe_some(&mut keys)[..] {
            codes.extend(probes.iter().map(|&probe| self.search(probe).unwrap_or(EMPTY.code)));
        }
        codes
    }

    /// Starts to fetch the slots of the next few keys.
    #[inline(always)]
    pub(super) fn probe_some<'k>(
        &self,
        keys: &mut impl Iterator<Item = &'k [u8]>,
    ) -> Vec<Probe<'k>> {
        let mut probes = Vec::with_capacity(PROBES);
        probes.extend(keys.take(PROBES).map(|key| self.probe(key)));
        probes
    }

    /// The memory that it takes.
    #[inline]
    pub(super) fn bytes(&self) -> usize {
        size_of_val(&self.slots[..]) + self.keys.byte_count() + 8 * self.keys.len()
    }

    pub(super) fn new() -> Self {
        Self { slots: vec![EMPTY; 256], hasher: Default::default(), keys: Texts::default() }
    }

    #[inline(always)]
    pub(super) fn probe<'k>(&self, key: &'k [u8]) -> Probe<'k> {
        let word = short_key_word(key).unwrap_or_else(|| self.hasher.hash_one(key));
        let hash = self.hasher.hash_one(word) as usize;
        prefetch(self.slots.as_ptr().wrapping_add(hash & (self.slots.len() - 1)));
        Probe { key, word, hash }
    }

    /// The key's code. Codes count distinct keys from 0.
    #[inline(always)]
    pub(super) fn code(&mut self, probe: Probe) -> u32 {
        self.search(probe).unwrap_or_else(|place| self.insert(place, probe.key, probe.word))
    }

    /// The key's code, or else the empty slot where it belongs.
    #[inline(always)]
    fn search(&self, Probe { key, word, hash }: Probe) -> Result<u32, usize> {
        let (mask, length) = (self.slots.len() - 1, key.len() as u32);
        let mut place = hash & mask;
        loop {
            let slot = self.slots[place];
            if slot.code == EMPTY.code {
                return Err(place);
            }
            if slot.word == word
                && slot.length == length
                && (length <= 8 || self.keys.get(slot.code as usize) == key)
            {
                return Ok(slot.code);
            }
            place = (place + 1) & mask;
        }
    }

    #[inline(never)]
    fn insert(&mut self, place: usize, key: &[u8], word: u64) -> u32 {
        let code = self.keys.len() as u32;
        self.slots[place] = Slot { word, length: key.len() as u32, code };
        self.keys.push(key);
        if 2 * self.keys.len() > self.slots.len() {
            self.grow();
        }
        code
    }

    fn grow(&mut self) {
        let mask = 2 * self.slots.len() - 1;
        for slot in std::mem::replace(&mut self.slots, vec![EMPTY; mask + 1]) {
            if slot.code != EMPTY.code {
                let mut place = self.hasher.hash_one(slot.word) as usize & mask;
                while self.slots[place].code != EMPTY.code {
                    place = (place + 1) & mask;
                }
                self.slots[place] = slot;
            }
        }
    }
}

/// Every byte of a short key, in overlapping loads. With its length, this identifies the key.
#[inline(always)]
fn short_key_word(key: &[u8]) -> Option<u64> {
    if let (Some(first), Some(last)) = (key.first_chunk(), key.last_chunk()) {
        let (first, last) = (u32::from_le_bytes(*first), u32::from_le_bytes(*last));
        return (key.len() <= 8).then_some(u64::from(first) | u64::from(last) << 32);
    }
    let byte = |at: usize| key.get(at).copied().map_or(0, u64::from);
    Some(byte(0) | byte(key.len() / 2) << 8 | byte(key.len().wrapping_sub(1)) << 16)
}
