//! `convert`, `lzo-index` and `cat`.

use crate::common::{SEED, Scratch, golden};

const CODECS: [(&str, &str); 8] = [
    ("gzip", "gz"),
    ("deflate", "deflate"),
    ("bzip2", "bz2"),
    ("zstd", "zst"),
    ("snappy", "snappy"),
    ("lz4", "lz4"),
    ("lzo", "lzo"),
    ("lzo_deflate", "lzo_deflate"),
];

fn records(count: usize) -> String {
    (0..count).map(|n| format!("key{n}\tvalue {} é\n", n % 7)).collect()
}

fn size(scratch: &Scratch, name: &str) -> u64 {
    scratch.path(name).metadata().unwrap().len()
}

#[test]
fn text_survives_every_codec_and_a_cut_file_is_an_error() {
    let (scratch, text) = (Scratch::new(), records(2000));
    scratch.write("in.txt", &text);
    let mut last = "in.txt".to_owned();
    for (codec, ending) in CODECS {
        let name = format!("copy.{ending}");
        scratch.run(&format!("convert {last} {name}")).succeeds().says(&["2,000 records"]);
        assert!(size(&scratch, &name) < size(&scratch, "in.txt") / 2, "{codec}");
        assert!(scratch.run(&format!("cat {name}")).succeeds().stdout == text, "{codec}");

        scratch.run(&format!("convert --compress {codec} in.txt folder")).succeeds();
        let part = std::fs::read(scratch.path(&format!("folder/part-m-00000.{ending}"))).unwrap();
        assert!(part == std::fs::read(scratch.path(&name)).unwrap(), "{codec}");
        scratch.write(&format!("cut.{ending}"), &part[..part.len() / 2]);
        scratch.run(&format!("convert cut.{ending} cut.txt")).fails(1, &[&format!("cut.{ending}")]);
        assert!(!scratch.path("cut.txt").exists());
        last = name;
    }
}

#[test]
fn records_survive_every_layout_of_a_sequencefile() {
    let (scratch, text) = (Scratch::new(), records(40));
    scratch.write("in.txt", &text);
    let compressed = CODECS.into_iter().flat_map(|(codec, _)| {
        ["record", "block"].map(|layout| format!("--layout {layout} --compress {codec}"))
    });
    let mut files = std::collections::BTreeSet::new();
    for flags in compressed.chain(["--layout none".into()]) {
        scratch.run(&format!("convert --overwrite {flags} in.txt out.seq")).succeeds();
        let file = std::fs::read(scratch.path("out.seq")).unwrap();
        assert!(file.starts_with(b"SEQ\x06"));
        assert_eq!(scratch.run("convert out.seq -").succeeds().says(&["40 records"]).stdout, text);
        files.insert(file);
    }
    // Inside a SequenceFile the two kinds of LZO are one.
    assert_eq!(files.len(), 1 + 2 * (CODECS.len() - 1));
}

#[test]
fn joined_files_keep_their_lines_apart() {
    let scratch = Scratch::new();
    scratch.write("in/a", "one\r\ntwo");
    scratch.write("in/b", "");
    scratch.write("in/c", "three");
    let run = scratch.run("convert -v in -").succeeds().says(&["Read 3 records", "Counters: 2\n"]);
    assert_eq!(run.stdout, "one\r\ntwo\nthree");
}

#[test]
fn flags_that_contradict_the_output_are_refused() {
    let scratch = Scratch::new();
    for (arguments, pointer) in [
        ("--compress gzip item.csv x.txt", "ending"),
        ("--compress gzip item.csv x.zst", "ending"),
        ("--format sequencefile item.csv x.gz", ".seq"),
        ("--layout block item.csv x.txt", "--format sequencefile"),
        ("--layout none --compress gzip item.csv x.seq", "--layout block"),
        ("item.csv x.parquet", "text"),
    ] {
        scratch.run(&format!("convert {arguments}")).fails(2, &[pointer]);
    }
    assert_eq!(scratch.list(""), ["item.csv"]);
}

#[test]
fn an_indexed_lzo_file_is_split_and_read_once() {
    let scratch = Scratch::new();
    scratch.write("in.txt", records(40_000));
    scratch.run("convert --compress lzo in.txt packed").succeeds();
    scratch.write("packed/notes.txt", "");
    scratch.run("lzo-index packed").succeeds().says(&["indexed"]);
    let offsets = scratch.run("cat packed/part-m-00000.lzo.index").succeeds().stdout;
    let offsets: Vec<u64> = offsets.lines().map(|line| line.parse().unwrap()).collect();
    assert!(offsets.len() > 2 && offsets.is_sorted());

    let count = |input| scratch.run(&format!("wordcount -Dmapred.max.split.size=20000 {input} -"));
    assert!(count("packed").succeeds().stdout == count("in.txt").succeeds().stdout);
    scratch.run("lzo-index item.csv").fails(1, &["item.csv"]);
    scratch.write("cut.lzo.index", [0; 11]);
    scratch.run("cat cut.lzo.index").fails(1, &["cut.lzo.index"]);
}

#[test]
fn the_index_is_hadoop_lzos() {
    let (scratch, theirs) = (Scratch::new(), golden("formats/text/hadoop.csv.lzo"));
    std::fs::copy(&theirs, scratch.path("a.lzo")).unwrap();
    scratch.run("lzo-index a.lzo").succeeds();
    let index = std::fs::read(scratch.path("a.lzo.index")).unwrap();
    assert_eq!(index, std::fs::read(theirs + ".index").unwrap());
}

#[test]
fn cat_prints_results_as_text() {
    let scratch = Scratch::new();
    for (flags, format) in [
        ("--parts 3 --compress zstd", "mahout"),
        ("--format sequencefile", "mahout"),
        ("--format parquet", "tsv"),
    ] {
        scratch.run(&format!("-i item.csv -o result {flags}")).succeeds();
        let expected = scratch.lists(&format!("-i item.csv --format {format}"));
        assert_eq!(scratch.run("cat result").succeeds().stdout, expected, "{flags}");
    }
}

#[test]
fn cat_reads_pipes() {
    let scratch = Scratch::new();
    for line in [
        "gzip <item.csv | itemcf cat -",
        "mkfifo pipe; cat item.csv >pipe & timeout 60 itemcf cat pipe",
    ] {
        assert_eq!(scratch.shell(line).succeeds().stdout, SEED);
    }
}
