//! What a measure may know of the ratings that count toward similarities.

use itemcf_engine::Entry;

/// One item's ratings.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct ItemStats {
    /// How many users rated it.
    pub users: u32,
    /// The sum of their ratings.
    pub rating_sum: f64,
}

impl ItemStats {
    pub(crate) fn of(ratings: &[Entry<f32>]) -> Self {
        let rating_sum = ratings.iter().map(|rating| f64::from(rating.value())).sum();
        Self { users: ratings.len() as u32, rating_sum }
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

impl DataStats {
    pub(crate) fn of(users: u64, items: &[ItemStats], lengths: &[u32]) -> Self {
        let mut users_by_length =
            vec![0; lengths.iter().max().map_or(0, |&most| most as usize) + 1];
        lengths.iter().for_each(|&length| users_by_length[length as usize] += 1);
        Self {
            users,
            items: items.iter().filter(|item| item.users > 0).count() as u64,
            rating_sum: items.iter().map(|item| item.rating_sum).sum(),
            most_item_users: items.iter().map(|item| item.users).max().unwrap_or(0),
            history_lengths: (0..).zip(users_by_length).skip(1).filter(|&(_, n)| n > 0).collect(),
        }
    }
}
