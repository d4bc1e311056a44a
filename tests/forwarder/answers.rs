//! What each answer of a Collector does to the records.

use std::time::Duration;

use base64::Engine;
use tracing_tool_audit::otlp::Protocol;

use crate::stand_in::*;
use crate::support::*;

fn set_aside(dir: &tempfile::TempDir) -> usize {
    json_lines(&std::fs::read_to_string(dir.path().join("otlp.set-aside")).unwrap_or_default())
        .len()
}

#[test]
fn an_outage_a_hang_up_and_a_stall_are_waited_out() {
    for protocol in PROTOCOLS {
        let (dir, errors) = (tempfile::tempdir().unwrap(), Errors::default());
        let calls = journal_calls(dir.path(), 0..5);
        let stand_in = StandIn::start(
            protocol,
            [Reply::refuse(protocol, 503, 14, "restarting"), Reply::HangUp, Reply::Stall],
        );
        let forwarder =
            stand_in.forwarder(&errors).with_timeout(Duration::from_secs(3)).start(&dir).unwrap();
        forwarder.shutdown(LONG).unwrap();
        assert_eq!(stand_in.accepted(), calls);
        assert_eq!(
            (forwarder.counters().delivered, forwarder.counters().retries, set_aside(&dir)),
            (5, 3, 0)
        );
        assert_eq!(
            (errors.containing("restarting"), errors.containing("no answer within 3s")),
            (1, 1)
        );
        forwarder.health().unwrap();
    }
}

#[test]
fn a_collector_that_asks_for_a_pause_gets_it_even_during_a_flush() {
    // A `google.rpc.Status` whose one detail is a `RetryInfo` of two seconds.
    let details = [
        b"\x08\x08\x1a\x30\x0a\x28type.googleapis.com/google.rpc.RetryInfo".as_slice(),
        b"\x12\x04\x0a\x02\x08\x02",
    ]
    .concat();
    let details = base64::engine::general_purpose::STANDARD.encode(details);
    let by_grpc = Reply::Raw(
        200,
        vec![("grpc-status", "8".into()), ("grpc-status-details-bin", details)],
        "",
    );
    let by_http = Reply::Raw(429, vec![("retry-after", "2".into())], "");
    for (protocol, reply) in PROTOCOLS.into_iter().zip([by_http, by_grpc]) {
        let dir = tempfile::tempdir().unwrap();
        let calls = journal_calls(dir.path(), 0..1);
        let stand_in = StandIn::start(protocol, [reply]);
        let forwarder = stand_in.forwarder(&Errors::default()).start(&dir).unwrap();
        eventually("the first try", || forwarder.health().is_err());
        forwarder.shutdown(LONG).unwrap();
        let seen = stand_in.seen();
        assert!(seen[1].at - seen[0].at >= Duration::from_secs(2));
        assert_eq!(stand_in.accepted(), calls);
    }
}

#[test]
fn what_is_refused_for_good_or_in_part_is_set_aside_counted_and_not_sent_again() {
    for protocol in PROTOCOLS {
        for (reply, refused, why) in [
            (Reply::refuse(protocol, 400, 3, "bad data"), 1024, "bad data"),
            (Reply::Accept(2), 2, "too old"),
        ] {
            let (dir, errors) = (tempfile::tempdir().unwrap(), Errors::default());
            let calls = journal_calls(dir.path(), 0..1030);
            let stand_in = StandIn::start(protocol, [reply]);
            let forwarder = stand_in.forwarder(&errors).start(&dir).unwrap();
            assert!(forwarder.flush(LONG).unwrap_err().to_string().contains("otlp.set-aside"));
            forwarder.shutdown(LONG).unwrap();
            assert_eq!(stand_in.accepted(), calls[1024..]);
            assert_eq!(
                (forwarder.counters().set_aside, forwarder.counters().delivered),
                (refused, 1030 - refused)
            );
            assert_eq!((set_aside(&dir), errors.containing(why)), (1024, 1));
        }
    }
}

#[test]
fn a_batch_that_is_too_large_is_halved_down_to_the_record_at_fault() {
    for protocol in PROTOCOLS {
        let dir = tempfile::tempdir().unwrap();
        let calls = journal_calls(dir.path(), 0..4);
        let stand_in = StandIn::start(
            protocol,
            vec![Reply::refuse(protocol, 413, 8, "message larger than max"); 3],
        );
        stand_in.forwarder(&Errors::default()).start(&dir).unwrap().shutdown(LONG).unwrap_err();
        assert_eq!(
            stand_in.seen().iter().map(|seen| seen.logs.len()).collect::<Vec<_>>(),
            [4, 2, 1, 3]
        );
        assert_eq!((&stand_in.accepted()[..], set_aside(&dir)), (&calls[1..], 1));
    }
}

