//! The best entries of a row, in one total order: score descending, then the column's rank.

use bytemuck::{Pod, Zeroable};
use fearless_simd::Level;

use crate::{Block, Entry, bar, look_up, prefetch::prefetch, sorting_network};

/// Which column wins when scores tie: the one of lower rank.
#[derive(Clone, Debug)]
pub struct TieOrder {
    ranks: Vec<u32>,
    columns: Vec<u32>,
}

crate::storable_fields!((TieOrder) { ranks, columns });

impl TieOrder {
    /// From the columns in order of rank, which must be a permutation of `0..len`.
    pub fn new(columns_by_rank: Vec<u32>) -> Self {
        let mut ranks = vec![0; columns_by_rank.len()];
        (0..).zip(&columns_by_rank).for_each(|(rank, &column)| ranks[column as usize] = rank);
        Self { ranks, columns: columns_by_rank }
    }

    /// The number of columns in an order from outside, if its two tables are each other's inverse.
    pub fn checked_len(&self) -> Option<u32> {
        let leads_back =
            |(column, &rank): (u32, &u32)| self.columns.get(rank as usize) == Some(&column);
        let len = u32::try_from(self.ranks.len())
            .ok()
            .filter(|_| self.ranks.len() == self.columns.len())?;
        (0..len).zip(&self.ranks).all(leads_back).then_some(len)
    }

    /// A column's rank.
    #[inline]
    pub fn rank(&self, column: u32) -> u32 {
        self.ranks[column as usize]
    }

    /// The column of a rank.
    #[inline]
    pub fn column(&self, rank: u32) -> u32 {
        self.columns[rank as usize]
    }

    #[inline]
    pub(crate) fn key(&self, column: u32, score: f32) -> Key {
        Key::new(score, self.rank(column))
    }

    /// Turns the ranks that these entries have into columns.
    pub(crate) fn restore_columns(&self, entries: &mut [Entry<f32>]) {
        for some in entries.chunks_mut(1 << 10) {
            let ranks = Vec::from_iter(some.iter().map(Entry::column));
            look_up(&self.columns, &ranks, |at, column| {
                some[at] = Entry::new(column, some[at].value())
            });
        }
    }

    #[inline]
    pub(crate) fn entry(&self, key: Key) -> Entry<f32> {
        Entry::new(self.column(key.rank()), key.score())
    }
}

/// How many entries of a row to keep, and how to settle ties.
#[derive(Clone, Copy, Debug)]
pub struct Cut<'t> {
    /// The most entries kept.
    pub k: usize,
    /// The order of columns with equal scores.
    pub ties: &'t TieOrder,
}

impl Cut<'_> {
    /// Appends the best of `entries` to `out`, best first.
    pub fn select(&self, entries: impl Iterator<Item = Entry<f32>>, out: &mut Vec<Entry<f32>>) {
        let mut keys: Vec<Key> = entries.map(|e| self.ties.key(e.column(), e.value())).collect();
        out.extend(best_first(&mut keys, self.k).iter().map(|&key| self.ties.entry(key)));
    }

    /// Merges the best lists that two tiles found for the same rows.
    pub(crate) fn merge(&self, a: &Block<f32>, b: &Block<f32>) -> Block<f32> {
        let rank = |entry: &Entry<f32>| self.ties.rank(entry.column());
        let beats = |x: &Entry<f32>, y: &Entry<f32>| {
            x.value() > y.value() || (x.value() == y.value() && rank(x) < rank(y))
        };
        a.map_rows(|row, mut from_a, out| {
            let (mut from_b, mut room) = (b.row(row), self.k);
            while let ([x, rest_a @ ..], [y, rest_b @ ..], 1..) = (from_a, from_b, room) {
                let is_a = beats(x, y);
                out.push(if is_a { *x } else { *y });
                (from_a, from_b, room) =
                    if is_a { (rest_a, from_b, room - 1) } else { (from_a, rest_b, room - 1) };
            }
            let rest = if from_a.is_empty() { from_b } else { from_a };
            out.extend_from_slice(&rest[..rest.len().min(room)]);
        })
    }
}

/// Sorts entries by score, best first, and then by column, which so stands in for the rank.
pub fn sort_by_score(entries: &mut [Entry<f32>]) {
    let mut keys =
        Vec::from_iter(entries.iter().map(|entry| Key::new(entry.value(), entry.column())));
    for (entry, key) in entries.iter_mut().zip(best_first(&mut keys, usize::MAX)) {
        *entry = Entry::new(key.rank(), key.score());
    }
}

/// A score and a rank, packed so that a larger number is a better entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Pod, Zeroable)]
#[repr(transparent)]
pub(crate) struct Key(pub u64);

impl Key {
    /// Below the key of any finite score.
    pub const LOWEST: Self = Self::new(f32::MIN, u32::MAX);
    /// A floor that keeps a list empty.
    pub const UNREACHABLE: Self = Self::new(f32::INFINITY, 0);

