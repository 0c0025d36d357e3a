//! The driver's side of a job: it orders the rounds, and keeps only what it must know of each item.

use std::sync::{Arc, Mutex, PoisonError};

use arrow_array::RecordBatch;
use itemcf_engine::Stage;
use itemcf_engine::archive::{Writer, damaged};
use itemcf_engine::cluster::{Cluster, Driver, Inbox, Sent};
use itemcf_stages::chain::STAGES;
use itemcf_stages::cluster::{Histories, Neighbors, for_each_list, send_items};
use itemcf_stages::{ItemIndex, ModelOptions, UserVectors};

use super::Sizes;
use super::briefing::{Briefing, Survey};
use crate::cli::job::{Claim, Content, Done, Job};
use crate::read::{self, Listing};
use crate::write::{Lists, Supply, other_id};
use crate::{Engine, Error, Filter, RankedLists, Ratings, Result};

/// The driver's engine, the cluster, and how the work is cut up.
type Place<'p> = (&'p Engine, &'p dyn Cluster, Sizes);

/// A result that stays on the cluster. [`Task::rows`](super::Task::rows) makes a table of each part.
pub struct Frame {
    /// The mail that holds it.
    pub sent: Sent,
    /// What those tasks must know.
    pub description: Vec<u8>,
    /// A batch with its columns, and no rows.
    pub columns: RecordBatch,
}

pub fn unsupported() -> Error {
    Error::Options("a cluster runs the main job, similar, train and wordcount".into())
}

pub fn check(job: &Job) -> Result<()> {
    let refused = match &job.results[..] {
        _ if job.reading.as_mahout.is_some() || job.model.is_some() => return Err(unsupported()),
        _ if job.keep_stages.is_some() => "--keep-stages does not run on a cluster",
        [wanted] if wanted.content.is_explained() => {
            "--explain does not run on a cluster; train a model there, and pass it to itemcf recommend --explain"
        }
        [_] => return Ok(()),
        _ => return Err(unsupported()),
    };
    Err(Error::Options(refused.into()))
}

/// Stages 1 and 2 have run.
struct Read<'r> {
    job: &'r Job,
    driver: &'r Driver<'r>,
    histories: Histories<'r>,
    /// The items and the summary, with no user.
    ratings: Ratings,
    filter: Filter,
    options: ModelOptions,
    other_ids: [Option<Vec<u8>>; 2],
}

fn read<T>(
    job: &mut Job,
    (engine, cluster, sizes): Place,
    inputs: Option<&Listing>,
    then: impl FnOnce(&Read) -> Result<T>,
) -> Result<(T, Done)> {
    let briefing = Mutex::new(Briefing::of(job, sizes));
    let briefing = || briefing.lock().unwrap_or_else(PoisonError::into_inner);
    let driver = Driver { engine, cluster, preamble: Mutex::new(briefing().to_text()?) };
    let (census, account) = read::cluster::read(&driver, inputs, &job.reading, |settled| {
        briefing().settled = settled;
        briefing().to_text().map(|text| driver.set_preamble(text))
    })?;
    let fills =
        matches!(&job.results[0].content, Content::Recommendations(lists) if lists.fill_popular);
    let histories = census.merge(briefing().task_memory, sizes.groups, fills)?;

    let (items, nobody) =
        (Arc::clone(&histories.items), UserVectors::none(histories.items.count()));
    let mut summary = account.summary(
        engine,
        &items,
        (histories.users(), histories.ratings, histories.repeats),
    )?;
    let ((filter, mut matches), mut other_user) = (job.filters.resolve_in(&items, &nobody)?, None);
    for text in &histories.descriptions {
        let survey: Survey = serde_json::from_str(text).map_err(|_| damaged())?;
        let of_users = matches
            .iter_mut()
            .zip(survey.matched)
            .filter(|(all, _)| !all.filter.ends_with("items"));
        of_users.for_each(|(all, matched)| all.matched += matched);
        summary.suspect_users.extend(survey.suspects);
        other_user = other_user.or(survey.other_id);
    }
    let (matches, other_ids) =
        (job.check_matches(matches, &summary)?, [other_user, other_id(items.ids())]);
    let ratings = Ratings::new(items, nobody, summary).meant_as(&job.reading);
    let options = job.recommender.options_if(job.reading.half_life.is_some())?;
    let read = Read { job, driver: &driver, histories, ratings, filter, options, other_ids };
    let result = then(&read)?;
    engine.merge_reports();
    Ok((result, Done { read: read.ratings.summary, matches, notes: Vec::new(), written: None }))
}

impl Read<'_> {
    fn train(&self) -> Result<Neighbors<'_>> {
        Ok(self.histories.train(&self.options, self.job.reading.half_life.is_some())?)
    }
}

