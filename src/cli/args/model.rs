use std::num::NonZeroU32;
use std::sync::Arc;

use crate::similarity::{self, Similarity};
use crate::{Error, NeighborsOf, Recommender, Result, Scoring};
use clap::{Args, ValueEnum};

/// The options that belong to one measure.
pub const MEASURE_OPTIONS: [&str; 2] = ["shrink", "user-exponent"];

#[derive(Args)]
#[command(next_help_heading = "Model")]
pub struct ModelArgs {
    /// How alike two items are
    #[arg(short, long, value_name = "MEASURE", default_value = "balanced", ignore_case = true)]
    similarity: Measure,
    /// Neighbours kept per item [default: 100]
    #[arg(short = 'k', long, value_name = "K")]
    pub neighbors: Option<NonZeroU32>,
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

impl ModelArgs {
    pub fn recommender(&self) -> Result<Recommender> {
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

#[derive(Args)]
pub struct ScoringArgs {
    /// How rating x similarity adds up to a score [default: sum]
    #[arg(long, help_heading = "Lists")]
    scoring: Option<ScoringName>,
}

#[derive(Clone, Copy, ValueEnum)]
enum ScoringName {
    Sum,
    Average,
}

impl ScoringArgs {
    pub fn scoring(&self) -> Option<Scoring> {
        self.scoring.map(|name| match name {
            ScoringName::Sum => Scoring::Sum,
            ScoringName::Average => Scoring::Average,
        })
    }
}

/// How neighbours become users' lists.
#[derive(Args)]
pub struct OfferArgs {
    /// Which item keeps the neighbours [default: the measure decides]
    #[arg(long, value_name = "SIDE", help_heading = "Model")]
    neighbors_of: Option<Side>,
    #[command(flatten)]
    scoring: ScoringArgs,
}

#[derive(Clone, Copy, ValueEnum)]
enum Side {
    History,
    Candidate,
}

impl OfferArgs {
    pub fn apply(&self, recommender: Recommender) -> Recommender {
        let side = self.neighbors_of.map(|side| match side {
            Side::History => NeighborsOf::History,
            Side::Candidate => NeighborsOf::Candidate,
        });
        let recommender = recommender.scoring(self.scoring.scoring().unwrap_or_default());
        side.into_iter().fold(recommender, Recommender::neighbors_of)
    }
}