#[test]
fn a_wrong_credential_or_endpoint_loses_nothing_and_is_named() {
    let (http, grpc) = (Protocol::HttpProtobuf, Protocol::Grpc);
    let typed = |kind: &str, body| Reply::Raw(200, vec![("content-type", kind.into())], body);
    for (protocol, reply, said) in [
        (http, Reply::refuse(http, 401, 0, ""), "401 Unauthorized (check the credentials"),
        (grpc, Reply::refuse(grpc, 0, 16, ""), "UNAUTHENTICATED (check the credentials"),
        (http, Reply::refuse(http, 404, 0, ""), "404 Not Found"),
        (grpc, Reply::refuse(grpc, 0, 12, ""), "UNIMPLEMENTED"),
        (
            http,
            Reply::refuse(http, 400, 0, "Client sent an HTTP request to an HTTPS server."),
            "HTTPS server",
        ),
        (http, Reply::refuse(http, 500, 0, "upstream failed"), "upstream failed"),
        (
            http,
            Reply::Raw(400, vec![("content-type", "text/html".into())], "Cookie too large"),
            "Cookie",
        ),
        (http, typed("text/html", ""), "not an OTLP response"),
        (http, typed("text/plain", "hello"), "not an OTLP response"),
        (http, typed("application/json", r#"{"status":"up"}"#), "not an OTLP response"),
        (grpc, typed("text/plain", ""), "not an OTLP response"),
    ] {
        let (dir, errors) = (tempfile::tempdir().unwrap(), Errors::default());
        let calls = journal_calls(dir.path(), 0..3);
        let wrong = StandIn::start(protocol, vec![reply; 1000]);
        let forwarder =
            wrong.forwarder(&errors).with_header("authorization", "hunter2").start(&dir).unwrap();
        let error = forwarder.shutdown(LONG).unwrap_err().to_string();
        assert!(
            error.contains(said) && error.contains(&wrong.url) && !error.contains("hunter2"),
            "{error}"
        );

        let right = StandIn::start(protocol, []);
        right.forwarder(&errors).start(&dir).unwrap().shutdown(LONG).unwrap();
        assert_eq!((right.accepted(), set_aside(&dir)), (calls, 0));
    }
}

#[test]
fn a_flush_ends_at_its_deadline_and_calls_go_on_while_the_collector_hangs() {
    let dir = tempfile::tempdir().unwrap();
    journal_calls(dir.path(), 0..1);
    let stand_in = StandIn::start(Protocol::HttpProtobuf, [Reply::Stall]);
    let forwarder =
        stand_in.forwarder(&Errors::default()).with_timeout(Duration::MAX).start(&dir).unwrap();
    eventually("the request that hangs", || stand_in.seen().len() == 1);
    // Were a call to wait for the Collector, this would never return.
    journal_calls(dir.path(), 1..1000);
    let error = forwarder.shutdown(Duration::from_millis(50)).unwrap_err();
    assert!(error.to_string().contains("not every record was delivered"), "{error}");
    assert_eq!(forwarder.counters().delivered, 0);
}

#[test]
fn a_collector_that_refuses_everything_does_not_empty_the_journal() {
    let dir = tempfile::tempdir().unwrap();
    journal_calls(dir.path(), 0..5000);
    let refusal = Reply::refuse(Protocol::HttpProtobuf, 400, 0, "no tenant header");
    let stand_in = StandIn::start(Protocol::HttpProtobuf, vec![refusal; 1000]);
    let error =
        stand_in.forwarder(&Errors::default()).start(&dir).unwrap().shutdown(LONG).unwrap_err();
    assert!(error.to_string().contains("the records wait in the journal"), "{error}");
    assert_eq!(set_aside(&dir), 3 * 1024);

    // What was set aside goes again under a segment's name.
    let again = dir.path().join("0000000000000001-000001.jsonl");
    std::fs::rename(dir.path().join("otlp.set-aside"), again).unwrap();
    let mended = StandIn::start(Protocol::HttpProtobuf, []);
    mended.forwarder(&Errors::default()).start(&dir).unwrap().shutdown(LONG).unwrap();
    assert_eq!(mended.accepted().len(), 5000);
}
