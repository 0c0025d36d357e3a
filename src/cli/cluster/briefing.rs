//! What every task is told first: the job's options, in a form that needs none of the driver's files.

use std::collections::BTreeMap;

use itemcf_engine::archive::damaged;
use itemcf_stages::cluster::Setup;
use itemcf_stages::{HistoryOptions, ItemIndex, ModelOptions, ScoringRule, UserVectors};
use serde::{Deserialize, Serialize};

use super::Sizes;
use crate::cli::args::keywords::{FILTERS, Slot, slot};
use crate::cli::args::{self, Action};
use crate::cli::job::{Content, Job};
use crate::cli::running::Running;
use crate::read::PairList;
use crate::read::cluster::{Settled, suspect_users};
use crate::write::other_user;
use crate::{ListOptions, Result};

#[derive(Default, Serialize, Deserialize)]
pub struct Briefing {
    /// There are none for word count.
    flags: Vec<String>,
    /// The ids of each filter, with pairs end to end.
    filters: BTreeMap<String, Vec<String>>,
    pub task_memory: u64,
    pub compress_spills: bool,
    pub settled: Settled,
}

/// What the driver hears of a range of users.
#[derive(Serialize, Deserialize)]
pub struct Survey {
    /// How many of each filter's ids or pairs it knows.
    pub matched: Vec<usize>,
    pub suspects: Vec<String>,
    /// An id that is no plain integer.
    pub other_id: Option<Vec<u8>>,
}

impl Briefing {
    pub fn of_word_count(running: &Running, sizes: Sizes) -> Self {
        let task_memory = running.memory.budget.map_or(sizes.task_memory, |bytes| bytes as u64);
        Self { task_memory, compress_spills: running.memory.compress_spills, ..Self::default() }
    }

    pub fn of(job: &mut Job, sizes: Sizes) -> Self {
        let ids = |name: &str| {
            let ids = match slot(job, name)? {
                Slot::Ids(list) => {
                    list.as_ref()?.iter().map(|id| String::from_utf8_lossy(id).into()).collect()
                }
                Slot::Pairs(list) => list.as_ref()?.0.concat(),
            };
            Some((name.to_owned(), ids))
        };
        let filters = FILTERS.into_iter().filter_map(ids).collect();
        Self {
            flags: job.portable_flags.clone(),
            filters,
            ..Self::of_word_count(&job.running, sizes)
        }
    }

    pub fn to_text(&self) -> Result<String> {
        Ok(serde_json::to_string(self).map_err(itemcf_engine::Error::job)?)
    }

    /// The job again, on a task's side. Word count has none.
    pub fn into_options(self) -> Result<Option<Options>> {
        if self.flags.is_empty() {
            return Ok(None);
        }
        let arguments = ["itemcf".into()].into_iter().chain(self.flags.into_iter().map(Into::into));
        let Action::Recommender(mut job) = args::parse(arguments.collect())? else {
            return Err(damaged().into());
        };
        for (name, ids) in self.filters {
            match slot(&mut job, &name).ok_or_else(damaged)? {
                Slot::Ids(list) => *list = Some(ids.into_iter().collect()),
                Slot::Pairs(list) => *list = Some(PairList(ids.as_chunks().0.to_vec())),
            }
        }
        Ok(Some(Options { job: *job, settled: self.settled }))
    }
}

/// A job as its tasks see it.
pub struct Options {
    pub job: Job,
    settled: Settled,
}

impl Setup for Options {
    fn histories(&self) -> HistoryOptions {
        self.settled.options()
    }

    fn model(&self) -> itemcf_engine::Result<(ModelOptions, ScoringRule)> {
        let (recommender, has_faded) =
            (&self.job.recommender, self.job.reading.half_life.is_some());
        Ok((recommender.options_if(has_faded)?, recommender.rule_if(has_faded)))
    }

    fn lists(&self, items: &ItemIndex, users: &UserVectors) -> itemcf_engine::Result<ListOptions> {
        let Content::Recommendations(options) = &self.job.results[0].content else {
            return Err(damaged());
        };
        Ok(ListOptions { filter: self.job.filters.resolve_in(items, users)?.0, ..options.clone() })
    }

    fn describe(&self, items: &ItemIndex, users: &UserVectors) -> itemcf_engine::Result<String> {
        let matched = self
            .job
            .filters
            .resolve_in(items, users)?
            .1
            .iter()
            .map(|found| found.matched)
            .collect();
        let survey =
            Survey { matched, suspects: suspect_users(users)?, other_id: other_user(users)? };
        serde_json::to_string(&survey).map_err(itemcf_engine::Error::job)
    }
}
