//! Scoring lists against a test set, a block of users at a time.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use itemcf_engine::{Block, Entry};
use itemcf_stages::Popularity;

use super::metrics::{NDCG, Ruler, Scores, Tally};
use super::{Estimate, HistoryGroup, Metrics, Outcome, TestSet};
use crate::{Engine, ListOptions, Model, RankedLists, Result};

pub(crate) struct Judge<'j> {
    pub(super) engine: &'j Engine,
    pub(super) test: &'j TestSet,
    pub(super) top: usize,
    popularity: Popularity,
}

/// How one tested user's list did.
pub(super) struct Verdict {
    scores: Scores,
    history_length: usize,
    /// The mean number of users of the listed items, unless there are none.
    item_users: Option<f64>,
}

/// How all the lists did. Users are added in order, so no figure depends on the threads.
#[derive(Default)]
pub(crate) struct Judged {
    tallies: [Tally; 6],
    by_history: Vec<Tally>,
    item_users: Tally,
    ndcg_by_user: Vec<f32>,
    coverage: f64,
    training_users: f64,
}

/// Marks the items that anyone's list holds.
pub(super) type Marks = [AtomicBool];

impl<'j> Judge<'j> {
    pub fn new(engine: &'j Engine, test: &'j TestSet, top: usize) -> Result<Self> {
        let popularity = Popularity::of(&test.train.items, &test.train.users)?;
        Ok(Self { engine, test, top, popularity })
    }

    pub fn item_users(&self) -> &[u32] {
        self.popularity.users()
    }

    pub fn model(&self, model: &Model, fill_popular: bool) -> Result<Judged> {
        let options = ListOptions { fill_popular, ..ListOptions::top(self.top) };
        self.gather(|marks, deliver| {
            let judge = |lists: RankedLists| self.block(lists.numbered(), marks);
            model
                .recommend_all(self.engine, &options, judge, |verdicts| verdicts.map(&mut *deliver))
        })
    }

    pub fn popularity(&self) -> Result<Judged> {
        let (train, options) = (&self.test.train, ListOptions::top(self.top));
        let fill = |user, history: &[Entry<f32>], out: &mut Vec<_>| {
            if !history.is_empty() {
                self.popularity.fill((&train.items, &options), (user, history), &[], out);
            }
        };
        self.gather(|marks, deliver| {
            Ok(self.engine.stage("popularity").stream_tasks(
                train.users.ratings().blocks(),
                || (),
                |(), histories, _| Ok(self.block(&histories.load()?.map_rows(fill), marks)?),
                |verdicts| {
                    deliver(verdicts);
                    Ok(())
                },
            )?)
        })
    }

    /// `run` must deliver every tested user's verdict, in order.
    pub(super) fn gather(
        &self,
        run: impl FnOnce(&Marks, &mut (dyn FnMut(Vec<Verdict>) + Send)) -> Result<()>,
    ) -> Result<Judged> {
        let marks: Vec<_> = self.item_users().iter().map(|_| AtomicBool::new(false)).collect();
        let mut judged = Judged::default();
        run(&marks, &mut |verdicts| verdicts.into_iter().for_each(|verdict| judged.add(verdict)))?;
        let listed = marks
            .iter()
            .zip(&self.test.is_trained)
            .filter(|&(mark, &known)| known && mark.load(Relaxed));
        let summary = &self.test.summary;
        judged.coverage = listed.count() as f64 / summary.training_items as f64;
        judged.training_users = summary.training_users as f64;
        Ok(judged)
    }

    pub(super) fn block(&self, lists: &Block<f32>, marks: &Marks) -> Result<Vec<Verdict>> {
        let liked = self.test.liked.load_rows(lists.row_range())?;
        let histories = self.test.train.users.ratings().load_rows(lists.row_range())?;
        let (ruler, mut verdicts, mut hits) = (Ruler::new(self.top), Vec::new(), Vec::new());
        for (user, list) in lists.rows() {
            let of_items = list.iter().filter_map(|entry| marks.get(entry.column() as usize));
            // Read first, so that the popular items' lines stay shared between the cores.
            of_items.filter(|mark| !mark.load(Relaxed)).for_each(|mark| mark.store(true, Relaxed));
            let liked = liked.row(user);
            if liked.is_empty() {
                continue;
            }
            hits.clear();
            for (place, item) in list.iter().map(Entry::column).enumerate() {
                let is_new = || hits.iter().all(|&earlier: &usize| list[earlier].column() != item);
                if liked.binary_search_by_key(&item, Entry::column).is_ok() && is_new() {
                    hits.push(place);
                }
            }
            let users_of = |entry: &Entry<f32>| {
                self.item_users().get(entry.column() as usize).copied().unwrap_or(0)
            };
            let item_users =
                list.iter().map(users_of).map(f64::from).sum::<f64>() / list.len() as f64;
            verdicts.push(Verdict {
                scores: ruler.score(&hits, liked.len()),
                history_length: histories.row(user).len(),
                item_users: (!list.is_empty()).then_some(item_users),
            });
        }
        Ok(verdicts)
    }
}

impl Judged {
    fn add(&mut self, Verdict { scores, history_length, item_users }: Verdict) {
        self.tallies.iter_mut().zip(scores).for_each(|(tally, score)| tally.add(score));
        let group = history_length.max(1).ilog2() as usize;
        self.by_history.resize(self.by_history.len().max(group + 1), Tally::default());
        self.by_history[group].add(scores[NDCG]);
        item_users.into_iter().for_each(|users| self.item_users.add(users));
        self.ndcg_by_user.push(scores[NDCG] as f32);
    }

    pub fn ndcg(&self) -> f64 {
        self.tallies[NDCG].mean()
    }

    /// Paired by user, which makes the interval much narrower than either one's own.
    pub fn gain_over(&self, other: &Self) -> Estimate {
        let (mut gains, pairs) =
            (Tally::default(), self.ndcg_by_user.iter().zip(&other.ndcg_by_user));
        pairs.for_each(|(&own, &other)| gains.add(f64::from(own) - f64::from(other)));
        gains.estimate(-1.0)
    }

    pub fn metrics(&self) -> Metrics {
        let [recall, precision, ndcg, map, mrr, hit_rate] =
            self.tallies.map(|tally| tally.estimate(0.0));
        let (coverage, popularity_bias) =
            (self.coverage, self.item_users.mean() / self.training_users);
        Metrics { recall, precision, ndcg, map, mrr, hit_rate, coverage, popularity_bias }
    }

    pub(super) fn outcome(&self, name: &str, baseline: &Self) -> Outcome {
        let group = |(bits, tally): (u32, &Tally)| HistoryGroup {
            shortest: 1 << bits,
            users: tally.count,
            ndcg: tally.estimate(0.0),
        };
        Outcome {
            name: name.into(),
            metrics: self.metrics(),
            gain: self.gain_over(baseline),
            users_without_list: self.tallies[NDCG].count - self.item_users.count,
            by_history: (0..)
                .zip(&self.by_history)
                .filter(|(_, tally)| tally.count > 0)
                .map(group)
                .collect(),
        }
    }
}
