//! Where the kernel's finished rows go.

use std::ops::Range;

use crate::top_k::{Key, TopK};
use crate::{Block, Cut};

pub(super) trait Sink {
    /// Whether row `r` covers only the columns below `r`, and rows come last first.
    const TRIANGLE: bool = false;

    /// A key that the row's entries must beat.
    fn floor(&self, _row: u32) -> Key {
        Key::LOWEST
    }

    /// Sees every scored cell, to offer it to the row of its column.
    fn mirror(&mut self, _row: u32, _columns: &[u32], _scores: &[f32]) {}

    /// Takes the row's best entries.
    fn end_row(&mut self, row: u32, best: &mut TopK);
}

/// The sink that keeps each row's list.
pub(super) struct Lists<'t>(Cut<'t>, Block<f32>);

impl<'t> Lists<'t> {
    pub fn new(cut: Cut<'t>, rows: Range<u32>, columns: usize) -> Self {
        Self(cut, Block::new(rows.start, (rows.len() * cut.k.min(columns)).min(1 << 22)))
    }

    pub fn finish(self) -> Block<f32> {
        self.1.finish()
    }
}

impl Sink for Lists<'_> {
    fn end_row(&mut self, _row: u32, best: &mut TopK) {
        let Self(cut, block) = self;
        block.push_row(|out| out.extend(best.sorted().iter().map(|&key| cut.ties.entry(key))));
    }
}
