//! Runs the examples. `cargo test` builds them, unless it is told to build only some tests.

use std::fs;
use std::path::Path;
use std::process::Command;

/// Runs an example on these files. Gives what it printed, and the text of each part.
fn run(example: &str, inputs: &[(&str, &str)]) -> (String, Vec<String>) {
    let (folder, test) = (tempfile::tempdir().unwrap(), std::env::current_exe().unwrap());
    let program = test.ancestors().nth(2).unwrap().join("examples").join(example);
    let mut command = Command::new(program);
    for (name, text) in inputs {
        fs::write(folder.path().join(name), text).unwrap();
        command.arg(name);
    }
    let output = command.arg("out").current_dir(&folder).output();
    let output = output.expect("the examples are built by `cargo build --examples`");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    (String::from_utf8(output.stdout).unwrap(), parts(&folder.path().join("out")))
}

fn parts(folder: &Path) -> Vec<String> {
    (0..).map_while(|n| fs::read_to_string(folder.join(format!("part-r-{n:05}"))).ok()).collect()
}

#[test]
fn word_count() {
    let (_, parts) = run("word_count", &[("a", "I LOVE GG\nI LIKE YY\n"), ("b", "I LOVE UU")]);
    assert_eq!(parts, ["GG\t1\nI\t3\nLIKE\t1\nLOVE\t2\nUU\t1\nYY\t1\n"]);
}

#[test]
fn top_n() {
    let ratings = "1,a,2\n2,a,1\n1,b,10\nnonsense\n1,c,9.5\n3,a,4\n3,b,4.0\n3,c,4\n1,d,-1\n";
    let (printed, parts) = run("top_n", &[("ratings", ratings)]);
    assert_eq!(parts, ["1\tb\t10\n1\tc\t9.5\n3\ta\t4\n3\tb\t4\n", "2\ta\t1\n"]);
    assert_eq!(printed, "1 malformed lines\n");
}

#[test]
fn join() {
    let (names, ratings) = ("1,Tea, green\n10,Rice\n7,Unrated\n", "u,10,5\nu,1,3\nv,2,1\nv,1,4\n");
    let (printed, parts) = run("join", &[("names", names), ("ratings", ratings)]);
    assert_eq!(parts, ["Tea, green\tu\t3\nTea, green\tv\t4\nRice\tu\t5\n"]);
    assert_eq!(printed, "1 ratings without a name\n");
}
