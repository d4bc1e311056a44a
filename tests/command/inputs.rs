//! Records as they really arrive.

use serde_json::{Value, json};
use tracing_subscriber::prelude::*;
use tracing_tool_audit::{Journal, layer, tool_call};

use crate::run::*;
use crate::support::*;

fn each_line(change: impl Fn(&str) -> String) -> Vec<u8> {
    NIGHT.lines().map(|line| change(line) + "\n").collect::<String>().into()
}

fn pretty(line: &str) -> String {
    format!("{:#}", line.parse::<Value>().unwrap())
}

#[test]
fn every_form_gives_the_same_answer() {
    let time = "2026-12-25T03:00:00.123456789Z";
    let docker =
        |text: &str| format!(r#"{{"log":{},"stream":"stdout","time":"{time}"}}"#, json!(text));
    let noise = concat!(
        "2026-12-25 INFO run{id=1}: started {\n",
        r#"{"level":"INFO","span":{"tool":"bill","attempt":1,"outcome":"ok","external_id":"x"}}"#,
        "\nDEBUG body={\"run_id\":\"run-1\"} sent\nState {\n    field: \"a\",\n}\n{\"cut off\":[1,\n",
    );
    let all: Value = json_lines(NIGHT).into();
    let forms: Vec<(&str, Vec<u8>)> = vec![
        ("mixed", [b"caf\xe9\n".to_vec(), each_line(|line| format!("{noise}{line}"))].concat()),
        ("cri", each_line(|line| format!("{time} stdout F {line}"))),
        (
            "cri, split",
            each_line(|line| {
                format!(
                    "{time} stdout P {}\n{time} stderr F oops\n{time} stdout F {}",
                    &line[..20],
                    &line[20..]
                )
            }),
        ),
        ("docker", each_line(|line| docker(&format!("{line}\n")))),
        (
            "docker, split",
            each_line(|line| {
                format!("{}\n{}", docker(&line[..20]), docker(&format!("{}\n", &line[20..])))
            }),
        ),
        ("kubectl", each_line(|line| format!("[pod/billing-7d9/app] {time} {line}"))),
        ("compose", each_line(|line| format!("\u{1b}[36mweb-1  |\u{1b}[0m {line}"))),
        ("prefix with braces", each_line(|line| format!("{{app=\"billing\"}} {line}"))),
        ("shipped as text", each_line(|line| json!({"host": "a", "message": line}).to_string())),
        (
            "shipped parsed",
            each_line(|line| format!(r#"{{"severity":"INFO","jsonPayload":{line}}}"#)),
        ),
        ("pretty", each_line(pretty)),
        ("pretty, no indent", each_line(|line| pretty(line).replace("  ", ""))),
        (
            "pretty, prefixed",
            each_line(|line| {
                format!("{time} {}", pretty(line).replace('\n', &format!("\n{time} ")))
            }),
        ),
        ("glued", NIGHT.replace('\n', "").into()),
        ("array", all.to_string().into()),
        ("array, pretty", format!("{all:#}").into()),
        ("array, a line each", format!("[{}]", NIGHT.trim().replace('\n', ",\n")).into()),
        ("array in an object", format!("{:#}", json!({"records": all})).into()),
        ("crlf and a mark", format!("\u{feff}{}", NIGHT.replace('\n', "\r\n")).into()),
        ("utf-16", utf16(NIGHT)),
        ("gzip, two members", NIGHT.as_bytes().chunks(1000).flat_map(gzip).collect()),
        ("zstd", zstd::encode_all(&*utf16(NIGHT), 3).unwrap()),
        (
            "reversed, with copies",
            NIGHT.lines().rev().chain(NIGHT.lines()).collect::<Vec<_>>().join("\n").into(),
        ),
    ];
    let clean = Folder::with_log(NIGHT).run("report --json").json();
    for (form, log) in forms {
        let folder = Folder::with_log(log);
        for arguments in ["report --json", "report log --json"] {
            let answer = folder.run(arguments).json();
            assert_eq!(answer["actions"], clean["actions"], "{form}");
            assert_eq!(
                [&answer["summary"]["records"], &answer["summary"]["damaged"]],
                [6, 0],
                "{form}"
            );
        }
    }
}

#[test]
fn other_lines_are_counted() {
    let log = format!(
        "starting\n\n{{\n  \"level\": 1\n}}\n{}\n{{\"level\":2}}\n",
        pretty(NIGHT.lines().next().unwrap())
    );
    assert_eq!(Folder::with_log(log).run("report --json").json()["summary"]["skipped"], 5);
}

#[test]
fn a_damaged_line_is_named_and_the_rest_is_read() {
    let [first, second, third, ..] = NIGHT.lines().collect::<Vec<_>>()[..] else { panic!() };
    let not_utf8 =
        first.replace('é', "\0").bytes().map(|byte| if byte == 0 { 0xe9 } else { byte }).collect();
    let torn = (3..first.len())
        .filter(|&end| first.is_char_boundary(end))
        .step_by(7)
        .map(|end| first[..end].into());
    for damaged in torn.chain([not_utf8, pretty(first)[..90].into()]).collect::<Vec<Vec<u8>>>() {
        let log = [second.as_bytes(), &damaged, third.as_bytes()].join(&b'\n');
        let ran = Folder::with_log(log).run("report log --json");
        let summary = &ran.json()["summary"];
        assert_eq!(
            [&summary["records"], &summary["damaged"]],
            [2, 1],
            "{}",
            String::from_utf8_lossy(&damaged)
        );
        assert!(ran.status == 1 && ran.stderr.contains("log:2: "), "{ran:?}");
    }
    let glued = Folder::with_log(format!("{}{third}\n", &first[..40])).run("report --json").json();
    assert_eq!([&glued["summary"]["records"], &glued["summary"]["damaged"]], [1, 1]);
}

#[test]
fn an_archive_that_ends_early_gives_what_it_has_and_says_so() {
    let whole = gzip(NIGHT.as_bytes());
    let ran = Folder::with_log([&whole[..], &whole[..30]].concat()).run("report log");
    assert!(ran.stdout.contains("6 records") && ran.stdout.contains("ends early"), "{ran:?}");
}

#[test]
fn a_journal_is_read_live_or_crashed_with_its_archives() {
    if let Some(dir) = role() {
        tracing_subscriber::registry()
            .with(layer().with_journal(Journal::open(dir).unwrap()))
            .init();
        let _open = tool_call!(tool = "crashed", idempotency_key = 1);
        std::process::exit(0);
    }
    let folder = Folder::with_log("").with("old.jsonl.gz", gzip(NIGHT.as_bytes()));
    with_layer(layer().with_journal(Journal::open(&folder.0).unwrap()), || {
        let _open = tool_call!(tool = "live", idempotency_key = 1);
        succeed(&mut child(folder.0.path().to_str().unwrap()));
        let answer = folder.run("report . --json").json();
        let of = |tool| {
            let action = answer["actions"]
                .as_array()
                .unwrap()
                .iter()
                .find(|action| action["tool"] == tool)
                .unwrap();
            json!([action["verdict"], action["warnings"]])
        };
        assert_eq!(
            json!([of("live"), of("crashed")]),
            json!([["unknown", ["in_flight"]], ["unknown", []]])
        );
        assert_eq!(answer["summary"]["records"], 8);
    });
}

#[test]
fn a_record_whose_beginning_was_cut_off_is_damaged() {
    let summary = &Folder::with_log(&NIGHT[30..]).run("report --json").json()["summary"];
    assert_eq!([&summary["records"], &summary["damaged"]], [5, 1]);
}

#[test]
fn a_directory_s_rotated_logs_are_read_and_its_other_files_named() {
    let lines: Vec<_> = NIGHT.split_inclusive('\n').collect();
    let folder = Folder::with_log("")
        .with("a.log", lines[0])
        .with("a.log.1", lines[1])
        .with("a.log-20261225.gz", gzip(lines[2].as_bytes()));
    let ran = folder.run("report . --json");
    assert_eq!(ran.json()["summary"]["records"], 3);
    assert!(ran.stderr.contains("not reading ./log;"), "{ran:?}");
    folder.run("forward . --once --endpoint none").assert_refused("is not a journal's directory");
}

#[test]
fn a_file_that_is_named_twice_is_read_once() {
    let record = r#"{"tool":"mail","run_id":"r","arguments":{},"attempt":1,"outcome":"sent","external_id":null}"#;
    let ran = Folder::with_log(record).run("report --json log ./log");
    assert_eq!(ran.json()["actions"][0]["verdict"], "once");
}

#[test]
fn a_line_that_lacks_only_the_key_for_an_id_is_not_passed_over_in_silence() {
    let line = r#"{"tool":"pay","idempotency_key":"k","attempt":2,"outcome":"created"}"#;
    let hint = "1 line with tool, attempt and outcome but no external_id";
    assert!(Folder::with_log(format!("{NIGHT}{line}")).run("report").stdout.contains(hint));
    Folder::with_log(line).run("report").assert_refused(hint);
}

#[test]
fn a_word_for_no_value_is_no_id() {
    for id in ["None", "null", " "] {
        let record = |attempt| {
            format!(
                r#"{{"tool":"pay","idempotency_key":"k","attempt":{attempt},"outcome":"created","external_id":"{id}"}}"#
            )
        };
        let ran = Folder::with_log([1, 2].map(record).join("\n")).run("report --json");
        assert_eq!(ran.json()["actions"][0]["verdict"], "at_least_once", "{id:?}");
    }
}
