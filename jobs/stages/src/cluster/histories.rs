//! Stages 1 and 2 on a cluster.

use std::cmp::Ordering;
use std::ops::RangeInclusive;

use itemcf_engine::archive::Writer;
use itemcf_engine::cluster::{Driver, Inbox, Outbox, Sent};
use itemcf_engine::shuffle::{KeyOrder, MapOutput};
use itemcf_engine::{Engine, Error, Matrix, Result, Stage, Texts, storable_fields};

use super::{Layout, Worker, kind, round, stack};
use crate::item_id_index::{self, Rows};
use crate::kept::Output;
use crate::rating_matrix;
use crate::times::{self, Period};
use crate::{
    IdOrder, ItemIndex, Popularity, RatingSplit, Repeats, UserVectors, chain, locality,
    user_vectors,
};

/// The users that are drawn from each batch of rows, to cut the ranges by.
const SAMPLED_USERS: usize = 64;
/// What a rating takes in a task, over all the stages that the task runs.
const BYTES_PER_RATING: u64 = 48;

/// What the driver hears of a batch of rows, beside its items.
struct Batch {
    rows: u64,
    orders: (u8, u8),
    users: Texts,
}

storable_fields!((Batch) { rows, orders, users });

/// What it hears of a range of users.
#[derive(Default)]
struct Range {
    users: u32,
    ratings: u64,
    repeats: (u64, u64),
    description: String,
    /// For each item, the users who rated it above 0, and those who lend it. Empty unless needed.
    likers: Vec<u32>,
    lenders: Vec<u32>,
}

storable_fields!((Range) { users, ratings, repeats, description, likers, lenders });

/// The rows, read but not yet sorted, and stage 1's output.
pub struct Census<'c> {
    driver: &'c Driver<'c>,
    rows: Sent,
    items: ItemIndex,
    user_order: IdOrder,
    /// Users in order, each with the rows that it stands for.
    sample: Vec<(Vec<u8>, u64)>,
}

/// Stage 2's output, which stays on the cluster.
pub struct Histories<'h> {
    pub(super) driver: &'h Driver<'h>,
    pub(super) sent: Sent,
    pub(super) layout: Layout,
    /// Each item's number now, by the one that the histories were sent with. Empty if none changed.
    pub(super) numbers: Vec<u32>,
    /// The first user of each range, and then the number of all.
    pub(super) first_users: Vec<u32>,
    pub(super) lenders: Vec<u32>,
    /// The bytes that each task may use.
    pub(super) task_memory: u64,
    /// The items.
    pub items: std::sync::Arc<ItemIndex>,
    /// Their popularity, if it was asked for.
    pub popularity: Option<Popularity>,
    /// The distinct pairs.
    pub ratings: u64,
    /// What was found of repeated pairs.
    pub repeats: Repeats,
    /// What [`Setup::describe`](super::Setup::describe) said of each range.
    pub descriptions: Vec<String>,
}

/// The map of stage 1, as a task. Its rows wait at one of so many receivers.
pub fn send_rows<S: RatingSplit>(
    engine: &Engine,
    splits: impl Iterator<Item = S> + Send,
    (outbox, receivers): (&mut Outbox, u32),
) -> Result<Vec<S::Tally>> {
    let (all, tallies) = item_id_index::map(&engine.stage(item_id_index::NAME), splits)?;
    for rows in all {
        let (items, by_user) = (rows.items.load()?, rows.by_user.load()?);
        let (orders, users) =
            ((rows.item_order.into(), rows.user_order.into()), by_user.sample_keys(SAMPLED_USERS));
        let batch = Batch { rows: by_user.values().len() as u64, orders, users };
        outbox.send_home(kind::CENSUS, |out| out.put(&batch).and_then(|()| out.put(&*items)))?;
        outbox.send(kind::ROWS, [(outbox.task() + outbox.piece()) % receivers], |out| {
            out.put(&*items).and_then(|()| out.put(&*by_user))
        })?;
    }
    Ok(tallies)
}

