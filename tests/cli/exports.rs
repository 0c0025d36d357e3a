//! What data lakes and Hadoop's tools leave in a folder, and how they spell ids and times.

use crate::common::{SEED, Scratch};

#[test]
fn unfinished_and_hidden_files_are_not_read() {
    let scratch = Scratch::new();
    scratch.write("in/day=1/a.csv", SEED);
    scratch.write("in/day=1/b.csv._COPYING_", "1,1,5\n2,1,5\n");
    scratch.write("in/_temporary/0/c.csv", "1,2,5\n2,2,5\n");
    for input in ["in", "in/**/*.csv", "in/*/*"] {
        assert_eq!(scratch.lists(&format!("-i {input}")), scratch.lists("-i item.csv"), "{input}");
    }
    scratch.write("in_old/new/a.csv", SEED);
    scratch.write("in_old/_old/b.csv", "1,2,5\n2,2,5\n");
    assert_eq!(scratch.lists("-i in_old/*/*"), scratch.lists("-i item.csv"));
    scratch.run("-i in/_temporary/*/c.csv -o -").succeeds().says(&["Read 2 rows"]);
}

#[test]
fn a_table_with_a_log_is_refused() {
    let scratch = Scratch::new();
    scratch.write("table/day=1/a.csv", SEED);
    scratch.write("table/_delta_log/0.json", "{}");
    for input in ["table", "table/day=1", "table/*/*.csv"] {
        scratch.run(&format!("-i {input} -o -")).fails(1, &["Delta table", "export it"]);
    }
}

#[test]
fn a_key_before_each_row_is_not_taken_for_part_of_the_user() {
    let scratch = Scratch::new();
    let keyed = SEED.lines().zip(0..).map(|(line, key)| format!("{key}\t{line}\n"));
    scratch.write("keyed.txt", String::from_iter(keyed));
    scratch.run("-i keyed.txt -o -").fails(1, &["holds a tab", "cut -f 2-"]);
    let mended = scratch.shell("itemcf cat keyed.txt | cut -f 2- | itemcf -i - -o -").succeeds();
    assert_eq!(mended.stdout, scratch.lists("-i item.csv"));
}

#[test]
fn dates_without_hyphens_are_dates() {
    let scratch = Scratch::new();
    let rows = "user,item,date\nann,a,2023-01-01\nbo,a,2024-01-01\nbo,b,2024-01-01\n";
    scratch.write("iso.csv", rows);
    scratch.write("compact.csv", rows.replace('-', ""));
    for flags in ["--half-life 100d", "--where date>2023-06-01"] {
        let lists = |file| scratch.lists(&format!("-i {file}.csv {flags}"));
        assert_eq!(lists("compact"), lists("iso"));
        assert_ne!(lists("compact"), scratch.lists("-i iso.csv"));
    }
}

#[test]
fn an_export_that_gives_no_list_replaces_no_result() {
    let scratch = Scratch::new();
    scratch.run("-i item.csv -o result").succeeds();
    let before = scratch.read("result/part-r-00000");
    scratch.write("item.csv", String::from_iter((0..21).map(|user| format!("{user},101,5\n"))));
    scratch.run("-i item.csv -o result").fails(1, &["no list", "--allow-shrink"]);
    assert_eq!(scratch.read("result/part-r-00000"), before);
    scratch.run("-i item.csv -o result --allow-shrink").succeeds();
}
