//! With no settings, a wanted call reaches the server and a harmful repeat does not.

use serde_json::{Value, json};

use crate::proxy::*;

fn tests() -> Value {
    tool("run", json!({"command": "test"}))
}

fn issue() -> Value {
    tool("create_issue", json!({"title": "a"}))
}

#[test]
fn a_read_and_an_idempotent_write_are_made_each_time() {
    let mut proxy = Proxy::new();
    for name in ["get_issue", "get_issue", "set_status", "set_status"] {
        proxy.call(tool(name, json!({"number": 7}))).made();
    }
    assert_eq!(proxy.folder.json("report audit")["summary"]["needs_attention"], false);
}

#[test]
fn a_call_is_made_again_after_another_that_may_act() {
    let mut proxy = Proxy::new();
    for to in ["on", "off", "on"] {
        proxy.call(tool("set_light", json!({"to": to}))).made();
    }
    proxy.call_failing(tests(), "exit 1").made();
    proxy.call(tool("edit", json!({"line": 3}))).made();
    proxy.call(tests()).made();
    proxy.call_failing(issue(), "no such label").made();
    proxy.call(tool("create_label", json!({}))).made();
    proxy.call(issue()).made();
}

#[test]
fn a_read_in_between_does_not_let_a_repeat_through() {
    let mut proxy = Proxy::new();
    proxy.call(hi()).made();
    proxy.call(tool("get_issue", json!({}))).made();
    proxy.call(hi()).stopped_as("repeat");
}

#[test]
fn a_repeat_is_stopped_until_its_model_has_had_time_to_read_that() {
    let mut proxy = Proxy::new();
    proxy.call(hi()).made();
    for _ in 0..2 {
        let answer = proxy.call(hi()).stopped_as("repeat");
        assert_eq!(note_in(&answer)["data"]["ids"], json!(["id-1"]));
        assert_eq!(answer["result"]["isError"], true);
    }
    std::thread::sleep(std::time::Duration::from_millis(1100));
    assert_eq!(proxy.call_failing(hi(), "exit 1").made()["result"], failure("exit 1"));
}

#[test]
fn a_retry_after_an_error_is_stopped_once() {
    let mut proxy = Proxy::new();
    let long = "test ... ok\n".repeat(5000) + "504 from upstream";
    assert_eq!(proxy.call_failing(hi(), &long).made()["result"], failure(&long));
    proxy.call(hi()).stopped_as("repeat");
    proxy.insist(hi()).made();
    assert_eq!(proxy.folder.json("blocked audit")["blocked"], json!([]));
}

#[test]
fn a_user_s_cancellation_is_passed_on_and_the_call_can_be_made_again() {
    for reason in ["user cancelled", "caller cancelled", "AbortError: This operation was aborted"] {
        let mut proxy = Proxy::new();
        let id = proxy.begin(tests());
        proxy.cancel(&id, reason);
        assert_eq!(proxy.server_gets(), cancellation(&id, reason));
        proxy.folder.wait_for_records(1);
        proxy.insist(tests()).made();
        assert_eq!(proxy.folder.outcomes(), ["cancelled", "not sent", "done"]);
    }
}

#[test]
fn a_retry_after_a_timeout_gets_the_first_call_s_result() {
    // The words of the TypeScript, Python and Rust clients.
    for (reason, has_ended) in
        [(TIMED_OUT, false), ("timed out after 60.0s", true), ("request timeout", false)]
    {
        let mut proxy = Proxy::new();
        let first = proxy.begin(issue());
        proxy.cancel(&first, reason);
        proxy.assert_quiet();
        if has_ended {
            proxy.finish(&first);
            proxy.folder.wait_for_records(1);
        }
        let retry = proxy.ask("tools/call", issue());
        if !has_ended {
            proxy.assert_quiet();
            proxy.finish(&first);
        }
        let answer = proxy.host_gets();
        assert_eq!((&answer["id"], status(&answer)), (&retry, "done_before"));
        assert_eq!(answer["result"]["structuredContent"], json!({"id": "id-1"}));
        assert_eq!(answer["result"]["content"][1]["text"], "Made id-1");
        assert_eq!(answer["result"]["isError"], Value::Null);
        proxy.assert_quiet();
        assert_eq!(proxy.folder.json("report audit")["summary"]["verdicts"]["once"], 1);
    }
}

