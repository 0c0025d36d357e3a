//! The search: each measure's defaults, and then one setting at a time for the best ones first.

use std::time::{Duration, Instant};

use itemcf_stages::Trials;

use super::space::Choice;
use super::{Trial, Tuner};
use crate::evaluate::{Judge, TestSet};
use crate::{Engine, Error, Ratings, Result};

/// More users than this make a trial slower, and hardly surer.
const MOST_USERS: u64 = 100_000;
/// The fits that follow the search, in trials.
const CLOSING_FITS: u32 = 3;

struct Search<'s> {
    tuner: &'s Tuner,
    engine: &'s Engine,
    shared: Trials<'s>,
    judge: Judge<'s>,
    /// The histories of the users who are tested.
    askers: Ratings,
    started: Instant,
    trials: Vec<Trial>,
}

pub(super) fn run(
    tuner: &Tuner,
    (engine, started): (&Engine, Instant),
    validation: &TestSet,
    starts: Vec<Choice>,
    notes: &mut Vec<String>,
) -> Result<Vec<Trial>> {
    let (sample, askers) = validation.sampled(engine, MOST_USERS)?;
    let (shared, judge) =
        (Trials::new(validation.train.context(engine)), Judge::new(engine, &sample, tuner.top)?);
    let mut search = Search { tuner, engine, shared, judge, askers, started, trials: Vec::new() };
    for start in starts {
        match search.try_all(vec![start.clone()]) {
            Err(error) if is_too_large(&error) && !search.trials.is_empty() => {
                notes.push(format!(
                    "{} was left out, since it does not fit in the memory budget.",
                    start.measure
                ));
            }
            tried => tried?,
        }
    }
    let mut firsts = search.trials.clone();
    firsts.sort_by(|a, b| b.ndcg.total_cmp(&a.ndcg));
    // One pass for each of the best two, since a measure's defaults may undersell it.
    firsts.iter().take(2).try_for_each(|first| search.improve(first.choice.clone()).map(drop))?;
    let mut bests: Vec<_> =
        firsts.iter().map(|first| search.best_like(&first.choice).clone()).collect();
    bests.sort_by(|a, b| b.ndcg.total_cmp(&a.ndcg));
    for best in bests {
        while search.improve(best.choice.clone())? {}
    }
    Ok(search.trials)
}

fn is_too_large(error: &Error) -> bool {
    #[cfg(feature = "ease")]
    if let Error::Engine(itemcf_engine::Error::Job(error)) = error {
        return matches!(
            error.downcast_ref(),
            Some(itemcf_stages::RegressionError::TooLarge { .. })
        );
    }
    matches!(error, Error::Engine(itemcf_engine::Error::Memory { .. }))
}

impl Search<'_> {
    /// One pass over a measure's settings. Returns whether it found a better choice.
    fn improve(&mut self, like: Choice) -> Result<bool> {
        let before = self.best_like(&like).ndcg;
        for setting in like.free_settings(&self.tuner.fixed) {
            self.try_all(self.best_like(&like).choice.steps_in(setting))?;
        }
        Ok(self.best_like(&like).ndcg > before)
    }

    /// The best trial of a measure that has been tried, and of equal ones the first.
    fn best_like(&self, like: &Choice) -> &Trial {
        let of_measure =
            self.trials.iter().rev().filter(|trial| trial.choice.measure == like.measure);
        of_measure.max_by(|a, b| a.ndcg.total_cmp(&b.ndcg)).unwrap_or(&self.trials[0])
    }

    /// How many more trials like this one the limits allow. The first always runs.
    fn allowance(&self, like: &Choice) -> usize {
        let by_count = self.tuner.most_trials().saturating_sub(self.trials.len());
        let Some(time) = self.tuner.time.filter(|_| !self.trials.is_empty()) else {
            return by_count;
        };
        let slowest = |trials: &mut dyn Iterator<Item = &Trial>| {
            trials.map(|trial| trial.seconds).fold(1e-6, f64::max)
        };
        let closing = Duration::from_secs_f64(slowest(&mut self.trials.iter())) * CLOSING_FITS;
        let left = time.saturating_sub(self.started.elapsed() + closing).as_secs_f64();
        let each =
            slowest(&mut self.trials.iter().filter(|trial| trial.choice.measure == like.measure));
        by_count.min((left / each) as usize)
    }

    fn try_all(&mut self, mut batch: Vec<Choice>) -> Result<()> {
        batch.retain(|choice| self.trials.iter().all(|trial| trial.choice != *choice));
        batch.truncate(batch.first().map_or(0, |first| self.allowance(first)));
        let recommenders: Vec<_> =
            batch.iter().map(|choice| choice.apply(self.tuner.base.clone())).collect();
        let options = recommenders.iter().map(|recommender| recommender.options_for(&self.askers));
        let (options, start, mut ndcgs) =
            (options.collect::<Result<Vec<_>>>()?, Instant::now(), vec![0.0; batch.len()]);
        self.shared.train(&options, |place, similarities| {
            let model =
                recommenders[place].model(self.askers.clone(), similarities, &options[place]);
            ndcgs[place] = self.judge.model(&model, false)?.ndcg();
            Ok(())
        })?;
        self.engine.take_reports();
        let seconds = start.elapsed().as_secs_f64() / batch.len() as f64;
        for (choice, ndcg) in batch.into_iter().zip(ndcgs) {
            self.engine
                .say(&format!("trial {:>2}: nDCG {ndcg:.4} with {choice}", self.trials.len() + 1));
            self.trials.push(Trial { choice, ndcg, seconds });
        }
        Ok(())
    }
}
