//! The best entries of a row, in one total order: score descending, then the column's rank.

use crate::lanes::{LANES, lanes_where};
use crate::{Block, Entry, vectorized};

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
    pub(crate) fn prefetch(&self, column: u32) {
        crate::prefetch::prefetch(self.ranks.as_ptr().wrapping_add(column as usize));
    }

    #[inline]
    pub(crate) fn key(&self, column: u32, score: f32) -> Key {
        Key::new(score, self.rank(column))
    }

    #[inline]
    pub(crate) fn entry(&self, key: Key) -> Entry<f32> {
        Entry::new(self.column(!(key.0 as u32)), key.score())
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

/// A score and a rank, packed so that a larger number is a better entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Key(pub u64);

impl Key {
    /// Below the key of any finite score.
    pub const LOWEST: Self = Self::new(f32::MIN, u32::MAX);

    #[inline]
    pub const fn new(score: f32, rank: u32) -> Self {
        let bits = score.to_bits();
        let ordered = bits ^ (((bits as i32 >> 31) as u32) | 1 << 31);
        Self((ordered as u64) << 32 | !rank as u64)
    }

    #[inline]
    pub fn score(self) -> f32 {
        let ordered = (self.0 >> 32) as u32;
        f32::from_bits(ordered ^ (((!ordered as i32 >> 31) as u32) | 1 << 31))
    }
}

/// Moves the `k` best keys to the front, in no order, and returns the worst of them.
pub(crate) fn keep_best(keys: &mut [Key], k: usize) -> Key {
    *keys.select_nth_unstable_by(k - 1, |a, b| b.cmp(a)).1
}

/// The `k` best keys, best first.
pub(crate) fn best_first(keys: &mut [Key], k: usize) -> &[Key] {
    if keys.len() > k && k > 0 {
        keep_best(keys, k);
    }
    let kept = keys.len().min(k);
    keys[..kept].sort_unstable_by(|a, b| b.cmp(a));
    &keys[..kept]
}

/// A score from `floor` up that at least `k` of `scores` reach, if any does, and not many more.
/// Counting is so much cheaper than selecting that it pays to bisect for it.
#[inline(always)]
fn bar_for_best(scores: &[f32], floor: f32, k: usize) -> f32 {
    let reaching =
        |bar: f32| scores.iter().map(|&score| u32::from(score >= bar)).sum::<u32>() as usize;
    let few_enough = k.saturating_add(k / 8 + 4);
    if reaching(floor) <= few_enough {
        return floor;
    }
    let ordered = |score: f32| (Key::new(score, 0).0 >> 32) as u32;
    let score = |ordered: u32| Key(u64::from(ordered) << 32).score();
    let above_floor =
        scores.iter().map(|&score| if score >= floor { ordered(score) } else { u32::MAX });
    let (mut low, mut high) = (
        above_floor.fold(u32::MAX, u32::min),
        scores.iter().map(|&s| ordered(s)).fold(0, u32::max),
    );
    for _ in 0..10 {
        let middle = low.midpoint(high);
        match reaching(score(middle)) {
            count if count < k => high = middle,
            count if count > few_enough => low = middle,
            _ => return score(middle),
        }
    }
    score(low)
}

/// Lists up to this long are kept in order, so that their floor is always as high as it can be.
const SHORT_LIST: usize = 32;

/// Collects the best `k` keys. A long list appends those above a floor, and selects now and then.
pub(crate) struct TopK {
    k: usize,
    keys: Vec<Key>,
    floor: Key,
}

impl TopK {
    pub fn new() -> Self {
        Self { k: 1, keys: Vec::new(), floor: Key::LOWEST }
    }

    /// Starts a new list, for keys above `floor`.
    pub fn reset(&mut self, k: usize, floor: Key) {
        self.keys.clear();
        (self.k, self.floor) = (k, if k == 0 { Key(u64::MAX) } else { floor });
    }

    /// No lower score can enter the list.
    #[inline]
    pub fn floor(&self) -> f32 {
        self.floor.score()
    }

    #[inline]
    pub fn offer(&mut self, key: Key) {
        if key > self.floor {
            self.keys.push(key);
            if self.k <= SHORT_LIST {
                self.insert_last();
            } else if self.keys.len() / 2 >= self.k {
                self.select();
            }
        }
    }

    /// Offers a batch of cells.
    pub fn offer_all(&mut self, columns: &[u32], scores: &[f32], ties: &TieOrder) {
        vectorized(
            #[inline(always)]
            || {
                let bar = bar_for_best(scores, self.floor(), self.k);
                for (columns, scores) in columns.chunks(LANES).zip(scores.chunks(LANES)) {
                    for lane in lanes_where(scores.iter().map(|&score| score >= bar)) {
                        let key = ties.key(columns[lane], scores[lane]);
                        if key > self.floor {
                            self.keys.push(key);
                        }
                    }
                }
            },
        );
        if self.keys.len() > self.k {
            self.select();
        }
    }

    /// Moves the last key to its place without a branch, since where that is cannot be predicted.
    #[inline]
    fn insert_last(&mut self) {
        let Some((last, sorted)) = self.keys.split_last_mut() else { return };
        let mut carried = *last;
        for key in sorted {
            (*key, carried) = (Key(carried.0.max(key.0)), Key(carried.0.min(key.0)));
        }
        *last = carried;
        if self.keys.len() >= self.k {
            self.keys.truncate(self.k);
            self.floor = self.keys[self.k - 1];
        }
    }

    #[inline(never)]
    fn select(&mut self) {
        self.floor = keep_best(&mut self.keys, self.k);
        self.keys.truncate(self.k);
    }

    /// The best keys, in no order.
    pub fn kept(&mut self) -> &[Key] {
        if self.keys.len() > self.k {
            self.select();
        }
        &self.keys
    }

    /// The best keys, best first.
    pub fn sorted(&mut self) -> &[Key] {
        best_first(&mut self.keys, self.k)
    }
}
