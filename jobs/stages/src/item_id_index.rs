//! Stage 1, a Shuffle: item id <-> dense index. An exact dictionary, never a hash.
//!
//! Its map is the only pass over the input, so it emits stage 2's records as well.

use std::cmp::Reverse;

use itemcf_engine::shuffle::{Combiner, Emitter, Groups, KeyOrder, MapOutput, Mapper, Reducer};
use itemcf_engine::{Engine, Error, Result, Task, Texts, TieOrder};

use crate::user_vectors::{Observation, Rows};
use crate::{IdOrder, RatingSplit};

/// The items, numbered from the one with most rows, so that busy sums share cache lines.
#[derive(Clone, Debug)]
pub struct ItemIndex {
    ids: Texts,
    order: IdOrder,
    ties: TieOrder,
    /// The sizes of the runs of items that have equally many rows.
    equally_popular: Vec<usize>,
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

/// What one map task saw of an item.
#[derive(Clone, Copy)]
struct Sighting {
    /// The number by which that task's observations name the item.
    code: u32,
    rows: u32,
}

struct ReadRatings;

impl<S: RatingSplit> Mapper<S> for ReadRatings {
    type Value = Sighting;
    type Side = (MapOutput<Observation>, S::Tally);

    const COMBINER: Option<Combiner<Sighting>> = Some(|kept, next| kept.rows += next.rows);

    fn map(&self, split: S, items: &mut Emitter<Sighting>, task: &mut Task) -> Result<Self::Side> {
        let mut users = Emitter::new(None);
        let mut codes = Vec::new();
        let tally = split.read(&mut |batch| {
            users.expect(batch.expected_rows);
            codes.clear();
            items.emit_all(batch.items.iter(), |_, code| {
                codes.push(code);
                Sighting { code, rows: 1 }
            });
            users.emit_all(batch.users.iter(), |row, _| Observation {
                item_code: codes[row],
                rating: batch.ratings[row],
                time: batch.times[row],
            });
            task.cancel.check()
        })?;
        Ok((users.finish()?, tally))
    }
}

/// One range of ids: each with its rows in all, and the code that each task gave it.
#[derive(Default)]
struct IdRange {
    ids: Texts,
    rows: Vec<u64>,
    codes: Vec<TaskCode>,
}

struct TaskCode {
    task: u32,
    code: u32,
    place_in_range: u32,
}

struct CollectIds(IdOrder);

impl Reducer<Sighting> for CollectIds {
    type Output = IdRange;

    fn order(&self) -> &impl KeyOrder {
        &self.0
    }

    fn reduce(&self, groups: Groups<Sighting>, _: &mut Task) -> Result<IdRange> {
        let mut range = IdRange::default();
        for (place_in_range, group) in (0..).zip(groups.iter()) {
            range.ids.push(self.0.spelling(group.key()));
            range.rows.push(group.values().map(|sighting| u64::from(sighting.rows)).sum());
            for part in group.parts() {
                let task = part.task as u32;
                let code = |seen: &Sighting| TaskCode { task, code: seen.code, place_in_range };
                range.codes.extend(part.values.iter().map(code));
            }
        }
        Ok(range)
    }
}

pub(crate) fn run<S: RatingSplit>(
    engine: &Engine,
    splits: impl Iterator<Item = S> + Send,
) -> Result<(ItemIndex, Rows, Vec<S::Tally>)> {
    let stage = engine.stage("itemIDIndex");
    let (sightings, sides) = stage.map(&ReadRatings, splits)?;
    let (by_user, tallies) = sides.into_iter().unzip();
    let mut items_by_code: Vec<_> = sightings.iter().map(|s| vec![0; s.keys().len()]).collect();
    let order = IdOrder::of_outputs(&stage, &sightings)?;
    let ranges = stage.reduce(&CollectIds(order), sightings)?;

    let ids: Texts = ranges.iter().flat_map(|range| range.ids.iter()).collect();
    u32::try_from(ids.len()).map_err(|_| Error::TooMany("items"))?;
    let (ties, equally_popular) =
        number_by_popularity(ranges.iter().flat_map(|range| &range.rows).copied());
    let mut first_rank = 0;
    for range in &ranges {
        for &TaskCode { task, code, place_in_range } in &range.codes {
            items_by_code[task as usize][code as usize] = ties.column(first_rank + place_in_range);
        }
        first_rank += range.ids.len() as u32;
    }
    stage.produced(ids.len());
    Ok((ItemIndex { ids, order, ties, equally_popular }, Rows { by_user, items_by_code }, tallies))
}

fn number_by_popularity(rows_by_rank: impl Iterator<Item = u64>) -> (TieOrder, Vec<usize>) {
    let mut popular_first: Vec<_> = rows_by_rank.zip(0u32..).collect();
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
