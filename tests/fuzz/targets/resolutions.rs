//! A file of resolutions, beside the records that the seed's are about.
#![no_main]

use tracing_tool_audit::Effect;
use tracing_tool_audit::verdict::Resolution;

const RECORDS: &[u8] = include_bytes!("../../compatibility/resolutions/records.jsonl");

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    for line in String::from_utf8_lossy(bytes).lines() {
        if let Ok(resolution) = line.parse::<Resolution>() {
            assert_eq!(resolution.to_string().parse().ok(), Some(resolution));
        }
    }
    let files = [("records", RECORDS), ("resolutions", bytes)];
    let Some(report) = fuzz::report_of("report @records --resolutions @resolutions", &files) else {
        return;
    };
    // No resolution takes back what a record says was done.
    for action in report.actions() {
        let acted = action.recorded_calls().any(|call| call.effect() == Effect::Acted);
        assert!((u64::from(acted)..=action.at_most()).contains(&action.at_least()));
    }
});
