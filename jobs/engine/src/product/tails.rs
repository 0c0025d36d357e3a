//! Adding what dense heads do not cover: the strips and the single entries of right rows.

use super::Arithmetic;
use super::packing::{DENSE_ENOUGH, STRIP_WIDTH, Strip};
use super::tile::KeyRow;
use crate::prefetch::prefetch_slice;
use crate::{Entry, vectorized};

/// How far ahead a tail is prefetched, and how many of its cache lines.
const TAILS_AHEAD: usize = 3;
const LINES_AHEAD: usize = 24;

/// The sparse part of one right row, and the factor that multiplies it.
pub(super) struct Tail<'m, A: Arithmetic> {
    pub row: KeyRow<'m>,
    pub factor: A::Left,
    /// How many of its entries fell within the output row.
    pub added: u32,
}

impl<'m, A: Arithmetic> Tail<'m, A> {
    #[inline(always)]
    pub fn prefetch(&self) {
        prefetch_slice(self.row.tail().bytes, LINES_AHEAD);
    }

    pub fn new(row: KeyRow<'m>, factor: A::Left) -> Self {
        Self { row, factor, added: 0 }
    }
}

/// Which paths the kernel took.
#[derive(Default)]
pub(super) struct Work {
    pub sparse_terms: u64,
    pub strips: u64,
    pub scanned_sums: u64,
    pub revisited_terms: u64,
}

/// Adds the first `count` tails, as far as they fall within `width`. Returns what revisiting them
/// would cost, in entries, by their `column_bits`.
#[inline(never)]
pub(super) fn add_tails<A: Arithmetic>(
    sums: &mut [A::Sum],
    width: usize,
    (tails, count): (&mut [Tail<A>], usize),
    work: &mut Work,
) -> [usize; 33] {
    let mut cost_by_bits = [0; 33];
    vectorized(
        #[inline(always)]
        || {
            for index in 0..count {
                if let Some(later) = tails.get(index + TAILS_AHEAD) {
                    later.prefetch();
                }
                let Tail { row, factor, added } = &mut tails[index];
                let (strips, entries) = row.tail().parts();
                add_strips::<A>(sums, strips, *factor);
                *added = add_entries::<A>(&mut sums[..width], entries, *factor) as u32;
                cost_by_bits[usize::from(row.column_bits)] +=
                    *added as usize + DENSE_ENOUGH * strips.len();
                work.sparse_terms += u64::from(*added);
                work.strips += strips.len() as u64;
            }
        },
    );
    cost_by_bits
}

#[inline(always)]
fn add_strips<A: Arithmetic>(sums: &mut [A::Sum], strips: &[Strip<A::Right>], factor: A::Left) {
    let (sums, _) = sums.as_chunks_mut::<STRIP_WIDTH>();
    for strip in strips {
        let (sums, values) = (&mut sums[strip.column() as usize], strip.value());
        for lane in 0..STRIP_WIDTH {
            A::add(&mut sums[lane], factor, values[lane]);
        }
    }
}

/// Adds entries up to the first that lies past `sums`, and returns their number.
#[inline(always)]
fn add_entries<A: Arithmetic>(
    sums: &mut [A::Sum],
    entries: &[Entry<A::Right>],
    factor: A::Left,
) -> usize {
    let mut add = |entry: &Entry<A::Right>| {
        sums.get_mut(entry.column() as usize)
            .map(|sum| A::add(sum, factor, entry.value()))
            .is_some()
    };
    // Four at a time, since the loop's own work is otherwise a third of the whole.
    let (fours, rest) = entries.as_chunks::<4>();
    for (number, four) in fours.iter().enumerate() {
        if let Some(outside) = four.iter().position(|entry| !add(entry)) {
            return 4 * number + outside;
        }
    }
    4 * fours.len() + rest.iter().take_while(|entry| add(entry)).count()
}
