//! Stage 4, Rows: the measure's weights, in both orientations, and each item's norm.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};

use itemcf_engine::archive::{Reader, Writer};
use itemcf_engine::{Block, Entry, Matrix, Plain, Result, Stage, storable_fields};

use crate::ModelOptions;
use crate::chain::Context;
use crate::fixed_point::{self, Spread, round};
use crate::kept::Output;
use crate::rating_matrix::{Rated, RatingMatrix};
use crate::similarity::{DataStats, ItemStats, Similarity};

pub(crate) const NAME: &str = "weights";

/// Stage 5's factors, as integers.
pub(crate) struct Weights {
    pub by_item: Matrix<i32>,
    pub by_user: ByUser,
    pub units: Units,
    pub norms: Vec<f64>,
    /// What the measure is prepared with.
    pub data: DataStats,
}

pub(crate) enum ByUser {
    /// Counts and star ratings. A user's weight is on the other side alone.
    Bytes(Matrix<i8>),
    /// Anything else. Each side has the square root of the user's weight.
    Integers(Matrix<i32>),
}

/// What a factor of 1 stands for: on each side, and times its item's own unit if there are such.
pub(crate) struct Units {
    left: f64,
    right: f64,
    of_items: Option<Vec<f64>>,
}

storable_fields!((Units) { left, right, of_items });

impl Units {
    pub fn of_left(&self, item: u32) -> f64 {
        self.left * self.of_items.as_ref().map_or(1.0, |units| units[item as usize])
    }

    /// Turns an item's sums with some others into real numbers.
    #[inline(always)]
    pub fn scale(&self, item: u32, others: &[u32], sums: &[i64], out: &mut [f64]) {
        let (unit, sums) = (self.of_left(item) * self.right, out.iter_mut().zip(sums));
        match &self.of_items {
            None => sums.for_each(|(out, &sum)| *out = sum as f64 * unit),
            Some(units) => sums.zip(others).for_each(|((out, &sum), &other)| {
                *out = sum as f64 * (unit * units[other as usize])
            }),
        }
    }
}

impl Output for Weights {
    const STAGE: &'static str = NAME;

    fn save(&self, out: &mut Writer) -> Result<()> {
        out.put_matrix(&self.by_item)?;
        out.put(&self.units)?;
        out.put(&self.norms)?;
        out.put(&self.data)?;
        match &self.by_user {
            ByUser::Bytes(by_user) => out.put_matrix(by_user),
            ByUser::Integers(by_user) => out.put_matrix(by_user),
        }
        .map(drop)
    }

    fn restore(input: &mut Reader, stage: &Stage) -> Result<Self> {
        let (by_item, units, norms, data) =
            (input.get_matrix(stage)?, input.get::<Units>()?, input.get()?, input.get()?);
        let by_user = match units.of_items {
            None => ByUser::Bytes(input.get_matrix(stage)?),
            Some(_) => ByUser::Integers(input.get_matrix(stage)?),
        };
        Ok(Self { by_item, by_user, units, norms, data })
    }
}

/// Turns ratings into the measure's real-valued weights, and those into factors.
struct Weigher<'j> {
    stage: &'j Stage<'j>,
    measure: &'j dyn Similarity,
    items: &'j [ItemStats],
    are_presence: bool,
}

/// Weights are worked out this many at a time, so that the measure is called once for them all.
const CHUNK: usize = 32;

