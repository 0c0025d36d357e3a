//! What Mahout's golden cases do not cover.

use crate::common::{SEED, Scratch, random_rows};
use crate::job::TUTORIAL;

#[test]
fn the_tutorial_command_works_as_typed_and_twice() {
    let scratch = Scratch::new();
    scratch.write("in/item.csv", SEED);
    for _ in 0..2 {
        scratch.run("recommenditembased --input in --output in/result --booleanData true --tempDir tmp --similarityClassname \
            org.apache.mahout.math.hadoop.similarity.cooccurrence.measures.EuclideanDistanceSimilarity").succeeds();
        assert_eq!(scratch.read("in/result/part-r-00000"), TUTORIAL);
    }
    assert_eq!(scratch.list(""), ["in", "item.csv"]);
}

#[test]
fn properties_stand_in_for_flags_and_the_matrix_can_be_written_too() {
    let scratch = Scratch::new();
    let generic = "-Dmapred.input.dir=item.csv -D mapred.output.dir=lists.csv -Dmapred.reduce.tasks=2 -Dmapred.job.queue.name=etl -libjars a.jar";
    let run = scratch
        .run(&format!("recommenditembased {generic} -s SIMILARITY_COSINE -tr -0.5 -opfsm pairs"))
        .succeeds();
    run.says(&["ignored: mapred.job.queue.name, libjars"]);
    assert_eq!(
        scratch.list("lists.csv"),
        ["_SUCCESS", "_itemcf.json", "part-r-00000", "part-r-00001"]
    );
    let pairs = scratch.read("pairs/part-r-00000") + &scratch.read("pairs/part-r-00001");
    assert_eq!(pairs, scratch.lists("itemsimilarity -i item.csv -s SIMILARITY_COSINE"));
}

#[test]
fn sampling_repeats_and_has_the_expected_size() {
    let scratch = Scratch::new();
    scratch.write(
        "full.csv",
        (0..2000).map(|n| format!("{},{}\n", n / 10, n % 10)).collect::<String>(),
    );
    let run = |flags: &str| {
        scratch
            .run(&format!("itemsimilarity -i full.csv -o - -s SIMILARITY_COOCCURRENCE -v {flags}"))
            .succeeds()
    };
    let sampled = run("-mppu 50");
    assert_eq!(sampled.stdout, run("--maxPrefs 50 --threads 1").stdout);
    assert_ne!(sampled.stdout, run("-mppu 50 --randomSeed -7").stdout);
    let used: u32 = sampled
        .stderr
        .split_once("USED_OBSERVATIONS=")
        .unwrap()
        .1
        .lines()
        .next()
        .unwrap()
        .parse()
        .unwrap();
    assert!((440..560).contains(&used), "{used} of 2000 were kept, with a chance of 1 in 4");
    // Mahout 0.8's flag leaves each user exactly that many, and does not sample items.
    run("--maxPrefsPerUser 4").says(&["COOCCURRENCES=2000\n"]);
}

#[test]
fn ids_that_mahout_merges_or_breaks_stay_whole() {
    let scratch = Scratch::new();
    let ids =
        ["-9223372036854775808", "-103", "102", "4294967295", "4294967396", "9223372036854775807"];
    scratch.write(
        "wide.csv",
        "1,101\n4294967296,101\n".to_owned() + &ids.map(|id| format!("4294967296,{id}\n")).concat(),
    );
    let lists = scratch.lists("recommenditembased -i wide.csv -s SIMILARITY_COOCCURRENCE -b true");
    assert_eq!(lists, format!("1\t[{}]\n", ids.map(|id| format!("{id}:1.0")).join(",")));
}

#[test]
fn failure_never_looks_like_success() {
    let scratch = Scratch::new();
    let job = "recommenditembased -o result -s SIMILARITY_COSINE -i";
    for flags in ["item.csv -m 0", "item.csv --nonsense", "item.csv --usersFile a -uif b"] {
        scratch.run(&format!("{job} {flags}")).fails(2, &[]);
    }
    scratch.write("bad.csv", random_rows(5, 9, 9) + "1,2,NaN\n");
    scratch.run(&format!("{job} bad.csv")).fails(1, &["bad.csv, line 6", "NaN"]);
    assert!(!scratch.path("result").exists());
}
