use fearless_simd::{Level, dispatch};

/// Choices that the planner otherwise makes. They change speed and memory, never a result.
#[derive(Clone, Copy, Debug, Default)]
pub struct Plan {
    /// How products run.
    pub product: ProductPlan,
    /// About how many records go into a block.
    pub block_records: Option<usize>,
    /// About how many bytes of input go into a split.
    pub split_bytes: Option<usize>,
    /// The bytes that a task works in, which size its runs and how many it merges at once.
    pub task_bytes: Option<usize>,
    /// The most runs that are merged at once.
    pub merge_factor: Option<usize>,
    /// The most bytes of blocks that stay in memory.
    pub resident_bytes: Option<usize>,
    /// Runs the dense kernel without the instructions that only some processors have.
    pub baseline_simd: bool,
}

/// How a [`Product`](crate::product::Product) runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ProductPlan {
    /// As [`Triangle`](Self::Triangle) where that pays, otherwise in as few tiles as fit.
    #[default]
    Automatic,
    /// Whole rows, with the columns cut into at least this many tiles.
    Tiled(usize),
    /// The same, but each pair of a symmetric product is computed once.
    Triangle(usize),
    /// Every term goes through a shuffle. Slow, and an oracle for the other plans.
    Literal,
}

impl Plan {
    pub(crate) fn least_tiles(&self) -> usize {
        match self.product {
            ProductPlan::Tiled(tiles) | ProductPlan::Triangle(tiles) => tiles,
            _ => 1,
        }
    }

    pub(crate) fn simd_level(&self) -> Level {
        if self.baseline_simd { Level::baseline() } else { Level::new() }
    }
}

/// Compiles `work` for each SIMD instruction set, and runs the best that this processor has.
///
/// Mark the closure `#[inline(always)]`, or its loops stay at the baseline.
#[inline(always)]
pub fn vectorized<T>(work: impl FnOnce() -> T) -> T {
    dispatch!(Level::new(), _ => work())
}

/// The instruction sets that this processor can test.
#[cfg(test)]
pub(crate) fn simd_levels() -> Vec<Level> {
    #[cfg(target_arch = "x86_64")]
    let middle = Level::new().as_avx2().map(Level::Avx2);
    #[cfg(not(target_arch = "x86_64"))]
    let middle = None;
    [Level::baseline(), Level::new()].into_iter().chain(middle).collect()
}
