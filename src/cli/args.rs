//! The flags, and how they become one checked job.

use std::num::{NonZeroU32, NonZeroUsize};
use std::path::PathBuf;
use std::sync::Arc;

use clap::{Args, Parser, Subcommand, ValueEnum};
use itemcf::read::ReadOptions;
use itemcf::similarity::{self, Similarity};
use itemcf::write::{Format, OutputOptions};
use itemcf::{Error, Filter, ListOptions, NeighborsOf, Recommender, Result, Scoring};

use crate::job::{Job, Lists};

/// Turns a log of who rated, bought or viewed what into a ranked list for every user.
#[derive(Parser)]
#[command(version, args_conflicts_with_subcommands = true, arg_required_else_help = true)]
pub struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    main: MainArgs,
}

#[derive(Subcommand)]
enum Command {
    /// Write each item's most similar items
    Similar(CommonArgs),
}

#[derive(Args)]
struct MainArgs {
    #[command(flatten)]
    common: CommonArgs,
    /// Which item keeps the neighbours [default: the measure decides]
    #[arg(long, value_name = "SIDE", help_heading = "Model")]
    neighbors_of: Option<Side>,
    /// How rating x similarity adds up to a score
    #[arg(long, default_value = "sum", help_heading = "Lists")]
    scoring: ScoringName,
}

#[derive(Args)]
struct CommonArgs {
    #[command(flatten)]
    files: FileArgs,
    /// Count every row as rated 1, and do not read ratings
    #[arg(long, help_heading = "Reading")]
    boolean: bool,
    #[command(flatten)]
    model: ModelArgs,
    /// The longest list
    #[arg(short = 'n', long, value_name = "N", default_value = "10", help_heading = "Lists")]
    top: NonZeroU32,
    #[command(flatten)]
    running: RunArgs,
}

#[derive(Args)]
#[command(next_help_heading = "Files")]
pub struct FileArgs {
    /// Ratings: a file, a folder, a glob pattern, or - for standard input. Can be repeated
    #[arg(short, long, value_name = "PATH")]
    pub input: Vec<PathBuf>,
    /// A folder, a file ending in .txt or .csv, or - for standard output
    #[arg(short, long, value_name = "PATH")]
    pub output: Option<PathBuf>,
    /// The result's format [default: by the output's ending, else mahout]
    #[arg(long)]
    format: Option<Format>,
    /// Replace an existing file
    #[arg(long)]
    overwrite: bool,
    /// Replace a result even though the same input has under half its rows now
    #[arg(long)]
    pub allow_shrink: bool,
    /// Stop if the input has fewer usable rows
    #[arg(long, value_name = "N")]
    pub min_rows: Option<u64>,
}

#[derive(Args)]
#[command(next_help_heading = "Model")]
struct ModelArgs {
    /// How alike two items are
    #[arg(short, long, value_name = "MEASURE", default_value = "balanced", ignore_case = true)]
    similarity: Measure,
    /// Neighbours kept per item [default: 100]
    #[arg(short = 'k', long, value_name = "K")]
    neighbors: Option<NonZeroU32>,
    /// The least similarity that is kept [default: any above 0]
    #[arg(long, value_name = "X", allow_negative_numbers = true)]
    min_similarity: Option<f64>,
    /// Users with fewer items do not count toward similarities
    #[arg(long, value_name = "N", default_value = "1")]
    min_user_items: u32,
    /// Items with fewer users have no similarities
    #[arg(long, value_name = "N", default_value = "1")]
    min_item_users: u32,
    /// A longer history lends a sample of this size to the similarities; 0 for no cap
    #[arg(long, value_name = "N", default_value = "10000")]
    max_user_items: u32,
    /// Chooses the samples
    #[arg(long, value_name = "N", default_value = "0")]
    seed: u64,
    /// For balanced: how many users a pair needs to be trusted [default: 20]
    #[arg(long, value_name = "X", allow_negative_numbers = true)]
    shrink: Option<f64>,
    /// For balanced: how much less a long history counts [default: 0.5]
    #[arg(long, value_name = "X", allow_negative_numbers = true)]
    user_exponent: Option<f64>,
}

