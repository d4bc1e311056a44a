use std::path::Path;
use std::time::{Duration, Instant};

use tracing_tool_audit::Record;
use tracing_tool_audit::journal::{Entry, Reader};

/// Waits for something that happens by itself. The limit only ends a run that would hang.
pub async fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(120);
    while !holds() {
        assert!(Instant::now() < deadline, "never happened: {what}");
        tokio::time::sleep(Duration::from_millis(5)).await;
    }
}

/// How many calls a running process has open in this journal.
pub fn open_calls(journal: &Path) -> usize {
    entries(journal).filter(|entry| matches!(entry, Entry::Open(_))).count()
}

/// The journal's records, as soon as it has no call open.
pub async fn settled_records(journal: &Path) -> Vec<Record> {
    eventually("every call ends", || open_calls(journal) == 0).await;
    let record = |entry| match entry {
        Entry::Closed(record) | Entry::Interrupted(record) => record,
        other => panic!("not a record: {other:?}"),
    };
    entries(journal).map(record).collect()
}

fn entries(journal: &Path) -> impl Iterator<Item = Entry> {
    Reader::open(journal).unwrap().map(Result::unwrap)
}
