//! The account of what was read.

use std::fmt::{self, Display};
use std::hash::BuildHasher;

use itemcf_engine::Texts;
use itemcf_stages::{IdOrder, ItemIndex, UserVectors};
use serde::{Deserialize, Serialize};

use super::Found;
use crate::{Duplicates, Engine, Result};

const SUSPECT_USERS: [&str; 12] = [
    "NULL",
    "null",
    "NaN",
    "nan",
    "NA",
    "N/A",
    "#N/A",
    "None",
    "undefined",
    "guest",
    "anonymous",
    "Total",
];

/// What was read. Every row is accounted for: `rows = used + merged + skipped`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ReadSummary {
    /// Rows of data. Headers, comments and blank lines are none.
    pub rows: u64,
    /// Rows that became a rating: the distinct pairs of user and item.
    pub used: u64,
    /// Rows that repeated a pair.
    pub merged: u64,
    /// Rows that were left out.
    pub skipped: Skipped,
    /// Distinct users.
    pub users: u64,
    /// Distinct items.
    pub items: u64,
    /// Rows rated below 0, such as returns.
    pub negative_ratings: u64,
    /// How repeats were merged.
    pub duplicates: Duplicates,
    /// Files that had rows or a header.
    pub files: usize,
    /// Each different layout, with the first file that had it.
    pub layouts: Vec<Layout>,
    /// The first few bad rows that were skipped.
    pub bad_rows: Vec<String>,
    /// How many of the users to ignore had rows.
    pub ignored_users_matched: usize,
    /// How many of the items to ignore had rows.
    pub ignored_items_matched: usize,
    /// User ids that may stand for no user, such as `NULL`. They were taken as users.
    pub suspect_users: Vec<String>,
    /// User ids that differ only in letter case. They are kept apart.
    pub user_case_twins: Option<CaseTwins>,
    /// Item ids that differ only in letter case. They are kept apart.
    pub item_case_twins: Option<CaseTwins>,
}

impl ReadSummary {
    /// The rows that lack no value. Those that the options leave out are there all the same.
    pub fn sound_rows(&self) -> u64 {
        self.rows.saturating_sub(self.skipped.anonymous).saturating_sub(self.skipped.bad)
    }

    /// `users` are searched for ids that look wrong, and may be only some of those counted.
    pub(super) fn new(
        engine: &Engine,
        items: &ItemIndex,
        (users, counts): (&UserVectors, Counts),
        found: Found,
    ) -> Result<Self> {
        let (Found { tally, mut layouts, duplicates }, Counts { used, merged, .. }) =
            (found, counts);
        let files = layouts.len();
        layouts.dedup_by(|a, b| (&a.format, &a.columns) == (&b.format, &b.columns));
        let held_out = tally.rows - tally.skipped.total() - used - merged;
        Ok(Self {
            rows: tally.rows,
            used,
            merged,
            skipped: Skipped { held_out, ..tally.skipped },
            users: counts.users,
            items: items.count().into(),
            negative_ratings: tally.negative_ratings,
            duplicates,
            files,
            layouts,
            bad_rows: tally.bad_rows.iter().map(|row| row.error().problem()).collect(),
            ignored_users_matched: tally.ignored[0].len(),
            ignored_items_matched: tally.ignored[1].len(),
            suspect_users: suspect_users(users)?,
            user_case_twins: CaseTwins::find(engine, users.order(), || users.id_blocks())?,
            item_case_twins: CaseTwins::find(engine, items.order(), || {
                std::iter::once(Ok(items.ids()))
            })?,
        })
    }
}

/// Those of the users whose ids may stand for no user.
pub fn suspect_users(users: &UserVectors) -> Result<Vec<String>> {
    let found =
        SUSPECT_USERS.into_iter().zip(users.find(SUSPECT_USERS.into_iter().map(str::as_bytes))?);
    Ok(found.filter_map(|(id, user)| user.and(Some(id.into()))).collect())
}

/// The size of all the histories.
#[derive(Clone, Copy)]
pub(super) struct Counts {
    pub users: u64,
    pub used: u64,
    pub merged: u64,
}

impl Counts {
    pub fn of(users: &UserVectors) -> Self {
        let (ratings, merged) = (users.ratings(), users.repeats().merged_rows);
        Self { users: ratings.row_count().into(), used: ratings.entry_count() as u64, merged }
    }
}

