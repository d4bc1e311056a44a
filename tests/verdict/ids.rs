//! What record ids add: copies, gaps, open calls and enclosing calls.

use tracing_tool_audit::RecordBuilder;
use tracing_tool_audit::verdict::{Ledger, Rules, judge};

use crate::calls::*;

fn gaps(calls: impl IntoIterator<Item = RecordBuilder>) -> Vec<String> {
    let report = judge(calls.into_iter().map(RecordBuilder::build), Rules::new());
    report.gaps().iter().map(|gap| format!("{} {:?}", gap.writer(), gap.sequences())).collect()
}

#[test]
fn a_redelivered_copy_counts_once() {
    for id in ["w-1", "0e4c6b1a-1111-4222-8333-444455556666"] {
        let sent = || keyless("sent", "").record_id(id);
        check([sent(), sent(), sent()], &["1 1..1 once no_external_id"]);
    }
}

#[test]
fn a_hole_in_a_writer_s_ids_is_a_gap() {
    let ids = ["a-1", "a-2", "a-5", "b-7", "b-9", "c-3", "x-01", "x-03"];
    assert_eq!(gaps(ids.map(|id| keyless("ok", "").record_id(id))), ["a 3..=4", "b 8..=8"]);
}

#[test]
fn an_open_call_may_act_and_its_final_record_wins() {
    let judged = |closed: &[&str]| {
        let mut ledger = Ledger::new(Rules::new());
        closed
            .iter()
            .for_each(|outcome| ledger.add(&call(1, outcome, "").record_id("w-1").build()));
        ledger.add_open(&call(1, "", "").record_id("w-1").build());
        ledger.judge().actions().map(summary).collect::<Vec<_>>()
    };
    assert_eq!(judged(&[]), ["1 0..1 unknown in_flight !"]);
    assert_eq!(judged(&["rejected"]), ["1 0..0 never"]);
    assert_eq!(judged(&["interrupted", "rejected"]), ["1 0..0 never"]);
}

#[test]
fn a_framework_s_span_around_the_attempts_of_the_same_tool_is_left_out() {
    let around = || keyless("success", "").record_id("w-1");
    let inside = || call(1, "rejected", "").record_id("w-2").parent_id("w-1");
    check([around(), inside()], &["1 0..0 never"]);
    check(
        [around().external_id("i1"), inside().outcome("created").external_id("i1")],
        &["1 1..1 once"],
    );
    check([around().tool("agent"), inside()], &["1 1..1 once no_external_id", "1 0..0 never"]);
}

#[test]
fn a_call_whose_span_was_still_entered_during_the_next_is_not_left_out() {
    let next = || call(1, "created", "i2").record_id("w-2").parent_id("w-1");
    check([call(1, "created", "i1").record_id("w-1"), next()], &["2 2..2 duplicated !"]);
    let other_key = call(1, "timeout", "").idempotency_key("a").record_id("w-1");
    check([other_key, next()], &["1 0..1 unknown key_changed !", "1 1..1 once key_changed !"]);
}

#[test]
fn a_key_and_ids_that_only_the_enclosing_calls_have_still_show_a_duplicate() {
    let around = |id, record_id| call(1, "success", id).record_id(record_id);
    let inside =
        |parent| keyless("created", "").arguments(&serde_json::Value::Null).parent_id(parent);
    let alone = "1 1..1 once no_external_id unidentified";
    check(
        [around("i1", "w-1"), inside("w-1"), around("i2", "w-2"), inside("w-2")],
        &[alone, alone, "2 2..2 duplicated !"],
    );
}
