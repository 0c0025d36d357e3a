//! The flags, and how they become one checked job.

mod accuracy;
mod commands;
mod config;
mod files;
mod general;
mod given;
mod hadoop;
#[cfg(feature = "parquet")]
pub mod keywords;
mod lists;
mod mahout;
mod model;
mod reading;
mod running;
#[cfg(feature = "serve")]
mod serve;

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use given::Given;
use running::RunArgs;

use super::evaluate::EvaluateJob;
use super::general::{GeneralJob, Work};
use super::job::Job;
use super::tune::TuneJob;
use crate::Result;

/// A checked command line.
pub enum Action {
    Recommender(Box<Job>),
    Evaluate(Box<EvaluateJob>),
    Tune(Box<TuneJob>),
    General(Box<GeneralJob>),
    IndexLzo {
        inputs: Vec<PathBuf>,
        quiet: bool,
    },
    Cat(Vec<PathBuf>),
    Completions(clap_complete::Shell),
    Man(PathBuf),
    #[cfg(feature = "serve")]
    Serve(Box<crate::serve::Options>),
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
    main: commands::MainArgs,
}

#[derive(Subcommand)]
enum Command {
    /// Write each item's most similar items
    Similar(Box<commands::SimilarArgs>),
    /// Save the neighbours and the histories as a model file
    Train(Box<commands::TrainArgs>),
    /// Lists from a model: for a user, a basket, the histories in a file, or everyone
    Recommend(Box<commands::RecommendArgs>),
    /// Answer HTTP requests from a model, and pick up new ones at the same path
    #[cfg(feature = "serve")]
    Serve(Box<serve::ServeArgs>),
    /// Measure accuracy on held-out rows, beside that of listing popular items
    Evaluate(Box<accuracy::EvaluateArgs>),
    /// Search for the measure and the settings that suit the input
    Tune(Box<accuracy::TuneArgs>),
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
    /// Print a script that completes commands and options in a shell
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
    /// Write the man pages: itemcf.1, and one for each command
    Man {
        /// A folder, such as ~/.local/share/man/man1
        #[arg(value_name = "DIR")]
        folder: PathBuf,
    },
}

/// Every command and option, with its help.
pub fn definition() -> clap::Command {
    Cli::command()
}

/// Exits by itself on `--help`, and on what clap refuses.
pub fn parse(mut arguments: Vec<OsString>) -> Result<Action> {
    // Before anything can quote an argument in a message.
    for argument in &arguments {
        crate::formats::store::refuse_credentials(&argument.to_string_lossy())?;
    }
    hadoop::respell(&mut arguments);
    mahout::respell(&mut arguments);
    let mut command = definition();
    let mut matches =
        command.try_get_matches_from_mut(&arguments).unwrap_or_else(|error| error.exit());
    let settings = config::settings(&Given::new(&command, &matches))?;
    if !settings.is_empty() {
        matches = command.clone().get_matches_from([arguments, settings].concat());
    }
    let cli = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    let given = Given::new(&command, &matches);
    let general = |job: Result<GeneralJob>| job.map(|job| Action::General(Box::new(job)));
    let job = match cli.command {
        None => cli.main.into_job()?,
        Some(Command::Similar(args)) => args.into_job(&given)?,
        Some(Command::Train(args)) => args.into_job()?,
        Some(Command::Recommend(args)) => args.into_job(&given)?,
        Some(Command::Evaluate(args)) => return Ok(Action::Evaluate(args.into_job()?.into())),
        Some(Command::Tune(args)) => return Ok(Action::Tune(args.into_job(&given)?.into())),
        Some(Command::Recommenditembased(args)) => args.into_job()?,
        Some(Command::Itemsimilarity(args)) => args.into_job()?,
        Some(Command::Wordcount(args)) => return general(args.into_job(Work::WordCount)),
        Some(Command::Count(args)) => return general(args.into_job()),
        Some(Command::Convert(args)) => return general(args.into_job()),
        Some(Command::LzoIndex { inputs, quiet }) => return Ok(Action::IndexLzo { inputs, quiet }),
        #[cfg(feature = "serve")]
        Some(Command::Serve(args)) => return Ok(Action::Serve(Box::new(args.into_options()?))),
        Some(Command::Cat { paths }) => return Ok(Action::Cat(paths)),
        Some(Command::Completions { shell }) => return Ok(Action::Completions(shell)),
        Some(Command::Man { folder }) => return Ok(Action::Man(folder)),
    };
    job.check_settings(&job.recommender)?;
    Ok(Action::Recommender(Box::new(Job { portable_flags: given.portable_flags(), ..job })))
}
