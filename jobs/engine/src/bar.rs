//! Finding the few best of many scores. Counting those that reach a *bar* is so much cheaper than
//! selecting them that it pays to search for the bar first.

use std::ops::Range;

use fearless_simd::{Level, dispatch, f32x16, prelude::*, u32x16};

use crate::top_k::Key;

/// Scores are read in whole vectors of this many, so their number must be a multiple of it.
pub(crate) const VECTOR: usize = 16;

/// A score from `floor` up that at least `k` of `scores` reach, and not many more; or else `floor`.
pub(crate) fn for_best(scores: &[f32], floor: f32, k: usize) -> f32 {
    dispatch!(Level::new(), simd => bisect(simd, scores.as_chunks().0, floor, k))
}

/// A lower bar than [`for_best`]'s, from one pass: that of the best scores of some columns.
pub(crate) fn roughly_for_best(scores: &[f32], floor: f32, k: usize) -> f32 {
    dispatch!(Level::new(), simd => {
        let (vectors, mut maxima) = (scores.as_chunks().0, [[floor; VECTOR]; 32]);
        let columns = k.saturating_mul(4).div_ceil(VECTOR);
        if columns > maxima.len() || 2 * columns > vectors.len() {
            return bisect(simd, vectors, floor, k);
        }
        for (first, maximum) in maxima[..columns].iter_mut().enumerate() {
            let (mut most, mut at) = (f32x16::splat(simd, f32::NEG_INFINITY), first);
            while let Some(scores) = vectors.get(at) {
                (most, at) = (most.max(f32x16::load_array_ref(simd, scores)), at + columns);
            }
            most.store_array(maximum);
        }
        bisect(simd, &maxima[..columns], floor, k)
    })
}

#[inline(always)]
fn bisect<S: Simd>(simd: S, vectors: &[[f32; VECTOR]], floor: f32, k: usize) -> f32 {
    let few_enough = k.saturating_add(k / 8 + 3);
    let (mut least, mut most) = (f32x16::splat(simd, f32::MAX), f32x16::splat(simd, floor));
    let mut count = 0;
    for scores in vectors {
        let scores = f32x16::load_array_ref(simd, scores);
        let reach = scores.simd_ge(floor);
        (least, most) = (reach.select(least.min(scores), least), most.max(scores));
        count += reach.to_bitmask().count_ones() as usize;
    }
    if count <= few_enough {
        return floor;
    }
    // Halving the keys' range, not the scores', copes with scores of any spread.
    let (mut low, mut high) = (Key::new(least.reduce_min(), 0).0, Key::new(most.reduce_max(), 0).0);
    for _ in 0..10 {
        let middle = low.midpoint(high);
        let (bar, mut counts) = (Key(middle).score(), u32x16::splat(simd, 0));
        for scores in vectors {
            counts = f32x16::load_array_ref(simd, scores).simd_ge(bar).select(counts + 1, counts);
        }
        let count = counts.reduce_sum() as usize;
        (low, high) = std::hint::select_unpredictable(count < k, (low, middle), (middle, high));
        if count.wrapping_sub(k) <= few_enough - k {
            break;
        }
    }
    Key(low).score()
}

/// The places of the scores in a range. `places` must be as long as `scores`.
pub(crate) fn places_between<'p>(
    scores: &[f32],
    range: Range<f32>,
    places: &'p mut [u32],
) -> &'p [u32] {
    let count = dispatch!(Level::new(), simd => find_places(simd, scores, range, places));
    &places[..count]
}

#[inline(always)]
fn find_places<S: Simd>(simd: S, scores: &[f32], range: Range<f32>, places: &mut [u32]) -> usize {
    let (mut count, mut own) = (0, u32x16::from_fn(simd, |lane| lane as u32));
    for scores in scores.as_chunks().0 {
        let scores = f32x16::load_array_ref(simd, scores);
        let is_between = scores.simd_ge(range.start) & scores.simd_lt(range.end);
        own.compress(is_between).store_slice(&mut places[count..count + VECTOR]);
        (count, own) = (count + is_between.to_bitmask().count_ones() as usize, own + VECTOR as u32);
    }
    count
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn the_best_reach_the_bar_and_are_found(
            mut scores in prop::collection::vec(prop_oneof![Just(1.0), Just(f32::NEG_INFINITY), -9f32..9.0, prop::num::f32::NORMAL], 0..600),
            k in 1..200usize,
            floor in prop_oneof![Just(f32::MIN), -9f32..9.0],
        ) {
            scores.truncate(scores.len() / VECTOR * VECTOR);
            let reaching = |bar| Vec::from_iter((0..).zip(&scores).filter(|(_, s)| **s >= bar).map(|(at, _)| at));
            let least = k.min(reaching(floor).len());
            prop_assert!(reaching(roughly_for_best(&scores, floor, k)).len() >= least);
            for level in crate::plan::simd_levels() {
                let (bar, mut places) = (dispatch!(level, simd => bisect(simd, scores.as_chunks().0, floor, k)), vec![0; scores.len()]);
                let count = dispatch!(level, simd => find_places(simd, &scores, bar..f32::INFINITY, &mut places));
                prop_assert!(bar >= floor && count >= least);
                prop_assert_eq!(&places[..count], reaching(bar));
            }
        }
    }
}
