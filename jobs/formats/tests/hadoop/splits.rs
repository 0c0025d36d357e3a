//! Each line is read once, under its own number, at every size of split.

use std::fs;

use itemcf_formats::table::{Comments, TableOptions};
use itemcf_formats::{ErrorKind, lzo};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

fn assert_lines(source: &Source, split_bytes: usize, expected: &str) {
    let (mut lines, cell) = (Vec::new(), [Wanted { column: 0, as_numbers: false }]);
    for split in Table::of_lines(source).unwrap().splits(&cell, split_bytes, false) {
        let split = split.unwrap();
        let (position, before) = (split.position(), lines.len());
        let read = split.read(|batch| {
            lines.extend(batch.column(0).iter().map(<[u8]>::to_vec));
            Ok::<_, Error>(())
        });
        read.unwrap();
        if lines.len() > before {
            assert_eq!(position.error(0, "").line(), Some(before as u64 + 1));
        }
    }
    let expected = expected.replace("\r\n", "\n").replace('\r', "\n");
    assert!(lines.iter().eq(expected.lines().map(str::as_bytes)));
}

/// One file with the blocks of several, each of which has a header of this length and a trailer.
fn spliced(files: impl Iterator<Item = Vec<u8>>, empty: &[u8], trailer: usize) -> Vec<u8> {
    let (header, trailer) = empty.split_at(empty.len() - trailer);
    let blocks = files.flat_map(|file| file[header.len()..file.len() - trailer.len()].to_vec());
    [header, &Vec::from_iter(blocks), trailer].concat()
}

fn table(source: &Source) -> Table {
    let options = TableOptions {
        delimiter: None,
        encoding: None,
        comments: Comments::Unsure,
        no_header: false,
        sheet: None,
        is_known_name: &|name| name == "user",
    };
    Table::open(source, &options).unwrap().unwrap()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 60, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn plain_text(text in "[ab\r\n]{0,120}", split_bytes in 1..40usize) {
        let (_folder, source) = file("a", text.as_bytes());
        assert_lines(&source, split_bytes, &text);
    }

    #[test]
    fn indexed_lzo(blocks in prop::collection::vec("[ab\r\n]{1,30}", 0..6), split_bytes in 1..40usize) {
        let packed = |text: &str| compressed(text.as_bytes(), Codec::Lzo, 1, 99);
        let bytes = spliced(blocks.iter().map(|block| packed(block)), &packed(""), 4);
        let (_folder, source) = file("a.lzo", &bytes);
        prop_assert_eq!(lzo::write_index(&source)?, blocks.len() as u64);
        assert_lines(&source, split_bytes, &blocks.concat());
    }

    #[test]
    fn blocks_of_records(blocks in prop::collection::vec("([ab]{0,3}\t[ab]{0,9}\n){1,4}", 0..6), split_bytes in 1..600usize) {
        let packed = |text: &str| sequence_file(text, Layout::Block(Codec::Snappy));
        let (_folder, source) = file("a", &spliced(blocks.iter().map(|block| packed(block)), &packed(""), 0));
        assert_lines(&source, split_bytes, &blocks.concat());
    }

    #[test]
    fn hadoops_records(layout in "none|record-snappy", split_bytes in 10..6000usize) {
        let source = source(&fixture(&format!("seq/text-text.{layout}.seq")));
        assert_lines(&source, split_bytes, str::from_utf8(&text(&source)?)?);
    }
}

#[test]
fn tables_are_split_too() {
    let rows = ratings().replace(',', "\t");
    let (_a, records) = file("a", &sequence_file(&rows, Layout::None));
    let (_b, headed) = file("b", &sequence_file(&format!("user\ta\tb\tc\n{rows}"), Layout::None));
    for source in [records, headed, source(&fixture("text/hadoop.csv.lzo"))] {
        let splits = by_split(table(&source), 150_000).unwrap();
        assert!(splits.concat() == rows.as_bytes(), "{source}");
        assert!(splits.iter().filter(|split| !split.is_empty()).count() >= 4, "{source}");
    }
}

#[test]
fn a_quoted_row_across_a_sync_point_asks_for_reading_in_order() {
    let packed = |text: &str| sequence_file(text, Layout::Block(Codec::Snappy));
    let blocks = [&("1\t2\n".repeat(20_000) + "1\t\"a\n"), "b\tc\"\n"];
    let (_folder, source) = file("a", &spliced(blocks.map(packed).into_iter(), &packed(""), 0));
    assert_eq!(by_split(table(&source), 200).unwrap_err().kind(), ErrorKind::RowAcrossSplits);
}

#[test]
fn only_a_true_index_is_used() {
    let read = |name: &str| fs::read(fixture("text").join(name)).unwrap();
    let (folder, source) = file("a.lzo", &read("hadoop.csv.lzo"));
    let (index, other) = (read("hadoop.csv.lzo.index"), read("lzop.csv.lzo.index"));
    for (index, is_true) in
        [(&index[..], true), (&index[..72], false), (&other, false), (b"", false)]
    {
        fs::write(folder.path().join("a.lzo.index"), index).unwrap();
        let splits = by_split(Table::of_lines(&source).unwrap(), 400_000).unwrap();
        assert!(splits.concat() == ratings().as_bytes());
        // Ranges are shared out evenly, and a stream is not.
        assert_eq!(splits[0].len() == splits[1].len(), is_true);
    }
}
