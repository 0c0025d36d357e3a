use std::num::NonZeroUsize;
use std::sync::Arc;

use itemcf_stages::{ModelOptions, ScoringRule, SimilarityMatrix, chain};

use crate::similarity::{Balanced, Similarity};
use crate::{Engine, Error, Model, ModelInfo, NeighborsOf, RatingScale, Ratings, Result, Scoring};

/// The settings of a model. Each of them can change results.
#[derive(Clone)]
pub struct Recommender {
    options: ModelOptions,
    neighbors_of: Option<NeighborsOf>,
    scoring: Scoring,
    least_terms: u32,
    strongest: Option<NonZeroUsize>,
}

impl Default for Recommender {
    fn default() -> Self {
        Self::new()
    }
}

impl Recommender {
    /// The defaults, which need no tuning.
    pub fn new() -> Self {
        let options = ModelOptions {
            measure: Arc::new(Balanced::default()),
            neighbors: 100,
            neighbors_of: NeighborsOf::Candidate,
            min_similarity: None,
            min_user_items: 1,
            min_item_users: 1,
            max_user_items: Some(10_000),
            expected_ratings: None,
            seed: 0,
        };
        Self { options, neighbors_of: None, scoring: Scoring::Sum, least_terms: 1, strongest: None }
    }

    /// The measure. [`Balanced`] by default.
    pub fn similarity(self, measure: impl Similarity + 'static) -> Self {
        self.shared_similarity(Arc::new(measure))
    }

    /// The measure, where it is chosen at run time.
    pub fn shared_similarity(mut self, measure: Arc<dyn Similarity>) -> Self {
        self.options.measure = measure;
        self
    }

    /// Neighbours kept per item. 100 by default.
    pub fn neighbors(mut self, k: usize) -> Self {
        self.options.neighbors = k;
        self
    }

    /// Which side keeps the neighbours. By default the measure says.
    pub fn neighbors_of(mut self, side: NeighborsOf) -> Self {
        self.neighbors_of = Some(side);
        self
    }

    /// The least similarity that is kept. By default, any above 0.
    pub fn min_similarity(mut self, least: f64) -> Self {
        self.options.min_similarity = Some(least);
        self
    }

    /// Users with fewer items do not count toward similarities. They still get lists.
    pub fn min_user_items(mut self, least: u32) -> Self {
        self.options.min_user_items = least;
        self
    }

    /// Items with fewer users, of those who count, have no similarities.
    pub fn min_item_users(mut self, least: u32) -> Self {
        self.options.min_item_users = least;
        self
    }

    /// A longer history lends a sample of this size to the similarities, and is scored whole.
    /// 10,000 by default, and 0 for no cap.
    pub fn max_user_items(mut self, most: u32) -> Self {
        self.options.max_user_items = (most > 0).then_some(most);
        self
    }

    /// Chooses the samples. 0 by default.
    pub fn seed(mut self, seed: u64) -> Self {
        self.options.seed = seed;
        self
    }

    /// How a candidate's terms become its score. Their sum by default.
    pub fn scoring(mut self, scoring: Scoring) -> Self {
        self.scoring = scoring;
        self
    }

    /// Mahout's sampling, and its scoring of ratings: an average of at least two of the strongest.
    #[doc(hidden)]
    pub fn as_mahout(
        mut self,
        expected_ratings: Option<u32>,
        strongest: Option<NonZeroUsize>,
    ) -> Self {
        self.options.expected_ratings = expected_ratings;
        let scoring = if strongest.is_some() { Scoring::Average } else { Scoring::Sum };
        Self { scoring, least_terms: 2, strongest, ..self }
    }

    /// Fails if a setting is out of range. Fitting checks this too, but only after reading.
    pub fn check(&self) -> Result<()> {
        if self.options.neighbors == 0 {
            return Err(Error::Options("the number of neighbours must be at least 1".into()));
        }
        if self.options.min_similarity.is_some_and(|least| !least.is_finite()) {
            return Err(Error::Options("the least similarity must be a finite number".into()));
        }
        self.options.measure.check().map_err(Error::Options)
    }

