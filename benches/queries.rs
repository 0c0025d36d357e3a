//! Times opening a model file, and each kind of query to it: `cargo bench --bench queries -- MODEL`.

use std::error::Error;
use std::hint::black_box;
use std::time::{Duration, Instant};

use itemcf::{Engine, ListOptions, Model, Query, RankedLists};

const QUERIES: usize = 5_000;
const OPENINGS: usize = 5;

/// How long `work` takes on each input, shortest first. Dropping its result is not counted.
fn times<I, T, E>(
    inputs: impl IntoIterator<Item = I>,
    work: impl Fn(I) -> Result<T, E>,
) -> Result<Vec<Duration>, E> {
    let time = |input| {
        let start = Instant::now();
        black_box(work(input)).map(|_kept| start.elapsed())
    };
    let mut times = inputs.into_iter().map(time).collect::<Result<Vec<_>, _>>()?;
    times.sort();
    Ok(times)
}

/// The users who get a list.
fn users(model: &Model) -> itemcf::Result<Vec<String>> {
    let owners = |lists: RankedLists| -> Vec<_> {
        lists.iter().map(|(user, _)| String::from_utf8_lossy(user).into_owned()).collect()
    };
    let mut users = Vec::new();
    model.recommend_all(&Engine::new(None)?, &ListOptions::top(1), owners, |more| {
        users.extend(more);
        Ok(())
    })?;
    Ok(users)
}

fn main() -> Result<(), Box<dyn Error>> {
    // Cargo adds `--bench`, and a bare `cargo bench` runs this too.
    let Some(path) = std::env::args().skip(1).find(|argument| !argument.starts_with('-')) else {
        println!("queries: skipped, since no model file was named");
        return Ok(());
    };
    let read = times(0..OPENINGS, |_| std::fs::read(&path))?[OPENINGS / 2];
    let open = times(0..OPENINGS, |_| Model::open(&path))?[OPENINGS / 2];
    println!("std::fs::read {read:.2?}, Model::open {open:.2?} (medians of {OPENINGS})");

    let model = Model::open(&path)?;
    let (users, mut random) = (users(&model)?, fastrand::Rng::with_seed(1));
    let sample = (0..QUERIES).map(|_| random.choice(&users)).collect::<Option<Vec<_>>>();
    let sample = sample.ok_or("no user of the model gets a list")?;
    let items = Vec::from_iter(model.items());
    let some = Vec::from_iter(random.choose_multiple(&items, 100));
    let item = |number: usize| &items[number * 7919 % items.len()];
    let kinds: [(&str, &dyn Fn(usize) -> Query); 7] = [
        ("user", &|at| Query::user(sample[at])),
        ("n = 500", &|at| Query::user(sample[at]).top(500)),
        ("explain", &|at| Query::user(sample[at]).explain(true)),
        ("exclude 100", &|at| Query::user(sample[at]).exclude(&some)),
        ("only 100, fill", &|at| Query::user(sample[at]).only(&some).fill_popular(true)),
        ("basket of 3", &|at| Query::history([at, at + 1, at + 2].map(item))),
        ("similar", &|at| Query::similar_to(item(at))),
    ];
    for (kind, query) in kinds {
        let times = times(0..QUERIES, |at| model.recommend(&query(at)))?;
        let (median, slow) = (times[QUERIES / 2], times[QUERIES * 99 / 100]);
        println!("{kind}: median {median:.1?}, 99th percentile {slow:.1?} (of {QUERIES})");
    }
    Ok(())
}
