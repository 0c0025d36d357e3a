//! Where the kernel's finished rows go.

use std::ops::Range;

use crate::top_k::{Key, TopK};
use crate::{Block, Cut, Entry};

pub(super) trait Sink {
    /// Whether row `r` covers only the columns below `r`.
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
pub(super) struct Lists<'t> {
    cut: Cut<'t>,
    first_row: u32,
    offsets: Vec<usize>,
    /// With ranks in the place of columns.
    entries: Vec<Entry<f32>>,
    earlier: Option<&'t Block<f32>>,
}

impl<'t> Lists<'t> {
    /// `earlier` has the lists of earlier tiles, so that only better entries are kept.
    pub fn new(
        cut: Cut<'t>,
        rows: Range<u32>,
        columns: usize,
        earlier: Option<&'t Block<f32>>,
    ) -> Self {
        let (mut offsets, entries) = (
            Vec::with_capacity(rows.len() + 1),
            Vec::with_capacity(rows.len() * cut.k.min(columns)),
        );
        offsets.push(0);
        Self { cut, first_row: rows.start, offsets, entries, earlier }
    }

    pub fn finish(mut self) -> Block<f32> {
        self.cut.ties.restore_columns(&mut self.entries);
        Block::from_parts(self.first_row, self.offsets, self.entries).finish()
    }
}

impl Sink for Lists<'_> {
    fn floor(&self, row: u32) -> Key {
        let Self { cut, earlier, .. } = self;
        let last = earlier.and_then(|lists| lists.row(row).get(cut.k.checked_sub(1)?));
        last.map_or(Key::LOWEST, |last| cut.ties.key(last.column(), last.value()))
    }

    fn end_row(&mut self, _row: u32, best: &mut TopK) {
        self.entries.extend(best.sorted().iter().map(|key| Entry::new(key.rank(), key.score())));
        self.offsets.push(self.entries.len());
    }
}
