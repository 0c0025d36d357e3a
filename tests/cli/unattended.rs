//! Yesterday's result stays whole until today's replaces it, and no run needs a clean-up.

use std::io::Write;
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use crate::common::{SEED, Scratch, random_rows};

const RESULT: [&str; 4] = ["_SUCCESS", "_itemcf.json", "part-r-00000", "part-r-00001"];

fn parts(scratch: &Scratch) -> String {
    assert_eq!(scratch.list("out/result"), RESULT);
    scratch.read("out/result/part-r-00000") + &scratch.read("out/result/part-r-00001")
}

fn yesterday(scratch: &Scratch) -> String {
    scratch.run("-i item.csv -o out/result --parts 2").succeeds();
    assert_eq!(scratch.list("out"), ["result"]);
    parts(scratch)
}

/// A run that has claimed its output, and waits for its input.
fn waiting_run(scratch: &Scratch) -> Child {
    let mut command = scratch.command("-i - -o out/result --parts 2 -q");
    let child = command.stdin(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let deadline = Instant::now() + Duration::from_secs(60);
    while !scratch.path("out/.result.itemcf-new").exists() && Instant::now() < deadline {
        std::thread::sleep(Duration::from_millis(2));
    }
    child
}

#[test]
fn a_run_that_is_killed_at_any_moment_leaves_one_whole_result() {
    let scratch = Scratch::new();
    scratch.write("big.csv", random_rows(40_000, 4000, 400));
    let start = Instant::now();
    let today = scratch.lists("-i big.csv");
    let whole_run = start.elapsed();
    for step in 0..30 {
        let old = yesterday(&scratch);
        let mut child = scratch
            .command("-i big.csv -o out/result --parts 2 -q")
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        std::thread::sleep(whole_run * step / 24);
        let is_gentle = step % 2 == 1;
        scratch.shell(&format!("kill -{} {}", if is_gentle { "INT" } else { "KILL" }, child.id()));
        let (status, found) = (child.wait().unwrap(), parts(&scratch));
        match status.code() {
            Some(0) => assert!(found == today),
            Some(code) => assert!(code == 130 && found == old && scratch.list("out") == ["result"]),
            None => assert!(found == old || found == today),
        }
    }
    yesterday(&scratch);
}

#[test]
fn a_second_run_leaves_at_once_and_the_first_goes_on() {
    let scratch = Scratch::new();
    let mut first = waiting_run(&scratch);
    scratch.run("-i item.csv -o ./out/result/").fails(75, &["another run"]);
    first.stdin.take().unwrap().write_all(SEED.as_bytes()).unwrap();
    assert!(first.wait().unwrap().success());
    assert_eq!(parts(&scratch), scratch.lists("-i item.csv"));
}

#[test]
fn ctrl_c_ends_a_run_that_waits_on_a_pipe() {
    let scratch = Scratch::new();
    let old = yesterday(&scratch);
    let mut run = waiting_run(&scratch);
    let _still_open = run.stdin.take();
    scratch.shell(&format!("kill -INT {}", run.id()));
    assert_eq!((run.wait().unwrap().code(), parts(&scratch)), (Some(130), old));
    yesterday(&scratch);
}

#[test]
fn a_death_between_two_renames_is_undone_by_the_next_run() {
    let scratch = Scratch::new();
    let old = yesterday(&scratch);
    std::fs::rename(scratch.path("out/result"), scratch.path("out/.result.itemcf-old")).unwrap();
    scratch.write("out/.result.itemcf-new/part-r-00000", "half");
    scratch.run("-i item.csv -o out/result --min-rows 99").fails(1, &["--min-rows"]);
    assert_eq!((parts(&scratch), scratch.list("out")), (old, vec!["result".to_owned()]));
}

#[test]
fn a_write_that_fails_at_any_point_leaves_the_last_result() {
    let scratch = Scratch::new();
    scratch.write("big.csv", random_rows(5000, 500, 100));
    let old = yesterday(&scratch);
    // In KiB: before the first byte, in the manifest after two small parts, and in a large part.
    for (limit, job) in
        [(0, "item.csv"), (1, "item.csv"), (8, "big.csv"), (8, "big.csv --format parquet")]
    {
        let line = format!("ulimit -f {limit}; itemcf -o out/result --parts 2 -i {job}");
        scratch.shell(&line).fails(1, &["out/result", "cannot write"]);
        assert_eq!(
            (parts(&scratch), scratch.list("out")),
            (old.clone(), vec!["result".to_owned()])
        );
    }
    scratch.shell("itemcf -i item.csv -o - > /dev/full").fails(1, &["No space left"]);
}

#[test]
fn a_closed_pipe_is_a_quiet_end() {
    let scratch = Scratch::new();
    scratch.write("big.csv", random_rows(40_000, 4000, 400));
    let run = scratch.shell("set -o pipefail; itemcf -i big.csv -o - -q | head -1").succeeds();
    assert_eq!((run.stdout.lines().count(), run.stderr.as_str()), (1, ""));
}

#[test]
fn outputs_inside_the_input_folder_are_never_read_as_input() {
    let scratch = Scratch::new();
    scratch.write("in/item.csv", SEED);
    std::fs::create_dir(scratch.path("in/result")).unwrap();
    for input in ["in", "in", "in/*"] {
        for output in ["in/result --summary in/summary.json", "in/lists.csv --overwrite"] {
            scratch.run(&format!("-i {input} -o {output}")).succeeds().says(&["Read 21 rows"]);
        }
    }
    scratch.write("in/lists.csv", "9,101,1\n");
    scratch.run("-i in -o in/lists.csv --overwrite").fails(1, &["is the input"]);
    scratch.shell("itemcf -i - -o item.csv --overwrite < item.csv").fails(1, &["is the input"]);
    scratch.run("-i in -o in/result --summary in/result/summary.json").fails(1, &["overlaps"]);
    scratch.run("-i in -o in/result --summary item.csv").fails(1, &["--overwrite"]);
}
