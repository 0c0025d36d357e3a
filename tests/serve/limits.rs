//! Large requests, slow clients, many clients, and stopping.

use std::io::{Read, Write};
use std::net::TcpStream;

use crate::server::{Server, rest, trained};

const POST: &str = "POST /v1/recommendations HTTP/1.1\r\nHost: localhost\r\n";
const BODY: &str = r#"{"user":1}"#;

/// A connection on which the service has begun a request, and waits for [`BODY`].
fn begun(server: &Server) -> TcpStream {
    let length = BODY.len();
    let mut stream =
        server.open(&format!("{POST}Content-Length: {length}\r\nExpect: 100-continue\r\n\r\n"));
    let mut interim = [0; 25];
    stream.read_exact(&mut interim).unwrap();
    assert_eq!(&interim, b"HTTP/1.1 100 Continue\r\n\r\n");
    stream
}

#[test]
fn a_body_may_be_4_mib() {
    let scratch = trained();
    let server = Server::start(&scratch, "");
    let largest = BODY.to_owned() + &" ".repeat((4 << 20) - BODY.len());
    assert_eq!(server.post(&largest).items(), server.offered());
    server.post(format!("{largest} ")).refuses(413, "too_large");
    let chunks = format!("400001\r\n{largest} \r\n0\r\n\r\n");
    let reply =
        rest(server.open(&format!(
            "{POST}Connection: close\r\nTransfer-Encoding: chunked\r\n\r\n{chunks}"
        )));
    assert!(reply.starts_with("HTTP/1.1 413") && reply.contains("too_large"), "{reply}");
}

#[test]
fn slow_and_idle_clients_are_let_go() {
    let scratch = trained();
    let server = Server::start(&scratch, "--timeout 1");
    let (silent, slow_headers) = (server.open(""), server.open(POST));
    let slow_body = server.open(&format!("{POST}Content-Length: 10\r\n\r\n{{"));
    let idle = server.open("GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n");
    assert_eq!([rest(silent), rest(slow_headers)], ["", ""]);
    let reply = rest(slow_body);
    assert!(reply.starts_with("HTTP/1.1 408") && reply.contains(r#""timeout""#), "{reply}");
    assert!(rest(idle).starts_with("HTTP/1.1 200"));
}

#[test]
fn a_connection_past_the_limit_waits_its_turn() {
    let scratch = trained();
    let server = Server::start(&scratch, "--max-connections 1");
    let metrics = "GET /metrics HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n";
    let mut first = begun(&server);
    let second = server.open(metrics);
    first.write_all(format!("{BODY}{metrics}").as_bytes()).unwrap();
    assert!(rest(first).contains("itemcf_connections 1\n"));
    assert!(rest(second).contains(r#"_count{route="/metrics",status="200"} 1"#));
}

#[test]
fn a_client_that_stops_reading_gives_up_its_place() {
    let scratch = trained();
    let server = Server::start(&scratch, "--max-connections 1 --timeout 1");
    // The answers are far more than the sockets' buffers hold.
    let _stalled = server.open(&"GET /page.js HTTP/1.1\r\n\r\n".repeat(4000));
    assert_eq!(server.get("/healthz").json()["status"], "ok");
}

#[test]
fn stopping_finishes_open_requests() {
    let scratch = trained();
    for signal in ["TERM", "INT"] {
        let mut server = Server::start(&scratch, "");
        let expected = server.post(BODY).text;
        let mut open = begun(&server);
        server.signal(signal);
        server.wait_for_log("stopping", 1);
        open.write_all(BODY.as_bytes()).unwrap();
        assert!(rest(open).ends_with(&expected));
        assert_eq!(server.exit_status(), Some(0));
        assert!(!server.log().contains("gave up"));
    }
}

#[test]
fn a_second_signal_does_not_wait() {
    let scratch = trained();
    let mut server = Server::start(&scratch, "--timeout 3600");
    let _open = begun(&server);
    server.signal("INT");
    server.wait_for_log("stopping", 1);
    server.signal("INT");
    assert_eq!(server.exit_status(), Some(0));
}

#[test]
fn a_port_in_use_is_a_clear_error() {
    let scratch = trained();
    let server = Server::start(&scratch, "");
    let again = scratch.run(&format!("serve --model model --listen {}", server.address));
    again.fails(1, &[&server.address, "listen"]);
}
