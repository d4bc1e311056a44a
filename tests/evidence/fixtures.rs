//! What version 1 of each form stored. These files never change.

use std::fs;
use std::path::Path;

use tracing_tool_audit::{Pseudonyms, layer, tool_call};

use crate::run::Folder;
use crate::sealed::*;
use crate::support::*;

/// Four seals by two keys, the third after a torn one. An old segment is gone.
#[test]
fn seals_of_version_1_verify_and_are_gone_on_from() {
    let stored = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/compatibility/seals");
    let journal = Sealed::empty();
    for file in fs::read_dir(stored.join("journal")).unwrap().map(Result::unwrap) {
        fs::copy(file.path(), journal.path("journal").join(file.file_name())).unwrap();
    }
    for (name, copy) in [("public-keys", "public"), ("test-key", "key"), ("anchor", "anchors")] {
        fs::copy(stored.join(name), journal.path(copy)).unwrap();
    }
    let flags = "--anchor anchors --retention 90d";
    assert!(journal.expect(flags, 0, "intact: 6 lines").contains("1 segment deleted"));
    let next = journal.seal();
    assert!(next.status == 0 && next.stdout.contains("sequence 5\n"), "{next:?}");
    assert!(!next.stdout.contains("\nlines "), "{next:?}");
    journal.expect(flags, 0, "anchor   seal 5");
}

/// Python's `hmac` made these, from the form that the manual gives.
#[test]
fn pseudonyms_of_version_1_are_made_and_found() {
    const KEY: &[u8] = include_bytes!("../compatibility/pseudonyms/test-key");
    const RECORDS: &str = include_str!("../compatibility/pseudonyms/records.jsonl");
    let values = include_str!("../compatibility/pseudonyms/values.jsonl").lines();
    let folder = Folder::with_log(RECORDS).with("key", KEY);
    assert_eq!(values.clone().count(), 8);
    for (value, stored) in values.zip(json_lines(RECORDS)) {
        let audit = layer().with_pseudonyms(Pseudonyms::new(KEY).unwrap().with_name("email"));
        let made =
            records_of(audit, || drop(tool_call!(arguments = format!(r#"{{"email":{value}}}"#))));
        assert_eq!(only(made)["arguments"], stored["arguments"], "{value}");
        let shown = folder.run(&format!("show --json --pseudonym-key key -- {value}")).json();
        assert_eq!(
            only(shown["actions"].as_array().unwrap().clone())["external_ids"][0],
            stored["external_id"]
        );
    }
}
