//! How well lists find what users went on to like, always beside the most popular items.
//!
//! ```
//! use itemcf::evaluate::{Evaluator, TestSet};
//! use itemcf::{Engine, Ratings, Recommender};
//!
//! let engine = Engine::new(None)?;
//! let (train, test) = (Ratings::from_path("data/item.csv")?, Ratings::from_rows([(1, 104, 5.0)])?);
//! let test = TestSet::new(&engine, train, &test, None)?;
//!
//! let evaluation = Evaluator::new().top(3).model(Recommender::new()).run(&engine, &test)?;
//! assert_eq!(evaluation.results[0].metrics.hit_rate.mean, 1.0);
//! # Ok::<(), itemcf::Error>(())
//! ```

mod judge;
mod metrics;
mod outside;
mod page;
mod portrait;
mod test_set;

pub(crate) use judge::{Judge, Judged};
pub use metrics::{Estimate, Metrics};
pub use page::PAGE_START;
pub use portrait::{Portrait, Sample};
use serde::Serialize;
pub use test_set::{TestSet, TestSummary};

use crate::read::Listing;
pub use crate::read::{Split, Splitting, TestSize};
use crate::{Engine, Error, Recommender, Result};

/// What is compared, and on lists of what length.
#[derive(Clone)]
pub struct Evaluator {
    top: usize,
    fill_popular: bool,
    samples: usize,
    contenders: Vec<Contender>,
}

#[derive(Clone)]
enum Contender {
    Model(Recommender),
    Lists(String, Box<Listing>),
}

/// How everything that was compared did.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Evaluation {
    /// The length of the lists.
    pub n: usize,
    /// What was held out.
    pub test: TestSummary,
    /// In the order in which they were added.
    pub results: Vec<Outcome>,
    /// The most popular items that each user does not have.
    pub popularity: Outcome,
    /// Plain sentences on whatever should give pause.
    pub findings: Vec<String>,
    /// The shape of the training data.
    pub portrait: Portrait,
    /// Some lists of the best model, if they were asked for.
    #[serde(skip)]
    pub samples: Vec<Sample>,
}

/// How one model, or one set of lists, did.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Outcome {
    /// The measure's name, or the one given to the lists.
    pub name: String,
    /// Over all the users who were tested.
    pub metrics: Metrics,
    /// Its nDCG less that of popularity, user by user.
    pub gain: Estimate,
    /// Tested users who got no list. They count as 0.
    pub users_without_list: u64,
    /// By the length of the training history.
    pub by_history: Vec<HistoryGroup>,
}

/// The tested users whose histories are of about one length.
#[derive(Clone, Copy, Debug, Serialize)]
#[non_exhaustive]
pub struct HistoryGroup {
    /// The shortest such history. The longest is under twice as long.
    pub shortest: u64,
    /// How many they are.
    pub users: u64,
    /// Their nDCG.
    pub ndcg: Estimate,
}

impl Default for Evaluator {
    fn default() -> Self {
        Self::new()
    }
}

impl Evaluator {
    /// Lists of 10, and nothing but popularity so far.
    pub fn new() -> Self {
        Self { top: 10, fill_popular: false, samples: 0, contenders: Vec::new() }
    }

    /// The length of the lists.
    pub fn top(self, top: usize) -> Self {
        Self { top, ..self }
    }

    /// Whether the models' short lists are filled up with popular items.
    pub fn fill_popular(self, fill_popular: bool) -> Self {
        Self { fill_popular, ..self }
    }

    /// How many of the best model's lists to keep, with their reasons.
    pub fn samples(self, samples: usize) -> Self {
        Self { samples, ..self }
    }

    /// Adds a model, which is fitted to the training rows.
    pub fn model(mut self, recommender: Recommender) -> Self {
        self.contenders.push(Contender::Model(recommender));
        self
    }

    /// Adds the lists of another system, in any format of results. They are held in memory.
    pub fn lists(mut self, name: impl Into<String>, files: Listing) -> Self {
        self.contenders.push(Contender::Lists(name.into(), files.into()));
        self
    }

    /// Makes every list, and scores it.
    pub fn run(&self, engine: &Engine, test: &TestSet) -> Result<Evaluation> {
        if self.top == 0 {
            return Err(Error::Options("lists must have room for at least 1 item".into()));
        }
        let judge = Judge::new(engine, test, self.top)?;
        let baseline = judge.popularity()?;
        let (mut results, mut samples, mut best) = (Vec::new(), Vec::new(), f64::MIN);
        for contender in &self.contenders {
            results.push(match contender {
                Contender::Lists(name, files) => {
                    outside::judge(&judge, name, files)?.outcome(name, &baseline)
                }
                Contender::Model(recommender) => {
                    let model = recommender.fit_on(engine, test.train.clone())?;
                    let judged = judge.model(&model, self.fill_popular)?;
                    if self.samples > 0 && judged.ndcg() > best {
                        (best, samples) = (
                            judged.ndcg(),
                            Sample::draw(
                                test,
                                &model,
                                (self.top, self.fill_popular),
                                self.samples,
                            )?,
                        );
                    }
                    judged.outcome(&model.info().settings.similarity, &baseline)
                }
            });
        }
        let findings =
            test.summary.finding().into_iter().chain(results.iter().filter_map(Outcome::finding));
        Ok(Evaluation {
            n: self.top,
            test: test.summary.clone(),
            findings: findings.collect(),
            results,
            popularity: baseline.outcome("popularity", &baseline),
            portrait: Portrait::of(test, judge.item_users())?,
            samples,
        })
    }
}

impl Outcome {
    fn finding(&self) -> Option<String> {
        let verdict = match self.gain {
            Estimate { low, .. } if low > 0.0 => return None,
            Estimate { high, .. } if high < 0.0 => "it is worse",
            _ => "the difference could be chance",
        };
        Some(format!("{} is no better than listing the most popular items: {verdict}.", self.name))
    }
}
