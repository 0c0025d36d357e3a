//! The page, in headless Chromium. `cargo test --test serve -- --ignored` runs it.

use std::fs::File;
use std::os::unix::fs::MetadataExt;
use std::process::{Child, Command};

use serde_json::{Value, json};

use crate::common::Scratch;
use crate::server::{Server, agent, wait_for};

const ENTER: &str = "\u{e007}";

/// A WebDriver session. ChromeDriver finds the browser by itself.
struct Browser {
    driver: Child,
    session: String,
}

impl Browser {
    fn start(scratch: &Scratch) -> Self {
        let log = File::create(scratch.path("driver.log")).unwrap();
        let driver = Command::new("chromedriver").arg("--port=0").stdout(log).spawn();
        let driver = driver.expect("this test needs chromedriver and chromium on the PATH");
        let mut browser = Self { driver, session: String::new() };
        browser.session = wait_for("ChromeDriver's port", || {
            let log = scratch.read("driver.log");
            let port = log.split_once("successfully on port ")?.1.split_once('.')?.0;
            Some(format!("http://127.0.0.1:{port}/session"))
        });
        let flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-sync \
            --disable-background-networking --disable-component-update --disable-dev-shm-usage";
        let mut flags: Vec<_> = flags.split_whitespace().collect();
        // Chromium's sandbox does not start as root.
        let is_root = scratch.path("driver.log").metadata().unwrap().uid() == 0;
        flags.extend(is_root.then_some("--no-sandbox"));
        let wanted =
            json!({"goog:chromeOptions": {"args": flags}, "goog:loggingPrefs": {"browser": "ALL"}});
        let session = browser.call("", json!({"capabilities": {"alwaysMatch": wanted}}));
        browser.session += &format!("/{}", session["sessionId"].as_str().unwrap());
        browser
    }

    #[track_caller]
    fn call(&self, path: &str, body: Value) -> Value {
        let mut reply =
            agent().post(format!("{}{path}", self.session)).send(body.to_string()).unwrap();
        let text = reply.body_mut().read_to_string().unwrap();
        assert_eq!(reply.status(), 200, "{path}: {text}");
        serde_json::from_str::<Value>(&text).unwrap()["value"].take()
    }

    fn evaluate(&self, expression: &str) -> Value {
        self.call("/execute/sync", json!({"script": format!("return {expression}"), "args": []}))
    }

    #[track_caller]
    fn act(&self, selector: &str, action: &str, body: Value) {
        let found = self.call("/element", json!({"using": "css selector", "value": selector}));
        let element = found.as_object().unwrap().values().next().unwrap().as_str().unwrap();
        self.call(&format!("/element/{element}/{action}"), body);
    }

    fn click(&self, selector: &str) {
        self.act(selector, "click", json!({}));
    }

    fn fill_in(&self, selector: &str, text: &str) {
        self.act(selector, "clear", json!({}));
        self.act(selector, "value", json!({"text": format!("{text}{ENTER}")}));
    }

    /// Waits until the visible elements that match hold just these texts.
    #[track_caller]
    fn sees(&self, selector: &str, texts: &[&str]) {
        let shown = format!(
            "[...document.querySelectorAll({selector:?})].filter(e => e.checkVisibility()).map(e => e.textContent)"
        );
        let what = format!("{texts:?} in {selector}");
        wait_for(&what, || (self.evaluate(&shown) == json!(texts)).then_some(()));
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        let _ = agent().delete(&self.session).call();
        let _ = self.driver.kill();
        let _ = self.driver.wait();
    }
}

#[test]
#[ignore = "needs Chromium and ChromeDriver"]
fn the_page_shows_lists_and_keeps_ids_and_titles_as_text() {
    let (user, tea, pot) = ("../<b>ann</b>?#%", "<img src=x onerror=alert(1)>", "__proto__");
    let (title, long) = ("</span><script>alert(2)</script> &amp; Tea", "w".repeat(4000));
    let scratch = Scratch::new();
    let pairs = [(user, tea), ("b", tea), ("b", pot), ("c", tea), ("c", pot), ("c", &long)];
    let rows = pairs.map(|(user, item)| format!("{}\n", json!({"user": user, "item": item})));
    scratch.write("odd.jsonl", rows.concat());
    scratch.write("names.csv", format!("id,title\n{tea},{title}\n"));
    scratch.write("token", "sesame");
    scratch.run("train -i odd.jsonl -o model -s cooccurrence").succeeds();
    let server = Server::start(&scratch, "--item-names names.csv --token-file token");
    let browser = Browser::start(&scratch);
    browser.call("/window/rect", json!({"width": 500, "height": 900}));
    browser.call("/url", json!({"url": format!("http://{}/", server.address)}));

    browser.sees("#unlock button", &["Unlock"]);
    browser.fill_in("#token", "wrong");
    browser.sees("#token-note", &["That is not the token."]);
    browser.fill_in("#token", "sesame");
    browser.sees("#message", &["Look up a user, or put items in the basket."]);

    browser.fill_in("#user", user);
    browser.sees("#heading bdi", &[user]);
    browser.sees("#list .name", &[pot, &long]);
    browser.sees("#list .reason bdi", &[title, title]);
    let fits = "document.documentElement.scrollWidth <= document.documentElement.clientWidth";
    assert_eq!(browser.evaluate(fits), true);

    browser.fill_in("#user", "");
    browser.sees("#list .name", &[]);
    browser.fill_in("#search", "&AMP; tea");
    browser.sees("#basket bdi", &[title, tea]);
    browser.sees("#list .name", &[pot, &long]);
    browser.click("#list button");
    browser.sees("#list .name", &[&long]);
    browser.click("#basket button");
    browser.sees("#list .name bdi", &[title, tea, &long]);

    assert_eq!(browser.evaluate("document.querySelectorAll('main img, main script').length"), 0);
    // A breach of the policy, a failed request or an exception would be here.
    assert_eq!(browser.call("/se/log", json!({"type": "browser"})), json!([]));

    browser.fill_in("#user", "nobody");
    browser.sees("#message", &["The model has no such user."]);
}
