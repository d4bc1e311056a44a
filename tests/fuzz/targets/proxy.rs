//! The lines of a host, and after a `<` those of its server.
#![no_main]

use tracing_tool_audit::command::for_fuzzing::play_proxy;
use tracing_tool_audit::journal::{Entry, Reader};

fn lines(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    bytes.split_inclusive(|&byte| byte == b'\n')
}

fn is_json(line: &[u8]) -> bool {
    serde_json::from_str::<serde::de::IgnoredAny>(&String::from_utf8_lossy(line)).is_ok()
}

libfuzzer_sys::fuzz_target!(|script: &[u8]| {
    let (script, journal) = ([script, b"\n"].concat(), tempfile::tempdir().unwrap());
    let [to_host, to_server] = play_proxy(&script, journal.path()).unwrap();
    let from_server = lines(&script).filter_map(|line| line.strip_prefix(b"<"));
    let from_host = lines(&script).filter(|line| !line.starts_with(b"<"));

    // What is no JSON passes as it is and in order, and all that the proxy writes itself is JSON.
    let is_junk = |line: &&[u8]| !is_json(line);
    assert!(from_server.filter(is_junk).eq(lines(&to_host).filter(is_junk)));
    assert!(from_host.filter(is_junk).eq(lines(&to_server).filter(is_junk)));

    // No call is left open, and none reaches the server with no record at all.
    let entries = Vec::from_iter(Reader::open(&journal).unwrap().map(Result::unwrap));
    assert!(entries.iter().all(|entry| matches!(entry, Entry::Closed(_))), "{entries:?}");
    let mut sent = lines(&to_server).flat_map(serde_json::from_slice::<serde_json::Value>);
    assert!(!entries.is_empty() || sent.all(|message| message["method"] != "tools/call"));
});
