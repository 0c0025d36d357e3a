//! What a reading of the inputs found, and what follows from that for all the rows.

use itemcf_formats::Error as FileError;
use itemcf_stages::{HistoryOptions, HoldOut, Repeats, Times};
use serde::{Deserialize, Serialize};

use super::decode::Tally;
use super::splitting::Timeline;
use super::{Layout, ReadOptions, Skipped, Splitting, TimeNeed};
use crate::{Duplicates, Result};

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Found {
    pub tally: Tally,
    /// One for each file.
    pub layouts: Vec<Layout>,
    pub duplicates: Duplicates,
}

impl Found {
    /// Adds what was found in later rows. Repeats are summed if any file's are.
    #[cfg(all(feature = "cli", feature = "parquet"))]
    pub fn merge(&mut self, later: Self) {
        self.tally.merge(later.tally);
        self.layouts.extend(later.layouts);
        if self.duplicates != Duplicates::Sum {
            self.duplicates = later.duplicates;
        }
    }

    pub fn check_repeats(&self, repeats: Repeats) -> Result<()> {
        if repeats.disputed_pairs > 0 {
            self.tally.refuse_ambiguous_date("the newest rating of a repeated pair")?;
        }
        Ok(())
    }

    pub fn history_options(
        &self,
        (name, reading): (&str, &ReadOptions),
        splitting: Option<(&Splitting, u8)>,
        times: Times,
    ) -> Result<HistoryOptions> {
        let total = &self.tally;
        let (read_time, other_reading) = total.dates.readings();
        let mut options = HistoryOptions {
            duplicates: self.duplicates,
            read_time,
            other_reading,
            ..HistoryOptions::default()
        };
        if reading.half_life.is_none() && splitting.is_none() {
            return Ok(options);
        }
        let timeline = Timeline::new(times, read_time)?;
        options.hold_out =
            splitting.map(|(how, levels)| how.hold_out(&timeline, levels)).transpose()?;
        let is_excused = reading.times == TimeNeed::Optional && timeline.rows() == 0;
        let half_life = reading.half_life.filter(|_| !is_excused);
        let is_by_age = matches!(options.hold_out, Some(HoldOut::After(_) | HoldOut::Last(..)));
        if other_reading.is_some() && (half_life.is_some() || is_by_age) {
            total.refuse_ambiguous_date("the rows' ages")?;
        }
        if let Some(half_life) = half_life {
            let refusal = |message| FileError::data(name, message);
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

    pub fn check_rows(&self, name: &str, options: &ReadOptions) -> Result<()> {
        let total = &self.tally;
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
        if !options.max_bad_rows.allows(bad, total.rows) {
            let message = format!(
                "{bad} of {} rows are bad, which is more than {}{}",
                total.rows,
                options.max_bad_rows,
                first_bad().unwrap_or_default()
            );
            return Err(FileError::data(name, message)
                .hint("check the file, or raise --max-bad-rows")
                .into());
        }
        Ok(())
    }
}
