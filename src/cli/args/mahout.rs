//! Mahout's two commands, translated into the same job as any other.

use std::ffi::OsString;
use std::num::{NonZeroU32, NonZeroUsize};
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::sync::Arc;

use crate::read::mahout::{id_list, pair_list};
use crate::similarity::{self, Similarity};
use crate::write::{Format, OutputOptions};
use crate::{Error, ListOptions, NeighborLists, Recommender, Result};
use clap::Args;

use super::RunArgs;
use super::hadoop::{self, Properties};
use crate::cli::job::{Content, Job, Wanted};

/// Short names that have one dash and several letters, which clap cannot express.
const SHORT_NAMES: [(&str, &str); 9] = [
    ("-mp", "--minPrefsPerUser"),
    ("-tr", "--threshold"),
    ("-mpiis", "--maxPrefsInItemSimilarity"),
    ("-mppuiis", "--maxPrefsPerUserInItemSimilarity"),
    ("-mppu", "--maxPrefs"),
    ("-mxp", "--maxPrefsPerUser"),
    ("-uif", "--userItemFile"),
    ("-opfsm", "--outputPathForSimilarityMatrix"),
    ("-help", "--help"),
];
const CLASS_PACKAGE: &str = "org.apache.mahout.math.hadoop.similarity.cooccurrence.measures.";
const DEFAULT_SAMPLE: u32 = 500;

/// Rewrites a Mahout command's flags into forms that clap takes.
pub fn respell(arguments: &mut [OsString]) {
    if !arguments
        .get(1)
        .is_some_and(|command| command == "recommenditembased" || command == "itemsimilarity")
    {
        return;
    }
    for argument in &mut arguments[2..] {
        if let Some((_, long)) = SHORT_NAMES.iter().find(|(short, _)| argument == short) {
            *argument = long.into();
        } else if let Some(word) =
            argument.to_str().filter(|word| matches!(word.as_bytes(), [b'-', b'a'..=b'z', _, ..]))
        {
            // Not a letter with its value attached, as clap would take it, but an unknown flag.
            *argument = format!("-{word}").into();
        }
    }
}

#[derive(Args)]
#[command(rename_all = "camelCase")]
struct SharedArgs {
    /// A file or folder of user,item[,rating] lines, with integer ids
    #[arg(short, long, value_name = "PATH")]
    input: Option<PathBuf>,
    /// The folder to write
    #[arg(short, long, value_name = "PATH")]
    output: Option<PathBuf>,
    /// SIMILARITY_ and one of COOCCURRENCE, LOGLIKELIHOOD, TANIMOTO_COEFFICIENT, CITY_BLOCK, COSINE,
    /// PEARSON_CORRELATION, EUCLIDEAN_DISTANCE; or the measure's class name
    #[arg(short, long, value_name = "MEASURE", value_parser = measure)]
    similarity_classname: Arc<dyn Similarity>,
    /// true to ignore ratings
    #[arg(short, long, value_name = "true|false", default_value = "false", num_args = 0..=1, default_missing_value = "")]
    boolean_data: String,
    /// Users with fewer ratings are left out (-mp)
    #[arg(long, value_name = "N", default_value = "1")]
    min_prefs_per_user: u32,
    /// Neighbours kept per item
    #[arg(short, long, value_name = "N", default_value = "100")]
    max_similarities_per_item: NonZeroU32,
    /// The least similarity that is kept (-tr) [default: any above 0]
    #[arg(long, value_name = "X", allow_negative_numbers = true)]
    threshold: Option<f64>,
    /// Chooses the samples
    #[arg(long, value_name = "N", default_value = "0", allow_negative_numbers = true)]
    random_seed: i64,
    /// Where --startPhase and --endPhase keep the stages. Without them nothing is left there
    #[arg(long, value_name = "PATH", default_value = "temp")]
    temp_dir: PathBuf,
    /// The first phase to run: 0 prepares, 1 finds the similarities, and 2 and 3 use them
    #[arg(long, value_name = "N")]
    start_phase: Option<u32>,
    /// The last phase to run
    #[arg(long, value_name = "N")]
    end_phase: Option<u32>,
    /// Replace a result even though the same input has under half its rows now
    #[arg(long = "allow-shrink")]
    allow_shrink: bool,
}

