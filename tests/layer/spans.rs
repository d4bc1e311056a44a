//! Which spans are tool calls, and what their records hold.

use serde_json::json;
use tracing::field::Empty;
use tracing::{info_span, instrument, trace_span};
use tracing_tool_audit::{Effect, Key, Mapping, Vocabulary, layer, tool_call};

use crate::support::*;

#[test]
fn the_record_has_its_keys_in_order() {
    let line = lines_of(layer(), || {
        let _run = info_span!("run", run_id = "run-8841", node = "send_invoice").entered();
        info_span!(
            "tool_call",
            tool = "billing.create_invoice",
            arguments = r#"{"account": "ACC-1187", "amount": 250.0}"#,
            idempotency_key = "run-8841:send_invoice",
            attempt = 2,
            outcome = Empty,
            external_id = Empty,
        )
        .record("outcome", "already sent")
        .record("external_id", "inv-5521");
    });
    let record = only(json_lines(&line));
    let expected = format!(
        concat!(
            r#"{{"run_id":"run-8841","node":"send_invoice","tool":"billing.create_invoice","#,
            r#""arguments":{{"account":"ACC-1187","amount":250.0}},"#,
            r#""idempotency_key":"run-8841:send_invoice","attempt":2,"outcome":"already sent","#,
            r#""external_id":"inv-5521","duration_ms":{},"effect":"replayed","started_at":{},"#,
            r#""record_id":{},"tool_audit":1}}"#,
            "\n"
        ),
        record["duration_ms"], record["started_at"], record["record_id"]
    );
    assert_eq!(line, expected);
    let started: jiff::Timestamp = record["started_at"].as_str().unwrap().parse().unwrap();
    assert!(jiff::Timestamp::now().duration_since(started).abs().as_secs() < 600);
}

#[test]
fn nothing_is_written_before_the_span_closes() {
    let buffer = Buffer::default();
    let layer = layer().with_writer(buffer.writer());
    let handle = layer.handle();
    with_layer(layer, || {
        let span = tool_call!(tool = "t");
        span.in_scope(|| span.record("outcome", "ok"));
        assert_eq!((buffer.text().as_str(), handle.counters().open), ("", 1));
    });
    assert_eq!((buffer.json().len(), handle.counters().open, handle.counters().written), (1, 0, 1));
}

#[test]
fn only_tool_spans_are_recorded_at_whatever_level() {
    let records = records(|| {
        trace_span!("tool_call", tool = "by name", outcome = Empty);
        info_span!("send", tool = "by fields", outcome = Empty);
        info_span!("execute_tool", gen_ai.tool.name = "by convention", outcome = Empty);
        info_span!("lathe", tool = "no outcome");
        info_span!("match", outcome = "no tool");
        tracing::info!(tool = "an event", outcome = "ok");
    });
    let tools: Vec<_> = records.iter().map(|record| &record["tool"]).collect();
    assert_eq!(tools, ["by name", "by fields", "by convention"]);
}

#[test]
fn an_instrumented_function_is_a_call_and_its_parameters_are_fields() {
    #[instrument(fields(tool = "mail.send", outcome, external_id))]
    fn send(to: &str, attempt: u32) {
        tracing::Span::current().record("outcome", "sent").record("external_id", 7);
    }
    let record = record(|| send("ops@example.com", 3));
    assert_eq!(record["attempt"], 3);
    assert_eq!(record["effect"], "acted");
    assert_eq!(record["fields"], json!({"to": "ops@example.com"}));
}

