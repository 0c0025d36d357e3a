//! The Java classes of keys and values, each shown as its `toString` shows it.

use std::io::{self, Write};

use super::vlong;
use crate::blocks::{Fields, ensure};
use crate::java::java_number;

pub(super) const TEXT_CLASS: &str = "org.apache.hadoop.io.Text";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Writable {
    Text,
    Int,
    Long,
    Float,
    Double,
    Null,
    Bytes,
    /// Hadoop's integer of variable length.
    VLong,
    /// Mahout's.
    Zigzag,
    RecommendedItems,
}

const CLASSES: [(&str, Writable); 12] = [
    (TEXT_CLASS, Writable::Text),
    ("org.apache.hadoop.io.IntWritable", Writable::Int),
    ("org.apache.hadoop.io.LongWritable", Writable::Long),
    ("org.apache.hadoop.io.FloatWritable", Writable::Float),
    ("org.apache.hadoop.io.DoubleWritable", Writable::Double),
    ("org.apache.hadoop.io.NullWritable", Writable::Null),
    ("org.apache.hadoop.io.BytesWritable", Writable::Bytes),
    ("org.apache.hadoop.io.VIntWritable", Writable::VLong),
    ("org.apache.hadoop.io.VLongWritable", Writable::VLong),
    ("org.apache.mahout.math.VarIntWritable", Writable::Zigzag),
    ("org.apache.mahout.math.VarLongWritable", Writable::Zigzag),
    ("org.apache.mahout.cf.taste.hadoop.RecommendedItemsWritable", Writable::RecommendedItems),
];

impl Writable {
    pub fn of_class(class: &[u8]) -> Option<Self> {
        CLASSES.iter().find(|(name, _)| name.as_bytes() == class).map(|&(_, writable)| writable)
    }

    /// The known classes, for a message.
    pub fn known() -> String {
        CLASSES.map(|(name, _)| name.rsplit('.').next().unwrap_or(name)).join(", ")
    }

    /// Appends the text of an encoded value.
    pub fn show(self, mut bytes: &[u8], out: &mut Vec<u8>) -> io::Result<()> {
        const MISFIT: &str = "a key or a value does not fit its class";
        match self {
            Self::Text => {
                ensure(vlong::read_length(&mut bytes)? == bytes.len(), MISFIT)?;
                out.extend_from_slice(std::mem::take(&mut bytes));
            }
            Self::Int => integer(i32::from_be_bytes(bytes.array()?), out),
            Self::Long => integer(i64::from_be_bytes(bytes.array()?), out),
            Self::Float => java_number(f32::from_be_bytes(bytes.array()?), out),
            Self::Double => java_number(f64::from_be_bytes(bytes.array()?), out),
            Self::Null => {}
            Self::Bytes => {
                ensure(bytes.u32()? as usize == bytes.len(), MISFIT)?;
                for (place, byte) in std::mem::take(&mut bytes).iter().enumerate() {
                    write!(out, "{}{byte:02x}", if place == 0 { "" } else { " " })?;
                }
            }
            Self::VLong => integer(vlong::read(&mut bytes)?, out),
            Self::Zigzag => integer(zigzag(&mut bytes)?, out),
            Self::RecommendedItems => {
                out.push(b'[');
                for place in 0..bytes.u32()? {
                    out.extend((place > 0).then_some(b','));
                    integer(zigzag(&mut bytes)?, out);
                    out.push(b':');
                    java_number(f32::from_be_bytes(bytes.array()?), out);
                }
                out.push(b']');
            }
        }
        ensure(bytes.is_empty(), MISFIT)
    }
}

fn integer(value: impl itoa::Integer, out: &mut Vec<u8>) {
    out.extend_from_slice(itoa::Buffer::new().format(value).as_bytes());
}

fn zigzag(bytes: &mut &[u8]) -> io::Result<i64> {
    let mut bits = 0u64;
    for shift in (0..64).step_by(7) {
        let [byte] = bytes.array()?;
        bits |= u64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Ok((bits >> 1) as i64 ^ -((bits & 1) as i64));
        }
    }
    Err(io::Error::other("an integer is longer than 64 bits"))
}
