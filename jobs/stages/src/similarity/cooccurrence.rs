use super::{Fading, Similarity};

/// The number of users who have both items. Ignores rating values.
#[derive(Clone, Copy, Debug, Default)]
pub struct Cooccurrence;

impl Similarity for Cooccurrence {
    fn name(&self) -> &str {
        "cooccurrence"
    }

    #[inline]
    fn score(&self, both: f64, _a: f64, _b: f64) -> f64 {
        both
    }

    fn fading(&self) -> Option<Fading> {
        Some(Fading::Presence)
    }
}
