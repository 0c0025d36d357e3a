use super::{Fading, Similarity};

/// Falls with the number of users who have just one of the two items. Ignores rating values.
#[derive(Clone, Copy, Debug, Default)]
pub struct CityBlock;

impl Similarity for CityBlock {
    fn name(&self) -> &str {
        "cityblock"
    }

    #[inline]
    fn score(&self, both: f64, a: f64, b: f64) -> f64 {
        let just_one = a + b - 2.0 * both;
        1.0 / (1.0 + just_one)
    }

    fn fading(&self) -> Option<Fading> {
        Some(Fading::Presence)
    }
}
