//! A dead writer's in-flight file and segment.
#![no_main]

use std::fs;

use tracing_tool_audit::Journal;
use tracing_tool_audit::journal::{Entry, Reader};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    // Parts that begin with a digit get their checksum, which no fuzzer would find.
    let (mut in_flight, mut segment) = (Vec::new(), Vec::new());
    for part in bytes.split(|&byte| byte == 0) {
        match part.first() {
            Some(b'{') => segment.extend(part),
            Some(b'0'..=b'9') => in_flight.extend(
                [
                    format!("\0{:016x} ", twox_hash::XxHash3_64::oneshot(part)).as_bytes(),
                    part,
                    b"\0",
                ]
                .concat(),
            ),
            _ => in_flight.extend(part),
        }
    }
    let dir = tempfile::tempdir().unwrap();
    fs::write(dir.path().join("0000000000000001.inflight"), in_flight).unwrap();
    fs::write(dir.path().join("0000000000000001-000001.jsonl"), segment).unwrap();

    // Recovery must leave every call that a reader saw before it.
    let calls = || {
        let records = Reader::open(&dir).unwrap().flatten().filter_map(|entry| match entry {
            Entry::Closed(record) | Entry::Interrupted(record) => Some(record.to_string()),
            _ => None,
        });
        records.collect::<Vec<_>>()
    };
    let before = calls();
    drop(Journal::open(&dir).unwrap());
    let after = calls();
    assert!(before.iter().all(|call| after.contains(call)), "{before:?} became {after:?}");
});
