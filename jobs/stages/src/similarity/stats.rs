//! What a measure may know of the ratings that count toward similarities.

use std::collections::BTreeMap;

use itemcf_engine::storable_fields;

/// One item's ratings.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct ItemStats {
    /// How many users rated it.
    pub users: u32,
    /// The sum of their ratings.
    pub rating_sum: f64,
    /// The same as `users`, but under [`Fading::Presence`](super::Fading) each counts for what is left.
    pub presence: f64,
}

storable_fields!((ItemStats) { users, rating_sum, presence });

impl ItemStats {
    pub(crate) fn of(
        ratings: impl ExactSizeIterator<Item = f32> + Clone,
        are_presence: bool,
    ) -> Self {
        let (users, ratings) = (ratings.len() as u32, ratings.map(f64::from));
        let presence =
            if are_presence { ratings.clone().map(f64::abs).sum() } else { f64::from(users) };
        Self { users, rating_sum: ratings.sum(), presence }
    }
}

/// The whole data set.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct DataStats {
    /// Users who have a rating.
    pub users: u64,
    /// Items that have one.
    pub items: u64,
    /// The sum of all the ratings.
    pub rating_sum: f64,
    /// The users of the most popular item.
    pub most_item_users: u32,
    /// Each length of history that occurs, shortest first, and how many users have it.
    pub history_lengths: Vec<(u32, u64)>,
}

storable_fields!((DataStats) { users, items, rating_sum, most_item_users, history_lengths });

impl DataStats {
    /// Each length that occurs, and how often.
    pub(crate) fn count_lengths(lengths: impl Iterator<Item = u32>) -> Vec<(u32, u64)> {
        let mut lengths: Vec<_> = lengths.filter(|&length| length > 0).collect();
        lengths.sort_unstable();
        lengths.chunk_by(u32::eq).map(|equal| (equal[0], equal.len() as u64)).collect()
    }

    pub(crate) fn of(
        users: u64,
        items: &[ItemStats],
        lengths: impl Iterator<Item = (u32, u64)>,
    ) -> Self {
        let mut users_by_length = BTreeMap::new();
        lengths.for_each(|(length, users)| *users_by_length.entry(length).or_insert(0) += users);
        Self {
            users,
            items: items.iter().filter(|item| item.users > 0).count() as u64,
            rating_sum: items.iter().map(|item| item.rating_sum).sum(),
            most_item_users: items.iter().map(|item| item.users).max().unwrap_or(0),
            history_lengths: users_by_length.into_iter().collect(),
        }
    }
}
