//! The search: each measure's defaults, and then one setting at a time for the best ones first.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use itemcf_stages::Trials;

use super::space::Choice;
use super::{Trial, Tuner};
use crate::evaluate::{Judge, Judged, TestSet};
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
    /// The best so far of each measure that has been tried.
    leaders: Vec<(Choice, Judged)>,
}

/// Gives every trial, and the winner.
pub(super) fn run(
    tuner: &Tuner,
    (engine, started): (&Engine, Instant),
    validation: &TestSet,
    starts: Vec<Choice>,
    notes: &mut Vec<String>,
) -> Result<(Vec<Trial>, Choice)> {
    let (sample, askers) = validation.sampled(engine, MOST_USERS)?;
    let (shared, judge) =
        (Trials::new(validation.train.context(engine)), Judge::new(engine, &sample, tuner.top)?);
    let mut search = Search {
        tuner,
        engine,
        shared,
        judge,
        askers,
        started,
        trials: Vec::new(),
        leaders: Vec::new(),
    };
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
    // One pass for each of the best two, since a measure's defaults may undersell it.
    search.ranking().into_iter().take(2).try_for_each(|leader| search.improve(leader).map(drop))?;
    for leader in search.ranking() {
        while search.improve(leader)? {}
    }
    let winner = search.leaders[search.ranking()[0]].0.clone();
    Ok((search.trials, winner))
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
    /// The places of the leaders, best first.
    fn ranking(&self) -> Vec<usize> {
        let mut places: Vec<_> = (0..self.leaders.len()).collect();
        places.sort_by(|&a, &b| self.leaders[b].1.ndcg().total_cmp(&self.leaders[a].1.ndcg()));
        places
    }

    /// One pass over a measure's settings. Returns whether it found a better choice.
    fn improve(&mut self, leader: usize) -> Result<bool> {
        let before = self.leaders[leader].0.clone();
        for setting in before.free_settings(&self.tuner.fixed) {
            self.try_all(self.leaders[leader].0.steps_in(setting))?;
        }
        Ok(self.leaders[leader].0 != before)
    }

    /// A leader yields only to a gain of more than one standard error, so that noise in the
    /// validation rows does not draw the search away from the defaults.
    fn challenge(&mut self, choice: Choice, judged: Judged) {
        match self.leaders.iter_mut().find(|(leader, _)| leader.measure == choice.measure) {
            None => self.leaders.push((choice, judged)),
            Some(leader) if judged.gain_over(&leader.1).is_above_its_error() => {
                *leader = (choice, judged)
            }
            Some(_) => {}
        }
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
        let (options, start, mut found) =
            (options.collect::<Result<Vec<_>>>()?, Instant::now(), BTreeMap::new());
        self.shared.train(&options, |place, similarities| {
            let model =
                recommenders[place].model(self.askers.clone(), similarities, &options[place]);
            found.insert(place, self.judge.model(&model, false)?);
            Ok(())
        })?;
        self.engine.take_reports();
        let seconds = start.elapsed().as_secs_f64() / batch.len() as f64;
        for (choice, judged) in batch.into_iter().zip(found.into_values()) {
            let ndcg = judged.ndcg();
            self.engine
                .say(&format!("trial {:>2}: nDCG {ndcg:.4} with {choice}", self.trials.len() + 1));
            self.trials.push(Trial { choice: choice.clone(), ndcg, seconds });
            self.challenge(choice, judged);
        }
        Ok(())
    }
}
