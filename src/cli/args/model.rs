use std::num::NonZeroU32;

use crate::{Error, Measure, NeighborsOf, Recommender, Result, Scoring};
use clap::{Args, ValueEnum};

/// The options that belong to one measure.
pub const MEASURE_OPTIONS: [&str; 7] =
    ["shrink", "user-exponent", "alpha", "beta", "k1", "b", "l2"];

#[derive(Args)]
#[command(next_help_heading = "Model")]
pub struct ModelArgs {
    /// How alike two items are [default: balanced]
    #[arg(short, long, value_name = "MEASURE", value_delimiter = ',', ignore_case = true)]
    pub similarity: Vec<Measure>,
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
    pub seed: u64,
    /// For balanced: how many users a pair needs to be trusted [default: 20]
    #[arg(long, value_name = "X", allow_negative_numbers = true)]
    shrink: Option<f64>,
    /// For balanced: how much less a long history counts [default: 0.5]
    #[arg(long, value_name = "X", allow_negative_numbers = true)]
    user_exponent: Option<f64>,
    /// For rp3beta: how much less a long history counts [default: 1]
    #[arg(long, value_name = "X", allow_negative_numbers = true)]
    alpha: Option<f64>,
    /// For rp3beta: how much a popular neighbour is held back [default: 0.25]
    #[arg(long, value_name = "X", allow_negative_numbers = true)]
    beta: Option<f64>,
    /// For bm25: how slowly a larger rating stops counting for more [default: 1.2]
    #[arg(long, value_name = "X", allow_negative_numbers = true)]
    k1: Option<f64>,
    /// For bm25: how much a popular item is held back [default: 0.75]
    #[arg(long, value_name = "X", allow_negative_numbers = true)]
    b: Option<f64>,
    /// For ease: the penalty on large weights [default: 200]
    #[arg(long, value_name = "X", allow_negative_numbers = true)]
    l2: Option<f64>,
}

impl ModelArgs {
    /// The measures' own options that were given.
    pub fn numbers(&self) -> Vec<(&'static str, f64)> {
        let values =
            [self.shrink, self.user_exponent, self.alpha, self.beta, self.k1, self.b, self.l2];
        MEASURE_OPTIONS
            .into_iter()
            .zip(values)
            .filter_map(|(name, value)| Some((name, value?)))
            .collect()
    }

    /// All but the measure.
    pub fn base(&self) -> Recommender {
        let recommender = Recommender::new()
            .min_user_items(self.min_user_items)
            .min_item_users(self.min_item_users)
            .max_user_items(self.max_user_items)
            .seed(self.seed);
        let recommender =
            self.neighbors.into_iter().fold(recommender, |all, k| all.neighbors(k.get() as usize));
        self.min_similarity.into_iter().fold(recommender, Recommender::min_similarity)
    }

    /// One for each measure.
    pub fn recommenders(&self) -> Result<Vec<Recommender>> {
        let measures =
            if self.similarity.is_empty() { &[Measure::Balanced] } else { &self.similarity[..] };
        for (name, _) in self.numbers() {
            let takes_it = |measure: &&Measure| measure.options().contains(&name);
            if !measures.iter().any(|measure| takes_it(&measure)) {
                let owner = Measure::value_variants().iter().find(takes_it);
                let owner = owner.map_or("ease, which this build lacks".into(), Measure::to_string);
                return Err(Error::Options(format!("--{name} belongs to --similarity {owner}")));
            }
        }
        Ok(measures
            .iter()
            .map(|measure| self.base().shared_similarity(measure.with(&self.numbers())))
            .collect())
    }

    pub fn recommender(&self) -> Result<Recommender> {
        let only = <[_; 1]>::try_from(self.recommenders()?).map(|[only]| only);
        only.map_err(|_| Error::Options("only evaluate and tune take several measures".into()))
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
    pub fn side(&self) -> Option<NeighborsOf> {
        self.neighbors_of.map(|side| match side {
            Side::History => NeighborsOf::History,
            Side::Candidate => NeighborsOf::Candidate,
        })
    }

    pub fn apply(&self, recommender: Recommender) -> Recommender {
        let recommender = recommender.scoring(self.scoring.scoring().unwrap_or_default());
        self.side().into_iter().fold(recommender, Recommender::neighbors_of)
    }
}
