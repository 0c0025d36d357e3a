use std::collections::BTreeMap;
use std::sync::OnceLock;

use itemcf_engine::{Entry, Loaded};
use itemcf_formats::quoted;
use itemcf_stages::{Filter, IndexSet, ListOptions, Scorer, ScoringRule, SimilarityMatrix, chain};

use crate::{
    Engine, Error, NeighborLists, Query, RankedLists, Ratings, Recommendations, Result, ScoredItem,
};

/// Each item's neighbours, with the histories that they came from. It can be shared by threads.
pub struct Model {
    ratings: Ratings,
    similarities: SimilarityMatrix,
    rule: ScoringRule,
    scorer: Scorer,
    /// Queries need every item's offers in memory, so the first one loads any that were spilled.
    offers: OnceLock<Loaded<f32>>,
}

impl Model {
    pub(crate) fn new(ratings: Ratings, similarities: SimilarityMatrix, rule: ScoringRule) -> Self {
        Self { ratings, similarities, rule, scorer: Scorer::default(), offers: OnceLock::new() }
    }

    /// The ratings that the model was fitted to.
    pub fn ratings(&self) -> &Ratings {
        &self.ratings
    }

    /// One list: stages 7 and 8 on one history, on the caller's thread.
    pub fn recommend(&self, query: &Query) -> Result<Recommendations> {
        let (history, unknown_items) = self.history(query)?;
        let known =
            |ids: &Vec<String>| -> IndexSet { ids.iter().filter_map(|id| self.item(id)).collect() };
        let filter = Filter {
            only_items: query.only.as_ref().map(known),
            exclude_items: known(&query.exclude),
            ..Filter::default()
        };
        let options = ListOptions { top: query.top, keep_seen: query.keep_seen, filter };
        let offers = match self.offers.get() {
            Some(offers) => offers,
            None => {
                self.similarities.offers.load().map(|offers| self.offers.get_or_init(|| offers))?
            }
        };
        let scoring = (offers, &self.rule);
        let best = self.scorer.score(&self.ratings.items, scoring, &options, &history);
        Ok(Recommendations { items: self.named(&best), unknown_items })
    }

    /// An item's best `top` neighbours.
    pub fn similar(&self, item: &str, top: usize) -> Result<Vec<ScoredItem>> {
        let number = self.item(item).ok_or_else(|| Error::UnknownItem(item.into()))?;
        let block = self.similarities.neighbors.load_block_of(number)?;
        let neighbors = block.row(number);
        Ok(self.named(&neighbors[..neighbors.len().min(top)]))
    }

    /// A list for every user, a block of users at a time. `encode` runs in parallel, and `deliver`
    /// gets its results in the order of the users' ids.
    pub fn recommend_all<T: Send>(
        &self,
        engine: &Engine,
        options: &ListOptions,
        encode: impl Fn(RankedLists) -> T + Sync,
        mut deliver: impl FnMut(T) -> Result<()> + Send,
    ) -> Result<()> {
        let scoring = (&self.similarities, &self.rule);
        Ok(chain::recommend(self.ratings.context(engine), scoring, options, encode, |block| {
            Ok(deliver(block)?)
        })?)
    }

    /// Every item's neighbours, in the manner of [`recommend_all`](Self::recommend_all).
    pub fn similar_all<T: Send>(
        &self,
        engine: &Engine,
        which: NeighborLists,
        encode: impl Fn(RankedLists) -> T + Sync,
        mut deliver: impl FnMut(T) -> Result<()> + Send,
    ) -> Result<()> {
        Ok(chain::list_neighbors(
            self.ratings.context(engine),
            &self.similarities,
            which,
            encode,
            |block| Ok(deliver(block)?),
        )?)
    }

    /// The query's ratings in item order, and the items that are unknown.
    fn history(&self, query: &Query) -> Result<(Vec<Entry<f32>>, Vec<String>)> {
        if let Some(id) = &query.user {
            let users = &self.ratings.users;
            let user = users.find([id.as_bytes()].into_iter())?[0]
                .ok_or_else(|| Error::UnknownUser(id.clone()))?;
            return Ok((users.ratings().load_block_of(user)?.row(user).to_vec(), Vec::new()));
        }
        let (mut ratings, mut unknown) = (BTreeMap::new(), Vec::new());
        for (id, rating) in &query.history {
            if !rating.is_finite() {
                return Err(Error::Value(format!("item {} has the rating {rating}", quoted(id))));
            }
            match self.item(id) {
                Some(item) => drop(ratings.insert(item, *rating)),
                None => unknown.push(id.clone()),
            }
        }
        Ok((ratings.into_iter().map(|(item, rating)| Entry::new(item, rating)).collect(), unknown))
    }

    fn item(&self, id: &str) -> Option<u32> {
        self.ratings.items.find(id.as_bytes())
    }

    fn named(&self, list: &[Entry<f32>]) -> Vec<ScoredItem> {
        let id =
            |entry: &Entry<f32>| String::from_utf8_lossy(self.ratings.items.id(entry.column()));
        list.iter()
            .map(|entry| ScoredItem { item: id(entry).into(), score: entry.value() })
            .collect()
    }
}
