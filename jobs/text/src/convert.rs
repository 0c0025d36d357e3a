//! Copying records between codecs, and between text and SequenceFile.

use std::io::{Read, Write};

use itemcf_formats::commit::{OutFile, Outlet};
use itemcf_formats::sequence_file::{Layout, Writer};
use itemcf_formats::{Codec, Error as FileError, Listing, Source, open_text, read_error};

use crate::{Engine, Error, Input, Result};

const CHUNK: usize = 1 << 20;

/// Whether some text is the first of its file, and the text.
type Chunk = Result<(bool, Vec<u8>), FileError>;

/// Copies the inputs, in order, to one file of `outlet`, and gives the number of records. It is
/// text in `codec`, or with a `layout` a SequenceFile, in which a line's first tab ends its key.
pub fn convert(
    engine: &Engine,
    inputs: &Listing,
    outlet: &mut Outlet,
    codec: Option<Codec>,
    layout: Option<Layout>,
) -> Result<u64> {
    let file = outlet.parts('m', None, codec, engine.threads()).start_next().map_err(Error::job)?;
    let (file, records) = match layout {
        None => copy_text(engine, inputs, outlet, file)?,
        Some(layout) => copy_records(engine, inputs, outlet, file, layout)?,
    };
    outlet.close(file).map_err(Error::job)?;
    Ok(records)
}

/// Keeps every byte. One worker unpacks the next chunk while another writes the last.
fn copy_text(
    engine: &Engine,
    inputs: &Listing,
    outlet: &Outlet,
    mut file: OutFile,
) -> Result<(OutFile, u64)> {
    let (mut records, mut last) = (0, b'\n');
    let count = |(): &mut (), chunk: Chunk, _: &mut itemcf_engine::Task| {
        let (starts_file, text) = chunk.map_err(Error::job)?;
        Ok((starts_file, itemcf_formats::table::count_lines(&text), text))
    };
    engine.stage("convert").stream_tasks(
        inputs.open_each(chunks),
        || (),
        count,
        |(starts_file, line_ends, text)| {
            // A file's last line must not run into the next file's first.
            let joint: &[u8] =
                if starts_file && !matches!(last, b'\n' | b'\r') { b"\n" } else { b"" };
            records +=
                line_ends + joint.len() as u64 - u64::from(last == b'\r' && text[0] == b'\n');
            last = text[text.len() - 1];
            file.write_all(joint)
                .and_then(|()| file.write_all(&text))
                .map_err(|error| Error::job(outlet.write_error(&error)))
        },
    )?;
    Ok((file, records + u64::from(!matches!(last, b'\n' | b'\r'))))
}

/// A file's text in chunks, none empty.
fn chunks(source: &Source) -> Result<Option<impl Iterator<Item = Chunk> + use<>>, FileError> {
    let (mut text, source, mut is_first) = (Some(open_text(source)?), source.clone(), true);
    Ok(Some(std::iter::from_fn(move || {
        let mut chunk = Vec::with_capacity(CHUNK);
        if let Err(error) = text.as_mut()?.take(CHUNK as u64).read_to_end(&mut chunk) {
            text = None;
            return Some(Err(read_error(&source, &error)));
        }
        (!chunk.is_empty()).then(|| Ok((std::mem::take(&mut is_first), chunk)))
    })))
}

fn copy_records(
    engine: &Engine,
    inputs: &Listing,
    outlet: &Outlet,
    file: OutFile,
    layout: Layout,
) -> Result<(OutFile, u64)> {
    let failed = |error| Error::job(outlet.write_error(&error));
    let (mut writer, mut records) = (Writer::for_text(file, layout).map_err(failed)?, 0);
    for split in Input::Records(inputs).splits(CHUNK, true) {
        split.map_err(Error::job)?.read(|batch, _| {
            for line in batch.column(0).iter() {
                let tab = memchr::memchr(b'\t', line).unwrap_or(line.len());
                writer
                    .append_text(&line[..tab], line.get(tab + 1..).unwrap_or_default())
                    .map_err(failed)?;
            }
            records += batch.len() as u64;
            engine.cancel().check()
        })?;
    }
    Ok((writer.finish().map_err(failed)?, records))
}
