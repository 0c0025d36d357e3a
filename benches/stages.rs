//! Times each of the eight stages on two shapes of data: `cargo bench`.

use std::fmt::Write;
use std::time::Duration;

use criterion::{Criterion, SamplingMode, Throughput};
use itemcf::engine::StageReport;
use itemcf::read::{Listing, ReadOptions};
use itemcf::{Engine, ListOptions, Ratings, Recommender};

const ROWS: u32 = 500_000;

/// Rows whose items follow a long tail.
fn ratings(users: u32, items: u32) -> String {
    let (mut random, mut text) = (fastrand::Rng::with_seed(1), String::new());
    for _ in 0..ROWS {
        let (user, item) = (random.u32(..users), (random.f64().powi(3) * f64::from(items)) as u32);
        writeln!(text, "{user},{item},{}", random.u8(1..=5)).unwrap();
    }
    text
}

/// Stages hand their blocks on and free them, so each is timed within a whole run.
fn run(engine: &Engine, input: &Listing) -> Vec<StageReport> {
    let ratings = Ratings::read(engine, input, &ReadOptions::default()).unwrap();
    let model = Recommender::new().fit_on(engine, ratings).unwrap();
    model
        .recommend_all(engine, &ListOptions::top(10), |lists| lists.entry_count(), |_| Ok(()))
        .unwrap();
    engine.take_reports()
}

fn main() {
    let brief = Duration::from_millis(500);
    let mut criterion = Criterion::default()
        .sample_size(10)
        .warm_up_time(brief)
        .measurement_time(brief)
        .configure_from_args();
    let engine = Engine::new(None).unwrap();
    for (shape, users, items) in [("dense", 4_000, 4_000), ("sparse", 60_000, 50_000)] {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, ratings(users, items)).unwrap();
        let input = Listing::new(&[&file]).unwrap();
        let mut group = criterion.benchmark_group(shape);
        group.sampling_mode(SamplingMode::Flat).throughput(Throughput::Elements(ROWS.into()));
        for (number, stage) in run(&engine, &input).iter().enumerate() {
            group.bench_function(stage.name, |bencher| {
                bencher.iter_custom(|runs| {
                    (0..runs).map(|_| run(&engine, &input)[number].elapsed).sum()
                });
            });
        }
        group.finish();
    }
    criterion.final_summary();
}
