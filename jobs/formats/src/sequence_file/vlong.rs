//! Hadoop's integers of variable length, and the strings that start with one.

use std::io::{self, Read};

use super::LONGEST;
use crate::blocks::Fields;

pub(super) fn write(value: i64, out: &mut Vec<u8>) {
    if (-112..=127).contains(&value) {
        return out.push(value as u8);
    }
    let (base, bits) = if value < 0 { (0x88, !value) } else { (0x90, value) };
    let unused = bits.leading_zeros() as usize / 8;
    out.push(base - (8 - unused as u8));
    out.extend_from_slice(&bits.to_be_bytes()[unused..]);
}

pub(super) fn read(input: &mut impl Read) -> io::Result<i64> {
    let [first] = input.array()?;
    let (length, inversion) = match first {
        0x80..0x88 => (0x88 - first, -1),
        0x88..0x90 => (0x90 - first, 0),
        _ => return Ok((first as i8).into()),
    };
    let mut bytes = [0; 8];
    input.read_exact(&mut bytes[8 - usize::from(length)..])?;
    Ok(i64::from_be_bytes(bytes) ^ inversion)
}

pub(super) fn read_length(input: &mut impl Read) -> io::Result<usize> {
    let length = usize::try_from(read(input)?).ok().filter(|&length| length <= LONGEST);
    length.ok_or_else(|| io::Error::other("a length is negative or over 256 MiB"))
}

pub(super) fn write_string(bytes: &[u8], out: &mut Vec<u8>) {
    write(bytes.len() as i64, out);
    out.extend_from_slice(bytes);
}

/// Replaces `bytes`.
pub(super) fn read_string(input: &mut impl Read, bytes: &mut Vec<u8>) -> io::Result<()> {
    let length = read_length(input)?;
    input.bytes_into(length, bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn integers_are_encoded_as_hadoop_does() {
        for line in include_str!("vlong.tsv").lines().skip(1) {
            let (value, hex) = line.split_once('\t').unwrap();
            let (value, mut bytes) = (value.parse().unwrap(), Vec::new());
            write(value, &mut bytes);
            assert_eq!(String::from_iter(bytes.iter().map(|byte| format!("{byte:02x}"))), hex);
            assert_eq!(read(&mut &bytes[..]).unwrap(), value);
        }
    }
}
