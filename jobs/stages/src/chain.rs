//! The eight stages, in order.

use itemcf_engine::{Engine, Result};

use crate::{
    HistoryOptions, ItemIndex, ListOptions, ModelOptions, NeighborLists, RankedLists, RatingSplit,
    ScoringRule, SimilarityMatrix, UserVectors,
};
use crate::{
    aggregate, item_id_index, neighbor_lists, pairwise_similarity, partial_multiply, rating_matrix,
    similarity_matrix, user_vectors, weights,
};

/// Stages 1 and 2: from rows to numbered items and each user's history.
/// `settle` gets what each split's reader tallied, and says how rows become histories.
pub fn read<S: RatingSplit>(
    engine: &Engine,
    splits: impl Iterator<Item = S> + Send,
    settle: impl FnOnce(Vec<S::Tally>) -> Result<HistoryOptions>,
) -> Result<(ItemIndex, UserVectors)> {
    let (mut items, rows, tallies) = item_id_index::run(engine, splits)?;
    let users = user_vectors::run(engine, rows, &mut items, &settle(tallies)?)?;
    Ok((items, users))
}

/// Stages 3 to 6: from histories to each item's neighbours.
pub fn train(
    engine: &Engine,
    items: &ItemIndex,
    users: &UserVectors,
    options: &ModelOptions,
) -> Result<SimilarityMatrix> {
    let ratings = rating_matrix::run(engine, items, users, options)?;
    let weights = weights::run(engine, ratings, &options.measure)?;
    let best_of_tiles = pairwise_similarity::run(engine, weights, items, options)?;
    similarity_matrix::run(engine, best_of_tiles, items, options)
}

/// Stages 7 and 8: a list for every user, a block at a time. `encode` runs in parallel, and
/// `deliver` gets its results in the order of the users' ids.
pub fn recommend<T: Send>(
    engine: &Engine,
    (items, users): (&ItemIndex, &UserVectors),
    (similarities, rule): (&SimilarityMatrix, &ScoringRule),
    options: &ListOptions,
    encode: impl Fn(RankedLists) -> T + Sync,
    deliver: impl FnMut(T) -> Result<()> + Send,
) -> Result<()> {
    let scores = partial_multiply::PartialMultiply::new(items, rule, options);
    let aggregate = aggregate::Aggregate { items, users, similarities, options, encode };
    scores.run(engine, users, similarities, &aggregate, deliver)
}

/// Instead of stages 7 and 8: the items' neighbours, in the order of the items' ids.
pub fn list_neighbors<T: Send>(
    engine: &Engine,
    items: &ItemIndex,
    similarities: &SimilarityMatrix,
    which: NeighborLists,
    encode: impl Fn(RankedLists) -> T + Sync,
    deliver: impl FnMut(T) -> Result<()> + Send,
) -> Result<()> {
    neighbor_lists::run(engine, items, similarities, which, encode, deliver)
}
