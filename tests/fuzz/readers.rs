//! The command's readers, which are no part of the library, built from their own files.
#![allow(dead_code, unused_imports)]

#[path = "../../src/bin/tool-audit/args/mod.rs"]
mod args;
#[path = "../../src/bin/tool-audit/export/mod.rs"]
mod export;
#[path = "../../src/bin/tool-audit/input/mod.rs"]
mod input;
#[path = "../../src/bin/tool-audit/text.rs"]
mod text;

use std::io::Write;

use tracing_subscriber::prelude::*;
use tracing_tool_audit::verdict::{Action, Export, Ledger, Report, Rules};
use tracing_tool_audit::{MemorySink, Record};

/// The records in a log, with those of its tool spans, unless it is refused.
pub fn read_log(bytes: &[u8]) -> Option<Vec<Record>> {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(bytes).unwrap();
    let fields = ["external_id=result.id", "idempotency_key=arguments.keys.0", "attempt=try"];
    let span_fields = fields.map(|field| field.parse().unwrap()).into();
    let settings = input::Settings { spans: true, span_fields, ..Default::default() };
    let mut ledger = Ledger::keeping_records(Rules::new());
    input::read(&[file.path().into()], &settings, &mut ledger).ok()?;
    let report = ledger.judge();
    Some(
        report
            .actions()
            .flat_map(Action::recorded_calls)
            .filter_map(|call| call.record())
            .collect(),
    )
}

/// An export in which the report's ids are looked for. The bits of `flags` name columns.
pub fn read_export(bytes: &[u8], flags: u8, report: &Report) -> Option<Export> {
    let named = |bit: u8, name: &str| (flags >> bit & 1 == 1).then(|| name.to_owned());
    let flags = args::ExportArgs {
        id_column: named(0, "id"),
        key_column: named(1, "key"),
        compare: named(2, "amount").into_iter().map(|name| (name.clone(), name)).collect(),
        time_column: named(3, "time"),
        complete: true,
        ..Default::default()
    };
    export::parse(bytes.to_vec(), &export::Wanted::new(&flags, report))
        .ok()
        .map(|exported| exported.export)
}

/// The record of the one call that `make` makes. Its line has to fit, and to read back equal.
pub fn record_of(make: impl FnOnce()) -> Record {
    const LIMIT: usize = 2048;
    static SINK: std::sync::LazyLock<MemorySink> = std::sync::LazyLock::new(|| {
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