    /// Finds each item's neighbours: stages 3 to 6.
    pub fn fit(&self, ratings: Ratings) -> Result<Model> {
        self.fit_on(&Engine::new(None)?, ratings)
    }

    /// [`fit`](Self::fit), on the caller's engine.
    pub fn fit_on(&self, engine: &Engine, ratings: Ratings) -> Result<Model> {
        let options = self.options_for(&ratings)?;
        let similarities = chain::train(ratings.context(engine), &options)?;
        Ok(self.model(ratings, similarities, &options))
    }

    /// A model that is good only for users' lists, in less memory.
    #[cfg(feature = "cli")]
    pub(crate) fn fit_for_lists(&self, engine: &Engine, ratings: Ratings) -> Result<Model> {
        let options = self.options_for(&ratings)?;
        let similarities = chain::train_for_lists(ratings.context(engine), &options)?;
        Ok(self.model(ratings, similarities, &options))
    }

    /// Stage 3 alone, for ratings whose stages are kept: the rest of Mahout's first phase.
    #[cfg(feature = "cli")]
    pub(crate) fn prepare_on(&self, engine: &Engine, ratings: &Ratings) -> Result<()> {
        Ok(chain::prepare(ratings.context(engine), &self.options_for(ratings)?)?)
    }

    /// For a run that only lists neighbours, and so many unless `k` was set: no more are found
    /// than it needs, wherever that changes no value.
    #[cfg(feature = "cli")]
    pub(crate) fn for_neighbors_alone(self, top: Option<usize>) -> Self {
        let (measure, k) = (Arc::clone(&self.options.measure), self.options.neighbors);
        let is_regression = measure.regression_penalty().is_some();
        let least = if is_regression || measure.rows_sum_to_one() { k } else { 0 };
        let enough = self.neighbors(top.map_or(k, |top| top.max(least)));
        if is_regression { enough } else { enough.neighbors_of(NeighborsOf::History) }
    }

    pub(crate) fn least_item_users(&self) -> u32 {
        self.options.min_item_users
    }

    /// Fails if these settings cannot go with a half-life.
    pub(crate) fn check_fading(&self) -> Result<()> {
        let refused = match self.options.measure.fading() {
            None => format!("the measure {}", self.options.measure.name()),
            Some(_) if self.scoring == Scoring::Average => "an average of ratings".into(),
            Some(_) => return Ok(()),
        };
        Err(Error::Options(format!(
            "{refused} has no meaning for ratings that fade, so it cannot go with --half-life"
        )))
    }

    pub(crate) fn options_for(&self, ratings: &Ratings) -> Result<ModelOptions> {
        self.options_if(ratings.users.has_faded())
    }

    pub(crate) fn options_if(&self, has_faded: bool) -> Result<ModelOptions> {
        self.check()?;
        if has_faded {
            self.check_fading()?;
        }
        let neighbors_of = self.neighbors_of.unwrap_or(self.options.measure.neighbors_of());
        Ok(ModelOptions { neighbors_of, ..self.options.clone() })
    }

    pub(crate) fn rule_if(&self, has_faded: bool) -> ScoringRule {
        let rating_scale = match self.options.measure.rating_scale() {
            RatingScale::Sign if has_faded => RatingScale::Capped,
            scale => scale,
        };
        let Self { scoring, least_terms, strongest, .. } = *self;
        ScoringRule { scoring, least_terms, strongest, rating_scale }
    }

    pub(crate) fn model(
        &self,
        ratings: Ratings,
        similarities: SimilarityMatrix,
        options: &ModelOptions,
    ) -> Model {
        let rule = self.rule_if(ratings.users.has_faded());
        let info = ModelInfo::new(&ratings.summary, &ratings.meaning, options, rule);
        Model::new(
            Ratings { users: rule.histories(&ratings.users).into(), ..ratings },
            similarities,
            info,
        )
    }
}