#[derive(Args)]
#[command(rename_all = "camelCase")]
pub struct RecommenderArgs {
    #[command(flatten)]
    shared: SharedArgs,
    /// Ratings sampled per user and per item for the similarities (-mpiis) [default: 500]
    #[arg(long, value_name = "N")]
    max_prefs_in_item_similarity: Option<NonZeroU32>,
    /// Mahout 0.8's limit, which samples users only (-mppuiis)
    #[arg(long, value_name = "N")]
    max_prefs_per_user_in_item_similarity: Option<NonZeroU32>,
    /// A user's strongest ratings that are used for scoring (-mxp)
    #[arg(long, value_name = "N", default_value = "10")]
    max_prefs_per_user: NonZeroUsize,
    /// The longest list
    #[arg(short, long, value_name = "N", default_value = "10")]
    num_recommendations: NonZeroU32,
    /// Write lists only for these users
    #[arg(long, value_name = "FILE")]
    users_file: Option<PathBuf>,
    /// List only these items
    #[arg(long, value_name = "FILE")]
    items_file: Option<PathBuf>,
    /// Never list these user,item pairs
    #[arg(short, long, value_name = "FILE")]
    filter_file: Option<PathBuf>,
    /// List only these user,item pairs (-uif)
    #[arg(long, value_name = "FILE", conflicts_with_all = ["users_file", "items_file"])]
    user_item_file: Option<PathBuf>,
    /// Also write what itemsimilarity would (-opfsm)
    #[arg(long, value_name = "PATH")]
    output_path_for_similarity_matrix: Option<PathBuf>,
    /// Write a SequenceFile
    #[arg(long)]
    sequencefile_output: bool,
    #[command(flatten)]
    properties: Properties,
    #[command(flatten)]
    running: RunArgs,
}

#[derive(Args)]
#[command(rename_all = "camelCase")]
pub struct SimilarityArgs {
    #[command(flatten)]
    shared: SharedArgs,
    /// Ratings sampled per user and per item (-mppu) [default: 500]
    #[arg(long, value_name = "N")]
    max_prefs: Option<NonZeroU32>,
    /// Mahout 0.8's limit, which samples users only
    #[arg(long, value_name = "N")]
    max_prefs_per_user: Option<NonZeroU32>,
    #[command(flatten)]
    properties: Properties,
    #[command(flatten)]
    running: RunArgs,
}

fn measure(name: &str) -> Result<Arc<dyn Similarity>, String> {
    Ok(match (name, name.strip_prefix(CLASS_PACKAGE).unwrap_or_default()) {
        ("SIMILARITY_COOCCURRENCE", _) | (_, "CooccurrenceCountSimilarity") => {
            Arc::new(similarity::Cooccurrence)
        }
        ("SIMILARITY_LOGLIKELIHOOD", _) | (_, "LoglikelihoodSimilarity") => {
            Arc::new(similarity::LogLikelihood::unsigned())
        }
        ("SIMILARITY_TANIMOTO_COEFFICIENT", _) | (_, "TanimotoCoefficientSimilarity") => {
            Arc::new(similarity::Tanimoto)
        }
        ("SIMILARITY_CITY_BLOCK", _) | (_, "CityBlockSimilarity") => {
            Arc::new(similarity::CityBlock)
        }
        ("SIMILARITY_COSINE", _) | (_, "CosineSimilarity") => Arc::new(similarity::Cosine),
        ("SIMILARITY_PEARSON_CORRELATION", _) | (_, "PearsonCorrelationSimilarity") => {
            Arc::new(similarity::Pearson)
        }
        ("SIMILARITY_EUCLIDEAN_DISTANCE", _) | (_, "EuclideanDistanceSimilarity") => {
            Arc::new(similarity::Euclidean)
        }
        _ => {
            return Err(
                "use one of Mahout's seven measures, such as SIMILARITY_COSINE; --help lists them"
                    .into(),
            );
        }
    })
}

/// Mahout 0.13's limit on ratings per user and item, and 0.8's on those per user.
struct Sampling(Option<NonZeroU32>, Option<NonZeroU32>);

