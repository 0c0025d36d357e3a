//! What a split trains on, and what tuning's shared work scores.

use std::collections::BTreeSet;
use std::num::NonZeroUsize;

use itemcf::engine::{Plan, ProductPlan};
use itemcf::evaluate::{Evaluator, Split, Splitting, TestSet};
use itemcf::read::{Listing, ReadOptions};
use itemcf::tune::Tuner;
use itemcf::{Duplicates, Engine, Measure, Model, Query, Ratings, Recommender, ScoredItem};
use tempfile::NamedTempFile;

use crate::plan;
use crate::purchases::{ORDERS, Purchase, csv_of, purchases};

const USERS: u32 = 200;

fn file_of<'p>(rows: impl IntoIterator<Item = &'p Purchase>) -> (NamedTempFile, Listing) {
    let file = NamedTempFile::new().unwrap();
    std::fs::write(&file, csv_of(rows)).unwrap();
    let listing = Listing::new(&[&file]).unwrap();
    (file, listing)
}

fn splitting(split: Split) -> Splitting {
    let mut splitting = Splitting::default();
    splitting.split = Some(split);
    splitting
}

/// Every item that a user does not have in training, with its score.
fn whole_lists(model: &Model) -> Vec<Vec<ScoredItem>> {
    let query = |user| Query::user(user).top(1000).fill_popular(true);
    (0..USERS).map(|user| model.recommend(&query(user)).unwrap().items).collect()
}

#[test]
fn nothing_that_is_held_out_reaches_training() {
    let (engine, fresh) = (Engine::new(None).unwrap(), purchases(USERS));
    // The newest order buys the user's first item again, which a sum would show.
    let again = fresh.chunk_by(|a, b| a.user == b.user).map(|own| Purchase {
        item: own[0].item,
        rating: 50,
        ..own[own.len() - 1]
    });
    let rows: Vec<_> = fresh.iter().copied().chain(again).collect();
    for (split, half_life) in [
        (Split::Time, None),
        (Split::Time, Some("20d")),
        (Split::Last, None),
        (Split::Random, None),
    ] {
        let mut options = ReadOptions::default();
        options.duplicates = Some(Duplicates::Sum);
        options.half_life = half_life.map(|text| text.parse().unwrap());
        let fit = |ratings| whole_lists(&Recommender::new().fit_on(&engine, ratings).unwrap());
        let after_split = |rows: &[Purchase]| {
            let (_file, inputs) = file_of(rows);
            let set = TestSet::split(&engine, &inputs, &options, &splitting(split), None).unwrap();
            fit(set.train().clone())
        };
        let lists = after_split(&rows);

        // An order is held out if an item that only it has can still be listed.
        let is_listed = |row: &&Purchase| {
            lists[row.user as usize].iter().any(|entry| entry.item == row.item.to_string())
        };
        let once = fresh.chunk_by(|a, b| a.user == b.user).flat_map(|own| &own[1..]);
        let held: BTreeSet<_> = once.filter(is_listed).map(|row| (row.user, row.order)).collect();
        let is_held = |row: &&Purchase| held.contains(&(row.user, row.order));
        let (test, train): (Vec<_>, Vec<_>) = rows.iter().partition(is_held);
        let share = test.len() as f64 / rows.len() as f64;
        match split {
            Split::Time => {
                assert!((share - 0.2).abs() < 0.002, "{share}");
                let times = |rows: &[&Purchase]| Vec::from_iter(rows.iter().map(|row| row.time));
                assert!(times(&train).iter().max() < times(&test).iter().min());
            }
            Split::Last => assert!(held.iter().copied().eq((0..USERS).map(|u| (u, ORDERS - 1)))),
            Split::Random => {
                assert!(held.iter().map(|&(user, _)| user).eq(0..USERS));
                assert!((0..ORDERS).all(|order| held.iter().any(|held| held.1 == order)));
            }
        }

        let (_file, alone) = file_of(train);
        let alone = fit(Ratings::read(&engine, &alone, &options).unwrap());
        assert!(lists == alone, "{split}, {half_life:?}: not the lists of the training orders");
        let changed = |row: &Purchase| Purchase {
            rating: if is_held(&row) { 99 - row.rating } else { row.rating },
            ..*row
        };
        assert!(lists == after_split(&Vec::from_iter(rows.iter().map(changed))), "{split}");
    }
}

#[test]
fn each_trial_scores_what_its_settings_score_alone() {
    let (rows, options) = (purchases(USERS), ReadOptions::default());
    let (_all, all) = file_of(&rows);
    // The search never sees the newest orders, and is scored on those before them.
    let (_seen, seen) = file_of(rows.iter().filter(|row| row.order < ORDERS - 1));
    let (plain, last) = (Engine::new(None).unwrap(), splitting(Split::Last));
    let validation = TestSet::split(&plain, &seen, &options, &last, None).unwrap();
    let tight = Plan { task_bytes: Some(6000), resident_bytes: Some(0), ..Plan::default() };
    let plans =
        [Plan::default(), plan(ProductPlan::Tiled(3)), plan(ProductPlan::Triangle(2)), tight];
    for (plan, threads) in plans.into_iter().zip(1..) {
        let engine = Engine::new(NonZeroUsize::new(threads)).unwrap().with_plan(plan);
        for measure in [Measure::Balanced, Measure::Rp3beta, Measure::Ease, Measure::Bm25] {
            let tuner = Tuner::new().measures([measure]).trials(14).split(last, None);
            let trials = tuner.run(&engine, &all, &options).unwrap().trials;
            assert!(trials.len() >= 10);
            for trial in trials {
                let alone = Evaluator::new().model(trial.choice.apply(Recommender::new()));
                let alone = alone.run(&plain, &validation).unwrap().results[0].metrics.ndcg.mean;
                let (shared, choice) = (trial.ndcg, trial.choice);
                assert!((shared - alone).abs() < 1e-9, "{choice}, {plan:?}: {shared}, not {alone}");
            }
        }
    }
}
