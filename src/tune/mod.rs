//! Finding the measure and the settings that suit some ratings.
//!
//! The input is split in three. Trials train on the first part and are scored on the second. The
//! winner and the default then train on both, and are compared on the third.
//!
//! ```no_run
//! use itemcf::read::{Listing, ReadOptions};
//! use itemcf::{Engine, Ratings, tune::Tuner};
//!
//! let inputs = Listing::new(&["ratings.csv"])?;
//! let tuning = Tuner::new().trials(20).run(&Engine::new(None)?, &inputs, &ReadOptions::default())?;
//! let model = tuning.recommender().fit(Ratings::from_path("ratings.csv")?)?;
//! # Ok::<(), itemcf::Error>(())
//! ```

mod search;
mod space;

use std::time::{Duration, Instant};

use serde::Serialize;
pub use space::Choice;
use space::Fixed;
pub(crate) use space::MEASURES;

use crate::evaluate::{Estimate, Judge, Metrics, Splitting, TestSet, TestSummary};
use crate::read::{Listing, ReadOptions, ReadSummary};
use crate::{Engine, Error, Measure, NeighborsOf, Recommender, Result};

/// EASE takes part up to this many items, where a trial needs about a GiB.
pub(crate) const EASE_MOST_ITEMS: u64 = 8000;
const USUAL_TRIALS: usize = 40;
/// Of each held-out part. The best settings depend on the amount of data, so trials keep most of it.
const HELD_OUT_SHARE: f64 = 0.1;

/// What is searched, and for how long.
#[derive(Clone)]
pub struct Tuner {
    base: Recommender,
    measures: Option<Vec<Measure>>,
    fixed: Fixed,
    top: usize,
    trials: Option<usize>,
    time: Option<Duration>,
    splitting: Splitting,
    least_liked: Option<f32>,
}

/// One choice, and how it did on the validation rows.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
#[allow(missing_docs)]
pub struct Trial {
    pub choice: Choice,
    pub ndcg: f64,
    pub seconds: f64,
}

/// What a search found.
#[derive(Clone, Serialize)]
#[non_exhaustive]
pub struct Tuning {
    /// The length of the lists.
    pub n: usize,
    /// The best trial's choice, unless that did worse than the default on the unseen rows.
    pub chosen: Choice,
    /// The best trial's choice.
    pub winner: Choice,
    /// How the winner did on the rows that the search did not see.
    pub tuned: Metrics,
    /// How the default did there.
    pub default: Metrics,
    /// How the most popular items did there.
    pub popularity: Metrics,
    /// The winner's nDCG less the default's, user by user.
    pub gain: Estimate,
    /// Plain sentences on whatever should give pause.
    pub findings: Vec<String>,
    /// The rows that the search did not see.
    pub test: TestSummary,
    /// What was read.
    pub read: ReadSummary,
    /// In the order in which they ran.
    pub trials: Vec<Trial>,
    #[serde(skip)]
    base: Recommender,
}

impl Tuning {
    /// The settings to use.
    pub fn recommender(&self) -> Recommender {
        self.chosen.apply(self.base.clone())
    }
}

impl Default for Tuner {
    fn default() -> Self {
        Self::new()
    }
}

impl Tuner {
    /// Up to 40 trials, for the best nDCG of lists of 10.
    pub fn new() -> Self {
        let (base, measures, fixed, trials, time, splitting, least_liked) = Default::default();
        Self { base, measures, fixed, top: 10, trials, time, splitting, least_liked }
    }

    /// The settings that are not searched, such as the least users of an item.
    pub fn base(self, base: Recommender) -> Self {
        Self { base, ..self }
    }

    /// Searches these measures alone.
    pub fn measures(self, measures: impl IntoIterator<Item = Measure>) -> Self {
        Self { measures: Some(measures.into_iter().collect()), ..self }
    }

    /// Holds `neighbors`, or one of a measure's [options](Measure::options), at a value.
    pub fn fix(mut self, option: &str, value: f64) -> Self {
        self.fixed.numbers.push((option.into(), value));
        self
    }

