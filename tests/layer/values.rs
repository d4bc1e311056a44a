//! Whatever is recorded gives one valid line with unique keys.

use std::io;

use serde_json::{Value, json};
use tracing::field::{Empty, debug, display};
use tracing::{info_span, instrument};
use tracing_tool_audit::{layer, tool_call};

use crate::support::*;

fn external_id(value: impl tracing::Value) -> Value {
    record(|| drop(tool_call!(external_id = value)))["external_id"].clone()
}

/// As written, since parsing would round numbers and hide repeated keys.
fn raw_arguments(value: impl tracing::Value) -> String {
    let line = lines_of(layer(), || drop(tool_call!(arguments = value)));
    let (_, rest) = line.split_once(r#""arguments":"#).unwrap();
    rest.split_once(r#","idempotency_key""#).unwrap().0.to_owned()
}

#[test]
fn text_fields_take_strings_numbers_display_and_debug_alike() {
    assert_eq!(external_id(7), "7");
    assert_eq!(external_id(u128::MAX), u128::MAX.to_string());
    assert_eq!(external_id(display("inv-7")), "inv-7");
    assert_eq!(external_id(debug("inv-7")), "inv-7");
    assert_eq!(external_id(debug(Some("inv-7"))), "inv-7");
    assert_eq!(external_id(debug(Some(Some(7)))), "7");
    assert_eq!(external_id(debug("a\"b\\c\n\u{7f}\u{301}é")), "a\"b\\c\n\u{7f}\u{301}é");
    assert_eq!(external_id(display(r#""a" or "b""#)), r#""a" or "b""#);
    assert_eq!(external_id("None"), "None");
    assert_eq!(external_id(debug(None::<u8>)), Value::Null);
    assert_eq!(external_id(""), Value::Null);
    assert_eq!(external_id(debug("")), Value::Null);
}

#[test]
fn an_attempt_is_a_number_or_its_text_and_is_never_invented() {
    let records = records(|| {
        tool_call!(attempt = "3");
        tool_call!(attempt = ?Some(4));
        tool_call!(attempt = 5.0);
        tool_call!();
        tool_call!(attempt = -1);
        tool_call!(attempt = "second");
    });
    let attempts: Vec<_> = records.iter().map(|record| &record["attempt"]).collect();
    assert_eq!(json!(attempts), json!([3, 4, 5, null, null, null]));
    assert_eq!(records[5]["fields"], json!({"attempt": "second"}));
}

#[test]
fn the_last_value_wins() {
    let line = lines_of(layer(), || {
        let span = info_span!(
            "tool_call",
            tool = "a",
            tool = "b",
            outcome = Empty,
            n = 1,
            n = 2,
            external_id = "x"
        );
        span.record("outcome", "timeout").record("outcome", "created").record("n", 3);
        span.record("external_id", debug(None::<u8>));
    });
    let record = only(json_lines(&line));
    assert_eq!(
        json!([record["tool"], record["outcome"], record["external_id"]]),
        json!(["b", "created", null])
    );
    assert!(line.ends_with(",\"fields\":{\"n\":3}}\n"), "{line}");
}

#[test]
fn arguments_are_embedded_with_their_numbers_unchanged() {
    let numbers = r#"{"a":250.10,"b":123456789012345678901234567890,"c":-1E+400}"#;
    assert_eq!(raw_arguments(numbers), numbers);
    assert_eq!(raw_arguments("{\r\n\t\"a\": [ 1,\n 2 ] ,\"b\" : {}\n}\n"), r#"{"a":[1,2],"b":{}}"#);
    assert_eq!(
        raw_arguments(r#"{"a":1,"b":{"c":1,"c":2},"\u0061":3}"#),
        r#"{"b":{"c":2},"\u0061":3}"#
    );
    assert_eq!(raw_arguments(display(json!({"a": "x"}))), r#"{"a":"x"}"#);
    assert_eq!(raw_arguments(debug(r#"{"a":"x"}"#)), r#"{"a":"x"}"#);
}

#[test]
fn arguments_that_are_not_json_stay_a_string() {
    let too_deep = "[".repeat(5000) + &"]".repeat(5000);
    for text in
        ["to ops", r#"{"a":1"#, r#"{"a":1} x"#, "[1,]", "01", r#""\ud800""#, "\"a\nb\"", &too_deep]
    {
        assert_eq!(raw_arguments(text), json!(text).to_string());
    }
}

#[test]
fn dotted_arguments_build_an_object_even_when_called_like_a_key() {
    let records = records(|| {
        tool_call!(arguments.amount = 250.0, arguments.outcome = "win", arguments.r#type = ?Some("a"));
        tool_call!(arguments = r#"{"a":1,"b":2}"#, arguments.b = 3);
        tool_call!(arguments = "text", arguments.b = 3);
    });
    assert_eq!(records[0]["arguments"], json!({"amount": 250.0, "outcome": "win", "type": "a"}));
    assert_eq!(records[0]["outcome"], "unreported");
    assert_eq!(records[1]["arguments"], json!({"a": 1, "b": 3}));
    assert_eq!(
        json!([records[2]["arguments"], records[2]["fields"]]),
        json!([{"b": 3}, {"arguments": "text"}])
    );
}

#[test]
fn a_parameter_called_outcome_gives_one_key() {
    #[instrument(fields(tool = "bet.settle"))]
    fn settle(outcome: &str, r#type: &str) {}
    let line = lines_of(layer(), || settle("win", "single"));
    assert_eq!(line.matches(r#""outcome""#).count(), 1);
    assert_eq!(only(json_lines(&line))["fields"], json!({"type": "single"}));
}

#[test]
fn every_type_of_value_has_a_json_form() {
    #[derive(Debug)]
    struct Outer(io::Error);
    impl std::fmt::Display for Outer {
        fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            f.write_str("cannot bill")
        }
    }
    impl std::error::Error for Outer {
        fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
            Some(&self.0)
        }
    }
    let error: &dyn std::error::Error = &Outer(io::Error::other("reset"));
    let line = lines_of(layer(), || {
        tool_call!(
            big = u128::MAX,
            small = i128::MIN,
            float = 250.0,
            nan = f64::NAN,
            infinite = f64::INFINITY,
            bytes = &b"\xff\x00"[..],
            cause = error,
            control = "\0\u{1b}[2J\r\n",
            flag = true,
        );
    });
    let expected = format!(
        concat!(
            r#""fields":{{"big":{},"small":{},"float":250.0,"nan":"NaN","infinite":"inf","#,
            r#""bytes":"ff00","cause":"cannot bill: reset","control":"\u0000\u001b[2J\r\n","flag":true}}"#
        ),
        u128::MAX,
        i128::MIN
    );
    assert!(line.contains(&expected), "{line}");
    assert_eq!(json_lines(&line).len(), 1);
}
