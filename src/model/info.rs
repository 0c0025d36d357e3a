//! What a model says of itself. It holds no path, id or condition, so it is safe to show.

use itemcf_stages::{ModelOptions, ScoringRule};
use serde::{Deserialize, Serialize};

use crate::read::{HalfLife, ReadOptions, ReadSummary, TimeNeed};
use crate::{Duplicates, NeighborsOf};

/// What a model was trained on, and how.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ModelInfo {
    /// The version of itemcf that trained it.
    pub itemcf: String,
    /// A hash of the input's paths, by which the next run knows that it has the same ones.
    pub inputs: Option<String>,
    /// The rows that were read, less those that were bad or had no user.
    pub rows: u64,
    /// The distinct pairs of user and item.
    pub ratings: u64,
    /// The distinct users.
    pub users: u64,
    /// The distinct items.
    pub items: u64,
    /// How rows became ratings.
    pub meaning: Meaning,
    /// How neighbours were found.
    pub settings: Settings,
    pub(crate) rule: ScoringRule,
    /// The checksum of the file that it was opened from.
    #[serde(skip)]
    pub checksum: Option<u64>,
}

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

/// The settings of a [`Recommender`](crate::Recommender), under the names of its methods.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
#[allow(missing_docs)]
pub struct Settings {
    pub similarity: String,
    /// The measure's own settings, as it spells them.
    pub similarity_settings: String,
    pub neighbors: usize,
    pub neighbors_of: NeighborsOf,
    pub min_similarity: Option<f64>,
    pub min_user_items: u32,
    pub min_item_users: u32,
    pub max_user_items: Option<u32>,
    pub seed: u64,
}

impl ModelInfo {
    pub(crate) fn new(
        read: &ReadSummary,
        meaning: &Meaning,
        options: &ModelOptions,
        rule: ScoringRule,
    ) -> Self {
        let ModelOptions {
            neighbors,
            neighbors_of,
            min_similarity,
            min_user_items,
            min_item_users,
            max_user_items,
            seed,
            ..
        } = *options;
        let (similarity, similarity_settings) =
            (options.measure.name().into(), options.measure.settings());
        Self {
            itemcf: env!("CARGO_PKG_VERSION").into(),
            inputs: None,
            rows: read.sound_rows(),
            ratings: read.used,
            users: read.users,
            items: read.items,
            meaning: meaning.clone(),
            settings: Settings {
                similarity,
                similarity_settings,
                neighbors,
                neighbors_of,
                min_similarity,
                min_user_items,
                min_item_users,
                max_user_items,
                seed,
            },
            rule,
            checksum: None,
        }
    }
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
    pub(super) fn after_event(&self, before: Option<f32>, rating: Option<f32>) -> f32 {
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
