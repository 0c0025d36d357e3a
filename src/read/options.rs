use std::fmt::{self, Display};
use std::str::FromStr;

use itemcf_formats::table::TableOptions;

use super::{Comments, Condition, DecimalMark, Delimiter, Encoding, HalfLife, IdList, names};
use crate::{Duplicates, Error, Result};

/// How files are read. The fields are the command line's options; whatever is left open is detected.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ReadOptions {
    /// Takes every row as rated 1, and does not read ratings.
    pub boolean: bool,
    /// What each column is, in order. Columns after these are skipped.
    pub columns: Option<Vec<ColumnRole>>,
    /// The column of users: a name, or a number from 1.
    pub user_column: Option<String>,
    /// The column of items.
    pub item_column: Option<String>,
    /// The column of ratings.
    pub rating_column: Option<String>,
    /// The column of timestamps.
    pub time_column: Option<String>,
    /// How timestamps are written, in `strftime`'s notation.
    pub time_format: Option<String>,
    /// What parts the fields.
    pub delimiter: Option<Delimiter>,
    /// What parts a number's fraction. The other mark then groups thousands.
    pub decimal_mark: Option<DecimalMark>,
    /// The text's encoding, if it is not UTF-8 and has no byte-order mark.
    pub encoding: Option<Encoding>,
    /// What lines that start with `#` are.
    pub comments: Comments,
    /// Takes the first row as data even if it looks like a header.
    pub no_header: bool,
    /// The sheet of a workbook, where several could be meant.
    pub sheet: Option<String>,
    /// What becomes of a repeated pair. By default quantities and events are summed.
    pub duplicates: Option<Duplicates>,
    /// The column that names each row's event.
    pub event_column: Option<String>,
    /// The rating that each event gives.
    pub event_weights: Option<EventWeights>,
    /// Subtracted from each rating, so that ratings below it count against.
    pub neutral_rating: f32,
    /// Lets rows fade with age, counted from the newest.
    pub half_life: Option<HalfLife>,
    pub(crate) times: TimeNeed,
    /// Rows that fail any of these are left out.
    pub conditions: Vec<Condition>,
    /// Leaves out rows that have no user.
    pub skip_anonymous: bool,
    /// Leaves out the rows of these users.
    pub ignore_users: Option<IdList>,
    /// Leaves out the rows of these items.
    pub ignore_items: Option<IdList>,
    /// Skips and counts bad rows, where the first would stop the run.
    pub skip_bad_rows: bool,
    /// How many may be skipped.
    pub max_bad_rows: BadRowLimit,
    /// Reads Mahout's syntax instead, and drops users who have fewer ratings than this.
    #[doc(hidden)]
    pub as_mahout: Option<u32>,
}

/// What timestamps are needed for, beside what the options say.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum TimeNeed {
    #[default]
    AsOptionsSay,
    /// They are read if there are any, to hold rows out by.
    Wanted,
    /// The half-life is a model's, and an input with no timestamps at all counts as fresh.
    Optional,
}

impl ReadOptions {
    /// Fails if the options contradict each other.
    pub fn check(&self) -> Result<()> {
        let roles = self.columns.as_deref().unwrap_or_default();
        let count = |role| roles.iter().filter(|&&r| r == role).count();
        let named = [&self.user_column, &self.item_column, &self.rating_column, &self.time_column];
        let problem = if self.columns.is_some() && named.iter().any(|name| name.is_some()) {
            "--columns and the --*-column options cannot be used together"
        } else if self.columns.is_some()
            && (count(ColumnRole::User), count(ColumnRole::Item)) != (1, 1)
        {
            "--columns must name user and item once each"
        } else if [ColumnRole::Rating, ColumnRole::Timestamp, ColumnRole::Event]
            .map(count)
            .iter()
            .any(|&n| n > 1)
        {
            "--columns may repeat only skip"
        } else if self.event_weights.is_none()
            && (self.event_column.is_some() || count(ColumnRole::Event) > 0)
        {
            "an event column needs --event-weights, such as view=1,buy=5"
        } else if self.boolean && (self.event_weights.is_some() || self.neutral_rating != 0.0) {
            "--boolean makes every rating 1, so it cannot go with --event-weights or --neutral-rating"
        } else if self.boolean && self.duplicates == Some(Duplicates::Sum) {
            "--boolean makes every rating 1, so it cannot go with --duplicates sum"
        } else if !self.neutral_rating.is_finite() {
            "--neutral-rating must be a finite number"
        } else {
            return Ok(());
        };
        Err(Error::Options(problem.into()))
    }

