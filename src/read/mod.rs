//! From files to [`Ratings`]: which columns are what, which rows count, and what their values mean.

#[cfg(all(feature = "cli", feature = "parquet"))]
pub(crate) mod cluster;
mod columns;
mod condition;
mod decode;
mod found;
mod half_life;
mod id;
mod id_list;
mod lists;
#[doc(hidden)]
pub mod mahout;
mod meaning;
mod memory;
mod names;
mod number;
mod options;
mod splitting;
mod summary;
mod time;

use std::sync::{Arc, Mutex, PoisonError};

pub use condition::Condition;
pub use half_life::HalfLife;
pub use id_list::{IdList, PairList};
pub use itemcf_formats::table::{Comments, Delimiter};
use itemcf_formats::table::{Splits, Table};
pub use itemcf_formats::{Encoding, Listing};
use itemcf_formats::{ErrorKind, Source};
use itemcf_stages::{HoldOut, chain};
pub(crate) use lists::for_each_listed;
pub use meaning::Meaning;
pub(crate) use memory::rows;
pub use number::DecimalMark;
pub(crate) use options::TimeNeed;
pub use options::{BadRowLimit, ColumnRole, EventWeights, ReadOptions};
pub use splitting::{Split, Splitting, TestSize};
pub use summary::{CaseTwins, Layout, ReadSummary, Skipped};

use crate::{Duplicates, Engine, Error, Ratings, Result};
use columns::Columns;
use decode::{FileSplit, Tally};
use found::Found;
use summary::Counts;

/// Training rows, and those that were held out of them.
pub(crate) struct Fold {
    pub train: Ratings,
    pub held: Ratings,
    pub split: Split,
    pub last_training_day: Option<String>,
}

pub(crate) fn files(engine: &Engine, inputs: &Listing, options: &ReadOptions) -> Result<Ratings> {
    options.check()?;
    if let Some(least_ratings) = options.as_mahout {
        return mahout::ratings(engine, inputs, options.boolean, least_ratings);
    }
    Ok(read(engine, inputs, options, None)?.0.remove(0))
}

/// A fold for each of so many levels, the one with the fewest training rows first.
pub(crate) fn folds(
    engine: &Engine,
    inputs: &Listing,
    options: &ReadOptions,
    splitting: (&Splitting, u8),
) -> Result<Vec<Fold>> {
    options.check()?;
    let options = ReadOptions { times: TimeNeed::Wanted, ..options.clone() };
    let (sets, hold_out) = read(engine, inputs, &options, Some(splitting))?;
    let fold = |(level, pair): (usize, &[Ratings])| {
        let (split, last_training_day) = match &hold_out {
            Some(HoldOut::After(starts)) => (Split::Time, Some(half_life::date(starts[level] - 1))),
            Some(HoldOut::Last(..)) => (Split::Last, None),
            _ => (Split::Random, None),
        };
        let [train, held] = [0, 1].map(|set| pair[set].clone().meant_as(&options));
        Fold { train, held, split, last_training_day }
    };
    Ok(sets.chunks(2).enumerate().map(fold).collect())
}

fn read(
    engine: &Engine,
    inputs: &Listing,
    options: &ReadOptions,
    splitting: Option<(&Splitting, u8)>,
) -> Result<(Vec<Ratings>, Option<HoldOut>)> {
    let is_across_splits = |error: &Error| matches!(error, Error::File(error) if error.kind() == ErrorKind::RowAcrossSplits);
    let earlier = engine.report_count();
    inputs.read_apart(is_across_splits, |in_order| {
        // A second attempt's stages take the place of the first one's.
        engine.forget_reports_after(earlier);
        let split_bytes = engine.split_bytes(inputs.bytes());
        Pass::new(engine, options, split_bytes, in_order).run(inputs, splitting)
    })
}

fn name_of(sources: &[Source]) -> String {
    match sources {
        [] => "the input".to_owned(),
        [only] => only.to_string(),
        [first, rest @ ..] => format!("{first} and {} more", rest.len()),
    }
}

/// One reading of some inputs.
struct Pass<'p> {
    engine: &'p Engine,
    options: &'p ReadOptions,
    in_order: bool,
    split_bytes: usize,
    /// The columns of each file that has been opened, and has any.
    opened: Mutex<Vec<Arc<Columns>>>,
}

impl<'p> Pass<'p> {
    fn new(
        engine: &'p Engine,
        options: &'p ReadOptions,
        split_bytes: usize,
        in_order: bool,
    ) -> Self {
        Self { engine, options, in_order, split_bytes, opened: Mutex::default() }
    }

    /// `splitting` says how rows are held out, and in how many levels.
    fn run(
        &self,
        inputs: &Listing,
        splitting: Option<(&Splitting, u8)>,
    ) -> Result<(Vec<Ratings>, Option<HoldOut>)> {
        let (splits, name) =
            (inputs.open_each(|source| self.open(source)), name_of(inputs.sources()));
        let (mut found, mut hold_out) = (Found::default(), None);
        let (items, sets) =
            chain::read(self.engine, splits.map(decode::Input), |tallies, times| {
                found = self.found(tallies);
                found.check_rows(&name, self.options)?;
                let options = found.history_options((&name, self.options), splitting, times)?;
                hold_out.clone_from(&options.hold_out);
                Ok(options)
            })?;
        sets.iter().try_for_each(|users| found.check_repeats(users.repeats()))?;
        // The last set for training stands for the input.
        let (items, users) = (Arc::new(items), &sets[sets.len().saturating_sub(2)]);
        let summary =
            Arc::new(ReadSummary::new(self.engine, &items, (users, Counts::of(users)), found)?);
        let ratings = |users| Ratings::new(Arc::clone(&items), users, Arc::clone(&summary));
        Ok((sets.into_iter().map(ratings).collect(), hold_out))
    }

    fn open(
        &self,
        source: &Source,
    ) -> Result<Option<impl Iterator<Item = Result<FileSplit<'p>>> + use<'p>>> {
        let (Some((columns, splits)), options) = (self.open_table(source)?, self.options) else {
            return Ok(None);
        };
        Ok(Some(splits.map(move |split| {
            Ok(FileSplit { split: split?, columns: Arc::clone(&columns), options })
        })))
    }

    fn open_table(&self, source: &Source) -> Result<Option<(Arc<Columns>, Splits)>> {
        self.engine.cancel().check()?;
        let options = self.options;
        let is_known_name = |name: &str| options.knows_column(name);
        let Some(table) = Table::open(source, &options.table(&is_known_name))? else {
            return Ok(None);
        };
        let columns =
            Arc::new(Columns::choose(source, &table, options, self.opened().last().map(|c| &**c))?);
        self.opened().push(Arc::clone(&columns));
        let splits = table.splits(&columns.selected, self.split_bytes, self.in_order);
        Ok(Some((columns, splits)))
    }

    fn opened(&self) -> std::sync::MutexGuard<'_, Vec<Arc<Columns>>> {
        self.opened.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn found(&self, tallies: impl IntoIterator<Item = Tally>) -> Found {
        let (opened, mut tally) = (self.opened(), Tally::default());
        tallies.into_iter().for_each(|later| tally.merge(later));
        let summed = opened.iter().any(|columns| columns.duplicates == Duplicates::Sum);
        let duplicates =
            if summed { Duplicates::Sum } else { self.options.duplicates.unwrap_or_default() };
        Found {
            tally,
            layouts: opened.iter().map(|columns| columns.layout.clone()).collect(),
            duplicates,
        }
    }
}
