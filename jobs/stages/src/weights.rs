//! Stage 4, Rows: the measure's weights, in both orientations, and each item's norm.

use std::sync::Arc;

use itemcf_engine::{Engine, Entry, Matrix, Result, Stage};

use crate::fixed_point::{self, Spread, round};
use crate::rating_matrix::RatingMatrix;
use crate::similarity::{DataStats, ItemStats, Similarity};

/// Stage 5's factors. Their sum for items `a` and `b`, times both items' units, is the real sum.
pub(crate) struct Weights {
    /// The measure, prepared for this data.
    pub measure: Arc<dyn Similarity>,
    pub by_item: Matrix<i32>,
    pub by_user: ByUser,
    pub units: Units,
    pub norms: Vec<f64>,
}

pub(crate) enum ByUser {
    /// Counts and star ratings. A user's weight is on the other side alone.
    Bytes(Matrix<i8>),
    /// Anything else. Each side has the square root of the user's weight.
    Integers(Matrix<i32>),
}

pub(crate) enum Units {
    /// The product of any two items' units.
    Shared(f64),
    PerItem(Vec<f64>),
}

impl Units {
    /// Turns an item's sums with some others into real numbers.
    #[inline]
    pub fn scale(&self, item: u32, others: &[u32], sums: &[i64], out: &mut [f64]) {
        let sums = out.iter_mut().zip(sums);
        match self {
            Self::Shared(unit) => sums.for_each(|(out, &sum)| *out = sum as f64 * unit),
            Self::PerItem(units) => {
                let unit = units[item as usize];
                for ((out, &sum), &other) in sums.zip(others) {
                    *out = sum as f64 * (unit * units[other as usize]);
                }
            }
        }
    }
}

/// The ratings, and the measure that turns them into real-valued weights.
struct Weigher<'j> {
    stage: &'j Stage<'j>,
    measure: &'j dyn Similarity,
    items: &'j [ItemStats],
    /// How many ratings each user lends, and the weight of a user who lends that many.
    lengths: &'j [u32],
    weight_by_length: &'j [f64],
}

/// Weights are worked out this many at a time, so that the measure is called once for them all.
const CHUNK: usize = 256;

