//! `train`, `recommend` and `similar --model`, and filling and explaining lists.

use serde_json::Value;

use crate::common::{SEED, Scratch, random_rows};

fn trained(flags: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.run(&format!("train -i item.csv -o m {flags}")).succeeds();
    scratch
}

#[test]
fn a_model_gives_the_main_jobs_bytes() {
    let scratch = Scratch::new();
    scratch.write("many.csv", random_rows(30_000, 3000, 900));
    scratch
        .write("stock", (0..900).step_by(40).map(|item| format!("{item}\n")).collect::<String>());
    for model in ["", "-s cosine -k 20 --scoring average", "--neutral-rating 3 --duplicates sum"] {
        scratch.run(&format!("train -i many.csv -o m {model}")).succeeds();
        for lists in ["-n 5", "--only-items stock --fill popular --explain --format jsonl"] {
            let expected = scratch.lists(&format!("-i many.csv {model} {lists}"));
            assert!(expected.lines().count() > 2000);
            for histories in ["", "-i many.csv"] {
                assert!(
                    expected == scratch.lists(&format!("recommend --model m {histories} {lists}")),
                    "{model} {lists} {histories}"
                );
            }
        }
    }
    scratch.run("train -i many.csv -o m").succeeds();
    assert!(scratch.lists("similar --model m -n 7") == scratch.lists("similar -i many.csv -n 7"));
}

#[test]
fn one_answer_is_printed_and_nothing_else() {
    let scratch = trained("-s cooccurrence --boolean");
    let printed = |flags: &str| scratch.run(&format!("{flags} --model m")).succeeds();
    let run = printed("recommend --user 1 -n 2");
    assert_eq!((&*run.stdout, &*run.stderr), ("1\t[104:9.0,106:5.0]\n", ""));
    assert_eq!(printed("recommend --user 1 --history 104 -n 1").stdout, "1\t[106:7.0]\n");
    let run = printed("recommend --history 107,\"a,b\" -n 1").says(&["skipped \"a,b\""]);
    assert_eq!(run.stdout, "history\t[101:1.0]\n");
    assert_eq!(printed("similar --item 102 -n 1").stdout, "102\t101\t3.0\n");

    scratch.run("recommend --model m --user 9").fails(1, &["unknown user \"9\""]);
    scratch.run("similar --model m --item 9").fails(1, &["unknown item \"9\""]);
    assert_eq!(printed("recommend --user 9 --fill popular -n 2").stdout, "9\t[101:0.0,103:0.0]\n");
}

#[test]
fn filled_items_come_last_are_labelled_and_obey_the_filters() {
    let scratch = Scratch::new();
    scratch.write("more.csv", format!("{SEED}6,108,1\n"));
    scratch.write("gone", "103\n");
    scratch.write("pairs", "6,104\n");
    let lists = scratch.lists(
        "-i more.csv -n 3 --fill popular --exclude-items gone --exclude-pairs pairs --format csv",
    );
    assert!(lists.starts_with("user,item,score,rank,source\n1,104,"));
    assert!(
        lists.ends_with("6,101,0.0,1,popular\n6,102,0.0,2,popular\n6,105,0.0,3,popular\n"),
        "{lists}"
    );
    let of_five: Vec<_> = lists.lines().filter(|line| line.starts_with("5,")).collect();
    assert!(of_five[0].ends_with(",1,similar") && of_five[1..] == ["5,108,0.0,2,popular"]);
}