#[test]
fn gen_ai_fields_count_when_recorded_late() {
    let record = record(|| {
        info_span!(
            "execute_tool",
            gen_ai.tool.name = Empty,
            gen_ai.tool.call.id = Empty,
            gen_ai.tool.call.arguments = Empty,
            gen_ai.tool.call.outcome = Empty,
            gen_ai.tool.error.type = Empty,
        )
        .record("gen_ai.tool.name", "refund")
        .record("gen_ai.tool.call.id", "call_1")
        .record("gen_ai.tool.call.arguments", r#"{"order":7}"#)
        .record("gen_ai.tool.call.outcome", "error")
        .record("gen_ai.tool.error.type", "timeout");
    });
    assert_eq!(record["tool"], "refund");
    assert_eq!(record["arguments"], json!({"order": 7}));
    assert_eq!((&record["call_id"], &record["idempotency_key"]), (&json!("call_1"), &json!(null)));
    assert_eq!((&record["outcome"], &record["error"]), (&json!("error"), &json!("timeout")));
}

#[test]
fn a_mapping_takes_spans_with_other_names() {
    let mapping = Mapping::new(|span| ["tool", "deploy"].contains(&span.name()))
        .with_converted_field("otel.name", Key::Tool, |name| {
            Some(name.strip_prefix("tool.")?.to_owned())
        })
        .with_field("status", Key::Outcome)
        .with_field("request_id", Key::RunId);
    let records = records_of(layer().with_mapping(mapping), || {
        let _request = info_span!("request", request_id = 41).entered();
        info_span!("tool", otel.name = "tool.search", status = "done");
        info_span!("deploy", status = "queued");
        tool_call!(tool = "usual", otel.name = "tool.other", status = 200);
    });
    let seen: Vec<_> =
        records.iter().map(|r| json!([r["tool"], r["outcome"], r["run_id"]])).collect();
    let expected = json!([
        ["search", "done", "41"],
        ["deploy", "queued", "41"],
        ["usual", "unreported", "41"]
    ]);
    assert_eq!(json!(seen), expected);
}

#[test]
fn run_and_node_come_from_the_nearest_ancestor_and_nothing_else_does() {
    let records = records(|| {
        let _outer =
            info_span!("run", run_id = "outer", node = "plan", attempt = 4, idempotency_key = "k")
                .entered();
        let inner = info_span!("step", run_id = Empty, node = "send").entered();
        let _between = info_span!("unrelated").entered();
        tool_call!();
        tool_call!(node = "own");
        let _open = tool_call!();
        inner.record("node", "moved on");
        let named_late = info_span!(parent: None, "run", run_id = Empty);
        let _waiting = tool_call!(parent: &named_late);
        named_late.record("run_id", "late");
    });
    let seen: Vec<_> = records.iter().map(|r| json!([r["run_id"], r["node"]])).collect();
    assert_eq!(
        json!(seen),
        json!([["outer", "send"], ["outer", "own"], ["late", null], ["outer", "send"]])
    );
    assert!(records.iter().all(|r| r["attempt"].is_null() && r["idempotency_key"].is_null()));
}

#[test]
fn ids_count_calls_as_they_open_and_name_the_enclosing_call() {
    let records = records(|| {
        let _outer = tool_call!(tool = "outer").entered();
        info_span!("between").in_scope(|| tool_call!(tool = "inner"));
    });
    let [inner, outer] = records.as_slice() else { panic!("{records:?}") };
    let writer = outer["record_id"].as_str().unwrap().strip_suffix("-1").unwrap();
    assert_eq!(inner["record_id"], format!("{writer}-2"));
    assert_eq!(inner["parent_id"], outer["record_id"]);
    assert!(outer.get("parent_id").is_none());
    assert_ne!(record(|| drop(tool_call!()))["record_id"], outer["record_id"]);
}

#[test]
fn outcomes_get_their_effect_by_whole_words() {
    let vocabulary = Vocabulary::new()
        .with_outcome("Captured", Effect::Acted)
        .with_outcome("queued", Effect::Unknown);
    let cases = [
        ("OK", "acted"),
        ("Already_Sent", "replayed"),
        ("rate-limited", "none"),
        ("not ok", "unknown"),
        ("already in progress", "unknown"),
        ("CAPTURED", "acted"),
        ("queued", "unknown"),
    ];
    for (outcome, effect) in cases {
        let layer = layer().with_vocabulary(vocabulary.clone());
        let record = only(records_of(layer, || drop(tool_call!(outcome))));
        assert_eq!((&record["outcome"], &record["effect"]), (&json!(outcome), &json!(effect)));
    }
}

#[test]
fn a_read_only_tool_has_no_effect() {
    let records = records_of(layer().with_read_only("search.*"), || {
        tool_call!(tool = "search.web", outcome = "ok");
        tool_call!(tool = "lookup", read_only = true, outcome = "timeout");
        tool_call!(tool = "research.web", read_only = false, outcome = "ok");
    });
    let effects: Vec<_> = records.iter().map(|record| &record["effect"]).collect();
    assert_eq!(effects, ["none", "none", "acted"]);
}

#[test]
fn a_span_that_cannot_take_an_outcome_is_named_once() {
    let errors = Errors::default();
    let records = records_of(layer().with_error_handler(errors.handler()), || {
        for _ in 0..3 {
            info_span!("tool_call", tool = "t").record("outcome", "ok");
            tool_call!(tool = "t");
        }
    });
    assert_eq!(records.len(), 6);
    let message = only(errors.all());
    assert!(message.contains(file!()) && message.contains("cannot take an outcome"), "{message}");
}

#[test]
fn a_span_that_only_lacks_an_outcome_is_named_once_for_each_callsite() {
    let errors = Errors::default();
    let records = records_of(layer().with_error_handler(errors.handler()), || {
        for _ in 0..3 {
            info_span!("keyed", tool = "t", idempotency_key = "k");
            trace_span!("numbered", tool = "t", attempt = 1, run_id = "r");
            info_span!("with_id", tool = "t", external_id = Empty);
            info_span!("lathe", tool = "chisel");
            info_span!("retry", attempt = 1);
        }
    });
    let named =
        ["`keyed`", "`numbered`", "`with_id`", "no `outcome`"].map(|n| errors.containing(n));
    assert_eq!((records.len(), errors.all().len(), named), (0, 3, [1, 1, 1, 3]));
}
