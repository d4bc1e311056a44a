//! The line that ClickHouse's view `tool_records` puts among its records.

use serde_json::json;

use crate::run::Folder;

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
fn it_may_come_in_one_of_clickhouse_s_json_formats() {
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
    folder.run("report log other").assert_refused("two different windows");
    folder.run("report torn").assert_refused("cannot read the window");
    folder.run("report newer").assert_refused("upgrade tool-audit");
}
