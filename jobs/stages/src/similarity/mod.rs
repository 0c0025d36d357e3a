//! The measures. Each splits into weights, a sum over common users, and a closing formula:
//!
//! ```text
//! sum(a, b)        = Σ over users u with both: user_weight(u) · entry_weight(u, a) · entry_weight(u, b)
//! similarity(a, b) = score(sum(a, b), norm(a), norm(b))
//! ```
//!
//! A pair with no common user, or whose sum is 0, has no similarity under any measure.

mod balanced;
mod bm25;
mod city_block;
mod cooccurrence;
mod cosine;
#[cfg(feature = "ease")]
mod ease;
mod euclidean;
mod log_likelihood;
mod pearson;
mod rp3beta;
mod stats;
mod tanimoto;

use std::ops::RangeInclusive;
use std::sync::Arc;

pub use balanced::Balanced;
pub use bm25::Bm25;
pub use city_block::CityBlock;
pub use cooccurrence::Cooccurrence;
pub use cosine::Cosine;
#[cfg(feature = "ease")]
pub use ease::Ease;
pub use euclidean::Euclidean;
use itemcf_engine::product::NO_SCORE;
use itemcf_engine::{Entry, vectorized};
pub use log_likelihood::LogLikelihood;
pub use pearson::Pearson;
pub use rp3beta::Rp3Beta;
pub use stats::{DataStats, ItemStats};
pub use tanimoto::Tanimoto;

use crate::{NeighborsOf, RatingScale};

/// A measure of how alike two items are. Only [`name`](Self::name) and [`score`](Self::score)
/// are required: by default the sum counts common users, and an item's norm counts its own.
pub trait Similarity: Send + Sync {
    /// The name in summaries.
    fn name(&self) -> &str;

    /// The closing formula, for a sum that is not 0. A result of 0 or NaN means no similarity.
    fn score(&self, sum: f64, norm: f64, other_norm: f64) -> f64;

    /// A finite weight for one rating, which is not 0. A weight of 0 leaves the rating out.
    fn entry_weight(&self, _rating: f32, _item: &ItemStats) -> f64 {
        1.0
    }

    /// A finite weight, 0 or more, for a user who has that many items.
    fn user_weight(&self, _items: u32) -> f64 {
        1.0
    }

    /// What [`score`](Self::score) needs to know of an item. `squares` is its sum with itself.
    fn norm(&self, item: &ItemStats, _squares: f64) -> f64 {
        item.presence
    }

    /// The measure's own settings, in any spelling. Kept stages are used again only with the same.
    fn settings(&self) -> String {
        String::new()
    }

    /// The part of [`settings`](Self::settings) that the weights depend on. Tuning adds the sums up
    /// once for all the trials that agree in it.
    fn settings_of_sums(&self) -> String {
        self.settings()
    }

    /// How old ratings fade, if they can.
    fn fading(&self) -> Option<Fading> {
        None
    }

    /// If the sums are not scored pair by pair but solved as a regression, its penalty.
    #[doc(hidden)]
    fn regression_penalty(&self) -> Option<f64> {
        None
    }

    /// Fails, with a message, if the measure's own settings are out of range.
    fn check(&self) -> Result<(), String> {
        Ok(())
    }

    /// A version of the measure for one data set, if it needs to know anything of the whole.
    fn prepare(&self, _data: &DataStats) -> Option<Arc<dyn Similarity>> {
        None
    }

    /// Whether ratings below 0 take part. A rating of 0 never does.
    fn counts_negative_ratings(&self) -> bool {
        true
    }

    /// Whether the two norms can change places. If so, `score` always gets the smaller one first.
    /// If not, it first gets the norm of the item that keeps the neighbour.
    fn is_symmetric(&self) -> bool {
        true
    }

    /// Whether each item's similarities are scaled, after the cut, so that their sizes sum to 1.
    fn rows_sum_to_one(&self) -> bool {
        false
    }

    /// Which side keeps the neighbours, unless the user says.
    fn neighbors_of(&self) -> NeighborsOf {
        NeighborsOf::History
    }

    /// What a rating weighs in a score.
    fn rating_scale(&self) -> RatingScale {
        RatingScale::Linear
    }

    /// [`entry_weight`](Self::entry_weight) for many ratings, each in its item's column.
    /// This and `score_pairs` are compiled for each measure, so a batch costs one dynamic call.
    #[doc(hidden)]
    fn entry_weights(&self, ratings: &[Entry<f32>], items: &[ItemStats], out: &mut [f64]) {
        for (rating, weight) in ratings.iter().zip(out) {
            let item = &items[rating.column() as usize];
            *weight = self.entry_weight(rating.value(), item);
        }
    }

    /// [`score`](Self::score) for many pairs, with the threshold applied before rounding.
    #[doc(hidden)]
    fn score_pairs(&self, pairs: Pairs, scores: &mut [f32]) {
        let Pairs { sums, norm, other_norms, threshold } = pairs;
        vectorized(
            #[inline(always)]
            || {
                for ((&sum, &other), out) in sums.iter().zip(other_norms).zip(scores) {
                    let swap = self.is_symmetric() && other < norm;
                    let (first, second) = if swap { (other, norm) } else { (norm, other) };
                    let similarity = self.score(sum, first, second);
                    let rounded = (similarity as f32).clamp(f32::MIN, f32::MAX);
                    *out =
                        if similarity >= threshold && rounded != 0.0 { rounded } else { NO_SCORE };
                }
            },
        );
    }
}

/// What a measure is given under a half-life.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fading {
    /// Each rating, times what is left of it.
    Ratings,
    /// For a measure that ignores the values: an entry weighs the square root of what is left of
    /// it, so that a pair of one age counts for what is left of either.
    Presence,
}

fn check_range(name: &str, value: f64, range: RangeInclusive<f64>) -> Result<(), String> {
    let refusal =
        || format!("{name} must be from {} to {}, not {value}", range.start(), range.end());
    range.contains(&value).then_some(()).ok_or_else(refusal)
}

/// Pairs of one item with several others.
#[doc(hidden)]
pub struct Pairs<'a> {
    pub(crate) sums: &'a [f64],
    pub(crate) norm: f64,
    pub(crate) other_norms: &'a [f64],
    pub(crate) threshold: f64,
}
