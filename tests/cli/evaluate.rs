//! `evaluate`.

use serde_json::{Value, json};

use crate::common::Scratch;
use crate::purchases::{ORDERS, csv_of, purchases};

/// A folder with `all.csv`, and the same rows as `train.csv` and `test.csv`.
pub fn shop() -> Scratch {
    let (scratch, rows) = (Scratch::new(), purchases(200));
    scratch.write("all.csv", csv_of(&rows));
    scratch.write("train.csv", csv_of(rows.iter().filter(|row| row.order < ORDERS - 1)));
    scratch.write("test.csv", csv_of(rows.iter().filter(|row| row.order == ORDERS - 1)));
    scratch
}

#[track_caller]
pub fn evaluate(scratch: &Scratch, flags: &str) -> Value {
    let run = scratch.run(&format!("evaluate {flags} --summary -")).succeeds();
    serde_json::from_str(&run.stdout).unwrap()
}

#[track_caller]
fn assert_close(found: &Value, expected: f64) {
    assert!((found.as_f64().unwrap() - expected).abs() < 1e-6, "{found}, not {expected}");
}

/// | User | Has   | Likes   | List of 3 | Popularity's |
/// | a    | 1     | 2 4     | 2 3 4     | 2 3 4        |
/// | b    | 1 2   | 3 4 5 9 | 7 5 5     | 3 4 5        |
/// | c    | 1 2 3 | 4       |           | 4 5          |
/// | d    | 4 5   |         | 2         | 1 2 3        |
#[test]
fn the_metrics_are_those_worked_by_hand() {
    let scratch = Scratch::new();
    scratch.write("train.csv", "a,1\nb,1\nb,2\nc,1\nc,2\nc,3\nd,4\nd,5\n");
    scratch.write("test.csv", "a,2\na,4\na,1\nb,3\nb,4\nb,5\nb,9\nc,4\nz,1\n");
    scratch.write("theirs", "a\t[2:4,3:3,4:2,5:1]\nb\t[7:3,5:2,5:1]\nd\t[2:1]\nz\t[1:1]\n");
    let found = evaluate(&scratch, "-i train.csv --test test.csv --lists theirs -n 3");
    let counts = ["tested_users", "liked_ratings", "unseen_users", "repeated_pairs"];
    assert_eq!(counts.map(|name| &found["test"][name]), [3, 7, 1, 1]);

    let (theirs, second) = (&found["results"][1], 1.0 / 3f64.log2());
    let ndcg = [1.5 / (1.0 + second), second / (1.5 + second)];
    for (name, [a, b]) in [
        ("recall", [1.0, 1.0 / 4.0]),
        ("precision", [2.0 / 3.0, 1.0 / 3.0]),
        ("ndcg", ndcg),
        ("map", [(1.0 + 2.0 / 3.0) / 2.0, 0.5 / 4.0]),
        ("mrr", [1.0, 0.5]),
        ("hit_rate", [1.0, 1.0]),
    ] {
        assert_close(&theirs["metrics"][name]["mean"], (a + b) / 3.0);
    }
    // 1, 1 and 0 have a standard error of a third.
    assert_close(&theirs["metrics"]["hit_rate"]["low"], (2.0 - 1.96) / 3.0);
    assert_close(&theirs["metrics"]["hit_rate"]["high"], 1.0);
    assert_close(&theirs["metrics"]["coverage"], 4.0 / 5.0);
    assert_close(&theirs["metrics"]["popularity_bias"], (4.0 / 3.0 + 2.0 / 3.0) / 2.0 / 4.0);
    assert_eq!(theirs["users_without_list"], 1);
    assert_close(&theirs["by_history"][0]["ndcg"]["mean"], ndcg[0]);
    assert_close(&theirs["by_history"][1]["ndcg"]["mean"], ndcg[1] / 2.0);

    assert_close(&found["popularity"]["metrics"]["recall"]["mean"], 2.75 / 3.0);
    let gains = [0.0, ndcg[1] - 1.0, -1.0];
    let mean = gains.iter().sum::<f64>() / 3.0;
    let variance = gains.iter().map(|gain| (gain - mean).powi(2)).sum::<f64>() / 2.0;
    assert_close(&theirs["gain"]["mean"], mean);
    assert_close(&theirs["gain"]["high"], mean + 1.96 * (variance / 3.0).sqrt());
    assert!(found["findings"][0].as_str().unwrap().starts_with("Fewer than 30 users"));
}

