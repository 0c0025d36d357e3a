//! The golden cases, through the scripts that know how to judge them.

use std::process::Command;

use crate::common::{Run, Scratch, golden};

fn judge(script: &str, arguments: &[&str]) -> String {
    let script = format!("{}/tests/tools/{script}", env!("CARGO_MANIFEST_DIR"));
    let run = Run::of(
        Command::new("python3").arg(script).args(arguments).arg(env!("CARGO_BIN_EXE_itemcf")),
    );
    assert_eq!(run.status, Some(0), "{}{}", run.stdout, run.stderr);
    run.stdout
}

#[test]
fn every_case_from_mahout_matches() {
    assert!(
        judge("compare.py", &["--suite", &golden("mahout"), "--"])
            .ends_with("74 of 74 cases match\n")
    );
}

#[test]
fn every_input_case_holds() {
    assert!(judge("input_cases.py", &[&golden("inputs")]).ends_with("110 passed, 0 failed\n"));
}

#[test]
fn the_input_cases_that_need_a_reader_hold_too() {
    let scratch = Scratch::new();
    let run = |file: &str, flags: &str| {
        scratch
            .run(&format!("-i {} -o - -s euclidean {flags}", golden(&format!("inputs/{file}"))))
            .succeeds()
    };
    let list_of = |run: &Run, user: &str| {
        run.stdout.lines().find(|line| line.starts_with(&format!("{user}\t"))).unwrap().to_owned()
    };
    run("item-user-no-header.csv", "")
        .says(&["12 users, 9 items", "user = column 1, item = column 2"]);
    assert!(!list_of(&run("rating-nan.csv", "--boolean").says(&["41 used"]), "3").contains("112:"));
    assert!(!list_of(&run("rating-negative.csv", ""), "1").contains("103:"));

    let (zero, clean) = (run("rating-zero.csv", ""), run("clean.csv", ""));
    assert!(list_of(&clean, "1").contains("103:") && !list_of(&zero, "1").contains("103:"));
    assert!(zero.stdout.lines().skip(1).eq(clean.stdout.lines().skip(1)));
}

#[test]
fn sparks_folders_give_the_lists_of_the_same_rows_as_text() {
    let scratch = Scratch::new();
    let lists = |path: &str| scratch.lists(&format!("-i {}", golden(&format!("formats/{path}"))));
    assert_eq!(lists("spark/parquet"), lists("text/ratings.csv"));
    let head = lists("spark/csv-header");
    assert_eq!(lists("spark-typed/parquet-partitioned"), head);
    let typed = lists("spark-typed/parquet").replace('u', "");
    assert_eq!(typed.lines().collect::<std::collections::BTreeSet<_>>(), head.lines().collect());
}
