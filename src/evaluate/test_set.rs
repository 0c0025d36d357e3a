//! Training rows, and beside each user what they went on to like.

use std::ops::Range;
use std::sync::Arc;

use itemcf_engine::{Block, Entry, Matrix};
use itemcf_stages::ItemIndex;
use serde::Serialize;

use super::{Split, Splitting};
use crate::read::{self, Listing, ReadOptions};
use crate::{Engine, Error, Ratings, Result};

/// With fewer users than this, a mean is too far from normal for its interval to hold.
const FEW_USERS: u64 = 30;

/// Ratings to train on, and others to test on. No pair is in both.
#[derive(Clone, Debug)]
pub struct TestSet {
    pub(crate) train: Ratings,
    /// In the blocks of the training histories. A user who is not tested has an empty row.
    pub(super) liked: Matrix<f32>,
    /// Numbers the items that only the test rows have, after all the others.
    test_items: Arc<ItemIndex>,
    /// For each item, whether a training row has it.
    pub(super) is_trained: Vec<bool>,
    pub(super) summary: TestSummary,
}

/// What was held out.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct TestSummary {
    /// How, unless the test rows were given.
    pub split: Option<Split>,
    /// For a split by time, the day of the last training row.
    pub last_training_day: Option<String>,
    /// Users who have a training row.
    pub training_users: u64,
    /// Items that have one.
    pub training_items: u64,
    /// Pairs to train on.
    pub training_ratings: u64,
    /// Users who have training rows and liked something new. Every mean is over these.
    pub tested_users: u64,
    /// The items that they liked.
    pub liked_ratings: u64,
    /// Users who liked something and have no training row. No model knows anything of them.
    pub unseen_users: u64,
    /// Liked pairs that training has too, and that are therefore not tested.
    pub repeated_pairs: u64,
}

impl TestSet {
    /// Tests on ratings that were read apart. Those of at least `least_liked` count as liked, on the
    /// scale of the file; by default, any above the neutral rating.
    pub fn new(
        engine: &Engine,
        train: Ratings,
        test: &Ratings,
        least_liked: Option<f32>,
    ) -> Result<Self> {
        Self::join(engine, train, test, least_liked, TestSummary::default())
    }

    /// Reads ratings, and holds some of them out.
    pub fn split(
        engine: &Engine,
        inputs: &Listing,
        options: &ReadOptions,
        splitting: &Splitting,
        least_liked: Option<f32>,
    ) -> Result<Self> {
        let [only] = Self::nested(engine, (inputs, options), splitting, least_liked)?;
        Ok(only)
    }

    /// Several splits, each made of the next one's training rows.
    pub(crate) fn nested<const LEVELS: usize>(
        engine: &Engine,
        (inputs, options): (&Listing, &ReadOptions),
        splitting: &Splitting,
        least_liked: Option<f32>,
    ) -> Result<[Self; LEVELS]> {
        let folds = read::folds(engine, inputs, options, (splitting, LEVELS as u8))?;
        let sets = folds.into_iter().map(|read::Fold { train, held, split, last_training_day }| {
            let summary =
                TestSummary { split: Some(split), last_training_day, ..TestSummary::default() };
            Self::join(engine, train, &held, least_liked, summary)
        });
        let sets: Vec<_> = sets.collect::<Result<_>>()?;
        Ok(sets.try_into().expect("there is a fold for each level"))
    }

    /// The ratings to train on.
    pub fn train(&self) -> &Ratings {
        &self.train
    }

    /// What was held out.
    pub fn summary(&self) -> &TestSummary {
        &self.summary
    }

    pub(super) fn find_item(&self, id: &[u8]) -> Option<u32> {
        let later = || self.test_items.find(id)?.checked_add(self.train.items.count());
        self.train.items.find(id).or_else(later)
    }

    /// The same, but with at most about so many users tested, evenly spread, and the histories of
    /// those alone, so that no other list is made.
    pub(crate) fn sampled(&self, engine: &Engine, most_users: u64) -> Result<(Self, Ratings)> {
        let (stage, step) =
            (engine.stage("heldOut"), self.summary.tested_users.div_ceil(most_users) as u32);
        let is_drawn =
            |user: u32| xxhash_rust::xxh3::xxh3_64(&user.to_le_bytes()).is_multiple_of(step.into());
        let keep = |is_kept: bool, row: &[Entry<f32>], out: &mut Vec<_>| {
            out.extend(row.iter().filter(|_| is_kept))
        };
        let liked = stage.rows(self.liked.clone(), &|user, row: &[_], out: &mut Vec<_>| {
            keep(is_drawn(user), row, out)
        })?;
        let users = self.train.users.thinned(&stage, |histories| {
            let liked = liked.load_rows(histories.row_range())?;
            Ok(histories.map_rows(|user, row, out| keep(!liked.row(user).is_empty(), row, out)))
        })?;
        Ok((Self { liked, ..self.clone() }, Ratings { users: users.into(), ..self.train.clone() }))
    }

