//! Every plan gives the same bytes, and those agree with a recommender in nested loops.

mod case;
mod held_out;
mod measures;
#[path = "../common/purchases.rs"]
mod purchases;
mod reference;

use case::{Case, Lists, MEASURES, Measure, Outcome, VALUES, Values};
use itemcf::engine::{Plan, ProductPlan};
use itemcf::{Engine, ListOptions, Query, RankedLists};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use reference::Table;

fn plan(product: ProductPlan) -> Plan {
    Plan { product, ..Plan::default() }
}

/// Values this close to 0 may be rounding noise in the reference.
const NOISE: f64 = 1e-6;

/// The lists hold the best of the expected values, in order, whichever way ties fell.
fn assert_best_of(lists: &Lists, expected: &Table, length: usize) {
    let close = |a: f64, b: f64| (a - b).abs() <= 1e-5 * a.abs() + NOISE / 10.0;
    for (owner, list) in lists {
        let row = expected.get(owner).cloned().unwrap_or_default();
        let values = || list.iter().map(|&(id, bits)| (id, f64::from(f32::from_bits(bits))));
        let found: Vec<_> = values().filter(|(_, value)| value.abs() > NOISE).collect();
        let mut wanted = row.clone();
        wanted.retain(|_, value| value.abs() > NOISE);
        let wanted = reference::best(&wanted, length - (list.len() - found.len()));
        assert_eq!(found.len(), wanted.len(), "the length of {owner}'s list");
        for (&(id, value), (_, at_this_rank)) in found.iter().zip(wanted) {
            assert!(
                close(value, at_this_rank) && close(value, row[&id]),
                "{owner}, {id}: {value}, not {at_this_rank}"
            );
        }
        assert!(
            values().is_sorted_by(|a, b| a.1 > b.1 || (a.1 == b.1 && a.0 < b.0)),
            "the order of {owner}'s list"
        );
    }
    assert!(lists.is_sorted_by_key(|(owner, _)| owner));
    assert!(expected.keys().all(|id| lists.iter().any(|(owner, _)| owner == id)));
}

/// EASE keeps the weights of largest size, and lists them by value.
fn assert_largest_of(lists: &Lists, expected: &Table, length: usize) {
    let size = |bits| f32::from_bits(bits).abs();
    let mut sizes = lists.clone();
    for (owner, list) in &mut sizes {
        assert!(list.is_sorted_by_key(|&(_, bits)| -f32::from_bits(bits)));
        for (id, bits) in list.iter_mut() {
            assert!(f64::from(f32::from_bits(*bits)) * expected[owner][id] > -NOISE * NOISE);
            *bits = size(*bits).to_bits();
        }
        list.sort_by_key(|&(id, bits)| (std::cmp::Reverse(bits), id));
    }
    let mut expected = expected.clone();
    expected.values_mut().flat_map(|row| row.values_mut()).for_each(|value| *value = value.abs());
    assert_best_of(&sizes, &expected, length);
}

fn assert_agrees(case: &Case, outcome: &Outcome) {
    let assert_kept =
        if case.measure == Measure::Ease { assert_largest_of } else { assert_best_of };
    assert_kept(&outcome.neighbors, &reference::similarities(case), case.k);
    let kept = outcome.neighbors.iter().map(|(item, list)| {
        (*item, list.iter().map(|&(id, bits)| (id, f64::from(f32::from_bits(bits)))).collect())
    });
    assert_best_of(&outcome.recommendations, &reference::scores(case, &kept.collect()), case.top);
}

