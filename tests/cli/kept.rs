//! Keeping the stages, printing them and resuming from them.

use crate::common::{Run, SEED, Scratch};

const STAGES: [&str; 8] = [
    "itemIDIndex",
    "userVectors",
    "ratingMatrix",
    "weights",
    "pairwiseSimilarity",
    "similarityMatrix",
    "partialMultiply",
    "aggregate",
];
const MAHOUT: &str = "recommenditembased -i item.csv -s SIMILARITY_COSINE";

/// Runs with the stages kept, and checks that they change no list.
#[track_caller]
fn keeping(scratch: &Scratch, flags: &str) -> Run {
    let run = scratch.run(&format!("-i item.csv -o - --keep-stages kept {flags}")).succeeds();
    assert_eq!(run.stdout, scratch.lists(&format!("-i item.csv {flags}")), "{flags}");
    run
}

/// The stages that the summary shows as run, rather than resumed or passed over.
fn computed(run: &Run) -> Vec<&'static str> {
    let was_run = |stage: &&str| {
        run.stderr.lines().any(|line| line.starts_with(stage) && !line.contains("resumed"))
    };
    STAGES.into_iter().filter(was_run).collect()
}

#[test]
fn the_manual_shows_what_every_stage_prints() {
    let scratch = Scratch::new();
    let (run, manual) =
        (keeping(&scratch, "-s cooccurrence -k 3 -n 2"), include_str!("../../docs/stages.md"));
    assert_eq!(computed(&run), STAGES);
    let print = |stage| scratch.run(&format!("cat kept/{stage}")).succeeds().stdout;
    for stage in STAGES {
        let shown = format!("$ itemcf cat kept/{stage}\n{}```", print(stage));
        assert!(manual.contains(&shown), "{shown}");
    }
    let lists = print("aggregate");
    assert!(lists.lines().filter(|list| !list.ends_with("[]")).eq(run.stdout.lines()));
}

#[test]
fn a_rerun_resumes_after_the_last_finished_stage() {
    let scratch = Scratch::new();
    scratch.write("ids.txt", "4\n70\n71\n72\n73\n74\n");
    scratch.write("pairs.txt", "1,104\n1,105\n2,106\n3,102\n");
    let flags = "--ignore-users ids.txt --exclude-pairs pairs.txt";
    keeping(&scratch, flags);
    let again = keeping(&scratch, &format!("{flags} --threads 1 --memory 64M"));
    assert_eq!(computed(&again), ["aggregate"]);
    assert!(!again.stderr.contains("computed again"), "{}", again.stderr);
    for first_lost in (2..8).rev() {
        for stage in &STAGES[first_lost..] {
            std::fs::remove_file(scratch.path(&format!("kept/{stage}"))).unwrap();
        }
        assert_eq!(computed(&keeping(&scratch, flags)), STAGES[first_lost..]);
    }
}

#[test]
fn a_changed_option_recomputes_from_the_first_stage_that_it_touches() {
    let scratch = Scratch::new();
    scratch.write("users.txt", "1\n");
    scratch.write("items.txt", "104\n");
    scratch.write("pairs.txt", "1,104\n");
    for (flags, first) in [
        ("--boolean", 0),
        ("--ignore-users users.txt", 0),
        ("--min-item-users 2", 2),
        ("--max-user-items 2", 2),
        ("-s cosine", 3),
        ("--user-exponent 0.1", 3),
        ("--shrink 1", 4),
        ("-k 2", 4),
        ("--min-similarity 0.1", 4),
        ("--neighbors-of history", 5),
        ("--scoring average", 6),
        ("-n 1", 6),
        ("--keep-seen", 6),
        ("--only-users users.txt", 6),
        ("--exclude-items items.txt", 6),
        ("--exclude-pairs pairs.txt", 6),
    ] {
        keeping(&scratch, "");
        let run = keeping(&scratch, flags).says(&["computed again", "options"]);
        assert!(computed(&run).ends_with(&STAGES[first..]), "{flags}: {}", run.stderr);
        assert_eq!(computed(&run).contains(&STAGES[0]), first == 0, "{flags}");
    }
    scratch.write("pairs.txt", "1,105\n");
    keeping(&scratch, "--exclude-pairs pairs.txt").says(&["computed again"]);
}

