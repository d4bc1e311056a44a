//! What version 1 of each form stored. These files never change.

use std::fs;
use std::path::Path;

use crate::sealed::*;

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
    assert!(journal.expect(flags, 0, "intact: 6 lines").contains("1 segment went"));
    let next = journal.seal();
    assert!(next.status == 0 && next.stdout.contains("sequence 5\n"), "{next:?}");
    assert!(!next.stdout.contains("\nlines "), "{next:?}");
    journal.expect(flags, 0, "anchor   seal 5");
}
