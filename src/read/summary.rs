//! The account of what was read.

use std::fmt::{self, Display};
use std::hash::BuildHasher;

use itemcf_stages::{IdOrder, ItemIndex, UserVectors};
use serde::Serialize;

use super::decode::Tally;
use crate::Duplicates;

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
#[derive(Clone, Debug, Serialize)]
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
    /// How repeats were merged: `last`, `sum` or `max`.
    pub duplicates: &'static str,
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
    pub(super) fn new(
        items: &ItemIndex,
        users: &UserVectors,
        tally: Tally,
        mut layouts: Vec<Layout>,
        duplicates: Duplicates,
    ) -> Self {
        let files = layouts.len();
        layouts.dedup_by(|a, b| (&a.format, &a.columns) == (&b.format, &b.columns));
        Self {
            rows: tally.rows,
            used: users.ratings().entry_count() as u64,
            merged: users.repeats().merged_rows,
            skipped: tally.skipped,
            users: users.ratings().row_count().into(),
            items: items.count().into(),
            negative_ratings: tally.negative_ratings,
            duplicates: match duplicates {
                Duplicates::Last => "last",
                Duplicates::Sum => "sum",
                Duplicates::Max => "max",
            },
            files,
            layouts,
            bad_rows: tally.bad_rows.iter().map(|row| row.error().problem()).collect(),
            ignored_users_matched: tally.ignored[0].len(),
            ignored_items_matched: tally.ignored[1].len(),
            suspect_users: SUSPECT_USERS
                .into_iter()
                .filter(|id| users.find(id.as_bytes()).is_some())
                .map(String::from)
                .collect(),
            user_case_twins: CaseTwins::find(users.order(), || users.ids()),
            item_case_twins: CaseTwins::find(items.order(), || items.ids().iter()),
        }
    }
}

/// How a file was read.
#[derive(Clone, Debug, Serialize)]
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
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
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
}

impl Skipped {
    /// All of them.
    pub fn total(&self) -> u64 {
        self.reasons().iter().map(|(rows, _)| rows).sum()
    }

    fn reasons(&self) -> [(u64, &'static str); 6] {
        [
            (self.by_condition, "by --where"),
            (self.anonymous, "with no user"),
            (self.ignored_users, "of ignored users"),
            (self.ignored_items, "of ignored items"),
            (self.bad, "bad"),
            (self.unrated, "rated 0 or of small users"),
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
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct CaseTwins {
    /// How many ids have a twin.
    pub ids: usize,
    /// Two that are twins.
    pub example: Vec<String>,
}

impl CaseTwins {
    fn find<'a, I: Iterator<Item = &'a [u8]>>(order: IdOrder, ids: impl Fn() -> I) -> Option<Self> {
        let may_have_capitals = |id: &[u8]| {
            id.iter().fold(false, |any, byte| any | byte.is_ascii_uppercase() | !byte.is_ascii())
        };
        if order == IdOrder::Integers || !ids().any(may_have_capitals) {
            return None;
        }
        let hasher = foldhash::quality::RandomState::default();
        let folded = |id: &[u8]| hasher.hash_one(String::from_utf8_lossy(id).to_lowercase());
        let mut hashes: Vec<(u64, usize)> = ids().map(folded).zip(0..).collect();
        hashes.sort_unstable();
        let sets = || hashes.chunk_by(|a, b| a.0 == b.0).filter(|set| set.len() > 1);
        let first = sets().min_by_key(|set| set[0].1)?;
        let example = first[..2].iter().filter_map(|&(_, place)| ids().nth(place));
        Some(Self {
            ids: sets().map(<[_]>::len).sum(),
            example: example.map(|id| String::from_utf8_lossy(id).into()).collect(),
        })
    }
}
