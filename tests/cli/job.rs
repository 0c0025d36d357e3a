//! The main job and `similar`.

use crate::common::{SEED, Scratch, random_rows};

/// What Mahout 0.13 writes for the tutorial's ratings.
pub const TUTORIAL: &str = "\
1\t[104:1.280239,106:1.1462644,105:1.0653841,107:0.33333334]
2\t[106:1.560478,105:1.4795978,107:0.69935876]
3\t[103:1.2475469,106:1.1944525,102:1.1462644]
4\t[102:1.6462644,105:1.5277859,107:0.69935876]
5\t[107:1.1993587]
";

#[test]
fn the_tutorial_gives_mahouts_bytes_and_counters() {
    let scratch = Scratch::new();
    let run = scratch
        .run("--input item.csv --output result --similarity euclidean --boolean -v")
        .succeeds();
    assert_eq!((scratch.read("result/part-r-00000").as_str(), TUTORIAL.len()), (TUTORIAL, 217));
    assert_eq!(scratch.list("result"), ["_SUCCESS", "_itemcf.json", "part-r-00000"]);
    let stages = "itemIDIndex userVectors ratingMatrix weights pairwiseSimilarity similarityMatrix partialMultiply aggregate";
    let first_words: Vec<_> = run
        .stderr
        .lines()
        .filter_map(|line| line.split(' ').next())
        .filter(|word| stages.split(' ').any(|s| s == *word))
        .collect();
    assert_eq!(first_words.join(" "), stages);
    run.says(&["USERS=5\n", "ROWS=7\n", "COOCCURRENCES=57\n", "21 rows", "5 users, 7 items"]);
}

#[test]
fn tabs_timestamps_and_text_ids_give_the_same_lists() {
    let scratch = Scratch::new();
    let rows = SEED
        .lines()
        .map(|row| format!("u{}\t1700000000\n", row.replacen(',', "\tsku-", 1).replace(',', "\t")));
    scratch.write("text.tsv", rows.collect::<String>());
    let run = scratch.run("-i text.tsv -o - -s euclidean --boolean").succeeds();
    assert_eq!(run.stdout.replace("sku-", "").replace('u', ""), TUTORIAL);
}

#[test]
fn similar_lists_each_items_neighbours_in_both_formats() {
    let scratch = Scratch::new();
    let run = scratch.run("similar -i item.csv -o - -s euclidean --boolean -n 1").succeeds();
    assert!(
        run.stdout.starts_with("101\t103\t0.5\n102\t103\t0.5\n103\t101\t0.5\n"),
        "{}",
        run.stdout
    );
    scratch.run("similar -i item.csv -o pairs.csv -s cooccurrence -n 2").succeeds();
    assert!(
        scratch
            .read("pairs.csv")
            .starts_with("item,neighbor,score,rank\n101,103,4.0,1\n101,104,4.0,2\n")
    );
}

#[test]
fn awkward_ids_stay_whole_and_never_run_as_formulas() {
    let scratch = Scratch::new();
    scratch.write("odd.csv", "1,x\n2,x\n2,=A1\n2,-3\n2,\"a,\"\"b\"\"\"\n2,k:v\n");
    let run = scratch.run("-i odd.csv -o - -s cooccurrence").succeeds();
    assert_eq!(run.stdout, "1\t[-3:1.0,=A1:1.0,\"a,\\\"b\\\"\":1.0,\"k:v\":1.0]\n");
    let run = scratch
        .run("-i odd.csv -o - -s cooccurrence --format csv -q")
        .succeeds()
        .says(&["formulas", "tsv"]);
    assert_eq!(
        run.stdout,
        "user,item,score,rank\n1,-3,1.0,1\n1,'=A1,1.0,2\n1,\"a,\"\"b\"\"\",1.0,3\n1,k:v,1.0,4\n"
    );
}

#[test]
fn a_bad_row_is_named_wherever_it_is_and_nothing_is_written() {
    let scratch = Scratch::new();
    let rows = random_rows(300_000, 9000, 900);
    scratch.write("big.csv", format!("{rows}7,8,n/a\n{rows}9,9,worse\n"));
    scratch
        .run("-i big.csv -o result")
        .fails(1, &["big.csv, line 300001", "column 3", "\"n/a\"", "--boolean"]);
    assert_eq!(scratch.list(""), ["big.csv", "item.csv"]);
}

#[test]
fn a_long_history_lends_a_seeded_sample_and_is_scored_whole() {
    let scratch = Scratch::new();
    let crawler: String = (0..50).map(|item| format!("bot,{item}\n")).collect();
    scratch.write("bot.csv", format!("{crawler}ann,0\nann,1\nann,2\nann,3\nann,4\nann,new\n"));
    let similar = |seed| {
        scratch
            .run(&format!("similar -i bot.csv -o - --max-user-items 10 -v --seed {seed}"))
            .succeeds()
    };
    let first = similar(1).says(&["COOCCURRENCES=76\n", "SAMPLED_USERS=1\n"]);
    assert_eq!(first.stdout, similar(1).stdout);
    assert_ne!(first.stdout, similar(2).stdout);
    let run = scratch.run("-i bot.csv -o - --max-user-items 10 -s cooccurrence").succeeds();
    assert!(run.stdout.ends_with("bot\t[new:5.0]\n"), "{}", run.stdout);
}

#[test]
fn balanced_with_no_shrink_and_equal_users_is_the_boolean_cosine() {
    let scratch = Scratch::new();
    let balanced = scratch.run("similar -i item.csv -o - --shrink 0 --user-exponent 0").succeeds();
    assert_eq!(
        balanced.stdout,
        scratch.run("similar -i item.csv -o - -s cosine --boolean").succeeds().stdout
    );
}

#[test]
fn bad_usage_has_status_2_and_touches_nothing() {
    let scratch = Scratch::new();
    for flags in [
        "-k 0",
        "-n 0",
        "-s cosine --shrink 5",
        "--shrink -1",
        "--min-similarity nan",
        "--threads 0",
        "-s nothing",
    ] {
        scratch.run(&format!("-i item.csv -o result {flags}")).fails(2, &[]);
    }
    scratch.run("similar -i item.csv -o result --scoring average").fails(2, &["--scoring"]);
    scratch.run("-i item.csv").fails(2, &["--output"]);
    scratch.run("-i missing.csv -o result").fails(1, &["missing.csv"]);
    assert_eq!(scratch.list(""), ["item.csv"]);
}
