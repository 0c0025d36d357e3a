//! Merging runs, with one page of each in memory.

use std::hint::select_unpredictable;
use std::sync::Arc;

use super::ranges::{KeyRange, is_before};
use super::run::Page;
use super::{KeyOrder, Part, Value};
use crate::{Error, Result, Stored};

/// The keys that are left of one run.
struct Cursor<V> {
    page: Arc<Page<V>>,
    keys: std::ops::Range<usize>,
    later: std::vec::IntoIter<Stored<Page<V>>>,
}

/// A run's next key, by its prefix.
#[derive(Clone, Copy)]
struct Player {
    prefix: u64,
    run: usize,
}

/// A tournament: each inner node keeps the loser of its match, so a new key replays one path.
pub(super) struct Merge<'o, V, O> {
    pub order: &'o O,
    first: Option<Box<[u8]>>,
    next: Option<Box<[u8]>>,
    cursors: Vec<Cursor<V>>,
    /// The winner, and then the losers in the order of a heap.
    tree: Vec<Player>,
    /// A page that could not be read ends its run, and is reported at the end.
    error: Option<Error>,
}

impl<'o, V: Value, O: KeyOrder> Merge<'o, V, O> {
    pub fn new(KeyRange { first, next, pages, .. }: KeyRange<V>, order: &'o O) -> Self {
        let cursor =
            |pages: Vec<_>| Cursor { page: Arc::default(), keys: 0..0, later: pages.into_iter() };
        let cursors: Vec<_> = pages.into_iter().map(cursor).collect();
        let (runs, nobody) = (cursors.len(), Player { prefix: u64::MAX, run: 0 });
        let mut merge =
            Self { order, first, next, cursors, tree: vec![nobody; runs.max(1)], error: None };
        let mut winners = vec![nobody; runs];
        winners.extend((0..runs).map(|run| merge.player(run)).collect::<Vec<_>>());
        for node in (1..runs).rev() {
            let (a, b) = (winners[2 * node], winners[2 * node + 1]);
            (winners[node], merge.tree[node]) = if merge.wins(a, b) { (a, b) } else { (b, a) };
        }
        merge.tree[0] = winners.get(1).copied().unwrap_or(nobody);
        merge
    }

    /// The smallest key's prefix and its values in one page.
    #[inline]
    pub fn first(&self) -> Option<(u64, Part<'_, V>)> {
        let Player { prefix, run } = self.tree[0];
        let Cursor { page, keys, .. } =
            self.cursors.get(run).filter(|cursor| !cursor.keys.is_empty())?;
        Some((prefix, Part { key: page.keys.get(keys.start), values: page.values(keys.start) }))
    }

    /// Drops what [`first`](Self::first) gave.
    #[inline]
    pub fn advance(&mut self) {
        let run = self.tree[0].run;
        let Cursor { page, keys, .. } = &mut self.cursors[run];
        page.prefetch_after(keys.start);
        keys.start += 1;
        let (mut winner, mut node) = (self.player(run), (self.cursors.len() + run) / 2);
        while node > 0 {
            let other = self.tree[node];
            let other_wins = self.wins(other, winner);
            self.tree[node] = Player {
                prefix: other.prefix.max(winner.prefix),
                run: select_unpredictable(other_wins, winner.run, other.run),
            };
            winner = Player {
                prefix: other.prefix.min(winner.prefix),
                run: select_unpredictable(other_wins, other.run, winner.run),
            };
            node /= 2;
        }
        self.tree[0] = winner;
    }

    pub fn finish(self) -> Result<()> {
        self.error.map_or(Ok(()), Err)
    }

    #[inline]
    fn player(&mut self, run: usize) -> Player {
        if self.cursors[run].keys.is_empty() {
            self.turn_page(run);
        }
        Player { prefix: self.key(run).map_or(u64::MAX, |key| self.order.prefix(key)), run }
    }

    #[inline]
    fn key(&self, run: usize) -> Option<&[u8]> {
        let Cursor { page, keys, .. } = &self.cursors[run];
        (!keys.is_empty()).then(|| page.keys.get(keys.start))
    }

    #[inline(always)]
    fn wins(&self, a: Player, b: Player) -> bool {
        if a.prefix == b.prefix { self.wins_tie(a.run, b.run) } else { a.prefix < b.prefix }
    }

    /// Of equal keys, that of the earlier run.
    fn wins_tie(&self, a: usize, b: usize) -> bool {
        match (self.key(a), self.key(b)) {
            (Some(key_a), Some(key_b)) => self.order.compare(key_a, key_b).then(a.cmp(&b)).is_lt(),
            (key_a, _) => key_a.is_some(),
        }
    }

    #[cold]
    fn turn_page(&mut self, run: usize) {
        let cursor = &mut self.cursors[run];
        while cursor.keys.is_empty() {
            match cursor.later.next().map(|page| page.load()) {
                None => return,
                Some(Err(error)) => return self.error = Some(error),
                Some(Ok(page)) => {
                    let before = |bound: &[u8]| {
                        page.keys.partition_point(|key| is_before(self.order, key, bound))
                    };
                    cursor.keys = self.first.as_deref().map_or(0, before)
                        ..self.next.as_deref().map_or(page.keys.len(), before);
                    cursor.page = page;
                }
            }
        }
    }
}
