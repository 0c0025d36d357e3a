//! Stage 2, a Shuffle: user -> items and ratings, with repeats merged.

use bytemuck::{Pod, Zeroable};
use itemcf_engine::shuffle::{Dictionary, Groups, KeyOrder, Reducer, Run};
use itemcf_engine::{
    Block, Engine, Error, Matrix, Reservation, Result, Stage, Task, Texts, storable_as_bytes,
};

use crate::item_id_index::Rows;
use crate::repeats::{Merger, Repeats, View};
use crate::room::Sizes;
use crate::{HistoryOptions, IdOrder, ItemIndex, UserVectors, locality};

pub(crate) const NAME: &str = "userVectors";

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
    views: &'j [View],
    items: &'j ItemIndex,
    engine: &'j Engine,
}

impl ToVectors<'_> {
    /// Takes one user's rows, and asks for memory if they outgrow the task's share.
    fn gather(
        &self,
        user: &mut Groups<Observation, impl KeyOrder>,
        merger: &mut Merger,
    ) -> Result<Vec<Reservation>> {
        let (mut rows, mut allowed, mut room) = (0, Sizes::rows_in_share(self.engine), Vec::new());
        merger.rows.clear();
        while let Some(part) = user.next_part() {
            rows += part.values.len();
            if rows > allowed {
                match Sizes::reserve_rows(self.engine, rows / 4) {
                    Err(Error::Memory { .. }) => break,
                    more => room.push(more?),
                }
                allowed = rows + rows / 4;
            }
            merger.rows.extend_from_slice(part.values);
        }
        if rows <= allowed {
            return Ok(room);
        }
        drop(room);
        rows += std::iter::from_fn(|| Some(user.next_part()?.values.len())).sum::<usize>();
        Err(Sizes { longest_history: rows, ..self.items.sizes }.refusal(self.engine))
    }
}

/// Some users' histories in one view.
struct Piece {
    ratings: Block<f32>,
    presence: Option<Block<f32>>,
    repeats: Repeats,
}

impl Reducer<Observation> for ToVectors<'_> {
    type Output = (Texts, Vec<Piece>);

    fn order(&self) -> &impl KeyOrder {
        &self.order
    }

    fn reduce(
        &self,
        users: &mut Groups<Observation, impl KeyOrder>,
        _: &mut Task,
    ) -> Result<Self::Output> {
        let block = || Block::new(0, users.most_records().min(1 << 20));
        let piece = |view: &View| Piece {
            ratings: block(),
            presence: view.fade.map(|_| block()),
            repeats: Repeats::default(),
        };
        let mut pieces: Vec<_> = self.views.iter().map(piece).collect();
        let (mut ids, mut merger) = (Texts::default(), Merger::new(self.options));
        'users: while users.next_group() {
            let _room = self.gather(users, &mut merger)?;
            let id = self.order.spelling(users.key());
            if let Some(hold_out) = &self.options.hold_out {
                hold_out.assign(
                    (id, &merger.rows),
                    (self.items, self.options.read_time),
                    &mut merger.levels,
                );
            }
            for (view, piece) in self.views.iter().zip(&mut pieces) {
                merger.merge(view, &mut piece.repeats);
                if let Some(least) = self.options.least_nonzero_ratings {
                    merger.history.retain(|entry| entry.value() != 0.0);
                    if merger.history.len() < least.max(1) as usize {
                        continue 'users;
                    }
                }
                piece.ratings.push_row(|out| out.extend_from_slice(&merger.history));
                if let Some(presence) = &mut piece.presence {
                    presence.push_row(|out| out.extend_from_slice(&merger.presence));
                }
            }
            ids.push(id);
        }
        let finish = |Piece { ratings, presence, repeats }| Piece {
            ratings: ratings.finish(),
            presence: presence.map(Block::finish),
            repeats,
        };
        Ok((ids.clone(), pieces.into_iter().map(finish).collect()))
    }
}

/// Sorts each map task's rows by user, and gives their items the numbers from stage 1.
pub(crate) fn sort(
    stage: &Stage,
    rows: Vec<Rows>,
    items: &ItemIndex,
    order: &impl KeyOrder,
) -> Result<Vec<Run<Observation>>> {
    let _dictionary =
        items.reserve(stage.engine(), 72 + items.ids().byte_count() / items.ids().len().max(1))?;
    let ranks = Dictionary::of(items.ids());
    stage.tasks(rows, |Rows { items: seen, by_user, .. }, _| {
        let seen = seen.load()?;
        let ids = seen.keys().iter().map(|id| items.order().spelling(id));
        let ranks = ranks.codes_of(ids).ok_or(Error::InputChanged)?;
        let numbers: Vec<_> = ranks.into_iter().map(|rank| items.ties().column(rank)).collect();
        let mut by_user = by_user.take()?;
        by_user
            .values_mut()
            .iter_mut()
            .for_each(|row| row.item_code = numbers[row.item_code as usize]);
        stage.sort(by_user, order)
    })
}

pub(crate) fn run(
    engine: &Engine,
    rows: Vec<Rows>,
    items: &mut ItemIndex,
    options: &HistoryOptions,
) -> Result<Vec<UserVectors>> {
    let stage = engine.stage(NAME);
    let order = IdOrder::of_all(rows.iter().map(|rows| rows.user_order));
    let sets = reduce(&stage, sort(&stage, rows, items, &order)?, items, order, options)?;
    let numbers = locality::regroup(&stage, items, sets[0].ratings())?.unwrap_or_default();
    sets.into_iter().map(|set| set.numbered_by(&stage, &numbers)).collect()
}

pub(crate) fn reduce(
    stage: &Stage,
    runs: Vec<Run<Observation>>,
    items: &ItemIndex,
    order: IdOrder,
    options: &HistoryOptions,
) -> Result<Vec<UserVectors>> {
    let (engine, views) = (stage.engine(), &options.views());
    let mut users = UserVectors::without_ids(Matrix::new(Vec::new(), 0), order);
    let mut found = vec![(Vec::new(), Vec::new(), Repeats::default()); views.len()];
    let (mut count, mut sizes) = (0, items.sizes);
    stage.reduce(
        &ToVectors { order, options, views, items, engine },
        runs,
        |_, (ids, pieces)| {
            let first = count;
            count = u32::checked_add(count, ids.len() as u32).ok_or(Error::TooMany("users"))?;
            for (piece, (ratings, presence, repeats)) in pieces.into_iter().zip(&mut found) {
                repeats.merged_rows += piece.repeats.merged_rows;
                repeats.disputed_pairs += piece.repeats.disputed_pairs;
                let lengths = piece.ratings.rows().map(|(_, history)| history.len());
                sizes.longest_history = lengths.fold(sizes.longest_history, usize::max);
                if count > first {
                    let store = |block: Block<f32>| stage.store_block(block.numbered_from(first));
                    ratings.push(store(piece.ratings)?);
                    presence.extend(piece.presence.map(store).transpose()?);
                }
            }
            if count > first { users.push_ids(stage, ids) } else { Ok(()) }
        },
    )?;
    sizes.most_users = sizes.most_users.min(count as usize);
    users._longest_row = Some(sizes.reserve_longest_row(engine)?.into());

    let set = |((ratings, presence, repeats), view): (_, &View)| {
        let mut set = users.with_ratings(Matrix::new(ratings, items.count()));
        (set.presence, set.repeats) =
            (view.fade.map(|_| Matrix::new(presence, items.count())), repeats);
        set
    };
    Ok(found.into_iter().zip(views).map(set).collect())
}
