//! Stage 8, a merge of top-k lists: each user's best candidates, with the ids restored.

use itemcf_engine::{Block, Cut, Entry, Stage};

use crate::{ItemIndex, ListOptions, RankedLists, SimilarityMatrix, UserVectors};

pub(crate) const NAME: &str = "aggregate";

pub(crate) struct Aggregate<'j, E> {
    pub items: &'j ItemIndex,
    pub users: &'j UserVectors,
    pub similarities: &'j SimilarityMatrix,
    pub options: &'j ListOptions,
    pub encode: E,
}

impl<T, E: Fn(RankedLists) -> T> Aggregate<'_, E> {
    /// Finishes one block of users, inside a task of the stage before.
    pub fn run(&self, host: &Stage, best_of_tiles: Vec<Block<f32>>) -> T {
        host.fused(NAME, |report| {
            let lists = Cut { k: self.options.top, ties: self.items.ties() }.merge(best_of_tiles);
            for (user, list) in lists.rows().filter(|(_, list)| list.len() < self.options.top) {
                if self.options.filter.admits_user(user) {
                    report
                        .counters
                        .add(if list.is_empty() { "EMPTY_LISTS" } else { "SHORT_LISTS" }, 1);
                    report.counters.add(self.why_short(user), 1);
                }
            }
            let owners = lists.row_range().map(|user| self.users.id(user)).collect();
            let lists = RankedLists::new(owners, lists, self.items);
            report.records += lists.filled_count() as u64;
            (self.encode)(lists)
        })
    }

    /// The counter for the reason why a user's list is not full.
    fn why_short(&self, user: u32) -> &'static str {
        let rated = self.users.ratings().row(user).iter().filter(|entry| entry.value() != 0.0);
        let mut offered =
            rated.flat_map(|entry| self.similarities.offers.row(entry.column())).peekable();
        let filter = &self.options.filter;
        if offered.peek().is_none() {
            "NO_NEIGHBORS"
        } else if !filter.admits_all_items()
            && offered.map(Entry::column).any(|item| !filter.admits(user, item))
        {
            "FILTERED"
        } else {
            "FEW_CANDIDATES"
        }
    }
}