impl SharedArgs {
    fn into_job(
        self,
        content: Content,
        sampling: Sampling,
        strongest: Option<NonZeroUsize>,
        (mut properties, running): (Properties, RunArgs),
    ) -> Result<Job> {
        let input = self.input.or(properties.take(hadoop::INPUT).map(PathBuf::from));
        let Some((input, path)) =
            input.zip(self.output.or(properties.take(hadoop::OUTPUT).map(PathBuf::from)))
        else {
            return Err(Error::Options("--input and --output are required".into()));
        };
        let inputs =
            hadoop::paths(input).into_iter().map(hadoop::resolve).collect::<Result<_>>()?;
        let path = hadoop::resolve(path)?;
        let (parts, codec) = (properties.parse(hadoop::REDUCES)?, properties.take_codec()?);
        let options = OutputOptions { is_folder: true, parts, codec, ..OutputOptions::default() };
        let phases = self
            .start_phase
            .or(self.end_phase)
            .map(|_| self.start_phase.unwrap_or(0)..=self.end_phase.unwrap_or(u32::MAX));
        if phases.as_ref().is_some_and(RangeInclusive::is_empty) {
            return Err(Error::Options("--startPhase comes after --endPhase".into()));
        }

        let is_boolean = self.boolean_data.eq_ignore_ascii_case("true");
        if !is_boolean && !self.boolean_data.eq_ignore_ascii_case("false") {
            crate::cli::say(
                "warning: as in Mahout, --booleanData is false unless its value is true",
            );
        }
        let Sampling(per_user_and_item, per_user) = sampling;
        let expected_ratings =
            per_user_and_item.map(NonZeroU32::get).or(per_user.is_none().then_some(DEFAULT_SAMPLE));
        let recommender = Recommender::new()
            .shared_similarity(self.similarity_classname)
            .neighbors(self.max_similarities_per_item.get() as usize)
            .max_user_items(per_user.map_or(0, NonZeroU32::get))
            .seed(self.random_seed.cast_unsigned())
            .as_mahout(expected_ratings, strongest.filter(|_| !is_boolean));
        let mut job = Job {
            inputs,
            allow_shrink: self.allow_shrink,
            recommender: self.threshold.into_iter().fold(recommender, Recommender::min_similarity),
            allows_no_match: true,
            keep_stages: phases.as_ref().map(|_| self.temp_dir),
            phases,
            running: properties.finish(running.into_running())?,
            results: vec![Wanted { content, path, options }],
            ..Job::default()
        };
        (job.reading.boolean, job.reading.as_mahout) = (is_boolean, Some(self.min_prefs_per_user));
        Ok(job)
    }
}

/// Drops each result whose phase is not run.
fn only_results_of_its_phases(mut job: Job, of_results: impl IntoIterator<Item = u32>) -> Job {
    let mut of_results = of_results.into_iter();
    let phases = job.phases.clone().unwrap_or(0..=u32::MAX);
    job.results.retain(|_| of_results.next().is_some_and(|phase| phases.contains(&phase)));
    job
}

impl RecommenderArgs {
    pub fn into_job(self) -> Result<Job> {
        let content =
            Content::Recommendations(ListOptions::top(self.num_recommendations.get() as usize));
        let sampling =
            Sampling(self.max_prefs_in_item_similarity, self.max_prefs_per_user_in_item_similarity);
        let mut job = self.shared.into_job(
            content,
            sampling,
            Some(self.max_prefs_per_user),
            (self.properties, self.running),
        )?;
        let resolve = |path: Option<PathBuf>| path.map(hadoop::resolve).transpose();
        let (content, options) = (Content::Neighbors(NeighborLists::Pairs), job.results[0].options);
        job.results.extend(resolve(self.output_path_for_similarity_matrix)?.map(|path| Wanted {
            content,
            path,
            options,
        }));
        job.results[0].options.format = self.sequencefile_output.then_some(Format::Sequencefile);
        job.filters.only_users =
            job.read_side_file(resolve(self.users_file)?, |path, _| id_list(path))?;
        job.filters.only_items =
            job.read_side_file(resolve(self.items_file)?, |path, _| id_list(path))?;
        job.filters.exclude_pairs =
            job.read_side_file(resolve(self.filter_file)?, |path, _| pair_list(path, false))?;
        job.filters.only_pairs =
            job.read_side_file(resolve(self.user_item_file)?, |path, _| pair_list(path, true))?;
        Ok(only_results_of_its_phases(job, [3, 1]))
    }
}

impl SimilarityArgs {
    pub fn into_job(self) -> Result<Job> {
        let (content, sampling) = (
            Content::Neighbors(NeighborLists::Pairs),
            Sampling(self.max_prefs, self.max_prefs_per_user),
        );
        let job = self.shared.into_job(content, sampling, None, (self.properties, self.running))?;
        Ok(only_results_of_its_phases(job, [2]))
    }
}
