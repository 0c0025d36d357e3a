use super::{Fading, ItemStats, Similarity, check_range};
use crate::{NeighborsOf, RatingScale};

/// EASE (Steck, 2019): the weights of a regression that predicts each item from all the others.
/// Its memory grows with the square of the number of items. Only ratings above 0 count.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Ease {
    l2: f64,
}

impl Default for Ease {
    fn default() -> Self {
        Self { l2: 200.0 }
    }
}

impl Ease {
    /// The penalty on large weights. 200 by default, and from 0.001 to 10^9.
    pub fn l2(self, l2: f64) -> Self {
        Self { l2 }
    }
}

impl Similarity for Ease {
    fn name(&self) -> &str {
        "ease"
    }

    fn settings(&self) -> String {
        format!("l2={}", self.l2)
    }

    fn settings_of_sums(&self) -> String {
        String::new()
    }

    fn check(&self) -> Result<(), String> {
        check_range("l2", self.l2, 1e-3..=1e9)
    }

    fn regression_penalty(&self) -> Option<f64> {
        Some(self.l2)
    }

    fn norm(&self, _item: &ItemStats, squares: f64) -> f64 {
        squares
    }

    #[inline]
    fn score(&self, both: f64, _users: f64, _other_users: f64) -> f64 {
        both
    }

    fn counts_negative_ratings(&self) -> bool {
        false
    }

    fn neighbors_of(&self) -> NeighborsOf {
        NeighborsOf::Candidate
    }

    fn rating_scale(&self) -> RatingScale {
        RatingScale::Sign
    }

    fn fading(&self) -> Option<Fading> {
        Some(Fading::Presence)
    }
}
