//! Who gets a list and what it may hold. Filters apply before the cut, and change no score.

use foldhash::HashMap;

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

    /// Whether an item may be listed for a user who is admitted.
    #[inline]
    pub(crate) fn admits(&self, user: u32, item: u32) -> bool {
        if self.admits_all_items() {
            return true;
        }
        let allowed =
            [self.only_items.as_ref(), self.only_pairs.as_ref().and_then(|p| p.get(&user))];
        let denied = [Some(&self.exclude_items), self.exclude_pairs.get(&user)];
        allowed.iter().flatten().all(|items| items.contains(&item))
            && !denied.iter().flatten().any(|items| items.contains(&item))
    }
}
