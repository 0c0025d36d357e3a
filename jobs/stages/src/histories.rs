//! Stage 2's output.

use std::ops::Range;
use std::sync::Arc;

use itemcf_engine::archive::{Reader, Writer};
use itemcf_engine::{
    Block, Engine, Entry, Matrix, Reservation, Result, Stage, Stored, StoredBlock, Texts,
};

use crate::kept::Output;
use crate::user_vectors::NAME;
use crate::{IdOrder, ItemIndex, Repeats, locality};

/// Every user's history. Users are numbered in the order of their ids, which stay with their block.
#[derive(Clone, Debug)]
pub struct UserVectors {
    pub(crate) ratings: Matrix<f32>,
    /// Under a half-life, the same entries with what is left of each pair, and its rating's sign.
    pub(crate) presence: Option<Matrix<f32>>,
    ids: Vec<Stored<Texts>>,
    first_ids: Texts,
    order: IdOrder,
    pub(crate) repeats: Repeats,
    pub(crate) _longest_row: Option<Arc<Reservation>>,
}

impl UserVectors {
    /// A row per user, sorted by item number.
    pub fn ratings(&self) -> &Matrix<f32> {
        &self.ratings
    }

    /// Whether the ratings have faded with age.
    pub fn has_faded(&self) -> bool {
        self.presence.is_some()
    }

    /// The same users, with what is left of each pair as its rating, if they have faded.
    pub(crate) fn as_presence(&self) -> Self {
        self.with_ratings(self.presence.as_ref().unwrap_or(&self.ratings).clone())
    }

    /// The same users with other ratings, which must be in blocks of the same rows.
    pub(crate) fn with_ratings(&self, ratings: Matrix<f32>) -> Self {
        Self { ratings, presence: None, ..self.clone() }
    }

    /// The same users, less the entries that `thin` leaves out of each block.
    pub fn thinned(
        &self,
        stage: &Stage,
        thin: impl Fn(&Block<f32>) -> Result<Block<f32>> + Sync,
    ) -> Result<Self> {
        let thinned = |matrix| stage.thin_blocks(matrix, |block, _| thin(block));
        Ok(Self {
            presence: self.presence.as_ref().map(thinned).transpose()?,
            ..self.with_ratings(thinned(&self.ratings)?)
        })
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
        let (ids, block) = (self.ids[block].load()?, self.ratings.blocks()[block].load()?);
        let Some(place) = self.order.find(&ids, id) else { return Ok(None) };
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
        Ok(self.with_ratings(Matrix::new(ratings.into_blocks(), new.count())))
    }

    /// The same users, with each item given the number at its place. An empty table changes none.
    pub(crate) fn numbered_by(self, stage: &Stage, numbers: &[u32]) -> Result<Self> {
        if numbers.is_empty() {
            return Ok(self);
        }
        let renumbered =
            |matrix| locality::renumber(stage, matrix, |item| Some(numbers[item as usize]));
        Ok(Self {
            ratings: renumbered(self.ratings)?,
            presence: self.presence.map(renumbered).transpose()?,
            ..self
        })
    }

    /// Ranges of users, which must come in order, as one set.
    pub(crate) fn join(stage: &Stage, ranges: impl Iterator<Item = Result<Self>>) -> Result<Self> {
        let (mut all, mut tables, mut columns) = (Self::none(0), [Vec::new(), Vec::new()], 0);
        for range in ranges {
            let range = range?;
            (all.order, columns) = (range.order, range.ratings.column_count());
            range
                .id_blocks()
                .try_for_each(|ids| all.push_ids(stage, Arc::unwrap_or_clone(ids?)))?;
            for (blocks, matrix) in tables.iter_mut().zip([Some(range.ratings), range.presence]) {
                for block in matrix.into_iter().flat_map(Matrix::into_blocks) {
                    let first =
                        blocks.last().map_or(0, |last: &StoredBlock<f32>| last.row_range().end);
                    blocks.push(
                        stage.store_block(
                            Arc::unwrap_or_clone(block.load()?).numbered_from(first),
                        )?,
                    );
                }
            }
        }
        let [ratings, presence] = tables.map(|blocks| Matrix::new(blocks, columns));
        Ok(Self {
            ratings,
            presence: Some(presence).filter(|presence| presence.row_count() > 0),
            ..all
        })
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

    pub(crate) fn push_ids(&mut self, stage: &Stage, ids: Texts) -> Result<()> {
        stage.produced(ids.len());
        self.first_ids.push(ids.get(0));
        stage.store(ids).map(|ids| self.ids.push(ids))
    }

    pub(crate) fn without_ids(ratings: Matrix<f32>, order: IdOrder) -> Self {
        Self {
            ratings,
            presence: None,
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
        out.put(&(u8::from(self.order), u8::from(self.has_faded())))?;
        self.presence.iter().try_for_each(|presence| out.put_matrix(presence).map(drop))?;
        out.put_matrix(&self.ratings)?.into_iter().try_for_each(|users| out.put(&*self.ids(users)?))
    }

    fn restore(input: &mut Reader, stage: &Stage) -> Result<Self> {
        let (order, has_faded): (u8, u8) = input.get()?;
        let presence = (has_faded == 1).then(|| input.get_matrix(stage)).transpose()?;
        let ratings = input.get_matrix(stage)?;
        let mut users = Self { presence, ..Self::without_ids(ratings.clone(), order.into()) };
        for block in ratings.blocks() {
            let ids = input.get_if(|ids: &Texts| ids.is_sound(block.row_range().len()))?;
            users.push_ids(stage, ids)?;
        }
        Ok(users)
    }
}
