//! Stage 6: each item's neighbours, and what it offers from a history. Where it is the candidates
//! that keep the neighbours, that is a Shuffle.

use std::cmp::Reverse;

use bytemuck::{Pod, Zeroable};
use itemcf_engine::archive::{Reader, Writer};
use itemcf_engine::shuffle::{DenseEmitter, DenseShuffle, KeyRanges};
use itemcf_engine::{
    Block, Cut, Entry, Matrix, Result, Stage, StoredBlock, Task, collect_into, sort_by_score,
};

use crate::chain::Context;
use crate::kept::Output;
use crate::pairwise_similarity::BestPairs;
use crate::{ItemIndex, ModelOptions, NeighborsOf};

pub(crate) const NAME: &str = "similarityMatrix";

/// Two tables with a row per item, best first.
#[derive(Clone, Debug)]
pub struct SimilarityMatrix {
    /// The neighbours that the item keeps. After [`train_for_lists`](crate::chain::train_for_lists)
    /// there may be no rows.
    pub neighbors: Matrix<f32>,
    /// The candidates that it offers to a user who has it.
    pub offers: Matrix<f32>,
    are_the_same: bool,
    /// The options that they were made with.
    pub(crate) settings: String,
}

impl SimilarityMatrix {
    /// With no `offers`, items offer their own neighbours.
    pub(crate) fn new(
        neighbors: Matrix<f32>,
        offers: Option<Matrix<f32>>,
        settings: String,
    ) -> Self {
        Self {
            are_the_same: offers.is_none(),
            offers: offers.unwrap_or_else(|| neighbors.clone()),
            neighbors,
            settings,
        }
    }
}

impl Output for SimilarityMatrix {
    const STAGE: &'static str = NAME;

    fn save(&self, out: &mut Writer) -> Result<()> {
        out.put(&(self.settings.clone(), u8::from(self.are_the_same)))?;
        out.put_matrix(&self.neighbors)?;
        if self.are_the_same { Ok(()) } else { out.put_matrix(&self.offers).map(drop) }
    }

    fn restore(input: &mut Reader, stage: &Stage) -> Result<Self> {
        let ((settings, are_the_same), neighbors) =
            (input.get::<(_, u8)>()?, input.get_matrix(stage)?);
        let offers = if are_the_same == 1 { neighbors.clone() } else { input.get_matrix(stage)? };
        stage.produced(neighbors.entry_count());
        Ok(Self { neighbors, offers, are_the_same: are_the_same == 1, settings })
    }
}

/// Turns the neighbour lists round.
struct Offers<'j> {
    stage: &'j Stage<'j>,
    /// Of the candidates that kept an item, how many it offers. This bounds a query's cost.
    keepers: Cut<'j>,
    /// How many of its own neighbours it offers too, so that no basket comes back empty.
    own: usize,
    /// Whether these are a regression's weights, which matter by their size and hold in one direction.
    are_weights: bool,
}

#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C, packed)]
struct Offer {
    similarity: f32,
    is_own: u8,
}

impl DenseShuffle for Offers<'_> {
    type Input = f32;
    type Value = Offer;
    type Output = StoredBlock<f32>;

    fn map(&self, neighbors: &Block<f32>, out: &mut DenseEmitter<Offer>) {
        for (item, kept) in neighbors.rows() {
            for (place, neighbor) in kept.iter().enumerate() {
                out.emit(
                    neighbor.column(),
                    Entry::new(item, Offer { similarity: neighbor.value(), is_own: 0 }),
                );
                if place < self.own {
                    out.emit(
                        item,
                        Entry::new(
                            neighbor.column(),
                            Offer { similarity: neighbor.value(), is_own: 1 },
                        ),
                    );
                }
            }
        }
    }

    fn reduce(&self, offered: Block<Offer>, _: &mut Task) -> Result<Self::Output> {
        let mut own = Vec::new();
        self.stage.store_block(offered.map_rows(|_, offered, out| {
            let start = out.len();
            for offer in offered {
                let kind = if offer.value().is_own == 1 { &mut own } else { &mut *out };
                kind.push(Entry::new(offer.column(), offer.value().similarity));
            }
            if out.len() - start > self.keepers.k {
                self.keep_largest(start, out);
            }
            if self.are_weights && out.len() > start {
                own.clear();
            }
            let from_keepers = start..out.len();
            for own in own.drain(..) {
                match place_of(own.column(), &out[from_keepers.clone()])
                    .map(|at| &mut out[start + at])
                {
                    Some(both) => *both = Entry::new(own.column(), own.value().max(both.value())),
                    None => out.push(own),
                }
            }
            sort_by_score(&mut out[start..]);
        }))
    }
}

