//! Rounds of input, tasks and cancellations: one record, with what was seen of the end.

use serde_json::{Value, json};

use crate::proxy::*;
use crate::support::only;

const CALL: &str = "tools/call";

fn asks_for_input(state: &str) -> Value {
    json!({"resultType": "input_required", "requestState": state, "inputRequests": {"sure": {"method": "elicitation/create"}}})
}

fn round(state: &str, action: &str) -> Value {
    with(hi(), json!({"requestState": state, "inputResponses": {"sure": {"action": action}}}))
}

fn task(status: &str) -> Value {
    json!({"taskId": "t-1", "status": status})
}

#[track_caller]
fn ending(proxy: &Proxy) -> Value {
    let record = only(proxy.folder.records());
    json!([record["outcome"], record["effect"], record["external_id"]])
}

#[test]
fn rounds_of_input_are_one_call() {
    let mut proxy = Proxy::new();
    proxy.exchange(CALL, hi(), asks_for_input("1"));
    proxy.exchange(CALL, round("1", "accept"), asks_for_input("2"));
    proxy.exchange(CALL, round("2", "accept"), made("a"));
    assert_eq!(ending(&proxy), json!(["done", "acted", "a"]));
    proxy.call(round("2", "accept")).stopped_as("repeat");
}

#[test]
fn a_question_that_the_host_drops_did_nothing_and_stops_no_call() {
    let mut proxy = Proxy::new();
    proxy.exchange(CALL, hi(), asks_for_input("1"));
    proxy.exchange(CALL, hi(), asks_for_input("2"));
    proxy.close();
    assert_eq!(proxy.folder.outcomes(), ["input required"; 2]);
    proxy.kill().start("").call(hi()).made();
}

#[test]
fn a_call_whose_question_was_declined_is_not_taken_for_done() {
    let mut proxy = Proxy::new();
    proxy.exchange(CALL, hi(), asks_for_input("1"));
    proxy.exchange(CALL, round("1", "decline"), text("Not sent"));
    assert_eq!(ending(&proxy), json!(["input refused", "unknown", null]));

    for (action, outcome) in
        [("accept", "done"), ("decline", "input refused"), ("cancel", "input refused")]
    {
        let mut proxy = Proxy::new();
        let id = proxy.begin(hi());
        proxy.server_says(request("q", "elicitation/create", json!({})));
        proxy.host_gets();
        proxy.host_says(response("q", json!({"action": action})));
        proxy.server_gets();
        proxy.server_says(response(&id, text("As you wish")));
        assert_eq!(proxy.host_gets(), response(&id, text("As you wish")));
        assert_eq!(proxy.folder.outcomes(), [outcome]);
    }
}

#[test]
fn a_call_that_needs_a_sign_in_or_another_revision_is_made_again_at_once() {
    for (code, is_made) in [(-32042, true), (-32022, true), (-32603, false)] {
        let mut proxy = Proxy::new();
        let error = json!({"id": proxy.begin(hi()), "error": {"code": code, "message": "no"}});
        proxy.server_says(&error);
        assert_eq!(proxy.host_gets(), error);
        assert_eq!(proxy.call(hi()).is_made, is_made);
    }
}

#[test]
fn a_task_s_call_ends_when_the_task_is_seen_to() {
    let ends = [
        (with(task("completed"), json!({"result": made("a")})), json!(["done", "acted", "a"])),
        (
            with(task("completed"), json!({"result": failure("no")})),
            json!(["failed", "unknown", null]),
        ),
        (with(task("failed"), json!({"error": {"code": 1}})), json!(["failed", "unknown", null])),
        (task("cancelled"), json!(["cancelled", "unknown", null])),
    ];
    for (is_polled, (end, wanted)) in
        [true, false].into_iter().flat_map(|it| ends.clone().map(|end| (it, end)))
    {
        let mut proxy = Proxy::new();
        proxy.exchange(CALL, hi(), with(task("working"), json!({"resultType": "task"})));
        proxy.exchange("tasks/get", json!({"taskId": "t-1"}), task("working"));
        proxy.exchange("tasks/get", json!({"taskId": "another"}), end.clone());
        assert!(proxy.folder.records().is_empty());
        if is_polled {
            proxy.exchange("tasks/get", json!({"taskId": "t-1"}), end);
        } else {
            proxy.server_says(notification("notifications/tasks", end.clone()));
            assert_eq!(proxy.host_gets()["params"], end);
        }
        assert_eq!(ending(&proxy), wanted);
    }
}

fn with_a_task_of_2025() -> Proxy {
    let mut proxy = Proxy::new();
    proxy.exchange(CALL, with(hi(), json!({"task": {}})), json!({"task": task("working")}));
    proxy
}

#[test]
fn a_task_of_2025_has_its_result_fetched_by_itself() {
    let mut proxy = with_a_task_of_2025();
    proxy.exchange("tasks/get", json!({"taskId": "t-1"}), task("completed"));
    proxy.exchange("tasks/result", json!({"taskId": "t-1"}), made("a"));
    assert_eq!(ending(&proxy), json!(["done", "acted", "a"]));

    let mut proxy = with_a_task_of_2025();
    proxy.server_says(notification("notifications/tasks/status", task("completed")));
    proxy.host_gets();
    proxy.close();
    assert_eq!(ending(&proxy), json!(["done", "acted", null]));
}

