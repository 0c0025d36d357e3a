//! Stage 1, a Shuffle: item id <-> dense index. An exact dictionary, never a hash.
//!
//! Its map is the only pass over the input, so it emits stage 2's records as well. Neither is
//! sorted until the pass is over, since the order of ids depends on all of them.

use std::cmp::Reverse;

use itemcf_engine::archive::{Reader, Writer, damaged};
use itemcf_engine::shuffle::{Emitter, Groups, KeyOrder, MapOutput, Reducer, Run};
use itemcf_engine::{Engine, Error, Reservation, Result, Stage, Stored, Task, Texts, TieOrder};

use crate::kept::Output;
use crate::room::Sizes;
use crate::user_vectors::Observation;
use crate::{IdOrder, RatingSplit};

pub(crate) const NAME: &str = "itemIDIndex";

/// The items, numbered from the one with most rows, so that busy sums share cache lines.
#[derive(Debug)]
pub struct ItemIndex {
    ids: Texts,
    order: IdOrder,
    ties: TieOrder,
    /// The sizes of the runs of items that have equally many rows.
    equally_popular: Vec<usize>,
    pub(crate) sizes: Sizes,
    _memory: Reservation,
}

impl ItemIndex {
    /// The number of items.
    pub fn count(&self) -> u32 {
        self.ids.len() as u32
    }

    /// An item's id.
    #[inline]
    pub fn id(&self, item: u32) -> &[u8] {
        self.ids.get(self.ties.rank(item) as usize)
    }

    /// The number of the item with this id.
    pub fn find(&self, id: &[u8]) -> Option<u32> {
        self.order.find(&self.ids, id).map(|rank| self.ties.column(rank as u32))
    }

    /// Every id, in order.
    pub fn ids(&self) -> &Texts {
        &self.ids
    }

    /// How the ids are ordered.
    pub fn order(&self) -> IdOrder {
        self.order
    }

    /// Items in the order of their ids, which settles every tie.
    pub fn ties(&self) -> &TieOrder {
        &self.ties
    }

    /// Reserves that many bytes for each item.
    pub(crate) fn reserve(&self, engine: &Engine, bytes_per_item: usize) -> Result<Reservation> {
        engine.reserve(&format!("{} items", self.count()), self.ids.len() * bytes_per_item)
    }

    /// An index of these items alone, numbered in this order, that knows only how they tie.
    /// Numbers past the last item stand for items that nobody has.
    pub(crate) fn part(&self, engine: &Engine, items: impl Iterator<Item = u32>) -> Result<Self> {
        let rank = |item| if item < self.count() { self.ties.rank(item) } else { item };
        let mut by_rank: Vec<(u32, u32)> = items.map(rank).zip(0..).collect();
        by_rank.sort_unstable();
        let sizes = Sizes { items: by_rank.len(), ..Sizes::default() };
        let (ids, _memory) = (by_rank.iter().map(|_| "").collect(), sizes.reserve_index(engine)?);
        let ties = TieOrder::new(by_rank.into_iter().map(|(_, item)| item).collect());
        Ok(Self { ids, order: self.order, ties, equally_popular: Vec::new(), sizes, _memory })
    }

    /// Puts equally popular items in the order of `key`, and returns each item's new number.
    pub(crate) fn renumber_ties(&mut self, key: impl Fn(u32) -> u64) -> Vec<u32> {
        let mut items: Vec<u32> = (0..self.count()).collect();
        let mut unsorted = &mut items[..];
        for &length in &self.equally_popular {
            unsorted.split_off_mut(..length).unwrap_or_default().sort_by_key(|&item| key(item));
        }
        let renumbered = inverse(items.into_iter());
        self.ties = TieOrder::new(
            (0..self.count()).map(|rank| renumbered[self.ties.column(rank) as usize]).collect(),
        );
        renumbered
    }
}

impl Output for ItemIndex {
    const STAGE: &'static str = NAME;

    fn save(&self, out: &mut Writer) -> Result<()> {
        out.put(&self.ties)?;
        out.put(&self.ids)?;
        out.put(&u8::from(self.order))
    }

    fn restore(input: &mut Reader, stage: &Stage) -> Result<Self> {
        let ties: TieOrder = input.get()?;
        let count = ties.checked_len().ok_or_else(damaged)?;
        let ids = input.get_if(|ids: &Texts| ids.is_sound(count as usize))?;
        let order = input.get::<u8>()?.into();
        let sizes = Sizes { items: ids.len(), id_bytes: ids.byte_count(), ..Sizes::default() };
        let _memory = sizes.reserve_index(stage.engine())?;
        stage.produced(ids.len());
        Ok(Self { order, ids, ties, equally_popular: Vec::new(), sizes, _memory })
    }
}

/// As many rows as a task has room for.
pub(crate) struct Rows {
    /// How many rows each item has. Observations name an item by its code here.
    pub items: Stored<MapOutput<u32>>,
    pub by_user: Stored<MapOutput<Observation>>,
    pub item_order: IdOrder,
    pub user_order: IdOrder,
}

impl Rows {
    pub fn new(
        stage: &Stage,
        items: MapOutput<u32>,
        by_user: MapOutput<Observation>,
    ) -> Result<Self> {
        let [item_order, user_order] =
            [items.keys(), by_user.keys()].map(|ids| IdOrder::of(ids.iter()));
        Ok(Self {
            items: stage.store(items)?,
            by_user: stage.store(by_user)?,
            item_order,
            user_order,
        })
    }
}

