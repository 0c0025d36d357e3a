//! What can be asked of the rows' times before stage 2 merges them.

use std::ops::RangeInclusive;

use itemcf_engine::{Result, Stage, storable_fields};

use crate::item_id_index::Rows;

/// The time of a row that has none, which is older than any that has.
pub const NO_TIME: i64 = i64::MIN;
const PERIODS: u64 = 1 << 12;

/// The times of all the rows that were read. It cuts a span into thousands of equal periods, and
/// gives them oldest first, with the times as the function reads them.
pub type Times<'t> = &'t dyn Fn(RangeInclusive<i64>, fn(i64) -> i64) -> Result<Vec<Period>>;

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

storable_fields!((Period) { rows, first, last });

/// The periods of a span, empty ones too.
pub(crate) fn periods_of(
    stage: &Stage,
    rows: &[Rows],
    span: RangeInclusive<i64>,
    read_time: fn(i64) -> i64,
) -> Result<Vec<Period>> {
    let shift = (span.end().abs_diff(*span.start()) / PERIODS + 1).next_power_of_two().ilog2();
    let share = rows.len().div_ceil(stage.engine().threads()).max(1);
    let all = stage.tasks(rows.chunks(share), |rows, _| {
        let mut periods = vec![Period::EMPTY; PERIODS as usize];
        for rows in rows {
            let rows = rows.by_user.load()?;
            let timed = rows.values().iter().filter(|row| row.time != NO_TIME);
            for time in timed.map(|row| read_time(row.time)).filter(|time| span.contains(time)) {
                let period = &mut periods[(time.abs_diff(*span.start()) >> shift) as usize];
                *period = period.join(Period { rows: 1, first: time, last: time });
            }
        }
        Ok(periods)
    })?;
    join_all(all.into_iter().map(Ok))
}

/// Adds up the periods that several tasks found in one span.
pub(crate) fn join_all(found: impl Iterator<Item = Result<Vec<Period>>>) -> Result<Vec<Period>> {
    let mut all = vec![Period::EMPTY; PERIODS as usize];
    for periods in found {
        all.iter_mut().zip(periods?).for_each(|(all, some)| *all = all.join(some));
    }
    Ok(all)
}
