//! The journal's file operations, as strace sees them.

use std::io::Write;
use std::process::Command;

use tracing_subscriber::prelude::*;
use tracing_tool_audit::{Journal, layer, tool_call};

use crate::support::*;

/// Runs `calls` on a journal under strace, and gives what was done to which kind of file.
fn operations(strict: bool, calls: impl FnOnce(&(dyn Fn(&str) + Sync))) -> Vec<String> {
    if let Some(dir) = role() {
        let journal =
            Journal::builder().with_strict_sync(strict).open(format!("{dir}/journal")).unwrap();
        tracing_subscriber::registry().with(layer().with_journal(journal)).init();
        let marks = std::fs::File::create(format!("{dir}/marks")).unwrap();
        let mark = |text: &str| (&marks).write_all(text.as_bytes()).unwrap();
        mark("begin");
        calls(&mark);
        std::process::exit(0);
    }
    let dir = tempfile::tempdir().unwrap();
    let (test, trace) = (child(""), dir.path().join("trace"));
    let mut strace = Command::new("strace");
    strace
        .args(["-fy", "--seccomp-bpf", "--trace=write,pwrite64,fdatasync,fsync", "-o"])
        .arg(&trace)
        .arg(test.get_program())
        .args(test.get_args());
    succeed(strace.env("TEST_ROLE", dir.path()));
    let operation = |line: &str| {
        let (call, rest) = line.split_once('(')?;
        let (path, rest) = rest.split_once('>')?;
        let verb = if call.contains("write") { "write" } else { "sync" };
        match path.rsplit(['.', '/']).next()? {
            "marks" => Some(rest.split('"').nth(1)?.to_owned()),
            kind @ ("jsonl" | "inflight" | "journal") => Some(format!("{verb} {kind}")),
            _ => None,
        }
    };
    let trace = std::fs::read_to_string(trace).unwrap();
    trace
        .lines()
        .filter_map(operation)
        .skip_while(|operation| operation != "begin")
        .skip(1)
        .collect()
}

#[test]
fn strict_mode_syncs_before_the_call_proceeds_and_before_close_returns() {
    let mut operations = operations(true, |mark| {
        let span = tool_call!();
        mark("the call proceeds");
        span.record("outcome", "ok");
        mark("recorded");
        drop(span);
        mark("closed");
    });
    let expected = [
        &["write inflight", "sync inflight", "the call proceeds"][..],
        &["write inflight", "sync inflight", "recorded"],
        &["write jsonl", "sync jsonl", "sync journal", "closed"],
    ];
    // The journal's thread may sweep the call's entries at any time.
    let closing = operations.split_off(9);
    operations.extend(closing.into_iter().filter(|operation| !operation.ends_with("inflight")));
    assert_eq!(operations, expected.concat());
}

#[test]
fn a_call_costs_one_write_for_its_opening_each_value_and_its_record() {
    let operations = operations(false, |_| {
        (0..1000).for_each(|_| _ = tool_call!().record("outcome", "ok").record("external_id", 7));
    });
    let writes = operations.iter().filter(|operation| operation.starts_with("write")).count();
    assert!((4000..4200).contains(&writes), "{writes} writes");
}

#[test]
fn concurrent_strict_calls_share_syncs() {
    let operations = operations(true, |_| {
        std::thread::scope(|scope| {
            (0..32).for_each(|_| drop(scope.spawn(|| (0..20).for_each(|_| drop(tool_call!())))))
        });
    });
    let count = |operation| operations.iter().filter(|seen| *seen == operation).count();
    assert_eq!(count("write jsonl"), 640);
    assert!(count("sync jsonl") <= 320, "{} syncs", count("sync jsonl"));
}

#[test]
fn by_default_the_journal_syncs_by_itself() {
    let operations = operations(false, |_| {
        tool_call!();
        std::thread::sleep(std::time::Duration::from_secs(4));
    });
    assert_eq!(
        operations.iter().filter(|seen| seen.ends_with("jsonl")).collect::<Vec<_>>(),
        ["write jsonl", "sync jsonl"]
    );
}

#[test]
fn opening_does_not_touch_the_segments_of_writers_that_ended_cleanly() {
    if let Some(dir) = role() {
        return drop(Journal::open(dir).unwrap());
    }
    let (dir, test) = (tempfile::tempdir().unwrap(), child(""));
    with_layer(layer().with_journal(Journal::open(&dir).unwrap()), || drop(tool_call!()));
    let mut strace = Command::new("strace");
    let (_, trace) = succeed(
        strace
            .args(["-f", "--trace=%file"])
            .arg(test.get_program())
            .args(test.get_args())
            .env("TEST_ROLE", dir.path()),
    );
    assert!(trace.contains("recovery.lock") && !trace.contains(".jsonl"), "{trace}");
}

#[test]
fn a_journal_stays_unhealthy_while_its_syncs_fail() {
    if let Some(dir) = role() {
        let layer = layer().with_journal(Journal::open(dir).unwrap()).with_error_handler(|_| ());
        let handle = layer.handle();
        tracing_subscriber::registry().with(layer).init();
        tool_call!();
        for _ in 0..2 {
            handle.flush().unwrap_err();
            std::thread::sleep(std::time::Duration::from_millis(300));
            assert!(handle.health().unwrap_err().to_string().contains("cannot sync"));
        }
        return;
    }
    let (dir, test) = (tempfile::tempdir().unwrap(), child(""));
    let mut strace = Command::new("strace");
    strace
        .args(["-f", "--trace=fdatasync", "--inject=fdatasync:error=EIO"])
        .arg(test.get_program())
        .args(test.get_args());
    assert!(succeed(strace.env("TEST_ROLE", dir.path())).0.contains("1 passed"));
}
