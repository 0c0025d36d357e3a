//! Stage 2, a Shuffle: user -> items and ratings, with repeats merged.

use std::ops::Range;
use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use itemcf_engine::archive::{Reader, Writer};
use itemcf_engine::shuffle::{Dictionary, Groups, KeyOrder, Reducer, Run};
use itemcf_engine::{
    Block, Engine, Entry, Error, Matrix, Reservation, Result, Stage, Stored, Task, Texts,
    storable_as_bytes,
};

use crate::item_id_index::Rows;
use crate::kept::Output;
use crate::repeats::{Merger, Repeats};
use crate::room::Sizes;
use crate::{HistoryOptions, IdOrder, ItemIndex, locality};

pub(crate) const NAME: &str = "userVectors";

/// Every user's history. Users are numbered in the order of their ids, which stay with their block.
#[derive(Clone, Debug)]
pub struct UserVectors {
    ratings: Matrix<f32>,
    ids: Vec<Stored<Texts>>,
    first_ids: Texts,
    order: IdOrder,
    repeats: Repeats,
    _longest_row: Option<Arc<Reservation>>,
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

    /// Every id in order, a block at a time.
    pub fn id_blocks(&self) -> impl Iterator<Item = Result<Arc<Texts>>> {
        self.ids.iter().map(Stored::load)
    }

    /// The ids of a range of users.
    pub fn ids(&self, users: Range<u32>) -> Result<Arc<Texts>> {
        let first = self.ratings.block_of(users.start);
        let blocks = self.ratings.blocks()[first..]
            .iter()
            .map(|block| block.row_range())
            .zip(&self.ids[first..]);
        let mut all = Texts::default();
        for (rows, ids) in blocks.take_while(|(rows, _)| rows.start < users.end) {
            let ids = ids.load()?;
            if rows == users {
                return Ok(ids);
            }
            let wanted = users.start.max(rows.start)..users.end.min(rows.end);
            wanted.for_each(|user| all.push(ids.get((user - rows.start) as usize)));
        }
        Ok(all.into())
    }

    /// The number of the user with each of these ids. Each block of ids is loaded at most once.
    pub fn find<'i>(&self, ids: impl Iterator<Item = &'i [u8]>) -> Result<Vec<Option<u32>>> {
        let mut sought: Vec<_> =
            ids.enumerate().map(|(place, id)| (self.blocks_up_to(id), place, id)).collect();
        sought.sort_unstable_by_key(|&(blocks, ..)| blocks);
        let mut found = vec![None; sought.len()];
        for in_block in sought.chunk_by(|a, b| a.0 == b.0) {
            let Some(block) = in_block[0].0.checked_sub(1) else { continue };
            let (ids, first_user) =
                (self.ids[block].load()?, self.ratings.blocks()[block].row_range().start);
            for &(_, place, id) in in_block {
                found[place] = self.order.find(&ids, id).map(|user| first_user + user as u32);
            }
        }
        Ok(found)
    }

    /// A user's ratings, sorted by item.
    pub fn history(&self, id: &[u8]) -> Result<Option<Vec<Entry<f32>>>> {
        let Some(block) = self.blocks_up_to(id).checked_sub(1) else { return Ok(None) };
        let Some(place) = self.order.find(&*self.ids[block].load()?, id) else { return Ok(None) };
        let block = self.ratings.blocks()[block].load()?;
        Ok(Some(block.row(block.row_range().start + place as u32).to_vec()))
    }

    /// The same users, with their items numbered as in `new`. Those that it lacks are left out.
    pub fn renumbered(&self, engine: &Engine, old: &ItemIndex, new: &ItemIndex) -> Result<Self> {
        let (stage, _numbers) = (engine.stage("histories"), old.reserve(engine, 8)?);
        let numbers: Vec<_> = (0..old.count()).map(|item| new.find(old.id(item))).collect();
        let ratings =
            locality::renumber(&stage, self.ratings.clone(), |item| numbers[item as usize])?;
        stage.produced(ratings.entry_count());
        stage.count(
            "UNKNOWN_ITEMS",
            numbers.iter().filter(|number| number.is_none()).count() as u64,
        );
        stage.count(
            "UNKNOWN_ITEM_RATINGS",
            (self.ratings.entry_count() - ratings.entry_count()) as u64,
        );
        Ok(Self { ratings: Matrix::new(ratings.into_blocks(), new.count()), ..self.clone() })
    }

    /// No users at all, for that many items.
    pub fn none(items: u32) -> Self {
        Self::without_ids(Matrix::new(Vec::new(), items), IdOrder::Text)
    }

    /// The number of blocks whose first id is not after `id`.
    fn blocks_up_to(&self, id: &[u8]) -> usize {
        let place = self.order.place_of(id);
        self.first_ids.partition_point(|first| place(first).is_le())
    }

    fn push_ids(&mut self, stage: &Stage, ids: Texts) -> Result<()> {
        stage.produced(ids.len());
        self.first_ids.push(ids.get(0));
        stage.store(ids).map(|ids| self.ids.push(ids))
    }

    fn without_ids(ratings: Matrix<f32>, order: IdOrder) -> Self {
        Self {
            ratings,
            ids: Vec::new(),
            first_ids: Texts::default(),
            order,
            repeats: Repeats::default(),
            _longest_row: None,
        }
    }
}

impl Output for UserVectors {
    const STAGE: &'static str = NAME;

    fn save(&self, out: &mut Writer) -> Result<()> {
        out.put(&u8::from(self.order))?;
        out.put_matrix(&self.ratings)?.into_iter().try_for_each(|users| out.put(&*self.ids(users)?))
    }

