//! The dense heads of a tile's rows.
//!
//! Where the first columns are the popular ones, the start of a long row is crowded, and adding
//! it as whole cache lines beats adding it entry by entry. Lines that cover the same columns are
//! stored together, as a *panel*, which stays in cache while many output rows use it.

use bytemuck::bytes_of;

use super::Arithmetic;
use super::dense::{LINE_BYTES, Pick};
use crate::{Entry, Result, Stage};

/// Entries that cost as much to add one by one as one line does.
const ENTRIES_PER_LINE: isize = 4;
/// The saving, in entries, below which a head is not worth its bookkeeping.
const LEAST_SAVING: isize = 16;
/// Bounds the sums that a worker keeps for a group of rows.
pub(super) const WIDEST_HEAD: usize = 1 << 13;
const SLOTS_PER_TASK: usize = 1 << 10;

/// The columns in a line.
pub(super) const fn line_width<A: Arithmetic>() -> usize {
    LINE_BYTES / size_of::<A::Right>()
}

/// The best head for a row: its length in lines, and how many entries it covers.
pub(super) fn best_head<A: Arithmetic>(entries: &[Entry<A::Right>]) -> (usize, usize) {
    let (mut best, mut best_saving) = ((0, 0), LEAST_SAVING);
    if A::DENSE.is_some() && entries.len() as isize > LEAST_SAVING {
        let widest = WIDEST_HEAD.min(usize::from(u8::MAX) * line_width::<A>());
        let near = entries.iter().take_while(|entry| (entry.column() as usize) < widest);
        for (covered, entry) in (1..).zip(near) {
            let lines = entry.column() as usize / line_width::<A>() + 1;
            let saving = covered as isize - ENTRIES_PER_LINE * lines as isize;
            if saving > best_saving {
                (best, best_saving) = ((lines, covered), saving);
            }
        }
    }
    best
}

/// Heads have slots in order of falling length, so panel `p` holds slots `0..n` for some `n`.
pub(super) struct Heads<A: Arithmetic> {
    panels: Vec<Panel<A::Right>>,
    /// Instead, where the factors are bytes and all are 1.
    bit_panels: Vec<Vec<u64>>,
    largest_factor: u64,
}

/// Lines, with room to start them on a cache-line boundary.
struct Panel<V> {
    padded: Vec<V>,
    lines: std::ops::Range<usize>,
}

impl<V: Copy + Default> Panel<V> {
    fn new(values: usize) -> Self {
        let padded = vec![V::default(); values + LINE_BYTES];
        let start = padded.as_ptr().addr().wrapping_neg() % LINE_BYTES / size_of::<V>();
        Self { padded, lines: start..start + values }
    }
}

impl<A: Arithmetic> Heads<A> {
    /// Lays out the entries of each head. Longer heads must come first.
    pub fn new(stage: &Stage, heads: &[&[Entry<A::Right>]]) -> Result<Self> {
        let width = line_width::<A>();
        let lines = |head: &[Entry<A::Right>]| head[head.len() - 1].column() as usize / width + 1;
        let panel_count = heads.first().map_or(0, |head| lines(head));
        let slots = (0..panel_count).map(|panel| heads.partition_point(|head| lines(head) > panel));
        let found = stage.tasks(heads.chunks(SLOTS_PER_TASK), |heads, _| {
            let values = || heads.iter().flat_map(|head| head.iter().map(Entry::value));
            let size = |value| A::DENSE.map_or(0, |kernel| (kernel.right_size)(value));
            Ok((values().map(size).max(), values().all(|value| bytes_of(&value) == [1])))
        })?;
        let largest_factor = found.iter().filter_map(|&(largest, _)| largest).max().unwrap_or(0);

        let (mut panels, mut bit_panels) = (Vec::new(), Vec::new());
        if found.iter().all(|&(_, are_ones)| are_ones) {
            bit_panels.extend(slots.map(|slots| vec![0; slots]));
            let lines = bit_panels.iter_mut().map(|panel| &mut panel[..]);
            Self::fill(stage, heads, (lines, 1), |line, lane, _| line[0] |= 1 << lane)?;
        } else {
            panels.extend(slots.map(|slots| Panel::new(width * slots)));
            let lines = panels.iter_mut().map(|panel| &mut panel.padded[panel.lines.clone()]);
            Self::fill(stage, heads, (lines, width), |line, lane, value| line[lane] = value)?;
        }
        Ok(Self { panels, bit_panels, largest_factor })
    }

