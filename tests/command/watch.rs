//! `watch`, on files that grow and are rotated under it.
#![cfg(unix)]

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use serde_json::{Value, json};

use crate::run::*;
use crate::support::*;

fn billed(key: &str, id: &str) -> String {
    format!(
        "{}\n",
        json!({"tool": "bill", "idempotency_key": key, "attempt": 1, "outcome": "created", "external_id": id})
    )
}

struct Watching {
    _process: Running,
    alarms: Receiver<Value>,
}

impl Watching {
    fn start(folder: &Folder, paths: &str) -> Self {
        let mut process = folder
            .command(&format!("watch --json {paths}"))
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let (lines, (sender, alarms)) =
            (BufReader::new(process.stdout.take().unwrap()).lines(), mpsc::channel());
        std::thread::spawn(move || {
            lines.map_while(Result::ok).try_for_each(|line| sender.send(line.parse().unwrap()))
        });
        Self { _process: Running(process), alarms }
    }

    /// The limit only ends a test that would hang.
    #[track_caller]
    fn raises_duplicate(&self, key: &str) {
        let alarm = self.alarms.recv_timeout(Duration::from_secs(120)).unwrap();
        assert_eq!(
            json!([alarm["concern"], alarm["action"]["idempotency_key"], alarm["action"]["calls"]]),
            json!(["duplicated", key, 2])
        );
    }
}

#[test]
fn a_log_is_followed_as_it_grows_and_through_either_kind_of_rotation() {
    let folder = Folder::with_log("")
        .with("app.log.2.gz", gzip(billed("a", "1").as_bytes()))
        .with("app.log", billed("a", "2"));
    let path = |name| folder.0.path().join(name);
    let append = |name, text: &str| {
        File::options()
            .create(true)
            .append(true)
            .open(path(name))
            .unwrap()
            .write_all(text.as_bytes())
            .unwrap()
    };
    let watching = Watching::start(&folder, "app.log");
    watching.raises_duplicate("a");

    let second = billed("b", "4");
    append("app.log", &(billed("b", "3") + &second[..20]));
    std::thread::sleep(Duration::from_millis(300));
    append("app.log", &second[20..]);
    watching.raises_duplicate("b");

    fs::rename(path("app.log"), path("app.log.1")).unwrap();
    append("app.log.1", &billed("c", "5"));
    append("app.log", &billed("c", "6"));
    watching.raises_duplicate("c");

    fs::write(path("app.log"), billed("d", "7") + &billed("d", "8")).unwrap();
    watching.raises_duplicate("d");
}

#[test]
fn a_directory_is_followed_as_a_journal_and_for_new_logs() {
    let folder = Folder::with_log("").with(
        "0000000000000001-000001.jsonl",
        billed("a", "1") + &billed("a", "2") + &billed("b", "3"),
    );
    let watching = Watching::start(&folder, ".");
    watching.raises_duplicate("a");
    let folder = folder.with("0000000000000002-000001.jsonl", billed("b", "4") + &billed("c", "5"));
    watching.raises_duplicate("b");
    let _folder = folder.with("other.log", billed("c", "6"));
    watching.raises_duplicate("c");
}

#[test]
fn at_the_end_of_its_input_it_raises_what_waited_and_gives_a_status() {
    let folder = Folder::with_log(format!("{NIGHT}{}\n", &NIGHT[..40]));
    let concerns = |flags: &str| {
        let ran = folder.run(&format!("watch --json{flags}"));
        let mut concerns: Vec<_> = json_lines(&ran.stdout)
            .iter()
            .map(|alarm| alarm["concern"].as_str().unwrap().to_owned())
            .collect();
        concerns.sort();
        (ran.status, concerns.join(" "))
    };
    assert_eq!(concerns(""), (1, "damaged duplicated unknown".into()));
    assert_eq!(concerns(" --fail-on duplicated"), (1, "duplicated".into()));
    assert_eq!(concerns(" --fail-on repeated"), (0, "".into()));
    assert!(
        folder
            .run("watch")
            .stdout
            .contains("duplicated  bill  run-3:send\n  ran twice, acted twice: inv-3, inv-4\n")
    );
    Folder::with_log("no record\n").run("watch").assert_refused("no tool call record");
    folder.run("watch missing.log").assert_refused("missing.log");
}

#[test]
fn exec_gets_the_finding_on_standard_input_and_is_tried_again() {
    let key = "$(touch run-by-the-shell); '";
    let folder = Folder::with_log(billed(key, "1") + &billed(key, "2"));
    let exec = |command: &str| {
        let output = folder
            .command("watch --json --exec")
            .arg(command)
            .env("PATH", std::env::var("PATH").unwrap())
            .output()
            .unwrap();
        (
            output.status.code(),
            String::from_utf8(output.stdout).unwrap(),
            String::from_utf8(output.stderr).unwrap(),
        )
    };
    let (status, stdout, stderr) =
        exec("echo noise; test -e tried || { touch tried; exit 7; }; cat >> taken");
    assert!(status == Some(1) && stderr.contains("--exec failed (exit status: 7)"), "{stderr}");
    assert_eq!(
        (folder.read("taken"), &only(json_lines(&stdout))["action"]["idempotency_key"]),
        (stdout.clone(), &json!(key))
    );
    assert!(!folder.0.path().join("run-by-the-shell").exists());

    let (status, _, stderr) = exec("exit 1");
    assert!(status == Some(2) && stderr.contains("has not taken 1 finding"), "{stderr}");
}
