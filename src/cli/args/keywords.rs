//! A call's keywords. They become flags, so that they go through the command line's own checks.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{Args, Command};
pub use toml::Value;

use super::accuracy::{EvaluateArgs, TuneArgs};
use super::commands::{MainArgs, SimilarArgs, TrainArgs};
use super::config;
use super::given::Given;
use super::lists::{ListArgs, StockArgs, TopArgs};
use super::model::{ModelArgs, OfferArgs, ScoringArgs};
use super::reading::ReadArgs;
use super::running::RunArgs;
use crate::cli::evaluate::EvaluateJob;
use crate::cli::job::Job;
use crate::cli::tune::TuneJob;
use crate::formats::quoted;
use crate::read::{IdList, Listing, PairList};
use crate::{Error, ListOptions, NeighborLists, Result};

/// Options by their long or short names, with `_` for `-`.
#[derive(Default)]
pub struct Keywords(pub Vec<(String, Keyword)>);

/// What a keyword is given.
pub enum Keyword {
    /// A value, as in a `--config` file.
    Value(Value),
    /// The ids that a filter's file would hold.
    Ids(IdList),
    /// The pairs that a filter's file would hold.
    Pairs(PairList),
}

/// Where a job keeps a filter.
pub(in crate::cli) enum Slot<'j> {
    Ids(&'j mut Option<IdList>),
    Pairs(&'j mut Option<PairList>),
}

pub(in crate::cli) const FILTERS: [&str; 7] = [
    "ignore_users",
    "ignore_items",
    "only_users",
    "only_items",
    "exclude_items",
    "only_pairs",
    "exclude_pairs",
];

pub(in crate::cli) fn slot<'j>(job: &'j mut Job, name: &str) -> Option<Slot<'j>> {
    Some(match name {
        "ignore_users" => Slot::Ids(&mut job.reading.ignore_users),
        "ignore_items" => Slot::Ids(&mut job.reading.ignore_items),
        "only_users" => Slot::Ids(&mut job.filters.only_users),
        "only_items" => Slot::Ids(&mut job.filters.only_items),
        "exclude_items" => Slot::Ids(&mut job.filters.exclude_items),
        "only_pairs" => Slot::Pairs(&mut job.filters.only_pairs),
        "exclude_pairs" => Slot::Pairs(&mut job.filters.exclude_pairs),
        _ => return None,
    })
}

#[derive(Args)]
struct Fit {
    #[command(flatten)]
    reading: ReadArgs,
    #[command(flatten)]
    settings: ModelArgs,
    #[command(flatten)]
    offers: OfferArgs,
    #[command(flatten)]
    running: RunArgs,
    #[arg(long)]
    min_rows: Option<u64>,
    #[arg(long)]
    config: Option<PathBuf>,
}

#[derive(Args)]
struct RecommendAll {
    #[command(flatten)]
    scoring: ScoringArgs,
    #[command(flatten)]
    lists: ListArgs,
    #[command(flatten)]
    running: RunArgs,
}

#[derive(Args)]
struct SimilarAll {
    #[command(flatten)]
    top: TopArgs,
    #[command(flatten)]
    stock: StockArgs,
    #[command(flatten)]
    running: RunArgs,
}

impl Keywords {
    /// The ids on each line of a filter's file, if the keyword is a filter.
    pub fn filter_width(name: &str) -> Option<usize> {
        slot(&mut Job::default(), name).map(|slot| if let Slot::Ids(_) = slot { 1 } else { 2 })
    }

    pub(in crate::cli) fn for_fit(self) -> Result<Job> {
        let args: Fit = self.parse("fit")?;
        let recommender = args.offers.apply(args.settings.recommender()?);
        let (running, min_rows) = (args.running.into_running(), args.min_rows.unwrap_or(0));
        self.finish(args.reading.apply(Job { recommender, running, min_rows, ..Job::default() })?)
    }

    pub(in crate::cli) fn for_recommend_all(self) -> Result<(Job, ListOptions)> {
        let RecommendAll { scoring, lists, running } = self.parse("recommend_all")?;
        let job =
            Job { scoring: scoring.scoring(), running: running.into_running(), ..Job::default() };
        let options = lists.options();
        Ok((self.finish(lists.apply(job)?)?, options))
    }

    pub(in crate::cli) fn for_similar_all(self) -> Result<(Job, NeighborLists)> {
        let SimilarAll { top, stock, running } = self.parse("similar_all")?;
        let job = stock.apply(Job { running: running.into_running(), ..Job::default() })?;
        Ok((self.finish(job)?, NeighborLists::Best(top.top.get() as usize)))
    }

    pub(in crate::cli) fn for_evaluate(self, inputs: &Listing) -> Result<EvaluateJob> {
        let keywords = self.with_input(inputs);
        let evaluate = keywords.parse::<EvaluateArgs>("evaluate")?.into_job()?;
        Ok(EvaluateJob { job: keywords.finish(evaluate.job)?, ..evaluate })
    }

