//! A running service, and ways to talk to it.

use std::fs::File;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use serde_json::Value;
use ureq::Agent;
use ureq::http::{HeaderMap, Request};

use crate::common::Scratch;

/// Only turns a hang into a failure.
const DEADLINE: Duration = Duration::from_secs(120);

pub struct Server<'s> {
    scratch: &'s Scratch,
    process: Child,
    agent: Agent,
    pub address: String,
}

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub text: String,
}

/// A scratch folder with the tutorial's model as `model`.
pub fn trained() -> Scratch {
    let scratch = Scratch::new();
    scratch.run("train -i item.csv -o model").succeeds();
    scratch
}

#[track_caller]
pub fn wait_for<T>(what: &str, mut look: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(found) = look() {
            return found;
        }
        assert!(start.elapsed() < DEADLINE, "never saw {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

pub fn agent() -> Agent {
    let config = Agent::config_builder().http_status_as_error(false).proxy(None);
    config.timeout_global(Some(DEADLINE)).build().into()
}

pub fn encoded(id: &str) -> String {
    id.bytes().map(|byte| format!("%{byte:02X}")).collect()
}

/// All that comes until the service closes the connection.
pub fn rest(mut stream: TcpStream) -> String {
    let mut text = String::new();
    stream.read_to_string(&mut text).unwrap();
    text
}

impl<'s> Server<'s> {
    /// Serves `model` on a free port.
    pub fn start(scratch: &'s Scratch, options: &str) -> Self {
        let settle = if options.contains("--settle") { "" } else { "--settle 0.05" };
        let arguments = format!("serve --model model --listen 127.0.0.1:0 {settle} {options}");
        let log = File::create(scratch.path("log")).unwrap();
        let process = scratch.command(&arguments).stderr(log).spawn().unwrap();
        let mut server = Self { scratch, process, agent: agent(), address: String::new() };
        server.address = wait_for("the address", || {
            assert!(server.process.try_wait().unwrap().is_none(), "{}", server.log());
            Some(server.log().split_once("http://")?.1.split_once('\n')?.0.to_owned())
        });
        server
    }

    pub fn log(&self) -> String {
        self.scratch.read("log")
    }

    #[track_caller]
    pub fn wait_for_log(&self, words: &str, times: usize) {
        wait_for(words, || (self.log().matches(words).count() >= times).then_some(()));
    }

    pub fn send(&self, method: &str, path: &str, headers: &[(&str, &str)], body: &str) -> Reply {
        let request =
            Request::builder().method(method).uri(format!("http://{}{path}", self.address));
        let request =
            headers.iter().fold(request, |request, &(name, value)| request.header(name, value));
        let response = match method {
            "POST" => self.agent.run(request.body(body).unwrap()),
            _ => self.agent.run(request.body(()).unwrap()),
        };
        let (head, mut body) = response.unwrap().into_parts();
        let text = body.read_to_string().unwrap();
        Reply { status: head.status.as_u16(), headers: head.headers, text }
    }

    pub fn get(&self, path: &str) -> Reply {
        self.send("GET", path, &[], "")
    }

    pub fn post(&self, body: impl ToString) -> Reply {
        let json = [("content-type", "application/json")];
        self.send("POST", "/v1/recommendations", &json, &body.to_string())
    }

    /// The items that user 1 is offered.
    pub fn offered(&self) -> Vec<String> {
        self.get("/v1/users/1/recommendations").items()
    }

    /// A connection on which these bytes have been sent.
    pub fn open(&self, bytes: &str) -> TcpStream {
        let mut stream = TcpStream::connect(&self.address).unwrap();
        stream.set_read_timeout(Some(DEADLINE)).unwrap();
        stream.write_all(bytes.as_bytes()).unwrap();
        stream
    }

    pub fn signal(&self, name: &str) {
        let line = format!("kill -{name} {}", self.process.id());
        assert!(Command::new("sh").args(["-c", &line]).status().unwrap().success());
    }

    pub fn exit_status(&mut self) -> Option<i32> {
        wait_for("the exit", || self.process.try_wait().unwrap()).code()
    }
}

impl Drop for Server<'_> {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

impl Reply {
    #[track_caller]
    pub fn json(&self) -> Value {
        assert_eq!(self.headers["content-type"], "application/json", "{self:?}");
        serde_json::from_str(&self.text).unwrap()
    }

    #[track_caller]
    pub fn ok(self) -> Self {
        assert_eq!(self.status, 200, "{}", self.text);
        self
    }

    #[track_caller]
    pub fn items(self) -> Vec<String> {
        let json = self.ok().json();
        let entries = json.get("neighbors").unwrap_or(&json["items"]).as_array().unwrap();
        entries.iter().map(|entry| entry["item"].as_str().unwrap().into()).collect()
    }

    #[track_caller]
    pub fn refuses(self, status: u16, code: &str) -> Self {
        let found = (self.status, self.json()["error"]["code"].clone());
        assert_eq!(found, (status, code.into()), "{}", self.text);
        self
    }

    #[track_caller]
    pub fn blames(self, field: &str) {
        assert_eq!(self.refuses(400, "bad_request").json()["error"]["field"], field);
    }
}
