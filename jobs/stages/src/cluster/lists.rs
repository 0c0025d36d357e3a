//! Stages 7 and 8 on a cluster.

use itemcf_engine::archive::{Reader, Writer};
use itemcf_engine::cluster::{Inbox, Sent};
use itemcf_engine::{Block, Cut, Matrix, Result, Texts};

use super::neighbors::unstack;
use super::{Layout, Neighbors, Worker, keep_best, kind, product, round, stack};
use crate::aggregate::{self, Aggregate};
use crate::chain::Context;
use crate::kept::Output;
use crate::partial_multiply::{self, BestCandidates, PartialMultiply};
use crate::{ItemIndex, Popularity, RankedLists, SimilarityMatrix};

/// What an offer takes in a task: as mail, stacked, and as a tile.
const BYTES_PER_OFFER: u64 = 32;

/// Stage 8's output, which stays on the cluster.
#[derive(Clone, Copy, Debug)]
pub struct Lists {
    /// The mail that holds them.
    pub sent: Sent,
    /// Its receivers, each with a range of users.
    pub ranges: u32,
}

impl Neighbors<'_> {
    /// Stages 7 and 8. Each item offers about `k` others, and `tiles` overrides the planner's choice.
    pub fn recommend(&self, k: usize, tiles: Option<u32>) -> Result<Lists> {
        let (histories, Layout { items, ranges, .. }) = (self.histories, self.layout);
        let offers = u64::from(items) * k.min(items as usize) as u64;
        let tiles = tiles.unwrap_or(
            (offers.saturating_mul(BYTES_PER_OFFER).div_ceil(histories.task_memory) as u32).max(2),
        );
        let (driver, layout) = (histories.driver, Layout { tiles, ..self.layout });
        let with_items = |out: &mut Writer| histories.describe(layout, out);

        let offers = self.deal_offers(tiles, ranges)?;
        let describe =
            |out: &mut Writer| out.put(&layout).and_then(|()| out.put(&histories.numbers));
        let (dealt, _) = round(
            driver,
            (partial_multiply::NAME, "deal"),
            (&[histories.sent], product(tiles, ranges)?),
            describe,
        )?;
        let (found, _) = round(
            driver,
            (partial_multiply::NAME, "score"),
            (&[offers, dealt], ranges),
            with_items,
        )?;
        let describe = |out: &mut Writer| {
            with_items(out)?;
            out.put(&histories.first_users)?;
            histories.popularity.iter().try_for_each(|popularity| out.put(popularity))
        };
        round(driver, (aggregate::NAME, "aggregate"), (&[found], ranges), describe)
            .map(|(sent, _)| Lists { sent, ranges })
    }
}

/// Visits the lists of a range of users, a block at a time.
pub fn for_each_list(
    inbox: &Inbox,
    items: &ItemIndex,
    mut visit: impl FnMut(RankedLists) -> Result<()>,
) -> Result<()> {
    let read = |mail: &mut Reader| {
        let (owners, lists): (Texts, Block<f32>) = mail.get()?;
        visit(RankedLists::new(owners.iter().collect(), &lists, None, items))
    };
    inbox.read(kind::LISTS, read).collect()
}

/// Sends a range's histories to its task for each tile.
pub(super) fn deal_histories(task: &mut Worker) -> Result<()> {
    let (layout, numbers) =
        (task.description.get::<Layout>()?, task.description.get::<Vec<u32>>()?);
    let users = task.setup.model()?.1.histories(&task.users()?.numbered_by(task.stage, &numbers)?);
    let first = task.outbox.task() * layout.tiles;
    task.outbox.send(kind::USERS, first..first + layout.tiles, |out| {
        users.with_ratings(users.ratings().clone()).save(out)
    })
}

/// Stage 7 on a range of users and a tile of candidates.
pub(super) fn score(task: &mut Worker) -> Result<()> {
    let (layout, items, stage) = (task.description.get::<Layout>()?, task.items()?, task.stage);
    let (users, (_, rule)) = (task.users()?, task.setup.model()?);
    let offers = unstack(stage, &stack(stage, task.inbox, kind::OFFERS)?, layout)?;
    let context = Context { engine: stage.engine(), items: &items, users: &users, shelf: None };
    let scores =
        PartialMultiply { items: &items, rule: &rule, options: &task.setup.lists(&items, &users)? };
    let BestCandidates(best) =
        scores.store(context, &SimilarityMatrix::new(offers, None, String::new()))?;
    let (range, tile) = (task.outbox.task() / layout.tiles, task.outbox.task() % layout.tiles);
    task.outbox.records = best.entry_count();
    if tile == 0 {
        task.outbox.send(kind::USERS, [range], |out| users.save(out))?;
    }
    task.outbox.send(kind::LISTS, [range], |out| out.put_matrix(&best).map(drop))
}

/// Stage 8 on a range of users.
pub(super) fn aggregate(task: &mut Worker) -> Result<()> {
    let (layout, items, stage) = (task.description.get::<Layout>()?, task.items()?, task.stage);
    let first_user = task.description.get::<Vec<u32>>()?[task.outbox.task() as usize];
    let (users, (_, rule)) = (task.users()?, task.setup.model()?);
    let (options, count) = (task.setup.lists(&items, &users)?, users.ratings().row_count());
    let fill = options
        .fill_popular
        .then(|| Popularity::restore(task.description, layout.items))
        .transpose()?;
    let found = stack::<f32>(stage, task.inbox, kind::LISTS)?;
    let found =
        stage.rearrange(&found, (count, layout.items), |row, entry| Some((row % count, entry)))?;
    let best = BestCandidates(keep_best(stage, found, Cut { k: options.top, ties: items.ties() })?);

    let context = Context { engine: stage.engine(), items: &items, users: &users, shelf: None };
    let (scores, no_offers) = (
        PartialMultiply { items: &items, rule: &rule, options: &options },
        Matrix::new(Vec::new(), 0),
    );
    let encode = |lists: RankedLists| {
        let owners: Texts = lists.iter().map(|(owner, _)| owner).collect();
        let numbered = lists.numbered().clone().numbered_from(first_user + lists.places().start);
        (lists.filled_count(), (owners, numbered))
    };
    let (own, outbox) = ([task.outbox.task()], &mut *task.outbox);
    Aggregate::new(context, scores, &no_offers, fill.as_ref(), encode)?.run(
        &best,
        "",
        |(filled, lists)| {
            outbox.records += filled;
            outbox.send(kind::LISTS, own, |out| out.put(&lists))
        },
    )
}
