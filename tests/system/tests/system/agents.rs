//! The spans of real agent libraries, through a real Collector. Each agent bills one order twice,
//! fails on one and bills one once.

use std::fs::{self, File};
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use crate::collector::*;
use crate::support::*;

fn python(script: &str) -> Command {
    let mut command = Command::new(tool("agents/bin/python"));
    command.env_clear().arg(repository("tests/system/agents").join(script));
    command.env("PYTHONPYCACHEPREFIX", tool("agents").join("cache"));
    command.envs([("FASTMCP_CHECK_FOR_UPDATES", "off"), ("LANGSMITH_TRACING", "false")]);
    command
}

/// Node looks for a script's packages beside it, and for those of standard input where it runs.
fn node(script: &str) -> Command {
    let mut command = Command::new("node");
    command.env_clear().env("PATH", std::env::var_os("PATH").unwrap());
    command.arg("--input-type=module").current_dir(tool("node"));
    command.stdin(File::open(repository("tests/system/agents").join(script)).unwrap());
    command
}

/// The Collector has written the spans by the time that the agent's exporter hears from it.
fn traced(mut agent: Command, more_configuration: &str) -> Collector {
    let collector = Collector::start("otlp.yaml", Path::new(""), more_configuration);
    agent.env("OTEL_EXPORTER_OTLP_ENDPOINT", format!("http://{}", collector.http));
    succeed(agent.env("OTEL_SERVICE_NAME", "agent"));
    collector
}

/// What `show` says of each action. The spans are given twice, as after a redelivery.
fn actions(collector: &Collector, fields: &[&str]) -> Value {
    let mut show = tool_audit();
    show.args(["show", "create_invoice", "--spans", "--json"]);
    show.args(collector.files()).args(collector.files());
    let output =
        show.args(fields.iter().map(|field| format!("--span-field={field}"))).output().unwrap();
    assert_eq!(output.status.code(), Some(1), "{output:?}");
    let text = String::from_utf8(output.stdout).unwrap();
    assert!(!text.contains("hunter2") && !text.contains("only in the result"), "{text}");
    let answer: Value = serde_json::from_str(&text).unwrap();
    assert_eq!([&answer["summary"]["gaps"], &answer["summary"]["damaged"]], [0, 0]);
    let actions =
        list(&answer["actions"]).inspect(|action| assert_eq!(action["rests_on_spans"], true));
    actions
        .map(|action| json!([action["verdict"], action["calls"], action["external_ids"]]))
        .collect()
}

fn expected() -> Value {
    json!([["duplicated", 2, ["inv-1", "inv-2"]], ["unknown", 1, []], ["once", 1, ["inv-3"]]])
}

#[test]
fn pydantic_ai_s_duplicate_is_found_and_its_invalid_call_never_ran() {
    let collector = traced(python("with_pydantic_ai.py"), "");
    let mut expected = expected();
    expected.as_array_mut().unwrap().push(json!(["never", 1, []]));
    assert_eq!(actions(&collector, &["external_id=result.id"]), expected);

    let unasked = tool_audit().arg("report").args(collector.files()).output().unwrap();
    assert!(String::from_utf8(unasked.stderr).unwrap().contains("passing over 5 tool spans"));
}

#[test]
fn openinference_s_duplicate_is_found() {
    let collector = traced(python("with_openinference.py"), "");
    assert_eq!(actions(&collector, &["external_id=result.data.content.id"]), expected());
}

#[test]
fn fastmcp_s_duplicate_is_found_and_its_client_and_server_count_once() {
    let collector = traced(python("with_fastmcp.py"), "");
    let fields = ["idempotency_key=billing.order", "external_id=billing.invoice"];
    let mut expected = expected();
    // One more call is refused and one cancelled, which only the client's spans show.
    expected.as_array_mut().unwrap().extend(vec![json!(["unknown", 1, []]); 2]);
    assert_eq!(actions(&collector, &fields), expected);
}

#[test]
fn the_ai_sdk_s_duplicate_is_found() {
    let collector = traced(node("with_ai_sdk.mjs"), "");
    assert_eq!(actions(&collector, &["external_id=result.id"]), expected());
}

#[test]
fn the_file_exporter_s_zstd_is_read() {
    let collector = traced(node("with_ai_sdk.mjs"), "exporters::file::compression: zstd");
    let journal = tempfile::tempdir().unwrap();
    let segment = journal.path().join("0000000000000001-000001.jsonl");
    fs::copy(repository("tests/command/night.jsonl"), &segment).unwrap();
    succeed(collector.forward(journal.path(), "grpc").arg("--once"));
    let file = only(collector.files());
    assert!(String::from_utf8(fs::read(&file).unwrap()).is_err(), "it is compressed");

    let report = |path: &Path| {
        let output = tool_audit().args(["report", "--json"]).arg(path).output().unwrap();
        serde_json::from_slice::<Value>(&output.stdout).unwrap()["actions"].take()
    };
    assert!(list(&report(&segment)).count() > 2);
    assert_eq!(report(&file), report(&segment));
    let mut spans = tool_audit();
    spans.args(["report", "--json", "--spans", "--tool=create_invoice"]).arg(&file);
    let answer: Value = serde_json::from_slice(&spans.output().unwrap().stdout).unwrap();
    assert_eq!(answer["summary"]["verdicts"]["duplicated"], 1);
}
