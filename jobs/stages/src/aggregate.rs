//! Stage 8, a merge of top-k lists: each user's best candidates, with the ids restored.

use itemcf_engine::{Block, Cut, Engine, Result, Stage, Texts};

use crate::{ItemIndex, SimilarityMatrix, UserVectors};

const NAME: &str = "aggregate";

/// The lists of some users, or the neighbours of some items, in the order of their ids.
pub struct RankedLists<'a> {
    owners: Vec<&'a [u8]>,
    lists: Block<f32>,
    /// The id of every entry. Looked up in one go, so that the waits for memory overlap.
    items: Texts,
}

impl<'a> RankedLists<'a> {
    fn new(owners: Vec<&'a [u8]>, lists: Block<f32>, items: &ItemIndex) -> Self {
        let items =
            items.ids().pick(lists.entries().iter().map(|entry| items.ties().rank(entry.column())));
        Self { owners, lists, items }
    }

    /// Each owner's id, with item ids and scores, best first. Ids are UTF-8; a list may be empty.
    pub fn iter(
        &self,
    ) -> impl Iterator<Item = (&[u8], impl ExactSizeIterator<Item = (&[u8], f32)>)> {
        let mut next = 0;
        let lists = self.lists.rows().map(move |(_, list)| {
            let first = next;
            next += list.len();
            list.iter()
                .enumerate()
                .map(move |(place, entry)| (self.items.get(first + place), entry.value()))
        });
        self.owners.iter().copied().zip(lists)
    }

    /// The number of entries in all the lists.
    pub fn entry_count(&self) -> usize {
        self.lists.entries().len()
    }

    fn filled_lists(&self) -> usize {
        self.lists.rows().filter(|(_, list)| !list.is_empty()).count()
    }
}

pub(crate) struct Aggregate<'j, E> {
    items: &'j ItemIndex,
    users: &'j UserVectors,
    top: usize,
    encode: E,
}

impl<'j, T, E: Fn(RankedLists) -> T> Aggregate<'j, E> {
    pub fn new(items: &'j ItemIndex, users: &'j UserVectors, top: usize, encode: E) -> Self {
        Self { items, users, top, encode }
    }

    /// Finishes one block of users, inside a task of the stage before.
    pub fn run(&self, host: &Stage, best_of_tiles: Vec<Block<f32>>) -> T {
        host.fused(NAME, || {
            let lists = Cut { k: self.top, ties: self.items.ties() }.merge(best_of_tiles);
            let owners = lists.row_range().map(|user| self.users.id(user)).collect();
            let lists = RankedLists::new(owners, lists, self.items);
            let filled = lists.filled_lists();
            ((self.encode)(lists), filled)
        })
    }
}

/// Restores the ids of the neighbour lists themselves.
pub(crate) fn neighbors<T: Send>(
    engine: &Engine,
    items: &ItemIndex,
    similarities: &SimilarityMatrix,
    top: usize,
    encode: impl Fn(RankedLists) -> T + Sync,
    deliver: impl FnMut(T) -> Result<()> + Send,
) -> Result<()> {
    let stage = engine.stage(NAME);
    let items_per_block =
        (stage.block_records(similarities.neighbors.entry_count()) / top.max(1)).max(1);
    let block = |first_rank: u32| {
        let (mut owners, mut lists) = (Vec::new(), Block::new(0, 0));
        for item in
            (first_rank..items.count()).take(items_per_block).map(|r| items.ties().column(r))
        {
            owners.push(items.id(item));
            lists.push_row(|out| out.extend(similarities.neighbors.row(item).iter().take(top)));
        }
        let lists = RankedLists::new(owners, lists, items);
        stage.produced(lists.filled_lists());
        encode(lists)
    };
    let first_ranks = (0..items.count()).step_by(items_per_block);
    stage.stream_tasks(first_ranks, || (), |(), first_rank, _| Ok(block(first_rank)), deliver)
}
