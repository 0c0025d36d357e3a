//! The SIMD kernel: a line of sums stays in registers while lines of factors are added to it.

use std::ops::{Add, Mul};

use fearless_simd::{Level, dispatch, i32x16, i64x8, mask32x8, mask32x16, prelude::*, u32x8};

use crate::prefetch::prefetch;

/// The bytes in a line of factors: one cache line.
pub(super) const LINE_BYTES: usize = 64;

/// How far ahead lines are prefetched.
const PICKS_AHEAD: usize = 24;

/// A line of a panel, and what to multiply it by.
#[derive(Clone, Copy, Default)]
pub(super) struct Pick<Left> {
    pub slot: u32,
    pub factor: Left,
}

/// Uses the narrowest lanes that hold a useful number of terms, since they add the most at once.
pub(super) fn add_byte_lines(
    level: Level,
    panel: &[i8],
    picks: &[Pick<i32>],
    largest_term: u64,
    sums: &mut [i64],
) {
    let terms_in = |lane_max: u64| (lane_max / largest_term.max(1)) as usize;
    let (in_16_bits, in_32_bits) = (terms_in(i16::MAX as u64), terms_in(i32::MAX as u64));
    if in_16_bits >= 64 {
        for picks in picks.chunks(in_16_bits) {
            dispatch!(level, _ => add_lines::<_, i16, 64>(panel, picks, |f| f as i16, sums));
        }
    } else if in_32_bits >= 16 {
        for picks in picks.chunks(in_32_bits) {
            dispatch!(level, _ => add_lines::<_, i32, 64>(panel, picks, |f| f, sums));
        }
    } else {
        dispatch!(level, _ => add_lines::<_, i64, 64>(panel, picks, i64::from, sums));
    }
}

/// For factors of 0 and 1, a bit each. Such panels stay in a closer cache, and need no multiplying.
pub(super) fn add_bit_lines(
    level: Level,
    panel: &[u64],
    picks: &[Pick<i32>],
    largest_term: u64,
    sums: &mut [i64],
) {
    for picks in picks.chunks((i32::MAX as u64 / largest_term.max(1)).max(1) as usize) {
        dispatch!(level, simd => {
            let mut lanes = [i32x16::splat(simd, 0); 4];
            for (number, pick) in picks.iter().enumerate() {
                if let Some(ahead) = picks.get(number + PICKS_AHEAD) {
                    prefetch(panel.as_ptr().wrapping_add(ahead.slot as usize));
                }
                let bits = panel[pick.slot as usize];
                for (quarter, lanes) in lanes.iter_mut().enumerate() {
                    let is_set = mask32x16::from_bitmask(simd, bits >> (16 * quarter) & 0xffff);
                    *lanes = is_set.select(*lanes + pick.factor, *lanes);
                }
            }
            for (sums, lanes) in sums.as_chunks_mut::<16>().0.iter_mut().zip(lanes) {
                for (sum, lane) in sums.iter_mut().zip(lanes.to_array()) {
                    *sum += i64::from(lane);
                }
            }
        });
    }
}

pub(super) fn add_integer_lines(
    level: Level,
    panel: &[i32],
    picks: &[Pick<i32>],
    _largest_term: u64,
    sums: &mut [i64],
) {
    dispatch!(level, _ => add_lines::<_, i64, 16>(panel, picks, i64::from, sums));
}

#[inline(always)]
fn add_lines<Right: Copy, Lane, const WIDTH: usize>(
    panel: &[Right],
    picks: &[Pick<i32>],
    to_lane: impl Fn(i32) -> Lane,
    sums: &mut [i64],
) where
    Lane: Copy + Default + From<Right> + Into<i64> + Add<Output = Lane> + Mul<Output = Lane>,
{
    let (lines, _) = panel.as_chunks::<WIDTH>();
    let mut lanes = [Lane::default(); WIDTH];
    for (number, pick) in picks.iter().enumerate() {
        if let Some(ahead) = picks.get(number + PICKS_AHEAD) {
            prefetch(lines.as_ptr().wrapping_add(ahead.slot as usize));
        }
        let (line, factor) = (&lines[pick.slot as usize], to_lane(pick.factor));
        for column in 0..WIDTH {
            lanes[column] = lanes[column] + factor * Lane::from(line[column]);
        }
    }
    for (sum, lane) in sums[..WIDTH].iter_mut().zip(lanes) {
        *sum += lane.into();
    }
}

pub(super) fn leave_out_zeros(columns: &mut [u32], sums: &mut [i64]) -> usize {
    dispatch!(Level::new(), simd => {
        let mut kept = 0;
        for at in (0..sums.len()).step_by(8) {
            let (own, own_columns) = (i64x8::from_slice(simd, &sums[at..at + 8]), u32x8::from_slice(simd, &columns[at..at + 8]));
            let counts = own.simd_ne(0);
            own.compress(counts).store_slice(&mut sums[kept..kept + 8]);
            own_columns.compress(mask32x8::from_bitmask(simd, counts.to_bitmask())).store_slice(&mut columns[kept..kept + 8]);
            kept += counts.to_bitmask().count_ones() as usize;
        }
        kept
    })
}
