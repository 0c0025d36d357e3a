//! Which of a user's rows are held out of training.
//!
//! Rows of one user with one time are an *order*, and are never parted. Rows with no time go by
//! their item, so that the repeats of a pair stay together.

use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::user_vectors::Observation;
use crate::{ItemIndex, NO_TIME};

/// Gives each row a level. Level 0 is for training, and each later one is held out of those before.
#[derive(Clone, Debug)]
pub enum HoldOut {
    /// Each of these times, oldest first, starts a level.
    After(Vec<i64>),
    /// Each of so many levels takes the newest of the orders that a user has left.
    Last(u8, Portion),
    /// The same, but the orders are drawn with this seed.
    Random(u8, Portion, u64),
}

/// How many of a user's orders a level takes. One is always left for training.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Portion {
    /// This share of them, above 0 and below 1.
    Share(f64),
    /// This many.
    Orders(u32),
}

impl HoldOut {
    /// The number of levels after 0.
    pub(crate) fn held_levels(&self) -> u8 {
        match self {
            Self::After(starts) => starts.len() as u8,
            Self::Last(levels, _) | Self::Random(levels, ..) => *levels,
        }
    }

    pub(crate) fn assign(
        &self,
        (user, rows): (&[u8], &[Observation]),
        (items, read_time): (&ItemIndex, fn(i64) -> i64),
        levels: &mut Vec<u8>,
    ) {
        levels.clear();
        let (portion, seed) = match *self {
            Self::After(ref starts) => {
                let level = |row: &Observation| {
                    starts.partition_point(|&start| start <= read_time(row.time))
                };
                return levels.extend(rows.iter().map(|row| level(row) as u8));
            }
            Self::Last(_, portion) => (portion, None),
            Self::Random(_, portion, seed) => (portion, Some(xxh3_64_with_seed(user, seed))),
        };
        let order_of = |row: &Observation| match (seed, row.time) {
            (None, time) => read_time(time),
            (Some(seed), NO_TIME) => xxh3_64_with_seed(items.id(row.item_code), seed).cast_signed(),
            (Some(seed), time) => {
                xxh3_64_with_seed(&read_time(time).to_le_bytes(), !seed).cast_signed()
            }
        };
        let of_rows: Vec<i64> = rows.iter().map(order_of).collect();
        let mut orders = of_rows.clone();
        orders.sort_unstable();
        orders.dedup();
        levels.resize(rows.len(), 0);
        for level in (1..=self.held_levels()).rev() {
            // Rounded at random, so that users with few orders are tested in their due share.
            let chance =
                |seed| (xxh3_64_with_seed(&[level], seed) >> 11) as f64 / (1u64 << 53) as f64;
            let taken = match portion {
                Portion::Orders(count) => count as usize,
                Portion::Share(share) => {
                    (share * orders.len() as f64 + seed.map_or(1.0 - 1e-9, chance)) as usize
                }
            };
            orders.truncate(orders.len().saturating_sub(taken).max(1));
            let held =
                of_rows.iter().zip(&mut *levels).filter(|(order, _)| Some(*order) > orders.last());
            held.for_each(|(_, earlier)| *earlier = level.max(*earlier));
        }
    }
}
