//! The commands that fit a model or open one, each put together from groups of flags.

use std::path::PathBuf;

use clap::Args;

use super::files::{FormatArgs, InputArgs, OutputArgs};
use super::given::Given;
use super::lists::{ListArgs, StockArgs, TopArgs};
use super::model::{ModelArgs, OfferArgs, ScoringArgs};
use super::reading::{LEAVING_OUT, ReadArgs};
use super::running::{RUNNING, RunArgs};
use crate::cli::job::{Content, Job};
use crate::{Error, NeighborLists, Query, Result};

/// From files to neighbours.
#[derive(Args)]
pub struct FitArgs {
    #[command(flatten)]
    input: InputArgs,
    #[command(flatten)]
    output: OutputArgs,
    #[command(flatten)]
    reading: ReadArgs,
    #[command(flatten)]
    settings: ModelArgs,
    #[command(flatten)]
    running: RunArgs,
    /// Keep each stage's output in this folder, and resume from it where nothing has changed
    #[arg(long, value_name = "DIR", help_heading = RUNNING)]
    keep_stages: Option<PathBuf>,
}

impl FitArgs {
    fn into_job(self, model: Option<PathBuf>, content: Content, format: FormatArgs) -> Result<Job> {
        let job = self.output.apply(self.input.into_job(model)?, content, format)?;
        let (recommender, running) = (self.settings.recommender()?, self.running.into_running());
        self.reading.apply(Job { recommender, running, keep_stages: self.keep_stages, ..job })
    }
}

#[derive(Args)]
pub struct MainArgs {
    #[command(flatten)]
    fit: FitArgs,
    #[command(flatten)]
    format: FormatArgs,
    #[command(flatten)]
    offers: OfferArgs,
    #[command(flatten)]
    lists: ListArgs,
}

impl MainArgs {
    pub fn into_job(self) -> Result<Job> {
        let job =
            self.fit.into_job(None, Content::Recommendations(self.lists.options()), self.format)?;
        self.lists.apply(Job { recommender: self.offers.apply(job.recommender), ..job })
    }
}

#[derive(Args)]
#[command(mut_arg("output", |arg| arg.help("The model file, such as shop.itemcf")))]
pub struct TrainArgs {
    #[command(flatten)]
    fit: FitArgs,
    #[command(flatten)]
    offers: OfferArgs,
    /// Leave the users out, so that the model answers only for histories that are supplied
    #[arg(long, help_heading = "Model")]
    no_histories: bool,
}

impl TrainArgs {
    pub fn into_job(self) -> Result<Job> {
        let content = Content::Model { keeps_histories: !self.no_histories };
        let job = self.fit.into_job(None, content, FormatArgs::default())?;
        Ok(Job { recommender: self.offers.apply(job.recommender), ..job })
    }
}

#[derive(Args)]
pub struct SimilarArgs {
    /// Take the neighbours from this model instead of an input, and print them unless given --output
    #[arg(long, value_name = "FILE", conflicts_with_all = ["input", "keep_stages"], help_heading = "Files")]
    model: Option<PathBuf>,
    #[command(flatten)]
    fit: FitArgs,
    #[command(flatten)]
    format: FormatArgs,
    #[command(flatten)]
    top: TopArgs,
    /// With --model: only this item's neighbours
    #[arg(
        long,
        value_name = "ID",
        requires = "model",
        allow_hyphen_values = true,
        help_heading = "Lists"
    )]
    item: Option<String>,
    #[command(flatten)]
    stock: StockArgs,
}

impl SimilarArgs {
    pub fn into_job(self, given: &Given) -> Result<Job> {
        if self.model.is_some() {
            given.refuse_under(
                &["Reading", LEAVING_OUT, "Model"],
                "was settled when the model was trained",
            )?;
        } else {
            given.refuse(&["only_items", "exclude_items"], "needs --model")?;
        }
        let (top, has_k) = (self.top.top.get() as usize, self.fit.settings.neighbors.is_some());
        let content = match self.item {
            Some(item) => Content::Answer(Query::similar_to(item).top(top)),
            None => Content::Neighbors(NeighborLists::Best(top)),
        };
        let job = self.fit.into_job(self.model, content, self.format)?;
        let recommender = job.recommender.for_neighbors_alone((!has_k).then_some(top));
        self.stock.apply(Job { recommender, ..job })
    }
}

#[derive(Args)]
#[command(mut_arg("input", |arg| arg.help("Histories to use instead of the model's own")))]
pub struct RecommendArgs {
    /// A model that itemcf train wrote
    #[arg(long, value_name = "FILE", help_heading = "Files")]
    model: Option<PathBuf>,
    #[command(flatten)]
    input: InputArgs,
    #[command(flatten)]
    output: OutputArgs,
    #[command(flatten)]
    format: FormatArgs,
    /// Only this user's list
    #[arg(long, value_name = "ID", allow_hyphen_values = true, help_heading = "Lists")]
    user: Option<String>,
    /// A list for these items, or with --user for that user's and these. Quote an id as in CSV
    #[arg(long, value_name = "A,B,C", allow_hyphen_values = true, help_heading = "Lists")]
    history: Vec<String>,
    #[command(flatten)]
    scoring: ScoringArgs,
    #[command(flatten)]
    lists: ListArgs,
    #[command(flatten)]
    reading: ReadArgs,
    #[command(flatten)]
    running: RunArgs,
}

impl RecommendArgs {
    pub fn into_job(self, given: &Given) -> Result<Job> {
        let model = self
            .model
            .ok_or(Error::Options("--model is required; itemcf train writes one".into()))?;
        if self.input.input.is_empty() {
            given.refuse_under(&["Reading", LEAVING_OUT], "needs --input")?;
        }
        let (options, events) = (self.lists.options(), items_of(&self.history)?);
        let query = match self.user {
            Some(user) => Some(Query::user(user).plus(events)),
            None => (!self.history.is_empty()).then(|| Query::history(events)),
        };
        let content = match query {
            None => Content::Recommendations(options),
            Some(query) => {
                given.refuse(
                    &["only_users", "only_pairs", "exclude_pairs"],
                    "is for many users' lists",
                )?;
                let query = query.top(options.top).keep_seen(options.keep_seen);
                Content::Answer(query.fill_popular(options.fill_popular).explain(options.explain))
            }
        };
        let job = self.output.apply(self.input.into_job(Some(model))?, content, self.format)?;
        let job =
            Job { scoring: self.scoring.scoring(), running: self.running.into_running(), ..job };
        self.lists.apply(self.reading.apply(job)?)
    }
}

fn items_of(lists: &[String]) -> Result<Vec<String>> {
    let text = lists.join("\n");
    let mut reader = csv::ReaderBuilder::new();
    let reader =
        reader.has_headers(false).flexible(true).trim(csv::Trim::All).from_reader(text.as_bytes());
    let rows: Result<Vec<_>, _> = reader.into_records().collect();
    let rows = rows.map_err(|error| Error::Options(format!("--history: {error}")))?;
    Ok(rows.iter().flatten().filter(|id| !id.is_empty()).map(String::from).collect())
}
