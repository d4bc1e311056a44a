//! The page of `--html`, in Chromium.

mod driver;
mod finding;
mod reading;

use serde_json::{Value, json};
use tempfile::TempDir;

use self::driver::Browser;
use crate::collector::tool_audit;

const NIGHT: &str = include_str!("../../../../command/night.jsonl");

/// A directory with records in the file `log`.
struct Case(TempDir);

impl Case {
    fn new(records: &str) -> Self {
        let case = Self(tempfile::tempdir().unwrap());
        case.write("log", records);
        case
    }

    fn write(&self, name: &str, text: &str) {
        std::fs::write(self.0.path().join(name), text).unwrap();
    }

    fn run(&self, arguments: &str) -> String {
        let mut command = tool_audit();
        let ran = command.current_dir(&self.0).args(arguments.split(' ')).output().unwrap();
        assert!(matches!(ran.status.code(), Some(0 | 1)), "{arguments}: {ran:?}");
        String::from_utf8(ran.stdout).unwrap()
    }

    fn run_as_told(&self, command: &str) -> String {
        self.run(command.strip_prefix("tool-audit ").unwrap())
    }

    /// Writes the page, and gives its address.
    fn page(&self, arguments: &str) -> String {
        self.run(&format!("{arguments} --html page.html"));
        format!("file://{}/page.html", self.0.path().display())
    }
}

fn call(key: &str, outcome: &str, more: Value) -> Value {
    let mut record =
        json!({"tool_audit": 1, "tool": "bill", "idempotency_key": key, "outcome": outcome});
    record.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    record
}

fn lines(records: impl IntoIterator<Item = Value>) -> String {
    records.into_iter().map(|record| format!("{record}\n")).collect()
}

#[track_caller]
fn assert_mentions(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in {text:.3000}");
    }
}
