//! `tune`, and EASE's need for memory.

use serde_json::Value;

use crate::common::Scratch;
use crate::evaluate::{evaluate, shop};
use crate::purchases::{ORDERS, csv_of, purchases};

fn tune(scratch: &Scratch, flags: &str) -> Value {
    let run = scratch.run(&format!("tune {flags} -o best.toml --overwrite --summary -"));
    serde_json::from_str(&run.succeeds().stdout).unwrap()
}

fn trials(tuning: &Value) -> Vec<(&Value, &Value)> {
    let trials = tuning["trials"].as_array().unwrap();
    trials.iter().map(|trial| (&trial["choice"], &trial["ndcg"])).collect()
}

#[test]
fn a_number_of_trials_gives_the_same_file_every_time() {
    let scratch = shop();
    let first = tune(&scratch, "-i all.csv --trials 12 --threads 1");
    let file = scratch.read("best.toml");
    let second = tune(&scratch, "-i all.csv --trials 12 --threads 3");
    assert_eq!((trials(&first).len(), trials(&first)), (12, trials(&second)));
    assert_eq!(file, scratch.read("best.toml"));
    assert_eq!(file, scratch.run("tune -i all.csv --trials 12").succeeds().stdout);
}

#[test]
fn the_search_never_sees_the_rows_that_judge_it() {
    let (scratch, mut rows) = (shop(), purchases(200));
    let newest = rows.iter_mut().filter(|row| row.order == ORDERS - 1);
    newest.for_each(|row| row.item = (row.item + 15) % 60);
    scratch.write("other.csv", csv_of(&rows));
    let [one, other] = ["all", "other"]
        .map(|name| tune(&scratch, &format!("-i {name}.csv --split last --trials 8")));
    assert_eq!(trials(&one), trials(&other));
    assert_ne!(one["tuned"], other["tuned"]);
}

#[test]
fn the_file_works_with_every_command() {
    let scratch = shop();
    let reading = "--half-life 60d --where 3>1 --min-item-users 2 --seed 4";
    for measure in ["balanced", "rp3beta", "bm25", "ease"] {
        let tuning = tune(&scratch, &format!("-i all.csv -s {measure} --trials 6 {reading}"));
        let flag = |(name, value): (&String, &Value)| format!("--{name} {value} ").replace('"', "");
        let flags = String::from_iter(tuning["chosen"].as_object().unwrap().iter().map(flag));
        let expected = scratch.lists(&format!("-i all.csv {flags} {reading}"));
        assert!(expected == scratch.lists("-i all.csv --config best.toml"), "{measure}");

        scratch.run("train -i all.csv --config best.toml -o m").succeeds();
        assert!(expected == scratch.lists("recommend --model m"), "{measure}");
        let neighbors = scratch.lists("similar -i all.csv --config best.toml -n 5");
        assert!(neighbors == scratch.lists("similar --model m -n 5"), "{measure}");

        let chosen = if tuning["chosen"] == tuning["winner"] { "tuned" } else { "default" };
        let found = evaluate(&scratch, "-i all.csv --config best.toml --test-size 0.1");
        assert_eq!(found["results"][0]["metrics"], tuning[chosen], "{measure}");
    }
}

#[test]
fn a_given_setting_is_held_and_no_time_still_allows_a_trial() {
    let scratch = shop();
    let tuning = tune(&scratch, "-i all.csv -s rp3beta --alpha 0.6 -k 7");
    let held = |(choice, _): &(&Value, _)| choice["alpha"] == 0.6 && choice["neighbors"] == 7;
    assert!(trials(&tuning).len() > 4 && trials(&tuning).iter().all(held));
    assert_eq!(trials(&tune(&scratch, "-i all.csv --time 0s")).len(), 1);
}

#[test]
fn ease_refuses_too_many_items_and_both_of_its_hints_work() {
    let scratch = Scratch::new();
    // A head of 40 items, and a tail that has one user each. Few enough to solve unoptimised.
    let row = |n: u32| format!("{0},{1}\n{0},{2}\n", n % 97, n % 40, 100 + n);
    scratch.write("wide.csv", String::from_iter((0..900).map(row)));
    let flags = "-i wide.csv -s ease --threads 2 -o -";
    let refusal = scratch.run(&format!("{flags} --memory 32M")).fails(1, &["for 940 items"]).stderr;
    let hinted = |flag: &str| {
        let value = refusal.split_once(flag).unwrap().1.split([' ', ',']).next().unwrap();
        format!("{flag}{value}")
    };
    let need = refusal.split_once(", and").unwrap().0;
    let roomy = scratch.run(&format!("{flags} {}", hinted("--memory "))).succeeds().says(&[need]);
    let fewer = scratch.run(&format!("{flags} --memory 32M {}", hinted("--min-item-users ")));
    let fewer = fewer.succeeds().says(&["for 40 items"]);
    assert!(!roomy.stdout.is_empty() && !fewer.stdout.is_empty());

    let tuning = tune(&scratch, "-i wide.csv --memory 32M --threads 2 --trials 5 --test-size 0.01");
    assert!(tuning["findings"].to_string().contains("ease was left out"), "{}", tuning["findings"]);
}