/// Of a column that occurs at most once. It looks at every entry, since
/// that compiles to SIMD and a loop that may end early does not.
fn place_of(column: u32, entries: &[Entry<f32>]) -> Option<usize> {
    let numbers = entries
        .iter()
        .zip(1u32..)
        .map(|(entry, number)| if entry.column() == column { number } else { 0 });
    (numbers.fold(0, |found, number| found | number) as usize).checked_sub(1)
}

impl Offers<'_> {
    fn keep_largest(&self, start: usize, out: &mut Vec<Entry<f32>>) {
        if !self.are_weights {
            return self.keepers.select(out.split_off(start).into_iter(), out);
        }
        let rank = |offer: &Entry<f32>| self.keepers.ties.rank(offer.column());
        out[start..]
            .sort_unstable_by_key(|offer| (Reverse(offer.value().abs().to_bits()), rank(offer)));
        out.truncate(start + self.keepers.k);
    }

    fn run(&self, neighbors: Matrix<f32>) -> Result<Matrix<f32>> {
        let (mut offered, mut blocks) = (self.stage.count_columns(&neighbors)?, Vec::new());
        let own = self.own.min(neighbors.entry_count() / offered.len().max(1)) as u32;
        offered.iter_mut().for_each(|keepers| *keepers += own);
        let ranges =
            KeyRanges::balanced(&offered, self.stage.block_records(neighbors.entry_count()));
        let items = neighbors.row_count();
        self.stage.dense_shuffle(self, neighbors, &ranges, collect_into(&mut blocks))?;
        Ok(Matrix::new(blocks, items))
    }
}

/// Each item's best pairs as its neighbours.
pub(crate) fn neighbors(
    stage: &Stage,
    items: &ItemIndex,
    BestPairs(mut neighbors): BestPairs,
    options: &ModelOptions,
) -> Result<Matrix<f32>> {
    if options.measure.rows_sum_to_one() {
        neighbors = stage.rows(neighbors, &scale_to_sum_one)?;
    }
    if options.measure.regression_penalty().is_some() {
        let all = Cut { k: usize::MAX, ties: items.ties() };
        let best_first =
            |_, kept: &[Entry<f32>], out: &mut Vec<_>| all.select(kept.iter().copied(), out);
        neighbors = stage.rows(neighbors, &best_first)?;
    }
    stage.produced(neighbors.entry_count());
    Ok(neighbors)
}

/// What each item offers, where it is the candidates that keep the neighbours.
pub(crate) fn turn_round(
    stage: &Stage,
    items: &ItemIndex,
    neighbors: Matrix<f32>,
    options: &ModelOptions,
) -> Result<Matrix<f32>> {
    let (k, are_weights) = (options.neighbors, options.measure.regression_penalty().is_some());
    let keepers = Cut { k: k.saturating_mul(3), ties: items.ties() };
    Offers { stage, keepers, own: (k / 10).max(1), are_weights }.run(neighbors)
}

pub(crate) fn run(
    Context { engine, items, .. }: Context,
    best: BestPairs,
    options: &ModelOptions,
    keeps_neighbors: bool,
) -> Result<SimilarityMatrix> {
    let (stage, _counts) = (engine.stage(NAME), items.reserve(engine, 16)?);
    let (neighbors, [.., settings]) =
        (neighbors(&stage, items, best, options)?, options.by_stage());
    if options.neighbors_of == NeighborsOf::History {
        return Ok(SimilarityMatrix::new(neighbors, None, settings));
    }
    let kept =
        if keeps_neighbors { neighbors.clone() } else { Matrix::new(Vec::new(), items.count()) };
    Ok(SimilarityMatrix::new(kept, Some(turn_round(&stage, items, neighbors, options)?), settings))
}

fn scale_to_sum_one(_item: u32, neighbors: &[Entry<f32>], out: &mut Vec<Entry<f32>>) {
    let total: f64 = neighbors.iter().map(|entry| f64::from(entry.value()).abs()).sum();
    let scaled = |entry: &Entry<f32>| (f64::from(entry.value()) / total) as f32;
    out.extend(neighbors.iter().map(|entry| Entry::new(entry.column(), scaled(entry))));
}
