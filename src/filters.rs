//! Allow and deny lists for a batch job, by id.

use foldhash::HashMap;
use itemcf_stages::{IndexSet, ItemIndex, Stock, UserVectors};
use serde::Serialize;

use crate::read::{IdList, PairList};
use crate::{Error, Filter, Ratings, Result};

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

    /// Fails for an allow list that matches nothing, which is more likely a fault than a wish.
    pub fn check_allows_any(&self) -> Result<()> {
        let Self { filter, listed, matched: 0 } = self else { return Ok(()) };
        if !filter.starts_with("only") {
            return Ok(());
        }
        Err(Error::Value(format!(
            "--{filter} matches nothing in the ratings, with its {listed} lines\n  hint: check that the file is whole, and spells ids as the ratings do"
        )))
    }
}

impl Filters {
    /// Looks the ids up, and says how many of each filter's were found.
    pub fn resolve(&self, ratings: &Ratings) -> Result<(Filter, Vec<FilterMatch>)> {
        self.resolve_in(&ratings.items, &ratings.users)
    }

    pub(crate) fn resolve_in(
        &self,
        index: &ItemIndex,
        histories: &UserVectors,
    ) -> Result<(Filter, Vec<FilterMatch>)> {
        let (mut matches, find_item) = (Vec::new(), |id: &[u8]| index.find(id));
        let mut set = |filter, found: Vec<Option<u32>>| -> IndexSet {
            matches.push(FilterMatch::new(filter, found.len(), found.iter().flatten().count()));
            found.into_iter().flatten().collect()
        };
        let users = self.only_users.as_ref().map(|list| histories.find(list.iter())).transpose()?;
        let only_users = users.map(|found| set("only-users", found));
        let mut items = |filter, list: &Option<IdList>| {
            Some(set(filter, list.as_ref()?.iter().map(find_item).collect()))
        };
        let only_items = items("only-items", &self.only_items);
        let exclude_items = items("exclude-items", &self.exclude_items);
        let stock = Stock::new(index.count(), only_items, exclude_items);

        let mut pairs = |filter, list: &Option<PairList>| -> Result<_> {
            let Some(PairList(pairs)) = list else { return Ok(None) };
            let users = histories.find(pairs.iter().map(|[user, _]| user.as_bytes()))?;
            let (mut found, mut matched) = (HashMap::<u32, IndexSet>::default(), 0);
            for (user, item) in users
                .into_iter()
                .zip(pairs)
                .filter_map(|(user, [_, item])| user.zip(find_item(item.as_bytes())))
            {
                found.entry(user).or_default().insert(item);
                matched += 1;
            }
            matches.push(FilterMatch::new(filter, pairs.len(), matched));
            Ok(Some(found))
        };
        let only_pairs = pairs("only-pairs", &self.only_pairs)?;
        let exclude_pairs = pairs("exclude-pairs", &self.exclude_pairs)?.unwrap_or_default();
        Ok((Filter { only_users, stock, only_pairs, exclude_pairs }, matches))
    }
}
