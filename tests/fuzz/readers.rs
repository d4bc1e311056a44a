//! The command's readers, which are no part of the library, built from their own files.
#![allow(dead_code)]

#[path = "../../src/bin/tool-audit/export/mod.rs"]
mod export;

#[path = "../../src/bin/tool-audit/input"]
mod input {
    mod bytes;
    mod envelope;
    pub(crate) mod found;
    mod json;
    mod objects;
    mod otlp_json;
    pub(crate) mod stream;

    pub(crate) use bytes::{MAX_LINE_BYTES, check_expansion, decoded, decompressed};
    pub(crate) use json::{Leaf, leaves, members};
}

use std::sync::mpsc;

use tracing_subscriber::prelude::*;
use tracing_tool_audit::verdict::ExportRow;
use tracing_tool_audit::{MemorySink, Record};

/// The records in a log, unless it is refused.
pub fn read_log(bytes: &[u8]) -> Option<Vec<Record>> {
    let (batches, received) = mpsc::channel();
    let mut found = input::found::Found::new(Box::new(move |batch| {
        batches.send(batch).unwrap();
        Vec::new()
    }));
    input::stream::read("log", bytes, &mut found).ok()?;
    found.finish();
    Some(received.into_iter().flatten().map(|call| call.record).collect())
}

/// The rows of an export in which `inv-1` is looked for. The bits of `flags` name columns.
pub fn read_export(bytes: &[u8], flags: u8) -> Option<Vec<ExportRow>> {
    let named = |bit: u8, name| (flags >> bit & 1 == 1).then_some(name);
    let wanted = export::Wanted {
        ids: ["inv-1"].into_iter().collect(),
        keys: ["k"].into_iter().collect(),
        id_column: named(0, "id"),
        key_column: named(1, "key"),
        value_columns: named(2, "amount").into_iter().collect(),
        ..Default::default()
    };
    export::parse(bytes, &wanted).ok().map(|exported| exported.rows)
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
