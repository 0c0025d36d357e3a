//! Stage 3, a Shuffle: item -> users and ratings, from what each history lends to the similarities.

use bytemuck::{Pod, Zeroable};
use itemcf_engine::archive::{Reader, Writer};
use itemcf_engine::shuffle::{DenseEmitter, DenseShuffle, KeyRanges};
use itemcf_engine::{Block, Entry, Matrix, Result, Stage, StoredBlock, Task, collect_into};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::ModelOptions;
use crate::chain::Context;
use crate::kept::Output;

pub(crate) const NAME: &str = "ratingMatrix";

/// The ratings that count toward similarities, both ways round.
#[derive(Clone)]
pub(crate) struct RatingMatrix {
    pub by_user: Matrix<f32>,
    pub by_item: Matrix<Rated>,
    /// The users who lend any.
    pub users: u64,
    /// Where these are only some of the items: the length of each user's whole history.
    pub whole_lengths: Option<std::sync::Arc<[u32]>>,
}

/// A rating with the length of the history that it is from, so that no table of users is needed.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Rated {
    pub rating: f32,
    pub history_length: u32,
}

impl Output for RatingMatrix {
    const STAGE: &'static str = NAME;

    fn save(&self, out: &mut Writer) -> Result<()> {
        out.put_matrix(&self.by_user)?;
        out.put_matrix(&self.by_item)?;
        out.put(&self.users)
    }

    fn restore(input: &mut Reader, stage: &Stage) -> Result<Self> {
        Ok(Self {
            by_user: input.get_matrix(stage)?,
            by_item: input.get_matrix(stage)?,
            users: input.get()?,
            whole_lengths: None,
        })
    }
}

/// Chooses what histories lend. Samples go by a hash of the ids, so that they do not depend on how
/// anything is numbered.
struct Lend<'j> {
    context: Context<'j>,
    options: &'j ModelOptions,
}

impl Lend<'_> {
    /// The ratings that the measure counts, of users who have enough, up to the cap.
    fn up_to_the_cap(&self, histories: &Block<f32>, task: &mut Task) -> Result<Block<f32>> {
        let (draws, counts_negative) =
            (self.draws(histories)?, self.options.measure.counts_negative_ratings());
        let counts =
            |entry: &Entry<f32>| (entry.value() > 0.0) | (entry.value() < 0.0) & counts_negative;
        let (mut lenders, mut sampled) = (0, 0);
        let lent = histories.map_rows(|user, history, out| {
            let start = out.len();
            if history.iter().fold(true, |all, entry| all & counts(entry)) {
                out.extend_from_slice(history);
            } else {
                out.extend(history.iter().filter(|entry| counts(entry)));
            }
            let length = (out.len() - start) as u32;
            if length < self.options.min_user_items {
                out.truncate(start);
            } else if let Some(cap) = self.options.max_user_items.filter(|&cap| length > cap) {
                out[start..].sort_by_cached_key(|entry| draws(user, entry.column()));
                out.truncate(start + cap as usize);
                out[start..].sort_unstable_by_key(Entry::column);
                sampled += 1;
            }
            lenders += u64::from(out.len() > start);
        });
        task.counters.add("USERS", lenders);
        task.counters.add("SAMPLED_USERS", sampled);
        Ok(lent)
    }

    /// Mahout's sampling, which thins popular items as well as long histories.
    fn by_chance(
        &self,
        lent: &Block<f32>,
        raters: &[u32],
        expected: u32,
        task: &mut Task,
    ) -> Result<Block<f32>> {
        let draws = self.draws(lent)?;
        let kept = lent.map_rows(|user, lent, out| {
            out.extend(lent.iter().filter(|entry| {
                let rivals = raters[entry.column() as usize].max(lent.len() as u32);
                rivals <= expected
                    || ((draws(user, entry.column()) >> 32) * u64::from(rivals)) >> 32
                        < u64::from(expected)
            }));
        });
        task.counters.add("USED_OBSERVATIONS", kept.entries().len() as u64);
        task.counters
            .add("NEGLECTED_OBSERVATIONS", (lent.entries().len() - kept.entries().len()) as u64);
        Ok(kept)
    }

    /// A random number for any user of the block and any item.
    fn draws(&self, block: &Block<f32>) -> Result<impl Fn(u32, u32) -> u64> {
        let (first, ids) = (block.row_range().start, self.context.users.ids(block.row_range())?);
        Ok(move |user: u32, item| {
            let of_user = xxh3_64_with_seed(ids.get((user - first) as usize), self.options.seed);
            xxh3_64_with_seed(self.context.items.id(item), of_user)
        })
    }
}

struct Transpose<'j>(&'j Stage<'j>);

impl DenseShuffle for Transpose<'_> {
    type Input = f32;
    type Value = Rated;
    type Output = StoredBlock<Rated>;

    fn map(&self, histories: &Block<f32>, out: &mut DenseEmitter<Rated>) {
        for (user, history) in histories.rows() {
            for entry in history {
                out.emit(
                    entry.column(),
                    Entry::new(
                        user,
                        Rated { rating: entry.value(), history_length: history.len() as u32 },
                    ),
                );
            }
        }
    }

    fn reduce(&self, items: Block<Rated>, _: &mut Task) -> Result<Self::Output> {
        self.0.store_block(items)
    }
}

/// What each history lends to the similarities.
pub(crate) fn lend(stage: &Stage, context: Context, options: &ModelOptions) -> Result<Matrix<f32>> {
    let (users, lend) = (context.users, Lend { context, options });
    let presence = users.presence.as_ref().filter(|_| options.takes_presence(true));
    stage.thin_blocks(presence.unwrap_or(users.ratings()), |block, task| {
        lend.up_to_the_cap(block, task)
    })
}

/// `lenders` has the users who lend each item.
pub(crate) fn without_rare_items(
    stage: &Stage,
    lent: &Matrix<f32>,
    lenders: &[u32],
    options: &ModelOptions,
) -> Result<Matrix<f32>> {
    let is_common =
        |entry: &&Entry<f32>| lenders[entry.column() as usize] >= options.min_item_users;
    stage.thin_blocks(lent, |block, _| {
        Ok(block.map_rows(|_, lent, out| out.extend(lent.iter().filter(is_common))))
    })
}

pub(crate) fn run(context: Context, options: &ModelOptions) -> Result<RatingMatrix> {
    let stage = context.engine.stage(NAME);
    let _counts = context.items.reserve(context.engine, 16)?;
    let mut by_user = lend(&stage, context, options)?;
    let mut raters = stage.count_columns(&by_user)?;
    if options.min_item_users > 1 {
        by_user = without_rare_items(&stage, &by_user, &raters, options)?;
        raters.iter_mut().filter(|n| **n < options.min_item_users).for_each(|n| *n = 0);
    }
    let rows = raters.iter().filter(|&&users| users > 0).count();
    stage.count("ROWS", rows as u64);
    stage.produced(rows);
    if let Some(expected) = options.expected_ratings {
        by_user = stage.thin_blocks(&by_user, |block, task| {
            Lend { context, options }.by_chance(block, &raters, expected, task)
        })?;
        raters = stage.count_columns(&by_user)?;
    }

    let (ranges, mut blocks) =
        (KeyRanges::balanced(&raters, stage.block_records(by_user.entry_count())), Vec::new());
    stage.dense_shuffle(&Transpose(&stage), &by_user, &ranges, collect_into(&mut blocks))?;
    Ok(RatingMatrix {
        by_item: Matrix::new(blocks, by_user.row_count()),
        by_user,
        users: stage.counted("USERS"),
        whole_lengths: None,
    })
}
