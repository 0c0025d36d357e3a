//! Stage 2, a Shuffle: user -> items and ratings, with repeats merged.

use itemcf_engine::shuffle::{Group, Groups, KeyOrder, MapOutput, Reducer};
use itemcf_engine::{Block, Engine, Entry, Error, Matrix, Result, Task, Texts};

use crate::{Duplicates, HistoryOptions, IdOrder, ItemIndex, locality};

/// Every user's history. Users are numbered in the order of their ids, which stay with their block.
#[derive(Clone, Debug)]
pub struct UserVectors {
    ratings: Matrix<f32>,
    ids: Vec<Texts>,
    order: IdOrder,
    repeats: Repeats,
}

/// What stage 2 found of repeated pairs.
#[derive(Clone, Copy, Debug, Default)]
pub struct Repeats {
    /// Rows that were merged into another.
    pub merged_rows: u64,
    /// Pairs whose newest rating depends on how times are read.
    pub disputed_pairs: u64,
}

impl UserVectors {
    /// A row per user, sorted by item number.
    pub fn ratings(&self) -> &Matrix<f32> {
        &self.ratings
    }

    /// How the ids are ordered.
    pub fn order(&self) -> IdOrder {
        self.order
    }

    /// What was found of repeated pairs.
    pub fn repeats(&self) -> Repeats {
        self.repeats
    }

    /// Every id, in order.
    pub fn ids(&self) -> impl Iterator<Item = &[u8]> {
        self.ids.iter().flat_map(Texts::iter)
    }

    /// A user's id.
    pub fn id(&self, user: u32) -> &[u8] {
        let block = self.ratings.block_of(user);
        self.ids[block].get((user - self.ratings.blocks()[block].row_range().start) as usize)
    }

    /// The number of the user with this id.
    pub fn find(&self, id: &[u8]) -> Option<u32> {
        let after = self.ids.partition_point(|ids| self.order.compare(ids.get(0), id).is_le());
        let block = after.checked_sub(1)?;
        let place = self.order.find(&self.ids[block], id)?;
        Some(self.ratings.blocks()[block].row_range().start + place as u32)
    }
}

/// One row of the input, less its user.
#[derive(Clone, Copy)]
pub(crate) struct Observation {
    pub item_code: u32,
    pub rating: f32,
    pub time: i64,
}

/// The map side of this stage, from stage 1's pass. Both lists have an element per map task.
pub(crate) struct Rows {
    pub by_user: Vec<MapOutput<Observation>>,
    pub items_by_code: Vec<Vec<u32>>,
}

struct ToVectors<'j> {
    order: IdOrder,
    items_by_code: &'j [Vec<u32>],
    options: &'j HistoryOptions,
}

impl Reducer<Observation> for ToVectors<'_> {
    type Output = (Texts, Block<f32>, Repeats);

    fn order(&self) -> &impl KeyOrder {
        &self.order
    }

    fn reduce(&self, users: Groups<Observation>, _: &mut Task) -> Result<Self::Output> {
        let (mut ids, mut block) = (Texts::default(), Block::new(0, users.record_count()));
        let (mut packed, mut history) = (Vec::new(), Vec::new());
        let (mut pairs, mut disputed_pairs) = (0, 0);
        for user in users.iter() {
            history.clear();
            disputed_pairs += self.history(user, &mut packed, &mut history);
            pairs += history.len();
            if let Some(least) = self.options.least_nonzero_ratings {
                history.retain(|entry| entry.value() != 0.0);
                if history.len() < least.max(1) as usize {
                    continue;
                }
            }
            ids.push(self.order.spelling(user.key()));
            block.push_row(|out| out.extend_from_slice(&history));
        }
        let merged_rows = (users.record_count() - pairs) as u64;
        Ok((ids, block.finish(), Repeats { merged_rows, disputed_pairs }))
    }
}

