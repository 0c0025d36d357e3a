//! What can be asked of the rows' times before stage 2 merges them.

use std::ops::RangeInclusive;

use itemcf_engine::{Engine, Result};

use crate::item_id_index::Rows;

/// The time of a row that has none, which is older than any that has.
pub const NO_TIME: i64 = i64::MIN;
const PERIODS: u64 = 1 << 12;

/// The times of all the rows that were read.
#[derive(Clone, Copy)]
pub struct Times<'t> {
    pub(crate) engine: &'t Engine,
    pub(crate) rows: &'t [Rows],
}

/// The rows within a stretch of time.
#[derive(Clone, Copy, Debug)]
pub struct Period {
    /// How many there are.
    pub rows: u64,
    /// The time of the oldest.
    pub first: i64,
    /// The time of the newest.
    pub last: i64,
}

impl Period {
    const EMPTY: Self = Self { rows: 0, first: i64::MAX, last: i64::MIN };

    /// Both together.
    pub fn join(self, other: Self) -> Self {
        let (first, last) = (self.first.min(other.first), self.last.max(other.last));
        Self { rows: self.rows + other.rows, first, last }
    }
}

impl Times<'_> {
    /// Cuts `span` into thousands of equal periods, and gives those that have rows, oldest first.
    pub fn periods(
        self,
        span: RangeInclusive<i64>,
        read_time: fn(i64) -> i64,
    ) -> Result<Vec<Period>> {
        let shift = (span.end().abs_diff(*span.start()) / PERIODS + 1).next_power_of_two().ilog2();
        let mut all = vec![Period::EMPTY; PERIODS as usize];
        let of_rows = |(): &mut (), rows: &Rows, _: &mut itemcf_engine::Task| {
            let (mut periods, rows) = (vec![Period::EMPTY; PERIODS as usize], rows.by_user.load()?);
            let timed = rows.values().iter().filter(|row| row.time != NO_TIME);
            for time in timed.map(|row| read_time(row.time)).filter(|time| span.contains(time)) {
                let period = &mut periods[(time.abs_diff(*span.start()) >> shift) as usize];
                *period = period.join(Period { rows: 1, first: time, last: time });
            }
            Ok(periods)
        };
        self.engine.stage("times").stream_tasks(
            self.rows,
            || (),
            of_rows,
            |periods| {
                all.iter_mut().zip(periods).for_each(|(all, some)| *all = all.join(some));
                Ok(())
            },
        )?;
        all.retain(|period| period.rows > 0);
        Ok(all)
    }
}
