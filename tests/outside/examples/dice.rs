//! Trains a measure that itemcf does not have, saves it, and serves it from the file.

use itemcf::similarity::Similarity;
use itemcf::{Model, Query, Ratings, Recommender};

/// Dice's coefficient: the users who have both items, over the mean of each one's users.
struct Dice;

impl Similarity for Dice {
    fn name(&self) -> &str {
        "dice"
    }

    fn score(&self, both: f64, users: f64, other_users: f64) -> f64 {
        2.0 * both / (users + other_users)
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let path = std::env::args_os().nth(1).ok_or("usage: outside MODEL")?;
    let rows = [("ann", "tea", 1.0), ("ann", "milk", 1.0), ("bo", "tea", 4.0), ("cy", "tea", 2.0)];
    Recommender::new().similarity(Dice).fit(Ratings::from_rows(rows)?)?.save(&path)?;

    let model = Model::open(&path)?;
    assert_eq!(model.info().settings.similarity, "dice");
    // Tea has three users and milk one, whom they share: 2 * 1 / (3 + 1), times the rating of tea.
    std::thread::scope(|threads| {
        for (query, score) in [(Query::user("bo"), 2.0), (Query::history(["tea"]), 0.5)] {
            let model = &model;
            threads.spawn(move || {
                let best = &model.recommend(&query).expect("an answer").items[0];
                assert_eq!((best.item.as_str(), best.score), ("milk", score));
            });
        }
    });
    Ok(())
}
