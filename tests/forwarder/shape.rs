//! The attributes of a log record.
//!
//! In `shapes.jsonl` a record's tool is the `error.type` that it should get, or `-` for none. The
//! last record is one of a later release.

use opentelemetry_proto::tonic::common::v1::any_value::Value;
use opentelemetry_proto::tonic::logs::v1::LogRecord;

use crate::stand_in::*;
use crate::support::*;

fn forwarded() -> Vec<LogRecord> {
    let (dir, stand_in) = (tempfile::tempdir().unwrap(), StandIn::start(Default::default(), []));
    let segment = dir.path().join("0000000000000001-000001.jsonl");
    std::fs::write(segment, include_str!("shapes.jsonl")).unwrap();
    stand_in.forwarder(&Errors::default()).start(&dir).unwrap().shutdown(LONG).unwrap();
    only(stand_in.seen()).logs
}

#[test]
fn error_type_is_on_every_failure_and_on_no_success() {
    let logs = forwarded();
    assert_eq!(logs.len(), 18);
    for LogRecord { attributes, body, .. } in logs {
        let has_one = attributes.iter().any(|attribute| attribute.key == "error.type");
        let found = if has_one { text(&attributes, "error.type") } else { "-".into() };
        assert_eq!(found, text(&attributes, "gen_ai.tool.name"), "{body:?}");
    }
}

#[test]
fn a_later_release_s_keys_and_effects_are_passed_on() {
    let attributes = forwarded().pop().unwrap().attributes;
    let texts = ["tool_audit.tenant", "tool_audit.effect"].map(|key| text(&attributes, key));
    assert_eq!(texts, ["acme", "reversed"]);
    let claim = attributes.iter().find(|attribute| attribute.key == "tool_audit.claim").unwrap();
    let Some(Value::KvlistValue(claim)) = claim.value.clone().unwrap().value else { panic!() };
    assert_eq!(only(claim.values).value.unwrap().value, Some(Value::IntValue(1)));
}
