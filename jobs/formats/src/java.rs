//! Java's and Hadoop's ways with numbers.

use std::fmt::UpperExp;

/// Appends a number as Java prints it: plain from 0.001 to under 10^7, otherwise like `1.0E-4`.
pub fn java_float(value: f32, out: &mut Vec<u8>) {
    java_number(value, out);
}

pub(crate) fn java_number<F: zmij::Float + UpperExp + Into<f64> + Copy>(
    value: F,
    out: &mut Vec<u8>,
) {
    let wide: f64 = value.into();
    if wide == 0.0 || (1e-3..1e7).contains(&wide.abs()) {
        return out.extend_from_slice(zmij::Buffer::new().format_finite(value).as_bytes());
    }
    let scientific = format!("{value:E}").replace("inf", "Infinity");
    let with_point =
        if scientific.contains('.') { scientific } else { scientific.replace('E', ".0E") };
    out.extend_from_slice(with_point.as_bytes());
}

/// The part, of at least one, to which Hadoop's HashPartitioner sends a Text key.
#[inline]
pub fn hadoop_partition(key: &[u8], parts: usize) -> usize {
    let step = |hash: i32, &byte: &u8| hash.wrapping_mul(31).wrapping_add(i32::from(byte as i8));
    (key.iter().fold(1, step) & i32::MAX) as usize % parts
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn floats_are_printed_as_java_does() {
        let cases = [
            (4.0, "4.0"),
            (0.001, "0.001"),
            (9_999_999.0, "9999999.0"),
            (1e-4, "1.0E-4"),
            (1e7, "1.0E7"),
            (12_345_678.0, "1.2345678E7"),
            (-0.000_25, "-2.5E-4"),
            (1.0 / 3.0, "0.33333334"),
            (f32::NEG_INFINITY, "-Infinity"),
            (f32::NAN, "NaN"),
        ];
        for (value, expected) in cases {
            let mut out = Vec::new();
            java_float(value, &mut out);
            assert_eq!(String::from_utf8_lossy(&out), expected);
        }
    }
}
