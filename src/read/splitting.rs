//! Holding rows out while they are read, and all else that depends on their times.

use std::fmt::{self, Display};
use std::ops::RangeInclusive;
use std::str::FromStr;

use itemcf_stages::{Fade, HoldOut, Period, Portion, Times};
use serde::Serialize;

use super::HalfLife;
use crate::{Error, Result};

/// Which rows are held out. Those of one user with one time, an *order*, are never parted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "lowercase")]
pub enum Split {
    /// The newest rows of all
    Time,
    /// Each user's newest orders
    Last,
    /// Some of each user's orders, or with no timestamps some of their items
    Random,
}

/// How much is held out, written as `0.2`, `20%`, or a whole number for each user.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct TestSize(Portion);

/// How rows are held out.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Splitting {
    /// By default by time where there are timestamps, and otherwise at random.
    pub split: Option<Split>,
    /// By default a fifth, or for [`Split::Last`] one order.
    pub size: Option<TestSize>,
    /// Chooses the random split.
    pub seed: u64,
}

impl FromStr for TestSize {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let share = text
            .strip_suffix('%')
            .map_or_else(|| text.parse(), |percent| percent.parse().map(|n: f64| n / 100.0));
        match (text.parse(), share) {
            (Ok(orders @ 1..), _) => Ok(Self(Portion::Orders(orders))),
            (_, Ok(share)) if share > 0.0 && share < 1.0 => Ok(Self(Portion::Share(share))),
            _ => Err("give a share such as 0.2 or 20%, or a whole number for each user".into()),
        }
    }
}

impl Display for Split {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

/// The times of the rows that have one.
pub(super) struct Timeline<'t> {
    times: Times<'t>,
    read_time: fn(i64) -> i64,
    pub periods: Vec<Period>,
}

/// The periods of a span that have rows.
fn periods(
    times: Times,
    span: RangeInclusive<i64>,
    read_time: fn(i64) -> i64,
) -> Result<Vec<Period>> {
    Ok(times(span, read_time)?.into_iter().filter(|period| period.rows > 0).collect())
}

impl<'t> Timeline<'t> {
    pub fn new(times: Times<'t>, read_time: fn(i64) -> i64) -> Result<Self> {
        let all = periods(times, i64::MIN..=i64::MAX, read_time)?.into_iter().reduce(Period::join);
        let periods = all.map(|all| periods(times, all.first..=all.last, read_time)).transpose()?;
        Ok(Self { times, read_time, periods: periods.unwrap_or_default() })
    }

    pub fn rows(&self) -> u64 {
        self.periods.iter().map(|period| period.rows).sum()
    }

    /// The time of the newest row that is not among the newest `newer` rows, or of the oldest row.
    fn time_before(&self, mut newer: u64) -> Result<i64> {
        let mut periods = self.periods.clone();
        while let Some(period) = periods.pop() {
            if period.rows <= newer && !periods.is_empty() {
                newer -= period.rows;
            } else if period.first < period.last {
                periods = self::periods(self.times, period.first..=period.last, self.read_time)?;
            } else {
                return Ok(period.last);
            }
        }
        Ok(i64::MIN)
    }

    /// Ages count from the newest row that each set of training rows may have.
    pub fn fades(&self, half_life: HalfLife, hold_out: Option<&HoldOut>) -> Vec<Fade> {
        let newest = self.periods.last().map_or(0, |period| period.last);
        let newest = match hold_out {
            None => vec![newest],
            Some(HoldOut::After(starts)) => starts.iter().map(|start| start - 1).collect(),
            Some(&(HoldOut::Last(levels, _) | HoldOut::Random(levels, ..))) => {
                vec![newest; levels.into()]
            }
        };
        newest.into_iter().map(|newest| Fade { half_life: half_life.micros(), newest }).collect()
    }
}

impl Splitting {
    /// With that share, where the size is open and would be a share.
    pub(crate) fn or_share(self, share: f64) -> Self {
        let usual = (self.split != Some(Split::Last)).then_some(TestSize(Portion::Share(share)));
        Self { size: self.size.or(usual), ..self }
    }

    /// Holds out that many levels, each from what the later ones leave.
    pub(super) fn hold_out(&self, timeline: &Timeline, levels: u8) -> Result<HoldOut> {
        let has_times = timeline.rows() > 0;
        let split = self.split.unwrap_or(if has_times { Split::Time } else { Split::Random });
        let usual = if split == Split::Last { Portion::Orders(1) } else { Portion::Share(0.2) };
        match (split, self.size.map_or(usual, |size| size.0)) {
            (Split::Random, portion) => Ok(HoldOut::Random(levels, portion, self.seed)),
            _ if !has_times => Err(Error::Value(format!(
                "--split {split} needs timestamps, and the input has none\n  hint: name their column with --time-column, or pass --split random"
            ))),
            (Split::Last, portion) => Ok(HoldOut::Last(levels, portion)),
            (Split::Time, Portion::Share(share)) => {
                let held = |level| {
                    (timeline.rows() as f64 * (1.0 - libm::pow(1.0 - share, level))).round()
                };
                let start = |level: u8| Ok(timeline.time_before(held(level.into()) as u64)? + 1);
                (1..=levels).rev().map(start).collect::<Result<_>>().map(HoldOut::After)
            }
            (Split::Time, Portion::Orders(_)) => Err(Error::Options(
                "a split by time takes a share as its --test-size, such as 0.2".into(),
            )),
        }
    }
}
