//! The page of `--html`, in Chromium.

use std::os::unix::fs::MetadataExt;
use std::process::{Command, Stdio};

use serde_json::{Value, json};
use tracing_tool_audit::Record;

use crate::collector::tool_audit;
use crate::support::*;

const MARKUP: &str = r#""></code></script><img src=x onerror="document.title='injected'">"#;

struct Browser {
    session: String,
    _driver: Running,
}

impl Browser {
    fn start(profile: &std::path::Path) -> Self {
        let port = free_port();
        let driver = Command::new("chromedriver")
            .arg(format!("--port={port}"))
            .stdout(Stdio::piped())
            .spawn();
        let mut driver = Running(driver.expect("chromedriver is missing: run .ci/tools"));
        let said = std::io::BufReader::new(driver.0.stdout.as_mut().unwrap());
        assert!(
            std::io::BufRead::lines(said)
                .any(|line| line.unwrap().contains("started successfully"))
        );

        let flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update --disable-sync";
        let is_root = profile.metadata().unwrap().uid() == 0;
        let mut flags: Vec<_> =
            flags.split(' ').chain(is_root.then_some("--no-sandbox")).map(String::from).collect();
        flags.push(format!("--user-data-dir={}", profile.display()));
        let mut browser =
            Self { session: format!("http://127.0.0.1:{port}/session"), _driver: driver };
        let session = browser.post(
            "",
            json!({"capabilities": {"alwaysMatch": {"goog:chromeOptions": {"args": flags}}}}),
        );
        browser.session += &format!("/{}", session["sessionId"].as_str().unwrap());
        browser
    }

    fn post(&self, path: &str, body: Value) -> Value {
        let request = ureq::post(format!("{}{path}", self.session))
            .config()
            .proxy(None)
            .http_status_as_error(false)
            .build();
        let mut response = request.send(body.to_string()).unwrap();
        let answer: Value = response.body_mut().read_to_string().unwrap().parse().unwrap();
        assert!(response.status().is_success(), "{answer}");
        answer["value"].clone()
    }

    fn evaluate(&self, expression: &str) -> Value {
        self.post("/execute/sync", json!({"script": format!("return {expression}"), "args": []}))
    }

    fn act_on(&self, selector: &str, action: &str, body: Value) {
        let element = self.post("/element", json!({"using": "css selector", "value": selector}));
        let id = element.as_object().unwrap().values().next().unwrap().as_str().unwrap();
        self.post(&format!("/element/{id}/{action}"), body);
    }

    fn visible_titles(&self) -> Vec<Value> {
        let titles = "[...document.querySelectorAll('h2 code')].filter(e => e.checkVisibility()).map(e => e.textContent)";
        self.evaluate(titles).as_array().unwrap().clone()
    }

    /// The WCAG contrast of each kind of text against its card, and how light the card is.
    fn contrasts(&self, scheme: &str) -> (f64, f64) {
        let media = json!({"features": [{"name": "prefers-color-scheme", "value": scheme}]});
        self.post(
            "/goog/cdp/execute",
            json!({"cmd": "Emulation.setEmulatedMedia", "params": media}),
        );
        let luminance = |selector: &str, property: &str| {
            let rgb = self.evaluate(&format!("getComputedStyle(document.querySelector('{selector}')).{property}.match(/[0-9]+/g).map(Number)"));
            let linear = |channel: usize| {
                ((rgb[channel].as_f64().unwrap() / 255.0 + 0.055) / 1.055).powf(2.4)
            };
            0.2126 * linear(0) + 0.7152 * linear(1) + 0.0722 * linear(2) + 0.05
        };
        let card = luminance("article", "backgroundColor");
        let texts = ["article p", ".next", ".grave .label", ".open .label"]
            .map(|selector| luminance(selector, "color"));
        (
            texts.into_iter().map(|text| (text / card).max(card / text)).fold(f64::MAX, f64::min),
            card,
        )
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        let _ = ureq::delete(&self.session).config().proxy(None).build().call();
    }
}

#[test]
fn a_page_of_ten_thousand_findings_is_searchable_readable_and_inert() {
    let dir = tempfile::tempdir().unwrap();
    let (log, page) = (dir.path().join("log"), dir.path().join("page.html"));
    let timeout = |key: String| {
        Record::builder()
            .tool("bill")
            .idempotency_key(key)
            .outcome("timeout")
            .arguments(&json!(MARKUP))
            .build()
    };
    let records: String = (0..9997)
        .map(|n| format!("key-{n}."))
        .chain([MARKUP.into()])
        .map(|key| format!("{}\n", timeout(key)))
        .collect();
    std::fs::write(&log, records + include_str!("../../../command/night.jsonl")).unwrap();
    assert_eq!(
        tool_audit()
            .arg("report")
            .arg(&log)
            .arg("--html")
            .arg(&page)
            .output()
            .unwrap()
            .status
            .code(),
        Some(1)
    );

    let profile = tempfile::tempdir().unwrap();
    let browser = Browser::start(profile.path());
    browser.post("/url", json!({"url": format!("file://{}", page.display())}));
    assert_eq!(
        browser.evaluate("document.querySelector('h1').innerText"),
        "10000 findings need attention"
    );
    let titles = browser.visible_titles();
    assert_eq!((titles.len(), &titles[0]), (100, &json!("bill  run-3:send")));
    let bars = browser.evaluate(
        "[...document.querySelectorAll('.grave .track i')].map(e => e.getBoundingClientRect())",
    );
    assert!(
        bars[0]["width"].as_f64() > Some(0.0)
            && bars[0]["right"].as_f64() < bars[1]["left"].as_f64(),
        "{bars}"
    );

    let ((in_light, light), (in_dark, dark)) =
        (browser.contrasts("light"), browser.contrasts("dark"));
    assert!(
        in_light >= 4.5 && in_dark >= 4.5 && light > 5.0 * dark,
        "{in_light} on {light}, {in_dark} on {dark}"
    );

    browser.act_on("#more", "click", json!({}));
    assert_eq!(browser.visible_titles().len(), 200);
    for (typed, title) in [("BILL key-9876.", "bill  key-9876."), ("acc-4", "bill  run-4:send")] {
        browser.act_on("#search", "clear", json!({}));
        browser.act_on("#search", "value", json!({"text": typed}));
        assert_eq!(browser.visible_titles(), [title]);
    }

    assert_eq!(
        browser.evaluate("document.querySelectorAll('h2 code')[1].textContent"),
        format!("bill  {MARKUP}")
    );
    let inert =
        "[document.title, document.images.length, performance.getEntriesByType('resource').length]";
    assert_eq!(browser.evaluate(inert), json!(["Tool call audit", 0, 0]));
}
