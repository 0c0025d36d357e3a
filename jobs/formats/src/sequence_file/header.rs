//! What the start of a SequenceFile says.

use std::io::{self, Read};

use super::writable::Writable;
use super::{Layout, vlong};
use crate::blocks::{Damage, Fields, ensure};
use crate::text::read_error;
use crate::{Codec, Error, Result, Source, quoted};

const VERSION: u8 = 6;

/// Whether a file that starts so is a SequenceFile, and not text whose first word is `SEQ`.
pub(crate) fn has_signature(start: &[u8]) -> bool {
    matches!(start, [b'S', b'E', b'Q', 2..=VERSION, ..])
}

/// What a record's line holds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Shown {
    /// The key, a tab and the value.
    Records,
    Values,
}

/// How to read a file's records.
#[derive(Debug)]
pub(crate) struct Header {
    /// None if keys are not shown.
    pub(super) key: Option<Writable>,
    pub(super) value: Writable,
    pub(super) layout: Layout,
    pub(super) sync: [u8; 16],
    pub(super) length: u64,
}

/// A header as it is stored.
#[derive(Default)]
struct Stored {
    key_class: Vec<u8>,
    value_class: Vec<u8>,
    codec_class: Option<Vec<u8>>,
    has_blocks: bool,
    sync: [u8; 16],
}

impl Stored {
    fn read(input: &mut impl Read) -> io::Result<Self> {
        if input.array::<4>()?[3] != VERSION {
            let message = "SequenceFiles older than version 6 are not supported";
            return Err(io::Error::new(io::ErrorKind::Unsupported, message));
        }
        let mut stored = Self::default();
        vlong::read_string(input, &mut stored.key_class)?;
        vlong::read_string(input, &mut stored.value_class)?;
        let [is_compressed, has_blocks] = input.array()?;
        ensure(has_blocks <= is_compressed && is_compressed <= 1, "the layout is unknown")?;
        stored.has_blocks = has_blocks == 1;
        if is_compressed == 1 {
            vlong::read_string(input, stored.codec_class.insert(Vec::new()))?;
        }
        for _metadata in 0..2 * u64::from(input.u32()?) {
            vlong::read_string(input, &mut Vec::new())?;
        }
        Ok(Self { sync: input.array()?, ..stored })
    }
}

pub(super) fn write(classes: [&str; 2], layout: Layout, sync: [u8; 16], out: &mut Vec<u8>) {
    out.extend([b'S', b'E', b'Q', VERSION]);
    classes.iter().for_each(|class| vlong::write_string(class.as_bytes(), out));
    out.extend([layout != Layout::None, matches!(layout, Layout::Block(_))].map(u8::from));
    if let Some(codec) = layout.codec() {
        vlong::write_string(codec.class().as_bytes(), out);
    }
    let metadata_pairs = 0u32;
    out.extend(metadata_pairs.to_be_bytes());
    out.extend(sync);
}

impl Header {
    pub(super) fn read(source: &Source, input: impl Read, shown: Shown) -> Result<Self> {
        let mut input = input.take(u64::MAX);
        let stored = Stored::read(&mut input)
            .map_err(|error| read_error(source, &Damage::blame("SequenceFile", None, error)))?;
        let unknown = |what: &str, class: &[u8]| {
            let class = quoted(class);
            Error::data(source, format!("the SequenceFile's {what} class {class} is not supported"))
        };
        let writable = |what, class: &[u8]| {
            let hint = || format!("the classes that can be read are {}", Writable::known());
            Writable::of_class(class).ok_or_else(|| unknown(what, class).hint(hint()))
        };
        let codec = |class: Vec<u8>| {
            Codec::of_class(&String::from_utf8_lossy(&class))
                .ok_or_else(|| unknown("codec", &class))
        };
        let layout = if stored.has_blocks { Layout::Block } else { Layout::Record };
        let key = (shown == Shown::Records).then(|| writable("key", &stored.key_class));
        Ok(Self {
            key: key.transpose()?.filter(|&key| key != Writable::Null),
            value: writable("value", &stored.value_class)?,
            layout: stored.codec_class.map(codec).transpose()?.map_or(Layout::None, layout),
            sync: stored.sync,
            length: u64::MAX - input.limit(),
        })
    }

    /// A guess at the bytes of text that a byte of the file gives.
    pub fn expansion(&self) -> usize {
        if matches!(self.layout, Layout::Block(_)) { 4 } else { 1 }
    }
}
