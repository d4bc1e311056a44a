use std::hash::{BuildHasher, RandomState};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::SystemTime;

/// Hands out record ids: a random writer id, a dash, and a sequence number counted from 1.
#[derive(Debug)]
pub(crate) struct Ids {
    writer: String,
    last: AtomicU64,
}

impl Ids {
    pub(crate) fn new() -> Self {
        // The system seeds `RandomState`; the rest tells apart processes forked from one.
        let random = RandomState::new().hash_one((SystemTime::now(), std::process::id()));
        Self { writer: format!("{random:016x}"), last: AtomicU64::new(0) }
    }

    pub(crate) fn writer(&self) -> &str {
        &self.writer
    }

    pub(crate) fn write_next(&self, out: &mut String) {
        out.push_str(&self.writer);
        out.push('-');
        out.push_str(itoa::Buffer::new().format(self.last.fetch_add(1, Relaxed) + 1));
    }
}

/// The writer and sequence number of an id in our form. Other ids, UUIDs for one, have neither.
pub(crate) fn split_id(id: &str) -> Option<(&str, u64)> {
    let (writer, sequence) = id.split_once('-')?;
    if sequence.starts_with(['0', '+']) {
        return None;
    }
    Some((writer, sequence.parse().ok()?))
}
