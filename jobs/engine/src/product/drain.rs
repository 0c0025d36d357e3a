//! Moving a row's finished sums out of the accumulator, leaving zeros, and offering their scores.

use std::mem::take;

use super::packing::{STRIP_WIDTH, Strip};
use super::sink::Sink;
use super::tile::Columns;
use super::{Arithmetic, NO_SCORE, Product, Right, Sum};
use crate::bar::{self, VECTOR};
use crate::top_k::TopK;
use crate::{Entry, vectorized};

/// Cells that are scored at a time.
const BATCH: usize = 2048;
/// Places are taken modulo this, which changes none and spares the bounds checks.
const ROOM: usize = 2 * BATCH;
const LANE_NUMBERS: [u32; STRIP_WIDTH] = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15];

/// Finished sums that wait to be scored, and the best of those that have been.
pub(super) struct Cells<S> {
    len: usize,
    slots: [u32; ROOM + STRIP_WIDTH],
    sums: [S; ROOM + STRIP_WIDTH],
    scores: [f32; ROOM + VECTOR],
    places: [u32; ROOM + VECTOR],
    chosen: Chosen<S>,
    pub best: TopK,
}

/// The few cells that are scored, where the sums tell which are worth it.
#[derive(Default)]
struct Chosen<S> {
    columns: Vec<u32>,
    sums: Vec<S>,
    scores: Vec<f32>,
}

impl<S: Copy + Default> Cells<S> {
    pub fn new() -> Self {
        let (slots, sums, scores, places) = ([0; _], [S::default(); _], [NO_SCORE; _], [0; _]);
        Self { len: 0, slots, sums, scores, places, chosen: Default::default(), best: TopK::new() }
    }

    #[inline(always)]
    fn write_strip(&mut self, place: usize, first_slot: u32, sums: &[S; STRIP_WIDTH]) {
        let slots = LANE_NUMBERS.map(
            #[inline(always)]
            |lane| first_slot | lane,
        );
        self.slots[place % ROOM..][..STRIP_WIDTH].copy_from_slice(&slots);
        self.sums[place % ROOM..][..STRIP_WIDTH].copy_from_slice(sums);
    }
}

pub(super) struct Drain<'d, P: Product, S> {
    pub job: &'d P,
    pub row: u32,
    pub columns: &'d Columns,
    pub cells: &'d mut Cells<Sum<P>>,
    pub sink: &'d mut S,
}

