use std::collections::BTreeMap;
use std::fmt::Write;
use std::process::Command;

use fastrand::Rng;
use serde_json::json;
use tracing_tool_audit::Record;
use tracing_tool_audit::verdict::{Rules, judge};

use crate::collector::*;
use crate::simulation::{GUARDS, play};
use crate::support::*;

const ACTIONS: u64 = 100_000;

/// The action's records, some of them inside a framework's span or read-only.
fn records_of_action(rng: &mut Rng, name: u64) -> Vec<Record> {
    let (records, _) = play(rng, name, GUARDS[name as usize % 4], true);
    let with = |record: &Record, more: &str| {
        record.to_string().replace(r#""tool_audit":1"#, &format!(r#""tool_audit":1,{more}"#))
    };
    let lines: Vec<_> = match rng.u8(..20) {
        0 => records
            .iter()
            .map(|record| with(record, r#""effect":"none","fields":{"read_only":true}"#))
            .collect(),
        1 => {
            let outer = Record::builder()
                .tool(records[0].tool().unwrap())
                .outcome("success")
                .record_id(format!("{name:016x}-99"));
            let outer =
                outer.idempotency_key(format!("key-{name}{}", ["", "", "-other"][rng.usize(..3)]));
            let outer = outer
                .external_id(if rng.bool() { format!("{name}/1") } else { String::new() })
                .build();
            let parent = format!(r#""parent_id":"{name:016x}-99""#);
            records.iter().map(|record| with(record, &parent)).chain([outer.to_string()]).collect()
        }
        _ => return records,
    };
    lines.iter().map(|line| line.parse().unwrap()).collect()
}

#[test]
fn the_views_agree_with_the_library_on_what_the_collector_put_out() {
    let (dir, rng) = (tempfile::tempdir().unwrap(), &mut Rng::with_seed(1));
    let records: Vec<_> = (0..ACTIONS).flat_map(|name| records_of_action(rng, name)).collect();
    let mut segment = String::new();
    for record in records.iter().chain(records.iter().step_by(10)) {
        writeln!(segment, "{record}").unwrap();
    }
    std::fs::write(dir.path().join("0000000000000001-000001.jsonl"), segment).unwrap();
    let collector = Collector::start("otlp.yaml", dir.path(), "");
    succeed(collector.forward(dir.path(), "grpc").arg("--once"));

    let mut query = Command::new(tool("python/bin/python"));
    query.arg(repository("tests/system/query_views.py")).arg(tool("logs_table.sql"));
    let (rows, _) = succeed(
        query.arg(repository("examples/collector/clickhouse.sql")).arg(only(collector.files())),
    );
    let mut by_sql: BTreeMap<_, _> = json_lines(&rows)
        .into_iter()
        .map(|row| (row[0].as_str().unwrap().to_owned(), row))
        .collect();

    let report = judge(&records, Rules::new());
    assert!(report.actions().len() as u64 >= ACTIONS);
    for action in report.actions() {
        let (key, verdict) = (action.idempotency_key().unwrap(), action.verdict().as_str());
        let expected = json!([
            key,
            action.calls(),
            action.at_least(),
            action.at_most(),
            verdict,
            action.external_ids()
        ]);
        assert_eq!(by_sql.remove(key), Some(expected), "{action:#?}");
    }
    assert_eq!(by_sql.len(), 0);
}

#[test]
fn the_collector_accepts_the_configuration_for_clickhouse() {
    let state = tempfile::tempdir().unwrap();
    let mut validate = Command::new(tool("collector"));
    succeed(
        validate
            .args(["validate", "--config"])
            .arg(repository("examples/collector/clickhouse.yaml"))
            .env("AUDIT_STATE", state.path()),
    );
}
