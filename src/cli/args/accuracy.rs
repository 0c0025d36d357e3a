//! The flags of `evaluate` and `tune`.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use clap::Args;

use super::files::InputArgs;
use super::given::Given;
use super::lists::{Fill, TopArgs};
use super::model::{MEASURE_OPTIONS, ModelArgs, OfferArgs};
use super::reading::{LEAVING_OUT, ReadArgs};
use super::running::RunArgs;
use crate::cli::evaluate::EvaluateJob;
use crate::cli::job::Job;
use crate::cli::tune::TuneJob;
use crate::evaluate::{Evaluator, Split, Splitting, TestSize};
use crate::tune::{MEASURES, Tuner};
use crate::{Error, Result};

const HOLDING_OUT: &str = "Holding rows out";

/// What both commands take.
#[derive(Args)]
struct SharedArgs {
    #[command(flatten)]
    input: InputArgs,
    /// Replace an existing file
    #[arg(long, help_heading = "Files")]
    overwrite: bool,
    /// Which rows are held out [default: time if there are timestamps, else random]
    #[arg(long, help_heading = HOLDING_OUT)]
    split: Option<Split>,
    /// How much: a share such as 0.2, or a whole number for each user [default: 0.2, in tune 0.1; for last, 1]
    #[arg(long, value_name = "SIZE", help_heading = HOLDING_OUT)]
    test_size: Option<TestSize>,
    /// The least held-out rating that counts as liked [default: any above the neutral one]
    #[arg(long, value_name = "X", allow_negative_numbers = true, help_heading = HOLDING_OUT)]
    min_test_rating: Option<f32>,
    #[command(flatten)]
    reading: ReadArgs,
    #[command(flatten)]
    settings: ModelArgs,
    #[command(flatten)]
    offers: OfferArgs,
    #[command(flatten)]
    top: TopArgs,
    #[command(flatten)]
    running: RunArgs,
}

impl SharedArgs {
    fn splitting(&self) -> Splitting {
        Splitting { split: self.split, size: self.test_size, seed: self.settings.seed }
    }

    /// The part of a job that reads. It also checks every model's settings.
    fn into_job(self) -> Result<Job> {
        let recommenders = self.settings.recommenders()?;
        let job = Job { running: self.running.into_running(), ..self.input.into_job(None)? };
        let job = self.reading.apply(job)?;
        let check = |recommender| job.check_settings(&self.offers.apply(recommender));
        recommenders.into_iter().try_for_each(check)?;
        Ok(job)
    }
}

#[derive(Args)]
#[command(mut_arg("similarity", |arg| arg.help("The measures to compare, parted by commas [default: balanced]")))]
pub struct EvaluateArgs {
    #[command(flatten)]
    shared: SharedArgs,
    /// Test on these ratings, and train on all of the input
    #[arg(long, value_name = "PATH", num_args = 1.., conflicts_with_all = ["split", "test_size"], help_heading = HOLDING_OUT)]
    test: Vec<PathBuf>,
    /// Score another system's lists too, made from the input alone. Can be repeated
    #[arg(long, value_name = "PATH", help_heading = "Lists")]
    lists: Vec<PathBuf>,
    /// Fill the models' short lists up with the items that most users have
    #[arg(long, value_name = "WITH", help_heading = "Lists")]
    fill: Option<Fill>,
    /// Write a page with charts and sample lists
    #[arg(long, value_name = "FILE.html", help_heading = "Files")]
    report: Option<PathBuf>,
}

impl EvaluateArgs {
    pub fn into_job(self) -> Result<EvaluateJob> {
        let Self { shared, test, lists, fill, report } = self;
        let evaluator =
            Evaluator::new().top(shared.top.top.get() as usize).fill_popular(fill.is_some());
        let models =
            shared.settings.recommenders()?.into_iter().map(|model| shared.offers.apply(model));
        let evaluator = models.fold(evaluator, Evaluator::model);
        let (splitting, least_liked, overwrite) =
            (shared.splitting(), shared.min_test_rating, shared.overwrite);
        Ok(EvaluateJob {
            job: shared.into_job()?,
            evaluator,
            test,
            splitting,
            least_liked,
            lists,
            report,
            overwrite,
        })
    }
}