    fn join(
        engine: &Engine,
        train: Ratings,
        test: &Ratings,
        least_liked: Option<f32>,
        summary: TestSummary,
    ) -> Result<Self> {
        let (stage, histories) = (engine.stage("heldOut"), train.users.ratings().clone());
        let is_trained: Vec<_> =
            stage.count_columns(&histories)?.into_iter().map(|users| users > 0).collect();
        let test_items = Arc::clone(&test.items);
        let mut set =
            Self { train, liked: Matrix::new(Vec::new(), 0), test_items, is_trained, summary };
        let is_same_index = Arc::ptr_eq(&set.train.items, &test.items);
        let number =
            |item| if is_same_index { Some(item) } else { set.find_item(test.items.id(item)) };
        let numbers: Vec<_> = (0..test.items.count()).map(number).collect();
        let least = least_liked.map_or(0f32.next_up(), |least| least - test.meaning.neutral_rating);
        let is_liked = |entry: &&Entry<f32>| entry.value() >= least;

        let blocks = stage.tasks(histories.blocks(), |histories, task| {
            let (histories, mut liked) =
                (histories.load()?, Block::new(histories.row_range().start, 0));
            let places = set.places_in(test, histories.row_range())?;
            let (first, last) = (places.iter().flatten().min(), places.iter().flatten().max());
            let held = test
                .users
                .ratings()
                .load_rows(first.zip(last).map_or(0..0, |(&a, &b)| a..b + 1))?;
            let [mut users, mut known, mut tested, mut repeated] = [0; 4];
            for ((_, history), place) in histories.rows().zip(places) {
                let held =
                    place.filter(|_| !history.is_empty()).map_or(&[][..], |place| held.row(place));
                let mut items: Vec<_> = held
                    .iter()
                    .filter(is_liked)
                    .filter_map(|entry| numbers[entry.column() as usize])
                    .collect();
                let all = items.len();
                items.retain(|item| history.binary_search_by_key(item, Entry::column).is_err());
                items.sort_unstable();
                users += u64::from(!history.is_empty());
                (known, tested) =
                    (known + u64::from(all > 0), tested + u64::from(!items.is_empty()));
                repeated += (all - items.len()) as u64;
                liked.push_row(|out| {
                    out.extend(items.into_iter().map(|item| Entry::new(item, 1.0)))
                });
            }
            let counts = [
                ("USERS", users),
                ("KNOWN_USERS", known),
                ("TESTED_USERS", tested),
                ("REPEATED_PAIRS", repeated),
            ];
            counts.into_iter().for_each(|(name, count)| task.counters.add(name, count));
            stage.store_block(liked.finish())
        })?;
        let liking = stage.summarize_blocks(test.users.ratings(), |block| {
            block.rows().filter(|(_, held)| held.iter().any(|entry| is_liked(&entry))).count()
                as u64
        })?;
        set.liked = Matrix::new(blocks, set.train.items.count().saturating_add(test.items.count()));
        set.summary = TestSummary {
            training_users: stage.counted("USERS"),
            training_items: set.is_trained.iter().filter(|&&is_trained| is_trained).count() as u64,
            training_ratings: histories.entry_count() as u64,
            tested_users: stage.counted("TESTED_USERS"),
            liked_ratings: set.liked.entry_count() as u64,
            unseen_users: liking
                .into_iter()
                .sum::<u64>()
                .saturating_sub(stage.counted("KNOWN_USERS")),
            repeated_pairs: stage.counted("REPEATED_PAIRS"),
            ..set.summary
        };
        set.summary.check(least_liked).map(|()| set)
    }

    /// The number that each of these training users has among the test rows.
    fn places_in(
        &self,
        test: &Ratings,
        users: Range<u32>,
    ) -> itemcf_engine::Result<Vec<Option<u32>>> {
        if Arc::ptr_eq(&self.train.items, &test.items) {
            return Ok(users.map(Some).collect());
        }
        test.users.find(self.train.users.ids(users)?.iter())
    }
}

impl TestSummary {
    /// The held-out rows, in words.
    pub(crate) fn held_out(&self) -> String {
        match (self.split, &self.last_training_day) {
            (_, Some(day)) => format!("the newest rows (training ends on {day})"),
            (Some(Split::Last), _) => "each user's newest rows".into(),
            (Some(_), _) => "a random part of each user's rows".into(),
            (None, _) => "the test rows".into(),
        }
    }

    fn advice(&self) -> &'static str {
        match self.split {
            Some(Split::Time) => {
                "--split last tests each user's newest order instead, and --split random any"
            }
            Some(_) => {
                "a user needs two orders, or with no timestamps two items; --time-column and --columns say which column is the time"
            }
            None => {
                "check that both files spell users alike, or let --split last or --split random hold rows out"
            }
        }
    }

    fn check(&self, least_liked: Option<f32>) -> Result<()> {
        let advice = self.advice();
        let why = match (self.tested_users, self.unseen_users, self.repeated_pairs, least_liked) {
            (1.., ..) => return Ok(()),
            (_, 0, 0, Some(least)) => format!(
                "no held-out rating is {least} or more\n  hint: lower --min-test-rating; with --boolean, or no column of ratings, every rating is 1"
            ),
            (_, 0, 0, None) => {
                format!("no row with a rating above the neutral one is held out\n  hint: {advice}")
            }
            (_, 0, pairs, _) => format!(
                "all {pairs} liked pairs are in training too\n  hint: only items that are new to a user are tested, so the held-out rows must have some"
            ),
            (_, users, pairs, _) => format!(
                "no user with training rows liked anything new ({users} have no training row, and {pairs} liked pairs are in training too)\n  hint: {advice}"
            ),
        };
        Err(Error::Value(format!("there is nobody to test: {why}")))
    }

    pub(crate) fn finding(&self) -> Option<String> {
        let (unseen, all) = (self.unseen_users, self.unseen_users + self.tested_users);
        if 2 * unseen > all {
            return Some(format!(
                "{unseen} of {all} held-out users are unseen in training, so the figures speak of a minority: {}.",
                self.advice()
            ));
        }
        (self.tested_users < FEW_USERS).then(|| {
            format!("Fewer than {FEW_USERS} users were tested, so even the intervals are rough.")
        })
    }
}
