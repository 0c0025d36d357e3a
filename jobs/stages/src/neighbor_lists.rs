//! What `similar` writes instead of running stages 7 and 8: stage 6's lists, with ids restored.

use itemcf_engine::shuffle::{DenseEmitter, DenseShuffle, KeyRanges};
use itemcf_engine::{Block, Engine, Entry, Matrix, Result, Task, TieOrder};

use crate::{ItemIndex, RankedLists, SimilarityMatrix, aggregate};

/// Which neighbours are listed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NeighborLists {
    /// Each item's best, up to this many.
    Best(usize),
    /// As Mahout does: once, under its smaller id, each positive pair that either item kept.
    Pairs,
}

/// Sends each pair to the rank of its smaller id.
struct Pairs<'j>(&'j TieOrder);

impl DenseShuffle<&Block<f32>> for Pairs<'_> {
    type Value = f32;
    type Output = Block<f32>;

    fn map(&self, neighbors: &Block<f32>, out: &mut DenseEmitter<f32>) {
        for (item, kept) in neighbors.rows() {
            for neighbor in kept.iter().filter(|neighbor| neighbor.value() > 0.0) {
                let (a, b) = (self.0.rank(item), self.0.rank(neighbor.column()));
                out.emit(a.min(b), Entry::new(a.max(b), neighbor.value()));
            }
        }
    }

    fn reduce(&self, pairs: Block<f32>, _: &mut Task) -> Block<f32> {
        pairs.map_rows(|_, larger, out| {
            let mut larger = larger.to_vec();
            larger.sort_by_key(Entry::column);
            larger.dedup_by_key(|entry| entry.column());
            out.extend(larger.iter().map(|e| Entry::new(self.0.column(e.column()), e.value())));
        })
    }
}

pub(crate) fn run<T: Send>(
    engine: &Engine,
    items: &ItemIndex,
    SimilarityMatrix { neighbors, .. }: &SimilarityMatrix,
    which: NeighborLists,
    encode: impl Fn(RankedLists) -> T + Sync,
    deliver: impl FnMut(T) -> Result<()> + Send,
) -> Result<()> {
    let (stage, ties) = (engine.stage(aggregate::NAME), items.ties());
    let lengths: Vec<_> =
        (0..items.count()).map(|rank| neighbors.row(ties.column(rank)).len() as u32).collect();
    let ranges = KeyRanges::balanced(&lengths, stage.block_records(neighbors.entry_count()));
    let pairs = || {
        stage.dense_shuffle(&Pairs(ties), neighbors.blocks().iter().map(|block| &**block), &ranges)
    };
    let pairs = Matrix::new(
        (which == NeighborLists::Pairs).then(pairs).transpose()?.unwrap_or_default(),
        items.count(),
    );

    let encode_range = |ranks: &std::ops::Range<u32>| {
        let mut lists = Block::new(ranks.start, 0);
        for rank in ranks.clone() {
            lists.push_row(|out| match which {
                NeighborLists::Best(top) => {
                    out.extend(neighbors.row(ties.column(rank)).iter().take(top))
                }
                NeighborLists::Pairs => out.extend(pairs.row(rank)),
            });
        }
        let lists = RankedLists::new(
            ranks.clone().map(|rank| items.ids().get(rank as usize)).collect(),
            lists,
            items,
        );
        stage.produced(lists.filled_count());
        encode(lists)
    };
    stage.stream_tasks(ranges.iter(), || (), |(), ranks, _| Ok(encode_range(ranks)), deliver)
}
