//! Finding the few values of a chunk that pass a test, without a branch for each.

/// The most values in a chunk: one for each bit of a mask.
pub(crate) const LANES: usize = 32;

/// The places of the tests that passed. The tests compile to SIMD comparisons.
#[inline(always)]
pub(crate) fn lanes_where(tests: impl Iterator<Item = bool>) -> Lanes {
    Lanes(tests.enumerate().fold(0, |mask, (lane, passed)| mask | u32::from(passed) << lane))
}

pub(crate) struct Lanes(u32);

impl Iterator for Lanes {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        let lane = std::num::NonZeroU32::new(self.0)?.trailing_zeros();
        self.0 &= self.0 - 1;
        Some(lane as usize)
    }
}
