//! The forwarder's side of the journal.

use std::fs;
use std::io::Write;
use std::path::PathBuf;

use tracing_subscriber::prelude::*;
use tracing_tool_audit::otlp::Protocol::HttpProtobuf;
use tracing_tool_audit::{Journal, layer, tool_call};

use crate::stand_in::*;
use crate::support::*;

fn segments(dir: &tempfile::TempDir) -> Vec<PathBuf> {
    let paths = fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path());
    paths.filter(|path| path.extension().is_some_and(|extension| extension == "jsonl")).collect()
}

#[test]
fn the_cursor_outlives_the_forwarder_and_each_name_has_its_own() {
    let (dir, errors) = (tempfile::tempdir().unwrap(), Errors::default());
    let (first, second) = (StandIn::start(HttpProtobuf, []), StandIn::start(HttpProtobuf, []));
    let mut calls = Vec::new();
    for round in [0..3, 3..5] {
        calls.extend(journal_calls(dir.path(), round));
        first.forwarder(&errors).start(&dir).unwrap().shutdown(LONG).unwrap();
    }
    second.forwarder(&errors).with_name("archive").start(&dir).unwrap().shutdown(LONG).unwrap();
    assert_eq!((first.accepted(), second.accepted().len(), errors.all().len()), (calls, 5, 0));
}

#[test]
fn forwarders_of_one_name_take_turns_and_send_nothing_twice() {
    let (dir, stand_in) = (tempfile::tempdir().unwrap(), StandIn::start(HttpProtobuf, []));
    let calls = journal_calls(dir.path(), 0..5000);
    let forwarders = [(); 3].map(|()| stand_in.forwarder(&Errors::default()).start(&dir).unwrap());
    for forwarder in forwarders {
        forwarder.shutdown(LONG).unwrap();
        assert_eq!(stand_in.accepted(), calls);
    }
}

#[test]
fn records_go_with_no_flush_and_no_handle_and_retention_waits_for_them() {
    let dir = tempfile::tempdir().unwrap();
    let stand_in =
        StandIn::start(HttpProtobuf, [Reply::Raw(503, vec![("retry-after", "3".into())], "")]);
    let journal = Journal::builder().with_segment_bytes(1).with_max_bytes(0).open(&dir).unwrap();
    drop(stand_in.forwarder(&Errors::default()).start(&journal).unwrap());
    let layer = layer().with_journal(journal);
    let handle = layer.handle();
    with_layer(layer, || (0..5).for_each(|n| drop(tool_call!(outcome = n))));
    eventually("all are delivered, and only then deleted", || {
        handle.flush().is_ok() && segments(&dir).len() == 1
    });
    eventually("the last", || stand_in.accepted().len() == 5);
}

#[test]
fn it_recovers_a_dead_process_s_calls() {
    if let Some(dir) = role() {
        tracing_subscriber::registry()
            .with(layer().with_journal(Journal::open(dir).unwrap()))
            .init();
        let _open = tool_call!();
        std::process::exit(0);
    }
    let (dir, stand_in) = (tempfile::tempdir().unwrap(), StandIn::start(HttpProtobuf, []));
    succeed(&mut child(dir.path().to_str().unwrap()));
    stand_in.forwarder(&Errors::default()).start(&dir).unwrap().shutdown(LONG).unwrap();
    assert_eq!(stand_in.accepted(), ["interrupted"]);
}

#[test]
fn a_damaged_line_is_set_aside_and_a_torn_or_later_one_is_left() {
    let (dir, stand_in) = (tempfile::tempdir().unwrap(), StandIn::start(HttpProtobuf, []));
    journal_calls(dir.path(), 0..1);
    let path = only(segments(&dir));
    let running =
        fs::File::create(path.to_str().unwrap().replace("-000001.jsonl", ".lock")).unwrap();
    running.lock().unwrap();
    let mut segment = fs::OpenOptions::new().append(true).open(path).unwrap();
    write!(segment, "garbage\n{{\"tool_audit\":1,\"outcome\":\"whole\"}}\n{{\"tool_audit\":")
        .unwrap();
    let forwarder = stand_in.forwarder(&Errors::default()).start(&dir).unwrap();
    forwarder.flush(LONG).unwrap_err();
    assert_eq!(fs::read_to_string(dir.path().join("otlp.set-aside")).unwrap(), "garbage\n");

    writeln!(segment, "2}}").unwrap();
    journal_calls(dir.path(), 1..2);
    assert!(forwarder.shutdown(LONG).unwrap_err().to_string().contains("format version 2"));
    assert_eq!(
        (stand_in.accepted(), forwarder.counters().set_aside),
        (["0", "whole", "1"].map(String::from).into(), 1)
    );
}

#[test]
fn a_line_that_is_too_long_to_read_is_set_aside_whole() {
    let (dir, stand_in) = (tempfile::tempdir().unwrap(), StandIn::start(HttpProtobuf, []));
    let line = format!("<{}>\n", "x".repeat(17 << 20));
    fs::write(dir.path().join("0000000000000001-000001.jsonl"), &line).unwrap();
    stand_in.forwarder(&Errors::default()).start(&dir).unwrap().shutdown(LONG).unwrap_err();
    assert!(fs::read_to_string(dir.path().join("otlp.set-aside")).unwrap() == line);
}

