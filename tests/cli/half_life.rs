//! `--half-life`.

use crate::common::Scratch;
use crate::evaluate::shop;

/// The example of docs/similarity.md.
#[test]
fn old_rows_fade_in_both_similarities_and_scores() {
    let scratch = Scratch::new();
    let rows = "1,A,2024-01-01\n1,B,2024-01-01\n2,A,2024-03-01\n2,C,2024-03-01\n3,A,2024-01-31\n";
    scratch.write("dated.csv", format!("user,item,date\n{rows}"));
    let flags = "-i dated.csv -s cooccurrence --half-life 30d";
    assert!(scratch.lists(&format!("similar {flags}")).starts_with("A\tC\t1.0\nA\tB\t0.25\n"));
    assert!(scratch.lists(flags).ends_with("3\t[C:0.5,B:0.125]\n"));
}

#[test]
fn a_model_with_a_half_life_gives_the_main_jobs_bytes() {
    let scratch = shop();
    for measure in ["balanced", "rp3beta", "bm25", "ease", "cosine"] {
        let unfaded = format!("-i all.csv -s {measure}");
        let flags = format!("{unfaded} --half-life 2w");
        let expected = scratch.lists(&flags);
        assert!(expected != scratch.lists(&unfaded));
        scratch.run(&format!("train {flags} -o m")).succeeds();
        for histories in ["", "-i all.csv"] {
            let found = scratch.lists(&format!("recommend --model m {histories}"));
            assert!(found == expected, "{measure} {histories}");
        }
        let one = scratch.lists("recommend --model m --user 0");
        assert!(one.len() > 50 && expected.starts_with(&one), "{measure}");
    }
}

#[test]
fn a_stray_date_or_a_missing_one_stops_the_run() {
    let scratch = shop();
    let rows = scratch.read("all.csv");
    scratch.write("stray.csv", format!("{rows}1,2,3,4102444800\n"));
    scratch.write("gap.csv", format!("{rows}1,2,3,\n"));
    for command in ["-o -", "train -o m", "evaluate", "tune"] {
        let run = |input: &str| scratch.run(&format!("{command} -i {input} --half-life 30d"));
        run("stray.csv").fails(1, &["1 of", "dated 2100-01-01", "--where"]);
        run("gap.csv").fails(1, &["a timestamp in every row, and 1 have none"]);
        run("item.csv").fails(1, &["21 have none", "--time-column"]);
    }
    assert!(!scratch.lists("-i stray.csv").is_empty());
}

#[test]
fn settings_that_cannot_fade_are_refused() {
    let scratch = shop();
    for flags in ["-s pearson", "-s loglikelihood", "--scoring average"] {
        let run = scratch.run(&format!("-i all.csv -o - --half-life 30d {flags}"));
        run.fails(2, &["cannot go with --half-life"]);
    }
    scratch.run("-i all.csv -o - --half-life 30").fails(2, &["h, d or w"]);
}
