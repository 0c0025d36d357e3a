//! The memory that the stages cannot do without. A refusal comes as soon as the need is known.

use itemcf_engine::{Engine, Error, Reservation, Result};

/// What the index keeps for an item, beside its id.
const INDEX_BYTES: usize = 24;
/// What any later stage adds for an item, beside another copy of its id.
const WORKING_BYTES: usize = 88;
/// What a tile needs for each user of the one item that is in it.
const TILE_BYTES_PER_USER: usize = 48;
/// A row is never cut, and a task takes this much for each of its entries.
const TASK_BYTES_PER_ENTRY: usize = 112;
const SMALL_BUFFERS: usize = 4 << 20;

/// The sizes that memory depends on.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Sizes {
    pub items: usize,
    pub id_bytes: usize,
    /// A bound on the users of the most popular item.
    pub most_users: usize,
    pub longest_history: usize,
}

impl Sizes {
    /// Room for the item index. `most_users` counts repeats too, so it only adds to the advice.
    pub fn reserve_index(self, engine: &Engine) -> Result<Reservation> {
        let (what, index) =
            (format!("{} items", self.items), self.items * INDEX_BYTES + self.id_bytes);
        let least = Self { most_users: 0, ..self };
        if index + least.working() > engine.room() {
            return Err(engine.refusal(&what, index + self.working() + self.longest_row()));
        }
        engine.reserve(&what, index)
    }

    /// Room for the longest row, where a task's own share is too small for it.
    pub fn reserve_longest_row(self, engine: &Engine) -> Result<Reservation> {
        let what = self.describe_longest_row();
        let beyond_share = self.longest_row().saturating_sub(engine.task_bytes() / 2);
        if beyond_share + self.working() > engine.room() {
            return Err(self.refusal(engine));
        }
        engine.reserve(&what, beyond_share)
    }

    /// The error for a row that does not fit. It names a budget with room for all of it.
    pub fn refusal(self, engine: &Engine) -> Error {
        engine.refusal(&self.describe_longest_row(), self.working() + self.longest_row())
    }

    /// Room to merge a user's rows in.
    pub fn reserve_rows(engine: &Engine, rows: usize) -> Result<Reservation> {
        engine.reserve("a history", rows * TASK_BYTES_PER_ENTRY / 2)
    }

    /// The rows of a user that a task's own share has room for.
    pub fn rows_in_share(engine: &Engine) -> usize {
        engine.task_bytes() / TASK_BYTES_PER_ENTRY
    }

    /// What the stages need beside the index.
    pub fn working(self) -> usize {
        self.items * WORKING_BYTES
            + self.id_bytes
            + self.most_users * TILE_BYTES_PER_USER
            + SMALL_BUFFERS
    }

    fn longest_row(self) -> usize {
        self.most_users.max(self.longest_history) * TASK_BYTES_PER_ENTRY
    }

    fn describe_longest_row(self) -> String {
        if self.longest_history > self.most_users {
            format!("{} items and a user who has {} rows", self.items, self.longest_history)
        } else {
            format!("{} items, one of which has {} rows", self.items, self.most_users)
        }
    }
}
