//! What the ratings mean, which a model keeps.

use serde::{Deserialize, Serialize};

use super::{HalfLife, ReadOptions, ReadSummary, TimeNeed};
use crate::Duplicates;

/// How rows became ratings. Histories that are supplied later are taken in the same way.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Meaning {
    /// Whether every row counted as rated 1.
    pub boolean: bool,
    /// What was subtracted from each rating.
    pub neutral_rating: f32,
    /// The rating that each event gave, written as `view=1,buy=5`.
    pub event_weights: Option<String>,
    /// How fast rows faded.
    pub half_life: Option<HalfLife>,
    /// What became of a repeated pair.
    pub duplicates: Duplicates,
}

impl Meaning {
    pub(crate) fn of(options: &ReadOptions, read: &ReadSummary) -> Self {
        Self {
            boolean: options.boolean,
            neutral_rating: options.neutral_rating,
            event_weights: options.event_weights.as_ref().map(ToString::to_string),
            half_life: options.half_life,
            duplicates: read.duplicates,
        }
    }

    /// Fills in whatever `options` leave open, so that other histories are read like the model's.
    pub fn lend_to(&self, options: &mut ReadOptions) {
        if !options.boolean && options.neutral_rating == 0.0 && options.event_weights.is_none() {
            (options.boolean, options.neutral_rating) = (self.boolean, self.neutral_rating);
            options.event_weights = self.event_weights.as_ref().and_then(|text| text.parse().ok());
        }
        if options.half_life.is_none() {
            (options.half_life, options.times) = (self.half_life, TimeNeed::Optional);
        }
        if !options.boolean && self.duplicates != Duplicates::default() {
            options.duplicates.get_or_insert(self.duplicates);
        }
    }

    /// A pair's rating after one more event. One with no rating counts as 1, and replaces none.
    pub(crate) fn after_event(&self, before: Option<f32>, rating: Option<f32>) -> f32 {
        let given = rating.filter(|_| !self.boolean).map(|rating| rating - self.neutral_rating);
        let after = match (before, given, self.duplicates) {
            (Some(before), _, Duplicates::Sum) => before + given.unwrap_or(1.0),
            (Some(before), Some(given), Duplicates::Max) => before.max(given),
            _ if self.boolean => 1.0,
            _ => given.or(before).unwrap_or(1.0),
        };
        after.clamp(f32::MIN, f32::MAX)
    }
}