    #[inline]
    pub const fn new(score: f32, rank: u32) -> Self {
        let bits = score.to_bits();
        let ordered = bits ^ (((bits as i32 >> 31) as u32) | 1 << 31);
        Self((ordered as u64) << 32 | !rank as u64)
    }

    #[inline]
    pub fn rank(self) -> u32 {
        !(self.0 as u32)
    }

    #[inline]
    pub fn score(self) -> f32 {
        let ordered = (self.0 >> 32) as u32;
        f32::from_bits(ordered ^ (((!ordered as i32 >> 31) as u32) | 1 << 31))
    }
}

/// Moves the `k` best keys to the front, in no order, and returns the worst of them.
pub(crate) fn keep_best(keys: &mut [Key], k: usize) -> Key {
    if keys.len() > sorting_network::LONGEST / 2 {
        return *keys.select_nth_unstable_by(k - 1, |a, b| b.cmp(a)).1;
    }
    best_first(keys, k)[k - 1]
}

/// The `k` best keys, best first.
pub(crate) fn best_first(mut keys: &mut [Key], k: usize) -> &[Key] {
    let kept = keys.len().min(k);
    if keys.len() > kept.next_power_of_two().max(sorting_network::LONGEST / 2) {
        keys = keys.select_nth_unstable_by(kept, |a, b| b.cmp(a)).0;
    }
    match keys.len() {
        0..2 => {}
        2..=sorting_network::LONGEST => {
            sorting_network::sort_descending(Level::new(), bytemuck::cast_slice_mut(keys))
        }
        _ => keys.sort_unstable_by(|a, b| b.cmp(a)),
    }
    &keys[..kept]
}

/// Collects the best `k` keys. It appends those above a floor, and selects now and then.
pub(crate) struct TopK {
    k: usize,
    keys: Vec<Key>,
    is_sorted: bool,
    floor: Key,
    places: Vec<u32>,
}

impl TopK {
    pub fn new() -> Self {
        Self { k: 1, keys: Vec::new(), is_sorted: true, floor: Key::LOWEST, places: Vec::new() }
    }

    /// Starts a new list, for keys above `floor`.
    pub fn reset(&mut self, k: usize, floor: Key) {
        self.keys.clear();
        (self.k, self.floor) = (k, if k == 0 { Key::UNREACHABLE } else { floor });
    }

    /// No lower score can enter the list.
    #[inline]
    pub fn floor(&self) -> f32 {
        self.floor.score()
    }

    /// Offers a batch of cells. The scores are padded to whole vectors.
    pub fn offer_all(&mut self, columns: &[u32], scores: &[f32], ties: &TieOrder) {
        let (bar, mut places) =
            (bar::for_best(scores, self.floor(), self.k), std::mem::take(&mut self.places));
        places.resize(places.len().max(scores.len()), 0);
        let found = bar::places_between(scores, bar..f32::INFINITY, &mut places);
        found.iter().for_each(|&at| {
            prefetch(ties.ranks.as_ptr().wrapping_add(columns[at as usize] as usize))
        });
        self.append(found.iter().map(|&at| ties.key(columns[at as usize], scores[at as usize])));
        if bar > self.floor() {
            self.floor = Key::new(bar, u32::MAX);
        }
        self.places = places;
        self.select_if_long();
    }

    fn select_if_long(&mut self) {
        if self.keys.len() > self.k.saturating_add(self.k / 2) {
            self.floor = self.floor.max(keep_best(&mut self.keys, self.k));
            self.keys.truncate(self.k);
        }
    }

    /// Offers cells that are likely to enter. A short list raises its floor at once.
    pub fn offer_each(&mut self, columns: &[u32], scores: &[f32], ties: &TieOrder) {
        self.append(columns.iter().zip(scores).map(|(&column, &score)| ties.key(column, score)));
        if self.k > sorting_network::LONGEST {
            self.select_if_long();
        } else if self.keys.len() >= self.k {
            self.floor = self.sorted().last().copied().unwrap_or(Key::UNREACHABLE);
        }
    }

    /// Without a branch, so that the waits for the ranks overlap.
    #[inline]
    fn append(&mut self, keys: impl ExactSizeIterator<Item = Key>) {
        let (before, floor) = (self.keys.len(), self.floor);
        self.keys.resize(before + keys.len(), floor);
        let (room, mut count) = (&mut self.keys[before..], 0);
        for key in keys {
            room[count] = key;
            count += usize::from(key > floor);
        }
        self.keys.truncate(before + count);
        self.is_sorted &= count == 0;
    }

    /// The best keys, best first.
    pub fn sorted(&mut self) -> &[Key] {
        if !std::mem::replace(&mut self.is_sorted, true) {
            best_first(&mut self.keys, self.k);
            self.keys.truncate(self.k);
        }
        &self.keys
    }
}
