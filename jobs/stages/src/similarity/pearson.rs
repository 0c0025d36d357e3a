use super::{Cosine, ItemStats, Similarity};

/// The cosine of two items' ratings, each less its item's mean. A missing rating counts as the mean.
#[derive(Clone, Copy, Debug, Default)]
pub struct Pearson;

impl Similarity for Pearson {
    fn name(&self) -> &str {
        "pearson"
    }

    /// The centred rating times the number of users. The factor cancels in the cosine, and keeps
    /// star ratings whole, so that a correlation of 0 comes out as exactly 0.
    fn entry_weight(&self, rating: f32, item: &ItemStats) -> f64 {
        f64::from(rating) * f64::from(item.users) - item.rating_sum
    }

    fn norm(&self, item: &ItemStats, squares: f64) -> f64 {
        Cosine.norm(item, squares)
    }

    #[inline]
    fn score(&self, dot: f64, length: f64, other_length: f64) -> f64 {
        Cosine.score(dot, length, other_length)
    }
}
