//! Stages 3 to 6 on a cluster.

use itemcf_engine::archive::{Writer, damaged};
use itemcf_engine::cluster::{Inbox, Sent};
use itemcf_engine::{Cut, Entry, Matrix, Result, Stage};

use super::{Histories, Layout, Worker, keep_best as best_of, kind, product, round, stack};
use crate::chain::{self, Context};
use crate::fixed_point::Spread;
use crate::kept::Output;
use crate::pairwise_similarity::{self, BestPairs};
use crate::rating_matrix::{self, Rated, RatingMatrix};
use crate::similarity::{DataStats, ItemStats};
use crate::weights::{self, Whole};
use crate::{
    ItemIndex, ModelOptions, NeighborsOf, SimilarityMatrix, UserVectors, similarity_matrix,
};

/// Stage 6's output, which stays on the cluster.
pub struct Neighbors<'n> {
    pub(super) histories: &'n Histories<'n>,
    pub(super) layout: Layout,
    /// Each group's own lists, and the pieces of the others' that name its items.
    pub sent: Sent,
    settings: String,
    is_turned_round: bool,
}

impl<'h> Histories<'h> {
    /// How most rounds' descriptions start.
    pub(super) fn describe(&self, layout: Layout, out: &mut Writer) -> Result<()> {
        out.put(&layout).and_then(|()| self.items.save(out))
    }

    /// Stages 3 to 6.
    pub fn train(&'h self, options: &ModelOptions, has_faded: bool) -> Result<Neighbors<'h>> {
        // A regression is solved for all the items at once.
        let groups = options.measure.regression_penalty().map_or(self.layout.groups, |_| 2);
        let (driver, layout, has_faded) =
            (self.driver, Layout { groups, ..self.layout }, u8::from(has_faded));
        let with_items = |out: &mut Writer| self.describe(layout, out);

        let describe = |out: &mut Writer| {
            with_items(out)?;
            [&self.numbers, &self.first_users, &self.lenders]
                .into_iter()
                .try_for_each(|table| out.put(table))
        };
        let (pieces, lent) =
            round(driver, (rating_matrix::NAME, "lend"), (&[self.sent], groups), describe)?;
        let describe = |out: &mut Writer| out.put(&(layout, has_faded));
        let (columns, counted) =
            round(driver, (rating_matrix::NAME, "columns"), (&[pieces], groups), describe)?;
        let data = data_stats(&driver.engine.stage(rating_matrix::NAME), layout, &lent, &counted)?;

        let describe =
            |out: &mut Writer| out.put(&(layout, has_faded)).and_then(|()| out.put(&data));
        let (dealt, spreads) = round(
            driver,
            (weights::NAME, "spread"),
            (&[columns], layout.pairs().count() as u32),
            describe,
        )?;
        let mut spreads = spreads.read(kind::COUNTS, |mail| mail.get());
        let spread =
            spreads.try_fold(Spread::default(), |all, more| more.map(|more| all.merge(more)))?;

        let describe = |out: &mut Writer| {
            with_items(out)?;
            out.put(&(self.users(), has_faded))?;
            out.put(&(data.clone(), spread))
        };
        let (found, _) =
            round(driver, (pairwise_similarity::NAME, "pairs"), (&[dealt], groups), describe)?;
        let pairs = data
            .history_lengths
            .iter()
            .map(|&(length, users)| u64::from(length) * (u64::from(length) + 1) / 2 * users);
        driver.engine.stage(pairwise_similarity::NAME).count("COOCCURRENCES", pairs.sum());
        let (sent, _) =
            round(driver, (similarity_matrix::NAME, "keep"), (&[found], groups), with_items)?;
        let ([.., settings], is_turned_round) =
            (options.by_stage(), options.neighbors_of == NeighborsOf::Candidate);
        Ok(Neighbors { histories: self, layout, sent, settings, is_turned_round })
    }
}

fn data_stats(stage: &Stage, layout: Layout, lent: &Inbox, counted: &Inbox) -> Result<DataStats> {
    let mut items = vec![ItemStats::default(); layout.items as usize];
    for (group, of_group) in
        counted.read(kind::COUNTS, |mail| mail.get::<Vec<ItemStats>>()).enumerate()
    {
        items
            .iter_mut()
            .skip(group)
            .step_by(layout.groups as usize)
            .zip(of_group?)
            .for_each(|(item, stats)| *item = stats);
    }
    let ranges: Vec<(u64, Vec<(u32, u64)>)> =
        lent.read(kind::COUNTS, |mail| mail.get()).collect::<Result<_>>()?;
    let users = ranges.iter().map(|(users, _)| users).sum();
    let data = DataStats::of(users, &items, ranges.into_iter().flat_map(|(_, lengths)| lengths));
    stage.count("ROWS", data.items);
    stage.produced(data.items as usize);
    Ok(data)
}

impl Neighbors<'_> {
    /// Sends each group's offers, in so many tiles, to so many tasks for each tile.
    pub(super) fn deal_offers(&self, tiles: u32, ranges: u32) -> Result<Sent> {
        let (histories, layout) = (self.histories, Layout { tiles, ranges, ..self.layout });
        let describe = |out: &mut Writer| histories.describe(layout, out);
        round(
            histories.driver,
            (similarity_matrix::NAME, "offer"),
            (&[self.sent], product(tiles, ranges)?),
            describe,
        )
        .map(|(sent, _)| sent)
    }