#[test]
fn no_thread_count_or_row_order_changes_a_figure() {
    let (scratch, mut rows) = (shop(), purchases(200));
    fastrand::Rng::with_seed(1).shuffle(&mut rows);
    scratch.write("mixed.csv", csv_of(&rows));
    let untimed = "--split random --columns user,item,rating,skip";
    for split in ["--split time", "--split last --half-life 30d", "--split random", untimed] {
        let flags = format!("{split} -s balanced,rp3beta,bm25");
        let one = evaluate(&scratch, &format!("-i all.csv --threads 1 {flags}"));
        let other = evaluate(&scratch, &format!("-i mixed.csv --threads 3 {flags}"));
        for part in ["test", "results", "popularity", "portrait"] {
            assert!(!one[part].is_null() && one[part] == other[part], "{part} under {split}");
        }
        assert_eq!(one["findings"], json!([]));
    }
    let drawn = |seed| evaluate(&scratch, &format!("-i all.csv --split random --seed {seed}"));
    assert_ne!(drawn(1)["popularity"], drawn(2)["popularity"]);
}

#[test]
fn a_split_scores_as_the_same_rows_in_two_files_do() {
    let scratch = shop();
    let split = evaluate(&scratch, "-i all.csv --split last");
    assert_eq!(split["results"], evaluate(&scratch, "-i train.csv --test test.csv")["results"]);
    assert_eq!(evaluate(&scratch, "-i all.csv")["test"]["split"], "time");
    assert_eq!(evaluate(&scratch, "-i item.csv")["test"]["split"], "random");
}

#[test]
fn without_timestamps_a_repeated_pair_is_held_out_whole() {
    let scratch = Scratch::new();
    let pairs = String::from_iter((0..500).map(|n| format!("{},{}\n", n / 10, n * 7 % 31)));
    scratch.write("twice.csv", pairs.repeat(2));
    let test = &evaluate(&scratch, "-i twice.csv --test-size 3")["test"];
    let counts = ["training_ratings", "liked_ratings", "repeated_pairs"];
    assert_eq!(counts.map(|name| &test[name]), [350, 150, 0]);
}

#[test]
fn mostly_unseen_users_bring_advice() {
    let scratch = Scratch::new();
    // Each user comes for a day. Only the first one returns.
    let row = |n: u32| format!("{},{},1,{}\n", n / 2, n % 7, 1_700_000_000 + n / 2 * 86_400 + n);
    scratch.write("visits.csv", String::from_iter((0..99).map(row)) + "0,5,1,1800000000\n");
    let printed = scratch.run("evaluate -i visits.csv").succeeds().stdout;
    for words in ["training ends on 2023-12-23", "10 of 11 held-out users", "--split last"] {
        assert!(printed.contains(words), "{words:?} is not in:\n{printed}");
    }
    scratch.write("strangers.csv", "x,101\n");
    scratch.run("evaluate -i item.csv --test strangers.csv").fails(1, &["spell users alike"]);
    scratch.run("evaluate -i item.csv --test item.csv").fails(1, &["all 21 liked pairs"]);
}

#[test]
fn only_ratings_from_the_least_one_up_are_liked() {
    let scratch = Scratch::new();
    scratch.write("test.csv", "1,104,5\n1,105,4\n1,106,3\n2,105,2\n2,106,0\n");
    let flags = "-i item.csv --test test.csv";
    for (more, liked, users) in [
        ("", 4, 2),
        ("--min-test-rating 4", 2, 1),
        ("--neutral-rating 3", 2, 1),
        ("--neutral-rating 3 --min-test-rating 3", 3, 1),
    ] {
        let test = &evaluate(&scratch, &format!("{flags} {more}"))["test"];
        assert_eq!([&test["liked_ratings"], &test["tested_users"]], [liked, users], "{more}");
    }
    scratch
        .run(&format!("evaluate {flags} --boolean --min-test-rating 4"))
        .fails(1, &["no held-out rating is 4 or more", "--boolean"]);
}

