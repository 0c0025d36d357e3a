//! The ways to compress a file, and how each is known.

mod compressor;
mod decoder;
mod framed;
#[cfg_attr(not(feature = "codecs"), path = "no_libraries.rs")]
pub(crate) mod libraries;
mod packer;
mod workers;

use std::fmt::{self, Display};
use std::path::Path;

pub use compressor::Compressor;
pub(crate) use decoder::decoder;
pub(crate) use packer::Packer;

use crate::{lzo, sequence_file};

const LZ4_FRAME: &[u8] = b"\x04\x22\x4d\x18";

/// A way to compress a file. All but gzip and deflate need the feature `codecs`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Codec {
    /// gzip.
    Gzip,
    /// A zlib stream, which is Hadoop's default.
    Deflate,
    /// bzip2.
    Bzip2,
    /// Zstandard.
    Zstd,
    /// Snappy in Hadoop's framing.
    Snappy,
    /// LZ4 in Hadoop's framing. The frames of the `lz4` command are read too.
    Lz4,
    /// LZO in lzop's container.
    Lzo,
    /// LZO in Hadoop's framing.
    LzoDeflate,
}

impl Codec {
    /// A path's ending in lower case, less that of a codec, and that codec.
    pub fn split_ending(path: &std::path::Path) -> (String, Option<Self>) {
        let ending = |path: &std::path::Path| {
            path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
        };
        let codec = Self::of_ending(&ending(path));
        (ending(&if codec.is_some() { path.with_extension("") } else { path.into() }), codec)
    }

    /// Every codec.
    pub const ALL: [Self; 8] = [
        Self::Gzip,
        Self::Deflate,
        Self::Bzip2,
        Self::Zstd,
        Self::Snappy,
        Self::Lz4,
        Self::Lzo,
        Self::LzoDeflate,
    ];

    /// The name, the ending and the class.
    fn names(self) -> [&'static str; 3] {
        match self {
            Self::Gzip => ["gzip", "gz", "org.apache.hadoop.io.compress.GzipCodec"],
            Self::Deflate => ["deflate", "deflate", "org.apache.hadoop.io.compress.DefaultCodec"],
            Self::Bzip2 => ["bzip2", "bz2", "org.apache.hadoop.io.compress.BZip2Codec"],
            Self::Zstd => ["zstd", "zst", "org.apache.hadoop.io.compress.ZStandardCodec"],
            Self::Snappy => ["snappy", "snappy", "org.apache.hadoop.io.compress.SnappyCodec"],
            Self::Lz4 => ["lz4", "lz4", "org.apache.hadoop.io.compress.Lz4Codec"],
            Self::Lzo => ["lzo", "lzo", "com.hadoop.compression.lzo.LzopCodec"],
            Self::LzoDeflate => {
                ["lzo_deflate", "lzo_deflate", "com.hadoop.compression.lzo.LzoCodec"]
            }
        }
    }

    /// The ending of a file's name, without the dot.
    pub fn ending(self) -> &'static str {
        self.names()[1]
    }

    /// The codec that an ending stands for.
    pub fn of_ending(ending: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|codec| codec.ending().eq_ignore_ascii_case(ending))
    }

    /// The full name of Hadoop's class.
    pub fn class(self) -> &'static str {
        self.names()[2]
    }

    /// The codec that a Java class stands for, whatever its package.
    pub fn of_class(class: &str) -> Option<Self> {
        let short = class.rsplit('.').next();
        let alias = (short == Some("DeflateCodec")).then_some(Self::Deflate);
        Self::ALL.into_iter().find(|codec| codec.class().rsplit('.').next() == short).or(alias)
    }

    /// The codec of a file that starts so: by its signature, or else by its ending.
    pub(crate) fn of_file(start: &[u8], path: Option<&Path>) -> Option<Self> {
        let named = path.and_then(|path| Self::of_ending(path.extension()?.to_str()?));
        match start {
            [0x1f, 0x8b, ..] => Some(Self::Gzip),
            [0x78, 0x9c, ..] => Some(Self::Deflate),
            [b'B', b'Z', b'h', b'1'..=b'9', rest @ ..]
                if rest.starts_with(b"1AY&SY") || rest.starts_with(b"\x17rE8P\x90") =>
            {
                Some(Self::Bzip2)
            }
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => Some(Self::Zstd),
            _ if start.starts_with(LZ4_FRAME) => Some(Self::Lz4),
            _ if start.starts_with(lzo::SIGNATURE) => Some(Self::Lzo),
            _ => named.filter(|_| !is_plain(start)),
        }
    }
}

/// Whether a file that starts so is not compressed, whatever its name. Browsers unpack downloads
/// and keep the name, and files that are compressed inside are often named for their codec.
fn is_plain(start: &[u8]) -> bool {
    let is_text = start.iter().all(|&byte| byte >= b' ' || b"\t\r\n\x01".contains(&byte));
    let is_cut_signature = [&b"("[..], b"x", b"BZh"]
        .iter()
        .any(|signature| start.len() < 10 && start.iter().zip(*signature).all(|(a, b)| a == b));
    (is_text && !is_cut_signature && start.first() != Some(&lzo::SIGNATURE[0]))
        || start.starts_with(b"PAR1")
        || sequence_file::has_signature(start)
}

impl Display for Codec {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(self.names()[0])
    }
}

impl std::str::FromStr for Codec {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        Self::ALL.into_iter().find(|codec| codec.names()[0] == name).ok_or_else(|| {
            let [others @ .., last] = Self::ALL.map(|codec| codec.names()[0]);
            format!("use {} or {last}", others.join(", "))
        })
    }
}