/// The reduce of stage 1, on the driver, after a round of [`send_rows`].
pub fn read<'d>(driver: &'d Driver<'d>, rows: Sent, inbox: &Inbox) -> Result<Census<'d>> {
    let stage = driver.engine.stage(item_id_index::NAME);
    let batches: Vec<Batch> = inbox.read(kind::CENSUS, |mail| mail.get()).collect::<Result<_>>()?;
    let item_order = IdOrder::of_all(batches.iter().map(|batch| batch.orders.0.into()));
    let user_order = IdOrder::of_all(batches.iter().map(|batch| batch.orders.1.into()));
    let sort = inbox.read(kind::CENSUS, |mail| {
        stage.sort(mail.get::<Batch>().and_then(|_| mail.get())?, &item_order)
    });
    let items = item_id_index::reduce(&stage, sort.collect::<Result<_>>()?, item_order)?;
    let weighted = |batch: &Batch| {
        Vec::from_iter(
            batch.users.iter().map(|user| (user.to_vec(), batch.rows / batch.users.len() as u64)),
        )
    };
    let mut sample: Vec<_> = batches.iter().flat_map(weighted).collect();
    sample.sort_by(|a, b| user_order.compare(&a.0, &b.0));
    Ok(Census { driver, rows, items, user_order, sample })
}

impl<'c> Census<'c> {
    /// As [`Times`](crate::Times), with the times read as the tasks' [`Setup`](super::Setup) says.
    pub fn periods(&self, span: RangeInclusive<i64>) -> Result<Vec<Period>> {
        let span = (*span.start(), *span.end());
        let (_, inbox) =
            round(self.driver, (user_vectors::NAME, "times"), (&[self.rows], 1), |out| {
                out.put(&span)
            })?;
        times::join_all(inbox.read(kind::COUNTS, |mail| mail.get()))
    }

    /// Stage 2. Each task may use `task_memory` bytes, and `groups` overrides the planner's choice.
    pub fn merge(
        mut self,
        task_memory: u64,
        groups: Option<u32>,
        wants_popularity: bool,
    ) -> Result<Histories<'c>> {
        let (driver, rows) = (self.driver, self.sample.iter().map(|(_, rows)| rows).sum::<u64>());
        let (slots, tasks_to_fit) =
            (driver.cluster.slots(), (rows * BYTES_PER_RATING).div_ceil(task_memory) as u32);
        let ranges = tasks_to_fit.max(slots).max(2);
        let groups = groups.unwrap_or((2 * tasks_to_fit).max((4 * slots).isqrt() + 1).max(4));

        let (mut bounds, mut before) = (Texts::default(), 0);
        for (user, weight) in &self.sample {
            while (bounds.len() as u64 + 1) * rows < before * u64::from(ranges) {
                bounds.push(user);
            }
            before += weight;
        }
        let order = u8::from(self.user_order);
        let describe = |out: &mut Writer| {
            self.items.save(out).and_then(|()| out.put(&(order, bounds.clone())))
        };
        let (runs, _) =
            round(driver, (user_vectors::NAME, "sort"), (&[self.rows], ranges), describe)?;
        let describe = |out: &mut Writer| {
            self.items.save(out).and_then(|()| out.put(&(order, u8::from(wants_popularity))))
        };
        let (sent, inbox) =
            round(driver, (user_vectors::NAME, "merge"), (&[runs], ranges), describe)?;

        let stage = driver.engine.stage(user_vectors::NAME);
        let long = stack(&stage, &inbox, kind::LONG_HISTORIES)?;
        let numbers = locality::regroup(&stage, &mut self.items, &long)?.unwrap_or_default();
        let (mut total, mut first_users, mut descriptions) =
            (Range::default(), vec![0], Vec::new());
        for range in inbox.read(kind::COUNTS, |mail| mail.get::<Range>()) {
            let range = range?;
            total.users = total.users.checked_add(range.users).ok_or(Error::TooMany("users"))?;
            total.ratings += range.ratings;
            total.repeats = (total.repeats.0 + range.repeats.0, total.repeats.1 + range.repeats.1);
            for (sums, counts) in
                [(&mut total.likers, range.likers), (&mut total.lenders, range.lenders)]
            {
                sums.resize(counts.len(), 0);
                (0..).zip(counts).for_each(|(item, count)| {
                    sums[numbers.get(item).map_or(item, |&new| new as usize)] += count
                });
            }
            first_users.push(total.users);
            descriptions.push(range.description);
        }
        stage.produced(total.users as usize);
        Ok(Histories {
            layout: Layout { items: self.items.count(), ranges, groups, tiles: groups },
            popularity: wants_popularity.then(|| Popularity::of_counts(total.likers, &self.items)),
            repeats: Repeats { merged_rows: total.repeats.0, disputed_pairs: total.repeats.1 },
            items: self.items.into(),
            ratings: total.ratings,
            lenders: total.lenders,
            driver,
            sent,
            numbers,
            first_users,
            task_memory,
            descriptions,
        })
    }
}

