//! Host headers and tokens.

use crate::server::{Server, trained};

#[test]
fn on_loopback_a_foreign_host_is_refused() {
    let scratch = trained();
    let server = Server::start(&scratch, "");
    for host in ["localhost", "LOCALHOST:9000", "127.0.0.1:1", "[::1]", "[::1]:8080"] {
        server.send("GET", "/healthz", &[("host", host)], "").ok();
    }
    for host in ["shop.example", "localhost.example:80", "127.0.0.1.example", "192.0.2.1"] {
        for path in ["/", "/healthz", "/v1/users/1/recommendations"] {
            server.send("GET", path, &[("host", host)], "").refuses(403, "foreign_host");
        }
    }
}

#[test]
fn another_address_needs_a_token_or_a_waiver() {
    let scratch = trained();
    // With no model, whatever passes the check stops before it listens.
    let open = "serve --model missing --listen 0.0.0.0:0";
    scratch.run(open).fails(2, &["--token-file", "--no-auth"]);
    scratch.run(&format!("{open} --no-auth")).fails(1, &["missing"]);
    for (token, problem) in [(" \n", "empty"), ("two\nlines\n", "one line"), ("good\n", "missing")]
    {
        scratch.write("token", token);
        scratch.run(&format!("{open} --token-file token")).fails(1, &[problem]);
    }
}

#[test]
fn a_token_guards_all_that_tells_of_the_model() {
    let scratch = trained();
    scratch.write("token", "sesame\n");
    let server = Server::start(&scratch, "--token-file token");
    let with = |path, value| server.send("GET", path, &[("authorization", value)], "");
    for path in ["/v1/users/1/recommendations", "/v1/items/101/similar", "/v1/items", "/metrics"] {
        let bare = server.get(path).refuses(401, "unauthorized");
        assert_eq!(bare.headers["www-authenticate"], "Bearer");
        for wrong in ["Bearer sesam", "Bearer sesame2", "Bearer", "Basic sesame", "sesame"] {
            with(path, wrong).refuses(401, "unauthorized");
        }
        with(path, "bearer sesame").ok();
    }
    assert_eq!(server.get("/healthz").text, r#"{"status":"ok"}"#);
    assert_eq!(with("/healthz", "Bearer sesame").json()["model"]["items"], 7);
    assert!(server.get("/").ok().headers.contains_key("content-security-policy"));
    assert!(server.get("/openapi.json").ok().text.contains("bearer"));
    server.post("{}").refuses(401, "unauthorized");
    assert!(!server.log().contains("sesam"));
}
