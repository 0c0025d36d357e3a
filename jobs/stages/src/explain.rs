//! Which items of a history gave most of each score.

use itemcf_engine::{Block, Entry, Loaded, Result, TieOrder};

use crate::partial_multiply::PartialMultiply;
use crate::popularity::FILLED;

/// The most reasons for one score.
const REASONS: usize = 3;
/// Shares are rounded to one part in this many.
const SHARE_STEPS: f64 = 1e4;

/// The terms above 0 of one score.
#[derive(Clone, Copy, Default)]
struct Terms {
    total: f64,
    /// The largest first, each with its history item.
    largest: [(f64, u32); REASONS],
}

impl Terms {
    fn add(&mut self, term: f64, item: u32, ties: &TieOrder) {
        self.total += term;
        let is_beaten = |&(other, other_item): &(f64, u32)| {
            term > other || (term == other && ties.rank(item) < ties.rank(other_item))
        };
        if let Some(place) = self.largest.iter().position(is_beaten) {
            self.largest[place..].rotate_right(1);
            self.largest[place] = (term, item);
        }
    }

    fn shares(&self) -> impl Iterator<Item = Entry<f32>> {
        let share = |term: f64| (term / self.total * SHARE_STEPS).round() / SHARE_STEPS;
        let found = self.largest.iter().filter(|&&(term, _)| term > 0.0);
        found.map(move |&(term, item)| Entry::new(item, share(term) as f32))
    }
}

/// A row for each entry of `lists`: history items, each with its share of the terms above 0.
/// `offers` gives all the items' offers in order, as many at a time as there is room for.
pub(crate) fn reasons<'h>(
    job: PartialMultiply,
    lists: &Block<f32>,
    history: impl Fn(u32) -> &'h [Entry<f32>],
    offers: impl Iterator<Item = Result<impl std::borrow::Borrow<Loaded<f32>>>>,
) -> Result<Block<f32>> {
    let mut terms = vec![Terms::default(); lists.entries().len()];
    for offers in offers {
        let (offers, mut rest) = (offers?, &mut terms[..]);
        for (user, list) in lists.rows() {
            let terms = rest.split_off_mut(..list.len()).unwrap_or_default();
            add_terms(job, (user, history(user)), list, offers.borrow(), terms);
        }
    }
    let mut reasons = Block::new(0, REASONS * terms.len());
    terms.iter().for_each(|terms| reasons.push_row(|out| out.extend(terms.shares())));
    Ok(reasons)
}

fn add_terms(
    job: PartialMultiply,
    (user, history): (u32, &[Entry<f32>]),
    list: &[Entry<f32>],
    offers: &Loaded<f32>,
    terms: &mut [Terms],
) {
    let scored = list.iter().enumerate().filter(|(_, entry)| entry.value() != FILLED);
    let mut places: Vec<_> = scored.map(|(place, entry)| (entry.column(), place)).collect();
    places.sort_unstable();
    // Settles nearly every offer without a search, and needs no table of all the items.
    let mut may_be_listed = [false; 1 << 11];
    let slot = |item: u32| item as usize % (1 << 11);
    places.iter().for_each(|&(item, _)| may_be_listed[slot(item)] = true);

    let loaded = offers.row_range();
    for (item, weight) in job.factors(user, history).filter(|(item, _)| loaded.contains(item)) {
        for offer in offers.row(item).iter().filter(|offer| may_be_listed[slot(offer.column())]) {
            let term = weight * f64::from(offer.value());
            let found = places.binary_search_by_key(&offer.column(), |&(item, _)| item);
            if let (Ok(found), true) = (found, term > 0.0) {
                terms[places[found].1].add(term, item, job.items.ties());
            }
        }
    }
}
