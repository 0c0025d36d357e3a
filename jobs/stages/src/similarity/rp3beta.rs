use super::{Fading, ItemStats, Similarity, check_range};
use crate::RatingScale;

/// A random walk from an item through its users to other items, which are held back by their
/// popularity (Paudel, Christoffel, Newell and Bernstein, 2016). Only ratings above 0 count.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Rp3Beta {
    alpha: f64,
    beta: f64,
}

impl Default for Rp3Beta {
    fn default() -> Self {
        Self { alpha: 1.0, beta: 0.25 }
    }
}

impl Rp3Beta {
    /// The power of each step's chance. 1 by default, and from 0 to 2.
    pub fn alpha(self, alpha: f64) -> Self {
        Self { alpha, ..self }
    }

    /// The power of its popularity that a neighbour is divided by. 0.25 by default, and from 0 to 2.
    pub fn beta(self, beta: f64) -> Self {
        Self { beta, ..self }
    }
}

impl Similarity for Rp3Beta {
    fn name(&self) -> &str {
        "rp3beta"
    }

    fn settings(&self) -> String {
        format!("alpha={} beta={}", self.alpha, self.beta)
    }

    fn settings_of_sums(&self) -> String {
        format!("alpha={}", self.alpha)
    }

    fn check(&self) -> Result<(), String> {
        check_range("alpha", self.alpha, 0.0..=2.0).and(check_range("beta", self.beta, 0.0..=2.0))
    }

    fn user_weight(&self, items: u32) -> f64 {
        libm::pow(f64::from(items), -self.alpha)
    }

    fn norm(&self, item: &ItemStats, _squares: f64) -> f64 {
        libm::pow(item.presence, self.beta)
    }

    /// The item's own factor cancels when its row is scaled. Taking the one that makes the formula
    /// symmetric lets each pair be computed once.
    #[inline]
    fn score(&self, walks: f64, penalty: f64, other_penalty: f64) -> f64 {
        walks / (penalty * other_penalty)
    }

    fn rows_sum_to_one(&self) -> bool {
        true
    }

    fn counts_negative_ratings(&self) -> bool {
        false
    }

    fn rating_scale(&self) -> RatingScale {
        RatingScale::Sign
    }

    fn fading(&self) -> Option<Fading> {
        Some(Fading::Presence)
    }
}
