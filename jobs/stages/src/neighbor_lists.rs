//! What `similar` writes instead of running stages 7 and 8: stage 6's lists, shuffled into the
//! order of their items' ids.

use itemcf_engine::shuffle::{DenseEmitter, DenseShuffle, KeyRanges};
use itemcf_engine::{Block, Entry, Result, Stage, Task};

use crate::chain::Context;
use crate::{Filter, ItemIndex, RankedLists, SimilarityMatrix, aggregate};

/// Which neighbours are listed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NeighborLists {
    /// Each item's best, up to this many. A regression's weights below 0 are no neighbours.
    Best(usize),
    /// The same, with any below 0.
    Signed(usize),
    /// As Mahout does: once, under its smaller id, each positive pair that either item kept.
    Pairs,
}

impl NeighborLists {
    /// Those of an item's kept neighbours, best first, that may be listed.
    pub fn of(self, kept: &[Entry<f32>]) -> &[Entry<f32>] {
        &kept
            [..kept.partition_point(|entry| entry.value() > 0.0 || matches!(self, Self::Signed(_)))]
    }
}

struct ByRank<'j, E> {
    stage: &'j Stage<'j>,
    items: &'j ItemIndex,
    which: NeighborLists,
    filter: &'j Filter,
    encode: E,
}

impl<T: Send, E: Fn(RankedLists) -> T + Sync> DenseShuffle for ByRank<'_, E> {
    type Input = f32;
    type Value = f32;
    type Output = T;

    fn map(&self, neighbors: &Block<f32>, out: &mut DenseEmitter<f32>) {
        let rank = |item| self.items.ties().rank(item);
        for (item, kept) in neighbors.rows() {
            match self.which {
                NeighborLists::Best(top) | NeighborLists::Signed(top) => {
                    let listed = self
                        .which
                        .of(kept)
                        .iter()
                        .filter(|neighbor| self.filter.is_in_stock(neighbor.column()));
                    listed.take(top).for_each(|&neighbor| out.emit(rank(item), neighbor));
                }
                NeighborLists::Pairs => {
                    for neighbor in kept.iter().filter(|neighbor| neighbor.value() > 0.0) {
                        let (a, b) = (item, neighbor.column());
                        let (smaller, larger) = if rank(a) < rank(b) { (a, b) } else { (b, a) };
                        out.emit(rank(smaller), Entry::new(larger, neighbor.value()));
                    }
                }
            }
        }
    }

    fn reduce(&self, mut lists: Block<f32>, _: &mut Task) -> Result<T> {
        if self.which == NeighborLists::Pairs {
            lists = lists.map_rows(|_, larger, out| {
                let mut larger = larger.to_vec();
                larger.sort_by_cached_key(|entry| self.items.ties().rank(entry.column()));
                larger.dedup_by_key(|entry| entry.column());
                out.append(&mut larger);
            });
        }
        let owners = lists.row_range().map(|rank| self.items.ids().get(rank as usize)).collect();
        let lists = RankedLists::new(owners, &lists, None, self.items);
        self.stage.produced(lists.filled_count());
        Ok((self.encode)(lists))
    }
}

pub(crate) fn run<T: Send>(
    Context { engine, items, .. }: Context,
    SimilarityMatrix { neighbors, .. }: &SimilarityMatrix,
    (which, filter): (NeighborLists, &Filter),
    encode: impl Fn(RankedLists) -> T + Sync,
    deliver: impl FnMut(T) -> Result<()> + Send,
) -> Result<()> {
    let (stage, _lengths) = (engine.stage(aggregate::NAME), items.reserve(engine, 12)?);
    // Of pairs, the first ids get up to twice their own.
    let weight = if which == NeighborLists::Pairs { 2 } else { 1 };
    let lengths = stage.summarize_rows(neighbors, |_, kept| weight * kept.len() as u32)?;
    let by_rank: Vec<_> =
        (0..items.count()).map(|rank| lengths[items.ties().column(rank) as usize]).collect();
    let ranges = KeyRanges::balanced(&by_rank, stage.block_records(neighbors.entry_count()));
    stage.dense_shuffle(
        &ByRank { stage: &stage, items, which, filter, encode },
        neighbors,
        &ranges,
        deliver,
    )
}
