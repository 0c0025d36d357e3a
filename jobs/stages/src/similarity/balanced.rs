use std::sync::Arc;

use super::{DataStats, Fading, ItemStats, Similarity, check_range};
use crate::{NeighborsOf, RatingScale};

/// The default: a cosine on who has what, in which long histories count for less and pairs with
/// little evidence are shrunk toward 0. Only ratings above 0 count.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Balanced {
    shrink: f64,
    user_exponent: f64,
    /// The mean over all interactions of `length^-user_exponent`.
    mean_weight: f64,
}

impl Default for Balanced {
    fn default() -> Self {
        Self { shrink: 20.0, user_exponent: 0.5, mean_weight: 1.0 }
    }
}

impl Balanced {
    /// Added to the divisor, so that a pair needs about this many users to be trusted. 20 by
    /// default, and from 0 to 10^9.
    pub fn shrink(self, shrink: f64) -> Self {
        Self { shrink, ..self }
    }

    /// A user weighs the length of their history to minus this power. 0.5 by default, and from 0
    /// to 2.
    pub fn user_exponent(self, user_exponent: f64) -> Self {
        Self { user_exponent, ..self }
    }

    fn raw_weight(&self, items: u32) -> f64 {
        libm::pow(f64::from(items), -self.user_exponent)
    }
}

impl Similarity for Balanced {
    fn name(&self) -> &str {
        "balanced"
    }

    fn settings(&self) -> String {
        format!("shrink={} user-exponent={}", self.shrink, self.user_exponent)
    }

    fn check(&self) -> Result<(), String> {
        check_range("the shrink", self.shrink, 0.0..=1e9)?;
        check_range("the user exponent", self.user_exponent, 0.0..=2.0)
    }

    fn settings_of_sums(&self) -> String {
        format!("user-exponent={}", self.user_exponent)
    }

    fn prepare(&self, data: &DataStats) -> Option<Arc<dyn Similarity>> {
        let (mut weights, mut interactions) = (0.0, 0.0);
        for &(length, users) in &data.history_lengths {
            let of_length = f64::from(length) * users as f64;
            weights += of_length * self.raw_weight(length);
            interactions += of_length;
        }
        Some(Arc::new(Self { mean_weight: weights / interactions, ..*self }))
    }

    fn user_weight(&self, items: u32) -> f64 {
        self.raw_weight(items) / self.mean_weight
    }

    fn norm(&self, item: &ItemStats, _squares: f64) -> f64 {
        item.presence.sqrt()
    }

    #[inline]
    fn score(&self, weights: f64, root: f64, other_root: f64) -> f64 {
        weights / (root * other_root + self.shrink)
    }

    fn counts_negative_ratings(&self) -> bool {
        false
    }

    fn neighbors_of(&self) -> NeighborsOf {
        NeighborsOf::Candidate
    }

    fn rating_scale(&self) -> RatingScale {
        RatingScale::Logarithmic
    }

    fn fading(&self) -> Option<Fading> {
        Some(Fading::Presence)
    }
}
