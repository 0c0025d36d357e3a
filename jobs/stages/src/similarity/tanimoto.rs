use super::{Fading, Similarity};

/// Jaccard's index: of the users who have either item, the share who have both. Ignores rating
/// values.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tanimoto;

impl Similarity for Tanimoto {
    fn name(&self) -> &str {
        "tanimoto"
    }

    #[inline]
    fn score(&self, both: f64, a: f64, b: f64) -> f64 {
        let either = a + b - both;
        both / either
    }

    fn fading(&self) -> Option<Fading> {
        Some(Fading::Presence)
    }
}
