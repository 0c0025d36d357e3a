//! The stages as rounds of tasks on a cluster. Each task runs the stages' own code on its share.
//!
//! Users are cut into *ranges* of their ids. Items are dealt into *groups* by their numbers, like
//! cards, so that every group has its share of the best-sellers and of every bot. Stage 5 has a
//! task for each two groups, and stage 7 one for each range and each *tile* of candidates. Every
//! sum is finished within one task, so only ratings and best lists travel.
//!
//! Each file has the driver's side of some rounds, and then the tasks' side.

mod histories;
mod lists;
mod neighbors;

pub use histories::{Census, Histories, read, send_rows};
use itemcf_engine::archive::{Reader, Writer, damaged};
use itemcf_engine::cluster::{Driver, Inbox, Outbox, Sent, Tasks};
use itemcf_engine::{Cut, Engine, Entry, Error, Matrix, Plain, Result, Stage, storable_fields};
pub use lists::{Lists, for_each_list};
pub use neighbors::Neighbors;

use crate::kept::Output;
use crate::{HistoryOptions, ItemIndex, ListOptions, ModelOptions, ScoringRule, UserVectors};

/// The kinds of message.
mod kind {
    pub const ROWS: u32 = 0;
    pub const CENSUS: u32 = 1;
    pub const RUN: u32 = 2;
    pub const USERS: u32 = 3;
    pub const COUNTS: u32 = 4;
    pub const COLUMNS: u32 = 5;
    pub const LISTS: u32 = 6;
    pub const NEIGHBORS: u32 = 7;
    pub const OFFERS: u32 = 8;
    pub const LONG_HISTORIES: u32 = 9;
    /// The first that the caller may use.
    pub const FREE: u32 = 100;
}

pub use kind::FREE as FREE_KIND;

type Step = fn(&mut Worker) -> Result<()>;

/// What a task may be told to do, by name.
const STEPS: [(&str, Step); 12] = [
    ("times", histories::count_times),
    ("sort", histories::sort),
    ("merge", histories::merge),
    ("lend", neighbors::lend),
    ("columns", neighbors::join_columns),
    ("spread", neighbors::deal_columns),
    ("pairs", neighbors::find_pairs),
    ("keep", neighbors::keep_best),
    ("offer", neighbors::offer),
    ("deal", lists::deal_histories),
    ("score", lists::score),
    ("aggregate", lists::aggregate),
];

/// What a task needs of the job's options.
pub trait Setup {
    /// How rows become histories.
    fn histories(&self) -> HistoryOptions;
    /// How neighbours are found, and how histories are scored.
    fn model(&self) -> Result<(ModelOptions, ScoringRule)>;
    /// The options for some users' lists, with the filters' ids looked up.
    fn lists(&self, items: &ItemIndex, users: &UserVectors) -> Result<ListOptions>;
    /// Whatever the driver wants to know of a range of users.
    fn describe(&self, items: &ItemIndex, users: &UserVectors) -> Result<String>;
}

/// How the work is cut up. None of it changes a result.
#[derive(Clone, Copy, Debug)]
struct Layout {
    items: u32,
    ranges: u32,
    groups: u32,
    tiles: u32,
}

storable_fields!((Layout) { items, ranges, groups, tiles });

impl Layout {
    /// The items in a group. The last ones of some groups do not exist.
    fn height(self) -> u32 {
        self.items.div_ceil(self.groups)
    }

    /// The row of an item where the groups stand one below the other.
    fn stacked_row(self, item: u32) -> u32 {
        item % self.groups * self.height() + item / self.groups
    }

    fn stacked_item(self, row: u32) -> u32 {
        row % self.height() * self.groups + row / self.height()
    }

    /// Every two groups, in the order of their tasks.
    fn pairs(self) -> impl Iterator<Item = [u32; 2]> {
        (0..self.groups).flat_map(|b| (0..b).map(move |a| [a, b]))
    }
}

/// A task at work.
struct Worker<'w, 'r, 'o> {
    stage: &'w Stage<'w>,
    setup: &'w dyn Setup,
    description: &'w mut Reader<'r>,
    inbox: &'w Inbox,
    outbox: &'w mut Outbox<'o>,
}

/// Runs the task of a round, from the rest of its description.
pub fn work(
    engine: &Engine,
    setup: &dyn Setup,
    (step, description): (&str, &mut Reader),
    inbox: &Inbox,
    outbox: &mut Outbox,
) -> Result<()> {
    let (_, step) = STEPS.iter().find(|(name, _)| *name == step).ok_or_else(damaged)?;
    step(&mut Worker { stage: &engine.stage("task"), setup, description, inbox, outbox })
}

/// Writes the items into a description.
pub fn send_items(items: &ItemIndex, out: &mut Writer) -> Result<()> {
    items.save(out)
}

/// Reads them back.
pub fn receive_items(description: &mut Reader, stage: &Stage) -> Result<ItemIndex> {
    ItemIndex::restore(description, stage)
}

fn round(
    driver: &Driver,
    (name, step): (&'static str, &str),
    (inputs, receivers): (&[Sent], u32),
    describe: impl Fn(&mut Writer) -> Result<()>,
) -> Result<(Sent, Inbox)> {
    driver.round(name, Tasks::Receivers(inputs), receivers, &|out| {
        out.put(&step.to_owned()).and_then(|()| describe(out))
    })
}

impl Worker<'_, '_, '_> {
    fn items(&mut self) -> Result<ItemIndex> {
        ItemIndex::restore(self.description, self.stage)
    }

    fn users(&self) -> Result<UserVectors> {
        self.inbox.only(kind::USERS, |mail| UserVectors::restore(mail, self.stage))
    }

    /// Sends each run of `height` rows to the receivers that it is for.
    fn send_slices<V: Plain, R: IntoIterator<Item = u32>>(
        &mut self,
        kind: u32,
        (matrix, height): (&Matrix<V>, u32),
        receivers: impl Fn(u32) -> R,
    ) -> Result<()> {
        (0..matrix.row_count() / height).try_for_each(|slice| {
            let rows = slice * height..(slice + 1) * height;
            self.outbox.send(kind, receivers(slice), |out| out.put_rows(matrix, rows).map(drop))
        })
    }
}

/// The matrices in all the messages of a kind, one below the other.
fn stack<V: Plain>(stage: &Stage, inbox: &Inbox, kind: u32) -> Result<Matrix<V>> {
    let mut all = Matrix::new(Vec::new(), 0);
    inbox
        .read(kind, |mail| mail.append_matrix(stage, &mut all))
        .collect::<Result<()>>()
        .map(|()| all)
}

fn product(a: u32, b: u32) -> Result<u32> {
    a.checked_mul(b).ok_or(Error::TooMany("rows in a task's mail"))
}

/// Cuts each row, which holds the lists of several tasks, to the best. An entry may be in several.
fn keep_best(stage: &Stage, lists: Matrix<f32>, cut: Cut) -> Result<Matrix<f32>> {
    stage.rows(lists, &|_, found: &[Entry<f32>], out: &mut Vec<_>| {
        let mut found = found.to_vec();
        found.sort_unstable_by_key(Entry::column);
        found.dedup_by_key(|entry| entry.column());
        cut.select(found.into_iter(), out);
    })
}
