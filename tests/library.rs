//! The Rust API.

use itemcf::engine::Cancel;
use itemcf::read::{IdList, Listing, ReadOptions};
use itemcf::similarity::{Cooccurrence, ItemStats, Similarity};
use itemcf::{Duplicates, Engine, Error, Model, Query, Ratings, Recommender, Scoring};

fn tutorial(recommender: Recommender) -> Model {
    recommender.fit(Ratings::from_path("data/item.csv").unwrap()).unwrap()
}

fn list(model: &Model, query: Query) -> Vec<(String, f32)> {
    model
        .recommend(&query)
        .unwrap()
        .items
        .into_iter()
        .map(|entry| (entry.item, entry.score))
        .collect()
}

#[test]
fn queries_filter_before_the_cut_and_report_what_is_unknown() {
    let model = tutorial(Recommender::new().similarity(Cooccurrence));
    let basket = || Query::history(["107", "gone"]).top(1);
    assert_eq!(list(&model, basket()), [("101".into(), 1.0)]);
    assert_eq!(list(&model, basket().exclude(["101"])), [("104".into(), 1.0)]);
    assert_eq!(list(&model, basket().only(["105", "106"])), [("105".into(), 1.0)]);
    assert_eq!(
        list(&model, Query::history(["105", "107"]).only(["107"]).keep_seen(true)),
        [("107".into(), 1.0)]
    );
    assert_eq!(list(&model, basket().top(0)), []);
    assert_eq!(model.recommend(&basket()).unwrap().unknown_items, ["gone"]);
    assert!(matches!(model.recommend(&Query::user("nobody")), Err(Error::UnknownUser(_))));
    assert!(matches!(model.similar("gone", 3), Err(Error::UnknownItem(_))));
}

#[test]
fn a_stock_applies_to_every_kind_of_query() {
    let (only, gone) = (IdList::from_iter(["101", "104", "106"]), IdList::from_iter(["101"]));
    let model =
        tutorial(Recommender::new().similarity(Cooccurrence)).with_stock(Some(&only), Some(&gone));
    let ids = |query| Vec::from_iter(list(&model, query).into_iter().map(|(id, _)| id));
    assert_eq!(ids(Query::history(["107"])), ["104"]);
    assert_eq!(ids(Query::history(["107"]).fill_popular(true)), ["104", "106"]);
    assert_eq!(ids(Query::user("nobody").fill_popular(true).only(["106", "102"])), ["106"]);
    assert_eq!(ids(Query::similar_to("102").exclude(["104"])), ["106"]);
}

#[test]
fn newer_events_are_merged_as_the_rows_were() {
    for (duplicates, rating, expected) in [
        (Duplicates::Last, Some(4.0), 3.0),
        (Duplicates::Last, None, 4.0),
        (Duplicates::Max, Some(4.0), 4.0),
        (Duplicates::Sum, Some(4.0), 7.0),
        (Duplicates::Sum, None, 5.0),
    ] {
        let mut options = ReadOptions::default();
        (options.duplicates, options.neutral_rating) = (Some(duplicates), 1.0);
        let (engine, inputs) =
            (Engine::new(None).unwrap(), Listing::new(&["data/item.csv"]).unwrap());
        let ratings = Ratings::read(&engine, &inputs, &options).unwrap();
        let model = Recommender::new().similarity(Cooccurrence).fit(ratings).unwrap();
        // Of user 1's items only 101, rated 5, has met 107, and only once.
        let query = Query::user(1).plus_rated([(101, rating)]).only([107]);
        assert_eq!(list(&model, query), [("107".into(), expected)], "{duplicates:?}");
    }
}

#[test]
fn a_basket_without_ratings_is_ranked_by_sums_even_where_ratings_are_averaged() {
    let summed = Recommender::new().similarity(Cooccurrence);
    let (averaged, basket) = (summed.clone().scoring(Scoring::Average), Query::history([106]));
    assert_eq!(list(&tutorial(averaged), basket.clone()), list(&tutorial(summed), basket));
}

/// A measure that uses every hook: wide weights, user weights, a direction and scaled rows.
struct Confidence;

impl Similarity for Confidence {
    fn name(&self) -> &str {
        "confidence"
    }

    fn entry_weight(&self, rating: f32, _item: &ItemStats) -> f64 {
        f64::from(rating).sqrt()
    }

    fn user_weight(&self, items: u32) -> f64 {
        1.0 / f64::from(items)
    }

    fn score(&self, sum: f64, _own_users: f64, other_users: f64) -> f64 {
        sum / other_users
    }

    fn is_symmetric(&self) -> bool {
        false
    }

    fn rows_sum_to_one(&self) -> bool {
        true
    }
}

#[test]
fn a_measure_from_another_crate_runs_through_the_same_stages() {
    let neighbors = tutorial(Recommender::new().similarity(Confidence)).similar("107", 10).unwrap();
    // Only user 3 has 107, beside 105 (4.5, of 2 users), 104 (4.0, of 4) and 101 (2.5, of 5).
    let expected =
        [("105", 4.5f32.sqrt() / 2.0), ("104", 4f32.sqrt() / 4.0), ("101", 2.5f32.sqrt() / 5.0)];
    let total: f32 = expected.iter().map(|(_, value)| value).sum();
    assert_eq!(neighbors.len(), 3);
    for (found, (item, value)) in neighbors.iter().zip(expected) {
        assert!(found.item == item && (found.score - value / total).abs() < 1e-6, "{found:?}");
    }
}

#[test]
fn rows_in_memory_are_checked_like_a_files() {
    let model = Recommender::new().similarity(Cooccurrence).fit(
        Ratings::from_rows([(1, "a", 9.0), (1, "a", 2.0), (2, "a", 1.0), (2, "b", 1.0)]).unwrap(),
    );
    assert_eq!(list(&model.unwrap(), Query::user(1)), [("b".into(), 2.0)]);
    let message = |row| Ratings::from_rows([("u", "i", 1.0), row]).unwrap_err().to_string();
    assert_eq!(message(("u", "", 1.0)), "row 2: the item is empty");
    assert_eq!(message(("u", "j", f32::NAN)), "row 2: the rating is NaN");
}

#[test]
fn a_cancelled_engine_stops() {
    let cancel = Cancel::default();
    let engine = Engine::new(None).unwrap().with_cancel(cancel.clone());
    cancel.cancel();
    let fitted = Recommender::new().fit_on(&engine, Ratings::from_path("data/item.csv").unwrap());
    assert!(matches!(fitted, Err(Error::Interrupted)));
}

#[test]
fn a_model_answers_on_many_threads() {
    let model = tutorial(Recommender::new());
    let expected = list(&model, Query::user(1));
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| {
                (0..200).for_each(|_| assert_eq!(list(&model, Query::user(1)), expected))
            });
        }
    });
}
