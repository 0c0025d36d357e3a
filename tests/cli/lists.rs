//! Filters, and settings from a file.

use crate::common::Scratch;

const JOB: &str = "-i item.csv -s euclidean --boolean -n 1";

#[test]
fn filters_apply_before_the_cut_and_change_no_score() {
    let scratch = Scratch::new();
    for (name, lines) in [
        ("user", "1\n"),
        ("items", "item_id\n105\n107\n999\n"),
        ("pairs", "1,104\n1,106\n"),
        ("swapped", "item,user\n107,1\n"),
        ("empty", ""),
    ] {
        scratch.write(name, lines);
    }
    for (flags, list) in [
        ("--exclude-items empty", "104:1.280239"),
        ("--only-items items", "105:1.0653841"),
        ("--exclude-pairs pairs", "105:1.0653841"),
        ("--exclude-pairs pairs --exclude-items items --keep-seen", "103:1.0"),
        ("--only-pairs swapped", "107:0.33333334"),
    ] {
        assert_eq!(
            scratch.lists(&format!("{JOB} --only-users user {flags}")),
            format!("1\t[{list}]\n"),
            "{flags}"
        );
    }
    let run = scratch.run(&format!("{JOB} -o - --only-items items")).succeeds();
    run.says(&["--only-items: 2 of 4 matched", "empty list: 1", "1 lost candidates to a filter"]);
    scratch
        .run(&format!("{JOB} -o - --only-items user"))
        .fails(1, &["--only-items matches nothing"]);
    scratch.run(&format!("{JOB} -o - --exclude-items pairs")).fails(1, &["pairs", "2 columns"]);
    scratch
        .run(&format!("{JOB} -o user --only-users user --overwrite"))
        .fails(1, &["is the input"]);
}

#[test]
fn the_summary_says_why_lists_are_short_and_which_ids_differ_in_case() {
    let scratch = Scratch::new();
    scratch.write("few.csv", "1,mug\n2,mug\n2,MUG\n3,alone\n");
    scratch.run("-i few.csv -o -").succeeds().says(&[
        "empty list: 2. With fewer than 10 items: 1",
        "1 have no item that has a neighbour; 2 have too few",
        "2 item ids differ only in letter case, such as \"MUG\" and \"mug\"",
    ]);
}

#[test]
fn flags_win_over_a_config_file_and_unknown_keys_are_errors() {
    let scratch = Scratch::new();
    scratch.write("job.toml", "input = ['item.csv']\ntop = 2\nshrink = 5.5\nmin_user_items = 4\nwhere = ['3>2']\nverbose = true\n");
    let rest = "-i item.csv --min-user-items 4 --where 3>2";
    assert_eq!(
        scratch.lists("--config job.toml"),
        scratch.lists(&format!("{rest} -n 2 --shrink 5.5"))
    );
    assert_eq!(
        scratch.lists("--config job.toml -n 1 -q -s cosine"),
        scratch.lists(&format!("{rest} -n 1 -s cosine"))
    );
    for (setting, term) in [
        ("neighbours = 5", "\"neighbours\""),
        ("top = 0", "--top"),
        ("boolean = 'yes'", "boolean"),
        ("top =", "line 1"),
    ] {
        scratch.write("job.toml", setting);
        scratch.run("-i item.csv -o - --config job.toml").fails(2, &["job.toml", term]);
    }
}
