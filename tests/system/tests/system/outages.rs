use std::collections::{HashMap, HashSet};
use std::process::Stdio;

use tracing_tool_audit::{Journal, layer, tool_call};

use crate::collector::*;
use crate::support::*;

#[test]
fn all_of_100_000_records_arrive_although_both_ends_are_killed_again_and_again() {
    let dir = tempfile::tempdir().unwrap();
    let journal = Journal::builder().with_segment_bytes(3 << 20).open(&dir).unwrap();
    with_layer(layer().with_journal(journal), || {
        (0..100_000).for_each(|n| drop(tool_call!(attempt = n, outcome = "ok")))
    });

    let mut collector = Collector::start("otlp.yaml", dir.path(), "");
    let progress = |collector: &Collector| {
        let before = collector.bytes_written();
        eventually("more arrives", || collector.bytes_written() > before + 1_000_000);
    };
    for protocol in ["http/protobuf", "grpc"].repeat(3) {
        let _forwarder =
            Running(collector.forward(dir.path(), protocol).stderr(Stdio::null()).spawn().unwrap());
        progress(&collector);
        collector.restart();
        progress(&collector);
    }
    // As if the forwarder were killed between an acknowledgement and its cursor, so copies are certain.
    let cursor = dir.path().join("otlp.cursor");
    let before = std::fs::read(&cursor).unwrap();
    let forwarder =
        Running(collector.forward(dir.path(), "grpc").stderr(Stdio::null()).spawn().unwrap());
    progress(&collector);
    drop(forwarder);
    std::fs::write(&cursor, before).unwrap();
    succeed(collector.forward(dir.path(), "grpc").arg("--once"));
    collector.kill();

    let (mut by_uid, mut arrived) = (HashMap::new(), 0);
    for line in collector.output().lines() {
        let request: serde_json::Value = line.parse().unwrap();
        for log in list(&request["resourceLogs"][0]["scopeLogs"][0]["logRecords"]) {
            let attributes = attributes(&log["attributes"]);
            let attempt = attributes["tool_audit.attempt"].as_u64().unwrap();
            assert_eq!(
                *by_uid.entry(attributes["log.record.uid"].to_string()).or_insert(attempt),
                attempt
            );
            arrived += 1;
        }
    }
    let mut attempts: Vec<_> = by_uid.into_values().collect();
    attempts.sort_unstable();
    assert!(attempts.into_iter().eq(0..100_000) && arrived > 100_000, "{arrived} arrived");
}

#[test]
fn a_collector_that_reads_the_journal_loses_nothing_when_it_is_killed() {
    let dir = tempfile::tempdir().unwrap();
    let layer = layer().with_journal(Journal::open(&dir).unwrap());
    let mut collector = Collector::start("journal.yaml", dir.path(), "");
    let mut calls = 0;
    with_layer(layer, || {
        for round in 0..20 {
            // Calls go on right up to the kill, which comes at another moment of the poll each time.
            let before = collector.bytes_written();
            let mut call = || {
                (calls..calls + 3).for_each(|n| drop(tool_call!(attempt = n)));
                calls += 3;
            };
            eventually("more arrives", || {
                call();
                collector.bytes_written() > before
            });
            for _ in 0..round {
                call();
                std::thread::sleep(std::time::Duration::from_millis(10));
            }
            collector.restart();
        }
        tool_call!(attempt = calls, tool = "the last");
    });
    eventually("the last", || collector.output().contains("the last"));
    let logs = collector.items("Logs", "logRecords");
    let attempt =
        |log: &serde_json::Value| attributes(&log["attributes"])["tool_audit.attempt"].as_u64();
    assert_eq!(logs.iter().filter_map(attempt).collect::<HashSet<_>>().len(), calls + 1);
}
