//! Files as people have them, and the options for reading them.

use std::io::Write;
use std::sync::Arc;

use arrow_array::types::Int32Type;
use arrow_array::{
    ArrayRef, DictionaryArray, Float32Array, Float64Array, RecordBatch, TimestampMillisecondArray,
};
use rust_xlsxwriter::{ExcelDateTime, Format, Workbook};

use crate::common::{SEED, Scratch, golden, random_rows};

/// Ann's one candidate, `b`, scores her rating of `a`.
const PROBE: &str = "bo,a,1,\nbo,b,1,\n";

fn anns_rating(scratch: &Scratch, header: &str, rows: &str, flags: &str) -> String {
    scratch.write("probe.csv", format!("{header}\n{rows}{PROBE}"));
    let lists = scratch.lists(&format!("-i probe.csv -s cooccurrence {flags}"));
    lists.strip_prefix("ann\t[b:").map_or(lists.clone(), |rest| rest.replace("]\n", ""))
}

fn seed_rows() -> impl Iterator<Item = [&'static str; 3]> {
    SEED.lines().map(|line| line.split(',').collect::<Vec<_>>().try_into().unwrap())
}

fn parquet(columns: Vec<(&str, ArrayRef)>) -> Vec<u8> {
    let batch = RecordBatch::try_from_iter(columns).unwrap();
    let mut writer =
        parquet::arrow::ArrowWriter::try_new(Vec::new(), batch.schema(), None).unwrap();
    writer.write(&batch).unwrap();
    writer.into_inner().unwrap()
}

/// The tutorial under a title, beside a sheet of notes, with a first row that a later date overrules.
fn workbook() -> Vec<u8> {
    let mut workbook = Workbook::new();
    workbook.add_worksheet().set_name("Notes").unwrap().write(0, 0, "Exported on Monday").unwrap();
    let (sheet, as_date) = (workbook.add_worksheet(), Format::new().set_num_format("dd/mm/yyyy"));
    sheet.write(1, 1, "Ratings, all shops").unwrap();
    sheet.write_row(3, 1, ["Customer ID", "Product", "Stars", "Date"]).unwrap();
    for (row, fields) in (4..).zip(seed_rows().chain([["1", "101", "1"]])) {
        sheet.write_row(row, 1, fields.map(|field| field.parse::<f64>().unwrap())).unwrap();
        let date = if row == 25 {
            ExcelDateTime::from_ymd(2024, 1, 2)
        } else {
            ExcelDateTime::from_ymd(2024, 2, 1)
        };
        sheet.write_with_format(row, 4, date.unwrap(), &as_date).unwrap();
    }
    workbook.save_to_buffer().unwrap()
}

#[test]
fn repeats_follow_their_rule() {
    let scratch = Scratch::new();
    let rows = "ann,a,2,1700000002\nann,a,4,1700000001000\nann,a,1,2023-01-01\n";
    for (header, flags, rating) in [
        ("user,item,rating,time", "", "2.0"),
        ("user,item,rating,note", "", "1.0"),
        ("user,item,quantity,time", "", "7.0"),
        ("user,item,quantity,time", "--duplicates max", "4.0"),
        ("user,item,rating,time", "--duplicates sum --neutral-rating 0.5", "5.5"),
    ] {
        assert_eq!(anns_rating(&scratch, header, rows, flags), rating, "{header} {flags}");
    }
}

#[test]
fn day_and_month_are_asked_for_only_where_they_matter() {
    let (scratch, header) = (Scratch::new(), "user,item,rating,date");
    let disputed = "ann,a,2,01/02/2024\nann,a,4,02/01/2024\n";
    assert_eq!(
        anns_rating(&scratch, header, "ann,a,2,03/02/2024\nann,a,4,02/01/2024\n", ""),
        "2.0"
    );
    assert_eq!(anns_rating(&scratch, header, &format!("{disputed}cy,c,1,13/01/2024\n"), ""), "2.0");
    assert_eq!(anns_rating(&scratch, header, &format!("{disputed}cy,c,1,01/13/2024\n"), ""), "4.0");
    assert_eq!(anns_rating(&scratch, header, disputed, "--time-format %d/%m/%Y"), "2.0");
    scratch.run("-i probe.csv -o -").fails(1, &["line 2", "01/02/2024", "--time-format"]);
}

