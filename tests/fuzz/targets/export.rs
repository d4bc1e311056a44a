//! Exports in every format, joined with a record.
#![no_main]

use tracing_tool_audit::Record;
use tracing_tool_audit::verdict::{Export, Ledger, Rules};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    for flags in [0, 4, 7] {
        let Some(rows) = fuzz::read_export(bytes, flags) else { continue };
        let record = Record::builder().idempotency_key("k").outcome("created").external_id("inv-1");
        let mut ledger = Ledger::keeping_records(Rules::new());
        ledger.add(&record.arguments(&serde_json::json!({"amount": 2.5})).build());
        let mut report = ledger.judge();
        report
            .reconcile(&Export::new(rows).with_comparison("amount", 2).with_complete(true))
            .unwrap();
        assert!(
            report
                .actions()
                .all(|action| action.at_least() >= 1 && action.at_least() <= action.at_most())
        );
    }
});
