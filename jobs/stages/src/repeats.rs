//! From one user's rows to their history: sorted by item, with the repeats of each pair merged.

use itemcf_engine::Entry;

use crate::user_vectors::Observation;
use crate::{Duplicates, HistoryOptions};

/// What stage 2 found of repeated pairs.
#[derive(Clone, Copy, Debug, Default)]
pub struct Repeats {
    /// Rows that were merged into another.
    pub merged_rows: u64,
    /// Pairs whose newest rating depends on how times are read.
    pub disputed_pairs: u64,
}

pub(crate) struct Merger<'o> {
    options: &'o HistoryOptions,
    /// The user's rows, in the order of the input.
    rows: Vec<Observation>,
    /// Each row's item and place in one number, since plain numbers sort fastest.
    places: Vec<u64>,
    history: Vec<Entry<f32>>,
    pub repeats: Repeats,
}

impl<'o> Merger<'o> {
    pub fn new(options: &'o HistoryOptions) -> Self {
        let (rows, places, history, repeats) = Default::default();
        Self { options, rows, places, history, repeats }
    }

    #[inline]
    pub fn add(&mut self, rows: &[Observation]) {
        self.rows.extend_from_slice(rows);
    }

    /// The history of the rows that were added since the last call.
    pub fn take_history(&mut self) -> &mut Vec<Entry<f32>> {
        let Self { options, rows, places, history, repeats } = self;
        places.clear();
        places.extend(
            rows.iter().zip(0..).map(|(row, place)| u64::from(row.item_code) << 32 | place),
        );
        places.sort_unstable();

        history.clear();
        for of_item in places.chunk_by(|a, b| a >> 32 == b >> 32) {
            let rating = match *of_item {
                [only] => rows[only as u32 as usize].rating,
                _ => merge(
                    options,
                    of_item.iter().map(|&place| &rows[place as u32 as usize]),
                    repeats,
                ),
            };
            history.push(Entry::new((of_item[0] >> 32) as u32, rating));
        }
        repeats.merged_rows += (rows.len() - history.len()) as u64;
        rows.clear();
        history
    }
}

fn merge<'r>(
    options: &HistoryOptions,
    rows: impl Iterator<Item = &'r Observation> + Clone,
    repeats: &mut Repeats,
) -> f32 {
    match options.duplicates {
        Duplicates::Max => rows.map(|row| row.rating).fold(f32::MIN, f32::max),
        Duplicates::Sum => {
            // In one fixed order, since that of the rows must not change the sum.
            let mut ratings: Vec<_> = rows.map(|row| f64::from(row.rating)).collect();
            ratings.sort_unstable_by(f64::total_cmp);
            (ratings.into_iter().sum::<f64>() as f32).clamp(f32::MIN, f32::MAX)
        }
        Duplicates::Last => {
            // The last maximum wins, so the input's order settles equal times.
            let newest = |read_time: fn(i64) -> i64| {
                rows.clone().max_by_key(|row| read_time(row.time)).map_or(0.0, |row| row.rating)
            };
            let rating = newest(options.read_time);
            repeats.disputed_pairs +=
                u64::from(options.other_reading.is_some_and(|other| newest(other) != rating));
            rating
        }
    }
}