#[test]
fn every_row_is_accounted_for() {
    let scratch = Scratch::new();
    let left_out = "1,101,5.0\n9,101,-1\n,101,1\nbot,101,1\n1,POST,1\n1,102\n";
    scratch.write("shop.csv", format!("customer,sku,rating\n{SEED}{left_out}"));
    scratch.write("bots.txt", "bot\nother\n");
    scratch.write("fees.txt", "POST\n");
    let flags = "-i shop.csv --where rating>0 --skip-anonymous --ignore-users bots.txt --ignore-items fees.txt";
    let run =
        scratch.run(&format!("{flags} --skip-bad-rows -o - --summary summary.json")).succeeds();
    assert_eq!(run.stdout, scratch.lists("-i item.csv"));
    run.says(&[
        "27 rows = 21 used + 1 merged + 5 skipped",
        "--ignore-users: 1 of 2 matched",
        "line 28",
        "(\"sku\")",
    ]);
    let summary: serde_json::Value = serde_json::from_str(&scratch.read("summary.json")).unwrap();
    for reason in ["by_condition", "anonymous", "ignored_users", "ignored_items", "bad"] {
        assert_eq!(summary["read"]["skipped"][reason], 1, "{reason}");
    }
    scratch.run(&format!("{flags} --max-bad-rows 1% -o -")).fails(1, &["1 of 27", "1%"]);
    scratch.run("-i shop.csv -o - --where price>0").fails(1, &["\"price\"", "\"sku\""]);
}

#[test]
fn folders_globs_pipes_and_pieces_below_one_header_are_one_input() {
    let scratch = Scratch::new();
    let swapped: Vec<_> =
        seed_rows().map(|[user, item, rating]| format!("{item},{user},{rating}\n")).collect();
    scratch.write("in/a.csv", format!("item,user,rating\n{}", swapped[..9].concat()));
    scratch.write("in/deeper/b.csv", swapped[9..].concat());
    scratch.write("in/empty.csv", "");
    scratch.write("in/_logs/x", "not, data");
    let expected = scratch.lists("-i item.csv");
    for input in ["in", "in/**/*.csv", "in/a.csv -i in/deeper", "in -i in/a.csv"] {
        assert_eq!(scratch.lists(&format!("-i {input}")), expected, "{input}");
    }
    for line in ["gzip < item.csv | itemcf -i - -o -", "itemcf -i <(cat item.csv) -o -"] {
        assert_eq!(scratch.shell(line).succeeds().stdout, expected);
    }
    scratch.run("-i in/*.tsv -o -").fails(1, &["matches no file"]);
}

#[test]
fn a_quoted_line_break_on_a_split_boundary_corrupts_no_row() {
    let scratch = Scratch::new();
    let rows = random_rows(5000, 500, 100);
    scratch.write("plain.csv", &rows);
    // The notes look like rows, and are so long that a boundary must fall in one.
    let note = format!("\"{}\"", "7,7,5,x\n".repeat(2000));
    let noted = rows
        .lines()
        .enumerate()
        .map(|(n, row)| format!("{row},{}\n", if n < 4800 { "x" } else { &note }));
    scratch.write("noted.csv", format!("user,item,rating,note\n{}", noted.collect::<String>()));
    assert_eq!(scratch.lists("-i noted.csv --threads 3"), scratch.lists("-i plain.csv"));
}

#[test]
fn a_data_frames_parquet_is_read_like_text() {
    let scratch = Scratch::new();
    let rows = || seed_rows().map(Some).chain([Some(["1", "101", "1"]), None]);
    let number =
        |column: usize| rows().map(move |row| row.map(|row| row[column].parse::<f32>().unwrap()));
    scratch.write(
        "frame",
        parquet(vec![
            ("visitorid", Arc::new(Float64Array::from_iter(number(0).map(|id| id.map(f64::from))))),
            (
                "sku",
                Arc::new(
                    rows()
                        .map(|row| row.map_or("101", |row| row[1]))
                        .collect::<DictionaryArray<Int32Type>>(),
                ),
            ),
            (
                "score",
                Arc::new(Float32Array::from_iter_values(
                    number(2).map(|rating| rating.unwrap_or(1.0)),
                )),
            ),
            (
                "ts",
                Arc::new(
                    TimestampMillisecondArray::from_iter_values((0..23).rev())
                        .with_timezone("Asia/Tokyo"),
                ),
            ),
        ]),
    );
    scratch.run("-i frame -o -").fails(1, &["row 23", "--skip-anonymous"]);
    assert_eq!(scratch.lists("-i frame --skip-anonymous"), scratch.lists("-i item.csv"));
    assert_eq!(
        scratch.shell("cat frame | itemcf -i - -o - --skip-anonymous").succeeds().stdout,
        scratch.lists("-i item.csv")
    );
}

#[test]
fn a_workbook_is_read_like_text() {
    let scratch = Scratch::new();
    scratch.write("book.xlsx", workbook());
    assert_eq!(scratch.lists("-i book.xlsx"), scratch.lists("-i item.csv"));
    scratch.run("-i book.xlsx -o - --rating-column Date").fails(1, &["line 5", "2024-02-01"]);
    scratch.run("-i book.xlsx -o - --sheet Missing").fails(1, &["\"Notes\"", "--sheet"]);
}

