//! Each user's two best-rated items, by secondary sort: `cargo run --example top_n -- IN OUT`.
//!
//! The key is `user,rating`. Keys are partitioned and grouped by the user alone, but sorted by the
//! rating too, so each group arrives best first and nothing is held in memory.

use std::cmp::Ordering;

use itemcf_text::{Collector, Job, Output, Record, Result, SameGroup, Settings, SortOrder, Values};

struct TopN(usize);

fn user_and_rating(key: &[u8]) -> (&str, f64) {
    let (user, rating) =
        str::from_utf8(key).ok().and_then(|key| key.split_once(',')).unwrap_or_default();
    (user, rating.parse().unwrap_or(0.0))
}

fn by_user_then_best_first(a: &[u8], b: &[u8]) -> Ordering {
    let ((user_a, rating_a), (user_b, rating_b)) = (user_and_rating(a), user_and_rating(b));
    user_a.cmp(user_b).then(rating_b.total_cmp(&rating_a))
}

impl Job for TopN {
    type Value = String;

    const SORT_ORDER: Option<SortOrder> = Some(by_user_then_best_first);
    const SAME_GROUP: Option<SameGroup> = Some(|a, b| user_and_rating(a).0 == user_and_rating(b).0);

    fn partition(&self, key: &[u8], parts: usize) -> usize {
        itemcf_text::hadoop_partition(user_and_rating(key).0.as_bytes(), parts)
    }

    fn map<'a>(&self, line: Record<'a>, out: &mut Collector<'a, String>) -> Result<()> {
        match String::from_utf8_lossy(line.text).split(',').collect::<Vec<_>>()[..] {
            [user, item, rating] if rating.parse::<f64>().is_ok() => {
                out.emit(format!("{user},{rating}").into_bytes(), item.into())
            }
            _ => out.counters.add("MALFORMED_LINES", 1),
        }
        Ok(())
    }

    fn reduce(&self, items: &mut impl Values<String>, out: &mut Output) -> Result<()> {
        for _ in 0..self.0 {
            let Some(item) = items.next() else { break };
            let (user, rating) = user_and_rating(items.key());
            out.write(user.as_bytes(), &format!("{item}\t{rating}"))?;
        }
        Ok(())
    }
}

fn main() -> Result<()> {
    let paths: Vec<String> = std::env::args().skip(1).collect();
    let (output, inputs) = paths.split_last().expect("usage: top_n IN OUT");
    let counters = itemcf_text::run(
        &TopN(2),
        inputs,
        output,
        &Settings { reducers: 2, ..Settings::default() },
    )?;
    println!("{} malformed lines", counters.get("MALFORMED_LINES"));
    Ok(())
}
