//! What the data and some lists look like. Nothing here names a user.

use itemcf_engine::Entry;
use serde::Serialize;

use super::TestSet;
use crate::{Model, Query, Result, ScoredItem};

/// The points of the long tail, and the most items that a sample shows of a history.
const POINTS: usize = 100;
const SHOWN_ITEMS: usize = 12;

/// The shape of the training data.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Portrait {
    /// Up to a hundred ranks from 1, spaced by a constant factor, each with its item's number of users.
    pub long_tail: Vec<(u64, u32)>,
    /// The share of the ratings that goes to the most popular tenth of the items.
    pub top_tenth_share: f64,
    /// The users with 1 item, with 2 or 3, with 4 to 7, and so on.
    pub history_lengths: Vec<u64>,
}

/// One tested user's list.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Sample {
    /// The name of the measure that made it.
    pub measure: String,
    /// The length of the training history.
    pub history_length: usize,
    /// The most popular of its items.
    pub history: Vec<String>,
    /// Each entry with its reasons, and whether the user went on to like it.
    pub list: Vec<(ScoredItem, bool)>,
    /// How many items the user went on to like.
    pub liked: usize,
}

impl Portrait {
    pub(super) fn of(test: &TestSet, item_users: &[u32]) -> Result<Self> {
        let mut users: Vec<_> = item_users.iter().copied().filter(|&users| users > 0).collect();
        users.sort_unstable_by(|a, b| b.cmp(a));
        let rank = |point: usize| {
            libm::pow(users.len() as f64, point as f64 / (POINTS - 1) as f64).round() as usize
        };
        let mut long_tail: Vec<_> = (0..POINTS)
            .map(rank)
            .filter_map(|rank| Some((rank as u64, *users.get(rank.checked_sub(1)?)?)))
            .collect();
        long_tail.dedup();
        let total = |users: &[u32]| users.iter().copied().map(f64::from).sum::<f64>();

        let mut history_lengths = Vec::new();
        for block in test.train.users.ratings().blocks() {
            for group in
                block.load()?.rows().filter_map(|(_, history)| history.len().checked_ilog2())
            {
                history_lengths.resize(history_lengths.len().max(group as usize + 1), 0);
                history_lengths[group as usize] += 1;
            }
        }
        let top_tenth_share = total(&users[..users.len().div_ceil(10)]) / total(&users).max(1.0);
        Ok(Self { long_tail, top_tenth_share, history_lengths })
    }
}

impl Sample {
    /// Users spread evenly over those who are tested, whatever their lists are like.
    pub(super) fn draw(
        test: &TestSet,
        model: &Model,
        (top, fill_popular): (usize, bool),
        count: usize,
    ) -> Result<Vec<Self>> {
        let (train, step) = (&test.train, (test.summary.tested_users as usize).div_ceil(count));
        let (mut samples, mut tested) = (Vec::new(), 0..);
        for block in test.liked.blocks() {
            let block = block.load()?;
            let liking = block.rows().filter(|(_, liked)| !liked.is_empty()).zip(&mut tested);
            for ((user, liked), _) in liking.filter(|(_, place)| place % step == step / 2) {
                let (id, histories) =
                    (train.users.ids(user..user + 1)?, train.users.ratings().load_block_of(user)?);
                let query = Query::user(String::from_utf8_lossy(id.get(0)))
                    .top(top)
                    .fill_popular(fill_popular)
                    .explain(true);
                let judged = |entry: ScoredItem| {
                    let item = train.items.find(entry.item.as_bytes());
                    (entry, liked.iter().any(|liked| Some(liked.column()) == item))
                };
                let id_of = |entry: &Entry<f32>| {
                    String::from_utf8_lossy(train.items.id(entry.column())).into()
                };
                samples.push(Self {
                    measure: model.info().settings.similarity.clone(),
                    history_length: histories.row(user).len(),
                    history: histories.row(user).iter().take(SHOWN_ITEMS).map(id_of).collect(),
                    list: model.recommend(&query)?.items.into_iter().map(judged).collect(),
                    liked: liked.len(),
                });
            }
        }
        samples.sort_by_key(|sample| sample.history_length);
        Ok(samples)
    }
}
