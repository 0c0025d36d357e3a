//! Gives each rating its item's name, by a reduce-side join:
//! `cargo run --example join -- NAMES RATINGS OUT`, for lines `item,name` and `user,item,rating`.
//!
//! A tag at the end of each key sorts an item's name ahead of its ratings, so however many those
//! are, only the name is held in memory.

use std::path::Path;

use itemcf_text::{Collector, Job, Output, Record, Result, SameGroup, Settings, Values};

const NAME: u8 = 0;
const RATING: u8 = 1;

struct Join<'j> {
    names: &'j Path,
}

fn item(key: &[u8]) -> &[u8] {
    &key[..key.len() - 1]
}

impl Job for Join<'_> {
    type Value = String;

    const SAME_GROUP: Option<SameGroup> = Some(|a, b| item(a) == item(b));

    fn partition(&self, key: &[u8], parts: usize) -> usize {
        itemcf_text::hadoop_partition(item(key), parts)
    }

    fn map<'a>(&self, line: Record<'a>, out: &mut Collector<'a, String>) -> Result<()> {
        let is_name = line.source.path().is_some_and(|path| path.starts_with(self.names));
        match String::from_utf8_lossy(line.text)
            .splitn(if is_name { 2 } else { 3 }, ',')
            .collect::<Vec<_>>()[..]
        {
            [item, name] if is_name => out.emit([item.as_bytes(), &[NAME]].concat(), name.into()),
            [user, item, rating] => {
                out.emit([item.as_bytes(), &[RATING]].concat(), format!("{user}\t{rating}"))
            }
            _ => out.counters.add("MALFORMED_LINES", 1),
        }
        Ok(())
    }

    fn reduce(&self, values: &mut impl Values<String>, out: &mut Output) -> Result<()> {
        let mut name = None;
        while let Some(value) = values.next() {
            match (values.key().last(), &name) {
                (Some(&NAME), _) => name = Some(value),
                (_, Some(name)) => out.write(name.as_bytes(), &value)?,
                (_, None) => out.counters.add("RATINGS_WITHOUT_A_NAME", 1),
            }
        }
        Ok(())
    }
}

fn main() -> Result<()> {
    let paths: Vec<String> = std::env::args().skip(1).collect();
    let [names, ratings, output] = &paths[..] else { panic!("usage: join NAMES RATINGS OUT") };
    let counters = itemcf_text::run(
        &Join { names: names.as_ref() },
        &[names, ratings],
        output,
        &Settings::default(),
    )?;
    println!("{} ratings without a name", counters.get("RATINGS_WITHOUT_A_NAME"));
    Ok(())
}
