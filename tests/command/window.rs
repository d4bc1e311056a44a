//! The lines that ClickHouse's view `tool_records` puts around its records.

use serde_json::json;

use crate::run::{Folder, NIGHT};

const WINDOW: &str = include_str!("../compatibility/window/v1.jsonl");

#[test]
fn only_the_window_s_actions_get_an_answer_and_the_margin_is_named() {
    let answer = Folder::with_log(WINDOW).run("report --json").json();
    let [action] = &answer["actions"].as_array().unwrap()[..] else { panic!("{answer}") };
    assert_eq!(action["external_ids"], json!(["inv-1", "inv-2"]));
    assert_eq!([&answer["summary"]["gaps"], &answer["summary"]["skipped"]], [0, 0]);
    assert!(
        answer["coverage"]["assumptions"][0].as_str().unwrap().contains("more than 1h outside")
    );
}

#[test]
fn it_may_come_in_the_format_json_each_row() {
    let rows: String = WINDOW.lines().map(|line| format!("{}\n", json!({"line": line}))).collect();
    assert_eq!(
        Folder::with_log(rows).run("report").stdout,
        Folder::with_log(WINDOW).run("report").stdout
    );
}

#[test]
fn a_question_that_reaches_beyond_the_window_is_refused() {
    let folder = Folder::with_log(WINDOW)
        .with("other", WINDOW.replace("billing.*", "mail.*"))
        .with("torn", WINDOW.replace(r#"n":"1h"}"#, ""))
        .with("newer", WINDOW.replace(r#"_window":"1""#, r#"_window":"2""#));
    folder.run("report --since 2026-12-25T02:00Z").assert_refused("have to lie within the window");
    folder.run("report --tool mail.send").assert_refused("--tool matches no record");
    folder.run("report --within 2h").assert_refused("longer than the margin");
    folder.run("report log other").assert_refused("two different windows");
    folder.run("report torn").assert_refused("cannot read the window");
    folder.run("report newer").assert_refused("upgrade tool-audit");
}

#[test]
fn no_line_of_a_log_narrows_or_stops_a_report() {
    let (opening, closing) = (WINDOW.lines().next().unwrap(), WINDOW.lines().last().unwrap());
    let answer = |log: String| {
        let answer = Folder::with_log(log).run("report --json").json();
        (answer["actions"].clone(), answer["summary"]["damaged"].as_u64().unwrap())
    };
    let (actions, _) = answer(NIGHT.into());
    let quotes: [fn(&str) -> String; 5] = [
        |line| json!({"level": "INFO", "message": line}).to_string(),
        |line| json!({"log": format!("{line}\n"), "stream": "stdout", "time": "1"}).to_string(),
        |line| json!({"line": line, "source": "web"}).to_string(),
        |line| format!("INFO user said: {line}"),
        |_| json!({"query": {"name": "tool_audit_window"}}).to_string(),
    ];
    for quote in quotes {
        let log = format!("{}\n{NIGHT}{}\n", quote(opening), quote(closing));
        assert_eq!(answer(log), (actions.clone(), 0), "{}", quote(opening));
    }
    assert_eq!(answer(format!("{NIGHT}{opening}\n{closing}\n")), (actions, 2));
    let folder = Folder::with_log("").with("app.log", NIGHT).with("saved.jsonl", WINDOW);
    folder.run("report .").assert_refused("name that file");
}

#[test]
fn a_query_that_breaks_off_gets_no_answer() {
    for (end, _) in WINDOW.trim_end().match_indices(['\n', ':']) {
        let ran = Folder::with_log(&WINDOW[..=end]).run("report --allow-empty");
        ran.assert_refused("ClickHouse");
    }
}

#[test]
fn watch_refuses_a_window() {
    let folder = Folder::with_log(WINDOW);
    folder.run("watch").assert_refused("give it to report");
    folder.run("watch log").assert_refused("give it to report");
}
