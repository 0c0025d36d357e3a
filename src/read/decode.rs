//! From a batch of cells to a batch of ratings, with an account of every row.

use std::collections::BTreeSet;
use std::sync::Arc;

use itemcf_formats::table::{Batch, Cells, Fault, Position, Span, Split};
use itemcf_formats::{Error as FileError, quoted};
use itemcf_stages::{Ids, RatingBatch, RatingSplit};
use serde::{Deserialize, Serialize};

use super::columns::{Column, Columns};
use super::id::{self, NotAnId};
use super::number::NotANumber;
use super::time::{self, DateOrders};
use super::{ReadOptions, Skipped};
use crate::{Error, Result};

/// Skipped bad rows that are named in the summary.
const BAD_ROWS_SHOWN: usize = 3;
const SKIP_HINT: &str = "pass --skip-bad-rows to skip and count such rows";

pub(super) struct FileSplit<'o> {
    pub split: Split,
    pub columns: Arc<Columns>,
    pub options: &'o ReadOptions,
}

/// A split, or the error that came in its place. It is raised in its turn, after earlier ones.
pub(super) struct Input<'o>(pub Result<FileSplit<'o>>);

/// Something about one line, which can be made into an error.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Remark {
    place: Place,
    message: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
enum Place {
    /// A line of a split. Its number in the file is found only when it is shown or sent.
    InSplit(Position, u64),
    Spelt(String),
}

impl From<String> for Place {
    fn from(place: String) -> Self {
        Self::Spelt(place)
    }
}

impl From<Place> for String {
    fn from(place: Place) -> Self {
        match place {
            Place::InSplit(position, line) => position.error(line, "").place(),
            Place::Spelt(place) => place,
        }
    }
}

impl Remark {
    pub fn error(&self) -> FileError {
        self.error_with(&self.message)
    }

    fn error_with(&self, message: &str) -> FileError {
        match &self.place {
            Place::InSplit(position, line) => position.error(*line, message),
            Place::Spelt(place) => FileError::data(place, message),
        }
    }
}

/// What became of some rows.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Tally {
    pub rows: u64,
    pub skipped: Skipped,
    pub negative_ratings: u64,
    pub bad_rows: Vec<Remark>,
    /// Which of the users and of the items to ignore were met, by their place in the list.
    pub ignored: [BTreeSet<usize>; 2],
    pub dates: DateOrders,
    pub first_ambiguous_date: Option<Remark>,
}

impl Tally {
    /// Fails if any date could be read in two ways, which would change `what`.
    pub fn refuse_ambiguous_date(&self, what: &str) -> Result<()> {
        let Some(remark) = &self.first_ambiguous_date else { return Ok(()) };
        let error = remark.error_with(&format!("{}, which changes {what}", remark.message));
        Err(error.hint(time::AMBIGUITY_HINT).into())
    }

    /// Adds the tally of later rows.
    pub fn merge(&mut self, later: Self) {
        self.rows += later.rows;
        self.negative_ratings += later.negative_ratings;
        self.skipped.add(&later.skipped);
        self.bad_rows.extend(later.bad_rows.into_iter().take(BAD_ROWS_SHOWN - self.bad_rows.len()));
        self.ignored.iter_mut().zip(later.ignored).for_each(|(met, more)| met.extend(more));
        self.dates.merge(later.dates);
        self.first_ambiguous_date = self.first_ambiguous_date.take().or(later.first_ambiguous_date);
    }
}

/// Why a row gives no rating.
#[derive(Clone, Copy)]
enum Left {
    /// It starts with `#`.
    Commented,
    FailsCondition,
    Anonymous,
    /// The user's list (0) or the item's (1), and the place in it.
    Ignored(usize, usize),
    Bad(Column, Problem),
}

#[derive(Clone, Copy)]
enum Problem {
    User(NotAnId),
    Item(NotAnId),
    Rating(NotANumber),
    Event,
    Time,
    /// A tested cell is not what it should be.
    Tested(&'static str),
}

/// The rows of a batch that give no rating. Columns are checked one at a time, and a row is left
/// out for the first reason found, so one that was not wanted need not be good.
struct Leavers(Vec<(usize, Left)>);

impl Leavers {
    #[inline(always)]
    fn check(&mut self, cells: Cells, mut check: impl FnMut(usize, &[u8]) -> Result<(), Left>) {
        for (row, cell) in cells.iter().enumerate() {
            if let Err(reason) = check(row, cell) {
                self.0.push((row, reason));
            }
        }
    }