#[derive(Args)]
#[command(next_help_heading = "Running (none of these changes a result)")]
pub struct RunArgs {
    /// Worker threads [default: one per core]
    #[arg(long, value_name = "N")]
    pub threads: Option<NonZeroUsize>,
    /// Print nothing but warnings and errors
    #[arg(short, long, conflicts_with = "verbose")]
    pub quiet: bool,
    /// Print each stage's counters too
    #[arg(short, long)]
    pub verbose: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Measure {
    Balanced,
    Cooccurrence,
    Loglikelihood,
    #[value(alias = "jaccard")]
    Tanimoto,
    Cityblock,
    Cosine,
    Pearson,
    Euclidean,
}

#[derive(Clone, Copy, ValueEnum)]
enum Side {
    History,
    Candidate,
}

#[derive(Clone, Copy, ValueEnum)]
enum ScoringName {
    Sum,
    Average,
}

impl Cli {
    pub fn into_job(self) -> Result<Job> {
        match self.command {
            None => self.main.into_job(),
            Some(Command::Similar(args)) => {
                let top = args.top.get() as usize;
                let k = args.model.neighbors.map_or(top, |k| k.get() as usize);
                let recommender =
                    args.model.recommender()?.neighbors(k).neighbors_of(NeighborsOf::History);
                args.into_job(recommender, Lists::Neighbors(top))
            }
        }
    }
}

impl MainArgs {
    fn into_job(self) -> Result<Job> {
        let mut recommender = self.common.model.recommender()?.scoring(match self.scoring {
            ScoringName::Sum => Scoring::Sum,
            ScoringName::Average => Scoring::Average,
        });
        if let Some(side) = self.neighbors_of {
            recommender = recommender.neighbors_of(match side {
                Side::History => NeighborsOf::History,
                Side::Candidate => NeighborsOf::Candidate,
            });
        }
        let lists = ListOptions {
            top: self.common.top.get() as usize,
            keep_seen: false,
            filter: Filter::default(),
        };
        self.common.into_job(recommender, Lists::Recommendations(lists))
    }
}

impl CommonArgs {
    fn into_job(self, recommender: Recommender, lists: Lists) -> Result<Job> {
        recommender.check()?;
        let mut reading = ReadOptions::default();
        reading.boolean = self.boolean;
        let mut writing = OutputOptions::default();
        (writing.format, writing.overwrite) = (self.files.format, self.files.overwrite);
        Ok(Job { files: self.files, reading, recommender, lists, writing, running: self.running })
    }
}

impl ModelArgs {
    fn recommender(&self) -> Result<Recommender> {
        let mut recommender = Recommender::new()
            .shared_similarity(self.measure()?)
            .min_user_items(self.min_user_items)
            .min_item_users(self.min_item_users)
            .max_user_items(self.max_user_items)
            .seed(self.seed);
        if let Some(k) = self.neighbors {
            recommender = recommender.neighbors(k.get() as usize);
        }
        Ok(self.min_similarity.into_iter().fold(recommender, Recommender::min_similarity))
    }

    fn measure(&self) -> Result<Arc<dyn Similarity>> {
        if self.similarity != Measure::Balanced && self.shrink.or(self.user_exponent).is_some() {
            return Err(Error::Options(
                "--shrink and --user-exponent belong to --similarity balanced".into(),
            ));
        }
        Ok(match self.similarity {
            Measure::Balanced => {
                let shrunk =
                    self.shrink.into_iter().fold(Default::default(), similarity::Balanced::shrink);
                Arc::new(
                    self.user_exponent
                        .into_iter()
                        .fold(shrunk, similarity::Balanced::user_exponent),
                )
            }
            Measure::Cooccurrence => Arc::new(similarity::Cooccurrence),
            Measure::Loglikelihood => Arc::new(similarity::LogLikelihood::default()),
            Measure::Tanimoto => Arc::new(similarity::Tanimoto),
            Measure::Cityblock => Arc::new(similarity::CityBlock),
            Measure::Cosine => Arc::new(similarity::Cosine),
            Measure::Pearson => Arc::new(similarity::Pearson),
            Measure::Euclidean => Arc::new(similarity::Euclidean),
        })
    }
}
