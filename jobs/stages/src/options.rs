//! The options that the stages take. All of them can change results.

use std::num::NonZeroUsize;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::repeats::View;
use crate::similarity::{DataStats, Fading, Similarity};
use crate::{Fade, Filter, HoldOut, UserVectors};

/// What becomes of several rows for one user and item.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Duplicates {
    /// The newest row counts, and of equally new ones the last.
    #[default]
    Last,
    /// Their ratings are added.
    Sum,
    /// The largest rating counts.
    Max,
}

/// How rows become histories, in stage 2.
#[derive(Clone, Debug)]
pub struct HistoryOptions {
    /// What becomes of repeated pairs.
    pub duplicates: Duplicates,
    /// Turns a row's time into a number that is larger for a newer row.
    pub read_time: fn(i64) -> i64,
    /// Another way in which times may be meant. Pairs whose rating it would change are counted.
    pub other_reading: Option<fn(i64) -> i64>,
    /// Whether the largest of a pair's newest ratings counts, for rows that have no order.
    pub is_unordered: bool,
    /// Mahout's rule: a rating of 0 is no rating, and a user with fewer others is dropped.
    pub least_nonzero_ratings: Option<u32>,
    /// Which rows are held out. Each level then gives two sets of histories: those before it, and its own.
    pub hold_out: Option<HoldOut>,
    /// How rows fade in each set of histories that is for training. Empty if they do not.
    pub fades: Vec<Fade>,
}

impl Default for HistoryOptions {
    fn default() -> Self {
        Self {
            duplicates: Duplicates::Last,
            read_time: |time| time,
            other_reading: None,
            is_unordered: false,
            least_nonzero_ratings: None,
            hold_out: None,
            fades: Vec::new(),
        }
    }
}

impl HistoryOptions {
    pub(crate) fn views(&self) -> Vec<View> {
        let before = |level: u8| View {
            levels: 0..level,
            fade: self.fades.get(usize::from(level) - 1).copied(),
        };
        let both = |level| [before(level), View { levels: level..level + 1, fade: None }];
        match &self.hold_out {
            None => vec![before(1)],
            Some(hold_out) => (1..=hold_out.held_levels()).flat_map(both).collect(),
        }
    }
}

/// How neighbours are found, in stages 3 to 6.
#[derive(Clone)]
pub struct ModelOptions {
    /// The measure.
    pub measure: Arc<dyn Similarity>,
    /// Neighbours kept per item.
    pub neighbors: usize,
    /// Which side keeps them.
    pub neighbors_of: NeighborsOf,
    /// The least similarity that is kept. With none, any above 0 is.
    pub min_similarity: Option<f64>,
    /// Users with fewer items do not count toward similarities.
    pub min_user_items: u32,
    /// Items with fewer users have no similarities.
    pub min_item_users: u32,
    /// A longer history lends a sample of this size to the similarities.
    pub max_user_items: Option<u32>,
    /// Mahout's sampling: a rating is kept with a chance of this over the larger of its user's and
    /// its item's numbers of ratings.
    pub expected_ratings: Option<u32>,
    /// Chooses the samples.
    pub seed: u64,
}

impl ModelOptions {
    /// Whether what is left of each pair takes the place of its rating.
    pub(crate) fn takes_presence(&self, has_faded: bool) -> bool {
        has_faded && self.measure.fading() == Some(Fading::Presence)
    }

    pub(crate) fn prepared_measure(&self, data: &DataStats) -> Arc<dyn Similarity> {
        self.measure.prepare(data).unwrap_or_else(|| Arc::clone(&self.measure))
    }

    /// For each of stages 3 to 6, the options that its output depends on.
    pub(crate) fn by_stage(&self) -> [String; 4] {
        let Self {
            measure,
            neighbors,
            neighbors_of,
            min_similarity,
            min_user_items,
            min_item_users,
            max_user_items,
            expected_ratings,
            seed,
        } = self;
        let lent = (
            measure.counts_negative_ratings(),
            measure.fading(),
            min_user_items,
            min_item_users,
            max_user_items,
            expected_ratings,
            seed,
        );
        let third = format!("{lent:?}");
        let fourth = format!("{third} {} {}", measure.name(), measure.settings());
        let side = measure.regression_penalty().map(|_| neighbors_of);
        let fifth = format!("{fourth} {neighbors} {min_similarity:?} {side:?}");
        let sixth = format!("{fifth} {neighbors_of:?}");
        [third, fourth, fifth, sixth]
    }
}

/// Which of the two items in a score keeps the `k` neighbours.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum NeighborsOf {
    /// Each item in a history offers its own neighbours.
    History,
    /// An item offers the candidates that kept it as a neighbour, and a few of its own.
    Candidate,
}

/// How a candidate's terms, rating times similarity, become its score.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Scoring {
    /// Their sum. Ranks best.
    #[default]
    Sum,
    /// Their sum over that of the similarities' sizes: a predicted rating.
    Average,
}

/// What a rating weighs in a sum. An average always takes ratings as they are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum RatingScale {
    /// The rating itself.
    Linear,
    /// ln(1 + rating), and its mirror image below 0, so that no one rating drowns the rest.
    Logarithmic,
    /// 1 for any rating above 0, and -1 for any below.
    Sign,
    /// The rating, but no more than 1 in size: what is left of a sign that fades.
    Capped,
}

/// How histories are scored, in stage 7. Plain data, so that scoring needs no measure.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ScoringRule {
    /// A sum or an average.
    pub scoring: Scoring,
    /// What a rating weighs.
    pub rating_scale: RatingScale,
    /// An average of fewer terms is not listed.
    pub least_terms: u32,
    /// Only this many ratings of a history are used: the largest in size, and any that tie with them.
    pub strongest: Option<NonZeroUsize>,
}

impl ScoringRule {
    /// The histories as this rule scores them.
    pub fn histories(&self, users: &UserVectors) -> UserVectors {
        if self.rating_scale == RatingScale::Capped { users.as_presence() } else { users.clone() }
    }
}

/// What goes into each list, in stages 7 and 8.
#[derive(Clone, Debug)]
pub struct ListOptions {
    /// The longest list.
    pub top: usize,
    /// Whether items in the history may be listed.
    pub keep_seen: bool,
    /// Whether short lists are filled up with popular items.
    pub fill_popular: bool,
    /// Whether each entry says which history items gave most of its score.
    pub explain: bool,
    /// Who gets a list, and what it may hold.
    pub filter: Filter,
}

impl ListOptions {
    /// The options that stage 7 depends on.
    pub(crate) fn settings(&self) -> String {
        let Self { top, keep_seen, filter, .. } = self;
        format!("{top} {keep_seen} {:?}", filter.fingerprint())
    }

    /// Lists of up to `top` unseen items, with no filter.
    pub fn top(top: usize) -> Self {
        Self {
            top,
            keep_seen: false,
            fill_popular: false,
            explain: false,
            filter: Filter::default(),
        }
    }
}
