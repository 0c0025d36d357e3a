//! From files to [`Ratings`]: which columns are what, which rows count, and what their values mean.

mod columns;
mod condition;
mod decode;
mod half_life;
mod id;
mod id_list;
mod lists;
pub mod mahout;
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
use itemcf_formats::table::Table;
pub use itemcf_formats::table::{Comments, Delimiter};
pub use itemcf_formats::{Encoding, Listing};
use itemcf_formats::{Error as FileError, ErrorKind, Source};
use itemcf_stages::{HistoryOptions, HoldOut, Times, chain};
pub(crate) use lists::for_each_listed;
pub(crate) use memory::rows;
pub use number::DecimalMark;
pub(crate) use options::TimeNeed;
pub use options::{BadRowLimit, ColumnRole, EventWeights, ReadOptions};
use splitting::Timeline;
pub use splitting::{Split, Splitting, TestSize};
pub use summary::{CaseTwins, Layout, ReadSummary, Skipped};

use crate::{Duplicates, Engine, Error, Ratings, Result};
use columns::Columns;
use decode::{FileSplit, Tally};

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
        Pass { engine, inputs, options, splitting, in_order, split_bytes, opened: Mutex::default() }
            .run()
    })
}

fn name_of(sources: &[Source]) -> String {
    match sources {
        [] => "the input".to_owned(),
        [only] => only.to_string(),
        [first, rest @ ..] => format!("{first} and {} more", rest.len()),
    }
}

/// One reading of all the inputs.
struct Pass<'p> {
    engine: &'p Engine,
    inputs: &'p Listing,
    options: &'p ReadOptions,
    /// How rows are held out, and in how many levels.
    splitting: Option<(&'p Splitting, u8)>,
    in_order: bool,
    split_bytes: usize,
    /// The columns of each file that has been opened, and has any.
    opened: Mutex<Vec<Arc<Columns>>>,
}

impl<'p> Pass<'p> {
    fn run(&self) -> Result<(Vec<Ratings>, Option<HoldOut>)> {
        let splits = self.inputs.open_each(|source| self.open(source));
        let (mut total, mut hold_out) = (Tally::default(), None);
        let (items, sets) =
            chain::read(self.engine, splits.map(decode::Input), |tallies, times| {
                tallies.into_iter().for_each(|tally| total.merge(tally));
                self.check_rows(&total)?;
                let options = self.history_options(&total, times)?;
                hold_out.clone_from(&options.hold_out);
                Ok(options)
            })?;
        if sets.iter().any(|users| users.repeats().disputed_pairs > 0) {
            total.refuse_ambiguous_date("the newest rating of a repeated pair")?;
        }
        let (items, layouts) = (
            Arc::new(items),
            Vec::from_iter(self.opened().iter().map(|columns| columns.layout.clone())),
        );
        // The last set for training stands for the input.
        let summarized = &sets[sets.len().saturating_sub(2)];
        let summary = Arc::new(ReadSummary::new(
            self.engine,
            &items,
            summarized,
            total,
            layouts,
            self.duplicates(),
        )?);
        let ratings = |users| Ratings::new(Arc::clone(&items), users, Arc::clone(&summary));
        Ok((sets.into_iter().map(ratings).collect(), hold_out))
    }

    fn history_options(&self, total: &Tally, times: Times) -> Result<HistoryOptions> {
        let (read_time, other_reading) = total.dates.readings();
        let mut options = HistoryOptions {
            duplicates: self.duplicates(),
            read_time,
            other_reading,
            ..HistoryOptions::default()
        };
        if self.options.half_life.is_none() && self.splitting.is_none() {
            return Ok(options);
        }
        let timeline = Timeline::new(times, read_time)?;
        options.hold_out =
            self.splitting.map(|(how, levels)| how.hold_out(&timeline, levels)).transpose()?;
        let is_excused = self.options.times == TimeNeed::Optional && timeline.rows() == 0;
        let half_life = self.options.half_life.filter(|_| !is_excused);
        let is_by_age = matches!(options.hold_out, Some(HoldOut::After(_) | HoldOut::Last(..)));
        if other_reading.is_some() && (half_life.is_some() || is_by_age) {
            total.refuse_ambiguous_date("the rows' ages")?;
        }
        if let Some(half_life) = half_life {
            let refusal = |message| FileError::data(name_of(self.inputs.sources()), message);
            if let untimed @ 1.. = total.rows - total.skipped.total() - timeline.rows() {
                let error = refusal(format!(
                    "--half-life needs a timestamp in every row, and {untimed} have none"
                ));
                return Err(error
                    .hint(
                        "name their column with --time-column, or leave such rows out with --where",
                    )
                    .into());
            }
            if let Some(strays) = half_life.find_strays(&timeline.periods) {
                return Err(refusal(strays).hint("put those dates right, leave their rows out with --where, or choose a longer --half-life").into());
            }
            options.fades = timeline.fades(half_life, options.hold_out.as_ref());
        }
        Ok(options)
    }

    fn open(
        &self,
        source: &Source,
    ) -> Result<Option<impl Iterator<Item = Result<FileSplit<'p>>> + use<'p>>> {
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
        Ok(Some(splits.map(move |split| {
            Ok(FileSplit { split: split?, columns: Arc::clone(&columns), options })
        })))
    }

    fn opened(&self) -> std::sync::MutexGuard<'_, Vec<Arc<Columns>>> {
        self.opened.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn duplicates(&self) -> Duplicates {
        let summed = self.opened().iter().any(|columns| columns.duplicates == Duplicates::Sum);
        if summed { Duplicates::Sum } else { self.options.duplicates.unwrap_or_default() }
    }

    fn check_rows(&self, total: &Tally) -> Result<(), Error> {
        let name = name_of(self.inputs.sources());
        let Skipped { bad, .. } = total.skipped;
        let first_bad = || {
            total
                .bad_rows
                .first()
                .map(|row| format!("; the first bad one is {}", row.error().problem()))
        };
        if total.rows == total.skipped.total() {
            let message = match total.rows {
                0 => "it has no rows".to_owned(),
                rows => format!(
                    "no rows are left of {rows}: {}{}",
                    total.skipped,
                    first_bad().unwrap_or_default()
                ),
            };
            return Err(FileError::data(name, message).into());
        }
        if !self.options.max_bad_rows.allows(bad, total.rows) {
            let message = format!(
                "{bad} of {} rows are bad, which is more than {}{}",
                total.rows,
                self.options.max_bad_rows,
                first_bad().unwrap_or_default()
            );
            return Err(FileError::data(name, message)
                .hint("check the file, or raise --max-bad-rows")
                .into());
        }
        Ok(())
    }
}
