//! Mahout's binary output: a SequenceFile of each user's id and ranked list.

use std::io::{self, Write};

use itemcf_engine::Texts;
use itemcf_formats::sequence_file::{Layout, Writer};

use super::format::{Encoder, plain_integer};
use crate::Listed;

/// All ids must be plain integers.
pub(super) struct SequenceFile(pub Option<super::Codec>);

impl Encoder for SequenceFile {
    /// Keys and values by turns.
    type Piece = Texts;
    type File<W: Write + Send> = Writer<W>;

    fn encode<'a>(
        &self,
        user: &[u8],
        list: impl ExactSizeIterator<Item = Listed<'a>>,
        piece: &mut Texts,
    ) {
        let mut record = Vec::with_capacity(16 + 8 * list.len());
        zigzag(user, &mut record);
        let key_length = record.len();
        record.extend((list.len() as u32).to_be_bytes());
        for Listed { item, score, .. } in list {
            zigzag(item, &mut record);
            record.extend(score.to_be_bytes());
        }
        piece.push(&record[..key_length]);
        piece.push(&record[key_length..]);
    }

    fn start<W: Write + Send>(&self, out: W) -> io::Result<Writer<W>> {
        Writer::new(
            out,
            "org.apache.mahout.math.VarLongWritable",
            "org.apache.mahout.cf.taste.hadoop.RecommendedItemsWritable",
            self.0.map_or(Layout::None, Layout::Block),
        )
    }

    fn append<W: Write + Send>(&self, file: &mut Writer<W>, piece: Texts) -> io::Result<()> {
        (0..piece.len())
            .step_by(2)
            .try_for_each(|key| file.append(piece.get(key), piece.get(key + 1)))
    }

    fn finish<W: Write + Send>(&self, file: Writer<W>) -> io::Result<W> {
        file.finish()
    }
}

fn zigzag(id: &[u8], out: &mut Vec<u8>) {
    let id = plain_integer(id).unwrap_or_default();
    let mut rest = ((id << 1) ^ (id >> 63)) as u64;
    while rest > 0x7f {
        out.push(rest as u8 | 0x80);
        rest >>= 7;
    }
    out.push(rest as u8);
}
