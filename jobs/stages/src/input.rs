//! How ratings reach stage 1.

use itemcf_engine::Result;

/// A column of ids, in UTF-8.
#[derive(Clone, Copy, Debug)]
pub struct Ids<'a> {
    /// The bytes that the spans point into.
    pub bytes: &'a [u8],
    /// Where each id starts and ends.
    pub spans: &'a [[u32; 2]],
}

impl<'a> Ids<'a> {
    #[inline]
    pub(crate) fn iter(self) -> impl Iterator<Item = &'a [u8]> {
        self.spans.iter().map(move |&[start, end]| &self.bytes[start as usize..end as usize])
    }
}

/// Rows of ratings, as columns of equal length.
#[derive(Clone, Copy, Debug)]
pub struct RatingBatch<'a> {
    /// Who.
    pub users: Ids<'a>,
    /// What.
    pub items: Ids<'a>,
    /// Finite ratings.
    pub ratings: &'a [f32],
    /// When, as [`HistoryOptions::read_time`](crate::HistoryOptions::read_time) understands it.
    pub times: &'a [i64],
    /// A guess at the rows in the whole split, so that buffers are sized once.
    pub expected_rows: usize,
}

/// A piece of the input that one task reads.
pub trait RatingSplit: Send {
    /// What the reader counts on the way.
    type Tally: Send;

    /// Hands the rows to `take`, in order.
    fn read(self, take: &mut dyn FnMut(RatingBatch) -> Result<()>) -> Result<Self::Tally>;
}
