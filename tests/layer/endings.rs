//! How a call's end is worded when the call did not say.

use std::future::pending;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::pin::Pin;
use std::task::{Context, Waker};
use std::time::{Duration, Instant};

use serde_json::json;
use tracing::{Instrument, Span, info_span, instrument};
use tracing_subscriber::prelude::*;
use tracing_tool_audit::{layer, tool_call};

use crate::support::*;

pub(crate) fn poll(future: Pin<&mut impl Future>) {
    let _ = future.poll(&mut Context::from_waker(Waker::noop()));
}

pub(crate) fn unwind() {
    resume_unwind(Box::new("on purpose"));
}

pub(crate) fn catching(code: impl FnOnce()) {
    catch_unwind(AssertUnwindSafe(code)).unwrap_err();
}

#[track_caller]
fn assert_ending(outcome: &str, calls: impl FnOnce()) {
    let record = record(calls);
    assert_eq!(json!([record["outcome"], record["effect"]]), json!([outcome, "unknown"]));
}

#[test]
fn a_dropped_future_is_unreported() {
    assert_ending("unreported", || {
        poll(Box::pin(pending::<()>().instrument(tool_call!())).as_mut())
    });
    assert_ending("unreported", || drop(pending::<()>().instrument(tool_call!())));
}

#[test]
fn a_panic_through_the_call_is_panicked() {
    assert_ending("panicked", || catching(|| tool_call!().in_scope(unwind)));
    assert_ending("panicked", || {
        catching(|| poll(Box::pin(async { unwind() }.instrument(tool_call!())).as_mut()));
    });
    assert_ending("panicked", || {
        catching(|| {
            let _held_but_not_entered = tool_call!();
            unwind();
        });
    });
}

#[test]
fn a_panic_that_was_caught_before_the_close_still_shows() {
    assert_ending("panicked", || {
        let span = tool_call!();
        catching(|| span.in_scope(unwind));
        span.in_scope(|| ());
    });
}

#[test]
fn a_future_dropped_by_another_task_s_panic_is_unreported() {
    assert_ending("unreported", || {
        let mut bystander = Box::pin(pending::<()>().instrument(tool_call!()));
        poll(bystander.as_mut());
        catching(move || {
            let _owned = bystander;
            unwind();
        });
    });
}

#[test]
fn a_recorded_outcome_outlasts_a_panic() {
    let record = record(|| catching(|| tool_call!(outcome = "created").in_scope(unwind)));
    assert_eq!(record["outcome"], "created");
}

#[test]
fn a_word_that_nothing_was_done_is_not_final_if_the_call_then_panics() {
    let mark = json!({"unfinished": "panicked"});
    for (outcome, fields) in [("rate limited", &mark), ("parked", &mark), ("timeout", &json!(null))]
    {
        let call = || catching(|| tool_call!(outcome, other = 1).in_scope(unwind));
        let record = only(records_of(layer().without_fields(), call));
        assert_eq!(
            json!([record["outcome"], record["effect"], record["fields"]]),
            json!([outcome, "unknown", fields])
        );
    }
}

#[test]
fn an_error_is_an_error_with_its_text() {
    #[instrument(err, ret, fields(tool = "t", outcome))]
    fn fails() -> Result<(), &'static str> {
        Err("connection reset")
    }
    for record in [record(|| _ = fails()), record(|| drop(tool_call!(error = "connection reset")))]
    {
        assert_eq!(
            json!([record["outcome"], record["error"]]),
            json!(["error", "connection reset"])
        );
    }
    assert_ending("unreported", || drop(tool_call!(error = false)));
    assert_ending("unreported", || drop(tool_call!(error = ?None::<u8>)));
}

#[test]
fn a_return_value_is_not_a_success() {
    #[instrument(ret, fields(tool = "t", outcome))]
    fn returns(result: Result<(), ()>) -> Result<(), ()> {
        result
    }
    assert_ending("unreported", || _ = returns(Err(())));
    assert_ending("unreported", || _ = returns(Ok(())));
}

#[test]
fn a_hidden_helper_s_error_never_overrides_an_outcome() {
    #[instrument(level = "trace", err)]
    fn helper() -> Result<(), &'static str> {
        Err("cache miss")
    }
    let records = records(|| {
        tool_call!(outcome = "created").in_scope(|| _ = helper());
        tool_call!().in_scope(|| {
            _ = helper();
            Span::current().record("outcome", "created");
        });
    });
    assert_eq!(records.len(), 2);
    assert!(
        records
            .iter()
            .all(|record| record["outcome"] == "created" && record.get("error").is_none())
    );
}

#[test]
fn a_child_that_holds_the_span_keeps_it_open_and_does_not_inflate_its_duration() {
    let buffer = Buffer::default();
    let layer = layer().with_writer(buffer.writer());
    let handle = layer.handle();
    let took = with_layer(layer, || {
        let began = Instant::now();
        let span = tool_call!();
        let connection = info_span!(parent: &span, "connection", node = "pool");
        std::thread::sleep(Duration::from_millis(20));
        span.record("outcome", "sent");
        drop(span);
        let took = began.elapsed();
        std::thread::sleep(Duration::from_millis(50));
        assert_eq!((handle.counters().open, buffer.text().as_str()), (1, ""));
        drop(connection);
        took
    });
    let duration = only(buffer.json())["duration_ms"].as_u64().unwrap();
    assert!((20..=took.as_millis() as u64).contains(&duration), "{duration} of {took:?}");
}

#[test]
fn work_after_the_outcome_counts_until_the_last_exit() {
    let record = record(|| {
        tool_call!(outcome = "sent").in_scope(|| std::thread::sleep(Duration::from_millis(20)))
    });
    assert!(record["duration_ms"].as_u64().unwrap() >= 20);
}

#[test]
fn a_span_may_close_in_a_thread_local_s_destructor_or_just_before_exit() {
    thread_local!(static HELD: std::cell::RefCell<Option<Span>> = const { std::cell::RefCell::new(None) });
    if role().is_some() {
        tracing_subscriber::registry().with(layer()).init();
        // Thread-locals end in the reverse of the order of their first use, so try both orders.
        for ours_first in [true, false] {
            let hold = move || {
                if !ours_first {
                    HELD.take();
                }
                tool_call!(tool = "warm", outcome = %"ok");
                HELD.set(Some(tool_call!(tool = "held", outcome = %"ok")));
            };
            std::thread::spawn(hold).join().unwrap();
        }
        tool_call!(tool = "last");
        std::process::exit(0);
    }
    let (stdout, stderr) = succeed(&mut child("service"));
    let count = |tool| stdout.matches(&format!(r#""tool":"{tool}""#)).count();
    assert_eq!((count("held"), count("last"), stderr.as_str()), (2, 1, ""));
}

#[test]
fn following_a_closed_span_is_harmless() {
    let records = records(|| {
        let closed = tool_call!().id();
        tool_call!().follows_from(closed);
    });
    assert_eq!(records.len(), 2);
}