    fn in_order(mut self) -> Vec<(usize, Left)> {
        self.0.sort_by_key(|&(row, _)| row);
        self.0.dedup_by_key(|&mut (row, _)| row);
        self.0
    }
}

fn remove_rows<T>(column: &mut Vec<T>, left: &[(usize, Left)]) {
    if !left.is_empty() {
        let (mut rows, mut left) = (0.., left.iter().peekable());
        column.retain(|_| {
            rows.next().is_some_and(|row| left.next_if(|(left, _)| *left == row).is_none())
        });
    }
}

impl RatingSplit for Input<'_> {
    type Tally = Tally;

    fn read(
        self,
        take: &mut dyn FnMut(RatingBatch) -> itemcf_engine::Result<()>,
    ) -> itemcf_engine::Result<Tally> {
        let FileSplit { split, columns, options } = self.0?;
        let mut decoder = Decoder {
            columns: &columns,
            options,
            position: split.position(),
            tally: Tally::default(),
        };
        let mut kept = Kept::default();
        split.read(|batch| -> Result<()> {
            decoder.decode(batch, &mut kept)?;
            let ids =
                |column: Column, spans| Ids { bytes: batch.column(column.in_batch).bytes, spans };
            let (users, items) = (ids(columns.user, &kept.users), ids(columns.item, &kept.items));
            let expected_rows = batch.expected_rows();
            Ok(take(RatingBatch {
                users,
                items,
                ratings: &kept.ratings,
                times: &kept.times,
                expected_rows,
            })?)
        })?;
        Ok(decoder.tally)
    }
}

/// The rows of a batch that give ratings.
#[derive(Default)]
struct Kept {
    users: Vec<Span>,
    items: Vec<Span>,
    ratings: Vec<f32>,
    times: Vec<i64>,
}

struct Decoder<'d> {
    columns: &'d Columns,
    options: &'d ReadOptions,
    position: Position,
    tally: Tally,
}

