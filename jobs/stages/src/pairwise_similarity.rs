//! Stage 5, a Product: two items meet once for every user who has both.

use std::marker::PhantomData;

use itemcf_engine::archive::{Reader, Writer};
use itemcf_engine::product::{Arithmetic, Bytes, Integers, Product};
use itemcf_engine::{Cut, Entry, Matrix, Result, Stage, collect_into};

use crate::ModelOptions;
use crate::chain::Context;
use crate::kept::Output;
use crate::similarity::{Pairs, Similarity};
use crate::weights::{ByUser, Units, Weights};

pub(crate) const NAME: &str = "pairwiseSimilarity";

/// Each item's best similarities, over all the tiles.
pub(crate) struct BestPairs(pub Matrix<f32>);

impl Output for BestPairs {
    const STAGE: &'static str = NAME;

    fn save(&self, out: &mut Writer) -> Result<()> {
        out.put_matrix(&self.0).map(drop)
    }

    fn restore(input: &mut Reader, stage: &Stage) -> Result<Self> {
        input.get_matrix(stage).map(Self)
    }
}

/// Pairs that go to the measure at a time.
const CHUNK: usize = 128;

struct PairwiseSimilarity<'j, A> {
    measure: &'j dyn Similarity,
    units: &'j Units,
    norms: &'j [f64],
    threshold: f64,
    cut: Cut<'j>,
    arithmetic: PhantomData<A>,
}

impl<A: Arithmetic<Left = i32, Sum = i64>> Product for PairwiseSimilarity<'_, A> {
    type Arithmetic = A;
    type Stored = i32;

    fn cut(&self) -> Cut<'_> {
        self.cut
    }

    fn factors(&self, _item: u32, users: &[Entry<i32>]) -> impl Iterator<Item = (u32, i32)> {
        users.iter().map(|user| (user.column(), user.value()))
    }

    fn excluded(&self, item: u32, _users: &[Entry<i32>]) -> impl Iterator<Item = u32> {
        std::iter::once(item)
    }

    fn finish(&self, item: u32, others: &[u32], sums: &[i64], scores: &mut [f32]) {
        let (mut real_sums, mut other_norms) = ([0.0; CHUNK], [0.0; CHUNK]);
        let chunks = others.chunks(CHUNK).zip(sums.chunks(CHUNK)).zip(scores.chunks_mut(CHUNK));
        for ((others, sums), scores) in chunks {
            for (norm, &other) in other_norms.iter_mut().zip(others) {
                *norm = self.norms[other as usize];
            }
            self.units.scale(item, others, sums, &mut real_sums);
            let (sums, norm) = (&real_sums[..others.len()], self.norms[item as usize]);
            let pairs = Pairs { sums, norm, other_norms: &other_norms, threshold: self.threshold };
            self.measure.score_pairs(pairs, scores);
        }
    }

    fn is_symmetric(&self) -> bool {
        self.measure.is_symmetric()
    }
}

impl<A: Arithmetic<Left = i32, Sum = i64>> PairwiseSimilarity<'_, A> {
    fn run(
        &self,
        stage: &Stage,
        by_item: Matrix<i32>,
        by_user: Matrix<A::Right>,
    ) -> Result<BestPairs> {
        // As Mahout counts them: each pair of a user's items once, and each item with itself.
        stage.count("COOCCURRENCES", (by_user.pair_count() + by_user.entry_count() as u64) / 2);
        let (items, mut blocks) = (by_item.row_count(), Vec::new());
        stage.product(
            self,
            by_item,
            by_user,
            |best| stage.store_block(best),
            collect_into(&mut blocks),
        )?;
        Ok(BestPairs(Matrix::new(blocks, items)))
    }
}

pub(crate) fn run(
    Context { engine, items, .. }: Context,
    Weights { by_item, by_user, units, norms, data }: Weights,
    options: &ModelOptions,
) -> Result<BestPairs> {
    let (stage, _norms) = (engine.stage(NAME), items.reserve(engine, 20)?);
    let prepared = options.measure.prepare(&data);
    let (measure, units, norms) =
        (prepared.as_deref().unwrap_or(&*options.measure), &units, &norms[..]);
    let threshold = options.min_similarity.unwrap_or(0.0);
    let cut = Cut { k: options.neighbors, ties: items.ties() };
    match by_user {
        ByUser::Bytes(by_user) => {
            let arithmetic = PhantomData::<Bytes>;
            PairwiseSimilarity { measure, units, norms, threshold, cut, arithmetic }
                .run(&stage, by_item, by_user)
        }
        ByUser::Integers(by_user) => {
            let arithmetic = PhantomData::<Integers>;
            PairwiseSimilarity { measure, units, norms, threshold, cut, arithmetic }
                .run(&stage, by_item, by_user)
        }
    }
}
