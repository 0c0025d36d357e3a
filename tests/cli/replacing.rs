//! What an output may replace.

use std::os::unix::fs::{PermissionsExt, symlink};

use crate::common::{SEED, Scratch};

#[test]
fn a_folder_of_our_own_or_an_empty_one_is_replaced_and_keeps_its_permissions() {
    let scratch = Scratch::new();
    std::fs::create_dir(scratch.path("result")).unwrap();
    std::fs::set_permissions(scratch.path("result"), PermissionsExt::from_mode(0o700)).unwrap();
    scratch.run("-i item.csv -o result").succeeds();
    scratch.write("result/.part-r-00000.crc", "stale");
    scratch.run("-i item.csv -o result/ --format csv").succeeds();
    assert_eq!(scratch.list("result"), ["_SUCCESS", "_itemcf.json", "part-r-00000.csv"]);
    assert_eq!(scratch.path("result").metadata().unwrap().permissions().mode() & 0o777, 0o700);
    assert_eq!(scratch.list(""), ["item.csv", "result"]);
}

#[test]
fn a_file_is_replaced_only_with_overwrite() {
    let scratch = Scratch::new();
    for name in ["lists.csv", "plain"] {
        scratch.write(name, "mine");
        scratch.run(&format!("-i item.csv -o {name}")).fails(1, &["--overwrite"]);
        assert_eq!(scratch.read(name), "mine");
        scratch.run(&format!("-i item.csv -o {name} --overwrite")).succeeds();
    }
    assert!(scratch.read("lists.csv").starts_with("user,item,score,rank\n1,"));
    assert!(scratch.read("plain/part-r-00000").starts_with("1\t["));
}

#[test]
fn inputs_and_other_peoples_folders_are_never_replaced_even_through_links() {
    let scratch = Scratch::new();
    scratch.write("in/deep/ratings.csv", SEED);
    scratch.write("hadoop/part-r-00000", "theirs");
    scratch.run("-i item.csv -o ours").succeeds();
    scratch.write("ours/notes.txt", "mine");
    let refused = [
        ("item.csv", "item.csv", "is the input"),
        ("in", "in", "is the input"),
        ("in", "in/deep/ratings.csv", "is the input"),
        ("in/deep/ratings.csv", "in", "holds the input"),
        ("item.csv", "hadoop", "did not write"),
        ("item.csv", "ours", "notes.txt"),
    ];
    for (number, (input, output, why)) in refused.into_iter().enumerate() {
        symlink(output, scratch.path(&format!("link{number}"))).unwrap();
        for output in [output, &format!("link{number}")] {
            scratch.run(&format!("-i {input} -o {output} --overwrite")).fails(1, &[why]);
        }
    }
    assert_eq!([scratch.read("item.csv"), scratch.read("in/deep/ratings.csv")], [SEED; 2]);
    assert_eq!(
        [scratch.read("hadoop/part-r-00000"), scratch.read("ours/notes.txt")],
        ["theirs", "mine"]
    );
}

#[test]
fn a_link_to_a_result_stays_a_link() {
    let scratch = Scratch::new();
    symlink("far/result", scratch.path("latest")).unwrap();
    for _ in 0..2 {
        scratch.run("-i item.csv -o latest").succeeds();
        assert!(
            scratch.path("latest").is_symlink() && scratch.path("far/result/_SUCCESS").exists()
        );
    }
}

#[test]
fn a_shrunken_or_empty_export_leaves_the_last_result() {
    let scratch = Scratch::new();
    scratch.run("-i item.csv -o result").succeeds();
    let good = scratch.read("result/part-r-00000");
    scratch.run("-i item.csv -o result --min-rows 22").fails(1, &["21", "--min-rows 22"]);
    scratch.write("item.csv", "");
    scratch.run("-i item.csv -o result --allow-shrink").fails(1, &["no rows"]);
    scratch.write("item.csv", &SEED[..100]);
    scratch.run("-i ./item.csv -o result").fails(1, &["10 rows", "21", "--allow-shrink"]);
    scratch.write("item.csv", SEED[..100].to_owned() + &",101,1\n".repeat(11));
    scratch.run("-i result/../item.csv -o result --skip-anonymous").fails(1, &["10 rows"]);
    scratch.write("item.csv", &SEED[..100]);
    assert_eq!(scratch.read("result/part-r-00000"), good);
    scratch.run("-i item.csv -o result --allow-shrink").succeeds();
    assert_ne!(scratch.read("result/part-r-00000"), good);
}
