//! A reduce task's keys, a group at a time. A group is never in memory as a whole.

use super::merge::Merge;
use super::{KeyOrder, Value};
use crate::{Counters, Result};

/// Some of a group's values, and the key that they were emitted with.
#[derive(Clone, Copy, Debug)]
pub struct Part<'p, V> {
    /// The key.
    pub key: &'p [u8],
    /// The values, in the order emitted.
    pub values: &'p [V],
}

/// The groups of one range of keys.
pub struct Groups<'o, V, O> {
    merge: Merge<'o, V, O>,
    key: Vec<u8>,
    prefix: u64,
    state: State,
    most_records: usize,
    groups: u64,
    records: u64,
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    /// The merge's first part is that of a group that has not begun.
    Between,
    /// It is the first of this group.
    Begun,
    /// It has been handed out.
    Used,
}

impl<'o, V: Value, O: KeyOrder> Groups<'o, V, O> {
    pub(super) fn new(most_records: usize, merge: Merge<'o, V, O>) -> Self {
        Self {
            merge,
            key: Vec::new(),
            prefix: 0,
            state: State::Between,
            most_records,
            groups: 0,
            records: 0,
        }
    }

    /// Moves to the next group, past whatever is left of this one. Returns whether there is one.
    #[inline]
    pub fn next_group(&mut self) -> bool {
        while self.next_part().is_some() {}
        let Some((prefix, first)) = self.merge.first() else { return false };
        first.key.clone_into(&mut self.key);
        (self.prefix, self.state, self.groups) = (prefix, State::Begun, self.groups + 1);
        true
    }

    /// The group's first key.
    #[inline]
    pub fn key(&self) -> &[u8] {
        &self.key
    }

    /// More of the group's values.
    #[inline]
    pub fn next_part(&mut self) -> Option<Part<'_, V>> {
        let state = std::mem::replace(&mut self.state, State::Between);
        match state {
            State::Between => return None,
            State::Begun => {}
            State::Used => self.merge.advance(),
        }
        let (order, (prefix, part)) = (self.merge.order, self.merge.first()?);
        let is_same_key = || prefix == self.prefix && order.compare(&self.key, part.key).is_eq();
        if !(state == State::Begun || is_same_key() || order.same_group(&self.key, part.key)) {
            return None;
        }
        (self.state, self.records) = (State::Used, self.records + part.values.len() as u64);
        Some(part)
    }

    /// The part that [`next_part`](Self::next_part) last gave, unless the group has ended.
    #[inline]
    pub fn part(&self) -> Option<Part<'_, V>> {
        self.merge.first().filter(|_| self.state == State::Used).map(|(_, part)| part)
    }

    /// A bound on the values in all the groups.
    pub fn most_records(&self) -> usize {
        self.most_records
    }

    pub(super) fn finish(self, counters: &mut Counters) -> Result<()> {
        counters.add("REDUCE_INPUT_GROUPS", self.groups);
        counters.add("REDUCE_INPUT_RECORDS", self.records);
        self.merge.finish()
    }
}
