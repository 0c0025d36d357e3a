//! A fitted model: its batch jobs, its answers to single queries, and its file.

mod answer;
mod file;
mod info;
mod query;

use std::sync::{Arc, OnceLock};

#[cfg(feature = "cli")]
pub(crate) use file::is_model;
pub use file::{FORMAT_VERSION, ModelFile};
pub use info::{ModelInfo, Settings};
use itemcf_stages::{Filter, Popularity, Scorer, SimilarityMatrix, Stock, UserVectors, chain};
pub(crate) use query::Subject;
pub use query::{Query, Reason, Recommendations, ScoredItem, Source};

use crate::read::IdList;
use crate::{Engine, Error, ListOptions, NeighborLists, RankedLists, Ratings, Result, Scoring};

/// Each item's neighbours, with the histories that they came from. Threads can share it, and so
/// can its clones, which are cheap.
#[derive(Clone)]
pub struct Model {
    ratings: Ratings,
    tables: Arc<Tables>,
    info: Arc<ModelInfo>,
    stock: Option<Arc<Stock>>,
}

/// What stays the same when a model is given other histories or another stock.
struct Tables {
    similarities: SimilarityMatrix,
    /// The histories that popularity is counted from, when it is first needed.
    trained_on: Arc<UserVectors>,
    popularity: OnceLock<Popularity>,
    /// Queries need every item's offers in memory, so the first one loads any that were spilled.
    scorer: OnceLock<Scorer>,
}

impl Model {
    pub(crate) fn new(ratings: Ratings, similarities: SimilarityMatrix, info: ModelInfo) -> Self {
        let (trained_on, (popularity, scorer)) = (Arc::clone(&ratings.users), Default::default());
        let tables = Arc::new(Tables { similarities, trained_on, popularity, scorer });
        Self { ratings, tables, info: info.into(), stock: None }
    }

    /// What it was trained on, and with which settings.
    pub fn info(&self) -> &ModelInfo {
        &self.info
    }

    /// The histories that users' lists are made from.
    pub fn ratings(&self) -> &Ratings {
        &self.ratings
    }

    /// Whether it knows any user.
    pub fn has_histories(&self) -> bool {
        self.ratings.users.ratings().row_count() > 0
    }

    /// The same model, knowing no user. Its file then tells nothing of who had what.
    pub fn without_histories(&self) -> Self {
        let users = UserVectors::none(self.ratings.items.count()).into();
        Self { ratings: Ratings { users, ..self.ratings.clone() }, ..self.clone() }
    }

    /// The same model with other users. Items that it does not know are skipped, and counted in
    /// the engine's report.
    pub fn with_histories(&self, engine: &Engine, other: &Ratings) -> Result<Self> {
        let items = Arc::clone(&self.ratings.items);
        let users =
            self.info.rule.histories(&other.users).renumbered(engine, &other.items, &items)?.into();
        Ok(Self { ratings: Ratings { items, users, kept: None, ..other.clone() }, ..self.clone() })
    }

    /// The same model, whose queries list only items in `only` and not in `exclude`. This costs
    /// once what [`Query::only`] would cost in every query. It replaces any earlier stock.
    pub fn with_stock(&self, only: Option<&IdList>, exclude: Option<&IdList>) -> Self {
        let items = &self.ratings.items;
        let known = |ids: &IdList| ids.iter().filter_map(|id| items.find(id)).collect();
        self.with_resolved_stock(Stock::new(items.count(), only.map(known), exclude.map(known)))
    }

    pub(crate) fn with_resolved_stock(&self, stock: Option<Arc<Stock>>) -> Self {
        Self { stock, ..self.clone() }
    }

    /// The same model, scoring in another way than it was trained with.
    pub fn with_scoring(&self, scoring: Scoring) -> Self {
        let mut info = ModelInfo::clone(&self.info);
        info.rule.scoring = scoring;
        Self { info: info.into(), ..self.clone() }
    }