    /// Holds the side that keeps the neighbours.
    pub fn fix_neighbors_of(mut self, side: NeighborsOf) -> Self {
        self.fixed.neighbors_of = Some(side);
        self
    }

    /// The length of the lists.
    pub fn top(self, top: usize) -> Self {
        Self { top, ..self }
    }

    /// The most trials. With no limit on time, the same input always gives the same result.
    pub fn trials(self, trials: usize) -> Self {
        Self { trials: Some(trials), ..self }
    }

    /// About the most time that everything may take. It lifts the usual limit on trials.
    pub fn time(self, time: Duration) -> Self {
        Self { time: Some(time), ..self }
    }

    /// How rows are held out, and the least rating that counts as liked.
    pub fn split(self, splitting: Splitting, least_liked: Option<f32>) -> Self {
        Self { splitting, least_liked, ..self }
    }

    /// Reads the input once, and searches.
    pub fn run(&self, engine: &Engine, inputs: &Listing, options: &ReadOptions) -> Result<Tuning> {
        if self.top == 0
            || self.trials == Some(0)
            || self.measures.as_ref().is_some_and(Vec::is_empty)
        {
            return Err(Error::Options(
                "tuning needs a measure, a trial, and room for an item in a list".into(),
            ));
        }
        let (started, splitting) = (Instant::now(), self.splitting.or_share(HELD_OUT_SHARE));
        let [validation, test] =
            TestSet::nested(engine, (inputs, options), &splitting, self.least_liked)?;
        let mut findings = Vec::from_iter(test.summary().finding());
        let judge = Judge::new(engine, &test, self.top)?;
        let starts = self.starts(&judge, &mut findings);
        let default = starts[0].clone();
        let (trials, winner) =
            search::run(self, (engine, started), &validation, starts, &mut findings)?;
        drop(validation);

        let judged = |choice: &Choice| {
            judge.model(&choice.apply(self.base.clone()).fit_on(engine, test.train.clone())?, false)
        };
        let (tuned, usual, popular) = (judged(&winner)?, judged(&default)?, judge.popularity()?);
        let gain = tuned.gain_over(&usual);
        findings.extend(match gain {
            Estimate { low, .. } if low > 0.0 => None,
            _ if winner == default => Some("No trial beat the default.".into()),
            Estimate { mean, .. } if mean < 0.0 => Some(
                "The best trial did worse than the default on unseen rows, so the default is kept."
                    .into(),
            ),
            _ => Some("The gain over the default could be chance.".into()),
        });
        let (chosen, of_chosen) =
            if gain.mean < 0.0 { (default, &usual) } else { (winner.clone(), &tuned) };
        if of_chosen.gain_over(&popular).low <= 0.0 {
            findings
                .push("These settings are no better than listing the most popular items.".into());
        }
        Ok(Tuning {
            n: self.top,
            chosen,
            winner,
            tuned: tuned.metrics(),
            default: usual.metrics(),
            popularity: popular.metrics(),
            gain,
            findings,
            test: test.summary().clone(),
            read: test.train.summary().clone(),
            trials,
            base: self.base.clone(),
        })
    }

    fn most_trials(&self) -> usize {
        self.trials.unwrap_or(if self.time.is_some() { usize::MAX } else { USUAL_TRIALS })
    }

    /// Each measure's defaults. The first is the one to beat.
    fn starts(&self, judge: &Judge, findings: &mut Vec<String>) -> Vec<Choice> {
        let mut measures = self.measures.clone().unwrap_or(MEASURES.into());
        let least = self.base.least_item_users().max(1);
        let items = judge.item_users().iter().filter(|&&users| users >= least).count();
        if self.measures.is_none() && items as u64 > EASE_MOST_ITEMS {
            measures.retain(|measure| measure.with(&[]).regression_penalty().is_none());
            findings.push(format!(
                "ease was left out, since there are more than {EASE_MOST_ITEMS} items; --min-item-users leaves fewer."
            ));
        }
        measures.into_iter().map(|measure| Choice::start(measure, &self.fixed)).collect()
    }
}