fn read_split<S: RatingSplit>(
    stage: &Stage,
    split: S,
    task: &mut Task,
) -> Result<(Vec<Rows>, S::Tally)> {
    let (mut items, mut users) =
        (stage.emitter(Some(|rows: &mut u32, more| *rows += more)), stage.emitter(None));
    let (mut all, mut codes) = (Vec::new(), Vec::new());
    let mut put_away = |items: &mut Emitter<u32>, users: &mut Emitter<Observation>| {
        let (items, by_user) =
            (items.take(&mut task.counters), users.take(&mut Default::default()));
        Rows::new(stage, items, by_user).map(|rows| all.push(rows))
    };
    let mut unread = None;
    let tally = split.read(&mut |batch| {
        let unread = unread.get_or_insert(batch.expected_rows);
        users.expect(*unread);
        *unread = unread.saturating_sub(batch.ratings.len());
        codes.clear();
        items.emit_all(batch.items.iter(), |_, code| {
            codes.push(code);
            1
        });
        users.emit_all(batch.users.iter(), |row, _| Observation {
            item_code: codes[row],
            rating: batch.ratings[row],
            time: batch.times[row],
        });
        if users.is_full() || items.is_full() {
            put_away(&mut items, &mut users)?;
        }
        stage.engine().cancel().check()
    })?;
    put_away(&mut items, &mut users)?;
    Ok((all, tally))
}

struct CountRows(IdOrder);

impl Reducer<u32> for CountRows {
    /// A range of ids, and the rows of each.
    type Output = (Texts, Vec<u32>);

    fn order(&self) -> &impl KeyOrder {
        &self.0
    }

    fn reduce(
        &self,
        groups: &mut Groups<u32, impl KeyOrder>,
        _: &mut Task,
    ) -> Result<Self::Output> {
        let (mut ids, mut counts) = Self::Output::default();
        while groups.next_group() {
            ids.push(self.0.spelling(groups.key()));
            let mut rows = 0u32;
            while let Some(part) = groups.next_part() {
                rows = part.values.iter().fold(rows, |rows, &more| rows.saturating_add(more));
            }
            counts.push(rows);
        }
        Ok((ids, counts))
    }
}

pub(crate) fn run<S: RatingSplit>(
    engine: &Engine,
    splits: impl Iterator<Item = S> + Send,
) -> Result<(ItemIndex, Vec<Rows>, Vec<S::Tally>)> {
    let stage = engine.stage(NAME);
    let (rows, tallies) = map(&stage, splits)?;
    let order = IdOrder::of_all(rows.iter().map(|rows| rows.item_order));
    let runs = stage.tasks(&rows, |rows, _| stage.sort(rows.items.clone().take()?, &order))?;
    Ok((reduce(&stage, runs, order)?, rows, tallies))
}

pub(crate) fn map<S: RatingSplit>(
    stage: &Stage,
    splits: impl Iterator<Item = S> + Send,
) -> Result<(Vec<Rows>, Vec<S::Tally>)> {
    let (rows, tallies): (Vec<_>, _) =
        stage.tasks(splits, |split, task| read_split(stage, split, task))?.into_iter().unzip();
    Ok((rows.into_iter().flatten().collect(), tallies))
}

pub(crate) fn reduce(stage: &Stage, runs: Vec<Run<u32>>, order: IdOrder) -> Result<ItemIndex> {
    // The ranges are stored and measured first, so that too many items are refused, not loaded.
    let (mut ranges, mut items, mut id_bytes, mut most_rows) = (Vec::new(), 0, 0, 0);
    stage.reduce(&CountRows(order), runs, |_, (ids, counts)| {
        (items, id_bytes) = (items + ids.len(), id_bytes + ids.byte_count());
        most_rows = counts.iter().copied().fold(most_rows, u32::max);
        stage.store((ids, counts)).map(|range| ranges.push(range))
    })?;
    u32::try_from(items).map_err(|_| Error::TooMany("items"))?;
    let sizes = Sizes { items, id_bytes, most_users: most_rows as usize, longest_history: 0 };
    let _memory = sizes.reserve_index(stage.engine())?;

    let (mut ids, mut counts) = (Texts::with_capacity(items, id_bytes), Vec::with_capacity(items));
    for range in ranges {
        let (range_ids, range_counts) = range.take()?;
        range_ids.iter().for_each(|id| ids.push(id));
        counts.extend(range_counts);
    }
    let (ties, equally_popular) = number_by_popularity(counts);
    stage.produced(items);
    Ok(ItemIndex { ids, order, ties, equally_popular, sizes, _memory })
}

fn number_by_popularity(rows_by_rank: Vec<u32>) -> (TieOrder, Vec<usize>) {
    let mut popular_first: Vec<_> = rows_by_rank.into_iter().zip(0u32..).collect();
    popular_first.sort_by_key(|&(rows, _)| Reverse(rows));
    let equally_popular = popular_first.chunk_by(|a, b| a.0 == b.0).map(<[_]>::len).collect();
    (TieOrder::new(inverse(popular_first.into_iter().map(|(_, rank)| rank))), equally_popular)
}

/// The place of each number in a permutation.
fn inverse(permutation: impl ExactSizeIterator<Item = u32>) -> Vec<u32> {
    let mut places = vec![0; permutation.len()];
    (0..).zip(permutation).for_each(|(place, number)| places[number as usize] = place);
    places
}
