//! From one user's rows to their history: sorted by item, with the repeats of each pair merged.

use std::cmp::Ordering;
use std::ops::Range;

use itemcf_engine::Entry;

use crate::user_vectors::Observation;
use crate::{Duplicates, HistoryOptions};

/// The most half-lives that a row ages. Scores are products of faded numbers, and must not vanish.
const OLDEST: f64 = 32.0;

/// What stage 2 found of repeated pairs.
#[derive(Clone, Copy, Debug, Default)]
pub struct Repeats {
    /// Rows that were merged into another.
    pub merged_rows: u64,
    /// Pairs whose newest rating depends on how times are read.
    pub disputed_pairs: u64,
}

/// How rows lose weight with age, in the units of [`HistoryOptions::read_time`].
#[derive(Clone, Copy, Debug)]
pub struct Fade {
    /// The age at which a row counts for half.
    pub half_life: f64,
    /// The time at which it counts in full.
    pub newest: i64,
}

impl Fade {
    fn at(self, time: i64) -> f64 {
        libm::exp2(-(self.newest.saturating_sub(time) as f64 / self.half_life).clamp(0.0, OLDEST))
    }
}

/// The rows that make up one set of histories.
#[derive(Clone, Debug)]
pub(crate) struct View {
    pub levels: Range<u8>,
    pub fade: Option<Fade>,
}

pub(crate) struct Merger<'o> {
    options: &'o HistoryOptions,
    /// The user's rows, in the order of the input.
    pub rows: Vec<Observation>,
    /// Each row's level, if any rows are held out.
    pub levels: Vec<u8>,
    /// Each row's item and place in one number, since plain numbers sort fastest.
    places: Vec<u64>,
    pub history: Vec<Entry<f32>>,
    /// If rows fade: what is left of each pair's newest row, with the sign of its rating.
    pub presence: Vec<Entry<f32>>,
}

impl<'o> Merger<'o> {
    pub fn new(options: &'o HistoryOptions) -> Self {
        let (rows, levels, places, history, presence) = Default::default();
        Self { options, rows, levels, places, history, presence }
    }

    /// Makes the history of the rows in a view.
    pub fn merge(&mut self, view: &View, repeats: &mut Repeats) {
        let Self { options, rows, levels, places, history, presence } = self;
        places.clear();
        places.extend(
            rows.iter().zip(0..).map(|(row, place)| u64::from(row.item_code) << 32 | place),
        );
        if !levels.is_empty() {
            places.retain(|&place| view.levels.contains(&levels[place as u32 as usize]));
        }
        places.sort_unstable();

        history.clear();
        presence.clear();
        for of_item in places.chunk_by(|a, b| a >> 32 == b >> 32) {
            let (item, of_pair) = (
                (of_item[0] >> 32) as u32,
                of_item.iter().map(|&place| &rows[place as u32 as usize]),
            );
            let rating = match (of_item, view.fade) {
                (&[only], None) => rows[only as u32 as usize].rating,
                (_, None) => merge(options, of_pair, |_| 1.0, repeats),
                (_, Some(fade)) => {
                    let left = |row: &Observation| fade.at((options.read_time)(row.time));
                    let rating = merge(options, of_pair.clone(), left, repeats);
                    let freshest = of_pair.map(left).fold(0.0, f64::max) as f32;
                    presence.push(Entry::new(
                        item,
                        if rating == 0.0 { 0.0 } else { freshest.copysign(rating) },
                    ));
                    rating
                }
            };
            history.push(Entry::new(item, rating));
        }
        repeats.merged_rows += (places.len() - history.len()) as u64;
    }
}

/// `left` says what is left of a row.
fn merge<'r>(
    options: &HistoryOptions,
    rows: impl Iterator<Item = &'r Observation> + Clone,
    left: impl Fn(&Observation) -> f64,
    repeats: &mut Repeats,
) -> f32 {
    let rating = |row: &Observation| f64::from(row.rating) * left(row);
    let merged = match options.duplicates {
        Duplicates::Max => rows.map(rating).fold(f64::MIN, f64::max),
        Duplicates::Sum => {
            // In one fixed order, since that of the rows must not change the sum.
            let mut ratings: Vec<_> = rows.map(rating).collect();
            ratings.sort_unstable_by(f64::total_cmp);
            ratings.into_iter().sum()
        }
        Duplicates::Last => {
            // The last maximum wins, so the input's order settles equal times.
            let newest = |read_time: fn(i64) -> i64| {
                let by_rating = |a: f32, b: f32| {
                    if options.is_unordered { a.total_cmp(&b) } else { Ordering::Equal }
                };
                let is_newer = |a: &&Observation, b: &&Observation| {
                    read_time(a.time).cmp(&read_time(b.time)).then(by_rating(a.rating, b.rating))
                };
                rows.clone().max_by(is_newer).map_or(0.0, rating)
            };
            let rating = newest(options.read_time);
            repeats.disputed_pairs +=
                u64::from(options.other_reading.is_some_and(|other| newest(other) != rating));
            rating
        }
    };
    (merged as f32).clamp(f32::MIN, f32::MAX)
}
