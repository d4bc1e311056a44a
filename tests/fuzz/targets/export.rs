//! Exports in every format, joined with a record.
#![no_main]

use tracing_tool_audit::Record;
use tracing_tool_audit::verdict::{Ledger, Rules};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    for flags in [0, 4, 7, 9] {
        let record = Record::builder().idempotency_key("k").outcome("created").external_id("inv-1");
        let mut ledger = Ledger::keeping_records(Rules::new());
        ledger.add(&record.arguments(&serde_json::json!({"amount": 2.5})).build());
        let mut report = ledger.judge();
        let Some(export) = fuzz::read_export(bytes, flags, &report) else { continue };
        report.add_export(&export.with_comparison("amount", 2).with_complete(true)).unwrap();
        assert!(
            report
                .actions()
                .all(|action| action.at_least() >= 1 && action.at_least() <= action.at_most())
        );
    }
});
