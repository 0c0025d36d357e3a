//! From files to [`Ratings`]: which columns are what, which rows count, and what their values mean.

mod columns;
mod condition;
mod decode;
mod id;
mod id_list;
pub mod mahout;
mod memory;
mod names;
mod number;
mod options;
mod summary;
mod time;

use std::sync::{Arc, Mutex, PoisonError};

pub use condition::Condition;
pub use id_list::{IdList, PairList};
use itemcf_formats::table::Table;
pub use itemcf_formats::table::{Comments, Delimiter};
pub use itemcf_formats::{Encoding, Listing};
use itemcf_formats::{Error as FileError, ErrorKind, Source};
use itemcf_stages::{HistoryOptions, chain};
pub(crate) use memory::rows;
pub use number::DecimalMark;
pub use options::{BadRowLimit, ColumnRole, EventWeights, ReadOptions};
pub use summary::{CaseTwins, Layout, ReadSummary, Skipped};

use crate::{Duplicates, Engine, Error, Ratings, Result};
use columns::Columns;
use decode::{FileSplit, Tally};

pub(crate) fn files(engine: &Engine, inputs: &Listing, options: &ReadOptions) -> Result<Ratings> {
    options.check()?;
    if let Some(least_ratings) = options.as_mahout {
        return mahout::ratings(engine, inputs, options.boolean, least_ratings);
    }
    let is_across_splits = |error: &Error| matches!(error, Error::File(error) if error.kind() == ErrorKind::RowAcrossSplits);
    inputs.read_apart(is_across_splits, |in_order| {
        // A second attempt's stages take the place of the first one's.
        engine.forget_reports(&chain::STAGES[..2]);
        let split_bytes = engine.split_bytes(inputs.bytes());
        Pass { engine, inputs, options, in_order, split_bytes, opened: Mutex::default() }.run()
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
    in_order: bool,
    split_bytes: usize,
    /// The columns of each file that has been opened, and has any.
    opened: Mutex<Vec<Arc<Columns>>>,
}

impl<'p> Pass<'p> {
    fn run(&self) -> Result<Ratings> {
        let splits = self.inputs.open_each(|source| self.open(source));
        let mut total = Tally::default();
        let (items, users) = chain::read(self.engine, splits.map(decode::Input), |tallies| {
            tallies.into_iter().for_each(|tally| total.merge(tally));
            self.check_rows(&total)?;
            let (read_time, other_reading) = total.dates.readings();
            Ok(HistoryOptions {
                duplicates: self.duplicates(),
                read_time,
                other_reading,
                least_nonzero_ratings: None,
            })
        })?;
        if let Some(date) =
            total.first_ambiguous_date.as_ref().filter(|_| users.repeats().disputed_pairs > 0)
        {
            return Err(date.error().hint(time::AMBIGUITY_HINT).into());
        }
        let layouts = self.opened().iter().map(|columns| columns.layout.clone()).collect();
        let summary =
            ReadSummary::new(self.engine, &items, &users, total, layouts, self.duplicates())?;
        Ok(Ratings::new(items, users, summary))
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
