//! What multiplies and how it adds up. The data chooses one, never the plan.

use super::dense::{self, Pick};
use crate::Plain;

/// The types of a product's factors and sums.
pub trait Arithmetic: Sync {
    /// A factor from the left matrix.
    type Left: Plain;
    /// A factor from the right matrix.
    type Right: Plain;
    /// A sum of terms. One that equals its default counts as no sum at all.
    type Sum: Copy + Default + PartialEq + Send;

    /// A SIMD kernel for the dense head of the right matrix's rows. It adds terms in any order,
    /// so only exact arithmetic can have one. Rows must then be sorted by column.
    const DENSE: Option<DenseKernel<Self::Left, Self::Right, Self::Sum>> = None;

    /// Adds one term. One whose right factor is the default must change nothing.
    fn add(sum: &mut Self::Sum, left: Self::Left, right: Self::Right);

    /// Moves the sums that are not the default to the front, with their columns, and counts them.
    /// They come in sixteens.
    #[doc(hidden)]
    fn leave_out_defaults(columns: &mut [u32], sums: &mut [Self::Sum]) -> usize {
        (0..sums.len()).fold(0, |kept, at| {
            (columns[kept], sums[kept]) = (columns[at], sums[at]);
            kept + usize::from(sums[at] != Self::Sum::default())
        })
    }
}

/// The dense kernel of one of the engine's exact arithmetics.
pub struct DenseKernel<Left, Right, Sum> {
    /// The size of a left factor.
    pub(super) left_size: fn(Left) -> u64,
    /// The size of a right factor.
    pub(super) right_size: fn(Right) -> u64,
    pub(super) add_lines: AddLines<Left, Right, Sum>,
    /// The same for lines of bits.
    pub(super) add_bit_lines: AddLines<Left, u64, Sum>,
}

/// Adds the picked lines of a panel to a line of sums, given a bound on the size of a term.
type AddLines<Left, Right, Sum> =
    fn(fearless_simd::Level, &[Right], &[Pick<Left>], u64, &mut [Sum]);

macro_rules! exact_arithmetic {
    ($(#[$doc:meta])* $name:ident, $right:ty, $add_lines:path) => {
        $(#[$doc])*
        pub struct $name;

        impl Arithmetic for $name {
            type Left = i32;
            type Right = $right;
            type Sum = i64;

            const DENSE: Option<DenseKernel<i32, $right, i64>> = Some(DenseKernel {
                left_size: |left| left.unsigned_abs().into(),
                right_size: |right| right.unsigned_abs().into(),
                add_lines: $add_lines,
                add_bit_lines: dense::add_bit_lines,
            });

            #[inline(always)]
            fn add(sum: &mut i64, left: i32, right: $right) {
                *sum += i64::from(left) * i64::from(right);
            }

            fn leave_out_defaults(columns: &mut [u32], sums: &mut [i64]) -> usize {
                dense::leave_out_zeros(columns, sums)
            }
        }
    };
}

exact_arithmetic! {
    /// Exact sums, with one-byte factors on the right. The job keeps its sums within 63 bits.
    Bytes, i8, dense::add_byte_lines
}

exact_arithmetic! {
    /// Exact sums of 32-bit factors. The job keeps its sums within 63 bits.
    Integers, i32, dense::add_integer_lines
}

/// 64-bit sums, always added in the order of the left row.
pub struct Floats;

impl Arithmetic for Floats {
    type Left = f64;
    type Right = f32;
    type Sum = f64;

    #[inline(always)]
    fn add(sum: &mut f64, left: f64, right: f32) {
        *sum += left * f64::from(right);
    }
}
