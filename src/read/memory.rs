//! Ratings that a program hands over.

use std::fmt::Display;
use std::io::Write;

use itemcf_stages::{HistoryOptions, Ids, RatingBatch, RatingSplit, chain};

use super::decode::Tally;
use super::{Counts, Found, ReadSummary, id};
use crate::{Engine, Error, Ratings, Result};

const SPLIT_BYTES: usize = 8 << 20;

#[derive(Default)]
struct Rows {
    bytes: Vec<u8>,
    users: Vec<[u32; 2]>,
    items: Vec<[u32; 2]>,
    ratings: Vec<f32>,
}

impl Rows {
    fn push(&mut self, user: impl Display, item: impl Display, rating: f32) -> Result<(), String> {
        let (user, item) = (self.store("user", user)?, self.store("item", item)?);
        self.users.push(user);
        self.items.push(item);
        self.ratings.push(rating);
        if rating.is_finite() { Ok(()) } else { Err(format!("the rating is {rating}")) }
    }

    fn store(&mut self, role: &str, id: impl Display) -> Result<[u32; 2], String> {
        let start = self.bytes.len();
        write!(self.bytes, "{id}").map_err(|error| error.to_string())?;
        let id = &self.bytes[start..];
        id::check(id, id.is_ascii())
            .map_err(|problem| format!("the {role} {}", problem.describe(id)))?;
        Ok([start as u32, self.bytes.len() as u32])
    }
}

impl RatingSplit for Rows {
    type Tally = ();

    fn read(
        self,
        take: &mut dyn FnMut(RatingBatch) -> itemcf_engine::Result<()>,
    ) -> itemcf_engine::Result<()> {
        let [users, items] =
            [&self.users, &self.items].map(|spans| Ids { bytes: &self.bytes, spans });
        let (ratings, expected_rows) = (&self.ratings[..], self.ratings.len());
        take(RatingBatch { users, items, ratings, times: &vec![0; expected_rows], expected_rows })
    }
}

pub(crate) fn rows(
    engine: &Engine,
    rows: impl Iterator<Item = (impl Display, impl Display, f32)>,
) -> Result<Ratings> {
    let (mut splits, mut split, mut tally) = (Vec::new(), Rows::default(), Tally::default());
    for (user, item, rating) in rows {
        tally.rows += 1;
        tally.negative_ratings += u64::from(rating < 0.0);
        split
            .push(user, item, rating)
            .map_err(|problem| Error::Value(format!("row {}: {problem}", tally.rows)))?;
        if split.bytes.len() >= SPLIT_BYTES {
            splits.push(std::mem::take(&mut split));
        }
    }
    if tally.rows == 0 {
        return Err(Error::Value("there are no rows".into()));
    }
    splits.push(split);
    let (items, mut sets) =
        chain::read(engine, splits.into_iter(), |_, _| Ok(HistoryOptions::default()))?;
    let users = sets.remove(0);
    let summary = ReadSummary::new(
        engine,
        &items,
        (&users, Counts::of(&users)),
        Found { tally, ..Found::default() },
    )?;
    Ok(Ratings::new(items, users, summary))
}
