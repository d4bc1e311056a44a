//! What other programs do to a running writer's files.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::ops::Range;
use std::path::Path;
use std::process::Command;

use tracing_tool_audit::journal::{Entry, Reader};
use tracing_tool_audit::{Journal, layer, tool_call};

use crate::helpers::*;
use crate::support::*;

fn shell(dir: &Path, script: &str) {
    succeed(Command::new("sh").args(["-ec", script]).current_dir(dir));
}

fn calls(attempts: Range<u64>) {
    attempts.for_each(|n| drop(tool_call!(attempt = n)));
}

fn closed(dir: &Path) -> Vec<u64> {
    let attempt = |entry| if let Entry::Closed(record) = entry { record.attempt() } else { None };
    entries(dir).into_iter().filter_map(attempt).collect()
}

#[test]
fn records_go_on_when_the_files_are_replaced_by_copies() {
    for script in [
        "tar -cf ../copy.tar . && tar -xf ../copy.tar",
        "cp -a . ../copy && mv ../copy/* .",
        "for f in *.jsonl; do sed s/x/x/ $f > ../edited && mv ../edited $f; done",
    ] {
        let root = tempfile::tempdir().unwrap();
        let dir = root.path().join("audit");
        let (layer, handle, errors) = journalled(&dir);
        with_layer(layer, || {
            calls(0..100);
            shell(&dir, script);
            calls(100..1100);
            // With no flush, as in a process that ends now.
            assert!(closed(&dir).into_iter().eq(0..1100), "{script}");
            handle.flush().unwrap();
        });
        assert!(errors.containing("while in use") > 0, "{script}");
    }
}

#[test]
fn what_an_older_copy_lacks_is_written_again() {
    let root = tempfile::tempdir().unwrap();
    let dir = root.path().join("audit");
    let (layer, handle, _) = journalled(&dir);
    with_layer(layer, || {
        calls(0..10);
        shell(&dir, "tar -cf ../copy.tar .");
        calls(10..20);
        let _open = tool_call!(tool = "open");
        handle.flush().unwrap();
        shell(&dir, "tar -xf ../copy.tar");
        handle.flush().unwrap();
        assert!(closed(&dir).into_iter().eq(0..20));
        assert!(
            matches!(entries(&dir).pop(), Some(Entry::Open(call)) if call.tool() == Some("open"))
        );
    });
}

#[test]
fn emptied_or_rotated_files_are_reported_and_lose_nothing_that_came_after() {
    for script in [
        "for f in *; do : > $f; done",
        "for f in *.jsonl *.inflight; do mv $f $f.1 && : > $f; done",
    ] {
        let dir = tempfile::tempdir().unwrap();
        let (layer, handle, errors) = journalled(dir.path());
        with_layer(layer, || {
            calls(0..3);
            let _open = tool_call!(tool = "open");
            handle.flush().unwrap();
            shell(dir.path(), script);
            calls(3..6);
            handle.flush().unwrap();
            assert_eq!(closed(dir.path()), [3, 4, 5]);
            assert_eq!(entries(dir.path()).len(), 4, "the open call is tracked again");
        });
        for file in [".jsonl: it was", ".inflight: it was"] {
            assert!(errors.containing(file) > 0, "{script}: {:?}", errors.all());
        }
    }
}

#[test]
fn a_record_that_was_appended_to_a_cut_line_is_written_again() {
    let dir = tempfile::tempdir().unwrap();
    let (layer, handle, _) = journalled(dir.path());
    with_layer(layer, || {
        // Many times, so that some record comes before the writer next looks.
        for n in 0..100 {
            calls(1000..1001);
            let segment = files(dir.path(), ".jsonl").pop().unwrap();
            let segment = File::options().write(true).open(segment).unwrap();
            segment.set_len(segment.metadata().unwrap().len() - 20).unwrap();
            calls(n..n + 1);
            handle.health().unwrap();
        }
        handle.flush().unwrap();
    });
    let found: BTreeSet<_> = closed(dir.path()).into_iter().filter(|&n| n < 100).collect();
    assert_eq!(found.len(), 100);
}