impl Decoder<'_> {
    fn decode(&mut self, batch: &Batch, kept: &mut Kept) -> Result<()> {
        let mut left =
            Leavers(batch.commented().iter().map(|&row| (row, Left::Commented)).collect());
        self.select(batch, &mut left);
        self.read_ratings(batch, &mut kept.ratings, &mut left);
        self.read_times(batch, &mut kept.times, &mut left);
        let left = left.in_order();

        self.tally.rows += (batch.len() - batch.commented().len()) as u64;
        let mut faults = batch.faults();
        for &(row, reason) in &left {
            faults = self.take_faults(faults, batch.line(row))?;
            self.leave_out(reason, batch, row)?;
        }
        self.take_faults(faults, u64::MAX)?;
        if self.tally.first_ambiguous_date.is_none()
            && kept.times.iter().fold(false, |any, &t| any | time::is_ambiguous(t))
        {
            self.note_ambiguous_date(batch, &kept.times);
        }

        for (spans, column) in
            [(&mut kept.users, self.columns.user), (&mut kept.items, self.columns.item)]
        {
            batch.column(column.in_batch).spans.clone_into(spans);
            remove_rows(spans, &left);
        }
        remove_rows(&mut kept.ratings, &left);
        remove_rows(&mut kept.times, &left);
        self.tally.negative_ratings +=
            kept.ratings.iter().filter(|&&rating| rating < 0.0).count() as u64;
        Ok(())
    }

    /// Applies the options that leave rows out, and then checks the ids.
    fn select(&self, batch: &Batch, left: &mut Leavers) {
        let Self { columns, options, .. } = *self;
        for (condition, &(column, numbers)) in options.conditions.iter().zip(&columns.tested) {
            left.check(batch.column(column.in_batch), |_, cell| {
                match condition.test(
                    cell,
                    numbers,
                    columns.time_formats[column.in_batch].as_deref(),
                ) {
                    Ok(passes) => passes.then_some(()).ok_or(Left::FailsCondition),
                    Err(expected) => Err(Left::Bad(column, Problem::Tested(expected))),
                }
            });
        }
        let (users, items) =
            (batch.column(columns.user.in_batch), batch.column(columns.item.in_batch));
        if options.skip_anonymous {
            left.check(
                users,
                |_, id| if id::is_missing(id) { Err(Left::Anonymous) } else { Ok(()) },
            );
        }
        for (side, (list, ids)) in
            [(&options.ignore_users, users), (&options.ignore_items, items)].into_iter().enumerate()
        {
            if let Some(list) = list {
                left.check(ids, |_, id| {
                    list.find(id, columns.spelling[side])
                        .map_or(Ok(()), |place| Err(Left::Ignored(side, place)))
                });
            }
        }
        let is_ascii = users.bytes.is_ascii()
            && (std::ptr::eq(users.bytes, items.bytes) || items.bytes.is_ascii());
        left.check(users, |_, id| {
            id::check(id, is_ascii)
                .map_err(|problem| Left::Bad(columns.user, Problem::User(problem)))
        });
        left.check(items, |_, id| {
            id::check(id, is_ascii)
                .map_err(|problem| Left::Bad(columns.item, Problem::Item(problem)))
        });
    }

    fn read_ratings(&self, batch: &Batch, ratings: &mut Vec<f32>, left: &mut Leavers) {
        let Self { columns, options, .. } = *self;
        ratings.clear();
        ratings.resize(batch.len(), 1.0);
        if let Some((column, weights)) = columns.event.zip(options.event_weights.as_ref()) {
            left.check(batch.column(column.in_batch), |row, cell| {
                ratings[row] = weights.get(cell).ok_or(Left::Bad(column, Problem::Event))?;
                Ok(())
            });
        }
        let column = columns.rating.filter(|_| columns.reads_ratings);
        if let Some(stored) = column.and_then(|(column, _)| batch.numbers(column.in_batch)) {
            ratings.iter_mut().zip(stored).for_each(|(rating, &number)| *rating *= number as f32);
        } else if let Some((column, numbers)) = column {
            left.check(batch.column(column.in_batch), |row, cell| {
                let bad = |problem| Left::Bad(column, Problem::Rating(problem));
                ratings[row] *= numbers.parse(cell).map_err(bad)? as f32;
                ratings[row].is_finite().then_some(()).ok_or(bad(NotANumber::Unreadable))
            });
        }
        ratings.iter_mut().for_each(|rating| {
            *rating = (*rating - options.neutral_rating).clamp(f32::MIN, f32::MAX)
        });
    }

    fn read_times(&mut self, batch: &Batch, times: &mut Vec<i64>, left: &mut Leavers) {
        times.clear();
        times.resize(batch.len(), time::UNKNOWN);
        let Some((column, clock)) = self.columns.time else { return };
        let (dates, format) =
            (&mut self.tally.dates, self.columns.time_formats[column.in_batch].as_deref());
        match batch.numbers(column.in_batch) {
            Some(stored) => times.iter_mut().zip(stored).for_each(|(time, &number)| {
                *time = time::of_number(number).unwrap_or(time::UNKNOWN)
            }),
            None => left.check(batch.column(column.in_batch), |row, cell| {
                times[row] = dates.parse(cell, format).ok_or(Left::Bad(column, Problem::Time))?;
                Ok(())
            }),
        }
        if let Some(clock) = clock {
            left.check(batch.column(clock.in_batch), |row, cell| {
                times[row] = time::with_time_of_day(times[row], cell)
                    .ok_or(Left::Bad(clock, Problem::Time))?;
                Ok(())
            });
        }
    }

    #[cold]
    fn leave_out(&mut self, left: Left, batch: &Batch, row: usize) -> Result<()> {
        let skipped = &mut self.tally.skipped;
        match left {
            Left::Commented => self.refuse_if_row(batch, row)?,
            Left::FailsCondition => skipped.by_condition += 1,
            Left::Anonymous => skipped.anonymous += 1,
            Left::Ignored(side, place) => {
                *[&mut skipped.ignored_users, &mut skipped.ignored_items][side] += 1;
                self.tally.ignored[side].insert(place);
            }
            Left::Bad(column, problem) => {
                let (columns, cell) = (self.columns, batch.column(column.in_batch).get(row));
                self.bad_row(batch.line(row), || problem.explain(&columns.describe(column), cell))?;
            }
        }
        Ok(())
    }

    /// Deals with the faults that come before `line`, and returns the rest.
    fn take_faults<'f>(&mut self, faults: &'f [Fault], line: u64) -> Result<&'f [Fault]> {
        let (before, rest) = faults.split_at(faults.partition_point(|fault| fault.line < line));
        for fault in before {
            self.tally.rows += 1;
            self.bad_row(fault.line, || (fault.message.clone(), SKIP_HINT.into()))?;
        }
        Ok(rest)
    }

    fn bad_row(&mut self, line: u64, explain: impl FnOnce() -> (String, String)) -> Result<()> {
        self.tally.skipped.bad += 1;
        if !self.options.skip_bad_rows {
            let (message, hint) = explain();
            return Err(self.position.error(line, message).hint(hint).into());
        }
        if self.tally.bad_rows.len() < BAD_ROWS_SHOWN {
            self.tally.bad_rows.push(Remark {
                place: Place::InSplit(self.position.clone(), line),
                message: explain().0,
            });
        }
        Ok(())
    }

    /// A line that starts with `#` and would be a good row may be either.
    #[cold]
    fn refuse_if_row(&self, batch: &Batch, row: usize) -> Result<()> {
        let line = batch.line(row);
        let cell = |column: Column| batch.column(column.in_batch).get(row);
        let has_ids =
            [self.columns.user, self.columns.item].iter().all(|&column| !cell(column).is_empty());
        if has_ids
            && self
                .columns
                .rating
                .is_none_or(|(column, numbers)| numbers.parse(cell(column)).is_ok())
        {
            return Err(Error::File(self.position.comment_or_row(line)));
        }
        Ok(())
    }

    #[cold]
    fn note_ambiguous_date(&mut self, batch: &Batch, times: &[i64]) {
        let row = times.iter().position(|&time| time::is_ambiguous(time)).unwrap_or(0);
        let line = batch.line(row);
        self.tally.first_ambiguous_date = self.columns.time.map(|(column, _)| {
            let date = quoted(batch.column(column.in_batch).get(row));
            let message = format!("day and month could be swapped in dates such as {date}");
            Remark { place: Place::InSplit(self.position.clone(), line), message }
        });
    }
}

