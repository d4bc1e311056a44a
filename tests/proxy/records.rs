//! What a record says, where it is, and what is in none.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::proxy::*;
use crate::support::{only, succeed};

#[test]
fn with_no_flag_the_journal_is_private_and_standard_error_names_it() {
    for (state, journal) in [("", ".local/state/tool-audit"), ("state", "state/tool-audit")] {
        let folder = Folder::new();
        let mut command = folder.command("proxy");
        command.envs(Some(("XDG_STATE_HOME", folder.join(state))).filter(|_| !state.is_empty()));
        let mut proxy = folder.start_as(command, &[]);
        proxy.call(hi()).made();
        assert_eq!(proxy.close(), 0);
        let journal = folder.join(journal);
        assert_eq!(folder.stderr(), format!("tool-audit: the journal is {}\n", journal.display()));
        assert_eq!(records_in(&journal).len(), 1);
        let files = fs::read_dir(&journal).unwrap().map(|file| file.unwrap().path());
        for path in files.chain([journal.clone()]) {
            assert_eq!(path.metadata().unwrap().permissions().mode() & 0o077, 0, "{path:?}");
            assert!(path.extension().is_none_or(|it| it != "inflight"), "it did not end cleanly");
        }
    }
}

#[test]
fn the_host_s_ids_are_in_the_record() {
    let hosts = [
        ("vscode.conversationId", "claudecode/toolUseId"),
        ("threadId", "callId"),
        ("agent-session-id", "agent-tool-call-request-id"),
    ];
    let (trace, span) = ("0af7651916cd43dd8448eb211c80319c", "b7ad6b7169203331");
    let mut proxy = Proxy::new();
    for ((conversation, call), name) in hosts.into_iter().zip(["send", "get_issue", "set_status"]) {
        let meta = json!({conversation: "chat-1", call: "call-1", "traceparent": format!("00-{trace}-{span}-01")});
        proxy.call(with(tool(name, json!({})), json!({"_meta": meta}))).made();
        let record = proxy.folder.records().pop().unwrap();
        let ids = ["run_id", "call_id", "trace_id", "span_id"].map(|key| &record[key]);
        assert_eq!(ids, ["chat-1", "call-1", trace, span]);
        assert_eq!(record["fields"]["server"], "desk");
    }
    proxy.call(with(hi(), json!({"_meta": {"traceparent": "00-xyz-1-01"}}))).made();
    assert_eq!(proxy.folder.records().pop().unwrap()["trace_id"], Value::Null);
}

#[test]
fn an_id_is_found_in_json_that_is_given_as_text() {
    let mut proxy = Proxy::new();
    proxy.exchange("tools/call", hi(), text("{\n  \"id\": 812\n}"));
    assert_eq!(only(proxy.folder.records())["external_id"], "812");
}

#[test]
fn no_secret_of_the_command_or_the_environment_is_recorded_even_if_it_is_repeated() {
    let secrets = ["in-the-flag", "in-the-url", "in-the-variable", "in-the\\other"];
    let folder = Folder::new();
    let mut command = folder.command("proxy --journal audit");
    command
        .envs([("DESK_TOKEN", secrets[2]), ("PASSWORD", secrets[3])])
        .env("PWD", folder.join(""));
    let words = ["sh", "--api-key", secrets[0], "postgres://me:in-the-url@db/shop", "with-no-name"];
    let mut proxy = folder.start_as(command, &words);
    let all = secrets.join(" ");
    proxy.call_failing(tool("send", json!({"text": all, "in": folder.join("")})), &all).made();
    proxy.close();

    assert_eq!(only(folder.records())["arguments"]["in"], json!(folder.join("")));
    let files = fs::read_dir(folder.join("audit"))
        .unwrap()
        .flat_map(|file| fs::read_to_string(file?.path()));
    let written = files.collect::<String>() + &folder.stderr();
    assert!(!written.contains("in-the") && !written.contains("with-no-name"), "{written}");
}

