//! Every output format, read back by another library.

use std::io::Read;

use arrow_array::cast::AsArray;
use arrow_array::types::{Float32Type, Int64Type};
use parquet::arrow::arrow_reader::ParquetRecordBatchReader;

use crate::common::{Scratch, random_rows};

type Entries = Vec<(String, String, f32)>;

fn delimited(text: &str, delimiter: u8) -> Entries {
    let mut reader = csv::ReaderBuilder::new().delimiter(delimiter).from_reader(text.as_bytes());
    assert_eq!(reader.headers().unwrap(), vec!["user", "item", "score", "rank"]);
    reader
        .records()
        .map(Result::unwrap)
        .map(|row| (row[0].into(), row[1].into(), row[2].parse().unwrap()))
        .collect()
}

fn json_lines(text: &str) -> Entries {
    let lists = text.lines().map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap());
    let text = |value: &serde_json::Value| value.as_str().unwrap().to_owned();
    let entries = |list: serde_json::Value| -> Entries {
        let items = list["items"].as_array().unwrap().iter();
        items
            .map(|entry| {
                (text(&list["user"]), text(&entry["item"]), entry["score"].as_f64().unwrap() as f32)
            })
            .collect()
    };
    lists.flat_map(entries).collect()
}

#[test]
fn the_exact_formats_hold_every_id() {
    let scratch = Scratch::new();
    let ids = ["=1+1", "007", "a\tb", "c\nd", "say \"hi\"", "緑茶"];
    scratch.write(
        "odd.csv",
        "1,x\n2,x\n".to_owned()
            + &ids.map(|id| format!("2,\"{}\"\n", id.replace('"', "\"\""))).concat(),
    );
    let mut expected: Entries = ids.map(|id| ("1".into(), id.into(), 1.0)).into();
    expected.sort_by(|a, b| a.1.cmp(&b.1));
    for output in ["lists.tsv", "lists.jsonl", "lists.parquet"] {
        assert_eq!(
            scratch.run(&format!("-i odd.csv -s cooccurrence -q -o {output}")).succeeds().stderr,
            ""
        );
    }
    assert_eq!(delimited(&scratch.read("lists.tsv"), b'\t'), expected);
    assert_eq!(json_lines(&scratch.read("lists.jsonl")), expected);

    let file = std::fs::File::open(scratch.path("lists.parquet")).unwrap();
    let batch = ParquetRecordBatchReader::try_new(file, 100).unwrap().next().unwrap().unwrap();
    let (users, items) =
        (batch["user"].as_primitive::<Int64Type>(), batch["item"].as_string::<i32>());
    let scores = batch["score"].as_primitive::<Float32Type>();
    let found: Entries = (0..batch.num_rows())
        .map(|r| (users.value(r).to_string(), items.value(r).into(), scores.value(r)))
        .collect();
    assert_eq!(found, expected);
    scratch.run("-i odd.csv -o result --format sequencefile").fails(1, &["integer ids", "007"]);
}

#[test]
fn parts_are_ranges_of_the_same_lists() {
    let scratch = Scratch::new();
    scratch.write("big.csv", random_rows(30_000, 3000, 300));
    scratch.run("-i big.csv -o result --parts 3 --format csv --compress gzip").succeeds();
    let mut entries = Entries::new();
    for part in 0..3 {
        let (file, mut text) = (
            std::fs::read(scratch.path(&format!("result/part-r-0000{part}.csv.gz"))).unwrap(),
            String::new(),
        );
        flate2::read::MultiGzDecoder::new(&file[..]).read_to_string(&mut text).unwrap();
        assert_eq!(delimited(&text, b',').len(), 10_000);
        entries.extend(delimited(&text, b','));
    }
    assert_eq!(entries, json_lines(&scratch.lists("-i big.csv --format jsonl")));
    scratch.run("-i item.csv -o result --parts 7").succeeds();
    assert_eq!(scratch.list("result").len(), 2 + 7);
}

#[test]
fn binary_results_are_the_same_bytes_on_any_threads() {
    let scratch = Scratch::new();
    scratch.write("big.csv", random_rows(150_000, 9000, 300));
    for flags in ["--format parquet", "--format sequencefile", "--compress gzip"] {
        let bytes = |threads| {
            scratch
                .command(&format!("-i big.csv -o - {flags} --threads {threads}"))
                .output()
                .unwrap()
                .stdout
        };
        assert!(bytes(1).len() > 100_000 && bytes(1) == bytes(3), "{flags}");
    }
}

#[test]
fn an_ending_that_cannot_be_honoured_gets_a_pointer() {
    let scratch = Scratch::new();
    for (flags, pointer) in [
        ("x.json", ".jsonl"),
        ("x.xlsx", ".csv"),
        ("x.csv --parts 2", "folder"),
        ("x.csv --format jsonl", "ending"),
        ("x.csv --compress gzip", ".csv.gz"),
    ] {
        scratch.run(&format!("-i item.csv -o {flags}")).fails(2, &[pointer]);
    }
}
