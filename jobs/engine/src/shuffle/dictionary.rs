//! Gives each distinct key of a map task a code.
//!
//! The table is open-addressed so that a key's slot can be prefetched: with a large vocabulary,
//! waiting for slots is most of a map task's time.

use std::hash::BuildHasher;

use crate::Texts;
use crate::prefetch::prefetch;

/// Distinct keys, each with a code that counts from 0.
pub struct Dictionary {
    /// A power of two of them, about half in use at most.
    slots: Vec<Slot>,
    /// Seeded at random, so that no input can be built to collide.
    hasher: foldhash::quality::RandomState,
    pub(super) keys: Texts,
}

#[derive(Clone, Copy)]
#[repr(C, packed(4))]
struct Slot {
    print: Print,
    code: u32,
}

/// A short key is its own print, so finding it never reads the stored keys. A longer one has a hash.
#[derive(Clone, Copy, PartialEq)]
#[repr(C, packed(4))]
struct Print {
    word: u64,
    /// Three more bytes, and in the lowest one the length.
    rest: u32,
}

const LONGEST_SHORT_KEY: usize = 11;
/// Room for the keys whose slots are fetched together.
pub(super) const NO_PROBES: [Probe; 64] = [Probe { key: &[], print: EMPTY.print, hash: 0 }; _];
const EMPTY: Slot = Slot { print: Print { word: 0, rest: 0 }, code: u32::MAX };

/// A key that has been hashed, and whose slot is on its way to the cache.
#[derive(Clone, Copy)]
pub(super) struct Probe<'k> {
    key: &'k [u8],
    print: Print,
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
        let (mut keys, mut room) = (keys.iter(), NO_PROBES);
        while let probes @ [_, ..] = dictionary.probe_some(&mut keys, &mut room) {
            probes.iter().for_each(|&probe| _ = dictionary.code(probe));
        }
        dictionary
    }

    /// The codes of some keys, unless one has none.
    pub fn codes_of<'k>(&self, mut keys: impl Iterator<Item = &'k [u8]>) -> Option<Vec<u32>> {
        let (mut codes, mut room) = (Vec::new(), NO_PROBES);
        while let probes @ [_, ..] = self.probe_some(&mut keys, &mut room) {
            codes.extend(probes.iter().map(|&probe| self.search(probe).unwrap_or(EMPTY.code)));
        }
        (!codes.contains(&EMPTY.code)).then_some(codes)
    }

    /// Starts to fetch the slots of the next few keys.
    #[inline(always)]
    pub(super) fn probe_some<'k, 'r>(
        &self,
        keys: &mut impl Iterator<Item = &'k [u8]>,
        room: &'r mut [Probe<'k>],
    ) -> &'r [Probe<'k>] {
        for count in 0..room.len() {
            let Some(key) = keys.next() else { return &room[..count] };
            room[count] = self.probe(key);
        }
        room
    }

    /// The memory that it takes, or will once it has grown, if it is about to.
    #[inline]
    pub(super) fn bytes(&self) -> usize {
        let tables = if 2 * self.keys.len() > self.slots.len() { 2 } else { 1 };
        tables * size_of_val(&self.slots[..]) + self.keys.byte_count() + 8 * self.keys.len()
    }

    /// Takes the keys out, and keeps the room for as many again if that is within `most_bytes`.
    pub(super) fn restart(&mut self, most_bytes: usize) -> Texts {
        if size_of_val(&self.slots[..]) > most_bytes {
            return std::mem::replace(self, Self::new()).keys;
        }
        self.slots.fill(EMPTY);
        let room = Texts::with_capacity(self.keys.len() * 9 / 8, self.keys.byte_count() * 9 / 8);
        std::mem::replace(&mut self.keys, room)
    }

    pub(super) fn new() -> Self {
        Self { slots: vec![EMPTY; 256], hasher: Default::default(), keys: Texts::default() }
    }

    #[inline(always)]
    pub(super) fn probe<'k>(&self, key: &'k [u8]) -> Probe<'k> {
        let hashed = || Print { word: self.hasher.hash_one(key), rest: u32::MAX };
        let print = short_key_print(key).unwrap_or_else(hashed);
        let hash = self.hash(print);
        prefetch(self.slots.as_ptr().wrapping_add(hash & (self.slots.len() - 1)));
        Probe { key, print, hash }
    }

    #[inline(always)]
    fn hash(&self, Print { word, rest }: Print) -> usize {
        self.hasher.hash_one((word, rest)) as usize
    }

    /// The key's code. Codes count distinct keys from 0.
    #[inline(always)]
    pub(super) fn code(&mut self, probe: Probe) -> u32 {
        self.search(probe).unwrap_or_else(|place| self.insert(place, probe.key, probe.print))
    }

    /// The key's code, or else the empty slot where it belongs.
    #[inline(always)]
    fn search(&self, Probe { key, print, hash }: Probe) -> Result<u32, usize> {
        let mask = self.slots.len() - 1;
        let mut place = hash & mask;
        loop {
            let slot = self.slots[place];
            if slot.code == EMPTY.code {
                return Err(place);
            }
            if slot.print == print
                && (key.len() <= LONGEST_SHORT_KEY || self.keys.get(slot.code as usize) == key)
            {
                return Ok(slot.code);
            }
            place = (place + 1) & mask;
        }
    }

    #[inline(never)]
    fn insert(&mut self, place: usize, key: &[u8], print: Print) -> u32 {
        let code = self.keys.len() as u32;
        self.slots[place] = Slot { print, code };
        self.keys.push(key);
        // A little past half, so that a task that has no room for more stops first.
        if 16 * self.keys.len() > 9 * self.slots.len() {
            self.grow();
        }
        code
    }

    fn grow(&mut self) {
        let mask = 2 * self.slots.len() - 1;
        for slot in std::mem::replace(&mut self.slots, vec![EMPTY; mask + 1]) {
            if slot.code != EMPTY.code {
                let mut place = self.hash(slot.print) & mask;
                while self.slots[place].code != EMPTY.code {
                    place = (place + 1) & mask;
                }
                self.slots[place] = slot;
            }
        }
    }
}

/// Every byte of a short key, in overlapping loads, since a branch on its length is hard to predict.
#[inline(always)]
fn short_key_print(key: &[u8]) -> Option<Print> {
    let length = key.len();
    let Some(last) = length.checked_sub(4) else {
        let byte = |at: usize| key.get(at).copied().map_or(0, u64::from);
        let word = byte(0) | byte(length / 2) << 8 | byte(length.wrapping_sub(1)) << 16;
        return Some(Print { word, rest: length as u32 });
    };
    let four = |at: usize| key[at..].first_chunk().copied().map_or(0, u32::from_le_bytes);
    (length <= LONGEST_SHORT_KEY).then(|| Print {
        word: u64::from(four(0)) | u64::from(four(last.min(4))) << 32,
        rest: four(last) & !0xff | length as u32,
    })
}
