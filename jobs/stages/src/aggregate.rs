//! Stage 8, Rows: each user's best candidates, filled up and explained, with the ids restored.

use itemcf_engine::archive::Writer;
use itemcf_engine::{Block, Counters, Entry, Loaded, Matrix, Result, Stage};

use crate::chain::Context;
use crate::partial_multiply::{BestCandidates, PartialMultiply};
use crate::{Popularity, RankedLists, explain};

pub(crate) const NAME: &str = "aggregate";

/// What an item offers, as far as that explains a short list.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Offered {
    Nothing,
    Some,
    SomeFiltered,
}

pub(crate) struct Aggregate<'j, E> {
    context: Context<'j>,
    scores: PartialMultiply<'j>,
    offers: &'j Matrix<f32>,
    offered: Vec<Offered>,
    fill: Option<&'j Popularity>,
    encode: E,
}

impl<'j, T: Send, E: Fn(RankedLists) -> T + Sync> Aggregate<'j, E> {
    pub fn new(
        context: Context<'j>,
        scores: PartialMultiply<'j>,
        offers: &'j Matrix<f32>,
        fill: Option<&'j Popularity>,
        encode: E,
    ) -> Result<Self> {
        let (filter, mut offered) = (&scores.options.filter, Vec::new());
        let is_filtered = |offer: &Entry<f32>| !filter.is_in_stock(offer.column());
        for block in offers.blocks() {
            offered.extend(block.load()?.rows().map(|(_, offers)| match offers {
                [] => Offered::Nothing,
                _ if filter.stock.is_some() && offers.iter().any(is_filtered) => {
                    Offered::SomeFiltered
                }
                _ => Offered::Some,
            }));
        }
        Ok(Self { context, scores, offers, offered, fill, encode })
    }

    /// Finishes one block of users, inside a task of the stage before.
    pub fn run_within(&self, host: &Stage, lists: Block<f32>) -> Result<T> {
        host.fused(NAME, |report| {
            let (encoded, filled) = self.finish(&lists, &mut report.counters)?;
            report.records += filled as u64;
            Ok(encoded)
        })
    }

    /// Runs as a stage of its own, and leaves its lists on the shelf.
    pub fn run(
        &self,
        best: &BestCandidates,
        settings: &str,
        deliver: impl FnMut(T) -> Result<()> + Send,
    ) -> Result<()> {
        let stage = self.context.engine.stage(NAME);
        stage.stream_tasks(
            best.0.blocks(),
            || (),
            |(), lists, task| {
                let (encoded, filled) = self.finish(&*lists.load()?, &mut task.counters)?;
                stage.produced(filled);
                Ok(encoded)
            },
            deliver,
        )?;
        self.context.shelf.map_or(Ok(()), |shelf| {
            shelf.save(NAME, settings, &|out| Writer::new(out).put_matrix(&best.0).map(drop))
        })
    }

    fn finish(&self, lists: &Block<f32>, counters: &mut Counters) -> Result<(T, usize)> {
        let (Context { engine, items, users, .. }, options) = (self.context, self.scores.options);
        let needs_histories = options.explain || lists.rows().any(|row| self.is_short(row));
        let histories =
            users.ratings().load_rows(if needs_histories { lists.row_range() } else { 0..0 })?;
        let filled = self.fill.filter(|_| needs_histories).map(|popularity| {
            lists.map_rows(|user, list, out| {
                let before = out.len() + list.len();
                popularity.fill((items, options), (user, histories.row(user)), list, out);
                counters.add("FILLED_LISTS", u64::from(out.len() > before));
            })
        });
        let lists = filled.as_ref().unwrap_or(lists);
        self.count_short(lists, &histories, counters);
        let reasons = options.explain.then(|| {
            let offers = self.offers.load_in_turn(engine.task_bytes() / 4);
            explain::reasons(self.scores, lists, |user| histories.row(user), offers)
        });

        let owners = users.ids(lists.row_range())?;
        let lists = RankedLists::new(owners.iter().collect(), lists, reasons.transpose()?, items);
        let filled = lists.filled_count();
        Ok(((self.encode)(lists), filled))
    }

    fn is_short(&self, (user, list): (u32, &[Entry<f32>])) -> bool {
        list.len() < self.scores.options.top && self.scores.options.filter.admits_user(user)
    }

    /// Counts the lists that are not full, and the reason for each.
    fn count_short(&self, lists: &Block<f32>, histories: &Loaded<f32>, counters: &mut Counters) {
        for (user, list) in lists.rows().filter(|&row| self.is_short(row)) {
            counters.add(if list.is_empty() { "EMPTY_LISTS" } else { "SHORT_LISTS" }, 1);
            // On a cluster, no task has all the offers that would tell why.
            if self.offered.is_empty() {
                continue;
            }
            let rated = histories.row(user).iter().filter(|entry| entry.value() != 0.0);
            let has_pairs = self.scores.options.filter.has_pairs_for(user);
            let why = match rated.map(|entry| self.offered[entry.column() as usize]).max() {
                None | Some(Offered::Nothing) => "NO_NEIGHBORS",
                Some(Offered::Some) if !has_pairs => "FEW_CANDIDATES",
                Some(_) => "FILTERED",
            };
            counters.add(why, 1);
        }
    }
}
