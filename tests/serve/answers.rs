//! Lists, and the errors that take their place.

use serde_json::json;

use crate::common::{Scratch, random_rows};
use crate::server::{Server, encoded, trained};

fn printed(scratch: &Scratch, command: &str) -> String {
    scratch.lists(&format!("{command} --model model --format jsonl")).trim_end().into()
}

#[test]
fn lists_are_the_bytes_that_the_command_line_prints() {
    let scratch = Scratch::new();
    scratch.write("random.csv", random_rows(600, 60, 80));
    scratch.write("some", "3\n5\n8\n13\n21\n34\n");
    scratch.run("train -i random.csv -o model").succeeds();
    let server = Server::start(&scratch, "");
    let some = |name| [3, 5, 8, 13, 21, 34].map(|id| format!("{name}={id}")).join("&");
    for (parameters, flags) in [
        ("", ""),
        ("n=3&explain=true", "-n 3 --explain"),
        ("keep_seen=true&explain=false", "--keep-seen"),
        ("n=10000&fill=popular&explain=true", "-n 10000 --fill popular --explain"),
        (&some("only"), "--only-items some"),
        (&some("exclude"), "--exclude-items some"),
    ] {
        let served = server.get(&format!("/v1/users/7/recommendations?{parameters}")).ok();
        assert_eq!(served.text, printed(&scratch, &format!("recommend --user 7 {flags}")));
    }
    let similar = server.get(&format!("/v1/items/7/similar?n=4&{}", some("exclude"))).ok();
    assert_eq!(similar.text, printed(&scratch, "similar --item 7 -n 4 --exclude-items some"));

    let history = json!([{"item": 3}, {"item": "5"}]);
    let both = server.post(json!({"user": 7, "history": history, "explain": true})).ok();
    assert_eq!(both.text, printed(&scratch, "recommend --user 7 --history 3,5 --explain"));
    let basket = server.post(json!({"history": history, "fill": "popular", "n": 70})).ok();
    let expected = printed(&scratch, "recommend --history 3,5 --fill popular -n 70");
    assert_eq!(basket.text, expected.replace(r#""user":"history","#, ""));
}

#[test]
fn a_supplied_history_scores_as_the_stored_one_and_reports_unknown_items() {
    let scratch = trained();
    let server = Server::start(&scratch, "");
    let rated = [(101, 5.0), (102, 3.0), (999, 1.0), (103, 2.5)];
    let history = rated.map(|(item, rating)| json!({"item": item, "rating": rating}));
    let stored = server.get("/v1/users/1/recommendations").json();
    let expected = json!({"items": stored["items"], "unknown_items": ["999"]});
    assert_eq!(server.post(json!({"history": history})).json(), expected);
    assert_eq!(server.post(json!({"user": 1.0, "n": 10.0})).json(), stored);
    assert_eq!(server.post(json!({"user": "1", "only": []})).text, r#"{"user":"1","items":[]}"#);
    assert_eq!(
        server.post(json!({"user": 1, "only": [105, 106], "exclude": [106]})).items(),
        ["105"]
    );
}

#[test]
fn the_largest_ratings_give_scores_that_are_numbers() {
    let scratch = Scratch::new();
    scratch.run("train -i item.csv -o model -s cooccurrence").succeeds();
    let history = [101, 102].map(|item| json!({"item": item, "rating": 3e38}));
    let list =
        Server::start(&scratch, "").post(json!({"history": history, "explain": true})).json();
    assert!(list["items"][0]["score"].is_number(), "{list}");
    assert!(list["items"][0]["because"][0]["share"].is_number(), "{list}");
}

#[test]
fn only_heavy_queries_leave_the_workers() {
    let scratch = trained();
    let server = Server::start(&scratch, "");
    let light = server.post(json!({"user": 1})).ok().text;
    assert!(server.get("/metrics").text.contains("itemcf_heavy_tasks_total 0\n"));
    assert_eq!(server.post(json!({"user": 1, "n": 10_000})).text, light);
    assert_eq!(server.post(json!({"user": 1, "exclude": vec!["none"; 5000]})).text, light);
    assert!(server.get("/metrics").text.contains("itemcf_heavy_tasks_total 2\n"));
}

#[test]
fn an_id_can_be_any_text_and_reaches_no_log_or_metric() {
    let ids = ["secret/a", "secret%2F%", "secret é+☕?#&=", "secret,\"x\""];
    let scratch = Scratch::new();
    let row = |user, item| format!("{}\n", json!({"user": user, "item": item}));
    let rows = ids.map(|id| [row(id, id), row("all", id)].concat());
    scratch.write("odd.jsonl", rows.concat());
    scratch.run("train -i odd.jsonl -o model").succeeds();
    let server = Server::start(&scratch, "");
    for (id, other) in ids.into_iter().zip(ids.into_iter().rev()) {
        let (path, only) = (encoded(id), encoded(other));
        let list = server.get(&format!("/v1/users/{path}/recommendations?only={only}"));
        assert_eq!(list.json()["user"], id);
        assert_eq!(list.items(), [other]);
        assert_eq!(server.get(&format!("/v1/items/{path}/similar")).items().len(), 3);
    }
    server.get("/secret").refuses(404, "not_found");
    server.get("/v1/users/secret/recommendations").refuses(404, "unknown_user");
    let metrics = server.get("/metrics").text;
    assert!(
        metrics.contains(r#"_count{route="/v1/items/{id}/similar",status="200"} 4"#),
        "{metrics}"
    );
    assert!(!(metrics + &server.log()).contains("secret"));
}

#[test]
fn each_failure_has_its_own_code() {
    let scratch = trained();
    let server = Server::start(&scratch, "");
    server.post(json!({"user": "nobody"})).refuses(404, "unknown_user");
    let filled = server.get("/v1/users/nobody/recommendations?fill=popular&n=1").text;
    assert_eq!(
        filled,
        r#"{"user":"nobody","items":[{"item":"101","score":0.0,"source":"popular"}]}"#
    );
    server.get("/v1/items/nothing/similar").refuses(404, "unknown_item");
    let wrong_method = server.get("/v1/recommendations").refuses(405, "method_not_allowed");
    assert_eq!(wrong_method.headers["allow"], "POST");
    server.send("POST", "/", &[], "").refuses(405, "method_not_allowed");
    drop(server);

    scratch.run("train -i item.csv -o model --no-histories").succeeds();
    let server = Server::start(&scratch, "");
    server.get("/v1/users/1/recommendations").refuses(409, "no_histories");
    assert!(!server.post(json!({"history": [{"item": 101}]})).items().is_empty());
}

#[test]
fn a_bad_request_names_its_field() {
    let scratch = trained();
    let server = Server::start(&scratch, "");
    for query in ["n=0", "n=10001", "n=ten", "n=1&n=2", "fill=yes", "explain=1", "top=3"] {
        let field = query.split('=').next().unwrap();
        server.get(&format!("/v1/users/1/recommendations?{query}")).blames(field);
    }
    server.get("/v1/items/101/similar?explain=true").blames("explain");
    server.get("/v1/users/%FF/recommendations").blames("id");
    server.send("POST", "/v1/recommendations?n=3", &[], "{}").blames("n");
    for (body, field) in [
        (json!({"users": 1}), "users"),
        (json!({"user": 1.5}), "user"),
        (json!({"user": 1e17}), "user"),
        (json!({"user": "x".repeat(4097)}), "user"),
        (json!({"n": 10_001}), "n"),
        (json!({"fill": true}), "fill"),
        (json!({"only": ["101", null]}), "only[1]"),
        (json!({"history": [["101", 5]]}), "history[0]"),
        (json!({"history": [{"rating": 5}]}), "history[0]"),
        (json!({"history": [{"item": 1, "stars": 5}]}), "history[0].stars"),
        (json!({"history": [{"item": 1, "rating": -3.401e38}]}), "history[0].rating"),
    ] {
        server.post(body).blames(field);
    }
    server.post(format!(r#"{{"only":{}"#, "[".repeat(100_000))).blames("only[0]");
    for body in ["", "[]", "{", "{} {}", "user=1"] {
        assert!(server.post(body).refuses(400, "bad_request").json()["error"]["field"].is_null());
    }
}

#[test]
fn items_are_found_by_id_or_title() {
    let scratch = trained();
    scratch.write(
        "names.csv",
        "price,Title,ItemId\n1,\"Tea, Green 102\",101\n2,Black tea,102\n3,Gone,9\n",
    );
    let server = Server::start(&scratch, "--item-names names.csv");
    assert_eq!(server.get("/v1/items?search=green+TEA").items(), ["101"]);
    assert_eq!(server.get("/v1/items?search=102").items(), ["102", "101"]);
    assert_eq!(server.get("/v1/items?n=2").items(), ["101", "102"]);
    let titled = json!({"items": [{"item": "107"}, {"item": "102", "title": "Black tea"}]});
    assert_eq!(server.get("/v1/items?id=107&id=9&id=102").json(), titled);

    scratch.write("names.csv", "103\tOolong, loose\n104\tWhite\n");
    server.wait_for_log("reloaded names.csv", 1);
    assert_eq!(server.get("/v1/items?search=oolong").items(), ["103"]);
}

#[test]
fn every_described_route_answers() {
    let scratch = trained();
    let server = Server::start(&scratch, "");
    let description = server.get("/openapi.json");
    let api = description.json();
    assert_eq!(api["paths"].as_object().unwrap().len(), 6);
    for (path, operations) in api["paths"].as_object().unwrap() {
        for (method, operation) in operations.as_object().unwrap() {
            let id = operation["parameters"][0]["example"].as_str().unwrap_or_default();
            server.send(&method.to_uppercase(), &path.replace("{id}", id), &[], "{}").ok();
        }
    }
    for reference in description.text.split("#/components/schemas/").skip(1) {
        let name = reference.split('"').next().unwrap();
        assert!(api["components"]["schemas"][name].is_object(), "{name}");
    }
}
