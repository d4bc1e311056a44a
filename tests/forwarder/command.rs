//! What `tool-audit forward --once` says, and when it gives up.

use std::path::Path;
use std::process::Command;

use tracing_tool_audit::otlp::Protocol::HttpProtobuf;

use crate::stand_in::*;

/// Its status and all that it printed.
fn forward(dir: &Path, stand_in: &StandIn, patience: &str) -> (i32, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_tool-audit"));
    command.env_clear().arg("forward").arg(dir);
    let flags = ["--once", "--endpoint", &stand_in.url, "--patience", patience];
    let output = command.args(flags).output().unwrap();
    let said = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    (output.status.code().unwrap(), said)
}

#[test]
fn a_record_that_is_set_aside_is_named_although_another_error_came_just_before() {
    let dir = tempfile::tempdir().unwrap();
    let calls = journal_calls(dir.path(), 0..4);
    let [down, bad] = [503, 400].map(|status| Reply::refuse(HttpProtobuf, status, 0, ""));
    let stand_in = StandIn::start(HttpProtobuf, [down]).then_refusing(&calls[1..2], bad);
    let (_, said) = forward(dir.path(), &stand_in, "2m");
    assert!(said.contains("503") && said.contains("refused for good"), "{said}");
}

#[test]
fn it_says_when_another_forwarder_of_its_name_has_the_turn() {
    let (dir, stand_in) = (tempfile::tempdir().unwrap(), StandIn::start(HttpProtobuf, []));
    journal_calls(dir.path(), 0..1);
    let turn = std::fs::File::create(dir.path().join("otlp.forwarding")).unwrap();
    turn.lock().unwrap();
    let (status, said) = forward(dir.path(), &stand_in, "2s");
    assert!(status == 2 && said.contains("another forwarder"), "{said}");
}
