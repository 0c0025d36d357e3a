//! The flags, and how they become one checked job.

mod config;
mod files;
mod general;
mod hadoop;
mod lists;
mod mahout;
mod model;
mod reading;

use std::ffi::OsString;
use std::num::{NonZeroU32, NonZeroUsize};
use std::path::PathBuf;

use clap::{Args, CommandFactory, Parser, Subcommand};
use itemcf::write::Format;
use itemcf::{Error, NeighborLists, NeighborsOf, Result};

use crate::general::{GeneralJob, Work};
use crate::job::{Job, Lists};
use crate::running::Running;

const RUNNING: &str = "Running (none of these changes a result)";

/// A checked command line.
pub enum Action {
    Recommender(Box<Job>),
    General(Box<GeneralJob>),
    IndexLzo { inputs: Vec<PathBuf>, quiet: bool },
    Cat(Vec<PathBuf>),
}

/// Turns a log of who rated, bought or viewed what into a ranked list for every user.
#[derive(Parser)]
#[command(
    name = "itemcf",
    version,
    args_conflicts_with_subcommands = true,
    arg_required_else_help = true
)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    common: CommonArgs,
    #[command(flatten)]
    lists: lists::ListArgs,
}

#[derive(Subcommand)]
enum Command {
    /// Write each item's most similar items
    Similar(Box<CommonArgs>),
    /// Mahout's recommender, with its flags, defaults and formats
    Recommenditembased(mahout::RecommenderArgs),
    /// Mahout's item similarity job, with its flags, defaults and formats
    Itemsimilarity(mahout::SimilarityArgs),
    /// Count the words of text, into sorted word<TAB>count parts
    Wordcount(general::GeneralArgs),
    /// Count the rows for each value of a table's column
    Count(general::CountArgs),
    /// Copy records between codecs, and between text and SequenceFile
    Convert(general::ConvertArgs),
    /// Index .lzo files, so that they can be split between tasks
    LzoIndex {
        /// Files, folders or patterns
        #[arg(value_name = "IN", required = true)]
        inputs: Vec<PathBuf>,
        /// Print nothing but errors
        #[arg(short, long)]
        quiet: bool,
    },
    /// Print as text anything that itemcf reads or writes
    Cat {
        /// Files, folders, patterns or kept stages
        #[arg(value_name = "PATH", required = true)]
        paths: Vec<PathBuf>,
    },
}

#[derive(Args)]
struct CommonArgs {
    #[command(flatten)]
    files: files::FileArgs,
    #[command(flatten)]
    reading: reading::ReadArgs,
    #[command(flatten)]
    model: model::ModelArgs,
    /// The longest list
    #[arg(short = 'n', long, value_name = "N", default_value = "10", help_heading = "Lists")]
    top: NonZeroU32,
    #[command(flatten)]
    running: RunArgs,
    /// Keep each stage's output in this folder, and resume from it where nothing has changed
    #[arg(long, value_name = "DIR", help_heading = RUNNING)]
    keep_stages: Option<PathBuf>,
}

#[derive(Args)]
#[command(next_help_heading = RUNNING)]
struct RunArgs {
    /// Worker threads [default: one per core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
    /// The most memory to use, such as 512M or 2G [default: 60% of the container's or machine's]
    #[arg(long, value_name = "SIZE", value_parser = |size: &str| parse_size::Config::new().with_binary().parse_size(size))]
    memory: Option<u64>,
    /// Where what does not fit goes [default: the system's temporary folder]
    #[arg(id = "spill_dir", long = "temp-dir", value_name = "DIR")]
    spill_dir: Option<PathBuf>,
    /// Compress what goes there, which trades time for disk
    #[arg(long)]
    compress_spills: bool,
    /// Print nothing but warnings and errors
    #[arg(short, long, conflicts_with = "verbose")]
    quiet: bool,
    /// Print each stage's counters too
    #[arg(short, long)]
    verbose: bool,
    /// Write the summary as JSON to this file, or - for standard output
    #[arg(long, value_name = "FILE")]
    summary: Option<PathBuf>,
}

/// Exits by itself on `--help`, and on what clap refuses.
pub fn parse(mut arguments: Vec<OsString>) -> Result<Action> {
    hadoop::respell(&mut arguments);
    mahout::respell(&mut arguments);
    let general = |job: Result<GeneralJob>| job.map(|job| Action::General(Box::new(job)));
    config::add_settings(Cli::command(), &mut arguments)?;
    let cli = Cli::parse_from(arguments);
    let job = match cli.command {
        None => {
            let top = cli.common.top.get() as usize;
            let job = cli
                .common
                .into_job(Lists::Recommendations { top, keep_seen: cli.lists.keep_seen })?;
            cli.lists.apply(job)?
        }
        Some(Command::Similar(args)) => similar(*args)?,
        Some(Command::Recommenditembased(args)) => args.into_job()?,
        Some(Command::Itemsimilarity(args)) => args.into_job()?,
        Some(Command::Wordcount(args)) => return general(args.into_job(Work::WordCount)),
        Some(Command::Count(args)) => return general(args.into_job()),
        Some(Command::Convert(args)) => return general(args.into_job()),
        Some(Command::LzoIndex { inputs, quiet }) => return Ok(Action::IndexLzo { inputs, quiet }),
        Some(Command::Cat { paths }) => return Ok(Action::Cat(paths)),
    };
    job.reading.check()?;
    job.recommender.check()?;
    Ok(Action::Recommender(Box::new(job)))
}

fn similar(args: CommonArgs) -> Result<Job> {
    if args.files.format == Some(Format::Sequencefile) {
        return Err(Error::Options(
            "the sequencefile format holds users' lists, not neighbours".into(),
        ));
    }
    let (top, k) = (args.top.get() as usize, args.model.neighbors.unwrap_or(args.top));
    let job = args.into_job(Lists::Neighbors(NeighborLists::Best(top)))?;
    Ok(Job {
        recommender: job.recommender.neighbors(k.get() as usize).neighbors_of(NeighborsOf::History),
        ..job
    })
}

impl CommonArgs {
    fn into_job(self, lists: Lists) -> Result<Job> {
        let job = Job { recommender: self.model.recommender()?, ..self.files.into_job(lists)? };
        self.reading.apply(Job {
            running: self.running.into_running(),
            keep_stages: self.keep_stages,
            ..job
        })
    }
}

impl RunArgs {
    fn into_running(self) -> Running {
        let Self { threads, quiet, verbose, summary, .. } = self;
        let threads = threads.and_then(|threads| NonZeroUsize::new(threads.into()));
        let mut running = Running { threads, quiet, verbose, summary, ..Running::default() };
        running.memory.budget = self.memory.map(|bytes| bytes.try_into().unwrap_or(usize::MAX));
        running.memory.temp_dir = self.spill_dir;
        running.memory.compress_spills = self.compress_spills;
        running
    }
}