    /// Brings all the lists to the driver's disk, a group or a tile at a time, for a model file.
    pub fn fetch(&self) -> Result<SimilarityMatrix> {
        let (driver, layout) = (self.histories.driver, self.layout);
        let offers = self.is_turned_round.then(|| self.deal_offers(1, 1)).transpose()?;
        let (stage, mut stacked) =
            (driver.engine.stage(similarity_matrix::NAME), Matrix::new(Vec::new(), 0));
        for group in 0..layout.groups {
            driver
                .fetch(&stage, self.sent, Some(group))?
                .only(kind::NEIGHBORS, |mail| mail.append_matrix(&stage, &mut stacked))?;
        }
        let offers = offers.map(|sent| {
            unstack(
                &stage,
                &stack(&stage, &driver.fetch(&stage, sent, Some(0))?, kind::OFFERS)?,
                layout,
            )
        });
        Ok(SimilarityMatrix::new(
            unstack(&stage, &stacked, layout)?,
            offers.transpose()?,
            self.settings.clone(),
        ))
    }

    /// Writes what [`of_group`](Self::of_group) must know.
    pub fn describe(&self, out: &mut Writer) -> Result<()> {
        self.histories.describe(self.layout, out)
    }

    /// The items, and the neighbours of one group's. Other items have none here.
    pub fn of_group(
        stage: &Stage,
        description: &mut itemcf_engine::archive::Reader,
        inbox: &Inbox,
        group: u32,
    ) -> Result<(ItemIndex, SimilarityMatrix)> {
        let (layout, items) =
            (description.get::<Layout>()?, ItemIndex::restore(description, stage)?);
        let own = own_lists(stage, inbox, layout, group)?;
        Ok((items, SimilarityMatrix::new(own, None, String::new())))
    }
}

/// A row for each item, from all the groups one below the other.
pub(super) fn unstack(stage: &Stage, stacked: &Matrix<f32>, layout: Layout) -> Result<Matrix<f32>> {
    stage.rearrange(stacked, (layout.items, layout.items), |row, entry| {
        Some((layout.stacked_item(row), entry))
    })
}

fn own_lists(stage: &Stage, inbox: &Inbox, layout: Layout, group: u32) -> Result<Matrix<f32>> {
    let own: Matrix<f32> = stack(stage, inbox, kind::NEIGHBORS)?;
    stage.rearrange(&own, (layout.items, layout.items), |row, entry| {
        Some((row * layout.groups + group, entry))
    })
}

