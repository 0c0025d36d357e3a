//! Weights as integers, so that sums are exact and the order of adding cannot change a result.
//!
//! Every scale is a power of two, so a weight that has few enough bits is not rounded at all.

/// The largest weight of a user, in its own units. Lanes of 32 bits then hold 256 terms.
const USER_WEIGHT_BITS: i32 = 23;
/// An item's weights get this many bits, as a vector's length, so that any dot product fits 63.
const VECTOR_BITS: i32 = 30;
/// Ratings in steps down to a 16th can be bytes.
const FINEST_BYTE_STEP: f64 = 16.0;

/// What scales are chosen from: the weights of one item, or of several.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Spread {
    largest: f64,
    squares: f64,
    /// The bits that are set in any weight, in 16ths.
    steps: u32,
    /// 1 if any weight has finer steps than that.
    has_finer_steps: u8,
}

itemcf_engine::storable_fields!((Spread) { largest, squares, steps, has_finer_steps });

impl Spread {
    /// Takes in one more of an item's weights.
    #[inline]
    pub fn add(&mut self, weight: f64) {
        let (size, steps) = (weight.abs(), weight.abs() * FINEST_BYTE_STEP);
        self.largest = if size > self.largest { size } else { self.largest };
        self.squares += weight * weight;
        self.steps |= steps as u32;
        self.has_finer_steps |= u8::from(f64::from(steps as u32) != steps);
    }

    /// The bounds that hold for both.
    pub fn merge(self, other: Self) -> Self {
        Self {
            largest: self.largest.max(other.largest),
            squares: self.squares.max(other.squares),
            steps: self.steps | other.steps,
            has_finer_steps: self.has_finer_steps | other.has_finer_steps,
        }
    }

    /// The scale that makes every weight a one-byte integer, if there is one, and if sums of such
    /// bytes times a user's weight of up to `user_units` cannot overflow.
    pub fn byte_scale(&self, user_units: f64) -> Option<f64> {
        let scale = libm::ldexp(FINEST_BYTE_STEP, -(self.steps.trailing_zeros() as i32));
        let largest_sum = self.squares * scale * scale * user_units;
        let fits = self.largest * scale <= f64::from(i8::MAX) && largest_sum < libm::ldexp(1.0, 62);
        (fits && self.has_finer_steps == 0).then_some(scale)
    }

    /// The scale for one item's 32-bit weights, each of which is first multiplied by up to `factor`.
    pub fn vector_scale(&self, factor: f64) -> f64 {
        scale_to_bits(self.squares.sqrt() * factor, VECTOR_BITS)
    }
}

/// The scale for users' weights. Weights that are all 1 need none.
pub(crate) fn user_scale(weights: &[f64]) -> f64 {
    if weights.iter().all(|&weight| weight == 1.0) {
        return 1.0;
    }
    scale_to_bits(weights.iter().copied().fold(0.0, f64::max), USER_WEIGHT_BITS)
}

/// The largest power of two that keeps `value` below `2^bits`.
fn scale_to_bits(value: f64, bits: i32) -> f64 {
    libm::ldexp(1.0, bits - libm::frexp(value).1)
}

/// The nearest integer, but never 0 for a weight that is not, which would lose a co-occurrence.
#[inline]
pub(crate) fn round(scaled: f64) -> i32 {
    let size = if scaled == 0.0 { 0.0 } else { (scaled.abs() + 0.5).max(1.0) };
    size.copysign(scaled) as i32
}