#[test]
fn calls_that_were_sent_together_act_once_even_with_another_between_them() {
    let mut proxy = Proxy::new();
    let calls = [
        request("a", "tools/call", hi()),
        request("b", "tools/call", tests()),
        request("c", "tools/call", hi()),
    ];
    proxy.host_says(calls.map(|call| call.to_string()).join("\n"));
    for id in ["a", "b"] {
        assert_eq!(proxy.server_gets()["id"], id);
        proxy.finish(&id.into());
    }
    let answers = [(); 3].map(|()| proxy.host_gets());
    let twin = answers.iter().find(|answer| answer["id"] == "c").unwrap();
    assert_eq!((status(twin), &note_in(twin)["data"]["ids"]), ("done_before", &json!(["id-1"])));
    proxy.assert_quiet();
}

#[test]
fn two_calls_at_once_that_each_clear_another_field_are_not_taken_for_one() {
    let mut proxy = Proxy::new();
    let clear = |field: &str| tool("update", json!({"issue": 7, "set": {field: null}}));
    let first = proxy.begin(clear("assignee"));
    proxy.ask("tools/call", clear("due"));
    proxy.assert_quiet();
    proxy.finish(&first);
    assert_eq!([(); 2].map(|()| status(&proxy.host_gets()).to_owned()), ["", "repeat"]);
    proxy.insist(clear("due")).made();
}