#[test]
fn reasons_are_the_largest_terms_with_their_shares() {
    let scratch = Scratch::new();
    // User 1 rated 101, 102 and 103 with 5, 3 and 2.5; they meet 104 four, two and three times.
    let flags = "-i item.csv -s cooccurrence -n 1 --explain";
    let csv = scratch.lists(&format!("{flags} --format csv"));
    assert!(
        csv.starts_with(
            "user,item,score,rank,because\n1,104,33.5,1,\"[101:0.597,103:0.2239,102:0.1791]\"\n"
        ),
        "{csv}"
    );
    let jsonl = scratch.lists(&format!("{flags} --format jsonl"));
    let first: Value = serde_json::from_str(jsonl.lines().next().unwrap()).unwrap();
    assert_eq!(
        first["items"][0]["because"][1],
        serde_json::json!({"item": "103", "share": 0.2239})
    );

    scratch.run(&format!("{flags} --fill popular -o lists.parquet")).succeeds();
    let table = scratch.run("cat lists.parquet").succeeds().stdout;
    assert!(table.contains("1\t104\t33.5\t1\tsimilar\t[{item: 101, share: 0.597}, "), "{table}");
    scratch.run(&format!("{flags} -o result")).fails(2, &["--explain", "--format"]);
}

#[test]
fn other_histories_are_read_like_the_models_and_unknown_items_are_counted() {
    let scratch = trained("-s cooccurrence --neutral-rating 3");
    scratch.write("new.csv", "ann,107,5\nann,nothing,5\nbo,107,2\n");
    let run = scratch
        .run("recommend --model m -i new.csv -n 1")
        .succeeds()
        .says(&["1 ratings of 1 items"]);
    assert_eq!(run.stdout, "ann\t[101:2.0]\n");
    scratch.write("other.csv", "ann,a,5\n");
    scratch.run("recommend --model m -i other.csv").fails(1, &["none of the items"]);
}

#[test]
fn the_file_holds_no_path_or_condition_and_without_histories_no_user() {
    let scratch = Scratch::new();
    scratch.write(
        "private/export.csv",
        "user,item,mail\nalice,a,x\nalice,b,x\ncarol,a,boss@example.org\n",
    );
    let holds = |text: &str| {
        std::fs::read(scratch.path("m"))
            .unwrap()
            .windows(text.len())
            .any(|bytes| bytes == text.as_bytes())
    };
    let train = "train -i private/export.csv --boolean --where mail!=boss@example.org -o m";
    scratch.run(train).succeeds();
    assert!(holds("alice") && !holds("private") && !holds("export") && !holds("boss"));
    scratch.run(&format!("{train} --no-histories")).succeeds();
    assert!(!holds("alice"));
    scratch.run("recommend --model m").fails(1, &["without histories"]);
    assert!(scratch.lists("recommend --model m --history a").starts_with("history\t[b:"));
}

#[test]
fn a_model_is_replaced_by_the_rules_for_results() {
    let scratch = trained("");
    let before = std::fs::read(scratch.path("m")).unwrap();
    scratch.write("item.csv", "1,101,5\n1,102,3\n");
    scratch.run("train -i item.csv -o m").fails(1, &["under half", "--allow-shrink"]);
    assert!(std::fs::read(scratch.path("m")).unwrap() == before);
    scratch.run("train -i item.csv -o m --allow-shrink").succeeds();

    scratch.write("notes", "mine");
    scratch.run("train -i item.csv -o notes").fails(1, &["--overwrite"]);
    scratch.run("recommend --model m -o m --overwrite").fails(1, &["never replaced"]);
    scratch.run("recommend --model notes").fails(1, &["notes: this is not an itemcf model"]);
}

#[test]
fn options_that_would_do_nothing_are_refused() {
    let scratch = trained("");
    scratch.run("similar --model m -s cosine").fails(2, &["--similarity", "trained"]);
    scratch.run("recommend --model m --boolean").fails(2, &["--boolean needs --input"]);
    scratch.run("recommend --model m --user 1 --only-users item.csv").fails(2, &["--only-users"]);
    scratch.run("train -i item.csv -o m -n 5").fails(2, &["-n"]);
}

#[test]
fn a_regressions_negative_weights_are_no_neighbours() {
    let scratch = trained("-s ease");
    for command in
        ["similar --model m", "similar --model m --item 102", "similar -i item.csv -s ease"]
    {
        let lists = scratch.lists(command);
        assert!(lists.contains("102\t101\t") && !lists.contains("102\t107\t"), "{lists}");
    }
    assert!(
        scratch.lists("similar -i item.csv -s ease --min-similarity -1").contains("102\t107\t-")
    );
}
