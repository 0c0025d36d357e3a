//! Stage 6, a merge of top-k lists: each item's neighbours, and what it offers from a history.

use itemcf_engine::shuffle::{DenseEmitter, DenseShuffle, KeyRanges};
use itemcf_engine::{Block, Cut, Engine, Entry, Matrix, Result, Stage, Task};

use crate::pairwise_similarity::BestOfTiles;
use crate::{ItemIndex, ModelOptions, NeighborsOf};

/// Two tables with a row per item, best first.
#[derive(Clone, Debug)]
pub struct SimilarityMatrix {
    /// The neighbours that the item keeps.
    pub neighbors: Matrix<f32>,
    /// The candidates that it offers to a user who has it.
    pub offers: Matrix<f32>,
}

/// Turns the neighbour lists round, when it is the candidates that keep them.
struct Offers<'j> {
    neighbors: &'j Matrix<f32>,
    /// Of the candidates that kept an item, how many it offers. This bounds a query's cost.
    keepers: Cut<'j>,
    /// How many of its own neighbours it offers too, so that no basket comes back empty.
    own: usize,
}

impl DenseShuffle<&Block<f32>> for Offers<'_> {
    type Value = f32;
    type Output = Block<f32>;

    fn map(&self, neighbors: &Block<f32>, out: &mut DenseEmitter<f32>) {
        out.emit_transposed(neighbors);
    }

    fn reduce(&self, keepers: Block<f32>, _: &mut Task) -> Block<f32> {
        let mut offers = Vec::new();
        keepers.map_rows(|item, keepers, out| {
            offers.clear();
            self.keepers.select(keepers.iter().copied(), &mut offers);
            let from_keepers = offers.len();
            for &own in self.neighbors.row(item).iter().take(self.own) {
                match offers[..from_keepers].iter_mut().find(|o| o.column() == own.column()) {
                    Some(both) => *both = Entry::new(own.column(), own.value().max(both.value())),
                    None => offers.push(own),
                }
            }
            offers.sort_by(|a, b| b.value().total_cmp(&a.value()));
            out.extend_from_slice(&offers);
        })
    }
}

impl Offers<'_> {
    fn run(&self, stage: &Stage) -> Result<Matrix<f32>> {
        let keepers = stage.count_columns(self.neighbors)?;
        let ranges =
            KeyRanges::balanced(&keepers, stage.block_records(self.neighbors.entry_count()));
        let blocks = self.neighbors.blocks().iter().map(|block| &**block);
        Ok(Matrix::new(stage.dense_shuffle(self, blocks, &ranges)?, self.neighbors.row_count()))
    }
}

pub(crate) fn run(
    engine: &Engine,
    best_of_tiles: BestOfTiles,
    items: &ItemIndex,
    options: &ModelOptions,
) -> Result<SimilarityMatrix> {
    let stage = engine.stage("similarityMatrix");
    let (k, ties) = (options.neighbors, items.ties());
    let blocks = stage.tasks(best_of_tiles, |tiles, _| Ok(Cut { k, ties }.merge(tiles)))?;
    let mut neighbors = Matrix::new(blocks, items.count());
    if options.measure.rows_sum_to_one() {
        neighbors = stage.rows(neighbors, &scale_to_sum_one)?;
    }
    stage.produced(neighbors.entry_count());

    let offers = match options.neighbors_of {
        NeighborsOf::History => neighbors.clone(),
        NeighborsOf::Candidate => {
            let keepers = Cut { k: k.saturating_mul(3), ties };
            Offers { neighbors: &neighbors, keepers, own: (k / 10).max(1) }.run(&stage)?
        }
    };
    Ok(SimilarityMatrix { neighbors, offers })
}

fn scale_to_sum_one(_item: u32, neighbors: &[Entry<f32>], out: &mut Vec<Entry<f32>>) {
    let total: f64 = neighbors.iter().map(|entry| f64::from(entry.value()).abs()).sum();
    let scaled = |entry: &Entry<f32>| (f64::from(entry.value()) / total) as f32;
    out.extend(neighbors.iter().map(|entry| Entry::new(entry.column(), scaled(entry))));
}
