use super::{Fading, ItemStats, Similarity};

/// Falls with the distance between two items' ratings. A missing rating counts as 0.
#[derive(Clone, Copy, Debug, Default)]
pub struct Euclidean;

impl Similarity for Euclidean {
    fn name(&self) -> &str {
        "euclidean"
    }

    fn entry_weight(&self, rating: f32, _item: &ItemStats) -> f64 {
        f64::from(rating)
    }

    fn norm(&self, _item: &ItemStats, squares: f64) -> f64 {
        squares
    }

    #[inline]
    fn score(&self, dot: f64, squares: f64, other_squares: f64) -> f64 {
        let distance = (squares - 2.0 * dot + other_squares).max(0.0).sqrt();
        1.0 / (1.0 + distance)
    }

    fn fading(&self) -> Option<Fading> {
        Some(Fading::Ratings)
    }
}