#[test]
fn the_server_gets_its_words_as_they_were_typed() {
    let mut command = Folder::new().command("proxy --journal");
    let journal = tempfile::tempdir().unwrap();
    let words = ["postgres://me:hunter2@db/shop?password=x", "--", "--journal", "", "a b"];
    command.current_dir(&journal).args([".", "--", "printf", "%s\\n"]).args(words);
    assert_eq!(succeed(&mut command).0, words.join("\n") + "\n");
}

#[test]
fn record_only_stops_nothing_and_a_report_shows_the_repeat() {
    let mut proxy = Folder::with_settings("tools.send.once = true").start("--record-only");
    for name in ["set_status", "set_status", "get_issue", "get_issue"] {
        proxy.call(tool(name, json!({}))).made();
    }
    assert_eq!(proxy.folder.json("report audit")["summary"]["needs_attention"], false);
    let id = proxy.begin(hi());
    proxy.cancel(&id, TIMED_OUT);
    assert_eq!(proxy.server_gets(), cancellation(&id, TIMED_OUT));
    proxy.call(hi()).made();
    let report = proxy.folder.json("report audit");
    assert!(report["summary"]["warnings"]["repeated"].as_u64() > Some(0), "{report}");
}

#[test]
fn record_only_does_not_take_calls_for_one_that_differ_in_a_redacted_value() {
    let mut proxy = Folder::new().start("--record-only");
    for token in ["USDC", "EURC"] {
        let call = tool("send", json!({"token": token}));
        proxy.call(with(call, json!({"_meta": {"threadId": "chat-1"}}))).made();
    }
    assert_eq!(proxy.folder.json("report audit")["summary"]["verdicts"]["once"], 2);
}

#[test]
fn record_only_goes_on_with_no_journal() {
    let folder = Folder::new();
    fs::write(folder.join("audit"), "a file").unwrap();
    folder.start("--record-only").call(hi()).made();
}

#[test]
fn the_other_commands_work_on_its_journal() {
    let mut proxy = Proxy::new();
    proxy.call(hi()).made();
    proxy.call(hi()).stopped_as("repeat");
    let folder = proxy.kill();
    let report = folder.json("report audit");
    assert_eq!(
        [&report["summary"]["actions"], &report["coverage"]["unread"]],
        [&json!(1), &json!([])]
    );
    let key = succeed(&mut folder.command("seal --new-key key")).0;
    succeed(&mut folder.command("seal audit --key key"));
    succeed(&mut folder.command(&format!("verify audit --public-key {key}")));
}

#[test]
fn a_journal_of_version_1_still_stops_its_call() {
    let (folder, stored) =
        (Folder::new(), concat!(env!("CARGO_MANIFEST_DIR"), "/tests/compatibility/proxy"));
    succeed(std::process::Command::new("cp").args(["-R", stored]).arg(folder.join("audit")));
    fs::write(folder.join("audit.toml"), "tools.send.once = true").unwrap();
    let mut command = folder.command("proxy --journal");
    // The scope stands for this directory and the server's command.
    command
        .arg(folder.join("audit"))
        .current_dir("/")
        .env("TOOL_AUDIT_CONFIG", folder.join("audit.toml"));
    let mut proxy = folder.start_as(command, &[]);
    let call = with(hi(), json!({"_meta": {"threadId": "chat-1"}}));
    proxy.call(call).stopped_as("unknown");
}

#[test]
fn a_secret_is_found_in_a_header_in_json_and_in_an_error_even_with_no_telling_name() {
    let secrets = [
        "in-the-header",
        "in-the-json",
        "in-the-second",
        "in-the-pat-0123456789",
        "in-the-key-0123456789",
    ];
    let folder = Folder::new();
    let mut command = folder.command("proxy --journal audit");
    command.env(
        "HEADERS",
        r#"{"Authorization":"Bearer in-the-json","V":"1","api_secret":"in-the-second"}"#,
    );
    command.env("GITHUB_PAT", secrets[3]);
    let words = ["sh", "--header", "Authorization: Bearer in-the-header", "--key", secrets[4]];
    folder
        .start_as(command, &words)
        .call_failing(hi(), &format!("bad: {}", secrets.join(" ")))
        .made();
    assert_eq!(only(folder.records())["error"], format!("bad:{}", " [redacted]".repeat(5)));
}