    /// The options that concern a file's layout.
    pub(crate) fn table<'o>(
        &'o self,
        is_known_name: &'o (dyn Fn(&str) -> bool + Sync),
    ) -> TableOptions<'o> {
        let Self { delimiter, encoding, comments, no_header, .. } = *self;
        TableOptions {
            delimiter,
            encoding,
            comments,
            no_header,
            sheet: self.sheet.as_deref(),
            is_known_name,
        }
    }

    /// Whether a word is a usual column name, or one that the options give.
    pub(crate) fn knows_column(&self, word: &str) -> bool {
        let named = [
            &self.user_column,
            &self.item_column,
            &self.rating_column,
            &self.time_column,
            &self.event_column,
        ];
        let mut given =
            named.into_iter().flatten().chain(self.conditions.iter().map(|c| &c.column));
        names::meaning(word).is_some()
            || given.any(|name| {
                name.parse::<usize>().is_err() && itemcf_formats::table::is_same_name(name, word)
            })
    }
}

/// What a column holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ColumnRole {
    /// User ids.
    User,
    /// Item ids.
    Item,
    /// Ratings.
    Rating,
    /// Times.
    Timestamp,
    /// Names of events.
    Event,
    /// Nothing that is used.
    Skip,
}

impl FromStr for ColumnRole {
    type Err = String;

    fn from_str(word: &str) -> Result<Self, String> {
        Ok(match word.trim() {
            "user" => Self::User,
            "item" => Self::Item,
            "rating" => Self::Rating,
            "timestamp" | "time" => Self::Timestamp,
            "event" => Self::Event,
            "skip" => Self::Skip,
            _ => return Err("a column is user, item, rating, timestamp, event or skip".into()),
        })
    }
}

impl Display for ColumnRole {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

/// The rating that each event gives, written as `view=1,buy=5`.
#[derive(Clone, Debug, PartialEq)]
pub struct EventWeights(Vec<(String, f32)>);

impl EventWeights {
    /// The weight of an event, whose letter case matters only where the names differ in nothing else.
    pub(super) fn get(&self, event: &[u8]) -> Option<f32> {
        let find = |is: fn(&[u8], &[u8]) -> bool| {
            self.0.iter().find(|(name, _)| is(name.as_bytes(), event))
        };
        find(<[u8]>::eq).or_else(|| find(<[u8]>::eq_ignore_ascii_case)).map(|&(_, weight)| weight)
    }
}

impl FromStr for EventWeights {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut weights: Vec<(String, f32)> = Vec::new();
        for pair in text.split(',') {
            let parsed = pair
                .rsplit_once('=')
                .and_then(|(name, weight)| Some((name.trim(), weight.trim().parse::<f32>().ok()?)));
            match parsed.filter(|(_, weight)| weight.is_finite()) {
                Some((name, _)) if weights.iter().any(|(known, _)| known == name) => {
                    return Err(format!("{name} is given twice"));
                }
                Some((name, weight)) => weights.push((name.into(), weight)),
                None => return Err("write each event with a number, as in view=1,buy=5".into()),
            }
        }
        Ok(Self(weights))
    }
}

impl Display for EventWeights {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let pairs = self.0.iter().map(|(name, weight)| format!("{name}={weight}"));
        f.write_str(&pairs.collect::<Vec<_>>().join(","))
    }
}

/// How many bad rows may be skipped, written as `25` or `0.5%`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum BadRowLimit {
    /// That many.
    Rows(u64),
    /// That many in a hundred of the rows read.
    Percent(f64),
}

impl Default for BadRowLimit {
    fn default() -> Self {
        Self::Percent(10.0)
    }
}

impl BadRowLimit {
    pub(super) fn allows(self, bad: u64, rows: u64) -> bool {
        match self {
            Self::Rows(most) => bad <= most,
            Self::Percent(percent) => 100.0 * bad as f64 <= percent * rows as f64,
        }
    }
}

impl FromStr for BadRowLimit {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let limit = match text.strip_suffix('%') {
            Some(percent) => {
                percent.parse().ok().filter(|p| (0.0..=100.0).contains(p)).map(Self::Percent)
            }
            None => text.parse().ok().map(Self::Rows),
        };
        limit.ok_or_else(|| "give a number of rows or a share, such as 25 or 0.5%".into())
    }
}

impl Display for BadRowLimit {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Rows(most) => most.fmt(f),
            Self::Percent(percent) => write!(f, "{percent}%"),
        }
    }
}