/// How a file was read.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Layout {
    /// The file.
    pub file: String,
    /// Its format, in words.
    pub format: String,
    /// Each role, such as `user`, and the column that was taken for it.
    pub columns: Vec<(String, String)>,
}

/// Rows that were left out, each under the first of these reasons that applies.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Skipped {
    /// They failed a condition.
    pub by_condition: u64,
    /// They had no user.
    pub anonymous: u64,
    /// Their user was to be ignored.
    pub ignored_users: u64,
    /// Their item was to be ignored.
    pub ignored_items: u64,
    /// They were bad.
    pub bad: u64,
    /// Under Mahout's commands, they were rated 0 or their user had too few ratings.
    pub unrated: u64,
    /// They were held out, to test on.
    pub held_out: u64,
}

impl Skipped {
    /// All of them.
    pub fn total(&self) -> u64 {
        self.reasons().iter().map(|(rows, _)| rows).sum()
    }

    fn reasons(&self) -> [(u64, &'static str); 7] {
        [
            (self.by_condition, "by --where"),
            (self.anonymous, "with no user"),
            (self.ignored_users, "of ignored users"),
            (self.ignored_items, "of ignored items"),
            (self.bad, "bad"),
            (self.unrated, "rated 0 or of small users"),
            (self.held_out, "held out"),
        ]
    }

    pub(super) fn add(&mut self, more: &Self) {
        self.by_condition += more.by_condition;
        self.anonymous += more.anonymous;
        self.ignored_users += more.ignored_users;
        self.ignored_items += more.ignored_items;
        self.bad += more.bad;
    }
}

impl Display for Skipped {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let reasons = self.reasons().into_iter().filter(|&(rows, _)| rows > 0);
        f.write_str(
            &reasons
                .map(|(rows, reason)| format!("{rows} {reason}"))
                .collect::<Vec<_>>()
                .join(", "),
        )
    }
}

/// Ids that differ from another only in letter case.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct CaseTwins {
    /// How many ids have a twin.
    pub ids: usize,
    /// Two that are twins.
    pub example: Vec<String>,
}

impl CaseTwins {
    /// The search is a courtesy, so it is left out where the budget has no room for it.
    fn find<B: std::ops::Deref<Target = Texts>, I: Iterator<Item = itemcf_engine::Result<B>>>(
        engine: &Engine,
        order: IdOrder,
        blocks: impl Fn() -> I,
    ) -> Result<Option<Self>> {
        let for_each_id = |visit: &mut dyn FnMut(&[u8])| {
            blocks().try_for_each(|ids| ids.map(|ids| ids.iter().for_each(&mut *visit)))
        };
        let (mut count, mut has_capitals) = (0, false);
        if order == IdOrder::Text {
            for_each_id(&mut |id| {
                count += 1;
                has_capitals |= id
                    .iter()
                    .fold(false, |any, byte| any | byte.is_ascii_uppercase() | !byte.is_ascii());
            })?;
        }
        let Some(_room) = has_capitals.then(|| engine.reserve("ids", 8 * count).ok()).flatten()
        else {
            return Ok(None);
        };
        let hasher = foldhash::quality::RandomState::default();
        let folded = |id: &[u8]| hasher.hash_one(String::from_utf8_lossy(id).to_lowercase());
        let mut hashes = Vec::with_capacity(count);
        for_each_id(&mut |id| hashes.push(folded(id)))?;
        hashes.sort_unstable();
        let sets = || hashes.chunk_by(u64::eq).filter(|set| set.len() > 1);
        let (twinned, mut example): (Vec<_>, Vec<String>) =
            (sets().map(|set| set[0]).collect(), Vec::new());
        if twinned.is_empty() {
            return Ok(None);
        }
        for_each_id(&mut |id| match &example[..] {
            [] if twinned.binary_search(&folded(id)).is_ok() => {
                example.push(String::from_utf8_lossy(id).into())
            }
            [first] if folded(first.as_bytes()) == folded(id) => {
                example.push(String::from_utf8_lossy(id).into())
            }
            _ => {}
        })?;
        Ok(Some(Self { ids: sets().map(<[_]>::len).sum(), example }))
    }
}