fn assert_same(a: &Outcome, b: &Outcome, what: impl std::fmt::Debug) {
    assert!(a.neighbors == b.neighbors, "the neighbours differ under {what:?}");
    assert!(a.recommendations == b.recommendations, "the lists differ under {what:?}");
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 4, rng_seed: RngSeed::Fixed(1), failure_persistence: None, max_shrink_iters: 0, ..Default::default() })]

    #[test]
    fn every_measure_agrees_with_nested_loops(seed in 0..u64::MAX / 2) {
        for (number, (measure, values)) in (0..).zip(MEASURES.into_iter().flat_map(|m| VALUES.map(|v| (m, v)))) {
            let case = Case::new(seed + number, measure, values);
            assert_agrees(&case, &case.run(2, Plan::default()));
        }
    }

    #[test]
    fn no_plan_thread_count_or_row_order_changes_a_bit(seed in 0..u64::MAX / 2) {
        for (number, (measure, values)) in (0..).zip(MEASURES.into_iter().flat_map(|m| VALUES.map(|v| (m, v)))) {
            let mut random = fastrand::Rng::with_seed(seed + number);
            let mut case = Case { max_user_items: 50 * random.u32(..2), ..Case::new(seed + number, measure, values) };
            let literal = case.run(1, plan(ProductPlan::Literal));
            for product in [ProductPlan::Tiled(1), ProductPlan::Tiled(random.usize(2..9)), ProductPlan::Triangle(1)] {
                random.shuffle(&mut case.rows);
                let (block_records, split_bytes) = (Some(random.usize(1..400)), Some(random.usize(100..4000)));
                let plan = Plan { product, block_records, split_bytes, baseline_simd: random.bool(), ..Plan::default() };
                assert_same(&literal, &case.run(random.usize(1..5), plan), (measure, values, plan));
            }
        }
    }

    #[test]
    fn no_budget_changes_a_bit(seed in 0..u64::MAX / 2) {
        let mut random = fastrand::Rng::with_seed(seed);
        for measure in MEASURES {
            let case = Case::new(random.u64(..), measure, VALUES[random.usize(..VALUES.len())]);
            let case = Case { max_user_items: 50 * random.u32(..2), ..case };
            let roomy = case.run(1, Plan::default());
            assert!(roomy.counters.values().all(|counters| counters.get("SPILLED_BYTES") == 0));
            let tiles = random.usize(2..6);
            for product in [ProductPlan::Automatic, ProductPlan::Tiled(tiles), ProductPlan::Triangle(tiles), ProductPlan::Literal] {
                let plan = Plan {
                    product,
                    task_bytes: Some(random.usize(4000..60_000)),
                    resident_bytes: Some(random.usize(..2) * random.usize(..500)),
                    merge_factor: Some(random.usize(2..5)),
                    ..Plan::default()
                };
                let tight = case.run(random.usize(1..4), plan);
                assert_same(&roomy, &tight, (measure, plan));
                for stage in ["itemIDIndex", "userVectors", "ratingMatrix", "weights"] {
                    assert!(tight.counters[stage].get("SPILLED_BYTES") > 0, "{stage} under {plan:?}");
                }
            }
        }
    }

    #[test]
    fn filled_and_explained_lists_are_the_same_in_a_query_and_under_any_budget(seed: u64) {
        let case = Case { k: 3, ..Case::new(seed, Measure::Cosine, Values::Signed) };
        let model = case.run(1, Plan { resident_bytes: Some(0), task_bytes: Some(4000), ..Plan::default() }).model;
        let engine = Engine::new(None)?.with_plan(Plan { task_bytes: Some(400), ..Plan::default() });
        let options = ListOptions { fill_popular: true, explain: true, ..ListOptions::top(12) };
        let compare = |lists: RankedLists| {
            for (user, list) in lists.iter() {
                let query = Query::user(str::from_utf8(user).unwrap()).top(12).fill_popular(true).explain(true);
                let answer = model.recommend(&query).unwrap().items;
                assert_eq!(answer.len(), list.len());
                for (one, listed) in answer.iter().zip(list) {
                    assert_eq!((one.item.as_bytes(), one.score), (listed.item, listed.score));
                    assert!(one.because.iter().map(|reason| (reason.item.as_bytes(), reason.share)).eq(listed.because()));
                    assert_eq!(one.because.is_empty(), listed.is_popular());
                }
            }
            lists.entry_count()
        };
        let mut compared = 0;
        model.recommend_all(&engine, &options, compare, |entries| { compared += entries; Ok(()) })?;
        prop_assert!(compared > 100);
    }

    #[test]
    fn a_query_gives_the_batch_list(seed: u64) {
        let case = Case::new(seed, Measure::Balanced, Values::Signed);
        let outcome = case.run(2, Plan::default());
        let histories = reference::histories(&case);
        for (user, list) in &outcome.recommendations {
            let history = histories[user].iter().map(|(item, &rating)| (item, rating as f32));
            for query in [Query::user(user), Query::rated_history(history)] {
                let answer = outcome.model.recommend(&query.top(case.top)).unwrap().items;
                let answer: Vec<(u32, u32)> = answer.iter().map(|e| (e.item.parse().unwrap(), e.score.to_bits())).collect();
                assert_eq!(&answer, list);
            }
        }
    }
}

