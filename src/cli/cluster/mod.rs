//! The commands and calls on a cluster, such as Spark: the driver's side, and the tasks'.

mod briefing;
mod driver;
mod task;

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Mutex;

pub use driver::Frame;
use itemcf_engine::cluster::{Cluster, Driver};
pub use task::{Parcels, Task};

use super::args::{self, Action};
use super::calls::{self, Keywords, Warned};
use super::general::Work;
use super::job::Job;
use crate::Result;
use crate::engine::Cancel;
use crate::formats::{FRAME_NAME, Listing};

/// How the work is cut up. None of it changes a result.
#[derive(Clone, Copy, Debug)]
pub struct Sizes {
    /// The bytes that a task may use, unless the job has a `--memory`.
    pub task_memory: u64,
    /// The groups of items in stage 5, if not the planner's choice.
    pub groups: Option<u32>,
    /// The tiles of candidates in stage 7, likewise.
    pub tiles: Option<u32>,
}

/// Runs a command line, the program's name first, and gives the exit status.
pub fn main(arguments: Vec<OsString>, cluster: &dyn Cluster, sizes: Sizes) -> u8 {
    super::exit_status(args::parse(arguments).and_then(|action| match action {
        Action::Recommender(job) => driver::check(&job).and_then(|()| {
            job.run_with(Cancel::default(), |job, engine, inputs, claims| {
                driver::write(job, (engine, cluster, sizes), Some(inputs), claims)
            })
        }),
        Action::General(job) if matches!(job.work, Work::WordCount) => {
            job.run_with(Cancel::default(), |job, engine, inputs, outlet| {
                let preamble =
                    Mutex::new(briefing::Briefing::of_word_count(&job.running, sizes).to_text()?);
                let driver = Driver { engine, cluster, preamble };
                Ok(itemcf_text::cluster::run(&driver, inputs, outlet, &job.settings)?)
            })
        }
        _ => Err(driver::unsupported()),
    }))
}

/// `recommend` or `similar`, on files or else on the cluster's table. The result stays there.
pub fn lists(
    call: &str,
    paths: Option<Vec<PathBuf>>,
    keywords: Keywords,
    cluster: &dyn Cluster,
    sizes: Sizes,
) -> Warned<Frame> {
    let mut job = job_of(call, paths.as_deref(), keywords)?;
    let inputs = paths.map(|paths| Listing::new(&paths)).transpose()?;
    let engine = calls::engine(&job, Cancel::default())?;
    let (frame, done) = driver::frame(&mut job, (&engine, cluster, sizes), inputs.as_ref())?;
    Ok((frame, calls::warnings(&job, &engine, &done.read, done.matches)))
}

/// `train`, which writes the model at the keyword `output`.
pub fn train(
    paths: Option<Vec<PathBuf>>,
    keywords: Keywords,
    cluster: &dyn Cluster,
    sizes: Sizes,
) -> Warned<()> {
    let mut job = job_of("train", paths.as_deref(), keywords)?;
    let listed = paths.map(|_| job.list_inputs()).transpose()?;
    let mut claims = job.claim_results(&listed.clone().unwrap_or_default())?;
    let engine = calls::engine(&job, Cancel::default())?;
    let done = driver::write(&mut job, (&engine, cluster, sizes), listed.as_ref(), &mut claims)?;
    claims.into_iter().try_for_each(|claim| claim.commit(&Default::default()))?;
    Ok(((), calls::warnings(&job, &engine, &done.read, done.matches)))
}

/// With no paths, the cluster's table is the input.
fn job_of(call: &str, paths: Option<&[PathBuf]>, keywords: Keywords) -> Result<Job> {
    let job = keywords.for_cluster(call, paths.unwrap_or(&[FRAME_NAME.into()]))?;
    driver::check(&job).map(|()| job)
}