/// Stage 3 on a range of users.
pub(super) fn lend(task: &mut Worker) -> Result<()> {
    let (layout, items, stage) = (task.description.get::<Layout>()?, task.items()?, task.stage);
    let [numbers, first_users, lenders] = [(); 3].map(|()| task.description.get::<Vec<u32>>());
    let (users, (options, _)) = (task.users()?.numbered_by(stage, &numbers?)?, task.setup.model()?);
    let context = Context { engine: stage.engine(), items: &items, users: &users, shelf: None };
    let mut lent = rating_matrix::lend(stage, context, &options)?;
    if options.min_item_users > 1 {
        lent = rating_matrix::without_rare_items(stage, &lent, &lenders?, &options)?;
    }
    let first_user = first_users?[task.outbox.task() as usize];
    let lengths = stage.summarize_rows(&lent, |_, history| history.len() as u32)?;
    let shape = (product(layout.groups, layout.height())?, u32::MAX);
    let by_item = stage.rearrange(&lent, shape, |user, entry| {
        let rated = Rated { rating: entry.value(), history_length: lengths[user as usize] };
        Some((layout.stacked_row(entry.column()), Entry::new(first_user + user, rated)))
    })?;
    task.outbox.tell(
        kind::COUNTS,
        &(stage.counted("USERS"), DataStats::count_lengths(lengths.into_iter())),
    )?;
    task.send_slices(kind::COLUMNS, (&by_item, layout.height()), |group| [group])
}

/// Joins a group's ratings from every range.
pub(super) fn join_columns(task: &mut Worker) -> Result<()> {
    let ((layout, has_faded), stage) = (task.description.get::<(Layout, u8)>()?, task.stage);
    let (pieces, height) = (stack::<Rated>(stage, task.inbox, kind::COLUMNS)?, layout.height());
    let by_item =
        stage.rearrange(&pieces, (height, u32::MAX), |row, rater| Some((row % height, rater)))?;
    let are_presence = task.setup.model()?.0.takes_presence(has_faded == 1);
    task.outbox.tell(kind::COUNTS, &weights::item_stats(stage, &by_item, are_presence)?)?;
    let own = task.outbox.task();
    task.send_slices(kind::COLUMNS, (&by_item, height), |_| [own])
}

/// Measures a group's weights, and sends its ratings to every task that has the group.
pub(super) fn deal_columns(task: &mut Worker) -> Result<()> {
    let ((layout, has_faded), data) =
        (task.description.get::<(Layout, u8)>()?, task.description.get()?);
    let (by_item, (options, _), own) =
        (stack(task.stage, task.inbox, kind::COLUMNS)?, task.setup.model()?, task.outbox.task());
    let spread = weights::spread(
        task.stage,
        &by_item,
        (&options, &data),
        options.takes_presence(has_faded == 1),
    )?;
    task.outbox.records = by_item.entry_count();
    task.outbox.tell(kind::COUNTS, &spread)?;
    let with_own =
        |_| (0..).zip(layout.pairs()).filter(|(_, pair)| pair.contains(&own)).map(|(task, _)| task);
    task.send_slices(kind::COLUMNS, (&by_item, layout.height()), with_own)
}

/// Stages 4 and 5 on the catalogue of two groups, whose items take turns.
pub(super) fn find_pairs(task: &mut Worker) -> Result<()> {
    let (layout, items, stage) = (task.description.get::<Layout>()?, task.items()?, task.stage);
    let ((users, has_faded), (data, spread)) =
        (task.description.get::<(u32, u8)>()?, task.description.get()?);
    let (pair, height) =
        (layout.pairs().nth(task.outbox.task() as usize).ok_or_else(damaged)?, layout.height());
    let item_of = |local: u32| local / 2 * layout.groups + pair[local as usize % 2];
    let catalogue = items.part(stage.engine(), (0..2 * height).map(item_of))?;
    let ratings = ratings_of_pair(stage, stack(stage, task.inbox, kind::COLUMNS)?, users)?;

    let (nobody, (options, _)) = (UserVectors::none(2 * height), task.setup.model()?);
    let context =
        Context { engine: stage.engine(), items: &catalogue, users: &nobody, shelf: None };
    let (only, are_presence) =
        (std::slice::from_ref(&options), options.takes_presence(has_faded == 1));
    let (weights, _) =
        weights::run_for_all(context, ratings, only, Some(Whole { data, spread, are_presence }))?;
    let BestPairs(best) = chain::best_pairs(context, weights, Vec::new(), only)?.remove(0);
    // Pairs within a group are in several tasks, so the driver counts them itself.
    stage.engine().take_reports();
    let best = stage.rearrange(&best, (2 * height, layout.items), |local, entry| {
        Some((local % 2 * height + local / 2, Entry::new(item_of(entry.column()), entry.value())))
    })?;
    task.outbox.records = best.entry_count();
    task.send_slices(kind::LISTS, (&best, height), |side| [pair[side as usize]])
}