    /// Every item's id, in order.
    pub fn items(&self) -> impl ExactSizeIterator<Item = std::borrow::Cow<'_, str>> {
        self.ratings.items.ids().iter().map(String::from_utf8_lossy)
    }

    /// Whether it knows an item.
    pub fn has_item(&self, id: &str) -> bool {
        self.item(id).is_some()
    }

    /// A list for every user, a block of users at a time. `encode` runs in parallel, and `deliver`
    /// gets its results in the order of the users' ids. Only the filter in `options` applies.
    pub fn recommend_all<T: Send>(
        &self,
        engine: &Engine,
        options: &ListOptions,
        encode: impl Fn(RankedLists) -> T + Sync,
        mut deliver: impl FnMut(T) -> Result<()> + Send,
    ) -> Result<()> {
        if !self.has_histories() && self.info.users > 0 {
            return Err(Error::NoHistories);
        }
        let fill = options.fill_popular.then(|| self.popularity()).transpose()?;
        let (context, scoring) =
            (self.ratings.context(engine), (&self.tables.similarities, &self.info.rule));
        Ok(chain::recommend(context, scoring, (options, fill), encode, |block| {
            Ok(deliver(block)?)
        })?)
    }

    /// Every item's neighbours, in the manner of [`recommend_all`](Self::recommend_all).
    pub fn similar_all<T: Send>(
        &self,
        engine: &Engine,
        (which, filter): (NeighborLists, &Filter),
        encode: impl Fn(RankedLists) -> T + Sync,
        mut deliver: impl FnMut(T) -> Result<()> + Send,
    ) -> Result<()> {
        let (context, similarities) = (self.ratings.context(engine), &self.tables.similarities);
        Ok(chain::list_neighbors(
            context,
            similarities,
            (self.as_trained(which), filter),
            encode,
            |block| Ok(deliver(block)?),
        )?)
    }

    /// The neighbours that each item keeps, with rows and columns in the order of
    /// [`items`](Self::items).
    ///
    /// ```
    /// # use itemcf::{Ratings, Recommender, similarity::Cooccurrence};
    /// let ratings = Ratings::from_rows([(1, "tea", 1.0), (1, "milk", 1.0), (2, "tea", 1.0)])?;
    /// let model = Recommender::new().similarity(Cooccurrence).fit(ratings)?;
    /// assert!(model.items().eq(["milk", "tea"]));
    /// assert_eq!(model.to_sprs()?.get(0, 1), Some(&1.0));
    /// # Ok::<(), itemcf::Error>(())
    /// ```
    #[cfg(feature = "sprs")]
    pub fn to_sprs(&self) -> Result<sprs::CsMat<f32>> {
        let (neighbors, items) = (self.tables.similarities.neighbors.load()?, &self.ratings.items);
        let (mut ends, mut columns, mut values) = (vec![0], Vec::new(), Vec::new());
        for rank in 0..items.count() {
            let row = neighbors.row(items.ties().column(rank));
            columns.extend(row.iter().map(|entry| items.ties().rank(entry.column()) as usize));
            values.extend(row.iter().map(|entry| entry.value()));
            ends.push(columns.len());
        }
        let side = items.count() as usize;
        sprs::CsMat::new_from_unsorted((side, side), ends, columns, values)
            .map_err(|(.., error)| Error::Value(error.to_string()))
    }

    /// Similarities below 0 are listed where training asked for them.
    fn as_trained(&self, which: NeighborLists) -> NeighborLists {
        match (which, self.info.settings.min_similarity) {
            (NeighborLists::Best(top), Some(..0.0)) => NeighborLists::Signed(top),
            _ => which,
        }
    }

    pub(crate) fn popularity(&self) -> Result<&Popularity> {
        let count = || Popularity::of(&self.ratings.items, &self.tables.trained_on);
        once(&self.tables.popularity, count)
    }

    fn scorer(&self) -> Result<&Scorer> {
        once(&self.tables.scorer, || self.tables.similarities.offers.load().map(Scorer::new))
    }

    fn item(&self, id: &str) -> Option<u32> {
        self.ratings.items.find(id.as_bytes())
    }
}

fn once<T>(cell: &OnceLock<T>, make: impl FnOnce() -> itemcf_engine::Result<T>) -> Result<&T> {
    match cell.get() {
        Some(made) => Ok(made),
        None => Ok(make().map(|made| cell.get_or_init(|| made))?),
    }
}

impl std::fmt::Debug for Model {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.debug_tuple("Model").field(&self.info).finish()
    }
}
