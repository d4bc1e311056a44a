use serde_json::json;
use tracing_tool_audit::verdict::{Rules, judge};
use tracing_tool_audit::{Effect, Record, Vocabulary};

use crate::calls::*;

#[test]
fn a_replay_settles_one_timeout_with_or_without_its_record() {
    check([call(1, "timeout", ""), call(2, "already sent", "i1")], &["2 1..1 once"]);
    check([call(2, "already sent", "i1")], &["2 1..1 once missing_attempts"]);
}

#[test]
fn a_timeout_may_have_acted() {
    check([call(1, "timeout", "")], &["1 0..1 unknown !"]);
    check([call(1, "timeout", ""), call(2, "created", "i2")], &["2 1..2 at_least_once !"]);
    check([call(1, "timeout", "i1"), call(2, "created", "i1")], &["2 1..1 once"]);
}

#[test]
fn two_timeouts_may_both_have_raced_past_the_guard() {
    let calls = [call(1, "timeout", ""), call(2, "timeout", ""), call(3, "already sent", "i1")];
    check(calls, &["3 1..2 at_least_once !"]);
}

#[test]
fn refusals_are_never() {
    check([call(1, "rate limited", ""), call(2, "rejected", "")], &["2 0..0 never"]);
}

#[test]
fn with_a_key_only_distinct_ids_prove_a_duplicate() {
    check([call(1, "created", "i1"), call(2, "created", "i1")], &["2 1..1 once"]);
    check([call(1, "created", "i1"), call(1, "created", "i2")], &["2 2..2 duplicated !"]);
    check(
        [call(1, "created", "i1"), call(2, "created", "")],
        &["2 1..2 at_least_once no_external_id !"],
    );
    check([call(1, "sent", "")], &["1 1..1 once no_external_id"]);
}

#[test]
fn with_no_key_every_success_counts() {
    check([keyless("ok", "i1"), keyless("ok", "i2")], &["2 2..2 duplicated !"]);
    let sent = |attempt| keyless("sent", "").attempt(attempt);
    check([sent(1), sent(2)], &["2 2..2 duplicated no_external_id !"]);
    let updated = |attempt| keyless("updated", "account-1").attempt(attempt);
    check([updated(1), updated(2)], &["2 1..2 at_least_once !"]);
    let timeout = || keyless("timeout", "account-1");
    check([timeout().attempt(1), updated(2)], &["2 1..2 at_least_once !"]);
    check([timeout(), timeout()], &["2 0..2 unknown !"]);
}

#[test]
fn with_no_key_arguments_are_compared_as_values() {
    let actions = |a: &str, b: &str| {
        let line = |arguments| {
            format!(r#"{{"tool_audit":1,"tool":"t","run_id":"r","arguments":{arguments}}}"#)
        };
        judge([a, b].map(|arguments| line(arguments).parse::<Record>().unwrap()), Rules::new())
            .actions()
            .len()
    };
    assert_eq!(actions(r#"{"a":250,"b":["x",-0.0]}"#, r#"{"b": ["\u0078", 0], "a": 2.500e2}"#), 1);
    for (a, b) in [
        ("12345678901234567890123", "12345678901234567890124"),
        ("250", r#""250""#),
        ("250", "-250"),
        ("250", "25"),
        ("[1,2]", "[2,1]"),
        (r#"{"a":1,"b":2}"#, r#"{"a":2,"b":1}"#),
        ("[]", "{}"),
    ] {
        assert_eq!(actions(a, b), 2, "{a} and {b}");
    }
    let other_amount =
        keyless("ok", "i2").attempt(1).arguments(&json!({"account": "A", "amount": 9.5}));
    check([keyless("ok", "i1").attempt(1), other_amount], &["1 1..1 once"; 2]);
}

#[test]
fn a_record_with_nothing_to_group_it_by_stands_alone() {
    let alone = |id, amount| {
        keyless("created", id).attempt(1).run_id("").arguments(&json!({"amount": amount}))
    };
    check([alone("i1", 250.0), alone("i2", 9.5)], &["1 1..1 once unidentified"; 2]);
    let unknown = |id| keyless("created", id).arguments(&json!(null));
    check([unknown("i1"), unknown("i2")], &["1 1..1 once unidentified"; 2]);
    let redacted = |id| keyless("created", id).arguments(&json!({"card_number": "[redacted]"}));
    check([redacted("i1"), redacted("i2")], &["1 1..1 once unidentified"; 2]);
}

#[test]
fn attempt_numbers_imply_the_calls_before_them() {
    let calls = [call(1, "timeout", ""), call(2, "rejected", ""), call(2, "already sent", "i1")];
    check(calls, &["4 1..2 at_least_once missing_attempts !"]);
    check([call(0, "rejected", ""), call(1, "created", "i1")], &["2 1..1 once"]);
    check(
        [call(4_000_000_000, "rejected", "")],
        &["4000000000 0..3999999999 unknown missing_attempts !"],
    );
    let absurd = judge([0; 3].map(|_| call(u64::MAX, "timeout", "").build()), Rules::new());
    assert_eq!(absurd.actions().next().unwrap().at_most(), u64::MAX);
}

#[test]
fn a_trusted_key_caps_only_keyed_calls_within_its_lifetime() {
    let trusting = |tools| Rules::new().with_trusted_key(tools, Rules::KEY_LIFETIME);
    let retried_at = |at| {
        [
            call(1, "timeout", "").started_at(minute(0)),
            call(2, "created", "i1").started_at(minute(at)),
        ]
    };
    check_by(trusting("bi*"), retried_at(24 * 60), &["2 1..1 once"]);
    check_by(trusting("bi*"), retried_at(24 * 60 + 1), &["2 1..2 at_least_once !"]);
    check_by(trusting("mail"), retried_at(1), &["2 1..2 at_least_once !"]);
    check_by(
        trusting("*"),
        [keyless("timeout", ""), keyless("created", "i1")],
        &["2 1..2 at_least_once !"],
    );
    check_by(
        trusting("*"),
        [call(1, "timeout", ""), call(2, "timeout", "")],
        &["2 0..1 unknown !"],
    );
    check_by(
        trusting("*"),
        [call(1, "created", "i1"), call(2, "created", "i2")],
        &["2 2..2 duplicated !"],
    );
}

#[test]
fn a_read_only_tool_raises_nothing() {
    let calls = || [call(3, "timeout", ""), call(5, "ok", "").arguments(&json!(1))];
    check_by(Rules::new().with_read_only("b?ll"), calls(), &["5 0..0 never"]);
    let own_words =
        Rules::new().with_vocabulary(Vocabulary::new().with_outcome("ok", Effect::Acted));
    check_by(
        own_words,
        calls().map(|call| call.fields(&json!({"read_only": true}))),
        &["5 0..0 never"],
    );
}

#[test]
fn outcomes_that_no_vocabulary_has_are_listed() {
    let records = ["captured", "captured", "timeout", "ok", "parked"]
        .map(|outcome| call(1, outcome, "").build());
    let report = judge(
        records,
        Rules::new().with_vocabulary(Vocabulary::new().with_outcome("parked", Effect::Unknown)),
    );
    assert_eq!(report.unmapped_outcomes().collect::<Vec<_>>(), [("captured", 2)]);
}
