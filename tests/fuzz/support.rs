//! What the fuzz targets share.

use once_cell::sync::Lazy;
use tracing_subscriber::prelude::*;
use tracing_tool_audit::verdict::{Action, Report};
use tracing_tool_audit::{MemorySink, Record, command};

/// The report of a command line in which `@name` stands for one of `files`, unless it is refused.
pub fn report_of(command_line: &str, files: &[(&str, &[u8])]) -> Option<Report> {
    let dir = tempfile::tempdir().unwrap();
    for (name, bytes) in files {
        std::fs::write(dir.path().join(name), bytes).unwrap();
    }
    let word = |word: &str| match word.strip_prefix('@') {
        Some(name) => dir.path().join(name).display().to_string(),
        None => word.to_owned(),
    };
    command::report_of(command_line.split_whitespace().map(word)).ok()
}

/// The records in a log, with those of its tool spans, unless it is refused.
pub fn read_log(bytes: &[u8]) -> Option<Vec<Record>> {
    let command_line = "report @log --allow-empty --spans --span-field external_id=result.id \
        --span-field idempotency_key=arguments.keys.0 --span-field attempt=try";
    let report = report_of(command_line, &[("log", bytes)])?;
    let calls = report.actions().flat_map(Action::recorded_calls);
    Some(calls.filter_map(|call| call.record()).collect())
}

/// The record of the one call that `make` makes. Its line has to fit, and to read back equal.
pub fn record_of(make: impl FnOnce()) -> Record {
    const LIMIT: usize = 2048;
    static SINK: Lazy<MemorySink> = Lazy::new(|| {
        let sink = MemorySink::new();
        let layer = tracing_tool_audit::layer().with_max_line_bytes(LIMIT).with_redacted("iban");
        tracing_subscriber::registry().with(layer.with_sink(sink.clone())).init();
        sink
    });
    let sink = &*SINK;
    make();
    let [record] = sink.take().try_into().unwrap();
    let line = record.to_string();
    assert!(line.len() + 1 < LIMIT && !line.contains('\n'), "{line}");
    serde_json::from_str::<serde::de::IgnoredAny>(&line).unwrap();
    assert_eq!(line.parse().as_ref(), Ok(&record));
    record
}
