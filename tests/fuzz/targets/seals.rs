//! A file of seals or anchors, and a key.
#![no_main]

use tracing_tool_audit::journal::seal::{PrivateKey, PublicKey, Seals, verify};

const KEY: &str = include_str!("../../compatibility/seals/public-keys");

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let text = String::from_utf8_lossy(bytes);
    let _ = (text.parse::<PublicKey>(), text.parse::<PrivateKey>());
    let Ok(seals) = Seals::parse(bytes) else { return };
    for seal in &seals.whole {
        assert_eq!(
            Seals::parse(seal.to_string().as_bytes()).unwrap().whole,
            std::slice::from_ref(seal)
        );
    }

    // The seeds' seals are of files that are not here, so nothing can be intact.
    let dir = tempfile::tempdir().unwrap();
    std::fs::write(dir.path().join("journal.seals"), bytes).unwrap();
    let keys: Vec<_> = KEY.lines().map(|key| key.parse().unwrap()).collect();
    let found = verify(dir.path(), &keys, &[seals], None).unwrap();
    assert!(!(found.faults.is_empty() && found.doubts.is_empty()), "{found:?}");
});
