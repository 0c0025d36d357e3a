//! Item-based collaborative filtering: from a log of who rated, bought or viewed what to a ranked
//! list for every user.
//!
//! ```
//! use itemcf::{Query, Ratings, Recommender, similarity::Cosine};
//!
//! let ratings = Ratings::from_path("data/item.csv")?;
//! let model = Recommender::new().similarity(Cosine).neighbors(100).fit(ratings)?;
//!
//! let for_user = model.recommend(&Query::user("1").top(2))?;
//! assert_eq!(for_user.items[0].item, "104");
//!
//! let for_basket = model.recommend(&Query::history(["101", "103"]).exclude(["104"]))?;
//! assert_eq!(for_basket.items[0].item, "102");
//!
//! assert_eq!(model.similar("101", 3)?.len(), 3);
//! # Ok::<(), itemcf::Error>(())
//! ```
//!
//! These calls use every core. Their counterparts that take an [`Engine`] let the caller choose
//! the threads, follow progress and cancel.

#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;
mod error;
pub mod evaluate;
mod filters;
#[doc(hidden)]
pub mod kept;
mod measure;
mod model;
mod ratings;
pub mod read;
mod recommender;
#[cfg(feature = "cli")]
mod say;
#[cfg(feature = "serve")]
mod serve;
pub mod tune;
pub mod write;

pub use error::{Error, Result};
pub use filters::{FilterMatch, Filters};
pub use itemcf_engine::{self as engine, Engine};
pub use itemcf_formats as formats;
pub use itemcf_stages::{
    Duplicates, Filter, ListOptions, Listed, NeighborLists, NeighborsOf, RankedLists, RatingScale,
    Scoring, similarity,
};
pub use measure::Measure;
pub use model::{
    FORMAT_VERSION, Model, ModelFile, ModelInfo, Query, Reason, Recommendations, ScoredItem,
    Settings, Source,
};
pub use ratings::Ratings;
pub use read::Meaning;
pub use recommender::Recommender;

#[cfg(doctest)]
#[doc = include_str!("../docs/rust.md")]
struct Manual;