#[test]
fn the_end_of_a_finished_segment_is_delivered_or_set_aside_though_it_has_no_newline() {
    for (cut, delivered, set_aside) in [(1, 2, 0), (30, 1, 1)] {
        let (dir, stand_in) = (tempfile::tempdir().unwrap(), StandIn::start(HttpProtobuf, []));
        journal_calls(dir.path(), 0..2);
        let text = fs::read(only(segments(&dir))).unwrap();
        fs::write(only(segments(&dir)), &text[..text.len() - cut]).unwrap();
        for expected in [(delivered, set_aside), (0, 0)] {
            let forwarder = stand_in.forwarder(&Errors::default()).start(&dir).unwrap();
            assert_eq!(forwarder.shutdown(LONG).is_ok(), expected.1 == 0);
            assert_eq!((forwarder.counters().delivered, forwarder.counters().set_aside), expected);
        }
    }
}

#[test]
fn a_segment_that_no_longer_fits_the_cursor_is_reported_and_sent_from_its_start() {
    for (calls, said) in [(3..5, "shortened"), (13..16, "replaced"), (3..9, "replaced")] {
        let [dir, other] = [(); 2].map(|()| tempfile::tempdir().unwrap());
        let (stand_in, errors) = (StandIn::start(HttpProtobuf, []), Errors::default());
        let mut expected = journal_calls(dir.path(), 0..3);
        stand_in.forwarder(&errors).start(&dir).unwrap().shutdown(LONG).unwrap();
        expected.extend(journal_calls(other.path(), calls));
        fs::copy(only(segments(&other)), only(segments(&dir))).unwrap();
        stand_in.forwarder(&errors).start(&dir).unwrap().shutdown(LONG).unwrap();
        assert_eq!((stand_in.accepted(), errors.all().len()), (expected, 1));
        assert_eq!(errors.containing(said), 1);
    }
}

#[test]
fn a_segment_that_is_removed_while_it_waits_is_reported() {
    let dir = tempfile::tempdir().unwrap();
    let calls = journal_calls(dir.path(), 0..3);
    let down = StandIn::refusing(HttpProtobuf, &calls, Reply::refuse(HttpProtobuf, 503, 0, ""));
    let forwarder = down.forwarder(&Errors::default()).start(&dir).unwrap();
    eventually("the first try", || forwarder.health().is_err());
    fs::remove_file(only(segments(&dir))).unwrap();
    assert!(forwarder.shutdown(LONG).unwrap_err().to_string().contains("were not delivered"));
    assert_eq!(forwarder.counters().missed_segments, 1);
}

#[test]
fn what_retention_took_while_there_was_no_cursor_is_reported_once() {
    let (dir, stand_in) = (tempfile::tempdir().unwrap(), StandIn::start(HttpProtobuf, []));
    let retain_nothing = || drop(Journal::builder().with_max_bytes(0).open(&dir).unwrap());
    let missed = || {
        let forwarder = stand_in.forwarder(&Errors::default()).start(&dir).unwrap();
        let (flushed, missed) = (forwarder.shutdown(LONG), forwarder.counters().missed_segments);
        assert_eq!(flushed.is_err(), missed > 0);
        missed
    };
    journal_calls(dir.path(), 0..1);
    assert_eq!(missed(), 0);
    retain_nothing();
    fs::write(dir.path().join("otlp.cursor"), "").unwrap();
    journal_calls(dir.path(), 1..2);
    retain_nothing();
    assert_eq!((missed(), stand_in.accepted().len()), (0, 2), "emptying the cursor is safe");

    retain_nothing();
    fs::remove_file(dir.path().join("otlp.cursor")).unwrap();
    journal_calls(dir.path(), 2..3);
    retain_nothing();
    assert_eq!([missed(), missed()], [1, 0]);
}

#[test]
fn it_works_inside_either_kind_of_runtime_with_trace_on() {
    isolated(|| {
        let dir = tempfile::tempdir().unwrap();
        let audit = layer().with_journal(Journal::open(&dir).unwrap());
        tracing_subscriber::registry()
            .with(tracing_subscriber::fmt::layer().with_writer(std::io::sink))
            .with(audit)
            .init();
        for protocol in PROTOCOLS {
            for mut runtime in [
                tokio::runtime::Builder::new_current_thread(),
                tokio::runtime::Builder::new_multi_thread(),
            ] {
                let stand_in = StandIn::start(protocol, []);
                runtime.build().unwrap().block_on(async {
                    let forwarder = stand_in.forwarder(&Errors::default()).start(&dir).unwrap();
                    tool_call!(outcome = "ok");
                    forwarder.flush(LONG).unwrap();
                    forwarder.shutdown(LONG).unwrap();
                });
                assert_eq!(
                    stand_in.accepted(),
                    ["ok"],
                    "the forwarder's own logs must not come back to it"
                );
            }
        }
    });
}