/// Two groups' ratings both ways round, with only their own users numbered.
fn ratings_of_pair(stage: &Stage, stacked: Matrix<Rated>, all_users: u32) -> Result<RatingMatrix> {
    let (items, mut present) =
        (stacked.row_count(), vec![(0u64, 0u32); all_users.div_ceil(64) as usize]);
    for block in stacked.blocks() {
        block.load()?.entries().iter().for_each(|rater| {
            present[rater.column() as usize / 64].0 |= 1 << (rater.column() % 64)
        });
    }
    let users = present.iter_mut().fold(0, |count, (bits, before)| {
        *before = count;
        count + bits.count_ones()
    });
    let number = |user: u32| {
        let (bits, before) = present[user as usize / 64];
        before + (bits & ((1 << (user % 64)) - 1)).count_ones()
    };
    let by_item = stage.rearrange(&stacked, (items, users), |row, rater| {
        Some((
            row % (items / 2) * 2 + row / (items / 2),
            Entry::new(number(rater.column()), rater.value()),
        ))
    })?;
    drop(stacked);
    let mut lengths = vec![0; users as usize];
    for block in by_item.blocks() {
        block
            .load()?
            .entries()
            .iter()
            .for_each(|rater| lengths[rater.column() as usize] = rater.value().history_length);
    }
    let by_user = stage.rearrange(&by_item, (users, items), |item, rater| {
        Some((rater.column(), Entry::new(item, rater.value().rating)))
    })?;
    Ok(RatingMatrix { by_user, by_item, users: users.into(), whole_lengths: Some(lengths.into()) })
}

/// Merges a group's lists into its neighbours. Where candidates keep those, other groups hear of theirs.
pub(super) fn keep_best(task: &mut Worker) -> Result<()> {
    let (layout, items, stage) = (task.description.get::<Layout>()?, task.items()?, task.stage);
    let ((options, _), height, own) = (task.setup.model()?, layout.height(), task.outbox.task());
    let found = stack::<f32>(stage, task.inbox, kind::LISTS)?;
    let found = stage
        .rearrange(&found, (height, layout.items), |row, entry| Some((row % height, entry)))?;
    let best = best_of(stage, found, Cut { k: options.neighbors, ties: items.ties() })?;
    let neighbors = similarity_matrix::neighbors(stage, &items, BestPairs(best), &options)?;
    task.outbox.records = neighbors.entry_count();
    task.send_slices(kind::NEIGHBORS, (&neighbors, height), |_| [own])?;
    if options.neighbors_of == NeighborsOf::History {
        return Ok(());
    }
    let pieces = stage.rearrange(
        &neighbors,
        (product(layout.groups, height)?, layout.items),
        |row, entry| {
            let group = entry.column() % layout.groups;
            [Some(own), Some(group).filter(|&group| group != own)]
                .into_iter()
                .flatten()
                .map(move |group| (group * height + row, entry))
        },
    )?;
    task.send_slices(kind::LISTS, (&pieces, height), |group| [group])
}

/// Works out what a group's items offer, and sends each tile of it to the tasks of that tile.
pub(super) fn offer(task: &mut Worker) -> Result<()> {
    let (layout, items, stage) = (task.description.get::<Layout>()?, task.items()?, task.stage);
    let ((options, _), height, own) = (task.setup.model()?, layout.height(), task.outbox.task());
    let offers = match options.neighbors_of {
        NeighborsOf::History => own_lists(stage, task.inbox, layout, own)?,
        NeighborsOf::Candidate => {
            let neighbors = unstack(stage, &stack(stage, task.inbox, kind::LISTS)?, layout)?;
            similarity_matrix::turn_round(stage, &items, neighbors, &options)?
        }
    };
    let tiles = stage.rearrange(
        &offers,
        (product(layout.tiles, height)?, layout.items),
        |item, offer| {
            (item % layout.groups == own)
                .then(|| (offer.column() % layout.tiles * height + item / layout.groups, offer))
        },
    )?;
    task.send_slices(kind::OFFERS, (&tiles, height), |tile| {
        (0..layout.ranges).map(move |range| range * layout.tiles + tile)
    })
}