impl Weigher<'_> {
    /// Calls `take` with each chunk of a row and its weights. It is `item`'s row, or a user's.
    #[inline]
    fn weigh(
        &self,
        ratings: &[Entry<f32>],
        item: Option<u32>,
        mut take: impl FnMut(&[Entry<f32>], &[f64]),
    ) {
        let mut weights = Vec::with_capacity(ratings.len().min(CHUNK));
        for chunk in ratings.chunks(CHUNK) {
            weights.resize(chunk.len(), 0.0);
            self.measure.entry_weights(chunk, self.items, item, &mut weights);
            take(chunk, &weights);
        }
    }

    /// Each item's row, as `factor(item, user's length, weight)`.
    fn by_item(
        &self,
        ratings: Matrix<f32>,
        factor: impl Fn(u32, usize, f64) -> i32 + Sync,
    ) -> Result<Matrix<i32>> {
        self.stage.rows(ratings, &|item, ratings: &[Entry<f32>], out: &mut Vec<Entry<i32>>| {
            self.weigh(ratings, Some(item), |ratings, weights| {
                append(out, ratings, weights, |user, weight| {
                    factor(item, self.lengths[user as usize] as usize, weight)
                });
            });
        })
    }

    /// Each user's row, as `factor(item, user's length, weight)`.
    fn by_user<V: Copy + Send>(
        &self,
        ratings: Matrix<f32>,
        factor: impl Fn(u32, usize, f64) -> V + Sync,
    ) -> Result<Matrix<V>> {
        self.stage.rows(ratings, &|_, history: &[Entry<f32>], out: &mut Vec<Entry<V>>| {
            self.weigh(history, None, |ratings, weights| {
                append(out, ratings, weights, |item, weight| factor(item, history.len(), weight));
            });
        })
    }

    /// Both orientations, their units, and each item's sum with itself.
    fn factors(&self, ratings: RatingMatrix) -> Result<(Matrix<i32>, ByUser, Units, Vec<f64>)> {
        let spreads = self.stage.summarize_rows(&ratings.by_item, |item, ratings| {
            let mut spread = Spread::default();
            self.weigh(ratings, Some(item), |_, weights| spread.add(weights));
            spread
        })?;
        let all = spreads.iter().copied().fold(Spread::default(), Spread::merge);
        let heaviest = self.weight_by_length.iter().copied().fold(0.0, f64::max);
        let user_scale = fixed_point::user_scale(self.weight_by_length);

        if let Some(scale) = all.byte_scale(heaviest * user_scale) {
            let user: Vec<_> =
                self.weight_by_length.iter().map(|w| round(w * user_scale)).collect();
            let by_user = self.by_user(ratings.by_user, |_, _, weight| (weight * scale) as i8)?;
            let by_item =
                self.by_item(ratings.by_item, |_, length, w| user[length] * (w * scale) as i32)?;
            let unit = 1.0 / (scale * scale * user_scale);
            let of_user = |key: u32| user[self.lengths[key as usize] as usize];
            let squares = self.stage.summarize_rows(&by_item, |_, row| {
                let right = |left: Entry<i32>| match user_scale == 1.0 {
                    true => left.value(),
                    false => left.value().checked_div(of_user(left.column())).unwrap_or(0),
                };
                dot(row, right) * unit
            })?;
            return Ok((by_item, ByUser::Bytes(by_user), Units::Shared(unit), squares));
        }

        let roots: Vec<_> = self.weight_by_length.iter().map(|weight| weight.sqrt()).collect();
        let scales: Vec<_> = spreads.iter().map(|s| s.vector_scale(heaviest.sqrt())).collect();
        let factor = |item, length: usize, w: f64| round(w * roots[length] * scales[item as usize]);
        let by_user = self.by_user(ratings.by_user, factor)?;
        let by_item = self.by_item(ratings.by_item, factor)?;
        let units: Vec<_> = scales.iter().map(|scale| 1.0 / scale).collect();
        let squares = self.stage.summarize_rows(&by_item, |item, row| {
            dot(row, |left| left.value()) * units[item as usize].powi(2)
        })?;
        Ok((by_item, ByUser::Integers(by_user), Units::PerItem(units), squares))
    }
}

/// Appends the factor of each rating whose weight is not 0.
#[inline]
fn append<V: Copy>(
    out: &mut Vec<Entry<V>>,
    ratings: &[Entry<f32>],
    weights: &[f64],
    factor: impl Fn(u32, f64) -> V,
) {
    let weighed = ratings.iter().zip(weights).filter(|&(_, &weight)| weight != 0.0);
    out.extend(weighed.map(|(r, &weight)| Entry::new(r.column(), factor(r.column(), weight))));
}

/// An item's sum with itself, exactly as stage 5 would find it.
fn dot(row: &[Entry<i32>], right: impl Fn(Entry<i32>) -> i32) -> f64 {
    row.iter().map(|&left| i64::from(left.value()) * i64::from(right(left))).sum::<i64>() as f64
}

pub(crate) fn run(
    engine: &Engine,
    ratings: RatingMatrix,
    measure: &Arc<dyn Similarity>,
) -> Result<Weights> {
    let stage = engine.stage("weights");
    let items = stage.summarize_rows(&ratings.by_item, |_, ratings| ItemStats::of(ratings))?;
    let lengths = stage.summarize_rows(&ratings.by_user, |_, history| history.len() as u32)?;
    let data = DataStats::of(ratings.users, &items, &lengths);
    let measure = measure.prepare(&data).unwrap_or_else(|| Arc::clone(measure));

    // Lengths that no user has take the weight of one that some user has, which sets no new bound.
    let mut weight_by_length = Vec::new();
    for &(length, _) in &data.history_lengths {
        weight_by_length.resize(length as usize + 1, measure.user_weight(length));
    }
    let weigher = Weigher {
        stage: &stage,
        measure: &*measure,
        items: &items,
        lengths: &lengths,
        weight_by_length: &weight_by_length,
    };
    let (by_item, by_user, units, squares) = weigher.factors(ratings)?;
    let norms =
        items.iter().zip(squares).map(|(item, squares)| measure.norm(item, squares)).collect();
    stage.produced(by_item.entry_count());
    Ok(Weights { measure, by_item, by_user, units, norms })
}
