use itemcf_engine::{Block, Texts};

use crate::ItemIndex;

/// The lists of some users, or the neighbours of some items, in the order of their ids.
pub struct RankedLists<'a> {
    owners: Vec<&'a [u8]>,
    lists: &'a Block<f32>,
    /// The id of every entry. Looked up in one go, so that the waits for memory overlap.
    items: Texts,
}

impl<'a> RankedLists<'a> {
    /// The block's rows are numbered by their owners' places in the order of ids.
    pub(crate) fn new(owners: Vec<&'a [u8]>, lists: &'a Block<f32>, items: &ItemIndex) -> Self {
        let items =
            items.ids().pick(lists.entries().iter().map(|entry| items.ties().rank(entry.column())));
        Self { owners, lists, items }
    }

    /// Each owner's id, with item ids and scores, best first. Ids are UTF-8; a list may be empty.
    pub fn iter(
        &self,
    ) -> impl Iterator<Item = (&[u8], impl ExactSizeIterator<Item = (&[u8], f32)>)> {
        let mut next = 0;
        let lists = self.lists.rows().map(move |(_, list)| {
            let first = next;
            next += list.len();
            list.iter()
                .enumerate()
                .map(move |(place, entry)| (self.items.get(first + place), entry.value()))
        });
        self.owners.iter().copied().zip(lists)
    }

    /// The places of these owners among all of them, from 0.
    pub fn places(&self) -> std::ops::Range<u32> {
        self.lists.row_range()
    }

    /// The number of entries in all the lists.
    pub fn entry_count(&self) -> usize {
        self.lists.entries().len()
    }

    /// The number of lists that are not empty.
    pub fn filled_count(&self) -> usize {
        self.lists.rows().filter(|(_, list)| !list.is_empty()).count()
    }
}
