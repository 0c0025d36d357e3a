//! How ratings reach stage 1.

use itemcf_engine::Result;

/// Rows of ratings, as columns of equal length.
#[derive(Clone, Copy, Debug)]
pub struct RatingBatch<'a> {
    /// User ids, in UTF-8.
    pub users: &'a [&'a [u8]],
    /// Item ids, in UTF-8.
    pub items: &'a [&'a [u8]],
    /// Finite ratings.
    pub ratings: &'a [f32],
    /// When each row happened, in one unit throughout. All the same where that is unknown.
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