#[test]
fn the_limits_are_refused_in_little_memory() {
    let scratch = Scratch::new();
    let capped = |feed: &str| {
        scratch.shell(&format!("ulimit -v 600000; ({feed}) | itemcf -i - -o - --threads 2"))
    };
    capped("yes x | tr -d '\\n'").fails(1, &["line 1", "16 MiB"]);
    capped("cat item.csv; yes x | tr -d '\\n'").fails(1, &["line 22", "16 MiB"]);
    scratch.write("id.csv", format!("{SEED}1,{},3\n", "x".repeat(4097)));
    capped("cat id.csv").fails(1, &["line 22", "4 KiB"]);
    let (open, close) = ("[".repeat(100_000), "]".repeat(100_000));
    scratch.write(
        "deep.jsonl",
        format!("{{\"user\":1,\"item\":2}}\n{{\"user\":1,\"item\":3,\"x\":{open}{close}}}\n"),
    );
    capped("cat deep.jsonl").fails(1, &["line 2", "128"]);
}

#[test]
fn damaged_files_give_a_result_or_an_error_but_never_a_crash() {
    let scratch = Scratch::new();
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    gzip.write_all(SEED.as_bytes()).unwrap();
    let ids =
        || Arc::new(Float64Array::from_iter_values((0..50).map(|n| f64::from(n % 7)))) as ArrayRef;
    let mut samples =
        vec![workbook(), gzip.finish().unwrap(), parquet(vec![("user", ids()), ("item", ids())])];
    let texts = [
        "events.jsonl",
        "quoted-text-column.csv",
        "excel-unicode.txt",
        "comments.csv",
        "recbole.inter",
    ];
    samples.extend(texts.map(|name| std::fs::read(golden(&format!("inputs/{name}"))).unwrap()));

    let mut random = fastrand::Rng::with_seed(1);
    for case in 0..400 {
        let mut bytes = samples[case % samples.len()].clone();
        for _ in 0..random.usize(1..4) {
            let at = random.usize(..bytes.len());
            match random.u8(..4) {
                0 => bytes.truncate(at + 1),
                1 => bytes.insert(at, random.choice(*b"\",\n\r#{}\\\t").unwrap()),
                _ => bytes[at] = random.u8(..),
            }
        }
        scratch.write("damaged", bytes);
        let run = scratch.run("-i damaged -o - --skip-bad-rows --threads 1");
        assert!(
            matches!(run.status, Some(0 | 1)) && !run.stderr.contains("panicked"),
            "case {case}: {run:?}"
        );
    }
}

#[test]
fn the_usual_exports_have_their_columns_found() {
    let scratch = Scratch::new();
    for (header, taken) in [
        ("account_id,user,item,rating_given,views", [2, 3, 4]),
        ("Name,Email,Lineitem quantity,Lineitem name,Lineitem sku", [2, 5, 3]),
        ("Average Rating,My Rating,Book Id,rating_id,r.user_id", [5, 3, 2]),
    ] {
        scratch.write("export.csv", format!("{header}\n1,1,1,1,1\n"));
        let run = scratch.run("-i export.csv -o -").succeeds();
        for (role, column) in ["user", "item", "rating"].into_iter().zip(taken) {
            assert!(run.stderr.contains(&format!("{role} = column {column} ")), "{}", run.stderr);
        }
    }
    scratch.write("pairs.csv", "user,item\n1,101\n");
    scratch.run("-i item.csv pairs.csv -o -").fails(1, &["pairs.csv", "--boolean"]);
}

#[test]
fn a_date_in_a_condition_is_the_whole_day() {
    let rows = "ann,a,2,2024-03-01 10:00\nann,a,4,2024-03-02\n";
    let scratch = Scratch::new();
    anns_rating(&scratch, "user,item,rating,date", rows, "");
    for (test, skipped) in [("<=", 3), ("=", 3), (">", 3), (">=", 2)] {
        scratch
            .run(&format!("-i probe.csv -o - --where date{test}2024-03-01"))
            .succeeds()
            .says(&[&format!("({skipped} by --where)")]);
    }
}

#[test]
fn a_file_url_is_a_path_and_other_schemes_are_refused() {
    let scratch = Scratch::new();
    scratch.shell("itemcf -i file:$PWD/item.csv -o file://$PWD/result").succeeds();
    scratch.run("-i item.csv -o ftp://localhost/result").fails(1, &["ftp://"]);
    assert_eq!(scratch.list(""), ["item.csv", "result"]);
}
