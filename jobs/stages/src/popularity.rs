//! How many users have each item, and filling short lists with the items that most do.

use std::cmp::Reverse;

use itemcf_engine::archive::Reader;
use itemcf_engine::{Entry, Result, storable_fields};

use crate::{ItemIndex, ListOptions, UserVectors};

/// The score of an item that only fills a list. No other is ever listed with it.
pub const FILLED: f32 = 0.0;

/// The items by their number of users who rated them above 0.
#[derive(Clone, Debug)]
pub struct Popularity {
    users: Vec<u32>,
    /// The items that have any, most first, and then by id.
    order: Vec<u32>,
}

storable_fields!((Popularity) { users, order });

impl Popularity {
    /// Counts the histories.
    pub fn of(items: &ItemIndex, histories: &UserVectors) -> Result<Self> {
        Self::count(histories).map(|users| Self::of_counts(users, items))
    }

    pub(crate) fn count(histories: &UserVectors) -> Result<Vec<u32>> {
        let mut users = vec![0; histories.ratings().column_count() as usize];
        for block in histories.ratings().blocks() {
            for entry in block.load()?.entries() {
                users[entry.column() as usize] += u32::from(entry.value() > 0.0);
            }
        }
        Ok(users)
    }

    pub(crate) fn of_counts(users: Vec<u32>, items: &ItemIndex) -> Self {
        let mut popularity = Self { users, order: Vec::new() };
        popularity.order = popularity.in_order(0..items.count(), items);
        popularity
    }

    /// Reads the next value of an archive, for that many items.
    pub(crate) fn restore(input: &mut Reader, items: u32) -> Result<Self> {
        input.get_if(|Self { users, order }| {
            users.len() == items as usize && order.iter().all(|&item| item < items)
        })
    }

    /// The users of each item, by its number.
    pub fn users(&self) -> &[u32] {
        &self.users
    }

    fn in_order(&self, some: impl Iterator<Item = u32>, items: &ItemIndex) -> Vec<u32> {
        let mut some: Vec<_> = some.filter(|&item| self.users[item as usize] > 0).collect();
        some.sort_unstable_by_key(|&item| {
            (Reverse(self.users[item as usize]), items.ties().rank(item))
        });
        some
    }

    /// Appends `list` to `out`, and then popular items that the options allow, until it is full.
    /// It passes over no more items than the list, the history and the user's own filter hold.
    pub fn fill(
        &self,
        (items, options): (&ItemIndex, &ListOptions),
        (user, history): (u32, &[Entry<f32>]),
        list: &[Entry<f32>],
        out: &mut Vec<Entry<f32>>,
    ) {
        out.extend_from_slice(list);
        let filter = &options.filter;
        if list.len() >= options.top || !filter.admits_user(user) {
            return;
        }
        let own = filter.only_pairs.as_ref().and_then(|pairs| pairs.get(&user));
        let own = own.map(|allowed| self.in_order(allowed.iter().copied(), items));
        let in_stock = filter.stock.as_ref().map(|stock| stock.popular(&self.order));
        let mut listed: Vec<_> = list.iter().map(Entry::column).collect();
        listed.sort_unstable();
        let is_wanted = |item: &&u32| {
            filter.admits(user, **item)
                && listed.binary_search(item).is_err()
                && (options.keep_seen
                    || history.binary_search_by_key(*item, Entry::column).is_err())
        };
        let popular = own.as_deref().or(in_stock).unwrap_or(&self.order).iter().filter(is_wanted);
        out.extend(popular.take(options.top - list.len()).map(|&item| Entry::new(item, FILLED)));
    }
}
