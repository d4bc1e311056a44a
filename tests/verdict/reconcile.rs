use fastrand::Rng;
use serde_json::json;
use tracing_tool_audit::RecordBuilder;
use tracing_tool_audit::verdict::{Export, ExportRow, Ledger, ReconcileError, Rules, judge};

use crate::calls::*;
use crate::simulation::{GUARDS, play};

fn rows<const N: usize>(rows: [(&str, &str); N]) -> Export {
    Export::new(rows.map(|(id, key)| ExportRow::new(id).with_idempotency_key(key)))
}

/// The actions' summaries, then each id with its status.
fn joined<const N: usize>(
    calls: [RecordBuilder; N],
    export: Export,
) -> Result<Vec<String>, ReconcileError> {
    let mut ledger = Ledger::keeping_records(Rules::new().with_read_only("lookup"));
    for record in calls.map(RecordBuilder::build) {
        if record.outcome().is_some() { ledger.add(&record) } else { ledger.add_open(&record) }
    }
    let mut report = ledger.judge();
    let joined = report.reconcile(&export)?;
    let ids = joined.ids().iter().map(|id| format!("{} {}", id.external_id(), id.status()));
    Ok(report.actions().map(summary).chain(ids).collect())
}

#[test]
fn every_id_gets_its_status() {
    let calls = [
        call(1, "timeout", ""),
        call(2, "created", "b"),
        call(3, "already sent", "d"),
        call(4, "rejected", "e"),
    ];
    let joined = joined(calls, rows([("a", "k"), ("b", ""), ("b", "k"), ("c", "other")])).unwrap();
    assert_eq!(
        joined,
        [
            "4 3..3 duplicated !",
            "a recovered",
            "b matched",
            "c only_in_export",
            "d only_in_records"
        ]
    );
}

#[test]
fn absence_proves_nothing_unless_the_export_is_complete() {
    let timeout = || [call(1, "timeout", "").started_at(minute(10))];
    let complete = |export: Export| export.with_complete(true).with_until(minute(10));
    let verdict = |calls, export| joined(calls, export).unwrap().remove(0);
    assert_eq!(verdict(timeout(), rows([])), "1 0..1 unknown !");
    assert_eq!(verdict(timeout(), complete(rows([("x", "another key")]))), "1 0..0 never");
    assert_eq!(
        joined(timeout(), rows([]).with_complete(true)),
        Err(ReconcileError::CompleteUntilWhen)
    );

    for could_miss_it in [
        complete(rows([("x", "")])),
        complete(rows([("", "k")])),
        complete(rows([])).with_until(minute(9)),
        complete(rows([])).with_since(minute(11)),
    ] {
        assert_eq!(verdict(timeout(), could_miss_it), "1 0..1 unknown !");
    }
    assert_eq!(verdict([keyless("timeout", "")], complete(rows([]))), "1 0..1 unknown !");
    assert_eq!(verdict([call(1, "", "")], complete(rows([]))), "1 0..1 unknown in_flight !");
    assert_eq!(verdict([call(1, "timeout", "x")], complete(rows([("x", "")]))), "1 1..1 once");
}

#[test]
fn an_export_speaks_for_one_system_and_one_time() {
    let calls = || {
        [
            call(1, "created", "1").started_at(minute(5)),
            call(1, "sent", "2").tool("mail").started_at(minute(6)),
        ]
    };
    let several = ReconcileError::SeveralTools(vec!["bill".into(), "mail".into()]);
    assert_eq!(joined(calls(), rows([])), Err(several));
    let export = rows([("2", "")]).with_tool("bill");
    assert_eq!(
        joined(calls(), export.clone()).unwrap(),
        ["1 1..1 once", "1 only_in_records", "2 only_in_export"]
    );
    assert_eq!(
        joined(calls(), export.with_since(minute(6))).unwrap(),
        ["1 1..1 once", "2 only_in_export"]
    );
    let looked_up = [call(1, "ok", "1").tool("lookup")];
    assert_eq!(
        joined(looked_up, rows([("1", "k")])).unwrap(),
        ["1 0..0 never", "1 only_in_export"]
    );
}

#[test]
fn a_row_whose_key_two_tools_share_settles_neither() {
    let calls = [call(1, "timeout", ""), call(1, "timeout", "").tool("refund")];
    let joined = joined(calls, rows([("x", "k")]).with_tool("*").with_complete(true)).unwrap();
    assert_eq!(joined, ["1 0..1 unknown !", "1 0..1 unknown !", "x recovered"]);
}

#[test]
fn values_are_compared_as_decimals_and_ids_as_text() {
    let status = |field, scale, exported: &[&str]| {
        let record = call(1, "created", "x")
            .arguments(&json!({"amount": 250.1, "zip": "0042", "pin": "[redacted]"}));
        let export =
            Export::new(exported.iter().map(|value| ExportRow::new("x").with_value(*value)));
        joined([record], export.with_comparison(field, scale)).map(|mut joined| joined.remove(1))
    };
    for (field, scale, exported, agrees) in [
        ("amount", 0, &["250.100"][..], true),
        ("arguments.amount", 2, &["25010"], true),
        ("amount", 0, &["200", "", "50.1"], true),
        ("amount", 0, &["250.1", "250.1"], true),
        ("amount", 0, &["250.1", "1"], false),
        ("amount", 0, &["250.10000000000000001"], false),
        ("amount", 0, &[""], false),
        ("zip", 0, &["0042"], true),
        ("zip", 0, &["42"], false),
        ("run_id", 0, &["run-1"], true),
    ] {
        let expected = if agrees { "x matched" } else { "x mismatch" };
        assert_eq!(status(field, scale, exported).unwrap(), expected, "{field} {exported:?}");
    }
    for field in ["amuont", "pin"] {
        assert_eq!(status(field, 0, &["1"]), Err(ReconcileError::NoSuchField(field.into())));
    }
}

#[test]
fn a_complete_export_gives_the_true_count_of_every_simulated_action() {
    for seed in 0..5000 {
        let (records, truth) =
            play(&mut Rng::with_seed(seed), seed, GUARDS[seed as usize % 4], true);
        let held = (1..=truth).map(|n| {
            ExportRow::new(format!("{seed}/{n}")).with_idempotency_key(format!("key-{seed}"))
        });
        let mut report = judge(records, Rules::new());
        let joined = report
            .reconcile(&Export::new(held).with_complete(true).with_until(minute(1 << 30)))
            .unwrap();
        let action = report.actions().next().unwrap();
        assert_eq!((action.at_least(), action.at_most()), (truth, truth), "seed {seed}");
        assert!(joined.ids().iter().all(|id| !id.needs_attention()), "seed {seed}");
    }
}