#[test]
fn lists_in_any_format_score_as_the_model_that_wrote_them() {
    let scratch = shop();
    let compare = |files: &str, outputs: &[(&str, &str)]| {
        let mut flags = format!("-i {files}train.csv --test {files}test.csv");
        for (name, more) in outputs {
            scratch.run(&format!("-i {files}train.csv -n 15 -o {files}{name} {more}")).succeeds();
            flags += &format!(" --lists {files}{name}");
        }
        let found = evaluate(&scratch, &flags);
        let [model, lists @ ..] = &found["results"].as_array().unwrap()[..] else { panic!() };
        assert!(lists.len() == outputs.len() && model["gain"]["low"].as_f64() > Some(0.0));
        for list in lists {
            assert_eq!(list["metrics"], model["metrics"], "{}", list["name"]);
        }
    };
    let files = ["l.txt", "l.csv", "l.tsv", "l.jsonl", "l.parquet", "l.csv.gz"].map(|n| (n, ""));
    let more = [("parts", "--parts 3"), ("seq", "--format sequencefile"), ("e.csv", "--explain")];
    compare("", &[&files[..], &more].concat());

    // Ids that each format must quote, and CSV must guard.
    for name in ["train.csv", "test.csv"] {
        let odd = |line: &str| {
            let (user, rest) = line.split_once(',').unwrap();
            let (item, rest) = rest.split_once(',').unwrap();
            format!("@u:{user},\"=[i,\"\"{item}]\",{rest}\n")
        };
        let rows = String::from_iter(scratch.read(name).lines().map(odd));
        scratch.write(&format!("odd-{name}"), format!("user,item,rating,timestamp\n{rows}"));
    }
    compare("odd-", &files);
}

#[test]
fn lists_go_by_rank_or_score_and_must_fit_the_ratings() {
    let scratch = Scratch::new();
    scratch.write("test.csv", "1,104,5\n");
    let flags = "-i item.csv --test test.csv --lists l.csv";
    for lists in ["user,item,score\n1,104,1\n1,105,2\n", "user,item,rank\n1,104,2\n1,105,1\n"] {
        scratch.write("l.csv", lists);
        assert_eq!(evaluate(&scratch, flags)["results"][1]["metrics"]["mrr"]["mean"], 0.5);
    }
    scratch.write("l.csv", "user,item\n1,sku104\n");
    scratch.run(&format!("evaluate {flags}")).fails(1, &["l.csv lists no known item"]);
    scratch.run("evaluate -i item.csv --lists l.csv").fails(2, &["--lists needs --test"]);
}

#[test]
fn it_says_when_lists_are_no_better_than_popularity() {
    let scratch = shop();
    scratch.write("poor", "0\t[59:1]\n");
    scratch.run("-i train.csv -o popular.txt --min-similarity 99 --fill popular").succeeds();
    let run = scratch.run("evaluate -i train.csv --test test.csv --lists poor --lists popular.txt");
    let printed = run.succeeds().stdout;
    assert_eq!(
        Vec::from_iter(printed.lines().filter(|line| line.contains("no better"))),
        [
            "poor is no better than listing the most popular items: it is worse.",
            "popular.txt is no better than listing the most popular items: the difference could be chance."
        ]
    );
    assert!(printed.contains("199 tested users got no list"));
}

#[test]
fn skipped_test_rows_and_the_stages_are_accounted_for() {
    let scratch = shop();
    scratch.write("test.csv", scratch.read("test.csv") + "1,2,n/a,1700000000\n");
    let run = scratch.run("evaluate -i train.csv --test test.csv --skip-bad-rows -v").succeeds();
    let printed = run.says(&["pairwiseSimilarity", "TESTED_USERS=200"]).stdout;
    assert!(printed.contains("Bad test rows that were skipped: 1."), "{printed}");
}

#[test]
fn splits_by_age_need_timestamps_that_are_clear() {
    let scratch = Scratch::new();
    for split in ["time", "last"] {
        let run = scratch.run(&format!("evaluate -i item.csv --split {split}"));
        run.fails(1, &["needs timestamps", "--split random"]);
    }
    let row = |n: u32| format!("{},{},{:02}/{:02}/2020\n", n % 9, n % 13, n % 11 + 1, n % 12 + 1);
    scratch.write("days.csv", format!("user,item,date\n{}", String::from_iter((0..100).map(row))));
    for flags in ["evaluate", "evaluate --split last", "-o - --half-life 9w"] {
        scratch.run(&format!("{flags} -i days.csv")).fails(1, &["--time-format"]);
        scratch.run(&format!("{flags} -i days.csv --time-format %d/%m/%Y")).succeeds();
    }
    scratch.run("evaluate -i days.csv --split random").succeeds();
}