#[test]
fn a_task_that_is_lost_or_never_seen_to_end_needs_a_person() {
    let mut lost = with_a_task_of_2025();
    let id = lost.ask("tasks/get", json!({"taskId": "t-1"}));
    lost.server_gets();
    lost.server_says(json!({"id": id, "error": {"code": -32602, "message": "no such task"}}));
    lost.host_gets();
    for mut proxy in [lost, with_a_task_of_2025()] {
        proxy.close();
        assert_eq!(ending(&proxy), json!(["no answer", "unknown", null]));
        assert_eq!(proxy.folder.json("report audit")["summary"]["unmapped_outcomes"], json!({}));
        proxy.kill().start("").insist(hi()).stopped_as("unknown");
    }
}

#[test]
fn a_retry_waits_for_the_task() {
    let mut proxy = with_a_task_of_2025();
    proxy.ask(CALL, hi());
    proxy.exchange("tasks/result", json!({"taskId": "t-1"}), made("a"));
    assert_eq!(proxy.host_gets()["result"]["structuredContent"]["id"], "a");
}

#[test]
fn a_timeout_is_passed_on_once_the_wait_is_over_and_then_needs_a_person() {
    let mut proxy = Folder::with_settings("wait-after-timeout = '200ms'").start("");
    let id = proxy.begin(hi());
    proxy.cancel(&id, TIMED_OUT);
    assert_eq!(proxy.server_gets(), cancellation(&id, TIMED_OUT));
    assert_eq!(ending(&proxy), json!(["timeout", "unknown", null]));
    proxy.insist(hi()).stopped_as("unknown");
}

#[test]
fn the_timeout_of_a_read_is_passed_on_at_once() {
    let mut proxy = Proxy::new();
    let id = proxy.begin(tool("get_issue", json!({})));
    proxy.cancel(&id, TIMED_OUT);
    proxy.host_says("after it");
    assert_eq!(proxy.server_gets(), cancellation(&id, TIMED_OUT));
}

#[test]
fn the_host_hears_no_more_of_a_call_that_timed_out() {
    let mut proxy = Proxy::new();
    let progress = notification("notifications/progress", json!({"progressToken": "p"}));
    let id = proxy.begin(with(hi(), json!({"_meta": {"progressToken": "p"}})));
    proxy.server_says(&progress);
    assert_eq!(proxy.host_gets(), progress);
    proxy.cancel(&id, TIMED_OUT);
    proxy.assert_quiet();
    proxy.server_says(&progress);
    proxy.finish(&id);
    proxy.folder.wait_for_records(1);
    proxy.assert_quiet();
}

#[test]
fn a_retry_that_is_cancelled_while_it_waits_is_never_made() {
    let mut proxy = Proxy::new();
    let first = proxy.begin(hi());
    let retry = proxy.ask(CALL, hi());
    proxy.cancel(&retry, "user cancelled");
    proxy.assert_quiet();
    proxy.server_says(json!({"id": first, "error": {"code": -32042}}));
    assert_eq!(proxy.host_gets()["id"], first);
    proxy.folder.wait_for_records(2);
    proxy.assert_quiet();
    assert_eq!(proxy.folder.outcomes(), ["input required", "not sent"]);
}

#[test]
fn a_call_with_no_id_or_no_name_has_a_record_too() {
    let mut proxy = Proxy::new();
    proxy.host_says(notification(CALL, hi()));
    proxy.server_gets();
    proxy.call_failing(json!([]), "invalid").made();
    assert_eq!(proxy.folder.outcomes(), ["no answer", "failed"]);
}

#[test]
fn a_write_that_timed_out_is_cancelled_once_another_of_its_repeatable_tool_is_made() {
    let mut proxy = Proxy::new();
    let old = proxy.begin(tool("set_status", json!({"to": "old"})));
    proxy.cancel(&old, TIMED_OUT);
    proxy.call(hi()).made();
    proxy.begin(tool("set_status", json!({"to": "new"})));
    proxy.host_says("after it");
    assert_eq!(proxy.server_gets(), cancellation(&old, TIMED_OUT));
}

#[test]
fn a_user_who_cancels_the_retry_cancels_the_call_that_it_waits_for() {
    let mut proxy = Proxy::new();
    let first = proxy.begin(hi());
    proxy.cancel(&first, TIMED_OUT);
    for reason in [TIMED_OUT, "user cancelled"] {
        proxy.assert_quiet();
        let retry = proxy.ask(CALL, hi());
        proxy.cancel(&retry, reason);
    }
    proxy.host_says("after it");
    assert_eq!(proxy.server_gets(), cancellation(&first, TIMED_OUT));
}

#[test]
fn a_task_whose_id_came_too_late_for_the_host_is_not_waited_for() {
    let mut proxy = Proxy::new();
    let id = proxy.begin(hi());
    proxy.cancel(&id, TIMED_OUT);
    proxy.assert_quiet();
    proxy.server_says(response(&id, with(task("working"), json!({"resultType": "task"}))));
    let answer = proxy.call(hi()).stopped_as("unknown");
    assert!(note_in(&answer)["data"]["message"].as_str().unwrap().contains("t-1"));
}

#[test]
fn a_call_that_ran_beside_a_declined_question_keeps_its_id() {
    let mut proxy = Proxy::new();
    let id = proxy.begin(hi());
    proxy.begin(tool("ask", json!({})));
    proxy.server_says(request("q", "elicitation/create", json!({})));
    proxy.host_gets();
    proxy.host_says(response("q", json!({"action": "decline"})));
    proxy.server_gets();
    proxy.finish(&id);
    proxy.host_gets();
    assert_eq!(ending(&proxy), json!(["input refused", "unknown", "id-1"]));
}