impl Problem {
    /// The message and the hint for a cell in the column `place`.
    fn explain(self, place: &str, cell: &[u8]) -> (String, String) {
        let holds =
            if cell.is_empty() { "is empty".into() } else { format!("holds {}", quoted(cell)) };
        let should_be = |what: &str| format!("{place} should be {what}, but {holds}");
        let message = match self {
            Self::User(problem) => format!("the user in {place} {}", problem.describe(cell)),
            Self::Item(problem) => format!("the item in {place} {}", problem.describe(cell)),
            Self::Rating(NotANumber::Unreadable) => should_be("a rating"),
            Self::Rating(NotANumber::Ambiguous) => {
                format!("{place} {holds}, whose mark may part a fraction or thousands")
            }
            Self::Event => format!("{place} {holds}, an event that has no weight"),
            Self::Time => should_be("a timestamp"),
            Self::Tested(expected) => should_be(&format!("{expected} for --where")),
        };
        let hint = match self {
            Self::User(NotAnId::Missing) => "pass --skip-anonymous to leave out rows that have no user, such as guests' orders".into(),
            Self::User(NotAnId::NotUtf8) | Self::Item(NotAnId::NotUtf8) => "name the file's encoding, as in --encoding latin1".into(),
            Self::User(NotAnId::Mangled) | Self::Item(NotAnId::Mangled) => "export the file again from its source, with that column as text".into(),
            Self::Rating(NotANumber::Unreadable) => format!("{SKIP_HINT}, --boolean to ignore ratings, or --rating-column if they are in another column"),
            Self::Rating(NotANumber::Ambiguous) => "pass --decimal-mark point or --decimal-mark comma".into(),
            Self::Event => "add it to --event-weights, or leave its rows out with --where".into(),
            Self::Time => "pass --time-format, or say with --columns that this is no timestamp, or pass --skip-bad-rows".into(),
            _ => SKIP_HINT.into(),
        };
        (message, hint)
    }
}