    pub(in crate::cli) fn for_tune(self, inputs: &Listing) -> Result<TuneJob> {
        let keywords = self.with_input(inputs);
        let tune = keywords.parse_with("tune", TuneArgs::into_job)?;
        Ok(TuneJob { job: keywords.finish(tune.job)?, ..tune })
    }

    /// For `recommend`, `similar` or `train` on a cluster. Only a model is written.
    pub(in crate::cli) fn for_cluster(mut self, call: &str, inputs: &[PathBuf]) -> Result<Job> {
        let paths = inputs.iter().map(|path| Value::from(path.display().to_string())).collect();
        self.0.push(("input".into(), Keyword::Value(Value::Array(paths))));
        if call != "train" {
            if self.0.iter().any(|(name, _)| ["output", "o"].contains(&name.as_str())) {
                return Err(Error::Options(format!(
                    "{call}() gives a DataFrame, and takes no output"
                )));
            }
            self.0.push(("output".into(), Keyword::Value("-".into())));
        }
        let portable = |job: Result<Job>, given: &Given| {
            Ok(Job { portable_flags: given.portable_flags(), ..job? })
        };
        let job = match call {
            "train" => {
                self.parse_with("train", |args: TrainArgs, given| portable(args.into_job(), given))
            }
            "similar" => self.parse_with("similar", |args: SimilarArgs, given| {
                portable(args.into_job(given), given)
            }),
            _ => self
                .parse_with("recommend", |args: MainArgs, given| portable(args.into_job(), given)),
        };
        self.finish(job?)
    }

    /// The commands want an input's name, though the call has the input itself.
    fn with_input(mut self, inputs: &Listing) -> Self {
        let name = inputs.sources().first().map_or("the input".into(), ToString::to_string);
        self.0.push(("input".into(), Keyword::Value(name.into())));
        self
    }

    fn parse<A: Args>(&self, call: &'static str) -> Result<A> {
        self.parse_with(call, |args, _| Ok(args))
    }

    fn parse_with<A: Args, T>(
        &self,
        call: &'static str,
        then: impl FnOnce(A, &Given) -> Result<T>,
    ) -> Result<T> {
        let command = Command::new(call).no_binary_name(true).disable_help_flag(true);
        let mut command = A::augment_args(command);
        command.build();
        let mut flags = Vec::new();
        for (name, keyword) in &self.0 {
            flags.extend(as_flags(&command, name, keyword)?.into_iter().map(OsString::from));
        }
        let read =
            |flags: &[OsString]| command.clone().try_get_matches_from(flags).map_err(refusal);
        flags.extend(config::settings(&Given::new(&command, &read(&flags)?))?);
        let matches = read(&flags)?;
        let given = Given::new(&command, &matches);
        given.refuse(&["summary", "verbose"], "is only for the command")?;
        then(A::from_arg_matches(&matches).map_err(refusal)?, &given)
    }

    /// Puts in the filters that were given as ids, and checks the whole.
    fn finish(self, mut job: Job) -> Result<Job> {
        for (name, keyword) in self.0 {
            match (slot(&mut job, &name), keyword) {
                (_, Keyword::Value(_)) => {}
                (Some(Slot::Ids(slot)), Keyword::Ids(ids)) => *slot = Some(ids),
                (Some(Slot::Pairs(slot)), Keyword::Pairs(pairs)) => *slot = Some(pairs),
                _ => return Err(Error::Options(format!("{name} cannot be such a list"))),
            }
        }
        job.check_settings(&job.recommender)?;
        Ok(job)
    }
}

fn as_flags(command: &Command, name: &str, keyword: &Keyword) -> Result<Vec<String>> {
    let (long, options) = (name.replace('_', "-"), || command.get_arguments());
    let by_short = || options().find(|arg| name.chars().eq(arg.get_short()));
    let Some(arg) = options().find(|arg| arg.get_long() == Some(&long)).or_else(by_short) else {
        let known: Vec<_> = options().filter_map(|arg| arg.get_long()).collect();
        return Err(Error::Options(format!(
            "{}() has no keyword {}\n  hint: its options are {}",
            command.get_name(),
            quoted(name),
            known.join(", ").replace('-', "_")
        )));
    };
    let Keyword::Value(value) = keyword else { return Ok(Vec::new()) };
    config::as_flags(arg, arg.get_long().unwrap_or(&long), value).ok_or_else(|| {
        Error::Options(match arg.get_action().takes_values() {
            true => format!("{name} cannot be this {}", value.type_str()),
            false => format!("{name} is either True or False"),
        })
    })
}

/// Clap's first paragraph. The others tell how to use a command.
fn refusal(error: clap::Error) -> Error {
    let text = error.to_string();
    Error::Options(
        text.split("\n\n").next().unwrap_or_default().replacen("error: ", "", 1).trim_end().into(),
    )
}
