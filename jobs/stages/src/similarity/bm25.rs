use std::sync::Arc;

use super::{DataStats, Fading, ItemStats, Similarity, check_range};

/// The dot product of two items' BM25 weights, with items as the documents and users as the words.
/// Only ratings above 0 count.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bm25 {
    k1: f64,
    b: f64,
    items: f64,
    mean_rating_sum: f64,
}

impl Default for Bm25 {
    fn default() -> Self {
        Self { k1: 1.2, b: 0.75, items: 1.0, mean_rating_sum: 1.0 }
    }
}

impl Bm25 {
    /// How slowly a larger rating stops counting for more. 1.2 by default, and from 0 to 1000.
    pub fn k1(self, k1: f64) -> Self {
        Self { k1, ..self }
    }

    /// How much a popular item is held back. 0.75 by default, and from 0 to 1.
    pub fn b(self, b: f64) -> Self {
        Self { b, ..self }
    }
}

impl Similarity for Bm25 {
    fn name(&self) -> &str {
        "bm25"
    }

    fn settings(&self) -> String {
        format!("k1={} b={}", self.k1, self.b)
    }

    fn check(&self) -> Result<(), String> {
        check_range("k1", self.k1, 0.0..=1000.0).and(check_range("b", self.b, 0.0..=1.0))
    }

    fn prepare(&self, data: &DataStats) -> Option<Arc<dyn Similarity>> {
        let items = data.items as f64;
        Some(Arc::new(Self { items, mean_rating_sum: data.rating_sum / items, ..*self }))
    }

    fn entry_weight(&self, rating: f32, item: &ItemStats) -> f64 {
        let length = 1.0 - self.b + self.b * item.rating_sum / self.mean_rating_sum;
        f64::from(rating) * (self.k1 + 1.0) / (self.k1 * length + f64::from(rating))
    }

    /// The user's rarity, once for each of the two items.
    fn user_weight(&self, items: u32) -> f64 {
        libm::log(self.items / (1.0 + f64::from(items))).powi(2)
    }

    #[inline]
    fn score(&self, dot: f64, _norm: f64, _other_norm: f64) -> f64 {
        dot
    }

    fn counts_negative_ratings(&self) -> bool {
        false
    }

    fn fading(&self) -> Option<Fading> {
        Some(Fading::Ratings)
    }
}
