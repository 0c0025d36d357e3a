//! Stage 3, a Shuffle: item -> users and ratings, from what each history lends to the similarities.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use itemcf_engine::shuffle::{DenseEmitter, DenseShuffle, KeyRanges};
use itemcf_engine::{Block, Engine, Entry, Matrix, Result, Rows, Task};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::{ItemIndex, ModelOptions, UserVectors};

/// The ratings that count toward similarities, both ways round.
pub(crate) struct RatingMatrix {
    pub by_user: Matrix<f32>,
    pub by_item: Matrix<f32>,
    /// The users who lend any.
    pub users: u64,
}

/// Keeps the ratings that the measure counts, of users who have enough, up to the cap.
struct Lend<'j> {
    items: &'j ItemIndex,
    users: &'j UserVectors,
    options: &'j ModelOptions,
    counts_negative_ratings: bool,
    sampled_users: AtomicU64,
}

impl Rows<f32, f32> for Lend<'_> {
    fn rewrite(&self, user: u32, history: &[Entry<f32>], out: &mut Vec<Entry<f32>>) {
        let start = out.len();
        let counts = |rating: f32| rating > 0.0 || (rating < 0.0 && self.counts_negative_ratings);
        if history.iter().fold(true, |all, entry| all & counts(entry.value())) {
            out.extend_from_slice(history);
        } else {
            out.extend(history.iter().filter(|entry| counts(entry.value())));
        }
        let lent = (out.len() - start) as u32;
        if lent < self.options.min_user_items {
            out.truncate(start);
        } else if let Some(cap) = self.options.max_user_items.filter(|&cap| lent > cap) {
            // A hash of the ids, so that the sample does not depend on how anything is numbered.
            let seed = xxh3_64_with_seed(self.users.id(user), self.options.seed);
            out[start..].sort_by_cached_key(|e| xxh3_64_with_seed(self.items.id(e.column()), seed));
            out.truncate(start + cap as usize);
            out[start..].sort_unstable_by_key(|entry| entry.column());
            self.sampled_users.fetch_add(1, Relaxed);
        }
    }
}

/// Mahout's sampling, which thins popular items as well as long histories.
struct Thin<'j> {
    items: &'j ItemIndex,
    users: &'j UserVectors,
    raters: &'j [u32],
    expected: u32,
    seed: u64,
}

impl Rows<f32, f32> for Thin<'_> {
    fn rewrite(&self, user: u32, lent: &[Entry<f32>], out: &mut Vec<Entry<f32>>) {
        let seed = xxh3_64_with_seed(self.users.id(user), self.seed);
        out.extend(lent.iter().filter(|entry| {
            let rivals = self.raters[entry.column() as usize].max(lent.len() as u32);
            let draw = || xxh3_64_with_seed(self.items.id(entry.column()), seed) >> 32;
            rivals <= self.expected || (draw() * u64::from(rivals)) >> 32 < u64::from(self.expected)
        }));
    }
}

fn count_rated(raters: &[u32]) -> usize {
    raters.iter().filter(|&&users| users > 0).count()
}

struct Transpose;

impl DenseShuffle<&Block<f32>> for Transpose {
    type Value = f32;
    type Output = Block<f32>;

    fn map(&self, histories: &Block<f32>, out: &mut DenseEmitter<f32>) {
        out.emit_transposed(histories);
    }

    fn reduce(&self, items: Block<f32>, _: &mut Task) -> Block<f32> {
        items
    }
}

pub(crate) fn run(
    engine: &Engine,
    items: &ItemIndex,
    users: &UserVectors,
    options: &ModelOptions,
) -> Result<RatingMatrix> {
    let stage = engine.stage("ratingMatrix");
    let counts_negative_ratings = options.measure.counts_negative_ratings();
    let lend = Lend { items, users, options, counts_negative_ratings, sampled_users: 0.into() };
    let mut by_user = stage.thin_rows(users.ratings(), &lend)?;
    let lenders = by_user.rows().filter(|(_, lent)| !lent.is_empty()).count() as u64;

    let mut raters = stage.count_columns(&by_user)?;
    let rows_before_sampling = options.expected_ratings.map(|_| count_rated(&raters));
    if let Some(expected) = options.expected_ratings {
        let before = by_user.entry_count();
        by_user = stage.thin_rows(
            &by_user,
            &Thin { items, users, raters: &raters, expected, seed: options.seed },
        )?;
        raters = stage.count_columns(&by_user)?;
        stage.count("USED_OBSERVATIONS", by_user.entry_count() as u64);
        stage.count("NEGLECTED_OBSERVATIONS", (before - by_user.entry_count()) as u64);
    }
    if options.min_item_users > 1 {
        raters.iter_mut().filter(|n| **n < options.min_item_users).for_each(|n| *n = 0);
        by_user = stage.thin_rows(&by_user, &|_, lent: &[Entry<f32>], out: &mut Vec<_>| {
            out.extend(lent.iter().filter(|entry| raters[entry.column() as usize] > 0));
        })?;
    }

    let ranges = KeyRanges::balanced(&raters, stage.block_records(by_user.entry_count()));
    let blocks = by_user.blocks().iter().map(|block| &**block);
    let by_item =
        Matrix::new(stage.dense_shuffle(&Transpose, blocks, &ranges)?, by_user.row_count());

    let rows = rows_before_sampling.unwrap_or_else(|| count_rated(&raters));
    stage.produced(rows);
    stage.count("USERS", lenders);
    stage.count("ROWS", rows as u64);
    stage.count("SAMPLED_USERS", lend.sampled_users.into_inner());
    Ok(RatingMatrix { by_user, by_item, users: lenders })
}
