//! Stage 7, a Product: each history times what its items offer, less what is seen or filtered.

use std::marker::PhantomData;
use std::sync::LazyLock;

use itemcf_engine::archive::{Reader, Writer};
use itemcf_engine::product::{Arithmetic, Floats, NO_SCORE, Product};
use itemcf_engine::{Block, Cut, Entry, Matrix, Result, Stage, collect_into};

use crate::chain::Context;
use crate::kept::Output;
use crate::{ItemIndex, ListOptions, RatingScale, Scoring, ScoringRule, SimilarityMatrix};

pub(crate) const NAME: &str = "partialMultiply";

/// Each user's best candidates, over all the tiles.
pub(crate) struct BestCandidates(pub Matrix<f32>);

impl Output for BestCandidates {
    const STAGE: &'static str = NAME;

    fn save(&self, out: &mut Writer) -> Result<()> {
        out.put_matrix(&self.0).map(drop)
    }

    fn restore(input: &mut Reader, stage: &Stage) -> Result<Self> {
        input.get_matrix(stage).map(Self)
    }
}

/// An arithmetic whose sums are scores.
pub(crate) trait Score: Arithmetic<Left = f64, Right = f32> {
    fn score(sum: Self::Sum) -> f64;

    fn has_terms(_sum: Self::Sum, _least: u32) -> bool {
        true
    }
}

impl Score for Floats {
    #[inline(always)]
    fn score(sum: f64) -> f64 {
        sum
    }
}

/// Ratings averaged with the sizes of the similarities as weights.
pub(crate) struct WeightedAverage;

#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct WeightedSum {
    terms: f64,
    weights: f64,
    count: u32,
}

impl Arithmetic for WeightedAverage {
    type Left = f64;
    type Right = f32;
    type Sum = WeightedSum;

    #[inline(always)]
    fn add(sum: &mut WeightedSum, rating: f64, similarity: f32) {
        sum.terms += rating * f64::from(similarity);
        sum.weights += f64::from(similarity).abs();
        sum.count += u32::from(similarity != 0.0);
    }
}

impl Score for WeightedAverage {
    #[inline(always)]
    fn score(sum: WeightedSum) -> f64 {
        sum.terms / sum.weights
    }

    fn has_terms(sum: WeightedSum, least: u32) -> bool {
        sum.count >= least
    }
}

#[derive(Clone, Copy)]
pub(crate) struct PartialMultiply<'j> {
    pub items: &'j ItemIndex,
    pub rule: &'j ScoringRule,
    pub options: &'j ListOptions,
}

/// The job, with the arithmetic of its kind of scoring.
pub(crate) struct Scored<'j, A>(PartialMultiply<'j>, PhantomData<A>);

impl<A: Score> Product for Scored<'_, A> {
    type Arithmetic = A;
    type Stored = f32;

    const SUMS_ARE_SCORES: bool = true;

    fn cut(&self) -> Cut<'_> {
        Cut { k: self.0.options.top, ties: self.0.items.ties() }
    }

    fn factors(&self, user: u32, history: &[Entry<f32>]) -> impl Iterator<Item = (u32, f64)> {
        self.0.factors(user, history)
    }

    fn excluded(&self, _user: u32, history: &[Entry<f32>]) -> impl Iterator<Item = u32> {
        let seen = if self.0.options.keep_seen { &[] } else { history };
        seen.iter().map(|entry| entry.column())
    }

    /// The floor is a rounded score, so a little less than it may still round up to it.
    #[inline(always)]
    fn may_reach(floor: f32) -> impl Fn(A::Sum) -> bool {
        let below = f64::from(floor.max(0.0)) * (1.0 - f64::from(f32::EPSILON))
            - f64::from(f32::MIN_POSITIVE);
        let below = below.max(0.0);
        move |sum| A::score(sum) > below
    }

    #[inline(always)]
    fn ceiling(sum: A::Sum) -> f32 {
        let score = A::score(sum) as f32;
        if score > 0.0 { if score < f32::MAX { score } else { f32::MAX } } else { NO_SCORE }
    }

    #[inline]
    fn finish(&self, user: u32, candidates: &[u32], sums: &[A::Sum], scores: &mut [f32]) {
        let admits = |item| self.0.options.filter.admits(user, item);
        for ((&candidate, &sum), out) in candidates.iter().zip(sums).zip(scores) {
            let counts = A::has_terms(sum, self.0.rule.least_terms) && admits(candidate);
            *out = if counts { Self::ceiling(sum) } else { NO_SCORE };
        }
    }
}