impl Histories<'_> {
    /// The number of users.
    pub fn users(&self) -> u32 {
        self.first_users.last().copied().unwrap_or(0)
    }

    /// Brings all the histories to the driver's disk, a range at a time, for a model file.
    pub fn fetch(&self) -> Result<UserVectors> {
        let stage = self.driver.engine.stage(user_vectors::NAME);
        let of_range = |range| {
            let inbox = self.driver.fetch(&stage, self.sent, Some(range))?;
            inbox
                .only(kind::USERS, |mail| UserVectors::restore(mail, &stage))?
                .numbered_by(&stage, &self.numbers)
        };
        UserVectors::join(&stage, (0..self.layout.ranges).map(of_range))
    }
}

/// Users in order, in ranges that start at these ids.
struct Ranges(IdOrder, Texts);

impl KeyOrder for Ranges {
    fn compare(&self, a: &[u8], b: &[u8]) -> Ordering {
        self.0.compare(a, b)
    }

    fn prefix(&self, id: &[u8]) -> u64 {
        self.0.prefix(id)
    }

    fn partition(&self, id: &[u8]) -> usize {
        self.1.partition_point(|first| self.0.compare(first, id).is_le())
    }
}

fn rows(stage: &Stage, inbox: &Inbox) -> Result<Vec<Rows>> {
    let rows =
        inbox.read(kind::ROWS, |mail| Rows::new(stage, mail.get::<MapOutput<u32>>()?, mail.get()?));
    rows.collect()
}

pub(super) fn count_times(task: &mut Worker) -> Result<()> {
    let ((first, last), rows) = (task.description.get()?, rows(task.stage, task.inbox)?);
    let periods =
        times::periods_of(task.stage, &rows, first..=last, task.setup.histories().read_time)?;
    task.outbox.tell(kind::COUNTS, &periods)
}

pub(super) fn sort(task: &mut Worker) -> Result<()> {
    let (items, (order, bounds)) = (task.items()?, task.description.get::<(u8, Texts)>()?);
    let ranges = Ranges(order.into(), bounds);
    for run in user_vectors::sort(task.stage, rows(task.stage, task.inbox)?, &items, &ranges)? {
        run.partitions().try_for_each(|(range, piece)| {
            task.outbox.send(kind::RUN, [range], |out| piece.save(out))
        })?;
    }
    Ok(())
}

pub(super) fn merge(task: &mut Worker) -> Result<()> {
    let (items, (order, wants_likers)) = (task.items()?, task.description.get::<(u8, u8)>()?);
    let (stage, engine) = (task.stage, task.stage.engine());
    let runs = task.inbox.read(kind::RUN, |mail| stage.restore_run(mail)).collect::<Result<_>>()?;
    let users =
        user_vectors::reduce(stage, runs, &items, order.into(), &task.setup.histories())?.remove(0);
    let (ratings, (options, _)) = (users.ratings(), task.setup.model()?);
    let mut range = Range {
        users: ratings.row_count(),
        ratings: ratings.entry_count() as u64,
        repeats: (users.repeats().merged_rows, users.repeats().disputed_pairs),
        description: task.setup.describe(&items, &users)?,
        ..Range::default()
    };
    if wants_likers == 1 {
        range.likers = Popularity::count(&users)?;
    }
    if options.min_item_users > 1 {
        let (counting, context) = (
            engine.stage("lenders"),
            chain::Context { engine, items: &items, users: &users, shelf: None },
        );
        range.lenders =
            counting.count_columns(&rating_matrix::lend(&counting, context, &options)?)?;
        counting.reset_counters();
    }
    let mut long = locality::longest(stage, &items, ratings)?;
    long.sort_unstable();
    let long: Matrix<f32> =
        stage.rearrange(ratings, (long.len() as u32, items.count()), |user, entry| {
            long.binary_search(&user).ok().map(|place| (place as u32, entry))
        })?;
    task.outbox.send_home(kind::LONG_HISTORIES, |out| out.put_matrix(&long).map(drop))?;
    task.outbox.tell(kind::COUNTS, &range)?;
    task.outbox.send(kind::USERS, [task.outbox.task()], |out| users.save(out))
}
