//! `wordcount` and `count`, and Hadoop's properties on them.

use crate::common::{Scratch, golden};

const LINES: &str = "I LOVE GG\nI LIKE YY\nI LOVE UU\nI LIKE RR\n";
const COUNTS: &str = "GG\t1\nI\t4\nLIKE\t2\nLOVE\t2\nRR\t1\nUU\t1\nYY\t1\n";

fn four_lines() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("in/words.txt", LINES);
    scratch
}

#[test]
fn the_four_lines_give_hadoops_counts_and_counters() {
    let scratch = four_lines();
    scratch.run("wordcount in out -v").succeeds().says(&[
        "\tMap-Reduce Framework\n\t\tMap input records=4\n",
        "Map output records=12\n",
        "Combine input records=12\n",
        "Combine output records=7\n",
        "Reduce input groups=7\n",
        "Reduce input records=7\n",
        "Reduce output records=7\n",
        &format!("Bytes Read={}\n", LINES.len()),
        &format!("Bytes Written={}\n", COUNTS.len()),
    ]);
    assert_eq!(scratch.list("out"), ["_SUCCESS", "_itemcf.json", "part-r-00000"]);
    assert_eq!(scratch.read("out/part-r-00000"), COUNTS);
}

#[test]
fn words_land_in_the_parts_that_hadoop_gives_them() {
    let scratch = Scratch::new();
    let table = std::fs::read_to_string(golden("formats/hash-partitioner.tsv")).unwrap();
    let mut rows: Vec<Vec<_>> = table.lines().map(|line| line.split('\t').collect()).collect();
    rows.retain(|row| row[0] == "Text" && !row[1].is_empty() && !row[1].contains(' '));
    rows.sort();
    assert!(rows.len() > 5);
    scratch.write("words.txt", rows.iter().map(|row| row[1]).collect::<Vec<_>>().join(" "));
    for (column, parts) in [(3, 2), (4, 7), (5, 100)] {
        scratch
            .run(&format!("wordcount -D mapreduce.job.reduces={parts} words.txt out"))
            .succeeds();
        assert_eq!(scratch.list("out").len(), parts + 2);
        for part in 0..parts {
            let words = rows.iter().filter(|row| row[column] == part.to_string());
            let expected: String = words.map(|row| format!("{}\t1\n", row[1])).collect();
            assert_eq!(scratch.read(&format!("out/part-r-{part:05}")), expected);
        }
    }
}

#[test]
fn without_reducers_the_maps_pairs_are_written_in_order() {
    let scratch = four_lines();
    scratch.run("wordcount -Dmapred.reduce.tasks=0 -Dmapred.max.split.size=7 in out").succeeds();
    let pairs: String = LINES.split_whitespace().map(|word| format!("{word}\t1\n")).collect();
    assert_eq!(scratch.list("out"), ["_SUCCESS", "_itemcf.json", "part-m-00000"]);
    assert_eq!(scratch.read("out/part-m-00000"), pairs);
}

#[test]
fn properties_are_honoured_under_their_old_and_new_names() {
    let scratch = four_lines();
    let bzip2 = "org.apache.hadoop.io.compress.BZip2Codec";
    let properties = [
        ("mapred.input.dir", "mapreduce.input.fileinputformat.inputdir", "in"),
        ("mapred.output.dir", "mapreduce.output.fileoutputformat.outputdir", "out"),
        ("mapred.textoutputformat.separator", "mapreduce.output.textoutputformat.separator", "="),
        ("mapred.output.compress", "mapreduce.output.fileoutputformat.compress", "true"),
        (
            "mapred.output.compression.codec",
            "mapreduce.output.fileoutputformat.compress.codec",
            bzip2,
        ),
        ("mapred.max.split.size", "mapreduce.input.fileinputformat.split.maxsize", "10"),
        ("io.sort.mb", "mapreduce.task.io.sort.mb", "1"),
        ("io.sort.factor", "mapreduce.task.io.sort.factor", "2"),
    ];
    let old = properties.map(|(name, _, value)| format!("-D{name}={value}"));
    let new = properties.map(|(_, name, value)| format!("-D {name}={value}"));
    for flags in [old, new] {
        let run = scratch.run(&format!("wordcount -v {}", flags.join(" "))).succeeds();
        assert!(!run.stderr.contains("notice"), "{}", run.stderr);
        // No word repeats within a line, and each line is now a split.
        run.says(&["Combine output records=12\n"]);
        assert_eq!(scratch.list("out"), ["_SUCCESS", "_itemcf.json", "part-r-00000.bz2"]);
        assert_eq!(scratch.run("cat out").succeeds().stdout, COUNTS.replace('\t', "="));
    }
}