/// The smallest size of rating that is used. A rating of 0 never is.
fn weakest_used(rule: &ScoringRule, history: &[Entry<f32>]) -> f32 {
    let above_zero = 0f32.next_up();
    rule.strongest.filter(|count| count.get() < history.len()).map_or(above_zero, |count| {
        let mut sizes: Vec<f32> = history.iter().map(|entry| entry.value().abs()).collect();
        sizes.select_nth_unstable_by(count.get() - 1, |a, b| b.total_cmp(a)).1.max(above_zero)
    })
}

/// A logarithm costs as much as many terms, so those of the usual ratings are kept.
#[inline]
fn ln_1p(size: f64) -> f64 {
    static OF_HALVES: LazyLock<[f64; 64]> =
        LazyLock::new(|| std::array::from_fn(|halves| libm::log1p(halves as f64 / 2.0)));
    let halves = (2.0 * size) as u8;
    let kept = OF_HALVES.get(usize::from(halves)).filter(|_| f64::from(halves) == 2.0 * size);
    kept.copied().unwrap_or_else(|| libm::log1p(size))
}

#[inline]
fn weight(rule: &ScoringRule, rating: f32) -> f64 {
    let rating = f64::from(rating);
    match (rule.scoring, rule.rating_scale) {
        (Scoring::Sum, RatingScale::Logarithmic) => ln_1p(rating.abs()).copysign(rating),
        (Scoring::Sum, RatingScale::Sign) => rating.signum(),
        (Scoring::Sum, RatingScale::Capped) => rating.clamp(-1.0, 1.0),
        _ => rating,
    }
}

impl<'j> PartialMultiply<'j> {
    pub fn with<A: Score>(self) -> Scored<'j, A> {
        Scored(self, PhantomData)
    }

    /// The items of a history that count, each with what its rating weighs.
    #[inline]
    pub fn factors(self, user: u32, history: &[Entry<f32>]) -> impl Iterator<Item = (u32, f64)> {
        let Self { rule, options, .. } = self;
        let history = if options.filter.admits_user(user) { history } else { &[] };
        let weakest = weakest_used(rule, history);
        let rated = history.iter().filter(move |entry| entry.value().abs() >= weakest);
        rated.map(move |entry| (entry.column(), weight(rule, entry.value())))
    }

    /// Keeps every list.
    pub fn store(
        self,
        context: Context,
        similarities: &SimilarityMatrix,
    ) -> Result<BestCandidates> {
        let mut blocks = Vec::new();
        self.run(
            context,
            similarities,
            |stage, lists| stage.store_block(lists),
            collect_into(&mut blocks),
        )?;
        Ok(BestCandidates(Matrix::new(blocks, self.items.count())))
    }

    /// Hands each block of lists to `then`, inside its task.
    pub fn run<T: Send>(
        self,
        context: Context,
        similarities: &SimilarityMatrix,
        then: impl Fn(&Stage, Block<f32>) -> Result<T> + Sync,
        deliver: impl FnMut(T) -> Result<()> + Send,
    ) -> Result<()> {
        let stage = context.engine.stage(NAME);
        let (histories, mut offers) =
            (context.users.ratings().clone(), similarities.offers.clone());
        let filter = &self.options.filter;
        if filter.stock.as_ref().is_some_and(|stock| stock.lacks_many()) {
            offers = stage.rows(offers, &|_, all: &[Entry<f32>], out: &mut Vec<_>| {
                out.extend(all.iter().filter(|offer| filter.is_in_stock(offer.column())));
            })?;
        }
        let then = |lists| then(&stage, lists);
        match self.rule.scoring {
            Scoring::Sum => stage.product(&self.with::<Floats>(), histories, offers, then, deliver),
            Scoring::Average => {
                stage.product(&self.with::<WeightedAverage>(), histories, offers, then, deliver)
            }
        }
    }
}
