//! Stages 3 to 6 for many settings, with the work shared wherever only later steps differ.

use std::collections::BTreeMap;

use itemcf_engine::{Entry, Result};

use crate::chain::Context;
use crate::pairwise_similarity::{self, BestPairs};
use crate::rating_matrix::{self, RatingMatrix};
use crate::{ModelOptions, SimilarityMatrix, similarity_matrix, weights};

/// Trains on one set of ratings again and again.
pub struct Trials<'c> {
    context: Context<'c>,
    /// Stage 3's outputs, by the options that they depend on.
    ratings: BTreeMap<String, RatingMatrix>,
}

impl<'c> Trials<'c> {
    /// Starts with nothing to share.
    pub fn new(context: Context<'c>) -> Self {
        Self { context, ratings: BTreeMap::new() }
    }

    /// Gives `take` each one's place in `batch` and its neighbours. Those that have the same sums
    /// are found in one pass, to within rounding, and those that differ only in `k` from one list.
    pub fn train(
        &mut self,
        batch: &[ModelOptions],
        mut take: impl FnMut(usize, SimilarityMatrix) -> Result<()>,
    ) -> Result<()> {
        let mut by_sums = BTreeMap::<_, BTreeMap<_, Vec<usize>>>::new();
        for (place, options) in batch.iter().enumerate() {
            let ([third, ..], measure) = (options.by_stage(), &options.measure);
            let sums = (third, measure.name(), measure.settings_of_sums());
            let [_, _, lists, _] = ModelOptions { neighbors: 0, ..options.clone() }.by_stage();
            by_sums.entry(sums).or_default().entry(lists).or_default().push(place);
        }
        for by_lists in by_sums.into_values() {
            let places = || by_lists.values().flatten();
            let neighbors = places().map(|&place| batch[place].neighbors).max().unwrap_or(0);
            let longest =
                |places: &Vec<usize>| ModelOptions { neighbors, ..batch[places[0]].clone() };
            let found = self.best_pairs(&Vec::from_iter(by_lists.values().map(longest)))?;
            for (BestPairs(best), places) in found.into_iter().zip(by_lists.values()) {
                for &place in places {
                    let (options, stage) =
                        (&batch[place], self.context.engine.stage(pairwise_similarity::NAME));
                    let first = |_, kept: &[Entry<f32>], out: &mut Vec<_>| {
                        out.extend(kept.iter().take(options.neighbors))
                    };
                    let cut = if options.neighbors == neighbors {
                        best.clone()
                    } else {
                        stage.rows(best.clone(), &first)?
                    };
                    drop(stage);
                    take(
                        place,
                        similarity_matrix::run(self.context, BestPairs(cut), options, true)?,
                    )?;
                }
            }
        }
        Ok(())
    }

    /// The lists of variants that have the same sums.
    fn best_pairs(&mut self, variants: &[ModelOptions]) -> Result<Vec<BestPairs>> {
        let (context, [third, ..]) = (self.context, variants[0].by_stage());
        let ratings = match self.ratings.get(&third) {
            Some(ratings) => ratings.clone(),
            None => rating_matrix::run(context, &variants[0])?,
        };
        self.ratings.insert(third, ratings.clone());
        let (weights, other_norms) = weights::run_for_all(context, ratings, variants, None)?;
        crate::chain::best_pairs(context, weights, other_norms, variants)
    }
}