    fn restore(input: &mut Reader, stage: &Stage) -> Result<Self> {
        let (order, ratings) = (input.get::<u8>()?.into(), input.get_matrix(stage)?);
        let mut users = Self::without_ids(ratings.clone(), order);
        for block in ratings.blocks() {
            let ids = input.get_if(|ids: &Texts| ids.is_sound(block.row_range().len()))?;
            users.push_ids(stage, ids)?;
        }
        Ok(users)
    }
}

/// One row of the input, less its user.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Observation {
    /// The item's code in its map task, and once sorted its number.
    pub item_code: u32,
    pub rating: f32,
    pub time: i64,
}

storable_as_bytes!((Observation));

struct ToVectors<'j> {
    order: IdOrder,
    options: &'j HistoryOptions,
    engine: &'j Engine,
    sizes: Sizes,
}

impl ToVectors<'_> {
    /// Takes one user's rows, and asks for memory if they outgrow the task's share.
    fn gather(
        &self,
        user: &mut Groups<Observation, impl KeyOrder>,
        merger: &mut Merger,
    ) -> Result<Vec<Reservation>> {
        let (mut rows, mut allowed, mut room) = (0, Sizes::rows_in_share(self.engine), Vec::new());
        while let Some(part) = user.next_part() {
            rows += part.values.len();
            if rows > allowed {
                match Sizes::reserve_rows(self.engine, rows / 4) {
                    Err(Error::Memory { .. }) => break,
                    more => room.push(more?),
                }
                allowed = rows + rows / 4;
            }
            merger.add(part.values);
        }
        if rows <= allowed {
            return Ok(room);
        }
        drop(room);
        rows += std::iter::from_fn(|| Some(user.next_part()?.values.len())).sum::<usize>();
        Err(Sizes { longest_history: rows, ..self.sizes }.refusal(self.engine))
    }
}

impl Reducer<Observation> for ToVectors<'_> {
    type Output = (Texts, Block<f32>, Repeats);

    fn order(&self) -> &impl KeyOrder {
        &self.order
    }

    fn reduce(
        &self,
        users: &mut Groups<Observation, impl KeyOrder>,
        _: &mut Task,
    ) -> Result<Self::Output> {
        let (mut ids, mut block) =
            (Texts::default(), Block::new(0, users.most_records().min(1 << 20)));
        let mut merger = Merger::new(self.options);
        while users.next_group() {
            let _room = self.gather(users, &mut merger)?;
            let history = merger.take_history();
            if let Some(least) = self.options.least_nonzero_ratings {
                history.retain(|entry| entry.value() != 0.0);
                if history.len() < least.max(1) as usize {
                    continue;
                }
            }
            block.push_row(|out| out.extend_from_slice(history));
            ids.push(self.order.spelling(users.key()));
        }
        Ok((ids.clone(), block.finish(), merger.repeats))
    }
}

/// Sorts each map task's rows by user, and gives their items the numbers from stage 1.
fn sort(
    stage: &Stage,
    rows: Vec<Rows>,
    items: &ItemIndex,
    order: IdOrder,
) -> Result<Vec<Run<Observation>>> {
    let _dictionary =
        items.reserve(stage.engine(), 72 + items.ids().byte_count() / items.ids().len().max(1))?;
    let ranks = Dictionary::of(items.ids());
    stage.tasks(rows, |Rows { items: seen, by_user, .. }, _| {
        let seen = seen.load()?;
        let ids = seen.keys().iter().map(|id| items.order().spelling(id));
        let numbers: Vec<_> =
            ranks.codes_of(ids).into_iter().map(|rank| items.ties().column(rank)).collect();
        let mut by_user = by_user.take()?;
        by_user
            .values_mut()
            .iter_mut()
            .for_each(|row| row.item_code = numbers[row.item_code as usize]);
        stage.sort(by_user, &order)
    })
}

pub(crate) fn run(
    engine: &Engine,
    rows: Vec<Rows>,
    items: &mut ItemIndex,
    options: &HistoryOptions,
) -> Result<UserVectors> {
    let stage = engine.stage(NAME);
    let order = IdOrder::of_all(rows.iter().map(|rows| rows.user_order));
    let runs = sort(&stage, rows, items, order)?;

    let mut users = UserVectors::without_ids(Matrix::new(Vec::new(), 0), order);
    let (mut blocks, mut count, mut sizes) = (Vec::new(), 0, items.sizes);
    stage.reduce(
        &ToVectors { order, options, engine, sizes },
        runs,
        |_, (ids, block, repeats)| {
            users.repeats.merged_rows += repeats.merged_rows;
            users.repeats.disputed_pairs += repeats.disputed_pairs;
            if ids.is_empty() {
                return Ok(());
            }
            let (first, lengths) = (count, block.rows().map(|(_, history)| history.len()));
            sizes.longest_history = lengths.fold(sizes.longest_history, usize::max);
            count = u32::checked_add(count, ids.len() as u32).ok_or(Error::TooMany("users"))?;
            blocks.push(stage.store_block(block.numbered_from(first))?);
            users.push_ids(&stage, ids)
        },
    )?;
    sizes.most_users = sizes.most_users.min(count as usize);
    users._longest_row = Some(sizes.reserve_longest_row(engine)?.into());
    let ratings = Matrix::new(blocks, items.count());
    Ok(UserVectors { ratings: locality::regroup(&stage, items, ratings)?, ..users })
}
