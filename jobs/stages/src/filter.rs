//! Who gets a list and what it may hold. Filters apply before the cut, and change no score.

use std::sync::{Arc, OnceLock};

use foldhash::HashMap;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

/// A set of user or item numbers.
pub type IndexSet = foldhash::HashSet<u32>;

/// The items that may be listed for anyone.
#[derive(Debug)]
pub struct Stock {
    has: Vec<bool>,
    popular: OnceLock<Vec<u32>>,
}

impl Stock {
    /// Of that many items, those in `only` that are not in `exclude`. `None` if neither is given.
    pub fn new(items: u32, only: Option<IndexSet>, exclude: Option<IndexSet>) -> Option<Arc<Self>> {
        only.as_ref().or(exclude.as_ref())?;
        let mut has = vec![only.is_none(); items as usize];
        only.into_iter().flatten().for_each(|item| has[item as usize] = true);
        exclude.into_iter().flatten().for_each(|item| has[item as usize] = false);
        Some(Arc::new(Self { has, popular: OnceLock::new() }))
    }

    /// Whether it pays to drop the others before any score is added up.
    pub(crate) fn lacks_many(&self) -> bool {
        self.has.iter().filter(|&&has| !has).count() > self.has.len() / 4
    }

    /// The items of `all` that are in stock, worked out once.
    pub(crate) fn popular(&self, all: &[u32]) -> &[u32] {
        self.popular
            .get_or_init(|| all.iter().copied().filter(|&item| self.has[item as usize]).collect())
    }
}

/// Allow and deny lists, by user and item number. `None` allows everything.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    /// Only these users get a list.
    pub only_users: Option<IndexSet>,
    /// Only these items are listed.
    pub stock: Option<Arc<Stock>>,
    /// Only these users get a list, and only of their own set of items.
    pub only_pairs: Option<HashMap<u32, IndexSet>>,
    /// Items that are never listed for a user.
    pub exclude_pairs: HashMap<u32, IndexSet>,
}

impl Filter {
    pub(crate) fn admits_user(&self, user: u32) -> bool {
        self.only_users.as_ref().is_none_or(|users| users.contains(&user))
            && self.only_pairs.as_ref().is_none_or(|pairs| pairs.contains_key(&user))
    }

    #[inline]
    pub(crate) fn is_in_stock(&self, item: u32) -> bool {
        self.stock.as_ref().is_none_or(|stock| stock.has[item as usize])
    }

    pub(crate) fn has_pairs_for(&self, user: u32) -> bool {
        self.only_pairs.is_some() || self.exclude_pairs.contains_key(&user)
    }

    /// Whether an item may be listed for a user who is admitted.
    #[inline]
    pub fn admits(&self, user: u32, item: u32) -> bool {
        let has_pair = |pairs: &HashMap<u32, IndexSet>| {
            pairs.get(&user).is_some_and(|items| items.contains(&item))
        };
        self.is_in_stock(item)
            && self.only_pairs.as_ref().is_none_or(has_pair)
            && !has_pair(&self.exclude_pairs)
    }

    /// Numbers that differ for different filters, whatever the order of their sets.
    pub(crate) fn fingerprint(&self) -> [Option<u64>; 4] {
        let of_set = |seed: u32, set: &IndexSet| {
            set.iter().fold(0u64, |sum, n| {
                sum.wrapping_add(xxh3_64_with_seed(&n.to_le_bytes(), seed.into()))
            })
        };
        let of_pairs = |pairs: &HashMap<u32, IndexSet>| {
            pairs.iter().fold(0u64, |sum, (&user, items)| sum.wrapping_add(of_set(user, items)))
        };
        [
            self.only_users.as_ref().map(|users| of_set(0, users)),
            self.stock.as_ref().map(|stock| xxh3_64(bytemuck::cast_slice(&stock.has))),
            self.only_pairs.as_ref().map(of_pairs),
            Some(of_pairs(&self.exclude_pairs)),
        ]
    }
}
