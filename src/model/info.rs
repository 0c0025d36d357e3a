//! What a model says of itself. It holds no path, id or condition, so it is safe to show.

use itemcf_stages::{ModelOptions, ScoringRule};
use serde::{Deserialize, Serialize};

use crate::NeighborsOf;
use crate::read::{Meaning, ReadSummary};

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
