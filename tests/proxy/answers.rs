//! Our own answers fit the revision and the tool.

use serde_json::{Value, json};

use crate::proxy::*;

fn members(answer: &Value) -> Vec<&str> {
    answer["result"].as_object().unwrap().keys().map(String::as_str).collect()
}

#[test]
fn an_answer_has_only_what_its_revision_has() {
    let stateless = json!({"_meta": {"io.modelcontextprotocol/protocolVersion": "2026-07-28"}});
    let revisions: [(_, _, &[_]); 3] = [
        ("2025-03-26", hi(), &["_meta", "content", "isError"]),
        ("2025-06-18", hi(), &["_meta", "content", "isError", "structuredContent"]),
        (
            "",
            with(hi(), stateless),
            &["_meta", "content", "isError", "resultType", "structuredContent"],
        ),
    ];
    for (revision, call, wanted) in revisions {
        let folder = Folder::new();
        let mut proxy = folder.start_as(folder.command("proxy --journal audit"), &[]);
        if !revision.is_empty() {
            proxy.introduce(revision);
        }
        proxy.list_tools();
        proxy.call(call.clone()).made();
        assert_eq!(members(&proxy.call(call).stopped_as("repeat")), wanted);
    }
}

#[test]
fn done_before_with_no_result_is_a_success_only_where_no_schema_could_reject_it() {
    let mut proxy = Folder::with_settings("tools.'*'.once = true").start("");
    for (name, wanted) in
        [("send", "structuredContent"), ("create_issue", "isError"), ("unlisted", "isError")]
    {
        proxy.call(tool(name, json!({}))).made();
        let answer = proxy.call(tool(name, json!({}))).stopped_as("done_before");
        assert_eq!(members(&answer), ["_meta", "content", wanted]);
    }
}

#[test]
fn a_host_that_asked_for_a_task_gets_an_error_with_the_answer() {
    let mut proxy = Proxy::new();
    proxy.call(hi()).made();
    let called = proxy.call(with(hi(), json!({"task": {}})));
    assert!(!called.is_made);
    assert_eq!(called.answer["error"]["data"]["tracing-tool-audit/answer"]["status"], "repeat");
}

#[test]
fn an_error_that_will_stop_every_retry_says_so_before_its_own_text() {
    let mut proxy = Folder::with_settings("tools.send.once = true").start("");
    let answer = proxy.call_failing(hi(), "504").made();
    assert_eq!(
        (status(&answer), &answer["result"]["content"][1]["text"]),
        ("unknown", &json!("504"))
    );
    proxy.insist(hi()).stopped_as("unknown");
}

#[track_caller]
fn assert_only_reads_go_on(proxy: &mut Proxy, cause: &str) {
    for name in ["send", "set_status"] {
        let answer = proxy.call(tool(name, json!({}))).stopped_as("unchecked");
        assert!(
            answer["result"]["content"][0]["text"].as_str().unwrap().contains(cause),
            "{answer}"
        );
    }
    proxy.call(tool("get_issue", json!({}))).made();
}

#[test]
fn with_no_journal_only_reads_go_on_and_their_records_go_to_standard_error() {
    let folder = Folder::new();
    std::fs::write(folder.join("audit"), "a file").unwrap();
    let mut proxy = folder.start("");
    assert_only_reads_go_on(&mut proxy, "cannot create the journal directory");
    proxy.close();
    assert_eq!(folder.json("report stderr")["summary"]["records"], 3);
}

#[test]
fn when_the_journal_fails_only_reads_go_on_until_it_is_back() {
    let mut proxy = Proxy::new();
    let journal = proxy.folder.join("audit");
    std::fs::remove_dir_all(&journal).unwrap();
    std::fs::write(&journal, "a file").unwrap();
    assert_only_reads_go_on(&mut proxy, "audit");
    std::fs::remove_file(&journal).unwrap();
    crate::support::eventually("a call", || proxy.call(hi()).is_made);
    // The secret is back with it.
    proxy.kill().start("").call(hi()).stopped_as("repeat");
}

#[test]
fn a_journal_that_has_lost_its_secret_is_not_taken_for_empty() {
    let mut proxy = Proxy::new();
    proxy.begin(hi());
    let folder = proxy.kill();
    std::fs::remove_file(folder.join("audit/proxy.secret")).unwrap();
    assert_only_reads_go_on(&mut folder.start(""), "proxy.secret: it is gone");
}
