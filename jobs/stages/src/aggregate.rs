//! Stage 8, Rows: each user's best candidates, with the ids restored.

use itemcf_engine::archive::Writer;
use itemcf_engine::{Block, Counters, Entry, Result, Stage};

use crate::chain::Context;
use crate::partial_multiply::BestCandidates;
use crate::{ListOptions, RankedLists, SimilarityMatrix};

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
    offered: Vec<Offered>,
    options: &'j ListOptions,
    encode: E,
}

impl<'j, T: Send, E: Fn(RankedLists) -> T + Sync> Aggregate<'j, E> {
    pub fn new(
        context: Context<'j>,
        similarities: &SimilarityMatrix,
        options: &'j ListOptions,
        encode: E,
    ) -> Result<Self> {
        let is_filtered = |offer: &Entry<f32>| !options.filter.admits_item(offer.column());
        let mut offered = Vec::new();
        for block in similarities.offers.blocks() {
            offered.extend(block.load()?.rows().map(|(_, offers)| match offers {
                [] => Offered::Nothing,
                _ if !options.filter.admits_all_items() && offers.iter().any(is_filtered) => {
                    Offered::SomeFiltered
                }
                _ => Offered::Some,
            }));
        }
        Ok(Self { context, offered, options, encode })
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
            shelf.save(NAME, settings, &|out| Writer(out).put_matrix(&best.0))
        })
    }

    fn finish(&self, lists: &Block<f32>, counters: &mut Counters) -> Result<(T, usize)> {
        let (histories, mut loaded) = (self.context.users.ratings(), None);
        let is_short = |&(user, list): &(u32, &[_])| {
            list.len() < self.options.top && self.options.filter.admits_user(user)
        };
        for (user, list) in lists.rows().filter(is_short) {
            let block = match loaded
                .take()
                .filter(|block: &std::sync::Arc<Block<f32>>| block.row_range().contains(&user))
            {
                Some(block) => block,
                None => histories.load_block_of(user)?,
            };
            counters.add(if list.is_empty() { "EMPTY_LISTS" } else { "SHORT_LISTS" }, 1);
            counters.add(self.why_short(user, loaded.insert(block).row(user)), 1);
        }
        let owners = self.context.users.ids(lists.row_range())?;
        let lists = RankedLists::new(owners.iter().collect(), lists, self.context.items);
        let filled = lists.filled_count();
        Ok(((self.encode)(lists), filled))
    }

    /// The counter for the reason why a user's list is not full.
    fn why_short(&self, user: u32, history: &[Entry<f32>]) -> &'static str {
        let rated = history.iter().filter(|entry| entry.value() != 0.0);
        match rated.map(|entry| self.offered[entry.column() as usize]).max() {
            None | Some(Offered::Nothing) => "NO_NEIGHBORS",
            Some(Offered::Some) if !self.options.filter.has_pairs_for(user) => "FEW_CANDIDATES",
            Some(_) => "FILTERED",
        }
    }
}
