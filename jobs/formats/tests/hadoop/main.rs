//! Hadoop's formats: files that it wrote, damaged copies, round trips, and splits of every size.

mod golden;
mod splits;
mod writing;

use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use itemcf_formats::sequence_file::{Layout, Writer};
use itemcf_formats::table::{Table, Wanted};
use itemcf_formats::{Codec, Compressor, Error, Listing, Result, Source, open_text, read_error};
use tempfile::TempDir;

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/golden/formats").join(name)
}

fn ratings() -> String {
    std::fs::read_to_string(fixture("text/ratings.csv")).unwrap()
}

fn source(path: &Path) -> Source {
    Listing::new(&[path]).unwrap().sources()[0].clone()
}

/// A file that lasts as long as its folder.
fn file(name: &str, bytes: &[u8]) -> (TempDir, Source) {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join(name);
    std::fs::write(&path, bytes).unwrap();
    (folder, source(&path))
}

fn text(source: &Source) -> Result<Vec<u8>> {
    let mut text = Vec::new();
    open_text(source)?.read_to_end(&mut text).map_err(|error| read_error(source, &error))?;
    Ok(text)
}

/// The rows of each split, as lines with their cells parted by tabs.
fn by_split(table: Table, split_bytes: usize) -> Result<Vec<Vec<u8>>> {
    let width = table.head().width;
    let columns = Vec::from_iter((0..width).map(|column| Wanted { column, as_numbers: false }));
    let mut texts = Vec::new();
    for split in table.splits(&columns, split_bytes, false) {
        let mut text = Vec::new();
        split?.read(|batch| {
            for row in 0..batch.len() {
                let cells = Vec::from_iter((0..width).map(|column| batch.column(column).get(row)));
                text.extend(cells.join(&b'\t'));
                text.push(b'\n');
            }
            Ok::<_, Error>(())
        })?;
        texts.push(text);
    }
    Ok(texts)
}

fn compressed(plain: &[u8], codec: Codec, threads: usize, slice: usize) -> Vec<u8> {
    let mut out = Compressor::new(Vec::new(), Some(codec), threads);
    plain.chunks(slice).for_each(|bytes| out.write_all(bytes).unwrap());
    out.finish().unwrap()
}

/// A SequenceFile of lines that each have a tab.
fn sequence_file(text: &str, layout: Layout) -> Vec<u8> {
    let mut writer = Writer::for_text(Vec::new(), layout).unwrap();
    for (key, value) in text.lines().map(|line| line.split_once('\t').unwrap()) {
        writer.append_text(key.as_bytes(), value.as_bytes()).unwrap();
    }
    writer.finish().unwrap()
}