#[test]
fn other_properties_get_one_notice_and_bad_values_an_error() {
    let scratch = four_lines();
    let run = scratch.run("wordcount -Dmapred.job.queue.name=etl -D a.b=c -libjars x.jar in -");
    assert_eq!((run.stdout.as_str(), run.stderr.matches("notice").count()), (COUNTS, 1));
    run.succeeds().says(&["mapred.job.queue.name, a.b, libjars"]);
    scratch.run("wordcount -Dmapred.reduce.tasks=many in out").fails(2, &["reduces", "many"]);
    scratch.run("wordcount in").fails(2, &["IN OUT"]);
}

#[test]
fn a_missing_input_is_named_and_nothing_is_written() {
    let scratch = four_lines();
    for command in [
        "wordcount absent out",
        "wordcount in,absent out",
        "count --column 1 absent out",
        "convert in absent out",
        "lzo-index absent",
        "cat absent",
    ] {
        scratch.run(command).fails(1, &["absent"]);
    }
    assert_eq!(scratch.list(""), ["in", "item.csv"]);
}

#[test]
fn a_forgotten_output_does_not_replace_the_last_input() {
    let scratch = four_lines();
    for job in ["wordcount", "count --column 1", "convert"] {
        scratch.run(&format!("{job} item.csv in/words.txt")).fails(1, &["words.txt"]);
        scratch.run(&format!("{job} item.csv in")).fails(1, &["in"]);
    }
    assert_eq!(scratch.read("in/words.txt"), LINES);
}

#[test]
fn an_output_that_is_named_like_a_file_is_one() {
    let scratch = four_lines();
    scratch.run("wordcount in counts.tsv").succeeds();
    assert_eq!(scratch.read("counts.tsv"), COUNTS);
    scratch.run("wordcount in counts.txt.gz").succeeds();
    assert_eq!(scratch.shell("gzip -dc counts.txt.gz").succeeds().stdout, COUNTS);
    for (arguments, pointer) in [
        ("x.csv", ".tsv"),
        ("x.parquet", ".tsv"),
        ("x.txt -Dmapred.reduce.tasks=2", "folder"),
        ("x.txt --compress gzip", "ending"),
    ] {
        scratch.run(&format!("wordcount in {arguments}")).fails(2, &[pointer]);
    }
}

#[test]
fn an_empty_input_gives_an_empty_part() {
    let scratch = Scratch::new();
    scratch.write("empty.txt", "");
    scratch.run("wordcount empty.txt out").succeeds();
    assert_eq!(scratch.read("out/part-r-00000"), "");
}

#[test]
fn count_takes_a_column_by_name_or_number_in_any_script() {
    let scratch = Scratch::new();
    scratch.write("people.csv", "id,城市\n1,北京\n2,\"Köln, DE\"\n3,北京\n4,\"a\nb\"\n");
    for flags in ["--column 城市", "--column 城市 -Dmapred.max.split.size=3"] {
        let counts = scratch.run(&format!("count {flags} people.csv -")).succeeds().stdout;
        assert_eq!(counts, "Köln, DE\t1\n\"a\\nb\"\t1\n北京\t2\n");
    }
    let users = scratch.run("count --column 1 item.csv -").succeeds().stdout;
    assert_eq!(users, "1\t3\n2\t4\n3\t4\n4\t4\n5\t6\n");
    for column in ["town", "3", "0"] {
        let run = scratch.run(&format!("count --column {column} people.csv -"));
        assert!(matches!(run.status, Some(1 | 2)) && run.stderr.contains("--column"), "{run:?}");
    }
}
