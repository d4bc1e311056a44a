//! Rotation, retention and permissions.

use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::time::{Duration, SystemTime};

use serde_json::json;
use tracing_tool_audit::journal::Builder;
use tracing_tool_audit::{Journal, layer, tool_call};

use crate::helpers::*;
use crate::support::*;

/// Writes `calls` records, three to a segment, and applies the retention.
fn write(journal: Builder, dir: &Path, calls: u64) {
    let layer = layer().with_journal(journal.with_segment_bytes(1000).open(dir).unwrap());
    let handle = layer.handle();
    with_layer(layer.with_error_handler(|_| ()), || {
        (0..calls).for_each(|n| drop(tool_call!(attempt = n)))
    });
    handle.flush().unwrap();
}

fn attempts(dir: &Path) -> Vec<u64> {
    written(dir).iter().map(|record| record.attempt().unwrap()).collect()
}

#[test]
fn segments_rotate_by_size_are_named_by_their_writer_and_are_kept() {
    let dir = tempfile::tempdir().unwrap();
    write(Journal::builder(), dir.path(), 300);
    write(Journal::builder(), dir.path(), 0);
    assert!(attempts(dir.path()).into_iter().eq(0..300));
    let segments = files(dir.path(), ".jsonl");
    assert!(
        segments.len() == 100 && segments.iter().all(|path| path.metadata().unwrap().len() <= 1000)
    );
    let writer = written(dir.path())[0].record_id().unwrap().replace("-1", "");
    assert_eq!(segments[0], dir.path().join(format!("{writer}-000001.jsonl")));
}

#[test]
fn retention_by_size_takes_the_oldest_and_never_the_segment_in_use() {
    let dir = tempfile::tempdir().unwrap();
    write(Journal::builder().with_max_bytes(2000), dir.path(), 30);
    assert_eq!(attempts(dir.path()), [24, 25, 26, 27, 28, 29]);
    write(Journal::builder().with_max_bytes(0), dir.path(), 4);
    assert_eq!(attempts(dir.path()), [3]);
}

#[test]
fn retention_by_age_takes_only_what_is_old() {
    let dir = tempfile::tempdir().unwrap();
    write(Journal::builder(), dir.path(), 6);
    let old = File::open(&files(dir.path(), ".jsonl")[0]).unwrap();
    old.set_modified(SystemTime::now() - Duration::from_hours(25)).unwrap();
    write(Journal::builder().with_max_age(Duration::from_hours(24)), dir.path(), 0);
    assert_eq!(attempts(dir.path()), [3, 4, 5]);
}

#[test]
fn retention_spares_what_a_forwarder_has_yet_to_deliver() {
    let dir = tempfile::tempdir().unwrap();
    write(Journal::builder(), dir.path(), 9);
    let cursor = dir.path().join("otlp.cursor");
    fs::write(&cursor, "{ not readable").unwrap();
    write(Journal::builder().with_max_bytes(0), dir.path(), 0);
    assert_eq!(attempts(dir.path()).len(), 9);

    let segments = files(dir.path(), ".jsonl");
    let name = |index: usize| segments[index].file_name().unwrap().to_str().unwrap();
    // At the end of a line, since a cursor that does not fit would spare the segment anyway.
    let one_line = fs::read_to_string(&segments[1]).unwrap().find('\n').unwrap() + 1;
    let delivered = json!({name(0): segments[0].metadata().unwrap().len(), name(1): one_line});
    fs::write(&cursor, json!({"tool_audit_cursor": 1, "delivered": delivered}).to_string())
        .unwrap();
    write(Journal::builder().with_max_bytes(0), dir.path(), 0);
    assert_eq!(attempts(dir.path()), [3, 4, 5, 6, 7, 8]);
}

#[test]
fn retention_runs_in_a_process_that_ends_at_once() {
    let dir = tempfile::tempdir().unwrap();
    write(Journal::builder(), dir.path(), 9);
    let _never_dropped_in_time = Journal::builder().with_max_bytes(1000).open(&dir).unwrap();
    assert_eq!(attempts(dir.path()), [6, 7, 8]);
}

#[test]
fn retention_by_age_reaches_the_segment_in_use_whether_or_not_calls_go_on() {
    for is_busy in [false, true] {
        let dir = tempfile::tempdir().unwrap();
        let journal = Journal::builder().with_max_age(Duration::from_secs(1)).open(&dir).unwrap();
        with_layer(layer().with_journal(journal), || {
            tool_call!(tool = "old");
            eventually("the old record goes", || {
                drop(is_busy.then(|| tool_call!()));
                !format!("{:?}", entries(dir.path())).contains(r#""old""#)
            });
        });
    }
}

#[test]
fn retention_by_size_holds_with_no_segment_size_set() {
    let dir = tempfile::tempdir().unwrap();
    let journal = Journal::builder().with_max_bytes(100_000).open(&dir).unwrap();
    with_layer(layer().with_journal(journal), || (0..2000).for_each(|_| drop(tool_call!())));
    let lengths =
        files(dir.path(), ".jsonl").into_iter().map(|path| path.metadata().unwrap().len());
    assert!((75_000..=100_000).contains(&lengths.sum::<u64>()));
}

#[test]
fn retention_waits_for_a_named_forwarder_with_no_cursor_and_for_a_cursor_that_does_not_fit() {
    let dir = tempfile::tempdir().unwrap();
    write(Journal::builder().with_max_bytes(0).with_forwarder("otlp"), dir.path(), 9);
    assert_eq!(attempts(dir.path()).len(), 9);

    let segments = files(dir.path(), ".jsonl");
    let past_the_end = json!({segments[0].file_name().unwrap().to_str().unwrap(): 5000});
    for cursor in
        [json!({"tool_audit_cursor": 1, "delivered": past_the_end}).to_string(), "".into()]
    {
        fs::write(dir.path().join("otlp.cursor"), cursor).unwrap();
        write(Journal::builder().with_max_bytes(0), dir.path(), 0);
        assert_eq!(attempts(dir.path()).len(), 9);
    }
    Journal::builder().with_forwarder("../otlp").open(&dir).unwrap_err();
}

#[test]
fn files_are_private_unless_a_group_mode_is_set() {
    let mode = |path: &Path| path.metadata().unwrap().permissions().mode() & 0o777;
    for (builder, of_files, of_dir) in
        [(Journal::builder(), 0o600, 0o700), (Journal::builder().with_mode(0o660), 0o660, 0o770)]
    {
        let root = tempfile::tempdir().unwrap();
        let dir = root.path().join("var/audit");
        with_layer(layer().with_journal(builder.open(&dir).unwrap()), || {
            tool_call!();
            assert_eq!(
                files(&dir, "").iter().map(|path| mode(path)).collect::<Vec<_>>(),
                [of_files; 4]
            );
        });
        assert_eq!(mode(&dir), of_dir);
    }
}

#[test]
fn two_journals_and_a_writer_each_get_every_record() {
    let (dirs, buffer) = ([(); 2].map(|()| tempfile::tempdir().unwrap()), Buffer::default());
    let layer = dirs.iter().fold(layer().with_writer(buffer.writer()), |layer, dir| {
        layer.with_journal(Journal::open(dir).unwrap())
    });
    with_layer(layer, || {
        let span = tool_call!();
        assert!(dirs.iter().all(|dir| entries(dir.path()).len() == 1));
        span.record("outcome", "ok");
    });
    for dir in dirs {
        assert_eq!(format!("{}\n", only(written(dir.path()))), buffer.text());
        assert!(files(dir.path(), ".inflight").is_empty());
    }
}