#[test]
fn numbers_that_a_float_would_make_equal_are_different_arguments() {
    let mut proxy = Proxy::new();
    for (id, account) in [(8, "123456789012345678901234"), (9, "123456789012345678901235")] {
        proxy.host_says(format!(r#"{{"id":{id},"method":"tools/call","params":{{"name":"pay","arguments":{{"to":{account}}}}}}}"#));
        assert!(proxy.text_at(Side::Server).contains(account));
        proxy.server_says(format!(
            r#"{{"id":{id},"result":{{"structuredContent":{{"id":{account}}}}}}}"#
        ));
        proxy.host_gets();
        assert_eq!(proxy.folder.records().pop().unwrap()["external_id"], account);
    }
}

#[test]
fn after_a_crash_only_a_person_releases_the_call() {
    let mut proxy = Proxy::new();
    proxy.begin(issue());
    let mut proxy = proxy.kill().start("");
    proxy.insist(tool("create_issue", json!({"title": "a", "label": null}))).stopped_as("unknown");
    let answer = proxy.insist(issue()).stopped_as("unknown");
    assert_eq!(proxy.folder.outcomes(), ["interrupted", "not sent", "not sent"]);
    assert_eq!(proxy.folder.json("blocked audit")["blocked"][0]["tool"], "create_issue");

    let release = note_in(&answer)["data"]["release"].as_str().unwrap();
    let words = release
        .replace("tool-audit ", "")
        .replace('\'', "")
        .replace("WHO", "on-call")
        .replace("WHY", "checked");
    crate::support::succeed(&mut proxy.folder.command(&words));
    proxy.call(issue()).made();
}

#[test]
fn a_run_that_is_played_again_after_a_restart_makes_no_call() {
    let mut proxy = Proxy::new();
    proxy.call(issue()).made();
    proxy.call(hi()).made();
    let mut proxy = proxy.kill().start("");
    proxy.call(issue()).stopped_as("repeat");
    proxy.call(hi()).stopped_as("repeat");
}

#[test]
fn proxies_that_share_a_journal_make_one_call() {
    let folder = Folder::new();
    let (mut first, mut second) = (folder.start(""), folder.start(""));
    let id = first.begin(hi());
    second.ask("tools/call", hi());
    second.assert_quiet();
    first.finish(&id);
    assert_eq!(note_in(&second.host_gets())["data"]["ids"], json!(["id-1"]));
    second.assert_quiet();
}

#[test]
fn another_conversation_command_or_directory_is_another_scope_unless_one_is_given() {
    let in_chat = |id: &str| with(hi(), json!({"_meta": {"vscode.conversationId": id}}));
    for (flags, is_made) in [("", true), ("--scope desk", false)] {
        let folder = Folder::new();
        let mut proxy = folder.start(flags);
        proxy.call(in_chat("a")).made();
        proxy.call(in_chat("a")).stopped_as("repeat");
        assert_eq!(proxy.call(in_chat("b")).is_made, is_made);

        let mut other_command =
            folder.start_as(folder.command(&format!("proxy --journal audit {flags}")), &["other"]);
        assert_eq!(other_command.call(in_chat("a")).is_made, is_made);
        let mut elsewhere = folder.command(&format!("proxy --journal . {flags}"));
        elsewhere.current_dir(folder.join("audit"));
        let mut elsewhere = folder.start_as(elsewhere, &[]);
        assert_eq!(elsewhere.call(in_chat("a")).is_made, is_made);
    }
}

#[test]
fn hints_come_from_every_page_and_until_then_a_tool_may_act() {
    let folder = Folder::new();
    let mut proxy = folder.start_as(folder.command("proxy --journal audit"), &[]);
    let mut number = 0;
    let mut may_act = |proxy: &mut Proxy, name: &str| {
        number += 1;
        proxy.call(tool(name, json!({"number": number}))).made();
        !proxy.call(tool(name, json!({"number": number}))).is_made
    };
    let page = |name: &str, is_read_only: bool| json!({"tools": [{"name": name, "annotations": {"readOnlyHint": is_read_only}}]});
    assert!(may_act(&mut proxy, "a"));
    proxy.exchange("tools/list", json!({}), with(page("a", true), json!({"nextCursor": "2"})));
    proxy.exchange("tools/list", json!({"cursor": "2"}), page("b", true));
    assert!(!may_act(&mut proxy, "a") && !may_act(&mut proxy, "b"));
    proxy.exchange("tools/list", json!({}), page("a", false));
    assert!(may_act(&mut proxy, "a") && !may_act(&mut proxy, "b"));
}

#[test]
fn if_the_host_does_not_list_changed_tools_the_proxy_does_before_it_stops_one() {
    for is_still_read_only in [true, false] {
        let (mut proxy, read) = (Proxy::new(), tool("get_issue", json!({})));
        proxy.server_says(notification("notifications/tools/list_changed", json!({})));
        proxy.host_gets();
        proxy.call(read.clone()).made();

        let id = proxy.ask("tools/call", read);
        let last =
            json!([{"name": "get_issue", "annotations": {"readOnlyHint": is_still_read_only}}]);
        let pages = [
            (Value::Null, json!({"tools": [], "nextCursor": "2"})),
            (json!("2"), json!({"tools": last})),
        ];
        for (cursor, page) in pages {
            let asked = proxy.server_gets();
            assert_eq!(
                (&asked["method"], &asked["params"]["cursor"]),
                (&json!("tools/list"), &cursor)
            );
            proxy.server_says(response(&asked["id"], page));
        }
        if is_still_read_only {
            assert_eq!(proxy.server_gets()["id"], id);
            proxy.finish(&id);
        }
        assert_eq!(status(&proxy.host_gets()), if is_still_read_only { "" } else { "repeat" });
        proxy.assert_quiet();
    }
}

#[test]
fn arguments_that_cannot_be_read_are_compared_as_they_are_written() {
    let mut proxy = Proxy::new();
    let call = r#"{"id":9,"method":"tools/call","params":{"name":"send","arguments":{"text":"cut \ud83d"}}}"#;
    proxy.host_says(call);
    assert_eq!(proxy.line_at(&[Side::Host, Side::Server]).0, Side::Server);
    proxy.finish(&9.into());
    proxy.host_gets();
    proxy.host_says(call);
    assert_eq!(status(&proxy.host_gets()), "repeat");
}