/// Runs the job, and streams its result through the driver into what was claimed.
pub fn write(
    job: &mut Job,
    place: Place,
    inputs: Option<&Listing>,
    claims: &mut [Claim],
) -> Result<Done> {
    let (engine, _, sizes) = place;
    let (written, done) = read(job, place, inputs, |read| {
        let Read { job, histories, filter, options, .. } = read;
        job.check_claims(&read.ratings, filter, claims)?;
        let content = &job.results[0].content;
        if let (Content::Recommendations(lists), [Claim::Lists(output)]) = (content, &mut *claims) {
            output.check_ids(|| Ok(read.other_ids.clone()))?;
            let found = read.train()?.recommend(options.neighbors, sizes.tiles)?;
            let mail = |stage: &Stage, range| read.driver.fetch(stage, found.sent, Some(range));
            let (lists, items, users) =
                (Lists::Recommendations(lists), &*histories.items, histories.users());
            let supply = Mailed {
                lists,
                items,
                users,
                other_ids: read.other_ids.clone(),
                ranges: found.ranges,
                mail: Mail::Fetched(&mail),
            };
            return output.write_from(engine, &supply).map(Some);
        }
        let (similarities, mut ratings) = (read.train()?.fetch()?, read.ratings.clone());
        if let Content::Model { .. } = content {
            ratings.users = histories.fetch()?.into();
        }
        job.write_results(
            engine,
            &job.recommender.model(ratings, similarities, options),
            filter,
            claims,
        )
    })?;
    Ok(Done { written, ..done })
}

/// Runs the job, and leaves its result on the cluster.
pub fn frame(job: &mut Job, place: Place, inputs: Option<&Listing>) -> Result<(Frame, Done)> {
    let (engine, _, sizes) = place;
    read(job, place, inputs, |read| {
        let Read { job, driver, histories, filter, options, .. } = read;
        job.size_guard().check_for_model(read.ratings.summary(), None)?;
        let (neighbors, items, [user, item]) =
            (read.train()?, &*histories.items, read.other_ids.clone());
        let (lists, other_ids, sent, description) = match &job.results[0].content {
            Content::Recommendations(lists) => {
                let sent = neighbors.recommend(options.neighbors, sizes.tiles)?.sent;
                let describe =
                    |out: &mut Writer| send_items(items, out).and_then(|()| out.put(&user));
                (
                    Lists::Recommendations(lists),
                    [user.clone(), item],
                    sent,
                    driver.describe(&describe)?,
                )
            }
            Content::Neighbors(which) => {
                let description = driver.describe(&|out| neighbors.describe(out))?;
                (
                    Lists::Neighbors(*which, filter),
                    [item.clone(), item],
                    neighbors.sent,
                    description,
                )
            }
            _ => return Err(unsupported()),
        };
        let nothing = Mailed {
            lists,
            items,
            users: 0,
            other_ids,
            ranges: 1,
            mail: Mail::Held(&Inbox::default()),
        };
        Ok(Frame { sent, description, columns: nothing.to_arrow(engine)?.remove(0) })
    })
}

/// Users' lists that tasks have sent.
pub struct Mailed<'m> {
    pub lists: Lists<'m>,
    pub items: &'m ItemIndex,
    pub users: u32,
    pub other_ids: [Option<Vec<u8>>; 2],
    pub ranges: u32,
    pub mail: Mail<'m>,
}

pub enum Mail<'m> {
    Held(&'m Inbox),
    /// For one range after another.
    Fetched(&'m dyn Fn(&Stage, u32) -> itemcf_engine::Result<Inbox>),
}

impl Supply for Mailed<'_> {
    fn lists(&self) -> Lists<'_> {
        self.lists
    }

    fn owner_count(&self) -> u64 {
        self.users.into()
    }

    fn other_ids(&self) -> Result<[Option<Vec<u8>>; 2]> {
        Ok(self.other_ids.clone())
    }

    fn run<T: Send>(
        &self,
        engine: &Engine,
        encode: impl Fn(RankedLists) -> T + Sync,
        mut deliver: impl FnMut(T) -> Result<()> + Send,
    ) -> Result<Vec<String>> {
        let stage = engine.stage(STAGES[7]);
        let mut pass_on =
            |inbox: &Inbox| for_each_list(inbox, self.items, |lists| Ok(deliver(encode(lists))?));
        for range in 0..self.ranges {
            match self.mail {
                Mail::Held(inbox) => pass_on(inbox)?,
                Mail::Fetched(fetch) => pass_on(&fetch(&stage, range)?)?,
            }
        }
        Ok(Vec::new())
    }
}
