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

/// The action's records, now and then read-only, without ids, or around calls that lack the key.
fn records_of_action(rng: &mut Rng, name: u64) -> Vec<Record> {
    let played = play(rng, name, GUARDS[name as usize % 4], true);
    let variation = rng.u8(..20);
    let vary = |record: Record| {
        let more = match variation {
            0 => r#""effect":"none","fields":{"read_only":true}"#,
            1 if record.parent_id().is_some() => r#""idempotency_key":null"#,
            2 if record.parent_id().is_some() => &format!(r#""idempotency_key":"other-{name}""#),
            3 => r#""record_id":null"#,
            _ => return record,
        };
        format!("{},{more}}}", record.to_string().strip_suffix('}').unwrap()).parse().unwrap()
    };
    played.recovered().map(vary).collect()
}

#[test]
fn the_views_agree_with_the_library_on_what_the_collector_put_out() {
    let (dir, rng) = (tempfile::tempdir().unwrap(), &mut Rng::with_seed(1));
    let records: Vec<_> = (0..ACTIONS).flat_map(|name| records_of_action(rng, name)).collect();
    let mut segment = String::new();
    let copies = records.iter().step_by(10).filter(|record| record.record_id().is_some());
    for record in records.iter().chain(copies) {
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

    let mut report = judge(&records, Rules::new());
    report.retain(|action| action.idempotency_key().is_some());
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