    /// Has `set` put each entry in its line, which is `length` values of a panel.
    fn fill<'p, V: Send + 'p>(
        stage: &Stage,
        heads: &[&[Entry<A::Right>]],
        (panels, length): (impl Iterator<Item = &'p mut [V]>, usize),
        set: impl Fn(&mut [V], usize, A::Right) + Sync,
    ) -> Result<()> {
        let mut shares: Vec<_> = heads.chunks(SLOTS_PER_TASK).map(|h| (h, Vec::new())).collect();
        for panel in panels {
            let parts = panel.chunks_mut(SLOTS_PER_TASK * length);
            shares.iter_mut().zip(parts).for_each(|((_, share), part)| share.push(part));
        }
        let filled = stage.tasks(shares, |(heads, mut parts), _| {
            for (slot, head) in heads.iter().enumerate() {
                for entry in *head {
                    let (column, width) = (entry.column() as usize, line_width::<A>());
                    set(&mut parts[column / width][slot * length..], column % width, entry.value());
                }
            }
            Ok(())
        });
        filled.map(drop)
    }
}

/// A worker's sums over the heads, for a group of output rows.
pub(super) struct HeadSums<A: Arithmetic> {
    /// The picks of the row being gathered, each with the number of its lines that count.
    gathered: Vec<(u32, Pick<A::Left>)>,
    /// The picks of every row, those with more lines first.
    picks: Vec<Pick<A::Left>>,
    /// For each row and panel, where the picks that reach the panel end.
    pick_ends: Vec<usize>,
    rows: Vec<HeadRow>,
    sums: Vec<A::Sum>,
}

struct HeadRow {
    first_pick: usize,
    /// The row's place in `pick_ends`, and in lines of `sums`.
    lines: std::ops::Range<usize>,
    largest_factor: u64,
}

impl<A: Arithmetic> HeadSums<A> {
    pub fn new() -> Self {
        let (gathered, picks, pick_ends, rows, sums) = Default::default();
        Self { gathered, picks, pick_ends, rows, sums }
    }

    /// Starts a new group of rows.
    pub fn clear(&mut self) {
        self.picks.clear();
        self.pick_ends.clear();
        self.rows.clear();
    }

    /// Adds a head, times `factor`, to the row being gathered.
    #[inline]
    pub fn pick(&mut self, slot: u32, lines: u32, factor: A::Left) {
        self.gathered.push((lines, Pick { slot, factor }));
    }

    /// Ends the row being gathered, with a counting sort of its picks.
    pub fn end_row(&mut self) {
        let (first_pick, first_line) = (self.picks.len(), self.pick_ends.len());
        let panels = self.gathered.iter().map(|&(lines, _)| lines as usize).max().unwrap_or(0);
        self.pick_ends.resize(first_line + panels, 0);
        let cursors = &mut self.pick_ends[first_line..];
        self.gathered.iter().for_each(|&(lines, _)| cursors[lines as usize - 1] += 1);
        cursors
            .iter_mut()
            .rev()
            .fold(first_pick, |start, cursor| start + std::mem::replace(cursor, start));

        self.picks.resize(first_pick + self.gathered.len(), Pick::default());
        let mut largest_factor = 0;
        for (lines, pick) in self.gathered.drain(..) {
            let cursor = &mut cursors[lines as usize - 1];
            self.picks[*cursor] = pick;
            *cursor += 1;
            largest_factor = largest_factor.max(A::DENSE.map_or(0, |k| (k.left_size)(pick.factor)));
        }
        self.rows.push(HeadRow {
            first_pick,
            lines: first_line..first_line + panels,
            largest_factor,
        });
    }

    /// The sums that the rows gathered so far need.
    pub fn sum_count(&self) -> usize {
        self.pick_ends.len() * line_width::<A>()
    }

    /// Adds up every row of the group, a panel at a time. Returns the number of lines added.
    pub fn multiply(&mut self, heads: &Heads<A>, level: fearless_simd::Level) -> u64 {
        let (Some(kernel), width) = (A::DENSE, line_width::<A>()) else { return 0 };
        self.sums.resize(self.sums.len().max(self.sum_count()), A::Sum::default());
        let panels = self.rows.iter().map(|row| row.lines.len()).max().unwrap_or(0);
        let mut added = 0;
        for number in 0..panels {
            let panel = heads.panels.get(number).map(|panel| &panel.padded[panel.lines.clone()]);
            for row in self.rows.iter().filter(|row| number < row.lines.len()) {
                let line = row.lines.start + number;
                let picks = &self.picks[row.first_pick..self.pick_ends[line]];
                let (largest_term, sums) =
                    (row.largest_factor * heads.largest_factor, &mut self.sums[line * width..]);
                match panel {
                    Some(lines) => (kernel.add_lines)(level, lines, picks, largest_term, sums),
                    None => (kernel.add_bit_lines)(
                        level,
                        &heads.bit_panels[number],
                        picks,
                        largest_term,
                        sums,
                    ),
                }
                added += picks.len() as u64;
            }
        }
        added
    }

    /// Moves one row's sums to the start of `out`, as far as they fit, and says how many did.
    pub fn take_row(&mut self, index: usize, out: &mut [A::Sum]) -> usize {
        let (lines, width) = (&self.rows[index].lines, line_width::<A>());
        let sums = &mut self.sums[lines.start * width..lines.end * width];
        let moved = sums.len().min(out.len());
        out[..moved].copy_from_slice(&sums[..moved]);
        sums.fill(A::Sum::default());
        moved
    }
}
