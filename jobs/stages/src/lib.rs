//! What is computed: Mahout's eight stages, a file each, as jobs on the engine.
//!
//! [`chain`] lists them in order. The measures are in [`similarity`].

pub mod chain;
pub mod cluster;
pub mod kept;
pub mod similarity;
pub mod trained;

mod aggregate;
mod item_id_index;
mod pairwise_similarity;
mod partial_multiply;
mod rating_matrix;
mod similarity_matrix;
mod user_vectors;
mod weights;

mod explain;
mod filter;
mod fixed_point;
mod histories;
mod hold_out;
mod id_order;
mod input;
mod locality;
mod neighbor_lists;
mod options;
mod popularity;
mod ranked_lists;
#[cfg(feature = "ease")]
mod regression;
mod repeats;
mod room;
mod scorer;
mod times;
mod trials;

pub use filter::{Filter, IndexSet, Stock};
pub use histories::UserVectors;
pub use hold_out::{HoldOut, Portion};
pub use id_order::IdOrder;
pub use input::{Ids, RatingBatch, RatingSplit};
pub use item_id_index::ItemIndex;
pub use neighbor_lists::NeighborLists;
pub use options::{
    Duplicates, HistoryOptions, ListOptions, ModelOptions, NeighborsOf, RatingScale, Scoring,
    ScoringRule,
};
pub use popularity::Popularity;
pub use ranked_lists::{Listed, RankedLists};
#[cfg(feature = "ease")]
pub use regression::RegressionError;
pub use repeats::{Fade, Repeats};
pub use scorer::{ASKER, Scorer};
pub use similarity_matrix::SimilarityMatrix;
pub use times::{NO_TIME, Period, Times};
pub use trials::Trials;