#[test]
fn a_changed_input_recomputes_everything() {
    let scratch = Scratch::new();
    keeping(&scratch, "");
    scratch.write("item.csv", SEED.replacen("5.0", "1.0", 1) + "9,101,1\n");
    assert_eq!(computed(&keeping(&scratch, "").says(&["the input has changed"])), STAGES);
}

#[test]
fn a_damaged_stage_is_never_printed_and_is_made_again() {
    let scratch = Scratch::new();
    keeping(&scratch, "");
    for (number, stage) in STAGES.into_iter().enumerate().take(7) {
        for is_cut in [false, true] {
            let name = format!("kept/{stage}");
            let mut bytes = std::fs::read(scratch.path(&name)).unwrap();
            let place = bytes.len() - 9;
            bytes[place] ^= 0x55;
            bytes.truncate(if is_cut { place } else { bytes.len() });
            scratch.write(&name, bytes);
            scratch.run(&format!("cat {name}")).fails(1, &[stage, "damaged"]);
            // A stage is only read when the one after it has to be made.
            for later in &STAGES[number + 1..] {
                std::fs::remove_file(scratch.path(&format!("kept/{later}"))).unwrap();
            }
            keeping(&scratch, "").says(&[&format!("{stage} is damaged")]);
        }
    }
}

#[test]
fn a_file_that_is_no_stage_is_not_replaced() {
    let scratch = Scratch::new();
    scratch.write("kept/weights", "mine");
    scratch.run("-i item.csv -o - --keep-stages kept").fails(1, &["kept/weights"]);
    assert_eq!(scratch.read("kept/weights"), "mine");
}

#[test]
fn the_stages_of_two_streams_are_never_mixed() {
    let scratch = Scratch::new();
    let mahout = "itemcf recommenditembased -i - -o - -s SIMILARITY_COSINE --tempDir kept";
    scratch.shell(&format!("cat item.csv | {mahout} --endPhase 1")).succeeds();
    scratch
        .shell(&format!("head -4 item.csv | {mahout} --endPhase 0"))
        .succeeds()
        .says(&["stream"]);
    scratch.run("cat kept/similarityMatrix").fails(1, &["another run"]);
    scratch.shell(&format!(": | {mahout} --startPhase 2")).fails(1, &["earlier phase"]);
}

#[test]
fn mahouts_phases_one_at_a_time_give_the_whole_result_without_the_input() {
    let scratch = Scratch::new();
    let whole = scratch.lists(&format!("{MAHOUT} --tempDir tmp"));
    assert_eq!(scratch.list(""), ["item.csv"]);
    let phase = |n| {
        scratch.run(&format!("{MAHOUT} -o result --tempDir tmp --startPhase {n} --endPhase {n}"))
    };
    phase(1).fails(1, &["earlier phase", "--tempDir"]);
    phase(0).succeeds();
    assert_eq!(scratch.list("tmp"), ["_read", "itemIDIndex", "ratingMatrix", "userVectors"]);
    std::fs::remove_file(scratch.path("item.csv")).unwrap();
    phase(3).fails(1, &["similarityMatrix", "earlier phase"]);
    phase(1).succeeds();
    phase(2).succeeds();
    assert_eq!(scratch.list(""), ["tmp"]);
    phase(3).succeeds();
    assert_eq!(scratch.read("result/part-r-00000"), whole);
}

#[test]
fn later_phases_refuse_a_model_of_other_flags() {
    let scratch = Scratch::new();
    scratch.run(&format!("{MAHOUT} -o result --endPhase 1")).succeeds();
    let pairs = "itemsimilarity -i item.csv -s SIMILARITY_COSINE";
    assert_eq!(scratch.lists(&format!("{pairs} --startPhase 2")), scratch.lists(pairs));
    let fewer = format!("{MAHOUT} -n 1");
    assert_eq!(scratch.lists(&format!("{fewer} --startPhase 2")), scratch.lists(&fewer));
    scratch
        .run(&format!("{MAHOUT} -o result --startPhase 2 -m 2"))
        .fails(1, &["options have changed"]);
    scratch
        .run(&format!("{MAHOUT} -o result --startPhase 2 --endPhase 1"))
        .fails(2, &["--endPhase"]);
}