impl<P: Product, S: Sink> Drain<'_, P, S> {
    /// Drains the sums that these entries were added to. One that was taken already is 0 now.
    #[inline(always)]
    pub fn revisit(&mut self, sums: &mut [Sum<P>], entries: &[Entry<Right<P>>]) {
        for batch in entries.chunks(BATCH) {
            let Cells { len, slots, sums: taken, .. } = &mut *self.cells;
            let places = *len..*len + batch.len();
            let (slots, taken) = (&mut slots[places.clone()], &mut taken[places.clone()]);
            *len = places.end;
            let ((fours, rest), (slot_fours, other_slots), (taken_fours, others)) =
                (batch.as_chunks::<4>(), slots.as_chunks_mut::<4>(), taken.as_chunks_mut::<4>());
            for ((four, slots), taken) in fours.iter().zip(slot_fours).zip(taken_fours) {
                take_sums(sums, four, slots, taken);
            }
            take_sums(sums, rest, other_slots, others);
            if places.end >= BATCH {
                self.score();
            }
        }
    }

    /// The same for strips.
    #[inline(always)]
    pub fn revisit_strips(&mut self, sums: &mut [Sum<P>], strips: &[Strip<Right<P>>]) {
        self.take_strips(
            sums,
            strips.len(),
            #[inline(always)]
            |step| strips[step].column() as usize,
        );
    }

    /// Drains the first sums.
    #[inline(always)]
    pub fn scan(&mut self, sums: &mut [Sum<P>], count: usize) {
        self.take_strips(
            sums,
            count.div_ceil(STRIP_WIDTH),
            #[inline(always)]
            |step| step,
        );
    }

    /// Those that tend to score best go first: popular columns if sums are scores, or else rare ones.
    #[inline(always)]
    fn take_strips(&mut self, sums: &mut [Sum<P>], count: usize, number: impl Fn(usize) -> usize) {
        let (strips, mut step) = (sums.as_chunks_mut::<STRIP_WIDTH>().0, 0);
        while step < count {
            let cells = &mut *self.cells;
            // Once there is a floor, so few strips reach it that a branch on that is cheap.
            let is_choosy = P::SUMS_ARE_SCORES && cells.best.floor() > f32::MIN;
            let (may_reach, mut len) = (P::may_reach(cells.best.floor()), cells.len);
            while step < count && len < BATCH {
                let number = number(if P::SUMS_ARE_SCORES { step } else { count - 1 - step });
                let (strip, mut is_kept) = (&mut strips[number], !P::SUMS_ARE_SCORES);
                for &sum in strip.iter() {
                    is_kept |= may_reach(sum);
                }
                if !is_choosy || is_kept {
                    cells.write_strip(len, (number * STRIP_WIDTH) as u32, strip);
                }
                *strip = [Default::default(); STRIP_WIDTH];
                (step, len) = (step + 1, len + STRIP_WIDTH * usize::from(is_kept));
            }
            cells.len = len;
            if len >= BATCH {
                self.score();
            }
        }
    }

    /// Scores the cells that wait.
    #[inline(never)]
    pub fn score(&mut self) {
        match take(&mut self.cells.len) {
            0 => {}
            len if P::SUMS_ARE_SCORES => self.score_likely(len),
            len => self.score_all(len),
        }
    }

    fn score_all(&mut self, len: usize) {
        let Cells { slots, sums, scores, best, .. } = &mut *self.cells;
        sums[len..][..VECTOR].fill(Default::default());
        let whole = len.next_multiple_of(VECTOR);
        let len = P::Arithmetic::leave_out_defaults(&mut slots[..whole], &mut sums[..whole]);
        let columns = &mut slots[..len];
        self.columns.name(columns);
        self.job.finish(self.row, columns, &sums[..len], &mut scores[..len]);
        scores[len..][..VECTOR].fill(NO_SCORE);
        best.offer_all(columns, &scores[..len.next_multiple_of(VECTOR)], self.job.cut().ties);
        self.sink.mirror(self.row, columns, &scores[..len]);
    }

    /// Scores the cells with the highest ceilings, and the others only if too few of those count.
    fn score_likely(&mut self, len: usize) {
        let Cells { slots, sums, scores: ceilings, places, chosen, best, .. } = &mut *self.cells;
        let whole = len.next_multiple_of(VECTOR);
        sums[len..][..VECTOR].fill(Default::default());
        let ceilings = &mut ceilings[..whole];
        vectorized(
            #[inline(always)]
            || {
                for (ceiling, &sum) in ceilings.iter_mut().zip(&sums[..]) {
                    *ceiling = P::ceiling(sum);
                }
            },
        );
        let (cut, Chosen { columns, sums: chosen_sums, scores }) = (self.job.cut(), chosen);
        let mut unscored = bar::roughly_for_best(ceilings, best.floor(), cut.k)..f32::INFINITY;
        // At most twice: above the bar, and then between the floor and the bar.
        while best.floor() < unscored.end {
            let places = bar::places_between(ceilings, unscored.clone(), places)
                .iter()
                .map(|&at| at as usize % ROOM);
            columns.clear();
            columns.extend(places.clone().map(|place| slots[place]));
            chosen_sums.clear();
            chosen_sums.extend(places.map(|place| sums[place]));
            scores.resize(columns.len(), NO_SCORE);
            self.columns.name(columns);
            self.job.finish(self.row, columns, chosen_sums, scores);
            best.offer_each(columns, scores, cut.ties);
            unscored = best.floor()..unscored.start;
        }
    }
}

#[inline(always)]
fn take_sums<S: Default, V: Copy>(
    sums: &mut [S],
    entries: &[Entry<V>],
    slots: &mut [u32],
    taken: &mut [S],
) {
    for ((entry, slot), taken) in entries.iter().zip(slots).zip(taken) {
        (*slot, *taken) = (entry.column(), take(&mut sums[entry.column() as usize]));
    }
}
