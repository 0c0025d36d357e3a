//! `evaluate --report`.

use std::collections::BTreeSet;

use crate::common::Scratch;
use crate::evaluate::{evaluate, shop};
use crate::purchases::{ORDERS, purchases};

const ELEMENTS: &str = "!-- !doctype b bdi circle code dd div dl dt figcaption figure footer g h1 h2 h3 \
    html i li line main meta ol p polygon polyline rect section small span style svg table td text \
    th title tr ul";

fn page(scratch: &Scratch, flags: &str) -> String {
    scratch.run(&format!("evaluate {flags} --report r.html")).succeeds();
    let page = scratch.read("r.html");
    let names = page.split('<').skip(1).map(|tag| tag.split([' ', '>']).next().unwrap());
    let known = BTreeSet::from_iter(ELEMENTS.split(' '));
    for name in names.map(|name| name.trim_start_matches('/')) {
        assert!(known.contains(name), "the page has a <{name}>");
    }
    for unwanted in ["href=", "src=", "url(", "@import", "//", "NaN", "inf%"] {
        assert!(!page.contains(unwanted), "the page has {unwanted}");
    }
    page
}

#[test]
fn the_page_has_the_figures_and_the_best_models_lists() {
    let (scratch, flags) = (shop(), "-i all.csv -s cityblock,balanced,pearson");
    let (page, found) = (page(&scratch, flags), evaluate(&scratch, flags));
    let results = found["results"].as_array().unwrap();
    for row in results.iter().chain([&found["popularity"]]) {
        for metric in ["ndcg", "recall", "precision", "map", "mrr", "hit_rate"] {
            let mean = row["metrics"][metric]["mean"].as_f64().unwrap();
            assert!(page.contains(&format!("<td>{mean:.4}<")), "{metric} of {}", row["name"]);
        }
    }
    let ndcg = |row: &&serde_json::Value| row["metrics"]["ndcg"]["mean"].as_f64().unwrap();
    let best = results.iter().max_by(|a, b| ndcg(a).total_cmp(&ndcg(b))).unwrap();
    assert!(page.contains(&format!("From {},", best["name"].as_str().unwrap())));
    assert_eq!([page.matches("<figure").count(), page.matches("<ol>").count()], [5, 6]);
    assert!(page.contains("<li class=\"hit\">") && page.contains("%</span>"));
}

#[test]
fn ids_and_file_names_stay_text_and_no_user_is_named() {
    let scratch = Scratch::new();
    let item = |item| format!("</bdi><script>\"'&lt;\u{202e}\u{7}{item}");
    for (name, is_test) in [("train.jsonl", false), ("test.jsonl", true)] {
        let rows = purchases(80).into_iter().filter(|row| (row.order == ORDERS - 1) == is_test);
        let rows = rows.map(|row| {
            let user = format!("secret{}", row.user);
            serde_json::json!({"user": user, "item": item(row.item)}).to_string() + "\n"
        });
        scratch.write(name, String::from_iter(rows));
    }
    let name = "\"><img&'.jsonl";
    scratch.write(name, serde_json::json!({"user": "secret1", "items": [item(0)]}).to_string());
    let page = page(&scratch, &format!("-i train.jsonl --test test.jsonl --lists {name}"));
    assert!(!page.contains("secret") && !page.contains(['\u{202e}', '\u{7}']));
    assert!(page.contains(r"&#60;/bdi&#62;&#60;script&#62;&#34;&#39;&#38;lt;\u{202e}\u{7}"));
    assert!(page.contains("<li>&#34;&#62;&#60;img&#38;&#39;.jsonl is no better"));
}

#[test]
fn one_user_and_empty_or_filled_lists_make_a_page_too() {
    let scratch = Scratch::new();
    scratch.write("test.csv", "1,104,5\n");
    let flags = "-i item.csv --test test.csv --min-similarity 99";
    assert!(page(&scratch, flags).contains("This user got no list."));
    let filled = page(&scratch, &format!("{flags} --fill popular"));
    assert!(
        filled.contains("<small>popular</small>") && filled.contains("1 of 1 liked item found")
    );
}

#[test]
fn a_report_replaces_only_a_report() {
    let scratch = Scratch::new();
    scratch.write("r.html", "<!doctype html>\nmine");
    scratch.run("evaluate -i item.csv --report r.html").fails(1, &["--overwrite"]);
    assert!(page(&scratch, "-i item.csv --overwrite") == page(&scratch, "-i item.csv"));
    let run = scratch.run("evaluate -i item.csv --report item.csv --overwrite");
    assert!(run.status != Some(0) && scratch.read("item.csv") == crate::common::SEED);
}