impl Weigher<'_> {
    /// Visits each entry of a row whose weight is not 0. `rated` gives its item and its rating.
    #[inline]
    fn weigh<V: Copy>(
        &self,
        row: &[Entry<V>],
        rated: impl Fn(&Entry<V>) -> Entry<f32>,
        mut visit: impl FnMut(&Entry<V>, f64),
    ) {
        let (mut ratings, mut weights) = ([Entry::default(); CHUNK], [0.0; CHUNK]);
        for chunk in row.chunks(CHUNK) {
            ratings.iter_mut().zip(chunk).for_each(|(rating, entry)| *rating = rated(entry));
            if self.are_presence {
                weights = ratings.map(|left| f64::from(left.value().abs()).sqrt());
            } else {
                self.measure.entry_weights(&ratings[..chunk.len()], self.items, &mut weights);
            }
            chunk
                .iter()
                .zip(weights)
                .filter(|&(_, weight)| weight != 0.0)
                .for_each(|(entry, weight)| visit(entry, weight));
        }
    }

    /// Both orientations, and each item's sum with itself, exactly as stage 5 would find it.
    /// `factors` gives the left and the right one for an item, a history's length and a weight.
    fn factors<V: Plain + Into<i64>>(
        &self,
        ratings: RatingMatrix,
        factors: impl Fn(u32, usize, f64) -> (i32, V) + Sync,
    ) -> Result<(Matrix<i32>, Matrix<V>, Vec<i64>)> {
        let squares: Vec<_> = self.items.iter().map(|_| AtomicI64::new(0)).collect();
        let by_item = self.stage.rows(
            ratings.by_item,
            &|item, raters: &[Entry<Rated>], out: &mut Vec<_>| {
                let mut sum = 0;
                self.weigh(raters, rating_of(item), |rater, weight| {
                    let (left, right) =
                        factors(item, rater.value().history_length as usize, weight);
                    out.push(Entry::new(rater.column(), left));
                    sum += i64::from(left) * right.into();
                });
                squares[item as usize].store(sum, Relaxed);
            },
        )?;
        let by_user = self.stage.rows(
            ratings.by_user,
            &|user, history: &[Entry<f32>], out: &mut Vec<_>| {
                let length = ratings
                    .whole_lengths
                    .as_ref()
                    .map_or(history.len(), |all| all[user as usize] as usize);
                self.weigh(
                    history,
                    |rating| *rating,
                    |rating, weight| {
                        out.push(Entry::new(
                            rating.column(),
                            factors(rating.column(), length, weight).1,
                        ));
                    },
                );
            },
        )?;
        Ok((by_item, by_user, squares.into_iter().map(AtomicI64::into_inner).collect()))
    }

    fn spreads(&self, by_item: &Matrix<Rated>) -> Result<Vec<Spread>> {
        self.stage.summarize_rows(by_item, |item, raters| {
            let mut spread = Spread::default();
            self.weigh(raters, rating_of(item), |_, weight| spread.add(weight));
            spread
        })
    }

    /// Chooses the arithmetic that these weights and `others` allow. In the place of its norm, each
    /// item has its sum with itself.
    fn run(&self, ratings: RatingMatrix, data: DataStats, others: Spread) -> Result<Weights> {
        let spreads = self.spreads(&ratings.by_item)?;
        // A length that no user has takes the weight of one that some user has, so sets no bound.
        let mut by_length = Vec::new();
        for &(length, _) in &data.history_lengths {
            by_length.resize(length as usize + 1, self.measure.user_weight(length));
        }
        let (heaviest, user_scale) =
            (by_length.iter().copied().fold(0.0, f64::max), fixed_point::user_scale(&by_length));
        let all = spreads.iter().copied().fold(others, Spread::merge);

        let (by_item, by_user, squares, units) = if let Some(scale) =
            all.byte_scale(heaviest * user_scale)
        {
            let users: Vec<_> = by_length.iter().map(|weight| round(weight * user_scale)).collect();
            let (by_item, by_user, squares) = self.factors(ratings, |_, length, weight| {
                let steps = (weight * scale) as i32;
                (users[length] * steps, steps as i8)
            })?;
            (
                by_item,
                ByUser::Bytes(by_user),
                squares,
                Units { left: 1.0 / (scale * user_scale), right: 1.0 / scale, of_items: None },
            )
        } else {
            let roots: Vec<_> = by_length.iter().map(|weight| weight.sqrt()).collect();
            let scales: Vec<_> =
                spreads.into_iter().map(|spread| spread.vector_scale(heaviest.sqrt())).collect();
            let (by_item, by_user, squares) = self.factors(ratings, |item, length, weight| {
                let factor = round(weight * roots[length] * scales[item as usize]);
                (factor, factor)
            })?;
            let of_items = Some(scales.into_iter().map(|scale| 1.0 / scale).collect());
            (by_item, ByUser::Integers(by_user), squares, Units { left: 1.0, right: 1.0, of_items })
        };

        let in_real_numbers = |(item, squares)| {
            let mut real = [0.0];
            units.scale(item, &[item], &[squares], &mut real);
            real[0]
        };
        let norms = (0..).zip(squares).map(in_real_numbers).collect();
        Ok(Weights { by_item, by_user, units, norms, data })
    }
}