/// Between them, these use 16-, 32- and 64-bit lanes on bytes, and the kernel for wide weights.
#[test]
fn the_cases_reach_every_path_of_the_kernel() {
    let kinds = [
        (Measure::Cosine, Values::HalfStars),
        (Measure::Cosine, Values::Counts),
        (Measure::Balanced, Values::Ones),
        (Measure::Pearson, Values::Fractions),
    ];
    for (measure, values) in kinds {
        let case = Case { k: 5, min_item_users: 1, ..Case::new(7, measure, values) };
        for (product, mark) in
            [(ProductPlan::Tiled(2), "TILES"), (ProductPlan::Triangle(1), "TRIANGLES")]
        {
            let counters = case.run(2, plan(product)).counters;
            for path in [mark, "DENSE_LINES", "SPARSE_TERMS", "SCANNED_SUMS", "REVISITED_TERMS"] {
                assert!(
                    counters["pairwiseSimilarity"].get(path) > 0,
                    "{path} under {measure:?}, {product:?}"
                );
            }
            for path in ["SPARSE_TERMS", "SCANNED_SUMS", "REVISITED_TERMS"] {
                assert!(
                    counters["partialMultiply"].get(path) > 0,
                    "{path} under {measure:?}, {product:?}"
                );
            }
        }
    }
}

/// So many users share the popular items that narrow lanes would overflow if they were not emptied.
#[test]
fn long_columns_do_not_overflow_the_lanes() {
    for measure in [Measure::Cosine, Measure::Balanced] {
        let rows = (0..1500).flat_map(|user| {
            (0..30 + user % 5).map(move |item| (user, item, 5.0 - (item % 2) as f32 / 2.0))
        });
        let case = Case { rows: rows.collect(), ..Case::new(0, measure, Values::HalfStars) };
        let outcome = case.run(2, Plan::default());
        assert!(outcome.counters["pairwiseSimilarity"].get("DENSE_LINES") > 0);
        assert_best_of(&outcome.neighbors, &reference::similarities(&case), case.k);
    }
}

/// Rows with thousands of tied cells are scored in several batches, and cut between them.
#[test]
fn rows_wider_than_a_batch_keep_the_best_of_them_all() {
    let crawled = (0..4500).map(|item| (0, item, 1.0));
    let rows = crawled.chain((0..600).map(|n| (1 + n % 7, n * 7, 2.0))).collect();
    let mut case = Case::new(0, Measure::Cosine, Values::Ones);
    (case.rows, case.min_similarity, case.min_item_users) = (rows, None, 1);
    case.k = 40;
    let tiled = case.run(2, plan(ProductPlan::Tiled(5)));
    assert!(tiled.neighbors.iter().all(|(_, list)| list.len() == case.k));
    for product in [ProductPlan::Tiled(1), ProductPlan::Triangle(1)] {
        assert_same(&tiled, &case.run(2, plan(product)), product);
    }
}

/// A large catalogue with a crawler in it is renumbered for locality.
#[test]
fn renumbering_a_large_catalogue_changes_no_neighbour() {
    let mut random = fastrand::Rng::with_seed(3);
    let mut rows: Vec<_> = (0..70_000).map(|item| (1 + item / 3, item, 1.0)).collect();
    rows.extend((0..2100).map(|step| (0, step * 33 + random.u32(..33), 1.0)));
    let case = Case {
        rows,
        k: 2,
        min_similarity: None,
        min_user_items: 1,
        min_item_users: 1,
        ..Case::new(0, Measure::Tanimoto, Values::Ones)
    };
    let crawled: std::collections::BTreeSet<u32> =
        case.rows[70_000..].iter().map(|row| row.1).collect();
    for (item, list) in case.run(2, Plan::default()).neighbors.into_iter().take(69_000) {
        let has_crawler = |item: &u32| f64::from(u8::from(crawled.contains(item)));
        assert_eq!(list.len(), 2);
        for (other, bits) in list {
            let both = f64::from(u8::from(item / 3 == other / 3))
                + has_crawler(&item) * has_crawler(&other);
            let expected = both / (2.0 + has_crawler(&item) + has_crawler(&other) - both);
            assert_eq!(f32::from_bits(bits), expected as f32, "{item} and {other}");
        }
    }
}
