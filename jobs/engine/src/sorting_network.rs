//! Sorting a short list of keys without a branch that depends on them: a bitonic network in SIMD.

use fearless_simd::{Level, dispatch, mask64x8, prelude::*, u8x64, u64x8};

const LANES: usize = 8;
/// The most keys that a network takes. A longer list is better sorted by comparisons.
pub(crate) const LONGEST: usize = 512;

/// Sorts up to [`LONGEST`] keys, the largest first.
pub(crate) fn sort_descending(level: Level, keys: &mut [u64]) {
    dispatch!(level, simd => match keys.len() {
        0..=16 => sort_in::<_, 2>(simd, keys),
        17..=32 => sort_in::<_, 4>(simd, keys),
        33..=64 => sort_in::<_, 8>(simd, keys),
        65..=128 => sort_in::<_, 16>(simd, keys),
        129..=256 => sort_in::<_, 32>(simd, keys),
        _ => sort_in::<_, { LONGEST / LANES }>(simd, keys),
    });
}

/// Place `p` of the network is lane `p / VECTORS` of vector `p % VECTORS`, so that most steps
/// compare whole vectors and move nothing across lanes.
#[inline(always)]
fn sort_in<S: Simd, const VECTORS: usize>(simd: S, keys: &mut [u64]) {
    let mut padded = [[0; LANES]; VECTORS];
    padded.as_flattened_mut()[..keys.len()].copy_from_slice(keys);
    let mut vectors = padded.map(
        #[inline(always)]
        |lanes| u64x8::load_array(simd, lanes),
    );
    for level in 1..=(VECTORS * LANES).ilog2() {
        exchange(simd, &mut vectors, (1 << level) - 1);
        for step in (0..level - 1).rev() {
            exchange(simd, &mut vectors, 1 << step);
        }
    }
    for (place, key) in keys.iter_mut().enumerate() {
        *key = vectors[place % VECTORS][place / VECTORS];
    }
}

/// Gives the larger key to the earlier of each two places that differ in these bits.
#[inline(always)]
fn exchange<S: Simd, const VECTORS: usize>(
    simd: S,
    vectors: &mut [u64x8<S>; VECTORS],
    bits: usize,
) {
    let (vector_bits, lane_bits) = (bits % VECTORS, bits / VECTORS);
    let bytes = u8x64::from_fn(simd, |byte| byte as u8) ^ (lane_bits * size_of::<u64>()) as u8;
    // The lanes that have the highest of the bits.
    let is_later =
        mask64x8::from_bitmask(simd, [0, 0xaa, 0xcc, 0xcc, 0xf0, 0xf0, 0xf0, 0xf0][lane_bits]);
    if vector_bits == 0 {
        for own in vectors {
            let other = own.swizzle_dyn(bytes);
            *own = is_later.select(own.min(other), own.max(other));
        }
        return;
    }
    let below_top_bit = (1 << vector_bits.ilog2()) - 1;
    for pair in 0..VECTORS / 2 {
        let first = (2 * pair - (pair & below_top_bit)) % VECTORS;
        let (a, b) = (vectors[first], vectors[first ^ vector_bits]);
        (vectors[first], vectors[first ^ vector_bits]) = if lane_bits == 0 {
            (a.max(b), a.min(b))
        } else {
            let b = b.swizzle_dyn(bytes);
            let (larger, smaller) = (a.max(b), a.min(b));
            (is_later.select(smaller, larger), is_later.select(larger, smaller).swizzle_dyn(bytes))
        };
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    proptest! {
        #[test]
        fn agrees_with_a_comparison_sort(
            mut keys in prop::collection::vec(prop_oneof![0..4u64, any::<u64>()], 0..=super::LONGEST),
            shortened in 0..6u32,
        ) {
            keys.truncate(keys.len() >> shortened);
            let mut expected = keys.clone();
            expected.sort_by(|a, b| b.cmp(a));
            for level in crate::plan::simd_levels() {
                let mut sorted = keys.clone();
                super::sort_descending(level, &mut sorted);
                prop_assert_eq!(&sorted, &expected);
            }
        }
    }
}
