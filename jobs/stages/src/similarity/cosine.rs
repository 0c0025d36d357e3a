use super::{Fading, ItemStats, Similarity};

/// The cosine of the angle between two items' ratings. A missing rating counts as 0.
#[derive(Clone, Copy, Debug, Default)]
pub struct Cosine;

impl Similarity for Cosine {
    fn name(&self) -> &str {
        "cosine"
    }

    fn entry_weight(&self, rating: f32, _item: &ItemStats) -> f64 {
        f64::from(rating)
    }

    fn norm(&self, _item: &ItemStats, squares: f64) -> f64 {
        squares.sqrt()
    }

    #[inline]
    fn score(&self, dot: f64, length: f64, other_length: f64) -> f64 {
        dot / (length * other_length)
    }

    fn fading(&self) -> Option<Fading> {
        Some(Fading::Ratings)
    }
}
