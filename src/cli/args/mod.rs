//! The flags, and how they become one checked job.

mod config;
mod files;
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

use crate::job::{Job, Lists};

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
}

#[derive(Args)]
#[command(next_help_heading = "Running (none of these changes a result)")]
struct RunArgs {
    /// Worker threads [default: one per core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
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
pub fn parse(mut arguments: Vec<OsString>) -> Result<Job> {
    mahout::respell(&mut arguments);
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
    };
    job.reading.check()?;
    job.recommender.check()?;
    Ok(job)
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
        Ok(self.running.apply(self.reading.apply(job)?))
    }
}

impl RunArgs {
    fn apply(self, job: Job) -> Job {
        let Self { threads, quiet, verbose, summary } = self;
        Job {
            threads: threads.and_then(|n| NonZeroUsize::new(n.into())),
            quiet,
            verbose,
            summary,
            ..job
        }
    }
}