#[derive(Args)]
#[command(mut_arg("similarity", |arg| arg.help("Search only these measures, parted by commas")))]
pub struct TuneArgs {
    #[command(flatten)]
    shared: SharedArgs,
    /// The TOML file to write, for --config [default: standard output]
    #[arg(short, long, value_name = "FILE", help_heading = "Files")]
    output: Option<PathBuf>,
    /// The most trials. The same input then gives the same result [default: 40]
    #[arg(long, value_name = "N", help_heading = "Search")]
    trials: Option<NonZeroUsize>,
    /// About the most time to take, such as 90s, 5m or 1h
    #[arg(long, value_name = "TIME", value_parser = duration, help_heading = "Search")]
    time: Option<Duration>,
}

fn duration(text: &str) -> Result<Duration, String> {
    let parsed = text.parse::<jiff::SignedDuration>().ok().and_then(|time| time.try_into().ok());
    parsed.ok_or_else(|| "give a time such as 90s, 5m or 1h".into())
}

impl TuneArgs {
    pub fn into_job(mut self, given: &Given) -> Result<TuneJob> {
        let SharedArgs { settings, offers, top, .. } = &self.shared;
        let mut tuner = Tuner::new()
            .base(offers.apply(settings.base()))
            .top(top.top.get() as usize)
            .split(self.shared.splitting(), self.shared.min_test_rating);
        if !settings.similarity.is_empty() {
            tuner = tuner.measures(settings.similarity.clone());
        }
        let neighbors = settings.neighbors.map(|k| ("neighbors", f64::from(k.get())));
        tuner = settings
            .numbers()
            .into_iter()
            .chain(neighbors)
            .fold(tuner, |tuner, (name, value)| tuner.fix(name, value));
        tuner = offers.side().into_iter().fold(tuner, Tuner::fix_neighbors_of);
        tuner = self.trials.map(NonZeroUsize::get).into_iter().fold(tuner, Tuner::trials);
        tuner = self.time.into_iter().fold(tuner, Tuner::time);
        let (output, overwrite) = (self.output.unwrap_or("-".into()), self.shared.overwrite);
        if output.as_os_str() == "-" && given.matches.get_one::<PathBuf>("summary") == Some(&output)
        {
            return Err(Error::Options(
                "the settings and the summary cannot both be printed; pass --output".into(),
            ));
        }
        if self.shared.settings.similarity.is_empty() {
            self.shared.settings.similarity = MEASURES.into();
        }
        Ok(TuneJob {
            job: self.shared.into_job()?,
            tuner,
            output,
            overwrite,
            assumed: assumed(given),
        })
    }
}

/// The options that the search ran under and did not choose. Its result holds only with them.
fn assumed(given: &Given) -> serde_json::Map<String, serde_json::Value> {
    let is_assumed = |arg: &&clap::Arg| {
        let (name, heading) =
            (arg.get_long().unwrap_or_default(), arg.get_help_heading().unwrap_or_default());
        let is_chosen = ["similarity", "neighbors", "neighbors-of"]
            .iter()
            .chain(&MEASURE_OPTIONS)
            .any(|&own| own == name);
        (["Reading", LEAVING_OUT, "Model"].contains(&heading) || name == "scoring") && !is_chosen
    };
    let setting = |arg: &clap::Arg| {
        let values = given.matches.get_raw(arg.get_id().as_str()).into_iter().flatten();
        let value = match &Vec::from_iter(values.map(|value| value.to_string_lossy()))[..] {
            _ if !arg.get_action().takes_values() => true.into(),
            [only] => only.clone().into(),
            several => several.into(),
        };
        (arg.get_long().unwrap_or_default().into(), value)
    };
    given.options().filter(is_assumed).map(setting).collect()
}
