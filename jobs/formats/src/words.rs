//! Cutting a line into words.

use fearless_simd::{Level, Simd, dispatch, prelude::*, u8x16};

/// Visits the runs of bytes between spaces, tabs, form feeds and line ends.
///
/// Their edges are found 64 bytes at a time, since a loop over bytes guesses wrong at every one.
#[inline]
pub fn for_each_word<'a>(text: &'a [u8], mut visit: impl FnMut(&'a [u8])) {
    let mut start = 0;
    for (block, base) in text.chunks(64).zip((0..).step_by(64)) {
        let mut gaps = dispatch!(Level::baseline(), simd => gaps(simd, text, base, block.len()));
        while gaps != 0 {
            let gap = base + gaps.trailing_zeros() as usize;
            if gap > start {
                visit(&text[start..gap]);
            }
            (start, gaps) = (gap + 1, gaps & (gaps - 1));
        }
    }
    if text.len() > start {
        visit(&text[start..]);
    }
}

/// A bit for each of `length` bytes from `base` that is no part of a word.
#[inline(always)]
fn gaps<S: Simd>(simd: S, text: &[u8], base: usize, length: usize) -> u64 {
    let in_sixteen = |bytes: &[u8]| {
        let bytes = u8x16::from_slice(simd, bytes);
        let is = |byte: u8| bytes.simd_eq(byte);
        (is(b' ') | is(b'\t') | is(b'\n') | is(b'\x0c') | is(b'\r')).to_bitmask()
    };
    if text.len() < 16 {
        return text
            .iter()
            .rev()
            .fold(0, |gaps, byte| gaps << 1 | u64::from(byte.is_ascii_whitespace()));
    }
    // The last load overlaps the one before it, so that it stays within the text.
    (0..length).step_by(16).fold(0, |gaps, offset| {
        let from = (base + offset).min(text.len() - 16);
        gaps | in_sixteen(&text[from..from + 16]) >> (base + offset - from) << offset
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn words_are_those_of_the_standard_library(text in "[abé \t\r\x0b\x0c]{0,200}") {
            let mut words = Vec::new();
            super::for_each_word(text.as_bytes(), |word| words.push(word));
            prop_assert_eq!(words, text.split_ascii_whitespace().map(str::as_bytes).collect::<Vec<_>>());
        }
    }
}
