//! Files and answers that came from Hadoop and the codecs' own tools.

use std::fs;

use itemcf_formats::{ErrorKind, hadoop_partition, lzo};

use super::*;

/// Every fixture's name, source and stated content.
fn fixtures() -> Vec<(String, Source, String)> {
    let all = ratings();
    let head = || all.split_inclusive('\n').take(500);
    let content = |name: &str| match name {
        _ if name.starts_with("empty") => String::new(),
        _ if name.contains("head500") => head().collect(),
        _ if name.contains("head1") => head().take(1).collect(),
        _ if name.starts_with("long-") => {
            head().enumerate().map(|(n, line)| format!("{}\t{line}", 30 * n)).collect()
        }
        _ if name.ends_with(".seq") => head().map(|line| line.replacen(',', "\t", 1)).collect(),
        _ => all.clone(),
    };
    let listing = Listing::new(&[fixture("{text,seq}")]).unwrap();
    assert_eq!(listing.sources().len(), 38);
    let described = |source: &Source| {
        let name = source.path().unwrap().file_name().unwrap().to_str().unwrap();
        (name.to_owned(), source.clone(), content(name))
    };
    listing.sources().iter().map(described).collect()
}

#[test]
fn every_fixture_reads_to_its_content() {
    for (name, source, content) in fixtures() {
        assert!(text(&source).unwrap() == content.as_bytes(), "{name}");
        let splits = by_split(Table::of_lines(&source).unwrap(), 1 + content.len() / 7).unwrap();
        assert!(splits.concat() == content.as_bytes(), "{name} in splits");
    }
}

#[test]
fn joined_files_are_read_to_the_end() {
    for name in ["hadoop.csv.deflate", "frame.csv.lz4", "lzop.csv.lzo", "hadoop.csv.snappy"] {
        let (_folder, source) =
            file(name, &fs::read(fixture("text").join(name)).unwrap().repeat(2));
        assert!(text(&source).unwrap() == ratings().repeat(2).as_bytes(), "{name}");
    }
}

#[test]
fn a_cut_file_is_an_error_that_names_its_format() {
    for (name, source, _) in fixtures().into_iter().filter(|(name, ..)| name != "ratings.csv") {
        let bytes = fs::read(source.path().unwrap()).unwrap();
        let codec = Codec::of_ending(name.rsplit('.').next().unwrap());
        let format = codec.map_or("SequenceFile".into(), |codec| codec.to_string());
        for length in [if codec.is_some() { 1 } else { 9 }, bytes.len() / 3 + 1, bytes.len() - 1] {
            let (_folder, cut) = file(&name, &bytes[..length]);
            let in_splits = Table::of_lines(&cut).and_then(|table| by_split(table, 4000));
            for error in [text(&cut).err(), in_splits.err()] {
                let error = error.unwrap_or_else(|| panic!("{name} is read when cut to {length}"));
                assert_eq!(error.kind(), ErrorKind::Data);
                assert!(error.problem().contains(&format!("the {format} data")), "{error}");
            }
        }
    }
}

#[test]
fn damage_never_panics_and_is_found_where_there_are_checksums() {
    for (name, source, content) in fixtures() {
        let bytes = fs::read(source.path().unwrap()).unwrap();
        let has_checksums = [".gz", ".deflate", ".bz2", ".zst", "frame.", "lzop", "block-gzip"];
        let step = if content.len() < 20_000 { 41 } else { 3 };
        for at in (0..bytes.len()).step_by(1 + bytes.len() / step) {
            let mut bytes = bytes.clone();
            bytes[at] ^= 0xa5;
            let (_folder, damaged) = file(&name, &bytes);
            match text(&damaged) {
                Ok(text) if at > 0 && has_checksums.iter().any(|part| name.contains(part)) => {
                    assert!(text == content.as_bytes(), "{name} at {at}");
                }
                Ok(_) => {
                    assert!(at > 0 || name.ends_with(".seq") || name == "ratings.csv", "{name}")
                }
                Err(error) => assert_eq!(error.kind(), ErrorKind::Data, "{error}"),
            }
        }
    }
}

#[test]
fn a_cut_record_is_reported_by_its_number() {
    let bytes = fs::read(fixture("seq/text-text.none.seq")).unwrap();
    let (_folder, cut) = file("cut", &bytes[..bytes.len() - 1]);
    assert!(text(&cut).unwrap_err().problem().contains("cut, record 500: "));
}

#[test]
fn plain_text_is_read_whatever_its_name() {
    for name in ["a.gz", "a.snappy"] {
        let (_folder, source) = file(name, b"SEQ\t1\n");
        assert_eq!(text(&source).unwrap(), b"SEQ\t1\n");
    }
}

#[test]
fn mahouts_lists_read_as_its_text() {
    for case in ["sequencefile-seed", "sequencefile-wide-ids"] {
        let case = fixture("../mahout").join(case);
        let text = String::from_utf8(text(&source(&case.join("expected.seq"))).unwrap()).unwrap();
        assert_eq!(text, fs::read_to_string(case.join("expected")).unwrap());
    }
}

#[test]
fn indexes_are_those_of_hadoop_lzo() {
    for (name, blocks) in [("hadoop.csv.lzo", 10), ("lzop.csv.lzo", 3)] {
        let (folder, source) = file(name, &fs::read(fixture("text").join(name)).unwrap());
        assert_eq!(lzo::write_index(&source).unwrap(), blocks);
        let index = |folder: &Path| fs::read(folder.join(format!("{name}.index"))).unwrap();
        assert_eq!(index(folder.path()), index(&fixture("text")));
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 2);
    }
    assert!(lzo::write_index(&source(&fixture("text/hadoop.csv.gz"))).is_err());
}

#[test]
fn keys_go_to_hadoops_parts() {
    let cases = fs::read_to_string(fixture("hash-partitioner.tsv")).unwrap();
    for case in cases.lines().filter_map(|line| line.strip_prefix("Text\t")) {
        let fields = Vec::from_iter(case.split('\t'));
        let parts = [2, 7, 100].map(|n| hadoop_partition(fields[0].as_bytes(), n).to_string());
        assert_eq!(parts, fields[2..], "{case}");
    }
}