fn rating_of(item: u32) -> impl Fn(&Entry<Rated>) -> Entry<f32> {
    move |rater| Entry::new(item, rater.value().rating)
}

/// What must be known of all the items, where only some are weighed.
pub(crate) struct Whole {
    pub data: DataStats,
    pub spread: Spread,
    pub are_presence: bool,
}

pub(crate) fn item_stats(
    stage: &Stage,
    by_item: &Matrix<Rated>,
    are_presence: bool,
) -> Result<Vec<ItemStats>> {
    stage.summarize_rows(by_item, |_, raters| {
        ItemStats::of(raters.iter().map(|r| r.value().rating), are_presence)
    })
}

/// The bounds on some items' weights.
pub(crate) fn spread(
    stage: &Stage,
    by_item: &Matrix<Rated>,
    (options, data): (&ModelOptions, &DataStats),
    are_presence: bool,
) -> Result<Spread> {
    let (measure, items) =
        (options.prepared_measure(data), item_stats(stage, by_item, are_presence)?);
    let spreads =
        Weigher { stage, measure: &*measure, items: &items, are_presence }.spreads(by_item)?;
    Ok(spreads.into_iter().fold(Spread::default(), Spread::merge))
}

/// The weights of variants that have the same sums, with the first one's norms, and the others' norms.
pub(crate) fn run_for_all(
    context: Context,
    ratings: RatingMatrix,
    variants: &[ModelOptions],
    whole: Option<Whole>,
) -> Result<(Weights, Vec<Vec<f64>>)> {
    let stage = context.engine.stage(NAME);
    let _tables = context.items.reserve(context.engine, 72 + 8 * variants.len())?;
    let has_faded = context.users.has_faded();
    let are_presence =
        whole.as_ref().map_or(variants[0].takes_presence(has_faded), |whole| whole.are_presence);
    let items = item_stats(&stage, &ratings.by_item, are_presence)?;
    let (data, others) = match whole {
        Some(Whole { data, spread, .. }) => (data, spread),
        None => {
            let count = |block: &Block<f32>| {
                DataStats::count_lengths(block.rows().map(|(_, row)| row.len() as u32))
            };
            let lengths = stage.summarize_blocks(&ratings.by_user, count)?;
            (DataStats::of(ratings.users, &items, lengths.into_iter().flatten()), Spread::default())
        }
    };
    let measures: Vec<_> = variants.iter().map(|options| options.prepared_measure(&data)).collect();
    let weigher = Weigher { stage: &stage, measure: &*measures[0], items: &items, are_presence };
    let weights = weigher.run(ratings, data, others)?;
    stage.produced(weights.by_item.entry_count());
    let norms_of = |measure: &Arc<dyn Similarity>| {
        items
            .iter()
            .zip(&weights.norms)
            .map(|(item, &squares)| measure.norm(item, squares))
            .collect()
    };
    let (norms, other_norms) =
        (norms_of(&measures[0]), measures[1..].iter().map(norms_of).collect());
    Ok((Weights { norms, ..weights }, other_norms))
}

pub(crate) fn run(
    context: Context,
    ratings: RatingMatrix,
    options: &ModelOptions,
) -> Result<Weights> {
    run_for_all(context, ratings, std::slice::from_ref(options), None).map(|(weights, _)| weights)
}
