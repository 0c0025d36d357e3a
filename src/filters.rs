//! Allow and deny lists for a batch job, by id.

use foldhash::HashMap;
use itemcf_stages::IndexSet;
use serde::Serialize;

use crate::read::{IdList, PairList};
use crate::{Filter, Ratings};

/// Who gets a list and what it may hold. They apply before the cut, and change no score.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Filters {
    /// Only these users get a list.
    pub only_users: Option<IdList>,
    /// Only these items are listed.
    pub only_items: Option<IdList>,
    /// These items are never listed.
    pub exclude_items: Option<IdList>,
    /// Only these pairs are listed.
    pub only_pairs: Option<PairList>,
    /// These pairs are never listed.
    pub exclude_pairs: Option<PairList>,
}

/// How many of a filter's ids or pairs are in the ratings.
#[derive(Clone, Copy, Debug, Serialize)]
#[non_exhaustive]
pub struct FilterMatch {
    /// The filter, as its option is named.
    pub filter: &'static str,
    /// Those that it lists.
    pub listed: usize,
    /// Those of them that are known.
    pub matched: usize,
}

impl FilterMatch {
    /// The count for one filter.
    pub fn new(filter: &'static str, listed: usize, matched: usize) -> Self {
        Self { filter, listed, matched }
    }
}

impl Filters {
    /// Looks the ids up, and says how many of each filter's were found.
    pub fn resolve(&self, ratings: &Ratings) -> (Filter, Vec<FilterMatch>) {
        let (user, item) = (|id: &[u8]| ratings.users.find(id), |id: &[u8]| ratings.items.find(id));
        let mut matches = Vec::new();
        let mut ids = |filter, list: &Option<IdList>, find: &dyn Fn(&[u8]) -> Option<u32>| {
            let found: IndexSet = list.as_ref()?.iter().filter_map(find).collect();
            matches.push(FilterMatch::new(filter, list.as_ref()?.len(), found.len()));
            Some(found)
        };
        let only_users = ids("only-users", &self.only_users, &user);
        let only_items = ids("only-items", &self.only_items, &item);
        let exclude_items = ids("exclude-items", &self.exclude_items, &item).unwrap_or_default();

        let mut pairs = |filter, list: &Option<PairList>| {
            let (PairList(pairs), mut found, mut matched) =
                (list.as_ref()?, HashMap::<u32, IndexSet>::default(), 0);
            for (user, item) in
                pairs.iter().filter_map(|[u, i]| user(u.as_bytes()).zip(item(i.as_bytes())))
            {
                found.entry(user).or_default().insert(item);
                matched += 1;
            }
            matches.push(FilterMatch::new(filter, pairs.len(), matched));
            Some(found)
        };
        let only_pairs = pairs("only-pairs", &self.only_pairs);
        let exclude_pairs = pairs("exclude-pairs", &self.exclude_pairs).unwrap_or_default();
        (Filter { only_users, only_items, exclude_items, only_pairs, exclude_pairs }, matches)
    }
}
