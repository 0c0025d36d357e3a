//! A budget changes no byte, and what goes to disk is gone afterwards.

use std::io::Write;
use std::process::Stdio;
use std::time::{Duration, Instant};

use crate::common::{Scratch, random_rows};

/// More distinct words than the smallest budget holds.
fn many_words() -> String {
    (0..400_000).map(|n| format!("{:032x}\n", n * 7919 % 400_009_u64)).collect()
}

fn with_temp_folder() -> Scratch {
    let scratch = Scratch::new();
    std::fs::create_dir(scratch.path("spill")).unwrap();
    scratch
}

fn spilled_bytes(stderr: &str) -> u64 {
    let totals = stderr.lines().filter_map(|line| line.trim().strip_prefix("SPILLED_BYTES="));
    totals.map(|total| total.parse::<u64>().unwrap()).sum()
}

#[test]
fn a_small_budget_spills_and_gives_the_same_lists() {
    let scratch = with_temp_folder();
    scratch.write("big.csv", random_rows(120_000, 4000, 20_000));
    let run =
        |flags| scratch.run(&format!("-i big.csv -o - -v --temp-dir spill {flags}")).succeeds();
    let [roomy, tight, packed] =
        ["--memory 4G", "--memory 32M", "--memory 32M --compress-spills"].map(run);
    assert_eq!(roomy.stdout.lines().count(), 4000);
    assert!(roomy.stdout == tight.stdout && roomy.stdout == packed.stdout);
    assert_eq!(spilled_bytes(&roomy.stderr), 0);
    assert!(spilled_bytes(&tight.stderr) > 0 && spilled_bytes(&packed.stderr) > 0);
    tight.says(&["did not fit in memory"]);
    assert!(scratch.list("spill").is_empty());
}

#[test]
fn a_small_budget_gives_the_same_counts_and_compressed_spills_are_smaller() {
    let scratch = Scratch::new();
    scratch.write("words.txt", many_words());
    let run = |flags| {
        let run =
            scratch.run(&format!("wordcount words.txt - --summary s.json {flags}")).succeeds();
        let summary: serde_json::Value = serde_json::from_str(&scratch.read("s.json")).unwrap();
        (run.stdout, summary["counters"]["SPILLED_BYTES"].as_u64().unwrap_or(0))
    };
    let [roomy, tight, packed] =
        ["--memory 4G", "--memory 32M", "--memory 32M -Dmapred.compress.map.output=true"].map(run);
    assert_eq!(roomy.0.lines().count(), 400_000);
    assert!(roomy.0 == tight.0 && roomy.0 == packed.0);
    assert!(roomy.1 == 0 && 0 < packed.1 && packed.1 < tight.1, "{} {}", packed.1, tight.1);
}

#[test]
fn a_budget_that_is_too_small_is_refused_with_one_that_works() {
    let scratch = Scratch::new();
    let wide: String = (0..120_000).map(|item| format!("{},item{item}\n", item / 2)).collect();
    scratch.write("wide.csv", "user,item\n".to_owned() + &wide);
    let hit: String =
        (0..200_000).map(|user| format!("{user},1\n{user},{}\n", 2 + user % 9)).collect();
    scratch.write("hit.csv", hit);
    for (input, budget, what) in [
        ("item.csv", "512", "512 bytes"),
        ("wide.csv", "32M", "120000 items"),
        ("hit.csv", "32M", "has 200000 rows"),
    ] {
        let command = format!("-i {input} -o {input}.out --memory");
        let refusal = scratch.run(&format!("{command} {budget}")).fails(1, &["too small", what]);
        assert!(!scratch.path(&format!("{input}.out")).exists());
        let (_, hint) = refusal.stderr.split_once("--memory ").unwrap();
        scratch.run(&format!("{command} {}", hint.split(' ').next().unwrap())).succeeds();
    }
}

#[test]
fn a_temporary_disk_that_fails_is_named() {
    let scratch = with_temp_folder();
    scratch.write("words.txt", many_words());
    scratch.write("big.csv", random_rows(120_000, 4000, 20_000));
    for job in ["wordcount words.txt -", "-i big.csv -o -"] {
        let line = format!("ulimit -f 64; itemcf {job} --memory 32M --temp-dir spill");
        scratch.shell(&line).fails(1, &["cannot use spill", "--temp-dir"]);
        scratch.run(&format!("{job} --temp-dir absent")).fails(1, &["absent", "--temp-dir"]);
    }
    assert!(scratch.list("spill").is_empty());
}

#[test]
#[cfg(target_os = "linux")]
fn a_run_that_is_killed_leaves_no_spill_behind() {
    let scratch = with_temp_folder();
    let mut command = scratch.command("wordcount - - --memory 32M --temp-dir spill");
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
    // The pipe stays open, so the run cannot end by itself.
    let mut pipe = child.stdin.take().unwrap();
    pipe.write_all(many_words().repeat(2).as_bytes()).unwrap();

    let folder = scratch.path("spill").canonicalize().unwrap();
    let has_spilled = || {
        std::fs::read_dir(format!("/proc/{}/fd", child.id())).unwrap().flatten().any(|file| {
            file.path().read_link().is_ok_and(|target| target.starts_with(&folder))
                && file.path().metadata().is_ok_and(|file| file.len() > 0)
        })
    };
    let deadline = Instant::now() + Duration::from_secs(60);
    while !has_spilled() && Instant::now() < deadline {
        std::thread::sleep(Duration::from_millis(10));
    }
    let spilled = has_spilled();
    child.kill().unwrap();
    child.wait().unwrap();
    assert!(spilled && scratch.list("spill").is_empty());
}
