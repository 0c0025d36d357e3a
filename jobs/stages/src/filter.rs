//! Who gets a list and what it may hold. Filters apply before the cut, and change no score.

use foldhash::HashMap;
use xxhash_rust::xxh3::xxh3_64_with_seed;

/// A set of user or item numbers.
pub type IndexSet = foldhash::HashSet<u32>;

/// Allow and deny lists, by user and item number. `None` allows everything.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    /// Only these users get a list.
    pub only_users: Option<IndexSet>,
    /// Only these items are listed.
    pub only_items: Option<IndexSet>,
    /// These items are never listed.
    pub exclude_items: IndexSet,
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
    pub(crate) fn admits_all_items(&self) -> bool {
        self.only_items.is_none()
            && self.only_pairs.is_none()
            && self.exclude_items.is_empty()
            && self.exclude_pairs.is_empty()
    }

    pub(crate) fn admits_item(&self, item: u32) -> bool {
        self.only_items.as_ref().is_none_or(|items| items.contains(&item))
            && !self.exclude_items.contains(&item)
    }

    pub(crate) fn has_pairs_for(&self, user: u32) -> bool {
        self.only_pairs.is_some() || self.exclude_pairs.contains_key(&user)
    }

    /// Whether an item may be listed for a user who is admitted.
    #[inline]
    pub(crate) fn admits(&self, user: u32, item: u32) -> bool {
        let has_pair = |pairs: &HashMap<u32, IndexSet>| {
            pairs.get(&user).is_some_and(|items| items.contains(&item))
        };
        self.admits_all_items()
            || (self.admits_item(item)
                && self.only_pairs.as_ref().is_none_or(has_pair)
                && !has_pair(&self.exclude_pairs))
    }

    /// Numbers that differ for different filters, whatever the order of their sets.
    pub(crate) fn fingerprint(&self) -> [Option<u64>; 5] {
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
            self.only_items.as_ref().map(|items| of_set(0, items)),
            Some(of_set(0, &self.exclude_items)),
            self.only_pairs.as_ref().map(of_pairs),
            Some(of_pairs(&self.exclude_pairs)),
        ]
    }
}
