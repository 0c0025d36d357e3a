//! The eight stages, in order. With a [`Shelf`], a stage whose output is there already is not run,
//! and neither are those before it.

use itemcf_engine::{Engine, Result};

use crate::kept::{self, Shelf};
use crate::{
    Filter, HistoryOptions, ItemIndex, ListOptions, ModelOptions, NeighborLists, Popularity,
    RankedLists, RatingSplit, ScoringRule, SimilarityMatrix, Times, UserVectors,
};
use crate::{
    aggregate, item_id_index, neighbor_lists, pairwise_similarity, partial_multiply, rating_matrix,
    similarity_matrix, user_vectors, weights,
};

/// The names of the stages.
pub const STAGES: [&str; 8] = [
    item_id_index::NAME,
    user_vectors::NAME,
    rating_matrix::NAME,
    weights::NAME,
    pairwise_similarity::NAME,
    similarity_matrix::NAME,
    partial_multiply::NAME,
    aggregate::NAME,
];

/// What stages 3 to 8 run on.
#[derive(Clone, Copy)]
pub struct Context<'c> {
    /// The engine.
    pub engine: &'c Engine,
    /// Stage 1's output.
    pub items: &'c ItemIndex,
    /// Stage 2's output.
    pub users: &'c UserVectors,
    /// Where outputs are kept after the run, if anywhere.
    pub shelf: Option<&'c dyn Shelf>,
}

/// Stages 1 and 2: from rows to numbered items and each user's history.
/// `settle` gets what each split's reader tallied, and says how rows become histories. There is
/// one set of those, unless it holds rows out.
pub fn read<S: RatingSplit>(
    engine: &Engine,
    splits: impl Iterator<Item = S> + Send,
    settle: impl FnOnce(Vec<S::Tally>, Times) -> Result<HistoryOptions>,
) -> Result<(ItemIndex, Vec<UserVectors>)> {
    let (mut items, rows, tallies) = item_id_index::run(engine, splits)?;
    let periods =
        |span, read_time| crate::times::periods_of(&engine.stage("times"), &rows, span, read_time);
    let options = settle(tallies, &periods)?;
    let users = user_vectors::run(engine, rows, &mut items, &options)?;
    Ok((items, users))
}

/// Stages 3 to 6: from histories to each item's neighbours.
pub fn train(context: Context, options: &ModelOptions) -> Result<SimilarityMatrix> {
    train_keeping(context, options, true)
}

/// The same for [`recommend`] alone. Neighbours that it does not use are freed on the way.
pub fn train_for_lists(context: Context, options: &ModelOptions) -> Result<SimilarityMatrix> {
    train_keeping(context, options, context.shelf.is_some())
}

fn train_keeping(
    context: Context,
    options: &ModelOptions,
    keeps_neighbors: bool,
) -> Result<SimilarityMatrix> {
    let [third, fourth, fifth, sixth] = options.by_stage();
    let ratings = || kept::or_run(context, &third, || rating_matrix::run(context, options));
    let weights = || kept::or_run(context, &fourth, || weights::run(context, ratings()?, options));
    let only = std::slice::from_ref(options);
    let best = || {
        kept::or_run(context, &fifth, || {
            Ok(best_pairs(context, weights()?, Vec::new(), only)?.remove(0))
        })
    };
    kept::or_run(context, &sixth, || {
        similarity_matrix::run(context, best()?, options, keeps_neighbors)
    })
}

/// Stage 5, for variants that have the same sums. EASE solves for its pairs instead of scoring them.
pub(crate) fn best_pairs(
    context: Context,
    weights: weights::Weights,
    other_norms: Vec<Vec<f64>>,
    variants: &[ModelOptions],
) -> Result<Vec<pairwise_similarity::BestPairs>> {
    #[cfg(feature = "ease")]
    if variants[0].measure.regression_penalty().is_some() {
        let sums = crate::regression::Gram::of(context, weights)?;
        return variants.iter().map(|options| sums.solve(context, options)).collect();
    }
    pairwise_similarity::run(context, weights, other_norms, variants)
}

/// Stage 3 alone, to leave its output on the shelf.
pub fn prepare(context: Context, options: &ModelOptions) -> Result<()> {
    kept::or_run(context, &options.by_stage()[0], || rating_matrix::run(context, options)).map(drop)
}

/// Stages 7 and 8: a list for every user, a block at a time. `encode` runs in parallel, and
/// `deliver` gets its results in the order of the users' ids. Short lists are filled from `fill`.
pub fn recommend<T: Send>(
    context: Context,
    (similarities, rule): (&SimilarityMatrix, &ScoringRule),
    (options, fill): (&ListOptions, Option<&Popularity>),
    encode: impl Fn(RankedLists) -> T + Sync,
    deliver: impl FnMut(T) -> Result<()> + Send,
) -> Result<()> {
    let scores = partial_multiply::PartialMultiply { items: context.items, rule, options };
    let aggregate = aggregate::Aggregate::new(context, scores, &similarities.offers, fill, encode)?;
    if context.shelf.is_none() {
        // Fused, so that no more than a few blocks of lists exist at once.
        return scores.run(
            context,
            similarities,
            |stage, lists| aggregate.run_within(stage, lists),
            deliver,
        );
    }
    let settings = format!("{} {rule:?} {}", similarities.settings, options.settings());
    let best = kept::or_run(context, &settings, || scores.store(context, similarities))?;
    aggregate.run(&best, &settings, deliver)
}

/// Instead of stages 7 and 8: the items' neighbours, in the order of the items' ids.
pub fn list_neighbors<T: Send>(
    context: Context,
    similarities: &SimilarityMatrix,
    which: (NeighborLists, &Filter),
    encode: impl Fn(RankedLists) -> T + Sync,
    deliver: impl FnMut(T) -> Result<()> + Send,
) -> Result<()> {
    neighbor_lists::run(context, similarities, which, encode, deliver)
}
