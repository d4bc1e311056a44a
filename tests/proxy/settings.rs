//! The rules of the settings file.

use serde_json::{Value, json};

use crate::proxy::*;
use crate::support::eventually;

#[test]
fn rules_stand_before_hints_and_a_narrow_table_before_a_wide_one() {
    let settings = r#"
        read-only = ["search_*"]
        tools."*_issue".once = true
        tools."add_*".repeatable = true
        tools.add_user.once = true
        tools.search_and_pay.once = true
        tools.look.read-only = true
        tools.set_status.repeatable = false
    "#;
    let mut proxy = Folder::with_settings(settings).start("");
    let wanted = [
        ("search_all", ""),
        ("look", ""),
        ("add_one", ""),
        ("add_user", "done_before"),
        ("get_issue", ""),
        ("close_issue", "done_before"),
        ("search_and_pay", "done_before"),
        ("set_status", "repeat"),
    ];
    for (name, wanted) in wanted {
        proxy.call(tool(name, json!({}))).made();
        let again = proxy.call(tool(name, json!({})));
        assert_eq!((name, status(&again.answer), again.is_made), (name, wanted, wanted.is_empty()));
    }
}

#[test]
fn identifying_arguments_stop_a_reworded_call() {
    let mut proxy = Folder::with_settings("tools.bill.identified-by = ['order.id']").start("");
    let bill = |id: Value, memo: &str| tool("bill", json!({"order": {"id": id}, "memo": memo}));
    proxy.call(bill(7.into(), "a")).made();
    proxy.call(bill(8.into(), "a")).made();
    proxy.call(bill(7.into(), "b")).stopped_as("done_before");
    proxy.call(bill(Value::Null, "b")).stopped_as("unchecked");
}

#[test]
fn an_id_is_at_a_path_or_in_the_text() {
    let settings = r"
        tools.bill.id-at = 'invoice.number'
        tools.commit.id-pattern = 'with hash (\w+)'
        tools.file.id-pattern = '[A-Z]+-\d+'
    ";
    let mut proxy = Folder::with_settings(settings).start("");
    let invoice = json!({"structuredContent": {"id": "no", "invoice": {"number": "inv-1"}}});
    proxy.exchange("tools/call", tool("bill", json!({})), invoice);
    proxy.exchange("tools/call", tool("commit", json!({})), text("Committed with hash 3f2a."));
    proxy.exchange("tools/call", tool("file", json!({})), text("Filed OPS-12"));
    proxy.exchange("tools/call", tool("file", json!({"again": true})), text("Filed"));
    let ids = Vec::from_iter(proxy.folder.records().iter().map(|it| it["external_id"].clone()));
    assert_eq!(json!(ids), json!(["inv-1", "3f2a", "OPS-12", null]));
}

#[test]
fn a_name_is_redacted_for_its_tools_and_still_tells_calls_apart() {
    let mut proxy =
        Folder::with_settings("tools.'*'.redact = ['iban']\ntools.send.redact = ['text']")
            .start("");
    for text in ["one", "two"] {
        proxy
            .call_failing(tool("send", json!({"text": text, "iban": "DE02"})), "bad iban: DE02")
            .made();
    }
    proxy.call(tool("post", json!({"text": "open", "iban": "DE02"}))).made();
    let records = proxy.folder.records();
    assert_eq!(records[0]["arguments"], json!({"text": "[redacted]", "iban": "[redacted]"}));
    assert_eq!(records[0]["error"], "bad iban: [redacted]");
    assert_eq!(records[2]["arguments"], json!({"text": "open", "iban": "[redacted]"}));
}

#[test]
fn retention_deletes_old_records() {
    let mut proxy = Proxy::new();
    proxy.call(tool("get_issue", json!({}))).made();
    proxy.close();
    let folder = proxy.kill();
    let long_ago = std::time::SystemTime::now() - std::time::Duration::from_hours(48);
    for file in std::fs::read_dir(folder.join("audit"))
        .unwrap()
        .flat_map(|file| std::fs::File::open(file?.path()))
    {
        file.set_modified(long_ago).unwrap();
    }
    folder.start("").close();
    assert_eq!(folder.records().len(), 1);
    std::fs::write(folder.join("audit.toml"), "retention = '1d'").unwrap();
    folder.start("").close();
    assert_eq!(folder.records().len(), 0);
}

#[test]
fn a_rule_for_no_tool_is_named() {
    let proxy =
        Folder::with_settings("tools.send.once = true\ntools.create_isue.once = true").start("");
    eventually("the note", || proxy.folder.stderr().contains("\"create_isue\""));
    assert!(!proxy.folder.stderr().contains("\"send\""));
}

#[test]
fn settings_that_make_no_sense_start_no_server() {
    let cases = [
        ("tools.send.onse = true", "unknown field `onse`"),
        (
            "[tools.send]\nrepeatable = true\nidentified-by = ['to']",
            "tools.\"send\": a tool is only one of",
        ),
        ("tools.send.id-pattern = '('", "id-pattern"),
        ("retention = 'soon'", "retention: expected a duration"),
    ];
    for (settings, why) in cases {
        let folder = Folder::with_settings(settings);
        let output = folder.command("proxy -- touch started").output().unwrap();
        assert!(String::from_utf8_lossy(&output.stderr).contains(why), "{output:?}");
        assert!(output.status.code() == Some(2) && !folder.join("started").exists());
    }
}
