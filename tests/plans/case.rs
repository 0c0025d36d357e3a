//! Seeded data and settings, and running them under a plan.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;

use itemcf::engine::{Counters, Plan};
use itemcf::read::{Listing, ReadOptions};
use itemcf::similarity::{
    Balanced, Bm25, CityBlock, Cooccurrence, Cosine, Ease, Euclidean, LogLikelihood, Pearson,
    Rp3Beta, Tanimoto,
};
use itemcf::{Engine, ListOptions, Model, NeighborsOf, RankedLists, Ratings, Recommender, Scoring};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Measure {
    Balanced,
    Cooccurrence,
    LogLikelihood,
    Tanimoto,
    CityBlock,
    Cosine,
    Pearson,
    Euclidean,
    Rp3Beta,
    Bm25,
    Ease,
}

/// All but EASE, whose last digits depend on the plan.
pub const MEASURES: [Measure; 10] = {
    use Measure::*;
    [
        Balanced,
        Cooccurrence,
        LogLikelihood,
        Tanimoto,
        CityBlock,
        Cosine,
        Pearson,
        Euclidean,
        Rp3Beta,
        Bm25,
    ]
};

/// Far from the defaults, and from 1, at which a misplaced power would not show.
pub const ALPHA: f64 = 0.8;
pub const BETA: f64 = 0.4;
pub const K1: f64 = 2.0;
pub const B: f64 = 0.6;
pub const L2: f64 = 7.0;

/// The day of a row, from 0.
pub fn day(user: u32, item: u32) -> u32 {
    (user * 7 + item * 3) % 41
}

#[derive(Clone, Copy, Debug)]
pub enum Values {
    Ones,
    HalfStars,
    Signed,
    Fractions,
    Counts,
}

pub const VALUES: [Values; 5] =
    [Values::Ones, Values::HalfStars, Values::Signed, Values::Fractions, Values::Counts];

#[derive(Clone)]
pub struct Case {
    pub rows: Vec<(u32, u32, f32)>,
    pub measure: Measure,
    pub k: usize,
    pub top: usize,
    pub neighbors_of: NeighborsOf,
    pub scoring: Scoring,
    pub min_similarity: Option<f64>,
    pub min_user_items: u32,
    pub min_item_users: u32,
    pub max_user_items: u32,
    pub half_life_days: Option<f64>,
}

/// Lists by their owner's id, with scores as bits so that they compare exactly.
pub type Lists = Vec<(u32, Vec<(u32, u32)>)>;

pub struct Outcome {
    pub model: Model,
    pub neighbors: Lists,
    pub recommendations: Lists,
    pub counters: BTreeMap<&'static str, Counters>,
}

impl Case {
    /// A few long histories over a popular head, and many short ones over a long tail.
    pub fn new(seed: u64, measure: Measure, values: Values) -> Self {
        let mut random = fastrand::Rng::with_seed(seed);
        let (users, items) = (random.u32(30..70), random.u32(150..260));
        let mut rows = BTreeMap::new();
        for user in 0..users {
            let length = if user % 6 == 0 { random.u32(60..140) } else { random.u32(1..10) };
            for _ in 0..length {
                let item = (random.f64().powi(2) * f64::from(items)) as u32 * 7919 % 1009;
                let rating = match values {
                    Values::Ones => 1.0,
                    Values::HalfStars => random.u8(1..=10) as f32 / 2.0,
                    Values::Signed => random.i8(-2..=3).into(),
                    Values::Fractions => 0.1 + 4.9 * random.f32(),
                    Values::Counts => random.u8(1..=120).into(),
                };
                rows.insert((user * 13, item), rating);
            }
        }
        Self {
            rows: rows.into_iter().map(|((user, item), rating)| (user, item, rating)).collect(),
            measure,
            k: [1, 5, 20, 40, 1000][random.usize(..5)],
            top: [1, 10, 50][random.usize(..3)],
            neighbors_of: if random.bool() { NeighborsOf::History } else { NeighborsOf::Candidate },
            scoring: if random.u8(..3) == 0 { Scoring::Average } else { Scoring::Sum },
            min_similarity: [None, None, Some(0.031_41), Some(-0.271_8)][random.usize(..4)],
            min_user_items: random.u32(1..3),
            min_item_users: random.u32(1..3),
            max_user_items: 0,
            half_life_days: None,
        }
    }

    pub fn recommender(&self) -> Recommender {
        let recommender = Recommender::new()
            .neighbors(self.k)
            .neighbors_of(self.neighbors_of)
            .scoring(self.scoring)
            .min_user_items(self.min_user_items)
            .min_item_users(self.min_item_users)
            .max_user_items(self.max_user_items);
        let recommender =
            self.min_similarity.into_iter().fold(recommender, Recommender::min_similarity);
        match self.measure {
            Measure::Balanced => recommender.similarity(Balanced::default()),
            Measure::Cooccurrence => recommender.similarity(Cooccurrence),
            Measure::LogLikelihood => recommender.similarity(LogLikelihood::default()),
            Measure::Tanimoto => recommender.similarity(Tanimoto),
            Measure::CityBlock => recommender.similarity(CityBlock),
            Measure::Cosine => recommender.similarity(Cosine),
            Measure::Pearson => recommender.similarity(Pearson),
            Measure::Euclidean => recommender.similarity(Euclidean),
            Measure::Rp3Beta => recommender.similarity(Rp3Beta::default().alpha(ALPHA).beta(BETA)),
            Measure::Bm25 => recommender.similarity(Bm25::default().k1(K1).b(B)),
            Measure::Ease => recommender.similarity(Ease::default().l2(L2)),
        }
    }

    pub fn run(&self, threads: usize, plan: Plan) -> Outcome {
        let file = tempfile::NamedTempFile::new().unwrap();
        let text: String = self
            .rows
            .iter()
            .map(|&(user, item, rating)| {
                let time = 1_700_000_000 + 86_400 * day(user, item);
                let time = self.half_life_days.map_or(String::new(), |_| format!(",{time}"));
                format!("{user},{item},{rating}{time}\n")
            })
            .collect();
        std::fs::write(&file, text).unwrap();

        let engine = Engine::new(NonZeroUsize::new(threads)).unwrap().with_plan(plan);
        let mut reading = ReadOptions::default();
        reading.half_life = self.half_life_days.map(|days| format!("{days}d").parse().unwrap());
        let ratings = Ratings::read(&engine, &Listing::new(&[&file]).unwrap(), &reading).unwrap();
        let model = self.recommender().fit_on(&engine, ratings).unwrap();
        let (mut neighbors, mut recommendations) = (Lists::new(), Lists::new());
        model
            .similar_all(
                &engine,
                (itemcf::NeighborLists::Signed(self.k), &Default::default()),
                numbered,
                append_to(&mut neighbors),
            )
            .unwrap();
        let options = ListOptions::top(self.top);
        model.recommend_all(&engine, &options, numbered, append_to(&mut recommendations)).unwrap();
        let counters =
            engine.take_reports().into_iter().map(|stage| (stage.name, stage.counters)).collect();
        Outcome { model, neighbors, recommendations, counters }
    }
}

fn numbered(lists: RankedLists) -> Lists {
    let number = |id: &[u8]| str::from_utf8(id).unwrap().parse().unwrap();
    lists
        .iter()
        .map(|(owner, list)| {
            (number(owner), list.map(|entry| (number(entry.item), entry.score.to_bits())).collect())
        })
        .collect()
}

fn append_to(all: &mut Lists) -> impl FnMut(Lists) -> itemcf::Result<()> {
    |lists| {
        all.extend(lists);
        Ok(())
    }
}
