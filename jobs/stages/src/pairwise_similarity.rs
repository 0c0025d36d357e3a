//! Stage 5, a Product: two items meet once for every user who has both.

use std::marker::PhantomData;
use std::sync::Arc;

use itemcf_engine::archive::{Reader, Writer};
use itemcf_engine::product::{Arithmetic, Bytes, Integers, Product};
use itemcf_engine::{Cut, Entry, Matrix, Result, Stage, collect_into, look_up, vectorized};

use crate::ModelOptions;
use crate::chain::Context;
use crate::kept::Output;
use crate::similarity::{Cooccurrence, DataStats, Pairs, Similarity};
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
const CHUNK: usize = 512;

/// From sums to similarities.
struct Closing {
    measure: Arc<dyn Similarity>,
    norms: Vec<f64>,
    threshold: f64,
}

impl Closing {
    fn new(options: &ModelOptions, data: &DataStats, norms: Vec<f64>) -> Self {
        Self {
            measure: options.prepared_measure(data),
            norms,
            threshold: options.min_similarity.unwrap_or(0.0),
        }
    }

    /// Leaves each sum as it is.
    fn none(items: usize) -> Self {
        Self { measure: Arc::new(Cooccurrence), norms: vec![0.0; items], threshold: f64::MIN }
    }

    /// `to_real` turns some of the sums, which are with these others, into real numbers.
    #[inline]
    fn score<S>(
        &self,
        (item, others, sums): (u32, &[u32], &[S]),
        to_real: impl Fn(&[u32], &[S], &mut [f64]),
        scores: &mut [f32],
    ) {
        let (mut real_sums, mut other_norms) = ([0.0; CHUNK], [0.0; CHUNK]);
        let chunks = others.chunks(CHUNK).zip(sums.chunks(CHUNK)).zip(scores.chunks_mut(CHUNK));
        for ((others, sums), scores) in chunks {
            // The remainder only spares a bounds check.
            look_up(&self.norms, others, |at, norm| other_norms[at % CHUNK] = norm);
            to_real(others, sums, &mut real_sums);
            let (sums, norm) = (&real_sums[..others.len()], self.norms[item as usize]);
            let pairs = Pairs { sums, norm, other_norms: &other_norms, threshold: self.threshold };
            self.measure.score_pairs(pairs, scores);
        }
    }
}

struct PairwiseSimilarity<'j, A> {
    closing: &'j Closing,
    units: &'j Units,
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
        let to_real = |others: &[u32], sums: &[i64], out: &mut [f64]| {
            vectorized(
                #[inline(always)]
                || self.units.scale(item, others, sums, out),
            )
        };
        self.closing.score((item, others, sums), to_real, scores);
    }

    fn is_symmetric(&self) -> bool {
        self.closing.measure.is_symmetric()
    }
}

/// Sees an item's sums with some others.
type Visit<'v> = &'v (dyn Fn(u32, &[u32], &[f32]) + Sync);

/// What becomes of the cells.
#[derive(Clone, Copy)]
enum Wanted<'w> {
    Best,
    BestOfEach(&'w [Closing]),
    #[cfg_attr(not(feature = "ease"), allow(dead_code))]
    All(Visit<'w>),
}

impl<A: Arithmetic<Left = i32, Sum = i64>> PairwiseSimilarity<'_, A> {
    fn run(
        &self,
        stage: &Stage,
        by_item: Matrix<i32>,
        by_user: Matrix<A::Right>,
        wanted: Wanted,
    ) -> Result<Vec<Matrix<f32>>> {
        // As Mahout counts them: each pair of a user's items once, and each item with itself.
        stage.count("COOCCURRENCES", (by_user.pair_count() + by_user.entry_count() as u64) / 2);
        match wanted {
            Wanted::Best => {
                let (items, mut blocks) = (by_item.row_count(), Vec::new());
                stage.product(
                    self,
                    by_item,
                    by_user,
                    |best| stage.store_block(best),
                    collect_into(&mut blocks),
                )?;
                Ok(vec![Matrix::new(blocks, items)])
            }
            Wanted::BestOfEach(closings) => {
                let widen = |_: &[u32], sums: &[f32], out: &mut [f64]| {
                    out.iter_mut().zip(sums).for_each(|(out, &sum)| *out = sum.into())
                };
                stage.product_variants(
                    self,
                    (by_item, by_user),
                    closings.len(),
                    &|variant, item, others, sums, scores| {
                        closings[variant].score((item, others, sums), widen, scores);
                    },
                )
            }
            Wanted::All(visit) => {
                stage.product_cells(self, &by_item, &by_user, visit).map(|()| Vec::new())
            }
        }
    }
}

fn multiply(
    Context { engine, items, .. }: Context,
    Weights { by_item, by_user, units, .. }: Weights,
    (closing, k): (&Closing, usize),
    wanted: Wanted,
) -> Result<Vec<Matrix<f32>>> {
    let (stage, _norms) = (engine.stage(NAME), items.reserve(engine, 20)?);
    let (units, cut) = (&units, Cut { k, ties: items.ties() });
    match by_user {
        ByUser::Bytes(by_user) => {
            PairwiseSimilarity { closing, units, cut, arithmetic: PhantomData::<Bytes> }
                .run(&stage, by_item, by_user, wanted)
        }
        ByUser::Integers(by_user) => {
            PairwiseSimilarity { closing, units, cut, arithmetic: PhantomData::<Integers> }
                .run(&stage, by_item, by_user, wanted)
        }
    }
}

/// The best pairs under each of some variants, which have the same sums and the same `k`.
pub(crate) fn run(
    context: Context,
    mut weights: Weights,
    other_norms: Vec<Vec<f64>>,
    variants: &[ModelOptions],
) -> Result<Vec<BestPairs>> {
    let norms = std::iter::once(std::mem::take(&mut weights.norms)).chain(other_norms);
    let closings: Vec<_> = variants
        .iter()
        .zip(norms)
        .map(|(options, norms)| Closing::new(options, &weights.data, norms))
        .collect();
    let found = match (&closings[..], variants[0].neighbors) {
        ([only], k) => multiply(context, weights, (only, k), Wanted::Best),
        (all, k) => multiply(
            context,
            weights,
            (&Closing::none(all[0].norms.len()), k),
            Wanted::BestOfEach(all),
        ),
    };
    Ok(found?.into_iter().map(BestPairs).collect())
}

/// Shows `visit` each item's sums with the items of lower numbers.
#[cfg(feature = "ease")]
pub(crate) fn visit_sums(
    context: Context,
    weights: Weights,
    visit: impl Fn(u32, &[u32], &[f32]) + Sync,
) -> Result<()> {
    let closing = Closing::none(weights.norms.len());
    multiply(context, weights, (&closing, 1), Wanted::All(&visit)).map(drop)
}
