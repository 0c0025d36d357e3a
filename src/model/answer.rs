//! Answering one query, on the caller's thread.

use itemcf_engine::{Block, Entry};
use itemcf_formats::quoted;
use itemcf_stages::{ASKER, Filter, IndexSet, ScoringRule};

use super::query::Subject;
use super::{Model, Query, Reason, Recommendations, ScoredItem, Source};
use crate::{Error, ListOptions, Listed, NeighborLists, RankedLists, Result, Scoring};

impl Model {
    /// One list: stages 7 and 8 on one history. Its cost follows that history and the query's own
    /// filters, not the number of users or items.
    pub fn recommend(&self, query: &Query) -> Result<Recommendations> {
        let owned = |lists: RankedLists| {
            lists.iter().next().map(|(_, list)| list.map(scored_item).collect()).unwrap_or_default()
        };
        self.answer(query, owned)
            .map(|(items, unknown_items)| Recommendations { items, unknown_items })
    }

    /// An item's best `top` neighbours. [`Query::similar_to`] takes filters too.
    pub fn similar(&self, item: &str, top: usize) -> Result<Vec<ScoredItem>> {
        Ok(self.recommend(&Query::similar_to(item).top(top))?.items)
    }

    /// Has `encode` take the list, and gives the history's unknown items too.
    pub(crate) fn answer<T>(
        &self,
        query: &Query,
        encode: impl FnOnce(RankedLists) -> T,
    ) -> Result<(T, Vec<String>)> {
        let (items, options, mut unknown) = (&*self.ratings.items, self.options(query), Vec::new());
        let (history, rule, mut list);
        if let Subject::Item(id) = &query.subject {
            let item = self.item(id).ok_or_else(|| Error::UnknownItem(id.clone()))?;
            (history, rule, list) =
                (vec![Entry::new(item, 1.0)], None, self.neighbors(item, &options)?);
        } else {
            history = self.history(query, &mut unknown)?;
            let scoring = self.rule(query);
            list = self.scorer()?.score((items, &scoring, &options), &history);
            rule = Some(scoring);
        }
        if query.fill_popular {
            let popularity = self.popularity()?;
            list = list.map_rows(|user, list, out| {
                popularity.fill((items, &options), (user, &history), list, out)
            });
        }
        let reasons = match rule.filter(|_| query.explain) {
            Some(rule) => {
                Some(self.scorer()?.explain((items, &rule, &options), &history, &list)?)
            }
            None => None,
        };
        let owner = query.subject.name().as_bytes();
        Ok((encode(RankedLists::new(vec![owner], &list, reasons, items)), unknown))
    }

    fn options(&self, query: &Query) -> ListOptions {
        let known = |ids: &Vec<String>| {
            let known: IndexSet = ids.iter().filter_map(|id| self.item(id)).collect();
            [(ASKER, known)].into_iter().collect()
        };
        let filter = Filter {
            only_users: None,
            stock: self.stock.clone(),
            only_pairs: query.only.as_ref().map(known),
            exclude_pairs: Some(&query.exclude)
                .filter(|ids| !ids.is_empty())
                .map(known)
                .unwrap_or_default(),
        };
        let Query { top, keep_seen, fill_popular, explain, .. } = *query;
        ListOptions { top, keep_seen, fill_popular, explain, filter }
    }

    /// The averages of a basket with no ratings would all be 1, so it is scored by sums.
    fn rule(&self, query: &Query) -> ScoringRule {
        let is_basket = matches!(query.subject, Subject::Visitor)
            && query.events.iter().all(|(_, rating)| rating.is_none());
        let rule = self.info.rule;
        ScoringRule { scoring: if is_basket { Scoring::Sum } else { rule.scoring }, ..rule }
    }

    fn neighbors(&self, item: u32, options: &ListOptions) -> Result<Block<f32>> {
        let (block, mut list) =
            (self.tables.similarities.neighbors.load_block_of(item)?, Block::new(ASKER, 0));
        let kept = self.as_trained(NeighborLists::Best(options.top)).of(block.row(item));
        let allowed = kept.iter().filter(|entry| options.filter.admits(ASKER, entry.column()));
        list.push_row(|out| out.extend(allowed.take(options.top)));
        Ok(list)
    }

    /// The stored ratings and then the query's events, merged and sorted by item.
    fn history(&self, query: &Query, unknown: &mut Vec<String>) -> Result<Vec<Entry<f32>>> {
        let mut history = match &query.subject {
            Subject::User(_) if !self.has_histories() => return Err(Error::NoHistories),
            Subject::User(id) => match self.ratings.users.history(id.as_bytes())? {
                None if !query.fill_popular => return Err(Error::UnknownUser(id.clone())),
                stored => stored.unwrap_or_default(),
            },
            _ => Vec::new(),
        };
        let mut events = Vec::with_capacity(query.events.len());
        for (id, rating) in &query.events {
            if let Some(rating) = rating.filter(|rating| !rating.is_finite()) {
                return Err(Error::Value(format!("item {} has the rating {rating}", quoted(id))));
            }
            match self.item(id) {
                Some(item) => events.push((item, *rating)),
                None => unknown.push(id.clone()),
            }
        }
        events.sort_by_key(|&(item, _)| item);
        let stored = history.len();
        for of_item in events.chunk_by(|a, b| a.0 == b.0) {
            let item = of_item[0].0;
            let place = history[..stored].binary_search_by_key(&item, Entry::column).ok();
            let merge =
                |before, &(_, rating): &(_, _)| Some(self.info.meaning.after_event(before, rating));
            let merged = of_item.iter().fold(place.map(|place| history[place].value()), merge);
            let merged = Entry::new(item, merged.unwrap_or_default());
            match place {
                Some(place) => history[place] = merged,
                None => history.push(merged),
            }
        }
        history.sort_by_key(Entry::column);
        Ok(history)
    }
}

fn scored_item(entry: Listed) -> ScoredItem {
    let text = |id| String::from_utf8_lossy(id).into_owned();
    ScoredItem {
        item: text(entry.item),
        score: entry.score,
        source: Source::of(&entry),
        because: entry.because().map(|(item, share)| Reason { item: text(item), share }).collect(),
    }
}
