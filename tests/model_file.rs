//! The model file: it answers as the fitted model did, and nothing that is done to it can make it
//! crash or answer wrongly.

mod common;

use std::num::NonZeroUsize;

use common::{Scratch, golden, random_rows};
use itemcf::engine::Plan;
use itemcf::read::{Listing, ReadOptions};
use itemcf::{Engine, Error, ListOptions, Model, Query, Ratings, Recommender};
use xxhash_rust::xxh3::xxh3_64_with_seed;

/// The magic line and the format version.
const HEADER: usize = 24;

fn version_1() -> Vec<u8> {
    std::fs::read(golden("models/version-1.itemcf")).unwrap()
}

fn refusal(bytes: &[u8]) -> String {
    Model::read_from(bytes).unwrap_err().to_string()
}

#[test]
fn a_version_1_file_still_opens_whole() {
    let (scratch, model) = (Scratch::new(), golden("models/version-1.itemcf"));
    for (command, expected) in [
        ("recommend --explain --fill popular", "models/version-1.lists.jsonl"),
        ("similar", "models/version-1.neighbors.jsonl"),
    ] {
        let printed = scratch.lists(&format!("{command} --model {model} --format jsonl"));
        assert_eq!(printed, std::fs::read_to_string(golden(expected)).unwrap());
    }
    let info = Model::open(model).unwrap().info().clone();
    assert_eq!((info.ratings, info.users, info.items), (21, 5, 7));
    assert_eq!((&*info.settings.similarity, info.meaning.neutral_rating), ("balanced", 2.0));
}

#[test]
fn no_thread_count_or_budget_changes_the_file() {
    let scratch = Scratch::new();
    scratch.write("many.csv", random_rows(150_000, 30_000, 1500));
    let saved = |threads, plan| {
        let engine = Engine::new(NonZeroUsize::new(threads)).unwrap().with_plan(plan);
        let inputs = Listing::new(&[scratch.path("many.csv")]).unwrap();
        let ratings = Ratings::read(&engine, &inputs, &ReadOptions::default()).unwrap();
        let (model, mut bytes) = (Recommender::new().fit_on(&engine, ratings).unwrap(), Vec::new());
        model.write_to(&mut bytes).unwrap();
        (model, bytes)
    };
    let (fitted, bytes) = saved(1, Plan::default());
    let tight = Plan { task_bytes: Some(1 << 20), resident_bytes: Some(0), ..Plan::default() };
    assert!(bytes == saved(3, tight).1);

    let (opened, mut again) = (Model::read_from(&bytes[..]).unwrap(), Vec::new());
    for user in (0..30_000).step_by(97) {
        let query = Query::user(user).explain(true).fill_popular(true);
        assert_eq!(opened.recommend(&query).unwrap(), fitted.recommend(&query).unwrap());
    }
    opened.write_to(&mut again).unwrap();
    assert!(bytes == again);
}

#[test]
fn every_cut_and_every_changed_byte_is_an_error() {
    let whole = version_1();
    for length in 16..whole.len() {
        assert!(refusal(&whole[..length]).contains("cut short or damaged"), "cut to {length}");
    }
    for place in HEADER..whole.len() {
        let mut bytes = whole.clone();
        bytes[place] ^= 1 << (place % 8);
        assert!(refusal(&bytes).contains("cut short or damaged"), "byte {place}");
    }
    assert!(refusal(&[&whole[..], b"\n"].concat()).contains("damaged"));
}

#[test]
fn foreign_and_newer_files_are_named_as_such() {
    assert!(refusal(b"").contains("not an itemcf model"));
    assert!(refusal(common::SEED.as_bytes()).contains("not an itemcf model"));
    let mut newer = version_1();
    newer[16] = 2;
    assert!(refusal(&newer).contains("has format 2"));
    assert!(matches!(Model::open("data"), Err(Error::File(_))));
}

fn sections(file: &[u8]) -> Vec<Vec<u8>> {
    let mut rest = &file[HEADER..];
    let next = || {
        let length = u64::from_le_bytes(*rest.split_off(..16)?.first_chunk()?);
        rest.split_off(..length as usize).map(Vec::from)
    };
    std::iter::from_fn(next).collect()
}

fn with_right_checksums(sections: &[Vec<u8>]) -> Vec<u8> {
    let (mut file, mut checksum) = (version_1()[..HEADER].to_vec(), 0);
    for section in sections {
        checksum = xxh3_64_with_seed(section, checksum);
        file.extend([section.len() as u64, checksum].map(u64::to_le_bytes).as_flattened());
        file.extend(section);
    }
    file
}

/// Checksums catch accidents. Here they are put right again, to reach the checks behind them.
#[test]
fn a_forged_file_is_refused_or_answers_without_a_panic() {
    let (sound, engine) = (sections(&version_1()), Engine::new(NonZeroUsize::new(1)).unwrap());
    assert!(with_right_checksums(&sound) == version_1());
    let (mut random, mut opened) = (fastrand::Rng::with_seed(5), 0);
    let rounds = std::env::var("FUZZ_ROUNDS").map_or(4000, |rounds| rounds.parse().unwrap());
    for _ in 0..rounds {
        let mut forged = sound.clone();
        for _ in 0..random.usize(1..3) {
            let (a, b) = (random.usize(..sound.len()), random.usize(..sound.len()));
            let place = random.usize(..forged[a].len().max(1));
            match random.u8(..10) {
                0 => forged.swap(a, b),
                1 => forged[a].truncate(place),
                kind => {
                    let byte =
                        [0, 1, 0x7f, 0xff, random.u8(..12), random.u8(..)][usize::from(kind) % 6];
                    forged[a]
                        .iter_mut()
                        .skip(place)
                        .take(random.usize(1..5))
                        .for_each(|old| *old = byte);
                }
            }
        }
        let Ok(model) = Model::read_from(&with_right_checksums(&forged)[..]) else { continue };
        opened += 1;
        for query in [Query::user(3).plus([102]), Query::history(101..108), Query::similar_to(104)]
        {
            let _ = model.recommend(&query.explain(true).fill_popular(true));
        }
        let options = ListOptions { explain: true, fill_popular: true, ..ListOptions::top(5) };
        let _ = itemcf::write::Lists::Recommendations(&options).to_arrow(&engine, &model);
        let _ = model.to_sprs();
    }
    assert!((rounds / 20..rounds / 2).contains(&opened), "{opened} opened");
}

#[test]
fn saving_replaces_a_model_and_no_other_file() {
    let (scratch, model) = (Scratch::new(), Model::read_from(&version_1()[..]).unwrap());
    model.save(scratch.path("m")).unwrap();
    model.without_histories().save(scratch.path("m")).unwrap();
    let anonymous = Model::open(scratch.path("m")).unwrap();
    assert!(matches!(anonymous.recommend(&Query::user(1)), Err(Error::NoHistories)));
    let basket = Query::history([107]).fill_popular(true);
    assert_eq!(anonymous.recommend(&basket).unwrap(), model.recommend(&basket).unwrap());

    assert!(model.save(scratch.path("item.csv")).is_err());
    assert_eq!(scratch.read("item.csv"), common::SEED);
    assert_eq!(scratch.list(""), ["item.csv", "m"]);
}