#[test]
fn an_in_flight_file_that_was_overwritten_in_place_is_put_right() {
    let dir = tempfile::tempdir().unwrap();
    let (layer, handle, _) = journalled(dir.path());
    with_layer(layer, || {
        let path = only(files(dir.path(), ".inflight"));
        let (before, _open) = (fs::read(&path).unwrap(), tool_call!());
        fs::write(&path, before).unwrap();
        handle.flush().unwrap();
        assert!(matches!(entries(dir.path())[..], [Entry::Open(_)]));
    });
}

#[test]
fn removing_either_file_of_a_running_writer_gives_no_call_a_second_record() {
    for ending in [".lock", ".inflight"] {
        let dir = tempfile::tempdir().unwrap();
        with_layer(journalled(dir.path()).0, || {
            let span = tool_call!();
            let own =
                files(dir.path(), ending).into_iter().find(|path| !path.ends_with("recovery.lock"));
            fs::remove_file(own.unwrap()).unwrap();
            drop(Journal::open(&dir).unwrap());
            span.record("outcome", "created");
        });
        assert_eq!(only(written(dir.path())).outcome(), Some("created"));
    }
}

#[test]
fn a_fifo_under_any_of_the_journal_s_names_hangs_nobody() {
    for name in ["-000001.jsonl", ".inflight", ".lock", ".starting", ".cursor"] {
        let dir = tempfile::tempdir().unwrap();
        with_layer(journalled(dir.path()).0, || calls(0..1));
        shell(dir.path(), &format!("mkfifo 0000000000000001{name}"));
        drop(Journal::builder().with_max_bytes(1 << 20).open(&dir).unwrap());
        let (read, errors): (Vec<_>, Vec<_>) = Reader::open(&dir).unwrap().partition(Result::is_ok);
        assert_eq!(read.len(), 1);
        for error in errors {
            let error = error.unwrap_err().to_string();
            assert!(error.ends_with(&format!("{name}: it is not a regular file")), "{error}");
        }
    }
}

#[test]
fn files_of_other_names_are_passed_by() {
    let dir = tempfile::tempdir().unwrap();
    with_layer(journalled(dir.path()).0, || calls(0..1));
    shell(dir.path(), "for f in resolutions seals claims.lock notes.jsonl; do echo x > $f; done");
    assert_eq!(entries(dir.path()).len(), 1);
    drop(Journal::builder().with_max_bytes(0).open(&dir).unwrap());
    let left =
        ["claims.lock", "notes.jsonl", "recovery.lock", "resolutions", "retention.tally", "seals"];
    assert_eq!(files(dir.path(), ""), left.map(|name| dir.path().join(name)));
}

#[test]
fn a_restore_that_shortens_an_earlier_segment_is_reported() {
    let root = tempfile::tempdir().unwrap();
    let (dir, errors) = (root.path().join("audit"), Errors::default());
    let journal = Journal::builder().with_segment_bytes(8192).open(&dir).unwrap();
    let layer = layer().with_journal(journal).with_error_handler(errors.handler());
    let handle = layer.handle();
    with_layer(layer, || {
        calls(0..3);
        shell(&dir, "tar -cf ../copy.tar .");
        calls(3..100);
        shell(&dir, "tar -xf ../copy.tar");
        handle.flush().unwrap();
    });
    assert!(closed(&dir).len() < 100);
    assert_eq!(errors.containing("bytes of its records are gone"), 1, "{:?}", errors.all());
    assert_eq!(errors.containing("-000001.jsonl: it was"), 1, "{:?}", errors.all());
}

#[test]
fn what_a_longer_copy_lacks_is_written_again() {
    let root = tempfile::tempdir().unwrap();
    let dir = root.path().join("audit");
    let (layer, handle, _) = journalled(&dir);
    with_layer(layer, || {
        calls(0..10);
        shell(&dir, "cat *.jsonl *.jsonl > ../copy");
        calls(10..15);
        handle.flush().unwrap();
        shell(&dir, "mv ../copy *.jsonl");
        handle.flush().unwrap();
    });
    assert!(BTreeSet::from_iter(closed(&dir)).into_iter().eq(0..15));
}
