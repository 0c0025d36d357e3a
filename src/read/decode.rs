//! From a batch of cells to a batch of ratings, with an account of every row.

use std::collections::BTreeSet;
use std::sync::Arc;

use itemcf_formats::table::{Batch, Cells, Fault, Position, Span, Split};
use itemcf_formats::{Error as FileError, quoted};
use itemcf_stages::{Ids, RatingBatch, RatingSplit};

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
#[derive(Clone, Debug)]
pub(super) struct Remark {
    position: Position,
    line: u64,
    message: String,
}

impl Remark {
    pub fn error(&self) -> FileError {
        self.position.error(self.line, &self.message)
    }
}

/// What became of some rows.
#[derive(Debug, Default)]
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
        let cells: Vec<Cells> =
            (0..self.columns.selected.len()).map(|index| batch.column(index)).collect();
        let (users, items) = (cells[self.columns.user.in_batch], cells[self.columns.item.in_batch]);
        let is_ascii = users.bytes.is_ascii()
            && (std::ptr::eq(users.bytes, items.bytes) || items.bytes.is_ascii());
        let Kept { users: kept_users, items: kept_items, ratings, times } = kept;
        kept_users.clear();
        kept_items.clear();
        ratings.clear();
        times.clear();

        let (mut faults, mut commented) = (batch.faults(), batch.commented());
        self.tally.rows += (batch.len() - commented.len()) as u64;
        for row in 0..batch.len() {
            if !faults.is_empty() {
                faults = self.take_faults(faults, batch.line(row))?;
            }
            if commented.first() == Some(&row) {
                commented = &commented[1..];
                self.refuse_if_row(&cells, row, batch.line(row))?;
                continue;
            }
            match self.decode_row(&cells, row, is_ascii) {
                Ok((rating, time)) => {
                    kept_users.push(users.spans[row]);
                    kept_items.push(items.spans[row]);
                    ratings.push(rating);
                    times.push(time);
                    if time::is_ambiguous(time) && self.tally.first_ambiguous_date.is_none() {
                        self.note_ambiguous_date(&cells, row, batch.line(row));
                    }
                }
                Err(left) => self.leave_out(left, &cells, row, batch.line(row))?,
            }
        }
        self.tally.negative_ratings +=
            ratings.iter().filter(|&&rating| rating < 0.0).count() as u64;
        self.take_faults(faults, u64::MAX).map(drop)
    }

    /// A row's rating and time. A row that is left out on request is not checked any further.
    #[inline(always)]
    fn decode_row(
        &mut self,
        cells: &[Cells],
        row: usize,
        is_ascii: bool,
    ) -> Result<(f32, i64), Left> {
        let Self { columns, options, .. } = *self;
        let cell = |column: Column| cells[column.in_batch].get(row);
        let time_format = options.time_format.as_deref();
        for (condition, &(column, numbers)) in options.conditions.iter().zip(&columns.tested) {
            let passes = condition.test(cell(column), numbers, time_format);
            if !passes.map_err(|expected| Left::Bad(column, Problem::Tested(expected)))? {
                return Err(Left::FailsCondition);
            }
        }

        let (user, item) = (cell(columns.user), cell(columns.item));
        let user_check = id::check(user, is_ascii);
        if user_check == Err(NotAnId::Missing) && options.skip_anonymous {
            return Err(Left::Anonymous);
        }
        for (side, (list, id)) in
            [(&options.ignore_users, user), (&options.ignore_items, item)].into_iter().enumerate()
        {
            if let Some(place) =
                list.as_ref().and_then(|list| list.find(id, columns.spelling[side]))
            {
                return Err(Left::Ignored(side, place));
            }
        }
        user_check.map_err(|problem| Left::Bad(columns.user, Problem::User(problem)))?;
        id::check(item, is_ascii)
            .map_err(|problem| Left::Bad(columns.item, Problem::Item(problem)))?;

        let mut rating = 1.0;
        if let Some(column) = columns.event {
            let weight =
                options.event_weights.as_ref().and_then(|weights| weights.get(cell(column)));
            rating = weight.ok_or(Left::Bad(column, Problem::Event))?;
        }
        if let Some((column, numbers)) = columns.rating.filter(|_| columns.reads_ratings) {
            let bad = |problem| Left::Bad(column, Problem::Rating(problem));
            rating *= numbers.parse(cell(column)).map_err(bad)? as f32;
            if !(rating - options.neutral_rating).is_finite() {
                return Err(bad(NotANumber::Unreadable));
            }
        }

        let mut time = time::UNKNOWN;
        if let Some((column, clock)) = columns.time {
            time = self
                .tally
                .dates
                .parse(cell(column), time_format)
                .ok_or(Left::Bad(column, Problem::Time))?;
            if let Some(clock) = clock {
                time = time::with_time_of_day(time, cell(clock))
                    .ok_or(Left::Bad(clock, Problem::Time))?;
            }
        }
        Ok((rating - options.neutral_rating, time))
    }

    #[cold]
    fn leave_out(&mut self, left: Left, cells: &[Cells], row: usize, line: u64) -> Result<()> {
        let skipped = &mut self.tally.skipped;
        match left {
            Left::FailsCondition => skipped.by_condition += 1,
            Left::Anonymous => skipped.anonymous += 1,
            Left::Ignored(side, place) => {
                *[&mut skipped.ignored_users, &mut skipped.ignored_items][side] += 1;
                self.tally.ignored[side].insert(place);
            }
            Left::Bad(column, problem) => {
                let (columns, cell) = (self.columns, cells[column.in_batch].get(row));
                self.bad_row(line, || problem.explain(&columns.describe(column), cell))?;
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
                position: self.position.clone(),
                line,
                message: explain().0,
            });
        }
        Ok(())
    }

    /// A line that starts with `#` and would be a good row may be either.
    #[cold]
    fn refuse_if_row(&self, cells: &[Cells], row: usize, line: u64) -> Result<()> {
        let cell = |column: Column| cells[column.in_batch].get(row);
        let has_ids =
            [self.columns.user, self.columns.item].iter().all(|&column| !cell(column).is_empty());
        if has_ids
            && self
                .columns
                .rating
                .is_none_or(|(column, numbers)| numbers.parse(cell(column)).is_ok())
        {
            let error = self
                .position
                .error(line, "the line starts with #, like a comment, but has the fields of a row");
            return Err(Error::File(
                error.hint("pass --comments to skip such lines, or --no-comments to read them"),
            ));
        }
        Ok(())
    }

    #[cold]
    fn note_ambiguous_date(&mut self, cells: &[Cells], row: usize, line: u64) {
        self.tally.first_ambiguous_date = self.columns.time.map(|(column, _)| {
            let date = quoted(cells[column.in_batch].get(row));
            let message = format!("day and month could be swapped in dates such as {date}, which changes the newest rating of a repeated pair");
            Remark { position: self.position.clone(), line, message }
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
            Self::Rating(NotANumber::Unreadable) => format!("{SKIP_HINT}, or --boolean to ignore ratings"),
            Self::Rating(NotANumber::Ambiguous) => "pass --decimal-mark point or --decimal-mark comma".into(),
            Self::Event => "add it to --event-weights, or leave its rows out with --where".into(),
            Self::Time => "pass --time-format, or say with --columns that this is no timestamp, or pass --skip-bad-rows".into(),
            _ => SKIP_HINT.into(),
        };
        (message, hint)
    }
}
