//! New models and lists at the same path.

use std::fs;
use std::thread;

use serde_json::json;

use crate::common::Scratch;
use crate::server::{Server, trained, wait_for};

const LIST: &str = "/v1/users/1/recommendations";

/// Trains `a` and `b`, and gives user 1's list by each.
fn two_models(scratch: &Scratch) -> [String; 2] {
    [("a", "balanced"), ("b", "cosine")].map(|(name, measure)| {
        scratch.run(&format!("train -i item.csv -o {name} -s {measure}")).succeeds();
        let list = scratch.lists(&format!("recommend --model {name} --user 1 --format jsonl"));
        list.trim_end().to_owned()
    })
}

fn replace(scratch: &Scratch, name: &str, content: impl AsRef<[u8]>) {
    scratch.write("next", content);
    fs::rename(scratch.path("next"), scratch.path(name)).unwrap();
}

#[test]
fn no_request_fails_however_the_model_is_replaced() {
    let scratch = trained();
    let lists = two_models(&scratch);
    let server = Server::start(&scratch, "");
    let swap = || {
        for (line, expected) in [
            ("cp b next && mv next model", 1),
            ("cp a model", 0),
            ("cp -p b model", 1),
            ("ln -s a next && mv next model", 0),
            ("ln -s b next && mv next model", 1),
            ("rm model && cp a model", 0),
        ] {
            scratch.shell(line).succeeds();
            wait_for(line, || (server.get(LIST).text == lists[expected]).then_some(()));
        }
    };
    thread::scope(|scope| {
        let swapper = std::sync::Arc::new(scope.spawn(swap));
        for parameters in ["", "", "?n=10000"] {
            let (swapper, server, lists) = (swapper.clone(), &server, &lists);
            scope.spawn(move || {
                while !swapper.is_finished() {
                    assert!(lists.contains(&server.get(&format!("{LIST}{parameters}")).ok().text));
                }
            });
        }
    });
}

#[test]
fn a_damaged_model_is_reported_once_and_the_old_one_stays() {
    let scratch = trained();
    let [old, new] = two_models(&scratch);
    scratch.write("gone", "none\n");
    let server = Server::start(&scratch, "--exclude-items gone");
    let checksum = || server.get("/healthz").ok().json()["model"]["checksum"].clone();
    let (first, whole) = (checksum(), fs::read(scratch.path("b")).unwrap());
    let mut flipped = whole.clone();
    flipped[whole.len() / 2] ^= 1;

    for (before, damaged) in [&whole[..whole.len() / 2], &flipped, b""].into_iter().enumerate() {
        replace(&scratch, "model", damaged);
        server.wait_for_log("warning: model", before + 1);
        // By the time that another file is taken, the model has been looked at again.
        replace(&scratch, "gone", "none\n");
        server.wait_for_log("reloaded gone", before + 1);
        assert_eq!(server.log().matches("warning").count(), before + 1);
        assert_eq!((server.get(LIST).text, checksum()), (old.clone(), first.clone()));
        let health = server.get("/healthz").json();
        assert_eq!([&health["status"], &health["faults"][0]["file"]], ["stale", "model"]);
    }
    let metrics = server.get("/metrics").text;
    assert!(metrics.contains(r#"itemcf_stale{file="model"} 1"#), "{metrics}");
    assert!(metrics.contains(r#"itemcf_reloads_total{file="model",result="refused"} 3"#));

    scratch.write("model", whole);
    server.wait_for_log("reloaded model", 1);
    assert_eq!(server.get(LIST).text, new);
    assert_ne!(checksum(), first);
    assert_eq!(server.get("/healthz").json()["status"], "ok");
    assert!(server.get("/metrics").text.contains(r#"itemcf_stale{file="model"} 0"#));
}

#[test]
fn stock_applies_to_every_list_and_outlives_the_model() {
    let scratch = trained();
    scratch.write("stock", "104\n105\n");
    scratch.write("gone", "104\n");
    let server = Server::start(&scratch, "--only-items stock --exclude-items gone");
    assert_eq!(server.offered(), ["105"]);
    assert_eq!(server.get("/v1/items/101/similar").items(), ["105"]);
    assert_eq!(server.post(json!({"fill": "popular"})).items(), ["105"]);

    replace(&scratch, "stock", "104\n106\n");
    server.wait_for_log("reloaded stock", 1);
    scratch.run("train -i item.csv -o model -s cosine").succeeds();
    server.wait_for_log("reloaded model", 1);
    assert_eq!(server.offered(), ["106"]);
    replace(&scratch, "gone", "");
    server.wait_for_log("reloaded gone", 1);
    assert_eq!(server.offered(), ["104", "106"]);
}

#[test]
fn a_list_that_was_just_emptied_is_not_taken() {
    let scratch = trained();
    scratch.write("gone", "104\n");
    let server = Server::start(&scratch, "--exclude-items gone --settle 1");
    scratch.write("gone", "");
    // This shows that the service has looked, for longer than a whole list needs.
    scratch.run("train -i item.csv -o model").succeeds();
    server.wait_for_log("reloaded model", 1);
    assert!(!server.offered().contains(&"104".into()));
    scratch.write("gone", "105\n106\n107\n");
    server.wait_for_log("reloaded gone", 1);
    assert_eq!(server.offered(), ["104"]);
}

#[test]
fn an_allow_list_that_is_unusable_is_never_taken() {
    let scratch = trained();
    scratch.write("stock", "tea\n");
    let refused = scratch.run("serve --model model --listen 127.0.0.1:0 --only-items stock");
    refused.fails(1, &["--only-items matches nothing"]);

    scratch.write("stock", "105\n");
    let server = Server::start(&scratch, "--only-items stock");
    for (before, unusable) in ["", "secret,104\n", "tea\n"].into_iter().enumerate() {
        replace(&scratch, "stock", unusable);
        server.wait_for_log("warning: stock", before + 1);
        assert_eq!(server.offered(), ["105"]);
        assert_eq!(server.get("/healthz").json()["faults"][0]["file"], "only-items");
    }
    assert!(!server.log().contains("secret"));

    // The model that the list was meant for comes after it.
    scratch.write("drinks.csv", "1,milk,1\n2,milk,1\n2,tea,1\n2,juice,1\n");
    scratch.run("train -i drinks.csv -o model").succeeds();
    server.wait_for_log("reloaded stock", 1);
    assert_eq!(server.offered(), ["tea"]);

    scratch.run("train -i item.csv -o model").succeeds();
    server.wait_for_log("warning: model", 1);
    assert_eq!(server.offered(), ["tea"]);
}