impl ToVectors<'_> {
    /// Appends a user's history, and returns the number of disputed pairs in it.
    fn history(
        &self,
        user: Group<Observation>,
        packed: &mut Vec<u64>,
        out: &mut Vec<Entry<f32>>,
    ) -> u64 {
        // Plain numbers sort fastest, and they put the ratings of repeats in one fixed order.
        packed.clear();
        self.for_each_row(user, |item, row| {
            packed.push(u64::from(item) << 32 | u64::from(row.rating.to_bits()));
        });
        packed.sort_unstable();
        let item = |packed: &u64| (packed >> 32) as u32;
        let rating = |packed: &u64| f32::from_bits(*packed as u32);
        if packed.windows(2).all(|pair| item(&pair[0]) != item(&pair[1])) {
            out.extend(packed.iter().map(|row| Entry::new(item(row), rating(row))));
            return 0;
        }

        let merge: fn(f64, f64) -> f64 = match self.options.duplicates {
            Duplicates::Last => return self.newest_rows(user, out),
            Duplicates::Sum => |a, b| a + b,
            Duplicates::Max => f64::max,
        };
        out.extend(packed.chunk_by(|a, b| item(a) == item(b)).map(|repeats| {
            let ratings = repeats[1..].iter().map(|row| f64::from(rating(row)));
            let merged = ratings.fold(f64::from(rating(&repeats[0])), merge) as f32;
            Entry::new(item(&repeats[0]), merged.clamp(f32::MIN, f32::MAX))
        }));
        0
    }

    fn newest_rows(&self, user: Group<Observation>, out: &mut Vec<Entry<f32>>) -> u64 {
        let mut rows = Vec::new();
        self.for_each_row(user, |item, row| rows.push((item, row.time, row.rating)));
        // The sort is stable and the last maximum wins, so the input's order settles equal times.
        rows.sort_by_key(|&(item, ..)| item);
        let mut disputed_pairs = 0;
        for repeats in rows.chunk_by(|a, b| a.0 == b.0) {
            let newest = |read_time: fn(i64) -> i64| {
                let row = repeats.iter().max_by_key(|&&(_, time, _)| read_time(time));
                row.map(|&(item, _, rating)| Entry::new(item, rating))
            };
            let chosen = newest(self.options.read_time);
            disputed_pairs +=
                u64::from(self.options.other_reading.is_some_and(|other| newest(other) != chosen));
            out.extend(chosen);
        }
        disputed_pairs
    }

    #[inline]
    fn for_each_row(&self, user: Group<Observation>, mut visit: impl FnMut(u32, &Observation)) {
        for part in user.parts() {
            let items = &self.items_by_code[part.task];
            part.values.iter().for_each(|row| visit(items[row.item_code as usize], row));
        }
    }
}

pub(crate) fn run(
    engine: &Engine,
    Rows { by_user, items_by_code }: Rows,
    items: &mut ItemIndex,
    options: &HistoryOptions,
) -> Result<UserVectors> {
    let stage = engine.stage("userVectors");
    let order = IdOrder::of_outputs(&stage, &by_user)?;
    let job = ToVectors { order, items_by_code: &items_by_code, options };

    let (mut ids, mut blocks, mut users) = (Vec::new(), Vec::new(), 0);
    let mut repeats = Repeats::default();
    for (block_ids, block, found) in stage.reduce(&job, by_user)? {
        repeats.merged_rows += found.merged_rows;
        repeats.disputed_pairs += found.disputed_pairs;
        if !block_ids.is_empty() {
            blocks.push(block.numbered_from(users));
            users = users.checked_add(block_ids.len() as u32).ok_or(Error::TooMany("users"))?;
            ids.push(block_ids);
        }
    }
    stage.produced(users as usize);
    let ratings = Matrix::new(blocks, items.count());
    let ratings = locality::regroup(&stage, items, ratings)?;
    Ok(UserVectors { ratings, ids, order, repeats })
}
