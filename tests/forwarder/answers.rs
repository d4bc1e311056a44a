//! What each answer of a Collector does to the records.

use std::collections::BTreeSet;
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

/// Each way to say no to a request, with the words that it comes with.
fn refusals(protocol: Protocol) -> [(Reply, &'static str); 5] {
    [
        (Reply::refuse(protocol, 400, 3, "bad data"), "bad data"),
        (Reply::refuse(protocol, 500, 13, "it broke"), "it broke"),
        (Reply::refuse(protocol, 413, 8, "too large"), "too large"),
        (Reply::refuse(protocol, 429, 8, "message larger than max"), "larger than max"),
        (Reply::Accept(1), "too old"),
    ]
}

/// Asserts that, of so many calls, exactly those `at_fault` are set aside and all others arrive.
fn assert_sifted(protocol: Protocol, reply: Reply, calls: u32, at_fault: &[u32]) -> Errors {
    let (dir, errors) = (tempfile::tempdir().unwrap(), Errors::default());
    let calls = journal_calls(dir.path(), 0..calls);
    let at_fault: Vec<_> = at_fault.iter().map(u32::to_string).collect();
    let stand_in = StandIn::refusing(protocol, &at_fault, reply);
    let forwarder = stand_in.forwarder(&errors).start(&dir).unwrap();
    assert!(forwarder.flush(LONG).unwrap_err().to_string().contains("otlp.set-aside"));
    forwarder.shutdown(LONG).unwrap();

    let kept = json_lines(&std::fs::read_to_string(dir.path().join("otlp.set-aside")).unwrap());
    assert_eq!(
        kept.iter().map(|line| &line["outcome"]).collect::<Vec<_>>(),
        at_fault.iter().collect::<Vec<_>>()
    );
    let others: BTreeSet<_> = calls.into_iter().filter(|call| !at_fault.contains(call)).collect();
    assert_eq!(BTreeSet::from_iter(stand_in.accepted()), others);
    let counters = forwarder.counters();
    assert_eq!((counters.set_aside, counters.delivered), (kept.len() as u64, others.len() as u64));
    errors
}

#[test]
fn only_the_record_at_fault_is_set_aside_wherever_it_is() {
    for protocol in PROTOCOLS {
        for (reply, why) in refusals(protocol) {
            assert_eq!(assert_sifted(protocol, reply, 40, &[0, 17, 39]).containing(why), 3);
        }
    }
}

#[test]
fn records_at_fault_in_batch_after_batch_or_in_a_long_run_do_not_stop_the_rest() {
    let refusal = Reply::refuse(Protocol::HttpProtobuf, 400, 0, "bad data");
    assert_sifted(Protocol::HttpProtobuf, refusal.clone(), 5200, &[7, 1500, 2500, 3500, 4500]);
    assert_sifted(Protocol::HttpProtobuf, refusal.clone(), 1100, &Vec::from_iter(0..100));
    // With the first of a batch, and with the newest, at fault.
    assert_sifted(Protocol::HttpProtobuf, refusal, 1025, &Vec::from_iter((0..20).chain([1024])));
}

#[test]
fn a_spell_of_refusals_sets_nothing_aside() {
    for (calls, spell) in [(1, 3), (2, 3), (3100, 3), (100, 40)] {
        let dir = tempfile::tempdir().unwrap();
        let calls = journal_calls(dir.path(), 0..calls);
        let refusal = Reply::refuse(Protocol::Grpc, 0, 13, "it broke");
        let stand_in = StandIn::start(Protocol::Grpc, vec![refusal; spell]);
        stand_in.forwarder(&Errors::default()).start(&dir).unwrap().shutdown(LONG).unwrap();
        assert_eq!(BTreeSet::from_iter(stand_in.accepted()), BTreeSet::from_iter(calls));
        assert_eq!(set_aside(&dir), 0);
    }
}

#[test]
fn an_endpoint_that_fails_now_and_then_gets_nothing_set_aside() {
    let http = Protocol::HttpProtobuf;
    let reply = |is_up| if is_up { Reply::Accept(0) } else { Reply::refuse(http, 500, 0, "down") };
    let one_backend_of_three = Vec::from_iter((0..3000).map(|n| reply(n % 3 == 2)));
    let up_for_one_request = Vec::from_iter((0..40).map(|n| reply(n == 14)));
    for (calls, script) in [(200, one_backend_of_three), (8, up_for_one_request)] {
        let dir = tempfile::tempdir().unwrap();
        let calls = journal_calls(dir.path(), 0..calls);
        let stand_in = StandIn::start(http, script);
        stand_in.forwarder(&Errors::default()).start(&dir).unwrap().shutdown(LONG).unwrap();
        assert_eq!(BTreeSet::from_iter(stand_in.accepted()), BTreeSet::from_iter(calls));
    }
}

#[test]
fn a_record_is_at_fault_even_if_the_refusal_speaks_of_https() {
    let refusal = Reply::refuse(Protocol::HttpProtobuf, 400, 0, "invalid key HTTPS_PROXY");
    assert_sifted(Protocol::HttpProtobuf, refusal, 10, &[5]);
}

#[test]
fn a_flush_that_ends_during_a_search_gives_the_endpoint_s_words() {
    let (dir, http) = (tempfile::tempdir().unwrap(), Protocol::HttpProtobuf);
    journal_calls(dir.path(), 0..4);
    let stand_in = StandIn::start(http, [Reply::refuse(http, 400, 0, "too old"), Reply::Stall]);
    let forwarder =
        stand_in.forwarder(&Errors::default()).with_timeout(Duration::MAX).start(&dir).unwrap();
    eventually("the request that hangs", || stand_in.seen().len() == 2);
    let error = forwarder.shutdown(Duration::from_millis(10)).unwrap_err().to_string();
    assert!(error.contains("too old"), "{error}");
}

#[test]
fn an_outage_in_the_middle_of_a_batch_does_not_repeat_its_accepted_half() {
    let (dir, http) = (tempfile::tempdir().unwrap(), Protocol::HttpProtobuf);
    let calls = journal_calls(dir.path(), 0..8);
    let [too_large, down] = [413, 503].map(|status| Reply::refuse(http, status, 0, ""));
    let stand_in = StandIn::start(http, [too_large, Reply::Accept(0), down]);
    stand_in.forwarder(&Errors::default()).start(&dir).unwrap().shutdown(LONG).unwrap();
    assert_eq!(stand_in.accepted(), calls);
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
        (http, Reply::Raw(200, Vec::new(), ""), "not an OTLP response"),
        (http, Reply::Raw(204, Vec::new(), ""), "not an OTLP response"),
        (http, typed("text/plain", ""), "not an OTLP response"),
        (http, typed("application/json", "{}"), "not an OTLP response"),
        (
            http,
            Reply::Raw(308, vec![("location", "https://other/v1/logs?key=hunter2".into())], ""),
            "redirects to https://other/v1/logs",
        ),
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
fn a_collector_that_refuses_everything_in_any_way_gets_nothing_set_aside() {
    for protocol in PROTOCOLS {
        let dir = tempfile::tempdir().unwrap();
        let calls = journal_calls(dir.path(), 0..100);
        for (reply, why) in refusals(protocol) {
            let stand_in = StandIn::refusing(protocol, &calls, reply);
            let forwarder = stand_in.forwarder(&Errors::default()).start(&dir).unwrap();
            eventually("a second try", || forwarder.counters().retries >= 2);
            let error = forwarder.shutdown(Duration::from_millis(10)).unwrap_err().to_string();
            assert!(error.contains(why) && error.contains("wait in the journal"), "{error}");
            // The command's patience runs only while these stand still.
            assert_eq!((forwarder.counters().delivered, set_aside(&dir)), (0, 0));
        }
        let mended = StandIn::start(protocol, []);
        mended.forwarder(&Errors::default()).start(&dir).unwrap().shutdown(LONG).unwrap();
        assert_eq!(mended.accepted(), calls);
    }
}

#[test]
fn what_was_set_aside_goes_again_under_a_segment_s_name() {
    let (dir, http) = (tempfile::tempdir().unwrap(), Protocol::HttpProtobuf);
    let calls = journal_calls(dir.path(), 0..3);
    let strict = StandIn::refusing(http, &calls[..1], Reply::Accept(1));
    strict.forwarder(&Errors::default()).start(&dir).unwrap().shutdown(LONG).unwrap_err();
    let again = dir.path().join("0000000000000001-000001.jsonl");
    std::fs::rename(dir.path().join("otlp.set-aside"), again).unwrap();
    let mended = StandIn::start(http, []);
    mended.forwarder(&Errors::default()).start(&dir).unwrap().shutdown(LONG).unwrap();
    assert_eq!(mended.accepted(), ["0"]);
}
