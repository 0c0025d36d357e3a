use itemcf_engine::{Block, Texts};

use crate::ItemIndex;
use crate::popularity::FILLED;

/// The lists of some users, or the neighbours of some items, in the order of their ids.
pub struct RankedLists<'a> {
    owners: Vec<&'a [u8]>,
    lists: &'a Block<f32>,
    /// The id of every entry. Looked up in one go, so that the waits for memory overlap.
    items: Texts,
    /// A row for each entry, if they were asked for.
    reasons: Option<Block<f32>>,
    index: &'a ItemIndex,
}

/// An entry of a list.
#[derive(Clone, Copy)]
pub struct Listed<'a> {
    /// The item's id, in UTF-8.
    pub item: &'a [u8],
    /// Its score, or its similarity in a list of neighbours.
    pub score: f32,
    lists: &'a RankedLists<'a>,
    place: u32,
}

impl<'a> Listed<'a> {
    /// Whether it is there only to fill the list.
    pub fn is_popular(&self) -> bool {
        self.score == FILLED
    }

    /// The history items that gave most of the score, with their shares, if they were asked for.
    pub fn because(&self) -> impl Iterator<Item = (&'a [u8], f32)> + use<'a> {
        let RankedLists { reasons, index, .. } = self.lists;
        let reasons = reasons.as_ref().map(|reasons| reasons.row(self.place)).unwrap_or_default();
        reasons.iter().map(|reason| (index.id(reason.column()), reason.value()))
    }
}

impl<'a> RankedLists<'a> {
    /// The block's rows are numbered by their owners' places in the order of ids.
    pub fn new(
        owners: Vec<&'a [u8]>,
        lists: &'a Block<f32>,
        reasons: Option<Block<f32>>,
        index: &'a ItemIndex,
    ) -> Self {
        let ranks = lists.entries().iter().map(|entry| index.ties().rank(entry.column()));
        Self { owners, lists, items: index.ids().pick(ranks), reasons, index }
    }

    /// Each owner's id, with its entries, best first. A list may be empty.
    pub fn iter(&self) -> impl Iterator<Item = (&[u8], impl ExactSizeIterator<Item = Listed<'_>>)> {
        let mut next = 0;
        let lists = self.lists.rows().map(move |(_, list)| {
            let places = next..next + list.len();
            next = places.end;
            places.zip(list).map(move |(place, entry)| Listed {
                item: self.items.get(place),
                score: entry.value(),
                lists: self,
                place: place as u32,
            })
        });
        self.owners.iter().copied().zip(lists)
    }

    /// The lists by item number.
    pub fn numbered(&self) -> &Block<f32> {
        self.lists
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
